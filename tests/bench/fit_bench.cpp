// Times a new size from saved probes: fit_bench MODEL PROBES. It prints one JSON object. If there are no probes yet, it
// saves thorough ones with the model's real errors and random divergences, as those do not change the time.

#include "core/base/json_writer.h"
#include "core/fit/fitter.h"
#include "core/fit/probe_file.h"
#include "core/formats/open.h"

#include <QElapsedTimer>

#include <iostream>
#include <random>

using namespace ws;

namespace {

void saveRandomProbes(const Model& model, const ProbeSetting& setting) {
    ProbeFile file(model, setting);
    file.openForAdding();
    Calibration calibration;
    for (const FitMatrix& matrix : file.probes().matrices)
        calibration.matrix.byTensor[matrix.tensor->name] =
            std::make_shared<std::vector<float>>(rowLength(matrix.tensor->data.shape), 1.0F);
    file.add(calibration);
    file.add(sampleTypeErrors(file.probes().matrices, file.probes().importance.get(), {}));
    std::mt19937 random(static_cast<uint32_t>(model.tensors.size()));
    std::lognormal_distribution<double> divergence(-6, 1);
    for (const ProbeGroup& group : file.probes().groupsLeft(Depth::Thorough))
        file.add(Probe{group, 0.02, static_cast<double>(group.size()) * divergence(random)});
    while (file.probes().checksLeft(Depth::Thorough) > 0)
        file.add(MixCheck{Depth::Thorough, 0.1, 0.15});
}

std::string timeFitting(const QString& modelPath, const ProbeSetting& setting) {
    const auto model = std::make_shared<Model>(openModel(modelPath));
    if (!pathIsTaken(setting.filePath))
        saveRandomProbes(*model, setting);
    QElapsedTimer clock;
    clock.start();
    const auto probes = std::make_shared<Probes>(ProbeFile(*model, setting).probes());
    const Fitter fitter(FitSubject::of(model), {}, {}, probes, Depth::Thorough);
    throwIfAny(fitter.fit({.bitsPerWeight = 3.3}).plan.errors);
    const auto first = static_cast<double>(clock.nsecsElapsed());
    throwIfAny(fitter.fit({.bitsPerWeight = 4.6}).plan.errors);
    JsonWriter json;
    json.beginObject().key("matrices").count(probes->matrices.size()).key("first_ms").number(first / 1e6);
    return json.key("next_ms").number((static_cast<double>(clock.nsecsElapsed()) - first) / 1e6).endObject().text();
}

} // namespace

int main(int argc, char** argv) {
    const Result<std::string> figures = attempt([&] {
        if (argc != 3)
            fail("Usage: fit_bench MODEL PROBES");
        return timeFitting(argv[1], {.filePath = argv[2]});
    });
    (figures ? std::cout : std::cerr) << (figures ? figures->c_str() : figures.error().what()) << '\n';
    return figures ? 0 : 1;
}
