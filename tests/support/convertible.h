#pragma once

#include "core/architectures/outline.h"
#include "tests/support/whole_drafts.h"

/// Folders that have all that a conversion to GGUF needs, and that a test can change before they are written.
namespace ws::test {

struct ConvertibleFolder : CheckpointDraft {
    QMap<QString, QJsonObject> json; ///< its other files, by name
    QMap<QString, std::string> texts;

    /// The llama of wholeDecoder(), with a byte-level tokenizer of eight tokens.
    static ConvertibleFolder llama() {
        ConvertibleFolder folder{wholeDecoder()};
        folder.json["tokenizer.json"] = jsonOf(R"({
            "added_tokens": [{"id": 5, "content": "<s>", "special": true}, {"id": 6, "content": "<end>", "special": true}],
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
            "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4, "<think>": 7},
                      "merges": [["a", "b"], "Ġ ab"]}})");
        folder.json["tokenizer_config.json"] = jsonOf(R"({"bos_token": "<s>", "eos_token": {"content": "<end>"}})");
        folder.texts["chat_template.jinja"] = "{{ messages }}<end>";
        return folder;
    }

    /// The same inside SmolVLM.
    static ConvertibleFolder seeing() {
        ConvertibleFolder folder = llama();
        const CheckpointDraft vlm = savedVlm();
        folder.config = vlm.config;
        folder.set("vision_config", "intermediate_size", 64);
        folder.set("vision_config", "num_attention_heads", 2);
        folder.set("vision_config", "num_hidden_layers", 1);
        moveTensors(folder, "model.", "model.text_model.");
        const auto add = [&](const std::string& module, const Dimensions& shape) {
            folder.tensors.push_back(ramp("model.vision_model." + module + ".weight", shape));
            folder.tensors.push_back(ramp("model.vision_model." + module + ".bias", {shape.front()}));
        };
        add("embeddings.patch_embedding", {32, 3, 2, 2});
        add("post_layernorm", {32});
        for (const std::string norm : {"layer_norm1", "layer_norm2"})
            add("encoder.layers.0." + norm, {32});
        for (const std::string projection : {"q_proj", "k_proj", "v_proj", "out_proj"})
            add("encoder.layers.0.self_attn." + projection, {32, 32});
        add("encoder.layers.0.mlp.fc1", {64, 32});
        add("encoder.layers.0.mlp.fc2", {32, 64});
        folder.tensors.push_back(ramp("model.vision_model.embeddings.position_embedding.weight", {9, 32}));
        folder.tensors.push_back(ramp("model.connector.modality_projection.proj.weight", {32, 128}));
        folder.json["preprocessor_config.json"] = jsonOf(R"({"image_mean": [0.5, 0.25, 0.5], "image_std": 2})");
        return folder;
    }

    /// Another architecture, with the tensors that its outline asks for. `settings` lie over the llama's.
    static ConvertibleFolder of(const QString& modelType, std::string_view settings) {
        ConvertibleFolder folder = llama();
        folder.config.remove("architectures");
        folder.config["model_type"] = modelType;
        const QJsonObject further = jsonOf(settings);
        for (const QString& key : further.keys())
            folder.config[key] = further[key];
        const Model described{.format = Format::Safetensors, .config = JsonDocument::parse(folder.configText())};
        folder.tensors.clear();
        for (const ExpectedTensor& tensor :
             expectedTensors(described, Format::Safetensors).value_or(std::vector<ExpectedTensor>())) {
            if (!tensor.isOptional || tensor.name == "lm_head.weight")
                folder.tensors.push_back(ramp(tensor.name, tensor.shape));
        }
        return folder;
    }

    /// Sets a member of tokenizer.json to this JSON.
    void setInTokenizer(const QString& key, const std::string& value) {
        json["tokenizer.json"][key] = jsonOf("{\"v\": " + value + '}')["v"];
    }

    QString writeFolder(const Sandbox& box, const QString& name = "m") const {
        for (const auto& [file, object] : json.asKeyValueRange())
            box.write(name + '/' + file, QJsonDocument(object).toJson().toStdString());
        for (const auto& [file, text] : texts.asKeyValueRange())
            box.write(name + '/' + file, text);
        return write(box, name);
    }
};

} // namespace ws::test
