#include "core/edit/cast/cast_chain.h"
#include "core/edit/encode/retype.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

constexpr auto upWeight = "blk.0.ffn_up.weight";
constexpr float weightSize = 0.02F;

struct Promotion {
    std::string target;
    float share = 0; ///< of the weights' size that the delta has
    std::string expected;
};

QString deltaFile(const Sandbox& box, const Dimensions& shape, const Floats& values) {
    return box.safetensors("delta.safetensors",
                           {floats(upWeight, shape, values), filled("delta.voice.marker", {1}, 1)});
}

QString modelIn(const Sandbox& box, const std::string& type, const Dimensions& shape, const QString& name = "m.gguf") {
    const Floats weights = bellNoise(shape[0] * shape[1], weightSize);
    return exported(opened(box.gguf("source.gguf", {floats(upWeight, shape, weights)})), box.path(name),
                    {.type = findType(type)})
        .path;
}

/// From every value of the written file.
double survivalIn(const Model& result, const QString& target, const Floats& delta) {
    const Floats before = valuesOf(opened(target), upWeight);
    const Floats after = valuesOf(result, upWeight);
    double kept = 0;
    double meant = 0;
    for (qsizetype at = 0; at < delta.size(); ++at) {
        kept += static_cast<double>(after[at] - before[at]) * delta[at];
        meant += static_cast<double>(delta[at]) * delta[at];
    }
    return kept / meant;
}

} // namespace

class SurvivalTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theAutomaticTypeKeepsTheDelta_data() {
        addRows<Promotion>({{"Q4_K", {"Q4_K", 0.01F, "Q6_K"}},
                            // Q6_K would find the old grid within its own.
                            {"Q4_0", {"Q4_0", 0.01F, "Q8_0"}},
                            {"Q5_K", {"Q5_K", 0.005F, "Q8_0"}},
                            {"Q6_K", {"Q6_K", 0.003F, "Q8_0"}},
                            {"Q8_0", {"Q8_0", 0.001F, "F16"}},
                            {"BF16", {"BF16", 0.0005F, "F16"}},
                            {"F16", {"F16", 0.00001F, "F32"}},
                            {"a large delta", {"Q4_K", 0.5F, "Q4_K"}}});
    }

    void theAutomaticTypeKeepsTheDelta() {
        QFETCH(Promotion, row);
        const Sandbox box;
        const Dimensions shape{256, 256};
        const Floats delta = bellNoise(shape[0] * shape[1], weightSize * row.share, 2);
        const QString target = modelIn(box, row.target, shape);
        const CastPlan plan = planned(deltaFile(box, shape, delta), target);
        const Model result = resultOf(box, plan);
        QCOMPARE(typeOf(result, upWeight).toStdString(), row.expected);
        const double survival = survivalIn(result, target, delta);
        QVERIFY2(survival > 0.9, qPrintable(QString::number(survival)));
        QVERIFY(std::abs(plan.rows.front().survival.value_or(0) - survival) < 0.01);
        QCOMPARE(plan.notices.join(' ').contains("would survive"), row.expected != row.target);
    }

    void saysWhatTheWiderTypeCosts() {
        const Sandbox box;
        const CastPlan plan =
            planned(deltaFile(box, {64, 256}, bellNoise(64 * 256, 0.0006F, 2)),
                    modelIn(box, "Q4_K", {64, 256})); // A block of 256 values takes 210 bytes in place of 144.
        VERIFY_SAYS(plan.notices, "would survive in Q4_K", "Q6_K is used", formatBytes(64 * (210 - 144)));
    }

    void aNamedTypeStandsWithANotice() {
        const Sandbox box;
        const Floats delta = bellNoise(64 * 256, 0.0002F, 2);
        const QString target = modelIn(box, "Q4_K", {64, 256});
        for (const char* asked : {"Q4_K", "target"}) {
            const CastPlan plan =
                planned(deltaFile(box, {64, 256}, delta), target, {.type = TypeRequest::parse(asked)});
            const Model result = resultOf(box, plan);
            QCOMPARE(typeOf(result, upWeight), "Q4_K");
            QVERIFY(std::abs(plan.rows.front().survival.value_or(1) - survivalIn(result, target, delta)) < 0.001);
            VERIFY_SAYS(plan.notices, "of the change survives in Q4_K");
        }
    }

    void aWeakBlendIsAChangeToo() {
        const Sandbox box;
        const QString target = modelIn(box, "Q4_K", {64, 256});
        const QString voice = box.gguf("v.gguf", {floats(upWeight, {64, 256}, bellNoise(64 * 256, weightSize, 3))});
        QCOMPARE(typeOf(resultOf(box, planned(voice, target, {.strength = 0.01})), upWeight), "Q6_K");
        const CastPlan whole = planned(voice, target);
        QVERIFY(!whole.rows.front().isBlend && !whole.rows.front().survival);
    }

    void findsAChangeThatASpreadSampleMisses() {
        const Sandbox box;
        const Dimensions shape{8192, 256};
        const QString target = modelIn(box, "Q8_0", shape);
        // One row in eight is sampled, so most of these are not.
        for (const qsizetype row : {3, 4000, 8190}) {
            Floats delta(shape[0] * shape[1]);
            std::ranges::copy(bellNoise(256, 0.00001F, 2), delta.begin() + row * 256);
            const CastPlan plan = planned(deltaFile(box, shape, delta), target);
            QVERIFY(plan.rows.front().type->bitsPerWeight() >= 16);
            QVERIFY(plan.rows.front().survival.value_or(0) > 0.9);
        }
    }

    void noChangeHasNoSurvival() {
        const Sandbox box;
        const CastPlan plan = planned(deltaFile(box, {4, 256}, Floats(1024)), modelIn(box, "Q4_K", {4, 256}));
        QVERIFY(plan.rows.front().isBlend && !plan.rows.front().survival);
        QCOMPARE(plan.rows.front().type->name, "Q4_K");
    }

    void aSecondDeltaKeepsTheFirstsType() {
        const Sandbox box;
        const Floats delta = bellNoise(256 * 256, 0.0002F, 2);
        const QString voice = deltaFile(box, {256, 256}, delta);
        const QString target = modelIn(box, "Q4_K", {256, 256});
        CastPlan plan = planned(voice, target);
        fuseFurther(plan, openedShared(voice), 1, {});
        QCOMPARE(plan.rows.size(), 2);
        const Model result = resultOf(box, plan);
        QCOMPARE(typeOf(result, upWeight), "Q6_K");
        QVERIFY(std::abs(survivalIn(result, target, delta) - 2) < 0.1);
    }

    void theSumOfSeveralDeltasSurvivesToo() {
        const Sandbox box;
        const Floats delta = bellNoise(64 * 256, weightSize / 2, 2);
        const QString voice = deltaFile(box, {64, 256}, delta);
        const QString target = modelIn(box, "Q4_K", {64, 256});
        CastPlan plan = planned(voice, target);
        QCOMPARE(plan.rows.front().type->name, "Q4_K");
        fuseFurther(plan, openedShared(voice), -0.98, {});
        QVERIFY(survivalIn(resultOf(box, plan), target, delta) > 0.9 * 0.02);
    }

    void aLargeSecondDeltaDoesNotNarrowAHead() {
        const Sandbox box;
        const auto headDelta = [&](const QString& name, float size) {
            return box.safetensors(name, {floats("lm_head.weight", {8, 256}, bellNoise(2048, size, 2)),
                                          filled("delta.voice.marker", {1}, 1)});
        };
        const QString source =
            box.gguf("source.gguf", {floats("output.weight", {8, 256}, bellNoise(2048, weightSize))});
        const QString target = exported(opened(source), box.path("m.gguf"), {.type = types::q8Zero}).path;
        CastPlan plan = planned(headDelta("small.safetensors", 0.00002F), target);
        fuseFurther(plan, openedShared(headDelta("large.safetensors", 0.01F)), 1, {});
        QCOMPARE(typeOf(*plan.result, "output.weight"), "F16");
    }

    void eachExpertCountsByItself() {
        const Sandbox box;
        constexpr auto stack = "blk.0.ffn_up_exps.weight";
        const QString source = box.gguf("source.gguf", {floats(stack, {2, 32, 256}, bellNoise(16384, weightSize))},
                                        architectureKeys("qwen3moe"));
        const QString target = exported(opened(source), box.path("m.gguf"), {.type = findType("Q4_K")}).path;
        const QString delta = box.safetensors(
            "d.safetensors",
            {floats("model.layers.0.mlp.experts.0.up_proj.weight", {32, 256}, bellNoise(8192, 0.01F, 2)),
             floats("model.layers.0.mlp.experts.1.up_proj.weight", {32, 256}, bellNoise(8192, 0.0002F, 3)),
             filled("delta.voice.marker", {1}, 1)});
        const CastPlan named = planned(delta, target, {.type = TypeRequest::parse("target")});
        QVERIFY(named.rows[0].survival.value_or(0) > 0.9 && named.rows[1].survival.value_or(1) < 0.1);
        VERIFY_SAYS(named.notices, "of the change survives in Q4_K");
        QVERIFY(planned(delta, target).rows[1].survival.value_or(0) > 0.9);
    }

    void aLaterEncodingSaysThatItErasesThePendingChange() {
        const Sandbox box;
        const CastPlan plan =
            planned(deltaFile(box, {64, 256}, bellNoise(64 * 256, 0.0002F, 2)), modelIn(box, "Q4_K", {64, 256}));
        const Type type = findType("Q4_K");
        VERIFY_SAYS(makeEdit(*plan.result, [&](Draft& draft) { changeType(draft, {upWeight}, type); }).notices,
                    "of the change survives in Q4_K");
        VERIFY_SAYS(planExport(*plan.result, box.path("out.gguf"), {.type = type}).notices,
                    "of the change survives in Q4_K");
    }
};

WEIGHTSMITH_TEST(SurvivalTest)
#include "survival_test.moc"
