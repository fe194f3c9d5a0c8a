#include "ui/shell/sidebar.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/sidebar_entry.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>

namespace ws {
namespace {

enum SidebarRole : uint16_t { IdRole = Qt::UserRole, CaptionRole, UnsavedRole, HintRole };

class ItemDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const int lines = index.data(IdRole).isValid() ? 2 : index.data(HintRole).toBool() ? 3 : 1;
        return {0, lines * option.fontMetrics.height() + (lines == 1 ? 20 : 14)};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        if (index.data(IdRole).isValid()) {
            paintDocument(*painter, option, index);
        } else {
            const bool isHint = index.data(HintRole).toBool();
            painter->setFont(isHint ? scaledFont(0.92) : scaledFont(0.82, QFont::DemiBold));
            painter->setPen(ink(Ink::Muted));
            painter->drawText(option.rect.adjusted(14, 2, -10, -5),
                              Qt::TextWordWrap | (isHint ? Qt::AlignTop : Qt::AlignBottom), index.data().toString());
        }
        painter->restore();
    }

private:
    static void paintDocument(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index) {
        const QRect box = paintEntryBox(painter, option);
        index.data(Qt::DecorationRole)
            .value<QIcon>()
            .paint(&painter, QRect(box.left() + 7, box.center().y() - 9, 20, 20));

        QRect text = box.adjusted(34, 5, -6, -5);
        if (index.data(UnsavedRole).toBool()) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(ink(Ink::Accent));
            painter.drawEllipse(QPointF(box.right() - 10, box.center().y() + 1), 4, 4);
            text.adjust(0, 0, -12, 0);
        }
        painter.setPen(ink(Ink::Text));
        painter.drawText(text, Qt::AlignTop,
                         option.fontMetrics.elidedText(index.data().toString(), Qt::ElideMiddle, text.width()));
        painter.setFont(scaledFont(0.88));
        painter.setPen(ink(Ink::Muted));
        painter.drawText(
            text, Qt::AlignBottom,
            painter.fontMetrics().elidedText(index.data(CaptionRole).toString(), Qt::ElideRight, text.width()));
    }
};

} // namespace

Sidebar::Sidebar(Workspace& workspace) : m_workspace(workspace) {
    setObjectName("sidebar");
    setAccessibleName(tr("Open models and voices"));
    setItemDelegate(new ItemDelegate(this));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(170);
    setMouseTracking(true);
    setDragDropMode(DragOnly);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    connect(&workspace, &Workspace::changed, this, &Sidebar::rebuild);
    rebuild();
    connect(this, &QListWidget::currentItemChanged, this, [this] {
        if (!m_isPressed)
            QMetaObject::invokeMethod(this, &Sidebar::showCurrentItem, Qt::QueuedConnection);
    });
}

Document* Sidebar::documentOf(const QListWidgetItem* item) const {
    return item ? m_workspace.find(item->data(IdRole).toULongLong()) : nullptr;
}

Document* Sidebar::documentAt(QPoint point) const {
    return documentOf(itemAt(point));
}

QRect Sidebar::rectOf(const Document& document) const {
    for (int row = 0; row < count(); ++row) {
        if (documentOf(item(row)) == &document)
            return visualItemRect(item(row));
    }
    return {};
}

void Sidebar::showCurrentItem() {
    if (Document* document = documentOf(currentItem()))
        m_workspace.setCurrent(document);
}

int Sidebar::wantedHeight() const {
    return visualItemRect(item(count() - 1)).bottom() - visualItemRect(item(0)).top() + 12;
}

// A list without a current row takes its first when it gets the focus, which would leave the welcome page.
void Sidebar::focusInEvent(QFocusEvent* event) {
    if (m_workspace.current())
        QListWidget::focusInEvent(event);
}

// A press may start a drag onto the model that is shown, so the pages change only on release.
void Sidebar::mousePressEvent(QMouseEvent* event) {
    if (!documentAt(event->pos()))
        return;
    m_isPressed = event->button() == Qt::LeftButton;
    QListWidget::mousePressEvent(event);
}

void Sidebar::mouseMoveEvent(QMouseEvent* event) {
    if (m_isPressed || event->buttons() == Qt::NoButton)
        QListWidget::mouseMoveEvent(event);
}

void Sidebar::mouseReleaseEvent(QMouseEvent* event) {
    QListWidget::mouseReleaseEvent(event);
    if (std::exchange(m_isPressed, false))
        showCurrentItem();
}

void Sidebar::startDrag(Qt::DropActions /*actions*/) {
    Document* dragged = documentOf(currentItem());
    m_isPressed = false;
    rebuild();
    if (dragged)
        Q_EMIT dragStarted(dragged);
}

void Sidebar::rebuild() {
    QSignalBlocker quiet(this);
    const int countBefore = count();
    const int scrolled = verticalScrollBar()->value();
    clear();
    addSection(tr("MODELS"), false, tr("Open a model to cast a voice onto."));
    if (std::ranges::any_of(m_workspace.documents(), [](const Document* open) { return open->snapshot()->isVoice; }))
        addSection(tr("OPEN VOICES"), true, {});
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    if (const quint64 id = m_workspace.current() ? m_workspace.current()->id() : 0; std::exchange(m_shownId, id) != id)
        scrollToItem(currentItem());
    quiet.unblock();
    if (count() > countBefore)
        Q_EMIT grew();
}

void Sidebar::addSection(const QString& title, bool ofVoices, const QString& hint) {
    (new QListWidgetItem(title, this))->setFlags(Qt::NoItemFlags);
    const int start = count();
    for (Document* document : m_workspace.documents()) {
        const Snapshot& snapshot = *document->snapshot();
        if (snapshot.isVoice != ofVoices)
            continue;
        const bool isCurrent = document == m_workspace.current();
        auto* entry = new QListWidgetItem(icon(snapshot.isDelta ? "delta"
                                               : ofVoices       ? "voice"
                                                                : "model",
                                               isCurrent ? Ink::Accent : Ink::Muted),
                                          document->title(), this);
        entry->setData(IdRole, document->id());
        const QString caption =
            document->whyStale().isEmpty() ? snapshot.caption() : tr("Changed on disk since opening");
        entry->setData(CaptionRole, caption);
        entry->setData(UnsavedRole, document->hasUnsavedChanges());
        entry->setData(Qt::AccessibleDescriptionRole,
                       document->hasUnsavedChanges() ? tr("%1, with pending changes").arg(caption) : caption);
        entry->setToolTip(plainToolTip(displayPath(snapshot.model->path)));
        if (isCurrent)
            setCurrentItem(entry);
    }
    if (count() == start) {
        auto* empty = new QListWidgetItem(hint, this);
        empty->setFlags(Qt::NoItemFlags);
        empty->setData(HintRole, true);
    }
}

} // namespace ws
