#pragma once

#include "ui/pages/audit/audit_panels.h"

namespace ws::audit_panels {

/// The findings, the gravest first, each with a link to its tensors.
QWidget* findingsCard(const Audit& audit, const ShowTensors& show);

} // namespace ws::audit_panels
