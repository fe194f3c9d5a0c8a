#include "core/fit/fitter.h"
#include "core/fit/memory_need.h"
#include "core/fit/preset_trials.h"
#include "core/fit/probing.h"
#include "tests/support/toy_llama.h"

using namespace ws;
using namespace ws::test;

class FitTest : public QObject {
    Q_OBJECT

    Fitter fitterFor(const QuantRecipe& recipe = {}, const std::vector<Type>& types = {}) const {
        return {FitSubject::of(m_model), recipe, types, m_probes, Depth::Quick};
    }

    QString refusalOfProbes(const std::string& contents, const ProbeSetting& setting = {}) const {
        return errorOf(
            [&] { ProbeFile(*m_model, {setting.importance, setting.textPath, m_box.write("other.jsonl", contents)}); });
    }

    Sandbox m_box;
    std::optional<ToyLlama> m_llama;
    ModelPtr m_model;
    ProbesPtr m_probes;

private Q_SLOTS:
    void initTestCase() {
        m_model = openedShared(m_llama.emplace(m_box).model());
        ProbeFile file(*m_model, {.filePath = m_box.path("probes.jsonl")});
        completeProbes(*m_model, file, Depth::Quick, {m_box.path("llama")}, {});
        m_probes = std::make_shared<Probes>(file.probes());
    }

    void cleanupTestCase() { m_llama.reset(); }

    void sizesAreRead() {
        QCOMPARE(FitSize::parse("90 MB").bytes, 90'000'000);
        QCOMPARE(FitSize::parse("1.5GiB").bytes, 1'610'612'736);
        QCOMPARE(FitSize::parse("4.2bpw").bytesFor(8000), 4200);
        for (const char* text : {"90MB", "100MB", "1.5GB", "1.25GB", "4.2bpw"})
            QCOMPARE(FitSize::parse(text).text(), text);
        for (const char* text : {"", "0", "-1MB", "0bpw", "4,2bpw", "nan", "90 Mbit"})
            VERIFY_SAYS(errorOf([&] { FitSize::parse(text); }), "not a size");
    }

    void theSensitiveLayerGetsTheBits() {
        const Model result = *fitterFor().fit({.bitsPerWeight = 4}).plan.edit.result;
        for (const char* role : {"ffn_up.weight", "ffn_down.weight"}) {
            const auto bitsIn = [&](const std::string& layer) {
                return result.find(layer + role)->data.type->bitsPerWeight();
            };
            QVERIFY(bitsIn("blk.1.") > 5 && bitsIn("blk.0.") < 3.5 && bitsIn("blk.2.") < 3.5);
        }
    }

    void noFileIsLargerThanAskedOrMuchSmaller() {
        const Fitter fitter = fitterFor();
        double divergence = std::numeric_limits<double>::infinity();
        for (uint64_t most = fitter.smallest(); most < 350'000; most += 37'777) {
            const Fit fit = fitter.fit({most});
            exported(*fit.plan.edit.result, m_box.path("out.gguf"));
            const size_t bytes = m_box.read("out.gguf").size();
            QVERIFY(bytes <= most && bytes >= most * 99 / 100 && bytes == fit.plan.outputBytes());
            QVERIFY(fit.divergence < std::exchange(divergence, fit.divergence.value_or(0)));
        }
        VERIFY_SAYS(fitter.fit({fitter.smallest() - 1}).plan.errors, "Nothing fits", formatCount(fitter.smallest()));
        const Fit whole = fitter.fit({1'000'000'000});
        QCOMPARE(typeOf(*whole.plan.edit.result, "blk.0.ffn_up.weight"), "F32");
        VERIFY_SAYS(whole.plan.edit.notices, "best type that it may take");
    }

    void rulesAndTypesByHandWin() {
        const Fit fit = fitterFor({.tensors = {{"blk.1.ffn_up.weight", findType("Q2_K")}},
                                   .rules = {TypeRule::parse("blk.0=Q6_K")}})
                            .fit({220'000});
        const Model& result = *fit.plan.edit.result;
        QCOMPARE(typeOf(result, "blk.1.ffn_up.weight"), "Q2_K");
        QCOMPARE(typeOf(result, "blk.0.ffn_down.weight"), "Q6_K");
        QVERIFY(fit.plan.outputBytes() <= 220'000 && fit.divergence > fitterFor().fit({220'000}).divergence);
        QVERIFY(!fitterFor({.rules = {TypeRule::parse("blk.0=NVFP4")}}).fit({220'000}).divergence);
    }

    void onlyTheCandidatesAreUsed() {
        const Fit fit = fitterFor({}, {parseFitType("q2_k"), parseFitType("Q8_0")}).fit({250'000});
        std::set<std::string_view> used;
        for (const QuantRow& row : fit.plan.rows)
            used.insert(row.type->name);
        QVERIFY(used == std::set<std::string_view>({"F32", "Q2_K", "Q8_0"}));
        VERIFY_SAYS(errorOf([] { parseFitType("Q8_K"); }), "not a type that a fit can choose");
    }

    void aSavedRecipeGivesTheSameTypes() {
        const Fit fit = fitterFor().fit({200'000});
        const QuantRecipe loaded =
            QuantRecipe::load(m_box.write("recipe.json", fit.recipe.textAt(m_box.path("recipe.json"))));
        VERIFY_SAYS(planQuantization(*m_model, loaded, nullptr).edit.notices, "200kB",
                    "chosen for an importance matrix");
        QVERIFY(std::ranges::equal(planQuantization(*m_model, loaded, m_probes->importance.get()).rows, fit.plan.rows,
                                   {}, &QuantRow::type, &QuantRow::type));
    }

    void thePredictionHoldsAndBeatsThePresets() {
        const Fit fit = fitterFor().fit({190'000});
        const QualityRequest request{{m_box.path("llama")}, {}, 1000};
        std::vector<QualityPtr> results;
        const auto keep = [&](QualityPtr quality) { results.push_back(std::move(quality)); };
        measureQuality({Contender::of(fit.plan.edit.result)}, Contender::of(m_model), request, {}, keep);
        measurePresets(Contender::of(m_model), 190'000, request, {}, keep);
        const double measured = results.front()->divergence.mean;
        QVERIFY2(std::abs(fit.divergence.value_or(0) / measured - 1) < 0.5, qPrintable(QString::number(measured)));
        QVERIFY(results.size() > 10);
        for (const QualityPtr& preset : results | std::views::drop(1))
            QVERIFY2(preset->bytes <= 190'000 && preset->divergence.mean > measured, qPrintable(preset->label));
    }

    void everyPresetsSizeIsKnownBeforehand() {
        const ImportanceMatrix* importance = m_probes->importance.get();
        const QuantPlan any = planQuantization(*m_model, {.preset = &parsePreset("Q4_K_M")}, importance);
        for (const PresetOutlook& outlook : presetOutlooks(*m_model, {}, true, any)) {
            const uint64_t real = planQuantization(*m_model, {.preset = outlook.preset}, importance).filesAfter.total;
            QVERIFY2(outlook.bytes + 1000 > real && outlook.bytes < real + 1000, outlook.preset->name.data());
        }
    }

    void aPresetThatNeedsAMatrixIsListedAtItsSizeWithOne() {
        const QuantPlan any = planQuantization(*m_model, {.preset = &parsePreset("Q4_K_M")}, nullptr);
        const auto sizesOfThose = [&](bool hasImportance) {
            std::vector<uint64_t> sizes;
            for (const PresetOutlook& outlook : presetOutlooks(*m_model, {}, hasImportance, any))
                sizes.push_back(outlook.preset->needsImportance() ? outlook.bytes : 0);
            return sizes;
        };
        QCOMPARE(sizesOfThose(false), sizesOfThose(true));
    }

    void aFileThatWasCutAnywhereResumesToTheSame() {
        const std::string whole = m_box.read("probes.jsonl");
        for (const size_t length : {whole.find("{\"probe\"") + 5, whole.rfind("{\"probe\""), whole.size() - 3}) {
            ProbeFile file(*m_model, {.filePath = m_box.write("cut.jsonl", whole.substr(0, length))});
            QVERIFY(!file.probes().depth());
            completeProbes(*m_model, file, Depth::Quick, {m_box.path("llama")}, {});
            QCOMPARE(m_box.read("cut.jsonl"), whole);
        }
        ProbeFile complete(*m_model, {.filePath = m_box.path("probes.jsonl")});
        completeProbes(*m_model, complete, Depth::Quick, {"/no/llama"}, {});
    }

    void probesOfSomethingElseAreRefused() {
        const std::string whole = m_box.read("probes.jsonl");
        const ModelPtr tuned = openedShared(m_box.gguf("tuned.gguf", ToyLlama::tensors(50), ToyLlama::keys()));
        VERIFY_SAYS(errorOf([&] { ProbeFile(*tuned, {.filePath = m_box.path("probes.jsonl")}); }), "another model");
        QVERIFY(ProbeFile(*tuned, {}).path() != ProbeFile(*m_model, {}).path());
        VERIFY_SAYS(refusalOfProbes(whole, {m_probes->importance}), "importance matrix of their own");
        VERIFY_SAYS(refusalOfProbes(whole, {.textPath = m_box.write("t.txt", "words")}), "another text");
        VERIFY_SAYS(refusalOfProbes(m_box.read("model.gguf")), "neither read nor replaced");
        VERIFY_SAYS(refusalOfProbes("{\"weightsmith_sensitivity\":2}\n"), "version 2");
        for (const char* line :
             {"{", "[]", R"({"probe":["nothing"],"error":1,"divergence":1})",
              R"({"check":"quick","sum":-1,"divergence":1})", R"({"importance":{"a":"!"}})",
              R"({"check":"quick","sum":1,"divergence":1e308})", R"({"errors":{"token_embd.weight":{"Q99":1}}})"})
            VERIFY_SAYS(refusalOfProbes(whole + line + '\n'), "is damaged in line");
    }

    void aVanishingFigureCountsAsZero() {
        const std::string line = R"({"check":"quick","sum":1e-320,"divergence":1})";
        const QString path = m_box.write("tiny.jsonl", m_box.read("probes.jsonl") + line + '\n');
        const ProbeFile file(*m_model, {.filePath = path});
        QVERIFY(std::isfinite(expectedDivergence(1e-9, {file.probes().checks.back()}, Depth::Quick)));
    }

    void aPendingQuantizationIsNotWhatIsProbed() {
        const ModelPtr rounded = planQuantization(*m_model, {.preset = &parsePreset("Q2_K")}, nullptr).edit.result;
        ProbeFile file(*rounded, {.filePath = m_box.path("rounded.jsonl")});
        completeProbes(*rounded, file, Depth::Quick, {m_box.path("llama")}, {});
        const Fitter fitter(FitSubject::of(rounded), {}, {}, std::make_shared<Probes>(file.probes()), Depth::Quick);
        const double expected = fitterFor().fit({250'000}).divergence.value_or(0);
        QVERIFY(std::abs(fitter.fit({250'000}).divergence.value_or(0) / expected - 1) < 0.1);
    }

    void aChangeToAnyOneValueMakesAnotherModel() {
        const auto cacheOf = [](const Model& model) { return ProbeFile(model, {}).path(); };
        RawTensors tensors = ToyLlama::tensors();
        const QString before = cacheOf(opened(m_box.gguf("edited.gguf", tensors, ToyLlama::keys())));
        QCOMPARE(before, cacheOf(*m_model));
        tensors.back().bytes[100'000] ^= 1;
        QVERIFY(QFile::remove(m_box.path("edited.gguf")));
        QVERIFY(cacheOf(opened(m_box.gguf("edited.gguf", tensors, ToyLlama::keys()))) != before);

        const QString voice = m_box.gguf("voice.gguf", {tensors.back()});
        QVERIFY(cacheOf(*planned(voice, m_box.path("model.gguf")).result) != before);
    }

    void aModelOfEightBitsIsNeverProbedInPlace() {
        const Model stored = exported(
            *planQuantization(*m_model, {.preset = &parsePreset("Q8_0")}, nullptr).edit.result, m_box.path("q8.gguf"));
        const auto written = stampOf(stored.path);
        ProbeFile file(stored, {});
        completeProbes(stored, file, Depth::Quick, {m_box.path("llama")}, {});
        QVERIFY(stampOf(stored.path) == written);
        const Fit fit = Fitter(FitSubject::of(std::make_shared<Model>(stored)), {}, {},
                               std::make_shared<Probes>(file.probes()), Depth::Quick)
                            .fit({200'000});
        QCOMPARE(kindsOf(fit.plan.edit.questions), QStringList{"already_quantized"});
    }

    void aMatrixThatNoProbeHearsIsNotStarved() {
        RawTensors tensors = ToyLlama::tensors();
        tensors.push_back(floats("blk.2.attn_k.weight", {64, ToyLlama::width}, bellNoise(64 * ToyLlama::width, 0.06F)));
        const ModelPtr model = openedShared(m_box.gguf("deaf.gguf", tensors, ToyLlama::keys()));
        ProbeFile file(*model, {});
        completeProbes(*model, file, Depth::Thorough, {m_box.path("llama")}, {});
        const Fit fit = Fitter(FitSubject::of(model), {}, {}, std::make_shared<Probes>(file.probes()), Depth::Thorough)
                            .fit({.bitsPerWeight = 5});
        const auto bitsOf = [&](const char* name) {
            return fit.plan.edit.result->find(name)->data.type->bitsPerWeight();
        };
        QVERIFY(bitsOf("blk.2.attn_k.weight") >= bitsOf("blk.2.ffn_up.weight") && bitsOf("blk.2.attn_k.weight") > 2);
        VERIFY_SAYS(fit.plan.edit.notices, "does not use these matrices", "blk.2.attn_k.weight");
    }

    void memoryCountsOnlyLayersThatAttend() {
        GgufKeys keys = architectureKeys("qwen3next", {{"embedding_length", 64},
                                                       {"attention.head_count", 4},
                                                       {"attention.head_count_kv", 2},
                                                       {"attention.key_length", 32}});
        const MemoryNeed need = MemoryNeed::of(opened(m_box.gguf(
            "hybrid.gguf", {ramp("blk.0.ssm_out.weight", {2, 2}), ramp("blk.1.attn_output.weight", {2, 2})}, keys)));
        QCOMPARE(need.cachePerToken, 2 * 2 * (32 + 16));
        VERIFY_SAYS(need.describe(1'000'000, 1000), "About 1.19 MB", "192.0 kB for the context", "recurrent");
    }
};

WEIGHTSMITH_TEST(FitTest)
#include "fit_test.moc"
