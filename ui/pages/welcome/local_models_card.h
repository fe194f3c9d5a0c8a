#pragma once

#include "core/formats/stores/scan.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/rows_model.h"

namespace ws {

/// The models on this computer. It looks again each time that it comes into view.
class LocalModelsCard : public Card {
    Q_OBJECT

public:
    LocalModelsCard();
    ~LocalModelsCard() override { m_stop.request_stop(); }

    const std::vector<stores::FoundModel>& models() const { return m_models; }

Q_SIGNALS:
    void pathRequested(const QString& path);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QCoro::Task<> scan();
    QCoro::Task<> askAndAddFolder();
    void fillFolderMenu(QMenu& menu);
    void applyFilter();
    void openCurrent();
    QVariant cell(size_t row, int column, int role) const;

    std::vector<stores::FoundModel> m_models;
    std::vector<size_t> m_shown; ///< the positions that pass the filter
    RowsModel* m_rows;
    DataTable* m_table = new DataTable(tr("Models on this computer"));
    QLineEdit* m_filter = filterField(tr("Filter"));
    QPushButton* m_open = new QPushButton(tr("Open"));
    QLabel* m_notices;
    std::stop_source m_stop;
};

} // namespace ws
