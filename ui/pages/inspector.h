#pragma once

#include "ui/document/document.h"

#include <QFormLayout>
#include <QLabel>
#include <QScrollArea>

namespace ws {

/// Says what there is to know about the selected tensors.
class Inspector : public QScrollArea {
    Q_OBJECT

public:
    Inspector();

    /// `tensors` are positions in Model::tensors.
    void inspect(const SnapshotPtr& snapshot, const std::vector<size_t>& tensors);

private:
    void describeOne(const Snapshot& snapshot, size_t position);
    void describeMany(const Snapshot& snapshot, const std::vector<size_t>& tensors);
    void previewValues(const SnapshotPtr& snapshot, const TensorPtr& tensor);
    QLabel* addFact(const QString& name, const QString& value);

    QLabel* m_title;
    QLabel* m_remark;
    QFormLayout* m_facts = new QFormLayout;
    LatestRequest m_preview;
};

} // namespace ws
