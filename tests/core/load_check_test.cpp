#include "core/edit/encode/retype.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

struct NeedsF32 {
    std::string architecture;
    std::string name;
};

constexpr auto ignoringConfig = R"({"model_type": "llama", "quantization_config": {"quant_method": "compressed-tensors",
    "format": "float-quantized", "quantization_status": "compressed", "ignore": ["model.layers.0.mlp.up_proj"],
    "config_groups": {"g": {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "float", "strategy": "tensor"}}}}})";

} // namespace

/// Whichever way a model is changed, the same things follow and the same questions come.
class LoadCheckTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void whatLlamaCppNeedsInF32IsKeptOrAskedAbout_data() {
        addRows<NeedsF32>({{"expert biases", {"gpt-oss", "blk.0.ffn_up_exps.bias"}},
                           {"a convolution", {"mamba", "blk.0.ssm_conv1d.weight"}}});
    }

    void whatLlamaCppNeedsInF32IsKeptOrAskedAbout() {
        QFETCH(NeedsF32, row);
        const Sandbox box;
        const RawTensor embeddings = ramp("token_embd.weight", {2, 32});
        const QString path = box.gguf("m.gguf", {embeddings, ramp(row.name, {2, 32})}, runnableKeys(row.architecture));
        const Model model = opened(path);
        for (const bool keeps : {false, true}) {
            const ExportPlan converted =
                planExport(model, box.path("out.gguf"), {.type = types::f16, .keepsVectors = keeps});
            const CastPlan cast =
                planned(path, path, {.tensors = {"*"}, .type = TypeRequest::parse("F16"), .keepsVectors = keeps});
            const QStringList asked = keeps ? QStringList() : QStringList{"unloadable"};
            QCOMPARE(kindsOf(converted.questions), asked);
            QCOMPARE(kindsOf(cast.questions), asked);
            QCOMPARE(typeOf(converted.model, row.name), keeps ? "F32" : "F16");
            QCOMPARE(typeOf(*cast.result, row.name), keeps ? "F32" : "F16");
        }
        QCOMPARE(kindsOf(makeEdit(model, [&](Draft& draft) { changeType(draft, {row.name}, types::f16); }).questions),
                 {"unloadable"});
        QCOMPARE(kindsOf(planExport(model, box.path("all.gguf"), {{"*"}, types::f16}).questions), {"unloadable"});
        // A quantized voice does not bring its type to such a tensor.
        const QString voice = box.gguf("v.gguf", {quantized(row.name, {2, 32}, "Q8_0")});
        QCOMPARE(typeOf(*planned(voice, path).result, row.name), "F32");
    }

    void everyWayOfRetypingLabelsTheFileAlike() {
        const Sandbox box;
        constexpr auto name = "blk.0.ffn_up.weight";
        GgufKeys keys = runnableKeys();
        keys.push_back(countKey("general.file_type", 0));
        const QString path = box.gguf("m.gguf", {ramp(name, {2, 32})}, keys);
        const Model model = opened(path);
        for (const Model& result :
             {planExport(model, box.path("out.gguf"), {.type = types::q8Zero}).model,
              *planned(path, path, {.type = TypeRequest::parse("Q8_0")}).result,
              *makeEdit(model, [&](Draft& draft) { changeType(draft, {name}, types::q8Zero); }).result}) {
            QCOMPARE(result.metadata().count("general.file_type"), 7);
            QCOMPARE(result.metadata().count("general.quantization_version"), 2);
        }
    }

    void aCastThatAddsAStrangeTensorAsks() {
        const Sandbox box;
        const QString target = box.gguf("m.gguf", {ramp("token_embd.weight", {2, 32})}, runnableKeys());
        const QString voice = box.gguf("v.gguf", {ramp("strange.weight", {2, 32})});
        QCOMPARE(kindsOf(planned(voice, target, {.unmatched = CastOptions::Unmatched::Add}).questions), {"unloadable"});
    }

    void aNameThatLeavesTheIgnoreListAsks() {
        const Sandbox box;
        const Model model =
            opened(box.folder("m", ignoringConfig,
                              {ramp("model.layers.0.mlp.up_proj.weight", {2, 4}),
                               {"model.layers.0.mlp.down_proj.weight", {2, 4}, "F8_E4M3", std::string(8, 0x38)},
                               filled("model.layers.0.mlp.down_proj.weight_scale", {1}, 2)}));
        const ExportPlan plan = planExport(model, box.path("out"), {.stripPrefix = "model."});
        QCOMPARE(kindsOf(plan.questions), {"unloadable"});
        VERIFY_SAYS(plan.questions.front().text, "expects these packed", "layers.0.mlp.up_proj.weight");
        QVERIFY(planExport(model, box.path("out")).questions.empty());
    }

    void theExpertsOfALayerAreUnpackedTogether() {
        const Sandbox box;
        RawTensors tensors;
        for (const std::string module :
             {"0.mlp.experts.0.up_proj", "0.mlp.experts.1.up_proj", "1.mlp.experts.0.up_proj"}) {
            tensors.push_back({"model.layers." + module + ".weight", {2, 4}, "F8_E4M3", std::string(8, 0x38)});
            tensors.push_back(filled("model.layers." + module + ".weight_scale_inv", {1, 1}, 2));
        }
        const QString target = box.folder(
            "m", R"({"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}})", tensors);
        const Model result =
            resultOf(box, planned(box.safetensors("v.safetensors", {ramp(tensors[0].name, {2, 4})}), target));
        QCOMPARE(typeOf(result, tensors[2].name), "BF16");
        QCOMPARE(valuesOf(result, tensors[2].name), Floats(8, 2));
        QVERIFY(result.find(tensors[4].name)->packing);
        QVERIFY(result.config->text().contains("\"model.layers.0.mlp.experts\""));
    }

    void aSelectionIsForNoLoader() {
        const Sandbox box;
        const Model model = opened(box.folder("m", "{}", {ramp("a.weight", {2, 2}), ramp("b.weight", {2, 2})}));
        for (const char* name : {"a.npy", "a.safetensors", "a.gguf"})
            QVERIFY(planExport(model, box.path(name), {.tensors = {"a.weight"}}).questions.empty());
    }

    void anAdapterBesideAReplacedModelKeepsItsConfig() {
        const Sandbox box;
        const QString folder = box.folder("out", "{}", {ramp("a.weight", {2, 2})});
        box.safetensors("out/adapter_model.safetensors", {ramp("a.lora_A.weight", {1, 2})});
        box.write("out/adapter_config.json", "{}");
        runExport(planExport(opened(box.folder("m", "{}", {ramp("a.weight", {2, 2}, 1)})), folder), {});
        QCOMPARE(box.entries("out"),
                 QStringList({"adapter_config.json", "adapter_model.safetensors", "config.json", "model.safetensors"}));
    }

    void routingBiasesKeepTheirPrecision() {
        const Sandbox box;
        constexpr auto bias = "model.layers.0.mlp.gate.e_score_correction_bias";
        const Model model = opened(box.safetensors("m.safetensors", {ramp(bias, {4}), ramp("a.weight", {2, 2})}));
        const ExportPlan plan = planExport(model, box.path("out.safetensors"), {.type = types::bf16});
        QCOMPARE(typeOf(plan.model, bias), "F32");
        QCOMPARE(typeOf(plan.model, "a.weight"), "BF16");
        VERIFY_SAYS(plan.notices, "stay F32", bias);
        VERIFY_SAYS(makeEdit(model, [&](Draft& draft) { changeType(draft, {bias}, types::bf16); }).notices,
                    "other experts");
    }
};

WEIGHTSMITH_TEST(LoadCheckTest)
#include "load_check_test.moc"
