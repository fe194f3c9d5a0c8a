#pragma once

#include "core/base/error.h"
#include "core/edit/question.h"

namespace ws::converter {

/// What the steps of a conversion have to say. Each goes on after a fault, so that one does not hide the next.
struct Remarks {
    QStringList errors;
    QStringList notices;
    std::vector<Question> questions;
    QStringList departures; ///< clauses that say where llama.cpp would compute something else than transformers

    /// Runs `step`, and keeps its failure as an error.
    template <typename Step>
    void collect(const Step& step) {
        const Result<void> outcome = attempt(step);
        if (!outcome && outcome.error().kind() != Error::Kind::Failed)
            throw Error(outcome.error());
        if (!outcome)
            errors << outcome.error().message();
    }
};

} // namespace ws::converter
