#include "tests/cli/program.h"
#include "tests/support/convertible.h"
#include "tests/support/web_server.h"

using namespace ws;
using namespace ws::test;

class ConvertCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesBothFilesAndSaysThatTheTowerCameThrough() {
        const Sandbox box;
        ConvertibleFolder::seeing().writeFolder(box);
        const Program::Ending planned = run(box, "convert m Q8_0 --dry-run --json");
        QCOMPARE(planned.json()["status"], "planned");
        QVERIFY(planned.json()["mmproj_bytes"].toInt() > 0 && planned.json()["vision_tower"].isUndefined());
        QCOMPARE(box.entries(), QStringList{"m"});

        const Program::Ending done = run(box, "convert m Q8_0 --tensor-type ffn_up=Q4_0 -o out.gguf --verify --json");
        QCOMPARE(done.code, 0);
        QCOMPARE(done.json()["vision_tower"], "preserved");
        QCOMPARE(done.json()["mmproj"], box.path("mmproj-out.gguf"));
        QCOMPARE(box.entries(), (QStringList{"m", "mmproj-out.gguf", "out.gguf"}));
        QCOMPARE(typeOf(opened(box.path("out.gguf")), "blk.0.ffn_up.weight"), "Q4_0");
        QCOMPARE(run(box, "audit out.gguf --reference m --strict").code, 0);
    }

    void asksBeforeItReplacesEitherFile() {
        const Sandbox box;
        ConvertibleFolder::seeing().writeFolder(box);
        box.write("mmproj-out.gguf", "precious");
        const Program::Ending asked = run(box, "convert m -o out.gguf");
        QCOMPARE(asked.code, 3);
        VERIFY_SAYS(asked.err, "mmproj-out.gguf");
        QCOMPARE(box.read("mmproj-out.gguf"), "precious");
        QCOMPARE(run(box, "convert m -o out.gguf --no-mmproj").code, 0);
        QCOMPARE(box.read("mmproj-out.gguf"), "precious");
        VERIFY_SAYS(run(box, "convert m -o out.gguf --yes").out, "Vision tower preserved.");
    }

    void writesNeitherIfTheSecondFails() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::seeing();
        folder.replace("fc1.weight", {64, 32}, 1e9F);
        folder.writeFolder(box);
        const Program::Ending failed = run(box, "convert m --mmproj-type F16 -o out.gguf");
        QCOMPARE(failed.code, 2);
        VERIFY_SAYS(failed.err, "v.blk.0.ffn_up.weight", "F16 cannot store");
        QCOMPARE(box.entries(), QStringList{"m"});
    }

    void theOtherCommandsKeepTheirMeaningAndPointHere() {
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box);
        const Program::Ending moved = run(box, "export m -o moved.gguf");
        QCOMPARE(moved.code, 0);
        VERIFY_SAYS(moved.err, "convert command");
        QVERIFY(opened(box.path("moved.gguf")).find("lm_head.weight"));
        const Program::Ending refused = run(box, "quantize m Q8_0 -o out.gguf");
        QCOMPARE(refused.code, 2);
        VERIFY_SAYS(refused.err, "convert command");
        VERIFY_SAYS(run(box, "convert moved.gguf -o out.gguf").err, "use quantize");
        VERIFY_SAYS(run(box, "convert m -o out.safetensors").err, ".gguf");
    }

    void convertsFromTheHubToTheSameFiles() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::seeing();
        // More than is fetched without being asked for.
        folder.json["tokenizer.json"]["remark"] = QString(3 << 20, 'x');
        WebServer hub;
        const HubSettings settings(hub);
        hub.putRepository("org/m", folder.writeFolder(box));
        QCOMPARE(run(box, "convert hf://org/m Q8_0 -o remote.gguf --json").json()["vision_tower"], "preserved");
        QCOMPARE(run(box, "convert m Q8_0 -o local.gguf").code, 0);
        QCOMPARE(run(box, "compare remote.gguf local.gguf").code, 0);
    }
};

WEIGHTSMITH_TEST(ConvertCommandTest)
#include "convert_command_test.moc"
