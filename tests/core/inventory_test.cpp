#include "core/analysis/inventory.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

class InventoryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void knowsTheFamilies_data() {
        QTest::addColumn<QString>("names");
        QTest::newRow("language_model")
            << "model.layers.0.mlp.gate_proj language_model.model.layers.0.mlp.gate_up_proj blk.0.attn_output "
               "model.language_model.layers.1.cross_attn.q_proj model.text_model.layers.0.self_attn.o_proj "
               "model.layers.0.mlp.experts.3.gate_proj blk.0.ffn_gate_exps encoder.layers.0.self_attn.q_proj";
        QTest::newRow("embeddings")
            << "token_embd model.embed_tokens model.language_model.embed_tokens transformer.wte wpe";
        QTest::newRow("lm_head") << "output lm_head language_model.lm_head transformer.output_layer";
        QTest::newRow("norms")
            << "output_norm model.norm blk.0.attn_q_norm model.layers.0.input_layernorm h.0.ln_1 ln_f";
        QTest::newRow("router")
            << "blk.0.ffn_gate_inp blk.0.ffn_gate_inp_shexp blk.0.exp_probs_b layers.0.mlp.gate "
               "layers.0.block_sparse_moe.gate layers.0.mlp.router layers.0.feed_forward.router layers.0.router.proj "
               "layers.0.block_sparse_moe.router.layer layers.0.mlp.gate.wg layers.0.mlp.router.gate "
               "layers.0.feed_forward.gate layers.0.mixer.gate layers.0.moe.gate layers.0.mlp.shared_expert_gate "
               "layers.0.mlp.gate.e_score_correction_bias layers.0.mlp.expert_bias";
        QTest::newRow("mtp")
            << "mtp.layers.0.mlp.up_proj mtp.fc mtp.norm mtp.pre_fc_norm_embedding model.layers.4.eh_proj "
               "model.layers.4.self_attn.q_proj model.layers.4.shared_head.head model.layers.4.embed_tokens "
               "blk.4.nextn.eh_proj blk.4.attn_q";
        QTest::newRow("vision_tower")
            << "model.vision_tower.encoder.layers.9.mlp.fc1 visual.blocks.0.norm1 thinker.visual.patch_embed.proj "
               "vision_model.embeddings.position_embedding model.embed_tokens_extend.image_embed.img_processor.head "
               "vision_encoder.ln_pre vpm.post_layernorm v.blk.0.attn_q v.blk.0.1.conv v.patch_embd";
        QTest::newRow("audio_tower")
            << "audio_tower.layers.0.fc1 thinker.audio_tower.conv1 talker.model.embed_tokens token2wav.x "
               "model.embed_tokens_extend.audio_embed.encoder.embed apm.conv1 a.blk.0.attn_q a.conv1d.1";
        QTest::newRow("projector")
            << "multi_modal_projector.mm_soft_emb_norm model.embed_vision.embedding model.embed_audio.embedding "
               "visual.merger.ln_q model.visual.deepstack_merger_list.0.norm model.mm_projector.0 image_newline "
               "vision_model.vision_adapter.mlp.fc1 mlp1.1 model.embed_tokens_extend.image_embed.img_projection.0 "
               "model.embed_tokens_extend.audio_embed.up_proj_for_speech patch_merger.merging_layer "
               "pre_mm_projector_norm "
               "vision_language_adapter.w_in model.connector.modality_projection.proj resampler.attn.out_proj "
               "merger.mlp "
               "mm.0 mm.model.fc mm.a.fc adapter.boi";
        QTest::newRow("other") << "rope_freqs visualizer.fc mystery";
    }

    void knowsTheFamilies() {
        QFETCH(QString, names);
        const ModelFacts facts{.textLayers = 4};
        for (const QString& name : names.split(' ')) {
            const std::string full = name.toStdString() + (name.endsWith("_bias") ? "" : ".weight");
            QCOMPARE(msg("%1 is %2", name, familyName(identify(full, facts).family)),
                     msg("%1 is %2", name, QTest::currentDataTag()));
        }
    }

    void anEncoderHearsOnlyInWhisper() {
        const Sandbox box;
        const RawTensors tensors{ramp("model.encoder.layers.0.fc1.weight", {1}), ramp("proj_out.weight", {1})};
        const Inventory whisper = takeInventory(opened(box.folder("w", "{\"model_type\": \"whisper\"}", tensors)));
        const Inventory other = takeInventory(opened(box.folder("b", "{\"model_type\": \"bart\"}", tensors)));
        QCOMPARE(whisper.identities.at(0).family, Family::AudioTower);
        QCOMPARE(whisper.identities.at(1).family, Family::LmHead);
        QCOMPARE(other.identities.at(0).family, Family::LanguageModel);
    }

    void addsUpTypesFamiliesAndLayers() {
        const Sandbox box;
        const Inventory inventory = takeInventory(opened(
            box.gguf("m.gguf", {quantized("token_embd.weight", {2, 32}, "Q8_0"),
                                quantized("blk.10.ffn_up.weight", {1, 256}, "Q4_K"), ramp("blk.10.ffn_up.bias", {1}),
                                quantized("blk.2.ffn_up.weight", {1, 32}, "Q8_0"), ramp("blk.2.attn_norm.weight", {4}),
                                ramp("v.blk.0.ln1.weight", {3})})));
        QCOMPARE(inventory.total.tensors, 6);
        QCOMPARE(inventory.total.parameters, 64 + 256 + 1 + 32 + 4 + 3);
        QCOMPARE(inventory.total.bytes, 68 + 144 + 4 + 34 + 16 + 12);
        QCOMPARE(inventory.types.begin()->first, types::f32);
        QCOMPARE(inventory.types.at(types::q8Zero).bitsPerWeight(), 8.5);
        QCOMPARE(inventory.families[static_cast<size_t>(Family::LanguageModel)].at(types::q8Zero).bytes, 34);
        QCOMPARE(inventory.families[static_cast<size_t>(Family::Norms)].at(types::f32).parameters, 4);

        QCOMPARE(inventory.grids.size(), 2);
        const LayerGrid& grid = inventory.grids.front();
        QCOMPARE(grid.layers, std::vector({2, 10}));
        QCOMPARE(grid.roles, std::vector<std::string>({"attn_norm", "ffn_up"}));
        QCOMPARE(grid.cells.size(), 3);
        QCOMPARE(grid.cells.at({1, 1}).tensors, std::vector<size_t>({1, 2}));
        QCOMPARE(grid.cells.at({1, 1}).mainType(), findType("Q4_K"));
    }

    void titlesTheLayersOfAnUnknownPart() {
        const Sandbox box;
        const QString path = box.folder(
            "m", R"({"model_type": "idefics3", "text_config": {"num_hidden_layers": 1}, "vision_config": {}})",
            {ramp("model.text_model.layers.0.mlp.up_proj.weight", {2, 2}),
             ramp("model.vision_model.encoder.layers.0.mlp.fc1.weight", {2, 2}),
             ramp("strange.encoder.layers.0.layer_norm1.weight", {2})});
        QCOMPARE(takeInventory(opened(path)).grids.back().title, "Other layers");
    }

    void takesNamesThatAreNoPaths() {
        const Sandbox box;
        RawTensors tensors;
        for (const char* name :
             {"", ".", "..weight", "weight", "_bias", "/", "blk.0", "blk.99999999999.x", "layers.0.experts.1"})
            tensors.push_back(ramp(name, {1}));
        QCOMPARE(takeInventory(opened(box.gguf("m.gguf", tensors))).identities.size(), tensors.size());
    }
};

WEIGHTSMITH_TEST(InventoryTest)
#include "inventory_test.moc"
