#include "core/converter/tokens/tokenizer_keys.h"

#include "core/converter/tokens/special_tokens.h"
#include "core/converter/tokens/splitting.h"
#include "core/tokenizer/stored_templates.h"
#include "core/tokenizer/vocabulary.h"

#include <QRegularExpression>

namespace ws::converter {
namespace {

// The scores that llama.cpp's converter gives.
constexpr float addedScore = -1000;
constexpr float paddingScore = -10000;

/// Tokenizers forget to mark some of their special tokens.
bool looksSpecial(std::string_view text) {
    using Frame = std::pair<std::string_view, std::string_view>;
    const auto frames = [text](const Frame& frame) {
        return text.starts_with(frame.first) && text.ends_with(frame.second);
    };
    return hasWord("<pad> <mask> <2mass> [@BOS@]", text) ||
           std::ranges::any_of(std::array{Frame{"<|", "|>"}, Frame{"<｜", "｜>"}, Frame{"<unused", ">"}}, frames);
}

/// The first of each name counts. A processor's template comes before its tokenizer's, as only that knows pictures.
void addChatTemplates(Metadata& keys, const Model& folder, Remarks& remarks) {
    std::vector<ChatTemplate> templates = chatTemplatesOf(folder);
    std::ranges::stable_partition(templates,
                                  [](const ChatTemplate& each) { return each.place.file != "tokenizer_config.json"; });
    std::vector<std::string> names;
    for (const ChatTemplate& each : templates) {
        static const QRegularExpression unfit("[^A-Za-z0-9]");
        const std::string name = QString::fromStdString(each.place.templateName()).replace(unfit, "_").toStdString();
        const std::string key = std::string(keys::chatTemplate).append(name.empty() ? "" : ".").append(name);
        if (each.text.empty() || keys.find(key))
            continue;
        keys.setString(key, each.text);
        if (!name.empty())
            names.push_back(name);
    }
    if (!names.empty())
        keys.set("tokenizer.chat_templates", Value::ofStrings(names));
    if (!keys.find(keys::chatTemplate))
        remarks.notices << msg("The folder has no chat template, so the result only continues a text.");
}

class TokenizerWriter {
public:
    TokenizerWriter(Metadata& keys, FolderFiles& files, const TokenizerRequest& request, Remarks& remarks)
        : m_keys(keys),
          m_files(files),
          m_request(request),
          m_remarks(remarks),
          m_list(readTokenList(files, remarks)),
          m_model(m_list.isByteLevel            ? "gpt2"
                  : request.rules.model.empty() ? "llama"
                                                : request.rules.model) {}

    void run() {
        m_keys.setString(keys::tokenizerModel, m_model);
        m_remarks.collect([&] { addSplittingKeys(m_keys, m_files, m_list, m_request.splitting, m_remarks); });
        placeAddedTokens();
        indexTokens();
        m_special = findSpecialTokens(m_files, m_list, m_ids, m_request.rules, m_remarks);
        markSpecialTokens();
        const ValuePtr scores =
            m_list.isByteLevel ? nullptr : Value::ofNumbers<float>(ValueType::F32, scoresOfTokens());
        Metadata templates;
        addChatTemplates(templates, m_files.model(), m_remarks);
        checkSurplusTokens(templates);
        addTokens();
        if (scores)
            m_keys.set(keys::scores, scores);
        if (m_model != "llama")
            addMerges();
        addSpecialTokens();
        std::ranges::copy(templates.entries, std::back_inserter(m_keys.entries));
        followStripping();
        if (m_model == m_request.rules.model)
            followOwnModel();
    }

private:
    /// Gemma 4 has a tokenizer of its own in llama.cpp, which heeds no key for these things.
    void followOwnModel() {
        m_keys.remove("tokenizer.ggml.pre");
        if (const Value* prefix = m_keys.find("tokenizer.ggml.add_space_prefix");
            prefix && prefix->numberText() == "true")
            m_remarks.departures << msg("the tokenizer puts a space before every text, and llama.cpp does not");
        if (!m_special.addsBos && !m_keys.find(keys::chatTemplate))
            m_remarks.notices << msg("llama.cpp starts every text with a BOS token, which this tokenizer does not.");
    }

    void placeAddedTokens() {
        const bool hasScores = !m_list.scores.empty();
        for (const auto& [id, token] : m_list.added) {
            const bool isMergedToo = id < m_list.texts.size() && m_list.texts[id] == token.text && !m_list.isByteLevel;
            const bool isSpecial = token.isSpecial || looksSpecial(token.text);
            // Such a token is only looked for as "▁", and spaces reach it by merging.
            if (isMergedToo && !isSpecial && !hasScores && !token.isNormalized && token.text.contains("▁"))
                continue;
            m_list.put(id, token.text, isSpecial ? TokenType::Control : TokenType::UserDefined);
            if (!isSpecial && !m_list.isByteLevel && (hasScores || token.isNormalized))
                m_respelled.push_back(id);
        }
    }

    void indexTokens() {
        m_ids.reserve(m_list.texts.size());
        for (size_t id = 0; id < m_list.texts.size(); ++id) {
            if (const std::string& text = m_list.texts[id]; !text.empty() && !m_ids.emplace(text, id).second)
                fail("The tokenizer has \"%1\" twice, as %2 and %3, and llama.cpp refuses that.", text, m_ids[text],
                     id);
        }
        if (!m_list.isByteLevel && std::ranges::count(m_list.types, TokenType::Byte) < 256)
            m_remarks.departures << msg(
                "the tokenizer lacks tokens for some bytes, and llama.cpp stops at a letter that needs one");
    }

    void markSpecialTokens() {
        for (const uint64_t id : m_special.named) {
            // A model may pad with an ordinary word, which must still be printed.
            if (m_list.types[id] != TokenType::Unknown && m_list.texts[id].find_first_of("<[") == 0 &&
                m_list.texts[id].size() > 2)
                m_list.types[id] = TokenType::Control;
        }
        for (const std::string_view text : split(m_request.rules.shown, ' ')) {
            if (const auto found = m_ids.find(text); found != m_ids.end())
                m_list.types[found->second] = TokenType::UserDefined;
        }
    }

    /// llama.cpp merges the pair whose result has the best score, so an early merge must give a high one.
    std::vector<float> scoresByMerges() {
        constexpr float never = -1e9F;
        std::vector<float> scores(m_list.texts.size(), never);
        std::vector<uint8_t> ways(m_list.texts.size());
        std::string whole;
        for (size_t rank = 0; rank < m_list.merges.size(); ++rank) {
            const auto found = m_ids.find(whole.assign(m_list.merges[rank].first).append(m_list.merges[rank].second));
            if (found != m_ids.end() && ways[found->second]++ == 0)
                scores[found->second] = -static_cast<float>(rank);
        }
        // SentencePiece merges any two tokens that make a third. A tokenizer trained otherwise lists only one way.
        const auto mergedOnce = static_cast<size_t>(std::ranges::count(ways, 1));
        if (mergedOnce == m_list.merges.size())
            m_remarks.notices << msg("llama.cpp may join two tokens that this tokenizer’s merges leave apart, so a few "
                                     "words get other ids.");
        return scores;
    }

    std::vector<float> scoresOfTokens() {
        std::vector<float> scores = m_model != "llama"      ? std::vector<float>()
                                    : m_list.scores.empty() ? scoresByMerges()
                                                            : m_list.scores;
        scores.resize(m_list.texts.size(), addedScore);
        for (const auto& [id, token] : m_list.added) {
            if (m_list.types[id] != TokenType::Normal)
                scores[id] = addedScore;
        }
        scores.resize(m_request.rows, paddingScore);
        return scores;
    }

    /// Tokens that the embeddings have no row for.
    void checkSurplusTokens(const Metadata& templates) {
        QStringList surplus;
        bool isNeeded = false;
        for (size_t id = m_request.rows; id < m_list.texts.size(); ++id) {
            const std::string& text = m_list.texts[id];
            if (text.empty())
                continue;
            const auto isWritten = [&](const Metadata::Entry& each) { return each.value->string().contains(text); };
            isNeeded = isNeeded || !m_list.added.contains(id) || std::ranges::any_of(templates.entries, isWritten) ||
                       std::ranges::count(m_special.ends, id) > 0;
            surplus << displayText(text);
        }
        if (isNeeded)
            fail("The tokenizer has more tokens than the %1 rows of the embeddings: %2. Either it is another model’s, "
                 "or the embeddings were not resized after tokens were added.",
                 m_request.rows, formatList(surplus));
        if (!surplus.isEmpty())
            m_remarks.notices << msg("These added tokens are left out, as the embeddings have no row for them: %1.",
                                     formatList(surplus));
    }

    void addTokens() {
        std::vector<std::string> texts = m_list.texts;
        std::vector<TokenType> types = m_list.types;
        // llama.cpp looks for these in the text as it is typed.
        for (const uint64_t id : m_respelled) {
            if (std::string typed = tokenText(texts[id], false); !m_ids.contains(typed))
                texts[id] = std::move(typed);
        }
        texts.resize(m_request.rows);
        types.resize(m_request.rows, TokenType::Unused);
        for (size_t id = 0; id < texts.size(); ++id) {
            if (texts[id].empty())
                texts[id] = "[PAD" + std::to_string(id) + ']';
        }
        if (m_list.texts.size() < m_request.rows * 9 / 10)
            m_remarks.notices << msg("The tokenizer has only %1 tokens for the %2 rows of the embeddings, so it may be "
                                     "another model’s. The rest are padding.",
                                     m_list.texts.size(), m_request.rows);
        m_keys.set(keys::tokens, Value::ofStrings(texts));
        m_keys.set(keys::tokenTypes, Value::ofNumbers<int32_t>(ValueType::I32, types));
    }

    void addMerges() {
        if (m_list.merges.empty())
            fail("llama.cpp needs this tokenizer’s merges, and the folder has none. They are in tokenizer.json.");
        std::vector<std::string> merges;
        merges.reserve(m_list.merges.size());
        for (const auto& [left, right] : m_list.merges) {
            // A space parts the two, so one inside them takes its byte-level spelling.
            std::string merge = std::string(left).append(1, ' ').append(right);
            for (size_t at = merge.rfind(' '); at != std::string::npos;
                 at = at > 0 ? merge.rfind(' ', at - 1) : std::string::npos) {
                if (at != left.size())
                    merge.replace(at, 1, "Ġ");
            }
            merges.push_back(std::move(merge));
        }
        m_keys.set(keys::merges, Value::ofStrings(merges));
    }

    void addSpecialTokens() {
        std::erase_if(m_special.ids, [&](const auto& entry) { return entry.second >= m_request.rows; });
        for (const auto& [role, id] : m_special.ids)
            m_keys.set(std::string("tokenizer.ggml.").append(role).append("_token_id"),
                       Value::ofNumber(ValueType::U32, static_cast<uint32_t>(id)));
        // For SentencePiece llama.cpp knows the usual id.
        if (m_special.addsBos && !m_special.ids.contains("bos") && m_model != "llama")
            fail("The tokenizer starts every text with a BOS token, but no file names one that the model has.");
        // llama.cpp starts Gemma 4's texts with it in any case.
        m_keys.set("tokenizer.ggml.add_bos_token",
                   Value::ofFlag(m_special.addsBos || m_model == m_request.rules.model));
        m_keys.set("tokenizer.ggml.add_eos_token", Value::ofFlag(m_special.addsEos));
    }

    /// No key says that a token takes the spaces after it. llama.cpp does that for Phi-3, which it knows by its name.
    void followStripping() {
        const auto isKnown = [&](std::string_view text) { return m_ids.contains(text); };
        const bool isPhi3 = std::ranges::all_of(split("<unk> <s> </s> <|endoftext|>", ' '), isKnown) &&
                            std::ranges::any_of(m_list.added | std::views::values, &AddedToken::takesSpaceAfter);
        static const QRegularExpression phi3("(phi)[- ]?(3)", QRegularExpression::CaseInsensitiveOption);
        QString name = QString::fromUtf8(m_keys.string("general.name")).replace(phi3, isPhi3 ? R"(\1-\2)" : R"(\1 \2)");
        m_keys.setString("general.name", (isPhi3 && !name.contains(phi3) ? name + " (Phi-3)" : name).toStdString());
        QStringList others;
        QStringList stripped;
        for (const AddedToken& token : m_list.added | std::views::values) {
            if (isPhi3 && !token.takesSpaceAfter && !hasWord("<unk> <s> <|endoftext|>", token.text))
                stripped << displayText(token.text);
            if (token.hasOtherBounds || (token.takesSpaceAfter && !isPhi3))
                others << displayText(token.text);
        }
        if (!others.isEmpty())
            m_remarks.notices << msg("llama.cpp keeps the spaces beside these tokens, which the tokenizer drops: %1.",
                                     formatList(others, 3));
        if (!stripped.isEmpty())
            m_remarks.notices << msg("llama.cpp drops the spaces after these tokens, which the tokenizer keeps: %1.",
                                     formatList(stripped, 3));
    }

    Metadata& m_keys;
    FolderFiles& m_files;
    const TokenizerRequest& m_request;
    Remarks& m_remarks;
    TokenList m_list;
    std::string_view m_model; ///< for `tokenizer.ggml.model`
    TokenIds m_ids;
    SpecialTokens m_special;
    std::vector<uint64_t> m_respelled; ///< tokens whose "▁" stands for a space
};

} // namespace

void addTokenizerKeys(Metadata& keys, FolderFiles& files, const TokenizerRequest& request, Remarks& remarks) {
    TokenizerWriter(keys, files, request, remarks).run();
}

} // namespace ws::converter
