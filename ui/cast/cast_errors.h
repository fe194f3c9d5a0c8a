#pragma once

#include "core/analysis/error_stats.h"
#include "core/edit/cast/cast.h"
#include "ui/document/latest_job.h"

namespace ws {

/// What the chosen type does to the values of each row of a plan: from samples at first, and then exactly.
class CastErrors : public QObject {
    Q_OBJECT

public:
    void measure(const Sources& sources, const CastPlan& plan);

    /// The relative RMSE, or a word.
    QString briefOf(const CastRow& row) const;

    /// All the figures, or why there are none.
    QString detailOf(const CastRow& row) const;

Q_SIGNALS:
    void changed();

private:
    struct Entry {
        TensorData values;
        std::optional<Result<ErrorStats>> error;
    };

    void measureFrom(size_t first, Extent extent);
    const Entry* entryOf(const CastRow& row) const;

    Sources m_sources;
    std::vector<Entry> m_entries;
    std::unordered_map<std::string, size_t> m_byTarget;
    LatestJob m_job;
};

} // namespace ws
