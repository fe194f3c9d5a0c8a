#include "core/analysis/error_basis.h"
#include "core/analysis/figures.h"
#include "core/analysis/heat_map.h"
#include "core/analysis/type_trials.h"
#include "core/model/arithmetic.h"
#include "tests/support/checks.h"

#include <QThread>

using namespace ws;
using namespace ws::test;

namespace {

template <typename Number>
TensorData holding(Type type, const std::vector<Number>& numbers) {
    return inMemory({numbers.size()}, type,
                    {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)});
}

TensorData holding(const std::vector<float>& values) {
    return holding(types::f32, values);
}

/// Values between -0.02 and 0.02, with 5 at `outlier`. `read` counts the values that are asked for.
TensorData noise(const Shape& shape, uint64_t outlier = largestSize, std::atomic<uint64_t>* read = nullptr) {
    return computed(shape, [=](uint64_t first, std::span<float> values) {
        if (read)
            *read += values.size();
        float* value = values.data();
        for (uint64_t i = first; i < first + values.size(); ++i)
            *value++ = i == outlier ? 5
                                    : static_cast<float>(static_cast<int64_t>(i * i * 0x9E3779B97F4A7C15) >> 40) *
                                          0.02F / 0x1p23F;
    });
}

Histogram histogramOf(const std::vector<float>& values) {
    return measureValues(holding(values), Extent::Whole, {}).histogram;
}

} // namespace

class AnalysisTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { setComputeThreads(QThread::idealThreadCount()); }

    void figuresAreOfTheFiniteValues() {
        const ValueStats stats =
            measureValues(holding({-2, 0, -0.0F, 4, 8, NAN, INFINITY, -INFINITY}), Extent::Sample, {});
        QVERIFY(!stats.isSample);
        QCOMPARE((std::array{stats.finite, stats.zeros, stats.nans, stats.infinities}),
                 (std::array<uint64_t, 4>{5, 2, 1, 2}));
        QCOMPARE((std::array{stats.minimum, stats.maximum, stats.mean}), (std::array{-2.0, 8.0, 2.0}));
        QCOMPARE(stats.deviation(), std::sqrt(64.0 / 5));
        QCOMPARE(stats.histogram.total(), 5U);
    }

    void nothingFiniteGivesNoFigures() {
        for (const std::vector<float>& values : {std::vector<float>(), std::vector<float>(70000, NAN)}) {
            const ValueStats stats = measureValues(holding(values), Extent::Whole, {});
            QCOMPARE(stats.nans, values.size());
            QVERIFY(stats.histogram.isEmpty());
            for (const double figure : {stats.minimum, stats.maximum, stats.mean, stats.deviation()})
                QCOMPARE(formatFigure(figure), "–");
        }
    }

    void aLargeMeanDoesNotHideTheDeviation() {
        std::vector<float> values(200000, 1e6F);
        for (size_t i = 0; i < values.size(); i += 2)
            values[i] += 0.125F;
        QCOMPARE(measureValues(holding(values), Extent::Whole, {}).deviation(), 0.0625);
    }

    void wideTypesAreNotRounded() {
        QCOMPARE(measureValues(holding<double>(types::f64, {1, 1e300}), Extent::Whole, {}).maximum, 1e300);
        const Type type = findType("I32");
        const ErrorStats error = measureError(holding<int32_t>(type, {(1 << 30) + 1}),
                                              holding<int32_t>(type, {1 << 30}), Extent::Whole, Detail::Figures, {});
        QCOMPARE(error.largest, 1.0);
    }

    void histogramsOfAnyRangesAddUpExactly() {
        const std::vector<std::vector<float>> parts{
            {0, 0}, {1e-30F, -3e-30F}, {7, 7, 7}, {-1000, 0.5F}, {3e38F, -3e38F}};
        std::vector<float> all;
        Histogram sum;
        for (const std::vector<float>& part : parts) {
            sum.add(histogramOf(part));
            all.insert(all.end(), part.begin(), part.end());
            QCOMPARE(sum.total(), all.size());
            for (size_t bin = 0; bin < sum.counts().size(); ++bin) {
                const auto isInBin = [&](double value) { return value >= sum.edge(bin) && value < sum.edge(bin + 1); };
                QCOMPARE(sum.counts()[bin], static_cast<uint64_t>(std::ranges::count_if(all, isInBin)));
            }
        }
    }

    void errorFiguresFollowTheirFormulas() {
        const std::vector<float> values{3, 5, NAN, INFINITY, 1};
        const std::vector<float> reference{3, 4, NAN, INFINITY, NAN};
        const ErrorStats error = errorOf(values, reference, Detail::WithHistogram);
        QCOMPARE(error.rmse(), std::sqrt(0.5));
        QCOMPARE(error.relativeRmse(), 0.2);
        QCOMPARE(error.largest, 1.0);
        QCOMPARE(error.cosine(), 29 / std::sqrt(34.0 * 25));
        QCOMPARE(error.snr(), 20 * std::log10(5.0));
        QCOMPARE(error.unequalNonFinite, 1U);
        QCOMPARE(error.histogram.total(), 2U);
    }

    void figuresDoNotDependOnTheThreads() {
        std::vector<double> figures;
        for (const int threads : {1, 5}) {
            setComputeThreads(threads);
            const TensorData data = noise({1200, 512});
            figures.push_back(measureValues(data, Extent::Whole, {}).squaredDeviations);
            figures.push_back(
                tryTypes(data, {findType("Q4_K")}, Extent::Whole, Detail::Figures, {}).front().error.squares);
        }
        QVERIFY(figures[0] == figures[2] && figures[1] == figures[3]);
    }

    void aSampleReadsLittleOfAnyTensor_data() {
        addRows<Shape>({{"matrix", {1 << 20, 1 << 14}},
                        {"vector", {1ULL << 34}},
                        {"tall", {1ULL << 28, 64}},
                        {"wide", {2, 1ULL << 33}}});
    }

    void aSampleReadsLittleOfAnyTensor() {
        QFETCH(const Shape, row);
        std::atomic<uint64_t> read = 0;
        const TensorData data = noise(row, largestSize, &read);
        const ValueStats stats = measureValues(data, Extent::Sample, {});
        QVERIFY(stats.isSample && std::abs(stats.deviation() / (0.02 / std::sqrt(3.0)) - 1) < 0.02);
        const MatrixStack stack = MatrixStack::of(row);
        QVERIFY(mapMagnitudes(data, {0, 0, 0, stack.rows, stack.columns}, 100, 100, Extent::Sample, {}).isSample);
        const TypeTrial trial = tryTypes(data, {types::nvfp4}, Extent::Sample, Detail::Figures, {}).front();
        const ErrorStats pending = measureError(readableFor(Extent::Sample, roundTripped(data, types::nvfp4)), data,
                                                Extent::Sample, Detail::Figures, {});
        QCOMPARE(pending.rmse(), trial.error.rmse());
        QVERIFY(read < 1 << 22);
    }

    void aStoppedAnalysisReadsNoFurther() {
        std::stop_source stop;
        std::atomic<uint64_t> read = 0;
        const TensorData data = computed({1ULL << 34}, [&](uint64_t, std::span<float> values) {
            std::ranges::fill(values, 1);
            read += values.size();
            if (read > 1 << 19)
                stop.request_stop();
        });
        setComputeThreads(2);
        // NVFP4 reads everything for its scale inside one step.
        QCOMPARE(errorOf([&] { tryTypes(data, {types::nvfp4}, Extent::Whole, Detail::Figures, {stop.get_token()}); }),
                 "Cancelled.");
        QVERIFY(read < 1 << 21);
    }

    void aTrialIsWhatAnExportWouldDo() {
        const TensorData data = noise({3, 8, 256}, 777);
        const std::vector<TypeTrial> trials =
            tryTypes(data, typesToTry(data.shape), Extent::Whole, Detail::Figures, {});
        QCOMPARE(trials.size(), 28U);
        for (const TypeTrial& trial : trials) {
            QVERIFY(trial.error.rmse() > 0);
            QCOMPARE(trial.error.rmse(),
                     measureError(roundTripped(data, trial.type), data, Extent::Whole, Detail::Figures, {}).rmse());
            QCOMPARE(trial.bytes,
                     encoded(data, trial.type).bytes + (trial.type == types::nvfp4 ? 3 * sizeof(float) : 0));
        }
        QCOMPARE(typesToTry({4, 48}).size(), 2U);
    }

    void aTrialOfUnfitValuesHasNoFigures() {
        std::vector<float> values(32, 1);
        values[7] = NAN;
        const auto trials =
            tryTypes(holding(values), {types::bf16, findType("Q4_0")}, Extent::Whole, Detail::Figures, {});
        QCOMPARE(trials[0].error.rmse(), 0.0);
        QVERIFY(std::isnan(trials[1].error.rmse()));
        VERIFY_SAYS(trials[1].whyNoFigures(), "Q4_0", "NaN");
    }

    void aMapKeepsOneOutlierAmongMany() {
        const MatrixStack stack{3, 701, 333};
        const uint64_t outlier = stack.indexOf(2, 700, 41);
        const TensorData data = noise({3, 701, 333}, outlier);
        for (const Region& region : {Region{2, 0, 0, 701, 333}, Region{2, 690, 40, 11, 2}}) {
            const HeatMap map = mapMagnitudes(data, region, 13, 7, Extent::Whole, {});
            QCOMPARE(std::ranges::count(map.cells, 5), 1);
            const Region under = map.under(map.peak());
            QVERIFY(700 - under.row < under.rows && 41 - under.column < under.columns);
            QCOMPARE(indexOfLargest(data, region, {}), outlier);
        }
        QVERIFY(std::ranges::max(mapMagnitudes(data, {1, 0, 0, 701, 333}, 13, 7, Extent::Whole, {}).cells) < 0.021F);
    }

    void aMapShowsNanAboveAllElse() {
        const TensorData values = holding({-INFINITY, NAN, 1, -3, NAN, 2});
        const HeatMap map = mapMagnitudes(values, {0, 0, 0, 1, 4}, 2, 9, Extent::Whole, {});
        QVERIFY(map.cells.size() == 2 && std::isnan(map.cells[0]) && map.cells[1] == 3);
    }

    void anOutlierDoesNotSqueezeTheHistogram() {
        const TensorData data = mapped(noise({700000}, 5), [](float value) { return value == 5 ? 1e9F : value; });
        const Histogram closeUp = closeUpOf(data, measureValues(data, Extent::Whole, {}).histogram, Extent::Whole, {});
        QCOMPARE(closeUp.total(), 700000U);
        const auto [low, high] = closeUp.bulk(tailShare);
        QVERIFY(std::abs(low + 0.02) < 1e-3 && std::abs(high - 0.02) < 1e-3);
        QVERIFY(closeUpOf(noise({9999}), measureValues(noise({9999}), Extent::Whole, {}).histogram, Extent::Whole, {})
                    .isEmpty());
    }

    void aTrialOfDoublesSeesWhatF32Loses() {
        const auto trialOf = [](double value) {
            return tryTypes(holding<double>(types::f64, {value}), {types::bf16}, Extent::Whole, Detail::Figures, {})
                .front();
        };
        QCOMPARE(trialOf(1e300).unfit, 1U);
        QCOMPARE(trialOf(1e-60).error.relativeRmse(), 1.0);
    }

    void aQuantizedTensorNeedsAReference() {
        const Type type = findType("Q4_0");
        const TensorData pending = encoded(noise({2, 32}), type);
        const ErrorBasis before = errorBasisOf(type, pending, nullptr, {});
        QVERIFY(before.stored && before.original && before.original->type == types::f32);

        const ErrorBasis after = errorBasisOf(type, inMemory({2, 32}, type, std::string(36, 0)), nullptr, {});
        QVERIFY(after.needsReference && !after.stored && !after.original);
        VERIFY_SAYS(after.remark, "cannot reveal its own error");
    }
};

WEIGHTSMITH_TEST(AnalysisTest)
#include "analysis_test.moc"
