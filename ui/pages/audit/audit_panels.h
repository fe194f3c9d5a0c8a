#pragma once

#include "ui/document/audit_run.h"

#include <QWidget>

/// The parts of the Audit page that show one checkpoint. They are made afresh for each result.
namespace ws::audit_panels {

/// Takes positions in the checkpoint's model.
using ShowTensors = std::function<void(const std::vector<size_t>&)>;

/// The icon for where a run stands; none until there is a verdict that can be trusted.
QIcon verdictIcon(const AuditRun& run);

QWidget* verdictBanner(const QString& title, const AuditRun& run);
QWidget* familyCard(const FamilyAudit& family);

/// The diagram of `shown`, aligned with the others of `row`, which holds it too. Null if it has no blocks.
QWidget* diagramCard(const ShownAudit& shown, const std::vector<diagram::DiagramPtr>& row, const ShowTensors& show);

/// Null if the model has no layers.
QWidget* gridCard(const std::shared_ptr<const ShownAudit>& shown, const ShowTensors& show);

/// Null if there is nothing to tell.
QWidget* quantConfigCard(const QuantConfigText& quantConfig);

} // namespace ws::audit_panels
