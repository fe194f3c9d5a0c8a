#pragma once

#include <QString>

#include <string_view>

namespace ws {

/// The first tag or block of a Jinja template that is not closed as it was opened, as a sentence with its line, or
/// nothing. Expressions are not checked.
QString templateFault(std::string_view text);

} // namespace ws
