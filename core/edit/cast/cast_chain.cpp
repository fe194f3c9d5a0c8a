#include "core/edit/cast/cast_chain.h"

#include "core/formats/adapter/folding.h"

namespace ws {

void fuseFurther(CastPlan& plan, const ModelPtr& delta, double strength, const CastOptions& first) {
    if (!isDelta(*foldedIfAdapter(delta)))
        fail("%1 is not a delta or an adapter, so it cannot be fused after another voice.", delta->label());
    if (!plan.result)
        return;
    CastPlan next =
        planCast(CastInputs::load(delta, plan.result), {.architecture = first.architecture,
                                                        .type = first.type,
                                                        .keepsVectors = first.keepsVectors,
                                                        .strength = strength,
                                                        .speak = first.speak,
                                                        .keepsTied = first.keepsTied,
                                                        .keepsTokenizer = first.keepsTokenizer,
                                                        .unmatched = first.unmatched,
                                                        .measuresSurvival = first.measuresSurvival,
                                                        .measuresReplacements = first.measuresReplacements});
    next.rows.insert(next.rows.begin(), plan.rows.begin(), plan.rows.end());
    next.questions.insert(next.questions.begin(), plan.questions.begin(), plan.questions.end());
    next.notices = plan.notices + next.notices;
    next.notices.removeDuplicates();
    next.tiedHead = plan.tiedHead;
    next.advice = std::max(plan.advice, next.advice);
    next.swap = plan.swap;
    next.bytesBefore = plan.bytesBefore;
    if (!plan.summary.isEmpty())
        next.summary.prepend(plan.summary + ", ");
    plan = std::move(next);
}

} // namespace ws
