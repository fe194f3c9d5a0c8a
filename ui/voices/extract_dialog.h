#pragma once

#include "core/voices/extract.h"
#include "ui/editing/edit_dialog.h"
#include "ui/widgets/model_choice.h"
#include "ui/widgets/rows_model.h"

#include <QComboBox>

namespace ws {

/// Asks what to take out of a model and whether to subtract a base, and shows the voice that this gives.
class ExtractDialog : public EditDialog {
    Q_OBJECT

public:
    /// The result for the library. The other one that is not Rejected is for a file.
    static constexpr Choice toLibrary = AddAndExport;

    ExtractDialog(const ModelPtr& model, std::vector<std::string> selection, const std::vector<ModelPtr>& bases,
                  QWidget* parent);

    const NewVoice& voice() const { return m_voice; }
    QString name() const { return m_name->text().trimmed(); }

private:
    struct Preview;

    QLayout* makeForm(const std::vector<ModelPtr>& bases);
    void preview();
    void showPreview(const Preview& preview);

    std::vector<std::string> m_selection;
    NewVoice m_voice;
    bool m_isNamedByUser = false;
    QComboBox* m_what = new QComboBox;
    ModelChoice* m_base = new ModelChoice(tr("Base to subtract"), tr("Subtract %1, to make a delta"));
    QLineEdit* m_name = textField(tr("Name of the voice"));
    RowsModel* m_rows = new RowsModel(
        {{tr("Tensor")}, {tr("Type")}, {tr("Shape"), Qt::AlignRight}, {tr("Size"), Qt::AlignRight}}, this);
};

} // namespace ws
