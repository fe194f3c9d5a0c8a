#include "core/analysis/adapter_summary.h"
#include "core/converter/converter.h"
#include "core/converter/gguf_adapter.h"
#include "core/edit/cast/cast.h"
#include "core/formats/adapter/folding.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/small_models.h"
#include "tests/fuzz/targets.h"

namespace ws::fuzz {
namespace {

using Parts = std::vector<std::pair<std::string, test::Dimensions>>;

test::RawTensors tensorsUnder(const std::string& prefix, const Parts& parts) {
    test::RawTensors tensors;
    for (const auto& [name, shape] : parts)
        tensors.push_back(test::ramp(prefix + name, shape, 1));
    return tensors;
}

/// What the adapters are cast onto.
struct Bases {
    ModelPtr folder = openWithImpliedWeights(splitSections(
        section("config.json", R"({"model_type":"qwen3_moe","vocab_size":8,"num_hidden_layers":1,"hidden_size":4,
"head_dim":2,"num_attention_heads":2,"num_key_value_heads":1,"num_experts":2,"num_experts_per_tok":1,
"moe_intermediate_size":3,"tie_word_embeddings":false})") +
        smallTokenizer()));
    ModelPtr gguf = convertToGguf(*folder, {}).result;
    ModelPtr diffusion = openInMemory(
        {{"a.safetensors", test::safetensorsBytes(tensorsUnder("", {{"double_blocks.0.img_attn.qkv.weight", {12, 4}},
                                                                    {"double_blocks.0.img_attn.proj.weight", {4, 4}},
                                                                    {"double_blocks.0.img_attn.proj.bias", {4}},
                                                                    {"input_blocks.0.0.weight", {4, 3, 3, 3}}}))}},
        "a.safetensors");
};

void castOnto(const ModelPtr& adapter, const ModelPtr& base) {
    // One tensor without a place would otherwise keep the others from being read.
    const CastPlan plan = planCast(CastInputs::load(adapter, base), {.unmatched = CastOptions::Unmatched::Skip});
    checkMessages(plan.errors + plan.notices);
    for (const CastRow& row : plan.rows) {
        checkMessage(row.error);
        if (row.values)
            succeeds([&] { decodeBothEnds(*row.values); });
    }
}

bool runAdapter(std::string_view input) {
    static const Bases bases;
    ModelPtr stored;
    ModelPtr folded;
    if (!succeeds([&] { folded = foldedIfAdapter(stored = openInMemory(splitSections(input))); }) || !folded->adapter)
        return false;
    checkMessages(folded->adapter->refusals + folded->adapter->doubts);
    succeeds([&] { AdapterSummary::of(*folded).scaleText(); });
    succeeds([&] { measureDeltas(*folded, {}); });
    if (!folded->adapter->refusals.isEmpty())
        return false;
    const bool isDiffusion = folded->adapter->style == Adapter::Style::Diffusion;
    for (const ModelPtr& base : isDiffusion ? std::vector{bases.diffusion} : std::vector{bases.folder, bases.gguf})
        succeeds([&] { castOnto(stored, base); });
    if (canBecomeGgufAdapter(*folded)) {
        succeeds([&] {
            const Edit converted = convertToGgufAdapter(folded, bases.gguf);
            for (const TensorPtr& tensor : converted.result->tensors)
                decodeBothEnds(tensor->data);
        });
    }
    return true;
}

std::string peftFolderSeed(const std::string& members, const Parts& parts) {
    return section("adapter_config.json", R"({"peft_type":"LORA","r":2,"lora_alpha":3,)" + members + '}') +
           section("adapter_model.safetensors", listing(tensorsUnder("base_model.model.", parts)));
}

Seeds peftSeeds() {
    const std::string query = "model.layers.0.self_attn.q_proj.";
    const std::string experts = "model.layers.0.mlp.experts.";
    return {
        peftFolderSeed(R"("use_rslora":true,"rank_pattern":{"q_pro[j]":1},"alpha_pattern":{"q_proj":5},
"base_model_name_or_path":"org/base","auto_mapping":{"base_model_class":"Qwen3MoeForCausalLM"},"bias":"none",
"init_lora_weights":"gaussian","fan_in_fan_out":false,"layer_replication":null)",
                       {{query + "lora_A.weight", {1, 4}},
                        {query + "lora_B.weight", {4, 1}},
                        {experts + "1.up_proj.lora_A.weight", {2, 4}},
                        {experts + "1.up_proj.lora_B.weight", {3, 2}}}),
        peftFolderSeed(R"("use_dora":true,"lora_bias":false)", {{query + "lora_A.weight", {2, 4}},
                                                                {query + "lora_B.weight", {4, 2}},
                                                                {query + "lora_magnitude_vector", {4}}}),
        peftFolderSeed(R"("target_parameters":["experts.gate_up_proj","experts.down_proj"])",
                       {{experts + "base_layer.lora_A.weight", {4, 4}},
                        {experts + "base_layer.lora_B.weight", {6, 4}},
                        {experts + "lora_A.weight", {4, 3}},
                        {experts + "lora_B.weight", {4, 4}}}),
        peftFolderSeed(R"("trainable_token_indices":{"lm_head":[1,7]},"modules_to_save":["norm"])",
                       {{"model.embed_tokens.lora_embedding_A", {2, 8}},
                        {"model.embed_tokens.lora_embedding_B", {4, 2}},
                        {"lm_head.token_adapter.trainable_tokens_delta", {2, 4}},
                        {"model.norm.weight", {4}}}),
        // It brings a token, and so a row more.
        peftFolderSeed(R"("modules_to_save":["embed_tokens","lm_head"],"ensure_weight_tying":false)",
                       {{"model.embed_tokens.weight", {9, 4}}, {"lm_head.weight", {9, 4}}}) +
            section("tokenizer.json", R"({"pre_tokenizer":{"type":"ByteLevel"},
"added_tokens":[{"id":3,"content":"</s>","special":true},{"id":8,"content":"<new>","special":true}],
"post_processor":{"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"<new>"}},{"Sequence":{}}]},
"model":{"vocab":{"a":0,"b":1,"ab":2,"[IMG_BREAK]":7},"merges":["a b"]}})") +
            section("tokenizer_config.json", R"({"eos_token":"<new>","chat_template":"{{ a }}"})") +
            section("generation_config.json", R"({"eos_token_id":[3,8]})"),
    };
}

Seeds diffusionSeeds() {
    const test::RawTensors kohya =
        tensorsUnder("lora_unet_", {{"input_blocks_0_0.lora_down.weight", {2, 3, 1, 1}},
                                    {"input_blocks_0_0.lora_mid.weight", {2, 2, 3, 3}},
                                    {"input_blocks_0_0.lora_up.weight", {4, 2, 1, 1}},
                                    {"input_blocks_0_0.alpha", {}},
                                    {"double_blocks_0_img_attn_qkv.lora_down.weight", {1, 4}},
                                    {"double_blocks_0_img_attn_qkv.lora_up.weight", {12, 1}},
                                    {"double_blocks_0_img_attn_qkv.dora_scale", {1, 4}},
                                    {"double_blocks_0_img_attn_proj.diff", {4, 4}},
                                    {"double_blocks_0_img_attn_proj.diff_b", {4}}});
    const test::RawTensors diffusers = tensorsUnder("transformer.transformer_blocks.0.attn.",
                                                    {{"to_k.lora_A.weight", {1, 4}}, {"to_k.lora_B.weight", {4, 1}}});
    const std::string header = R"({"ss_base_model_version":"flux1","lora_adapter_metadata":)"
                               R"("{\"transformer.r\":1,\"transformer.alpha_pattern\":{\"to_k\":2}}"})";
    return {section("a.safetensors", listing(kohya)), section("a.safetensors", listing(diffusers)),
            section("a.safetensors", withoutLength(test::safetensorsBytes(diffusers, header)))};
}

Seeds adapterSeeds() {
    Seeds seeds{
        section("adapter_config.json",
                R"({"model":"a","fine_tune_type":"lora","lora_parameters":{"rank":2,"scale":20,"dropout":0}})") +
            section("adapters.safetensors",
                    listing(tensorsUnder("model.layers.0.", {{"self_attn.k_proj.lora_a", {4, 2}},
                                                             {"self_attn.k_proj.lora_b", {2, 2}},
                                                             {"mlp.switch_mlp.up_proj.lora_a", {2, 2, 4}},
                                                             {"mlp.switch_mlp.up_proj.lora_b", {2, 3, 2}}}))),
        section("a.gguf", test::ggufBytes(tensorsUnder("", {{"blk.0.ffn_up_exps.weight.lora_a", {2, 1, 4}},
                                                            {"blk.0.ffn_up_exps.weight.lora_b", {2, 3, 1}},
                                                            {"token_embd.weight.lora_a", {8, 1}},
                                                            {"token_embd.weight.lora_b", {4, 1}}}),
                                          {test::textKey("general.architecture", "qwen3moe"),
                                           test::textKey("general.type", "adapter"),
                                           test::textKey("general.base_model.0.name", "base"),
                                           test::textKey("adapter.type", "lora"),
                                           {"adapter.lora.alpha", {.type = 6, .items = {test::littleEndian(4.0F)}}}})),
    };
    for (const Seeds& more : {peftSeeds(), diffusionSeeds()})
        seeds.insert(seeds.end(), more.begin(), more.end());
    return seeds;
}

} // namespace

Target adapterTarget() {
    return {"adapter", runAdapter, adapterSeeds, 150};
}

} // namespace ws::fuzz
