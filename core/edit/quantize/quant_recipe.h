#pragma once

#include "core/edit/quantize/presets.h"

#include <map>

namespace ws {

using TypesByName = std::map<std::string, Type, std::less<>>;

struct TypeRule {
    QString pattern;     ///< a regular expression, found anywhere in a name
    Type type = nullptr; ///< null keeps the tensors as they are

    /// "REGEX=TYPE"
    static TypeRule parse(std::string_view text, Format format = Format::Gguf);
};

/// The types that another model has.
struct TypeDonor {
    QString source;
    TypesByName types;
    const gguf::FileType* label = nullptr;
    QString fittedSize;           ///< set if the types are no model's, and were chosen for this size: "90MB"
    bool wantsImportance = false; ///< they were chosen for an importance matrix

    static std::shared_ptr<const TypeDonor> of(const Model& model);

    /// "like base.gguf" or "to fit 90MB"
    QString describe() const { return fittedSize.isEmpty() ? msg("like %1", source) : msg("to fit %1", fittedSize); }
};

/// How to choose each tensor's type. Of those that speak of a tensor, the first in this order decides.
struct QuantRecipe {
    TypesByName tensors;
    std::vector<TypeRule> rules;
    std::shared_ptr<const TypeDonor> like;
    const Preset* preset = nullptr; ///< null keeps the rest as it is

    /// Set for a checkpoint, whose types are all schemes. It takes the preset's place, and may be null like that.
    std::optional<Type> scheme;

    bool isPure = false; ///< the preset's main type for every matrix
    bool quantizesTowers = false;
    bool quantizesRouters = false;
    QString importancePath;

    Format format() const { return scheme ? Format::Safetensors : Format::Gguf; }

    /// docs/formats.md describes the file. The importance matrix is named relative to it, so the two can move together.
    static QuantRecipe load(const QString& path);
    std::string textAt(const QString& path) const;
};

/// "keep", which gives null, or the name of a type for GGUF or of a scheme for safetensors.
Type parseTypeOrKeep(std::string_view text, Format format = Format::Gguf);

} // namespace ws
