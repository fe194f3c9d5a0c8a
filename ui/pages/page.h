#pragma once

#include "ui/document/document.h"

#include <QWidget>

namespace ws {

/// A tab about one snapshot. It does its work only when it is shown, so hidden tabs cost nothing.
class Page : public QWidget {
public:
    void setSnapshot(const SnapshotPtr& snapshot) {
        m_isOutdated = m_isOutdated || snapshot != m_snapshot;
        m_snapshot = snapshot;
        if (isVisible())
            catchUp();
    }

protected:
    const SnapshotPtr& snapshot() const { return m_snapshot; }
    virtual void refresh() = 0;

    void showEvent(QShowEvent* /*event*/) override { catchUp(); }

private:
    void catchUp() {
        if (m_snapshot && std::exchange(m_isOutdated, false))
            refresh();
    }

    SnapshotPtr m_snapshot;
    bool m_isOutdated = false;
};

} // namespace ws
