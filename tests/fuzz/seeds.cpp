#include "tests/fuzz/seeds.h"

#include "core/codec/type.h"
#include "tests/fuzz/sections.h"
#include "tests/support/packed_examples.h"

namespace ws::fuzz {
namespace {

using namespace test;

constexpr auto originJson = R"({"version":1,"source":"a","architecture":"llama","text_layers":1,"width":4,"heads":2})";

constexpr auto multimodalConfig = R"({"architectures":["LlavaForConditionalGeneration"],"model_type":"llava",
"tie_word_embeddings":false,"image_token_index":1,"vision_config":{"num_hidden_layers":1,"depth":1},
"audio_config":{"encoder_layers":1},"text_config":{"model_type":"llama","num_hidden_layers":1,"hidden_size":4,
"num_attention_heads":2,"num_key_value_heads":1,"head_dim":2,"vocab_size":2,"eos_token_id":[1],"num_experts":2,
"num_nextn_predict_layers":1},"quantization_config":{"quant_method":"compressed-tensors","format":"int-quantized",
"ignore":["lm_head","re:.*vision_tower.*"],"config_groups":{"group_0":{"targets":["Linear"],
"weights":{"num_bits":8,"type":"int","strategy":"channel","symmetric":true}}}}})";

RawTensors matrices(const std::vector<std::string>& modules) {
    RawTensors tensors;
    for (const std::string& module : modules)
        tensors.push_back(ramp(module + ".weight", {2, 4}));
    return tensors;
}

RawTensor oneBlockOf(const TypeInfo& type, const std::string& name, const std::string& typeName) {
    return {name, {1, type.blockSize}, typeName, std::string(type.blockBytes, '\x31')};
}

GgufKeys keysOfEveryType() {
    GgufKeys keys;
    const std::array<size_t, 13> widths{1, 1, 2, 2, 4, 4, 4, 1, 3, 0, 8, 8, 8};
    for (uint32_t type = 0; type < widths.size(); ++type) {
        const std::string item(widths[type], '\1');
        if (!item.empty())
            keys.push_back({"k" + std::to_string(type), {.type = type, .isArray = type % 2 == 0, .items = {item}}});
    }
    keys.push_back({"nested", {.type = 9, .isArray = true, .arrays = {tokensKey({"a"}).value, keys[0].value}}});
    return keys;
}

GgufKeys languageModelKeys() {
    GgufKeys keys = architectureKeys("llama", {{"block_count", 1},
                                               {"embedding_length", 4},
                                               {"vocab_size", 2},
                                               {"expert_count", 2},
                                               {"nextn_predict_layers", 0},
                                               {"attention.head_count", 2},
                                               {"attention.head_count_kv", 1}});
    keys.insert(keys.end(), {tokensKey({"a", "b"}), countKey("tokenizer.ggml.eos_token_id", 1),
                             countKey("general.file_type", 2), countKey("general.alignment", 32)});
    return keys;
}

std::string shardedFolder(const std::string& config, const RawTensors& first, const RawTensors& second) {
    std::string shards;
    std::vector<std::pair<std::string, std::string>> weightMap;
    for (const auto& [name, tensors] : {std::pair{"model-00001-of-00002.safetensors", first},
                                        std::pair{"model-00002-of-00002.safetensors", second}}) {
        for (const RawTensor& tensor : tensors)
            weightMap.emplace_back(tensor.name, name);
        shards += section(name, listing(tensors));
    }
    return section("config.json", config) + section("model.safetensors.index.json", indexBytes(weightMap)) + shards;
}

std::string adapterListing(const std::string& prefix, const std::vector<std::pair<std::string, Dimensions>>& parts) {
    RawTensors tensors;
    for (const auto& [name, shape] : parts)
        tensors.push_back(ramp(prefix + name, shape));
    return listing(withoutValues(tensors));
}

std::string peftSeed() {
    return section("adapter_config.json", R"({"peft_type":"LORA","r":2,"lora_alpha":3,"use_rslora":true,
"rank_pattern":{"q_proj":1},"alpha_pattern":{"up_proj":5},"trainable_token_indices":{"lm_head":[1]},
"target_parameters":["experts.down_proj"],"modules_to_save":["norm"]})") +
           section("adapter_model.safetensors",
                   adapterListing("base_model.model.", {{"layers.0.q_proj.lora_A.weight", {1, 4}},
                                                        {"layers.0.q_proj.lora_B.weight", {3, 1}},
                                                        {"layers.0.experts.lora_A.weight", {4, 3}},
                                                        {"layers.0.experts.lora_B.weight", {5, 4}},
                                                        {"embed_tokens.lora_embedding_A", {2, 3}},
                                                        {"embed_tokens.lora_embedding_B", {4, 2}},
                                                        {"lm_head.token_adapter.trainable_tokens_delta", {1, 4}},
                                                        {"norm.weight", {4}}}));
}

std::string mlxSeed() {
    return section("adapter_config.json", R"({"fine_tune_type":"dora","lora_parameters":{"rank":2,"scale":20}})") +
           section("adapters.safetensors",
                   adapterListing("layers.0.q_proj.", {{"lora_a", {4, 2}}, {"lora_b", {2, 3}}, {"m", {3}}}));
}

std::string counted(const std::string& text) {
    return littleEndian(static_cast<uint32_t>(text.size())) + text;
}

std::string oldMatrixEntry(const std::string& name) {
    return counted(name) + littleEndian(int32_t{2}) + littleEndian(uint32_t{4}) + ramp("", {4}).bytes;
}

} // namespace

Seeds ggufSeeds() {
    RawTensors tensors = matrices({"output", "blk.0.attn_q", "blk.0.ffn_gate_inp"});
    tensors.insert(tensors.end(), {quantized("token_embd.weight", {2, 32}, "Q4_0"),
                                   ramp("blk.0.ffn_up_exps.weight", {2, 2, 2}), ramp("blk.0.ffn_up_exps.scale", {2})});
    Seeds seeds{
        ggufBytes(matrices({"v.blk.0.attn_q", "a.blk.0.ffn_up", "mm.0"}),
                  architectureKeys("clip", {{"vision.block_count", 1}, {"audio.block_count", 1}})),
        ggufBytes(matrices({"a"}), splitKeys(0, 1, 1)),
        ggufBytes(
            {ramp("blk.0.ffn_up_exps.weight.lora_a", {2, 2, 4}), ramp("blk.0.ffn_up_exps.weight.lora_b", {2, 3, 2})},
            {textKey("general.architecture", "llama"),
             textKey("general.type", "adapter"),
             textKey("adapter.type", "lora"),
             {"adapter.lora.alpha", {.type = 6, .items = {littleEndian(4.0F)}}}}),
        ggufBytes(matrices({"output"}), {textKey("weightsmith.origin", originJson)}),
        ggufBytes(matrices({"a"}), {textKey("general.architecture", "flux"),
                                    {"comfy.gguf.orig_shape.a.weight",
                                     {.type = 5, .isArray = true, .items = {littleEndian(4), littleEndian(2)}}}}),
    };
    for (const GgufLayout& layout : {GgufLayout{}, GgufLayout{.version = 1}, GgufLayout{.bigEndian = true}}) {
        seeds.push_back(ggufBytes(tensors, languageModelKeys(), layout));
        seeds.push_back(ggufBytes({}, keysOfEveryType(), layout));
    }
    for (const TypeInfo& type : allTypes()) {
        if (type.inGguf())
            seeds.push_back(ggufBytes({oneBlockOf(type, "output.weight", std::to_string(type.ggmlId))}));
    }
    return seeds;
}

Seeds safetensorsSeeds() {
    const std::string origin = QString(originJson).replace('"', "\\\"").toStdString();
    const std::string file = safetensorsBytes(matrices({"lm_head", "model.layers.0.self_attn.q_proj"}),
                                              R"({"format":"pt\u00e9","weightsmith.origin":")" + origin + "\"}");
    Seeds seeds{file, withoutLength(file),
                adapterListing("lora_unet_conv_in.", {{"lora_down.weight", {2, 3, 1, 1}},
                                                      {"lora_mid.weight", {2, 2, 3, 3}},
                                                      {"lora_up.weight", {4, 2, 1, 1}},
                                                      {"alpha", {}}})};
    for (const TypeInfo& type : allTypes()) {
        if (type.inSafetensors)
            seeds.push_back(withoutLength(safetensorsBytes({oneBlockOf(type, "a", std::string(type.name))})));
    }
    for (const auto& [title, example] : packedExamples())
        seeds.push_back(listing(withoutValues(example.parts)));
    return seeds;
}

Seeds npySeeds() {
    const std::string data = ramp("", {12}).bytes;
    return {npyBytes("'<f4'", "(3, 4)", data),
            npyBytes("'>f4'", "(2, 3, 2)", data, true),
            npyBytes("'<f2'", "(4, 1, 6)", data, true, 2),
            npyBytes("'>i8'", "(6,)", data, false, 3),
            npyBytes("'>c8'", "(2, 3)", data, true),
            npyBytes("'|b1'", "()", "\1"),
            npyBytes("'|u1'", "(0, 2)", "", true)};
}

Seeds folderSeeds() {
    RawTensors layers = matrices({"model.embed_tokens", "model.layers.0.mlp.experts.1.up_proj", "mtp.fc", "lm_head"});
    layers.insert(layers.end(), {{"model.layers.0.self_attn.v_proj.weight", {2, 4}, "I8"},
                                 ramp("model.layers.0.self_attn.v_proj.weight_scale", {2, 1})});
    const RawTensors towers = matrices({"vision_tower.encoder.layers.0.mlp.fc1", "multi_modal_projector.linear_1"});
    const std::string small = listing(withoutValues(matrices({"lm_head"})));
    Seeds seeds{
        shardedFolder(multimodalConfig, withoutValues(layers), withoutValues(towers)),
        peftSeed(),
        mlxSeed(),
        section("model.safetensors", small) + section("voice.json", R"({"weightsmith_voice":1,"type":"delta"})") +
            section("config.json", R"({"vocab_size":2})") +
            section("tokenizer.json", R"({"model":{"vocab":{"a":0}},"added_tokens":[{"id":1,"content":"b"}]})"),
        section("model.safetensors", small) + section("config.json", "{}") +
            section("hf_quant_config.json", R"({"quantization":{"quant_algo":"FP8","exclude_modules":["lm_*"]}})"),
        section("model_index.json", R"({"_class_name":"FluxPipeline","unet":["diffusers","UNet"]})") +
            section("unet/config.json", "{}") + section("unet/diffusion_pytorch_model.safetensors", small),
        section("m-00001-of-00002.gguf", ggufBytes(matrices({"a"}), splitKeys(0, 2, 2))) +
            section("m-00002-of-00002.gguf", ggufBytes(matrices({"b"}), splitKeys(1, 2, 2))) +
            section("mmproj-m.gguf", ggufBytes(matrices({"mm.0"}), architectureKeys("clip"))),
    };
    for (const auto& [title, example] : packedExamples()) {
        const RawTensors& parts = example.parts;
        seeds.push_back(shardedFolder(example.config, withoutValues({parts[0]}), {parts.begin() + 1, parts.end()}));
        seeds.push_back(section("config.json", example.config) +
                        section("model.safetensors", listing(withoutValues(parts))));
    }
    return seeds;
}

Seeds importanceMatrixSeeds() {
    const RawTensors tensors{ramp("a.weight.in_sum2", {2, 4}), ramp("a.weight.counts", {2, 1}),
                             ramp("b.weight.in_sum2", {4}), ramp("b.weight.counts", {1}, 1)};
    const GgufKeys keys{textKey("general.type", "imatrix"),
                        countKey("imatrix.chunk_count", 2),
                        {"imatrix.datasets", {.isArray = true, .items = {"text"}}}};
    const std::string old = littleEndian(uint32_t{2}) + oldMatrixEntry("a.weight") + oldMatrixEntry("b.weight");
    return {ggufBytes(tensors, keys), ggufBytes(tensors, keys, {.version = 1}), old,
            old + littleEndian(uint32_t{2}) + counted("text")};
}

} // namespace ws::fuzz
