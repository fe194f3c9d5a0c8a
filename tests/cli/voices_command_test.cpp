#include "tests/cli/program.h"

#include <QJsonArray>

using namespace ws;
using namespace ws::test;

class VoicesCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void extractsKeepsAndFusesByName() {
        const Sandbox box;
        const auto run = [&](const QString& command) {
            return Program(box, QProcess::splitCommand(command + " --json"), {"XDG_DATA_HOME=" + box.path()}).wait();
        };
        for (const int value : {1, 3, 9})
            box.safetensors(QString("%1.safetensors").arg(value),
                            {filled("lm_head.weight", {2, 2}, static_cast<float>(value))});
        QCOMPARE(run("extract 3.safetensors --base 1.safetensors --library two").json()["all_zeros"], false);
        QCOMPARE(run("extract 9.safetensors --base 1.safetensors -o eight.gguf").code, 0);
        QCOMPARE(run("voices add eight.gguf").json()["name"], "eight");
        QCOMPARE(run("voices rename eight two").code, 2);
        QCOMPARE(run("cast two 1.safetensors --strength 2 --fuse eight -0.25 -o out.safetensors").code, 0);
        QCOMPARE(valuesOf(opened(box.path("out.safetensors")), "lm_head.weight"), Floats(4, 3));
        QCOMPARE(run("cast two 1.safetensors --fuse 9.safetensors 1 --dry-run").code, 2);
        QCOMPARE(run("voices list --for out.safetensors").json()["voices"][0]["fit"], "asks");

        // Whether there is a trash depends on the machine. Either way, the voice is not lost.
        const QString trash = run("voices remove two").json()["trash"].toString();
        QCOMPARE(box.entries(trash.isEmpty() ? "weightsmith/voices/two" : trash),
                 (QStringList{"two.safetensors", "voice.json"}));
    }

    void oneOfManyProgramsGetsAName() {
        constexpr int rivals = 6;
        const Sandbox box;
        for (int rival = 0; rival < rivals; ++rival)
            box.safetensors(QString::number(rival), {filled("lm_head.weight", {256, 256}, static_cast<float>(rival))});
        std::vector<std::unique_ptr<Program>> programs;
        programs.reserve(rivals);
        for (int rival = 0; rival < rivals; ++rival)
            programs.push_back(
                std::make_unique<Program>(box, QStringList{"voices", "add", QString::number(rival), "--name", "noir"},
                                          QStringList{"XDG_DATA_HOME=" + box.path()}));
        QStringList winners;
        for (size_t rival = 0; rival < programs.size(); ++rival) {
            if (programs[rival]->wait().code == 0)
                winners << QString::number(rival);
        }
        QCOMPARE(winners.size(), 1);
        QCOMPARE(box.entries("weightsmith/voices"), QStringList{"noir"});
        QCOMPARE(valuesOf(opened(box.path("weightsmith/voices/noir")), "lm_head.weight").back(), winners[0].toFloat());
    }
};

WEIGHTSMITH_TEST(VoicesCommandTest)
#include "voices_command_test.moc"
