#include "core/voices/library_voice.h"

#include "core/edit/file_sizes.h"
#include "core/edit/history.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/open.h"

namespace ws {
namespace {

Json infoOf(const Model& model) {
    return model.voiceInfo ? model.voiceInfo->root() : Json();
}

void refuseFaults(const Voice& voice) {
    const Model& model = *voice.model;
    if (const Json version = infoOf(model)[libraryVersionKey]; version.number() > 1)
        fail("Its voice.json has version %1, which needs a newer Weightsmith.", version.raw());
    if (!model.problems.empty() && model.problems.front().severity >= Problem::Severity::Damage)
        throw Error(model.problems.front().text);
    if (model.ignoredVoiceInfo)
        fail("Its folder holds several weight files. Give each voice a folder of its own.");
    if (model.adapter && !model.adapter->refusals.isEmpty())
        throw Error(model.adapter->refusals.front());
    if (voice.tensors.empty())
        fail("It holds no tensor to cast.");
}

const char* kindOf(const Voice& voice) {
    if (voice.isDelta)
        return voice.model->adapter ? "adapter" : "delta";
    if (voice.kind != VoiceKind::Lone)
        return voice.kind == VoiceKind::Pack ? "pack" : "model";
    const Identity identity = identify(voice.tensors.front()->name, voice.facts);
    return identity.isHead() || identity.isTokenEmbeddings() || voice.model->format == Format::Npy ? "head" : "tensor";
}

LibraryVoice describe(const QString& name, const QString& entry) {
    const auto model = foldedIfAdapter(std::make_shared<const Model>(openModel(entry)));
    const auto voice = std::make_shared<const Voice>(Voice::load(model));
    refuseFaults(*voice);
    LibraryVoice described{.name = name,
                           .entry = entry,
                           .path = model->files().front(),
                           .voice = voice,
                           .kind = kindOf(*voice),
                           .source = recordedSource(*model),
                           .base = model->adapter ? model->adapter->baseTitle
                                                  : sourceInHistory(*model, "subtract").value_or(QString())};
    for (const TensorPtr& tensor : voice->tensors) {
        described.types << displayText(tensor->storedType()->name);
        described.bytes += tensor->storedSize();
    }
    described.fileBytes = fileSizesOf(*model).total;
    described.types.removeDuplicates();
    return described;
}

} // namespace

LibraryVoice LibraryVoice::read(const QString& name, const QString& entry) {
    const Result<LibraryVoice> voice = attempt([&] { return describe(name, entry); });
    return voice ? *voice : LibraryVoice{name, entry, voice.error().message().remove(entry + '/')};
}

QString LibraryVoice::shapeText() const {
    return voice->tensors.size() == 1 ? formatShape(voice->tensors.front()->data.shape)
                                      : msg("%1 tensors", voice->tensors.size());
}

QString LibraryVoice::sourceText() const {
    if (voice && voice->model->adapter && !base.isEmpty())
        return msg("for %1", base);
    return base.isEmpty() ? source : msg("%1 − %2", source, base);
}

QString recordedSource(const Model& voice) {
    if (const std::string_view said = infoOf(voice)["source"].string(); !said.empty())
        return displayText(said);
    return sourceInOrigin(voice);
}

} // namespace ws
