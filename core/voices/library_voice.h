#pragma once

#include "core/edit/cast/voice.h"

namespace ws {

/// The key of voice.json that holds the version of the library's format.
constexpr std::string_view libraryVersionKey = "weightsmith_voice";

/// One entry of the library, as its headers describe it.
struct LibraryVoice {
    QString name;
    QString entry; ///< its folder, or a file that was put in the library without one
    QString fault; ///< why it cannot be used; what follows is then empty

    QString path; ///< of its weights
    std::shared_ptr<const Voice> voice;
    const char* kind = ""; ///< "head", "tensor", "pack", "delta", "adapter" or "model"
    QStringList types;
    uint64_t bytes = 0; ///< of its tensors
    uint64_t fileBytes = 0;
    QString source;
    QString base;

    /// Never throws.
    static LibraryVoice read(const QString& name, const QString& entry);

    /// "49152 × 576", or "12 tensors".
    QString shapeText() const;

    /// "SmolLM2-135M-Instruct − SmolLM2-135M", or nothing.
    QString sourceText() const;
};

/// The model that a voice was taken from, if its file or its voice.json says.
QString recordedSource(const Model& voice);

} // namespace ws
