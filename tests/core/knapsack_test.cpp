#include "core/fit/knapsack.h"
#include "tests/support/checks.h"

#include <random>

using namespace ws;

namespace {

/// Errors fall to a quarter with each bit, as those of types do. One item is as large as half of all.
std::vector<knapsack::Item> randomItems(size_t count, uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<knapsack::Item> items(count);
    for (knapsack::Item& item : items) {
        const uint64_t weights = &item == items.data() ? 3000 * count : 1000 + random() % 5000;
        const double sensitivity = std::exp(static_cast<double>(random() % 700) / 100);
        for (const uint64_t bits : {2, 3, 4, 6, 8})
            item.push_back(
                {weights * bits, sensitivity * std::pow(0.25, bits) * static_cast<double>(80 + random() % 40)});
    }
    return items;
}

double leastCostOfAll(const std::vector<knapsack::Item>& items, uint64_t least, uint64_t most) {
    double best = std::numeric_limits<double>::infinity();
    for (knapsack::Choice choice(items.size()); choice.back() < items.back().size();) {
        if (const knapsack::Option total = knapsack::totalOf(items, choice);
            total.bytes >= least && total.bytes <= most)
            best = std::min(best, total.cost);
        for (size_t digit = 0; ++choice[digit] == items[digit].size() && digit + 1 < items.size(); ++digit)
            choice[digit] = 0;
    }
    return best;
}

} // namespace

class KnapsackTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void itIsAsGoodAsTryingEveryChoice() {
        for (uint32_t seed = 0; seed < 40; ++seed) {
            const std::vector<knapsack::Item> items = randomItems(6, seed);
            const uint64_t most = knapsack::totalOf(items, knapsack::Choice(6)).bytes * (110 + 7 * seed) / 100;
            for (const uint64_t least : {uint64_t{0}, most - most / 100}) {
                const knapsack::Option total = knapsack::totalOf(items, knapsack::solve(items, least, most));
                const double best = leastCostOfAll(items, least, most);
                QVERIFY(total.bytes <= most);
                QVERIFY2(std::isinf(best) || (total.bytes >= least && total.cost <= 1.02 * best),
                         qPrintable(QString::number(seed)));
            }
        }
    }

    void manyItemsFillTheBudgetAndReachTheFrontier() {
        const std::vector<knapsack::Item> items = randomItems(300, 1);
        const std::vector<knapsack::Option> frontier = knapsack::frontier(items);
        QVERIFY(std::ranges::is_sorted(frontier, {}, &knapsack::Option::bytes));
        for (size_t index = 0; index < frontier.size(); index += 97) {
            const uint64_t most = frontier[index].bytes;
            const knapsack::Option total = knapsack::totalOf(items, knapsack::solve(items, most - most / 100, most));
            QVERIFY(total.bytes <= most && total.bytes >= most - most / 100 &&
                    total.cost <= 1.02 * frontier[index].cost);
        }
    }

    void budgetsBeyondEitherEndGiveThatEnd() {
        const std::vector<knapsack::Item> items = randomItems(5, 2);
        QVERIFY(knapsack::solve(items, 0, 1) == knapsack::Choice(5, 0));
        QVERIFY(knapsack::solve(items, 1'000'000'000, 2'000'000'000) == knapsack::Choice(5, 4));
        QVERIFY(knapsack::solve({}, 0, 100).empty());
    }
};

WEIGHTSMITH_TEST(KnapsackTest)
#include "knapsack_test.moc"
