#pragma once

#include "core/edit/cast/voice.h"
#include "core/voices/extract.h"

namespace ws {

/// Turns the voice's tensors, which are `tuned`'s, into `tuned − base` in F32, and adds what there is to say and ask.
/// Throws with every tensor that has no counterpart.
void subtractBase(NewVoice& voice, const Voice& tuned, const Voice& base, const std::string& architecture);

} // namespace ws
