#include "tests/cli/program.h"
#include "tests/support/toy_llama.h"

using namespace ws;
using namespace ws::test;

class QualityCommandsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void fitThenMeasure() {
        const Sandbox box;
        const ToyLlama llama(box);
        llama.model();
        const auto fitted = run(box, "quantize model.gguf --fit 200kB -o fit.gguf --llama llama --json");
        QVERIFY2(fitted.code == 0, qPrintable(fitted.err));
        VERIFY_SAYS(fitted.err, "Probing takes about", "--thorough");
        QVERIFY(box.read("fit.gguf").size() <= 200'000 && box.read("fit.gguf").size() >= 198'000);
        QCOMPARE(fitted.json()["fit"]["most_bytes"].toInt(), 200'000);
        QVERIFY(fitted.json()["fit"]["predicted_kl_divergence"].toDouble() > 0);

        const int runs = llama.runs();
        QCOMPARE(run(box, "quantize model.gguf --fit 3bpw -o small.gguf --llama nowhere").code, 0);
        QCOMPARE(llama.runs(), runs);

        const auto measured = run(
            box,
            "measure fit.gguf small.gguf --reference model.gguf --llama llama --tokens 500 --markdown card.md --json");
        const QJsonValue json = measured.json();
        QCOMPARE(measured.code, 0);
        QCOMPARE(json["tokens"].toInt(), 510);
        for (const char* key :
             {"kl_divergence", "kl_divergence_error", "same_top", "perplexity", "reference_perplexity"})
            QVERIFY2(json[key].toDouble() > 0, key);
        QVERIFY(json["further"][0]["kl_divergence"].toDouble() > json["kl_divergence"].toDouble());
        VERIFY_SAYS(QString::fromStdString(box.read("card.md")), "| fit.gguf |", "| small.gguf |");
        VERIFY_SAYS(run(box, "measure fit.gguf --reference model.gguf --llama llama --tokens 100").out,
                    "same next token", "gained the most");
        QVERIFY(!llama.hasLeftFiles());
    }

    void calibrateReplacesOnlyAMatrixAndAsksFirst() {
        const Sandbox box;
        const ToyLlama llama(box);
        llama.model();
        const auto made = run(box, "calibrate model.gguf -o im.gguf --llama llama --json");
        QCOMPARE(made.json()["entries"].toInt(), 7);
        QCOMPARE(run(box, "calibrate model.gguf -o im.gguf --llama llama").code, 3);
        VERIFY_SAYS(run(box, "calibrate model.gguf -o model.gguf --llama llama -y").err, "no importance matrix");
        QCOMPARE(llama.runs(), 1);
        QCOMPARE(run(box, "quantize model.gguf IQ2_XS --imatrix im.gguf -o q.gguf").code, 0);

        box.write("own.txt", std::string(3000, 'x'));
        QCOMPARE(run(box, "calibrate model.gguf -o im.gguf --text own.txt --llama llama -y").code, 0);
        QCOMPARE(run(box, "quantize model.gguf Q2_K --imatrix im.gguf -o q.gguf -y").code, 0);
        VERIFY_SAYS(run(box, "measure q.gguf --reference model.gguf --text own.txt --llama llama").err, "flatter");
    }

    void whatCannotWorkIsRefusedBeforeAnyRun_data() {
        addRows<std::pair<QString, QString>>({
            {"too small", {"quantize model.gguf --fit 10kB -o o.gguf", "Nothing fits"}},
            {"no size", {"quantize model.gguf --fit big -o o.gguf", "not a size"}},
            {"a preset too", {"quantize model.gguf Q4_K_M --fit 4bpw -o o.gguf", "excludes"}},
            {"a bad type", {"quantize model.gguf --fit 4bpw --fit-types Q4_K,Q9 -o o.gguf", "Q9"}},
            {"a bad rule",
             {"quantize model.gguf --fit 4bpw --tensor-type nothing=Q8_0 -o o.gguf", "matches no tensor"}},
            {"no folder", {"quantize model.gguf --fit 4bpw -o no/o.gguf", "does not exist"}},
            {"the model for probes",
             {"quantize model.gguf --fit 4bpw --sensitivity model.gguf -o o.gguf", "no file of probes"}},
            {"no text", {"measure model.gguf --reference model.gguf --text no.txt", "no.txt"}},
            {"a card in the way", {"measure model.gguf --reference model.gguf --markdown model.gguf", "not replaced"}},
        });
    }

    void whatCannotWorkIsRefusedBeforeAnyRun() {
        using Row = std::pair<QString, QString>;
        QFETCH(const Row, row);
        const Sandbox box;
        const ToyLlama llama(box);
        llama.model();
        const auto ending = run(box, row.first + " --llama llama");
        QCOMPARE(ending.code, 2);
        VERIFY_SAYS(ending.err, row.second);
        QCOMPARE(llama.runs(), 0);
    }

    void withoutLlamaItSaysHowToGetIt() {
        const Sandbox box;
        ToyLlama(box).model();
        for (const QString command : {"measure model.gguf --reference model.gguf", "calibrate model.gguf -o im.gguf",
                                      "quantize model.gguf --fit 4bpw -o o.gguf"}) {
            const auto ending = Program(box, QProcess::splitCommand(command), {"PATH=/nowhere"}).wait();
            QCOMPARE(ending.code, 2);
            VERIFY_SAYS(ending.err, "brew install llama.cpp", "--llama");
        }
    }
};

WEIGHTSMITH_TEST(QualityCommandsTest)
#include "quality_commands_test.moc"
