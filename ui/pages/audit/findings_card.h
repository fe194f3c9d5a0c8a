#pragma once

#include "ui/pages/audit/audit_panels.h"

namespace ws::audit_panels {

/// What the buttons of the findings do.
struct RepairActions {
    std::function<void(const Remedy&)> apply;
    std::function<void()> applyAll;
    std::function<void(QMenu&)> fillReferences;
    QString whyNotNow;      ///< a sentence, if nothing can be repaired at the moment
    bool isReading = false; ///< so it is not known yet what is to be restored
};

/// The findings, the gravest first, each with a link to its tensors and a button for its remedy.
QWidget* findingsCard(const ShownAudit& shown, const ShowTensors& show, const RepairActions& actions);

} // namespace ws::audit_panels
