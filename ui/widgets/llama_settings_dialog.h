#pragma once

#include "ui/document/background.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <QDialog>

namespace ws {

/// Lets the user say where llama.cpp is, and keeps that in the settings.
class LlamaSettingsDialog : public QDialog {
    Q_OBJECT

public:
    explicit LlamaSettingsDialog(QWidget* parent);

private:
    QString chosen() const;
    void check();
    QCoro::Task<> browse();

    QLineEdit* m_path = textField(tr("Program or folder"), tr("Empty, to look on PATH"));
    MessageList* m_verdict = new MessageList;
    QPushButton* m_save = primaryButton(tr("&Save"));
    LatestRequest m_check;
};

} // namespace ws
