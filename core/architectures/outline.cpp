#include "core/architectures/outline.h"

#include "core/architectures/settings.h"
#include "core/architectures/translation.h"
#include "core/base/limits.h"

namespace ws {
namespace {

using Kind = OutlineRow::Place::Kind;
using Presence = OutlineRow::Presence;

std::string withNumber(std::string name, uint64_t number) {
    const size_t at = name.find('#');
    return at == std::string::npos ? name : name.replace(at, 1, std::to_string(number));
}

class Outliner {
public:
    Outliner(const Outline& outline, const std::optional<ConverterSteps>& steps, LayerSettings settings)
        : m_outline(outline), m_steps(steps ? &*steps : nullptr), m_settings(std::move(settings)) {}

    std::vector<ExpectedTensor> run(uint64_t layers, std::string_view ggufPrefix) {
        constexpr uint64_t mostLayersOfExperts = 1 << 18;
        if (const uint64_t experts = m_settings.count("expert_count");
            layers > limits::layers || experts > limits::experts || layers * experts > mostLayersOfExperts)
            fail("%1 declares %2 layers and %3 experts, which no model has.", m_settings.label(), layers, experts);
        addRows({Kind::Outside, Kind::Projector}, "", "");
        for (m_settings.layer = 0; m_settings.layer < layers; ++m_settings.layer) {
            const std::string number = std::to_string(m_settings.layer) + '.';
            addRows({Kind::Layer}, std::string(ggufPrefix) + number, std::string(m_outline.layerPrefix) + number);
            addRows({Kind::LayerProjector}, "", "");
        }
        return std::move(m_tensors);
    }

private:
    void addRows(std::initializer_list<Kind> kinds, const std::string& ggufPrefix, const std::string& savedPrefix) {
        for (const OutlineRow& row : m_outline.modules) {
            if (std::ranges::count(kinds, row.place.kind) == 0 ||
                (m_settings.isGguf() ? row.gguf : row.huggingFace).empty())
                continue;
            const Presence presence = row.place.presence ? row.place.presence(m_settings) : Presence::Always;
            const std::string saved = row.huggingFace.empty() ? "" : savedPrefix + row.huggingFace;
            if (presence == Presence::Never)
                continue;
            if (m_settings.isGguf())
                add(row, presence,
                    {ggufPrefix + withNumber(row.gguf, m_settings.layer), shapeOf(row.shape), false, saved});
            else
                addSaved(row, presence, saved);
        }
    }

    Shape shapeOf(const std::vector<OutlineRow::Size>& sizes) const {
        Shape shape;
        for (const OutlineRow::Size& size : sizes)
            shape.push_back(size(m_settings));
        return shape;
    }

    void addSaved(const OutlineRow& row, Presence presence, const std::string& name) {
        const Shape shape = shapeOf(row.savedShape.empty() ? row.shape : row.savedShape);
        if (!name.contains('#'))
            return add(row, presence, {name, shape});
        for (uint64_t expert = 0; expert < shape.front(); ++expert)
            add(row, presence, {withNumber(name, expert), {shape.begin() + 1, shape.end()}});
    }

    void add(const OutlineRow& row, Presence presence, const ExpectedTensor& module) {
        const auto addParameter = [&](const char* ending, Shape shape, Presence own) {
            m_tensors.push_back({module.name + ending, std::move(shape), std::min(own, presence) == Presence::Optional,
                                 module.savedName.empty() ? "" : module.savedName + ending});
        };
        const Shape& shape = module.shape;
        const bool isTransposed =
            !m_settings.isGguf() && findStep(m_steps, ConverterStep::Kind::Transpose, row.gguf, row.huggingFace);
        addParameter(row.isParameter ? "" : ".weight", isTransposed ? mirrored(shape) : shape, row.weight);
        // A stack of experts has a bias for each.
        if (row.bias != Presence::Never)
            addParameter(".bias", {shape.begin(), shape.begin() + (row.gguf.ends_with("_exps") ? 2 : 1)}, row.bias);
    }

    const Outline& m_outline;
    const ConverterSteps* m_steps;
    LayerSettings m_settings;
    std::vector<ExpectedTensor> m_tensors;
};

} // namespace

std::vector<ExpectedTensor> expectedTensors(const Architecture& architecture, LayerSettings settings) {
    const uint64_t blocks = settings.needed("block_count");
    // transformers does not build the layers that predict further tokens.
    const uint64_t layers = blocks - (settings.isGguf() ? 0 : std::min(blocks, settings.count("nextn_predict_layers")));
    const Outline none;
    return Outliner(architecture.outline ? *architecture.outline : none, architecture.transforms, std::move(settings))
        .run(layers, "blk.");
}

std::vector<ExpectedTensor> expectedTensors(const Projector& projector, LayerSettings settings) {
    const uint64_t layers = settings.needed("vision.block_count");
    const Outline none;
    return Outliner(projector.outline ? *projector.outline : none, projector.transforms, std::move(settings))
        .run(layers, "v.blk.");
}

std::optional<std::vector<ExpectedTensor>> expectedTensors(const Model& model, Format format) {
    const Architecture* architecture = ModelSettings(model).architecture();
    if (!architecture || !architecture->outline)
        return std::nullopt;
    const bool isGguf = format == Format::Gguf;
    if (model.format == Format::Gguf) {
        const std::string prefix = std::string(model.metadata().string("general.architecture")) + '.';
        return expectedTensors(*architecture, {model.metadata(), prefix, model.label(), isGguf});
    }
    const Translation translation(TextTranslation::of(model.config->root()).sources, architecture->config);
    return expectedTensors(*architecture, {translation.keys, "", model.label(), isGguf});
}

} // namespace ws
