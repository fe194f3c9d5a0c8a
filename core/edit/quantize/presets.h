#pragma once

#include "core/formats/gguf/file_type.h"
#include "core/naming/identity.h"

/// The mixes of llama-quantize: one type for most weights, and more bits where an error costs most.
namespace ws {

struct Preset {
    std::string_view name;
    Type type = nullptr;                   ///< of most weights
    const gguf::FileType* label = nullptr; ///< null for a type that `general.file_type` has no number for

    /// For the name of a type or of a file type, which outlives the preset.
    static Preset named(std::string_view name);
};

/// From many bits to few.
std::span<const Preset> presets();

/// By a name that a user typed, in which Q4_K stands for Q4_K_M. Throws with the names that there are.
const Preset& parsePreset(std::string_view name);

/// Applies a preset to one model.
class PresetMix {
public:
    /// `identities` are those of the model's tensors, and outlive the mix.
    PresetMix(const Preset& preset, const Model& model, const std::vector<Identity>& identities, bool hasImportance);

    /// The type for a matrix, whether or not its rows fit.
    Type typeAt(size_t position) const;

    /// What the rules ask about a tensor and its model.
    struct Place {
        int64_t index = 0; ///< among the layers, or among the value projections
        int64_t count = 0;
        uint64_t queriesPerKey = 1;
        uint64_t experts = 0;
        bool hasLeanMix = false;
        bool is70B = false;
        bool hasImportance = false;
    };

private:
    const Preset& m_preset;
    const std::vector<Identity>& m_identities;
    Place m_model;
    std::vector<bool> m_needsEightBits; ///< for each tensor
    std::vector<int> m_valueLayers;     ///< sorted
    bool m_isTied;
};

} // namespace ws
