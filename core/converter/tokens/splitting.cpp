#include "core/converter/tokens/splitting.h"

#include "core/architectures/listing.h"
#include "core/base/hints.h"

namespace ws::converter {
namespace {

constexpr std::string_view spaceMark = "▁";
constexpr std::string_view gpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

struct Splitting {
    std::string_view name;
    std::vector<std::string> patterns; ///< as the tokenizers have them; llama.cpp's own are rewritten
    Answer ignoresMerges = Answer::No; ///< whether a word that is a token stays one; Unknown where both are published

    /// A pattern that lists hundreds of letters is cut short with "…".
    bool splitsBy(const std::vector<std::string>& others) const {
        return std::ranges::equal(patterns, others, [](std::string_view own, std::string_view other) {
            constexpr std::string_view cut = "…";
            return own.ends_with(cut) ? other.starts_with(own.substr(0, own.size() - cut.size())) : own == other;
        });
    }
};

const std::vector<Splitting>& splittings() {
    static const std::vector<Splitting> table = [] {
        const std::string gpt2(gpt2Pattern);
        const std::string endings = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
        const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
        const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
        const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
        const std::string signs = R"(| ?[^\s\p{L}\p{N}]+)";
        const std::string spaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
        const auto byLetters = [&](const char* digits) {
            return endings + '|' + lead + R"(\p{L}+|)" + digits + signs + R"([\r\n]*)" + spaces;
        };
        const auto byCase = [&](const std::string& after, const char* digits) {
            return lead + upper + '*' + lower + '+' + after + '|' + lead + upper + '+' + lower + '*' + after + '|' +
                   digits + signs + R"([\r\n/]*)" + spaces;
        };
        constexpr const char* one = R"(\p{N})";
        constexpr const char* three = R"(\p{N}{1,3})";
        return std::vector<Splitting>{
            {"gpt-2", {gpt2}},
            {"smollm", {one, gpt2}},
            {"llama-bpe", {byLetters(three)}, Answer::Yes},
            {"dbrx", {byLetters(three)}},
            {"qwen2", {byLetters(one)}},
            {"qwen35", {endings + '|' + lead + R"([\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)" + spaces}},
            {"gpt-4o", {byCase(endings + '?', three)}, Answer::Unknown},
            {"tekken", {byCase("", one)}, Answer::Yes},
            {"deepseek-llm",
             {R"([\r\n])", R"(\s?[A-Za-zµÀ-ÖØ-öø-ƺ…)", R"(\s?[!-/:-~！-／：-～‘-‟　-。]+)", R"(\s+$)",
              "[一-龥ࠀ-一가-퟿]+", one}},
            {"deepseek-v3",
             {three, "[一-龥぀-ゟ゠-ヿ]+",
              R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*)" +
                  spaces}},
        };
    }();
    return table;
}

/// Some files have line breaks as they are, and others as escapes.
std::string withEscapedBreaks(std::string_view pattern) {
    return QByteArrayView(pattern).toByteArray().replace('\r', "\\r").replace('\n', "\\n").toStdString();
}

/// Each step as the pattern whose matches it isolates. A step that is anything else stands as it is written.
std::vector<std::string> patternsOf(Json preTokenizer) {
    std::vector<std::string> patterns;
    for (const Json step : stepsOf(preTokenizer)) {
        const std::string_view type = step["type"].string();
        const bool isInverted = step["invert"].boolean() == true;
        const std::string pattern = withEscapedBreaks(step["pattern"]["Regex"].string());
        // Removing all that does not match is the same, for a pattern that leaves nothing over.
        const bool isolates =
            step["behavior"].string() == "Isolated" || (isInverted && step["behavior"].string() == "Removed" &&
                                                        pattern.ends_with(R"(|\s+)") && pattern.contains(R"(|\p{N})"));
        if (type == "ByteLevel" && step["add_prefix_space"].boolean() != true) {
            if (step["use_regex"].boolean() != false)
                patterns.emplace_back(gpt2Pattern);
        } else if (type == "Digits" && step["individual_digits"].boolean() == true) {
            patterns.emplace_back(R"(\p{N})");
        } else {
            patterns.push_back(type == "Split" && isolates && !pattern.empty()
                                   ? pattern
                                   : QString::fromUtf8(step.raw()).simplified().toStdString());
        }
    }
    return patterns;
}

/// Without tokenizer.json, only the tokenizer's class says how it splits.
std::string_view splittingOfClass(FolderFiles& files) {
    const Json settings = files.json("tokenizer_config.json");
    const std::string_view name = settings["tokenizer_class"].string();
    if (settings["add_prefix_space"].boolean() == true)
        fail("it puts a space before every text");
    if (name.starts_with("Qwen2Tokenizer"))
        return "qwen2";
    if (name.starts_with("GPT2Tokenizer") ||
        (name.empty() && files.model().config->root()["model_type"].string() == "gpt2"))
        return "gpt-2";
    fail("there is no tokenizer.json to describe it");
}

/// A clause that says what is not known, or else the name.
Result<std::string_view> byteLevelSplitting(FolderFiles& files) {
    return attempt([&]() -> std::string_view {
        const Json root = files.json("tokenizer.json");
        if (!root.exists())
            return splittingOfClass(files);
        for (const Json step : stepsOf(root["normalizer"])) {
            if (step["type"].string() != "NFC")
                fail("it has a %1 normalizer", step["type"].string());
        }
        const std::vector<std::string> patterns = patternsOf(root["pre_tokenizer"]);
        const Answer ignoresMerges = root["model"]["ignore_merges"].boolean() == true ? Answer::Yes : Answer::No;
        for (const Splitting& known : splittings()) {
            if (known.splitsBy(patterns) &&
                (known.ignoresMerges == ignoresMerges || known.ignoresMerges == Answer::Unknown))
                return known.name;
        }
        if (const auto near = std::ranges::find(splittings(), patterns, &Splitting::patterns);
            near != splittings().end())
            fail("it is like %1, but for its ignore_merges", near->name);
        QStringList shown;
        std::ranges::transform(patterns, std::back_inserter(shown), displayText);
        fail("it splits by %1", shown.isEmpty() ? msg("nothing") : shown.join(msg(" and then by ")).left(300));
    });
}

/// What a tokenizer of SentencePiece's kind does about spaces.
struct Spacing {
    bool marksSpaces = false;
    bool addsSpace = false;       ///< before a text
    bool skipsSome = false;       ///< it adds none before another space, or after some tokens
    std::string_view scheme;      ///< of its Metaspace step
    std::string_view strangeStep; ///< the type of one that llama.cpp lacks
};

Spacing spacingOf(Json root, const TokenList& list) {
    Spacing spacing;
    bool doublesFirstSpace = false;
    std::vector<Json> steps = stepsOf(root["normalizer"]);
    std::ranges::copy(stepsOf(root["pre_tokenizer"]), std::back_inserter(steps));
    const auto spansWords = [](const std::string& text) { return text.find(spaceMark, 1) != std::string::npos; };
    for (const Json step : steps) {
        const std::string_view type = step["type"].string();
        const bool isAboutSpaces = step["pattern"]["String"].string() == " ";
        if (type == "Prepend" && step["prepend"].string() == spaceMark) {
            spacing.addsSpace = true;
            spacing.skipsSome = std::ranges::any_of(list.added | std::views::values, &AddedToken::isNormalized);
        } else if (type == "Replace" && isAboutSpaces && step["content"].string() == spaceMark) {
            spacing.marksSpaces = true;
        } else if (type == "Replace" && step["pattern"]["Regex"].string() == R"(\A▁)" &&
                   step["content"].string() == "▁▁") {
            // transformers makes up so for the space that Metaspace does not add before another.
            doublesFirstSpace = true;
        } else if (type == "Metaspace" && step["replacement"].string() == spaceMark &&
                   (step["split"].boolean() == false || std::ranges::none_of(list.texts, spansWords))) {
            const bool prepends =
                step["prepend_scheme"].string() != "never" && step["add_prefix_space"].boolean() != false;
            spacing.scheme = step["prepend_scheme"].string();
            spacing.marksSpaces = true;
            spacing.addsSpace = spacing.addsSpace || prepends;
            spacing.skipsSome = spacing.skipsSome || (prepends && (!doublesFirstSpace || spacing.scheme == "first"));
        } else if (type != "Split" || !isAboutSpaces || !spacing.marksSpaces) {
            // Gemma's Split is harmless, as the spaces are gone by then.
            spacing.strangeStep = type;
        }
    }
    if (doublesFirstSpace && !spacing.addsSpace)
        spacing.strangeStep = "Replace";
    return spacing;
}

Spacing spacingOfBareModel(Json config, const TokenList& list) {
    const bool addsSpace = config["add_prefix_space"].boolean() != false && list.addsSpace == true;
    return {.marksSpaces = true, .addsSpace = addsSpace, .skipsSome = addsSpace && config["legacy"].boolean() == false};
}

/// Sets the keys for spaces even if it fails, as the user may overrule that.
Result<std::string_view> sentencePieceSplitting(Metadata& keys, FolderFiles& files, const TokenList& list,
                                                Remarks& remarks) {
    const Spacing spacing = files.has("tokenizer.json") ? spacingOf(files.json("tokenizer.json"), list)
                                                        : spacingOfBareModel(files.json("tokenizer_config.json"), list);
    keys.set("tokenizer.ggml.add_space_prefix", Value::ofFlag(spacing.addsSpace));
    if (hasWord("always first never", spacing.scheme))
        keys.setString("tokenizer.ggml.metaspace.prepend_scheme", spacing.scheme);
    if (spacing.skipsSome)
        remarks.notices << msg("llama.cpp puts a space before a text that starts with one, and after each added token, "
                               "where this tokenizer may not.");
    return attempt([&]() -> std::string_view {
        if (!spacing.strangeStep.empty())
            fail("it has a %1 step", spacing.strangeStep);
        if (!spacing.marksSpaces)
            fail("it does not spell spaces as ▁");
        return "default";
    });
}

} // namespace

void addSplittingKeys(Metadata& keys, FolderFiles& files, const TokenList& list, const std::string& chosen,
                      Remarks& remarks) {
    const Result<std::string_view> derived =
        list.isByteLevel ? byteLevelSplitting(files) : sentencePieceSplitting(keys, files, list, remarks);
    if (!derived && chosen.empty())
        fail("It is not known how llama.cpp should split a text for this tokenizer, as %1. A wrong splitting makes a "
             "model worse without any sign. If you know llama.cpp’s name for it, give that%2.",
             derived.error().message(), hint(Hint::NameSplitting));
    if (!chosen.empty() && std::ranges::count(listing::allSplittings(), chosen) == 0)
        remarks.questions.push_back({Question::Kind::Unloadable,
                                     msg("No llama.cpp that Weightsmith knows has the splitting \"%1\", and one that "
                                         "lacks it refuses the file. Write it anyway?",
                                         chosen)});
    else if (!chosen.empty() && list.isByteLevel && std::ranges::count(splittings(), chosen, &Splitting::name) == 0)
        remarks.notices << msg("A llama.cpp from before the splitting %1 was added refuses the file.", chosen);
    if (!derived && !list.isByteLevel)
        remarks.departures << msg("no splitting of llama.cpp’s matches the tokenizer, as %1",
                                  derived.error().message());
    else if (!chosen.empty() && !list.isByteLevel)
        remarks.notices << msg("llama.cpp splits alike for every tokenizer of this kind, whatever the name.");
    else if (!chosen.empty() && derived && *derived != chosen)
        remarks.notices << msg("The splitting is %1 as you asked, although the tokenizer describes %2.", chosen,
                               *derived);
    keys.setString("tokenizer.ggml.pre", chosen.empty() ? *derived : chosen);

    for (const Json step : stepsOf(files.json("tokenizer.json")["normalizer"])) {
        if (step["type"].string() == "NFC")
            keys.set("tokenizer.ggml.normalizer.nfc", Value::ofFlag(true));
    }
    if (list.isByteLevel && files.json("tokenizer_config.json")["add_prefix_space"].boolean() == false)
        keys.set("tokenizer.ggml.add_space_prefix", Value::ofFlag(false));
    if (const std::optional<bool> cleans =
            files.json("tokenizer_config.json")["clean_up_tokenization_spaces"].boolean())
        keys.set("tokenizer.ggml.clean_spaces", Value::ofFlag(*cleans));
}

} // namespace ws::converter
