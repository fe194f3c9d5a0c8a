#pragma once

#include <QMimeData>

#include <optional>
#include <string>
#include <vector>

namespace ws {

/// An open document, or some rows of it, being dragged inside the window.
struct DraggedTensors {
    quint64 documentId = 0;
    std::vector<std::string> names; ///< none for the whole document

    /// The caller owns the result.
    QMimeData* toMimeData() const;

    /// Nothing for a drag from another program, another Weightsmith included.
    static std::optional<DraggedTensors> from(const QMimeData* data);
};

constexpr auto draggedTensorsMimeType = "application/x-weightsmith-tensors";

} // namespace ws
