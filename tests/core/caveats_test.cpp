#include "core/analysis/pairing.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/tensors/add_remove.h"
#include "core/voices/extract.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

QString listingGguf(const Sandbox& box) {
    GgufKeys keys = runnableKeys("qwen3");
    keys.push_back({"prism.hadamard.weight_names", {.isArray = true, .items = {"output.weight"}}});
    return box.gguf("rotated.gguf", {ramp("token_embd.weight", {2, 32}), ramp("output.weight", {2, 32})}, keys);
}

constexpr auto rotatingConfig = R"({"model_type": "llama", "quantization_config": {"quant_method": "compressed-tensors",
    "format": "float-quantized", "quantization_status": "compressed", "ignore": [],
    "transform_config": {"config_groups": {"v": {"type": "hadamard"}}},
    "config_groups": {"g": {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "float", "strategy": "tensor"}}}}})";

} // namespace

/// Values whose meaning depends on something that is not understood move only after a yes.
class CaveatsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aKeyThatNamesATensorRaisesAQuestion() {
        const Sandbox box;
        const QString rotated = listingGguf(box);
        const QString plain = box.gguf("plain.gguf", {ramp("output.weight", {2, 32})});
        const ModelPtr model = openedShared(rotated);
        const QStringList asked{"unknown_rule"};
        QCOMPARE(kindsOf(planned(plain, rotated).questions), asked);
        VERIFY_SAYS(planned(plain, rotated).questions.front().text, "prism.hadamard.weight_names", "output.weight");
        QCOMPARE(kindsOf(planned(rotated, plain, {.tensors = {"output.weight"}}).questions), asked);
        QCOMPARE(kindsOf(planExport(*model, box.path("out.safetensors")).questions), asked);
        QCOMPARE(kindsOf(extractVoice(model, {}).questions), asked);
        QCOMPARE(kindsOf(extractVoice(openedShared(plain), {.base = model}).questions), asked);
        VERIFY_SAYS(pairTensors(model, openedShared(plain)).notices, "prism.hadamard.weight_names");

        QVERIFY(planned(plain, rotated, {.onto = "token_embd.weight"}).questions.empty());
        QVERIFY(planExport(*model, box.path("out.gguf"), {.type = types::q8Zero}).questions.empty());
    }

    void anEditDoesNotPartAWeightFromItsKeyUnasked() {
        const Sandbox box;
        const Model rotated = opened(listingGguf(box));
        const Model plain = opened(box.gguf("plain.gguf", {ramp("output.weight", {2, 32})}));
        const QStringList asked{"unknown_rule"};
        const auto kinds = [](const Model& model, const Change& change) {
            return kindsOf(makeEdit(model, change).questions);
        };
        QCOMPARE(kinds(rotated, [](Draft& draft) { removeKey(draft, "prism.hadamard.weight_names"); }), asked);
        QCOMPARE(kinds(plain, [&](Draft& draft) { addTensors(draft, rotated, {{"output.weight", "other.weight"}}); }),
                 asked);
        QCOMPARE(kinds(rotated,
                       [&](Draft& draft) {
                           removeTensors(draft, {"output.weight"});
                           addTensors(draft, plain, {{"output.weight", "output.weight"}});
                       }),
                 asked);
    }

    void aStrangeTensorOfTheModuleRaisesAQuestion() {
        const Sandbox box;
        const QString voice = box.safetensors("v.safetensors", {ramp("up.weight", {2, 32})});
        for (const char* name : {"up.smoothing", "up.scale", "up.bias", "up.k_scale"}) {
            const QString target = box.gguf("m.gguf", {ramp("up.weight", {2, 32}), ramp(name, {32})});
            const bool isKnown = hasWord("up.bias up.k_scale", name);
            QCOMPARE(kindsOf(planned(voice, target).questions), isKnown ? QStringList() : QStringList{"unknown_rule"});
        }
    }

    void unpackingKeepsTheConfigOfARotation() {
        const Sandbox box;
        constexpr auto name = "model.layers.0.mlp.down_proj.weight";
        const QString path =
            box.folder("m", rotatingConfig,
                       {{name, {2, 4}, "F8_E4M3", std::string(8, 0x38)}, filled(name + std::string("_scale"), {1}, 2)});
        const ExportPlan plan = planExport(opened(path), box.path("out"), {.type = types::f32});
        QCOMPARE(kindsOf(plan.questions), {"unknown_rule"});
        const QJsonObject settings = jsonOf(plan.model.config->text())["quantization_config"].toObject();
        QVERIFY(settings.contains("transform_config"));
        QCOMPARE(settings["ignore"][0].toString(), "model.layers.0.mlp.down_proj");
        VERIFY_SAYS(planned(box.safetensors("v.safetensors", {ramp(name, {2, 4})}), path).questions.front().text,
                    "rotated");
    }

    void aLinkToADeltaIsADelta() {
        const Sandbox box;
        box.safetensors("terse/terse.safetensors", {ramp("lm_head.weight", {2, 4})});
        box.write("terse/voice.json", R"({"type": "delta"})");
        box.link("first.safetensors", "terse/terse.safetensors");
        box.link("second.safetensors", "first.safetensors");
        QVERIFY(isDelta(opened(box.path("first.safetensors"))));
        QVERIFY(isDelta(opened(box.path("second.safetensors"))));
    }

    void weightsNeverReplaceDifferences() {
        const Sandbox box;
        const QString weights = box.safetensors("w.safetensors", {ramp("lm_head.weight", {2, 4})});
        const QString delta =
            box.safetensors("d.safetensors", {ramp("lm_head.weight", {2, 4}), filled("delta.voice.marker", {1}, 1)});
        VERIFY_SAYS(planned(weights, delta).errors, "is a delta", "holds weights");
        QVERIFY(isDelta(resultOf(box, planned(delta, delta))));
    }
};

WEIGHTSMITH_TEST(CaveatsTest)
#include "caveats_test.moc"
