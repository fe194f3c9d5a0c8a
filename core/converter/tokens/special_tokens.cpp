#include "core/converter/tokens/special_tokens.h"

#include "core/architectures/settings.h"

namespace ws::converter {
namespace {

/// llama.cpp stops at these whatever the keys say.
constexpr std::string_view endsKnownByName =
    "<|eot_id|> <|eom_id|> <|im_end|> <|end|> <|return|> <|call|> <end_of_turn> <|endoftext|> <|end_of_text|> </s> "
    "<end_of_utterance> <eos> <turn|> <|tool_response> <｜end▁of▁sentence｜> <EOT> [EOT] [EOS]";

struct Role {
    std::string_view inFolder;
    std::string_view inKey;
};

constexpr auto roles = std::to_array<Role>(
    {{"bos", "bos"}, {"eos", "eos"}, {"unk", "unknown"}, {"sep", "seperator"}, {"pad", "padding"}, {"mask", "mask"}});

class SpecialFinder {
public:
    SpecialFinder(FolderFiles& files, const TokenList& list, const TokenIds& ids, Remarks& remarks)
        : m_files(files), m_list(list), m_ids(ids), m_remarks(remarks), m_config(files.json("tokenizer_config.json")) {}

    SpecialTokens run(const Architecture::Tokens& rules) {
        for (const Role& role : roles)
            findRole(role);
        for (const char* list : {"additional_special_tokens", "extra_special_tokens"}) {
            for (const Json entry : m_config[list].children()) {
                if (const std::optional<uint64_t> id = idOf(entry))
                    m_special.named.push_back(*id);
            }
        }
        if (const auto start = m_ids.find(rules.start); start != m_ids.end())
            m_special.ids.try_emplace("bos", start->second);
        followPostProcessor();
        findEnds(rules);
        placeEnds();
        return std::move(m_special);
    }

private:
    std::optional<uint64_t> idOf(Json entry) const {
        const auto found = m_ids.find((entry.isObject() ? entry["content"] : entry).string());
        return found == m_ids.end() ? std::nullopt : std::optional(found->second);
    }

    Json modelSetting(const std::string& field) const {
        const Json config = m_files.model().config->root();
        return config[field].number() || config[field].isArray() ? config[field] : textModelField(config, field);
    }

    void findRole(const Role& role) {
        const std::string field = std::string(role.inFolder) + "_token";
        std::array entries{m_files.json("special_tokens_map.json")[field], m_config[field]};
        // transformers prefers the map, unless the config is of the newer kind that lists the added tokens.
        if (m_config["added_tokens_decoder"].exists())
            std::ranges::reverse(entries);
        for (const Json entry : entries) {
            if (const std::optional<uint64_t> id = idOf(entry)) {
                m_special.named.push_back(*id);
                m_special.ids.try_emplace(role.inKey, *id);
                return;
            }
            if (!(entry.isObject() ? entry["content"] : entry).string().empty())
                m_remarks.notices << msg("The %1 is given as %2, which the vocabulary lacks.", field,
                                         entry.raw().substr(0, 80));
        }
        if (const std::optional<uint64_t> id = modelSetting(field + "_id").count())
            m_special.ids.try_emplace(role.inKey, *id);
    }

    /// Whether a text gets the role's token, where the post-processor puts these tokens at that end of it.
    bool addsRole(std::string_view role, const std::vector<std::string_view>& tokens) {
        const auto found = tokens.size() == 1 ? m_ids.find(tokens.front()) : m_ids.end();
        // llama.cpp adds the role's token or none. A role that only config.json gives may be a mere default.
        const bool isRoleNamed =
            m_special.ids.contains(role) && std::ranges::count(m_special.named, m_special.ids[role]) > 0;
        if (found != m_ids.end() && (!isRoleNamed || m_special.ids[role] == found->second)) {
            m_special.ids[role] = found->second;
            return true;
        }
        if (!tokens.empty())
            m_remarks.notices << msg(
                "The tokenizer adds %1 to every text, which llama.cpp does not, unless a chat template does.",
                tokens.front());
        return false;
    }

    void followPostProcessor() {
        const std::vector<Json> steps = stepsOf(m_files.json("tokenizer.json")["post_processor"]);
        if (steps.empty()) {
            const bool isBareSentencePiece = !m_list.isByteLevel && !m_files.has("tokenizer.json");
            m_special.addsBos = m_config["add_bos_token"].boolean().value_or(isBareSentencePiece);
            m_special.addsEos = m_config["add_eos_token"].boolean().value_or(false);
        }
        std::array<std::vector<std::string_view>, 2> around;
        for (const Json step : steps) {
            size_t side = 0;
            for (const Json piece : step["single"].children()) {
                if (piece["Sequence"].exists())
                    side = 1;
                else
                    around[side].push_back(piece["SpecialToken"]["id"].string());
            }
            if (const auto start = step["cls"].children(), end = step["sep"].children(); !start.empty() && !end.empty())
                around = {{{start.front().string()}, {end.front().string()}}};
        }
        m_special.addsBos = addsRole("bos", around[0]) || m_special.addsBos;
        m_special.addsEos = addsRole("eos", around[1]) || m_special.addsEos;
    }

    void addEnd(uint64_t id) {
        if (std::ranges::count(m_special.ends, id) == 0)
            m_special.ends.push_back(id);
    }

    void findEnds(const Architecture::Tokens& rules) {
        if (m_special.ids.contains("eos"))
            addEnd(m_special.ids["eos"]);
        // transformers stops by the generation config, and by the model's where there is none.
        const Json generation = m_files.json("generation_config.json")["eos_token_id"];
        const Json stated = generation.number() || generation.isArray() ? generation : modelSetting("eos_token_id");
        for (const Json entry : stated.isArray() ? stated.children() : std::vector{stated}) {
            const uint64_t id = entry.count().value_or(largestSize);
            const bool isToken = id < m_list.texts.size() && m_list.types[id] != TokenType::Unused;
            // An ordinary word there is a default that nobody has changed, unless nothing else ends a text.
            if (isToken &&
                (m_list.types[id] != TokenType::Normal || m_list.added.contains(id) || m_special.ends.empty()))
                addEnd(id);
            else if (entry.count())
                m_remarks.notices << msg(
                    "eos_token_id lists %1, which is no special token, so llama.cpp will not stop there.", id);
        }
        for (const std::string_view token : split(rules.turnEnds, ' ')) {
            if (const auto found = m_ids.find(token); found != m_ids.end())
                addEnd(found->second);
        }
    }

    /// GGUF has three keys for them. Tokens that llama.cpp knows by name are the last to get one.
    void placeEnds() {
        std::vector<uint64_t> ends = m_special.ends;
        if (ends.empty()) {
            m_remarks.departures << msg("no file names a token that ends a text, and llama.cpp would pick one");
            return;
        }
        const auto textOf = [&](uint64_t id) {
            return id < m_list.texts.size() ? std::string_view(m_list.texts[id]) : "";
        };
        const auto isUnknown = [&](uint64_t id) { return !hasWord(endsKnownByName, textOf(id)); };
        std::stable_partition(ends.begin() + 1, ends.end(), isUnknown);
        constexpr std::array<std::string_view, 3> slots{"eos", "eot", "eom"};
        QStringList unplaced;
        for (size_t index = 0; index < ends.size(); ++index) {
            if (index < slots.size())
                m_special.ids[slots[index]] = ends[index];
            else if (isUnknown(ends[index]))
                unplaced << displayText(textOf(ends[index]));
        }
        if (!unplaced.isEmpty())
            m_remarks.departures << msg(
                "GGUF has room for three tokens that end a turn, so llama.cpp will not stop at %1",
                formatList(unplaced));
    }

    FolderFiles& m_files;
    const TokenList& m_list;
    const TokenIds& m_ids;
    Remarks& m_remarks;
    Json m_config;
    SpecialTokens m_special;
};

} // namespace

SpecialTokens findSpecialTokens(FolderFiles& files, const TokenList& list, const TokenIds& ids,
                                const Architecture::Tokens& rules, Remarks& remarks) {
    return SpecialFinder(files, list, ids, remarks).run(rules);
}

} // namespace ws::converter
