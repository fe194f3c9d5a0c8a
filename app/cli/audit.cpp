#include "app/cli/checkpoints.h"
#include "app/cli/commands.h"
#include "app/cli/report_files.h"
#include "core/audit/deep_scan.h"
#include "core/audit/quant_config_text.h"

namespace ws::cli {
namespace {

struct AuditArguments {
    std::vector<std::string> models;
    std::vector<std::string> references; ///< one model, perhaps with its projector file
    std::vector<std::string> allowedQuantized;
    std::vector<std::string> reports;
    bool isDeep = false;
    bool isStrict = false;
};

void printText(const Audit& audit) {
    const QuantConfigText quantConfig = describeQuantConfig(*audit.checkpoint);
    Console::print(msg("%1: %2. %3\n%4", audit.checkpoint->model->label(), audit.headline().toUpper(), audit.reason(),
                       audit.scope()));
    std::vector<QStringList> rows;
    for (const FamilyAudit& family : audit.families) {
        rows.push_back({familyTitle(family.family), preservationTitle(family.status).toLower(), family.summary()});
        if (!family.storage().isEmpty())
            rows.push_back({{}, {}, family.storage()});
    }
    Console::printSection(msg("Families"), std::exchange(rows, {}));
    for (const auto& [label, value] : quantConfig.facts)
        rows.push_back({label, value});
    if (!quantConfig.isIdle)
        Console::print('\n' + msg("Quantization config: %1", quantConfig.headline));
    Console::printTable(std::exchange(rows, {}));
    for (const Finding& finding : audit.findings)
        rows.push_back({severityName(finding.severity), audit.describe(finding)});
    Console::printSection(msg("Findings"), rows);
}

ExitCode runAudit(const Console& console, const AuditArguments& arguments) {
    const std::set<Family> allowed = parseFamilies(arguments.allowedQuantized);
    const std::vector<CheckpointPtr> checkpoints = loadCheckpoints(arguments.models, Unreadable::List);
    const std::vector<CheckpointPtr> references = loadReference(arguments.references);

    Outcome outcome;
    std::vector<CheckpointPtr> inputs = checkpoints;
    std::ranges::copy(references, std::back_inserter(inputs));
    QStringList folders;
    for (const CheckpointPtr& input : inputs) {
        if (input->model->isFolder)
            folders << input->model->folder;
    }
    const ReportFiles reports(arguments.reports, folders);
    outcome.questions = reports.questions();
    if (!console.confirm(outcome))
        return console.finish(outcome);

    std::vector<Audit> audits;
    Console::analyse([&](const Job& job) {
        for (const CheckpointPtr& checkpoint : checkpoints) {
            Evidence evidence;
            if (!references.empty())
                evidence.referenceCheck =
                    std::make_shared<ReferenceCheck>(checkAgainst(*checkpoint, references.front(), job));
            if (arguments.isDeep)
                evidence.scan = std::make_shared<std::vector<Finding>>(deepScan(*checkpoint, job));
            audits.push_back(judge(checkpoint, allowed, evidence));
        }
    });
    reports.save(audits);
    for (const Audit& audit : console.json ? std::span<const Audit>() : audits) {
        if (&audit != audits.data())
            Console::print("\n");
        printText(audit);
    }
    console.finish(outcome, [&](JsonWriter& json) { addAuditFields(json, audits); });
    // Freeing a large model tensor by tensor would take a tenth of the time, and the program is about to end.
    [[maybe_unused]] static const auto* const volatile kept = new std::vector(inputs);
    const Verdict worst = std::ranges::max_element(audits, {}, &Audit::verdict)->verdict();
    return worst == Verdict::Fail || (arguments.isStrict && worst == Verdict::Warn) ? ExitCode::Differs
                                                                                    : ExitCode::Done;
}

} // namespace

void declareAudit(CommandLine& line) {
    auto [audit, arguments] =
        line.add("audit", "Check that a checkpoint will load, and that quantizing kept its towers", &runAudit);
    audit
        .add_option("MODEL", arguments.models,
                    "Checkpoints; a GGUF's mmproj file is found beside it, or named after it")
        ->required();
    audit
        .add_option("--reference", arguments.references,
                    "The source, to compare values with; again for its mmproj file")
        ->allow_extra_args(false)
        ->type_name("MODEL");
    audit
        .add_option("--allow-quantized", arguments.allowedQuantized,
                    "A family that may be quantized, such as vision_tower")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("FAMILY");
    audit.add_flag("--deep", arguments.isDeep, "Scan every value for NaN, infinity, zero tensors and bad scales");
    audit.add_flag("--strict", arguments.isStrict, "Exit with 1 on a warning too");
    addReportOption(audit, arguments.reports, "Save a report as .md, .html or .json");
}

} // namespace ws::cli
