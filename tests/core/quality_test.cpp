#include "core/edit/quantize/quantize.h"
#include "core/quality/calibration.h"
#include "core/quality/quality_text.h"
#include "tests/support/toy_llama.h"

#include <thread>

using namespace ws;
using namespace ws::test;

namespace {

/// A model that after any token gives the first two the logits `first` and `second`, and the others 0.
QString constantModel(const Sandbox& box, const QString& name, float first, float second,
                      const GgufKeys& keys = ToyLlama::keys()) {
    Floats head(ToyLlama::vocabulary * 32, 0);
    head[0] = first;
    head[32] = second;
    return box.gguf(name,
                    {filled("token_embd.weight", {ToyLlama::vocabulary, 32}, 1),
                     floats("output.weight", {ToyLlama::vocabulary, 32}, head)},
                    keys);
}

QualityPtr measured(const ToyLlama& llama, const ModelPtr& model, const QString& reference, const QString& text = {},
                    const Job& job = {}) {
    QualityPtr result;
    measureQuality({Contender::of(model)}, Contender::of(openedShared(reference)), {{llama.folder()}, text, 510}, job,
                   [&](QualityPtr quality) { result = std::move(quality); });
    return result;
}

QualityPtr resultWith(const char* label, uint64_t bytes, const std::vector<float>& divergences) {
    auto quality = std::make_shared<Quality>(Quality{.label = label, .bytes = bytes});
    for (const float divergence : divergences) {
        quality->divergence.tokens.push_back({divergence});
        quality->divergence.mean += divergence / static_cast<double>(divergences.size());
    }
    return quality;
}

} // namespace

class QualityTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theFiguresAreThoseOfTheFormula() {
        const Sandbox box;
        const ToyLlama llama(box);
        // The byte '!' is token 0, and '"' is token 1.
        const QString text = box.write("text.txt", std::string(1100, '!'));
        const QualityPtr quality =
            measured(llama, openedShared(constantModel(box, "m.gguf", 1, 3)), constantModel(box, "r.gguf", 2, 0), text);
        const double ourSum = 31 + std::exp(1) + std::exp(3);
        const double theirSum = 32 + std::exp(2);
        const double expected = (std::exp(2) * (2 - 1) + (0 - 3)) / theirSum + std::log(ourSum / theirSum);
        QVERIFY(std::abs(quality->divergence.mean / expected - 1) < 1e-3);
        QVERIFY(quality->divergence.standardError < 1e-6 && !quality->divergence.isLowerBound);
        QCOMPARE(quality->divergence.sameTop, 0);
        QVERIFY(std::abs(quality->perplexity - ourSum / std::exp(1)) < 1e-3);
        QVERIFY(std::abs(quality->referencePerplexity - theirSum / std::exp(2)) < 1e-3);
        QCOMPARE(quality->reading.scored(), 510);
        QCOMPARE(quotedToken(*quality, quality->divergence.gained.front().token), "“B”");
        QCOMPARE(quotedToken(*quality, quality->divergence.lost.front().token), "“A”");
        QVERIFY(std::abs(quality->divergence.tokens.back().model.likeliest[0].probability - std::exp(3) / ourSum) <
                1e-3);
        QVERIFY(!llama.hasLeftFiles());
    }

    void aModelIsTheSameAsItself() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QualityPtr quality = measured(llama, openedShared(llama.model()), box.path("model.gguf"));
        QVERIFY(quality->divergence.mean == 0 && quality->divergence.sameTop == 1 &&
                quality->divergence.gained.empty());
        VERIFY_SAYS(qualityHeadline(*quality), "The same predictions");
    }

    void pendingChangesMeasureAsTheirExportDoes() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QString source = llama.model();
        const ModelPtr pending =
            planQuantization(opened(source), {.preset = &parsePreset("Q2_K")}, nullptr).edit.result;
        const QualityPtr before = measured(llama, pending, source);
        const QualityPtr after =
            measured(llama, std::make_shared<Model>(exported(*pending, box.path("q.gguf"))), source);
        QVERIFY(before->divergence.mean > 0);
        QCOMPARE(before->divergence.mean, after->divergence.mean);
        QCOMPARE(before->bytes, box.read("q.gguf").size());
        QVERIFY(!llama.hasLeftFiles());
    }

    void whatTheFileCannotRecordIsALowerBound() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QualityPtr quality =
            measured(llama, openedShared(constantModel(box, "m.gguf", 0, 40)), constantModel(box, "r.gguf", 9, 0));
        VERIFY_SAYS(describeDivergence(quality->divergence), "at least");
        VERIFY_SAYS(quality->notices, "true divergence is larger");
    }

    void aFailingProgramGivesNoFigure_data() {
        addRows<std::pair<std::string, QString>>(
            {{"crash", {"crash", "crashed"}},
             {"refusal", {"refuse", "unknown model architecture"}},
             {"lost log", {"lose the log", "log was lost"}},
             {"other figure", {"print too much", "contradict"}},
             {"no file", {"save nothing", "saved no predictions"}},
             {"short file", {"cut", "saved only"}},
             {"long file", {"longer", "format that Weightsmith does not know"}},
             {"other format", {"another format", "format that Weightsmith does not know"}}});
    }

    void aFailingProgramGivesNoFigure() {
        using Row = std::pair<std::string, QString>;
        QFETCH(const Row, row);
        const Sandbox box;
        const ToyLlama llama(box);
        const QString model = constantModel(box, "m.gguf", 1, 2);
        llama.setFault(row.first);
        VERIFY_SAYS(errorOf([&] { measured(llama, openedShared(model), model); }), row.second);
        QVERIFY(!llama.hasLeftFiles());
    }

    void predictionsThatAreNoProbabilitiesAreRefused() {
        const Sandbox box;
        for (const auto& [step, floor] : {std::pair{1.0F, -17.0F}, {-1.0F, -17.0F}, {0.0F, 1e30F}, {0.0F, -1e30F}}) {
            // One chunk of four tokens from a vocabulary of two, and so one prediction.
            const std::string start = "_logits_" + littleEndian(4) + littleEndian(2) + littleEndian(1);
            const Predictions predictions(box.write("p", start + std::string(16, '\0') + littleEndian(step) +
                                                             littleEndian(floor) + std::string(4, '\1')));
            VERIFY_SAYS(errorOf([&] { predictions.storedPerplexity(); }), "format that Weightsmith does not know");
        }
    }

    void anyDivergenceHasWords() {
        QCOMPARE(formatDivergence(INFINITY), "inf");
        VERIFY_SAYS(describeCloseness(INFINITY, "it"), "Very far");
        VERIFY_SAYS(describeCloseness(NAN, "it"), "Very far");
    }

    void aLogThatIsLostOnceCostsOnlyARun() {
        const Sandbox box;
        const ToyLlama llama(box);
        llama.setFault("lose the log in run 2");
        QVERIFY(measured(llama, openedShared(constantModel(box, "m.gguf", 1, 2)), box.path("m.gguf"))->perplexity > 1);
        QCOMPARE(llama.runs(), 3);
    }

    void theEndOfTheLogIsNeededOnlyForWhatTheFileCannotRecord() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QString text = box.write("text.txt", std::string(1100, '!'));
        const QString reference = constantModel(box, "r.gguf", 1, 3);
        const ModelPtr surprised = openedShared(constantModel(box, "surprised.gguf", 0, 20));
        QVERIFY(std::abs(std::log(measured(llama, surprised, reference, text)->perplexity) - 20) < 1e-3);
        const double withLog = measured(llama, openedShared(reference), reference, text)->perplexity;

        llama.setFault("lose the end of the log");
        QCOMPARE(measured(llama, openedShared(reference), reference, text)->perplexity, withLog);
        QCOMPARE(llama.runs(), 6);
        VERIFY_SAYS(errorOf([&] { measured(llama, surprised, reference, text); }), "log was lost");
    }

    void modelsThatCannotBeComparedAreRefused() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QString reference = constantModel(box, "r.gguf", 1, 2);
        const auto refusalFor = [&](const QString& model) {
            return errorOf([&] { measured(llama, openedShared(model), reference); });
        };
        GgufKeys shifted = ToyLlama::keys();
        shifted.push_back(countKey("toy.token_shift", 1));
        VERIFY_SAYS(refusalFor(constantModel(box, "other.gguf", 1, 2, shifted)), "different tokens");
        VERIFY_SAYS(refusalFor(constantModel(box, "nan.gguf", NAN, 2)), "nan.gguf", "NaN");
        VERIFY_SAYS(refusalFor(box.gguf("head.gguf", {ramp("output.weight", {2, 32})})), "not a whole language model");
    }

    void aShortTextIsReadInShorterChunks() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QString model = constantModel(box, "m.gguf", 1, 2);
        const auto on = [&](const std::string& text) {
            return measured(llama, openedShared(model), model, box.write("t.txt", text));
        };
        const QualityPtr quality = on(std::string(200, 'x'));
        QVERIFY(quality->reading == Reading({64, 3}));
        VERIFY_SAYS(quality->notices, "only enough for 93");
        VERIFY_SAYS(errorOf([&] { on("too short"); }), "t.txt is too short");
        VERIFY_SAYS(errorOf([&] { on("caf\xE9"); }), "not UTF-8");
    }

    void aStopEndsTheProgramAndLeavesNothing() {
        const Sandbox box;
        const ToyLlama llama(box);
        const QString model = constantModel(box, "m.gguf", 1, 2);
        llama.setFault("hang in run 2");
        std::stop_source stopper;
        const std::jthread watcher([&] {
            while (llama.runs() < 2)
                QThread::msleep(5);
            stopper.request_stop();
        });
        const auto outcome =
            attempt([&] { return measured(llama, openedShared(model), model, {}, {stopper.get_token()}); });
        QVERIFY(!outcome && outcome.error().kind() == Error::Kind::Cancelled && !llama.hasLeftFiles());
    }

    void onlyAnAbandonedFolderIsSweptAndRoomIsChecked() {
        const Sandbox box;
        const ToyLlama llama(box);
        WorkFolder inUse;
        const QString kept = inUse.newPath(".txt");
        writeSmallFile(kept, "kept");
        for (const char* name : {"lock", "1.gguf"})
            box.write(QString("cache/weightsmith/work-killed/") + name, "");
        const WorkFolder next;
        QVERIFY(QFileInfo::exists(kept) && !QFileInfo::exists(box.path("cache/weightsmith/work-killed")));
        VERIFY_SAYS(errorOf([&] { next.requireRoom(uint64_t{1} << 60); }), "temporary files", "XDG_CACHE_HOME");
    }

    void theRightProgramIsFoundBesideAnyOther() {
        const Sandbox box;
        const ToyLlama llama(box);
        for (const QString& chosen : {llama.folder(), box.path("llama/llama-imatrix")})
            QCOMPARE(findLlamaTool(chosen, LlamaTool::Perplexity), box.path("llama/llama-perplexity"));
        VERIFY_SAYS(errorOf([&] { findLlamaTool(box.path("cache"), LlamaTool::Imatrix); }), "conda install");
        VERIFY_SAYS(errorOf([&] { findLlamaTool(box.path(), LlamaTool::Imatrix); }), "llama-imatrix is not in",
                    "brew install");
        QCOMPARE(readingArguments("/bin/llama", LlamaTool::Perplexity, "m", "t", 64).front(), "perplexity");
    }

    void onlySettingsThatPlaceTheModelReachLlama() {
        const std::array names{"LLAMA_ARG_N_GPU_LAYERS", "LLAMA_ARG_CACHE_TYPE_K", "LLAMA_ARG_ROPE_SCALE"};
        for (const char* name : names)
            qputenv(name, "4");
        const QStringList passed = readingEnvironment().keys().filter("LLAMA_ARG");
        std::ranges::for_each(names, qunsetenv);
        QCOMPARE(passed, QStringList{"LLAMA_ARG_N_GPU_LAYERS"});
    }

    void theBuiltInTextsShareNoPassage() {
        const std::string calibration = SampleText::forCalibrating({}).bytes;
        const std::string measuring = SampleText::forMeasuring({}).bytes;
        QVERIFY(calibration.size() > 40'000 && measuring.size() > 30'000);
        for (size_t start = 0; start + 60 < measuring.size(); start += 30)
            QVERIFY2(!calibration.contains(measuring.substr(start, 60)), measuring.substr(start, 60).c_str());
    }

    void excerptsHoldEveryCharacterOnce() {
        for (const std::string& whole :
             {SampleText::forCalibrating({}).bytes, QString(500, u'語').toStdString(), std::string("a")}) {
            std::string spread = SampleText{"t", whole}.excerpts(200, 1 << 20).bytes;
            QVERIFY(isUtf8(spread));
            std::string expected = whole;
            for (std::string* text : {&spread, &expected}) {
                std::erase(*text, '\n');
                std::ranges::sort(*text);
            }
            QVERIFY(spread == expected);
        }
    }

    void calibrationNamesATiedHeadAndUnreachedExperts() {
        const Sandbox box;
        const ToyLlama llama(box);
        RawTensors tensors = ToyLlama::tensors();
        tensors.push_back(filled("blk.2.ffn_up_exps.weight", {2, 4, ToyLlama::width}, 1));
        const Calibration made =
            calibrate(openedShared(box.gguf("m.gguf", tensors, ToyLlama::keys())), {}, {llama.folder()}, {});
        const auto matrix = ImportanceMatrix::read(box.write("imatrix.gguf", made.file));
        QVERIFY(matrix->byTensor.contains("token_embd.weight") && !matrix->byTensor.contains("output.weight"));
        QCOMPARE(matrix->dataset, "weightsmith-calibration.txt");
        VERIFY_SAYS(made.notices, "never reached 1 expert (1 in layer 2)");
        QVERIFY(!made.file.contains("work-") && !llama.hasLeftFiles());
    }

    void aStandingClaimsOnlyWhatTheTextCanTell() {
        const QualityPtr ours = resultWith("ours", 100, {1, 2, 3, 4});
        const QualityPtr worse = resultWith("worse", 100, {1.5, 2.5, 3.5, 4.6F});
        const QualityPtr larger = resultWith("larger", 101, {0, 0, 0, 0});
        VERIFY_SAYS(describeStanding(*ours, {ours, worse, larger}, false), "beats worse");
        VERIFY_SAYS(describeStanding(*ours, {ours, worse, larger}, true), "beats every preset");
        VERIFY_SAYS(describeStanding(*worse, {ours, worse}, true), "ours", "closer to the reference");
        VERIFY_SAYS(describeStanding(*ours, {worse, resultWith("noisy", 90, {4, 3, 2, 1.5})}, true),
                    "no better and no worse than noisy");
        QCOMPARE(describeStanding(*ours, {ours, larger}, true), QString());
    }

    void markdownHasARowForEachResult() {
        const QString text = QString::fromStdString(
            qualityMarkdown({resultWith("a|b", 2e6, {0.5, 0.5}), resultWith("Q4_K_M", 3e6, {0.25, 0.25})}));
        VERIFY_SAYS(text, "model-written", "| Q4_K_M | 3.00 MB | 0.00 | 0.250 ± 0.000 |", "\n| a\\|b | 2.00 MB");
    }
};

WEIGHTSMITH_TEST(QualityTest)
#include "quality_test.moc"
