#include "core/samples/samples.h"

#include "core/samples/synthetic.h"

#include <QDir>

namespace ws {

std::vector<Sample> planSamples(const QString& folder) {
    using namespace synthetic;
    if (folder.isEmpty() || !QDir().mkpath(folder))
        fail("Cannot create the folder %1.", folder);
    std::vector<Sample> samples;
    const auto add = [&](const char* name, const char* description, const Model& model) {
        samples.push_back({msg(description), planExport(model, folder + '/' + name)});
        samples.back().plan.model.pendingOperation = "samples";
    };
    add("synthetic-llama-Q4_K_M.gguf", "a quantized model with a tied head", languageModel());
    add("synthetic-noir.safetensors", "a voice: a head for that model", voice(false));
    add("synthetic-terse-delta.safetensors", "a delta of that model's head", voice(true));
    add("synthetic-vision", "a multimodal checkpoint in BF16", multimodalCheckpoint(Quantization::None));
    add("synthetic-vision-int8", "its quantization, with the vision tower preserved",
        multimodalCheckpoint(Quantization::Good));
    add("synthetic-vision-int8-damaged", "a quantization that caught the vision tower too",
        multimodalCheckpoint(Quantization::Damaged));
    add("synthetic-formal-lora", "a LoRA adapter for the first model", adapter());
    return samples;
}

bool isMadeOfNoise(const Model& model) {
    return model.metadata().string("general.description") == synthetic::description;
}

} // namespace ws
