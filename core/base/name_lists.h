#pragma once

#include <QString>

namespace ws {

/// The message with a count in place of each list of three or more tensors, keys or files, as formatList() and
/// GroupedMessages write them: "Kept in F16: 272 tensors." Any other message comes back as it is.
QString withNamesCounted(const QString& message);

} // namespace ws
