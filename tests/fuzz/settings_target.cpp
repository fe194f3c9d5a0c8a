#include "core/converter/general_keys.h"
#include "core/converter/tokens/tokenizer_keys.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/value_files.h"
#include "core/edit/pack/pack.h"
#include "core/net/hub_listing.h"
#include "core/runner/llama_command.h"
#include "tests/fuzz/converter_seeds.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/small_models.h"
#include "tests/fuzz/targets.h"
#include "tests/support/packed_examples.h"

// The small readers. The first section's name chooses one, and the other sections are the model that it applies to.
namespace ws::fuzz {
namespace {

ModelPtr modelAmong(Files files) {
    return files.contains("config.json") ? openWithImpliedWeights(std::move(files)) : openInMemory(std::move(files));
}

void followRecipe(const std::string& text, const Files& files) {
    const QString path = writeScratch("recipe.json", text);
    const QuantRecipe recipe = QuantRecipe::load(path);
    recipe.textAt(path);
    const ModelPtr model = modelAmong(files);
    const QuantPlan plan = recipe.scheme ? planPacking(*model, recipe) : planQuantization(*model, recipe, nullptr);
    checkMessages(plan.errors + plan.edit.notices);
    exercise(plan.edit.result ? plan.edit.result : model);
}

void changeSetting(const std::string& text, const Files& files) {
    const Edit edit = makeEdit(*modelAmong(files), [&](Draft& draft) {
        if (text.contains('='))
            assignConfigValue(draft, text);
        else
            removeConfigValue(draft, text);
    });
    checkMessages(edit.notices);
    exercise(edit.result);
}

/// A whole conversion reads these too, but takes a hundred times as long.
void readCardAndTokenizer(const Files& files) {
    Model folder = bareFolder(files);
    converter::FolderFiles reader(folder);
    converter::Remarks remarks;
    converter::addCardKeys(folder.metadata(), reader, remarks);
    converter::addSamplingKeys(folder.metadata(), reader);
    converter::addTokenizerKeys(folder.metadata(), reader, {.rows = 8}, remarks);
    checkMessages(remarks.errors + remarks.notices);
}

bool runSettings(std::string_view input) {
    const std::string_view reader = input.substr(0, input.find('\n'));
    Files files = splitSections(input);
    const auto first = files.extract(QString::fromUtf8(reader));
    if (!first || !hasWord("recipe setting texts template tree link perplexity", reader))
        return false;
    const std::string& text = first.mapped();
    return succeeds([&] {
        if (reader == "recipe")
            followRecipe(text, files);
        else if (reader == "setting")
            changeSetting(text, files);
        else if (reader == "texts")
            readCardAndTokenizer(files);
        else if (reader == "template")
            readTemplateFile(writeScratch("template", text), {});
        else if (reader == "tree")
            net::HubListing().addPage(JsonDocument::parse(text)->root());
        else if (reader == "link") // It is only parsed, and never followed.
            net::nextPageIn(QByteArray::fromStdString(text), QUrl("https://hub.invalid/api/tree"));
        else
            printedPerplexity(QByteArray::fromStdString(text), 2);
    });
}

std::string recipeSection(const std::string& members) {
    return section("recipe", R"({"weightsmith_recipe":1,)" + members + '}');
}

std::string llamaSection(const std::string& members) {
    return section("config.json", '{' + decoderMembers(R"("model_type":"llama",)" + members) + '}');
}

/// A layer with one matrix in 8 bits, under a config with patterns of every syntax that its method has.
std::string quantizedLlama(const std::string& settings) {
    const std::string module = "model.layers.0.mlp.down_proj.";
    return llamaSection(R"("quantization_config":{)" + settings + '}') +
           section("model.safetensors",
                   listing({{module + "weight", {32, 32}, "F8_E4M3"}, {module + "weight_scale", {1}, "F32"}}));
}

Seeds quantConfigSeeds() {
    const std::string recipe = recipeSection(R"("scheme":"keep","rules":[{"pattern":"up|_proj","type":"FP8"}])");
    Seeds seeds{
        recipe + quantizedLlama(R"("quant_method":"compressed-tensors","format":"float-quantized",
"quantization_status":"compressed","ignore":["lm_head","re:.*(self_attn|gate|up)_?.*$","model.layers.0.mlp.up_proj"],
"kv_cache_scheme":{"num_bits":8,"type":"float"},"config_groups":{"a":{"targets":["Linear","re:model\\.layers\\.\\d+"],
"weights":{"num_bits":8,"type":"float","strategy":"tensor","symmetric":true,"actorder":null,"block_structure":null},
"input_activations":{"num_bits":8,"type":"float","strategy":"token","dynamic":true}}})"),
        section("setting", R"(quantization_config.ignore[1]="*.mlp.[gu]*")") +
            quantizedLlama(R"("quant_method":"modelopt","quant_algo":"MIXED_PRECISION","kv_cache_quant_algo":"FP8",
"producer":{"name":"modelopt","version":"1"},"ignore":["lm_*","self_attn"],
"quantized_layers":{"model.layers.0.mlp.down_proj":{"quant_algo":"FP8","group_size":16}})"),
        section("setting", "quantization_config.fmt") +
            quantizedLlama(R"("quant_method":"fp8","fmt":"e4m3","activation_scheme":"static",
"weight_block_size":[32,32],"modules_to_not_convert":["self_attn","mlp.up_proj"],"ignored_layers":["lm_head"])"),
        section("setting", "quantization_config.bits=8") +
            llamaSection(R"("quantization_config":{"quant_method":"gptq","bits":4,"group_size":32,"sym":true,
"dynamic":{"-:.*mlp.*":{},"+:.*q_proj":{"bits":8}},"modules_in_block_to_quantize":[["self_attn.q_proj"]]})"),
    };
    for (const auto& [title, example] : test::packedExamples())
        seeds.push_back(recipe + section("config.json", example.config) +
                        section("model.safetensors", listing(withoutValues(example.parts))));
    return seeds;
}

Seeds recipeSeeds() {
    test::GgufKeys keys = test::runnableKeys();
    keys.push_back({"comfy.gguf.orig_shape.output.weight",
                    {.type = 5, .isArray = true, .items = {test::littleEndian(2), test::littleEndian(16)}}});
    const std::string gguf = test::ggufBytes(
        {test::ramp("output.weight", {1, 32}), test::quantized("blk.0.ffn_up_exps.weight", {2, 1, 64}, "NVFP4"),
         test::ramp("blk.0.ffn_up_exps.scale", {2}, 1), test::ramp("blk.0.ffn_up_exps.input_scale", {1}, 1)},
        keys);
    const std::string block = "double_blocks.0.img_attn.";
    const std::string comfy = test::safetensorsBytes(
        {test::filled(block + "qkv.weight", {2, 16}, 1, "BF16"),
         {block + "proj.weight", {2, 16}, "F8_E4M3", std::string(32, '8')},
         test::ramp(block + "proj.weight_scale", {}, 1)},
        R"({"_quantization_metadata":"{\"layers\":{\"double_blocks.0.img_attn.proj\":{\"format\":\"float8_e4m3fn\"}}}"})");
    return {
        recipeSection(R"("scheme":"INT4_G32","towers":true,"routers":false,"tensors":{"lm_head.weight":"FP8"},
"rules":[{"pattern":"mlp\\.(up|gate)_proj","type":"NVFP4"},{"pattern":"o_proj","type":"keep"}])") +
            llamaSection(R"("architectures":["LlamaForCausalLM"],"dtype":"bfloat16")"),
        recipeSection(R"("preset":"Q4_K_M","pure":false,"imatrix":"a","rules":[{"pattern":"exps","type":"Q8_0"}],
"like":{"source":"b","file_type":"Q8_0","wants_imatrix":false,"types":{"output.weight":"F16"}})") +
            section("a.gguf", gguf),
        recipeSection(R"("scheme":"FP8","rules":[{"pattern":"qkv","type":"FP8"}])") +
            section("a.safetensors", withoutLength(comfy)),
    };
}

Seeds settingsSeeds() {
    const std::string nested = llamaSection(R"("a.b":{"c d":[1,{"e":null}]},"rope_parameters":{"rope_theta":1})");
    Seeds seeds{
        section("setting", R"(a.b."c d"[1].e={"f":[true]})") + nested,
        section("setting", R"(config.json:"a.b".c d.0)") + nested,
        section("setting", "generation_config.json:eos_token_id=[1,2]") + nested,
        section("template", R"({"chat_template":[{"name":"default","template":"a"},{"name":"b","template":"c"}]})"),
        section("tree", R"([{"type":"file","path":"a/b.json"},{"type":"directory","path":"a"}])"),
        section("link", R"(<a>; rel=prev, <?cursor=a%3D>; title="b"; rel="last next")"),
        section("perplexity", "[1]4.5000,[2]5.2500,\n"),
        section("texts", "") + cardSeed(),
    };
    for (const std::string& folder : tokenizerSeeds())
        seeds.push_back(section("texts", "") + folder);
    for (const Seeds& more : {recipeSeeds(), quantConfigSeeds()})
        seeds.insert(seeds.end(), more.begin(), more.end());
    return seeds;
}

} // namespace

Target settingsTarget() {
    return {"settings", runSettings, settingsSeeds, 150};
}

} // namespace ws::fuzz
