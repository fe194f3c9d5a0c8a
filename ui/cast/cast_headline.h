#pragma once

#include "ui/cast/shown_cast.h"
#include "ui/document/latest_job.h"
#include "ui/widgets/controls.h"

namespace ws {

/// What a cast does, in a sentence: how far it moves the weights, how much survives, and which tokens move most.
class CastHeadline : public QWidget {
    Q_OBJECT

public:
    explicit CastHeadline(Sources sources);

    void setCast(const ShownCastPtr& shown);

private:
    void findTokens(const ShownCastPtr& shown);

    Sources m_sources;
    ElidedLabel* m_effect = new ElidedLabel(Ink::Text);
    ElidedLabel* m_detail = new ElidedLabel;
    ElidedLabel* m_tokens = new ElidedLabel;
    LatestJob m_job;
};

} // namespace ws
