#include "core/fit/fitter.h"
#include "core/fit/probe_file.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/small_models.h"
#include "tests/fuzz/targets.h"

#include <cmath>
#include <numeric>

namespace ws::fuzz {
namespace {

const ModelPtr& probedModel() {
    static const ModelPtr model = [] {
        const test::RawTensors tensors{test::ramp("token_embd.weight", {8, 32}),
                                       test::ramp("blk.0.attn_q.weight", {8, 32}),
                                       test::ramp("blk.0.ffn_down.weight", {8, 64})};
        auto opened = std::make_shared<Model>(
            *openInMemory({{"a.gguf", test::ggufBytes(tensors, test::runnableKeys())}}, "a.gguf"));
        // The user's cache keeps no fingerprint of a model with a pending change.
        opened->pendingOperation = "edit";
        return opened;
    }();
    return model;
}

ProbeSetting settingWithFile(std::string_view bytes) {
    static const QString text = writeScratch("text.txt", "A text.");
    ProbeSetting setting{.textPath = text};
    setting.filePath = writeScratch("probes.jsonl", bytes);
    return setting;
}

void fitBy(const Probes& probes, Depth depth) {
    const Fitter fitter(FitSubject::of(probedModel()), {}, {}, std::make_shared<Probes>(probes), depth);
    fitter.curve();
    const Fit fit = fitter.fit({.bytes = std::midpoint(fitter.smallest(), fitter.largest())});
    checkMessages(fit.plan.errors);
    require(fit.plan.outputBytes() <= fit.mostBytes, "a fit keeps to its size");
    require(std::isfinite(fit.divergence.value_or(0)), "a predicted divergence is finite");
    fit.describe();
}

bool runProbes(std::string_view input) {
    return succeeds([&] {
        const ProbeFile file(*probedModel(), settingWithFile(input));
        succeeds([&] { fitBy(file.probes(), file.probes().depth().value_or(Depth::Quick)); });
    });
}

/// The file after each stage of a run.
Seeds probesSeeds() {
    ProbeFile file(*probedModel(), settingWithFile(""));
    Seeds seeds;
    const auto keep = [&] { seeds.push_back(InputFile::open(file.path())->readUpTo(0, 1 << 16)); };
    file.openForAdding();
    Calibration calibration{.notices = {"A notice."}};
    ErrorTable errors;
    for (const FitMatrix& matrix : file.probes().matrices) {
        const Tensor& tensor = *matrix.tensor;
        calibration.matrix.byTensor[tensor.name] = std::make_shared<std::vector<float>>(tensor.data.shape.back(), 1.0F);
        errors[tensor.name] = {{types::q8Zero, 1e-5}, {findType("Q5_0"), 2e-3}, {findType("IQ4_NL"), 6e-3}};
    }
    file.add(calibration);
    keep();
    file.add(errors);
    for (const Depth depth : {Depth::Quick, Depth::Thorough}) {
        for (const ProbeGroup& group : file.probes().groupsLeft(depth))
            file.add(Probe{group, 0.01, 0.02});
        for (size_t check = 1; check <= checksForEachDepth; ++check)
            file.add(MixCheck{depth, 0.004 * static_cast<double>(check), 0.01});
        keep();
    }
    return seeds;
}

} // namespace

Target probesTarget() {
    return {"probes", runProbes, probesSeeds, 200};
}

} // namespace ws::fuzz
