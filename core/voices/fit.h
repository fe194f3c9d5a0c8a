#pragma once

#include "core/voices/library_voice.h"

namespace ws {

/// What a cast of a voice onto a model would meet.
struct VoiceFit {
    enum class Verdict : uint8_t { Fits, Asks, DoesNotFit };

    Verdict verdict = Verdict::Fits;
    QString summary;     ///< "Does not fit: the shapes differ, …"
    QStringList reasons; ///< the plan's errors or questions

    /// "does_not_fit", as JSON has it.
    const char* verdictName() const;
};

/// One for each voice, from the plan that dropping it on the model would start with. Reads no weights, except a few
/// by which an adapter's base is known.
std::vector<VoiceFit> fitsOf(const std::vector<LibraryVoice>& voices, const ModelPtr& model);

} // namespace ws
