#include "core/architectures/outline.h"

#include "core/architectures/settings.h"

namespace ws {
namespace {

class Outliner {
public:
    Outliner(const Model& model, const ModelSettings& settings, const Outline& outline, Format format)
        : m_model(model),
          m_settings(settings),
          m_architecture(*settings.architecture()),
          m_outline(outline),
          m_isGguf(format == Format::Gguf),
          m_experts(bounded("expert_count", 0)) {}

    std::vector<ExpectedTensor> run() {
        using enum OutlineRow::Place;
        constexpr uint64_t mostLayersOfExperts = 1 << 18;
        const uint64_t layers = needed("block_count");
        if (layers * std::max<uint64_t>(m_experts, 1) > mostLayersOfExperts)
            fail("%1 declares %2 layers and %3 experts, which no model has.", m_model.label(), layers, m_experts);
        for (const OutlineRow& module : m_outline.modules) {
            if (module.place == (m_experts > 0 ? DenseLayer : ExpertLayer))
                continue;
            const Shape shape = shapeOf(module);
            if (module.place == Outside)
                add(module, "", shape);
            for (uint64_t layer = 0; module.place != Outside && layer < layers; ++layer)
                add(module, std::string(m_isGguf ? "blk." : m_outline.layerPrefix) + std::to_string(layer) + '.',
                    shape);
        }
        return std::move(m_tensors);
    }

private:
    /// Small enough that no product of two settings overflows.
    uint64_t bounded(std::string_view key, uint64_t otherwise) const {
        const uint64_t count = m_settings.count(key).value_or(otherwise);
        if (count > 1U << 30U)
            fail("%1 declares a %2 of %3, which no model has.", m_model.label(), key, count);
        return count;
    }

    uint64_t needed(std::string_view key, uint64_t otherwise = 0) const {
        const uint64_t count = bounded(key, otherwise);
        if (count == 0)
            fail("%1 does not give its %2.", m_model.label(), key);
        return count;
    }

    uint64_t sizeOf(OutlineRow::Size size) const {
        using enum OutlineRow::Size;
        const uint64_t width = needed("embedding_length");
        const uint64_t heads = needed("attention.head_count");
        const uint64_t keyHeads = needed("attention.head_count_kv", heads);
        const uint64_t head = needed("attention.key_length", width / heads);
        const Value* tokens = m_model.metadata().find("tokenizer.ggml.tokens");
        const uint64_t usualFeedForward = m_outline.feedForwardInWidths * width;
        switch (size) {
        case Vocabulary:
            return needed("vocab_size", tokens ? tokens->size() : 0);
        case Context:
            return needed("context_length");
        case Width:
            return width;
        case Head:
            return head;
        case Queries:
            return heads * head;
        case Keys:
            return keyHeads * head;
        case QueriesKeysValues:
            return (heads + 2 * keyHeads) * head;
        case FeedForward:
            return needed("feed_forward_length", usualFeedForward);
        case GateAndUp:
            return 2 * needed("feed_forward_length");
        case Experts:
            return needed("expert_count");
        case ExpertFeedForward:
            return needed("expert_feed_forward_length", bounded("feed_forward_length", 0));
        case Frequencies:
            return needed("rope.dimension_count", rotaryShare(head)) / 2;
        }
        return 0;
    }

    uint64_t rotaryShare(uint64_t head) const {
        const Json config = m_model.config ? m_model.config->root() : Json();
        const double share = textModelField(config, "rope_parameters.partial_rotary_factor")
                                 .number()
                                 .value_or(textModelField(config, "partial_rotary_factor").number().value_or(1));
        return share > 0 && share < 1 ? static_cast<uint64_t>(share * static_cast<double>(head)) : head;
    }

    Shape shapeOf(const OutlineRow& module) const {
        Shape shape;
        for (const OutlineRow::Size size : module.shape)
            shape.push_back(sizeOf(size));
        return shape;
    }

    void add(const OutlineRow& module, const std::string& prefix, const Shape& shape) {
        const std::string_view name = m_isGguf ? module.gguf : module.huggingFace;
        const size_t number = name.find('#');
        if (number == std::string_view::npos && !name.empty())
            addParameters(module, prefix + std::string(name), shape);
        for (uint64_t expert = 0; number != std::string_view::npos && expert < m_experts; ++expert)
            addParameters(module, prefix + std::string(name).replace(number, 1, std::to_string(expert)),
                          {shape.begin() + 1, shape.end()});
    }

    void addParameters(const OutlineRow& module, const std::string& name, const Shape& shape) {
        using enum OutlineRow::Presence;
        const ConverterSteps* steps = m_isGguf || !m_architecture.transforms ? nullptr : &*m_architecture.transforms;
        const bool isTransposed =
            findStep(steps, ConverterStep::Kind::Transpose, module.gguf, module.huggingFace) != nullptr;
        m_tensors.push_back({name + ".weight", isTransposed ? mirrored(shape) : shape, module.weight == Optional});
        if (module.bias != Never)
            m_tensors.push_back({name + ".bias", {shape.front()}, module.bias == Optional});
    }

    const Model& m_model;
    const ModelSettings& m_settings;
    const Architecture& m_architecture;
    const Outline& m_outline;
    bool m_isGguf;
    uint64_t m_experts;
    std::vector<ExpectedTensor> m_tensors;
};

} // namespace

std::optional<std::vector<ExpectedTensor>> expectedTensors(const Model& model, Format format) {
    const ModelSettings settings(model);
    const Architecture* architecture = settings.architecture();
    if (!architecture || !architecture->outline)
        return std::nullopt;
    return Outliner(model, settings, *architecture->outline, format).run();
}

} // namespace ws
