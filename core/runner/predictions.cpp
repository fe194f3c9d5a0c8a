#include "core/runner/predictions.h"

#include <QFileInfo>

#include <cmath>

// The file is "_logits_", the context, the vocabulary's size and the number of chunks, then every token that was read,
// and then for each scored one its step, its floor and a code for each entry of the vocabulary.
namespace ws {
namespace {

constexpr std::string_view logitsMagic = "_logits_";
constexpr uint64_t logitsHeaderBytes = 20;
constexpr uint64_t scaleBytes = 2 * sizeof(float); ///< the step and the floor

uint64_t predictionBytes(uint64_t vocabulary) {
    return scaleBytes + (vocabulary + vocabulary % 2) * sizeof(uint16_t);
}

[[noreturn]] void refuseUnknownFormat() {
    fail("llama-perplexity saved its predictions in a format that Weightsmith does not know. It is checked against "
         "llama.cpp b9222.");
}

} // namespace

uint64_t Predictions::bytesFor(Reading reading, uint64_t vocabulary) {
    return logitsHeaderBytes + reading.tokens() * sizeof(uint32_t) + reading.scored() * predictionBytes(vocabulary);
}

bool Predictions::isOnlyBegun(const QString& path) {
    return QFileInfo(path).size() == logitsMagic.size() + sizeof(uint32_t);
}

Predictions::Predictions(const QString& path)
    : m_remover(std::make_shared<TemporaryFiles>(QStringList{path})), m_file(InputFile::open(path)) {
    const std::string header = m_file->readUpTo(0, logitsHeaderBytes);
    if (header.size() < logitsHeaderBytes || !header.starts_with(logitsMagic))
        refuseUnknownFormat();
    m_reading = {load<uint32_t>(&header[8]), load<uint32_t>(&header[16])};
    m_vocabulary = load<uint32_t>(&header[12]);
    const auto isPlausible = [](uint32_t count, uint32_t least, uint32_t most) {
        return count >= least && count <= most;
    };
    if (!isPlausible(m_reading.context, 4, 1 << 16) || !isPlausible(m_reading.chunks, 1, 1 << 20) ||
        !isPlausible(m_vocabulary, 2, 1 << 24) || m_file->size() > bytesFor(m_reading, m_vocabulary))
        refuseUnknownFormat();
    if (m_file->size() < bytesFor(m_reading, m_vocabulary))
        fail("llama-perplexity saved only %1 of its %2 of predictions. It gave up, or the disk is full.",
             formatBytes(m_file->size()), formatBytes(bytesFor(m_reading, m_vocabulary)));
    m_tokens.resize(m_reading.tokens());
    m_file->read(logitsHeaderBytes, writableBytes(std::span(m_tokens)));
    if (std::ranges::max(m_tokens) >= m_vocabulary)
        refuseUnknownFormat();
}

uint64_t Predictions::offsetOf(size_t index) const {
    return logitsHeaderBytes + m_tokens.size() * sizeof(uint32_t) + index * predictionBytes(m_vocabulary);
}

void Predictions::readScale(size_t index, Prediction& into) const {
    std::array<float, 2> head{};
    m_file->read(offsetOf(index), writableBytes(std::span<float>(head)));
    into.step = head[0];
    into.floor = head[1];
    if (!std::isfinite(into.step) || !std::isfinite(into.floor))
        fail("llama.cpp computes NaN or infinity with this model, so it predicts nothing.");
    // The codes span logarithms of probabilities, which end at 0 and start at most 16 under the likeliest token's.
    constexpr float lowestFloor = -100;
    constexpr float highestTop = 1;
    if (into.step < 0 || into.floor < lowestFloor || into.logOf(UINT16_MAX) > highestTop)
        refuseUnknownFormat();
}

void Predictions::read(size_t index, Prediction& into) const {
    readScale(index, into);
    into.codes.resize(m_vocabulary);
    m_file->read(offsetOf(index) + scaleBytes, writableBytes(std::span(into.codes)));
}

StoredPerplexity Predictions::storedPerplexity() const {
    Prediction prediction;
    double surprise = 0;
    bool isLowerBound = false;
    for (size_t index = 0; index < m_reading.scored(); ++index) {
        readScale(index, prediction);
        uint16_t code = 0;
        m_file->read(offsetOf(index) + scaleBytes + m_tokens[m_reading.positionOf(index)] * sizeof code,
                     writableBytes(std::span(&code, 1)));
        surprise -= prediction.logOf(code);
        isLowerBound = isLowerBound || (code == 0 && prediction.isClipped());
    }
    return {std::exp(surprise / static_cast<double>(m_reading.scored())), isLowerBound};
}

} // namespace ws
