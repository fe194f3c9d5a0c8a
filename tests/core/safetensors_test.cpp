#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

class SafetensorsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsByOffsets_data();
    void readsByOffsets();
    void aPlainExportIsTheSameFile();
    void keepsTheOrderOfTheHeaderAndOfTheData();
    void keepsOddShapesAndWarnsOfThemInGguf();
    void opensShardsFromAnyOfTheirFiles();
    void exportsAFolderWithItsCompanions();
    void namesWhatAnIndexGetsWrong();
    void namesAMissingShard();
    void refusesAnIndexThatLeavesItsFolder();
    void namesShardsThatAreLfsPointers();
    void readsTheHubCacheAndNeverWritesThroughIt();
    void tellsDiffusersComponentsApart();
    void variantsAreAlternatives();
    void namesATensorThatTwoShardsHold();
    void takesOddPaths();
};

void SafetensorsTest::readsByOffsets_data() {
    const std::string byte = R"("byte":{"dtype":"U8","shape":[1],"data_offsets":[0,1]})";
    const std::string pair = R"("pair":{"data_offsets":[1,9],"note":{},"shape":[2],"dtype":"F32"})";
    const std::string empty = R"("":{"dtype":"F16","shape":[0,3],"data_offsets":[1,1]})";
    addRows<std::string>({
        {"unaligned data", '{' + byte + ',' + pair + '}'},
        {"another order than the data", '{' + pair + ',' + byte + '}'},
        {"null metadata", R"({"__metadata__":null,)" + byte + ',' + pair + '}'},
        {"whitespace around", " \n{" + byte + ',' + pair + "}\n  "},
        {"an empty name and tensor", '{' + pair + ',' + empty + ',' + byte + '}'},
    });
}

void SafetensorsTest::readsByOffsets() {
    QFETCH(std::string, row);
    const Sandbox box;
    const std::string data = "\7" + ramp("", {2}, 5).bytes;
    const Model model = opened(box.write("in.safetensors", safetensorsWithHeader(row, data)));
    const Model copy = exported(model, box.path("out.safetensors"));
    for (const Model& each : {model, copy}) {
        QCOMPARE(problemsOf(each), "");
        QCOMPARE(valuesOf(each, "pair"), Floats({5, 6}));
        QCOMPARE(valuesOf(each, "byte"), Floats{7});
    }
    QCOMPARE(namesOf(copy), namesOf(model));
    QVERIFY(box.read("out.safetensors").ends_with(data));
}

void SafetensorsTest::aPlainExportIsTheSameFile() {
    const Sandbox box;
    const RawTensors tensors{
        ramp("z", {}), filled("a", {3}, 1, "BF16"), {"f6", {4}, "F6_E2M3", "abc"}, {"new", {4}, "I4", "ab"}};
    const std::string bytes = safetensorsBytes(tensors, R"({"z":"é\n","format":"pt"})");
    exported(opened(box.write("in.SAFETENSORS", bytes)), box.path("out.safetensors"));
    QCOMPARE(box.read("out.safetensors"), bytes);
}

void SafetensorsTest::keepsTheOrderOfTheHeaderAndOfTheData() {
    const Sandbox box;
    std::string header = R"({"late":{"dtype":"F32","shape":[2],"data_offsets":[1,9]},)"
                         R"("soon":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})";
    header.resize((header.size() + 7) / 8 * 8, ' ');
    const std::string bytes = safetensorsWithHeader(header, "\7" + ramp("", {2}).bytes);
    exported(opened(box.write("in.safetensors", bytes)), box.path("out.safetensors"));
    QCOMPARE(box.read("out.safetensors"), bytes);
}

void SafetensorsTest::keepsOddShapesAndWarnsOfThemInGguf() {
    const Sandbox box;
    const RawTensors tensors{ramp("scalar", {}, 7), ramp("five", {2, 1, 2, 1, 2}), ramp("none", {0, 3}),
                             ramp("ones", {1, 4, 1}), ramp(std::string(64, 'n'), {2})};
    const Model model = opened(box.safetensors("in.safetensors", tensors));
    QCOMPARE(problemsOf(model), "");
    exported(model, box.path("out.safetensors"));
    QCOMPARE(box.read("out.safetensors"), box.read("in.safetensors"));

    VERIFY_SAYS(planExport(model, box.path("out.gguf")).notices, "llama.cpp", "five", "none", "63 bytes");
    const Model gguf = exported(model, box.path("out.gguf"));
    for (const RawTensor& tensor : tensors) {
        QCOMPARE(shapeOf(gguf, tensor.name), tensor.shape);
        QCOMPARE(storedOf(gguf, tensor.name), tensor.bytes);
    }
}

void SafetensorsTest::opensShardsFromAnyOfTheirFiles() {
    const Sandbox box;
    box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}});
    for (const char* path : {"m", "m/", "m/model.safetensors.index.json", "m/model-00002-of-00002.safetensors"}) {
        const Model model = opened(box.path(path));
        QCOMPARE(namesOf(model), QStringList({"a", "b"}));
        QCOMPARE(problemsOf(model), "");
    }
}

void SafetensorsTest::exportsAFolderWithItsCompanions() {
    const Sandbox box;
    box.shardedFolder("m", "\xEF\xBB\xBF{\r\n \"limit\": Infinity\r\n}", {{ramp("a", {2})}, {ramp("b", {3})}});
    box.write("m/docs/README.md", "hello");
    box.write("m/empty.txt", "");
    const Model model = opened(box.path("m"));
    QCOMPARE(problemsOf(model), "");
    exported(model, box.path("out"));
    QCOMPARE(box.entries("out"), box.entries("m"));
    for (const QString name : {"config.json", "docs/README.md", "empty.txt", "model-00002-of-00002.safetensors"})
        QCOMPARE(box.read("out/" + name), box.read("m/" + name));
    const QJsonObject index = jsonOf(box.read("out/model.safetensors.index.json"));
    QCOMPARE(index["weight_map"]["b"], "model-00002-of-00002.safetensors");
    QCOMPARE(index["metadata"]["total_size"], 20);
}

void SafetensorsTest::namesWhatAnIndexGetsWrong() {
    const Sandbox box;
    box.safetensors("m/one.safetensors", {ramp("listed", {2}), ramp("unlisted", {2})});
    box.write("m/model.safetensors.index.json",
              indexBytes({{"listed", "one.safetensors"}, {"ghost", "one.safetensors"}}));
    const Model model = opened(box.path("m"));
    QCOMPARE(namesOf(model), QStringList({"listed", "unlisted"}));
    VERIFY_SAYS(problemsOf(model), "ghost", "unlisted");
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out")); }), "ghost");
}

void SafetensorsTest::namesAMissingShard() {
    const Sandbox box;
    box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}});
    QVERIFY(QFile::remove(box.path("m/model-00001-of-00002.safetensors")));
    const Model model = opened(box.path("m"));
    QCOMPARE(valuesOf(model, "b"), sequence(3));
    VERIFY_SAYS(problemsOf(model), "missing", "model-00001-of-00002.safetensors");
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out")); }), "model-00001-of-00002.safetensors");
}

void SafetensorsTest::refusesAnIndexThatLeavesItsFolder() {
    const Sandbox box;
    const QString outside = box.safetensors("x.safetensors", {ramp("a", {2})});
    for (const QString& shard : QStringList{"../x.safetensors", "sub/../../x.safetensors", outside}) {
        box.write("m/model.safetensors.index.json", indexBytes({{"a", shard.toStdString()}}));
        for (const char* path : {"m", "m/model.safetensors.index.json"})
            VERIFY_SAYS(refusalOf(box.path(path)), "refused", shard);
    }
}

void SafetensorsTest::namesShardsThatAreLfsPointers() {
    const Sandbox box;
    const std::string pointer = lfsPointerBytes(1500);
    box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}});
    box.write("m/model-00002-of-00002.safetensors", pointer);
    VERIFY_SAYS(problemsOf(opened(box.path("m"))), "Git LFS", "1,500", "git lfs pull", "model-00002");
    box.write("m/model-00001-of-00002.safetensors", pointer);
    VERIFY_SAYS(refusalOf(box.path("m")), "Git LFS", "3,000", "git lfs pull");
}

void SafetensorsTest::readsTheHubCacheAndNeverWritesThroughIt() {
    const Sandbox box;
    const std::string weights = safetensorsBytes({ramp("a", {2})});
    const QString snapshot = "models--org--tiny/snapshots/c0ffee";
    box.write("blobs/12/1234", weights);
    box.link("models--org--tiny/blobs/1234", "../../blobs/12/1234");
    box.write("models--org--tiny/blobs/5678", R"({"model_type": "llama"})");
    box.write("models--org--tiny/refs/main", "c0ffee");
    box.link(snapshot + "/model.safetensors", "../../blobs/1234");
    box.link(snapshot + "/config.json", "../../blobs/5678");
    QCOMPARE(namesOf(opened(box.path("blobs/12/1234"))), QStringList{"a"});
    for (const QString& path : QStringList{"models--org--tiny", snapshot, snapshot + "/model.safetensors"}) {
        const Model model = opened(box.path(path));
        QCOMPARE(model.name, "tiny");
        QCOMPARE(factsOf(model).architecture, "llama");
    }
    exported(opened(box.path(snapshot)), box.path("copy"));
    QCOMPARE(box.tree("copy"), box.tree(snapshot));
    QVERIFY(!QFileInfo(box.path("copy/config.json")).isSymLink());
    const Tree blobs = box.tree("models--org--tiny/blobs");
    for (const QString& output : {snapshot + "/model.safetensors", snapshot}) {
        const Model result = exported(opened(box.path(snapshot)), box.path(output), {.type = types::f16});
        QCOMPARE(typeOf(result, "a"), "F16");
        QCOMPARE(box.tree("models--org--tiny/blobs"), blobs);
    }
}

void SafetensorsTest::tellsDiffusersComponentsApart() {
    const Sandbox box;
    box.write("p/model_index.json", "{}");
    box.write("p/scheduler/scheduler_config.json", "{}");
    box.safetensors("p/unet/diffusion_pytorch_model.safetensors", {ramp("conv.weight", {2})});
    box.safetensors("p/unet/diffusion_pytorch_model.fp16.safetensors", {filled("conv.weight", {2}, 9, "F16")});
    box.safetensors("p/vae/diffusion_pytorch_model.safetensors", {ramp("conv.weight", {2}, 5)});
    const Model model = opened(box.path("p"));
    QCOMPARE(namesOf(model), QStringList({"unet/conv.weight", "vae/conv.weight"}));
    QCOMPARE(valuesOf(model, "unet/conv.weight"), Floats({0, 1}));
    exported(model, box.path("out"));
    Tree plain = box.tree("p");
    plain.remove("unet/diffusion_pytorch_model.fp16.safetensors");
    QCOMPARE(box.tree("out"), plain);
    QCOMPARE(namesOf(exported(model, box.path("one.safetensors"))), namesOf(model));
}

void SafetensorsTest::variantsAreAlternatives() {
    using Spelling = std::pair<QString, QString>;
    for (const auto& [shard, index] :
         {Spelling{"model.fp16-0000%1-of-00002.safetensors", "model.safetensors.index.fp16.json"},
          Spelling{"model-0000%1-of-00002.fp16.safetensors", "model.safetensors.fp16.index.json"}}) {
        const Sandbox box;
        box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}});
        box.safetensors("m/" + shard.arg(1), {filled("a", {2}, 1, "F16")});
        box.safetensors("m/" + shard.arg(2), {filled("b", {3}, 1, "F16")});
        box.write("m/" + index, indexBytes({{"a", shard.arg(1).toStdString()}, {"b", shard.arg(2).toStdString()}}));
        const Model plain = opened(box.path("m"));
        const Model half = opened(box.path("m/" + shard.arg(1)));
        QCOMPARE(namesOf(plain), QStringList({"a", "b"}));
        QCOMPARE(namesOf(half), QStringList({"a", "b"}));
        QCOMPARE(typeOf(plain, "b"), "F32");
        QCOMPARE(typeOf(half, "b"), "F16");
        exported(half, box.path("out"));
        QCOMPARE(box.entries("out").size(), 4);
        QVERIFY(box.entries("out").contains(index));
        for (const QString& name : {shard.arg(1), shard.arg(2), QString("config.json")})
            QCOMPARE(box.read("out/" + name), box.read("m/" + name));
    }
}

void SafetensorsTest::namesATensorThatTwoShardsHold() {
    const Sandbox box;
    const Model model =
        opened(box.shardedFolder("m", "{}", {{ramp("twin", {2})}, {ramp("twin", {2}), ramp("b", {3})}}));
    VERIFY_SAYS(problemsOf(model), "Duplicate tensor names", "twin");
    QCOMPARE(valuesOf(model, "b"), sequence(3));
}

void SafetensorsTest::takesOddPaths() {
    const Sandbox box;
    const QString folder = "mes modèles/Été [1,5] %1";
    const QString shard = "MODEL-0000%1-of-00002.SAFETENSORS";
    box.safetensors(folder + '/' + shard.arg(1), {ramp("a", {2})});
    box.safetensors(folder + '/' + shard.arg(2), {ramp("b", {3})});
    box.write(folder + "/config.json", "{}");
    box.write(folder + "/MODEL.SAFETENSORS.INDEX.JSON",
              R"({"metadata": {"total_size": 20}, "weight_map": {"a": "MODEL-00001-of-00002.SAFETENSORS",
                                                                 "b": "MODEL-00002-of-00002.SAFETENSORS"}})");
    for (const QString& entry : QStringList{"", "/MODEL.SAFETENSORS.INDEX.JSON", '/' + shard.arg(2)}) {
        const Model model = opened(box.path(folder + entry));
        QCOMPARE(problemsOf(model), "");
        QCOMPARE(namesOf(exported(model, box.path("mes modèles/ça va"))), QStringList({"a", "b"}));
        QCOMPARE(box.tree("mes modèles/ça va"), box.tree(folder));
    }
}

WEIGHTSMITH_TEST(SafetensorsTest)
#include "safetensors_test.moc"
