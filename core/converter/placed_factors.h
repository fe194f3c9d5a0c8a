#pragma once

#include "core/edit/cast/cast_routing.h"
#include "core/model/low_rank.h"

/// An adapter's factors, laid out for the tensors of a GGUF. Between the formats rows and columns only move, so two
/// tensors that hold their own row and column numbers are sent through the usual transform, and show where each goes.
namespace ws::converter {

class PlacedFactors {
public:
    /// Throws a clause if the link does more than move rows and columns.
    PlacedFactors(const Route& route, const Link& link, const Identity& target, const ModelFacts& facts);

    const Factors& factors() const { return m_factors; }
    const QString& doubt() const { return m_doubt; }

    /// Whether it has rows in this matrix of the target, whose matrices have `height` rows.
    bool reaches(uint64_t matrix, uint64_t height) const;

    /// The up factor's row for a row of the target, which counts through all its matrices. False if it has none there.
    bool readUp(uint64_t row, std::span<float> into) const;

    /// The down factor for a matrix that it reaches, with its columns in the target's order.
    void readDown(uint64_t matrix, uint64_t height, std::span<float> into) const;

private:
    Factors m_factors;
    TensorData m_rows;    ///< for each value, its row in the up factor
    TensorData m_columns; ///< and its column in the down factor
    Stripes m_where;
    uint64_t m_length = 0;
    QString m_doubt;
};

/// One pair of factors for all that goes into a tensor of `shape`. Several take a share of the rank each. The up factor
/// is divided by `alpha` over that rank, which llama.cpp multiplies by.
Factors joinedFactors(std::vector<PlacedFactors> pieces, const Shape& shape, double alpha);

/// The rank of that pair.
uint64_t joinedRank(const std::vector<PlacedFactors>& pieces, const Shape& shape);

} // namespace ws::converter
