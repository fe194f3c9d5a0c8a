#pragma once

#include "core/quality/divergence.h"
#include "core/runner/llama_runner.h"

/// How far a model's predictions are from a reference's. docs/quality.md has the method.
namespace ws {

struct QualityRequest {
    static constexpr uint64_t usualTokens = 4096;

    LlamaChoice llama;
    QString textPath;              ///< empty for our own
    uint64_t tokens = usualTokens; ///< about how many to score
};

/// A model to measure, or to measure against.
struct Contender {
    ModelPtr model;
    QString label;

    static Contender of(const ModelPtr& model);
};

struct Quality {
    QString label;
    QString referenceLabel;
    uint64_t bytes = 0; ///< of the language model as a GGUF
    uint64_t referenceBytes = 0;
    double bitsPerWeight = 0;
    QualityRequest request;
    QString textName;
    Reading reading;

    Divergence divergence;
    double perplexity = 0;
    double referencePerplexity = 0;
    QStringList notices;

    std::vector<uint32_t> text;                          ///< every token that was read
    std::unordered_map<uint32_t, std::string> spellings; ///< of those, and of all that `divergence` names

    /// Whether the two can be compared token by token.
    bool isOnTextOf(const Quality& other) const { return reading == other.reading && text == other.text; }
};

using QualityPtr = std::shared_ptr<const Quality>;

/// Measures each model in turn, and hands each result over as it comes, on this thread. The reference reads the text
/// once. A folder is converted, and pending changes are written to a temporary file. The first failure is thrown.
void measureQuality(const std::vector<Contender>& models, const Contender& reference, const QualityRequest& request,
                    const Job& job, const std::function<void(QualityPtr)>& deliver);

} // namespace ws
