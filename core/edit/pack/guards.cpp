#include "core/edit/pack/guards.h"

#include "core/naming/paths.h"
#include "core/naming/tying.h"

namespace ws {
namespace {

using anatomy::ModuleClass;

constexpr std::string_view networkPrefix = "model.diffusion_model.";

Guard unpackable(const char* reason, const QString& notice = {}) {
    return {Exemption::NoWeights, msg(reason), notice};
}

bool isMatrix(const Tensor& tensor) {
    return tensor.data.shape.size() == 2 && tensor.name.ends_with(".weight") && tensor.data.type->holdsWeights() &&
           tensor.data.elements() > 0;
}

bool choosesExperts(const Identity& identity) {
    return identity.family == Family::Router || identity.role.starts_with("ffn_gate_inp") ||
           identity.tail.contains("router") || hasWord("gate shared_expert_gate", lastStepOf(identity.tail));
}

/// Gates and selectors, which are tiny and steer much. vLLM builds most of them without any quantization.
bool steersLayer(const Identity& identity) {
    return hasWord("in_proj_a in_proj_b in_proj_ba dt_proj x_proj weights_proj", lastStepOf(identity.tail)) ||
           identity.tail.contains("compressor.") || identity.tail.ends_with("indexer.wk");
}

class LanguageModelGuards {
public:
    LanguageModelGuards(const Model& model, const std::vector<Identity>& identities, const ExpertStacks& stacks)
        : m_model(model),
          m_identities(identities),
          m_stacks(stacks),
          m_facts(factsOf(model)),
          m_tying(tyingOf(model, identities)),
          m_loaded(model.config->root()) {}

    Guard of(size_t position) const {
        const Tensor& tensor = *m_model.tensors[position];
        const Identity& identity = m_identities[position];
        const Exemption part = identity.tower == Tower::Text  ? Exemption::None
                               : identity.tower == Tower::Mtp ? Exemption::Mtp
                                                              : Exemption::Tower;
        Guard guard = m_stacks.has(position) ? Guard() : guardInAnyPart(position);
        if (part == Exemption::None || squeezed(tensor.data.shape).size() < 2)
            return guard;
        return {std::max(guard.exemption, part), exemptionText(part)};
    }

private:
    Guard guardInAnyPart(size_t position) const {
        const Tensor& tensor = *m_model.tensors[position];
        const Identity& identity = m_identities[position];
        const Shape& shape = tensor.data.shape;
        if (shape.size() < 2 || identity.family == Family::Norms || identity.suffix == "bias")
            return unpackable("kept: norm or bias");
        if (shape.size() == 3 && squeezed(shape).size() == 3 && !tensor.name.contains("conv") && identity.layer >= 0)
            return unpackable("kept: stacked experts",
                              msg("These stacks stay as they are, as no loader is known to take them packed"));
        if (!isMatrix(tensor))
            return unpackable("kept: no ordinary weight");
        const ModuleClass kind = m_loaded.of(parentOf(tensor.name)).kind;
        if (identity.family == Family::Embeddings || identity.family == Family::LmHead ||
            kind == ModuleClass::Embedding)
            return vocabularyGuard(position, kind);
        if (choosesExperts(identity))
            return {kind == ModuleClass::Other ? Exemption::NoWeights : Exemption::Router,
                    exemptionText(Exemption::Router)};
        if (kind == ModuleClass::Other)
            return unpackable("kept: no Linear module",
                              msg("These stay as they are, as transformers does not load them as Linear modules of "
                                  "their own, which are all that it unpacks"));
        if (identity.tower == Tower::Text && identity.layer < 0)
            return {Exemption::Delicate, msg("kept: outside the layers")};
        if (steersLayer(identity) || exemptionOf(tensor, identity, m_facts) == Exemption::Delicate)
            return {Exemption::Delicate, msg("kept: small gate or mixer")};
        if (kind == ModuleClass::Unknown && !isNamedLikeLinear(identity))
            return {Exemption::Delicate, msg("kept: may be no Linear module"),
                    msg("These stay as they are unless a rule names them, as it is not known whether they are Linear "
                        "modules")};
        return {};
    }

    Guard vocabularyGuard(size_t position, ModuleClass kind) const {
        const Identity& identity = m_identities[position];
        const bool isTied = m_tying.isTied == Answer::Yes || m_tying.isShared();
        if (isTied && (position == m_tying.head || position == m_tying.embeddings))
            return unpackable("kept: tied embeddings and head");
        const bool canBePacked = kind != ModuleClass::Other && (identity.isHead() || identity.isTokenEmbeddings());
        return {canBePacked ? Exemption::Vocabulary : Exemption::NoWeights, exemptionText(Exemption::Vocabulary)};
    }

    const Model& m_model;
    const std::vector<Identity>& m_identities;
    const ExpertStacks& m_stacks;
    ModelFacts m_facts;
    Tying m_tying;
    anatomy::LoadedModules m_loaded;
};

Guard diffusionGuard(const Tensor& tensor, bool hasOtherModels) {
    const std::string_view module = parentOf(tensor.name);
    if (hasOtherModels && !tensor.name.starts_with(networkPrefix))
        return unpackable("kept: text encoder or autoencoder");
    if (tensor.data.shape.size() < 2)
        return unpackable("kept: norm or bias");
    // ComfyUI reads scales only for its Linear modules.
    const std::string_view last = lastStepOf(module);
    if (!isMatrix(tensor) || last.contains("norm") || last.contains("embed") || last.ends_with("emb") ||
        last.contains("bias"))
        return unpackable("kept: no Linear module");
    const NumberedName numbered = cutAtNumber(module);
    const std::string_view run = lastStepOf(numbered.stem);
    const bool isInBlock =
        numbered.number >= 0 && (run.contains("block") || run.contains("layer") || run.contains("refiner"));
    return isInBlock ? Guard() : Guard{Exemption::Delicate, msg("kept: outside the blocks")};
}

} // namespace

std::vector<Guard> languageModelGuards(const Model& model, const std::vector<Identity>& identities,
                                       const ExpertStacks& stacks) {
    const LanguageModelGuards guards(model, identities, stacks);
    std::vector<Guard> found;
    found.reserve(model.tensors.size());
    for (size_t position = 0; position < model.tensors.size(); ++position)
        found.push_back(guards.of(position));
    return found;
}

std::vector<Guard> diffusionGuards(const Model& model) {
    const bool hasOtherModels = std::ranges::any_of(
        model.tensors, [](const TensorPtr& tensor) { return tensor->name.starts_with(networkPrefix); });
    std::vector<Guard> found;
    found.reserve(model.tensors.size());
    for (const TensorPtr& tensor : model.tensors)
        found.push_back(diffusionGuard(*tensor, hasOtherModels));
    return found;
}

} // namespace ws
