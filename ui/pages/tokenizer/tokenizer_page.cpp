#include "ui/pages/tokenizer/tokenizer_page.h"

#include "core/edit/keys/known_keys.h"
#include "ui/pages/editors/item_dialogs.h"

#include <QMenu>
#include <QScrollBar>

namespace ws {
namespace {

QString summaryOf(const TokenListing& listing) {
    const Tokenizer& tokenizer = listing.tokenizer;
    if (!tokenizer.tokens)
        return {};
    const QString all = counted(tokenizer.size(), "%1 token", "%1 tokens");
    QStringList parts{listing.ids.size() == tokenizer.size() ? all : msg("%1 of %2", listing.ids.size(), all),
                      tokenizer.kind, tokenizer.file ? msg("from tokenizer.json") : QString()};
    parts.removeAll(QString());
    return parts.join(" · ");
}

} // namespace

TokenizerPage::TokenizerPage() {
    m_table->setObjectName("tokens");
    m_table->setModel(m_tokens);
    m_table->setColumnWidths({10, 0, 0, 13, 12, 15});
    m_table->setTextElideMode(Qt::ElideRight);
    m_table->continueFrom(*m_filter);
    m_table->addAction(QString())->setSeparator(true);
    m_edit = addCommand(*m_table, "editToken", tr("&Edit token…"), {Qt::Key_F2, Qt::Key_Return, Qt::Key_Enter},
                        [this] { editToken(); });
    addRole("makeBos", tr("Make it the &BOS token"), TokenRole::Bos);
    addRole("makeEos", tr("Make it the E&OS token"), TokenRole::Eos);
    addRole("makePadding", tr("Make it the &padding token"), TokenRole::Padding);
    m_roleButton = menuButton(tr("Set role"), [this](QMenu& menu) { menu.addActions(m_roles); });
    m_roleButton->setObjectName("tokenRole");
    m_filter->setObjectName("tokenFilter");
    m_summary->setObjectName("tokenSummary");
    m_kinds->setObjectName("tokenKinds");
    m_kinds->setAccessibleName(tr("Which tokens to list"));
    addKind(tr("All tokens"), TokenFilter::Kind::All);
    addKind(tr("With a role"), TokenFilter::Kind::WithRole);
    addKind(tr("Edited"), TokenFilter::Kind::Edited);
    for (const Choice& type : choicesOf(keys::tokenTypes))
        addKind(msg("Type: %1", type.name), TokenFilter::Kind::OfType, type.number);
    m_kinds->setMaxVisibleItems(m_kinds->count());

    connect(m_filter, &QLineEdit::textChanged, this, &TokenizerPage::refresh);
    connect(m_kinds, &QComboBox::currentIndexChanged, this, &TokenizerPage::refresh);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &TokenizerPage::followSelection);
    connect(m_table, &QAbstractItemView::doubleClicked, m_edit, &QAction::trigger);
    connect(m_editButton, &QPushButton::clicked, m_edit, &QAction::trigger);

    auto* filterRow = new QHBoxLayout;
    filterRow->setContentsMargins(12, 8, 12, 8);
    filterRow->setSpacing(6);
    filterRow->addWidget(m_filter, 1);
    filterRow->addWidget(m_kinds);
    filterRow->addWidget(m_roleButton);
    filterRow->addWidget(m_editButton);
    auto* footer = new QHBoxLayout;
    footer->setContentsMargins(12, 6, 12, 6);
    footer->addWidget(m_summary);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(filterRow);
    rows->addWidget(m_table, 1);
    rows->addLayout(footer);
}

void TokenizerPage::addKind(const QString& title, TokenFilter::Kind kind, uint32_t type) {
    m_kindFilters.push_back({.kind = kind, .type = type});
    m_kinds->addItem(title);
}

void TokenizerPage::addRole(const char* name, const QString& text, TokenRole role) {
    m_roles << addCommand(*m_table, name, text, {}, [this, role] {
        if (const std::optional<uint32_t> id = currentId())
            applyEdit(this, document(), [role, id = *id](Draft& draft) { setTokenRole(draft, role, id); });
    });
}

void TokenizerPage::focusFilter() {
    m_filter->setFocus();
    m_filter->selectAll();
}

void TokenizerPage::startOver() {
    m_listing.abandon();
    showListing({});
    m_table->setEmptyText(tr("Reading the tokenizer…"));
}

void TokenizerPage::refresh() {
    if (!document())
        return;
    TokenFilter filter = m_kindFilters[static_cast<size_t>(m_kinds->currentIndex())];
    filter.query = m_filter->text();
    m_listing.start(
        [model = snapshot()->model, original = document()->unedited(), filter, earlier = m_tokens->listing().tokenizer,
         earlierOriginal = m_tokens->listing().original] {
            return TokenListing::of(*model, *original, filter, earlier, earlierOriginal);
        },
        [this](const Result<TokenListing>& listing) {
            showListing(listing.value_or(TokenListing()));
            if (!listing)
                m_table->setEmptyText(listing.error().message());
            else if (listing->tokenizer.tokens)
                m_table->setEmptyText(tr("No token passes the filter. Clear it to see them all."));
            else
                m_table->setEmptyText(tr("This model has no tokenizer. Open a GGUF that has one, or a model's folder "
                                         "with a tokenizer.json."));
        });
}

void TokenizerPage::showListing(TokenListing listing) {
    const bool isSameFilter = listing.filter == m_tokens->listing().filter;
    const int scroll = m_table->verticalScrollBar()->value();
    const auto place = static_cast<int>(std::ranges::find(listing.ids, currentId()) - listing.ids.begin());
    // A new search starts at its best match. Clearing one shows the chosen token among its neighbours.
    const bool keepsToken = place < std::ssize(listing.ids) && (isSameFilter || listing.filter.query.isEmpty());

    m_summary->setText(summaryOf(listing));
    m_table->setColumnHidden(TokensModel::TypeColumn, !listing.tokenizer.types);
    m_table->setColumnHidden(TokensModel::ScoreColumn, !listing.tokenizer.scores);
    m_editButton->setVisible(listing.tokenizer.tokens && !listing.tokenizer.file);
    m_roleButton->setVisible(listing.tokenizer.tokens != nullptr);
    m_tokens->setListing(std::move(listing));
    m_table->viewport()->update();
    if (keepsToken && !m_table->currentIndex().isValid())
        m_table->setCurrentIndex(m_tokens->index(place, 0));
    if (isSameFilter)
        m_table->verticalScrollBar()->setValue(scroll);
    else if (keepsToken)
        m_table->scrollTo(m_table->currentIndex(), QAbstractItemView::PositionAtCenter);
    else
        m_table->scrollToTop();
    followSelection();
}

std::optional<uint32_t> TokenizerPage::currentId() const {
    const QModelIndex index = m_table->currentIndex();
    return index.isValid() ? std::optional(m_tokens->listing().ids[static_cast<size_t>(index.row())]) : std::nullopt;
}

void TokenizerPage::followSelection() {
    m_edit->setEnabled(currentId() && !m_tokens->listing().tokenizer.file);
    m_editButton->setEnabled(m_edit->isEnabled());
    m_roleButton->setEnabled(currentId().has_value());
    for (QAction* role : std::as_const(m_roles))
        role->setEnabled(currentId().has_value());
}

void TokenizerPage::editToken() {
    if (const std::optional<uint32_t> id = currentId())
        (new TokenDialog(this, *document(), m_tokens->listing().tokenizer, *id))->start();
}

} // namespace ws
