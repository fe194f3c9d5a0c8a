#include "core/analysis/known_results.h"
#include "core/analysis/measure_pairs.h"
#include "core/analysis/moved_tokens.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

Pairing paired(const QString& model, const QString& reference) {
    return pairTensors(openedShared(model), openedShared(reference));
}

/// "name status" for each pair.
QStringList outcomesOf(const Pairing& pairing) {
    QStringList outcomes;
    for (const TensorPair& pair : pairing.pairs)
        outcomes << msg("%1 %2", pair.name(), likenessName(comparePair(pair, {}).likeness));
    return outcomes;
}

ErrorStats errorIn(const Pairing& pairing, size_t pair) {
    return comparePair(pairing.pairs.at(pair), {}).error.value_or(ErrorStats());
}

} // namespace

class ComparisonTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesEachTensorAStatus() {
        const Sandbox box;
        const Pairing pairing = paired(
            box.gguf("m.gguf", {ramp("same", {4}), filled("retyped", {4}, 2, "BF16"), filled("moved", {4}, 5),
                                ramp("grown", {5}), ramp("new", {1}), ramp("empty", {0, 3})}),
            box.safetensors("r.safetensors", {ramp("gone", {1}), ramp("same", {4}), filled("retyped", {4}, 2),
                                              filled("moved", {4}, 4), ramp("grown", {4}), ramp("empty", {0, 3})}));
        QCOMPARE(outcomesOf(pairing),
                 (QStringList{"same identical", "retyped identical", "moved different", "grown shape_differs",
                              "new added", "empty identical", "gone missing"}));
        ComparisonTotals totals;
        for (const TensorPair& pair : pairing.pairs)
            totals.add(comparePair(pair, {}));
        QCOMPARE(totals.error.relativeRmse(), 0.25);
        QCOMPARE(totals.error.rmse(), 1.0);
    }

    void aChangeInTheLastValueIsSeen() {
        const Sandbox box;
        Floats values(700000, 1);
        const QString reference = box.gguf("r.gguf", {floats("x", {700000}, values)});
        values.back() = std::nextafter(1.0F, 2.0F);
        const Pairing pairing = paired(box.gguf("m.gguf", {floats("x", {700000}, values)}), reference);
        QCOMPARE(outcomesOf(pairing), QStringList{"x different"});
        QCOMPARE(errorIn(pairing, 0).unequal, 1U);
    }

    void aValueThatTurnedIntoNanIsTheWorst() {
        const Sandbox box;
        const Pairing pairing = paired(box.gguf("m.gguf", {floats("x", {2}, {1, std::nanf("")})}),
                                       box.gguf("r.gguf", {floats("x", {2}, {1, 1})}));
        const PairResult result = comparePair(pairing.pairs[0], {});
        QVERIFY(result.likeness == Likeness::Different && std::isinf(result.badness()));
        VERIFY_SAYS(noteOn(pairing.pairs[0], result), "1 value differs by NaN");
    }

    void tellsRoundingFromChange() {
        const Sandbox box;
        // 1.01 lies between 1.0078125 and 1.015625 in BF16, and nearer to the first.
        const double tenth = 0.1;
        const Pairing pairing = paired(
            box.safetensors("m.safetensors",
                            {filled("nearest", {4}, 1.0078125F, "BF16"), filled("other", {4}, 1.015625F, "BF16"),
                             filled("exact", {4}, 2, "F16"), filled("wide", {1}, 0.1F),
                             filled("overflow", {1}, std::numeric_limits<float>::infinity(), "F16")}),
            box.safetensors("r.safetensors",
                            {filled("nearest", {4}, 1.01F),
                             filled("other", {4}, 1.01F),
                             filled("exact", {4}, 2),
                             {"wide", {1}, "F64", std::string(std::bit_cast<std::array<char, 8>>(tenth).data(), 8)},
                             filled("overflow", {1}, 1e6F)}));
        QStringList rounded;
        for (const TensorPair& pair : pairing.pairs) {
            if (comparePair(pair, {}).likeness == Likeness::Rounded)
                rounded << displayText(pair.name());
        }
        QCOMPARE(rounded, (QStringList{"nearest", "wide"}));
    }

    void aResultIsKnownUntilWhatItRestsOnChanges() {
        const Sandbox box;
        const Model model = opened(box.gguf(
            "m.gguf",
            {ramp("blk.0.attn_q.weight", {8, 1}), ramp("output_norm.weight", {2}), ramp("output.weight", {2, 2})},
            architectureKeys("llama", {{"attention.head_count", 1}})));
        const QString path =
            box.safetensors("r.safetensors", {ramp("model.layers.0.self_attn.q_proj.weight", {8, 1}),
                                              ramp("model.norm.weight", {2}, 1), ramp("lm_head.weight", {2, 2})});
        const ModelPtr reference = openedShared(path);
        KnownResults known;
        const auto recalled = [&](const Model& ours, const ModelPtr& theirs) {
            const Pairing pairing = pairTensors(std::make_shared<Model>(ours), theirs);
            QStringList titles;
            for (const PairResult& result : known.recall(pairing))
                titles << likenessTitle(result.likeness);
            for (const TensorPair& pair : pairing.pairs)
                known.remember(pairing, pair, comparePair(pair, {}));
            return titles.join(' ');
        };
        QCOMPARE(recalled(model, reference), "Waiting Waiting Waiting");
        QCOMPARE(recalled(model, reference), "Different Different Identical");

        Model edited = model;
        edited.tensors[1] =
            changedWithParts(*model.tensors[1], [&](Tensor& norm) { norm.data = reference->tensors[1]->data; });
        QCOMPARE(recalled(edited, reference), "Different Waiting Identical");
        // The order of the queries' rows depends on this key.
        edited.metadata().set("llama.attention.head_count", Value::ofNumber(ValueType::U32, uint32_t{4}));
        QCOMPARE(recalled(edited, reference), "Waiting Identical Identical");
        QCOMPARE(recalled(edited, reference), "Identical Identical Identical");
        QCOMPARE(recalled(model, reference), "Different Different Identical");
        QCOMPARE(recalled(model, openedShared(path)), "Waiting Waiting Waiting");
    }

    void transformsAsACastWould() {
        const Sandbox box;
        const QString gguf = box.gguf("m.gguf", {floats("blk.0.attn_q.weight", {4, 1}, {0, 2, 1, 3})},
                                      architectureKeys("llama", {{"attention.head_count", 1}}));
        const QString folder = box.folder("hf", R"({"model_type": "llama", "num_attention_heads": 1})",
                                          {ramp("model.layers.0.self_attn.q_proj.weight", {4, 1})});
        QCOMPARE(outcomesOf(paired(gguf, folder)), QStringList{"blk.0.attn_q.weight identical"});
        QCOMPARE(outcomesOf(paired(folder, gguf)), QStringList{"model.layers.0.self_attn.q_proj.weight identical"});
    }

    void aLongerVocabularyIsComparedInTheRowsThatAreShared() {
        const Sandbox box;
        const Pairing pairing = paired(box.gguf("m.gguf", {ramp("token_embd.weight", {3, 2}, 1)}),
                                       box.gguf("r.gguf", {ramp("token_embd.weight", {2, 2})}));
        QCOMPARE(outcomesOf(pairing), QStringList{"token_embd.weight shape_differs"});
        QVERIFY(errorIn(pairing, 0).finite == 4 && errorIn(pairing, 0).rmse() == 1);
    }

    void whatCannotBeDecodedIsComparedAsBytesOrNotAtAll() {
        const Sandbox box;
        const auto file = [&](const QString& name, char last) {
            return box.safetensors(name,
                                   {{"a", {1}, "C64", std::string(8, 1)}, {"b", {1}, "C64", std::string(7, 1) + last}});
        };
        QCOMPARE(outcomesOf(paired(file("m.safetensors", 1), file("r.safetensors", 2))),
                 (QStringList{"a identical", "b different"}));
        QCOMPARE(outcomesOf(paired(box.path("m.safetensors"), box.gguf("r.gguf", {ramp("a", {1})}))),
                 (QStringList{"a not_compared", "b added"}));
    }

    void anNvfp4WeightIsComparedWithItsScale() {
        const Sandbox box;
        const auto file = [&](const QString& name, float scale) {
            return box.gguf(name, {quantized("x.weight", {2, 64}, "NVFP4"), filled("x.scale", {1}, scale)});
        };
        const Pairing pairing = paired(file("m.gguf", 3), file("r.gguf", 2));
        QCOMPARE(outcomesOf(pairing), QStringList{"x.weight different"});
        QCOMPARE(errorIn(pairing, 0).relativeRmse(), 0.5);
    }

    void listsTheTokensThatMovedMost() {
        const Sandbox box;
        const GgufKeys keys{tokensKey({"a", "▁the", "c", "<0x0A>"})};
        // The head is new, so it is measured against the embeddings that it took over from.
        const Pairing pairing = paired(box.gguf("m.gguf",
                                                {filled("token_embd.weight", {4, 2}, 1),
                                                 floats("output.weight", {4, 2}, {1, 1, 4, 5, 1, 1, 2, 1})},
                                                keys),
                                       box.gguf("r.gguf", {filled("token_embd.weight", {4, 2}, 1)}));
        QCOMPARE(outcomesOf(pairing), (QStringList{"token_embd.weight identical", "output.weight added"}));
        const std::vector<MovedToken> tokens = movedTokens(pairing, pairing.pairs[1], 10, {});
        QCOMPARE(tokens.size(), 2U);
        QVERIFY(tokens[0].id == 1 && tokens[0].distance == 5 && tokens[0].text == " the");
        QVERIFY(tokens[1].id == 3 && tokens[1].distance == 1 && tokens[1].text == "<0x0A>");
    }
};

WEIGHTSMITH_TEST(ComparisonTest)
#include "comparison_test.moc"
