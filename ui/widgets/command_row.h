#pragma once

#include "ui/widgets/controls.h"

namespace ws {

/// A shell command with a button that copies it. It is hidden while it has none.
class CommandRow : public QWidget {
    Q_OBJECT

public:
    explicit CommandRow(const QString& purpose);

    void setCommand(const QString& command);

private:
    QLineEdit* m_field;
};

} // namespace ws
