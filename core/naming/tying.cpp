#include "core/naming/tying.h"

namespace ws {
namespace {

Answer answerOf(std::optional<bool> flag) {
    return !flag ? Answer::Unknown : *flag ? Answer::Yes : Answer::No;
}

/// The tensor that transformers saves under `savedName`, or else those whose names have the role.
std::vector<size_t> holdersOfRole(const Model& model, const std::vector<Identity>& identities,
                                  std::string_view savedName, bool (Identity::*hasRole)() const) {
    std::vector<size_t> found;
    for (size_t position = 0; position < identities.size(); ++position) {
        if (!savedName.empty() && model.tensors[position]->name == savedName)
            return {position};
        if ((identities[position].*hasRole)())
            found.push_back(position);
    }
    return found;
}

/// Whether embeddings of this name belong to the model that transformers was tried with, under any prefix. A wrapper's
/// `model_type` says nothing of the decoder inside it.
bool isAsTried(std::string_view embeddingsName, const TyingRules& rules) {
    return rules.embeddingsName.ends_with(embeddingsName) ||
           hasWord("lm_head.weight language_model.lm_head.weight", rules.headName);
}

Answer tyingInConfig(Json config, const Tying& tying) {
    const std::optional<bool> outer = config["tie_word_embeddings"].boolean();
    const std::optional<bool> inner = config["text_config"]["tie_word_embeddings"].boolean();
    // Loaders differ in which of the two they read, so what is stored decides.
    if (outer && inner && outer != inner)
        return answerOf(*outer || !tying.head);
    if (outer || inner)
        return answerOf(outer ? outer : inner);
    // A checkpoint of the bare model, or one that a loader of its own ties, has no head whatever the default.
    return tying.rules.tiesByDefault == Answer::No && !tying.head ? Answer::Unknown : tying.rules.tiesByDefault;
}

Answer tyingWithoutConfig(const Model& model, const std::vector<Identity>& identities, const Tying& tying) {
    if (tying.head && tying.embeddings)
        return Answer::No;
    if (const std::string_view text = model.metadata().string(originKey); !text.empty()) {
        // What was left behind cannot be told from what was never there.
        const auto origin = attempt([&] { return JsonDocument::parse(std::string(text)); });
        return origin ? answerOf((*origin)->root()["tied"].boolean()) : Answer::Unknown;
    }
    const bool hasLayers = std::ranges::any_of(identities, [](const Identity& each) { return each.layer >= 0; });
    const bool mayTie =
        model.format != Format::Gguf || tiesAbsentHead(model.metadata().string("general.architecture")) != Answer::No;
    return tying.embeddings && hasLayers && mayTie && model.isComplete() ? Answer::Yes : Answer::Unknown;
}

} // namespace

Tying tyingOf(const Model& model, const std::vector<Identity>& identities) {
    const Json config = model.config ? model.config->root() : Json();
    Tying tying{.rules = tyingRulesOf(config["model_type"].string())};
    const auto heads = holdersOfRole(model, identities, tying.rules.headName, &Identity::isHead);
    const auto embeddings = holdersOfRole(model, identities, tying.rules.embeddingsName, &Identity::isTokenEmbeddings);
    if (!heads.empty())
        tying.head = heads.front();
    if (!embeddings.empty())
        tying.embeddings = embeddings.front();
    if (tying.rules.unties == Answer::Yes && tying.embeddings &&
        !isAsTried(model.tensors[*tying.embeddings]->name, tying.rules))
        tying.rules = {.tiesByDefault = tying.rules.tiesByDefault};
    if (const std::vector<size_t>& serving = heads.empty() ? embeddings : heads; serving.size() > 1) {
        for (const size_t position : serving)
            tying.rivals << displayText(model.tensors[position]->name);
    }
    tying.isTied = model.config ? tyingInConfig(config, tying) : tyingWithoutConfig(model, identities, tying);
    return tying;
}

Tying tyingOf(const Model& model) {
    return tyingOf(model, identifyAll(model, factsOf(model)));
}

std::string nameOfUnstoredSide(const Model& model, const Tying& tying) {
    const TyingRules& rules = tying.rules;
    if (tying.head)
        return std::string(model.tensors[*tying.head]->name == rules.headName ? rules.embeddingsName : "");
    if (!tying.embeddings)
        return {};
    const std::string& name = model.tensors[*tying.embeddings]->name;
    if (name == rules.embeddingsName)
        return std::string(rules.headName);
    if (identify(name, {}).convention == Convention::Gguf)
        return "output.weight";

    if (const Architecture* described = factsOf(model).rules; described && !described->structure.head.empty())
        return std::string(described->structure.head) + ".weight";

    // Under another prefix than transformers saves today, the head lies beside the model that holds the embeddings.
    constexpr std::string_view wrapper = "language_model.";
    const size_t inner = name.find("language_model.model.");
    std::string_view head = rules.headName.empty() ? "lm_head.weight" : rules.headName;
    if (head.starts_with(wrapper))
        head.remove_prefix(wrapper.size());
    return name.substr(0, inner == std::string::npos ? name.rfind('/') + 1 : inner + wrapper.size()).append(head);
}

} // namespace ws
