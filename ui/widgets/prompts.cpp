#include "ui/widgets/prompts.h"

#include "core/io/output_file.h"
#include "ui/document/background.h"
#include "ui/document/settings.h"
#include "ui/style/theme.h"

#include <QCoroSignal>
#include <QMessageBox>
#include <QPointer>
#include <QPushButton>
#include <QRegularExpression>

namespace ws {
namespace {

QMessageBox* messageBox(QWidget* parent, const QIcon& picture, const QString& title, const QString& text) {
    constexpr qsizetype longest = 1500;
    auto* box = new QMessageBox(parent->window());
    box->setIconPixmap(picture.pixmap(QSize(36, 36), box->devicePixelRatio()));
    box->setWindowTitle(displayText(title.toStdString()));
    // The informative text of a message box cannot be kept from being read as HTML, so all goes in the main one.
    box->setTextFormat(Qt::PlainText);
    box->setTextInteractionFlags(Qt::TextSelectableByMouse);
    box->setText(displayLines((text.size() > longest ? text.left(longest) + "…" : text).toStdString()));
    if (text.size() > longest)
        box->setDetailedText(text);
    return box;
}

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

void writeSmallFile(const QString& path, const QByteArray& bytes) {
    OutputFile file(QFileInfo(path).absolutePath(), path, static_cast<uint64_t>(bytes.size()));
    file.write(0, bytesOf({bytes.constData(), static_cast<size_t>(bytes.size())}));
    file.sync();
    file.publish(path);
}

} // namespace

QCoro::Task<int> runDialog(QDialog* dialog) {
    dialog->open();
    const int result = co_await qCoro(dialog, &QDialog::finished);
    dialog->deleteLater();
    co_return result;
}

void showError(QWidget* parent, const QString& title, const QString& message) {
    QMessageBox* box = messageBox(parent, icon("error", Ink::Danger), title, message);
    box->addButton(QMessageBox::Ok);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

QCoro::Task<bool> confirm(QWidget* parent, QString title, QString text, QString yesLabel) {
    QMessageBox* box = messageBox(parent, icon("question", Ink::Warning), title, text);
    box->setStandardButtons(QMessageBox::Yes | QMessageBox::Cancel);
    box->button(QMessageBox::Yes)->setText(yesLabel);
    box->setDefaultButton(QMessageBox::Cancel);
    co_return co_await runDialog(box) == QMessageBox::Yes;
}

QCoro::Task<QStringList> askOpenPaths(QWidget* parent, QString title, QFileDialog::FileMode mode) {
    const QStringList recent = settings::recentPaths();
    QFileDialog* dialog =
        fileDialog(parent, title, recent.isEmpty() ? QString() : QFileInfo(recent.front()).absolutePath());
    dialog->setFileMode(mode);
    if (mode != QFileDialog::Directory)
        dialog->setNameFilters(
            {msg("Models and voices (*.gguf *.safetensors *.npy *.index*.json)"), msg("All files (*)")});
    const bool isAccepted = co_await runDialog(dialog) == QDialog::Accepted;
    co_return isAccepted ? dialog->selectedFiles() : QStringList();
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

QCoro::Task<> saveFileAs(QWidget* parent, SaveRequest request, std::function<QByteArray(const QString&)> render) {
    const QPointer owner(parent);
    auto asking = askSavePath(parent, request);
    const QString path = co_await asking;
    if (!owner || path.isEmpty())
        co_return;
    const auto writing = inBackground([path, bytes = render(path)] { writeSmallFile(path, bytes); });
    const Result<void> written = co_await writing;
    if (owner && !written)
        showError(owner, request.title, written.error().message());
}

} // namespace ws
