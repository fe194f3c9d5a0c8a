#include "ui/pages/tokenizer/tokenizer_model.h"

#include "core/edit/keys/editable_text.h"
#include "core/edit/keys/known_keys.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"

namespace ws {
namespace {

using enum TokensModel::Column;

bool passes(const TokenListing& listing, uint32_t id) {
    switch (listing.filter.kind) {
    case TokenFilter::Kind::WithRole:
        return listing.tokenizer.roles.contains(id);
    case TokenFilter::Kind::Edited:
        return listing.tokenizer.differsFrom(listing.original, id);
    case TokenFilter::Kind::OfType:
        return listing.tokenizer.typeOf(id) == listing.filter.type;
    default:
        return true;
    }
}

QString textOf(const Tokenizer& tokenizer, uint32_t id, int column) {
    switch (column) {
    case IdColumn:
        return QString::number(id);
    case TextColumn:
        return escapedLine(tokenizer.tokens->string(id));
    case MeaningColumn:
        return "“" + escapedLine(tokenizer.meaningOf(id)) + "”";
    case TypeColumn: {
        const std::string_view name = choiceName(keys::tokenTypes, tokenizer.typeOf(id));
        return displayText(name.empty() && tokenizer.types ? tokenizer.types->numberText(id) : std::string(name));
    }
    case ScoreColumn:
        return tokenizer.scores ? displayText(tokenizer.scores->numberText(id)) : QString();
    default:
        return tokenizer.rolesOf(id).join(", ");
    }
}

QVariant alignmentOf(int column) {
    const bool isNumber = column == IdColumn || column == ScoreColumn;
    return static_cast<int>(Qt::AlignVCenter | (isNumber ? Qt::AlignRight : Qt::AlignLeft));
}

} // namespace

TokenListing TokenListing::of(const Model& model, const Model& original, const TokenFilter& filter,
                              const Tokenizer& earlier, const Tokenizer& earlierOriginal) {
    TokenListing listing{.tokenizer = Tokenizer::of(model, earlier), .filter = filter};
    listing.original = Tokenizer::of(original, listing.tokenizer.edited ? earlierOriginal : listing.tokenizer);
    listing.ids = listing.tokenizer.search(filter.query);
    std::erase_if(listing.ids, [&](uint32_t id) { return !passes(listing, id); });
    return listing;
}

void TokensModel::setListing(TokenListing listing) {
    if (!listing.ids.empty() && listing.ids == m_listing.ids) {
        m_listing = std::move(listing);
        return;
    }
    beginResetModel();
    m_listing = std::move(listing);
    endResetModel();
}

int TokensModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_listing.ids.size());
}

int TokensModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

Qt::ItemFlags TokensModel::flags(const QModelIndex& index) const {
    return index.isValid() ? Qt::ItemIsEnabled | Qt::ItemIsSelectable | Qt::ItemNeverHasChildren : Qt::ItemFlags();
}

QVariant TokensModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const uint32_t id = m_listing.ids[static_cast<size_t>(index.row())];
    const int column = index.column();
    const Tokenizer& original = m_listing.original;
    const auto isEdited = [&] { return m_listing.tokenizer.differsFrom(original, id); };
    switch (role) {
    case Qt::DisplayRole:
        return textOf(m_listing.tokenizer, id, column);
    case Qt::TextAlignmentRole:
        return alignmentOf(column);
    case Qt::DecorationRole:
        return column == IdColumn && isEdited() ? icon("edit", Ink::Accent) : QVariant();
    case Qt::ForegroundRole:
        return ink(isEdited() ? Ink::Accent : column == TextColumn || column == RoleColumn ? Ink::Text : Ink::Muted);
    case Qt::FontRole:
        return column == RoleColumn ? scaledFont(1, QFont::DemiBold) : QVariant();
    case Qt::ToolTipRole:
        if (isEdited() && id < original.size()) {
            QStringList traits = QStringList{textOf(original, id, TypeColumn)} + original.rolesOf(id);
            traits.removeAll(QString());
            return plainToolTip(
                tr("Was %1 (%2)").arg(textOf(original, id, TextColumn), traits.join(", ")).remove(" ()"));
        }
        return column == TextColumn ? plainToolTip(textOf(m_listing.tokenizer, id, column)) : QVariant();
    default:
        return {};
    }
}

QVariant TokensModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal)
        return {};
    if (role == Qt::DisplayRole)
        return QStringList{tr("Id"), tr("Text"), tr("Reads as"), tr("Type"), tr("Score"), tr("Role")}.value(section);
    return role == Qt::TextAlignmentRole ? alignmentOf(section) : QVariant();
}

} // namespace ws
