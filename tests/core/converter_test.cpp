#include "core/converter/converter.h"
#include "core/export/running.h"
#include "core/model/reorder.h"
#include "tests/support/convertible.h"

using namespace ws;
using namespace ws::test;

namespace {

using FolderChange = std::function<void(ConvertibleFolder&)>;

struct FolderCase {
    FolderChange change;
    QStringList words;
};

Edit conversionOf(const Sandbox& box, const ConvertibleFolder& folder, const ConverterOptions& options = {}) {
    return convertToGguf(opened(folder.writeFolder(box)), options);
}

ConvertibleFolder smallQwen35() {
    return ConvertibleFolder::of("qwen3_5_text", R"({"linear_num_key_heads": 2, "linear_num_value_heads": 6,
        "linear_key_head_dim": 2, "linear_value_head_dim": 2, "linear_conv_kernel_dim": 3})");
}

Floats firstOfEachRow(const Model& model, std::string_view name) {
    const Floats values = valuesOf(model, name);
    Floats firsts;
    for (qsizetype at = 0; at < values.size(); at += static_cast<qsizetype>(shapeOf(model, name).back()))
        firsts << values[at];
    return firsts;
}

} // namespace

class ConverterTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesAModelThatPassesItsAuditBeforeAndAfterItIsWritten() {
        const Sandbox box;
        const Edit edit = conversionOf(box, ConvertibleFolder::llama());
        QVERIFY2(edit.questions.empty() && edit.notices.isEmpty(), qPrintable(edit.notices.join('\n')));
        QCOMPARE(outcomesOf(judge(loadCheckpoint(edit.result), {})), QStringList());
        const Model written = exported(*edit.result, box.path("out.gguf"));
        QCOMPARE(outcomesOf(auditAgainst(written.path, box.path("m"))), QStringList());
        QCOMPARE(firstOfEachRow(written, "blk.0.attn_k.weight").first(4), (Floats{0, 256, 32, 288}));
        QCOMPARE(written.metadata().count("llama.context_length"), 2048U);
        VERIFY_SAYS(displayText(written.metadata().string("weightsmith.history")), "convert");
    }

    void keepsEachMatrixInItsOwnType() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.replace("0.mlp.up_proj", {64, 32}, 1, "F16");
        folder.replace("1.mlp.up_proj", {64, 32}, 1, "BF16");
        folder.replace("model.norm", {32}, 1, "BF16");
        const Model model = *conversionOf(box, folder).result;
        QCOMPARE(typeOf(model, "blk.0.ffn_up.weight"), "F16");
        QCOMPARE(typeOf(model, "blk.1.ffn_up.weight"), "BF16");
        QCOMPARE(typeOf(model, "output_norm.weight"), "F32");
    }

    void namesWhatKeepsItFromConverting_data() {
        addRows<FolderCase>({
            {"an architecture",
             {[](auto& f) { f.config = jsonOf(R"({"model_type": "olmo2"})"); }, {"\"olmo2\"", "qwen3"}}},
            {"a stray tensor",
             {[](auto& f) { f.tensors.push_back(ramp("v_head.weight", {1, 32})); }, {"no place", "v_head.weight"}}},
            {"a module that llama lacks",
             {[](auto& f) { f.tensors.push_back(ramp("model.layers.0.self_attn.q_norm.weight", {16})); },
              {"no place", "q_norm"}}},
            {"a missing tensor",
             {[](auto& f) { f.remove("2.mlp.up_proj"); }, {"missing", "model.layers.2.mlp.up_proj.weight"}}},
            {"a missing head", {[](auto& f) { f.remove("lm_head"); }, {"lm_head.weight", "does not tie"}}},
            {"a tensor twice", {[](auto& f) { f.tensors.push_back(ramp("norm.weight", {32})); }, {"second time"}}},
            {"a mirrored matrix",
             {[](auto& f) { f.replace("0.mlp.up_proj", {32, 64}, 1); }, {"32 × 64 against 64 × 32"}}},
            {"more rows than tokens",
             {[](auto& f) { f.replace("embed_tokens", {9, 32}, 1); }, {"9 × 32 against 8 × 32"}}},
            {"a setting of another type",
             {[](auto& f) { f.config["hidden_size"] = "wide"; }, {"hidden_size", "\"wide\""}}},
            {"two faults",
             {[](auto& f) { f.remove("0.mlp.up_proj"), f.json.remove("tokenizer.json"); },
              {"up_proj", "tokenizer is missing"}}},
            {"an expert",
             {[](auto& f) {
                  f = ConvertibleFolder::of("mixtral", R"({"num_local_experts": 3})");
                  f.remove("2.block_sparse_moe.experts.1.w2");
              },
              {"layers.2.block_sparse_moe.experts.1.w2.weight"}}},
            {"heads that llama.cpp would not load",
             {[](auto& f) { f = ConvertibleFolder::of("qwen2", R"({"head_dim": 8})"); }, {"2 heads of 8 are not 32"}}},
            {"a processor",
             {[](auto& f) { (f = ConvertibleFolder::seeing()).json.remove("preprocessor_config.json"); },
              {"preprocessor_config.json"}}},
            {"a part of the tower",
             {[](auto& f) { (f = ConvertibleFolder::seeing()).remove("fc2.bias"); }, {"vision tower", "mlp.fc2.bias"}}},
            {"another tower",
             {[](auto& f) { (f = ConvertibleFolder::seeing()).config["model_type"] = "llava"; },
              {"vision tower of \"llava\""}}},
        });
    }

    void namesWhatKeepsItFromConverting() {
        QFETCH(FolderCase, row);
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        row.change(folder);
        VERIFY_SAYS(errorOf([&] { conversionOf(box, folder); }), row.words);
    }

    void asksWhereTheResultWouldBeAnotherModel_data() {
        addRows<FolderCase>({
            {"an activation", {[](auto& f) { f.config["hidden_act"] = "relu"; }, {"hidden_act is \"relu\""}}},
            {"a scaling", {[](auto& f) { f.config["rope_scaling"] = jsonOf(R"({"type": "novel"})"); }, {"\"novel\""}}},
            {"further layers",
             {[](auto& f) { f.config["num_hidden_layers"] = 3; }, {"declares 3 layers", "model.layers.3."}}},
            {"a class of its own", {[](auto& f) { f.config["architectures"] = QJsonArray{"Mine"}; }, {"Mine"}}},
            {"an adapter beside it", {[](auto& f) { f.json["adapter_config.json"] = {}; }, {"adapter"}}},
            {"an unsaid tie",
             {[](auto& f) { f.remove("lm_head"), f.config.remove("tie_word_embeddings"); }, {"no head"}}},
            {"experts that are not normalised",
             {[](auto& f) {
                  f = ConvertibleFolder::of(
                      "qwen3_moe", R"({"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 4})");
              },
              {"norm_topk_prob is false"}}},
            {"latent attention with a plain scaling",
             {[](auto& f) {
                  f = ConvertibleFolder::of("deepseek_v3",
                                            R"({"first_k_dense_replace": 4, "q_lora_rank": 4, "kv_lora_rank": 4,
                      "rope_scaling": {"rope_type": "yarn", "factor": 4}})");
              },
              {"only for YaRN with mscale_all_dim"}}},
            {"a table that the architecture lacks",
             {[](auto& f) {
                  f = ConvertibleFolder::of("qwen3", R"({"rope_scaling": {"rope_type": "llama3", "factor": 2,
                      "low_freq_factor": 1, "high_freq_factor": 4}})");
              },
              {"rope_freqs.weight"}}},
        });
    }

    void asksWhereTheResultWouldBeAnotherModel() {
        QFETCH(FolderCase, row);
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        row.change(folder);
        const Edit edit = conversionOf(box, folder);
        QCOMPARE(edit.questions.size(), 1U);
        VERIFY_SAYS(edit.questions.front().text, row.words);
    }

    void namesWhatItLeavesOut() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::seeing();
        folder.tensors.push_back(ramp("model.audio_tower.layers.0.fc1.weight", {4, 4}));
        folder.tensors.push_back(ramp("model.text_model.layers.0.self_attn.rotary_emb.inv_freq", {8}));
        const Edit edit = conversionOf(box, folder);
        VERIFY_SAYS(edit.notices, "audio tower is left out", "model.audio_tower.layers.0.fc1.weight", "inv_freq");
        QCOMPARE(runExport(planExport(*edit.result, box.path("out.gguf")), {}).verdict, "Vision tower preserved.");
        const Edit blind = conversionOf(box, folder, {.withProjector = false});
        QVERIFY(!blind.result->pendingProjector());
        VERIFY_SAYS(blind.notices, "vision tower is left out", "and 21 more");
        VERIFY_SAYS(planExport(*blind.result, box.path("out.gguf")).notices, "mmproj-out.gguf stays");
    }

    void aBiasWithoutAPlaceIsLeftOutOnlyIfItIsZero() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::of("qwen2", "{}");
        folder.tensors.push_back(filled("model.layers.0.mlp.down_proj.bias", {32}, 0));
        VERIFY_SAYS(conversionOf(box, folder).notices, "all zeros", "down_proj.bias");
        folder.replace("down_proj.bias", {32}, 1);
        VERIFY_SAYS(errorOf([&] { conversionOf(box, folder); }), "no place", "down_proj.bias");
    }

    void saysWhereLlamaCppIgnoresAWindow() {
        const Sandbox box;
        const ConvertibleFolder folder =
            ConvertibleFolder::of("qwen2", R"({"use_sliding_window": true, "sliding_window": 8,
            "max_window_layers": 28, "layer_types": ["sliding_attention", "full_attention", "full_attention", "full_attention"]})");
        VERIFY_SAYS(conversionOf(box, folder).notices, "differently after 8 tokens");
    }

    void expertsThatMlxHasStackedAreNotTurned() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::of(
            "qwen3_vl_moe_text", R"({"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 32})");
        folder.remove(".experts.");
        for (const std::string layer : {"0", "1", "2", "3"}) {
            for (const char* module : {"gate", "up", "down"})
                folder.tensors.push_back(
                    ramp(("model.layers." + layer).append(".mlp.switch_mlp.").append(module).append("_proj.weight"),
                         {2, 32, 32}));
        }
        const Edit edit = conversionOf(box, folder);
        QVERIFY(edit.questions.empty());
        QCOMPARE(valuesOf(*edit.result, "blk.3.ffn_down_exps.weight").first(3), (Floats{0, 1, 2}));
    }

    void aTiedModelGetsItsEmbeddingsFromWhicheverSideIsStored() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.config["tie_word_embeddings"] = true;
        folder.remove("embed_tokens");
        const Model model = *conversionOf(box, folder).result;
        QCOMPARE(valuesOf(model, "token_embd.weight").front(), 1);
        QVERIFY(!model.find("output.weight"));

        // llama.cpp wants a head for this one.
        folder = ConvertibleFolder::of("gpt_oss", R"({"tie_word_embeddings": true, "num_local_experts": 4})");
        folder.remove("lm_head");
        const Model tied = *conversionOf(box, folder).result;
        QCOMPARE(valuesOf(tied, "output.weight"), valuesOf(tied, "token_embd.weight"));
    }

    void aPendingCastComesAlongAndAnotherCanFollow() {
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box);
        const QString head = box.safetensors("head.safetensors", {filled("lm_head.weight", {8, 32}, 5)});
        const Edit edit = convertToGguf(*planned(head, box.path("m")).result, {});
        QCOMPARE(valuesOf(*edit.result, "output.weight").back(), 5);

        ConvertibleFolder::seeing().writeFolder(box, "seeing");
        const CastPlan cast = planCast(CastInputs::load(std::make_shared<Model>(opened(head)),
                                                        convertToGguf(opened(box.path("seeing")), {}).result),
                                       {});
        const ExportPlan plan = planExport(*cast.result, box.path("out.gguf"));
        QCOMPARE(runExport(plan, {}).visionTower, Preservation::Preserved);
        QCOMPARE(typeOf(opened(plan.path), "output.weight"), "Q8_0");
        QVERIFY(std::abs(valuesOf(opened(plan.path), "output.weight").back() - 5) < 0.001F);
        VERIFY_SAYS(runCommand(plan), "--mmproj", "mmproj-out.gguf");
    }

    void aDeltaThatWasFusedInTheFolderIsRecognisedInTheGguf() {
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box);
        const QString delta = box.safetensors(
            "delta.safetensors", {filled("lm_head.weight", {8, 32}, 5), {"delta.voice.marker", {0}, "U8", ""}});
        const Edit edit = convertToGguf(*planned(delta, box.path("m")).result, {});
        const QString gguf = exported(*edit.result, box.path("out.gguf")).path;
        QCOMPARE(kindsOf(planned(delta, gguf).questions), QStringList{"already_fused"});
        const QString head = box.safetensors("head.safetensors", {filled("lm_head.weight", {8, 32}, 1)});
        QCOMPARE(kindsOf(planned(delta, resultOf(box, planned(head, gguf)).path).questions), QStringList());
    }

    void eachExportInOneFolderFindsItsOwnMmprojAndNoOther() {
        const Sandbox box;
        const Edit edit = conversionOf(box, ConvertibleFolder::seeing());
        for (const char* name : {"x-F16.gguf", "x-F32.gguf"})
            runExport(planExport(*edit.result, box.path(name)), {});
        QCOMPARE(loadCheckpoint(openedShared(box.path("x-F32.gguf")))->projector->label(), "mmproj-x-F32.gguf");
        QVERIFY(loadCheckpoint(openedShared(box.gguf("other.gguf", {ramp("output.weight", {2, 2})})))
                    ->model->problems.empty());
    }

    void aTowerThatFailsItsAuditIsNotWritten() {
        const Sandbox box;
        Model model = *conversionOf(box, ConvertibleFolder::seeing()).result;
        Model projector = *model.pendingProjector();
        auto spoiled = std::make_shared<Tensor>(*projector.find("v.blk.0.attn_q.weight"));
        spoiled->data = transposed(spoiled->data);
        std::ranges::replace(projector.tensors, projector.find(spoiled->name), spoiled);
        model.converted = std::make_shared<PendingConversion>(
            PendingConversion{model.converted->source, std::make_shared<Model>(projector)});
        VERIFY_SAYS(errorOf([&] { runExport(planExport(model, box.path("out.gguf")), {}); }), "fails its audit",
                    "attn_q");
        QCOMPARE(box.entries(), QStringList{"m"});
    }

    void theTowerIsQuantizedOnlyOnRequest() {
        const Sandbox box;
        const Model folder = opened(ConvertibleFolder::seeing().writeFolder(box));
        const Edit edit = convertToGguf(folder, {});
        const auto typesWith = [&](const QuantRecipe& recipe, const Preset* forTower) {
            const Model result = *planConversion(folder, edit, recipe, forTower, nullptr).edit.result;
            return typeOf(result, "blk.0.attn_q.weight") + ' ' +
                   typeOf(*result.pendingProjector(), "v.blk.0.attn_q.weight");
        };
        const Preset* small = &parsePreset("Q4_0");
        QCOMPARE(typesWith({.preset = small}, nullptr), "Q4_0 F32");
        QCOMPARE(typesWith({.preset = small, .quantizesTowers = true}, nullptr), "Q4_0 Q4_0");
        QCOMPARE(typesWith({}, &parsePreset("Q8_0")), "F32 Q8_0");
        const QuantPlan plan = planConversion(folder, edit, {}, small, nullptr);
        QCOMPARE(runExport(planExport(*plan.edit.result, box.path("out.gguf")), {}).verdict, "Vision tower quantized.");
    }

    void aPackedSchemeThatGgufLacksIsDecoded() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        quantizeMatrices(folder, "_proj");
        const Edit edit = conversionOf(box, folder);
        QCOMPARE(valuesOf(*edit.result, "blk.3.attn_q.weight").front(), 600);
        VERIFY_SAYS(edit.notices, "INT8 weights are decoded");
    }

    void aLinearAttentionGetsItsValueHeadsInRounds() {
        const Sandbox box;
        const Model model = *conversionOf(box, smallQwen35()).result;
        QCOMPARE(valuesOf(model, "blk.0.ssm_dt.bias"), (Floats{0, 3, 1, 4, 2, 5}));
        QCOMPARE(valuesOf(model, "blk.0.ssm_out.weight").first(6), (Floats{0, 1, 6, 7, 2, 3}));
        QCOMPARE(firstOfEachRow(model, "blk.0.ssm_conv1d.weight").sliced(7, 5), (Floats{21, 24, 27, 42, 45}));
        QCOMPARE(valuesOf(model, "blk.0.ssm_a").front(), -1);
        QCOMPARE(valuesOf(model, "blk.0.attn_norm.weight").front(), 1);
        QCOMPARE(valuesOf(model, "blk.0.ssm_norm.weight").front(), 0);
    }

    void aLinearAttentionIsCastInBothDirectionsAndOntoTheJoinedLayout() {
        const Sandbox box;
        const Model gguf = exported(*conversionOf(box, smallQwen35()).result, box.path("out.gguf"));
        const Model folder = opened(box.path("m"));
        const Model back = resultOf(
            box, planned(gguf.path, folder.path, {.tensors = {"blk.0.attn_qkv.weight", "blk.0.ssm_out.weight"}}));
        for (const char* name :
             {"model.layers.0.linear_attn.in_proj_qkv.weight", "model.layers.0.linear_attn.out_proj.weight"})
            QCOMPARE(valuesOf(back, name), valuesOf(folder, name));

        const QString joined = box.gguf(
            "joined.gguf",
            {filled("blk.0.attn_qkv_gate.weight", {32, 32}, 0), filled("blk.0.ssm_beta_alpha.weight", {12, 32}, 0)},
            architectureKeys("qwen35", {{"block_count", 4}}));
        const Model cast = resultOf(box, planned(folder.path, joined, {.tensors = {"*.0.linear_attn.in_proj_*"}}));
        QCOMPARE(valuesOf(cast, "blk.0.attn_qkv_gate.weight"),
                 valuesOf(gguf, "blk.0.attn_qkv.weight") + valuesOf(gguf, "blk.0.attn_gate.weight"));
        QCOMPARE(valuesOf(cast, "blk.0.ssm_beta_alpha.weight"),
                 valuesOf(gguf, "blk.0.ssm_beta.weight") + valuesOf(gguf, "blk.0.ssm_alpha.weight"));
    }

    void takesTheLicenceFromTheCardAndTheSamplingFromItsConfig() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.texts["README.md"] = "---\nlicense: mit\ntags: [a, b]\nbase_model: org/base-1b\n---\n# Title";
        folder.json["generation_config.json"] = jsonOf(R"({"top_k": 20, "temperature": 0.5})");
        const Metadata keys = conversionOf(box, folder).result->metadata();
        QCOMPARE(keys.string("general.license"), "mit");
        QCOMPARE(keys.find("general.tags")->string(1), "b");
        QCOMPARE(keys.string("general.base_model.0.repo_url"), "https://huggingface.co/org/base-1b");
        QCOMPARE(keys.find("general.sampling.temp")->numberText(), "0.5");
        folder.texts["README.md"] = "---\nlicense: [mit\n---\n";
        VERIFY_SAYS(conversionOf(box, folder).notices, "README.md cannot be read");
    }
};

WEIGHTSMITH_TEST(ConverterTest)
#include "converter_test.moc"
