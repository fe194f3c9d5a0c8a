#pragma once

#include <QCoroTask>
#include <QFileDialog>

/// Dialogs that a coroutine awaits, so that no event loop is ever nested.
namespace ws {

/// Opens a dialog over its window and gives its result. The dialog can be read until the awaiter next suspends, and
/// is deleted after that.
QCoro::Task<int> runDialog(QDialog* dialog);

void showError(QWidget* parent, const QString& title, const QString& message);

/// Asks a question whose safe answer, Cancel, is the default.
QCoro::Task<bool> confirm(QWidget* parent, QString title, QString text, QString yesLabel);

/// The position of the item that was chosen, or -1.
QCoro::Task<int> askChoice(QWidget* parent, QString title, QString text, QStringList items, QString yesLabel);

/// The platform's dialog for opening files or, with QFileDialog::Directory, a folder. Nothing on Cancel.
QCoro::Task<QStringList> askOpenPaths(QWidget* parent, QString title, QFileDialog::FileMode mode, QString filter = {});

/// The same for one file that is no model. `filter` is like "Recipes (*.json)". Empty on Cancel.
QCoro::Task<QString> askOpenPath(QWidget* parent, QString title, QString filter);

struct SaveRequest {
    QString title;
    QString suggestedPath;
    QStringList filters; ///< "PNG image (*.png)"
    bool confirmsOverwrite = true;
};

/// The platform's save dialog. The path ends in an extension of the filters, if the chosen filter has one. Empty on
/// Cancel.
QCoro::Task<QString> askSavePath(QWidget* parent, SaveRequest request);

/// Asks for a path and saves there what `render` makes for it.
QCoro::Task<> saveFileAs(QWidget* parent, SaveRequest request, std::function<QByteArray(const QString& path)> render);

/// The same for a file that takes time to make: `prepare` gives work for the background.
QCoro::Task<> saveInBackground(QWidget* parent, SaveRequest request,
                               std::function<std::function<std::string()>(const QString& path)> prepare);

} // namespace ws
