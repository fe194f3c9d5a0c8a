#pragma once

#include "core/export/export.h"

/// Small synthetic models to try the product on. Their weights are noise, the same on every run.
namespace ws {

struct Sample {
    QString description;
    ExportPlan plan;
};

/// Creates `folder` and plans every sample in it. The GGUF model comes first, then its voice and its delta.
std::vector<Sample> planSamples(const QString& folder);

/// Whether the model is the sample that runs, or was made from it.
bool isMadeOfNoise(const Model& model);

} // namespace ws
