#include "tests/cli/program.h"

#include <QJsonArray>

using namespace ws;
using namespace ws::test;

class AuditCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theExitCodeIsTheVerdict() {
        const Sandbox box;
        QCOMPARE(run(box, "samples .").code, 0);
        const QString damaged = "audit synthetic-vision-int8-damaged ";
        QCOMPARE(run(box, "audit synthetic-vision-int8 --deep --strict").code, 0);
        QCOMPARE(run(box, damaged + "--allow-quantized vision_tower").code, 0);
        QCOMPARE(run(box, damaged + "--allow-quantized vision_tower --strict").code, 1);
        for (const char* flags :
             {"--allow-quantized tower", "--report r.txt", "--reference absent", "absent", "--report no/r.md"})
            QCOMPARE(run(box, damaged + flags).code, 2);
        box.write("pointer.gguf", lfsPointerBytes(999));
        QCOMPARE(run(box, "audit pointer.gguf").code, 1);

        const Program::Ending ending = run(box, damaged + "synthetic-vision-int8 --reference synthetic-vision --json");
        QCOMPARE(ending.code, 1);
        const QJsonValue models = ending.json()["models"];
        QVERIFY(models[0]["verdict"] == "fail" && models[1]["verdict"] == "pass");
        QCOMPARE(models[1]["path"].toString(), box.path("synthetic-vision-int8"));
        QVERIFY(models[0]["families"]["vision_tower"]["status"] == "quantized" &&
                models[1]["families"]["vision_tower"]["status"] == "preserved");
        QCOMPARE(models[0]["families"]["vision_tower"]["types"].toObject(),
                 (QJsonObject{{"BF16", 45}, {"F32", 24}, {"I8", 24}}));
        QVERIFY(models[0]["findings"][0]["severity"] == "error" &&
                models[0]["findings"][0]["tensors"].toArray().size() == 24);
    }

    void aNamedProjectorGoesWithItsModel() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("token_embd.weight", {2, 32})}, architectureKeys("llama"));
        box.gguf("eyes.gguf", {ramp("mm.0.weight", {48, 2})}, architectureKeys("clip"));
        QCOMPARE(run(box, "audit m.gguf").code, 0);
        QCOMPARE(run(box, "audit eyes.gguf").code, 0);
        const Program::Ending ending = run(box, "audit eyes.gguf m.gguf");
        QCOMPARE(ending.code, 1);
        VERIFY_SAYS(ending.out, "eyes.gguf does not fit");
    }

    void aReportReplacesOnlyAReport() {
        const Sandbox box;
        box.folder("m", "{}", {ramp("x", {1})});
        box.write("m/README.md", "My card");
        for (int round = 0; round < 2; ++round)
            QCOMPARE(run(box, "audit m --report m/r.md --report m/r.html --report m/r.json").code, 0);
        QCOMPARE(QJsonValue(jsonOf(box.read("m/r.json")))["models"][0]["verdict"].toString(), "pass");
        QCOMPARE(run(box, "audit m --report m/README.md").code, 3);
        QCOMPARE(run(box, "audit m --report m/config.json --yes").code, 2);
        QVERIFY(box.read("m/README.md") == "My card" && box.read("m/config.json") == "{}");
    }
};

WEIGHTSMITH_TEST(AuditCommandTest)
#include "audit_command_test.moc"
