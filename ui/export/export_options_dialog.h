#pragma once

#include "core/edit/convert.h"
#include "core/naming/branches.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QRadioButton>

namespace ws {

/// Asks what to export and in which type, before the save dialog asks where and in which format.
class ExportOptionsDialog : public QDialog {
    Q_OBJECT

public:
    ExportOptionsDialog(const Model& model, std::vector<std::string> selection, QWidget* parent);

    Conversion conversion() const;

private:
    QRadioButton* branchButton(const Branch& branch);

    std::vector<std::string> m_selection;
    std::string m_branch; ///< its prefix, if one is chosen
    QRadioButton* m_selected = new QRadioButton;
    QComboBox* m_type = new QComboBox;
    QCheckBox* m_keepsVectors = new QCheckBox(tr("Leave &norms and biases as they are, as llama.cpp needs"));
};

} // namespace ws
