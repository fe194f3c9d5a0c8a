#include "ui/voices/library_list.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/message_list.h"
#include "ui/widgets/sidebar_entry.h"

#include <QBoxLayout>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>

namespace ws {
namespace {

enum ItemRole : uint16_t { NameRole = Qt::UserRole, CaptionsRole, StatusRole, StatusIconRole };

class VoiceDelegate : public QStyledItemDelegate {
public:
    explicit VoiceDelegate(QListWidget* list) : QStyledItemDelegate(list), m_list(*list) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const auto captions = static_cast<int>(index.data(CaptionsRole).toStringList().size());
        return {0, option.fontMetrics.height() + (captions + statusLines(index)) * small().height() + 16};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        // The selection colour means "shown" in the list above, so here it needs the focus.
        QStyleOptionViewItem look = option;
        look.state.setFlag(QStyle::State_Selected, option.state.testFlag(QStyle::State_Selected) && m_list.hasFocus());
        look.state.setFlag(QStyle::State_MouseOver,
                           option.state.testAnyFlags(QStyle::State_Selected | QStyle::State_MouseOver));
        const QRect box = paintEntryBox(*painter, look);
        index.data(Qt::DecorationRole).value<QIcon>().paint(painter, QRect(box.left() + 7, box.top() + 6, 20, 20));

        QRect text = box.adjusted(textIndent, 6, -6, -4);
        const auto paintLine = [&](const QString& line, Qt::TextElideMode mode) {
            painter->drawText(text, Qt::AlignTop, painter->fontMetrics().elidedText(line, mode, text.width()));
            text.setTop(text.top() + painter->fontMetrics().height());
        };
        painter->setPen(ink(Ink::Text));
        paintLine(index.data().toString(), Qt::ElideMiddle);
        painter->setFont(scaledFont(smallScale));
        painter->setPen(ink(Ink::Muted));
        for (const QString& caption : index.data(CaptionsRole).toStringList())
            paintLine(caption, Qt::ElideRight);

        const int side = small().height();
        text.adjust(0, 2, 0, 0);
        index.data(StatusIconRole).value<QIcon>().paint(painter, QRect(text.topLeft(), QSize(side - 1, side)));
        text.setLeft(text.left() + side + 3);
        text.setHeight(statusLines(index) * side);
        painter->setPen(ink(Ink::Text));
        painter->drawText(text, Qt::TextWordWrap, statusOf(index));
        painter->restore();
    }

private:
    static constexpr double smallScale = 0.88;
    static constexpr int textIndent = 34;
    static constexpr int mostStatusLines = 3;

    static QFontMetrics small() { return QFontMetrics(scaledFont(smallScale)); }
    int statusWidth() const { return m_list.viewport()->width() - textIndent - small().height() - 21; }

    int linesOf(const QString& text) const {
        const int height = small().boundingRect(0, 0, statusWidth(), 0, Qt::TextWordWrap, text).height();
        return text.isEmpty() ? 0 : qRound(static_cast<double>(height) / small().height());
    }

    /// The tool tip has all of it.
    QString statusOf(const QModelIndex& index) const {
        QString text = breakable(index.data(StatusRole).toString()).replace(" × ", "\u00A0×\u00A0");
        for (int room = mostStatusLines * statusWidth(); room > 0 && linesOf(text) > mostStatusLines; room -= 20)
            text = small().elidedText(text, Qt::ElideRight, room);
        return text;
    }

    int statusLines(const QModelIndex& index) const { return linesOf(statusOf(index)); }

    const QListWidget& m_list;
};

void setStatus(QListWidgetItem& item, Message::Kind kind, const QString& text) {
    item.setData(StatusRole, text);
    item.setData(StatusIconRole, iconOf(kind));
}

/// `fit` may be null.
QListWidgetItem* itemFor(const LibraryVoice& voice, const VoiceFit* fit) {
    const bool isDelta = voice.voice && voice.voice->isDelta;
    auto* item = new QListWidgetItem(icon(isDelta ? "delta" : "voice", voice.voice ? Ink::Muted : Ink::Disabled),
                                     displayText(voice.name.toStdString()));
    item->setData(NameRole, voice.name);
    QStringList details{item->text()};
    if (!voice.voice) {
        item->setFlags(item->flags() & ~Qt::ItemIsDragEnabled);
        setStatus(*item, Message::Kind::Error, msg("Damaged: %1", voice.fault));
        details << voice.fault;
    } else {
        QStringList captions{msg("%1 · %2 · %3", msg(voice.kind), formatList(voice.types, 2), voice.shapeText())};
        details << captions.front() + " · " + formatBytes(voice.fileBytes);
        if (voice.voice->model->adapter) {
            if (!voice.base.isEmpty())
                captions << voice.sourceText();
        } else if (!voice.source.isEmpty()) {
            captions << msg("from %1", voice.source);
            details << msg("From %1", voice.sourceText());
        }
        item->setData(CaptionsRole, captions);
        if (fit) {
            constexpr std::array kinds{Message::Kind::Success, Message::Kind::Warning, Message::Kind::Error};
            setStatus(*item, kinds[static_cast<size_t>(fit->verdict)], fit->summary);
            details += fit->reasons.isEmpty() ? QStringList{fit->summary} : fit->reasons.mid(0, 5);
        }
    }
    item->setToolTip(plainToolTip(details.join('\n')));
    item->setData(Qt::AccessibleDescriptionRole, details.mid(1).join(' '));
    return item;
}

} // namespace

LibraryList::LibraryList(const LibraryWatch& library) : m_library(library) {
    setObjectName("library");
    setAccessibleName(tr("Voice library"));
    setItemDelegate(new VoiceDelegate(this));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollMode(ScrollPerPixel);
    setResizeMode(Adjust);
    setWordWrap(true);
    setMouseTracking(true);
    setDragDropMode(DragOnly);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    connect(&library, &LibraryWatch::changed, this, &LibraryList::rebuild);
}

const LibraryVoice* LibraryList::currentVoice() const {
    const QList<QListWidgetItem*> selected = selectedItems();
    const auto found = std::ranges::find(m_library.voices(),
                                         selected.isEmpty() ? QString() : selected.front()->data(NameRole).toString(),
                                         &LibraryVoice::name);
    return found == m_library.voices().end() ? nullptr : &*found;
}

void LibraryList::select(const QString& name) {
    m_awaited = name;
    rebuild();
}

void LibraryList::rebuild() {
    const QString chosen = currentVoice() ? currentVoice()->name : QString();
    const bool isChosenInView = currentItem() && viewport()->rect().intersects(visualItemRect(currentItem()));
    const int scrolled = verticalScrollBar()->value();
    const std::vector<LibraryVoice>& voices = m_library.voices();
    clear();
    QListWidgetItem* awaited = nullptr;
    for (size_t position = 0; position < voices.size(); ++position) {
        QListWidgetItem* entry =
            itemFor(voices[position], m_library.fits().empty() ? nullptr : &m_library.fits()[position]);
        addItem(entry);
        if (voices[position].name == chosen)
            setCurrentItem(entry);
        if (voices[position].name == m_awaited)
            awaited = entry;
    }
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    if (awaited) {
        m_awaited.clear();
        setCurrentItem(awaited);
    }
    // The verdicts come later, and push the entries down.
    if (currentItem() && (awaited || isChosenInView))
        scrollToItem(currentItem());
}

void LibraryList::startDrag(Qt::DropActions /*actions*/) {
    const LibraryVoice* voice = currentVoice();
    if (!voice || voice->path.isEmpty())
        return;
    auto* file = new QMimeData;
    file->setUrls({QUrl::fromLocalFile(voice->path)});
    dragAsCopy(file, displayText(voice->name.toStdString()), *window());
}

void LibraryList::paintEvent(QPaintEvent* event) {
    QListWidget::paintEvent(event);
    if (count() > 0)
        return;
    QPainter painter(viewport());
    painter.setFont(scaledFont(0.92));
    painter.setPen(ink(Ink::Muted));
    painter.drawText(
        viewport()->rect().adjusted(14, 2, -10, 0), Qt::TextWordWrap,
        m_library.fault().isEmpty()
            ? tr("Drop a LoRA or another voice here to keep it. Of a whole model, the output head is kept.")
            : m_library.fault());
}

QWidget* makeLibraryPanel(LibraryList* list, QWidget* addButton) {
    QLabel* title = plainLabel(msg("VOICE LIBRARY"), LabelStyle::Muted);
    title->setFont(scaledFont(0.82, QFont::DemiBold));
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(14, 6, 6, 0);
    heading->addWidget(title, 1);
    heading->addWidget(addButton);
    auto* panel = new QWidget;
    auto* rows = new QVBoxLayout(panel);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(heading);
    rows->addWidget(list, 1);
    return panel;
}

} // namespace ws
