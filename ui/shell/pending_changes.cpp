#include "ui/shell/pending_changes.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/cell_delegate.h"
#include "ui/widgets/controls.h"

#include <QShortcut>

namespace ws {
namespace {

/// The selected row is the state that is shown, and those after it are undone.
class StepDelegate : public CellDelegate {
public:
    explicit StepDelegate(QUndoView* view) : CellDelegate(view), m_view(view) {}

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        CellDelegate::initStyleOption(option, index);
        const QUndoStack* stack = m_view->stack();
        if (!stack)
            return;
        const bool isUndone = index.row() > stack->index();
        if (index.row() > 0 && index.row() == stack->cleanIndex())
            option->text = msg("%1 (on disk)", option->text);
        else if (isUndone)
            option->text = msg("%1 (undone)", option->text);
        if (isUndone)
            option->palette.setColor(QPalette::Text, ink(Ink::Muted));
    }

private:
    QUndoView* m_view;
};

} // namespace

PendingChanges::PendingChanges() {
    setObjectName("pendingChanges");
    setProperty("link", true);
    connect(this, &QPushButton::clicked, this, &PendingChanges::showList);

    m_steps->setObjectName("changeList");
    m_steps->setAccessibleName(tr("Pending changes"));
    m_steps->setItemDelegate(new StepDelegate(m_steps));
    m_steps->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_steps->setTextElideMode(Qt::ElideMiddle);
    m_popup->setObjectName("popup");
    new QShortcut({Qt::Key_Return}, m_popup, [this] { m_popup->close(); });
    auto* rows = new QVBoxLayout(m_popup);
    rows->setContentsMargins(10, 10, 10, 8);
    rows->addWidget(m_steps);
    rows->addWidget(
        plainLabel(tr("Choose a step to go back or forth. Nothing is written until you export."), LabelStyle::Muted));
}

void PendingChanges::setDocument(Document* document) {
    QUndoStack* stack = document ? &document->undoStack() : nullptr;
    if (stack != m_steps->stack()) {
        m_popup->close();
        m_steps->setStack(stack);
    }
    const QString start =
        !stack || stack->cleanIndex() == 0 ? tr("The file on disk") : tr("The model as it was opened");
    if (start != m_steps->emptyLabel())
        m_steps->setEmptyLabel(start);

    const qsizetype count = document ? document->changes().size() : 0;
    setText(count == 0 ? tr("No pending changes")
                       : counted(static_cast<uint64_t>(count), "● %1 pending change", "● %1 pending changes"));
    setEnabled(stack && stack->count() > 0);
    setVisible(document != nullptr);
}

void PendingChanges::showList() {
    constexpr int mostRows = 12;
    m_steps->setFixedSize(72 * fontMetrics().horizontalAdvance('0'),
                          std::min(m_steps->model()->rowCount(), mostRows) * m_steps->sizeHintForRow(0) + 4);
    m_popup->layout()->activate();
    m_popup->adjustSize();
    m_popup->move(mapToGlobal(QPoint(0, -m_popup->height() - 4)));
    m_popup->show();
    m_steps->setFocus();
}

} // namespace ws
