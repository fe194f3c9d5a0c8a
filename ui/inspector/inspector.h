#pragma once

#include "ui/document/document.h"
#include "ui/inspector/download_prompt.h"
#include "ui/inspector/error_tab.h"
#include "ui/inspector/map_tab.h"
#include "ui/inspector/values_tab.h"

#include <QPointer>
#include <QTabWidget>

namespace ws {

/// Says what there is to know about the selected tensors.
class Inspector : public QWidget {
    Q_OBJECT

public:
    Inspector();

    /// Errors are measured against the reference that was chosen for it.
    void setComparison(Comparison* comparison);

    /// `tensors` are positions in Model::tensors.
    void inspect(const SnapshotPtr& snapshot, const std::vector<size_t>& tensors);

    /// Other work may have downloaded the tensor that is offered for download.
    void noticeDownloads();

Q_SIGNALS:
    /// A menu of references is about to open, and is empty.
    void referencesWanted(QMenu& menu);

private:
    void describeOne(const Snapshot& snapshot, size_t position);
    void describeMany(const Snapshot& snapshot, const std::vector<size_t>& tensors);
    void loadSubject();
    void setSubject(const SubjectPtr& subject);
    void showRemark(const QString& text);

    QLabel* m_title;
    QLabel* m_facts;
    QLabel* m_remark;
    DownloadPrompt* m_download = new DownloadPrompt;
    QTabWidget* m_tabs = new QTabWidget;
    ValuesTab* m_values = new ValuesTab;
    MapTab* m_map = new MapTab;
    ErrorTab* m_errors = new ErrorTab;
    QPointer<Comparison> m_comparison;
    SnapshotPtr m_snapshot; ///< null unless one tensor is selected
    size_t m_position = 0;
    SubjectPtr m_subject;
    LatestRequest m_loading;
};

} // namespace ws
