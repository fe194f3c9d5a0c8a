#include "core/formats/gguf/side_data.h"

#include "core/architectures/constraints.h"
#include "core/base/limits.h"
#include "core/base/parse_number.h"

namespace ws::gguf {
namespace {

constexpr std::string_view originalShapePrefix = "comfy.gguf.orig_shape.";

std::string nameBeside(std::string_view weightName, std::string_view ending) {
    if (weightName.ends_with(".weight"))
        weightName = weightName.substr(0, weightName.rfind('.'));
    return std::string(weightName).append(ending);
}

/// Empty for any other key.
std::string_view tensorOfShapeKey(std::string_view key) {
    return key.starts_with(originalShapePrefix) ? key.substr(originalShapePrefix.size()) : std::string_view();
}

/// The key is row-major, unlike the dimensions in a tensor's record.
std::optional<Shape> shapeIn(const Value& value) {
    if (!value.isArray || value.size() > limits::rank)
        return std::nullopt;
    Shape shape;
    for (size_t index = 0; index < value.size(); ++index) {
        const std::optional<uint64_t> dimension = value.count(index);
        if (!dimension)
            return std::nullopt;
        shape.push_back(*dimension);
    }
    return shape;
}

std::shared_ptr<const OriginalShape> originalShapeOf(const Tensor& tensor, const ValuePtr& key) {
    if (!key)
        return nullptr;
    const std::optional<Shape> shape = shapeIn(*key);
    OriginalShape original{.key = key};
    if (!shape)
        original.fault = msg("the key %1 is not a list of dimensions", originalShapeKey(tensor.name));
    else if (attempt([&] { return elementCount(*shape) == tensor.data.elements(); }).value_or(false))
        original.shape = *shape;
    else
        original.fault = msg("the key %1 says %2, but the tensor has %3 values", originalShapeKey(tensor.name),
                             formatShape(*shape), tensor.data.elements());
    return std::make_shared<OriginalShape>(std::move(original));
}

void foldShapes(Model& model) {
    std::unordered_map<std::string_view, ValuePtr> keys;
    for (const Shard& shard : model.shards) {
        for (const auto& [key, value] : shard.metadata.entries) {
            if (const std::string_view name = tensorOfShapeKey(key); !name.empty())
                keys.try_emplace(name, value);
        }
    }
    for (TensorPtr& tensor : model.tensors) {
        const auto found = keys.empty() ? keys.end() : keys.find(tensor->name);
        const ValuePtr key = found == keys.end() ? nullptr : found->second;
        if (key == (tensor->originalShape ? tensor->originalShape->key : nullptr))
            continue;
        auto folded = std::make_shared<Tensor>(*tensor);
        folded->originalShape = originalShapeOf(*tensor, key);
        tensor = std::move(folded);
    }
}

/// These types span so small a range that a scale beside them is theirs, whatever is wrong with it.
bool leansOnScale(Type type) {
    return type == types::nvfp4 || (type->kind == TypeKind::Float && type->bitsPerWeight() <= 8);
}

/// Why the weight's values are not simply its stored ones times `scale`, as a clause, or nothing.
QString faultOfScale(const LearnedScales& learned, const Tensor& weight, const Tensor& scale) {
    if (learned.isBeside(weight.name))
        return msg("%1 holds a learned parameter as well as the %2 scale, and the two cannot be told apart", scale.name,
                   weight.data.type->name);
    const uint64_t count = scale.data.elements();
    const bool isOnePerExpert = weight.data.shape.size() == 3 && count == weight.data.shape.front() && count > 0;
    if ((count == 1 || isOnePerExpert) && scale.data.type->holdsWeights() && scale.whyOpaque.isEmpty())
        return {};
    return msg("its %1 scale, %2, is unreadable or is neither one value nor one for each expert",
               weight.data.type->name, scale.name);
}

void foldScales(Model& model) {
    std::unordered_map<std::string, size_t> loose;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        if (const std::string& name = model.tensors[position]->name;
            name.ends_with(".scale") || name.ends_with(".input_scale"))
            loose.try_emplace(name, position);
    }
    if (loose.empty())
        return;
    const LearnedScales learned(model);
    for (TensorPtr& weight : model.tensors) {
        if (loose.empty() || !weight || loose.contains(weight->name))
            continue;
        SideTensors side = weight->side;
        if (const auto found = loose.find(scaleNameFor(weight->name)); found != loose.end() && !side.scale) {
            // Any other tensor of that name stays one of its own.
            const QString fault = faultOfScale(learned, *weight, *model.tensors[found->second]);
            if (fault.isEmpty() || leansOnScale(weight->data.type)) {
                side.scale = std::move(model.tensors[loose.extract(found).mapped()]);
                side.fault = fault;
            }
        }
        if (const auto found = loose.find(inputScaleNameFor(weight->name)); found != loose.end() && !side.inputScale)
            side.inputScale = std::move(model.tensors[loose.extract(found).mapped()]);
        if (side.scale == weight->side.scale && side.inputScale == weight->side.inputScale)
            continue;
        auto folded = std::make_shared<Tensor>(*weight);
        folded->side = std::move(side);
        for (const TensorPtr& part : folded->parts())
            folded->whyMissing = folded->whyMissing.isEmpty() ? part->whyMissing : folded->whyMissing;
        weight = std::move(folded);
    }
    std::erase(model.tensors, nullptr);
}

} // namespace

std::string scaleNameFor(std::string_view weightName) {
    return nameBeside(weightName, ".scale");
}

std::string inputScaleNameFor(std::string_view weightName) {
    return nameBeside(weightName, ".input_scale");
}

std::string originalShapeKey(std::string_view tensorName) {
    return std::string(originalShapePrefix).append(tensorName);
}

LearnedScales::LearnedScales(const Model& model) : m_architecture(model.metadata().string("general.architecture")) {
    const std::string_view text = m_architecture.empty() ? model.metadata().string(originKey) : "";
    if (text.empty())
        return;
    if (const auto origin = attempt([&] { return JsonDocument::parse(std::string(text)); }))
        m_architecture = (*origin)->root()["architecture"].string();
}

bool LearnedScales::isBeside(std::string_view weightName) const {
    return hasLearnedScale(m_architecture, weightName);
}

void foldSideData(Model& model) {
    if (model.format != Format::Gguf)
        return;
    foldScales(model);
    foldShapes(model);
}

void loosenSideTensors(Model& model, const std::function<bool(const Tensor&, const Tensor&)>& test) {
    std::vector<TensorPtr> tensors;
    for (const TensorPtr& weight : model.tensors) {
        const size_t position = tensors.size();
        tensors.push_back(weight);
        for (const auto member : {&SideTensors::scale, &SideTensors::inputScale}) {
            const TensorPtr& side = weight->side.*member;
            if (!side || !test(*weight, *side))
                continue;
            auto rest = std::make_shared<Tensor>(*tensors[position]);
            rest->side.*member = nullptr;
            if (!rest->side.scale)
                rest->side.fault.clear();
            tensors[position] = std::move(rest);
            tensors.push_back(side);
        }
    }
    model.tensors = std::move(tensors);
}

void moveShapeKeysWithTensors(const Model& before, Model& after) {
    const auto isFlattened = [](const TensorPtr& tensor) { return tensor->originalShape != nullptr; };
    if (after.format != Format::Gguf ||
        (std::ranges::none_of(before.tensors, isFlattened) && std::ranges::none_of(after.tensors, isFlattened)))
        return;
    std::unordered_map<uint64_t, TensorPtr> newcomers;
    for (const TensorPtr& tensor : after.tensors | std::views::filter(isFlattened))
        newcomers.emplace(tensor->id, tensor);
    std::unordered_map<std::string_view, std::string> newKeys; // by old name; empty for a tensor that is gone
    for (const TensorPtr& old : before.tensors | std::views::filter(isFlattened)) {
        const auto kept = newcomers.extract(old->id);
        newKeys[old->name] = kept ? originalShapeKey(kept.mapped()->name) : std::string();
    }
    std::unordered_set<std::string> addedKeys;
    for (const TensorPtr& tensor : newcomers | std::views::values)
        addedKeys.insert(originalShapeKey(tensor->name));
    for (Shard& shard : after.shards) {
        std::vector<Metadata::Entry> entries;
        for (const Metadata::Entry& entry : shard.metadata.entries) {
            const auto found = newKeys.find(tensorOfShapeKey(entry.key));
            const std::string& key = found == newKeys.end() ? entry.key : found->second;
            if (found == newKeys.end() ? !addedKeys.contains(key) : !key.empty())
                entries.push_back({key, entry.value});
        }
        shard.metadata.entries = std::move(entries);
    }
    for (const TensorPtr& tensor : after.tensors) {
        if (newcomers.contains(tensor->id))
            after.metadata().entries.push_back({originalShapeKey(tensor->name), tensor->originalShape->key});
    }
}

ScaleRules::ScaleRules(const Model& model)
    : m_model(model),
      m_architecture(model.format == Format::Gguf ? model.metadata().string("general.architecture") : ""),
      m_names(indexByName(model.tensors)) {}

bool ScaleRules::takesScale(std::string_view weightName, Type type) const {
    // Without an architecture the file is a voice or a pack, which llama.cpp never runs.
    if (m_architecture.empty())
        return true;
    // b9222 takes some scales beside NVFP4 only, so another type has one only where the file shows that it may.
    const auto found = m_names.find(weightName);
    if (const Tensor* old = found == m_names.end() ? nullptr : m_model.tensors[found->second].get();
        old && old->side.scale && old->data.type == type)
        return true;
    // Nor does it load one in a layer that predicts further tokens.
    const auto countOf = [this](const char* key) {
        return m_model.metadata().count(std::string(m_architecture) + key).value_or(0);
    };
    const uint64_t further = countOf(".nextn_predict_layers");
    if (further > 0 && weightName.starts_with("blk.") &&
        parseNumber<uint64_t>(split(weightName, '.')[1]).value_or(0) + further >= countOf(".block_count"))
        return false;
    const bool hasBias = m_names.contains(nameBeside(weightName, ".bias"));
    return type == types::nvfp4 && appliesScale(m_architecture, weightName, hasBias) == Answer::Yes;
}

} // namespace ws::gguf
