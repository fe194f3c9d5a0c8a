#pragma once

#include "core/edit/quantize/quant_recipe.h"
#include "ui/widgets/controls.h"

namespace ws {

/// A row for each rule: its pattern, its type, and how many tensors it decides.
class RuleList : public QWidget {
    Q_OBJECT

public:
    RuleList();

    /// With `schemes`, those are the types to choose from, and else GGUF's.
    void setRules(const std::vector<TypeRule>& rules, std::vector<Type> schemes);

    /// Without the rows that have no pattern yet.
    std::vector<TypeRule> rules() const;

    /// One for each of rules().
    void showMatches(const std::vector<size_t>& counts);

Q_SIGNALS:
    void edited();

private:
    struct Row;

    Row& addRow(const TypeRule& rule);

    std::vector<Row*> m_rows;
    std::vector<Type> m_schemes;
    QVBoxLayout* m_layout = new QVBoxLayout(this);
    QPushButton* m_add = linkButton(tr("Add a r&ule"));
};

} // namespace ws
