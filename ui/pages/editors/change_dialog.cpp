#include "ui/pages/editors/change_dialog.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/prompts.h"

#include <QShortcut>

namespace ws {

ChangeDialog::ChangeDialog(QWidget* parent, Document& document, const QString& title)
    : QDialog(parent->window()),
      m_document(&document),
      m_model(document.snapshot()->model),
      m_remark(wrappingLabel({}, LabelStyle::Muted)),
      m_apply(primaryButton(tr("Add to changes"))) {
    setWindowTitle(title);
    setMinimumWidth(68 * fontMetrics().horizontalAdvance('0'));
    m_remark->setObjectName("remark");
    m_remark->setAlignment(Qt::AlignTop);
    // The buttons stay where they are as remarks come and go.
    m_remark->setMinimumHeight(2 * fontMetrics().lineSpacing() + 2);
    m_apply->setObjectName("applyChange");
    m_buttons->addButton(m_apply, QDialogButtonBox::AcceptRole);
    connect(m_buttons, &QDialogButtonBox::accepted, this, &ChangeDialog::accept);
    connect(m_buttons, &QDialogButtonBox::rejected, this, &ChangeDialog::reject);
    connect(this, &QDialog::finished, this, &QObject::deleteLater);
    connect(new QShortcut(tr("Ctrl+Return"), this), &QShortcut::activated, m_apply, &QPushButton::click);

    m_form->setHorizontalSpacing(12);
    m_form->setVerticalSpacing(8);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(18, 16, 18, 14);
    rows->setSpacing(10);
    rows->addLayout(m_form, 1);
    rows->addWidget(m_remark);
    rows->addWidget(m_buttons);
    // Only a button that is in the dialog already becomes the default again when the focus has passed over Cancel.
    m_apply->setDefault(true);
}

void ChangeDialog::start() {
    review();
    open();
}

void ChangeDialog::review() {
    const Result<Proposal> proposal = attempt([this] { return propose(); });
    m_apply->setEnabled(proposal && proposal->change);
    m_remark->setText(proposal ? proposal->remark : proposal.error().message());
    if (const bool warns = !proposal || proposal->isDoubtful; m_remark->property("invalid").toBool() != warns) {
        m_remark->setProperty("invalid", warns);
        m_remark->style()->polish(m_remark);
    }
}

QCoro::Task<> ChangeDialog::apply() {
    const QPointer self(this);
    const Result<Proposal> proposal = attempt([this] { return propose(); });
    if (!proposal || !proposal->change || std::exchange(m_isApplying, true))
        co_return;
    auto applying = applyEdit(this, m_document, proposal->change);
    const bool isApplied = co_await applying;
    if (!self)
        co_return;
    m_isApplying = false;
    if (isApplied)
        QDialog::accept();
}

void ChangeDialog::reject() {
    if (m_isApplying)
        return;
    if (holdsUnsavedText())
        askToDiscard();
    else
        QDialog::reject();
}

QCoro::Task<> ChangeDialog::askToDiscard() {
    const QPointer self(this);
    auto asking = confirm(this, tr("Discard the text?"),
                          tr("What you wrote has not been added to the changes. Discard it?"), tr("Discard"));
    const bool isConfirmed = co_await asking;
    if (self && isConfirmed)
        QDialog::reject();
}

} // namespace ws
