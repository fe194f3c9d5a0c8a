#include "ui/widgets/file_prompts.h"

#include "core/formats/stores/places.h"
#include "core/io/output_file.h"
#include "ui/document/background.h"
#include "ui/document/settings.h"

#include <QDialogButtonBox>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>

namespace ws {
namespace {

// Where the platform has no dialog of its own, Qt's starts too small for model names.
constexpr QSize fileDialogSize(860, 520);

QFileDialog* fileDialog(QWidget* parent, const QString& title, const QString& folder) {
    auto* dialog = new QFileDialog(parent->window(), title, folder);
    dialog->resize(fileDialogSize);
    return dialog;
}

/// As a path is typed, Qt's own dialog selects each folder on the way, and gives those in place of the path.
QString typedPath(const QFileDialog& dialog) {
    QString text = dialog.findChild<QLineEdit*>("fileNameEdit")->text();
    if (text.startsWith("~/"))
        text.replace(0, 1, QDir::homePath());
    return QDir::cleanPath(dialog.directory().absoluteFilePath(text));
}

/// A save dialog enters a folder that exists. This one chooses it instead if it is empty or holds a model, unless its
/// name is typed with a slash. The platform's dialog cannot be taught that.
class SaveFolderDialog : public QFileDialog {
public:
    SaveFolderDialog(QWidget* parent, const SaveRequest& request)
        : QFileDialog(parent->window(), request.title), m_folderFilter(request.folderFilter) {
        setOption(DontUseNativeDialog);
        setDirectory(QFileInfo(request.suggestedPath).absolutePath());
        resize(fileDialogSize);
        m_name = findChild<QLineEdit*>("fileNameEdit");
        connect(this, &QFileDialog::currentChanged, this, [this](const QString& path) {
            if (!m_name->hasFocus() && !path.isEmpty() && isReplaceable(path))
                m_name->setText(directory().relativeFilePath(path));
        });
        // Queued, to come after Qt has labelled the button Open.
        connect(
            m_name, &QLineEdit::textChanged, this,
            [this] {
                if (choosesFolder())
                    findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Save)->setText(msg("&Replace…"));
            },
            Qt::QueuedConnection);
    }

    void accept() override {
        if (choosesFolder())
            done(Accepted);
        else
            QFileDialog::accept();
    }

private:
    bool choosesFolder() const {
        const QString name = m_name->text();
        const QString path = typedPath(*this);
        const bool leadsOn = name.isEmpty() || name.endsWith('/') || name.endsWith('.');
        // Another folder may have been clicked since the name was typed.
        return !leadsOn && isReplaceable(path) && selectedFiles().contains(path);
    }

    bool isReplaceable(const QString& path) const {
        const QDir folder(path);
        if (selectedNameFilter() != m_folderFilter || !folder.exists())
            return false;
        return folder.isEmpty() ||
               !folder.entryList({"config.json", "model_index.json", "*.safetensors"}, QDir::Files).isEmpty();
    }

    QString m_folderFilter;
    QLineEdit* m_name = nullptr;
};

QString extensionOf(const QString& filter) {
    static const QRegularExpression pattern(R"(\(\*(\.\w+))");
    return pattern.match(filter).captured(1);
}

} // namespace

QCoro::Task<QStringList> askOpenPaths(QWidget* parent, QString title, QFileDialog::FileMode mode, QString filter) {
    QStringList recent = settings::recentPaths();
    recent.removeIf([](const QString& path) { return !QDir::isAbsolutePath(path) || stores::isManaged(path); });
    QFileDialog* dialog =
        fileDialog(parent, title, recent.isEmpty() ? QString() : QFileInfo(recent.front()).absolutePath());
    dialog->setFileMode(mode);
    if (mode != QFileDialog::Directory)
        dialog->setNameFilters(
            {filter.isEmpty() ? msg("Models and voices (*.gguf *.safetensors *.npy *.index*.json)") : filter,
             msg("All files (*)")});
    const bool isAccepted = co_await runDialog(dialog) == QDialog::Accepted;
    QStringList paths = isAccepted ? dialog->selectedFiles() : QStringList();
    if (paths.size() > 1 && mode != QFileDialog::ExistingFiles && dialog->findChild<QLineEdit*>("fileNameEdit"))
        paths = {typedPath(*dialog)};
    co_return paths;
}

QCoro::Task<QString> askOpenPath(QWidget* parent, QString title, QString filter) {
    auto asking = askOpenPaths(parent, title, QFileDialog::ExistingFile, filter);
    const QStringList paths = co_await asking;
    co_return paths.value(0);
}

SaveRequest reportRequest(const QString& suggestedPath) {
    return {msg("Save the report"),
            suggestedPath,
            {msg("Markdown, for a model card (*.md)"), msg("Web page with charts (*.html)"), msg("JSON (*.json)")}};
}

QCoro::Task<QString> askSavePath(QWidget* parent, SaveRequest request) {
    QFileDialog* dialog = request.folderFilter.isEmpty()
                              ? fileDialog(parent, request.title, QFileInfo(request.suggestedPath).absolutePath())
                              : new SaveFolderDialog(parent, request);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setOption(QFileDialog::DontConfirmOverwrite, !request.confirmsOverwrite);
    dialog->setNameFilters(request.filters);
    dialog->selectFile(fileNameOf(request.suggestedPath));
    const int result = co_await runDialog(dialog);
    if (result != QDialog::Accepted || dialog->selectedFiles().isEmpty())
        co_return QString();

    const QString typed = request.folderFilter.isEmpty() ? dialog->selectedFiles().front() : typedPath(*dialog);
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
