#pragma once

#include "core/edit/cast/voice.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/encode/survival.h"
#include "core/edit/question.h"
#include "core/naming/matcher.h"

#include <future>
#include <map>
#include <set>

/// Casting a voice onto a model. docs/casting.md has the rules.
namespace ws {

struct BaseCheck;
struct TokenizerChange;

/// The two sides of a cast, with everything read from disk that planning needs.
struct CastInputs {
    Voice voice;
    ModelPtr target;
    ModelFacts targetFacts;
    std::string targetTokenizer;

    // Few plans need these, so each is read when the first one does.
    std::shared_future<std::shared_ptr<const TokenizerChange>> tokenizerChange;
    std::shared_future<std::shared_ptr<const BaseCheck>> baseCheck;

    /// An adapter is folded, unless the target is one too.
    static CastInputs load(const ModelPtr& voice, ModelPtr target);

    /// The same target with another voice.
    CastInputs withVoice(Voice other) const;
};

struct CastOptions {
    enum class Unmatched : uint8_t { Refuse, Skip, Add };

    std::vector<std::string> tensors; ///< patterns; none takes the head of a whole model, or all of a pack
    bool takesEverything = false;     ///< of a whole model, with its tokens and chat template
    std::vector<std::string> excluded;
    std::string onto; ///< the target of a single tensor
    std::string stripPrefix;
    std::string addPrefix;
    std::string architecture; ///< whose rules apply, where the files do not say
    Type onlyType = nullptr;  ///< replaces only the matrices of this type, and their biases
    TypeRequest type;
    bool keepsVectors = false; ///< `type` leaves norms, biases and what else llama.cpp needs in F32 to `keep`
    double strength = 1;
    bool speak = false;
    bool keepsTied = false;      ///< where an adapter, or everything, would part the head from the embeddings
    bool keepsTokenizer = false; ///< where they would bring their own
    Unmatched unmatched = Unmatched::Refuse;
    std::map<std::string, std::string> targetBySource;
    std::map<std::string, TypeRequest> typeByTarget;

    bool measuresSurvival = true;      ///< off for a plan that only shows whether the voice fits
    bool measuresReplacements = false; ///< too, which decides nothing and is only for showing

    /// Whether the result is meant to be the tuned model as it was, with all that belongs to it.
    bool reproducesTune(const Voice& voice) const;

    TypeRequest typeFor(const Model& model, const std::string& target, const Shape& shape) const;
};

struct CastRow {
    enum class Status : uint8_t { Cast, Excluded, Skipped, Unmatched, Failed };

    TensorPtr source;
    Status status = Status::Cast;
    std::string target;
    MatchKind matchedBy = MatchKind::Name;
    QStringList steps;      ///< what is done to the values
    Type oldType = nullptr; ///< null for a new tensor
    Type type = nullptr;
    uint64_t bytes = 0; ///< of the target afterwards
    QString error;
    std::optional<TensorData> values;    ///< the target's true values afterwards
    std::optional<TensorData> oldValues; ///< and before
    bool isHead = false;                 ///< the target makes the logits
    bool countsOldRounding = false;      ///< quantized values are replaced, so their error is part of the movement
    std::optional<Movement> movement;
    bool isBlend = false;           ///< fused or blended, so that some of the change can be lost
    std::optional<double> survival; ///< of that change in `type`; absent if none was found or it cannot be read yet
};

/// "cast", "excluded", ... and "name", "role", ..., as JSON has them.
const char* statusName(CastRow::Status status);
const char* matchName(MatchKind kind);

/// How a row was matched, in words.
QString matchText(MatchKind kind);

/// Where the voice's head goes when the target has none of its own.
struct TiedHead {
    bool voiceIsTrueHead = false;
    QString whyNoSpeak;
    bool speaksUnasked = false; ///< since the tune had two matrices
};

/// What became of the matrices of CastOptions::onlyType.
struct SwapReport {
    Type type = nullptr;
    size_t weights = 0; ///< that are replaced
    size_t biases = 0;
    std::vector<std::string> notSwapped;

    /// "2 of 3 F8_E4M3 weights swapped, with 1 bias."
    QString text() const;
};

struct CastPlan {
    std::vector<CastRow> rows;
    QStringList notices;
    std::vector<Question> questions;
    QStringList errors;
    QString advice;          ///< about a better way to the same end
    QString tokenizerChange; ///< what the voice can bring, in a few words
    std::optional<TiedHead> tiedHead;
    std::optional<SwapReport> swap;
    uint64_t bytesBefore = 0; ///< of all tensors
    uint64_t bytesAfter = 0;
    QString summary; ///< `cast "noir" → output.weight`
    ModelPtr result; ///< null if there are errors
};

/// Reads only samples of what is fused or blended, and reports every fault in the plan instead of throwing.
CastPlan planCast(const CastInputs& inputs, const CastOptions& options);

} // namespace ws
