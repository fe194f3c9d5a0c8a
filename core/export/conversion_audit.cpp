#include "core/export/conversion_audit.h"

#include "core/audit/audit.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/side_data.h"

namespace ws {
namespace {

ModelPtr readBack(const Model& planned, const ExportPlan& plan, const std::vector<FilePtr>& written) {
    auto model = std::make_shared<Model>(Model{.folder = plan.folder, .name = planned.name, .shards = {}});
    for (const Shard& shard : planned.shards) {
        const auto file = std::ranges::find(plan.files, shard.name, &ExportPlan::File::name);
        gguf::readShard(*model, written[file - plan.files.begin()]);
        model->shards.back().name = shard.name;
    }
    // Nobody else can change them, and they are not yet where their paths say.
    model->inputs.clear();
    gguf::foldSideData(*model);
    return model;
}

} // namespace

uint64_t workOfConversionAudit(const ExportPlan& plan) {
    if (!plan.projector)
        return 0;
    uint64_t values = 0;
    for (const Model* model : {&plan.model, plan.projector.get()}) {
        for (const TensorPtr& tensor : model->tensors)
            values += tensor->data.elements();
    }
    return values;
}

ExportReport auditConversion(const ExportPlan& plan, const std::vector<FilePtr>& written, const Job& job) {
    if (!plan.projector)
        return {};
    const CheckpointPtr result =
        loadCheckpoint(readBack(plan.model, plan, written), readBack(*plan.projector, plan, written));
    const CheckpointPtr source = loadCheckpoint(plan.model.converted->source);
    // The comparison announces its work itself.
    job.progress->total -= workOfConversionAudit(plan);
    const auto check = std::make_shared<ReferenceCheck>(checkAgainst(*result, source, job));
    // A tower is only ever quantized on request.
    const Audit audit = judge(result, {Family::VisionTower, Family::Projector}, {.referenceCheck = check});

    ExportReport report{.visionTower = Preservation::Preserved};
    for (const Finding& finding : audit.findings) {
        if (finding.severity == Finding::Severity::Fault && finding.family && isTower(*finding.family))
            fail("The vision tower fails its audit against %1, so nothing was written. %2", source->model->label(),
                 audit.describe(finding));
        if (finding.severity != Finding::Severity::Info)
            report.notices << msg("The audit against the source found this. %1", audit.describe(finding));
    }
    QStringList summaries;
    bool isRounded = false;
    for (const FamilyAudit& family : audit.families) {
        if (!isTower(family.family))
            continue;
        report.visionTower = std::max(report.visionTower.value_or(family.status), family.status);
        isRounded = isRounded || family.standings.contains(Standing::Kind::Rounded);
        summaries << msg("%1: %2.", familyTitle(family.family), family.summary());
    }
    report.verdict =
        msg(isRounded && report.visionTower == Preservation::Preserved ? "Vision tower %1, but for rounding."
                                                                       : "Vision tower %1.",
            preservationTitle(report.visionTower.value_or(Preservation::Unchecked)).toLower());
    report.notices.prepend(msg("Both files were audited against the source. %1", summaries.join(' ')));
    return report;
}

} // namespace ws
