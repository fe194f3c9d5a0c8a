#include "core/edit/cast/voice.h"
#include "core/export/export.h"
#include "tests/support/packable.h"
#include "tests/support/packed_examples.h"

using namespace ws;
using namespace ws::test;

namespace {

const std::string packedQueries = "model.layers.0.self_attn.q_proj.weight";
const std::string packedKeys = "model.layers.0.self_attn.k_proj.weight";
const CastOptions asTheTarget{.type = {TypeRequest::Kind::Target}};

Model packedLlama(const Sandbox& box, const QString& scheme) {
    return packedAs(box, "packed", packingOf(withNoise(wholeDecoder()).write(box), scheme.toStdString()));
}

QString deltaOfQueries(const Sandbox& box, const Floats& delta) {
    return box.safetensors("delta.safetensors",
                           {floats(packedQueries, {32, 32}, delta), filled(std::string(deltaMarkerName), {1}, 1)});
}

void addSchemes() {
    addRows<QString>({{"FP8", "FP8"}, {"NVFP4", "NVFP4"}, {"MXFP4", "MXFP4"}, {"INT4", "INT4_G32"}});
}

} // namespace

class CastPackedTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFusedWeightStaysPackedAndItsSurvivalIsThatOfTheFile_data() { addSchemes(); }
    void aFusedWeightStaysPackedAndItsSurvivalIsThatOfTheFile() {
        QFETCH(QString, row);
        const Sandbox box;
        const Model target = packedLlama(box, row);
        for (const float size : {1e-5F, 0.01F, 2.0F}) {
            const Floats delta = bellNoise(1024, size, 77);
            const CastPlan plan = planned(deltaOfQueries(box, delta), box.path("packed"), asTheTarget);
            const Model result = resultOf(box, plan);
            QCOMPARE(plan.rows.front().type, target.find(packedQueries)->storedType());
            QCOMPARE(result.find(packedQueries)->storedType(), plan.rows.front().type);
            QCOMPARE(result.config->text(), target.config->text());
            const Floats before = valuesOf(target, packedQueries);
            const Floats after = valuesOf(result, packedQueries);
            double kept = 0;
            double meant = 0;
            for (qsizetype at = 0; at < delta.size(); ++at) {
                kept += (after[at] - before[at]) * delta[at];
                meant += delta[at] * delta[at];
            }
            QVERIFY(std::abs(plan.rows.front().survival.value_or(-9) - kept / meant) < 0.02);
            QCOMPARE(plan.notices.join(' ').contains("of the change survives"), kept / meant < 0.9);
            for (const TensorPtr& part : unfolded(target.tensors)) {
                if (!part->name.starts_with(packedQueries) && size < 1)
                    QVERIFY2(partOf(result, part->name) == partOf(target, part->name), part->name.c_str());
            }
        }
    }

    void largerValuesMoveTheGlobalScaleOfTheWholeSet() {
        const Sandbox box;
        const Model target = packedLlama(box, "NVFP4");
        const Floats voice = bellNoise(1024, 0.5F, 5);
        const Model result =
            resultOf(box, planned(box.safetensors("v.safetensors", {floats(packedQueries, {32, 32}, voice)}),
                                  box.path("packed"), asTheTarget));
        QVERIFY(errorBetween(valuesOf(result, packedQueries), voice) < 0.1);
        QCOMPARE(valuesOf(result, packedKeys), valuesOf(target, packedKeys));
        QVERIFY(partOf(result, packedKeys + "_global_scale") == partOf(result, packedQueries + "_global_scale"));
        QVERIFY(partOf(result, packedKeys + "_global_scale") != partOf(target, packedKeys + "_global_scale"));
        const CastPlan ruinous = planned(deltaOfQueries(box, bellNoise(1024, 1e4F)), box.path("packed"), asTheTarget);
        VERIFY_SAYS(errorOf([&] { runExport(planExport(*ruinous.result, box.path("ruined")), {}); }), "q_proj",
                    "cannot stay packed");
    }

    void unaskedAStoredWeightIsUnpackedAndAPendingOneIsNot() {
        const Sandbox box;
        packedLlama(box, "FP8");
        const QString delta = deltaOfQueries(box, bellNoise(1024, 0.01F, 77));
        const CastPlan stored = planned(delta, box.path("packed"));
        QCOMPARE(stored.rows.front().type, types::bf16);
        VERIFY_SAYS(stored.notices, "FP8 becomes BF16", "vLLM joins");

        const ModelPtr pending = packingOf(box.path("m"), "FP8").edit.result;
        const CastPlan plan = planCast(CastInputs::load(openedShared(delta), pending), {});
        QCOMPARE(resultOf(box, plan).find(packedQueries)->storedType()->name, "FP8");
    }

    void otherWritersLayoutsStayPackedIfWeHaveTheirEncoder_data() { addRows(packedExamples()); }
    void otherWritersLayoutsStayPackedIfWeHaveTheirEncoder() {
        QFETCH(PackedExample, row);
        const Sandbox box;
        const QString path = box.folder("m", row.config, row.parts);
        const Model target = opened(path);
        const Tensor& weight = *target.tensors.front();
        const Floats voice = bellNoise(weight.data.elements(), 3);
        const CastPlan plan = planned(box.safetensors("v.safetensors", {floats(weight.name, weight.data.shape, voice)}),
                                      path, asTheTarget);
        const Model result = resultOf(box, plan);
        const bool staysPacked =
            QStringList{"NVFP4", "ModelOpt", "MXFP4", "FP8", "block FP8", "INT4"}.contains(QTest::currentDataTag());
        QCOMPARE(result.hasPackedWeights(), staysPacked);
        QVERIFY(errorBetween(valuesOf(result, weight.name), voice) < 0.13);
        if (staysPacked)
            QCOMPARE(namesOf(Model{.tensors = unfolded(result.tensors)}),
                     namesOf(Model{.tensors = unfolded(target.tensors)}));
        else
            VERIFY_SAYS(plan.notices, "of this layout");
    }
};

WEIGHTSMITH_TEST(CastPackedTest)
#include "cast_packed_test.moc"
