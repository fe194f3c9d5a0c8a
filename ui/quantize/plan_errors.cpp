#include "ui/quantize/plan_errors.h"

namespace ws {

void PlanErrors::measure(std::shared_ptr<const QuantPlan> plan, const QString& importance) {
    m_job.cancel();
    m_plan = std::move(plan);
    m_importance = importance;
    measureMore();
}

const Result<double>* PlanErrors::of(const QuantRow& row) const {
    const auto known = row.values ? m_known.find(keyOf(row)) : m_known.end();
    return known == m_known.end() ? nullptr : &known->second;
}

QString PlanErrors::firstFailure() const {
    for (const QuantRow& row : m_plan->rows) {
        if (const Result<double>* error = of(row); error && !*error)
            return error->error().message();
    }
    return {};
}

void PlanErrors::measureMore() {
    constexpr size_t rowsAtOnce = 48;
    std::vector<const QuantRow*> rows;
    for (const QuantRow& row : m_plan->rows) {
        if (row.values && !of(row) && rows.size() < rowsAtOnce)
            rows.push_back(&row);
    }
    if (!rows.empty()) {
        m_job.start(
            {m_model}, Job::Priority::Interactive,
            [plan = m_plan, rows](const Job& job) {
                std::vector<Result<double>> errors;
                for (const QuantRow* row : rows) {
                    errors.push_back(attempt([&] { return sampleError(*row, job).relativeRmse(); }));
                    job.throwIfStopped();
                }
                return errors;
            },
            [this, rows](const Result<std::vector<Result<double>>>& errors) {
                for (size_t index = 0; index < rows.size(); ++index)
                    m_known.emplace(keyOf(*rows[index]), errors ? (*errors)[index] : std::unexpected(errors.error()));
                measureMore();
            });
    }
    Q_EMIT changed();
}

} // namespace ws
