#include "core/export/packing_audit.h"

#include "core/base/hints.h"
#include "core/formats/open.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"

namespace ws {
namespace {

/// The rules whose faults only the packing can have brought about.
constexpr std::string_view packingRules = "lost changed large_error non_finite unreadable scales other_scheme "
                                          "ignored_but_quantized untargeted_but_quantized targeted_but_not_quantized";

/// As opening the result will give it.
Model writtenModel(const ExportPlan& plan, const std::vector<FilePtr>& written) {
    const bool isFolder = plan.layout == ExportPlan::Layout::Folder;
    Model model{.format = Format::Safetensors,
                .path = plan.path,
                .folder = plan.folder,
                .name = isFolder ? folderTitle(plan.folder) : QFileInfo(plan.path).completeBaseName(),
                .isFolder = isFolder,
                .shards = {},
                .companions = plan.model.companions,
                .config = plan.model.config};
    for (const Shard& shard : plan.model.shards) {
        const auto file = std::ranges::find(plan.files, shard.name, &ExportPlan::File::name);
        safetensors::readShard(model, written[file - plan.files.begin()], {.name = shard.name});
    }
    foldPackedWeights(model);
    model.packed = plan.model.packed;
    return model;
}

/// Only a rule or a choice by hand packs these, so whatever is packed was asked for.
std::set<Family> packedFamiliesOf(const Checkpoint& checkpoint) {
    std::set<Family> families;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        if (checkpoint.tensor(position).packing)
            families.insert(checkpoint.identities[position].family);
    }
    return families;
}

} // namespace

uint64_t workOfPackingAudit(const ExportPlan& plan) {
    uint64_t values = 0;
    for (const TensorPtr& tensor :
         plan.model.packed ? std::span(plan.model.packed->source->tensors) : std::span<const TensorPtr>())
        values += tensor->data.elements();
    return values;
}

ExportReport auditPacking(const ExportPlan& plan, const std::vector<FilePtr>& written, const Job& job) {
    Model model = writtenModel(plan, written);
    // Reading it would take more memory than all the rest, and packing has no bearing on it.
    const bool hasTokenizer =
        std::erase_if(model.companions, [](const Companion& file) { return file.name == "tokenizer.json"; }) > 0;
    // The files are not yet where their paths say, and nobody else can change them.
    const std::vector<FilePtr> files = std::exchange(model.inputs, {});
    auto result = std::make_shared<Checkpoint>(*loadCheckpoint(std::make_shared<Model>(model)));
    const CheckpointPtr source = loadCheckpoint(plan.model.packed->source);
    // The comparison announces its work itself.
    job.progress->total -= workOfPackingAudit(plan);
    const auto check = std::make_shared<ReferenceCheck>(checkAgainst(*result, source, job));
    // A report has their fingerprint.
    model.inputs = files;
    result->model = std::make_shared<Model>(std::move(model));
    const auto audit = std::make_shared<Audit>(judge(result, packedFamiliesOf(*result), {.referenceCheck = check}));
    if (hasTokenizer)
        audit->findings.push_back(
            {Finding::Severity::Info, "vocabulary", msg("tokenizer.json comes from the source, and is not checked.")});

    ExportReport report{.verdict = msg("Audit against the source: %1.", audit->headline().toLower()), .audit = audit};
    // After a later edit, what differs from the source may be meant to.
    const bool isOnlyPacked = plan.model.pendingOperation == "quantize";
    for (const Finding& finding : audit->findings) {
        if (isOnlyPacked && finding.severity == Finding::Severity::Fault && hasWord(packingRules, finding.rule))
            fail("The result fails its audit against %1, so nothing was written. %2", source->model->label(),
                 audit->describe(finding));
        if (finding.severity != Finding::Severity::Info)
            report.notices << msg("The audit found this. %1", audit->describe(finding));
        else if (finding.rule == std::string_view("quantized") && finding.family)
            report.allowedQuantized.insert(*finding.family);
    }
    if (!report.allowedQuantized.empty())
        report.notices << msg("You chose to pack parts that usually stay as they are. A later audit objects to that, "
                              "unless it is told to allow it%1.",
                              hint(Hint::AllowQuantized));
    for (const FamilyAudit& family : audit->families) {
        if (family.family == Family::VisionTower)
            report.visionTower = family.status;
        if (isTower(family.family) || family.family == Family::Mtp)
            report.verdict += msg(" %1 %2.", familyTitle(family.family), preservationTitle(family.status).toLower());
    }
    return report;
}

} // namespace ws
