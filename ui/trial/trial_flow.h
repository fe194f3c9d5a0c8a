#pragma once

#include "ui/trial/trial_dialog.h"

namespace ws {

/// Offers to try the last export, if llama.cpp can run it.
class TrialFlow : public QObject {
    Q_OBJECT

public:
    /// Adds its button to `notice`.
    TrialFlow(QWidget& window, Banner& notice);

    /// `original` is the model as it was opened, or null if that is no longer known.
    void noteExport(const ModelPtr& original, const ExportPlan& plan);
    bool isOffered() const { return m_models.has_value(); }

    /// Takes the place of a trial that is open, so that one model runs at a time.
    void start();

    void setOffersMeasuring(bool isOffered);

Q_SIGNALS:
    void measurementWanted();

private:
    QWidget& m_window;
    QPushButton* m_button;
    std::optional<TrialModels> m_models;
    TrialRequest m_request; ///< the last one, so that the next export can be asked the same
    QPointer<TrialDialog> m_dialog;
    bool m_isDialogOfLastExport = false;
    bool m_offersMeasuring = false;
};

} // namespace ws
