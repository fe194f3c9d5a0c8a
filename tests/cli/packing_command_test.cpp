#include "tests/cli/program.h"
#include "tests/support/packable.h"

using namespace ws;
using namespace ws::test;

class PackingCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesTheFolderAndItsReport() {
        const Sandbox box;
        withNoise(ConvertibleFolder::seeing()).writeFolder(box);
        const Program::Ending planned =
            run(box, "quantize m nvfp4 --tensor-type down_proj=FP8 --dry-run --save-recipe r.json --json");
        QCOMPARE(planned.json()["status"], "planned");
        QVERIFY(planned.json()["error_below_plain_rounding"].toDouble() > 0.05 &&
                planned.json()["audit"].isUndefined());

        const Program::Ending done =
            run(box, "quantize m --recipe r.json -o out --report out/audit.md --verify --json");
        QCOMPARE(done.code, 0);
        QCOMPARE(done.json()["audit"], "pass");
        QCOMPARE(done.json()["vision_tower"], "preserved");
        QCOMPARE(done.json()["tensors"],
                 run(box, "quantize m NVFP4 --tensor-type down_proj=FP8 -o other --json").json()["tensors"]);
        QCOMPARE(box.read("out/model.safetensors"), box.read("other/model.safetensors"));

        QCOMPARE(run(box, "audit out --reference m --strict --report later.md").code, 0);
        const auto fingerprintsIn = [&](const char* name) {
            return QString::fromStdString(box.read(name)).split('\n').filter(QRegularExpression("[0-9a-f]{16}"));
        };
        QCOMPARE(fingerprintsIn("later.md").size(), 2);
        QCOMPARE(fingerprintsIn("out/audit.md"), fingerprintsIn("later.md"));
    }

    void refusesWhatIsForTheOtherKind_data() {
        addRows<QStringList>({{"a preset", {"quantize m Q4_K_M -o out", "convert"}},
                              {"a GGUF's name", {"quantize m NVFP4 -o out.gguf", "convert"}},
                              {"one file", {"quantize m FP8 -o out.safetensors", "folder"}},
                              {"an unknown scheme", {"quantize m FP6 -o out", "FP8_BLOCK"}},
                              {"a type in a rule", {"quantize m FP8 --tensor-type up=Q8_0 -o out", "no scheme"}},
                              {"a matrix", {"quantize m FP8 --imatrix g.gguf -o out", "--imatrix"}},
                              {"no scheme", {"quantize m -o out", "Name a scheme"}},
                              {"a GGUF", {"quantize g.gguf FP8 -o out.gguf", "Hugging Face folder"}},
                              {"a GGUF's recipe", {"quantize m --recipe gguf.json -o out", "recipe"}},
                              {"a scheme's recipe", {"convert m --recipe scheme.json -o out.gguf", "recipe"}}});
    }
    void refusesWhatIsForTheOtherKind() {
        QFETCH(QStringList, row);
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box);
        box.gguf("g.gguf", {ramp("w.weight", {2, 32})});
        box.write("gguf.json", R"({"weightsmith_recipe": 1, "preset": "Q8_0"})");
        box.write("scheme.json", R"({"weightsmith_recipe": 1, "scheme": "FP8"})");
        const Tree before = box.tree();
        const Program::Ending ending = run(box, row.front());
        QCOMPARE(ending.code, 2);
        VERIFY_SAYS(ending.err, row.back());
        QCOMPARE(box.tree(), before);
    }

    void inPlaceTheAuditIsStillAgainstTheSource() {
        const Sandbox box;
        withNoise(ConvertibleFolder::llama()).writeFolder(box);
        const Program::Ending ending = run(box, "quantize m FP8 -o m --yes --json");
        QCOMPARE(ending.json()["audit"], "pass");
        QVERIFY(!ending.out.contains("itself"));
    }

    void comfysListFollowsItsLayers() {
        const Sandbox box;
        box.safetensors("f.safetensors", {ramp("blocks.0.a.weight", {8, 8}), ramp("blocks.0.b.weight", {8, 8}),
                                          ramp("blocks.0.c.weight", {8, 8})});
        QCOMPARE(run(box, "quantize f.safetensors FP8 -o q.safetensors").code, 0);
        QCOMPARE(
            run(box,
                "edit q.safetensors --rename-pattern 0.a=1.a --remove-tensor blocks.0.b.weight -o e.safetensors --yes")
                .code,
            0);
        const Model edited = opened(box.path("e.safetensors"));
        QCOMPARE(jsonOf(edited.metadata().string("_quantization_metadata"))["layers"].toObject().keys(),
                 (QStringList{"blocks.0.c", "blocks.1.a"}));
    }

    void aDamagedWeightLeavesNothing() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.replace("3.mlp.up_proj", {64, 32}, std::numeric_limits<float>::infinity());
        folder.writeFolder(box);
        const Program::Ending ending = run(box, "quantize m MXFP4 -o out");
        QCOMPARE(ending.code, 2);
        VERIFY_SAYS(ending.err, "layers.3.mlp.up_proj.weight", "infinity");
        QCOMPARE(box.entries(), QStringList{"m"});
    }
};

WEIGHTSMITH_TEST(PackingCommandTest)
#include "packing_command_test.moc"
