#pragma once

#include "ui/pages/welcome/local_models_card.h"

namespace ws {

/// What people come to do.
enum class Errand : uint8_t { Cast, Audit, Quantize, Compare };

/// What the window shows while no model is selected: the ways to open one, and what can be done with it.
class WelcomePage : public QWidget {
    Q_OBJECT

public:
    WelcomePage();

    const std::vector<stores::FoundModel>& localModels() const { return m_local->models(); }

    /// There is one download at a time, as there is one export.
    void setCanFetch(bool canFetch) { m_fetch->setEnabled(canFetch); }

Q_SIGNALS:
    void openFileRequested();
    void openFolderRequested();
    void openAddressRequested();
    void samplesRequested();
    void realModelRequested();
    void pathRequested(const QString& path);

    /// The menu of an errand's first step is about to open, and wants the models to choose from.
    void modelsWanted(ws::Errand errand, QMenu& menu);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeDropArea();
    QLayout* makeErrands();
    QWidget* makeTryingCard();

    LocalModelsCard* m_local = new LocalModelsCard;
    Card* m_recent = new Card(tr("Recent"));
    QPushButton* m_fetch = new QPushButton(tr("Fetch a small real model"));
};

} // namespace ws
