#include "core/quality/divergence.h"
#include "core/quality/quality_text.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/support/builders.h"

#include <cmath>

namespace ws::fuzz {
namespace {

std::string predictionsFile(Reading reading, uint32_t vocabulary, float step) {
    using test::littleEndian;
    std::string bytes =
        "_logits_" + littleEndian(reading.context) + littleEndian(vocabulary) + littleEndian(reading.chunks);
    for (uint32_t position = 0; position < reading.tokens(); ++position)
        bytes += littleEndian(position % 2);
    for (uint32_t place = 0; place < reading.scored(); ++place) {
        bytes += littleEndian(step) + littleEndian(-17.0F);
        for (uint32_t token = 0; token < vocabulary + vocabulary % 2; ++token)
            bytes += littleEndian(static_cast<uint16_t>((place + token) % 4 * 20000));
    }
    return bytes;
}

Seeds predictionsSeeds() {
    constexpr float clippedStep = 16.0F / 65535;
    return {predictionsFile({4, 1}, 2, 1e-4F), predictionsFile({8, 2}, 7, clippedStep),
            predictionsFile({35, 2}, 3, clippedStep)};
}

bool runPredictions(std::string_view input) {
    return succeeds([&] {
        const Predictions predictions(writeScratch("model.logits", input));
        require(std::isfinite(predictions.storedPerplexity().value), "a perplexity is finite");
        const Predictions other(writeScratch("other.logits", predictionsFile(predictions.reading(), 5, 2.5e-4F)));
        for (const Divergence& divergence :
             {divergenceOf(predictions, other, {}), divergenceOf(other, predictions, {})}) {
            require(std::isfinite(divergence.mean), "a divergence is finite");
            describeDivergence(divergence);
            describeCloseness(divergence.mean, {});
        }
    });
}

} // namespace

Target predictionsTarget() {
    return {"predictions", runPredictions, predictionsSeeds, 200};
}

} // namespace ws::fuzz
