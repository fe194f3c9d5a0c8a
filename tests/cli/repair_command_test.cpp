#include "tests/cli/program.h"
#include "tests/support/web_server.h"
#include "tests/support/whole_drafts.h"

using namespace ws;
using namespace ws::test;

class RepairCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void saysWhatItDidAndWhatIsLeft() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        draft.write(box, "source");
        draft.remove("vision_model");
        draft.remove("2.mlp.up_proj");
        draft.write(box);

        const Program::Ending alone = run(box, "repair m -o out");
        QCOMPARE(alone.code, 1);
        VERIFY_SAYS(alone.out + alone.err, "Not mended", "--reference", "nothing is written");
        const Program::Ending planned = run(box, "repair m --reference source --dry-run --json");
        QCOMPARE(planned.json()["status"], "planned");
        QCOMPARE(box.entries(), (QStringList{"m", "source"}));

        const Program::Ending done = run(box, "repair m --reference source -o out --json");
        QCOMPARE(done.code, 1);
        QCOMPARE(done.json()["changes"], (QJsonArray{"restore the vision tower (22 tensors)"}));
        QCOMPARE(done.json()["models"][0]["families"]["vision_tower"]["status"], "preserved");
        QCOMPARE(done.json()["unmended"][0]["family"], "language_model");
        QCOMPARE(planned.json()["unmended"], done.json()["unmended"]);
    }

    void aSoundModelIsCopied() {
        const Sandbox box;
        wholeVlm().write(box);
        const Program::Ending done = run(box, "repair m -o out");
        QCOMPARE(done.code, 0);
        VERIFY_SAYS(done.err, "nothing to repair");
        QVERIFY(box.tree("out") == box.tree("m"));
        VERIFY_SAYS(run(box, "repair m -o other --family eyes").err, "no family");
    }

    void downloadsOnlyWhatItRestores() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        constexpr uint64_t tokens = 200'000;
        draft.replace("embed_tokens", {tokens, 32}, 1);
        draft.replace("lm_head", {tokens, 32}, 2);
        draft.set("text_config", "vocab_size", int{tokens});
        WebServer server;
        server.putRepository("org/source", draft.write(box, "source"));
        draft.remove("vision_model");
        draft.write(box);
        const Program::Ending done =
            Program(box, {"repair", "m", "--reference", "hf://org/source", "-o", "out", "--json"},
                    {"HF_ENDPOINT=" + server.url()})
                .wait();
        QVERIFY2(done.code == 0, qPrintable(done.err));
        QCOMPARE(done.json()["verdict"], "pass");
        QVERIFY(server.bytesSent() < tokens * 32 * sizeof(float) / 4);
        QCOMPARE(run(box, "compare out source").code, 0);
    }
};

WEIGHTSMITH_TEST(RepairCommandTest)
#include "repair_command_test.moc"
