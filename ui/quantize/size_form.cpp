#include "ui/quantize/size_form.h"

#include "core/base/text.h"

#include <QCheckBox>
#include <QMenu>
#include <QWidgetAction>

namespace ws {

SizeForm::SizeForm() : m_typeButton(menuButton({}, [this](QMenu& menu) { fillTypeMenu(menu); })) {
    m_size->setObjectName("fitSize");
    m_size->setToolTip(tr("Of the whole output: 90 MB, 4.5 GiB or 4.2 bpw"));
    connect(m_size, &QLineEdit::textEdited, this, &SizeForm::edited);
    m_typeButton->setObjectName("fitTypes");
    m_typeButton->setAutoDefault(false);
    m_typeButton->setAccessibleDescription(tr("The types to choose among"));
    auto* columns = new QHBoxLayout(this);
    columns->setContentsMargins({});
    columns->setSpacing(6);
    columns->addWidget(m_size, 1);
    columns->addWidget(m_typeButton);
    setFocusProxy(m_size);
    setTypes({});
}

void SizeForm::setGoal(const SizeGoal& goal) {
    const QSignalBlocker quiet(this);
    m_size->setText(goal.size);
    setTypes(goal.types);
}

void SizeForm::setSize(uint64_t bytes) {
    m_size->setText(formatDecimalBytes(bytes).replace(".0 ", " "));
}

void SizeForm::setTypes(std::vector<Type> types) {
    m_types = types == usualFitTypes() ? std::vector<Type>() : std::move(types);
    m_typeButton->setText(m_types.empty() ? tr("Usual types") : counted(m_types.size(), "%1 type", "%1 types"));
    Q_EMIT edited();
}

// Boxes in a widget, since a menu closes after each click on an item.
void SizeForm::fillTypeMenu(QMenu& menu) {
    menu.addAction(tr("The &usual types"), this, [this] { setTypes({}); });
    auto* list = new QWidget;
    auto* cells = new QGridLayout(list);
    const std::vector<Type> possible = possibleFitTypes();
    const std::vector<Type> ticked = m_types.empty() ? usualFitTypes() : m_types;
    const int inColumn = static_cast<int>(possible.size() + 2) / 3;
    for (int index = 0; const Type type : possible) {
        auto* box = new QCheckBox(displayText(type->name));
        box->setChecked(std::ranges::count(ticked, type) > 0);
        connect(box, &QCheckBox::clicked, this, [this, list, box] {
            std::vector<Type> chosen;
            for (const QCheckBox* each : list->findChildren<QCheckBox*>()) {
                if (each->isChecked())
                    chosen.push_back(findType(each->text().toStdString()));
            }
            if (chosen.empty())
                box->setChecked(true);
            else
                setTypes(std::move(chosen));
        });
        cells->addWidget(box, index % inColumn, index / inColumn);
        ++index;
    }
    auto* action = new QWidgetAction(&menu);
    action->setDefaultWidget(list);
    menu.addAction(action);
}

} // namespace ws
