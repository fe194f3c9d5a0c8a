#include "ui/editing/rename_dialog.h"

#include "ui/style/plain_text.h"

#include <QFormLayout>

namespace ws {

RenameDialog::RenameDialog(ModelPtr model, std::vector<std::string> selection, bool isByPattern, QWidget* parent)
    : EditDialog(std::move(model), isByPattern ? tr("Rename tensors") : msg("Rename %1", selection.front()),
                 tr("&Rename"), {}, parent),
      m_selection(std::move(selection)),
      m_isByPattern(isByPattern) {
    m_replacement->setObjectName("newName");
    if (isByPattern) {
        body()->addLayout(makePatternForm());
        body()->addWidget(makePreview(), 1);
        resizeTo(132, 36);
        m_find->setFocus();
    } else {
        m_replacement->setText(QString::fromStdString(m_selection.front()));
        m_replacement->selectAll();
        body()->addWidget(m_replacement);
        body()->addStretch();
        resizeTo(84, 15);
        m_replacement->setFocus();
    }
    connect(m_replacement, &QLineEdit::textChanged, this, &RenameDialog::preview);
}

QLayout* RenameDialog::makePatternForm() {
    m_find = textField(tr("Find"), tr("A piece of the names, such as model.diffusion_model."));
    m_find->setObjectName("findName");
    m_replacement->setPlaceholderText(tr("Nothing, to take it out"));
    m_isRegex = new QCheckBox(tr("Regular e&xpression; \\1 is its first group"));
    m_isRegex->setObjectName("isRegex");
    m_onlySelected = new QCheckBox(msg("Only the %1 &selected", m_selection.size()));
    m_onlySelected->setChecked(m_selection.size() > 1);
    connect(m_find, &QLineEdit::textChanged, this, &RenameDialog::preview);
    auto* choices = new QHBoxLayout;
    choices->setSpacing(20);
    for (QCheckBox* box : {m_isRegex, m_onlySelected}) {
        connect(box, &QCheckBox::toggled, this, &RenameDialog::preview);
        choices->addWidget(box);
    }
    choices->addStretch();
    if (m_selection.empty())
        m_onlySelected->hide();
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(16);
    form->addRow(tr("&Find"), m_find);
    form->addRow(tr("Replace &with"), m_replacement);
    form->addRow(QString(), choices);
    return form;
}

QWidget* RenameDialog::makePreview() {
    m_rows->cell = [this](size_t row, int column, int role) -> QVariant {
        const Renaming& renaming = m_renamings[row];
        const bool isFaulty = column == 1 && !renaming.fault.isEmpty();
        const QString name = displayText(column == 0 ? renaming.from : renaming.to);
        if (role == Qt::DisplayRole)
            return isFaulty ? tr("%1 (%2)").arg(name, renaming.fault) : name;
        return role == Qt::ForegroundRole ? ink(isFaulty      ? Ink::Danger
                                                : column == 0 ? Ink::Muted
                                                              : Ink::Text)
                                          : QVariant();
    };
    m_table = new DataTable(tr("New names"));
    m_table->setObjectName("renamings");
    m_table->setModel(m_rows);
    m_table->setColumnWidths({0, 0});
    m_table->setNameColumns({0, 1});
    m_table->setEmptyText(tr("Type what to find. The names that would change appear here."));
    return onCard(m_table);
}

void RenameDialog::preview() {
    struct Preview {
        std::vector<Renaming> renamings;
        Result<Edit> edit;
    };
    const NamePattern pattern{m_isByPattern ? m_find->text() : QString(), m_replacement->text(),
                              m_isByPattern && m_isRegex->isChecked()};
    const auto names = !m_isByPattern || m_onlySelected->isChecked() ? m_selection : std::vector<std::string>();
    replan(
        [model = model(), pattern, names, isByPattern = m_isByPattern] {
            const auto found = attempt([&] {
                if (isByPattern)
                    return renamingsBy(*model, pattern, names);
                return std::vector<Renaming>{{names.front(), pattern.replacement.trimmed().toStdString()}};
            });
            if (!found)
                return Preview{{}, std::unexpected(found.error())};
            std::vector<Renaming> renamings = *found;
            checkRenamings(*model, renamings);
            return Preview{renamings, attempt([&] {
                               return makeEdit(*model, [&](Draft& draft) { renameTensors(draft, renamings); });
                           })};
        },
        [this, pattern](const Preview& preview) {
            m_renamings = preview.renamings;
            if (m_table) {
                m_rows->refresh(m_renamings.size());
                m_table->setEmptyText(
                    pattern.find.isEmpty()
                        ? tr("Type what to find. The names that would change appear here.")
                        : tr(pattern.isRegex
                                 ? "No name would change."
                                 : "No name would change. If this is a regular expression, tick that box."));
            }
            showEdit(preview.edit.value_or(Edit()),
                     preview.edit ? QStringList() : QStringList{preview.edit.error().message()},
                     m_table && preview.edit && !m_renamings.empty()
                         ? counted(m_renamings.size(), "%1 name changes", "%1 names change")
                         : QString());
        });
}

} // namespace ws
