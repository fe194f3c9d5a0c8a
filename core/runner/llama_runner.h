#pragma once

#include "core/export/export.h"
#include "core/runner/llama_command.h"
#include "core/runner/predictions.h"
#include "core/runner/process.h"
#include "core/runner/sample_text.h"

namespace ws {

/// A GGUF where llama.cpp can open it. A copy is removed with the last of these.
struct PlacedModel {
    QString path;
    QString label;
    uint64_t vocabulary = 0;
    QStringList arguments;                ///< what llama.cpp needs to read a text with it
    std::vector<ExportPlan::File> layout; ///< of a copy, with absolute names
    std::shared_ptr<TemporaryFiles> remover;
};

/// What one run of llama-perplexity gave.
struct PredictionRun {
    Predictions predictions;
    std::optional<double> perplexity; ///< as it printed it, unless that was lost
    bool wasSilent = false;           ///< it printed nothing at all
    double secondsToLoad = 0;
    double secondsToRead = 0;
};

/// Has the user's llama.cpp read texts with models, for one piece of work. Each step counts into the job's progress in
/// tokens, as the `workOf` functions do, and the caller sets the total.
class LlamaRunner {
public:
    LlamaRunner(LlamaChoice llama, Job job);

    static constexpr uint64_t workOfCopy = 256;
    static uint64_t workOfRun(uint64_t tokens) { return 64 + tokens; }
    static uint64_t workOfPlacing(const Model& model);

    const Job& job() const { return m_job; }
    WorkFolder& folder() { return m_folder; }

    /// The same stop, with a progress that nobody sees, for work that counts in other units.
    Job quietJob() const;

    /// The model's own files if they hold it, and else a copy.
    PlacedModel place(const Model& model);

    /// Fewer chunks are read if the text ends first, and shorter ones if it is under two of them.
    PredictionRun predict(const PlacedModel& model, const SampleText& text, Reading reading);

    /// Runs llama-imatrix on the whole text, and returns the path of its file. `reading.chunks` is only a guess.
    QString collectImportance(const PlacedModel& model, const SampleText& text, Reading reading);

private:
    /// `shareDone` tells how far the program is.
    ProgramOutput run(LlamaTool tool, const PlacedModel& model, std::string_view text, Reading reading,
                      const QStringList& more, const std::function<double(const ProgramOutput&)>& shareDone);

    LlamaChoice m_llama;
    Job m_job;
    WorkFolder m_folder;
};

} // namespace ws
