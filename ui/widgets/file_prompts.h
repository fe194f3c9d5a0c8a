#pragma once

#include "ui/widgets/prompts.h"

#include <QFileDialog>
#include <QPointer>

namespace ws {

/// The platform's dialog for opening files or, with QFileDialog::Directory, a folder. Nothing on Cancel.
QCoro::Task<QStringList> askOpenPaths(QWidget* parent, QString title, QFileDialog::FileMode mode, QString filter = {});

/// The same for one file that is no model. `filter` is like "Recipes (*.json)". Empty on Cancel.
QCoro::Task<QString> askOpenPath(QWidget* parent, QString title, QString filter);

struct SaveRequest {
    QString title;
    QString suggestedPath;
    QStringList filters; ///< "PNG image (*.png)"
    bool confirmsOverwrite = true;
    QString folderFilter; ///< the one of `filters` under which a folder is saved, and an existing one can be chosen
};

/// For the report of an audit, in any of its formats.
SaveRequest reportRequest(const QString& suggestedPath);

/// The platform's save dialog. The path ends in an extension of the filters, if the chosen filter has one. Empty on
/// Cancel.
QCoro::Task<QString> askSavePath(QWidget* parent, SaveRequest request);

/// Writes what `make` gives in the background, and shows a failure under `title`.
QCoro::Task<> writeInBackground(QPointer<QWidget> parent, QString title, QString path,
                                std::function<std::string()> make);

/// Asks for a path and saves there what `render` makes for it.
QCoro::Task<> saveFileAs(QWidget* parent, SaveRequest request, std::function<QByteArray(const QString& path)> render);

/// The same for a file that takes time to make: `prepare` gives work for the background.
QCoro::Task<> saveInBackground(QWidget* parent, SaveRequest request,
                               std::function<std::function<std::string()>(const QString& path)> prepare);

} // namespace ws
