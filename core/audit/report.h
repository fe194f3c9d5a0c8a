#pragma once

#include "core/audit/audit.h"
#include "core/base/json_writer.h"

/// Audits as files. A report names a model by its own name, so that it can be published.
namespace ws {

enum class ReportFormat : uint8_t { Markdown, Html, Json };

/// By the extension. Throws if it is none of ours.
ReportFormat reportFormatOf(const QString& path);

std::string reportText(std::span<const Audit> audits, ReportFormat format);

/// Whether a file that starts so is an earlier report, which may be replaced without asking.
bool isReport(std::string_view start);

/// The fields "report_version" and "models".
void addAuditFields(JsonWriter& json, std::span<const Audit> audits);

/// The text with every file named without its path.
QString publishable(const Audit& audit, QString text);

/// A line with the fingerprint of the checkpoint's files, and one with the reference's.
QStringList fingerprintLines(const Audit& audit);

/// When the report was made and by what, and what its fingerprints cover.
QString colophonOf(std::span<const Audit> audits);

std::string markdownReport(std::span<const Audit> audits);
std::string htmlReport(std::span<const Audit> audits);

/// The first line of those two.
constexpr std::string_view reportMark = "<!-- weightsmith-audit 1 -->";

/// The fill of a status in charts, as 0xRRGGBB, and a sign that says it without colour.
uint32_t preservationColour(Preservation status);
const char* preservationSign(Preservation status);

/// For each tensor, whether an error names it.
std::vector<bool> faultedTensors(const Audit& audit);

/// The worst status among some tensors.
Preservation worstOf(const Audit& audit, const std::vector<size_t>& tensors);

} // namespace ws
