#pragma once

#include "core/edit/quantize/quantize.h"
#include "ui/document/latest_job.h"

namespace ws {

/// Samples the errors of a plan's rows a few at a time, and remembers them from plan to plan.
class PlanErrors : public QObject {
    Q_OBJECT

public:
    explicit PlanErrors(ModelPtr model) : m_model(std::move(model)) {}

    /// `importance` tells one importance matrix from another.
    void measure(std::shared_ptr<const QuantPlan> plan, const QString& importance);

    /// The relative RMSE of a row of the plan, or null while it is not known.
    const Result<double>* of(const QuantRow& row) const;

    bool isRunning() const { return m_job.isRunning(); }

    /// Why a row could not be measured, or nothing.
    QString firstFailure() const;

Q_SIGNALS:
    void changed();

private:
    using Key = std::tuple<uint64_t, Type, QString>;

    Key keyOf(const QuantRow& row) const {
        return {row.source->id, row.type, row.hasImportance ? m_importance : QString()};
    }
    void measureMore();

    ModelPtr m_model;
    std::shared_ptr<const QuantPlan> m_plan;
    QString m_importance;
    std::map<Key, Result<double>> m_known;
    LatestJob m_job;
};

} // namespace ws
