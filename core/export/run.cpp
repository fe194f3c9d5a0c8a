#include "core/export/export.h"
#include "core/export/operation_log.h"
#include "core/export/result_check.h"
#include "core/io/staged_folder.h"

#include <QFile>
#include <QFileInfo>

namespace ws {
namespace {

using Outputs = std::vector<std::unique_ptr<OutputFile>>;

void refuseIfTaken(const QString& path) {
    if (pathIsTaken(path))
        fail("%1 appeared while the export ran, and is left as it is. Nothing was written.", path);
}

void publishFolder(const ExportPlan& plan, const Outputs& outputs) {
    StagedFolder staged(plan.path);
    for (size_t position = 0; position < outputs.size(); ++position)
        outputs[position]->publish(staged.prepare(plan.files[position].name));
    if (plan.replaces) {
        staged.publish(plan.superseded);
    } else if (const auto published = attempt([&] { staged.publishAsNew(); }); !published) {
        refuseIfTaken(plan.path);
        throw Error(published.error());
    }
}

/// From the back, so that the file that a loader starts from appears when all the others are there.
void publishFiles(const ExportPlan& plan, const Outputs& outputs) {
    const QStringList paths = plan.paths();
    qsizetype unpublished = paths.size();
    try {
        for (; unpublished > 0; --unpublished) {
            if (!plan.replaces)
                refuseIfTaken(paths[unpublished - 1]);
            outputs[static_cast<size_t>(unpublished - 1)]->publish(paths[unpublished - 1]);
        }
    } catch (const Error&) {
        for (const QString& path : paths.mid(unpublished))
            QFile::remove(path);
        throw;
    }
    syncFolder(plan.folder);
}

void write(const ExportPlan& plan, const Job& job, ReadBack readBack) {
    const QString parent = QFileInfo(plan.path).absolutePath();
    plan.model.verifyUnchanged();
    verifyWritable(parent, plan.bytes);
    const bool isHashed = readBack == ReadBack::Everything;
    job.progress->total += plan.bytes;
    for (const ExportPlan::File& file : plan.files) {
        for (const FileImage::Placed& placed : file.image.contents)
            job.progress->total += isHashed ? placed.data.bytes : 0;
    }

    Outputs outputs;
    for (const ExportPlan::File& file : plan.files) {
        job.throwIfStopped();
        outputs.push_back(std::make_unique<OutputFile>(parent, plan.folder + '/' + file.name, file.image.size));
        std::vector<RangeHash> hashes;
        writeImage(file.image, *outputs.back(), job, isHashed ? &hashes : nullptr);
        const FilePtr written = outputs.back()->reopen();
        checkAgainstPlan(plan, file, written);
        checkHashes(hashes, *written, job);
    }
    // An input that was rewritten meanwhile would leave a mix of its two versions.
    plan.model.verifyUnchanged();
    job.throwIfStopped();
    if (plan.layout != ExportPlan::Layout::Folder) {
        publishFiles(plan, outputs);
        return;
    }
    if (!plan.replaces)
        refuseIfTaken(plan.path);
    publishFolder(plan, outputs);
}

} // namespace

void runExport(const ExportPlan& plan, const Job& job, ReadBack readBack) {
    const Result<void> outcome = attempt([&] { write(plan, job, readBack); });
    logOperation(plan, outcome);
    if (!outcome)
        throw Error(outcome.error());
}

} // namespace ws
