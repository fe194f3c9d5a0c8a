#include "core/edit/cast/voice.h"

#include "core/base/fingerprint.h"
#include "core/edit/history.h"
#include "core/model/adapter.h"

namespace ws {
namespace {

std::vector<TensorPtr> castableTensors(const Model& model) {

    std::vector<TensorPtr> tensors = model.tensors;
    std::erase_if(tensors, [](const TensorPtr& tensor) { return tensor->name == deltaMarkerName; });
    return tensors;
}

/// Hashes evenly spread samples, so that planning stays instant for a voice of any size.
std::string fingerprintOf(const std::vector<TensorPtr>& tensors, const Model& model) {
    constexpr uint64_t mostTensors = 8;
    constexpr uint64_t samples = 64;
    constexpr uint64_t sampleBytes = 4096;
    Fingerprint fingerprint;
    // Samples would download the tensors, so the address stands in for them.
    const bool isRemote = model.isRemote();
    if (isRemote)
        fingerprint.add(model.path.toStdString());
    for (size_t position = 0; position < tensors.size(); position += divideRoundingUp(tensors.size(), mostTensors)) {
        const TensorData& data = tensors[position]->data;
        fingerprint.add(std::string(data.type->name) + ' ' + std::to_string(data.bytes));
        if (isRemote || !tensors[position]->whyUnusable().isEmpty())
            continue;
        const uint64_t blocks = data.bytes / data.type->blockBytes;
        const uint64_t sampleBlocks = sampleBytes / data.type->blockBytes;
        for (uint64_t first = 0; first < blocks; first += std::max(blocks / samples, sampleBlocks)) {
            std::vector<uint8_t> sample(std::min(sampleBlocks, blocks - first) * data.type->blockBytes);
            data.read(first * data.type->blockBytes, sample);
            fingerprint.add(sample);
        }
    }
    return fingerprint.text();
}

bool speaksOfDelta(const JsonPtr& voiceInfo) {
    if (!voiceInfo)
        return false;
    // However it was typed: a delta that passes for weights ruins whatever it is cast onto.
    QString type = displayText(voiceInfo->root()["type"].string()).normalized(QString::NormalizationForm_KC);
    return type.removeIf([](QChar character) { return !character.isLetter(); }).toLower() == "delta";
}

} // namespace

TensorPtr makeDeltaMarker() {
    std::string one;
    appendNumber(one, 1.0F);
    return std::make_shared<Tensor>(
        Tensor{.name = std::string(deltaMarkerName), .data = inMemory({1}, types::f32, one)});
}

bool isDelta(const Model& model) {
    return model.adapter || model.find(deltaMarkerName) || speaksOfDelta(model.voiceInfo);
}

bool mayBeDelta(const Model& model) {
    return speaksOfDelta(model.ignoredVoiceInfo) && !isDelta(model);
}

VoiceKind voiceKindOf(const Model& model, const std::vector<Identity>& identities) {
    if (model.adapter)
        return VoiceKind::Pack;
    const bool hasLayers =
        std::ranges::any_of(identities, [](const Identity& identity) { return identity.layer >= 0; });
    // Whoever extracted a selection means all of it, however much it looks like a model.
    if (hasLayers && std::ranges::any_of(identities, &Identity::isTokenEmbeddings) &&
        !sourceInHistory(model, "extract"))
        return VoiceKind::WholeModel;
    return castableTensors(model).size() == 1 ? VoiceKind::Lone : VoiceKind::Pack;
}

TensorPtr Voice::servingHead() const {
    if (model->format == Format::Npy && !tensors.empty())
        return tensors.front();
    if (!tying.rivals.isEmpty())
        fail("several tensors could be the head of %1 (%2)", model->label(), formatList(tying.rivals));
    // A head in a lost shard would pass for a tied one.
    if (!tying.head && !model->isComplete())
        fail("%1 is incomplete, and its head may be in what is missing", model->label());
    if (tying.lacksHead())
        fail("the head of %1 is not tied, but no tensor is named like a head", model->label());
    const std::optional<size_t> position = tying.servingHead();
    return position ? model->tensors[*position] : nullptr;
}

Voice Voice::load(ModelPtr model) {
    model->verifyUnchanged();
    Voice voice{.tensors = castableTensors(*model), .isDelta = ws::isDelta(*model), .facts = factsOf(*model)};
    const std::vector<Identity> identities = identifyAll(*model, voice.facts);
    voice.kind = voiceKindOf(*model, identities);
    voice.tying = tyingOf(*model, identities);
    voice.tokenizer = tokenizerFingerprint(model->adapter ? *model->adapter->folder : *model);
    voice.fingerprint = fingerprintOf(model->adapter ? storedForm(*model).tensors : voice.tensors, *model);
    voice.model = std::move(model);
    return voice;
}

} // namespace ws
