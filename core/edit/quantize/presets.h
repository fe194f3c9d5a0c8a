#pragma once

#include "core/formats/gguf/file_type.h"
#include "core/naming/identity.h"

/// The mixes of llama-quantize: one type for most weights, and more bits where an error costs most.
namespace ws {

struct Preset {
    std::string_view name;
    Type type = nullptr;                   ///< of most weights
    const gguf::FileType* label = nullptr; ///< null for a type that `general.file_type` has no number for
    const char* group = "";                ///< a heading for presets of its kind, untranslated
    const char* advice = "";               ///< a few words on when to choose it, untranslated

    /// Whether it is refused without an importance matrix, for a model whose rows fit its types.
    bool needsImportance() const { return type->needsImportance() || name == "Q2_K_S" || name == "IQ3_XS"; }

    /// For the name of a file type or else of a type, which outlives the preset.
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
        int64_t downsBefore = 0; ///< down projections, of which a layer with shared experts has two
        bool fitsKTypes = true;
        uint64_t queriesPerKey = 1;
        uint64_t experts = 0;
        bool hasLeanMix = false;
        bool is70B = false;
        bool hasImportance = false;
    };

private:
    const Preset& m_preset;
    const std::vector<Identity>& m_identities;
    std::vector<Place> m_places;        ///< for each tensor
    std::vector<bool> m_needsEightBits; ///< likewise
    bool m_isTied;
};

} // namespace ws
