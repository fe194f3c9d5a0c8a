#include "core/fit/probed_copy.h"

#include "core/edit/encode/retype.h"
#include "core/quality/divergence.h"

#include <QFile>

#include <cmath>

namespace ws {

Model ProbedCopy::modelFor(const Model& model, const std::vector<FitMatrix>& matrices) {
    Draft draft{model};
    std::vector<Retyping> retypings;
    retypings.reserve(matrices.size());
    for (const FitMatrix& matrix : matrices)
        retypings.push_back({matrix.position, types::q8Zero});
    encodeAgain(draft, retypings);
    // The user's own file must never be taken for the copy, even if it is all Q8_0.
    draft.model.pendingOperation = "quantize";
    return draft.model;
}

ProbedCopy::ProbedCopy(LlamaRunner& runner, const Model& model, const Probes& probes, SampleText text, Reading reading)
    : m_runner(runner),
      m_probes(probes),
      m_text(std::move(text)),
      m_copy(runner.place(modelFor(model, probes.matrices))),
      m_undisturbed(runner.predict(m_copy, m_text, reading).predictions) {}

// The noise is a real encoder's error, made larger or smaller, so it falls on the weights as that of any type would.
TensorData ProbedCopy::disturbed(const FitMatrix& matrix, double error) const {
    const TypeErrors& errors = m_probes.errors.at(matrix.tensor->name);
    const auto errorOf = [&](Type type) { return errors.contains(type) ? errors.at(type) : 0; };
    const Type usual = findType(usualNoiseType);
    const Type other = findType("Q4_0");
    // Weights that were in a type before have next to no error in it.
    const Type noise = errorOf(usual) > 0.2 * errorOf(other) ? usual : other;
    TensorData values = matrix.values();
    if (errorOf(noise) == 0)
        return values;
    const auto strength = static_cast<float>(std::sqrt(error / errorOf(noise)));
    const TensorData rounded = encoded(values, noise, importanceFor(*matrix.tensor, m_probes.importance.get()));
    return weightedSum(1 - strength, values, strength, rounded);
}

void ProbedCopy::overwrite(const FitMatrix& matrix, const TensorData& values) {
    constexpr uint64_t valuesInStep = 1 << 18;
    const TensorData data = encoded(values, types::q8Zero);
    const uint64_t stride = storedBytes(data.type, valuesInStep);
    for (const ExportPlan::File& shard : m_copy.layout) {
        const auto placed = std::ranges::find(shard.image.contents, matrix.tensor->name, &FileImage::Placed::name);
        if (placed == shard.image.contents.end())
            continue;
        QFile file(shard.name);
        std::mutex mutex;
        const bool isOpen = file.open(QFile::ReadWrite | QFile::ExistingOnly | QFile::Unbuffered);
        parallelFor((data.bytes + stride - 1) / stride, m_runner.quietJob(), [&](size_t step) {
            std::vector<uint8_t> bytes(std::min(stride, data.bytes - step * stride));
            data.read(step * stride, bytes);
            const uint64_t offset = placed->offset + step * stride;
            const std::scoped_lock lock(mutex);
            if (!isOpen || !file.seek(static_cast<qint64>(offset)) ||
                file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)) != std::ssize(bytes))
                fail("Cannot write the temporary copy %1: %2.", shard.name, file.errorString());
        });
        return;
    }
    fail("Internal error: the temporary copy lacks %1.", matrix.tensor->name);
}

double ProbedCopy::divergenceWith(const ProbeGroup& group, double error) {
    for (const size_t index : group)
        overwrite(m_probes.matrices[index], disturbed(m_probes.matrices[index], error));
    const Predictions moved = m_runner.predict(m_copy, m_text, m_undisturbed.reading()).predictions;
    for (const size_t index : group)
        overwrite(m_probes.matrices[index], m_probes.matrices[index].values());
    return divergenceOf(moved, m_undisturbed, m_runner.quietJob()).mean;
}

} // namespace ws
