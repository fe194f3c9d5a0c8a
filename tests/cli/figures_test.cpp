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
             {std::pair{"--tensor nope", "nope"}, {"--as Q2_0", "Q2_0"}, {"--as Q9", "Q9"}}) {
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

    void compareTellsRoundingFromChange() {
        const Sandbox box;
        box.safetensors("m.safetensors",
                        {filled("lm_head.weight", {2, 2}, 1.0078125F, "BF16"), filled("tuned", {2}, 2, "BF16")});
        box.safetensors("r.safetensors", {filled("lm_head.weight", {2, 2}, 1.01F), filled("tuned", {2}, 1.01F)});
        const QString text = run(box, "compare m.safetensors r.safetensors").out;
        VERIFY_SAYS(text, "1 equal after rounding, 1 different", "tuned");
        QVERIFY(!text.contains("lm_head"));
        const QJsonValue tensors = run(box, "compare m.safetensors r.safetensors --json").json()["tensors"];
        QVERIFY(tensors[0]["status"] == "different" && tensors[0]["rounded"] == true &&
                tensors[0]["rmse"].toDouble() > 0);
        QVERIFY(tensors[1]["status"] == "different" && tensors[1]["rounded"] == false);
        QCOMPARE(run(box, "compare m.safetensors r.safetensors --tensor lm_head").code, 1);
    }

    void compareTakesInTheProjectorsOfBothSides() {
        const Sandbox box;
        for (const auto& [folder, weight] : {std::pair{QString("a"), 1.0F}, {"b", 2.0F}}) {
            box.gguf(folder + "/m.gguf", {ramp("token_embd.weight", {2, 2})}, architectureKeys("llama"));
            box.gguf(folder + "/mmproj-m.gguf", {filled("mm.0.weight", {2, 2}, weight)}, architectureKeys("clip"));
        }
        VERIFY_SAYS(run(box, "compare a/m.gguf b/m.gguf").out,
                    "m.gguf + mmproj-m.gguf against m.gguf + mmproj-m.gguf: 1 identical, 1 different");
        QCOMPARE(run(box, "compare a/m.gguf b/m.gguf --no-mmproj").code, 0);
        QCOMPARE(run(box, "compare a/m.gguf b/m.gguf --mmproj b/mmproj-m.gguf").code, 0);
        const Program::Ending ending = run(box, "compare a/m.gguf b/m.gguf --reference-mmproj a/mmproj-m.gguf --json");
        QCOMPARE(ending.code, 0);
        QCOMPARE(ending.json()["reference_projector"].toString(), box.path("a/mmproj-m.gguf"));
        QCOMPARE(ending.json()["tensors"].toArray().size(), 2);
        VERIFY_SAYS(run(box, "compare a/m.gguf b/m.gguf --mmproj b/m.gguf").err, "is no mmproj file");
        VERIFY_SAYS(run(box, "compare a/mmproj-m.gguf b/m.gguf --mmproj b/mmproj-m.gguf").err, "takes an mmproj file");
    }

    void aCopyIsIdenticalWithoutTheProjectorBesideItsSource() {
        const Sandbox box;
        for (const char* path : {"source/m.gguf", "copy/m.gguf"})
            box.gguf(path, {ramp("token_embd.weight", {2, 2})}, architectureKeys("llama"));
        box.gguf("source/mmproj-m.gguf", {filled("mm.0.weight", {2, 2}, 1)}, architectureKeys("clip"));
        for (const char* command : {"compare copy/m.gguf source/m.gguf", "compare source/m.gguf copy/m.gguf"}) {
            const Program::Ending ending = run(box, command);
            QCOMPARE(ending.code, 0);
            VERIFY_SAYS(ending.out + ending.err, "mmproj-m.gguf is left out");
        }
        QCOMPARE(run(box, "compare copy/m.gguf source/m.gguf --reference-mmproj source/mmproj-m.gguf").code, 1);
    }

    void compareSeesTheInputScalesOfPackedWeights() {
        const Sandbox box;
        for (const auto& [name, scale] : {std::pair{"m.safetensors", 1.0F}, {"r.safetensors", 100.0F}})
            box.safetensors(name, {{"up.weight", {2, 2}, "F8_E4M3", "8888"},
                                   filled("up.weight_scale", {1}, 1),
                                   filled("up.input_scale", {1}, scale)});
        const Program::Ending ending = run(box, "compare m.safetensors r.safetensors");
        QCOMPARE(ending.code, 1);
        VERIFY_SAYS(ending.out, "1 identical, 1 different", "up.input_scale");
    }

    void compareListsWhatElseDiffers() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("x", {2})},
                 {countKey("llama.context_length", 8), tokensKey({"a", "b"}),
                  textKey("tokenizer.chat_template", "new\x1b")});
        box.gguf("r.gguf", {ramp("x", {2})}, {countKey("llama.context_length", 4), tokensKey({"a"})});
        box.safetensors("r.safetensors", {ramp("x", {2})});
        const Program::Ending text = run(box, "compare m.gguf r.gguf");
        // The code speaks of the tensors.
        QCOMPARE(text.code, 0);
        VERIFY_SAYS(text.out.simplified(), "Settings: 1 difference", "llama.context_length 8 4", "Token 1 b (none)",
                    "Chat template: 1 difference");
        QVERIFY(!hasControls(text.out));
        const QJsonValue tokens = run(box, "compare m.gguf r.gguf --json").json()["tokens"];
        QVERIFY(tokens["compared"] == true && tokens["count"] == 1);
        QCOMPARE(tokens["differences"][0].toObject(),
                 jsonOf(R"({"name": "Token 1", "model": "b", "reference": null})"));
        VERIFY_SAYS(run(box, "compare m.gguf r.safetensors").out, "Tokens: not compared", "has no tokenizer.json");
        QVERIFY(!run(box, "compare m.gguf r.gguf --tensor x").out.contains("Settings"));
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
