#include "core/audit/report.h"

#include "core/analysis/pending.h"
#include "core/audit/files_fingerprint.h"
#include "core/audit/quant_config_text.h"

#include <QDateTime>

#include <ranges>

namespace ws {
namespace {

QString todayInUtc() {
    return QDateTime::currentDateTimeUtc().date().toString(Qt::ISODate);
}

/// The checkpoint, and its reference if it has one.
std::vector<const Checkpoint*> sidesOf(const Audit& audit) {
    std::vector sides{audit.checkpoint.get()};
    if (audit.evidence.referenceCheck)
        sides.push_back(audit.evidence.referenceCheck->reference.get());
    return sides;
}

void addFingerprint(JsonWriter& json, const Checkpoint* checkpoint) {
    const std::optional<FilesFingerprint> fingerprint = checkpoint ? fingerprintOfFiles(*checkpoint) : std::nullopt;
    if (!fingerprint) {
        json.raw("null");
        return;
    }
    json.beginObject().key("headers").string(fingerprint->headers).key("samples");
    if (fingerprint->samples.isEmpty())
        json.raw("null");
    else
        json.string(fingerprint->samples);
    json.endObject();
}

void addFamily(JsonWriter& json, const FamilyAudit& family) {
    json.key(familyName(family.family)).beginObject().key("status").string(preservationName(family.status));
    for (const auto& [key, types] : {std::pair{"types", &family.types}, {"schemes", &family.schemes}}) {
        json.key(key).beginObject();
        for (const auto& [type, count] : *types)
            json.key(type->name).count(count);
        json.endObject();
    }
    json.key("packed").count(family.packed).key("scales").count(family.scales).key("counts").beginObject();
    for (const auto& [status, count] : family.counts)
        json.key(preservationName(status)).count(count);
    json.endObject().key("rounded").boolean(family.standings.contains(Standing::Kind::Rounded)).key("relative_rmse");
    if (std::isfinite(family.error.relativeRmse()))
        json.number(family.error.relativeRmse());
    else
        json.raw("null");
    json.key("summary").string(family.summary()).endObject();
}

void addAudit(JsonWriter& json, const Audit& audit) {
    const auto addPath = [&](const char* key, const ModelPtr& model) {
        if (model)
            json.key(key).string(model->path);
        else
            json.key(key).raw("null");
    };
    const ModelPtr reference =
        audit.evidence.referenceCheck ? audit.evidence.referenceCheck->reference->model : nullptr;
    json.beginObject().key("title").string(msg("Audit of %1", audit.subject()));
    addPath("path", audit.checkpoint->model);
    addPath("projector", audit.checkpoint->projector);
    addPath("reference", reference);
    json.key("date").string(todayInUtc());
    addFingerprint(json.key("fingerprint"), audit.checkpoint.get());
    addFingerprint(json.key("reference_fingerprint"), reference ? sidesOf(audit).back() : nullptr);
    json.key("pending_changes").boolean(hasPendingChanges(*audit.checkpoint->model));
    json.key("reference_pending_changes").boolean(reference && hasPendingChanges(*reference));
    json.key("scanned").boolean(audit.evidence.scan != nullptr).key("verdict").string(verdictName(audit.verdict()));
    const QuantConfigText quantConfig = describeQuantConfig(*audit.checkpoint);
    json.key("scope").string(audit.scope()).key("recipe").beginObject().key("summary").string(quantConfig.headline);
    json.key("facts").beginObject();
    for (const auto* facts : {&quantConfig.facts, &quantConfig.idleFacts}) {
        for (const auto& [label, value] : *facts)
            json.key(label.toStdString()).string(value);
    }
    json.endObject().endObject().key("families").beginObject();
    for (const FamilyAudit& family : audit.families)
        addFamily(json, family);
    json.endObject().key("findings").beginArray();
    for (const Finding& finding : audit.findings) {
        json.beginObject().key("severity").string(severityName(finding.severity)).key("rule").string(finding.rule);
        json.key("message").string(finding.message).key("tensors").beginArray();
        for (const std::string_view name : audit.namesIn(finding))
            json.string(name);
        json.endArray().endObject();
    }
    json.endArray().endObject();
}

} // namespace

ReportFormat reportFormatOf(const QString& path) {
    using Ending = std::pair<const char*, ReportFormat>;
    for (const auto& [ending, format] :
         {Ending{".md", ReportFormat::Markdown}, {".html", ReportFormat::Html}, {".json", ReportFormat::Json}}) {
        if (path.endsWith(ending, Qt::CaseInsensitive))
            return format;
    }
    fail("The name of a report must end in .md, .html or .json, and %1 does not.", path);
}

std::string reportText(std::span<const Audit> audits, ReportFormat format) {
    if (format != ReportFormat::Json)
        return format == ReportFormat::Html ? htmlReport(audits) : markdownReport(audits);
    JsonWriter json;
    addAuditFields(json.beginObject(), audits);
    return json.endObject().text() + '\n';
}

bool isReport(std::string_view start) {
    return start.starts_with(reportMark) || start.starts_with(R"({"report_version":)");
}

void addAuditFields(JsonWriter& json, std::span<const Audit> audits) {
    json.key("report_version").count(1).key("models").beginArray();
    for (const Audit& audit : audits)
        addAudit(json, audit);
    json.endArray();
}

QString publishable(const Audit& audit, QString text) {
    // The longest first, as one folder may lie in another.
    std::map<QString, QString, std::greater<>> shortNames;
    for (const Checkpoint* side : sidesOf(audit)) {
        for (const ModelPtr& model : {side->model, side->projector}) {
            if (!model || model->folder.size() <= 1)
                continue;
            // The folder around a single file is not the model's, and may be named after its user.
            shortNames[model->folder + '/'] = model->isFolder ? fileNameOf(model->folder) + '/' : QString();
            shortNames[model->folder] = model->isFolder ? fileNameOf(model->folder) : msg("its folder");
        }
    }
    for (const auto& [path, name] : shortNames)
        text.replace(QRegularExpression(R"((?<![\w./-]))" + QRegularExpression::escape(path) +
                                        (path.endsWith('/') ? "" : R"((?![\w-]|\.\w))")),
                     QString(name).remove('\\'));
    // A link, an index or a config may lead anywhere else.
    static const QRegularExpression folders(R"((?<![^\s"“'‘(])/(?:[^\s/]+/)+)");
    return text.remove(folders);
}

QStringList fingerprintLines(const Audit& audit) {
    QStringList lines;
    for (const Checkpoint* side : sidesOf(audit)) {
        const QString label = side->model->label();
        if (const std::optional<FilesFingerprint> fingerprint = fingerprintOfFiles(*side))
            lines << msg("Fingerprint of %1: %2",
                         side->projector ? msg("%1 with %2", label, side->projector->label()) : label,
                         fingerprint->text());
    }
    return lines;
}

QString colophonOf(std::span<const Audit> audits) {
    QString made = msg("Audited on %1 with Weightsmith %2.", todayInUtc(), WEIGHTSMITH_VERSION);
    const auto showsOne = [](const Audit& audit) {
        return std::ranges::any_of(sidesOf(audit), [](const Checkpoint* side) { return hasFingerprint(*side); });
    };
    if (std::ranges::none_of(audits, showsOne))
        return made;
    return made + ' ' +
           msg("A fingerprint covers the sizes and headers of the weight files, and config.json. Its part after the "
               "dash, which only local files have, covers a sample of their bytes. It is no checksum of every weight.");
}

std::string markdownReport(std::span<const Audit> audits) {
    QStringList lines{displayText(reportMark)};
    for (const Audit& audit : audits) {
        const QuantConfigText quantConfig = describeQuantConfig(*audit.checkpoint);
        lines << "" << msg("## Audit of %1", markdownText(audit.subject())) << ""
              << QString("**%1.** %2").arg(audit.headline(), markdownText(publishable(audit, audit.reason()))) << ""
              << markdownText(audit.scope()) << "" << msg("| Family | Status | Tensors |") << "|---|---|---|";
        for (const FamilyAudit& family : audit.families) {
            const QString storage = family.storage().isEmpty() ? QString() : ". " + family.storage();
            lines << QString("| %1 | %2 | %3 |")
                         .arg(familyTitle(family.family), preservationTitle(family.status),
                              markdownText(family.summary() + storage));
        }
        if (!audit.findings.empty())
            lines << "" << msg("### Findings") << "";
        for (const Finding& finding : audit.findings)
            lines << QString("- **%1:** %2")
                         .arg(severityName(finding.severity),
                              markdownText(publishable(audit, audit.describe(finding))));
        if (!quantConfig.isIdle)
            lines << "" << msg("### Quantization config: %1", markdownText(quantConfig.headline));
        if (!quantConfig.facts.empty())
            lines << "" << msg("| Setting | Value |") << "|---|---|";
        for (const auto& [label, value] : quantConfig.facts)
            lines << QString("| %1 | %2 |").arg(markdownText(label), markdownText(publishable(audit, value)));
        for (const QString& line : fingerprintLines(audit))
            lines << "" << markdownText(line);
    }
    lines << "" << colophonOf(audits) << "";
    return lines.join('\n').toStdString();
}

uint32_t preservationColour(Preservation status) {
    constexpr std::array<uint32_t, 7> colours{0x1B9E77, 0xA9B2C0, 0x5B8FE0, 0xEBA11E, 0x9B5FD0, 0xD9488F, 0xC0331B};
    return colours[static_cast<size_t>(status)];
}

const char* preservationSign(Preservation status) {
    constexpr std::array signs{"=", "?", "q", "≠", "→", "!", "×"};
    return signs[static_cast<size_t>(status)];
}

std::vector<bool> faultedTensors(const Audit& audit) {
    std::vector<bool> isFaulted(audit.statuses.size());
    for (const Finding& finding : audit.findings) {
        for (const size_t position : finding.tensors)
            isFaulted[position] = isFaulted[position] || finding.severity == Finding::Severity::Fault;
    }
    return isFaulted;
}

Preservation worstOf(const Audit& audit, const std::vector<size_t>& tensors) {
    return std::ranges::max(tensors | std::views::transform([&](size_t position) { return audit.statuses[position]; }));
}

} // namespace ws
