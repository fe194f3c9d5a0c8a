#include "ui/widgets/data_table.h"

#include "ui/style/theme.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QPainter>
#include <QTimer>

namespace ws {
namespace {

constexpr auto changesProperty = "includesChanges";

} // namespace

void setIncludesChanges(QWidget& container, bool includesChanges) {
    container.setProperty(changesProperty, includesChanges);
}

DataTable::DataTable(const QString& name) {
    setAccessibleName(name);
    setFrameShape(QFrame::NoFrame);
    setItemDelegate(new CellDelegate(this));
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setRootIsDecorated(false);
    setTextElideMode(Qt::ElideMiddle);
    setSelectionMode(ExtendedSelection);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    // The delegate paints the selection, so that badges and muted text keep their colours.
    QPalette unlit;
    unlit.setColor(QPalette::Highlight, Qt::transparent);
    setPalette(unlit);

    QAction* copy = addAction(tr("&Copy"), QKeySequence::Copy, this, &DataTable::copySelection);
    copy->setShortcutContext(Qt::WidgetShortcut);
    addAction(tr("Save &as CSV…"), this, [this] { saveCsv(); });
}

void DataTable::setSelectionModel(QItemSelectionModel* selection) {
    QTreeView::setSelectionModel(selection);
    // To paint a title the header asks whether its whole column is selected, which visits every selected row.
    header()->setSelectionModel(new QItemSelectionModel(selection->model(), selection));
}

void DataTable::gather(TableText text, const std::function<void(const QString&)>& deliver) {
    static constexpr std::chrono::milliseconds moment(15);
    if (text.writeUntil(moment)) {
        deliver(text.finish());
        return;
    }
    auto* timer = new QTimer(this);
    const auto stop = [this, timer] {
        model()->disconnect(timer);
        timer->stop();
        timer->deleteLater();
        viewport()->unsetCursor();
    };
    const auto giveUp = [this, stop] {
        stop();
        showError(this, tr("Cannot copy the table"),
                  tr("The table changed while its rows were being read. Try again."));
    };
    connect(model(), &QAbstractItemModel::modelAboutToBeReset, timer, giveUp);
    connect(model(), &QAbstractItemModel::layoutAboutToBeChanged, timer, giveUp);
    connect(model(), &QAbstractItemModel::rowsAboutToBeRemoved, timer, giveUp);
    connect(timer, &QTimer::timeout, timer, [text = std::move(text), stop, deliver]() mutable {
        if (text.writeUntil(moment)) {
            stop();
            deliver(text.finish());
        }
    });
    viewport()->setCursor(Qt::BusyCursor);
    timer->start(0);
}

void DataTable::copySelection() {
    gather(TableText::tabSeparated(selectionModel()->selection()),
           [](const QString& text) { QApplication::clipboard()->setText(text); });
}

QCoro::Task<> DataTable::saveCsv() {
    const QPointer self(this);
    const QString name = accessibleName().toLower().replace(' ', '-') + ".csv";
    const SaveRequest request{tr("Save as CSV"), QDir::home().filePath(name), {tr("CSV file (*.csv)")}};
    auto asking = askSavePath(this, request);
    const QString path = co_await asking;
    if (!self || path.isEmpty())
        co_return;
    gather(csv(), [this, path, title = request.title](const QString& text) {
        writeInBackground(this, title, path, [text] { return text.toStdString(); });
    });
}

QToolButton* DataTable::makeSaveButton() {
    QToolButton* button = iconButton("save", tr("Save as CSV"));
    connect(button, &QToolButton::clicked, this, [this] { saveCsv(); });
    return button;
}

void DataTable::setEmptyText(const QString& text) {
    m_emptyText = text;
    viewport()->update();
}

void DataTable::continueFrom(QWidget& field) {
    QAction* down = field.addAction(QString(), Qt::Key_Down, this, [this] {
        if (!selectionModel()->hasSelection())
            setCurrentIndex(model()->index(0, 0));
        setFocus();
    });
    down->setShortcutContext(Qt::WidgetShortcut);
}

void DataTable::setColumnWidths(const QList<int>& characters) {
    header()->setStretchLastSection(false);
    for (int column = 0; column < characters.size(); ++column) {
        header()->setSectionResizeMode(column,
                                       characters[column] == 0 ? QHeaderView::Stretch : QHeaderView::Interactive);
        if (characters[column] > 0)
            setColumnCharacters(column, characters[column]);
    }
}

void DataTable::setColumnCharacters(int column, int characters) {
    setColumnWidth(column, characters * fontMetrics().horizontalAdvance('0') + 16);
}

TableText DataTable::csv() const {
    const QWidget* container = this;
    while (container && !container->property(changesProperty).isValid())
        container = container->parentWidget();
    const bool includesChanges = container && container->property(changesProperty).toBool();
    return TableText::csvOf(*model(), includesChanges ? tr(" (with pending changes)") : QString());
}

void DataTable::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (model() && model()->rowCount() > 0)
        return;
    QPainter painter(viewport());
    painter.setPen(ink(Ink::Muted));
    painter.drawText(viewport()->rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
}

void DataTable::resizeEvent(QResizeEvent* event) {
    for (const auto& [column, characters] : std::as_const(m_spareColumns).asKeyValueRange())
        setColumnHidden(column, width() < characters * fontMetrics().horizontalAdvance('0'));
    QTreeView::resizeEvent(event);
}

void DataTable::drawBranches(QPainter* painter, const QRect& rect, const QModelIndex& index) const {
    if (selectionModel()->isSelected(index))
        painter->fillRect(rect, ink(Ink::Selection));
    if (!model()->hasChildren(index))
        return;
    painter->save();
    painter->translate(rect.right() - 6, rect.center().y() + 1);
    painter->rotate(isExpanded(index) ? 0 : -90);
    icon("chevron", Ink::Muted).paint(painter, QRect(-8, -8, 16, 16));
    painter->restore();
}

} // namespace ws
