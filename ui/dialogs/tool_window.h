#pragma once

#include <QDialog>

namespace ws {

/// A dialog that stays open beside the main window, closes with it, remembers its size and deletes itself.
class ToolWindow : public QDialog {
    Q_OBJECT

public:
    /// Shows it in front, also if it is open already.
    void present();
    void done(int result) override;

protected:
    /// `name` is its key in the settings. Until it has one, its size is `characters` wide and high.
    ToolWindow(QWidget& window, const QString& name, QSize characters);

    bool eventFilter(QObject* watched, QEvent* event) override;
};

} // namespace ws
