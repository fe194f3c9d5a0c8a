#pragma once

#include "core/architectures/anatomy.h"
#include "core/naming/identity.h"

namespace ws {

/// Which modules of one checkpoint are its language model, and what the others are. It goes by the table of
/// transformers' architectures, and by the checkpoint's structure where that is silent.
class TowerMap {
public:
    struct Place {
        Tower tower = Tower::Text;
        const anatomy::Part* part = nullptr; ///< null if the table does not list it
        std::string_view listedPath;         ///< the spelling of `part` that it was known by
    };

    /// By their paths in the checkpoint.
    using Places = std::map<std::string, Place, std::less<>>;

    /// `model` has a config, and `facts` has no map yet.
    TowerMap(const Model& model, const ModelFacts& facts);

    /// The innermost module that holds the tensor, or null.
    const Places::value_type* find(std::string_view name) const;

    const Places& places() const { return m_places; }

    /// Null unless the table lists the checkpoint's `model_type`.
    const anatomy::Decoder* decoder() const { return m_decoder; }

    /// The path before the numbers of the language model's layers; empty if they are not to be found.
    const std::string& textLayers() const { return m_textLayers; }

    /// "output" or "token_embd" for the modules that the table gives those jobs, or nothing.
    std::string_view roleOf(std::string_view module) const;

private:
    class Surveyor;

    Places m_places;
    const anatomy::Decoder* m_decoder = nullptr;
    std::string m_textLayers;
};

/// The settings under which configs give the number of their MTP layers.
inline constexpr std::array<const char*, 3> mtpCountKeys{"mtp_num_hidden_layers", "num_nextn_predict_layers",
                                                         "num_mtp_layers"};

/// The tower that a word of a name or a config hints at: Vision for "siglip_vit". Text if none.
Tower towerHintedBy(std::string_view word);

Tower towerOfKind(anatomy::Part::Kind kind);

} // namespace ws
