#include "core/edit/cast/voice.h"
#include "core/edit/tensor_edits.h"
#include "core/model/arithmetic.h"
#include "core/samples/synthetic.h"

namespace ws::synthetic {
namespace {

constexpr uint32_t layers = 12;
constexpr uint32_t width = 256;
constexpr uint32_t hidden = 768;
constexpr uint32_t heads = 8;
constexpr uint32_t keyValueHeads = 2;
constexpr uint32_t vocabulary = 2048;

void addTokenizer(Metadata& keys) {
    enum TokenType : uint8_t { Normal = 1, Unknown = 2, Control = 3, Byte = 6 };
    std::vector<std::string> tokens;
    Value tokenTypes{.itemType = ValueType::I32, .isArray = true};
    Value scores{.itemType = ValueType::F32, .isArray = true};
    const auto add = [&](std::string token, TokenType type) {
        appendNumber<int32_t>(tokenTypes.bytes, type);
        appendNumber(scores.bytes, type == Normal ? -static_cast<float>(tokens.size()) : 0.0F);
        tokens.push_back(std::move(token));
    };
    add("<unk>", Unknown);
    add("<s>", Control);
    add("</s>", Control);
    for (int byte = 0; byte < 256; ++byte)
        add(QString::asprintf("<0x%02X>", byte).toStdString(), Byte);
    constexpr std::string_view consonants = "bcdfghjklmnprstvwxyz";
    constexpr std::string_view vowels = "aeiou";
    for (size_t word = 0; tokens.size() < vocabulary; ++word)
        add(std::string("▁") + consonants[word % 20] + vowels[word / 20 % 5] + consonants[word / 100], Normal);

    keys.setString("tokenizer.ggml.model", "llama");
    keys.set("tokenizer.ggml.tokens", Value::ofStrings(tokens));
    keys.set("tokenizer.ggml.scores", std::make_shared<Value>(scores));
    keys.set("tokenizer.ggml.token_type", std::make_shared<Value>(tokenTypes));
}

Metadata modelKeys() {
    Metadata keys;
    keys.setString("general.architecture", "llama");
    keys.setString("general.name", "Synthetic sample");
    keys.setString("general.description", description);
    const std::initializer_list<std::pair<std::string_view, uint32_t>> counts{
        {"general.file_type", 15},
        {"llama.context_length", 512},
        {"llama.block_count", layers},
        {"llama.embedding_length", width},
        {"llama.feed_forward_length", hidden},
        {"llama.attention.head_count", heads},
        {"llama.attention.head_count_kv", keyValueHeads},
    };
    for (const auto& [key, count] : counts)
        keys.set(key, Value::ofNumber(ValueType::U32, count));
    keys.set("llama.attention.layer_norm_rms_epsilon", Value::ofNumber(ValueType::F32, 1e-5F));
    addTokenizer(keys);
    return keys;
}

TensorData embeddings() {
    return noise({vocabulary, width}, "embeddings", 0.02F);
}

} // namespace

Model languageModel() {
    Model model{.format = Format::Gguf, .name = "synthetic-llama"};
    model.metadata() = modelKeys();
    appendTensor(model, "token_embd.weight", encoded(embeddings(), types::q8Zero), {});
    for (uint32_t layer = 0; layer < layers; ++layer) {
        const auto add = [&](const std::string& role, const Shape& shape, Type type) {
            const std::string name = "blk." + std::to_string(layer) + '.' + role + ".weight";
            appendTensor(model, name, type->isBlock() ? noiseBlocks(shape, name, type) : noise(shape, name, 0.05F, 1),
                         {});
        };
        const Type usual = findType("Q4_K");
        const Type sensitive = layer == 0 || layer + 2 >= layers || layer % 3 == 0 ? findType("Q6_K") : usual;
        constexpr uint32_t keyRows = width / heads * keyValueHeads;
        add("attn_norm", {width}, types::f32);
        add("attn_q", {width, width}, usual);
        add("attn_k", {keyRows, width}, usual);
        add("attn_v", {keyRows, width}, sensitive);
        add("attn_output", {width, width}, usual);
        add("ffn_norm", {width}, types::f32);
        add("ffn_gate", {hidden, width}, usual);
        add("ffn_up", {hidden, width}, usual);
        add("ffn_down", {width, hidden}, sensitive);
    }
    appendTensor(model, "output_norm.weight", noise({width}, "output_norm", 0.05F, 1), {});
    return model;
}

Model voice(bool isDelta) {
    Model model{.format = Format::Safetensors};
    model.metadata().setString("format", "pt");
    model.metadata().setString("description", "Synthetic sample, made by Weightsmith from noise.");
    model.metadata().setString(originKey, originOf({.name = "synthetic-llama", .shards = {{.metadata = modelKeys()}}}));
    const TensorData tuning = noise({vocabulary, width}, isDelta ? "terse" : "noir", 0.004F);
    appendTensor(model, "lm_head.weight",
                 encoded(isDelta ? tuning : weightedSum(1, embeddings(), 1, tuning), types::bf16), {});
    if (isDelta)
        model.tensors.push_back(makeDeltaMarker());
    return model;
}

Model adapter() {
    constexpr uint32_t rank = 8;
    constexpr const char* config = R"({
  "peft_type": "LORA",
  "task_type": "CAUSAL_LM",
  "base_model_name_or_path": "synthetic-llama",
  "r": 8,
  "lora_alpha": 16,
  "target_modules": ["q_proj", "k_proj", "v_proj", "o_proj"]
}
)";
    Model model{.format = Format::Safetensors, .isFolder = true, .shards = {{.name = "adapter_model.safetensors"}}};
    model.metadata().setString("format", "pt");
    model.metadata().setString("description", "Synthetic sample, made by Weightsmith from noise.");
    model.companions.push_back({.name = "adapter_config.json", .edited = JsonDocument::parse(config)});
    for (uint32_t layer = 0; layer < layers; ++layer) {
        for (const std::string_view role : {"q", "k", "v", "o"}) {
            const std::string module =
                "base_model.model.model.layers." + std::to_string(layer) + ".self_attn." + std::string(role) + "_proj";
            const uint32_t rows = hasWord("k v", role) ? width / heads * keyValueHeads : width;
            // Tuning tends to move the later layers further.
            const float deviation = 0.001F * static_cast<float>(layer + 4) * (hasWord("v o", role) ? 1 : 0.6F);
            appendTensor(model, module + ".lora_A.weight", noise({rank, width}, module + 'A', 0.03F), {});
            appendTensor(model, module + ".lora_B.weight", noise({rows, rank}, module + 'B', deviation), {});
        }
    }
    return model;
}

} // namespace ws::synthetic
