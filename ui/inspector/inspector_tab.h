#pragma once

#include "core/analysis/error_basis.h"
#include "core/analysis/type_trials.h"
#include "ui/document/latest_job.h"

#include <QFrame>

namespace ws {

/// The one tensor that the inspector is about.
struct Subject {
    Sources sources;
    Type type = nullptr; ///< as stored
    TensorData values;   ///< the true ones
    ErrorBasis basis;
    TensorScale scale = TensorScale::Written; ///< what an export as NVFP4 would do
};

using SubjectPtr = std::shared_ptr<const Subject>;

/// A tab that starts its work when it is first shown with a subject, and drops it when the subject goes.
class InspectorTab : public QFrame {
public:
    /// Null leaves the tab blank.
    void setSubject(SubjectPtr subject) {
        m_subject = std::move(subject);
        m_hasStarted = false;
        clear();
        if (isVisible())
            catchUp();
    }

protected:
    InspectorTab() { setObjectName("panel"); }

    const SubjectPtr& subject() const { return m_subject; }
    virtual void start() = 0;
    virtual void clear() = 0;

    void showEvent(QShowEvent* /*event*/) override { catchUp(); }

private:
    void catchUp() {
        if (m_subject && !std::exchange(m_hasStarted, true))
            start();
    }

    SubjectPtr m_subject;
    bool m_hasStarted = false;
};

} // namespace ws
