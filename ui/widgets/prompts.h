#pragma once

#include <QCoroTask>
#include <QDialog>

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

} // namespace ws
