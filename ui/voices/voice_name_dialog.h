#pragma once

#include "ui/document/background.h"
#include "ui/widgets/controls.h"

#include <QDialog>

namespace ws {

/// Asks for a library voice's new name, and says while it is typed why it would not do.
class VoiceNameDialog : public QDialog {
    Q_OBJECT

public:
    VoiceNameDialog(const QString& oldName, QWidget* parent);

    QString name() const { return m_field->text().trimmed(); }

private:
    QLineEdit* m_field = textField(tr("Name"));
    LatestRequest m_check;
};

} // namespace ws
