#pragma once

#include <QWidget>

class QVBoxLayout;

namespace ws {

/// What the window shows while nothing is open.
class WelcomePage : public QWidget {
    Q_OBJECT

public:
    WelcomePage();

Q_SIGNALS:
    void openFileRequested();
    void openFolderRequested();
    void openAddressRequested();
    void samplesRequested();
    void pathRequested(const QString& path);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeDropArea();

    QWidget* m_recent = new QWidget;
};

} // namespace ws
