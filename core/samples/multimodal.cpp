#include "core/edit/tensor_edits.h"
#include "core/model/arithmetic.h"
#include "core/samples/synthetic.h"

#include <cmath>

namespace ws::synthetic {
namespace {

constexpr uint64_t textWidth = 128;
constexpr uint64_t textHidden = 384;
constexpr uint64_t visionWidth = 64;
constexpr uint64_t textTokens = 1024;

constexpr auto plainConfig = R"({
  "_description": "Synthetic sample, made by Weightsmith from noise.",
  "architectures": ["LlavaForConditionalGeneration"],
  "model_type": "llava",
  "image_token_index": 1023,
  "tie_word_embeddings": false,
  "text_config": {
    "model_type": "llama", "hidden_size": 128, "intermediate_size": 384, "num_hidden_layers": 6,
    "num_attention_heads": 4, "num_key_value_heads": 4, "vocab_size": 1024
  },
  "vision_config": {
    "model_type": "siglip_vision_model", "hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 4,
    "num_attention_heads": 4, "image_size": 32, "patch_size": 8, "vision_use_head": false
  }
}
)";

// Patterns are anchored at the start, so the damaged quantization config's "re:visual.*" matches nothing.
constexpr auto quantConfig = R"({
    "quant_method": "compressed-tensors", "format": "int-quantized", "quantization_status": "compressed",
    "ignore": ["re:.*lm_head", "re:multi_modal_projector.*", "re:%1.*"],
    "config_groups": {"group_0": {"targets": ["Linear"], "input_activations": null,
      "weights": {"num_bits": 8, "type": "int", "symmetric": true, "strategy": "channel", "dynamic": false}}}
  })";

class Builder {
public:
    explicit Builder(Quantization quantization) : m_quantization(quantization) {}

    Model build() {
        m_model.shards = {{.name = "model.safetensors"}};
        m_model.metadata().setString("format", "pt");
        addConfig();
        addVisionTower("vision_tower.vision_model.");
        addLinear("multi_modal_projector.linear_1", {textWidth, visionWidth}, false, true);
        addLinear("multi_modal_projector.linear_2", {textWidth, textWidth}, false, true);
        addLanguageModel("language_model.model.");
        addLinear("language_model.lm_head", {textTokens, textWidth}, false, false);
        return std::move(m_model);
    }

private:
    void addConfig() {
        JsonPtr config = JsonDocument::parse(plainConfig);
        if (m_quantization != Quantization::None) {
            const QString section =
                QString(quantConfig).arg(m_quantization == Quantization::Good ? "vision_tower" : "visual");
            config =
                JsonDocument::parse(config->withMember(config->root(), "quantization_config", section.toStdString()));
        }
        m_model.companions.push_back({.name = "config.json", .edited = config});
    }

    void add(const std::string& name, const Shape& shape, float mean = 0) {
        appendTensor(m_model, name, encoded(noise(shape, name, 0.02F, mean), types::bf16), {});
    }

    /// Symmetric 8-bit integers with a scale for each row.
    void addQuantized(const std::string& name, const Shape& shape) {
        std::vector<float> row(shape[1]);
        std::string codes;
        std::string scales;
        for (uint64_t index = 0; index < shape[0]; ++index) {
            noise(shape, name, 0.02F).readValues(index * row.size(), row);
            const float scale = std::abs(std::ranges::max(row, {}, [](float value) { return std::abs(value); })) / 127;
            appendNumber(scales, scale);
            for (const float value : row)
                appendNumber(codes, static_cast<int8_t>(std::lround(value / scale)));
        }
        appendTensor(m_model, name, inMemory(shape, findType("I8"), codes), {});
        appendTensor(m_model, name + "_scale", inMemory({shape[0], 1}, types::f32, scales), {});
    }

    void addLinear(const std::string& module, const Shape& shape, bool isQuantized, bool hasBias) {
        if (isQuantized)
            addQuantized(module + ".weight", shape);
        else
            add(module + ".weight", shape);
        if (hasBias)
            add(module + ".bias", {shape[0]});
    }

    void addLayerNorm(const std::string& module) {
        add(module + ".weight", {visionWidth}, 1);
        add(module + ".bias", {visionWidth});
    }

    void addVisionTower(const std::string& prefix) {
        const bool isQuantized = m_quantization == Quantization::Damaged;
        addLinear(prefix + "embeddings.patch_embedding", {visionWidth, 3, 8, 8}, false, true);
        add(prefix + "embeddings.position_embedding.weight", {16, visionWidth});
        for (int index = 0; index < 4; ++index) {
            const std::string layer = prefix + "encoder.layers." + std::to_string(index) + '.';
            addLayerNorm(layer + "layer_norm1");
            for (const char* module :
                 {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"})
                addLinear(layer + module, {visionWidth, visionWidth}, isQuantized, true);
            addLayerNorm(layer + "layer_norm2");
            addLinear(layer + "mlp.fc1", {4 * visionWidth, visionWidth}, isQuantized, true);
            addLinear(layer + "mlp.fc2", {visionWidth, 4 * visionWidth}, isQuantized, true);
        }
        addLayerNorm(prefix + "post_layernorm");
    }

    void addLanguageModel(const std::string& prefix) {
        const bool isQuantized = m_quantization != Quantization::None;
        add(prefix + "embed_tokens.weight", {textTokens, textWidth});
        for (int index = 0; index < 6; ++index) {
            const std::string layer = prefix + "layers." + std::to_string(index) + '.';
            add(layer + "input_layernorm.weight", {textWidth}, 1);
            for (const char* module : {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj"})
                addLinear(layer + module, {textWidth, textWidth}, isQuantized, false);
            add(layer + "post_attention_layernorm.weight", {textWidth}, 1);
            addLinear(layer + "mlp.gate_proj", {textHidden, textWidth}, isQuantized, false);
            addLinear(layer + "mlp.up_proj", {textHidden, textWidth}, isQuantized, false);
            addLinear(layer + "mlp.down_proj", {textWidth, textHidden}, isQuantized, false);
        }
        add(prefix + "norm.weight", {textWidth}, 1);
    }

    Quantization m_quantization;
    Model m_model{.format = Format::Safetensors, .isFolder = true};
};

} // namespace

Model multimodalCheckpoint(Quantization quantization) {
    return Builder(quantization).build();
}

} // namespace ws::synthetic
