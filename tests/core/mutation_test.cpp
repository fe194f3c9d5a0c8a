#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"

#include <QRandomGenerator>

using namespace ws;
using namespace ws::test;

/// The fuzz targets, on a fixed series of mutations.
class MutationTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsEverySeed_data();
    void readsEverySeed();
    void readsOrRefusesEveryMutant_data() { readsEverySeed_data(); }
    void readsOrRefusesEveryMutant();
};

namespace {

std::string mutantOf(std::string bytes, QRandomGenerator& random) {
    const auto below = [&](size_t limit) { return random.bounded(static_cast<quint32>(limit)); };
    const std::array<uint64_t, 6> extremes{0, 1, 1ULL << 31, 1ULL << 32, 1ULL << 63, ~0ULL};
    const uint64_t extreme = extremes[below(extremes.size())];
    const size_t at = below(bytes.size());
    const size_t length = 1 + below(16);
    switch (below(6)) {
    case 0:
        return bytes.erase(at);
    case 1:
        return bytes.erase(at, length);
    case 2:
        return bytes.insert(at, bytes.substr(below(bytes.size()), length));
    case 3:
        return bytes.replace(at, sizeof extreme, littleEndian(extreme));
    case 4:
        return bytes.replace(std::min(bytes.find_first_of("0123456789", at), at + 64) % bytes.size(), 1,
                             std::to_string(extreme));
    default:
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << below(8));
        return bytes;
    }
}

} // namespace

void MutationTest::readsEverySeed_data() {
    QTest::addColumn<fuzz::Target>("target");
    for (const fuzz::Target& target : fuzz::targets())
        QTest::newRow(target.name) << target;
}

void MutationTest::readsEverySeed() {
    QFETCH(fuzz::Target, target);
    for (int number = 0; const std::string& seed : target.seeds()) {
        QVERIFY2(attempt([&] { return target.run(seed); }) == true, qPrintable(msg("seed %1", number)));
        ++number;
    }
}

void MutationTest::readsOrRefusesEveryMutant() {
    QFETCH(fuzz::Target, target);
    const size_t rounds = target.testedMutants;
    const std::vector<std::string> seeds = target.seeds();
    QRandomGenerator random(7);
    size_t read = 0;
    for (size_t round = 0; round < rounds; ++round) {
        const auto outcome = attempt([&] { return target.run(mutantOf(seeds[round % seeds.size()], random)); });
        QVERIFY2(outcome, qPrintable(outcome ? QString() : msg("round %1: %2", round, outcome.error().message())));
        read += *outcome ? 1 : 0;
    }
    QVERIFY(read > 0 && read < rounds);
}

WEIGHTSMITH_TEST(MutationTest)
#include "mutation_test.moc"
