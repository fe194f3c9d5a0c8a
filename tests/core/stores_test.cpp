#include "core/audit/checkpoint.h"
#include "core/export/modelfile.h"
#include "core/export/running.h"
#include "core/export/suggestions.h"
#include "core/formats/stores/scan.h"
#include "tests/support/stores.h"

using namespace ws;
using namespace ws::test;

namespace {

/// "source name: kind", with a "!" for a fault.
QStringList listingOf(const std::vector<stores::Place>& places) {
    QStringList lines;
    for (const stores::FoundModel& each : stores::findModels(places).models) {
        const stores::FoundModel found = stores::describe(each);
        lines
            << QString("%1 %2: %3").arg(found.place.source, found.name, found.fault.isEmpty() ? found.kindText() : "!");
        if (found.fault.isEmpty() && !refusalOf(found.path).isEmpty())
            lines << found.path + " does not open";
    }
    return lines;
}

float weightAt(const QString& path) {
    return valuesOf(opened(path), "token_embd.weight").value(0);
}

} // namespace

class StoresTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void findsWhatEachToolKeeps() {
        const Sandbox box;
        const ToolStores tools(box);
        const std::string weights = box.read(box.safetensors("scratch/w", {ramp("lm_head.weight", {2, 2})}));
        for (const char* commit : {"aaaaaaaaaa", "bbbbbbbbbb"}) {
            tools.addToHub("org/tuned", commit, "config.json", R"({"model_type": "llama"})");
            tools.addToHub("org/tuned", commit, "model.safetensors", weights);
        }
        tools.addToHub("org/only-config", "aaaaaaaaaa", "config.json", "{}");
        tools.addToHub("org/x-GGUF", "aaaaaaaaaa", "Q8/x-Q8_0.gguf", tools.ggufOf(1));
        tools.addToHub("org/x-GGUF", "bbbbbbbbbb", "x-F16.gguf", tools.ggufOf(2));
        box.gguf("home/.cache/huggingface/hub/datasets--org--data/snapshots/c/d.gguf", {});
        box.write("home/.lmstudio/models/maker/seer/seer-F16.gguf", tools.ggufOf(3));
        box.write("home/.lmstudio/models/maker/seer/mmproj-seer-F16.gguf", tools.projector());
        box.splitGguf("home/.cache/llama.cpp/org_big_big", {{ramp("a", {2})}, {ramp("b", {2})}});
        for (const char* other : {"org_big_big.gguf.etag", "half.gguf.downloadInProgress", "imatrix.gguf"})
            box.write(QString("home/.cache/llama.cpp/") + other, "x");
        tools.addOllamaModel("registry.ollama.ai/library/llava/7b",
                             {{"projector", tools.projector()}, {"model", tools.ggufOf(4)}});
        tools.addOllamaModel("hf.co/org/x-GGUF/Q4_0", {{"model", tools.ggufOf(5)}});
        tools.addOllamaModel("registry.ollama.ai/me/mlx/latest", {{"tensor", "x"}});

        const Tree before = box.tree("home");
        QCOMPARE(listingOf(stores::toolPlaces()),
                 QStringList(
                     {"huggingface org/tuned: safetensors F32", "huggingface org/x-GGUF/Q8/x-Q8_0.gguf: GGUF F16",
                      "huggingface org/x-GGUF@bbbbbbb/x-F16.gguf: GGUF F16",
                      "lmstudio maker/seer/seer-F16.gguf: GGUF F16 + mmproj",
                      "llama.cpp org_big_big-00001-of-00002.gguf: GGUF F32", "ollama hf.co/org/x-GGUF:Q4_0: GGUF F16",
                      "ollama llava:7b: GGUF F16 + mmproj", "ollama me/mlx:latest: !"}));
        QCOMPARE(box.tree("home"), before);
    }

    void followsEachToolsSettings() {
        const Sandbox box;
        ToolStores tools(box);
        const auto folderOf = [](std::string_view source) {
            const std::vector<stores::Place> places = stores::toolPlaces();
            return std::ranges::find(places, source, &stores::Place::source)->folder;
        };
        box.write("home/.cache/lm-studio/x", "");
        QCOMPARE(folderOf("lmstudio"), box.path("home/.cache/lm-studio/models"));
        box.write("home/.lmstudio-home-pointer", box.path("studio").toStdString() + '\n');
        QCOMPARE(folderOf("lmstudio"), box.path("studio/models"));
        box.write("studio/settings.json", R"({"downloadsFolder": "/big/disk/"})");
        QCOMPARE(folderOf("lmstudio"), "/big/disk");
        for (const auto& [variable, source, folder] : {std::tuple{"LMSTUDIO_HOME", "lmstudio", "/set/models"},
                                                       {"LLAMA_CACHE", "llama.cpp", "/set"},
                                                       {"OLLAMA_MODELS", "ollama", "/set"},
                                                       {"HF_HOME", "huggingface", "/set/hub"},
                                                       {"HUGGINGFACE_HUB_CACHE", "huggingface", "/set"}}) {
            tools.set(variable, "/set");
            QCOMPARE(folderOf(source), folder);
        }
        tools.set("OLLAMA_MODELS", {});
        QCOMPARE(folderOf("ollama"), box.path("home/.ollama/models"));
    }

    void searchesAFolderOfTheUsers() {
        const Sandbox box;
        const ToolStores tools(box);
        box.folder("mine/run", "{}", {ramp("a", {2})});
        box.shardedFolder("mine/run/checkpoint-5", "{}", {{ramp("a", {2})}, {ramp("b", {2})}});
        box.safetensors("mine/loose.safetensors", {ramp("a", {2})});
        box.write("mine/cut.gguf", tools.ggufOf(1).substr(0, 40));
        box.gguf("mine/.hidden/m.gguf", {});
        box.link("mine/run/loop", box.path("mine"));
        box.link("mine/same.safetensors", box.path("mine/loose.safetensors"));
        box.write("mine/run/.weightsmith-stage-1/new/x", "left by an export that was killed");
        box.gguf("mine/1/2/3/4/5/6/7/deep.gguf", {});
        const std::vector places{stores::placeOf(box.path("mine")), stores::placeOf(box.path("gone"))};
        const stores::Findings findings = stores::findModels(places);
        VERIFY_SAYS(findings.notices, "not searched to its end", "no folder " + box.path("gone"));
        for (const stores::FoundModel& found : findings.models)
            stores::describe(found);
        QVERIFY(QFileInfo::exists(box.path("mine/run/.weightsmith-stage-1/new/x")));
        QCOMPARE(listingOf(places),
                 QStringList({"folder cut.gguf: !", "folder loose.safetensors: safetensors F32",
                              "folder run: safetensors F32", "folder run/checkpoint-5: safetensors F32"}));
    }

    void opensOllamasModelsByTheirNames() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/Smol/latest", {{"model", tools.ggufOf(1)}});
        tools.addOllamaModel("registry.ollama.ai/me/smol/q4", {{"model", tools.ggufOf(2)}});
        tools.addOllamaModel("localhost:5000/library/smol/v1", {{"model", tools.ggufOf(3)}});
        const QString manifest =
            tools.addOllamaModel("registry.ollama.ai/library/big/70b", {{"model", tools.ggufOf(4)}});
        for (const char* name : {"smol", "Smol:latest", "library/smol", "registry.ollama.ai/library/smol:LATEST"})
            QCOMPARE(weightAt(QString("ollama:") + name), 1);
        QCOMPARE(weightAt("ollama:me/smol:q4"), 2);
        QCOMPARE(weightAt("ollama:localhost:5000/library/smol:v1"), 3);
        QCOMPARE(weightAt(manifest), 4);

        const Model model = opened("ollama:me/smol:q4");
        QCOMPARE(QStringList({model.label(), model.path, model.name}),
                 QStringList({"ollama:me/smol:q4", "ollama:me/smol:q4", "smol-q4"}));
        QVERIFY(QFileInfo(model.files().front()).isFile());
        QCOMPARE(suggestedFolder(model), box.path("home"));
        VERIFY_SAYS(refusalOf("ollama:big"), "no model big:latest", "it has big:70b");
        VERIFY_SAYS(refusalOf("ollama:other"), "no model other:latest", "OLLAMA_MODELS");
        VERIFY_SAYS(refusalOf("ollama:smol#projector"), "has no projector");
    }

    void readsTheNewerLayout() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/m/latest", {{"model", tools.ggufOf(1)}});
        const auto build = [&](const std::string& runner, const std::string& digest) {
            return "{\"runner\": \"" + runner + "\", \"digest\": \"" + digest + "\"}";
        };
        const auto stored = [&](float weight) {
            return tools.addBlob(tools.manifestOf({{"model", tools.ggufOf(weight)}}));
        };
        const std::string list = R"({"manifests": [)" + build("mlx", "sha256:" + std::string(64, '0')) + ',' +
                                 build("ggml", stored(2)) + ',' + build("llamacpp", stored(3)) + "]}";
        const QString store = box.path(ToolStores::ollamaStore);
        box.link(store + "/manifests-v2/ollama.com/library/m/latest",
                 store + "/blobs/" + QString::fromStdString(tools.addBlob(list)).replace(':', '-'));
        QCOMPARE(listingOf(stores::toolPlaces()), QStringList{"ollama m:latest: GGUF F16"});
        QCOMPARE(weightAt("ollama:m"), 3);
    }

    void refusesWhatOllamaKeepsOtherwise_data() {
        using Row = std::pair<std::string, QString>;
        const std::string layer = R"({"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": )";
        addRows<Row>({{"no object", {"[]", "damaged"}},
                      {"a cloud model", {R"({"layers": []})", "no weights"}},
                      {"a path for a digest", {layer + "\"sha256:../../../etc/passwd\"}]}", "no SHA-256 digest"}},
                      {"a lost blob", {layer + "\"sha256:" + std::string(64, 'a') + "\"}]}", "missing"}}});
    }

    void refusesWhatOllamaKeepsOtherwise() {
        using Row = std::pair<std::string, QString>;
        QFETCH(const Row, row);
        const Sandbox box;
        const ToolStores tools(box);
        box.write(tools.addOllamaModel("registry.ollama.ai/library/m/latest", {}), row.first);
        VERIFY_SAYS(refusalOf("ollama:m"), "m:latest", row.second);
    }

    void anIncompleteSnapshotHidesNoWholeOne() {
        const Sandbox box;
        const ToolStores tools(box);
        const QString first = box.splitGguf("scratch/s", {{ramp("a", {2})}, {ramp("b", {2})}, {ramp("c", {2})}});
        for (const QString& name : box.entries("scratch")) {
            tools.addToHub("o/split", "bbbbbbbbbb", name, box.read("scratch/" + name));
            if (name != fileNameOf(first))
                tools.addToHub("o/split", "aaaaaaaaaa", name, box.read("scratch/" + name));
        }
        for (const char* commit : {"aaaaaaaaaa", "bbbbbbbbbb"})
            tools.addToHub("o/seer", commit, "m-imatrix.gguf", tools.ggufOf(1));
        tools.addToHub("o/seer", "bbbbbbbbbb", "mmproj-m-imatrix.gguf", tools.projector());
        QCOMPARE(listingOf(stores::toolPlaces()),
                 QStringList({"huggingface o/seer/m-imatrix.gguf: GGUF F16",
                              "huggingface o/seer@bbbbbbb/m-imatrix.gguf: GGUF F16 + mmproj",
                              "huggingface o/split/s-00002-of-00003.gguf: !",
                              "huggingface o/split@bbbbbbb/s-00001-of-00003.gguf: GGUF F32"}));
    }

    void nothingIsExportedAmongBlobs() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/m/latest", {{"model", tools.ggufOf(1)}});
        const Model model = opened("ollama:m");
        const QString cached = QFileInfo(tools.addToHub("o/m", "a", "m.gguf", "x")).symLinkTarget();
        for (const QString& path : {model.files().front(), cached, box.link("short", model.folder) + "/new.gguf"})
            VERIFY_SAYS(errorOf([&] { planExport(model, path); }), "several models may share");
    }

    void aModelfileSaysWhatItCannotCarry() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/m/latest", {{"model", tools.ggufOf(1)},
                                                                     {"system", "Say \"yes\""},
                                                                     {"template", "a\n\"b\""},
                                                                     {"license", "wide\u3000space"},
                                                                     {"novel", "x"}});
        const ExportPlan plan = planExport(opened("ollama:m"), box.path("m.gguf"));
        const Modelfile modelfile = Modelfile::of(plan).value_or(Modelfile());
        VERIFY_SAYS(errorOf([&] { modelfile.text({}); }), "no longer exists");
        runExport(plan, {});
        const Modelfile::Text text = modelfile.text({});
        VERIFY_SAYS(QString::fromStdString(text.lines), "\nSYSTEM Say \"yes\"\n", "\n# TEMPLATE is left out");
        VERIFY_SAYS(text.warnings, "TEMPLATE is left out", "drops some characters from LICENSE", "“novel”");
        QCOMPARE(text.warnings.size(), 3);
        Modelfile edited = modelfile;
        edited.chatTemplate = "{{ x }}";
        VERIFY_SAYS(edited.text({}).warnings, "changed the chat template");
    }

    void aModelOfOllamasKeepsItsProjectorAndSettings() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/seer/latest",
                             {{"model", tools.ggufOf(1)},
                              {"projector", tools.projector()},
                              {"adapter", tools.ggufOf(2)},
                              {"template", "{{ .Prompt }} \"x\"\n"},
                              {"params", R"({"stop": ["<a>", "b c"], "temperature": 0.6})"}},
                             R"({"renderer": "qwen3"})");
        const ModelPtr model = openedShared("ollama:seer");
        VERIFY_SAYS(problemsOf(*model), "ollama:seer:latest#adapter");
        QCOMPARE(weightAt("ollama:seer#adapter"), 2);
        const CheckpointPtr checkpoint = loadCheckpoint(model);
        QVERIFY(checkpoint->projector && checkpoint->model->find("v.blk.0.attn_q.weight"));
        QCOMPARE(namesOf(opened(checkpoint->projector->path)), QStringList{"v.blk.0.attn_q.weight"});

        const ExportPlan plan = planExport(*model, box.path("My Seer.gguf"));
        const QString blob = checkpoint->projector->files().front();
        QCOMPARE(shellWordsOf(runCommand(plan)), QStringList({"llama-server", "-m", plan.path, "--mmproj", blob}));
        runExport(plan, {});
        const Modelfile modelfile = Modelfile::of(plan).value_or(Modelfile());
        VERIFY_SAYS(
            QString::fromStdString(modelfile.text(plan.folder).lines), "FROM \"./My Seer.gguf\"\nFROM \"" + blob,
            "\nADAPTER \"/", "\nTEMPLATE \"\"\"{{ .Prompt }} \"x\"\n\"\"\"\n",
            "PARAMETER stop \"<a>\"\nPARAMETER stop \"b c\"\nPARAMETER temperature 0.6\n", "RENDERER \"qwen3\"");
        VERIFY_SAYS(QString::fromStdString(modelfile.text("/elsewhere").lines), "FROM \"" + plan.path);
        QCOMPARE(modelfile.command("/a b"), "ollama create my-seer -f '/a b'");
        QVERIFY(!Modelfile::of(planExport(*model, box.path("m.safetensors"))));
    }
};

WEIGHTSMITH_TEST(StoresTest)
#include "stores_test.moc"
