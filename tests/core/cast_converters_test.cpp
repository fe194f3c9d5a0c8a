#include "core/analysis/pairing.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

/// What the converters do besides changing a layout, MLX's layout, and what is not known.
class CastConvertersTest : public QObject {
    Q_OBJECT

    static std::string configOf(const std::string& modelType, const std::string& more = {}) {
        return "{\"model_type\": \"" + modelType + '"' + more + '}';
    }

    static QString mlxFolder(const Sandbox& box, const QString& name, const std::string& modelType,
                             const RawTensors& tensors) {
        const QString folder = box.folder(name, configOf(modelType), tensors);
        box.write(name + "/model.safetensors", safetensorsBytes(tensors, "{\"format\": \"mlx\"}"));
        return folder;
    }

    /// The values that a cast of everything gives one tensor, or none if it asks.
    static Floats castValues(const Sandbox& box, const QString& voice, const QString& target, const std::string& name) {
        const CastPlan plan = planned(voice, target, {.tensors = {"*"}});
        return plan.questions.empty() ? valuesOf(resultOf(box, plan), name) : Floats();
    }

    static QStringList questionsOf(const QString& voice, const QString& target) {
        return kindsOf(planned(voice, target, {.tensors = {"*"}}).questions);
    }

    const QStringList m_asks{"unknown_rule"};
    const RawTensor m_marker = ramp("delta.voice.marker", {1});

private Q_SLOTS:
    void normalisesAHeadIfTheConfigSaysSo() {
        const Sandbox box;
        const RawTensor head = floats("lm_head.weight", {2, 2}, {3, 0, 4, 16});
        const QString gguf = box.gguf("m.gguf", {ramp("output.weight", {2, 2})}, architectureKeys("bailingmoe"));
        const std::string config = configOf("bailing_moe", ", \"norm_head\": true");
        const QString folder = box.folder("on", config, {head});
        const CastOptions exactly{.type = TypeRequest::parse("F32")};
        QCOMPARE(valuesOf(resultOf(box, planned(folder, gguf, exactly)), "output.weight"), Floats({0.6F, 0, 0.8F, 1}));
        QCOMPARE(castValues(box, box.folder("off", configOf("bailing_moe"), {head}), gguf, "output.weight"),
                 Floats({3, 0, 4, 16}));

        const QString voice = box.path("voice.safetensors");
        exported(opened(folder), voice, {.tensors = {head.name}});
        QCOMPARE(valuesOf(resultOf(box, planned(voice, gguf, exactly)), "output.weight"), Floats({0.6F, 0, 0.8F, 1}));
        QCOMPARE(questionsOf(box.safetensors("bare.safetensors", {head}), gguf), m_asks);
        QCOMPARE(questionsOf(gguf, folder), m_asks);
        VERIFY_SAYS(planned(box.folder("delta", config, {head, m_marker}), gguf).errors, "normalised", "delta");
    }

    void refusesWhatItCannotReproduce() {
        const Sandbox box;
        const QString gguf = box.gguf("m.gguf", {ramp("output.weight", {2, 2})}, architectureKeys("falcon-h1"));
        const QString voice = box.safetensors("v.safetensors", {ramp("lm_head.weight", {2, 2})});
        VERIFY_SAYS(planned(voice, gguf).errors, "falcon-h1", "multiplies");
        QCOMPARE(pairTensors(openedShared(gguf), openedShared(voice), {}).pairs.front().likeness,
                 Likeness::NotCompared);
        QCOMPARE(questionsOf(gguf, gguf), QStringList());

        const QString linear =
            box.safetensors("l.safetensors", {ramp("model.layers.0.linear_attn.in_proj_z.weight", {2, 2})});
        const QString hybrid = box.gguf("q.gguf", {ramp("blk.0.attn_gate.weight", {2, 2})}, architectureKeys("qwen35"));
        VERIFY_SAYS(planned(linear, hybrid, {.onto = "blk.0.attn_gate.weight"}).errors, "how many there are");
    }

    void asksAboutEveryTensorOfWhatHasNoDescription() {
        for (const auto& [ours, theirs] : {std::pair{"lm_head.weight", "output.weight"},
                                           {"model.layers.0.mlp.up_proj.weight", "blk.0.ffn_up.weight"},
                                           {"vision_tower.layers.0.mlp.fc1.weight", "v.blk.0.ffn_up.weight"}}) {
            const Sandbox box;
            const GgufKeys keys{textKey("general.architecture", "novel"), textKey("clip.projector_type", "novel")};
            const QString gguf = box.gguf("m.gguf", {ramp(theirs, {2, 2})}, keys);
            const QString voice = box.safetensors("v.safetensors", {ramp(ours, {2, 2})});
            QCOMPARE(questionsOf(voice, gguf), m_asks);
            QCOMPARE(questionsOf(gguf, voice), m_asks);
            QCOMPARE(questionsOf(gguf, gguf), QStringList());
            VERIFY_SAYS(pairTensors(openedShared(gguf), openedShared(voice), {}).notices, "novel", "not known");
        }
    }

    void aComparisonSaysWhichNamesItDoesNotKnow() {
        const Sandbox box;
        const QString gguf = box.gguf("m.gguf", {ramp("blk.0.novelty.weight", {2})}, architectureKeys("llama"));
        const QString folder = box.folder("f", configOf("llama"), {ramp("model.layers.0.mlp.novelty.weight", {2})});
        VERIFY_SAYS(pairTensors(openedShared(gguf), openedShared(folder), {}).pairs.back().note, "not known");
        VERIFY_SAYS(pairTensors(openedShared(folder), openedShared(gguf), {}).pairs.front().note, "not known");
    }

    void tellsStacksOfLayersApart() {
        const Sandbox box;
        const auto voiceIn = [&](const std::string& prefix) {
            return box.safetensors(QString::fromStdString(prefix + ".safetensors"),
                                   {ramp(prefix + ".layers.0.mlp.down_proj.weight", {2, 2})});
        };
        const RawTensors layer{ramp("blk.0.ffn_down.weight", {2, 2})};
        const QString twoStacks = box.gguf("h.gguf", layer, architectureKeys("hrm_text"));
        QVERIFY(planned(voiceIn("model.L_module"), twoStacks).result);
        QCOMPARE(questionsOf(voiceIn("L_module"), twoStacks), QStringList());
        VERIFY_SAYS(planned(voiceIn("model.H_module"), twoStacks).errors, "no tensor");
        QCOMPARE(questionsOf(voiceIn("depth_decoder.model"), box.gguf("l.gguf", layer, architectureKeys("llama"))),
                 m_asks);
    }

    void permutesEachTowerByItsOwnProjector() {
        const Sandbox box;
        GgufKeys keys =
            architectureKeys("clip", {{"vision.attention.head_count", 1}, {"audio.attention.head_count", 2}});
        keys.push_back(textKey("clip.vision.projector_type", "idefics3"));
        keys.push_back(textKey("clip.audio.projector_type", "voxtral_rt"));
        const QString gguf =
            box.gguf("m.gguf", {ramp("v.blk.0.attn_q.bias", {8}), ramp("a.blk.0.attn_q.bias", {8})}, keys);
        const QString voice =
            box.safetensors("v.safetensors", {ramp("vision_model.layers.0.self_attn.q_proj.bias", {8}),
                                              ramp("audio_tower.layers.0.self_attn.q_proj.bias", {8})});
        QCOMPARE(castValues(box, voice, gguf, "v.blk.0.attn_q.bias"), sequence(8));
        QCOMPARE(castValues(box, voice, gguf, "a.blk.0.attn_q.bias"), Floats({0, 2, 1, 3, 4, 6, 5, 7}));
    }

    void followsMlxInBothDirections() {
        const Sandbox box;
        const RawTensors ours{ramp("model.norm.weight", {2}), ramp("model.layers.0.linear_attn.norm.weight", {2}),
                              ramp("visual.patch_embed.proj.weight", {1, 3, 2, 1, 1})};
        const RawTensors theirs{ramp(ours[0].name, {2}, 1), ours[1],
                                floats("vision_tower.patch_embed.proj.weight", {1, 2, 1, 1, 3}, {0, 2, 4, 1, 3, 5})};
        const QString source = box.folder("source", configOf("qwen3_5"), ours);
        const QString mlx = mlxFolder(box, "mlx", "qwen3_5", theirs);
        const QString voice = box.path("voice.safetensors");
        exported(opened(mlx), voice, {.tensors = {"*"}});
        for (size_t i = 0; i < ours.size(); ++i) {
            QCOMPARE(castValues(box, source, mlx, theirs[i].name), valuesOf(opened(mlx), theirs[i].name));
            for (const QString& from : {mlx, voice})
                QCOMPARE(castValues(box, from, source, ours[i].name), valuesOf(opened(source), ours[i].name));
        }
        for (const TensorPair& pair : pairTensors(openedShared(mlx), openedShared(source), {}).pairs) {
            if (!pair.sides)
                QFAIL("A tensor has no counterpart.");
            QCOMPARE(valuesOf(pair.sides->values), valuesOf(pair.sides->reference));
        }
        const QString delta = box.folder("delta", configOf("qwen3_5"), {filled(ours[0].name, {2}, 4), m_marker});
        QCOMPARE(castValues(box, delta, mlx, ours[0].name), Floats({5, 6}));

        const GgufKeys keys{textKey("general.architecture", "qwen35"),
                            textKey("clip.projector_type", "qwen3vl_merger")};
        const QString gguf =
            box.gguf("m.gguf",
                     {ramp("output_norm.weight", {2}, 9), ramp("blk.0.ssm_norm.weight", {2}),
                      ramp("v.patch_embd.weight", {1, 3, 1, 1}), ramp("v.patch_embd.weight.1", {1, 3, 1, 1})},
                     keys);
        QCOMPARE(castValues(box, mlx, gguf, "output_norm.weight"), Floats({1, 2}));
        QCOMPARE(castValues(box, mlx, gguf, "v.patch_embd.weight.1"), Floats({1, 3, 5}));
    }

    void knowsWhereMlxShiftsNormsOrAsks() {
        const Sandbox box;
        const RawTensors norm{ramp("model.norm.weight", {2})};
        for (const auto& [modelType, expected] : {std::pair{"llama", sequence(2)},
                                                  {"gemma2", sequence(2)},
                                                  {"step3p5", sequence(2, 1)},
                                                  {"novel", {}},
                                                  {"minimax_m3", {}}}) {
            const QString source = box.folder(QString("source-") + modelType, configOf(modelType), norm);
            QCOMPARE(castValues(box, source, mlxFolder(box, modelType, modelType, norm), norm[0].name), expected);
        }
    }

    void mlxTransposesConv1dLinears() {
        const Sandbox box;
        const RawTensors linear{ramp("h.0.attn.c_proj.weight", {2, 2})};
        QCOMPARE(castValues(box, box.folder("source", configOf("gpt2"), linear), mlxFolder(box, "mlx", "gpt2", linear),
                            linear[0].name),
                 Floats({0, 2, 1, 3}));
    }
};

WEIGHTSMITH_TEST(CastConvertersTest)
#include "cast_converters_test.moc"
