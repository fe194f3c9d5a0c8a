#include "ui/shell/drop_controller.h"

#include "core/formats/gguf/projector_files.h"
#include "core/voices/library.h"
#include "ui/widgets/sidebar_entry.h"

#include <QDropEvent>

namespace ws {
namespace {

using Zone = DropOverlay::Zone;

/// Each action has one place on every page: casting on the left, and comparing above opening on the right.
QRect placeOf(Zone::Action action, const QRect& room) {
    constexpr int overlap = 8;
    QRect place = room;
    const int divide = room.left() + room.width() * 70 / 100;
    if (action == Zone::Action::Cast) {
        place.setRight(divide);
        return place;
    }
    place.setLeft(divide - overlap);
    if (action == Zone::Action::Compare)
        place.setBottom(room.center().y() + overlap / 2);
    else
        place.setTop(room.center().y() - overlap / 2);
    return place;
}

QStringList localPaths(const QMimeData& data) {
    QStringList paths;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile())
            paths << url.toLocalFile();
    }
    return paths;
}

} // namespace

DropController::DropController(QMainWindow& window, Workspace& workspace, Sidebar& sidebar, LibraryList& library,
                               ModelView& view)
    : QObject(&window),
      m_window(window),
      m_workspace(workspace),
      m_sidebar(sidebar),
      m_library(library),
      m_view(view),
      m_overlay(new DropOverlay(&window)) {
    window.setAcceptDrops(true);
    window.installEventFilter(this);
    connect(&sidebar, &Sidebar::dragStarted, this, [this](Document* document) { startDrag(*document, {}); });
    connect(&view.tensorsPage(), &TensorsPage::dragStarted, this, [this] {
        if (m_view.tensorsPage().hasSelection())
            startDrag(*m_workspace.current(), m_view.tensorsPage().selectedNames());
    });

    // Lingering on a model in the sidebar shows it, so that rows of one model can be dropped on a row of another.
    m_lingerTimer.setSingleShot(true);
    m_lingerTimer.setInterval(800);
    connect(&m_lingerTimer, &QTimer::timeout, this, [this] {
        if (m_lingeredOn)
            m_workspace.setCurrent(m_lingeredOn);
    });
}

void DropController::startDrag(const Document& document, std::vector<std::string> names) {
    const QString label = names.empty()       ? document.title()
                          : names.size() == 1 ? displayText(names.front())
                                              : msg("%1 tensors", names.size());
    dragAsCopy(DraggedTensors{document.id(), std::move(names)}.toMimeData(), label, m_window);
}

bool DropController::eventFilter(QObject* /*watched*/, QEvent* event) {
    switch (event->type()) {
    case QEvent::DragEnter:
    case QEvent::DragMove:
        hover(*static_cast<QDragMoveEvent*>(event));
        return true;
    case QEvent::DragLeave:
        endHover();
        return true;
    case QEvent::Drop:
        drop(*static_cast<QDropEvent*>(event));
        return true;
    default:
        return false;
    }
}

QRect DropController::inWindow(const QWidget& widget, const QRect& rect) const {
    return {widget.mapTo(&m_window, rect.topLeft()), rect.size()};
}

// A file is not opened while it hovers, so its name has to tell.
bool DropController::carriesProjector(const QMimeData& data) const {
    if (const auto dragged = DraggedTensors::from(&data)) {
        const Document* source = m_workspace.find(dragged->documentId);
        return source && dragged->names.empty() && isProjectorFile(source->model());
    }
    const QStringList paths = localPaths(data);
    return paths.size() == 1 && gguf::isProjectorName(fileNameOf(paths.front())) &&
           paths.front().endsWith(".gguf", Qt::CaseInsensitive);
}

// An mmproj file is neither a voice for a language model nor its reference, but its other half.
void DropController::turnIntoPairing(Aim& aim) const {
    using Side = Document::Side;
    Document* current = m_workspace.current();
    const bool pairsModel = current && current->takesProjector(Side::Model);
    const bool pairsReference =
        current && current->takesProjector(Side::Reference) && !isProjectorFile(current->model());
    DropOverlay::Picture& picture = aim.picture;
    for (Zone& zone : picture.zones) {
        if (zone.action == Zone::Action::Cast && pairsModel) {
            zone = {zone.action, "add", tr("Pair with this model"), tr("As its mmproj file, in Audit and Compare"),
                    zone.rect};
            picture.window = {};
            if (!aim.tensor.empty()) {
                picture.active = zone.rect;
                picture.tag.clear();
            }
        } else if (zone.action == Zone::Action::Compare && pairsReference) {
            zone = {zone.action, "add", tr("Pair with the reference"), tr("As its mmproj file"), zone.rect};
        }
    }
    if (aim.castOnto && aim.castOnto->takesProjector(Side::Model)) {
        aim.pairWith = std::exchange(aim.castOnto, nullptr);
        if (!picture.tag.isEmpty())
            picture.tag = tr("Pair with this model");
    } else if (aim.compares && pairsReference) {
        aim.compares = false;
        aim.pairWith = current;
        aim.pairedSide = Side::Reference;
    }
}

DropController::Aim DropController::aimOf(const QDropEvent& event) const {
    Aim aim = plainAimOf(event);
    if (carriesProjector(*event.mimeData()))
        turnIntoPairing(aim);
    return aim;
}

DropController::Aim DropController::plainAimOf(const QDropEvent& event) const {
    const QPoint point = event.position().toPoint();
    const qsizetype files = localPaths(*event.mimeData()).size();
    const auto dragged = DraggedTensors::from(event.mimeData());
    const auto canCastOnto = [&](const Document* document) {
        return document && (dragged ? dragged->documentId != document->id() : files == 1);
    };

    Aim aim;
    aimAtPages(aim, point, canCastOnto(m_workspace.current()) ? m_workspace.current() : nullptr,
               !dragged || dragged->names.empty(), files > 0);
    if (const QRect shelf = inWindow(m_library, m_library.rect()); m_library.isVisible() && shelf.contains(point)) {
        aim.keeps = !localPaths(*event.mimeData()).value(0).startsWith(library::folder() + '/');
        if (aim.keeps) {
            aim.picture.active = shelf.adjusted(2, 0, -2, -4);
            aim.picture.tag = tr("Add to the library");
        }
        return aim;
    }
    if (!m_sidebar.isVisible() || !inWindow(m_sidebar, m_sidebar.rect()).contains(point))
        return aim;
    Document* entry = m_sidebar.documentAt(m_sidebar.viewport()->mapFrom(&m_window, point));
    if (canCastOnto(entry) && !entry->snapshot()->isVoice) {
        aim.castOnto = entry;
        aim.picture.active = inWindow(*m_sidebar.viewport(), m_sidebar.rectOf(*entry).adjusted(4, 0, -4, 0));
        aim.picture.tag = tr("Cast onto this model");
    } else if (files > 0) {
        aim.opens = true;
        aim.picture.active = std::ranges::find(aim.picture.zones, Zone::Action::Open, &Zone::action)->rect;
    }
    return aim;
}

std::vector<Zone> DropController::zonesFor(const Document* shown, bool canCompare, bool canOpen,
                                           const QRect& room) const {
    std::vector<Zone> zones;
    if (shown) {
        zones.push_back(
            {Zone::Action::Cast, "voice", tr("Cast onto this model"),
             m_view.tensorsPage().isVisible() ? tr("Or drop on a row to aim at that tensor") : shown->title()});
    }
    if (shown && canCompare)
        zones.push_back({Zone::Action::Compare, "compare", tr("Compare with this model"), tr("As its reference")});
    if (canOpen)
        zones.push_back({Zone::Action::Open, "folder", tr("Open"),
                         m_workspace.current() ? tr("Beside the other models") : QString()});
    // What can only be opened can be dropped anywhere.
    for (Zone& zone : zones)
        zone.rect = shown ? placeOf(zone.action, room) : room;
    return zones;
}

void DropController::aimAtPages(Aim& aim, QPoint point, Document* shown, bool canCompare, bool canOpen) const {
    if (!shown && !canOpen)
        return;
    // Without a model, the welcome page fills the stack that the view is in.
    const QWidget& pages = m_view.isVisible() ? *m_view.currentWidget() : *m_view.parentWidget()->parentWidget();
    DropOverlay::Picture& picture = aim.picture;
    picture.dimmed = inWindow(pages, pages.rect());
    picture.zones = zonesFor(shown, canCompare, canOpen, picture.dimmed.adjusted(4, 4, -4, -4));

    // The table shows through the zone for casting, since each of its rows is a target.
    const TensorsPage& tensors = m_view.tensorsPage();
    const QWidget& rows = *tensors.table().viewport();
    if (shown && tensors.isVisible())
        picture.window = inWindow(rows, rows.rect()) & DropOverlay::roomForRows(picture.zones.front());

    const QPoint inRows = rows.mapFrom(&m_window, point);
    const auto zone = std::ranges::find_if(picture.zones, [&](const Zone& each) { return each.rect.contains(point); });
    if (const TensorPtr row = picture.window.contains(point) ? tensors.tensorAt(inRows) : nullptr) {
        const QRect cell = tensors.table().visualRect(tensors.table().indexAt(inRows));
        aim.castOnto = shown;
        aim.tensor = row->name;
        picture.active = inWindow(rows, {0, cell.top(), rows.width(), cell.height()}) & picture.window;
        picture.tag = msg("Cast onto %1", row->name);
    } else if (zone != picture.zones.end()) {
        aim.castOnto = zone->action == Zone::Action::Cast ? shown : nullptr;
        aim.compares = zone->action == Zone::Action::Compare;
        aim.opens = zone->action == Zone::Action::Open;
        picture.active = zone->rect;
    }
}

void DropController::hover(QDragMoveEvent& event) {
    if (localPaths(*event.mimeData()).isEmpty() && !DraggedTensors::from(event.mimeData())) {
        event.ignore();
        return;
    }
    const Aim aim = aimOf(event);
    m_overlay->present(aim.picture);
    if (std::exchange(m_lingeredOn, aim.castOnto) != aim.castOnto)
        m_lingerTimer.start();
    // Always a copy: after a move, the file manager would delete the user's file. Without an accepted enter there
    // would be no further events.
    event.setDropAction(Qt::CopyAction);
    event.setAccepted(event.type() == QEvent::DragEnter || aim.doesSomething());
}

void DropController::endHover() {
    m_overlay->hide();
    m_lingerTimer.stop();
    m_lingeredOn = nullptr;
}

void DropController::drop(QDropEvent& event) {
    const Aim aim = aimOf(event);
    const QStringList paths = localPaths(*event.mimeData());
    const auto dragged = DraggedTensors::from(event.mimeData());
    Document* source = dragged ? m_workspace.find(dragged->documentId) : nullptr;
    endHover();
    event.setDropAction(Qt::CopyAction);
    event.setAccepted(aim.doesSomething());
    if (aim.compares && !m_view.showsAudit() && !m_view.showsQuality())
        m_view.showComparison();
    // No other page would show that anything has happened.
    if (aim.pairWith) {
        m_workspace.setCurrent(aim.pairWith);
        if (!m_view.showsComparison() || !aim.pairWith->comparison().reference())
            m_view.showAudit();
    }
    if (aim.opens)
        m_workspace.open(paths);
    else if (aim.keeps && dragged && source)
        Q_EMIT tensorsDroppedOnLibrary(source->snapshot()->model, dragged->names);
    else if (aim.keeps)
        Q_EMIT filesDroppedOnLibrary(paths);
    else if (aim.pairWith && source)
        aim.pairWith->projector(aim.pairedSide).follow(*source);
    else if (aim.pairWith && !paths.isEmpty())
        m_workspace.chooseProjector(aim.pairWith, aim.pairedSide, paths.front());
    else if (aim.compares && source)
        m_workspace.current()->reference().follow(*source);
    else if (aim.compares && !paths.isEmpty())
        m_workspace.chooseReference(m_workspace.current(), paths.front());
    else if (aim.castOnto && dragged && source)
        Q_EMIT castRequested(
            {.target = aim.castOnto, .voice = source->snapshot()->model, .tensors = dragged->names, .aim = aim.tensor});
    else if (aim.castOnto && !paths.isEmpty())
        Q_EMIT castRequested({.target = aim.castOnto, .voicePath = paths.front(), .aim = aim.tensor});
}

} // namespace ws
