#include "tests/cli/program.h"
#include "tests/support/stores.h"

#include <QJsonArray>

using namespace ws;
using namespace ws::test;

class ListCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void listsTheToolsModelsAndTheWindowsFolders() {
        const Sandbox box;
        ToolStores tools(box);
        tools.set("XDG_CONFIG_HOME", box.path("config"));
        VERIFY_SAYS(run(box, "list").out, "no models in", ".lmstudio/models");
        tools.addOllamaModel("registry.ollama.ai/library/seer/7b",
                             {{"model", tools.ggufOf(1)}, {"projector", tools.projector()}});
        box.write("mine/cut.gguf", "GGUF");
        box.write("config/weightsmith/settings.ini", "[General]\nmodel_folders=" + box.path("mine").toStdString());
        const Tree before = box.tree();

        VERIFY_SAYS(run(box, "list").out, "seer:7b", "GGUF F16 + mmproj", "ollama:seer:7b", "cut.gguf", "2 models");
        const QJsonArray models = run(box, "list --json").json()["models"].toArray();
        QCOMPARE(models.size(), 2);
        QCOMPARE(models[0].toObject(), jsonOf(R"({"name": "seer:7b", "path": "ollama:seer:7b", "source": "ollama",
            "format": "gguf", "architecture": "llama", "type": "F16", "adapter": false,
            "mmproj": "ollama:seer:7b#projector", "bytes": )" +
                                              std::to_string(tools.ggufOf(1).size() + tools.projector().size()) + "}"));
        QVERIFY(models[1]["fault"].isString() && models[1]["source"] == "folder");
        QCOMPARE(run(box, "list mine --json").json()["models"].toArray().size(), 1);
        QCOMPARE(run(box, "list absent").code, 2);
        QCOMPARE(box.tree(), before);
    }

    void everyCommandTakesAModelOfOllamas() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/a/latest", {{"model", tools.ggufOf(1)}, {"adapter", "x"}});
        tools.addOllamaModel("registry.ollama.ai/library/b/latest", {{"model", tools.ggufOf(2)}});
        const Tree before = box.tree("home");
        VERIFY_SAYS(run(box, "export ollama:a -o a.gguf").err, "LoRA adapter, which is not in these weights");
        QCOMPARE(box.read("a.gguf"), tools.ggufOf(1));
        QCOMPARE(run(box, "compare a.gguf ollama:a").code, 0);
        QCOMPARE(run(box, "compare ollama:b ollama:a").code, 1);
        QCOMPARE(run(box, "cast ollama:b ollama:a --everything --quant F16 --yes -o c.gguf").code, 0);
        QCOMPARE(valuesOf(opened(box.path("c.gguf")), "token_embd.weight").value(0), 2);
        QCOMPARE(run(box, "quantize ollama:b Q8_0 --yes -o q.gguf").code, 0);
        QCOMPARE(box.tree("home"), before);

        // A file of such a name was a file before there were such names.
        box.write("ollama:b", tools.ggufOf(3));
        QCOMPARE(run(box, "export ollama:b -o b.gguf").code, 0);
        QCOMPARE(box.read("b.gguf"), tools.ggufOf(3));
    }
};

WEIGHTSMITH_TEST(ListCommandTest)
#include "list_command_test.moc"
