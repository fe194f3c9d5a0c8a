#include "core/base/glob.h"
#include "tests/support/checks.h"

#include <clocale>
#include <fnmatch.h>

using namespace ws;
using namespace ws::test;

namespace {

/// Every text of up to `most` pieces.
std::vector<std::string> everyJoining(const std::vector<std::string>& pieces, int most) {
    std::vector<std::string> all{""};
    for (size_t from = 0; most > 0; --most) {
        const size_t to = all.size();
        for (; from < to; ++from) {
            for (const std::string& piece : pieces)
                all.push_back(all[from] + piece);
        }
    }
    return all;
}

QString firstDisagreement(const std::vector<std::string>& patterns, const std::vector<std::string>& names) {
    for (const std::string& pattern : patterns) {
        for (const std::string& name : names) {
            if (globFits(pattern, name) != (::fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0))
                return QString::fromStdString(pattern).append(" on ").append(name.c_str());
        }
    }
    return {};
}

} // namespace

/// Released commands matched with the C library, which therefore is the judge.
class GlobTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { std::setlocale(LC_ALL, "C"); }

    void agreesOnStarsAndMarks() {
        QCOMPARE(firstDisagreement(everyJoining({"a", "/", "\\", "*", "?"}, 4), everyJoining({"a", "/", "\\"}, 4)), "");
    }

    void agreesOnSets() {
        std::vector<std::string> patterns;
        for (const std::string& inside : everyJoining({"a", "c", "-", "]", "!", "^", "["}, 4))
            patterns.push_back('[' + inside + ']');
        // POSIX leaves a range without an end open, and glibc then lets nothing fit.
        std::erase_if(patterns, [](const std::string& pattern) { return pattern.ends_with("[-]"); });
        QCOMPARE(firstDisagreement(patterns, everyJoining({"a", "b", "-", "]", "["}, 2)), "");
    }

    void agreesOnNamesOfTensors() {
        QCOMPARE(firstDisagreement({"blk.[0-9].*", "blk.[!0-2]*", "blk.[[:digit:]][[:digit:]].*",
                                    "*[[:upper:]_]?.weight", "blk.[1", "*.*.*.*", "é*"},
                                   {"blk.1.ffn_up.weight", "blk.31.attn_q.weight", "blk.[1", "a.A1.weight", "étage"}),
                 "");
    }

    void takesACharacterOfSeveralBytesAsOne() {
        for (const char* pattern : {"?.w", "[é].w", "[!è]*", "[à-ü].w", "*é*"})
            QVERIFY2(globFits(pattern, "é.w") && !globFits(pattern, "èè.w"), pattern);
    }

    void manyStarsDoNotMultiplyTheWork() {
        std::string pattern;
        while (pattern.size() < 200)
            pattern += "*a";
        QVERIFY(globFits(pattern, std::string(5000, 'a')) && !globFits(pattern + 'b', std::string(5000, 'a')));
    }
};

WEIGHTSMITH_TEST(GlobTest)
#include "glob_test.moc"
