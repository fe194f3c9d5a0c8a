#include "ui/quantize/rule_list.h"

#include "core/edit/encode/output_type.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/data_table.h"

#include <QComboBox>

namespace ws {

struct RuleList::Row : QWidget {
    QLineEdit* pattern = textField(RuleList::tr("The rule's regular expression"), RuleList::tr("attn_(k|v)"));
    QComboBox* type = new QComboBox;
    QLabel* matches = plainLabel({}, LabelStyle::Muted);
    QToolButton* remove = iconButton("close", RuleList::tr("Remove this rule"));
};

RuleList::RuleList() {
    m_layout->setContentsMargins({});
    m_layout->setSpacing(4);
    m_layout->addWidget(m_add, 0, Qt::AlignLeft);
    m_add->setObjectName("addRule");
    m_add->setToolTip(tr("A type for the names that match a regular expression. The first rule that matches wins."));
    connect(m_add, &QPushButton::clicked, this,
            [this] { addRow({{}, m_schemes.empty() ? types::q8Zero : m_schemes.front()}).pattern->setFocus(); });
}

RuleList::Row& RuleList::addRow(const TypeRule& rule) {
    auto* row = new Row;
    row->pattern->setObjectName("rulePattern");
    row->pattern->setText(rule.pattern);
    row->type->setAccessibleName(tr("The rule's type"));
    row->type->addItem(tr("Keep"), QVariant::fromValue(Type()));
    if (!m_schemes.empty())
        row->pattern->setPlaceholderText(tr("down_proj"));
    std::vector<Type> offered = m_schemes.empty() ? writableTypes(Format::Gguf) : m_schemes;
    std::erase_if(offered, [](Type type) { return type->isForActivations(); });
    if (rule.type && std::ranges::count(offered, rule.type) == 0)
        offered.push_back(rule.type);
    for (const Type type : offered) {
        row->type->addItem(displayText(type->name), QVariant::fromValue(type));
        if (type == rule.type)
            row->type->setCurrentIndex(row->type->count() - 1);
    }
    row->matches->setToolTip(tr("How many tensors this rule decides"));
    row->matches->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    row->matches->setMinimumWidth(3 * fontMetrics().horizontalAdvance('0'));
    auto* columns = new QHBoxLayout(row);
    columns->setContentsMargins({});
    columns->setSpacing(4);
    columns->addWidget(row->pattern, 1);
    for (QWidget* widget : std::initializer_list<QWidget*>{row->type, row->matches, row->remove})
        columns->addWidget(widget);
    connect(row->pattern, &QLineEdit::textChanged, this, &RuleList::edited);
    connect(row->type, &QComboBox::currentIndexChanged, this, &RuleList::edited);
    connect(row->remove, &QToolButton::clicked, this, [this, row] {
        std::erase(m_rows, row);
        m_add->setFocus();
        row->deleteLater();
        Q_EMIT edited();
    });
    m_layout->insertWidget(m_layout->indexOf(m_add), row);
    QWidget* before = m_add->previousInFocusChain();
    for (QWidget* next : std::initializer_list<QWidget*>{row->pattern, row->type, row->remove})
        setTabOrder(std::exchange(before, next), next);
    m_rows.push_back(row);
    return *row;
}

void RuleList::setRules(const std::vector<TypeRule>& rules, std::vector<Type> schemes) {
    m_schemes = std::move(schemes);
    qDeleteAll(std::exchange(m_rows, {}));
    for (const TypeRule& rule : rules)
        addRow(rule);
}

std::vector<TypeRule> RuleList::rules() const {
    std::vector<TypeRule> rules;
    for (const Row* row : m_rows) {
        if (const QString pattern = row->pattern->text().trimmed(); !pattern.isEmpty())
            rules.push_back({pattern, row->type->currentData().value<Type>()});
    }
    return rules;
}

void RuleList::showMatches(const std::vector<size_t>& counts) {
    size_t rule = 0;
    for (const Row* row : m_rows) {
        const bool isCounted = !row->pattern->text().trimmed().isEmpty() && rule < counts.size();
        row->matches->setText(isCounted ? formatCount(counts[rule++]) : QString());
    }
}

} // namespace ws
