#include "ui/export/export_options_dialog.h"

#include "core/edit/encode/output_type.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

#include <QFormLayout>

namespace ws {

ExportOptionsDialog::ExportOptionsDialog(const Model& model, std::vector<std::string> selection, QWidget* parent)
    : QDialog(parent), m_selection(std::move(selection)) {
    setWindowTitle(tr("Export with options"));
    auto* whole = new QRadioButton(tr("The &whole model"));
    m_selected->setText(m_selection.empty()       ? tr("The selection (select rows on the Tensors page first)")
                        : m_selection.size() == 1 ? tr("The &selected tensor")
                                                  : msg("The %1 &selected tensors", m_selection.size()));
    m_selected->setEnabled(!m_selection.empty());
    (m_selection.empty() ? whole : m_selected)->setChecked(true);
    auto* scope = new QVBoxLayout;
    scope->setSpacing(4);
    scope->addWidget(whole);
    for (const Branch& branch : separableBranchesIn(model))
        scope->addWidget(branchButton(branch));
    scope->addWidget(m_selected);

    m_type->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    m_type->addItem(tr("As stored"));
    for (const Type type : typesWithoutImportance(Format::Gguf))
        m_type->addItem(type->inSafetensors ? displayText(type->name) : msg("%1 (GGUF only)", type->name),
                        displayText(type->name));
    m_keepsVectors->setChecked(keepsVectorsByDefault(model.format) && m_selection.empty());
    m_keepsVectors->setEnabled(false);
    connect(m_type, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_keepsVectors->setEnabled(index > 0); });

    QPushButton* next = primaryButton(tr("&Export…"));
    next->setDefault(true);

    connect(next, &QPushButton::clicked, this, &QDialog::accept);

    auto* form = new QFormLayout;
    form->setHorizontalSpacing(16);
    form->setVerticalSpacing(10);
    form->addRow(tr("Export"), scope);
    form->addRow(tr("&Type"), m_type);
    form->addRow(QString(), m_keepsVectors);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 18, 20, 16);
    rows->setSpacing(20);
    rows->setSizeConstraint(QLayout::SetFixedSize);
    rows->addLayout(form);
    rows->addLayout(buttonRow(*this, plainLabel(tr("The format is chosen next."), LabelStyle::Muted),
                              QDialogButtonBox::Cancel, {next}));
}

QRadioButton* ExportOptionsDialog::branchButton(const Branch& branch) {
    auto* button = new QRadioButton(msg("The %1 branch, without its prefix (%2)", branch.title(),
                                        counted(branch.tensors, "%1 tensor", "%1 tensors")));
    button->setObjectName(branch.title());
    connect(button, &QRadioButton::toggled, this, [this, prefix = branch.prefix](bool isChosen) {
        if (isChosen || m_branch == prefix)
            m_branch = isChosen ? prefix : std::string();
        // A branch is taken out for PyTorch, which wants one float type throughout.
        if (isChosen && m_type->currentIndex() == 0) {
            m_type->setCurrentIndex(m_type->findData(displayText(types::bf16->name)));
            m_keepsVectors->setChecked(false);
        }
    });
    return button;
}

Conversion ExportOptionsDialog::conversion() const {
    return {.tensors = m_selected->isChecked() ? m_selection : std::vector<std::string>(),
            .type = findType(m_type->currentData().toString().toStdString()),
            .keepsVectors = m_keepsVectors->isChecked(),
            .stripPrefix = m_branch};
}

} // namespace ws
