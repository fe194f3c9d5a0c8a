#include "core/audit/deep_scan.h"
#include "core/audit/rules.h"
#include "tests/support/audit_draft.h"
#include "tests/support/packed_examples.h"

using namespace ws;
using namespace ws::test;

namespace {

const std::string firstLayer = "model.layers.0.";

/// The example's parts, as those of a module of the first layer.
RawTensors partsAs(const PackedExample& example, const std::string& module) {
    RawTensors parts = example.parts;
    for (RawTensor& part : parts)
        part.name = firstLayer + module + part.name.substr(part.name.rfind('.'));
    return parts;
}

CheckpointDraft packedModules(const char* title, const std::vector<std::string>& modules) {
    const PackedExample example = packedExample(title);
    CheckpointDraft draft{jsonOf(example.config)};
    for (const std::string& module : modules)
        std::ranges::copy(partsAs(example, module), std::back_inserter(draft.tensors));
    return draft;
}

/// Three experts that are all the example, with gate and up joined if the module is named so.
CheckpointDraft stackedExperts(const char* title, const std::string& projection) {
    CheckpointDraft draft = packedModules(title, {"mlp.experts." + projection});
    const uint64_t perExpert = projection == "gate_up_proj" ? 2 : 1;
    for (RawTensor& part : draft.tensors) {
        part.shape.resize(std::max<size_t>(part.shape.size(), 1), 1);
        part.shape.front() *= perExpert;
        part.shape.insert(part.shape.begin(), 3);
        part.bytes = QByteArray::fromStdString(part.bytes).repeated(static_cast<int>(3 * perExpert)).toStdString();
    }
    return draft;
}

void setValues(CheckpointDraft& draft, std::string_view piece, const Floats& values) {
    RawTensor& tensor =
        *std::ranges::find_if(draft.tensors, [piece](const RawTensor& each) { return each.name.contains(piece); });
    tensor = floats(tensor.name, tensor.shape, values);
}

/// These few tensors are no whole model, which other rules would say.
Audit scanned(CheckpointDraft draft) {
    // The examples draw their block scales from all codes, zero among them.
    for (RawTensor& tensor : draft.tensors) {
        if (tensor.type == "F8_E4M3")
            std::ranges::replace(tensor.bytes, '\0', '\1');
    }
    const Sandbox box;
    const CheckpointPtr checkpoint = checkpointAt(draft.write(box));
    return {.checkpoint = checkpoint, .findings = deepScan(*checkpoint, {})};
}

Audit judgedByRecipe(const CheckpointDraft& draft) {
    const Sandbox box;
    const CheckpointPtr checkpoint = checkpointAt(draft.write(box));
    Findings findings;
    rules::checkFiles(*checkpoint, findings);
    rules::checkQuantConfig(*checkpoint, findings);
    return {.checkpoint = checkpoint, .findings = findings.take()};
}

struct ScaleCase {
    const char* example;
    std::string name;
    QString words;
};

struct FusionCase {
    std::vector<std::string> modules; ///< the last has another scale
    bool isFused = true;
};

struct StaleCase {
    std::string settings;
    bool isDropped = true;
    RawTensors more;
};

} // namespace

class ScalesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void scansEveryScale_data() {
        addRows<ScaleCase>({
            {"an input scale", {"ModelOpt", "mlp.down_proj.input_scale", "input scales"}},
            {"a global input scale", {"NVFP4", "mlp.down_proj.input_global_scale", "input scales"}},
            {"a global scale", {"NVFP4", "mlp.down_proj.weight_global_scale", "global scales"}},
            {"a second scale", {"ModelOpt", "mlp.down_proj.weight_scale_2", "global scales"}},
            {"a static activation scale", {"block FP8", "mlp.down_proj.activation_scale", "input scales"}},
            {"one without its weight", {"ModelOpt", "mlp.other.input_scale", "input scales"}},
            {"an output scale", {"FP8", "mlp.down_proj.output_scale", "output scales"}},
            {"of keys", {"FP8", "self_attn.k_proj.k_scale", "KV-cache scales"}},
            {"of queries", {"FP8", "self_attn.q_scale", "KV-cache scales"}},
        });
    }

    void scansEveryScale() {
        QFETCH(const ScaleCase, row);
        for (const float value : {2.0F, 0.0F, std::nanf(""), std::numeric_limits<float>::infinity()}) {
            CheckpointDraft draft = packedModules(row.example, {"mlp.down_proj"});
            draft.remove(row.name);
            draft.tensors.push_back(filled(firstLayer + row.name, {1}, value));
            const Audit audit = scanned(draft);
            QCOMPARE(outcomesOf(audit).contains("error bad_scale"), value != 2);
            if (value != 2)
                VERIFY_SAYS(wordsOf(audit), row.words + (value == 0 ? " are zero" : " are NaN or infinite"));
        }
    }

    void zeroPointsAndLearnedScalesAreNoBadScales() {
        CheckpointDraft draft = packedModules("FP8", {"mlp.down_proj"});
        draft.tensors.push_back(filled(firstLayer + "mlp.down_proj.input_zero_point", {1}, 0));
        draft.tensors.push_back(filled(firstLayer + "self_attn.k_zero_point", {1}, 0));
        draft.tensors.push_back(ramp(firstLayer + "layer_output_scale", {2}));
        QCOMPARE(outcomesOf(scanned(draft)), QStringList());
    }

    void comparesScalesThatARuntimeFuses_data() {
        addRows<FusionCase>({
            {"queries, keys and values", {{"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}}},
            {"gate and up", {{"mlp.gate_proj", "mlp.up_proj"}}},
            {"of an expert", {{"mlp.experts.1.w1", "mlp.experts.1.w3"}}},
            {"latent attention", {{"self_attn.q_a_proj", "self_attn.kv_a_proj_with_mqa"}}},
            {"linear attention", {{"linear_attn.in_proj_qkv", "linear_attn.in_proj_z"}}},
            {"two experts", {{"mlp.experts.0.gate_proj", "mlp.experts.1.up_proj"}, false}},
            {"down", {{"mlp.gate_proj", "mlp.down_proj"}, false}},
            {"cross-attention", {{"cross_attn.k_proj", "cross_attn.q_proj"}, false}},
        });
    }

    void comparesScalesThatARuntimeFuses() {
        QFETCH(const FusionCase, row);
        for (const auto& [example, scale] : {std::pair{"ModelOpt", ".weight_scale_2"},
                                             {"ModelOpt", ".input_scale"},
                                             {"NVFP4", ".weight_global_scale"},
                                             {"NVFP4", ".input_global_scale"}}) {
            CheckpointDraft draft = packedModules(example, row.modules);
            QCOMPARE(outcomesOf(scanned(draft)), QStringList());
            setValues(draft, row.modules.back() + scale, {5});
            const Audit audit = scanned(draft);
            QCOMPARE(outcomesOf(audit), row.isFused ? QStringList{"warning fused_scales"} : QStringList());
            if (row.isFused)
                QCOMPARE(audit.findings.front().tensors.size(), row.modules.size());
        }
    }

    void runtimesReconcileFp8ScalesThemselves() {
        CheckpointDraft draft = packedModules("FP8", {"mlp.gate_proj", "mlp.up_proj"});
        draft.replace("up_proj.weight_scale", {1}, 77);
        QCOMPARE(outcomesOf(scanned(draft)), QStringList());
    }

    void scansTheScalesOfAStackExpertByExpert() {
        CheckpointDraft draft = stackedExperts("NVFP4", "gate_up_proj");
        setValues(draft, "weight_global_scale", {1, 1, 2, 2, 4, 4});
        QCOMPARE(outcomesOf(scanned(draft)), QStringList());
        setValues(draft, "weight_global_scale", {1, 1, 2, 2, 4, 8});
        QCOMPARE(outcomesOf(scanned(draft)), QStringList{"warning fused_scales"});
        setValues(draft, "input_global_scale", {1, 1, 0, 0, 1, 1});
        QCOMPARE(outcomesOf(scanned(draft)).front(), "error bad_scale");
    }

    void decodesStackedExperts_data() {
        std::vector<std::pair<const char*, QString>> rows;
        for (const char* title : {"NVFP4", "ModelOpt", "MXFP4", "MXFP8", "FP8", "INT8", "INT4", "INT4 with g_idx",
                                  "INT4 with zeros", "INT3 with zeros"})
            rows.emplace_back(title, title);
        addRows(rows);
    }

    void decodesStackedExperts() {
        QFETCH(const QString, row);
        for (const auto& [projection, matrices] : {std::pair{"down_proj", 3}, {"gate_up_proj", 6}}) {
            const Sandbox box;
            const CheckpointDraft draft = stackedExperts(qPrintable(row), projection);
            const Model model = opened(draft.write(box));
            QCOMPARE(model.tensors.size(), 1U);
            const Tensor& stack = *model.tensors.front();
            QCOMPARE(stack.whyUnusable(), "");
            QCOMPARE(stack.storedType()->name, packedExample(qPrintable(row)).scheme);
            QCOMPARE(stack.data.shape, Shape({3, matrices == 3 ? 32U : 64U, 64}));
            Floats expected;
            for (int matrix = 0; matrix < matrices; ++matrix)
                expected += packedExample(qPrintable(row)).values;
            QCOMPARE(valuesOf(stack.data), expected);
            QCOMPARE(outcomesOf(judgedByRecipe(draft)), QStringList());
        }
    }

    void eachMatrixOfAStackHasItsOwnScale() {
        const Sandbox box;
        CheckpointDraft draft = stackedExperts("NVFP4", "gate_up_proj");
        const Floats divisors{1, 2, 4, 8, 16, 32};
        setValues(draft, "weight_global_scale", divisors);
        Floats expected;
        for (const float divisor : divisors) {
            for (const float value : packedExample("NVFP4").values)
                expected << value * 8 / divisor;
        }
        QCOMPARE(valuesOf(opened(draft.write(box)).tensors.front()->data), expected);

        draft.replace("weight_global_scale", {2, 2}, 1);
        VERIFY_SAYS(wordsOf(judgedByRecipe(draft)), "weight_global_scale is [2 × 2]", "3 experts");
        draft.remove("weight_global_scale");
        VERIFY_SAYS(wordsOf(judgedByRecipe(draft)), "weight_global_scale is missing");
    }

    void aRecipeMayNameStackedExpertsAsTheyWere() {
        CheckpointDraft draft = stackedExperts("FP8", "gate_up_proj");
        draft.config = jsonOf(QString::fromStdString(packedExample("FP8").config)
                                  .replace("Linear", R"(re:.*experts\\.\\d+\\.(gate|up|down)_proj$)")
                                  .toStdString());
        draft.tensors.push_back(ramp("model.layers.1.mlp.experts.down_proj.weight", {3, 2, 2}));
        QCOMPARE(outcomesOf(judgedByRecipe(draft)), QStringList{"error targeted_but_not_quantized"});
        draft.changeIgnored({}, "model.layers.1.mlp.experts");
        QCOMPARE(outcomesOf(judgedByRecipe(draft)), QStringList());
    }

    void theConfigSaysWhetherExpertsAreInFp4() {
        CheckpointDraft draft = packedModules("FP4 in I8", {"ffn.experts.0.w1"});
        std::ranges::copy(partsAs(packedExample("FP8 with .scale"), "ffn.shared_experts.w1"),
                          std::back_inserter(draft.tensors));
        QCOMPARE(outcomesOf(judgedByRecipe(draft)), QStringList());
        draft.config.remove("expert_dtype");
        QCOMPARE(outcomesOf(judgedByRecipe(draft)), QStringList());
        draft.config["expert_dtype"] = "fp8";
        QVERIFY(!outcomesOf(judgedByRecipe(draft)).isEmpty());
        QCOMPARE(outcomesOf(judgedByRecipe(packedModules("FP8 with .scale", {"ffn.experts.0.w1"}))),
                 QStringList{"error other_scheme"});
    }

    void anUnknownLayoutIsOneFinding() {
        CheckpointDraft draft = packedModules("FP8", {"mlp.up_proj", "mlp.down_proj"});
        for (const char* name : {"mlp.up_proj.scale", "mlp.down_proj.scale"})
            draft.tensors.push_back(filled(firstLayer + name, {1}, 1));
        const Audit audit = judgedByRecipe(draft);
        QCOMPARE(audit.findings.size(), 1U);
        QCOMPARE(audit.findings.front().tensors.size(), 2U);
        VERIFY_SAYS(wordsOf(audit), "FP8 with “.scale”");
    }

    void modelOptIgnoresByAnyPieceOfAPath() {
        CheckpointDraft draft = packedModules("ModelOpt", {"mlp.gate_proj"});
        draft.addMatrices("", {"vision_tower.encoder.layers.0.fc1", "language_model.model.embed_tokens"});
        const auto outcomesWith = [&](const QStringList& more) {
            draft.set("quantization_config", "exclude_modules",
                      QJsonArray::fromStringList(QStringList{"vision_tower", "model.embed_tokens"} + more));
            return outcomesOf(judgedByRecipe(draft));
        };
        QCOMPARE(outcomesWith({}), QStringList());
        QCOMPARE(outcomesWith({"audio_tower"}), QStringList{"warning dead_pattern"});
        QCOMPARE(outcomesWith({"layers.0.mlp"}), QStringList{"error ignored_but_quantized"});
        QCOMPARE(outcomesWith({"mlp.gate"}), QStringList{"warning ignored_by_some_loaders"});
    }

    void aChangeOfTypeDropsAStaleRecipe_data() {
        const std::string fp8 = R"("quant_method": "compressed-tensors", "config_groups": {"FP8": ["Linear"]})";
        addRows<StaleCase>({
            {"bitsandbytes", {R"("quant_method": "bitsandbytes", "load_in_4bit": true)"}},
            {"compressed-tensors", {fp8}},
            {"an unknown method", {R"("quant_method": "bitnet")", false}},
            {"a KV cache", {fp8 + R"(, "kv_cache_scheme": {"num_bits": 8})", false}},
            {"rotations", {fp8 + R"(, "transform_config": {"a": 1})", false}},
            {"calibrated", {fp8 + R"(, "quantization_status": "frozen")", false, {ramp("up.weight_scale", {1})}}},
        });
    }

    void aChangeOfTypeDropsAStaleRecipe() {
        QFETCH(StaleCase, row);
        const Sandbox box;
        const std::string config = R"({"a": 1, "quantization_config": {)" + row.settings + "}}";
        row.more.push_back(ramp("up.weight", {2, 2}));
        const Model model = opened(box.folder("m", config, row.more));
        exported(model, box.path("copy"));
        QCOMPARE(box.read("copy/config.json"), config);
        exported(model, box.path("out"), {.type = types::f32});
        QCOMPARE(box.read("out/config.json"), row.isDropped ? R"({"a": 1})" : config);
    }
};

WEIGHTSMITH_TEST(ScalesTest)
#include "scales_test.moc"
