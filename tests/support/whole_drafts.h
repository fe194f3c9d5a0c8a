#pragma once

#include "tests/support/audit_draft.h"

/// Small models that have every tensor that their settings imply, for the rules that judge whether a model loads.
namespace ws::test {

/// A layer's tensors in a llama of width 32, with the names of each format.
struct LayerWeight {
    const char* huggingFace;
    const char* gguf;
    Dimensions shape;
};

inline const std::vector<LayerWeight>& llamaLayer() {
    static const std::vector<LayerWeight> weights{
        {"input_layernorm", "attn_norm", {32}},   {"post_attention_layernorm", "ffn_norm", {32}},
        {"self_attn.q_proj", "attn_q", {32, 32}}, {"self_attn.k_proj", "attn_k", {16, 32}},
        {"self_attn.v_proj", "attn_v", {16, 32}}, {"self_attn.o_proj", "attn_output", {32, 32}},
        {"mlp.gate_proj", "ffn_gate", {64, 32}},  {"mlp.up_proj", "ffn_up", {64, 32}},
        {"mlp.down_proj", "ffn_down", {32, 64}}};
    return weights;
}

/// Four layers. As a "llama" it has an outline, and as an "olmo2" only the table knows it.
inline CheckpointDraft wholeDecoder(const QString& type = "llama", const QString& className = "LlamaForCausalLM",
                                    const std::string& root = "model.") {
    CheckpointDraft draft{jsonOf(R"({"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 4, "head_dim": 16,
        "num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": 8, "tie_word_embeddings": false})")};
    draft.config["model_type"] = type;
    draft.config["architectures"] = QJsonArray{className};
    draft.tensors = {ramp(root + "embed_tokens.weight", {8, 32}), ramp(root + "norm.weight", {32}),
                     ramp("lm_head.weight", {8, 32}, 1)};
    for (const int layer : {0, 1, 2, 3}) {
        const std::string path = root + "layers." + std::to_string(layer) + '.';
        for (const LayerWeight& weight : llamaLayer())
            draft.tensors.push_back(ramp(path + weight.huggingFace + ".weight", weight.shape));
    }
    return draft;
}

/// A llama with a tower of three layers and a projector, under SmolVLM's names.
inline CheckpointDraft wholeVlm() {
    CheckpointDraft draft = wholeDecoder("llama", "LlamaForCausalLM", "model.text_model.");
    QJsonObject text = std::exchange(draft.config, jsonOf(R"({"model_type": "idefics3", "tie_word_embeddings": false,
        "architectures": ["Idefics3ForConditionalGeneration"], "image_token_id": 7,
        "vision_config": {"num_hidden_layers": 3, "hidden_size": 32, "patch_size": 2}})"));
    text.remove("architectures");
    draft.config["text_config"] = text;
    const std::string tower = "model.vision_model.";
    draft.tensors.push_back(ramp(tower + "embeddings.patch_embedding.weight", {32, 3, 2, 2}));
    for (const int layer : {0, 1, 2}) {
        const std::string path = tower + "encoder.layers." + std::to_string(layer) + '.';
        draft.tensors.push_back(ramp(path + "layer_norm1.weight", {32}));
        for (const char* module :
             {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "mlp.fc1", "mlp.fc2"})
            draft.tensors.push_back(ramp(path + module + ".weight", {32, 32}));
    }
    draft.tensors.push_back(ramp("model.connector.modality_projection.proj.weight", {32, 128}));
    return draft;
}

/// The same with a config that transformers wrote, which holds the tower and the projector to their outlines.
inline CheckpointDraft savedVlm() {
    CheckpointDraft draft = wholeVlm();
    draft.config["transformers_version"] = "5.0.0";
    draft.config["scale_factor"] = 2;
    draft.set("vision_config", "intermediate_size", 32);
    draft.set("vision_config", "image_size", 6);
    draft.tensors.push_back(ramp("model.vision_model.embeddings.position_embedding.weight", {9, 32}));
    return draft;
}

/// Puts `to` in the place of `from` in every name that starts with it.
inline void moveTensors(CheckpointDraft& draft, std::string_view from, const std::string& to) {
    for (RawTensor& tensor : draft.tensors) {
        if (tensor.name.starts_with(from))
            tensor.name.replace(0, from.size(), to);
    }
}

/// Stores the matrices whose names hold `piece` in 8 bits, under a quantization config that targets all of its kind.
inline void quantizeMatrices(CheckpointDraft& draft, std::string_view piece) {
    RawTensors scales;
    for (RawTensor& tensor : draft.tensors) {
        if (tensor.name.contains(piece) && tensor.shape.size() == 2 && !tensor.name.contains("_scale")) {
            scales.push_back(filled(tensor.name + "_scale", {tensor.shape[0], 1}, 300));
            tensor = {tensor.name, tensor.shape, "I8", std::string(tensor.shape[0] * tensor.shape[1], 2)};
        }
    }
    draft.tensors.insert(draft.tensors.end(), scales.begin(), scales.end());
    draft.config["quantization_config"] = jsonOf(R"({"quant_method": "compressed-tensors", "format": "int-quantized",
        "quantization_status": "compressed", "ignore": ["lm_head", "re:.*connector.*"],
        "config_groups": {"group_0": {"targets": ["Linear"],
                          "weights": {"num_bits": 8, "type": "int", "strategy": "channel", "symmetric": true}}}})");
}

/// The same llama as a GGUF that llama.cpp loads.
struct WholeGguf {
    RawTensors tensors{ramp("token_embd.weight", {8, 32}), ramp("output_norm.weight", {32}),
                       ramp("output.weight", {8, 32}, 1)};
    GgufKeys keys = architectureKeys("llama", {{"block_count", 4},
                                               {"context_length", 64},
                                               {"embedding_length", 32},
                                               {"feed_forward_length", 64},
                                               {"attention.head_count", 2},
                                               {"attention.head_count_kv", 1},
                                               {"rope.dimension_count", 16}});

    WholeGguf() {
        keys.push_back({"llama.attention.layer_norm_rms_epsilon", {6, false, {littleEndian(1e-5F)}}});
        keys.push_back(textKey("tokenizer.ggml.model", "llama"));
        keys.push_back(tokensKey({"a", "b", "c", "d", "e", "f", "g", "h"}));
        for (const std::string layer : {"0", "1", "2", "3"}) {
            for (const LayerWeight& weight : llamaLayer())
                tensors.push_back(ramp("blk." + layer + '.' + weight.gguf + ".weight", weight.shape));
        }
    }

    void remove(std::string_view piece) {
        std::erase_if(tensors, [piece](const RawTensor& tensor) { return tensor.name.contains(piece); });
        std::erase_if(keys, [piece](const GgufKey& key) { return key.name == piece; });
    }

    void set(const std::string& key, uint32_t count) {
        remove(key);
        keys.push_back(countKey(key, count));
    }

    /// An array of 32-bit integers.
    void setSections(const std::vector<int32_t>& numbers) {
        GgufValue value{5, true};
        std::ranges::transform(numbers, std::back_inserter(value.items), littleEndian<int32_t>);
        keys.push_back({"llama.rope.dimension_sections", value});
    }

    QString write(const Sandbox& box, const QString& name = "m.gguf") const { return box.gguf(name, tensors, keys); }
};

} // namespace ws::test
