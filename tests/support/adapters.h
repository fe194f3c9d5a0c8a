#pragma once

#include "tests/support/checks.h"

#include <QJsonDocument>

/// Small adapters, as their tools write them.
namespace ws::test {

/// PEFT's factors of rank 2 for a module, whose product is `value` everywhere.
inline RawTensors loraPair(const std::string& module, uint64_t rows, uint64_t columns, float value = 1) {
    const std::string path = "base_model.model." + module;
    return {filled(path + ".lora_A.weight", {2, columns}, 0.5F), filled(path + ".lora_B.weight", {rows, 2}, value)};
}

inline RawTensors joined(RawTensors first, const RawTensors& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// A PEFT folder with rank 2 and scale 1, unless the JSON `settings` say otherwise.
inline QString peftFolder(const Sandbox& box, const QString& name, const RawTensors& tensors,
                          std::string_view settings = "{}") {
    QJsonObject config = jsonOf(R"({"peft_type": "LORA", "r": 2, "lora_alpha": 2})");
    const QJsonObject further = jsonOf(settings);
    for (const QString& key : further.keys())
        config[key] = further[key];
    box.write(name + "/adapter_config.json", QJsonDocument(config).toJson().toStdString());
    box.safetensors(name + "/adapter_model.safetensors", tensors);
    return box.path(name);
}

} // namespace ws::test
