#include "core/voices/fit.h"
#include "core/voices/library.h"
#include "tests/support/checks.h"
#include "tests/support/web_server.h"

#include <QDir>

using namespace ws;
using namespace ws::test;

namespace {

Model written(const NewVoice& voice, const QString& path) {
    runExport(planVoiceFile(voice, path), {.mayDownload = true});
    return opened(path);
}

QString layeredGguf(const Sandbox& box, const QString& name, RawTensors tensors,
                    const std::string& architecture = "llama") {
    tensors.push_back(filled("blk.0.attn_norm.weight", {32}, 1));
    return box.gguf(name, tensors, architectureKeys(architecture));
}

} // namespace

class VoicesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { QDir(library::folder()).removeRecursively(); }

    void keepsBlocksAndTheirScale() {
        const Sandbox box;
        const RawTensor head = quantized("output.weight", {4, 64}, "NVFP4");
        const QString model =
            layeredGguf(box, "m.gguf", {ramp("token_embd.weight", {4, 64}), head, filled("output.scale", {1}, 2)});
        const Model voice = written(extractVoice(openedShared(model), {}), box.path("v.gguf"));
        QCOMPARE(namesOf(voice), (QStringList{"output.weight", "output.scale"}));
        QCOMPARE(storedOf(voice, "output.weight"), head.bytes);
        QCOMPARE(recordedSource(voice), "m.gguf");
    }

    void unpacksAPackedWeight() {
        const Sandbox box;
        const QString model = box.folder(
            "m", R"({"quantization_config": {"quant_method": "fp8"}})",
            {{"lm_head.weight", {2, 4}, "F8_E4M3", std::string(8, '\x38')}, filled("lm_head.weight_scale", {1}, 3)});
        const Model voice = written(extractVoice(openedShared(model), {}), box.path("v.safetensors"));
        QCOMPARE(typeOf(voice, "lm_head.weight"), "F32");
        QCOMPARE(valuesOf(voice, "lm_head.weight"), Floats(8, 3));
    }

    void measuresATiedHeadFromTheBasesOwn() {
        const Sandbox box;
        const QString tuned = layeredGguf(box, "t.gguf", {filled("token_embd.weight", {4, 32}, 7)});
        const QString base = box.safetensors(
            "b.safetensors", {filled("model.embed_tokens.weight", {4, 32}, 1), filled("lm_head.weight", {4, 32}, 2)});
        written(extractVoice(openedShared(tuned), {.base = openedShared(base)}), box.path("d.safetensors"));
        const Model fused = resultOf(box, planned(box.path("d.safetensors"), base));
        QCOMPARE(valuesOf(fused, "lm_head.weight"), Floats(128, 7));
    }

    void namesZerosAndFusesAllOfAPack() {
        const Sandbox box;
        const ModelPtr tuned = openedShared(layeredGguf(box, "t.gguf", {filled("token_embd.weight", {4, 32}, 7)}));
        const QString base = layeredGguf(box, "b.gguf", {filled("token_embd.weight", {4, 32}, 1)});
        const NewVoice pack = extractVoice(tuned, {{"*"}, openedShared(base)});
        written(pack, box.path("d.gguf"));
        QCOMPARE(pack.watch->zeroTensors(), QStringList{"blk.0.attn_norm.weight"});
        QCOMPARE(planned(box.path("d.gguf"), base).rows.size(), 2U);

        const NewVoice none = extractVoice(tuned, {.base = tuned});
        written(none, box.path("z.gguf"));
        VERIFY_SAYS(none.watch->warnings(), "The delta is all zeros");
    }

    void neverGuessesADelta() {
        const Sandbox box;
        const ModelPtr tuned =
            openedShared(layeredGguf(box, "t.gguf",
                                     {quantized("output.weight", {4, 32}, "Q8_0"), ramp("lonely", {2}),
                                      ramp("blk.0.ffn_up.weight", {2, 4}), ramp("blk.0.attn_q.weight", {4, 4})},
                                     "novel"));
        const ModelPtr base =
            openedShared(box.folder("b", R"({"model_type": "other"})",
                                    {ramp("lm_head.weight", {3, 32}), ramp("model.layers.0.mlp.up_proj.weight", {4, 2}),
                                     ramp("model.layers.0.self_attn.q_proj.weight", {4, 4})}));
        VERIFY_SAYS(errorOf([&] { extractVoice(tuned, {{"lonely", "ffn_up"}, base}); }), "nothing in b matches",
                    "the shapes differ");
        const NewVoice head = extractVoice(tuned, {.base = base});
        QCOMPARE(kindsOf(head.questions), (QStringList{"vocabulary", "architecture", "unknown_rule"}));
        VERIFY_SAYS(head.notices, "quantization error");
        QCOMPARE(kindsOf(extractVoice(tuned, {{"attn_q"}, base}).questions),
                 (QStringList{"architecture", "unknown_rule"}));
    }

    void encodesSeveralDeltasOnce() {
        const Sandbox box;
        const RawTensor marker = filled("delta.voice.marker", {1}, 1);
        const ModelPtr delta =
            openedShared(box.safetensors("d.safetensors", {ramp("lm_head.weight", {4, 32}), marker}));
        // The first sum is so large that encoding it would wipe out the target's values.
        for (const char* name : {"token_embd.weight", "output.weight"}) {
            const RawTensor old = quantized(name, {4, 32}, "Q4_0");
            const ModelPtr target = openedShared(layeredGguf(box, QString(name) + ".gguf", {old}));
            const auto fuse = [&](const ModelPtr& model, double strength) {
                return planCast(CastInputs::load(delta, model), {.strength = strength, .speak = true});
            };
            const Floats result = valuesOf(resultOf(box, fuse(fuse(target, 64).result, -64)), "output.weight");
            const Floats expected = valuesOf(*target, name);
            const float step = std::ranges::max(expected, {}, [](float value) { return std::abs(value); }) / 127;
            QCOMPARE(result.size(), expected.size());
            for (qsizetype index = 0; index < result.size(); ++index)
                QVERIFY(std::abs(result[index] - expected[index]) <= std::abs(step) + 1e-3F);
        }
    }

    void downloadsOnlyTheChosenTensorAndOnlyOnce() {
        const Sandbox box;
        WebServer server;
        const HubSettings settings(server);
        constexpr uint64_t headBytes = 4 << 20;
        server.put("/m.gguf",
                   ggufBytes({filled("token_embd.weight", {1024, 1024}, 1), filled("output.weight", {1024, 1024}, 2)}));
        const ModelPtr remote = openedShared(server.url("/m.gguf?key=secret"));
        const NewVoice voice = extractVoice(remote, {.base = remote});
        const ExportPlan plan = library::planEntry(voice, "same");
        QVERIFY(server.bytesSent() < headBytes / 8);
        runExport(plan, {.mayDownload = true});
        QVERIFY(voice.watch->isAllZeros());
        QVERIFY(server.bytesSent() < headBytes * 9 / 8);
        for (const QString& path : plan.paths())
            QVERIFY(!box.read(path).contains("secret"));
    }

    void listsWhatIsThereAndHowItFits() {
        const Sandbox box;
        const QString folder = library::folder() + '/';
        box.write("gift/voice.json", R"({"type": "Delta.", "licence": "MIT"})");
        const QString gift = box.safetensors("gift/x.safetensors", {filled("lm_head.weight", {4, 32}, 1)});
        const ExportPlan plan = library::planEntry(voiceToKeep(openedShared(gift)), "a");
        runExport(plan, {});
        VERIFY_SAYS(errorOf([&] { runExport(plan, {}); }), "left as it is");
        QCOMPARE(jsonOf(box.read(folder + "a/voice.json"))["licence"], "MIT");
        box.safetensors(folder + "b.safetensors", {filled("lm_head.weight", {3, 32}, 1)});
        box.write(folder + "c/c.gguf", "GGUF");
        box.safetensors(folder + "d/any.safetensors", {filled("lm_head.weight", {4, 8}, 1)});

        const std::vector<LibraryVoice> voices = library::list();
        QStringList seen;
        for (const VoiceFit& fit :
             fitsOf(voices, openedShared(layeredGguf(box, "m.gguf", {ramp("token_embd.weight", {4, 32})}))))
            seen << fit.verdictName();
        QCOMPARE(seen, (QStringList{"fits", "asks", "does_not_fit", "does_not_fit"}));
        QCOMPARE(voices[0].kind, "delta");
        QVERIFY(!voices[2].fault.isEmpty());

        for (const char* name : {"", "..", "../x", ".x", "x\n", " x", "b", "c", "x-00001-of-00002"})
            QVERIFY2(!errorOf([&] { library::rename("a", name); }).isEmpty(), name);
        library::rename("a", "é 1");
        QCOMPARE(library::resolve("é 1"), folder + "é 1/é 1.safetensors");
    }
};

WEIGHTSMITH_TEST(VoicesTest)
#include "voices_test.moc"
