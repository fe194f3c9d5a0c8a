#include "core/edit/encode/replace_weights.h"

#include "core/analysis/caveats.h"
#include "core/analysis/file_label.h"
#include "core/base/grouped_messages.h"
#include "core/edit/checkpoint/comfy_header.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/encode/packed_weights.h"
#include "core/edit/tensor_edits.h"
#include "core/naming/fused_modules.h"
#include "core/naming/routing_bias.h"

namespace ws {
namespace {

LabelledWeights labelledWeightsOf(const Model& model) {
    return LabelledWeights::of(model, identifyAll(model, factsOf(model)));
}

class WeightReplacer {
public:
    explicit WeightReplacer(Draft& draft) : m_draft(draft), m_model(draft.model), m_before(draft.model) {}

    void run(const std::vector<NewWeight>& weights, const ReplacementAims& aims) {
        std::vector<const NewWeight*> packed;
        for (const NewWeight& weight : weights) {
            if (weight.encoded.packing)
                packed.push_back(&weight);
            else
                place(weight);
        }
        placePacked(m_model, packed);
        unpackRestOfModules();
        noteSplitSets();
        m_draft.notices += m_notices.messages();
        if (m_model.format == Format::Safetensors)
            followInCheckpoint(aims.endsQuantization);
        else if (m_model.format == Format::Gguf)
            followInKeys(aims.label);
    }

private:
    void place(const NewWeight& weight) {
        const Tensor* old = weight.position ? m_before.tensors[*weight.position].get() : nullptr;
        if (!old)
            appendTensor(m_model, weight.name, weight.encoded.data, weight.change);
        TensorPtr& slot = weight.position ? m_model.tensors[*weight.position] : m_model.tensors.back();
        Tensor tensor = old ? *withData(*old, weight.encoded.data, weight.change) : *slot;
        tensor.beforeBlend = weight.beforeBlend;
        if (const std::optional<TensorData>& scale = weight.encoded.scale)
            tensor.side.scale =
                sideTensor(tensor, gguf::scaleNameFor(tensor.name), *scale, old ? old->side.scale : nullptr);
        // The activations stay what they were, but llama.cpp takes their scale only beside the type that it came with.
        const Tensor* model = old ? old : weight.copiedFrom.get();
        if (model && model->side.inputScale && model->data.type == tensor.data.type && m_model.format == Format::Gguf)
            tensor.side.inputScale =
                old ? old->side.inputScale
                    : sideTensor(tensor, gguf::inputScaleNameFor(tensor.name), model->side.inputScale->data, nullptr);
        if (!old && model && m_model.format == Format::Gguf)
            tensor.originalShape = model->originalShape;
        note(old, tensor, weight.encoded.notice);
        slot = std::make_shared<Tensor>(std::move(tensor));
    }

    /// It takes the place in the file of the one that was there.
    static TensorPtr sideTensor(const Tensor& weight, const std::string& name, const TensorData& data,
                                const TensorPtr& old) {
        if (old)
            return withData(*old, data, weight.change);
        return std::make_shared<Tensor>(
            Tensor{.name = name, .data = data, .shard = weight.shard, .change = weight.change});
    }

    void note(const Tensor* old, const Tensor& tensor, const QString& notice) {
        const Type type = tensor.data.type;
        if (!notice.isEmpty())
            m_notices.add(notice, tensor.name);
        if (old && old->data.type == types::f32 && type->bitsPerWeight() < 32 && isRoutingBias(tensor))
            m_notices.add(msg("Rounding these routing biases to %1 can send tokens to other experts", type->name),
                          tensor.name);
        // A new head in a quantized model is no reason to touch its keys.
        if (type->isBlock() && (!old || old->data.type != type) &&
            (!m_hadBlocks || !hasWord("output.weight token_embd.weight", tensor.name)))
            m_hasNewBlocks = true;
        if (old && old->storedType() != type)
            m_retyped.push_back(tensor.name);
        if (old && old->packing)
            m_unpackedModules.emplace(loadedModuleOf(tensor.name));
        if (old ? old->packing != nullptr : tensor.data.shape.size() >= 2 && tensor.name.ends_with(".weight"))
            m_plain.push_back(tensor.name);
    }

    /// A loader swaps a whole module for a quantized one, so the experts of a layer are all packed or none is.
    void unpackRestOfModules() {
        for (size_t position = 0; position < m_before.tensors.size() && !m_unpackedModules.empty(); ++position) {
            const TensorPtr tensor = m_model.tensors[position];
            if (!tensor->packing || !m_unpackedModules.contains(loadedModuleOf(tensor->name)))
                continue;
            if (const QString reason = tensor->whyUnusable(); !reason.isEmpty())
                fail("%1 must be unpacked with the rest of its module, but %2.", tensor->name, reason);
            place({tensor->name,
                   position,
                   {encoded(tensor->data, types::bf16), std::nullopt,
                    msg("A loader takes a module packed or plain as a whole, so these become BF16 too")},
                   msg("unpacked with its module")});
        }
    }

    void noteSplitSets() {
        if (m_unpackedModules.empty() || !m_model.config)
            return;
        const auto isPacked = [&](size_t position) { return m_model.tensors[position]->packing != nullptr; };
        for (const std::vector<size_t>& set : fusedSetsOf(m_model.tensors, Fusion::Certain)) {
            for (const size_t position : std::ranges::any_of(set, isPacked) ? set : std::vector<size_t>()) {
                if (!isPacked(position) && position < m_before.tensors.size() && m_before.tensors[position]->packing)
                    m_notices.add(msg("vLLM joins these with weights that stay packed, and refuses such a mix"),
                                  m_model.tensors[position]->name);
            }
        }
    }

    void followInCheckpoint(bool endsQuantization) {
        m_draft.notices += unlistFromComfyHeader(m_model, m_retyped);
        // Tensors that have left their model have no config to follow them.
        if (m_plain.empty() || !m_before.hasPackedWeights() || m_model.metadata().find(originKey))
            return;
        const QString rotation = Caveats(m_model).rotation();
        const bool isAllPlain = endsQuantization && !m_model.hasPackedWeights();
        if (isAllPlain && rotation.isEmpty())
            m_draft.notices += removeQuantConfig(m_model);
        else if (m_model.config || !isComfyCheckpoint(m_before))
            m_draft.notices += exemptFromQuantConfig(m_model, m_plain);
        if (isAllPlain && !rotation.isEmpty())
            m_draft.questions.push_back(
                {Question::Kind::UnknownRule,
                 msg("The weights stay rotated, so the quantization config stays too, and only a loader that applies "
                     "its \"%1\" runs the result rightly. Unpack them anyway?",
                     rotation)});
    }

    void followInKeys(const std::optional<WantedLabel>& wanted) {
        Metadata& keys = m_model.metadata();
        if (m_hasNewBlocks && !keys.find("general.quantization_version"))
            keys.set("general.quantization_version", Value::ofNumber(ValueType::U32, uint32_t{2}));
        if (wanted) {
            relabel(labelledWeightsOf(m_model), *wanted);
        } else if (keys.find("general.file_type") && !m_retyped.empty()) {
            const gguf::FileType* label = gguf::fileTypeOf(m_model);
            const LabelledWeights before = labelledWeightsOf(m_before);
            const LabelledWeights after = labelledWeightsOf(m_model);
            const bool isSameMix = before.commonest() == after.commonest();
            if (!isSameMix || (label && before.shareOf(*label) != after.shareOf(*label)))
                relabel(after, {label, isSameMix});
        }
    }

    void relabel(const LabelledWeights& weights, const WantedLabel& wanted) {
        const gguf::FileType* label = wanted.label;
        const Type commonest = weights.commonest();
        const bool isTrue =
            !commonest ||
            (label && (wanted.isThatMix ? weights.fit(*label) : hasWord(label->mainTypes, commonest->name)));
        if (!isTrue)
            label = gguf::fileTypeFor(commonest);
        if (!isTrue && wanted.label && label)
            m_draft.notices << msg("%1% of the layers’ weights are %2 and %3% are %4, so general.file_type says %5.",
                                   qRound(100 * weights.shareOf(commonest)), commonest->name,
                                   qRound(100 * weights.shareOf(*wanted.label)), wanted.label->mainTypes, label->name);
        if (!label || gguf::fileTypeOf(m_model) != label)
            gguf::setFileType(m_model, label);
    }

    Draft& m_draft;
    Model& m_model;
    const Model m_before;
    std::vector<std::string> m_retyped;
    std::vector<std::string> m_plain; ///< where a loader might expect packed weights
    std::set<std::string, std::less<>> m_unpackedModules;
    const bool m_hadBlocks =
        std::ranges::any_of(m_before.tensors, [](const TensorPtr& each) { return each->data.type->isBlock(); });
    bool m_hasNewBlocks = false;
    GroupedMessages m_notices;
};

} // namespace

void replaceWeights(Draft& draft, const std::vector<NewWeight>& weights, const ReplacementAims& aims) {
    WeightReplacer(draft).run(weights, aims);
}

} // namespace ws
