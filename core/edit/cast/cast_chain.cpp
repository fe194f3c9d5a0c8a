#include "core/edit/cast/cast_chain.h"

namespace ws {

void fuseFurther(CastPlan& plan, const ModelPtr& delta, double strength, const CastOptions& first) {
    if (!isDelta(*delta))
        fail("%1 is not a delta, so it cannot be fused after another voice.", delta->label());
    if (!plan.result)
        return;
    CastPlan next = planCast(CastInputs::load(delta, plan.result), {.architecture = first.architecture,
                                                                    .type = first.type,
                                                                    .keepsVectors = first.keepsVectors,
                                                                    .strength = strength,
                                                                    .speak = first.speak,
                                                                    .unmatched = first.unmatched});
    next.rows.insert(next.rows.begin(), plan.rows.begin(), plan.rows.end());
    next.questions.insert(next.questions.begin(), plan.questions.begin(), plan.questions.end());
    next.notices = plan.notices + next.notices;
    next.notices.removeDuplicates();
    next.tiedHead = plan.tiedHead;
    next.swap = plan.swap;
    next.bytesBefore = plan.bytesBefore;
    next.summary = plan.summary + ", " + next.summary;
    plan = std::move(next);
}

} // namespace ws
