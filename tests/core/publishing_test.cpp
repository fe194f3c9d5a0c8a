#include "core/edit/keys/key_edits.h"
#include "core/edit/tensors/rename.h"
#include "core/io/journal.h"
#include "core/io/stage.h"
#include "tests/support/checks.h"

#include <QDir>

using namespace ws;
using namespace ws::test;

namespace {

uint64_t inodeOf(const QString& path) {
    return stampOf(path).value_or(platform::EntryStamp()).inode;
}

Model twoShards(const Sandbox& box, const std::string& config = "{}") {
    return opened(box.shardedFolder("sharded", config, {{ramp("a", {2})}, {ramp("b", {3})}}));
}

/// What a kill leaves in `m` when the old files have stepped aside and the new weights, but no config, are in.
QString interruptExport(const Sandbox& box) {
    const QString stage = "m/.weightsmith-stage-1";
    box.folder("m", "{}", {ramp("old", {2})});
    box.folder(stage + "/new", "{}", {ramp("new", {2})});
    Journal::write(box.path(stage), {"config.json", "model.safetensors"}, {"model.safetensors", "config.json"});
    for (const QString name : {"/config.json", "/model.safetensors"})
        QFile::rename(box.path("m" + name), box.path(stage + "/old" + name));
    QFile::rename(box.path(stage + "/new/model.safetensors"), box.path("m/model.safetensors"));
    return stage;
}

} // namespace

/// What an export does to the files that are already where it goes.
class PublishingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFolderAndItsOtherFilesStayTheSameEntries() {
        const Sandbox box;
        const QString folder = box.folder("m", "{}", {ramp("a", {2})});
        const QStringList kept{folder, box.write("m/train.log", "mine"), box.write("m/eval/config.json", "mine"),
                               box.path("m/eval")};
        std::vector<uint64_t> inodes;
        std::ranges::transform(kept, std::back_inserter(inodes), inodeOf);
        QVERIFY(QFile::setPermissions(folder + "/model.safetensors", QFile::ReadOwner | QFile::WriteOwner));
        for (const Model& model : {opened(folder), twoShards(box)}) {
            const ExportPlan plan = planExport(model, folder);
            box.write("m/train.log", "more");
            const QString saved = box.write("m/saved-" + model.name, "mine");
            runExport(plan, {});
            QVERIFY(std::ranges::equal(kept, inodes, {}, inodeOf));
            QCOMPARE(box.read(saved) + box.read("m/train.log"), "minemore");
            QVERIFY(!QFile::permissions(folder + "/model.safetensors").testFlag(QFile::ReadOther));
        }
    }

    void whatIsSavedAtAModelsNameMeanwhileStays_data() {
        using Row = std::pair<QString, QString>;
        addRows<Row>({{"a new file", {"new.gguf", "new.gguf"}},
                      {"over a file", {"old.gguf", "old.gguf"}},
                      {"a new folder", {"new", "new/notes.txt"}},
                      {"a shard's name", {"empty", "empty/model-00002-of-00002.safetensors"}},
                      {"a file that would hide the shards", {"empty", "empty/model.safetensors"}},
                      {"the same beside loose shards", {"empty/model.safetensors", "empty/model.safetensors"}},
                      {"the old weights", {"old", "old/model.safetensors"}}});
    }

    void whatIsSavedAtAModelsNameMeanwhileStays() {
        using Row = std::pair<QString, QString>;
        QFETCH(Row, row);
        const Sandbox box;
        box.write("old.gguf", "old");
        box.folder("old", "{}", {ramp("x", {2})});
        QVERIFY(QDir(box.path()).mkdir("empty"));
        const ExportPlan plan = planExport(twoShards(box), box.path(row.first));
        box.write(row.second, "precious");
        const Tree before = box.tree();
        VERIFY_SAYS(errorOf([&] { runExport(plan, {}); }), "left as it is");
        QCOMPARE(box.tree(), before);
    }

    void nothingIsWrittenThroughALink() {
        const Sandbox box;
        for (const QString name : {"p/model_index.json", "out/model_index.json"})
            box.write(name, R"({"unet": ["diffusers", "U"]})");
        box.folder("p/unet", "{}", {ramp("new", {2})});
        box.folder("shared/unet", "{}", {ramp("old", {2})});
        box.link("out/unet", box.path("shared/unet"));
        box.link("snapshot/model.safetensors", box.path("shared/unet/model.safetensors"));
        box.link("snapshot/config.json", box.path("shared/unet/config.json"));
        box.link("link", box.path("shared/unet"));
        const Tree shared = box.tree("shared");
        VERIFY_SAYS(planExport(opened(box.path("p")), box.path("out")).questions.at(0).text, "only the link goes");
        QCOMPARE(namesOf(exported(opened(box.path("p")), box.path("out"))), QStringList{"unet/new"});
        for (const char* name : {"snapshot", "link"})
            QCOMPARE(namesOf(exported(twoShards(box), box.path(name))), QStringList({"a", "b"}));
        QCOMPARE(box.tree("shared"), shared);
    }

    void aLinkToAnEmptyFolderLeadsThere() {
        const Sandbox box;
        QVERIFY(QDir(box.path()).mkdir("drive"));
        exported(twoShards(box), box.link("out", box.path("drive")));
        QCOMPARE(box.entries("drive"), box.entries("sharded"));
    }

    void whatCannotGiveWayIsRefusedBeforeWriting() {
        const Sandbox box;
        box.write("a/config.json/mine.txt", "mine");
        box.write("cache/refs/main", "c0ffee");
        box.folder("cache/snapshots/c0ffee", "{}", {ramp("x", {2})});
        VERIFY_SAYS(errorOf([&] { planExport(twoShards(box), box.path("a")); }), "config.json is not a regular file");
        VERIFY_SAYS(errorOf([&] { planExport(twoShards(box), box.path("cache")); }), "Hugging Face cache");
    }

    void noOldFormOfTheWeightsOutlivesTheNewOne() {
        const Sandbox box;
        const QString file = box.folder("m", "{}", {ramp("x", {2})}) + "/model.safetensors";
        const ExportPlan plan = planExport(twoShards(box), file);
        QCOMPARE(kindsOf(plan.questions), QStringList{"output_exists"});
        runExport(plan, {});
        QCOMPARE(box.entries("m"), box.entries("sharded"));

        const Model single = opened(box.folder("single", "{}", {ramp("c", {2})}));
        VERIFY_SAYS(planExport(single, file).questions.at(0).text, "model.safetensors.index.json", "00002-of");
        QCOMPARE(namesOf(exported(single, file)), QStringList{"c"});
        QCOMPARE(box.entries("m"), box.entries("single"));
    }

    void aFileThatNoLoaderWouldPreferStaysBesideShards() {
        const Sandbox box;
        const Model model = opened(box.splitGguf("in", {{ramp("a", {2})}, {ramp("b", {3})}}));
        const ExportPlan plan = planExport(model, box.write("out.gguf", "precious"));
        QVERIFY(plan.questions.empty());
        VERIFY_SAYS(plan.notices, "out.gguf stays as it is, and is not the result");
    }

    void oneFileDoesNotStandInForAShard() {
        const Sandbox box;
        const Model model = opened(box.gguf("one.gguf", {ramp("a", {2})}));
        for (const QString& shard :
             {box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {3})}}), twoShards(box).files()[1]})
            VERIFY_SAYS(errorOf([&] { planExport(model, shard); }), "one shard of a set");
    }

    void theIndexOfAnOnlyShardIsWrittenWithIt() {
        const Sandbox box;
        const Model model = opened(box.shardedFolder("m", "{}", {{ramp("a", {2})}}));
        exported(*makeEdit(model, [](Draft& draft) { renameTensors(draft, {{"a", "b"}}); }).result, model.files()[0]);
        QCOMPARE(problemsOf(opened(box.path("m"))), "");
        QVERIFY(box.read("m/model.safetensors.index.json").contains("\"b\""));
    }

    void anEditedCompanionIsWrittenWithTheWeights() {
        const Sandbox box;
        for (const QString name : {"m", "other"}) {
            box.folder(name, "{}", {ramp("a", {2})});
            box.write(name + "/chat_template.jinja", name.toStdString());
        }
        const Edit edit =
            makeEdit(opened(box.path("m")), [](Draft& draft) { assignKey(draft, "tokenizer.chat_template={{ x }}"); });
        VERIFY_SAYS(errorOf([&] { planExport(*edit.result, box.path("other/model.safetensors")); }),
                    "chat_template.jinja", "not this model's");
        const ExportPlan plan = planExport(*edit.result, box.path("m/model.safetensors"));
        VERIFY_SAYS(plan.questions.at(0).text, "chat_template.jinja");
        runExport(plan, {});
        QCOMPARE(box.read("m/chat_template.jinja") + box.read("m/config.json"), "{{ x }}{}");
    }

    void aConfigTakesOnlyWeightsThatItDescribes() {
        const Sandbox box;
        const QString file = box.folder("m", R"({"mine": 1})", {ramp("a", {2}), ramp("b", {2})}) + "/model.safetensors";
        const Model other = opened(box.folder("other", "{}", {ramp("a", {4}), ramp("b", {4})}));
        VERIFY_SAYS(errorOf([&] { planExport(other, file); }), "describes other tensors");
        VERIFY_SAYS(errorOf([&] { planExport(opened(file), file, {.tensors = {"a"}}); }), "describes other tensors");
        const Model tuned = opened(box.safetensors("tuned.safetensors", {ramp("a", {2}, 5), ramp("b", {2})}));
        QCOMPARE(valuesOf(exported(tuned, file), "a"), sequence(2, 5));
        QCOMPARE(box.read("m/config.json"), R"({"mine": 1})");
    }

    void weightsDoNotBecomeADeltaByWhereTheyAreWritten() {
        const Sandbox box;
        const QString entry = box.safetensors("terse/terse.safetensors", {ramp("lm_head.weight", {2, 2})});
        box.write("terse/voice.json", R"({"type": "delta"})");
        const Model head = opened(box.safetensors("head.safetensors", {ramp("lm_head.weight", {2, 2})}));
        VERIFY_SAYS(errorOf([&] { planExport(head, entry); }), "voice.json", "is a delta");
    }

    void anOldTemplateGoesWithItsModelOrIsNamed() {
        const Sandbox box;
        box.folder("out", "{}", {ramp("x", {2})});
        box.write("out/additional_chat_templates/tools.jinja", "old");
        exported(twoShards(box), box.path("out"));
        QCOMPARE(box.tree("out").keys(), box.tree("sharded").keys());
        box.write("bare/chat_template.jinja", "mine");
        VERIFY_SAYS(planExport(twoShards(box), box.path("bare")).notices, "loaders will take", "chat_template.jinja");
    }

    void openingUndoesAnInterruptedExportAndSaysSo() {
        const Sandbox box;
        interruptExport(box);
        const Model model = opened(box.path("m/model.safetensors"));
        QCOMPARE(namesOf(model), QStringList{"old"});
        VERIFY_SAYS(problemsOf(model), "was interrupted", "undone");
        QCOMPARE(box.entries("m"), QStringList({"config.json", "model.safetensors"}));
    }

    void anExportThatMustNotBeUndoneIsExplained_data() {
        addRows<QString>({{"saved since", "saved since"},
                          {"copied", "copied or moved"},
                          {"newer", "Update Weightsmith"},
                          {"outside", "not in the folder"},
                          {"running", "Another export"}});
    }

    void anExportThatMustNotBeUndoneIsExplained() {
        QFETCH(QString, row);
        const Sandbox box;
        const QString stage = interruptExport(box);
        const QString tag = QTest::currentDataTag();
        QByteArray journal = QByteArray::fromStdString(box.read(stage + "/journal.json"));
        if (tag == "saved since")
            box.safetensors("m/model.safetensors", {ramp("precious", {9})});
        if (tag == "copied")
            journal.replace("\"inode\":", "\"inode\":1,\"was\":");
        if (tag == "newer")
            journal.replace("journal\":1", "journal\":2");
        if (tag == "outside")
            journal.replace("\"config.json", "\"../config.json");
        box.write(stage + "/journal.json", journal.toStdString());
        const QString lockFile = box.write(stage + "/lock", "");
        const platform::FileLock lock =
            tag == "running" ? platform::FileLock(lockFile.toStdString()) : platform::FileLock();
        const Tree before = box.tree("m");
        VERIFY_SAYS(refusalOf(box.path("m")), row);
        VERIFY_SAYS(errorOf([&] { planExport(twoShards(box), box.path("m")); }), row);
        QCOMPARE(box.tree("m"), before);
    }
};

WEIGHTSMITH_TEST(PublishingTest)
#include "publishing_test.moc"
