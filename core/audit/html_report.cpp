#include "core/audit/diagram/drawing.h"
#include "core/audit/quant_config_text.h"
#include "core/audit/report.h"

#include <ranges>

namespace ws {
namespace {

constexpr auto style = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --line: #e0e3e8; --text: #1c2128; --muted: #5b6572;
  --border: #c2c8d1; --pass: #14795a; --warn: #a15f00; --fail: #c0331b; }
@media (prefers-color-scheme: dark) { :root { --page: #1c1e22; --card: #25282d; --line: #363a42; --text: #e6e8eb;
  --muted: #9fa7b3; --border: #50565f; --pass: #55cba3; --warn: #f0b44c; --fail: #ff8a73; } }
body { margin: 0; padding: 24px; font: 15px/1.45 system-ui, sans-serif; background: var(--page); color: var(--text); }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(480px, 100%), 1fr)); gap: 0 24px; margin: auto; }
article { display: grid; grid-row: span 4; grid-template: subgrid / minmax(0, 1fr); overflow-wrap: anywhere; }
section { margin-bottom: 14px; padding: 14px 18px; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
h1 { margin: 0 0 12px; font-size: 22px; } h2 { margin: 0 0 6px; font-size: 16px; } p { margin: 4px 0; }
.verdict { border: 2px solid; } .verdict h2 { font-size: 22px; } .verdict p { color: var(--text); }
.pass { color: var(--pass); } .warn, .warning { color: var(--warn); } .fail, .error { color: var(--fail); }
.info, small, footer, .verdict .scope { color: var(--muted); } footer { max-width: 720px; margin: auto; text-align: center; font-size: 13px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 14px 5px 0; border-top: 1px solid var(--line); text-align: left; vertical-align: top; }
th { width: 1%; white-space: nowrap; font-weight: 600; }
svg { max-width: 100%; height: auto; } svg text { font-size: 11px; fill: var(--muted); } svg .sign { fill: #fff; text-anchor: middle; }
.diagram { display: block; width: 100%; } .fingerprint { margin-bottom: 14px; font-size: 13px; color: var(--muted); }
.key span { margin-right: 14px; } .key b { display: inline-block; width: 18px; margin-right: 5px; color: #fff; text-align: center; }
)";

constexpr std::array verdictSigns{"✓", "!", "✗"};

QString colourOf(Preservation status) {
    return QString("#%1").arg(preservationColour(status), 6, 16, QChar('0'));
}

QString tagged(const char* tag, const QString& text, const QString& className = {}) {
    return QString("<%1%2>%3</%1>")
        .arg(tag, className.isEmpty() ? QString() : " class=\"" + className + '"', text.toHtmlEscaped());
}

QString section(const QString& title, const QString& body) {
    return "<section>" + tagged("h2", title) + body + "</section>\n";
}

QString familyTable(const Audit& audit) {
    QString rows;
    for (const FamilyAudit& family : audit.families) {
        const QString status =
            QString(verdictSigns[static_cast<size_t>(family.verdict)]) + ' ' + preservationTitle(family.status);
        rows += "<tr>" + tagged("th", familyTitle(family.family)) + tagged("th", status, verdictName(family.verdict)) +
                "<td>" + family.summary().toHtmlEscaped() + "<br>" + tagged("small", family.storage()) + "</td></tr>\n";
    }
    return "<table>" + rows + "</table>";
}

QString gridChart(const Audit& audit, const LayerGrid& grid, const std::vector<bool>& isFaulted) {
    constexpr size_t side = 18;
    constexpr size_t labelWidth = 170;
    const size_t rows = std::min<size_t>(grid.roles.size(), 96);
    const size_t columns = std::min<size_t>(grid.layers.size(), 512);
    QString chart = QString(R"(<svg width="%1" height="%2" viewBox="0 0 %1 %2" role="img">)")
                        .arg(labelWidth + side * columns)
                        .arg(side * (rows + 1));
    const auto addText = [&](size_t x, size_t row, const QString& attributes, const QString& text) {
        chart += QString(R"(<text x="%1" y="%2" %3>%4</text>)")
                     .arg(QString::number(x), QString::number(side * row + 12), attributes, text.toHtmlEscaped());
    };
    addText(labelWidth - 8, 0, R"(text-anchor="end")", msg("Layer"));
    for (size_t column = 0; column < columns; column += columns > 10 ? 2 : 1)
        addText(labelWidth + side * column + 8, 0, R"(text-anchor="middle")", QString::number(grid.layers[column]));
    for (size_t row = 0; row < rows; ++row)
        addText(labelWidth - 8, row + 1, R"(text-anchor="end")", displayText(grid.roles[row]).right(26));
    for (const auto& [place, cell] : grid.cells) {
        const auto [row, column] = place;
        if (row >= rows || column >= columns)
            continue;
        const Preservation status = worstOf(audit, cell.tensors);
        const bool fails = std::ranges::any_of(cell.tensors, [&](size_t position) { return isFaulted[position]; });
        const QString title =
            msg("%1: %2", audit.checkpoint->tensor(cell.tensors.front()).name, preservationTitle(status).toLower());
        chart += "<g>" + tagged("title", title) +
                 QString(R"(<rect x="%1" y="%2" width="16" height="16" fill="%3"/>)")
                     .arg(labelWidth + side * column)
                     .arg(side * (row + 1))
                     .arg(colourOf(fails ? Preservation::Missing : status));
        addText(labelWidth + side * column + 8, row + 1, R"(class="sign")", fails ? "!" : preservationSign(status));
        chart += "</g>";
    }
    return chart + "</svg>";
}

QString gridSections(const Audit& audit) {
    QString key;
    for (const Preservation status : std::set(audit.statuses.begin(), audit.statuses.end()))
        key += QString(R"(<span><b style="background:%1">%2</b>%3</span>)")
                   .arg(colourOf(status), preservationSign(status), preservationTitle(status));
    const std::vector<bool> isFaulted = faultedTensors(audit);
    if (std::ranges::count(isFaulted, true) > 0)
        key += QString(R"(<span><b style="background:%1">!</b>%2</span>)")
                   .arg(colourOf(Preservation::Missing), msg("Fails"));
    QString sections;
    const Inventory inventory = takeInventory(*audit.checkpoint->model);
    for (const LayerGrid& grid : inventory.grids | std::views::take(12))
        sections += section(grid.title, gridChart(audit, grid, isFaulted) + R"(<p class="key">)" + key + "</p>");
    return sections;
}

/// Its four parts line up with those of the articles beside it: the title, the verdict, `picture`, and the rest.
QString article(const Audit& audit, const QString& picture) {
    QString html = "<article>" + tagged("h1", audit.subject());
    html += QString(R"(<section class="verdict %1">)").arg(verdictName(audit.verdict())) +
            tagged("h2", QString(verdictSigns[static_cast<size_t>(audit.verdict())]) + ' ' + audit.headline()) +
            tagged("p", publishable(audit, audit.reason())) + tagged("p", audit.scope(), "scope") + "</section>\n";
    html += (picture.isEmpty() ? QString("<div></div>") : "<section>" + picture + "</section>") + "\n<div>";
    QString findings;
    for (const Finding& finding : audit.findings) {
        const char* severity = severityName(finding.severity);
        findings += "<tr>" + tagged("th", severity, severity) +
                    tagged("td", publishable(audit, audit.describe(finding))) + "</tr>\n";
    }
    if (!findings.isEmpty())
        html += section(msg("Findings"), "<table>" + findings + "</table>");
    if (!audit.families.empty())
        html += section(msg("Families"), familyTable(audit));
    const QuantConfigText quantConfig = describeQuantConfig(*audit.checkpoint);
    QString facts;
    for (const auto& [label, value] : quantConfig.facts)
        facts += "<tr>" + tagged("th", label) + tagged("td", publishable(audit, value)) + "</tr>\n";
    if (!quantConfig.isIdle)
        html += section(msg("Quantization config: %1", quantConfig.headline), "<table>" + facts + "</table>");
    html += gridSections(audit);
    for (const QString& line : fingerprintLines(audit))
        html += tagged("p", line, "fingerprint");
    return html + "</div></article>\n";
}

} // namespace

std::string htmlReport(std::span<const Audit> audits) {
    QStringList subjects;
    std::vector<diagram::DiagramPtr> diagrams;
    for (const Audit& audit : audits) {
        subjects << audit.subject();
        diagrams.push_back(std::make_shared<diagram::Diagram>(diagram::describe(audit)));
    }
    QString html = displayText(reportMark) +
                   "\n<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
                   R"(<meta name="viewport" content="width=device-width, initial-scale=1">)" +
                   tagged("title", msg("Audit of %1", formatList(subjects, subjects.size()))) + "<style>" + style +
                   "</style></head>\n<body>" + QString(R"(<main style="max-width:%1px">)").arg(900 * audits.size());
    const double width = audits.size() == 1 ? 800 : 500;
    for (size_t index = 0; index < audits.size(); ++index)
        html += article(audits[index],
                        diagrams[index]->blocks.empty() ? QString() : diagram::svgOf(diagrams, index, width));
    return QString(html + "</main>" + tagged("footer", colophonOf(audits)) + "</body></html>\n").toStdString();
}

} // namespace ws
