#include "core/edit/cast/tokenizer_change.h"

#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/edit/history.h"
#include "core/edit/keys/chat_templates.h"
#include "core/edit/keys/config_edits.h"
#include "core/formats/detect.h"
#include "core/tokenizer/token_keys.h"
#include "core/tokenizer/vocabulary.h"

namespace ws {
namespace {

constexpr std::string_view tokenizerFiles =
    "tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json vocab.json vocab.txt merges.txt "
    "tokenizer.model";

std::string paddingFor(size_t id) {
    return "[PAD" + std::to_string(id) + ']';
}

/// Empty for padding. GGUF spells some spaces otherwise.
std::string textAt(const Tokenizer& tokenizer, size_t id) {
    const std::string_view token = id < tokenizer.size() ? tokenizer.tokens->string(id) : "";
    return token.starts_with("[PAD") && token == paddingFor(id) ? std::string() : tokenText(token, false);
}

bool isAdded(const Tokenizer& tokenizer, size_t id) {
    const std::optional<uint64_t> type = tokenizer.typeOf(id);
    return type == std::to_underlying(TokenType::Control) || type == std::to_underlying(TokenType::UserDefined);
}

std::optional<uint64_t> endOf(const Tokenizer& tokenizer) {
    for (const auto& [id, roles] : tokenizer.roles) {
        if (roles.contains("EOS"))
            return id;
    }
    return std::nullopt;
}

void compareTokens(TokenizerChange& change) {
    for (size_t id = 0; id < std::max(change.tuned.size(), change.base.size()); ++id) {
        const std::string ours = textAt(change.tuned, id);
        const std::string theirs = textAt(change.base, id);
        if (!theirs.empty())
            change.baseTokens = id + 1;
        if (ours == theirs || (ours.empty() && change.base.typeOf(id) == std::to_underlying(TokenType::Unused)))
            continue;
        static const QRegularExpression reserved("reserved|unused|placeholder|dummy|extra_|special_|control_",
                                                 QRegularExpression::CaseInsensitiveOption);
        if (theirs.empty() || (isAdded(change.tuned, id) && QString::fromStdString(theirs).contains(reserved)))
            change.newTokens.push_back(id);
        else if (ours.empty() && isAdded(change.base, id))
            change.lacksTokens = true;
        else
            change.isAnother = true;
    }
    if (const std::optional<uint64_t> end = endOf(change.tuned); end != endOf(change.base))
        change.newEnd = end;
}

bool startsWithToken(Json processor) {
    const std::vector<Json> single = processor["single"].children();
    return (!single.empty() && single.front()["SpecialToken"].exists()) ||
           std::ranges::any_of(processor["processors"].children(), startsWithToken);
}

/// Nothing where the model does not say.
std::optional<bool> addsBos(const Model& model) {
    if (const Value* key = model.metadata().find("tokenizer.ggml.add_bos_token"))
        return key->numberText() == "true";
    const Companion* file = model.findCompanion("tokenizer.json");
    return file ? std::optional(startsWithToken(readJsonFile(*file)->root()["post_processor"])) : std::nullopt;
}

void compareOtherRoles(TokenizerChange& change, const Model& tuned, const Model& base) {
    for (const auto& [id, roles] : change.tuned.roles) {
        for (const QString& role : roles) {
            if (hasWord("BOS PAD", role.toStdString()) && !change.base.rolesOf(id).contains(role))
                change.otherRoles << msg("the %1 token %2", role, textAt(change.tuned, id));
        }
    }
    if (const std::optional<bool> ours = addsBos(tuned), theirs = addsBos(base); ours && theirs && ours != theirs)
        change.otherRoles << msg(*ours ? "starting every text with a BOS token"
                                       : "starting a text without a BOS token");
}

std::vector<ChatTemplate> templatesIn(const Model& model) {
    std::vector<ChatTemplate> templates =
        canHoldChatTemplate(model) ? chatTemplatesOf(model) : std::vector<ChatTemplate>();
    std::erase_if(templates, [](const ChatTemplate& each) { return each.text.empty(); });
    return templates;
}

/// The first of each name counts, as for a loader.
std::vector<ChatTemplate> templatesNewTo(const Model& base, const Model& tuned) {
    const std::vector<ChatTemplate> old = templatesIn(base);
    std::vector<ChatTemplate> templates;
    std::set<std::string> names;
    for (const ChatTemplate& each : templatesIn(tuned)) {
        const auto isSame = [&](const ChatTemplate& other) {
            return other.text == each.text && other.place.templateName() == each.place.templateName();
        };
        if (names.insert(each.place.templateName()).second && std::ranges::none_of(old, isSame))
            templates.push_back(each);
    }
    return templates;
}

Companion readWhole(const Companion& file) {
    if (file.name.endsWith(".json"))
        return {.name = file.name, .edited = readJsonFile(file)};
    if (file.newText())
        return {.name = file.name, .editedText = file.editedText};
    if (file.file->size() > limits::jsonBytes || lfsPointerSize(*file.file))
        fail("%1 is too large, or only a Git LFS pointer.", file.name);
    return {.name = file.name, .editedText = std::make_shared<std::string>(file.file->readUpTo(0, file.file->size()))};
}

void addStepsOf(Json step, std::vector<std::string>& steps) {
    if (const std::string_view kind = step["type"].string(); !kind.empty() && kind != "Sequence")
        steps.push_back(std::string(kind).append(step["pattern"]["Regex"].string()));
    for (const char* list : {"normalizers", "pretokenizers"}) {
        for (const Json inner : step[list].children())
            addStepsOf(inner, steps);
    }
}

/// What is done to a text before its pieces are looked up. transformers may rewrite that as it saves a tokenizer.
std::vector<std::string> splittingOf(const Companion* file) {
    std::vector<std::string> steps;
    const JsonPtr json = file ? readJsonFile(*file) : nullptr;
    for (const char* part : {"normalizer", "pre_tokenizer"})
        addStepsOf(json ? json->root()[part] : Json(), steps);
    return steps;
}

void read(TokenizerChange& change, const Model& tuned, const Model& base) {
    change.newTemplates = templatesNewTo(base, tuned);
    change.tuned = Tokenizer::of(tuned, {});
    if (!change.tuned.tokens && tuned.findCompanion("added_tokens.json"))
        fail("It has no tokenizer.json.");
    if (!change.tuned.tokens)
        return;
    change.base = Tokenizer::of(base, {});
    if (!change.base.tokens && canHoldChatTemplate(base) && base.findCompanion("tokenizer_config.json"))
        fail("%1 has no tokenizer.json.", base.label());
    if (change.base.tokens) {
        compareTokens(change);
        compareOtherRoles(change, tuned, base);
    }
    if (base.format == Format::Gguf || (change.newTokens.empty() && !change.newEnd))
        return;
    for (const Companion& file : tuned.companions) {
        if (hasWord(tokenizerFiles, file.name.toStdString()))
            change.files.push_back(readWhole(file));
    }
    const auto own = std::ranges::find(change.files, QString("tokenizer.json"), &Companion::name);
    change.splitsOtherwise =
        own != change.files.end() && splittingOf(&*own) != splittingOf(base.findCompanion("tokenizer.json"));
}

/// A copy of an array of numbers with `count` items, of which the new ones are `filler`.
template <typename Number>
std::shared_ptr<Value> resized(const Value& array, size_t count, Number filler) {
    auto copy = std::make_shared<Value>(array);
    while (valueTypeWidth(copy->itemType) == sizeof(Number) && copy->size() < count)
        appendNumber(copy->bytes, filler);
    return copy;
}

/// llama.cpp wants exactly one token for each row.
void setTokens(Metadata& keys, size_t count, const std::map<uint64_t, std::pair<std::string, uint64_t>>& changed) {
    const Value* old = keys.find(keys::tokens);
    if (!old || !old->isArray)
        return;
    std::vector<std::string> texts;
    for (size_t id = 0; id < std::max(count, old->size()); ++id)
        texts.push_back(changed.contains(id) ? changed.at(id).first
                        : id < old->size()   ? std::string(old->string(id))
                                             : paddingFor(id));
    if (const Value* oldTypes = keys.find(keys::tokenTypes); oldTypes && oldTypes->isArray) {
        const auto types = resized<int32_t>(*oldTypes, texts.size(), std::to_underlying(TokenType::Unused));
        for (const auto& [id, token] : changed) {
            if ((id + 1) * sizeof(int32_t) <= types->bytes.size())
                store(static_cast<int32_t>(token.second), &types->bytes[id * sizeof(int32_t)]);
        }
        keys.set(keys::tokenTypes, types);
    }
    // As low as the converter's, so that no text is ever merged into one of these.
    constexpr float addedScore = -10000;
    if (const Value* scores = keys.find(keys::scores); scores && scores->isArray)
        keys.set(keys::scores, resized(*scores, texts.size(), addedScore));
    keys.set(keys::tokens, Value::ofStrings(texts));
}

void carryIntoKeys(const TokenizerChange& change, Metadata& keys) {
    std::map<uint64_t, std::pair<std::string, uint64_t>> changed;
    for (const uint64_t id : change.newTokens)
        changed[id] = {textAt(change.tuned, id), change.tuned.typeOf(id).value_or(0)};
    if (!changed.empty())
        setTokens(keys, 0, changed);
    if (!change.newEnd)
        return;
    // The model has learnt to stop at the old one too.
    if (const Value* old = keys.find("tokenizer.ggml.eos_token_id"); old && !keys.find("tokenizer.ggml.eot_token_id"))
        keys.set("tokenizer.ggml.eot_token_id", std::make_shared<Value>(*old));
    keys.set("tokenizer.ggml.eos_token_id", Value::ofNumber(ValueType::U32, static_cast<uint32_t>(*change.newEnd)));
}

/// transformers stops at the ids of the generation config, whatever the tokenizer calls its end.
void stopAlsoAt(Draft& draft, uint64_t end) {
    const QString file = draft.model.findCompanion("generation_config.json") ? "generation_config.json" : "config.json";
    const JsonPtr config = configFileOf(draft.model, file);
    if (!config)
        return;
    const Json old = config->root()["eos_token_id"];
    std::string ids = std::to_string(end);
    for (const Json id : old.isArray() ? old.children() : std::vector{old}) {
        if (id.count() == end)
            return;
        if (id.count())
            ids.append(", ").append(id.raw());
    }
    setConfigValue(draft, file, "eos_token_id", '[' + ids + ']');
}

void carryIntoFolder(const TokenizerChange& change, Draft& draft) {
    std::vector<Companion>& files = draft.model.companions;
    // Old releases of transformers would lay these over the new tokenizer.
    std::erase_if(files, [&](const Companion& file) {
        return hasWord("special_tokens_map.json added_tokens.json", file.name.toStdString()) &&
               std::ranges::count(change.files, file.name, &Companion::name) == 0;
    });
    for (Companion file : change.files) {
        const auto old = std::ranges::find(files, file.name, &Companion::name);
        file.file = old == files.end() ? nullptr : old->file;
        (old == files.end() ? files.emplace_back() : *old) = std::move(file);
    }
    if (change.newEnd)
        stopAlsoAt(draft, *change.newEnd);
}

/// Into every place that has a template of that name, as loaders differ in which they read.
void putTemplate(Draft& draft, const ChatTemplate& wanted) {
    const std::string name = wanted.place.templateName();
    bool hasPlace = false;
    const QStringList notices = draft.notices;
    for (const ChatTemplate& old : chatTemplatesOf(draft.model)) {
        if (old.place.templateName() == name) {
            setChatTemplate(draft, old.place, wanted.text);
            hasPlace = true;
        }
    }
    draft.notices = notices;
    if (hasPlace)
        return;
    if (draft.model.format == Format::Gguf)
        draft.model.metadata().setString(std::string(keys::chatTemplate) + '.' + name, wanted.text);
    else if (name.empty() || name.contains('/') || name.starts_with('.'))
        draft.notices << msg("The chat template \"%1\" stays behind.", name);
    else
        draft.model.companions.push_back(
            {.name = QString::fromStdString("additional_chat_templates/" + name + ".jinja"),
             .editedText = std::make_shared<std::string>(wanted.text)});
}

} // namespace

TokenizerChange TokenizerChange::between(const Model& tuned, const Model& base) {
    Job job = runningJob();
    job.mayDownload = true;
    const JobScope scope(job);
    TokenizerChange change;
    if (const Result<void> done = attempt([&] { read(change, tuned, base); }); !done)
        change.fault = done.error().message();
    throwIfJobStopped();
    return change;
}

QString TokenizerChange::describe() const {
    QStringList texts;
    for (const uint64_t id : newTokens)
        texts << displayText(textAt(tuned, id));
    QStringList parts;
    if (!fault.isEmpty())
        parts << msg("the tokenizer");
    if (!texts.isEmpty())
        parts << msg("%1 (%2)", counted(newTokens.size(), "%1 new token", "%1 new tokens"), formatList(texts));
    if (newEnd)
        parts << msg("the end token %1", textAt(tuned, *newEnd));
    if (!files.empty())
        parts += otherRoles;
    if (splitsOtherwise)
        parts << msg("another way of splitting text");
    if (!newTemplates.empty())
        parts << msg(newTemplates.size() == 1 ? "the chat template" : "the chat templates");
    const QString last = parts.isEmpty() ? QString() : parts.takeLast();
    return parts.isEmpty() ? last : msg("%1 and %2", parts.join(", "), last);
}

QString TokenizerChange::whyNotCarried(const Model& model, uint64_t rows) const {
    if (!fault.isEmpty())
        return msg("the two tokenizers cannot be compared");
    if (isAnother)
        return msg("its ordinary tokens differ from the model’s");
    // What looks like a change may be the base's own, which an earlier voice has replaced.
    if (const auto earlier = sourceInHistory(model, "tokenizer"); earlier && newTokens.empty())
        return msg("the model has taken those of %1", *earlier);
    if (lacksTokens)
        return msg("it lacks tokens that have been added to the model");
    if (!canHoldChatTemplate(model) || (model.format == Format::Gguf && !model.metadata().find(keys::tokens)))
        return msg("%1 holds no tokenizer", model.label());
    if (!newTokens.empty() && newTokens.back() >= rows)
        return msg("the embeddings have no row for %1", textAt(tuned, newTokens.back()));
    if (model.format == Format::Gguf &&
        !std::ranges::all_of(newTokens, [&](uint64_t id) { return isAdded(tuned, id); }))
        return msg("some new tokens need merges, which only converting a folder writes");
    if (model.format != Format::Gguf && files.empty() && (!newTokens.empty() || newEnd))
        return msg("a GGUF’s tokenizer cannot be written into a folder");
    return {};
}

void TokenizerChange::carryInto(Draft& draft) const {
    std::vector<ChatTemplate> wanted = newTemplates;
    if (draft.model.format == Format::Gguf) {
        carryIntoKeys(*this, draft.model.metadata());
    } else if (!files.empty()) {
        // The new tokenizer_config.json may lack a template that the old one held.
        const std::vector<ChatTemplate> old = templatesIn(draft.model);
        carryIntoFolder(*this, draft);
        const std::vector<ChatTemplate> left = templatesIn(draft.model);
        for (const ChatTemplate& each : old) {
            if (std::ranges::count(left, each.place.templateName(),
                                   [](const ChatTemplate& other) { return other.place.templateName(); }) == 0)
                wanted.insert(wanted.begin(), each);
        }
    }
    for (const ChatTemplate& each : wanted)
        putTemplate(draft, each);
}

void followGrownVocabulary(Draft& draft, uint64_t rows) {
    Model& model = draft.model;
    if (model.format == Format::Gguf) {
        setTokens(model.metadata(), rows, {});
        const std::string key = std::string(model.metadata().string("general.architecture")) + ".vocab_size";
        if (model.metadata().find(key))
            model.metadata().set(key, Value::ofNumber(ValueType::U32, static_cast<uint32_t>(rows)));
        return;
    }
    if (!model.config) {
        draft.notices << msg("%1 has no config.json. Set \"vocab_size\" to %2 in the one you load it with.",
                             model.label(), std::to_string(rows));
        return;
    }
    const bool hasTextSection = model.config->root()["text_config"].isObject();
    if (!hasTextSection || model.config->root()["vocab_size"].exists())
        setConfigValue(draft, "config.json", "vocab_size", std::to_string(rows));
    if (hasTextSection)
        setConfigValue(draft, "config.json", "text_config.vocab_size", std::to_string(rows));
}

} // namespace ws
