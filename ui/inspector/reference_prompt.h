#pragma once

#include <QLabel>
#include <QMenu>

namespace ws {

/// Stands where an error would be shown, says why it is not, and offers the ways on.
class ReferencePrompt : public QWidget {
    Q_OBJECT

public:
    ReferencePrompt();

    /// The buttons are only there if a reference would help.
    void present(const QString& text, bool needsReference);

Q_SIGNALS:
    /// The menu of references is about to open, and is empty.
    void referencesWanted(QMenu& menu);
    void requantizingChosen();

private:
    QLabel* m_text;
    QWidget* m_buttons = new QWidget;
};

} // namespace ws
