#include "ui/pages/audit/findings_card.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

namespace ws::audit_panels {
namespace {

void holdBack(QPushButton& button, bool needsValues, const RepairActions& actions) {
    const QString reason = !actions.whyNotNow.isEmpty()       ? actions.whyNotNow
                           : needsValues && actions.isReading ? msg("The values are still being compared.")
                                                              : QString();
    button.setEnabled(reason.isEmpty());
    button.setToolTip(reason.isEmpty() ? msg("Makes a pending change. No file is written until you export.") : reason);
}

/// A button, or the reason why there is none.
QWidget* remedyControl(const Remedy& remedy, bool isTheOnlyOne, const RepairActions& actions) {
    if (remedy.needsReference) {
        QPushButton* choose = menuButton(msg("Choose a reference to restore it from"), actions.fillReferences);
        choose->setObjectName("restoreFrom");
        choose->setToolTip(msg("Choose the model that this one was made from"));
        return choose;
    }
    if (!remedy.whyNot.isEmpty())
        return wrappingLabel(breakable(msg("%1: not possible, as %2.", remedy.title, remedy.whyNot)),
                             LabelStyle::Muted);
    const QString text = withoutMnemonic(remedy.mayHideLoss ? remedy.title + "…" : remedy.title);
    QPushButton* button = isTheOnlyOne && !remedy.mayHideLoss ? primaryButton(text) : new QPushButton(text);
    button->setObjectName("remedy");
    holdBack(*button, remedy.kind == Remedy::Kind::Restore, actions);
    QObject::connect(button, &QPushButton::clicked, button, [apply = actions.apply, remedy] { apply(remedy); });
    return button;
}

QPushButton* tensorsLink(const Audit& audit, const Finding& finding, const ShowTensors& show) {
    QPushButton* link = linkButton(counted(finding.tensors.size(), "Show %1 tensor", "Show %1 tensors"));
    link->setObjectName("showFinding");
    link->setStyleSheet("padding-top: 0; padding-bottom: 0");
    link->setToolTip(plainToolTip(audit.describe(finding)));
    QObject::connect(link, &QPushButton::clicked, link, [show, tensors = finding.tensors] { show(tensors); });
    return link;
}

QPushButton* repairAllButton(const std::vector<Remedy>& remedies, const RepairActions& actions) {
    QPushButton* button = primaryButton(msg("Repair all"));
    button->setObjectName("repairAll");
    holdBack(*button, true, actions);
    if (button->isEnabled()) {
        QStringList titles;
        std::ranges::transform(remedies, std::back_inserter(titles), &Remedy::title);
        button->setToolTip(plainToolTip(titles.join('\n')));
    }
    QObject::connect(button, &QPushButton::clicked, button, actions.applyAll);
    return button;
}

} // namespace

QWidget* findingsCard(const ShownAudit& shown, const ShowTensors& show, const RepairActions& actions) {
    constexpr std::array kinds{Message::Kind::Note, Message::Kind::Warning, Message::Kind::Error};
    const Audit& audit = shown.audit;
    auto* card = new Card(msg("Findings"));
    if (audit.findings.empty())
        card->body->addWidget(plainLabel(msg("None."), LabelStyle::Muted));
    if (shown.dueRemedies.size() > 1) {
        card->header->addStretch();
        card->header->addWidget(repairAllButton(shown.dueRemedies, actions));
    }
    std::set<QString> offered;
    for (size_t index = 0; index < shown.remedies.size(); ++index) {
        const Finding& finding = audit.findings[index];
        auto* row = new QGridLayout;
        row->setHorizontalSpacing(8);
        row->setVerticalSpacing(4);
        row->setColumnStretch(1, 1);
        row->addWidget(new IconView(iconOf(kinds[static_cast<size_t>(finding.severity)]), 18), 0, 0, Qt::AlignTop);
        row->addWidget(wrappingLabel(breakable(finding.tensors.empty() ? audit.describe(finding) : finding.message)), 0,
                       1, Qt::AlignTop);
        if (!finding.tensors.empty())
            row->addWidget(tensorsLink(audit, finding, show), 0, 2, Qt::AlignTop);
        // One remedy often ends several findings, and stands under the first.
        if (const std::optional<Remedy>& remedy = shown.remedies[index];
            remedy && offered.insert(remedy->title).second) {
            QWidget* control = remedyControl(*remedy, shown.dueRemedies.size() == 1, actions);
            row->addWidget(control, 1, 1, 1, 2, qobject_cast<QPushButton*>(control) ? Qt::AlignLeft : Qt::Alignment());
            row->setContentsMargins(0, 0, 0, 8);
        }
        card->body->addLayout(row);
    }
    if (audit.findings.size() > shown.remedies.size())
        card->body->addWidget(plainLabel(
            msg("A saved report has %1 more.", audit.findings.size() - shown.remedies.size()), LabelStyle::Muted));
    card->body->addStretch();
    return card;
}

} // namespace ws::audit_panels
