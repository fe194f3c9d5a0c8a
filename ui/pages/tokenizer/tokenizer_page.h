#pragma once

#include "core/edit/keys/token_roles.h"
#include "ui/pages/editing_page.h"
#include "ui/pages/tokenizer/tokenizer_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

#include <QComboBox>

namespace ws {

/// Every token of a model in one table. Any can be given a role, and those of a GGUF can be edited.
class TokenizerPage : public EditingPage {
    Q_OBJECT

public:
    TokenizerPage();

    void focusFilter() override;

protected:
    void refresh() override;
    void startOver() override;

private:
    void addKind(const QString& title, TokenFilter::Kind kind, uint32_t type = 0);
    void addRole(const char* name, const QString& text, TokenRole role);
    void showListing(TokenListing listing);
    void followSelection();
    std::optional<uint32_t> currentId() const;
    void editToken();

    TokensModel* m_tokens = new TokensModel(this);
    QLineEdit* m_filter = filterField(tr("Filter by text, id or role"));
    QComboBox* m_kinds = new QComboBox;
    std::vector<TokenFilter> m_kindFilters;
    QPushButton* m_editButton = new QPushButton(tr("Edit token…"));
    DataTable* m_table = new DataTable(tr("Tokens"));
    ElidedLabel* m_summary = new ElidedLabel;
    QAction* m_edit = nullptr;
    QList<QAction*> m_roles;
    QPushButton* m_roleButton = nullptr;
    LatestRequest m_listing;
};

} // namespace ws
