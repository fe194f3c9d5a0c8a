// Work whose size a file or a user decides.

#include "core/base/bounded_regex.h"
#include "core/base/job.h"
#include "core/base/json_edits.h"
#include "core/base/thread_pool.h"
#include "tests/support/checks.h"

#include <latch>

using namespace ws;
using namespace ws::test;

class BoundsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aRegexThatRunsOutOfStepsIsAnError() {
        const QString name = "model.layers.10.mlp.experts.100.gate_proj";
        VERIFY_SAYS(errorOf([&] { BoundedRegex("(.*)*(gate)$").isFoundIn(name); }), "(.*)*(gate)$", "100,000 steps");
        // Here it is the second match that runs out.
        VERIFY_SAYS(errorOf([&] { BoundedRegex("^m|(.*)*(gate)$").replacedIn(name, "x"); }), "100,000 steps");
        QCOMPARE(BoundedRegex(R"((\d+)\.)").replacedIn("a.1.b.22.c", R"(\1_)"), "a.1_b.22_c");
        QCOMPARE(BoundedRegex("$").replacedIn("a", ".x"), "a.x");
    }

    void aRegexHearsCancel() {
        std::stop_source stop;
        stop.request_stop();
        const Job job{.stop = stop.get_token()};
        const JobScope scope(job);
        QCOMPARE(errorOf([] { BoundedRegex("a").isFoundIn("a"); }), "Cancelled.");
    }

    void manyMembersAreEditedInOnePass() {
        const JsonPtr json = JsonDocument::parse(R"({ "a": {}, "a": 1, "b": 2, "a": 3, "c": [] })");
        QCOMPARE(withMembers(*json, json->root(), {"a", "new", "c"}, "0")->text(),
                 R"({ "new": 0, "a": 0, "a": 0, "b": 2, "a": 0, "c": 0 })");
        QCOMPARE(withoutMember(*json, json->root(), "a")->text(), R"({ "b": 2, "c": [] })");
        QCOMPARE(withoutMember(*json, json->root(), "c")->text(), R"({ "a": {}, "a": 1, "b": 2, "a": 3 })");
    }

    void aPoolRunsUrgentTasksFirstAndTheRestInOrder() {
        ThreadPool pool(1);
        std::latch allQueued(1);
        QString order;
        pool.start([&] { allQueued.wait(); }, 2);
        for (const char letter : {'a', 'b', 'X', 'c', 'Y'})
            pool.start([&order, letter] { order += letter; }, letter < 'a' ? 1 : 0);
        allQueued.count_down();
        pool.waitForDone();
        QCOMPARE(order, "XYabc");
    }
};

WEIGHTSMITH_TEST(BoundsTest)
#include "bounds_test.moc"
