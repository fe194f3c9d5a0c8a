#pragma once

#include "core/model/model.h"

namespace ws::fuzz {

/// Throws std::logic_error if a message shows that the core caught something other than an Error.
void checkMessage(const QString& message);

void checkMessages(const QStringList& messages);

/// Throws std::logic_error unless it holds.
void require(bool holds, const char* promise);

/// Whether `work` ran without an Error. Any other exception passes through.
bool succeeds(const std::function<void()>& work);

/// Reads the first and the last values. Throws an Error if they cannot be read.
void decodeBothEnds(const TensorData& data);

/// Does what a user does after opening a model, within a small budget. Throws only on a fault of ours.
void exercise(const ModelPtr& model);

} // namespace ws::fuzz
