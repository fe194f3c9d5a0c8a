#pragma once

#include "ui/document/document.h"
#include "ui/pages/audit/findings_card.h"

namespace ws::audit_panels {

/// Each action makes one pending change of the document, whose audit `shown` is. `parent` owns their questions.
RepairActions repairActionsFor(QWidget* parent, Document& document, const std::shared_ptr<const ShownAudit>& shown);

} // namespace ws::audit_panels
