#include "core/analysis/adapter_summary.h"
#include "core/edit/cast/cast_chain.h"
#include "core/edit/cast/cast_effect.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/open.h"
#include "core/voices/extract.h"
#include "tests/support/adapters.h"
#include "tests/support/packed_examples.h"
#include "tests/support/web_server.h"

#include <cmath>
#include <numbers>
#include <numeric>

using namespace ws;
using namespace ws::test;

namespace {

constexpr const char* upModule = "model.layers.0.mlp.up_proj";
constexpr const char* adaptedWeight = "model.layers.0.mlp.up_proj.weight";

RawTensors upPair(float value = 1) {
    return loraPair(upModule, 3, 4, value);
}

QString baseFolder(const Sandbox& box, const QString& name = "base", float value = 10) {
    return box.folder(name, R"({"model_type": "llama"})", {filled(adaptedWeight, {3, 4}, value)});
}

struct Refusal {
    const char* settings;
    const char* says;
};

struct Fault {
    RawTensors tensors;
    const char* says;
};

struct Naming {
    const char* down;
    const char* up;
};

} // namespace

class AdapterTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void foldsIntoOneTensorForEachTarget() {
        const Sandbox box;
        const QString path =
            peftFolder(box, "sailor", upPair(), R"({"lora_alpha": 6, "base_model_name_or_path": "o/m"})");
        for (const QString& entry : {path, path + "/adapter_model.safetensors", path + "/adapter_config.json"}) {
            const ModelPtr folded = foldedIfAdapter(openedShared(entry));
            QCOMPARE(namesOf(*folded), QStringList{adaptedWeight});
            QCOMPARE(valuesOf(*folded, adaptedWeight), Floats(12, 3));
            QVERIFY(isDelta(*folded));
            QCOMPARE(folded->name, "sailor");
            QCOMPARE(folded->adapter->base, "o/m");
            QCOMPARE(AdapterSummary::of(*folded).rankText() + ' ' + AdapterSummary::of(*folded).scaleText(), "2 3");
            QCOMPARE(measureDeltas(*folded, {}), std::vector<double>{3});
        }
        exported(*foldedIfAdapter(openedShared(path)), box.path("copy"));
        QCOMPARE(box.tree("copy"), box.tree("sailor"));
    }

    void aModelWithFactorsAmongItsWeightsIsNoAdapter() {
        const Sandbox box;
        const ModelPtr model = openedShared(box.folder("m", "{}", upPair()));
        QCOMPARE(foldedIfAdapter(model), model);
    }

    void whatCannotBeAddedIsRefusedByName_data() {
        addRows<Refusal>({{"aLoRA", {R"({"alora_invocation_tokens": [1, 2]})", "aLoRA"}},
                          {"LoHa", {R"({"peft_type": "LOHA"})", "LoHa"}},
                          {"LoKr", {R"({"peft_type": "LOKR"})", "LoKr"}},
                          {"IA3", {R"({"peft_type": "IA3"})", "IA3"}},
                          {"no type", {R"({"peft_type": null})", "peft_type"}},
                          {"repeated layers", {R"({"layer_replication": [[0, 1]]})", "layer_replication"}},
                          {"KaSA", {R"({"kasa_config": {"beta": 1}})", "KaSA"}},
                          {"another rank", {R"({"r": 4})", "rank 4"}},
                          {"no rank", {R"({"r": 0})", "rank, 0"}},
                          {"alpha as text", {R"({"lora_alpha": "16"})", "alpha"}},
                          {"flag as text", {R"({"use_rslora": "false"})", "use_rslora"}},
                          {"broken pattern", {R"({"alpha_pattern": {"+": 4}})", "pattern"}},
                          {"DoRA without lengths", {R"({"use_dora": true})", "lengths are missing"}}});
    }

    void whatCannotBeAddedIsRefusedByName() {
        QFETCH(Refusal, row);
        const Sandbox box;
        const CastPlan plan = planned(peftFolder(box, "a", upPair(), row.settings), baseFolder(box));
        QVERIFY(!plan.result);
        VERIFY_SAYS(plan.errors, row.says);
        VERIFY_SAYS(problemsOf(*foldedIfAdapter(openedShared(box.path("a")))), row.says);
    }

    void whatMayBeWrongAsks_data() {
        addRows<Refusal>(
            {{"PiSSA", {R"({"init_lora_weights": "pissa_niter_4"})", "PiSSA"}},
             {"OLoRA", {R"({"init_lora_weights": "OLoRA"})", "OLoRA"}},
             {"LoftQ", {R"({"init_lora_weights": "loftq"})", "LoftQ"}},
             {"another start", {R"({"init_lora_weights": "novel"})", "novel"}},
             {"another field", {R"({"use_novelty": true})", "use_novelty"}},
             {"another class", {R"({"auto_mapping": {"base_model_class": "Qwen2ForCausalLM"}})", "qwen2"}}});
    }

    void whatMayBeWrongAsks() {
        QFETCH(Refusal, row);
        const Sandbox box;
        const CastPlan plan = planned(peftFolder(box, "a", upPair(), row.settings), baseFolder(box));
        QCOMPARE(plan.questions.size(), 1U);
        VERIFY_SAYS(plan.questions.front().text, row.says);
    }

    void anUnknownFieldThatIsOffIsNoNews() {
        const Sandbox box;
        const QString adapter =
            peftFolder(box, "a", upPair(), R"({"a": null, "b": false, "c": {}, "d": 0, "e": "none"})");
        const CastPlan plan = planned(adapter, baseFolder(box), {.strength = 0.5});
        QCOMPARE(kindsOf(plan.questions) + plan.notices, QStringList());
        QCOMPARE(valuesOf(resultOf(box, plan), adaptedWeight), Floats(12, 10.5F));
    }

    void noTensorIsSkippedInSilence_data() {
        const std::string other = "base_model.model.model.layers.0.mlp.down_proj";
        addRows<Fault>(
            {{"half a pair", {{filled(other + ".lora_A.weight", {2, 4}, 1)}, "half a LoRA pair"}},
             {"lengths alone", {{filled(other + ".lora_magnitude_vector", {3}, 1)}, "factors are missing"}},
             {"unknown part", {{filled(other + ".lora_E", {2, 1}, 1)}, "lora_E"}},
             {"no target", {loraPair("model.layers.7.mlp.up_proj", 3, 4), "layers.7"}},
             {"saved head", {{filled("base_model.model.score.weight", {2, 4}, 1)}, "score.weight"}},
             {"no bias there",
              {{filled(upPair()[1].name.substr(0, upPair()[1].name.size() - 6) + "bias", {3}, 1)}, "up_proj.bias"}},
             {"empty",
              {{filled(other + ".lora_A.weight", {0}, 1), filled(other + ".lora_B.weight", {0}, 1)}, "empty"}}});
    }

    void noTensorIsSkippedInSilence() {
        QFETCH(Fault, row);
        const Sandbox box;
        const CastPlan plan = planned(peftFolder(box, "a", joined(upPair(), row.tensors)), baseFolder(box));
        QCOMPARE(plan.errors.size(), 1);
        VERIFY_SAYS(plan.errors, row.says);
    }

    void refusesOtherShapesAndBrokenValues() {
        const Sandbox box;
        VERIFY_SAYS(planned(peftFolder(box, "a", loraPair(upModule, 4, 3)), baseFolder(box)).errors, "shapes differ");
        VERIFY_SAYS(planned(peftFolder(box, "b", upPair(NAN)), baseFolder(box)).errors, "NaN");
    }

    void aConfigMustBeThereAndItsOwn() {
        const Sandbox box;
        const QString base = baseFolder(box);
        VERIFY_SAYS(planned(box.safetensors("bare/adapter_model.safetensors", upPair()), base).errors,
                    "adapter_config.json is missing");
        peftFolder(box, "two", upPair());
        VERIFY_SAYS(planned(box.safetensors("two/other.safetensors", upPair()), base).errors, "is missing");
        const QString bare = box.safetensors(
            "two/bare.safetensors", {filled("up.lora_A.weight", {2, 4}, 1), filled("up.lora_B.weight", {3, 2}, 1)});
        VERIFY_SAYS(foldedIfAdapter(openedShared(bare))->adapter->doubts, "is ignored");
        box.write("two/adapter_config.json", "{");
        VERIFY_SAYS(planned(box.path("two"), base).errors, "adapter_config.json", "line 1");
        peftFolder(box, "run/checkpoint-20", upPair());
        VERIFY_SAYS(refusalOf(box.path("run")), "only checkpoints: checkpoint-20");
        box.write("old/adapter_config.json", "{}");
        box.write("old/adapter_model.bin", "PK\x03\x04 and so on");
        VERIFY_SAYS(refusalOf(box.path("old")), "pickle", "adapter_model.safetensors");
    }

    void knowsItsBaseByNameWhereThatIsNotHere() {
        const Sandbox box;
        const QString adapter =
            peftFolder(box, "a", upPair(), R"({"base_model_name_or_path": "org/Tiny-1B-Instruct-bnb-4bit"})");
        const auto kindsOnto = [&](const QString& name) {
            return kindsOf(planned(adapter, baseFolder(box, name)).questions);
        };
        QCOMPARE(kindsOnto("tiny_1b_instruct.Q4_K_M"), QStringList());
        QCOMPARE(kindsOnto("Tiny-1B"), QStringList{"other_base"});
        QCOMPARE(kindsOnto("Tiny-1B-Instruct-v2"), QStringList{"other_base"});
        VERIFY_SAYS(planned(adapter, baseFolder(box, "model")).notices, "not known whether model is that");
    }

    void knowsItsBaseByWeightsWhereThatIsHere() {
        const Sandbox box;
        const QJsonObject named{{"base_model_name_or_path", baseFolder(box, "one/llama")}};
        const std::string settings = QJsonDocument(named).toJson().toStdString();
        const QString adapter = peftFolder(box, "a", upPair(), settings);
        QCOMPARE(kindsOf(planned(adapter, baseFolder(box, "renamed")).questions), QStringList());
        QCOMPARE(kindsOf(planned(adapter, baseFolder(box, "two/llama", 10.5F)).questions), QStringList{"other_base"});
    }

    void severalAddUpAndARepeatAsks() {
        const Sandbox box;
        const std::string embeddings = "base_model.model.model.embed_tokens.";
        const auto adapterWith = [&](const QString& name, float value) {
            return peftFolder(box, name,
                              {filled(embeddings + "base_layer.weight", {3, 4}, 10),
                               filled(embeddings + "lora_embedding_A", {2, 3}, 0.5F),
                               filled(embeddings + "lora_embedding_B", {4, 2}, value)});
        };
        const QString base =
            box.folder("m", R"({"model_type": "llama"})",
                       {filled("model.embed_tokens.weight", {3, 4}, 10), filled("lm_head.weight", {3, 4}, 1)});
        CastPlan plan = planned(adapterWith("a", 1), base);
        fuseFurther(plan, openedShared(adapterWith("b", 4)), 0.5, {});
        QCOMPARE(kindsOf(plan.questions), QStringList());
        const Model result = resultOf(box, plan);
        QCOMPARE(valuesOf(result, "model.embed_tokens.weight"), Floats(12, 13));
        const Model later = resultOf(box, planned(adapterWith("c", 2), result.path));
        QCOMPARE(valuesOf(later, "model.embed_tokens.weight"), Floats(12, 15));
        QCOMPARE(kindsOf(planned(box.path("b"), result.path).questions), QStringList{"already_fused"});
    }

    void anAdapterForOnePartMustSayWhich() {
        const Sandbox box;
        const std::string module = "encoder.layers.0.self_attn.q_proj";
        const QString clip = box.folder("clip", R"({"model_type": "clip"})",
                                        {filled("text_model." + module + ".weight", {4, 4}, 1),
                                         filled("vision_model." + module + ".weight", {4, 4}, 1)});
        const QString adapter = peftFolder(box, "a", loraPair(module, 4, 4));
        VERIFY_SAYS(planned(adapter, clip).errors, "several parts", "vision_model");
        QCOMPARE(planned(adapter, clip, {.addPrefix = "vision_model."}).rows.front().target,
                 "vision_model." + module + ".weight");

        const std::string saved = "vit.encoder.layer.0.attention.attention.query.weight";
        const QString vit = box.folder("vit", R"({"model_type": "vit"})", {filled(saved, {4, 4}, 1)});
        QCOMPARE(
            planned(peftFolder(box, "b", loraPair("vit.layers.0.attention.q_proj", 4, 4)), vit).rows.front().target,
            saved);
    }

    void aSquareLayerLiesAsTheModelsOthersDo() {
        const Sandbox box;
        const QString base =
            box.folder("m", R"({"model_type": "novel"})",
                       {filled("h.0.attn.c_proj.weight", {2, 2}, 0), filled("h.0.mlp.c_fc.weight", {2, 8}, 0)});
        const std::string module = "base_model.model.h.0.attn.c_proj";
        const QString adapter = peftFolder(box, "a",
                                           {floats(module + ".lora_A.weight", {2, 2}, {1, 2, 3, 4}),
                                            floats(module + ".lora_B.weight", {2, 2}, {1, 0, 0, 1})});
        QCOMPARE(valuesOf(resultOf(box, planned(adapter, base)), "h.0.attn.c_proj.weight"), Floats({1, 3, 2, 4}));
        VERIFY_SAYS(errorOf([&] { extractVoice(foldedIfAdapter(openedShared(adapter)), {}); }), "which way round");
    }

    void trainedTokensReachACopyOfATiedHead() {
        const Sandbox box;
        const QString adapter = peftFolder(
            box, "a", {filled("base_model.model.model.embed_tokens.token_adapter.trainable_tokens_delta", {1, 2}, 7)},
            R"({"trainable_token_indices": [1]})");
        const auto headAfter = [&](float value) {
            const QString base =
                box.gguf(QString("m%1.gguf").arg(value),
                         {filled("token_embd.weight", {2, 2}, 8), filled("output.weight", {2, 2}, value)},
                         architectureKeys("llama"));
            return valuesOf(resultOf(box, planned(adapter, base)), "output.weight");
        };
        QCOMPARE(headAfter(9), Floats({9, 9, 7, 7}));
        QCOMPARE(headAfter(-3), Floats(4, -3));
    }

    void fusesOntoAPackedWeight() {
        const Sandbox box;
        const PackedExample example = packedExample("NVFP4");
        const QString base = box.folder("m", example.config, example.parts);
        const Floats before = valuesOf(opened(base), "up.weight");
        const CastPlan plan =
            planned(peftFolder(box, "a", loraPair("up", 32, 64, 0.25F)), base, {.type = TypeRequest::parse("F32")});
        VERIFY_SAYS(plan.advice, "16-bit");
        const Floats after = valuesOf(resultOf(box, plan), "up.weight");
        QVERIFY(std::ranges::equal(after, before, [](float ours, float old) { return ours == old + 0.25F; }));
    }

    void aTuneIsNotRoundedAwayInFourBits() {
        const Sandbox box;
        const QString base =
            box.gguf("m.gguf", {quantized("blk.0.ffn_up.weight", {8, 256}, "Q4_K")}, architectureKeys("llama"));
        const Floats weights = valuesOf(opened(base), "blk.0.ffn_up.weight");
        const float size = std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0F) / 2048);
        RawTensors pair = loraPair(upModule, 8, 256, size / 200);
        // A block's offset could take up a change that is the same everywhere.
        Floats signs = bellNoise(256, 1);
        for (float& sign : signs)
            sign = std::copysign(0.5F, sign);
        pair.front() = floats(pair.front().name, {2, 256}, signs + signs);
        const CastPlan plan = planned(peftFolder(box, "a", pair), base);
        QVERIFY(plan.rows.front().type->bitsPerWeight() > 6);
        QVERIFY(plan.rows.front().survival >= 0.9);
        VERIFY_SAYS(CastEffect::of(plan).headline(), "Moves blk.0.ffn_up.weight by 0.5", "survives");
    }

    void readsLlamaCppsScale() {
        const Sandbox box;
        const QString base = box.gguf("m.gguf", {filled("blk.0.ffn_up.weight", {3, 4}, 10)}, architectureKeys("llama"));
        const auto adapterWith = [&](float alpha, const GgufKeys& further = {}) {
            GgufKeys keys{textKey("general.architecture", "llama"),
                          textKey("general.type", "adapter"),
                          textKey("adapter.type", "lora"),
                          {"adapter.lora.alpha", {.type = 6, .items = {littleEndian(alpha)}}}};
            keys.insert(keys.end(), further.begin(), further.end());
            return box.gguf(
                QString("a%1.gguf").arg(alpha),
                {filled("blk.0.ffn_up.weight.lora_a", {2, 4}, 0.5F), filled("blk.0.ffn_up.weight.lora_b", {3, 2}, 1)},
                keys);
        };
        QCOMPARE(valuesOf(resultOf(box, planned(adapterWith(8), base)), "blk.0.ffn_up.weight"), Floats(12, 14));
        QCOMPARE(valuesOf(resultOf(box, planned(adapterWith(0), base)), "blk.0.ffn_up.weight"), Floats(12, 11));
        VERIFY_SAYS(planned(adapterWith(1, {countKey("adapter.alora.invocation_tokens", 5)}), base).errors, "aLoRA");
    }

    void readsTheSpellingsOfDiffusionTools_data() {
        addRows<Naming>(
            {{"kohya", {"lora_unet_mid_attn1_to_q.lora_down.weight", "lora_unet_mid_attn1_to_q.lora_up.weight"}},
             {"LyCORIS", {"lycoris_mid_attn1_to_q.lora_down.weight", "lycoris_mid_attn1_to_q.lora_up.weight"}},
             {"ComfyUI",
              {"diffusion_model.mid.attn1.to_q.lora_A.weight", "diffusion_model.mid.attn1.to_q.lora_B.weight"}},
             {"bare", {"mid.attn1.to_q.lora_A.default.weight", "mid.attn1.to_q.lora_B.default.weight"}},
             {"older diffusers", {"unet.mid.attn1.to_q.lora.down.weight", "unet.mid.attn1.to_q.lora.up.weight"}},
             {"processor", {"mid.attn1.processor.to_q_lora.down.weight", "mid.attn1.processor.to_q_lora.up.weight"}}});
    }

    void readsTheSpellingsOfDiffusionTools() {
        QFETCH(Naming, row);
        const Sandbox box;
        const std::string weight = "model.diffusion_model.mid.attn1.to_q.weight";
        const CastPlan plan =
            planned(box.safetensors("l.safetensors", {filled(row.down, {2, 4}, 0.5F), filled(row.up, {3, 2}, 1)}),
                    box.safetensors("m.safetensors", {filled(weight, {3, 4}, 10)}));
        QCOMPARE(kindsOf(plan.questions), QStringList());
        QCOMPARE(valuesOf(resultOf(box, plan), weight), Floats(12, 11));
    }

    void aCoreLiesBetweenTheFactorsOfAConvolution() {
        const Sandbox box;
        const QString lora = box.safetensors(
            "l.safetensors", {floats("lora_unet_conv.lora_down.weight", {2, 2, 1, 1}, {1, 2, 3, 4}),
                              floats("lora_unet_conv.lora_mid.weight", {2, 2, 1, 2}, {1, 0, 0, 1, 0, 0, 2, 0}),
                              floats("lora_unet_conv.lora_up.weight", {1, 2, 1, 1}, {1, 10}),
                              floats("lora_unet_conv.alpha", {}, {4}), floats("lora_unet_conv.diff_b", {1}, {5})});
        const QString model =
            box.safetensors("m.safetensors", {filled("conv.weight", {1, 2, 1, 2}, 0), filled("conv.bias", {1}, 1)});
        const Model result = resultOf(box, planned(lora, model));
        QCOMPARE(valuesOf(result, "conv.weight"), Floats({122, 6, 164, 8}));
        QCOMPARE(valuesOf(result, "conv.bias"), Floats{6});
        VERIFY_SAYS(planned(box.safetensors("h.safetensors", {ramp("lora_unet_conv.hada_w1_a", {1, 2})}), model).errors,
                    "LoHa");
        VERIFY_SAYS(planned(box.safetensors("k.safetensors", {ramp("lora_unet_conv.lokr_w1", {1, 2})}), model).errors,
                    "LoKr");
    }

    void aLoraForOneTextEncoderDoesNotLandInTheOther() {
        const Sandbox box;
        const std::string module = "lora_te2_text_model_encoder_layers_0_mlp_fc1";
        box.write("p/model_index.json", "{}");
        box.safetensors("p/text_encoder/model.safetensors",
                        {filled("text_model.encoder.layers.0.mlp.fc1.weight", {3, 4}, 1)});
        const QString lora = box.safetensors("l.safetensors", {filled(module + ".lora_down.weight", {2, 4}, 1),
                                                               filled(module + ".lora_up.weight", {3, 2}, 1)});
        VERIFY_SAYS(planned(lora, box.path("p")).errors, "no tensor in p matches");
    }

    void twoAdaptersStillBlendFactorByFactor() {
        const Sandbox box;
        const CastPlan plan =
            planned(peftFolder(box, "a", upPair(3)), peftFolder(box, "b", upPair(1)), {.strength = 0.5});
        QCOMPARE(valuesOf(resultOf(box, plan), upPair()[1].name), Floats(6, 2));
    }

    void comesFromTheHub() {
        const Sandbox box;
        WebServer hub;
        const HubSettings settings(hub);
        hub.putRepository("org/sailor",
                          peftFolder(box, "a", upPair(), R"({"use_rslora": true, "r": 2, "lora_alpha": 8})"));
        const Floats values = valuesOf(resultOf(box, planned("hf://org/sailor", baseFolder(box))), adaptedWeight);
        QCOMPARE(values, Floats(12, 10 + 8 / std::numbers::sqrt2_v<float>));
    }
};

WEIGHTSMITH_TEST(AdapterTest)
#include "adapter_test.moc"
