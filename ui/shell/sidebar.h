#pragma once

#include "ui/document/workspace.h"

#include <QListWidget>

namespace ws {

/// The open models and voices. Each can be dragged, and each model is a drop target.
class Sidebar : public QListWidget {
    Q_OBJECT

public:
    explicit Sidebar(Workspace& workspace);

    /// The document at a point of the viewport, or null.
    Document* documentAt(QPoint point) const;
    QRect rectOf(const Document& document) const;

    /// What it takes to show every entry.
    int wantedHeight() const;

Q_SIGNALS:
    void dragStarted(ws::Document* document);

    /// There are more entries than before.
    void grew();

protected:
    void focusInEvent(QFocusEvent* event) override;
    void startDrag(Qt::DropActions actions) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    void rebuild();
    void addSection(const QString& title, bool ofVoices, const QString& hint);
    void showCurrentItem();
    Document* documentOf(const QListWidgetItem* item) const;

    Workspace& m_workspace;
    quint64 m_shownId = 0;
    bool m_isPressed = false;
};

} // namespace ws
