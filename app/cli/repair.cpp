#include "core/repair/repair.h"

#include "app/cli/checkpoints.h"
#include "app/cli/commands.h"
#include "core/audit/report.h"
#include "core/repair/restore.h"

#include <QFileInfo>

namespace ws::cli {
namespace {

struct RepairArguments {
    std::string model;
    std::string output;
    std::vector<std::string> references; ///< one model, perhaps with its projector file
    std::vector<std::string> families;
    std::vector<std::string> allowedQuantized;
    bool dryRun = false;
};

/// A finding that the result still has.
struct Unmended {
    const Finding* finding = nullptr;
    QString why;
};

QString whyUnmended(const Audit& audit, const Finding& finding, const RepairAims& aims) {
    const std::optional<Remedy> remedy = remedyFor(audit, finding);
    if (!remedy)
        return msg("Weightsmith has no remedy for this.");
    if (remedy->needsReference)
        return msg("Name the source with --reference to restore it.");
    if (!remedy->whyNot.isEmpty())
        return msg("%1: not done, as %2.", remedy->title, remedy->whyNot);
    if (remedy->mayHideLoss)
        return msg("If nothing was lost, use edit %1 %2=%3.",
                   audit.checkpoint->model->config ? "--set-config" : "--set", remedy->mends.front().key,
                   remedy->mends.front().value);
    const bool isLeftOut = remedy->family && !aims.families.empty() && !aims.families.contains(*remedy->family);
    return isLeftOut ? msg("--family leaves it out.") : msg("%1: that did not mend it.", remedy->title);
}

std::vector<Unmended> unmendedIn(const Audit& audit, const RepairAims& aims) {
    std::vector<Unmended> unmended;
    for (const Finding& finding : audit.findings) {
        if (finding.severity != Finding::Severity::Info)
            unmended.push_back({&finding, whyUnmended(audit, finding, aims)});
    }
    return unmended;
}

void printAudit(const Audit& audit, const RepairAims& aims, bool isChanged) {
    Console::print(
        msg(isChanged ? "Audit of the result: %1. %2" : "Audit: %1. %2", audit.headline().toUpper(), audit.scope()));
    std::vector<QStringList> rows;
    for (const auto& [finding, why] : unmendedIn(audit, aims)) {
        rows.push_back({severityName(finding->severity), audit.describe(*finding)});
        rows.push_back({{}, why});
    }
    Console::printSection(msg("Not mended"), rows);
}

void addFields(JsonWriter& json, const QStringList& steps, const std::optional<Audit>& audit, const RepairAims& aims) {
    json.key("changes").strings(steps);
    if (!audit)
        return;
    json.key("verdict").string(verdictName(audit->verdict())).key("unmended").beginArray();
    for (const auto& [finding, why] : unmendedIn(*audit, aims)) {
        json.beginObject().key("severity").string(severityName(finding->severity)).key("rule").string(finding->rule);
        if (const std::optional<Family> family = finding->family)
            json.key("family").string(familyName(*family));
        json.key("message").string(audit->describe(*finding)).key("why").string(why).endObject();
    }
    json.endArray();
    addAuditFields(json, {&*audit, 1});
}

ExitCode runRepair(const Console& console, const RepairArguments& arguments) {
    requireOutput(arguments.output, arguments.dryRun);
    RepairAims aims{.families = parseFamilies(arguments.families),
                    .allowedQuantized = parseFamilies(arguments.allowedQuantized)};
    const ModelPtr model = openShared(arguments.model, Unreadable::List);
    aims.projector = loadCheckpoint(model)->projector;
    for (const CheckpointPtr& reference : loadReference(arguments.references))
        aims.reference = reference;

    Edit edit;
    QStringList steps;
    Console::analyse([&](const Job& job) {
        edit = makeEdit(*model, [&](Draft& draft) {
            repair(draft, aims, job);
            steps = draft.steps;
        });
    });
    for (const QString& step : console.json ? QStringList() : steps)
        Console::print("  " + step);

    std::optional<Audit> audit;
    const auto auditResult = [&](const ModelPtr& result) {
        Audit& judged = audit.emplace();
        Console::analyse([&](const Job& job) { judged = auditRepaired(result, aims, job); });
        if (!console.json)
            printAudit(judged, aims, !steps.isEmpty());
        return judged.verdict();
    };
    const auto fields = [&](JsonWriter& json) { addFields(json, steps, audit, aims); };
    Outcome outcome{.notices = edit.notices, .questions = edit.questions};
    // A copy that is as damaged as the model would only be mistaken for a repair.
    if (steps.isEmpty() || !edit.result->isComplete()) {
        const bool fails = auditResult(steps.isEmpty() ? model : edit.result) == Verdict::Fail;
        outcome.notices << msg(!fails            ? "There is nothing to repair, so the result is a copy."
                               : steps.isEmpty() ? "Nothing could be mended, so nothing is written."
                                                 : "Data is still missing, so nothing is written.");
        if (fails) {
            outcome.status = Outcome::Status::Unmended;
            if (!console.json)
                Console::printNotices(outcome.notices);
            return console.finish(outcome, fields);
        }
    }
    const bool isLoneFile = arguments.output.ends_with(".safetensors") && edit.result->config != model->config;
    if (isLoneFile && !QFileInfo(QString::fromStdString(arguments.output)).isDir())
        fail("The repair changes config.json, which a file of weights does not hold. Name a folder as the output.");
    const ExitCode code =
        console.deliver(edit.result, arguments.output, arguments.dryRun, outcome, fields, [&](const ExportReport&) {
            if (!audit)
                auditResult(arguments.dryRun ? edit.result : openShared(arguments.output, Unreadable::List));
        });
    return code == ExitCode::Done && audit && audit->verdict() == Verdict::Fail ? ExitCode::Differs : code;
}

} // namespace

void declareRepair(CommandLine& line) {
    auto [repair, arguments] = line.addWriting("repair", "Mend what an audit finds, and audit the result", &runRepair);
    repair.add_option("MODEL", arguments.model, modelHelp)->required();
    repair.add_option("-o,--output", arguments.output, "The result: a file, or a folder for a folder")
        ->type_name("OUT");
    addRepeated(repair, "--reference", arguments.references, "SOURCE",
                "The source, to restore tensors from; again for its mmproj file");
    addRepeated(repair, "--family", arguments.families, "FAMILY",
                "Restore or move only this family, such as vision_tower")
        ->delimiter(',');
    addRepeated(repair, "--allow-quantized", arguments.allowedQuantized, "FAMILY", "A family that may stay quantized")
        ->delimiter(',');
    repair.add_flag("--dry-run", arguments.dryRun, "Show the changes and their audit, and write nothing");
}

} // namespace ws::cli
