#include "core/edit/tensors/add_remove.h"
#include "core/voices/extract.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

constexpr auto inputSide = "model.embed_tokens.weight";
constexpr auto outputSide = "lm_head.weight";

/// 0 for a side that is not stored.
QString decoderFolder(const Sandbox& box, const QString& name, const std::string& config, float embeddings,
                      float head) {
    RawTensors tensors{filled("model.layers.0.mlp.up_proj.weight", {4, 4}, 9)};
    if (embeddings != 0)
        tensors.push_back(filled(inputSide, {2, 4}, embeddings));
    if (head != 0)
        tensors.push_back(filled(outputSide, {2, 4}, head));
    return box.folder(name, config, tensors);
}

constexpr auto tiedLlama = R"({"model_type": "llama", "tie_word_embeddings": true})";
constexpr auto untiedLlama = R"({"model_type": "llama", "tie_word_embeddings": false})";

QString extracted(const Sandbox& box, const QString& model, const Extraction& extraction) {
    runExport(planVoiceFile(extractVoice(openedShared(model), extraction), box.path("voice.safetensors")), {});
    return box.path("voice.safetensors");
}

QString headOfSevens(const Sandbox& box) {
    return box.safetensors("head.safetensors", {filled(outputSide, {2, 4}, 7)});
}

bool saysUntied(const Model& model) {
    return jsonOf(model.config->text())["tie_word_embeddings"] == false;
}

} // namespace

class TyingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anUntiedModelsEmbeddingsGoToTheEmbeddings() {
        const Sandbox box;
        const QString base = decoderFolder(box, "base", untiedLlama, 1, 2);
        const QString tuned = decoderFolder(box, "tuned", untiedLlama, 3, 5);
        for (const ModelPtr& subtracted : {ModelPtr(), openedShared(base)}) {
            const CastPlan plan = planned(extracted(box, tuned, {{inputSide}, subtracted}), base);
            QVERIFY(plan.questions.empty());
            const Model result = resultOf(box, plan);
            QCOMPARE(valuesOf(result, inputSide), Floats(8, 3));
            QCOMPARE(valuesOf(result, outputSide), Floats(8, 2));
        }
    }

    void aTiedModelsEmbeddingsGoToTheHead() {
        const Sandbox box;
        const QString target = decoderFolder(box, "target", untiedLlama, 1, 2);
        const QString tuned = decoderFolder(box, "tuned", tiedLlama, 5, 0);
        for (const ModelPtr& subtracted : {ModelPtr(), openedShared(target)}) {
            const CastPlan plan = planned(extracted(box, tuned, {{}, subtracted}), target);
            QVERIFY(plan.questions.empty());
            const Model result = resultOf(box, plan);
            QCOMPARE(valuesOf(result, inputSide), Floats(8, 1));
            QCOMPARE(valuesOf(result, outputSide), Floats(8, 5));
        }
    }

    void aDeltaOfEmbeddingsThatDoesNotSayAsks() {
        const Sandbox box;
        const QString delta =
            box.safetensors("d.safetensors", {filled(inputSide, {2, 4}, 1), filled("delta.voice.marker", {1}, 1)});
        const QString untied = decoderFolder(box, "untied", untiedLlama, 1, 2);
        QCOMPARE(kindsOf(planned(delta, untied).questions), {"unknown_rule"});
        QVERIFY(planned(delta, untied, {.onto = inputSide}).questions.empty());
        QVERIFY(planned(delta, untied, {.onto = outputSide}).questions.empty());
        QVERIFY(planned(delta, decoderFolder(box, "tied", tiedLlama, 1, 0)).questions.empty());
    }

    void aModelMayStoreOnlyItsHead() {
        const Sandbox box;
        const QString target = decoderFolder(box, "m", tiedLlama, 0, 2);
        const CastPlan plan = planned(headOfSevens(box), target);
        VERIFY_SAYS(plan.notices, "changes the input side too");
        const Model shared = resultOf(box, plan);
        QVERIFY(!saysUntied(shared) && !shared.find(inputSide));
        QCOMPARE(valuesOf(shared, outputSide), Floats(8, 7));

        const Model spoken = resultOf(box, planned(headOfSevens(box), target, {.speak = true}));
        QVERIFY(saysUntied(spoken));
        QCOMPARE(valuesOf(spoken, inputSide), Floats(8, 2));
        QCOMPARE(valuesOf(spoken, outputSide), Floats(8, 7));

        const QString other = decoderFolder(box, "other", untiedLlama, 3, 5);
        QCOMPARE(valuesOf(resultOf(box, planned(other, target, {.tensors = {inputSide}})), outputSide), Floats(8, 3));
        const Model whole = resultOf(box, planned(other, target, {.tensors = {"*"}, .speak = true}));
        QVERIFY(saysUntied(whole));
        QCOMPARE(valuesOf(whole, inputSide), Floats(8, 3));
        QCOMPARE(valuesOf(whole, outputSide), Floats(8, 5));
    }

    void aStoredCopyOfATiedHeadIsUntiedWhenEitherSideChanges() {
        const Sandbox box;
        const QString target = decoderFolder(box, "m", R"({"model_type": "gemma2"})", 2, 2);
        QVERIFY(saysUntied(resultOf(box, planned(headOfSevens(box), target))));
        QVERIFY(saysUntied(resultOf(box, planned(headOfSevens(box), target, {.onto = inputSide}))));
        const QString layer =
            box.safetensors("l.safetensors", {filled("model.layers.0.mlp.up_proj.weight", {4, 4}, 1)});
        QVERIFY(!saysUntied(resultOf(box, planned(layer, target))));
    }

    void theDeltaOfATiedModelReachesBothStoredSides() {
        const Sandbox box;
        const QString base = decoderFolder(box, "base", tiedLlama, 2, 2);
        const QString lone = extracted(box, decoderFolder(box, "tuned", tiedLlama, 5, 5), {{}, openedShared(base)});
        const Model result = resultOf(box, planned(lone, base));
        QCOMPARE(valuesOf(result, inputSide) + valuesOf(result, outputSide), Floats(16, 5));
        QCOMPARE(valuesOf(resultOf(box, planned(lone, base, {.speak = true})), inputSide), Floats(8, 2));

        const QString pack = extracted(box, decoderFolder(box, "one", tiedLlama, 5, 0), {{"*"}, openedShared(base)});
        const Model untied = resultOf(box, planned(pack, decoderFolder(box, "untied", untiedLlama, 1, 4)));
        QCOMPARE(valuesOf(untied, inputSide) + valuesOf(untied, outputSide), Floats(8, 4) + Floats(8, 7));
    }

    void speakWithoutAHeadChangesNothingAboutTying() {
        const Sandbox box;
        const QString untied = decoderFolder(box, "untied", untiedLlama, 3, 5);
        const Model same = resultOf(
            box, planned(untied, decoderFolder(box, "m", untiedLlama, 1, 2), {.tensors = {inputSide}, .speak = true}));
        QCOMPARE(valuesOf(same, outputSide), Floats(8, 2));
        const Model shared = resultOf(
            box, planned(untied, decoderFolder(box, "h", tiedLlama, 0, 2), {.tensors = {"model.*"}, .speak = true}));
        QVERIFY(!saysUntied(shared) && !shared.find(inputSide));
    }

    void speakWritesTheHeadThatTheLoaderLooksFor() {
        const Sandbox box;
        const QString target =
            box.folder("m", R"({"model_type": "biogpt"})", {filled("biogpt.embed_tokens.weight", {2, 4}, 1)});
        const Model result = resultOf(box, planned(headOfSevens(box), target, {.speak = true}));
        QCOMPARE(valuesOf(result, "output_projection.weight"), Floats(8, 7));
        QCOMPARE(planned(headOfSevens(box), result.path).rows.front().target, "output_projection.weight");
    }

    void speakIsRefusedOrAskedWhereTheResultMayNotLoad() {
        const Sandbox box;
        for (const std::string type : {"bart", "marian", "m2m_100", "t5"}) {
            const QString target = box.folder(QString::fromStdString(type), "{\"model_type\": \"" + type + "\"}",
                                              {filled("model.shared.weight", {2, 4}, 1)});
            VERIFY_SAYS(planned(headOfSevens(box), target, {.speak = true}).errors, "speak is refused");
            const Edit added = makeEdit(opened(target), [&](Draft& draft) {
                addTensors(draft, opened(headOfSevens(box)), {{outputSide, outputSide}});
            });
            QCOMPARE(kindsOf(added.questions), {"unloadable"});
        }
        const QString unknown =
            decoderFolder(box, "new", R"({"model_type": "novel", "tie_word_embeddings": true})", 1, 0);
        QCOMPARE(kindsOf(planned(headOfSevens(box), unknown, {.speak = true}).questions), {"unloadable"});
    }
};

WEIGHTSMITH_TEST(TyingTest)
#include "tying_test.moc"
