#pragma once

#include "ui/editing/edit_dialog.h"
#include "ui/widgets/rows_model.h"

namespace ws {

/// Asks for the largest size of a shard, and lists the shards that it gives.
class SplitDialog : public EditDialog {
    Q_OBJECT

public:
    SplitDialog(const ModelPtr& model, QWidget* parent);

private:
    void preview();

    std::vector<QStringList> m_shards;
    QLineEdit* m_size = textField(tr("Largest size of a shard"));
    RowsModel* m_rows = new RowsModel(
        {{tr("Shard")}, {tr("Starts with")}, {tr("Tensors"), Qt::AlignRight}, {tr("Size"), Qt::AlignRight}}, this);
};

} // namespace ws
