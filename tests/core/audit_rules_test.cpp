#include "tests/support/audit_draft.h"

using namespace ws;
using namespace ws::test;

namespace {

struct Damage {
    std::function<void(CheckpointDraft&)> apply;
    QStringList outcomes;
    QStringList says;
};

struct Towers {
    std::string modelType;
    std::vector<std::string> vision;
    std::vector<std::string> audio;
    std::vector<std::string> projector;
};

} // namespace

class AuditRulesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachRuleSeesItsDamage_data() {
        const auto quantizeAsPlanned = [](const char* piece, const char* pattern) {
            return [=](CheckpointDraft& d) {
                d.quantize(piece);
                d.changeIgnored(pattern);
            };
        };
        addRows<Damage>({
            {"no tower",
             {[](CheckpointDraft& d) { d.remove("vision_tower"); },
              {"error missing", "warning dead_pattern"},
              {"vision tower"}}},
            {"a tower's layer",
             {[](CheckpointDraft& d) { d.remove("encoder.layers.1"); }, {"error missing"}, {"layer 1 of the 2"}}},
            {"a tower's weight",
             {[](CheckpointDraft& d) { d.remove("layers.1.mlp.fc1"); }, {"error missing"}, {"ffn_up", "layer 1"}}},
            {"no audio tower",
             {[](CheckpointDraft& d) { d.set("audio_config", "encoder_layers", 2); },
              {"error missing"},
              {"audio tower"}}},
            {"no projector",
             {[](CheckpointDraft& d) { d.remove("projector"); },
              {"error missing", "warning dead_pattern"},
              {"a projector"}}},
            {"no MTP layer",
             {[](CheckpointDraft& d) { d.remove("layers.2"); },
              {"error missing", "warning dead_pattern"},
              {"1 MTP layer"}}},
            {"one MTP layer of two",
             {[](CheckpointDraft& d) { d.set("text_config", "num_nextn_predict_layers", 2); },
              {"error missing"},
              {"MTP: layer 1"}}},
            {"a text layer",
             {[](CheckpointDraft& d) { d.remove("language_model.layers.0"); },
              {"error missing"},
              {"Language model: layer 0"}}},
            {"a gutted MTP layer",
             {[](CheckpointDraft& d) {
                  d.remove("eh_proj");
                  d.changeIgnored("eh_proj");
                  d.tensors.push_back(filled("model.language_model.layers.2.enorm.weight", {32}, 1));
              },
              {"error missing"},
              {"none of its weight matrices"}}},
            {"no patch embedding",
             {[](CheckpointDraft& d) { d.set("vision_config", "patch_size", 14); },
              {"error missing"},
              {"patch embedding"}}},
            {"no embeddings",
             {[](CheckpointDraft& d) { d.remove("embed_tokens"); }, {"error missing"}, {"no embeddings"}}},
            {"half a feed-forward",
             {[](CheckpointDraft& d) {
                  d.addMatrices("model.language_model.layers.0", {".mlp.down_proj"});
                  d.quantize("down_proj");
              },
              {"error missing"},
              {"ffn_down", "layer 1"}}},
            {"experts",
             {[](CheckpointDraft& d) {
                  d.set("text_config", "num_experts", 3);
                  d.addMatrices("model.language_model.layers.0.mlp.experts", {".0.w2", ".1.w2"});
                  d.quantize("w2");
              },
              {"error missing"},
              {"layer 0–1", "3 experts"}}},
            {"input scales",
             {[](CheckpointDraft& d) {
                  d.set("quantization_config", "config_groups", jsonOf(R"({"g": {"targets": ["Linear"],
                  "weights": {"num_bits": 8, "strategy": "channel"}, "input_activations": {"num_bits": 8, "dynamic": false}}})"));
              },
              {"error scales"},
              {"inputs"}}},
            {"KV scales",
             {[](CheckpointDraft& d) {
                  d.set("quantization_config", "kv_cache_scheme", QJsonObject{{"num_bits", 8}});
                  d.addMatrices("model.language_model.layers", {".0.self_attn.k_proj", ".1.self_attn.k_proj"});
                  d.quantize("k_proj");
              },
              {"error scales"},
              {"k_scale"}}},
            {"everything ignored",
             {[](CheckpointDraft& d) {
                  d.tensors = CheckpointDraft::source().tensors;
                  d.changeIgnored({}, "re:.*");
              },
              {"warning not_compressed"},
              {"no weight is quantized"}}},
            {"no head", {[](CheckpointDraft& d) { d.remove("lm_head"); }, {"error missing"}, {"not tied"}}},
            {"a tower by another name",
             {[](CheckpointDraft& d) {
                  d.remove("vision_tower");
                  d.changeIgnored("vision_tower", "re:image_net.*");
                  d.addMatrices("", {"image_net.fc"});
              },
              {"warning unknown_names"},
              {"another name"}}},
            {"a quantized tower",
             {quantizeAsPlanned("vision_tower", "vision_tower"),
              {"error quantized"},
              {"Vision tower: quantized to INT8"}}},
            {"a quantized projector",
             {quantizeAsPlanned("projector", "projector"), {"error quantized"}, {"Projector"}}},
            {"a quantized head", {quantizeAsPlanned("lm_head", "lm_head"), {"warning quantized"}, {"Head"}}},
            {"quantized routers", {quantizeAsPlanned("mlp.gate", "mlp.gate"), {"warning quantized"}, {"Router"}}},
            {"quantized embeddings",
             {[](CheckpointDraft& d) { d.quantize("embed_tokens"); },
              {"error untargeted_but_quantized", "warning quantized"},
              {"Embeddings"}}},
            {"a quantized norm",
             {[](CheckpointDraft& d) {
                  *std::ranges::find(d.tensors, Dimensions{32}, &RawTensor::shape) = {
                      "model.language_model.layers.0.input_layernorm.weight", {32}, "F8_E4M3", std::string(32, 0x38)};
              },
              {"warning quantized"},
              {"Norms"}}},
            {"a target left alone",
             {[](CheckpointDraft& d) {
                  d.remove("layers.1.mlp.up_proj");
                  d.addMatrices("model.language_model.layers.1", {".mlp.up_proj"});
              },
              {"error targeted_but_not_quantized"},
              {"layers.1.mlp.up_proj"}}},
            {"an ignored module quantized",
             {[](CheckpointDraft& d) { d.changeIgnored({}, "re:.*0.mlp.up"); },
              {"error ignored_but_quantized"},
              {"layers.0.mlp.up_proj"}}},
            {"fused experts",
             {[](CheckpointDraft& d) {
                  for (const std::string layer : {"0", "1"})
                      d.tensors.push_back(
                          filled("model.language_model.layers." + layer + ".mlp.experts.down_proj", {2, 4, 4}, 1));
              },
              {"warning fused_experts"},
              {"no Linear"}}},
            {"a scale is missing",
             {[](CheckpointDraft& d) { d.remove("1.mlp.up_proj.weight_scale"); },
              {"error scales"},
              {"layers.1.mlp.up_proj"}}},
            {"a scale's shape",
             {[](CheckpointDraft& d) { d.replace("weight_scale", {3, 1}, 1); }, {"error scales"}, {"weight_scale"}}},
            {"a pattern is anchored at its start",
             {[](CheckpointDraft& d) { d.changeIgnored({}, "re:vision_tower.*"); },
              {"warning dead_pattern"},
              {"“re:vision_tower.*”"}}},
            {"there are no globs",
             {[](CheckpointDraft& d) { d.changeIgnored({}, "model.vision*"); },
              {"warning dead_pattern"},
              {"model.vision*"}}},
            {"a broken pattern",
             {[](CheckpointDraft& d) { d.changeIgnored({}, "re:*a"); },
              {"warning undecided_pattern", "warning dead_pattern"},
              {"no regular expression", "not checked"}}},
            {"a pattern that backtracks without end",
             {[](CheckpointDraft& d) { d.changeIgnored({}, "re:(.*)*(up)$"); },
              {"warning undecided_pattern"},
              {"100,000 steps", "not checked", "v_proj.weight and 4 more"}}},
            {"a target matches nothing",
             {[](CheckpointDraft& d) {
                  QJsonObject groups = d.config["quantization_config"].toObject()["config_groups"].toObject();
                  groups["FP8"] = QJsonArray{"re:.*qkv_proj"};
                  d.set("quantization_config", "config_groups", groups);
              },
              {"warning dead_pattern"},
              {"The target", "qkv_proj"}}},
            {"another scheme",
             {[](CheckpointDraft& d) {
                  QJsonObject groups = d.config["quantization_config"].toObject()["config_groups"].toObject();
                  groups["NVFP4"] = QJsonArray{"re:.*v_proj"};
                  groups["FP8_DYNAMIC"] = QJsonArray{"re:.*0.mlp.up_proj"};
                  d.set("quantization_config", "config_groups", groups);
                  for (RawTensor& tensor : d.tensors)
                      tensor.type =
                          tensor.name.ends_with("v_proj.weight") || tensor.name.ends_with("0.mlp.up_proj.weight")
                              ? "F8_E4M3"
                              : tensor.type;
              },
              {"error other_scheme"},
              {"stored as FP8 where the quantization config says NVFP4"}}},
            {"no quantization config",
             {[](CheckpointDraft& d) { d.config.remove("quantization_config"); },
              {"warning no_recipe"},
              {"names no quantization"}}},
            {"an unknown method",
             {[](CheckpointDraft& d) { d.set("quantization_config", "quant_method", "eetq2"); },
              {"warning unknown_layout", "warning unknown_method"},
              {"eetq2"}}},
            {"not compressed yet",
             {[](CheckpointDraft& d) {
                  d.tensors = CheckpointDraft::source().tensors;
                  d.set("quantization_config", "quantization_status", "calibration");
              },
              {"warning not_compressed"},
              {"calibration"}}},
            {"tied beside a head",
             {[](CheckpointDraft& d) { d.config["tie_word_embeddings"] = true; },
              {"warning tied_head"},
              {"lm_head.weight"}}},
            {"rows",
             {[](CheckpointDraft& d) { d.replace("lm_head", {5, 32}, 1); },
              {"warning vocabulary"},
              {"5 rows", "as 4"}}},
            {"a token id",
             {[](CheckpointDraft& d) { d.config["image_token_index"] = 4; },
              {"warning vocabulary"},
              {"image_token_index is 4"}}},
            {"an end token",
             {[](CheckpointDraft& d) { d.set("text_config", "eos_token_id", 9); },
              {"warning files"},
              {"eos_token_id is 9"}}},
        });
    }

    void eachRuleSeesItsDamage() {
        QFETCH(const Damage, row);
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        QCOMPARE(wordsOf(judge(checkpointAt(draft.write(box, "good")), {})), QStringList());
        row.apply(draft);
        const Audit audit = judge(checkpointAt(draft.write(box)), {});
        QVERIFY2(outcomesOf(audit) == row.outcomes,
                 qPrintable(outcomesOf(audit).join(", ") + '\n' + wordsOf(audit).join('\n')));
        VERIFY_SAYS(wordsOf(audit), row.says);
    }

    void aFamilyCanBeAllowed() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.quantize("vision_tower");
        draft.changeIgnored("vision_tower");
        const CheckpointPtr checkpoint = checkpointAt(draft.write(box));
        QCOMPARE(judge(checkpoint, {Family::Projector}).verdict(), Verdict::Fail);
        const Audit audit = judge(checkpoint, {Family::VisionTower});
        QCOMPARE(audit.verdict(), Verdict::Pass);
        QCOMPARE(familyIn(audit, Family::VisionTower), "quantized: 4 of 4 tensors INT8");
        QCOMPARE(audit.families.front().storage(), "Stored as 4 F32, 4 I8: 4 packed, 4 scales");
        VERIFY_SAYS(audit.scope(), "presence and precision only");
    }

    void aTokenizerLargerThanTheRowsIsNoticed() {
        const Sandbox box;
        const QString path = CheckpointDraft::quantized().write(box);
        box.write("m/tokenizer.json", R"({"model": {"vocab": {"a": 0, "b": 2}}})");
        QCOMPARE(outcomesOf(judge(checkpointAt(path), {})), QStringList());
        box.write("m/tokenizer.json", R"({"model": {"vocab": {"a": 0, "b": 4}}})");
        VERIFY_SAYS(wordsOf(judge(checkpointAt(path), {})), "the tokenizer has 5 tokens");
    }

    void damagedFilesFail_data() {
        using Harm = std::function<void(const Sandbox&)>;
        const std::string pointer = lfsPointerBytes(999);
        const QString first = "m/model-00001-of-00002.safetensors";
        const QString second = "m/model-00002-of-00002.safetensors";
        const auto editIndex = [](const char* from, const char* to) {
            return [=](const Sandbox& box) {
                std::string text = box.read("m/model.safetensors.index.json");
                box.write("m/model.safetensors.index.json", text.replace(text.find(from), std::strlen(from), to));
            };
        };
        addRows<std::pair<Harm, QString>>({
            {"data cut",
             {[=](const Sandbox& box) { box.write(second, box.read(second).substr(0, box.read(second).size() - 1)); },
              "truncated"}},
            {"header cut",
             {[=](const Sandbox& box) { box.write(second, box.read(second).substr(0, 20)); }, "truncated"}},
            {"a pointer", {[=](const Sandbox& box) { box.write(second, pointer); }, "LFS"}},
            {"only pointers",
             {[=](const Sandbox& box) { box.write(first, pointer), box.write(second, pointer); }, "LFS"}},
            {"a lost shard", {[=](const Sandbox& box) { QFile::remove(box.path(second)); }, "Shards are missing"}},
            {"the wrong shard", {editIndex("00001-of", "00002-of"), "wrong shard"}},
            {"another name", {editIndex("lm_head", "no_head"), "do not hold"}},
        });
    }

    void damagedFilesFail() {
        using Row = std::pair<std::function<void(const Sandbox&)>, QString>;
        QFETCH(const Row, row);
        const Sandbox box;
        const CheckpointDraft draft = CheckpointDraft::quantized();
        const auto middle = draft.tensors.begin() + 4;
        const QString path = box.shardedFolder("m", draft.configText(),
                                               {{draft.tensors.begin(), middle}, {middle, draft.tensors.end()}});
        QCOMPARE(outcomesOf(judge(checkpointAt(path), {})), QStringList());
        row.first(box);
        const Audit audit = judge(checkpointAt(path), {});
        QVERIFY2(outcomesOf(audit) == QStringList{"error files"}, qPrintable(wordsOf(audit).join('\n')));
        VERIFY_SAYS(wordsOf(audit), row.second);
    }

    void knowsEachFamilysTowers_data() {
        const std::string tower = "vision_tower.encoder.layers.0.mlp.fc1";
        const std::string model = "vision_model.encoder.layers.0.mlp.fc1";
        const std::string visual = "visual.blocks.0.attn.qkv";
        const std::string audio = "audio_tower.layers.0.fc1";
        const std::string projector = "multi_modal_projector.linear_1";
        addRows<Towers>({
            {"Gemma 3", {"gemma3", {tower}, {}, {"multi_modal_projector.mm_soft_emb_norm"}}},
            {"Gemma 3n, 4",
             {"gemma4",
              {tower + ".linear"},
              {"audio_tower.conformer.0.ffw_layer_1"},
              {"embed_vision.embedding_projection", "embed_audio.embedding_projection"}}},
            {"Qwen2-VL", {"qwen2_vl", {visual}, {}, {"visual.merger.mlp.0"}}},
            {"Qwen3-VL",
             {"qwen3_vl", {visual}, {}, {"visual.merger.linear_fc1", "visual.deepstack_merger_list.0.norm"}}},
            {"Qwen2.5-Omni",
             {"qwen2_5_omni",
              {"thinker." + visual},
              {"thinker." + audio, "talker.model.layers.0.mlp.up_proj", "token2wav.conv"},
              {"thinker.visual.merger.mlp.0"}}},
            {"LLaVA", {"llava", {tower}, {}, {projector, "mm_projector.0", "image_newline"}}},
            {"Mllama", {"mllama", {"vision_model.transformer.layers.0.mlp.fc1"}, {}, {"multi_modal_projector"}}},
            {"Llama 4", {"llama4", {model}, {}, {"vision_model.vision_adapter.mlp.fc1", projector}}},
            {"InternVL", {"internvl_chat", {model}, {}, {"mlp1.1"}}},
            {"InternVL, ported", {"internvl", {"vision_tower.encoder.layer.0.mlp.fc1"}, {}, {projector}}},
            {"Phi-4",
             {"phi4_multimodal",
              {"embed_tokens_extend.image_embed.img_processor.encoder.layers.0.mlp.fc1"},
              {"embed_tokens_extend.audio_embed.encoder.encoders.0.conv"},
              {"embed_tokens_extend.image_embed.img_projection_up",
               "embed_tokens_extend.image_embed.img_projection_down",
               "embed_tokens_extend.audio_embed.up_proj_for_speech",
               "embed_tokens_extend.audio_embed.down_proj_for_speech",
               "embed_tokens_extend.audio_embed.up_proj_for_vision_speech",
               "embed_tokens_extend.audio_embed.down_proj_for_vision_speech"}}},
            {"Pixtral", {"mistral3", {"vision_tower.transformer.layers.0.attention.q_proj"}, {}, {projector}}},
            {"Pixtral, native",
             {"pixtral",
              {"vision_encoder.transformer.layers.0.attention.wq"},
              {},
              {"patch_merger.merging_layer", "pre_mm_projector_norm", "vision_language_adapter.w_in"}}},
            {"SmolVLM", {"idefics3", {model}, {}, {"connector.modality_projection.proj"}}},
            {"MiniCPM-V",
             {"minicpmv",
              {"vpm.encoder.layers.0.mlp.fc1"},
              {"apm.layers.0.fc1"},
              {"resampler.kv_proj", "merger.mlp.0"}}},
            {"Whisper", {"whisper", {}, {"encoder.layers.0.fc1"}, {}}},
            {"Qwen2-Audio", {"qwen2_audio", {}, {audio}, {projector}}},
        });
    }

    void knowsEachFamilysTowers() {
        QFETCH(const Towers, row);
        const std::map<Family, std::vector<std::string>> modules{
            {Family::VisionTower, row.vision}, {Family::AudioTower, row.audio}, {Family::Projector, row.projector}};
        const auto auditWithout = [&](Family lost, const std::string& prefix) {
            CheckpointDraft draft{{{"model_type", QString::fromStdString(row.modelType)}}};
            if (!row.vision.empty())
                draft.set("vision_config", "num_hidden_layers", 1);
            if (!row.audio.empty() && row.modelType != "whisper")
                draft.set("audio_config", "num_hidden_layers", 1);
            draft.addMatrices(prefix, {"decoder.layers.0.mlp.up_proj"});
            for (const auto& [family, names] : modules)
                draft.addMatrices(prefix, family == lost ? std::vector<std::string>() : names);
            return judge(checkpointAt(draft.write(Sandbox())), {});
        };
        for (const std::string prefix : {"", "model."}) {
            const Audit whole = auditWithout(Family::Other, prefix);
            QCOMPARE(wordsOf(whole), QStringList());
            for (const auto& [family, names] : modules) {
                QCOMPARE(familyIn(whole, family), names.empty() ? QString()
                                                  : names.size() == 1
                                                      ? "preserved: 1 tensor F32"
                                                      : msg("preserved: %1 of %1 tensors F32", names.size()));
                QCOMPARE(auditWithout(family, prefix).verdict(), names.empty() ? Verdict::Pass : Verdict::Fail);
            }
        }
    }
};

WEIGHTSMITH_TEST(AuditRulesTest)
#include "audit_rules_test.moc"
