#include "core/export/conversion_audit.h"
#include "core/export/export.h"
#include "core/export/operation_log.h"
#include "core/export/packing_audit.h"
#include "core/export/publish.h"
#include "core/export/result_check.h"

namespace ws {
namespace {

ExportReport write(const ExportPlan& plan, const Job& job, ReadBack readBack) {
    const QString parent = workingFolderOf(plan);
    plan.model.verifyUnchanged();
    verifyWritable(parent, plan.bytes);
    const bool isHashed = readBack == ReadBack::Everything;
    job.progress->total += plan.bytes + workOfConversionAudit(plan) + workOfPackingAudit(plan);
    for (const ExportPlan::File& file : plan.files) {
        for (const FileImage::Placed& placed : file.image.contents)
            job.progress->total += isHashed ? placed.data.bytes : 0;
    }

    std::vector<std::unique_ptr<OutputFile>> outputs;
    std::vector<FilePtr> audited;
    for (const ExportPlan::File& file : plan.files) {
        job.throwIfStopped();
        outputs.push_back(std::make_unique<OutputFile>(parent, plan.folder + '/' + file.name, file.image.size));
        if (plan.model.packed && !isHashed)
            outputs.back()->keepCached();
        std::vector<RangeHash> hashes;
        writeImage(file.image, *outputs.back(), job, isHashed ? &hashes : nullptr);
        const FilePtr written = outputs.back()->reopen();
        checkAgainstPlan(plan, file, written);
        checkHashes(hashes, *written, job);
        if (plan.projector || plan.model.packed)
            audited.push_back(written);
    }
    const ExportReport report =
        plan.model.packed ? auditPacking(plan, audited, job) : auditConversion(plan, audited, job);
    // An input that was rewritten meanwhile would leave a mix of its two versions.
    plan.model.verifyUnchanged();
    job.throwIfStopped();
    publish(plan, outputs);
    return report;
}

} // namespace

ExportReport runExport(const ExportPlan& plan, const Job& job, ReadBack readBack) {
    ExportReport report;
    const Result<void> outcome = attempt([&] { report = write(plan, job, readBack); });
    logOperation(plan, outcome);
    if (!outcome)
        throw Error(outcome.error());
    return report;
}

void writeScratchCopy(const ExportPlan& plan, const Job& job) {
    const JobScope scope(job);
    for (const ExportPlan::File& file : plan.files) {
        const QString path = plan.folder + '/' + file.name;
        OutputFile output(plan.folder, path, file.image.size);
        writeImage(file.image, output, job);
        output.publishAsNew(path);
    }
}

} // namespace ws
