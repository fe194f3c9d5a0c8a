#include "core/voices/extract.h"

#include "core/analysis/caveats.h"
#include "core/base/grouped_messages.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/formats/adapter/folding.h"
#include "core/naming/patterns.h"
#include "core/voices/delta.h"

namespace ws {
namespace {

std::vector<TensorPtr> chosenTensors(const Voice& source, const std::vector<std::string>& patterns) {
    if (patterns.empty() && source.model->adapter)
        return source.tensors;
    if (patterns.empty()) {
        const Result<TensorPtr> head =
            source.kind == VoiceKind::Lone ? source.tensors.front() : attempt([&] { return source.servingHead(); });
        if (!head || !*head)
            fail("Choose the tensors to extract, as %1.",
                 head ? msg("%1 has no head", source.model->label()) : head.error().message());
        return {*head};
    }
    QStringList errors;
    std::vector<TensorPtr> chosen;
    for (const size_t position : TensorFinder(source.tensors).findAll(patterns, source.model->label(), errors))
        chosen.push_back(source.tensors[position]);
    throwIfAny(errors);
    return chosen;
}

/// Away from its model, a tensor whose scales are not understood would pass for plain values.
void refuseUnusable(const std::vector<TensorPtr>& tensors) {
    GroupedMessages errors;
    for (const TensorPtr& tensor : tensors) {
        if (const QString reason = tensor->whyUnusable(); !reason.isEmpty())
            errors.add(msg("These tensors cannot be extracted, as %1", reason), tensor->name);
    }
    throwIfAny(errors.messages());
}

void unpack(NewVoice& voice) {
    GroupedMessages notices;
    for (TensorPtr& tensor : voice.tensors) {
        if (!tensor->packing)
            continue;
        notices.add(msg("Decoded from %1 to F32, so that they cast without their config", tensor->storedType()->name),
                    tensor->name);
        tensor = withData(*tensor, tensor->data, msg("unpacked"));
    }
    voice.notices += notices.messages();
}

void noteLoneEmbeddings(NewVoice& voice, const Voice& source) {
    const TensorPtr& first = voice.tensors.front();
    if (source.kind == VoiceKind::Lone || voice.tensors.size() > 1 ||
        !identify(first->name, source.facts).isTokenEmbeddings())
        return;
    voice.notices << msg(source.tying.isTied == Answer::No
                             ? "%2 is not the head of %1, so the voice is cast onto a model's embeddings."
                             : "The head of %1 is tied to its embeddings, so the voice is %2.",
                         source.model->label(), first->name);
}

/// A voice leaves behind whatever stood beside its tensors.
void askAboutCaveats(NewVoice& voice) {
    const Caveats caveats(*voice.source);
    GroupedMessages doubts;
    for (const TensorPtr& tensor : voice.tensors) {
        if (const QString caveat = caveats.of(*tensor); !caveat.isEmpty())
            doubts.add(caveat, tensor->name);
    }
    for (const QString& doubt : doubts.messages())
        voice.questions.push_back({Question::Kind::UnknownRule, msg("%1 Take them as they are?", doubt)});
}

NewVoice startVoice(const Voice& source, std::vector<TensorPtr> tensors) {
    const Model& model = *source.model;
    if (tensors.empty())
        fail("%1 holds no tensor to cast.", model.label());
    refuseUnusable(tensors);
    NewVoice voice{.source = source.model, .tensors = std::move(tensors), .name = model.name};
    if (mayBeDelta(model))
        voice.notices << msg("The voice.json beside %1 is ignored, because the folder holds other weight files. So "
                             "this is not marked as a delta; if it is one, give it a folder of its own first.",
                             model.label());
    noteLoneEmbeddings(voice, source);
    return voice;
}

void multiplyOut(NewVoice& voice) {
    GroupedMessages errors;
    for (TensorPtr& tensor : voice.tensors) {
        if (!tensor->adaptation->onlyAdds())
            errors.add(msg("These are no plain deltas, as what the adapter makes of them depends on the model"),
                       tensor->name);
        const Adaptation& adaptation = *tensor->adaptation;
        const bool mayLieEitherWay =
            adaptation.isOfExperts || (tensor->name.contains(".c_") && !adaptation.isInputFirst &&
                                       voice.source->adapter->style == Adapter::Style::Peft);
        if (mayLieEitherWay && tensor->data.shape == mirrored(tensor->data.shape))
            errors.add(msg("These are square, and only the model tells which way round they lie"), tensor->name);
        tensor = withData(*tensor, tensor->data, msg("multiplied out"));
    }
    throwIfAny(errors.messages());
    for (const QString& doubt : voice.source->adapter->doubts + QStringList{voice.source->adapter->changedBase}) {
        if (!doubt.isEmpty())
            voice.questions.push_back({Question::Kind::UnknownRule, msg("%1 Take it as a delta?", doubt)});
    }
}

NewVoice extractFrom(const Voice& source, const Extraction& extraction) {
    NewVoice voice = startVoice(source, chosenTensors(source, extraction.tensors));
    if (extraction.base) {
        subtractBase(voice, source, Voice::load(extraction.base), extraction.architecture);
    } else if (source.model->adapter) {
        multiplyOut(voice);
    } else {
        askAboutCaveats(voice);
        unpack(voice);
    }
    voice.name += extraction.base || source.model->adapter ? "-delta"
                  : extraction.tensors.empty()             ? "-head"
                  : voice.tensors.size() > 1               ? "-pack"
                                                           : "-tensor";
    return voice;
}

/// The source with the voice's tensors in place of its own.
Model sourceWithVoice(const NewVoice& voice, Conversion& selection) {
    Model model = *voice.source;
    std::unordered_map<uint64_t, TensorPtr> byId;
    for (TensorPtr tensor : voice.tensors) {
        // An npy file's tensor goes to the head for having no name. With one, it has to say so.
        if (model.format == Format::Npy) {
            auto head = std::make_shared<Tensor>(*tensor);
            head->name = "lm_head.weight";
            tensor = head;
        }
        selection.tensors.push_back(tensor->name);
        byId[tensor->id] = tensor;
    }
    for (TensorPtr& tensor : model.tensors) {
        if (const auto own = byId.find(tensor->id); own != byId.end())
            tensor = own->second;
    }
    if (voice.base || model.adapter)
        model.tensors.push_back(makeDeltaMarker());
    if (voice.base)
        std::ranges::copy(voice.base->inputs, std::back_inserter(model.inputs));
    if (std::exchange(model.adapter, nullptr)) {
        model.metadata().setString(originKey, originOf(*voice.source));
        model.metadata().remove("general.type");
    }
    return model;
}

Model modelOf(const NewVoice& voice, Format format, QStringList& notices) {
    if (voice.isCopy)
        return storedForm(*voice.source);
    Conversion selection{.makesVoice = true};
    const Edit selected = convertModel(sourceWithVoice(voice, selection), format, selection);
    notices += selected.notices;
    Model model = *selected.result;
    model.problems.clear();
    // The origin has the tokenizer's fingerprint, and the history of the model is not that of the voice.
    std::erase_if(model.metadata().entries, [](const Metadata::Entry& entry) {
        return entry.key.starts_with("tokenizer.") || entry.key == "general.file_type" || entry.key == historyKey;
    });
    HistoryEntry extracted{.operation = "extract", .source = voice.source->label(), .tensors = selection.tensors};
    for (const TensorPtr& tensor : model.tensors) {
        if (tensor->name != deltaMarkerName)
            extracted.types.insert(tensor->data.type->name);
    }
    appendHistory(model, extracted);
    if (voice.base)
        appendHistory(model, {.operation = "subtract", .source = voice.base->label()});
    return model;
}

} // namespace

Format NewVoice::format() const {
    return source->format == Format::Gguf && !base ? Format::Gguf : Format::Safetensors;
}

NewVoice extractVoice(const ModelPtr& model, const Extraction& extraction) {
    return extractFrom(Voice::load(model), extraction);
}

NewVoice voiceToKeep(const ModelPtr& model) {
    const Voice source = Voice::load(foldedIfAdapter(model));
    if (source.kind == VoiceKind::WholeModel && !source.isDelta)
        return extractFrom(source, {});
    if (!model->isComplete())
        fail("%1 is incomplete. %2", model->label(), model->problems.front().text);
    if (const std::shared_ptr<const Adapter>& adapter = source.model->adapter) {
        if (!adapter->refusals.isEmpty())
            fail("%1 cannot be fused. %2", model->label(), adapter->refusals.front());
        if (model->shards.size() > 1)
            fail("The library keeps an adapter as one file, and %1 is in shards. Merge them first.", model->label());
        return {.source = source.model, .tensors = source.tensors, .name = source.model->name, .isCopy = true};
    }
    NewVoice voice = startVoice(source, source.tensors);
    unpack(voice);
    voice.isCopy = model->format != Format::Npy && model->shards.size() == 1 && !model->isFolder &&
                   voice.tensors == source.tensors;
    if (!voice.isCopy)
        askAboutCaveats(voice);
    return voice;
}

FileSizes fileSizesOf(const NewVoice& voice) {
    QStringList notices;
    Model model = modelOf(voice, voice.format(), notices);
    model.pendingOperation = "extract";
    return fileSizesOf(model);
}

ExportPlan planVoiceFile(const NewVoice& voice, const QString& path) {
    const std::optional<Format> format = formatOfPath(path);
    if (!format)
        fail("The name %1 does not say which format to write. End it in .safetensors or .gguf.", path);
    if (format == Format::Npy && (voice.base || isDelta(*voice.source)))
        fail("An npy file cannot say that it is a delta. End the name in .safetensors or .gguf.");
    QStringList notices = voice.notices;
    Model model = modelOf(voice, *format, notices);
    // The library adds the files that an adapter needs.
    if (voice.isCopy)
        model.companions.clear();
    model.pendingOperation = "extract";
    ExportPlan plan = planExport(model, path);
    plan.notices = notices + plan.notices;
    return plan;
}

} // namespace ws
