#pragma once

#include "core/analysis/inventory.h"
#include "core/formats/gguf/file_type.h"

namespace ws {

/// The weights that `general.file_type` speaks of, by type.
class LabelledWeights {
public:
    static LabelledWeights of(const Model& model, const std::vector<Identity>& identities);

    /// False for a tensor that every mix treats apart: the embeddings, the head, a router or a vector.
    bool add(const TensorData& data, Family family);

    /// Of the weights, how many are in the label's main types. 1 if there are none at all.
    double shareOf(const gguf::FileType& label) const;
    double shareOf(Type type) const;

    /// llama.cpp's own mixes go as low as a third.
    bool fit(const gguf::FileType& label) const { return shareOf(label) >= 1.0 / 3; }

    /// Null if there are no weights.
    Type commonest() const;

private:
    std::map<Type, double, TypeOrder> m_counts;
    double m_total = 0;
};

} // namespace ws
