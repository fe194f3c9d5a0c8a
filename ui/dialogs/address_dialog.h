#pragma once

#include "ui/widgets/controls.h"

#include <QDialog>

namespace ws {

/// Asks for a model on the Hub or on any web server.
class AddressDialog : public QDialog {
    Q_OBJECT

public:
    explicit AddressDialog(QWidget* parent);

    /// A bare "org/name" is one on the Hub.
    QString address() const;

private:
    QLineEdit* m_field = textField(tr("Address"), tr("hf://org/name, a huggingface.co link, or the URL of a file"));
};

} // namespace ws
