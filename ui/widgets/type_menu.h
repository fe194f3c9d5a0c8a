#pragma once

#include "core/model/model.h"

#include <QMenu>

namespace ws {

/// Lists the types that rows of `length` can be written in, with their bits per weight.
void fillTypeMenu(QMenu& menu, Format format, uint64_t length, const std::function<void(Type)>& choose);

} // namespace ws
