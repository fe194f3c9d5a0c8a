#include "tests/cli/program.h"

#include <QRandomGenerator>
#include <QThread>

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
        } else {
            m_box.shardedFolder("in", "{}", {first, second});
            m_box.folder("out/m", R"({"old": true})", {ramp("old", {1})});
            m_box.write("out/m/notes/mine.txt", "precious");
            m_command = "edit in -o out/m";
        }
        m_inputs = m_box.tree("in");
        m_old = m_box.tree("out");
        start({})->wait();
        m_new = m_box.tree("out");
    }

    std::unique_ptr<Program> start(QStringList settings, const QString& flags = {}) const {
        QDir(m_box.path("out")).removeRecursively();
        for (const auto& [name, bytes] : m_old.asKeyValueRange())
            m_box.write("out/" + name, bytes.toStdString());
        settings << "LD_PRELOAD=" + QCoreApplication::applicationDirPath() + "/libfault_shim.so"
                 << "ASAN_OPTIONS=verify_asan_link_order=0";
        return std::make_unique<Program>(
            m_box, QProcess::splitCommand(m_command + " --set-type b.weight=BF16 --yes --threads 1 " + flags),
            settings);
    }

    /// What is wrong with the disk after a run that ended with `code`, or nothing.
    QString harm(int code) const {
        const Tree now = m_box.tree("out");
        if (m_new == m_old || m_box.tree("in") != m_inputs)
            return "an input changed, or the export never works";
        if (code != -1)
            return now == (code == 0 ? m_new : m_old) ? QString() : "out/ has " + now.keys().join(' ');
        Tree visible = now;
        for (const QString& name : now.keys()) {
            if (name.contains(".weightsmith-partial-") && visible.remove(name) &&
                refusalOf(m_box.path("out/" + name)).isEmpty())
                return name + " opens";
        }
        return visible == m_old || visible == m_new || isBetweenSteps(visible) ? QString()
                                                                               : "out/ has " + visible.keys().join(' ');
    }

private:
    /// Loose shards appear one by one, the first one last. Where names cannot be exchanged, an old folder steps aside.
    bool isBetweenSteps(const Tree& visible) const {
        Tree withoutFirstShard = m_new;
        withoutFirstShard.remove("m-00001-of-00002.gguf");
        Tree steppedAside;
        Tree rest;
        for (const auto& [name, bytes] : visible.asKeyValueRange())
            (name.startsWith("m.old-") ? steppedAside["m" + name.mid(name.indexOf('/'))] : rest[name]) = bytes;
        return visible == withoutFirstShard || (steppedAside == m_old && (rest.isEmpty() || rest == m_new));
    }

    Sandbox m_box;
    QString m_command;
    Tree m_inputs;
    Tree m_old;
    Tree m_new;
};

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
