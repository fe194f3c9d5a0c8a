#pragma once

#include "core/model/adapter.h"

/// Whether a model is the one that an adapter was trained on. Fine-tunes of one base have the same shapes, so the
/// shapes cannot tell.
namespace ws {

/// Where the base that the adapter names lies on this computer: at that path, or in the Hugging Face cache. Empty if it
/// is in neither place.
QString localBaseOf(const Adapter& adapter);

struct BaseCheck {
    QString difference; ///< a sentence, if the model seems to be another
    QString notice;     ///< a sentence, if that cannot be told
};

/// By a few weights if the base is on this computer, and else by the names.
BaseCheck checkBase(const Adapter& adapter, const ModelPtr& model);

} // namespace ws
