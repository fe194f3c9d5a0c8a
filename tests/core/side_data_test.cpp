#include "core/analysis/measure_pairs.h"
#include "core/analysis/type_trials.h"
#include "core/edit/encode/retype.h"
#include "core/edit/tensors/add_remove.h"
#include "core/edit/tensors/rename.h"
#include "core/edit/tensors/shards.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

QString scaledHead(const Sandbox& box, const RawTensor& head, float inputScale = 3, const QString& name = "m.gguf") {
    return box.gguf(name,
                    {ramp("token_embd.weight", {2, 64}), head, filled("blk.0.attn_norm.weight", {64}, 1),
                     filled("output.scale", {1}, 0.5F), filled("output.input_scale", {1}, inputScale)},
                    runnableKeys());
}

} // namespace

class SideDataTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aScaleBesideAnyTypeIsPartOfTheValues() {
        const Sandbox box;
        for (const char* type : {"F32", "F16", "BF16"}) {
            const Model model = opened(scaledHead(box, filled("output.weight", {2, 64}, 8, type)));
            QCOMPARE(model.tensors.size(), 3);
            QCOMPARE(valuesOf(model.find("output.weight")->values()), Floats(128, 4));
            for (const char* name : {"head.npy", "head.safetensors"}) {
                const Model head = exported(model, box.path(name), {.tensors = {"output.weight"}});
                QCOMPARE(head.tensors.size(), 1);
                QCOMPARE(valuesOf(head.tensors.front()->data), Floats(128, 4));
            }
        }
    }

    void aCopyHasTheSameBytes() {
        const Sandbox box;
        exported(opened(scaledHead(box, quantized("output.weight", {2, 64}, "Q8_0"))), box.path("copy.gguf"));
        QCOMPARE(box.read("copy.gguf"), box.read("m.gguf"));
    }

    void newValuesLeaveNoScaleBehind() {
        const Sandbox box;
        const QString voice = box.safetensors("v.safetensors", {filled("lm_head.weight", {2, 64}, 127)});
        const QStringList plain{"token_embd.weight", "output.weight", "blk.0.attn_norm.weight"};
        for (const RawTensor& head :
             {filled("output.weight", {2, 64}, 8, "F16"), quantized("output.weight", {2, 64}, "NVFP4")}) {
            const QString target = scaledHead(box, head);
            const CastPlan plan = planned(voice, target);
            QVERIFY(plan.questions.empty());
            const Model cast = resultOf(box, plan);
            QCOMPARE(namesOf(cast), plain);
            QCOMPARE(valuesOf(cast, "output.weight"), Floats(128, 127));

            const Model model = opened(target);
            const Edit retyped =
                makeEdit(model, [](Draft& draft) { changeType(draft, {"output.weight"}, types::f32); });
            for (const Model& result : {exported(*retyped.result, box.path("retyped.gguf")),
                                        exported(model, box.path("converted.gguf"), {.type = types::f32})}) {
                QCOMPARE(namesOf(result), plain);
                QCOMPARE(valuesOf(result, "output.weight"), valuesOf(model.find("output.weight")->values()));
            }
        }
    }

    void theInputScaleStaysWithItsType() {
        const Sandbox box;
        const QString voice = box.safetensors("v.safetensors", {ramp("lm_head.weight", {2, 64})});
        const QString target = scaledHead(box, quantized("output.weight", {2, 64}, "NVFP4"));
        const Model result = resultOf(box, planned(voice, target, {.type = TypeRequest::parse("target")}));
        QCOMPARE(namesOf(result), namesOf(opened(target)));
        QCOMPARE(valuesOf(result, "output.input_scale"), Floats{3});
    }

    void aScaleIsFoldedIntoTheValuesWhereItHasNoPlace() {
        const Sandbox box;
        const QString voice =
            box.gguf("v.gguf", {filled("output.weight", {2, 64}, 254, "F16"), filled("output.scale", {1}, 0.5F)});
        const QString target = box.gguf("m.gguf", {filled("output.weight", {2, 64}, 0, "F16")}, runnableKeys());
        const Model result = resultOf(box, planned(voice, target, {.type = TypeRequest::parse("F16")}));
        QCOMPARE(namesOf(result), {"output.weight"});
        QCOMPARE(valuesOf(result, "output.weight"), Floats(128, 127));
    }

    void aSideTensorCanStillBeNamed() {
        const Sandbox box;
        const Model model = opened(scaledHead(box, filled("output.weight", {2, 64}, 8)));
        const Edit removed = makeEdit(model, [](Draft& draft) { removeTensors(draft, {"*.input_scale"}); });
        QVERIFY(removed.questions.empty());
        QCOMPARE(namesOf(*removed.result).size(), 4);
        const Edit renamed = makeEdit(model, [](Draft& draft) { renameTensors(draft, {{"output.scale", "other"}}); });
        QCOMPARE(kindsOf(renamed.questions), {"unloadable"});
        QCOMPARE(valuesOf(exported(model, box.path("s.npy"), {.tensors = {"output.scale"}}).tensors.front()->data),
                 Floats{0.5F});
        const Model both = exported(model, box.path("both.npy"), {.tensors = {"output.weight", "output.scale"}});
        QCOMPARE(valuesOf(both.tensors.front()->data), Floats(128, 4));
    }

    void sideTensorsStayInTheirWeightsShard() {
        const Sandbox box;
        const Model model = opened(scaledHead(box, filled("output.weight", {2, 64}, 8)));
        const Edit split = makeEdit(model, [](Draft& draft) { splitIntoShards(draft, 1200); });
        const Model result = exported(*split.result, box.path("parts.gguf"));
        QVERIFY(result.shards.size() > 1 && result.problems.empty());
        const TensorPtr head = result.find("output.weight");
        QCOMPARE(head->side.scale->shard, head->shard);
        QCOMPARE(valuesOf(head->values()), Floats(128, 4));
    }

    void aLearnedScaleIsNoPartOfItsWeight() {
        const Sandbox box;
        const Model model = opened(box.gguf(
            "m.gguf", {ramp("blk.0.ffn_down_exps.weight", {2, 1, 32}), ramp("blk.0.ffn_down_exps.scale", {2}, 5)},
            runnableKeys("gemma4")));
        const Model result = exported(model, box.path("out.gguf"), {.type = types::f16, .keepsVectors = true});
        QCOMPARE(valuesOf(result, "blk.0.ffn_down_exps.weight"), sequence(64));
        QCOMPARE(valuesOf(result, "blk.0.ffn_down_exps.scale"), sequence(2, 5));

        const Model back = exported(exported(model, box.path("plain.safetensors")), box.path("back.gguf"));
        QCOMPARE(valuesOf(back.find("blk.0.ffn_down_exps.weight")->values()), sequence(64));
    }

    void inputScalesAreCompared() {
        const Sandbox box;
        const RawTensor head = filled("output.weight", {2, 64}, 8);
        const Pairing pairing =
            pairTensors(openedShared(scaledHead(box, head)), openedShared(scaledHead(box, head, 7, "other.gguf")));
        QStringList different;
        for (const TensorPair& pair : pairing.pairs) {
            if (comparePair(pair, {}).likeness != Likeness::Identical)
                different << displayText(pair.name());
        }
        QCOMPARE(different, {"output.input_scale"});
    }

    void aTrialMeasuresWhatAnExportWrites() {
        const Sandbox box;
        const Floats small = bellNoise(256, 0.001F);
        const Model model = opened(box.gguf(
            "m.gguf", {floats("blk.0.attn_q.weight", {4, 64}, small), floats("blk.0.other.weight", {4, 64}, small)},
            architectureKeys("llama")));
        const Model result = exported(model, box.path("out.gguf"), {.type = types::nvfp4});
        QCOMPARE(namesOf(result).filter(".scale"), {"blk.0.attn_q.scale"});
        for (const TensorPtr& tensor : model.tensors) {
            const TensorPtr written = result.find(tensor->name);
            const TypeTrial trial = tryTypes(tensor->data, {types::nvfp4}, Extent::Whole, Detail::Figures, {},
                                             tensorScaleFor(gguf::ScaleRules(model), tensor->name))
                                        .front();
            QCOMPARE(trial.bytes, written->storedSize());
            QCOMPARE(trial.error.rmse(),
                     measureError(written->values(), tensor->data, Extent::Whole, Detail::Figures, {}).rmse());
        }
    }
};

WEIGHTSMITH_TEST(SideDataTest)
#include "side_data_test.moc"
