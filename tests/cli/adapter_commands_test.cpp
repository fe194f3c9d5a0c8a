#include "tests/cli/program.h"
#include "tests/support/adapters.h"
#include "tests/support/convertible.h"

#include <QJsonArray>

using namespace ws;
using namespace ws::test;

namespace {

constexpr const char* queryModule = "model.layers.0.self_attn.q_proj";

} // namespace

class AdapterCommandsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theStoredNamesStillWork() {
        const Sandbox box;
        peftFolder(box, "a", loraPair(queryModule, 32, 32), R"({"lora_alpha": 5})");
        const QJsonValue info = run(box, "info a --json").json();
        QCOMPARE(info["tensors"].toArray().size(), 2);
        QCOMPARE(info["adapter"]["targets"][0]["name"], QString(queryModule) + ".weight");
        QCOMPARE(info["adapter"]["scales"], QJsonArray{2.5});
        for (const char* command :
             {"stats a --tensor lora_A", "export a --tensor lora_B -o b.npy", "export a --type BF16 -o half",
              "extract a --tensor *lora_A* -o down.safetensors", "compare a a --tensor *lora_A*"})
            QCOMPARE(run(box, command).code, 0);
        QCOMPARE(typeOf(opened(box.path("half")), loraPair(queryModule, 1, 1)[0].name), "BF16");
        QCOMPARE(run(box, "extract a --tensor q_proj.weight -o delta.safetensors").code, 0);
        QVERIFY(isDelta(opened(box.path("delta.safetensors"))));
        QCOMPARE(valuesOf(opened(box.path("delta.safetensors")), std::string(queryModule) + ".weight"),
                 Floats(1024, 2.5F));
    }

    void adaptersAreComparedByWhatTheyDo() {
        const Sandbox box;
        peftFolder(box, "a", loraPair(queryModule, 4, 4, 2));
        peftFolder(box, "louder", loraPair(queryModule, 4, 4, 2), R"({"lora_alpha": 4})");
        const QJsonValue louder = run(box, "compare louder a --json").json();
        QCOMPARE(louder["tensors"][0]["relative_rmse"], 1.0);
        for (const float length : {1.0F, 2.0F}) {
            const RawTensor lengths =
                filled(std::string("base_model.model.") + queryModule + ".lora_magnitude_vector", {4}, length);
            peftFolder(box, QString("dora%1").arg(length), joined(loraPair(queryModule, 4, 4), {lengths}),
                       R"({"use_dora": true})");
        }
        QCOMPARE(run(box, "compare dora1 dora1").code, 0);
        const auto ending = run(box, "compare dora1 dora2");
        QCOMPARE(ending.code, 1);
        VERIFY_SAYS(ending.out, "lora_magnitude_vector");
    }

    void theLibraryKeepsAnAdapterWhole() {
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box);
        peftFolder(box, "a", loraPair(queryModule, 32, 32), R"({"lora_alpha": 6})");
        box.write("a/chat_template.jinja", "ahoy");
        const auto inLibrary = [&](const QString& command) {
            return Program(box, QProcess::splitCommand(command), {"XDG_DATA_HOME=" + box.path("data")}).wait();
        };
        QCOMPARE(inLibrary("voices add a/adapter_model.safetensors --name sailor").code, 0);
        QCOMPARE(inLibrary("voices rename sailor pirate").code, 0);
        VERIFY_SAYS(inLibrary("voices list --for m").out, "pirate", "adapter", "Fits");
        QCOMPARE(inLibrary("cast pirate m -o kept").code, 0);
        QCOMPARE(run(box, "cast a m -o direct").code, 0);
        QCOMPARE(box.read("kept/chat_template.jinja"), "ahoy");
        const std::string weight = std::string(queryModule) + ".weight";
        QCOMPARE(valuesOf(opened(box.path("kept")), weight), valuesOf(opened(box.path("direct")), weight));
    }

    void convertingWithAnAdapterEncodesOnce() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        for (RawTensor& tensor : folder.tensors)
            tensor = filled(tensor.name, tensor.shape, 1, "BF16");
        folder.writeFolder(box);
        // BF16 has no value between 1 and 1 + 2⁻⁷.
        peftFolder(box, "a", loraPair(queryModule, 32, 32, 0x1p-10F));
        QCOMPARE(run(box, "convert m BF16 -o plain.gguf").code, 0);
        for (const char* command : {"convert m F32 --fuse a 1 --fuse a 0.5 --yes -o out.gguf",
                                    "quantize plain.gguf F32 --fuse a 1.5 --yes -o out.gguf"}) {
            QCOMPARE(run(box, command).code, 0);
            QCOMPARE(valuesOf(opened(box.path("out.gguf")), "blk.0.attn_q.weight"), Floats(1024, 1 + 0x1.8p-10F));
        }
        const auto rounded = run(box, "convert m BF16 --fuse a 1 -o rounded.gguf");
        QCOMPARE(rounded.code, 3);
        VERIFY_SAYS(rounded.err, "as they were fused with a", "Only 0% of the change survives in BF16");
        VERIFY_SAYS(run(box, "convert a Q8_0 -o no.gguf").err, "is an adapter", "export --base");
    }

    void anAdapterInItsModelsFolderIsNotLeftToBeAddedAgain() {
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box);
        peftFolder(box, "m", loraPair(queryModule, 32, 32));
        QCOMPARE(run(box, "cast m/adapter_model.safetensors m -o fused").code, 0);
        QVERIFY(!box.entries("fused").contains("adapter_config.json"));
        QCOMPARE(run(box, "convert m F32 --fuse m/adapter_model.safetensors 1 -o fused.gguf").code, 0);
    }

    void anExportIsForLlamaCppWhereTheBaseIsKnown() {
        const Sandbox box;
        ConvertibleFolder::llama().writeFolder(box, "tiny");
        peftFolder(box, "a", loraPair(queryModule, 32, 32),
                   R"({"base_model_name_or_path": "tiny", "use_rslora": true})");
        QCOMPARE(run(box, "export a -o a.gguf").code, 0);
        const Model adapter = opened(box.path("a.gguf"));
        QCOMPARE(adapter.metadata().string("adapter.type"), "lora");
        QCOMPARE(adapter.metadata().find("adapter.lora.alpha")->numberText(), "2.828427");
        QVERIFY(run(box, "compare a.gguf a --json").json()["tensors"][0]["relative_rmse"].toDouble(1) < 1e-6);

        peftFolder(box, "lost", loraPair(queryModule, 32, 32));
        const auto lost = run(box, "export lost -o lost.gguf");
        QCOMPARE(lost.code, 3);
        VERIFY_SAYS(lost.err, "--base", "lack their scale");
        QCOMPARE(run(box, "convert tiny F32 --fuse a 1 -o fused.gguf").code, 0);
        VERIFY_SAYS(run(box, "export a --base fused.gguf -o twice.gguf").err, "already fused");
        VERIFY_SAYS(run(box, "compare a tiny").err, "is an adapter and tiny is a model");
        QCOMPARE(run(box, "export lost --base tiny --type F16 -o found.gguf").code, 0);
        QCOMPARE(typeOf(opened(box.path("found.gguf")), "blk.0.attn_q.weight.lora_b"), "F16");
    }
};

WEIGHTSMITH_TEST(AdapterCommandsTest)
#include "adapter_commands_test.moc"
