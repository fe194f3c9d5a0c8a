#include "core/edit/untying.h"

namespace ws {
namespace {

std::string_view modelTypeOf(const Model& model) {
    return model.config ? model.config->root()["model_type"].string() : std::string_view();
}

/// Changes no other byte of the config.
void clearTyingFlags(Model& model) {
    constexpr std::string_view key = "tie_word_embeddings";
    for (const bool inText : {false, true}) {
        const Json section = inText ? model.config->root()["text_config"] : model.config->root();
        // Where the key is absent the model class decides, and for many that means tied.
        if (section.isObject() && section[key].boolean().value_or(true))
            model.config = JsonDocument::parse(model.config->withMember(section, key, "false"));
    }
    for (Companion& companion : model.companions) {
        if (companion.name == "config.json")
            companion.edited = model.config;
    }
}

} // namespace

QString whyNotUntied(const Model& model, const Tying& tying) {
    if (const std::string_view architecture = model.metadata().string("general.architecture");
        model.format == Format::Gguf && takesOwnHead(architecture) == Answer::No)
        return msg("llama.cpp cannot load a %1 model that has a head of its own", architecture);
    if (const ModelFacts facts = factsOf(model); facts.rules && facts.rules->structure.hasNoHead)
        return msg("a %1 model has no use for a head", facts.architecture);
    if (tying.rules.unties == Answer::No)
        return msg("transformers does not load a %1 model rightly once its head is untied", modelTypeOf(model));
    if (nameOfUnstoredSide(model, tying).empty())
        return msg("%1 stores only its head, and the name of its embeddings is not known", model.label());
    return {};
}

void untieIfBothAreStored(Draft& draft, const Tying& before) {
    Model& model = draft.model;
    const Tying tying = tyingOf(model);
    if (!tying.head || !tying.embeddings || (before.isTied == Answer::No && before.head))
        return;
    const bool addsSide = !before.head || !before.embeddings;
    if (!model.config) {
        if (addsSide && model.format == Format::Safetensors)
            draft.notices << msg(
                "%1 has no config.json. Set \"tie_word_embeddings\" to false in the one you load it with.",
                model.label());
        return;
    }
    if (!addsSide && tying.isTied == Answer::Yes && tying.rules.unties == Answer::No) {
        draft.notices << msg("The config still ties the head to the embeddings, as a %1 model does not load rightly "
                             "otherwise. Some loaders will ignore the stored head.",
                             modelTypeOf(model));
        return;
    }
    const JsonPtr config = model.config;
    if (addsSide || tying.isTied == Answer::Yes)
        clearTyingFlags(model);
    if (model.config != config)
        draft.notices << msg("config.json gets \"tie_word_embeddings\": false, so that loaders use the new head.");
}

QStringList untyingRisks(const Model& before, const Model& after) {
    if (before.config == after.config || modelTypeOf(after).empty())
        return {};
    const Tying was = tyingOf(before);
    if (was.isTied == Answer::No || was.rules.unties == Answer::Yes || tyingOf(after).isTied != Answer::No)
        return {};
    return {msg(was.rules.unties == Answer::No
                    ? "transformers does not load a %1 model rightly once its head is untied."
                    : "It is not known whether transformers loads a %1 model rightly once its head is untied.",
                modelTypeOf(after))};
}

} // namespace ws
