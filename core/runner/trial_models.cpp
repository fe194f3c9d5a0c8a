#include "core/runner/trial_models.h"

#include <QFileInfo>

namespace ws {
namespace {

QString whyNotComparable(const Model& original) {
    if (original.isRemote())
        return msg("The original is on a server, and llama.cpp needs it on this computer.");
    if (original.format != Format::Gguf)
        return msg("The original is in the %1 format, and llama.cpp runs only GGUF.", formatTitle(original.format));
    if (!std::ranges::all_of(original.inputs, &InputFile::isInPlace))
        return msg("An export has replaced the original. To compare the two, export under another name.");
    return {};
}

} // namespace

QString TrialModel::whyNotRunnable() const {
    if (!whyAbsent.isEmpty())
        return whyAbsent;
    if (!QFileInfo::exists(path))
        return msg("The file has been moved or removed.");
    const auto isUnchanged = [](const FilePtr& file) {
        return file->isInPlace() && attempt([&] { file->verifyUnchanged(); }).has_value();
    };
    return std::ranges::all_of(files, isUnchanged) ? QString()
                                                   : msg("The file has changed, so it is no longer the original.");
}

TrialModels TrialModels::of(const Model& original, const ExportPlan& plan) {
    TrialModels models{
        .original = {.path = original.path, .whyAbsent = whyNotComparable(original), .label = original.label()},
        .result = {.path = plan.path},
        .hasChatTemplate = !plan.model.metadata().string("tokenizer.chat_template").empty()};
    // A replaced file that stayed open would keep its room on the disk.
    if (models.original.whyAbsent.isEmpty())
        models.original = {.path = original.files().front(), .files = original.inputs, .label = original.title};
    return models;
}

} // namespace ws
