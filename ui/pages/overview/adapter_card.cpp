#include "ui/pages/overview/adapter_card.h"

#include "ui/charts/grid_choice.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

namespace ws {

AdapterCard::AdapterCard() : Card(tr("What it changes")), m_about(wrappingLabel({})) {
    m_about->setObjectName("adapterAbout");
    m_gridChoice->setAccessibleName(tr("Which layers to show"));
    m_gridChoice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_gridChoice, &QComboBox::currentIndexChanged, this, &AdapterCard::showGrid);
    connect(m_grid, &LayerGridView::picked, this, &AdapterCard::tensorsPicked);
    header->addWidget(m_gridChoice);
    header->addWidget(m_save = savePictureButton(m_grid, "adapter-grid"));
    body->addWidget(m_about);
    body->addWidget(m_grid);
}

void AdapterCard::showGrid() {
    const bool hasGrid = m_snapshot && !m_snapshot->inventory.grids.empty() && !m_snapshot->model->isRemote();
    m_grid->setVisible(hasGrid);
    m_save->setVisible(hasGrid);
    if (hasGrid)
        m_grid->setGrid(m_snapshot, std::max(m_gridChoice->currentIndex(), 0));
}

void AdapterCard::setSnapshot(const SnapshotPtr& snapshot) {
    m_job.cancel();
    const ModelPtr model = snapshot->model;
    m_snapshot = model->adapter ? snapshot : nullptr;
    setVisible(m_snapshot != nullptr);
    if (!m_snapshot)
        return;
    const QString& base = model->adapter->baseTitle;
    QStringList sentences{base.isEmpty() ? tr("It does not name its base model.") : msg("Its base model is %1.", base),
                          snapshot->adapter.workText()};
    if (model->isRemote())
        sentences << tr("How much it changes each layer shows once it is on this computer.");
    else if (!snapshot->inventory.grids.empty())
        sentences << tr("Each cell has the root mean square of what is added to a tensor.");
    sentences.removeAll(QString());
    m_about->setText(sentences.join(' '));
    m_grid->setAmounts({});
    fillGridChoice(*m_gridChoice, snapshot->inventory.grids);
    showGrid();
    m_job.start(
        {model}, Job::Priority::Interactive, [model](const Job& job) { return measureDeltas(*model, job); },
        [this](const Result<std::vector<double>>& sizes) {
            m_grid->setAmounts(sizes.value_or(std::vector<double>()));
            m_grid->refresh();
        });
}

} // namespace ws
