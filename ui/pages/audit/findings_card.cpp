#include "ui/pages/audit/findings_card.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <ranges>

namespace ws::audit_panels {

QWidget* findingsCard(const Audit& audit, const ShowTensors& show) {
    constexpr size_t mostListed = 40;
    constexpr std::array kinds{Message::Kind::Note, Message::Kind::Warning, Message::Kind::Error};
    auto* card = new Card(msg("Findings"));
    if (audit.findings.empty())
        card->body->addWidget(plainLabel(msg("None."), LabelStyle::Muted));
    for (const Finding& finding : audit.findings | std::views::take(mostListed)) {
        auto* row = new QHBoxLayout;
        row->setSpacing(8);
        row->addWidget(new IconView(iconOf(kinds[static_cast<size_t>(finding.severity)]), 18), 0, Qt::AlignTop);
        row->addWidget(wrappingLabel(breakable(finding.tensors.empty() ? audit.describe(finding) : finding.message)), 1,
                       Qt::AlignTop);
        if (!finding.tensors.empty()) {
            QPushButton* link = linkButton(counted(finding.tensors.size(), "Show %1 tensor", "Show %1 tensors"));
            link->setObjectName("showFinding");
            link->setStyleSheet("padding-top: 0; padding-bottom: 0");
            link->setToolTip(plainToolTip(audit.describe(finding)));
            QObject::connect(link, &QPushButton::clicked, card, [show, tensors = finding.tensors] { show(tensors); });
            row->addWidget(link, 0, Qt::AlignTop);
        }
        card->body->addLayout(row);
    }
    if (audit.findings.size() > mostListed)
        card->body->addWidget(
            plainLabel(msg("A saved report has %1 more.", audit.findings.size() - mostListed), LabelStyle::Muted));
    card->body->addStretch();
    return card;
}

} // namespace ws::audit_panels
