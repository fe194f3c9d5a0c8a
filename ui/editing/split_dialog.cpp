#include "ui/editing/split_dialog.h"

#include "core/analysis/inventory.h"
#include "core/edit/tensors/shards.h"
#include "core/export/suggestions.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/data_table.h"

namespace ws {
namespace {

std::vector<QStringList> shardRowsOf(const Model& model) {
    std::vector<Tally> tallies(model.shards.size());
    std::vector<QString> firsts(model.shards.size(), msg("(only the keys)"));
    for (const TensorPtr& tensor : model.tensors) {
        if (tallies[tensor->shard].tensors == 0)
            firsts[tensor->shard] = displayText(tensor->name);
        tallies[tensor->shard].add(*tensor);
    }
    const FileSizes sizes = fileSizesOf(model);
    std::vector<QStringList> rows;
    rows.reserve(tallies.size());
    for (size_t shard = 0; shard < tallies.size(); ++shard)
        rows.push_back({formatCount(shard + 1), firsts[shard], formatCount(tallies[shard].tensors),
                        formatBytes(shard < sizes.shards.size() ? sizes.shards[shard] : 0)});
    return rows;
}

} // namespace

SplitDialog::SplitDialog(const ModelPtr& model, QWidget* parent)
    : EditDialog(model, msg("Split %1 into shards", model->name.toStdString()), tr("&Add to changes"),
                 tr("Split and &export…"), parent) {
    m_size->setObjectName("shardSize");
    m_size->setText(suggestedShardSize(*model));
    m_size->setMaximumWidth(12 * fontMetrics().horizontalAdvance('0'));
    m_size->selectAll();
    connect(m_size, &QLineEdit::textChanged, this, &SplitDialog::preview);
    QLabel* label = plainLabel(tr("&Largest file"));
    label->setBuddy(m_size);
    auto* top = new QHBoxLayout;
    top->setSpacing(12);
    top->addWidget(label);
    top->addWidget(m_size);
    top->addWidget(plainLabel(tr("such as 500M, 4.5G or 2GiB"), LabelStyle::Muted), 1);

    m_rows->cell = [this](size_t row, int column, int role) {
        return role == Qt::DisplayRole ? m_shards[row][column] : QVariant();
    };
    auto* table = new DataTable(tr("Shards"));
    table->setModel(m_rows);
    table->setColumnWidths({8, 0, 10, 12});
    table->setNameColumns({1});
    body()->addLayout(top);
    body()->addWidget(onCard(table), 1);
    resizeTo(84, 27);
    m_size->setFocus();
    preview();
}

void SplitDialog::preview() {
    replan(
        [model = model(), size = m_size->text()] {
            const Edit edit = makeEdit(*model, [&](Draft& draft) { splitIntoShards(draft, parseSize(size)); });
            return std::pair(edit, shardRowsOf(*edit.result));
        },
        [this](const std::pair<Edit, std::vector<QStringList>>& preview) {
            m_shards = preview.second;
            m_rows->refresh(m_shards.size());
            showEdit(preview.first, {}, counted(m_shards.size(), "%1 file", "%1 shards"));
        });
}

} // namespace ws
