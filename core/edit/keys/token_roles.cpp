#include "core/edit/keys/token_roles.h"

#include "core/base/json_edits.h"
#include "core/base/json_writer.h"
#include "core/edit/keys/chat_templates.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/known_keys.h"
#include "core/edit/keys/post_processor.h"
#include "core/tokenizer/tokenizer.h"
#include "core/tokenizer/vocabulary.h"

namespace ws {
namespace {

struct RoleNames {
    std::string_view word;  ///< starts the settings of a folder
    std::string_view title; ///< as Tokenizer::roles has it
    std::string_view ggufKey;
};

constexpr auto roleNames = std::to_array<RoleNames>({
    {"bos", "BOS", "tokenizer.ggml.bos_token_id"},
    {"eos", "EOS", "tokenizer.ggml.eos_token_id"},
    {"pad", "PAD", "tokenizer.ggml.padding_token_id"},
});

/// The sections of a config that describe the model which writes the text. A tower has a tokenizer of its own.
constexpr std::string_view textSections = "text_config llm_config language_config thinker_config decoder generator";

class RoleSetter {
public:
    RoleSetter(Draft& draft, TokenRole role, const Tokenizer& tokenizer, uint64_t id)
        : m_draft(draft),
          m_role(role),
          m_names(roleNames[static_cast<size_t>(role)]),
          m_tokenizer(tokenizer),
          m_id(id),
          m_text(tokenizer.tokens->string(id)) {
        for (const auto& [holder, titles] : tokenizer.roles) {
            if (holder != id && holder < tokenizer.size() && titles.contains(displayText(m_names.title)))
                m_oldText = tokenizer.tokens->string(holder);
        }
    }

    void run() {
        const QStringList earlierSteps = m_draft.steps;
        if (m_tokenizer.file)
            setInFolder();
        else
            setKey(m_draft, m_names.ggufKey, Value::ofNumber(ValueType::U32, static_cast<uint32_t>(m_id)));
        if (m_draft.steps == earlierSteps)
            return;
        m_draft.steps = earlierSteps;
        m_draft.steps << msg("make token %1 (\"%2\") the %3 token", std::to_string(m_id), m_text, m_names.title);
        noteConsequences();
    }

private:
    void setInFolder() {
        if (m_text.empty())
            fail("tokenizer.json has no token %1.", std::to_string(m_id));
        const bool hasMap = m_draft.model.findCompanion("special_tokens_map.json") != nullptr;
        if (hasMap)
            setText("special_tokens_map.json");
        if (!hasMap || m_draft.model.findCompanion("tokenizer_config.json"))
            setText("tokenizer_config.json");
        setInTokenizerFile();

        // Each file gets the id, so a notice that one of them overrules another would mislead.
        const QStringList earlierNotices = m_draft.notices;
        for (const char* file : {"config.json", "generation_config.json"}) {
            if (const JsonPtr document = configFileOf(m_draft.model, file))
                setId(file, document->root(), {});
        }
        m_draft.notices = earlierNotices;
    }

    void setText(const QString& file) {
        const std::string key = std::string(m_names.word) + "_token";
        const JsonPtr document = configFileOf(m_draft.model, file);
        const Json old = document ? document->root()[key] : Json();
        if ((old.isObject() ? old["content"] : old).string() != m_text)
            setConfigValue(m_draft, file, old.isObject() ? key + ".content" : key, jsonString(m_text));
    }

    /// A section that lacks the id gets it too, as it would otherwise have its class's default.
    void setId(const QString& file, Json section, const std::string& path) {
        const std::string key = std::string(m_names.word) + "_token_id";
        std::string ids = std::to_string(m_id);
        bool isListed = false;
        for (const Json item : m_role == TokenRole::Eos ? section[key].children() : std::vector<Json>()) {
            ids.append(", ").append(item.raw());
            if (item.count() == m_id)
                isListed = true;
            else
                m_otherStops << displayText(item.raw());
        }
        if (!isListed)
            setConfigValue(m_draft, file, pathOfMember(path, key),
                           m_role == TokenRole::Eos && section[key].isArray() ? '[' + ids + ']' : ids);
        for (const std::string_view name : split(textSections, ' ')) {
            if (section[name].isObject())
                setId(file, section[name], pathOfMember(path, name));
        }
    }

    void setInTokenizerFile() {
        const QString file = "tokenizer.json";
        const JsonPtr document = configFileOf(m_draft.model, file);
        const Json root = document->root();
        if (m_role == TokenRole::Padding && root["padding"].isObject()) {
            setConfigValue(m_draft, file, "padding.pad_id", std::to_string(m_id));
            if (root["padding"]["pad_token"].string() != m_text)
                setConfigValue(m_draft, file, "padding.pad_token", jsonString(m_text));
        }
        if (m_role == TokenRole::Padding || m_oldText.empty() || !root["post_processor"].isObject())
            return;
        const std::string old = unindented(*document, root["post_processor"]);
        const TextEnd end = m_role == TokenRole::Bos ? TextEnd::Start : TextEnd::Finish;
        if (const std::string changed = withAddedToken(old, end, m_oldText, m_text, m_id); changed != old)
            setConfigValue(m_draft, file, "post_processor", changed);
    }

    void noteConsequences() {
        m_otherStops.removeDuplicates();
        if (!m_otherStops.isEmpty())
            m_draft.notices << msg("The lists of EOS ids keep their other ids, so a text also ends at %1.",
                                   formatList(m_otherStops));
        if (choiceName(keys::tokenTypes, m_tokenizer.typeOf(m_id)) == "normal")
            m_draft.notices << msg(m_tokenizer.file ? "\"%1\" was an ordinary token. transformers now cuts it out of "
                                                      "any text that holds it, as it does with special tokens."
                                                    : "\"%1\" has the type normal, so llama.cpp may not find it in a "
                                                      "prompt. Special tokens have the type control.",
                                   m_text);
        if (m_role == TokenRole::Padding || m_oldText.empty())
            return;
        const auto templates = attempt([&] { return chatTemplatesOf(m_draft.model); });
        const auto saysOldText = [&](const ChatTemplate& each) { return each.text.contains(m_oldText); };
        if (templates && std::ranges::any_of(*templates, saysOldText))
            m_draft.notices << msg("The chat template still says \"%1\".", m_oldText);
    }

    Draft& m_draft;
    TokenRole m_role;
    const RoleNames& m_names;
    const Tokenizer& m_tokenizer;
    uint64_t m_id;
    std::string_view m_text;
    std::string_view m_oldText; ///< of another token that has the role, or empty
    QStringList m_otherStops;
};

Tokenizer tokenizerToEdit(const Model& model) {
    Tokenizer tokenizer = Tokenizer::of(model, {});
    if (!tokenizer.tokens)
        fail(model.isFolder ? "%1 has no tokenizer.json with a vocabulary, so its tokens are not known."
                            : "%1 has no tokenizer.",
             model.label());
    return tokenizer;
}

} // namespace

TokenRole tokenRoleNamed(std::string_view name) {
    const std::string word = QString::fromUtf8(name).toLower().toStdString();
    const auto* found = std::ranges::find(roleNames, word == "padding" ? "pad" : word, &RoleNames::word);
    if (found == roleNames.end())
        fail("\"%1\" is not a role. The roles are bos, eos and pad.", name);
    return static_cast<TokenRole>(found - roleNames.begin());
}

void setTokenRole(Draft& draft, TokenRole role, uint64_t id) {
    const Tokenizer tokenizer = tokenizerToEdit(draft.model);
    if (id >= tokenizer.size())
        fail("There is no token %1. The vocabulary has %2, counted from 0.", std::to_string(id), tokenizer.size());
    RoleSetter(draft, role, tokenizer, id).run();
}

void setTokenRole(Draft& draft, TokenRole role, std::string_view text) {
    const Tokenizer tokenizer = tokenizerToEdit(draft.model);
    if (const std::optional<size_t> id = idOfToken(*tokenizer.tokens, text)) {
        RoleSetter(draft, role, tokenizer, *id).run();
        return;
    }
    const std::vector<uint32_t> similar = tokenizer.search(QString::fromUtf8(text));
    // A letter or two are part of too many tokens.
    if (text.size() < 3 || similar.empty())
        fail("%1 has no token \"%2\".", draft.model.label(), text);
    fail("%1 has no token \"%2\". Token %3 is \"%4\".", draft.model.label(), text, std::to_string(similar.front()),
         tokenizer.tokens->string(similar.front()));
}

} // namespace ws
