#pragma once

#include "ui/document/latest_job.h"
#include "ui/widgets/controls.h"

#include <QLabel>
#include <QPushButton>
#include <QTimer>

namespace ws {

/// Stands where the values of a tensor on a server would be shown, and downloads them if it is asked to.
class DownloadPrompt : public QWidget {
    Q_OBJECT

public:
    DownloadPrompt();

    void offer(const ModelPtr& model, size_t position);

    bool isOffering() const { return m_tensor && !m_job.isRunning(); }

    /// Stops the download, whose bytes are kept.
    void withdraw();

Q_SIGNALS:
    void downloaded();

private:
    void start();
    void showOffer(const QString& text);
    void showProgress();

    ModelPtr m_model;
    TensorPtr m_tensor;
    QLabel* m_text;
    ShareBar* m_bar = new ShareBar(tr("Download progress"));
    QPushButton* m_button = new QPushButton;
    QTimer m_timer;
    LatestJob m_job;
};

} // namespace ws
