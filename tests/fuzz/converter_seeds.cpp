#include "tests/fuzz/converter_seeds.h"

#include "tests/fuzz/small_models.h"

namespace ws::fuzz {
namespace {

std::string decoderConfig(const std::string& type, const std::string& members = R"("eos_token_id":3)") {
    return section("config.json", '{' + decoderMembers(R"("model_type":")" + type + "\"," + members) + '}');
}

/// One for each function that translates a config, and for each kind of RoPE scaling.
Seeds architectureSeeds() {
    const std::string experts = R"("num_local_experts":2,"num_experts_per_tok":1,"moe_intermediate_size":32)";
    const std::string routing =
        experts + R"(,"n_shared_experts":1,"first_k_dense_replace":0,"n_group":1,"topk_group":1)";
    const std::string latent = R"(,"kv_lora_rank":8,"qk_rope_head_dim":4,"qk_nope_head_dim":4,"v_head_dim":4)";
    const std::string yarn = R"("rope_scaling":{"type":"yarn","factor":4,"original_max_position_embeddings":8,
"beta_fast":32,"mscale":1,"mscale_all_dim":1,"truncate":false,"llama_4_scaling_beta":0.1})";
    const std::string linear = R"("linear_conv_kernel_dim":2,"linear_key_head_dim":4,"linear_value_head_dim":4,
"linear_num_key_heads":2,"linear_num_value_heads":4,"layer_types":["linear_attention"],"partial_rotary_factor":0.5)";
    const std::vector<std::pair<std::string, std::string>> configs{
        {"llama", R"("architectures":["LlamaForCausalLM"],"rope_theta":100,"max_position_embeddings":64,
"rope_scaling":{"rope_type":"llama3","factor":8,"low_freq_factor":1,"high_freq_factor":4})"},
        {"mixtral", experts + R"(,"sliding_window":4,"rope_scaling":{"type":"linear","factor":2})"},
        {"ministral3", yarn},
        {"granite", R"("logits_scaling":2,"hidden_act":"gelu","rope_scaling":{"type":"dynamic"})"},
        {"qwen2", R"("use_sliding_window":true,"sliding_window":4,"max_window_layers":0)"},
        {"qwen3_moe", experts},
        {"qwen3_5_moe_text", linear + R"(,"num_experts":2,"shared_expert_intermediate_size":4,)" + experts},
        {"phi3", R"("partial_rotary_factor":0.25,"original_max_position_embeddings":8,
"rope_scaling":{"type":"longrope","long_factor":[1,2],"short_factor":[1,1]})"},
        {"gemma3_text", R"("sliding_window_pattern":2,"query_pre_attn_scalar":16,"final_logit_softcapping":30)"},
        {"gemma4_text", R"("hidden_size_per_layer_input":2,"per_layer_config":{"0":{"head_dim":8}},"num_experts":2,
"enable_moe_block":true,"top_k_experts":1,"expert_intermediate_size":4,"attention_k_eq_v":true,
"use_double_wide_mlp":true,"num_kv_shared_layers":0)"},
        {"deepseek_v2", routing + latent + R"(,"q_lora_rank":null,"topk_method":"group_limited_greedy",)" + yarn},
        {"deepseek_v3", routing + latent + R"(,"q_lora_rank":4,"mlp_layer_types":["sparse"])"},
        {"glm4_moe", routing + R"(,"use_qk_norm":true,"num_nextn_predict_layers":0)"},
        {"gpt2", R"("n_layer":1,"n_embd":32,"n_head":2,"n_positions":4,"n_inner":8)"},
        {"gpt_oss", experts + R"(,"layer_types":["sliding_attention"],"swiglu_limit":7)"},
        {"lfm2", R"("full_attn_idxs":[],"conv_L_cache":2,"block_multiple_of":4,"block_ffn_dim_multiplier":1.5)"},
    };
    Seeds seeds;
    for (const auto& [type, members] : configs)
        seeds.push_back(decoderConfig(type, members) + smallTokenizer());
    return seeds;
}

using TowerModules = std::vector<std::pair<std::string, test::Dimensions>>;

test::RawTensors withBiases(const std::string& prefix, const TowerModules& modules) {
    test::RawTensors tensors;
    for (const auto& [module, shape] : modules) {
        tensors.push_back({prefix + module + ".weight", shape, "F32"});
        tensors.push_back({prefix + module + ".bias", {shape.front()}, "F32"});
    }
    return tensors;
}

test::RawTensors ideficsTower() {
    TowerModules modules{{"embeddings.patch_embedding", {4, 3, 2, 2}}, {"post_layernorm", {4}},
                         {"encoder.layers.0.layer_norm1", {4}},        {"encoder.layers.0.layer_norm2", {4}},
                         {"encoder.layers.0.mlp.fc1", {8, 4}},         {"encoder.layers.0.mlp.fc2", {4, 8}}};
    for (const std::string projection : {"q_proj", "k_proj", "v_proj", "out_proj"})
        modules.push_back({"encoder.layers.0.self_attn." + projection, {4, 4}});
    test::RawTensors tensors = withBiases("model.vision_model.", modules);
    tensors.push_back({"model.vision_model.embeddings.position_embedding.weight", {4, 4}, "F32"});
    tensors.push_back({"model.connector.modality_projection.proj.weight", {32, 16}, "F32"});
    return tensors;
}

test::RawTensors qwenTower() {
    test::RawTensors tensors = withBiases("model.visual.", {{"patch_embed.proj", {4, 3, 2, 2, 2}},
                                                            {"blocks.0.norm1", {4}},
                                                            {"blocks.0.norm2", {4}},
                                                            {"blocks.0.attn.qkv", {12, 4}},
                                                            {"blocks.0.attn.proj", {4, 4}},
                                                            {"blocks.0.mlp.linear_fc1", {8, 4}},
                                                            {"blocks.0.mlp.linear_fc2", {4, 8}},
                                                            {"merger.norm", {4}},
                                                            {"merger.linear_fc1", {16, 16}},
                                                            {"merger.linear_fc2", {32, 16}}});
    tensors.push_back({"model.visual.pos_embed.weight", {4, 4}, "F32"});
    return tensors;
}

/// A tower without tensors has its settings read, and is then left out.
std::string seeingSeed(const std::string& type, const std::string& text, const std::string& vision,
                       const test::RawTensors& tower = {}) {
    const std::string processor = R"({"image_mean":[0.5,0.5,0.5],"image_std":2,"size":{"longest_edge":8}})";
    return section("config.json", R"({"model_type":")" + type + R"(","scale_factor":2,"mm_tokens_per_image":1,)" +
                                      R"("text_config":{)" + decoderMembers(R"("model_type":)" + text) +
                                      R"(},"vision_config":{"hidden_size":4,"intermediate_size":8,"patch_size":2,)" +
                                      R"("num_hidden_layers":1,"num_attention_heads":2,"image_size":4,)" + vision +
                                      "}}") +
           (tower.empty()
                ? section("processor_config.json", R"({"image_processor":)" + processor + '}')
                : section("preprocessor_config.json", processor) + section("model.safetensors", listing(tower))) +
           smallTokenizer();
}

Seeds towerSeeds() {
    return {
        seeingSeed("idefics3", R"("llama")", R"("hidden_act":"gelu")", ideficsTower()),
        seeingSeed("qwen3_vl", R"("qwen3_vl_text","rope_scaling":{"mrope_section":[4,2,2]})",
                   R"("num_position_embeddings":4,"spatial_merge_size":2,"deepstack_visual_indexes":[])", qwenTower()),
        seeingSeed("qwen2_5_vl", R"("qwen2_5_vl_text")", R"("fullatt_block_indexes":[0])"),
        seeingSeed("mistral3", R"("mistral")", R"("model_type":"pixtral")"),
        seeingSeed("gemma3", R"("gemma3_text")", R"("layer_norm_eps":1e-6)"),
        seeingSeed("gemma4", R"("gemma4_text","hidden_size_per_layer_input":0,"global_head_dim":8)",
                   R"("model_type":"gemma4_vision","pooling_kernel_size":2,"use_clipped_linears":true)"),
    };
}

/// Its codes are moved into GGUF's blocks.
std::string repackedSeed() {
    const std::string weight = "model.layers.0.mlp.down_proj.weight";
    return decoderConfig("llama", R"("quantization_config":{"quant_method":"compressed-tensors",
"format":"mxfp4-pack-quantized","config_groups":{"a":{"targets":["re:.*down_proj"],
"weights":{"num_bits":4,"type":"float","strategy":"group","group_size":32}}}})") +
           smallTokenizer() +
           section("model.safetensors",
                   listing({{weight + "_packed", {32, 16}, "U8"}, {weight + "_scale", {32, 1}, "U8"}}));
}

} // namespace

Seeds tokenizerSeeds() {
    const std::string byteLevel = R"({"normalizer":{"type":"NFC"},
"added_tokens":[{"id":5,"content":"<s>","special":true},{"id":6,"content":"<|end|>","rstrip":true,"lstrip":false}],
"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Digits","individual_digits":true},
{"type":"Split","pattern":{"Regex":"\\s+"},"behavior":"Isolated","invert":false},{"type":"ByteLevel","use_regex":false}]},
"post_processor":{"type":"Sequence","processors":[{"single":[{"SpecialToken":{"id":"<s>"}},{"Sequence":{}}]},
{"cls":["<s>",5],"sep":["<|end|>",6]}]},
"model":{"type":"BPE","ignore_merges":false,"vocab":{"a":0,"b":1," ":2,"ab":3," ab":4},"merges":[["a","b"],[" ","ab"]]}})";
    const std::string fallingBack = R"({"added_tokens":[{"id":5,"content":"▁▁","normalized":true}],
"normalizer":{"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"▁"},
{"type":"Replace","pattern":{"String":" "},"content":"▁"}]},
"pre_tokenizer":{"type":"Metaspace","replacement":"▁","prepend_scheme":"first","split":true},
"model":{"byte_fallback":true,"vocab":{"<unk>":0,"<0x0A>":1,"▁":2,"a":3,"▁a":4},"merges":["▁ a"]}})";
    const std::string settings = section("tokenizer_config.json", R"({"tokenizer_class":"GPT2Tokenizer",
"bos_token":"<s>","eos_token":{"content":"<|end|>"},"add_bos_token":true,"add_prefix_space":false,
"clean_up_tokenization_spaces":true,"additional_special_tokens":["<x>"],
"added_tokens_decoder":{"7":{"content":"<x>","special":false},"8":{"content":"<y>"}},
"chat_template":[{"name":"default","template":"{{ a }}"},{"name":"tool use","template":"<x>"}]})");
    const std::string llama = decoderConfig("llama", R"("bos_token_id":5,"eos_token_id":[6,7])");
    return {
        llama + section("tokenizer.json", byteLevel) + settings +
            section("generation_config.json", R"({"eos_token_id":[3,5,6,7],"top_k":4,"top_p":0.9,"temperature":1})"),
        llama + section("tokenizer.json", fallingBack) + section("chat_template.jinja", "{{ messages }}") +
            section("chat_template.json", R"({"chat_template":"b"})") +
            section("additional_chat_templates/rag.jinja", "c"),
        llama + section("vocab.json", R"({"a":0,"b":1,"ab":2})") + section("merges.txt", "#version: 1\r\na b\n") +
            settings + section("added_tokens.json", R"({"<s>":5,"<|end|>":6})") +
            section("special_tokens_map.json", R"({"pad_token":"a","unk_token":{"content":"c"}})"),
    };
}

std::string cardSeed() {
    return decoderConfig("llama") + smallTokenizer() + section("README.md", R"(---
license: [other, "mit"]
license_name: &name 'it''s'
license_link: >-
  https://example.org/a
base_model:
- org/model-v2
- ./local
datasets: org/data
tags: [a, *name, !!str 1, {b: c}]  # a comment
language: |
  en
model-index:
  - name: "\u00e9\x41"
    ? results
    : ~
---
# Title
)");
}

Seeds converterSeeds() {
    Seeds seeds{cardSeed(), repackedSeed()};
    for (const Seeds& more : {tokenizerSeeds(), towerSeeds(), architectureSeeds()})
        seeds.insert(seeds.end(), more.begin(), more.end());
    return seeds;
}

} // namespace ws::fuzz
