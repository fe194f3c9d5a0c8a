#include "core/architectures/constraints.h"
#include "core/architectures/listing.h"
#include "core/architectures/outline.h"
#include "core/naming/identity.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

std::vector<std::pair<std::string, const Architecture*>> describedArchitectures() {
    std::vector<std::pair<std::string, const Architecture*>> all;
    for (const Descriptions& family : allDescriptions()) {
        for (const Architecture& architecture : family.architectures) {
            for (const std::string_view name : split(architecture.identity.gguf, ' '))
                all.emplace_back(name, &architecture);
        }
    }
    return all;
}

} // namespace

class ArchitecturesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachNameHasOneDescription() {
        for (const auto& [name, architecture] : describedArchitectures()) {
            QVERIFY2(findArchitecture(name) == architecture, name.c_str());
            QCOMPARE(architectureName(name), name);
        }
    }

    /// This catches a slip of the pen. For a newer llama.cpp, generate the listing again.
    void descriptionsUseTheNamesOfLlamaCpp() {
        for (const auto& [name, architecture] : describedArchitectures()) {
            if (!architecture->transforms)
                continue;
            const listing::Row* row = listing::find(name);
            QVERIFY2(row, name.c_str());
            const Outline outline = architecture->outline.value_or(Outline());
            for (const OutlineRow& module : outline.modules) {
                const std::string bare =
                    module.isParameter ? module.gguf.substr(0, module.gguf.find('.')) : module.gguf;
                QVERIFY2(bare.empty() || hasWord(row->modules, bare) || bare.starts_with("rope_") ||
                             module.place.presence,
                         qPrintable(msg("%1 in %2", bare, name)));
            }
        }
    }

    void castsMatchTheNamesOfAnOutline() {
        for (const auto& [name, architecture] : describedArchitectures()) {
            ModelFacts facts;
            facts.setArchitecture(name);
            const Outline outline = architecture->outline.value_or(Outline());
            for (const OutlineRow& module : outline.modules) {
                if (module.huggingFace.empty() || module.gguf.empty())
                    continue;
                const bool isInLayer = module.place.kind == OutlineRow::Place::Kind::Layer;
                const std::string ending = module.isParameter ? "" : ".weight";
                std::string tensor = isInLayer ? std::string(outline.layerPrefix) + "0." : "";
                tensor.append(module.huggingFace).append(ending);
                std::ranges::replace(tensor, '#', '0');
                const Identity saved = identify(tensor, facts);
                const Identity converted =
                    identify(std::string(isInLayer ? "blk.0." : "").append(module.gguf).append(ending), facts);
                QVERIFY2(!saved.role.empty() && saved.role == converted.role && saved.suffix == converted.suffix,
                         tensor.c_str());
            }
        }
    }

    void namesTheArchitectureOfAConfig_data() {
        using Case = std::pair<const char*, const char*>;
        addRows<Case>({
            {"a respelling", {"{\"model_type\": \"qwen3_5_moe_text\"}", "qwen35moe"}},
            {"another name", {"{\"model_type\": \"olmo3\"}", "olmo2"}},
            {"the language model's",
             {"{\"model_type\": \"llava\", \"text_config\": {\"model_type\": \"qwen2\"}}", "qwen2"}},
            {"by its class",
             {"{\"model_type\": \"own\", \"architectures\": [\"DeepseekV3ForCausalLM\"]}", "deepseek2"}},
            {"not by a wrapper's class",
             {"{\"architectures\": [\"LlavaForConditionalGeneration\"], \"text_config\": {\"model_type\": \"own\"}}",
              "own"}},
        });
    }

    void namesTheArchitectureOfAConfig() {
        using Case = std::pair<const char*, const char*>;
        QFETCH(Case, row);
        const Sandbox box;
        QCOMPARE(factsOf(opened(box.folder("m", row.first, {ramp("w", {1})}))).architecture, row.second);
    }

    void aCheckpointIsOfTheKindOfItsConversions() {
        for (const auto& [modelType, converted] : {std::pair{"mistral", "mistral3"},
                                                   {"nemotron_h", "nemotron_h_moe"},
                                                   {"gpt_bigcode", "starcoder"},
                                                   {"gemma3_text", "gemma-embedding"},
                                                   {"glm_moe_dsa", "glm-dsa"},
                                                   {"kimi_linear", "kimi-k3"}})
            QVERIFY2(!architecturesDiffer(architectureName(modelType), converted), modelType);
        QVERIFY(architecturesDiffer("qwen2", "qwen3"));
    }

    void knowsWhatMustStayF32() {
        for (const char* name :
             {"blk.0.attn_q_norm.weight", "blk.0.ffn_up_exps.bias", "blk.3.ssm_a", "blk.0.ssm_d",
              "blk.0.ssm_conv1d.weight", "blk.0.shortconv.conv.weight", "blk.0.time_mix_first.weight",
              "blk.0.attn_k_conv.weight", "enc.blk.0.ffn_norm.weight", "a.conv1d.1.bias"})
            QVERIFY2(needsF32("novel", name, {4, 32}), name);
        for (const char* name : {"token_embd.weight", "blk.0.ffn_gate_inp.weight", "position_embd.weight",
                                 "blk.0.ssm_dt.weight", "v.patch_embd.weight.1", "a.conv1d.1.weight", "mm.0.weight"})
            QVERIFY2(!needsF32("clip", name, {4, 32}), name);
        QVERIFY(needsF32("novel", "anything", {32}));
        QVERIFY(needsF32("bert", "token_types.weight", {2, 32}));
        QVERIFY(needsF32("clip", "v.position_embd.weight", {2, 32}));
    }

    void knowsWhatBecomesOfAHead() {
        QCOMPARE(takesOwnHead("qwen3"), Answer::Yes);
        QCOMPARE(takesOwnHead("gemma2"), Answer::No);
        QCOMPARE(takesOwnHead("novel"), Answer::Unknown);
        QCOMPARE(tiesAbsentHead("llama"), Answer::Yes);
        QCOMPARE(tiesAbsentHead("bitnet"), Answer::Yes);
        QCOMPARE(tiesAbsentHead("olmo2"), Answer::No);
        QCOMPARE(tiesAbsentHead("novel"), Answer::Unknown);
    }

    void outlinesEitherFormat() {
        const Sandbox box;
        const auto folder = [&](const char* name, const std::string& settings) {
            return opened(box.folder(name, "{\"model_type\": " + settings + "}", {ramp("w", {1})}));
        };
        const auto shapeIn = [](const Model& model, Format format, std::string_view name) {
            const auto tensors = expectedTensors(model, format).value_or(std::vector<ExpectedTensor>());
            const auto found = std::ranges::find(tensors, name, &ExpectedTensor::name);
            return found == tensors.end() ? Shape() : found->shape;
        };
        const Model experts = folder("a", "\"mixtral\", \"num_local_experts\": 3, \"intermediate_size\": 5");
        QCOMPARE(shapeIn(experts, Format::Gguf, "blk.31.ffn_up_exps.weight"), Shape({3, 5, 4096}));
        QCOMPARE(shapeIn(experts, Format::Safetensors, "model.layers.0.block_sparse_moe.experts.2.w3.weight"),
                 Shape({5, 4096}));
        QVERIFY(!expectedTensors(folder("b", "\"novel\""), Format::Gguf));

        const Model absurd = folder("c", "\"llama\", \"num_hidden_layers\": 1000000000");
        VERIFY_SAYS(errorOf([&] { expectedTensors(absurd, Format::Gguf); }), "1,000,000,000 layers");
        const Model bare = opened(box.gguf("d.gguf", {}, architectureKeys("llama", {{"block_count", 1}})));
        VERIFY_SAYS(errorOf([&] { expectedTensors(bare, Format::Gguf); }), "d.gguf does not give its vocab_size");
    }
};

WEIGHTSMITH_TEST(ArchitecturesTest)
#include "architectures_test.moc"
