#pragma once

#include "core/base/text.h"

#include <QCheckBox>

namespace ws {

/// The choice of a comparison or an audit between the models as they are shown and as their files have them.
inline QCheckBox* asOnDiskBox() {
    auto* box = new QCheckBox(msg("As on disk"));
    box->setObjectName("asOnDisk");
    box->setToolTip(msg("Leave out the pending changes of both sides"));
    return box;
}

} // namespace ws
