#pragma once

#include "core/formats/importance_matrix.h"
#include "core/runner/llama_runner.h"

/// Making an importance matrix with llama-imatrix.
namespace ws {

struct Calibration {
    ImportanceMatrix matrix; ///< with calibratedMatrixName() for its path
    std::string file;        ///< the same as a GGUF, which llama-quantize reads too
    uint64_t tokens = 0;
    QStringList notices;
};

/// The name of the matrix that gives the logits: the head, or the embeddings that stand in for it.
std::string headNameOf(const Model& model);

/// What stands for the path of a matrix that has no file of its own.
QString calibratedMatrixName(std::string_view textName);

/// Whether calibrating gives that matrix an entry.
bool canCalibrateHead(const Model& model);

/// For the progress and the disk. `model` is a GGUF.
uint64_t workOfCalibrating(const Model& model, const SampleText& text);
uint64_t roomForCalibrating(const Model& model);

/// One step of a longer piece of work.
Calibration calibrate(LlamaRunner& runner, const Model& model, const SampleText& text);

/// The whole job, for any model that runs or converts. An empty path means our own text.
Calibration calibrate(const ModelPtr& model, const QString& textPath, const LlamaChoice& llama, const Job& job);

/// A notice that names the experts which no token reached, or nothing.
QStringList unreachedExpertNotices(const ImportanceMatrix& matrix);

/// Throws if `path` holds something else than an importance matrix, so that a slip does not cost a model.
void refuseToReplaceOtherThanMatrix(const QString& path);

} // namespace ws
