#include "tests/cli/program.h"

#include <QJsonArray>

#include <cmath>

using namespace ws;
using namespace ws::test;

class FiguresTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void statsGivesFiguresAndErrors() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("ramp", {2, 32}), floats("bad", {2}, {std::nanf(""), std::nanf("")}),
                            quantized("q", {1, 32}, "Q4_0")});
        const Program::Ending ending = run(box, "stats m.gguf --as q4_0 --as bf16 --json");
        QCOMPARE(ending.code, 0);
        const QJsonValue tensors = ending.json()["tensors"];
        QVERIFY(tensors[0]["min"] == 0 && tensors[0]["max"] == 63 && tensors[0]["mean"] == 31.5 &&
                tensors[0]["zeros"] == 1);
        QCOMPARE(tensors[0]["std"].toDouble(), std::sqrt((64.0 * 64 - 1) / 12));
        QVERIFY(tensors[0]["as"]["BF16"]["rmse"] == 0 && tensors[0]["as"]["Q4_0"]["bytes"] == 36);
        QVERIFY(tensors[0]["as"]["Q4_0"]["rmse"].toDouble() > 1);
        QVERIFY(tensors[1]["nan"] == 2 && tensors[1]["mean"].isNull() && tensors[1]["as"]["Q4_0"]["rmse"].isNull());
        // Encoding it again changes nothing, and that zero is not its error.
        QVERIFY(tensors[2]["as"]["Q4_0"]["rmse"].isNull());
        VERIFY_SAYS(ending.err, "cannot reveal its own error");
        VERIFY_SAYS(run(box, "stats m.gguf --tensor ramp --as all").out, "31.5", "IQ4_NL", "SNR");
    }

    void statsRefusesWhatItCannotDo() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("x", {256})});
        for (const auto& [flags, cause] :
             {std::pair{"--tensor nope", "nope"}, {"--as IQ2_S", "IQ2_S"}, {"--as Q9", "Q9"}}) {
            const Program::Ending ending = run(box, QString("stats m.gguf ") + flags);
            QCOMPARE(ending.code, 2);
            VERIFY_SAYS(ending.err, cause);
        }
    }

    void compareSaysByItsExitCodeWhetherAnythingDiffers() {
        const Sandbox box;
        box.gguf("m.gguf", {filled("output.weight", {2, 2}, 5), ramp("output_norm.weight", {2})},
                 {tokensKey({"yes", "no"})});
        box.safetensors("r.safetensors", {filled("lm_head.weight", {2, 2}, 4), ramp("model.norm.weight", {2})});
        QCOMPARE(run(box, "compare m.gguf m.gguf").code, 0);
        QCOMPARE(run(box, "compare m.gguf r.safetensors --tensor output_norm").code, 0);
        QCOMPARE(run(box, "compare m.gguf absent.gguf").code, 2);
        QCOMPARE(run(box, "compare m.gguf r.safetensors --tensor nope").code, 2);
        VERIFY_SAYS(run(box, "compare m.gguf r.safetensors").out, "25%", "“yes”", "not output quality");

        const Program::Ending ending = run(box, "compare m.gguf r.safetensors --json");
        QCOMPARE(ending.code, 1);
        const QJsonValue head = ending.json()["tensors"][0];
        QVERIFY(head["name"] == "output.weight" && head["reference_name"] == "lm_head.weight" &&
                head["status"] == "different");
        QVERIFY(head["rmse"] == 1 && head["relative_rmse"] == 0.25 && head["max_abs"] == 1);
        QCOMPARE(head["cosine"].toDouble(), 1.0);
        QCOMPARE(head["moved_tokens"].toArray().size(), 2);
    }

    void theHeadsNameNeverPicksAnAttentionOutput() {
        const Sandbox box;
        const RawTensor attention = ramp("blk.0.attn_output.weight", {2, 2});
        const RawTensor embeddings = filled("token_embd.weight", {2, 2}, 4);
        box.gguf("pack.gguf", {attention});
        box.gguf("tied.gguf", {embeddings, attention});
        box.gguf("untied.gguf", {embeddings, attention, filled("output.weight", {2, 2}, 5)});
        VERIFY_SAYS(run(box, "stats pack.gguf --tensor output.weight").err, "matches no tensor in pack.gguf.");
        VERIFY_SAYS(run(box, "stats tied.gguf --tensor output.weight").err, "tied to the embeddings");
        const QJsonArray rows =
            run(box, "compare tied.gguf untied.gguf --tensor output.weight --json").json()["tensors"].toArray();
        QCOMPARE(rows.size(), 1);
        QCOMPARE(rows[0][u"reference_name"].toString(), "output.weight");
    }
};

WEIGHTSMITH_TEST(FiguresTest)
#include "figures_test.moc"
