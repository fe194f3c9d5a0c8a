#include "ui/widgets/file_prompts.h"

#include "core/io/output_file.h"
#include "ui/document/background.h"
#include "ui/document/settings.h"

#include <QLineEdit>
#include <QRegularExpression>

namespace ws {
namespace {

QFileDialog* fileDialog(QWidget* parent, const QString& title, const QString& folder) {
    auto* dialog = new QFileDialog(parent->window(), title, folder);
    // Where the platform has no dialog of its own, Qt's starts too small for model names.
    dialog->resize(860, 520);
    return dialog;
}

QString extensionOf(const QString& filter) {
    static const QRegularExpression pattern(R"(\(\*(\.\w+))");
    return pattern.match(filter).captured(1);
}

} // namespace

QCoro::Task<QStringList> askOpenPaths(QWidget* parent, QString title, QFileDialog::FileMode mode, QString filter) {
    const QStringList recent = settings::recentPaths();
    QFileDialog* dialog =
        fileDialog(parent, title, recent.isEmpty() ? QString() : QFileInfo(recent.front()).absolutePath());
    dialog->setFileMode(mode);
    if (mode != QFileDialog::Directory)
        dialog->setNameFilters(
            {filter.isEmpty() ? msg("Models and voices (*.gguf *.safetensors *.npy *.index*.json)") : filter,
             msg("All files (*)")});
    const bool isAccepted = co_await runDialog(dialog) == QDialog::Accepted;
    QStringList paths = isAccepted ? dialog->selectedFiles() : QStringList();
    // As a path is typed, Qt's own dialog selects each folder on the way, and keeps them all.
    if (const auto* typed = dialog->findChild<QLineEdit*>("fileNameEdit");
        typed && paths.size() > 1 && mode != QFileDialog::ExistingFiles)
        paths = {QDir::cleanPath(dialog->directory().absoluteFilePath(typed->text()))};
    co_return paths;
}

QCoro::Task<QString> askOpenPath(QWidget* parent, QString title, QString filter) {
    auto asking = askOpenPaths(parent, title, QFileDialog::ExistingFile, filter);
    const QStringList paths = co_await asking;
    co_return paths.value(0);
}

QCoro::Task<QString> askSavePath(QWidget* parent, SaveRequest request) {
    QFileDialog* dialog = fileDialog(parent, request.title, QFileInfo(request.suggestedPath).absolutePath());
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setOption(QFileDialog::DontConfirmOverwrite, !request.confirmsOverwrite);
    dialog->setNameFilters(request.filters);
    dialog->selectFile(fileNameOf(request.suggestedPath));
    const int result = co_await runDialog(dialog);
    if (result != QDialog::Accepted || dialog->selectedFiles().isEmpty())
        co_return QString();

    const QString typed = dialog->selectedFiles().front();
    for (const QString& filter : std::as_const(request.filters)) {
        if (!extensionOf(filter).isEmpty() && typed.endsWith(extensionOf(filter), Qt::CaseInsensitive))
            co_return typed;
    }
    // The dialog has only asked about the name as it was typed.
    const QString path = typed + extensionOf(dialog->selectedNameFilter());
    if (request.confirmsOverwrite && path != typed && pathIsTaken(path)) {
        auto asking = confirm(parent, request.title, msg("%1 already exists. Replace it?", path), msg("Replace"));
        const bool mayReplace = co_await asking;
        if (!mayReplace)
            co_return QString();
    }
    co_return path;
}

QCoro::Task<> writeInBackground(QPointer<QWidget> parent, QString title, QString path,
                                std::function<std::string()> make) {
    const auto writing = inBackground([path, make = std::move(make)] { writeSmallFile(path, make()); });
    const Result<void> written = co_await writing;
    if (parent && !written)
        showError(parent, title, written.error().message());
}

QCoro::Task<> saveFileAs(QWidget* parent, SaveRequest request, std::function<QByteArray(const QString&)> render) {
    return saveInBackground(parent, std::move(request),
                            [render = std::move(render)](const QString& path) -> std::function<std::string()> {
                                return [bytes = render(path)] { return bytes.toStdString(); };
                            });
}

QCoro::Task<> saveInBackground(QWidget* parent, SaveRequest request,
                               std::function<std::function<std::string()>(const QString&)> prepare) {
    const QPointer owner(parent);
    auto asking = askSavePath(parent, request);
    const QString path = co_await asking;
    if (owner && !path.isEmpty())
        writeInBackground(owner, request.title, path, prepare(path));
}

} // namespace ws
