#include "tests/cli/program.h"

#include <QElapsedTimer>
#include <QRandomGenerator>
#include <QRegularExpression>
#include <QThread>

#include <ranges>

using namespace ws;
using namespace ws::test;

namespace {

/// An export from in/ to out/, where something precious lies, that can be run again and again from the same start.
class Mishap {
public:
    Mishap(const QString& layout, uint64_t rows) {
        const RawTensors first{ramp("a.weight", {rows, 32})};
        const RawTensors second{ramp("b.weight", {rows, 32}, 7), ramp("c.weight", {2, 32})};
        if (layout == "file") {
            m_box.gguf("in/m.gguf", {first.front(), second.front()});
            m_box.write("out/m.gguf", "precious");
            m_command = "edit in/m.gguf -o out/m.gguf";
        } else if (layout == "itself") {
            m_box.gguf("out/m.gguf", {first.front(), second.front()});
            m_command = "edit out/m.gguf -o out/m.gguf";
        } else if (layout == "shards") {
            m_box.splitGguf("in/m", {first, second});
            m_box.write("out/notes.txt", "precious");
            m_command = "edit in/m-00001-of-00002.gguf -o out/m.gguf";
        } else if (layout == "pipeline") {
            m_box.write("in/model_index.json", R"({"unet": []})");
            m_box.folder("in/unet", "{}", second);
            m_box.write("in/scheduler/scheduler_config.json", "{}");
            m_box.write("out/m/model_index.json", R"({"unet": [], "vae": []})");
            for (const char* component : {"out/m/unet", "out/m/vae"})
                m_box.folder(component, R"({"old": true})", first);
            m_command = "edit in -o out/m";
        } else if (layout == "own folder") {
            m_box.shardedFolder("out/m", "{}", {second, first});
            m_command = "edit out/m -o out/m --set new=1";
        } else {
            m_box.shardedFolder("in", "{}", {first, second});
            m_box.write("out/notes.txt", "precious");
            if (layout != "new folder") {
                m_box.folder("out/m", layout == "folder" ? R"({"old": true})" : "{}", {ramp("old", {1})});
                m_box.write("out/m/notes/mine.txt", "precious");
            }
            m_command = layout == "shards over a file" ? "edit in -o out/m/model.safetensors" : "edit in -o out/m";
        }
        m_inputs = m_box.tree("in");
        m_old = m_box.tree("out");
        start({})->wait();
        m_new = m_box.tree("out");
    }

    std::unique_ptr<Program> start(const QStringList& settings, const QString& flags = {}) const {
        QDir(m_box.path("out")).removeRecursively();
        for (const auto& [name, bytes] : m_old.asKeyValueRange())
            m_box.write("out/" + name, bytes.toStdString());
        return std::make_unique<Program>(
            m_box, QProcess::splitCommand(m_command + " --set-type b.weight=BF16 --yes --threads 1 " + flags),
            faultSettings(settings));
    }

    /// What is wrong with the disk after a run that ended with `code`, or nothing.
    QString harm(int code) const {
        const Tree now = m_box.tree("out");
        if (m_new == m_old || m_box.tree("in") != m_inputs)
            return "an input changed, or the export never works";
        if (code != -1 && code != 4)
            return now == (code == 0 ? m_new : m_old) ? QString() : "out/ has " + now.keys().join(' ');
        for (const QString& name : now.keys().filter(".weightsmith-partial-")) {
            if (refusalOf(m_box.path("out/" + name)).isEmpty())
                return name + " opens";
        }
        const Tree visible = without(now, ".weightsmith-");
        if (isMix(visible))
            return "a loader would find " + visible.keys().join(' ');
        // The next run restores the old model, unless the new one was complete and so may have been used.
        refusalOf(m_box.path("out/m"));
        const Tree restored = without(m_box.tree("out"), ".weightsmith-partial-");
        return restored == (visible == m_new ? m_new : m_old) ? QString() : "opening left " + restored.keys().join(' ');
    }

    /// Opens the output, with a fault.
    Program::Ending reopen(const QStringList& settings) const {
        return Program(m_box, {"info", "out/m"}, faultSettings(settings)).wait();
    }

    bool isComplete() const { return without(m_box.tree("out"), ".weightsmith-") == m_new; }

private:
    static Tree without(Tree tree, const QString& piece) {
        tree.removeIf([&](const Tree::iterator& file) { return file.key().contains(piece); });
        return tree;
    }

    static Tree below(Tree tree, const QString& prefix) {
        tree.removeIf([&](const Tree::iterator& file) { return !file.key().startsWith(prefix); });
        return tree;
    }

    /// Wherever a loader can start, it must find all of the old model or all of the new one. Other files never move.
    bool isMix(const Tree& visible) const {
        static const QRegularExpression start(R"((/config\.json|model_index\.json|^m(-00001-of-00002)?\.gguf)$)");
        const auto isMixed = [&](const QString& name) {
            const QString folder = name.left(name.lastIndexOf('/') + 1);
            const Tree found = below(visible, folder);
            return found != below(m_old, folder) && found != below(m_new, folder);
        };
        const auto isLost = [&](const QString& name) { return !visible.contains(name); };
        return std::ranges::any_of(visible.keys().filter(start), isMixed) ||
               std::ranges::any_of(m_old.keys("precious"), isLost);
    }

    Sandbox m_box;
    QString m_command;
    Tree m_inputs;
    Tree m_old;
    Tree m_new;
};

QStringList killAt(int call, const char* disk) {
    return {disk, "NAMES_ONLY=1", "FAULT=kill", QString("FAULT_AT=%1").arg(call)};
}

} // namespace

class FaultsTest : public QObject {
    Q_OBJECT

    static void addLayouts() {
        addRows<QString>(
            {{"a file", "file"}, {"its own input", "itself"}, {"shards", "shards"}, {"a folder", "folder"}});
    }

private Q_SLOTS:
    void aFailureOrAKillAtAnyCallLosesNothing_data() { addLayouts(); }

    void aFailureOrAKillAtAnyCallLosesNothing() {
        QFETCH(QString, row);
        const Mishap mishap(row, 4);
        for (const char* disk : {"OLD_DISK=", "OLD_DISK=1"}) {
            for (const QString fault : {"error", "kill"}) {
                int stopped = 0;
                for (int call = 1;; ++call) {
                    const auto ending =
                        mishap.start({disk, "FAULT=" + fault, QString("FAULT_AT=%1").arg(call)})->wait();
                    const QString harm = mishap.harm(ending.code);
                    QVERIFY2(
                        harm.isEmpty(),
                        qPrintable(QString("%1 %2 at %3: %4\n%5").arg(disk, fault).arg(call).arg(harm, ending.err)));
                    if (!ending.err.contains("FAULT!"))
                        break;
                    stopped += ending.code != 0 ? 1 : 0;
                    if (fault == "error" && ending.code != 0)
                        VERIFY_SAYS(ending.err, "error: Cannot ");
                }
                QVERIFY(stopped >= 7);
            }
        }
    }

    void aKillBetweenAnyTwoNamesLeavesNoMix_data() {
        addRows<QString>({{"a new folder", "new folder"},
                          {"its own folder", "own folder"},
                          {"shards over a file", "shards over a file"},
                          {"a pipeline", "pipeline"}});
    }

    void aKillBetweenAnyTwoNamesLeavesNoMix() {
        QFETCH(QString, row);
        const Mishap mishap(row, 4);
        for (const char* disk : {"OLD_DISK=", "OLD_DISK=1"}) {
            int call = 1;
            for (; mishap.start(killAt(call, disk))->wait().code == -1; ++call)
                QCOMPARE(mishap.harm(-1), "");
            QCOMPARE(mishap.harm(0), "");
            QVERIFY(call > 5);
        }
    }

    void aLateSignalOrADiskThatStaysBrokenGivesATrueExitCode() {
        const Mishap mishap("folder", 4);
        for (const QString fault : {"signal", "errors"}) {
            std::set<int> codes;
            for (int call = 1;; ++call) {
                const auto ending =
                    mishap.start({"NAMES_ONLY=1", "FAULT=" + fault, QString("FAULT_AT=%1").arg(call)})->wait();
                QVERIFY2(ending.code != -1 && mishap.harm(ending.code).isEmpty(), qPrintable(ending.err));
                if (!ending.err.contains("FAULT!"))
                    break;
                codes.insert(ending.code);
            }
            QVERIFY(codes.contains(0));
            QCOMPARE(codes.contains(4), fault == "errors");
        }
    }

    void aKillWhileUndoingLosesNothing() {
        const Mishap mishap("pipeline", 4);
        for (const char* disk : {"OLD_DISK=", "OLD_DISK=1"}) {
            // The last call before the point of no return, which leaves the most to undo.
            const auto calls = std::views::iota(1, 64);
            const int last = *std::ranges::partition_point(calls, [&](int call) {
                mishap.start(killAt(call, disk))->wait();
                return !mishap.isComplete();
            }) - 1;
            for (int call = 1;; ++call) {
                mishap.start(killAt(last, disk))->wait();
                const auto ending = mishap.reopen(killAt(call, disk));
                QCOMPARE(mishap.harm(-1), "");
                if (ending.err.contains("FAULT!"))
                    continue;
                VERIFY_SAYS(ending.err, "was interrupted");
                break;
            }
        }
    }

    void aKillAtARandomMomentLosesNothing_data() { addLayouts(); }

    void aKillAtARandomMomentLosesNothing() {
        QFETCH(QString, row);
        const Mishap mishap(row, 1 << 14);
        QElapsedTimer clock;
        const auto whole = mishap.start({});
        clock.start();
        QCOMPARE(whole->wait().code, 0);
        const qint64 microseconds = clock.nsecsElapsed() / 1000;
        QRandomGenerator random(1);
        for (int run = 0; run < 12; ++run) {
            const auto program = mishap.start({});
            QThread::usleep(random.bounded(microseconds));
            program->process.kill();
            QCOMPARE(mishap.harm(program->wait().code), "");
        }
    }

    void aWriteThatTheDiskGarblesIsFound_data() { addLayouts(); }

    void aWriteThatTheDiskGarblesIsFound() {
        QFETCH(QString, row);
        const Mishap mishap(row, 4);
        const auto refusals = [&](const QString& flags) {
            QStringList said;
            for (int call = 1;; ++call) {
                const auto ending = mishap.start({"FAULT=garble", QString("FAULT_AT=%1").arg(call)}, flags)->wait();
                if (!ending.err.contains("FAULT!"))
                    return said;
                said << ending.err << mishap.harm(ending.code);
            }
        };
        VERIFY_SAYS(refusals({}), "its header differs");
        const QString verified = refusals("--verify").join('\n');
        VERIFY_SAYS(verified, "a.weight has another hash", "b.weight has another hash");
        QVERIFY2(!verified.contains("out/ has"), qPrintable(verified));
    }
};

WEIGHTSMITH_TEST(FaultsTest)
#include "faults_test.moc"
