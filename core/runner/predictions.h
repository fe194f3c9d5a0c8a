#pragma once

#include "core/base/error.h"
#include "core/io/input_file.h"
#include "core/runner/work_folder.h"

#include <vector>

namespace ws {

/// How a model reads a text: in chunks, each from a fresh start. Only the second half of a chunk is scored.
struct Reading {
    uint32_t context = 0; ///< tokens in a chunk
    uint32_t chunks = 0;

    uint32_t scoredPerChunk() const { return context - 1 - context / 2; }
    uint64_t scored() const { return uint64_t{chunks} * scoredPerChunk(); }
    uint64_t tokens() const { return uint64_t{chunks} * context; }

    /// Where the token that a prediction is about lies among all that were read.
    size_t positionOf(size_t prediction) const {
        return prediction / scoredPerChunk() * context + context / 2 + 1 + prediction % scoredPerChunk();
    }

    bool operator==(const Reading&) const = default;
};

/// The log-probability of every token at one place in the text, as llama-perplexity stores it.
struct Prediction {
    float step = 0;
    float floor = 0;
    std::vector<uint16_t> codes;

    /// Whether a code of 0 stands for anything up to `floor`, as that is never more than 16 under the likeliest
    /// token's.
    bool isClipped() const { return step * 65535 > 15.99F; }
    uint16_t codeOf(size_t token) const { return token < codes.size() ? codes[token] : 0; }
    float logOf(uint16_t code) const { return floor + step * static_cast<float>(code); }
};

struct StoredPerplexity {
    double value = 0;
    bool isLowerBound = false; ///< a token of the text was too unlikely for the file to record
};

/// The file that `llama-perplexity --kl-divergence-base` writes. It is removed with the last copy of this.
class Predictions {
public:
    static uint64_t bytesFor(Reading reading, uint64_t vocabulary);

    /// Whether the program stopped before it read anything, as it does when the text is under two chunks.
    static bool isOnlyBegun(const QString& path);

    /// Throws unless the file is whole and of the format that we know.
    explicit Predictions(const QString& path);

    Reading reading() const { return m_reading; }
    uint32_t vocabulary() const { return m_vocabulary; }
    const std::vector<uint32_t>& tokens() const { return m_tokens; }

    /// Throws if the model predicted NaN there.
    void read(size_t index, Prediction& into) const;

    /// Of the tokens that the text really has, from the stored figures.
    StoredPerplexity storedPerplexity() const;

private:
    uint64_t offsetOf(size_t index) const;
    void readScale(size_t index, Prediction& into) const;

    std::shared_ptr<TemporaryFiles> m_remover;
    FilePtr m_file;
    Reading m_reading;
    uint32_t m_vocabulary = 0;
    std::vector<uint32_t> m_tokens;
};

} // namespace ws
