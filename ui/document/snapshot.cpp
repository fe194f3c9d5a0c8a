#include "ui/document/snapshot.h"

#include "core/analysis/file_label.h"
#include "core/edit/cast/voice.h"
#include "core/formats/adapter/folding.h"

namespace ws {
namespace {

QString mainTypeOf(const Model& model, const Inventory& inventory) {
    const gguf::FileType* label = model.format == Format::Gguf ? gguf::fileTypeOf(model) : nullptr;
    if (const auto weights = LabelledWeights::of(model, inventory.identities);
        label && weights.commonest() && weights.fit(*label))
        return displayText(label->name);
    // A small model's tower and vocabulary can outweigh its packed layers.
    const auto main = std::ranges::max_element(inventory.types, {}, [&](const auto& entry) {
        const uint64_t parameters = entry.second.parameters;
        return std::pair(entry.first->kind == TypeKind::Packed && parameters > inventory.total.parameters / 5,
                         parameters);
    });
    return main == inventory.types.end() ? QString() : displayText(main->first->name);
}

} // namespace

SnapshotPtr Snapshot::of(ModelPtr model, const QString& suggestedName) {
    constexpr size_t largestSmallPack = 16;
    auto snapshot = std::make_shared<Snapshot>();
    model = foldedIfAdapter(model);
    if (model->adapter)
        snapshot->adapter = AdapterSummary::of(*model);
    snapshot->inventory = takeInventory(*model);
    snapshot->diagram = std::make_shared<diagram::Diagram>(diagram::describe(*model, snapshot->inventory));
    snapshot->sizes = fileSizesOf(*model);
    if (const ModelPtr projector = model->pendingProjector())
        snapshot->sizes.total += fileSizesOf(*projector).total;
    snapshot->mainType = mainTypeOf(*model, snapshot->inventory);
    snapshot->isDelta = ws::isDelta(*model);
    const bool isSmall = !model->tensors.empty() && model->tensors.size() <= largestSmallPack;
    snapshot->isVoice =
        snapshot->isDelta || (isSmall && voiceKindOf(*model, snapshot->inventory.identities) != VoiceKind::WholeModel);
    snapshot->suggestedName = suggestedName.isEmpty() ? model->name : suggestedName;
    snapshot->model = std::move(model);
    return snapshot;
}

QString Snapshot::caption() const {
    QStringList words{formatTitle(model->format)};
    if (isVoice)
        words = {isDelta                                 ? msg("delta")
                 : model->tensors.size() > 1             ? msg("pack")
                 : inventory.identities.front().isHead() ? msg("head")
                                                         : msg("tensor")};
    if (model->adapter)
        words = {model->adapter->method};
    if (!adapter.ranks.empty())
        words << msg("rank %1", adapter.rankText());
    else if (!mainType.isEmpty())
        words << mainType;
    words << (model->tensors.empty() ? msg("no tensors") : sizes.text());
    if (isAddress(model->path))
        words.prepend(msg("remote"));
    return words.join(" · ");
}

} // namespace ws
