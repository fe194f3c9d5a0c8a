#pragma once

#include "core/base/job.h"
#include "ui/widgets/controls.h"

#include <QElapsedTimer>
#include <QLabel>
#include <QTimer>

namespace ws {

/// A running export in the status bar: how far, how fast, how long, and Cancel.
class ExportProgress : public QWidget {
    Q_OBJECT

public:
    ExportProgress();

    void follow(const QString& activity, std::shared_ptr<const Progress> progress);

    /// Hides itself and returns the seconds since follow().
    double finish();

Q_SIGNALS:
    void cancelRequested();

private:
    void poll();

    ElidedLabel* m_name = new ElidedLabel(Ink::Text);
    ShareBar* m_bar = new ShareBar(tr("Export progress"));
    QLabel* m_figures;
    QTimer m_pollTimer;
    QElapsedTimer m_clock;
    std::shared_ptr<const Progress> m_progress;
};

} // namespace ws
