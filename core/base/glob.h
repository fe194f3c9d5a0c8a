#pragma once

#include <string_view>

namespace ws {

/// Whether a whole name fits a pattern with `*`, `?` and `[…]`. Both are UTF-8. A slash and a backslash are characters
/// like any other. This is POSIX's fnmatch() with FNM_NOESCAPE, which Windows lacks.
bool globFits(std::string_view pattern, std::string_view name);

} // namespace ws
