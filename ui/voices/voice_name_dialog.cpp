#include "ui/voices/voice_name_dialog.h"

#include "core/voices/library.h"
#include "ui/style/plain_text.h"

namespace ws {

VoiceNameDialog::VoiceNameDialog(const QString& oldName, QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Rename the voice"));
    m_field->setObjectName("voiceName");
    m_field->setMinimumWidth(50 * fontMetrics().horizontalAdvance('0'));
    m_field->setText(oldName);
    m_field->selectAll();
    QLabel* fault = wrappingLabel();
    fault->setProperty("invalid", true);
    fault->setAlignment(Qt::AlignTop);
    fault->setMinimumHeight(2 * fontMetrics().height());

    QPushButton* rename = primaryButton(tr("&Rename"));
    rename->setObjectName("renameNow");

    connect(rename, &QPushButton::clicked, this, &QDialog::accept);
    connect(m_field, &QLineEdit::textChanged, this, [=, this] {
        m_check.start(
            [oldName, typed = name()] {
                if (typed != oldName)
                    library::verifyNewName(typed);
            },
            [=](const Result<void>& verdict) {
                rename->setEnabled(verdict.has_value());
                fault->setText(verdict ? QString() : verdict.error().message());
            });
    });

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 18, 20, 16);
    rows->addWidget(m_field);
    rows->addWidget(fault, 1);
    rows->addLayout(buttonRow(*this, nullptr, QDialogButtonBox::Cancel, {rename}));
    rename->setDefault(true);
}

} // namespace ws
