#pragma once

#include "core/formats/adapter/keys.h"
#include "core/formats/adapter/peft_settings.h"

/// From the stored tensors of one module to what they do, by the rules of each style.
namespace ws::adapter {

struct Module {
    std::string path;
    int depth = 0;    ///< as in Key
    int wrappers = 1; ///< that PEFT has put around the module, one for each parameter
    std::map<Piece, TensorPtr> pieces;

    TensorPtr find(Piece piece) const;
};

/// The change to the module's weight.
struct Product {
    std::string name; ///< of the tensor that it changes
    Shape shape;
    Adaptation adaptation;
};

/// The settings of a style. The adapter outlives them.
class Rules {
public:
    /// Fills in what the settings say of `adapter`, which has its style, its stored form and its config.
    explicit Rules(Adapter& adapter);

    /// The name of the module's weight, as far as the path alone tells it.
    std::string weightNameOf(const Module& module) const;

    // These throw a clause.
    Product productOf(const Module& module) const;
    std::vector<uint64_t> tokenIdsOf(const Module& module) const;

private:
    void readMlxConfig(Adapter& adapter);
    void readGgufKeys(Adapter& adapter);
    void readDiffusionHeader(Adapter& adapter);
    const PeftSettings* settingsFor(const Module& module) const;

    Product byPeft(const Module& module, const PeftSettings& settings) const;
    Product byMlx(const Module& module) const;
    Product byLlamaCpp(const Module& module) const;
    Product byDiffusionTools(const Module& module) const;

    const Adapter& m_adapter;
    JsonPtr m_header;                 ///< diffusers' settings
    std::vector<PeftSettings> m_peft; ///< one for each network
    double m_scale = 1;               ///< MLX's scale, or llama.cpp's alpha
};

} // namespace ws::adapter
