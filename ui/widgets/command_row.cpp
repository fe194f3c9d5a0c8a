#include "ui/widgets/command_row.h"

#include <QClipboard>
#include <QFontDatabase>
#include <QGuiApplication>

namespace ws {

CommandRow::CommandRow(const QString& purpose) : m_field(textField(purpose)) {
    m_field->setReadOnly(true);
    m_field->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto* copy = new QPushButton(tr("Copy"));
    connect(copy, &QPushButton::clicked, this, [this] { QGuiApplication::clipboard()->setText(m_field->text()); });
    auto* columns = new QHBoxLayout(this);
    columns->setContentsMargins({});
    columns->addWidget(m_field, 1);
    columns->addWidget(copy);
}

void CommandRow::setCommand(const QString& command) {
    m_field->setText(command);
    m_field->setCursorPosition(0);
    setVisible(!command.isEmpty());
}

} // namespace ws
