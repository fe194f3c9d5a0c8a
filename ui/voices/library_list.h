#pragma once

#include "ui/document/library_watch.h"

#include <QListWidget>

namespace ws {

/// The library's voices, each with what it is and whether it fits. Each can be dragged, as its file.
class LibraryList : public QListWidget {
    Q_OBJECT

public:
    explicit LibraryList(const LibraryWatch& library);

    /// The selected voice, or null.
    const LibraryVoice* currentVoice() const;

    /// Selects the voice of that name, now or when it is next listed.
    void select(const QString& name);

protected:
    void startDrag(Qt::DropActions actions) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void rebuild();

    const LibraryWatch& m_library;
    QString m_awaited;
};

/// The list under its heading, beside which `addButton` goes.
QWidget* makeLibraryPanel(LibraryList* list, QWidget* addButton);

} // namespace ws
