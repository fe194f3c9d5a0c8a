#include "core/audit/quant_config_text.h"
#include "core/base/json_writer.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "tests/support/audit_draft.h"

using namespace ws;
using namespace ws::test;

namespace {

struct ConfigReading {
    std::string settings;
    QString headline;
    QStringList facts;
    QString file = "config.json";
};

struct PatternCase {
    PatternSyntax syntax;
    std::string pattern;
    std::string path;
    bool matches = true;
};

struct SkipListCase {
    std::string method;
    std::string pattern;
    bool isAdded = true;
};

} // namespace

class QuantConfigTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void saysEachQuantConfigInPlainWords_data() {
        const auto under = [](const std::string& settings) { return R"({"quantization_config": {)" + settings + "}}"; };
        addRows<ConfigReading>({
            {"NVFP4",
             {under(
                  R"("quant_method": "compressed-tensors", "format": "nvfp4-pack-quantized", "quantization_status": "compressed",
                "kv_cache_scheme": {"num_bits": 8, "type": "float", "strategy": "tensor"}, "config_groups": {"g": {"targets": ["Linear"],
                "input_activations": null, "weights": {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16}}})"),
              "NVFP4, W4A16, weight-only",
              {"Weights=4-bit float, groups of 16 under a tensor scale", "KV cache=8-bit float, per tensor",
               "Status=compressed", "Format=nvfp4-pack-quantized"}}},
            {"presets",
             {under(
                  R"("quant_method": "compressed-tensors", "config_groups": {"FP8_DYNAMIC": ["re:.*attn.*"], "W4A16": ["Linear"]})"),
              "FP8, W8A8; INT4, W4A16, weight-only",
              {"FP8_DYNAMIC: input activations=8-bit float, per token, dynamic", "W4A16: targets=Linear"}}},
            {"ModelOpt",
             {R"({"producer": {"name": "modelopt", "version": "1"}, "quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8", "exclude_modules": ["a*"]}})",
              "NVFP4, W4A4",
              {"Method=modelopt, by modelopt 1", "Ignores=a*", "KV cache=8-bit float"},
              "hf_quant_config.json"}},
            {"block FP8",
             {under(R"("quant_method": "fp8", "weight_block_size": [128, 64])"), "FP8, W8A8", {"blocks of 128 × 64"}}},
            {"gpt-oss", {under(R"("quant_method": "mxfp4")"), "MXFP4, W4A16, weight-only", {"Targets=the experts"}}},
            {"GPTQ",
             {R"({"bits": 3, "group_size": -1, "sym": false})",
              "INT3, W3A16, weight-only",
              {"per channel, asymmetric"},
              "quantize_config.json"}},
            {"AWQ",
             {under(R"("quant_method": "awq", "bits": 4, "group_size": 64, "version": "gemm")"),
              "INT4, W4A16, weight-only",
              {"groups of 64", "Format=gemm"}}},
            {"bitsandbytes",
             {under(R"("load_in_4bit": true, "bnb_4bit_quant_type": "nf4")"),
              "NF4, W4A16, weight-only",
              {"Method=bitsandbytes"}}},
            {"MLX",
             {R"({"quantization": {"bits": 4, "group_size": 64, "a.b": {"bits": 8}, "c": false}})",
              "INT4, W4A16, weight-only; INT8, W8A16, weight-only",
              {"Group 2: targets=a.b", "Ignores=c"}}},
            {"text settings",
             {R"({"text_config": {"per_layer_config": {}, "head_dim": 1, "global_head_dim": 2, "num_key_value_heads": 3, "num_global_key_value_heads": 4}})",
              "Not quantized",
              {"per_layer_config=present", "head_dim=1", "global_head_dim=2", "num_key_value_heads=3",
               "num_global_key_value_heads=4"}}},
        });
    }

    void saysEachQuantConfigInPlainWords() {
        QFETCH(const ConfigReading, row);
        const Sandbox box;
        const QString path = box.folder("m", "{}", {ramp("x", {1})});
        box.write("m/" + row.file, row.settings);
        const QuantConfigText text = describeQuantConfig(*checkpointAt(path));
        QCOMPARE(text.headline, row.headline);
        QStringList facts;
        for (const auto& [label, value] : text.facts)
            facts << label + '=' + value;
        VERIFY_SAYS(facts, row.facts);
    }

    void matchesAsEachMethodDoes_data() {
        using enum PatternSyntax;
        addRows<PatternCase>({
            {"a regex has an open end", {CompressedTensors, "re:.*mlp.gate", "model.layers.0.mlp.gate_proj"}},
            {"and a fixed start", {CompressedTensors, "re:visual.*", "model.visual.fc", false}},
            {"an optional letter", {CompressedTensors, "re:.*experts?", "mlp.expert"}},
            {"alternatives", {CompressedTensors, "re:vision_tower.*|head", "head"}},
            {"alternatives in a group", {CompressedTensors, R"(re:.*mlp\.(gate|up)_proj)", "a.mlp.up_proj"}},
            {"alternatives after a group", {CompressedTensors, "re:layers(a|b)|head", "head"}},
            {"an escape", {CompressedTensors, R"(re:x\w\dy)", "xa1y"}},
            {"a path is whole", {CompressedTensors, "model.visual", "model.visual.fc", false}},
            {"the path in memory", {CompressedTensors, "re:model.visual.*", "visual.fc"}},
            {"a class", {CompressedTensors, "Linear", "x"}},
            {"another class", {CompressedTensors, "Embedding", "x", false}},
            {"a glob", {Glob, "model.layers.1.self_attn*", "model.layers.1.self_attn.q_proj"}},
            {"whose dots are dots", {Glob, "model.layers.1.*", "model.layers.10.mlp", false}},
            {"a parent", {GlobOrSegments, "vision_tower", "model.vision_tower.fc"}},
            {"but no piece of a word", {GlobOrSegments, "mlp.gate", "model.mlp.gate_proj", false}},
            {"which vLLM finds", {GlobOrText, "p.gate", "model.mlp.gate_proj"}},
            {"unless it is a glob", {GlobOrText, "mlp.*", "model.mlp.gate_proj", false}},
            {"a start", {StartOrEnd, "model.layers.*.self_attn", "model.layers.3.self_attn.q_proj"}},
            {"an end", {StartOrEnd, "mlp.gate", "model.layers.3.mlp.gate"}},
            {"a start ends with a segment", {StartOrEnd, "model.layers.1", "model.layers.10.mlp.up_proj", false}},
            {"as this one does", {StartOrEnd, "model.layers.1", "model.layers.1.mlp.up_proj"}},
            {"or with a dot", {StartOrEnd, "model.layers.1.", "model.layers.1.mlp.up_proj"}},
            {"so does a regex", {StartOrEnd, ".*mlp.gate", "model.layers.1.mlp.gate_proj", false}},
            {"in each alternative", {StartOrEnd, "a.1|b", "a.10.c", false}},
            {"an end may cut a segment", {StartOrEnd, "proj", "model.q_proj"}},
            {"an optional first letter", {CompressedTensors, "re:x?head", "head"}},
            {"a lookahead", {CompressedTensors, "re:^(?!.*mlp).*proj", "a.q_proj"}},
            {"no middle", {StartOrEnd, "mlp", "model.layers.3.mlp.gate", false}},
            {"segments", {Segments, "visual", "model.visual.fc"}},
            {"whole ones", {Segments, "gate", "model.mlp.gate_proj", false}},
        });
    }

    void matchesAsEachMethodDoes() {
        QFETCH(const PatternCase, row);
        PatternList list;
        list.add(row.pattern, row.syntax);
        QCOMPARE(list.find({row.path, "Linear"}) != nullptr, row.matches);
    }

    void aPatternThatCannotBeEvaluatedIsNoMiss() {
        const Module module("model.layers.10.mlp.experts.100.gate_proj", "Linear");
        for (const char* pattern : {"re:(.*)*(gate)$", "re:(*LIMIT_MATCH=9999999)(.*)*(gate)$", "re:other("}) {
            PatternList list;
            list.add(pattern, PatternSyntax::CompressedTensors);
            VERIFY_SAYS(errorOf([&] { list.find(module); }), pattern);
            list.add("re:.*proj", PatternSyntax::CompressedTensors);
            QVERIFY(list.find(module));
        }
    }

    void aModuleMeetsOnlyThePatternsThatCouldMatchIt() {
        using enum PatternSyntax;
        for (const auto& [syntax, start, end] : {std::tuple{StartOrEnd, "a.", ".b"},
                                                 {Segments, "", ".b"},
                                                 {Glob, "a.", ".*"},
                                                 {CompressedTensors, R"(re:a\.)", R"(\.b$)"}}) {
            PatternList list;
            for (int number = 0; number < 2500; ++number)
                list.add(start + std::to_string(number) + end, syntax);
            QVERIFY(list.candidatesFor({"a.1234.b", ""}).size() < 5);
            QCOMPARE(list.find({"a.1234.b", ""}), &list.patterns()[1234]);
        }
        PatternList list;
        for (int number = 0; number <= 2000; ++number)
            list.add("*." + std::to_string(number), Glob);
        VERIFY_SAYS(errorOf([&] { list.find({"a.1", ""}); }), "limit of 2,000");
    }

    void refusesTooManySettings() {
        const Sandbox box;
        QJsonObject settings{{"quant_method", "gptq"}};
        for (int number = 0; number < 1000; ++number)
            settings[QString::number(number)] = 0;
        const CheckpointDraft draft{{{"quantization_config", settings}}, {ramp("x", {1})}};
        VERIFY_SAYS(wordsOf(judge(checkpointAt(draft.write(box)), {})), "limit of 1,000 settings");
    }

    void gptqTakesTheFirstRuleThatMatches() {
        const Sandbox box;
        const std::string config = R"({"quantization_config": {"quant_method": "gptq", "bits": 4,
            "dynamic": {"b.*": {"bits": 8}, ".*x": {"bits": 2}}}})";
        const std::optional<QuantConfig> quantConfig = quantConfigOf(opened(box.folder("m", config, {ramp("x", {1})})));
        QStringList schemes;
        for (const char* path : {"a", "ax", "bx"})
            schemes << displayText(quantConfig ? quantConfig->groupFor({path, "Linear"})->scheme : "");
        QCOMPARE(schemes, (QStringList{"INT4", "INT2", "INT8"}));
    }

    void aModuleIsExemptedUnlessEveryLoaderIgnoresIt_data() {
        addRows<SkipListCase>({
            {"another layer", {"fp8", "model.layers.1"}},
            {"its layer", {"fp8", "model.layers.10", false}},
            {"a middle that transformers 5 misses", {"awq", "mlp"}},
            {"an end that transformers 4 misses", {"awq", "proj"}},
            {"an end that all find", {"awq", "down_proj", false}},
            {"a pattern that cannot be evaluated", {"fp8", "(.*)*(down)$"}},
        });
    }

    void aModuleIsExemptedUnlessEveryLoaderIgnoresIt() {
        QFETCH(const SkipListCase, row);
        const Sandbox box;
        const std::string config = R"({"quantization_config": {"quant_method": )" + jsonString(row.method) +
                                   R"(, "modules_to_not_convert": [)" + jsonString(row.pattern) + "]}}";
        Model model = opened(box.folder("m", config, {ramp("x", {1})}));
        exemptFromQuantConfig(model, {"model.layers.10.mlp.down_proj.weight"});
        QCOMPARE(model.config->text().contains("model.layers.10.mlp.down_proj"), row.isAdded);
    }

    void theAuditSaysWhereLoadersDiffer() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::source();
        draft.config["quantization_config"] =
            jsonOf(R"({"quant_method": "awq", "bits": 4, "modules_to_not_convert": ["mlp", "v_proj"]})");
        const QStringList outcomes = outcomesOf(judge(checkpointAt(draft.write(box)), {}, {}));
        QVERIFY(outcomes.contains("warning ignored_by_some_loaders"));
        QVERIFY(!outcomes.contains("error targeted_but_not_quantized"));
    }

    void aPathChoosesAGroupBeforeARegexAndThatBeforeAClass() {
        const Sandbox box;
        const std::optional<QuantConfig> quantConfig =
            quantConfigOf(opened(box.folder("m", R"({"quantization_config": {"quant_method": "compressed-tensors",
            "config_groups": {"FP8": ["Linear"], "W8A16": ["re:b.*"], "W4A16": ["re:.*x"], "NVFP4": ["bx.x"]}}})",
                                            {ramp("x", {1})})));
        QStringList names;
        for (const char* path : {"a", "b", "bx", "bx.x"})
            names << displayText(quantConfig ? quantConfig->groupFor({path, "Linear"})->name : "");
        QCOMPARE(names, (QStringList{"FP8", "W8A16", "W4A16", "NVFP4"}));
    }
};

WEIGHTSMITH_TEST(QuantConfigTest)
#include "quant_config_test.moc"
