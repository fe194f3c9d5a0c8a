#pragma once

#include "core/architectures/loaded_modules.h"
#include "core/naming/identity.h"

#include <map>

namespace ws {

/// Some checkpoints hold all experts of a layer in `experts.gate_up_proj` and `experts.down_proj`. Loaders take packed
/// experts one by one, as `experts.0.gate_proj.weight`, so such a pair has to be taken apart.
class ExpertStacks {
public:
    /// The model outlives this.
    ExpertStacks(const Model& model, const std::vector<Identity>& identities);

    /// Whether the tensor is a stack that can be taken apart.
    bool has(size_t position) const { return m_isTransposed.contains(position); }

    /// Whether transformers puts the pieces together again. vLLM always does.
    bool loadInTransformers() const { return m_loadInTransformers; }

    /// Whether loaders need even the stacks that are kept taken apart, once anything is packed.
    bool loadOnlyApart() const { return m_loadOnlyApart; }

    /// Of each piece, [outputs × inputs].
    Shape pieceShape(size_t position) const;

    /// They take its place in the file.
    std::vector<TensorPtr> piecesOf(size_t position) const;

private:
    const Model& m_model;
    std::map<size_t, bool> m_isTransposed; ///< by position
    bool m_loadInTransformers = false;
    bool m_loadOnlyApart = false;
};

} // namespace ws
