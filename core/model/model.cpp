#include "core/model/model.h"

#include "core/model/tensor_scale.h"

#include <algorithm>
#include <array>

namespace ws {

QString formatName(Format format) {
    return formatTitle(format).toLower();
}

QString formatTitle(Format format) {
    constexpr std::array titles{"GGUF", "safetensors", "npy"};
    return titles[static_cast<size_t>(format)];
}

bool formatHasType(Format format, Type type) {
    if (format == Format::Npy)
        return !type->numpyCode.empty();
    return format == Format::Gguf ? type->inGguf() : type->inSafetensors;
}

uint64_t newTensorId() {
    static std::atomic<uint64_t> last = 0;
    return ++last;
}

uint64_t Tensor::storedSize() const {
    uint64_t total = packing ? 0 : data.bytes;
    for (const TensorPtr& part : parts())
        total = std::min(total + part->data.bytes, largestSize);
    return total;
}

std::vector<TensorPtr> Tensor::parts() const {
    if (packing)
        return packing->parts;
    std::vector<TensorPtr> tensors;
    for (const TensorPtr& tensor : {side.scale, side.inputScale}) {
        if (tensor)
            tensors.push_back(tensor);
    }
    return tensors;
}

TensorData Tensor::values() const {
    if (!side.fault.isEmpty())
        throw Error(side.fault);
    return side.scale ? timesScales(data, side.scale->data) : data;
}

TensorData Tensor::readableValues() const {
    if (const QString reason = whyUnusable(); !reason.isEmpty())
        throw Error(reason);
    return values();
}

const Shape& Tensor::trueShape() const {
    return originalShape && originalShape->fault.isEmpty() ? originalShape->shape : data.shape;
}

void Tensor::verifyShape() const {
    if (originalShape && !originalShape->fault.isEmpty())
        throw Error(originalShape->fault);
}

QString Tensor::whyUnusable() const {
    if (!whyMissing.isEmpty())
        return whyMissing;
    if (!whyOpaque.isEmpty())
        return whyOpaque;
    if (!side.fault.isEmpty())
        return side.fault;
    return data.type->decode ? QString() : msg("its type, %1, cannot be decoded", data.type->name);
}

TensorPtr changedWithParts(const Tensor& tensor, const std::function<void(Tensor&)>& change) {
    auto changed = std::make_shared<Tensor>(tensor);
    change(*changed);
    for (TensorPtr* side : {&changed->side.scale, &changed->side.inputScale}) {
        if (*side)
            *side = changedWithParts(**side, change);
    }
    if (tensor.packing) {
        auto packing = std::make_shared<Packing>(*tensor.packing);
        for (TensorPtr& part : packing->parts) {
            const TensorPtr old = std::exchange(part, changedWithParts(*part, change));
            std::ranges::replace(packing->scales, old, part);
        }
        changed->packing = std::move(packing);
    }
    return changed;
}

TensorPtr Model::find(std::string_view tensorName) const {
    const auto found =
        std::ranges::find_if(tensors, [&](const TensorPtr& tensor) { return tensor->name == tensorName; });
    return found == tensors.end() ? nullptr : *found;
}

const Companion* Model::findCompanion(const QString& fileName) const {
    const auto found = std::ranges::find(companions, fileName, &Companion::name);
    return found == companions.end() ? nullptr : &*found;
}

std::string componentPrefix(std::string_view component) {
    return component.empty() ? std::string() : std::string(component) + '/';
}

std::string_view withoutComponent(std::string_view name, std::string_view component) {
    const bool isPrefixed =
        !component.empty() && name.starts_with(component) && name.substr(component.size()).starts_with('/');
    return isPrefixed ? name.substr(component.size() + 1) : name;
}

std::vector<std::string> Model::components() const {
    std::vector<std::string> names;
    for (const Shard& shard : shards) {
        if (!shard.component.empty() && !std::ranges::count(names, shard.component))
            names.push_back(shard.component);
    }
    return names;
}

std::string_view Model::componentOf(std::string_view tensorName) const {
    const size_t slash = tensorName.find('/');
    return shards.front().component.empty() || slash == std::string_view::npos ? std::string_view()
                                                                               : tensorName.substr(0, slash);
}

uint64_t Model::tensorBytes() const {
    uint64_t total = 0;
    for (const TensorPtr& tensor : tensors)
        total = std::min(total + tensor->storedSize(), largestSize);
    return total;
}

bool Model::hasPackedWeights() const {
    return std::ranges::any_of(tensors, [](const TensorPtr& tensor) { return tensor->packing != nullptr; });
}

bool Model::isRemote() const {
    return std::ranges::any_of(inputs, &InputFile::isRemote);
}

bool Model::isComplete() const {
    return std::ranges::count(problems, Problem::Severity::MissingData, &Problem::severity) == 0;
}

QStringList Model::damageNotices() const {
    QStringList notices;
    for (const Problem& problem : problems) {
        if (problem.severity >= Problem::Severity::Damage)
            notices << msg("%1 is damaged or incomplete. %2", label(), problem.text);
    }
    return notices;
}

QStringList Model::files() const {
    QStringList paths;
    for (const Shard& shard : shards)
        paths << folder + '/' + shard.name;
    return paths;
}

QString Model::label() const {
    if (!title.isEmpty())
        return displayText(title.toStdString());
    return displayText(
        (isFolder || converted || shards.size() > 1 || path.isEmpty() ? name : fileNameOf(path)).toStdString());
}

void Model::verifyUnchanged() const {
    for (const FilePtr& file : inputs)
        file->verifyUnchanged();
}

NameIndex indexByName(const std::vector<TensorPtr>& tensors) {
    NameIndex index(tensors.size());
    for (size_t position = 0; position < tensors.size(); ++position)
        index.emplace(tensors[position]->name, position);
    return index;
}

} // namespace ws
