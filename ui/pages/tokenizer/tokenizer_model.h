#pragma once

#include "core/tokenizer/tokenizer.h"

#include <QAbstractTableModel>

namespace ws {

struct TokenFilter {
    enum class Kind : uint8_t { All, WithRole, Edited, OfType };

    QString query;
    Kind kind = Kind::All;
    uint32_t type = 0;

    bool operator==(const TokenFilter&) const = default;
};

/// The tokens that pass a filter.
struct TokenListing {
    Tokenizer tokenizer;
    Tokenizer original;
    TokenFilter filter;
    std::vector<uint32_t> ids;

    /// Belongs in the background. The earlier ones save reading tokenizer.json again.
    static TokenListing of(const Model& model, const Model& original, const TokenFilter& filter,
                           const Tokenizer& earlier, const Tokenizer& earlierOriginal);
};

class TokensModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : uint8_t { IdColumn, TextColumn, MeaningColumn, TypeColumn, ScoreColumn, RoleColumn, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    /// A listing of the same ids leaves the view as it is, and the caller repaints it: a tree would spend 200 ms on a
    /// dataChanged() for every row.
    void setListing(TokenListing listing);
    const TokenListing& listing() const { return m_listing; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    TokenListing m_listing;
};

} // namespace ws
