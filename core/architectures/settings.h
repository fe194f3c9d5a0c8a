#pragma once

#include "core/architectures/architecture.h"
#include "core/model/model.h"

namespace ws {

/// A field of a config, in which `text_config` lies over the rest.
Json textModelField(Json config, std::string_view field);

/// The GGUF name of the architecture that a config describes, or its `model_type` if we know none.
std::string architectureOfConfig(Json config);

/// The architecture that tensors without a config give away by their names, or nothing.
std::string_view architectureShownBy(const Model& model);

/// A model's settings by their GGUF keys, whichever format it has.
class ModelSettings {
public:
    /// The model outlives this.
    explicit ModelSettings(const Model& model);

    /// As GGUF spells it.
    const std::string& architectureName() const { return m_name; }

    /// Null if there is no description.
    const Architecture* architecture() const { return m_architecture; }

    /// The count that the model itself gives, or the largest if it gives one for each layer.
    std::optional<uint64_t> stated(std::string_view key) const;

    /// The same, or else what transformers assumes.
    std::optional<uint64_t> count(std::string_view key) const;

    /// The GGUF key, or the path in the config, under which the model gives that count or would give it. Empty if that
    /// is not known.
    std::string placeOf(std::string_view key) const;

private:
    std::optional<uint64_t> countIn(Json config, std::string_view key) const;

    const Model& m_model;
    std::string m_name;
    const Architecture* m_architecture = nullptr;
};

} // namespace ws
