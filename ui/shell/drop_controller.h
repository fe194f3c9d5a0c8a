#pragma once

#include "ui/cast/cast_flow.h"
#include "ui/document/dragged_tensors.h"
#include "ui/shell/drop_overlay.h"
#include "ui/shell/model_view.h"
#include "ui/shell/sidebar.h"
#include "ui/voices/library_list.h"

#include <QMainWindow>

namespace ws {

/// Every drag and drop of the window. No other widget accepts drops, so they all arrive here and are told apart by
/// their position.
class DropController : public QObject {
    Q_OBJECT

public:
    DropController(QMainWindow& window, Workspace& workspace, Sidebar& sidebar, LibraryList& library, ModelView& view);

Q_SIGNALS:
    void castRequested(const ws::CastRequest& request);
    void filesDroppedOnLibrary(const QStringList& paths);
    void tensorsDroppedOnLibrary(const ws::ModelPtr& model, const std::vector<std::string>& names);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// What a drop at some point would do: cast, compare, pair with an mmproj file, open, keep in the library, or
    /// nothing.
    struct Aim {
        Document* castOnto = nullptr;
        std::string tensor;
        QPointer<Document> pairWith;
        Document::Side pairedSide = Document::Side::Model;
        bool compares = false;
        bool opens = false;
        bool keeps = false;
        DropOverlay::Picture picture;

        bool doesSomething() const { return castOnto || pairWith || compares || opens || keeps; }
    };

    void startDrag(const Document& document, std::vector<std::string> names);
    void hover(QDragMoveEvent& event);
    void drop(QDropEvent& event);
    void endHover();
    Aim aimOf(const QDropEvent& event) const;
    Aim plainAimOf(const QDropEvent& event) const;
    std::vector<DropOverlay::Zone> zonesFor(const Document* shown, bool canCompare, bool canOpen,
                                            const QRect& room) const;
    void aimAtPages(Aim& aim, QPoint point, Document* shown, bool canCompare, bool canOpen) const;
    bool carriesProjector(const QMimeData& data) const;
    void turnIntoPairing(Aim& aim) const;
    QRect inWindow(const QWidget& widget, const QRect& rect) const;

    QMainWindow& m_window;
    Workspace& m_workspace;
    Sidebar& m_sidebar;
    LibraryList& m_library;
    ModelView& m_view;
    DropOverlay* m_overlay;
    QTimer m_lingerTimer;
    QPointer<Document> m_lingeredOn;
};

} // namespace ws
