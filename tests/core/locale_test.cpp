#include "core/analysis/figures.h"
#include "core/audit/report.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/value_text.h"
#include "tests/support/audit_draft.h"
#include "tests/support/decimal_comma.h"

using namespace ws;
using namespace ws::test;

namespace {

/// The files from work that reads and writes fractions, and numbers long enough to be grouped.
Tree filesWithNumbers() {
    const Sandbox box;
    const QString target = box.gguf("m.gguf", {filled("output.weight", {1200, 32}, 4)});
    const QString voice = box.safetensors("v.safetensors", {filled("lm_head.weight", {1200, 32}, 8)});
    const Model cast = resultOf(box, planned(voice, target, {.strength = 0.125}));
    exported(cast, box.path("out.npy"));
    exported(cast, box.path("out.safetensors"));
    exported(opened(box.shardedFolder("shards", "{}", {{ramp("a", {1200})}, {ramp("b", {2})}})), box.path("out"));
    const std::vector audits{judge(checkpointAt(CheckpointDraft::quantized().write(box)), {})};
    box.write("report.md", reportText(audits, ReportFormat::Markdown));
    box.write("report.html", reportText(audits, ReportFormat::Html));
    return box.tree();
}

} // namespace

/// The window runs in the user's locale, so the core must not depend on it.
class LocaleTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesTheSameFiles() {
        const Tree expected = filesWithNumbers();
        QVERIFY(expected["result2.gguf"].contains("0.125"));
        const DecimalComma comma;
        QCOMPARE(filesWithNumbers(), expected);
    }

    void readsAndShowsNumbersWithAPoint() {
        const DecimalComma comma;
        QCOMPARE(JsonDocument::parse("1234.5e-1")->root().number(), 123.45);
        const Sandbox box;
        const Edit edit = makeEdit(opened(box.gguf("m.gguf", {})), [](Draft& draft) {
            assignKey(draft, "one=1234.5");
            assignKey(draft, "two:f32[]=[0.25, 1.5]");
        });
        QCOMPARE(edit.result->metadata().find("one")->bytes, littleEndian(1234.5F));
        QCOMPARE(spellValue(*edit.result->metadata().find("one")), "1234.5");
        QCOMPARE(edit.result->metadata().find("two")->bytes, floats("", {}, {0.25F, 1.5F}).bytes);
        VERIFY_SAYS(errorOf([] { parseValue("one", {ValueType::F32}, "0,5"); }), "0,5");
        QCOMPARE(exactFigure(1234.5), "1234.5");
        QCOMPARE(formatBytes(1536), "1.50 KiB");
        QCOMPARE(formatCount(1234), "1,234");
    }
};

WEIGHTSMITH_TEST(LocaleTest)
#include "locale_test.moc"
