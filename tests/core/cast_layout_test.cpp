#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

/// The same weights as Hugging Face and as llama.cpp's converter store them.
struct Twins {
    std::string architecture;
    RawTensors huggingFace;
    RawTensors gguf;
};

std::string inLayer(const std::string& name) {
    return "model.layers.0." + name;
}

std::string inBlock(const std::string& role) {
    return "blk.0." + role + ".weight";
}

/// A width of 2, with 2 query heads and 1 key head.
GgufKeys keysOf(const std::string& architecture) {
    if (architecture == "clip")
        return {textKey("general.architecture", architecture), textKey("clip.projector_type", "qwen2vl_merger")};
    return architectureKeys(architecture, {{"embedding_length", 2},
                                           {"attention.head_count", 2},
                                           {"attention.head_count_kv", 1},
                                           {"attention.value_length_mla", 1}});
}

RawTensors zeroed(RawTensors tensors) {
    for (RawTensor& tensor : tensors)
        std::ranges::fill(tensor.bytes, '\0');
    return tensors;
}

/// These rows of a ramp whose rows hold two values.
Floats rows(const std::vector<float>& numbers) {
    Floats values;
    for (const float number : numbers)
        values << 2 * number << 2 * number + 1;
    return values;
}

Twins queries(const std::string& architecture, bool isPermuted) {
    const Floats order = isPermuted ? Floats{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11} : sequence(12);
    return {architecture,
            {ramp(inLayer("self_attn.q_proj.weight"), {12, 2}), ramp(inLayer("self_attn.q_proj.bias"), {12}),
             ramp(inLayer("self_attn.k_proj.weight"), {6, 2}), ramp(inLayer("self_attn.v_proj.weight"), {6, 2})},
            {floats(inBlock("attn_q"), {12, 2}, rows({order.begin(), order.end()})),
             floats("blk.0.attn_q.bias", {12}, order),
             floats(inBlock("attn_k"), {6, 2}, rows({order.begin(), order.begin() + 6})),
             ramp(inBlock("attn_v"), {6, 2})}};
}

Twins norms(const std::string& architecture, float shift) {
    return {architecture,
            {ramp("model.norm.weight", {2}), ramp(inLayer("input_layernorm.weight"), {2}),
             ramp(inLayer("input_layernorm.bias"), {2}), ramp(inLayer("self_attn.q_norm.weight"), {2})},
            {ramp("output_norm.weight", {2}, shift), ramp(inBlock("attn_norm"), {2}, shift),
             ramp("blk.0.attn_norm.bias", {2}), ramp(inBlock("attn_q_norm"), {2}, shift)}};
}

void addExpertRows() {
    const auto gateAndUp = [](const Floats& gate, const Floats& up) {
        return RawTensors{floats(inBlock("ffn_gate_exps"), {2, 3, 2}, gate),
                          floats(inBlock("ffn_up_exps"), {2, 3, 2}, up)};
    };
    const std::string fused = inLayer("mlp.experts.gate_up_proj");
    Twins stacked{"qwen3moe", {}, {ramp(inBlock("ffn_down_exps"), {11, 2, 3})}};
    for (const int expert : {0, 1, 10, 2, 3, 4, 5, 6, 7, 8, 9})
        stacked.huggingFace.push_back(
            ramp(inLayer("mlp.experts." + std::to_string(expert) + ".down_proj.weight"), {2, 3}, 6.0F * expert));
    QTest::newRow("experts stack in numeric order") << stacked;
    QTest::newRow("Mixtral's names") << Twins{"llama",
                                              {ramp(inLayer("block_sparse_moe.experts.0.w1.weight"), {3, 2}),
                                               ramp(inLayer("block_sparse_moe.experts.0.w3.weight"), {3, 2}, 6),
                                               ramp(inLayer("block_sparse_moe.experts.0.w2.weight"), {2, 3}, 12)},
                                              {ramp(inBlock("ffn_gate_exps"), {1, 3, 2}),
                                               ramp(inBlock("ffn_up_exps"), {1, 3, 2}, 6),
                                               ramp(inBlock("ffn_down_exps"), {1, 2, 3}, 12)}};
    const RawTensors halves = gateAndUp(rows({0, 1, 2, 6, 7, 8}), rows({3, 4, 5, 9, 10, 11}));
    QTest::newRow("fused experts") << Twins{"qwen35moe", {ramp(fused, {2, 6, 2})}, halves};
    QTest::newRow("Granite's fused experts")
        << Twins{"granitemoe", {ramp(inLayer("block_sparse_moe.input_linear.weight"), {2, 6, 2})}, halves};
    QTest::newRow("either orientation") << Twins{"qwen3vlmoe", {ramp(fused, {2, 6, 2})}, halves};
    QTest::newRow("experts that stay fused")
        << Twins{"gemma4", {ramp(fused, {2, 6, 2})}, {ramp(inBlock("ffn_gate_up_exps"), {2, 6, 2})}};
    for (const char* architecture : {"llama4", "qwen3vlmoe"}) {
        Twins transposed{
            architecture,
            {ramp(fused, {2, 2, 6}), ramp(inLayer("mlp.experts.down_proj"), {2, 3, 2})},
            gateAndUp({0, 6, 1, 7, 2, 8, 12, 18, 13, 19, 14, 20}, {3, 9, 4, 10, 5, 11, 15, 21, 16, 22, 17, 23})};
        transposed.gguf.push_back(floats(inBlock("ffn_down_exps"), {2, 2, 3}, {0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11}));
        QTest::addRow("transposed experts in %s", architecture) << transposed;
    }
    QTest::newRow("square transposed experts") << Twins{"llama4",
                                                        {ramp(inLayer("feed_forward.experts.down_proj"), {1, 2, 2})},
                                                        {floats(inBlock("ffn_down_exps"), {1, 2, 2}, {0, 2, 1, 3})}};
    Twins interleaved{
        "gpt-oss",
        {ramp(fused, {2, 2, 6}), ramp(fused + "_bias", {2, 6})},
        gateAndUp({0, 6, 2, 8, 4, 10, 12, 18, 14, 20, 16, 22}, {1, 7, 3, 9, 5, 11, 13, 19, 15, 21, 17, 23})};
    interleaved.gguf.push_back(floats("blk.0.ffn_gate_exps.bias", {2, 3}, {0, 2, 4, 6, 8, 10}));
    interleaved.gguf.push_back(floats("blk.0.ffn_up_exps.bias", {2, 3}, {1, 3, 5, 7, 9, 11}));
    QTest::newRow("interleaved experts") << interleaved;
}

void verifyCast(const Sandbox& box, const QString& voice, const QString& target, const RawTensors& expected) {
    const CastPlan plan = planned(voice, target, {.tensors = {"*"}});
    QCOMPARE(kindsOf(plan.questions), QStringList());
    const Model result = resultOf(box, plan);
    const Model wanted = opened(box.write("expected", ggufBytes(expected)));
    for (const RawTensor& tensor : expected) {
        QCOMPARE(shapeOf(result, tensor.name), tensor.shape);
        QCOMPARE(valuesOf(result, tensor.name), valuesOf(wanted, tensor.name));
    }
}

} // namespace

class CastLayoutTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void convertsBothWays_data() {
        const RawTensors splitQkv{floats(inBlock("attn_q"), {8, 2}, rows({0, 2, 1, 3, 4, 6, 5, 7})),
                                  floats(inBlock("attn_k"), {4, 2}, rows({8, 10, 9, 11})),
                                  ramp(inBlock("attn_v"), {4, 2}, 24)};
        addRows<Twins>({
            {"gpt2 transposes",
             {"gpt2",
              {ramp("h.0.attn.c_attn.weight", {2, 6}), ramp("h.0.attn.c_attn.bias", {6}),
               ramp("h.0.attn.c_proj.weight", {2, 2}), ramp("h.0.mlp.c_fc.weight", {2, 3}),
               ramp("h.0.mlp.c_proj.weight", {3, 2}), ramp("wpe.weight", {2, 2})},
              {floats(inBlock("attn_qkv"), {6, 2}, {0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11}),
               ramp("blk.0.attn_qkv.bias", {6}), floats(inBlock("attn_output"), {2, 2}, {0, 2, 1, 3}),
               floats(inBlock("ffn_up"), {3, 2}, {0, 3, 1, 4, 2, 5}),
               floats(inBlock("ffn_down"), {2, 3}, {0, 2, 4, 1, 3, 5}), ramp("position_embd.weight", {2, 2})}}},
            {"QKV stays fused",
             {"phi3", {ramp(inLayer("self_attn.qkv_proj.weight"), {16, 2})}, {ramp(inBlock("attn_qkv"), {16, 2})}}},
            {"QKV in order", {"baichuan", {ramp(inLayer("self_attn.W_pack.weight"), {16, 2})}, splitQkv}},
            {"QKV in bailingmoe",
             {"bailingmoe", {ramp(inLayer("attention.query_key_value.weight"), {16, 2})}, splitQkv}},
            {"QKV leaves its groups",
             {"gptneox",
              {ramp(inLayer("attention.query_key_value.weight"), {6, 2})},
              {floats(inBlock("attn_qkv"), {6, 2}, rows({0, 3, 1, 4, 2, 5}))}}},
            {"a norm in groups",
             {"mamba2", {ramp(inLayer("mixer.norm.weight"), {6})}, {ramp(inBlock("ssm_norm"), {2, 3})}}},
            {"four norms a layer",
             {"muse-glimmer",
              {ramp(inLayer("post_attention_layernorm.weight"), {2}),
               ramp(inLayer("pre_feedforward_layernorm.weight"), {2}, 4), ramp("model.norm.weight", {2})},
              {ramp(inBlock("post_attention_norm"), {2}, 1), ramp(inBlock("ffn_norm"), {2}, 5),
               ramp("output_norm.weight", {2})}}},
            {"latent keys and values",
             {"deepseek2",
              {ramp(inLayer("self_attn.kv_b_proj.weight"), {6, 2})},
              {floats(inBlock("attn_k_b"), {2, 2, 2}, {0, 2, 1, 3, 6, 8, 7, 9}),
               floats(inBlock("attn_v_b"), {2, 1, 2}, rows({2, 5}))}}},
            {"patch frames",
             {"clip",
              {ramp("visual.patch_embed.proj.weight", {1, 2, 2, 1, 2})},
              {floats("v.patch_embd.weight", {1, 2, 1, 2}, rows({0, 2})),
               floats("v.patch_embd.weight.1", {1, 2, 1, 2}, rows({1, 3}))}}},
            {"vision QKV",
             {"clip",
              {ramp("visual.blocks.0.attn.qkv.weight", {12, 2})},
              {ramp("v.blk.0.attn_q.weight", {4, 2}), ramp("v.blk.0.attn_k.weight", {4, 2}, 8),
               ramp("v.blk.0.attn_v.weight", {4, 2}, 16)}}},
            {"Mistral's own rows",
             {"llama", {ramp("layers.0.attention.wq.weight", {12, 2})}, {ramp(inBlock("attn_q"), {12, 2})}}},
            {"state-space tensors",
             {"mamba",
              {filled("backbone.layers.0.mixer.A_log", {2}, 0),
               ramp("backbone.layers.0.mixer.conv1d.weight", {2, 1, 3})},
              {filled("blk.0.ssm_a", {2}, -1), ramp(inBlock("ssm_conv1d"), {2, 3})}}},
            {"linear attention's norm",
             {"qwen35", {ramp(inLayer("linear_attn.norm.weight"), {2})}, {ramp(inBlock("ssm_norm"), {2})}}},
            {"PLaMo's norms",
             {"plamo2",
              {filled("model.layers.layers.0.post_mixer_norm.weight", {1}, 0),
               filled("model.layers.layers.0.post_mlp_norm.weight", {1}, 0)},
              {filled(inBlock("post_attention_norm"), {1}, 0.2F),
               filled(inBlock("post_ffw_norm"), {1}, 0.089442719F)}}},
        });
        for (const char* name :
             {"llama", "llama-embed", "mistral3", "arcee", "smollm3", "granite", "granitemoe", "granitehybrid",
              "nemotron_h", "deci", "arctic", "deepseek", "llada", "minicpm", "olmo", "xverse", "chameleon"})
            QTest::addRow("%s permutes", name) << queries(name, true);
        for (const char* name : {"qwen2", "qwen3", "gemma3", "phi3", "llama4", "apertus", "afmoe", "command-r",
                                 "cohere2", "deepseek2", "olmo2", "minicpm3", "gpt-oss", "glm4"})
            QTest::addRow("%s does not permute", name) << queries(name, false);
        for (const char* name :
             {"gemma", "gemma2", "gemma3", "gemma-embedding", "nemotron", "step35", "qwen3next", "qwen35", "qwen35moe"})
            QTest::addRow("%s shifts", name) << norms(name, 1);
        for (const char* name : {"gemma3n", "gemma4", "llama", "qwen3"})
            QTest::addRow("%s does not shift", name) << norms(name, 0);
        addExpertRows();
    }

    void convertsBothWays() {
        QFETCH(Twins, row);
        const Sandbox box;
        const GgufKeys keys = keysOf(row.architecture);
        verifyCast(box, box.safetensors("a.safetensors", row.huggingFace), box.gguf("a.gguf", zeroed(row.gguf), keys),
                   row.gguf);
        verifyCast(box, box.gguf("b.gguf", row.gguf, keys), box.safetensors("b.safetensors", zeroed(row.huggingFace)),
                   row.huggingFace);
        // Within one naming nothing moves.
        verifyCast(box, box.path("b.gguf"), box.path("a.gguf"), row.gguf);
        verifyCast(box, box.path("a.safetensors"), box.path("b.safetensors"), row.huggingFace);
    }

    void splitsQkvByGroup() {
        const Sandbox box;
        const RawTensors fused{ramp(inLayer("attention.wqkv.weight"), {24, 2})};
        const RawTensors split{floats(inBlock("attn_q"), {8, 2}, rows({0, 2, 1, 3, 12, 14, 13, 15})),
                               floats(inBlock("attn_k"), {8, 2}, rows({4, 6, 5, 7, 16, 18, 17, 19})),
                               floats(inBlock("attn_v"), {8, 2}, rows({8, 9, 10, 11, 20, 21, 22, 23}))};
        const GgufKeys keys = architectureKeys("internlm2", {{"attention.head_count", 2}});
        verifyCast(box, box.safetensors("a.safetensors", fused), box.gguf("a.gguf", zeroed(split), keys), split);
        verifyCast(box, box.gguf("b.gguf", split, keys), box.safetensors("b.safetensors", zeroed(fused)), fused);
    }

    void followsRulesThatKeysSwitchOn() {
        const auto verifyBothWays = [](const RawTensor& ours, const RawTensor& theirs, const GgufKeys& keys) {
            const Sandbox box;
            verifyCast(box, box.safetensors("a.safetensors", {ours}), box.gguf("a.gguf", zeroed({theirs}), keys),
                       {theirs});
            verifyCast(box, box.gguf("b.gguf", {theirs}, keys), box.safetensors("b.safetensors", zeroed({ours})),
                       {ours});
        };
        verifyBothWays(
            ramp(inLayer("self_attn.k_proj.weight"), {8, 2}),
            floats(inBlock("attn_k"), {8, 2}, rows({0, 2, 4, 1, 3, 5, 6, 7})),
            architectureKeys(
                "glm4", {{"attention.head_count", 1}, {"rope.dimension_count", 6}, {"rope.dimension_sections", 1}}));
        verifyBothWays(ramp(inLayer("self_attn.k_norm.weight"), {6}),
                       floats(inBlock("attn_k_norm"), {6}, {0, 3, 1, 4, 2, 5}), keysOf("chameleon"));

        GgufKeys clip = architectureKeys("clip", {{"vision.attention.head_count", 1}, {"vision.embedding_length", 2}});
        clip.push_back(textKey("clip.projector_type", "pixtral"));
        verifyBothWays(ramp("vision_tower.transformer.layers.0.attention.q_proj.weight", {6, 2}),
                       floats("v.blk.0.attn_q.weight", {6, 2}, rows({0, 3, 1, 4, 2, 5})), clip);
        clip.back() = textKey("clip.projector_type", "gemma3");
        verifyBothWays(ramp("multi_modal_projector.mm_soft_emb_norm.weight", {2}),
                       ramp("mm.soft_emb_norm.weight", {2}, 1), clip);
        verifyBothWays(ramp("vision_tower.post_layernorm.weight", {2}), ramp("v.post_ln.weight", {2}), clip);
        // Older files exchange the names, which shows in an ffn_down whose rows are as long as the tower is wide.
        verifyBothWays(ramp("vision_tower.encoder.layers.0.mlp.fc1.weight", {3, 2}),
                       ramp("v.blk.0.ffn_down.weight", {3, 2}), clip);
    }

    void permutesQuantizedRowsWithoutLoss() {
        const Sandbox box;
        const RawTensor voice = quantized(inLayer("self_attn.k_proj.weight"), {6, 32}, "Q4_0");
        const QString target = box.gguf("m.gguf", {ramp(inBlock("attn_k"), {6, 32})}, keysOf("llama"));
        const Model result = resultOf(box, planned(box.gguf("v.gguf", {voice}), target));
        std::string expected;
        for (const size_t row : {0, 3, 1, 4, 2, 5})
            expected += voice.bytes.substr(row * 18, 18);
        QCOMPARE(storedOf(result, inBlock("attn_k")), expected);

        const Model back =
            resultOf(box, planned(result.path, box.safetensors("m.safetensors", {ramp(voice.name, {6, 32})})));
        QCOMPARE(valuesOf(back, voice.name), valuesOf(opened(box.path("v.gguf")), voice.name));
    }

    void aDeltaIsPermutedButNotShifted() {
        for (Twins twins : {queries("llama", true), norms("gemma3", 0)}) {
            const Sandbox box;
            twins.huggingFace.push_back(ramp("delta.voice.marker", {1}));
            verifyCast(box, box.safetensors("d.safetensors", twins.huggingFace),
                       box.gguf("m.gguf", zeroed(twins.gguf), keysOf(twins.architecture)), twins.gguf);
        }
    }

    void aSingleExpertLeavesTheOthers() {
        const Sandbox box;
        const std::string name = inLayer("mlp.experts.1.up_proj.weight");
        const RawTensor stack = quantized(inBlock("ffn_up_exps"), {3, 2, 32}, "Q4_0", 1);
        const RawTensor expert = quantized(name, {2, 32}, "Q4_0", 2);
        const QString target = box.gguf("m.gguf", {stack}, keysOf("qwen3moe"));
        QCOMPARE(storedOf(resultOf(box, planned(box.gguf("v.gguf", {expert}), target)), stack.name),
                 std::string(stack.bytes).replace(36, 36, expert.bytes));
        VERIFY_SAYS(
            planned(box.gguf("w.gguf", {ramp(inLayer("mlp.experts.3.up_proj.weight"), {2, 32})}), target).errors,
            "no tensor");
    }

    void asksWhereARuleIsUnknown() {
        for (const Twins& twins : {queries("novel", false), norms("novel", 0)}) {
            const Sandbox box;
            const QString voice = box.safetensors("v.safetensors", twins.huggingFace);
            const QString target = box.gguf("m.gguf", twins.gguf, keysOf("novel"));
            QCOMPARE(kindsOf(planned(voice, target).questions), QStringList{"unknown_rule"});
            QCOMPARE(kindsOf(planned(voice, target, {.architecture = "qwen3"}).questions), QStringList());
        }
    }

    void cannotPermuteWithoutAHeadCount() {
        const Sandbox box;
        const Twins twins = queries("llama", true);
        const QString target = box.gguf("m.gguf", zeroed(twins.gguf), architectureKeys("llama"));
        VERIFY_SAYS(planned(box.safetensors("v.safetensors", twins.huggingFace), target).errors, "heads");
        verifyCast(box, box.folder("v", "{\"num_attention_heads\": 2, \"num_key_value_heads\": 1}", twins.huggingFace),
                   target, twins.gguf);
    }

    void transposesAMirroredShape() {
        const Sandbox box;
        const CastPlan plan = planned(box.gguf("v.gguf", {ramp("w", {2, 3})}), box.gguf("m.gguf", {ramp("w", {3, 2})}));
        VERIFY_SAYS(plan.notices, "transposed");
        QCOMPARE(valuesOf(resultOf(box, plan), "w"), Floats({0, 3, 1, 4, 2, 5}));
    }

    void showsBothShapesOfAnyOtherMismatch() {
        const Sandbox box;
        const QString voice = box.gguf("v.gguf", {ramp("a", {2, 6}), ramp("b", {5, 4}), ramp("output.weight", {7, 3})});
        const QString target =
            box.gguf("m.gguf", {ramp("a", {3, 4}), ramp("b", {6, 4}), ramp("output.weight", {7, 4})});
        VERIFY_SAYS(planned(voice, target).errors, "2 × 6", "3 × 4", "5 × 4", "6 × 4", "7 × 3", "7 × 4");
    }
};

WEIGHTSMITH_TEST(CastLayoutTest)
#include "cast_layout_test.moc"
