#pragma once

#include "core/model/model.h"

#include <QMenu>

namespace ws {

/// Lists those of the types that rows of `length` can be written in, with their bits per weight.
void fillTypeMenu(QMenu& menu, std::vector<Type> types, uint64_t length, const std::function<void(Type)>& choose);

} // namespace ws
