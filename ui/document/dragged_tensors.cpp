#include "ui/document/dragged_tensors.h"

namespace ws {
namespace {

class TensorMimeData : public QMimeData {
public:
    explicit TensorMimeData(DraggedTensors tensors) : dragged(std::move(tensors)) {
        setData(draggedTensorsMimeType, {});
    }

    DraggedTensors dragged;
};

} // namespace

QMimeData* DraggedTensors::toMimeData() const {
    return new TensorMimeData(*this);
}

std::optional<DraggedTensors> DraggedTensors::from(const QMimeData* data) {
    const auto* ours = dynamic_cast<const TensorMimeData*>(data);
    return ours ? std::optional(ours->dragged) : std::nullopt;
}

} // namespace ws
