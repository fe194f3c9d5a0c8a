#pragma once

#include "ui/quantize/plan_errors.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/rows_model.h"

namespace ws {

/// Each tensor of a plan with its type, which a click turns into a choice for the selected rows.
class PlanTable : public DataTable {
    Q_OBJECT

public:
    enum Column : uint8_t { Name, From, To, Why, AddedError, Size };

    explicit PlanTable(const PlanErrors& errors);

    /// With `schemes`, those are the types to choose from, and else GGUF's.
    void setPlan(std::shared_ptr<const QuantPlan> plan, std::vector<Type> schemes);

    /// Shows only the rows whose name, type or reason holds `text`.
    void setFilter(const QString& text);
    /// Vectors that stay as they are would crowd out the rest, so they are hidden unless this asks for them.
    void setShowsVectors(bool showsVectors);
    void reveal(size_t position);

Q_SIGNALS:
    /// A null type keeps the tensors as they are; none leaves them to the recipe again.
    void typeChosen(const std::vector<std::string>& names, std::optional<ws::Type> type);
    void currentPositionChanged(size_t position);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    const QuantRow& rowAt(int row) const { return m_plan->rows[m_shown[static_cast<size_t>(row)]]; }
    QString textOf(const QuantRow& row, int column) const;
    QVariant cell(const QuantRow& row, int column, int role) const;
    void offerTypes(int row);

    const PlanErrors& m_errors;
    std::shared_ptr<const QuantPlan> m_plan = std::make_shared<QuantPlan>();
    std::vector<Type> m_schemes;
    QString m_filter;
    bool m_showsVectors = false;
    std::vector<size_t> m_shown;
    RowsModel* m_rows;
};

} // namespace ws
