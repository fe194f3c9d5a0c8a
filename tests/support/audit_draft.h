#pragma once

#include "core/audit/audit.h"
#include "core/formats/open.h"
#include "tests/support/checks.h"

#include <QJsonArray>
#include <QJsonDocument>

namespace ws::test {

/// A small multimodal checkpoint that a test can damage before it is written.
struct CheckpointDraft {
    QJsonObject config;
    RawTensors tensors;

    /// In floats, with two layers in the tower and in the language model, and an MTP layer.
    static CheckpointDraft source() {
        CheckpointDraft draft{jsonOf(R"({"architectures": ["LlavaForConditionalGeneration"], "model_type": "llava",
            "tie_word_embeddings": false, "image_token_index": 3, "vision_config": {"num_hidden_layers": 2},
            "text_config": {"model_type": "llama", "num_hidden_layers": 2, "num_attention_heads": 1, "vocab_size": 4,
                            "num_nextn_predict_layers": 1}})")};
        for (const std::string layer : {"0", "1"}) {
            draft.addMatrices("model.vision_tower.encoder.layers." + layer, {".self_attn.q_proj", ".mlp.fc1"});
            draft.addMatrices("model.language_model.layers." + layer,
                              {".self_attn.v_proj", ".mlp.up_proj", ".mlp.gate"});
            draft.tensors.push_back(
                filled("model.language_model.layers." + layer + ".input_layernorm.weight", {32}, 1));
        }
        draft.addMatrices("", {"model.multi_modal_projector.linear_1", "model.language_model.embed_tokens", "lm_head",
                               "model.language_model.layers.2.eh_proj"});
        return draft;
    }

    /// The same, with the language model's layers in 8-bit integers.
    static CheckpointDraft quantized() {
        CheckpointDraft draft = source();
        draft.config["quantization_config"] =
            jsonOf(R"({"quant_method": "compressed-tensors", "format": "int-quantized",
            "quantization_status": "compressed",
            "ignore": ["lm_head", "re:.*vision_tower.*", "re:.*projector.*", "re:.*eh_proj", "re:.*mlp.gate$"],
            "config_groups": {"group_0": {"targets": ["Linear"],
                              "weights": {"num_bits": 8, "type": "int", "strategy": "channel", "symmetric": true}}}})");
        draft.quantize("v_proj");
        draft.quantize("up_proj");
        return draft;
    }

    void addMatrices(const std::string& prefix, const std::vector<std::string>& modules) {
        for (const std::string& module : modules)
            tensors.push_back(filled(prefix + module + ".weight", {4, 32}, 1.01F));
    }

    /// Stores the weights whose names hold `piece` as 2 times 0.5.
    void quantize(std::string_view piece) {
        RawTensors scales;
        for (RawTensor& tensor : tensors) {
            if (tensor.name.contains(piece) && tensor.name.ends_with(".weight")) {
                tensor = {tensor.name, {4, 32}, "I8", std::string(4UL * 32, 2)};
                scales.push_back(filled(tensor.name + "_scale", {4, 1}, 0.5));
            }
        }
        tensors.insert(tensors.end(), scales.begin(), scales.end());
    }

    void remove(std::string_view piece) {
        std::erase_if(tensors, [piece](const RawTensor& tensor) { return tensor.name.contains(piece); });
    }

    /// Replaces the first tensor whose name holds `piece`, and keeps that name.
    void replace(std::string_view piece, const Dimensions& shape, float value, const std::string& type = "F32") {
        RawTensor& tensor =
            *std::ranges::find_if(tensors, [piece](const RawTensor& each) { return each.name.contains(piece); });
        tensor = filled(tensor.name, shape, value, type);
    }

    void set(const char* section, const char* key, const QJsonValue& value) {
        QJsonObject object = config[section].toObject();
        object[key] = value;
        config[section] = object;
    }

    /// Takes the patterns that hold `piece` off the ignore list, and adds `pattern`.
    void changeIgnored(const QString& piece, const QString& pattern = {}) {
        QStringList patterns = config["quantization_config"].toObject()["ignore"].toVariant().toStringList();
        patterns << pattern;
        patterns.removeIf([&](const QString& each) {
            return each.isEmpty() || (each != pattern && !piece.isEmpty() && each.contains(piece));
        });
        set("quantization_config", "ignore", QJsonArray::fromStringList(patterns));
    }

    std::string configText() const { return QJsonDocument(config).toJson().toStdString(); }
    QString write(const Sandbox& box, const QString& name = "m") const {
        return box.folder(name, configText(), tensors);
    }
};

inline CheckpointPtr checkpointAt(const QString& path) {
    return loadCheckpoint(std::make_shared<Model>(openModel(path, Unreadable::List)));
}

inline Audit auditAgainst(const QString& path, const QString& reference) {
    const CheckpointPtr checkpoint = checkpointAt(path);
    return judge(checkpoint, {},
                 {std::make_shared<ReferenceCheck>(checkAgainst(*checkpoint, checkpointAt(reference), {}))});
}

/// "error missing", for each finding that is more than a note.
inline QStringList outcomesOf(const Audit& audit) {
    QStringList outcomes;
    for (const Finding& finding : audit.findings) {
        if (finding.severity != Finding::Severity::Info)
            outcomes << msg("%1 %2", severityName(finding.severity), finding.rule);
    }
    outcomes.removeDuplicates();
    return outcomes;
}

inline QStringList wordsOf(const Audit& audit) {
    QStringList words;
    for (const Finding& finding : audit.findings)
        words << audit.describe(finding);
    return words;
}

/// "preserved: 4 of 4 tensors F32"; empty if the audit does not list the family.
inline QString familyIn(const Audit& audit, Family family) {
    const auto found = std::ranges::find(audit.families, family, &FamilyAudit::family);
    return found == audit.families.end() ? QString() : msg("%1: %2", preservationName(found->status), found->summary());
}

} // namespace ws::test
