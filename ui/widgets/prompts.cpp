#include "ui/widgets/prompts.h"

#include "core/base/text.h"
#include "ui/style/theme.h"

#include <QCoroSignal>
#include <QInputDialog>
#include <QListView>
#include <QMessageBox>
#include <QPushButton>

namespace ws {
namespace {

QMessageBox* messageBox(QWidget* parent, const QIcon& picture, const QString& title, const QString& text) {
    constexpr qsizetype longest = 1500;
    constexpr qsizetype mostLines = 14;
    const QString start = text.left(longest).section('\n', 0, mostLines - 1);
    auto* box = new QMessageBox(parent->window());
    box->setIconPixmap(picture.pixmap(QSize(36, 36), box->devicePixelRatio()));
    box->setWindowTitle(displayText(title.toStdString()));
    // The informative text of a message box cannot be kept from being read as HTML, so all goes in the main one.
    box->setTextFormat(Qt::PlainText);
    box->setTextInteractionFlags(Qt::TextSelectableByMouse);
    box->setText(displayLines((start == text ? text : start + "…").toStdString()));
    if (start != text)
        box->setDetailedText(text);
    return box;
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

QCoro::Task<int> askChoice(QWidget* parent, QString title, QString text, QStringList items, QString yesLabel) {
    auto* dialog = new QInputDialog(parent->window());
    dialog->setWindowTitle(title);
    dialog->setLabelText(text);
    dialog->setOkButtonText(yesLabel);
    dialog->setOption(QInputDialog::UseListViewForComboBoxItems);
    dialog->setComboBoxItems(items);
    dialog->findChild<QListView*>()->setCurrentIndex(dialog->findChild<QListView*>()->model()->index(0, 0));
    dialog->resize(70 * dialog->fontMetrics().horizontalAdvance('0'), 22 * dialog->fontMetrics().height());
    const int answer = co_await runDialog(dialog);
    co_return answer == QDialog::Accepted ? dialog->findChild<QListView*>()->currentIndex().row() : -1;
}

} // namespace ws
