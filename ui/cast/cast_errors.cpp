#include "ui/cast/cast_errors.h"

#include "core/analysis/figures.h"
#include "core/analysis/type_trials.h"
#include "core/model/arithmetic.h"

namespace ws {

void CastErrors::measure(const Sources& sources, const CastPlan& plan) {
    m_sources = sources;
    m_entries.clear();
    m_byTarget.clear();
    for (const CastRow& row : plan.rows) {
        if (row.values && row.values->source->unencoded() && m_byTarget.emplace(row.target, m_entries.size()).second)
            m_entries.push_back({*row.values});
    }
    m_job.cancel();
    measureFrom(0, Extent::Sample);
}

void CastErrors::measureFrom(size_t first, Extent extent) {
    const auto isSettled = [](const Entry& entry) {
        return entry.error && (!*entry.error || !(*entry.error)->isSample);
    };
    while (first < m_entries.size() && isSettled(m_entries[first]))
        ++first;
    if (first == m_entries.size()) {
        if (extent == Extent::Sample)
            measureFrom(0, Extent::Whole);
        return;
    }
    m_job.start(
        m_sources, extent == Extent::Sample ? Job::Priority::Interactive : Job::Priority::Background,
        [values = m_entries[first].values, extent](const Job& job) {
            return measureError(readableFor(extent, values), unrounded(values), extent, Detail::Figures, job);
        },
        [this, first, extent](const Result<ErrorStats>& error) {
            m_entries[first].error = error;
            measureFrom(first + 1, extent);
            Q_EMIT changed();
        });
}

const CastErrors::Entry* CastErrors::entryOf(const CastRow& row) const {
    const auto found = m_byTarget.find(row.target);
    return found == m_byTarget.end() ? nullptr : &m_entries[found->second];
}

QString CastErrors::briefOf(const CastRow& row) const {
    if (!row.values)
        return {};
    const Entry* entry = entryOf(row);
    if (!entry)
        return tr("none added");
    if (!entry->error)
        return "…";
    const Result<ErrorStats>& error = *entry->error;
    return error ? (error->isSample ? "≈" : "") + formatShare(error->relativeRmse()) : tr("fails");
}

QString CastErrors::detailOf(const CastRow& row) const {
    if (!row.values)
        return {};
    const Entry* entry = entryOf(row);
    if (!entry && isQuantized(row.type))
        return msg("The %1 blocks are copied as they are. The error that they already have cannot be seen without a "
                   "reference.",
                   row.type->name);
    if (!entry)
        return msg("%1 stores these values without rounding.", row.type->name);
    if (!entry->error)
        return tr("Measuring…");
    const Result<ErrorStats>& error = *entry->error;
    if (!error)
        return error.error().message();
    return msg(error->isSample ? "As %1, from a sample: %2" : "As %1: %2", row.type->name, describeError(*error));
}

} // namespace ws
