#include "core/export/operation_log.h"
#include "core/model/arithmetic.h"
#include "tests/support/checks.h"

#include <QJsonArray>

#include <csignal>
#include <filesystem>
#include <linux/capability.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

using namespace ws;
using namespace ws::test;

namespace {

using Mishap = std::function<void(const QString&)>;

/// The model with one more tensor, which calls `action` once, when an export is in the middle of writing it.
Model withTripwire(Model model, const std::function<void()>& action) {
    const auto fill = [action, once = std::make_shared<std::once_flag>()](uint64_t, std::span<float> values) {
        std::call_once(*once, action);
        std::ranges::fill(values, 1.0F);
    };
    model.tensors.push_back(std::make_shared<Tensor>(
        Tensor{.name = "tripwire", .data = computed({64}, fill), .shard = model.shards.size() - 1}));
    return model;
}

Result<void> tryExport(const Model& model, const QString& path, const Job& job = {}) {
    return attempt([&] { runExport(planExport(model, path), job); });
}

/// Root may write anywhere, until it gives up its capabilities. That holds for one thread and those that it starts.
QString unprivilegedErrorOf(const std::function<void()>& work) {
    QString error;
    std::thread([&] {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        std::array<__user_cap_data_struct, 2> none{};
        ::syscall(SYS_capset, &header, none.data());
        error = errorOf(work);
    }).join();
    return error;
}

QJsonObject lastLogEntry() {
    QFile log(operationLogPath());
    return jsonOf(log.open(QIODevice::ReadOnly) ? log.readAll().trimmed().split('\n').back().toStdString() : "");
}

} // namespace

class ExportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void asksOnlyWhenTheOutputExists() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {ramp("a", {2})}));
        const ExportPlan plan = planExport(model, box.path("out.gguf"));
        QCOMPARE(kindsOf(plan.questions), QStringList());
        QCOMPARE(box.entries(), QStringList{"m.gguf"});
        const Job job;
        runExport(plan, job);
        QCOMPARE(plan.bytes, box.read("out.gguf").size());
        QCOMPARE(job.progress->done.load(), plan.bytes);
        QCOMPARE(job.progress->total.load(), plan.bytes);
        QCOMPARE(kindsOf(planExport(model, box.path("out.gguf")).questions), QStringList{"output_exists"});
    }

    void replacesItsInputAndTheOpenModelStaysValid_data() {
        addRows<QString>({{"directly", "in/m.gguf"},
                          {"by a link", "link.gguf"},
                          {"by a linked folder", "via/m.gguf"},
                          {"by a hard link", "hard.gguf"}});
    }

    void replacesItsInputAndTheOpenModelStaysValid() {
        QFETCH(QString, row);
        const Sandbox box;
        const std::string original = ggufBytes({ramp("a", {2, 4}), ramp("b", {4}, 9)});
        const QString input = box.write("in/m.gguf", original);
        box.link("link.gguf", input);
        box.link("via", "in");
        QCOMPARE(::link(qPrintable(input), qPrintable(box.path("hard.gguf"))), 0);
        const Model model = opened(box.path(row));
        QCOMPARE(kindsOf(planExport(model, box.path(row)).questions), QStringList{"output_exists"});
        const Model result = exported(model, box.path(row), {.type = types::f16});
        QCOMPARE(typeOf(result, "b"), "F16");
        QCOMPARE(valuesOf(result, "b"), sequence(4, 9));
        QCOMPARE(box.read("in/m.gguf") == original, !row.contains('/'));
        exported(model, box.path("undone.gguf"));
        QCOMPARE(box.read("undone.gguf"), original);
        QCOMPARE(box.entries("in"), QStringList{"m.gguf"});
    }

    void replacesItsInputFolderAndTheOpenModelStaysValid() {
        const Sandbox box;
        const QString path = box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}});
        const QString link = box.link("link", "m");
        QCOMPARE(typeOf(exported(opened(link), link, {.type = types::bf16}), "b"), "BF16");
        const Model model = opened(path);
        QCOMPARE(typeOf(exported(model, path, {.type = types::f16}), "b"), "F16");
        QCOMPARE(typeOf(exported(model, path), "b"), "F32");
        QCOMPARE(box.entries(), QStringList({"link", "m"}));
    }

    void aCancelLeavesTheDiskAsItWas_data() {
        addRows<QString>({{"a file", "old.gguf"}, {"a folder", "old"}, {"loose shards", "new.safetensors"}});
    }

    void aCancelLeavesTheDiskAsItWas() {
        QFETCH(QString, row);
        const Sandbox box;
        box.write("old.gguf", "precious");
        box.write("old/model.safetensors", "precious");
        const Model model = opened(box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}}));
        const QStringList before = box.entries();
        std::stop_source stop;
        const auto outcome =
            tryExport(withTripwire(model, [&] { stop.request_stop(); }), box.path(row), {.stop = stop.get_token()});
        QVERIFY(!outcome && outcome.error().kind() == Error::Kind::Cancelled);
        QCOMPARE(box.entries(), before);
        QCOMPARE(box.entries("old"), QStringList{"model.safetensors"});
        QCOMPARE(box.read("old.gguf") + box.read("old/model.safetensors"), "preciousprecious");
        QCOMPARE(lastLogEntry()["status"], "cancelled");
    }

    void aLooseFileDoesNotTakeThePlaceOfAFoldersModel() {
        const Sandbox box;
        const QString folder = box.folder("m", "{}", {ramp("a", {2})});
        const Model voice = opened(box.safetensors("voice.safetensors", {ramp("lm_head.weight", {2})}));
        VERIFY_SAYS(errorOf([&] { planExport(voice, folder); }), "holds a model");
    }

    void aVoiceBesideAConfigIsNotTakenForTheOldModel() {
        const Sandbox box;
        box.write("out/config.json", "{}");
        box.safetensors("out/noir.safetensors", {ramp("lm_head.weight", {2})});
        const Model model = opened(box.folder("m", "{}", {ramp("a", {2})}));
        const ExportPlan plan = planExport(model, box.path("out"));
        VERIFY_SAYS(plan.questions.at(0).text, "the others stay: config.json.");
        VERIFY_SAYS(plan.notices, "noir.safetensors");
        runExport(plan, {});
        QCOMPARE(box.entries("out"), QStringList({"config.json", "model.safetensors", "noir.safetensors"}));
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("slip.safetensor")); }), "which format");
    }

    void replacingAFolderKeepsForeignFiles() {
        const Sandbox box;
        box.shardedFolder("out", "{\"old\": 1}", {{ramp("x", {2})}, {ramp("y", {3})}});
        box.write("out/tokenizer.json", "{}");
        box.write("out/notes/todo.txt", "mine");
        box.write("out/.git/HEAD", "ref");
        box.write("out/quant.gguf", "also mine");
        box.link("out/shortcut", "notes/todo.txt");
        const Model model = opened(box.folder("m", "{}", {ramp("a", {2})}));
        QCOMPARE(kindsOf(planExport(model, box.path("out")).questions), QStringList{"output_exists"});
        QCOMPARE(namesOf(exported(model, box.path("out"))), QStringList{"a"});
        QCOMPARE(box.entries("out"),
                 QStringList({".git", "config.json", "model.safetensors", "notes", "quant.gguf", "shortcut"}));
        QCOMPARE(box.read("out/shortcut") + box.read("out/.git/HEAD") + box.read("out/config.json"), "mineref{}");
        QCOMPARE(box.entries(), QStringList({"m", "out"}));
    }

    void replacingAFolderLeavesNoStaleShardsOfADamagedModel() {
        const Sandbox box;
        box.shardedFolder("out", "{}", {{ramp("x", {2})}, {ramp("y", {3})}});
        box.write("out/model-00002-of-00002.safetensors", "");
        exported(opened(box.folder("m", "{}", {ramp("a", {2})})), box.path("out"));
        QCOMPARE(box.entries("out"), box.entries("m"));
    }

    void aBrokenSingleFileDoesNotHideTheNewShards() {
        const Sandbox box;
        box.write("out/model.safetensors", lfsPointerBytes(9));
        const Model model = opened(box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}}));
        QCOMPARE(namesOf(exported(model, box.path("out"))), QStringList({"a", "b"}));
    }

    void aVariantReplacesOnlyItself() {
        const Sandbox box;
        const std::string plain = box.read(box.folder("m", "{}", {ramp("a", {2})}) + "/model.safetensors");
        const QString variant = box.safetensors("m/model.fp16.safetensors", {filled("a", {2}, 1, "F16")});
        exported(opened(variant), box.path("m"), {.type = types::bf16});
        QCOMPARE(typeOf(opened(variant), "a"), "BF16");
        QCOMPARE(box.read("m/model.safetensors"), plain);

        exported(opened(box.path("m")), box.path("m"));
        QCOMPARE(typeOf(opened(variant), "a"), "BF16");
    }

    void aPipelineReplacesAPipeline() {
        const Sandbox box;
        for (const QString name : {"p/model_index.json", "out/model_index.json", "out/tokenizer/vocab.json"})
            box.write(name, R"({"tokenizer": ["transformers", "T"], "vae": ["diffusers", "V"]})");
        box.folder("out/checkpoint-500", "{}", {ramp("mine", {2})});
        const Tree checkpoint = box.tree("out/checkpoint-500");
        box.safetensors("p/unet/diffusion_pytorch_model.safetensors", {ramp("a", {2})});
        box.shardedFolder("out/unet", "{}", {{ramp("x", {2})}, {ramp("y", {2})}});
        box.folder("out/vae", "{}", {ramp("z", {2})});
        box.safetensors("out/lora.safetensors", {ramp("mine", {2})});
        runExport(planExport(opened(box.path("p")), box.path("out")), {});
        QCOMPARE(box.tree("out/checkpoint-500"), checkpoint);
        QVERIFY(QDir(box.path("out/checkpoint-500")).removeRecursively());
        QCOMPARE(namesOf(opened(box.path("out"))), QStringList{"unet/a"});
        QCOMPARE(box.entries("out/unet"), box.entries("p/unet"));
        QCOMPARE(box.entries("out/tokenizer"), QStringList());
        QCOMPARE(namesOf(opened(box.path("out/lora.safetensors"))), QStringList{"mine"});
    }

    void looseShardsNeverGoOverAnExistingSet() {
        const Sandbox box;
        const QString first = box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {3})}});
        const Model model = opened(first);
        box.write("other-00003-of-00005.gguf", "precious");
        for (const QString& path : {first, box.path("m.gguf"), box.path("other.gguf")})
            VERIFY_SAYS(errorOf([&] { planExport(model, path); }), "already exists");
    }

    void theFirstLooseShardAppearsLast() {
        const Sandbox box;
        const Model model = opened(box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {3})}, {}}));
        const int watcher = ::inotify_init1(IN_NONBLOCK);
        QVERIFY(::inotify_add_watch(watcher, qPrintable(box.path()), IN_CREATE | IN_MOVED_TO) >= 0);
        exported(model, box.path("out.gguf"));
        std::string events(4096, '\0');
        QVERIFY(::read(watcher, events.data(), events.size()) > 0);
        ::close(watcher);
        QCOMPARE(events.rfind("out-0000"), events.find("out-00001"));
    }

    void anUnfinishedFileIsNoModel() {
        const Sandbox box;
        for (const char* name : {"m.gguf", "m.safetensors", "m.npy"}) {
            const ExportPlan plan = planExport(withTripwire({}, [] { fail("Lost power."); }), box.path(name));
            OutputFile output(box.path(), name, plan.bytes);
            QCOMPARE(errorOf([&] { writeImage(plan.files.front().image, output, {}); }), "Lost power.");
            output.publish(plan.path);
            VERIFY_SAYS(refusalOf(plan.path), "never finished");
        }
    }

    void aFileThatAppearsMeanwhileIsKept() {
        const Sandbox box;
        const Model model = opened(box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {3})}}));
        const QString rival = "out-00001-of-00002.gguf";
        QVERIFY(!tryExport(withTripwire(model, [&] { box.write(rival, "precious"); }), box.path("out.gguf")));
        QCOMPARE(box.read(rival), "precious");
        QCOMPARE(box.entries().filter("out"), QStringList{rival});
    }

    void aFailedWriteKeepsTheOldFile() {
        const Sandbox box;
        box.write("out.gguf", "precious");
        const Model model = opened(box.gguf("m.gguf", {ramp("a", {1 << 18})}));
        rlimit usual{};
        QCOMPARE(::getrlimit(RLIMIT_FSIZE, &usual), 0);
        const rlimit tight{1 << 19, usual.rlim_max};
        const auto handler = std::signal(SIGXFSZ, SIG_IGN);
        const auto outcome =
            tryExport(withTripwire(model, [&] { ::setrlimit(RLIMIT_FSIZE, &tight); }), box.path("out.gguf"));
        ::setrlimit(RLIMIT_FSIZE, &usual);
        std::signal(SIGXFSZ, handler);
        QVERIFY(!outcome);
        VERIFY_SAYS(outcome.error().message(), "Cannot write", "out.gguf");
        QCOMPARE(box.read("out.gguf"), "precious");
        QCOMPARE(box.entries(), QStringList({"m.gguf", "out.gguf"}));
        QCOMPARE(lastLogEntry()["status"], "failed");
    }

    void checksForRoomBeforeStarting() {
        // Tensors that all lie over one sparse range, since a single file cannot be as large as every disk.
        constexpr qint64 range = 1LL << 36;
        const Sandbox box;
        RawTensors tensors;
        const uint64_t capacity = std::filesystem::space(box.path().toStdString()).capacity;
        for (uint64_t total = 0; total <= capacity; total += range)
            tensors.push_back({std::to_string(total), {range / 4}, "F32"});
        const QString path = box.gguf("vast.gguf", tensors);
        box.extend(path, range);
        VERIFY_SAYS(errorOf([&] { planExport(opened(path), box.path("out.gguf")); }), "needs", "free");
    }

    void checksTheFolderBeforeStarting() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {ramp("a", {2})}));
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("absent/out.gguf")); }), "absent", "does not exist");
        QVERIFY(QDir(box.path()).mkdir("locked", QFile::ReadOwner | QFile::ExeOwner));
        VERIFY_SAYS(unprivilegedErrorOf([&] { planExport(model, box.path("locked/out.gguf")); }), "Cannot write",
                    "locked");
    }

    void aFolderThatTurnsReadOnlyKeepsWhatItHad_data() {
        addRows<QString>({{"a file", "old.gguf"}, {"loose shards", "new.safetensors"}, {"a folder", "old"}});
    }

    void aFolderThatTurnsReadOnlyKeepsWhatItHad() {
        QFETCH(QString, row);
        const Sandbox box;
        box.write("out/old.gguf", "precious");
        box.folder("out/old", "{}", {ramp("x", {2})});
        const Tree before = box.tree("out");
        const Model model = opened(box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}}));
        QFile folder(box.path(row == "old" ? "out/old" : "out"));
        const QFile::Permissions usual = folder.permissions();
        const ExportPlan plan =
            planExport(withTripwire(model, [&] { folder.setPermissions(QFile::ReadOwner | QFile::ExeOwner); }),
                       box.path("out/" + row));
        const QString error = unprivilegedErrorOf([&] { runExport(plan, {}); });
        QVERIFY(folder.setPermissions(usual));
        VERIFY_SAYS(error, "Cannot ", "Permission denied");
        QCOMPARE(box.tree("out"), before);
    }

    void noticesAChangedSource_data() {
        addRows<Mishap>({
            {"rewritten",
             [](const QString& path) {
                 QFile file(path);
                 QVERIFY(file.open(QIODevice::ReadWrite | QIODevice::Unbuffered) && file.putChar('x'));
                 QVERIFY(file.setFileTime(QDateTime::fromSecsSinceEpoch(1), QFile::FileModificationTime));
             }},
            {"truncated", [](const QString& path) { QVERIFY(QFile::resize(path, 1)); }},
            {"deleted", [](const QString& path) { QVERIFY(QFile::remove(path)); }},
            {"replaced",
             [](const QString& path) { QVERIFY(QFile::rename(path, path + "~") && QFile::copy(path + "~", path)); }},
        });
    }

    void noticesAChangedSource() {
        QFETCH(Mishap, row);
        for (const QString victim : {"m/model.safetensors", "m/config.json", "voice.safetensors"}) {
            for (const bool whileWriting : {false, true}) {
                const Sandbox box;
                const CastPlan plan =
                    planned(box.safetensors("voice.safetensors", {ramp("lm_head.weight", {2, 2})}),
                            box.folder("m", "{}", {ramp("model.embed_tokens.weight", {2, 2})}), {.speak = true});
                QVERIFY(plan.result);
                const auto strike = [&] { row(box.path(victim)); };
                if (!whileWriting)
                    strike();
                const auto outcome =
                    tryExport(whileWriting ? withTripwire(*plan.result, strike) : *plan.result, box.path("out"));
                QVERIFY2(!outcome && outcome.error().kind() == Error::Kind::SourceChanged, qPrintable(victim));
                VERIFY_SAYS(outcome.error().message(), victim);
                QVERIFY(!QFile::exists(box.path("out")));
            }
        }
    }

    void readingATruncatedSourceIsAnError() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {ramp("a", {64})}));
        QVERIFY(QFile::resize(box.path("m.gguf"), 100));
        std::array<float, 64> values{};
        const auto read = attempt([&] { model.find("a")->data.readValues(0, values); });
        QVERIFY(!read && read.error().kind() == Error::Kind::SourceChanged);
    }

    void aLargeDeletedSourceIsClosedInTheEnd() {
        const Sandbox box;
        const QString path = box.write("large", "");
        QVERIFY(QFile::resize(path, 1 << 30));
        FilePtr file = InputFile::open(path);
        const QString descriptor = QString("/proc/self/fd/%1").arg(file->onDisk()->handle());
        QVERIFY(QFile::remove(path));
        const auto isOpen = [&] { return QFileInfo(descriptor).symLinkTarget().contains("large"); };
        QVERIFY(isOpen());
        file.reset();
        QTRY_VERIFY(!isOpen());
    }

    void logsEachExport() {
        const Sandbox box;
        const QString target = box.gguf("m.gguf", {ramp("output.weight", {2, 32}), ramp("other", {2})});
        const Model result =
            resultOf(box, planned(box.safetensors("v.safetensors", {ramp("lm_head.weight", {2, 32})}), target));
        const QJsonObject entry = lastLogEntry();
        QCOMPARE(entry["operation"], "cast");
        QCOMPARE(entry["target"], target);
        QCOMPARE(entry["format"], "gguf");
        QCOMPARE(entry["tensors"], QJsonArray{"output.weight"});
        QCOMPARE(entry["types"], QJsonArray{"Q8_0"});
        QCOMPARE(entry["output"], result.path);
        QCOMPARE(entry["status"], "done");
    }
};

WEIGHTSMITH_TEST(ExportTest)
#include "export_test.moc"
