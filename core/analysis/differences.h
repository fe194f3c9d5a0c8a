#pragma once

#include "core/base/job.h"
#include "core/model/model.h"

#include <array>

/// How two models differ in all but their tensors. docs/comparing.md has the rules.
namespace ws {

/// One setting, token or template, as each side has it. A side that lacks it has nothing.
struct Difference {
    QString name;
    std::optional<std::string> ours;
    std::optional<std::string> theirs;

    /// How many bytes the two have in common at their start, in whole characters.
    size_t commonStart() const;

    /// The same at their end, after that start.
    size_t commonEnd() const;

    /// One line for each side, of at most about `length` bytes around the place where they part.
    QStringList excerpts(size_t length) const;
};

/// The differences in one topic.
struct DifferenceList {
    /// Two vocabularies can differ in every token.
    static constexpr size_t mostListed = 1000;

    const char* name = ""; ///< "chat_template", as JSON has it
    QString title;
    bool isCompared = true;
    uint64_t count = 0;
    std::vector<Difference> listed; ///< the first of them
    QStringList notes;              ///< what was not compared, and why

    /// Does nothing if its sides are the same.
    void add(Difference difference);

    /// "3 differences", "no difference" or "not compared"
    QString summary() const;
};

/// The settings, the tokens and the chat template.
using Differences = std::array<DifferenceList, 3>;

/// Reads the files beside the weights. A large tokenizer on a server is left out unless the job may download.
Differences listDifferences(const Model& model, const Model& reference, const Job& job);

} // namespace ws
