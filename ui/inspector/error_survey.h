#pragma once

#include "core/analysis/type_trials.h"
#include "ui/inspector/inspector_tab.h"

namespace ws {

/// Measures a tensor's error as it is stored and in every type that fits: all of them on a sample first, and then each
/// exactly, starting with those that are being looked at.
class ErrorSurvey : public QObject {
    Q_OBJECT

public:
    struct Finding {
        Type type = nullptr;
        bool isStored = false;
        uint64_t bytes = 0;
        ErrorStats error;
        QString whyNoFigures;

        /// A fault in a sample is a fault of the whole.
        bool isFinal() const { return !error.isSample || !whyNoFigures.isEmpty(); }
    };

    void start(SubjectPtr subject);
    void clear();
    void prefer(std::vector<Type> types);

    /// Empty until the sample is in.
    const std::vector<Finding>& findings() const { return m_findings; }
    const QString& failure() const { return m_failure; }
    bool isRunning() const { return m_job.isRunning(); }
    double progress() const;

Q_SIGNALS:
    void changed();

private:
    void refineNext();
    void giveUp(const Error& error);

    SubjectPtr m_subject;
    std::vector<Type> m_preferred;
    std::vector<Finding> m_findings;
    std::optional<size_t> m_refining;
    QString m_failure;
    LatestJob m_job;
};

} // namespace ws
