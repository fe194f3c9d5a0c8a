#include "ui/dialogs/address_dialog.h"

#include "core/formats/stores/ollama.h"
#include "core/io/input_file.h"
#include "ui/style/plain_text.h"

#include <QClipboard>
#include <QGuiApplication>

namespace ws {

AddressDialog::AddressDialog(QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Open an address"));
    m_field->setObjectName("address");
    m_field->setMinimumWidth(66 * fontMetrics().horizontalAdvance('0'));

    QPushButton* open = primaryButton(tr("&Open"));
    open->setEnabled(false);

    connect(open, &QPushButton::clicked, this, &QDialog::accept);
    connect(m_field, &QLineEdit::textChanged, open,
            [open](const QString& text) { open->setEnabled(!text.trimmed().isEmpty()); });
    if (const QString copied = QGuiApplication::clipboard()->text().trimmed();
        isAddress(copied) && !copied.contains('\n'))
        m_field->setText(copied);
    m_field->selectAll();

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 18, 20, 16);
    rows->setSpacing(12);
    rows->addWidget(m_field);
    rows->addWidget(plainLabel(tr("Only the headers are read. A tensor is downloaded when you extract or export it.\n"
                                  "For a gated or private repository, set HF_TOKEN or run “hf auth login”."),
                               LabelStyle::Muted));
    rows->addLayout(buttonRow(*this, nullptr, QDialogButtonBox::Cancel, {open}));
    rows->setSizeConstraint(QLayout::SetFixedSize);
    open->setDefault(true);
}

QString AddressDialog::address() const {
    QString text = m_field->text().trimmed();
    if (isAddress(text) || text.startsWith(ollama::prefix))
        return text;
    const bool startsWithHost = text.startsWith("huggingface.co/") || text.startsWith("hf.co/");
    return (startsWithHost ? "https://" : "hf://") + text;
}

} // namespace ws
