#include "core/converter/converter.h"
#include "tests/fuzz/converter_seeds.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/small_models.h"
#include "tests/fuzz/targets.h"

namespace ws::fuzz {
namespace {

void convertAndExercise(const Model& folder, const ConverterOptions& options) {
    const Edit edit = convertToGguf(folder, options);
    checkMessages(edit.notices);
    exercise(edit.result);
    if (const ModelPtr projector = edit.result->pendingProjector())
        exercise(projector);
}

bool runConverter(std::string_view input) {
    ModelPtr folder;
    if (!succeeds([&] { folder = openWithImpliedWeights(splitSections(input)); }))
        return false;
    exercise(folder);
    // The second try takes the advice that a refusal gives.
    return succeeds([&] { convertAndExercise(*folder, {}); }) ||
           succeeds([&] { convertAndExercise(*folder, {.withProjector = false, .splitting = "qwen2"}); });
}

} // namespace

Target converterTarget() {
    return {"converter", runConverter, converterSeeds, 100};
}

} // namespace ws::fuzz
