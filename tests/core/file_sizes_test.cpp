#include "core/base/name_lists.h"
#include "core/edit/encode/retype.h"
#include "core/edit/tensors/shards.h"
#include "core/export/suggestions.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

uint64_t bytesUnder(const Sandbox& box, const QString& folder) {
    uint64_t bytes = 0;
    for (const QByteArray& contents : box.tree(folder))
        bytes += static_cast<uint64_t>(contents.size());
    return bytes;
}

} // namespace

class FileSizesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sizesAreThoseOnTheDisk_data() { addRows<bool>({{"GGUF", false}, {"a folder", true}}); }

    void sizesAreThoseOnTheDisk() {
        QFETCH(const bool, row);
        const Sandbox box;
        const RawTensor first = ramp("a.weight", {9, 32});
        const RawTensor second = ramp("b.weight", {7, 32});
        const Model model = opened(row ? box.shardedFolder("in", "{}", {{first}, {second}})
                                       : box.gguf("in/m.gguf", {first, second}, {tokensKey({"a", "b"})}));
        QCOMPARE(fileSizesOf(model).total, bytesUnder(box, "in"));

        const Edit edit = makeEdit(model, [](Draft& draft) {
            changeType(draft, {"a.weight"}, types::f16);
            splitIntoShards(draft, 1500);
        });
        QVERIFY(QDir().mkpath(box.path("out")));
        const Model result = exported(*edit.result, box.path(row ? "out" : "out/m.gguf"));
        QCOMPARE(fileSizesOf(*edit.result).total, bytesUnder(box, "out"));
        QCOMPARE(fileSizesOf(*edit.result).shards, fileSizesOf(result).shards);
    }

    void aModelThatCannotBeExportedHasOnlyALeastSize() {
        const Sandbox box;
        const std::string bytes = safetensorsBytes({ramp("whole", {8}), ramp("cut", {8})});
        Model model = opened(box.write("m.safetensors", bytes.substr(0, bytes.size() - 5)));
        QCOMPARE(fileSizesOf(model).total, bytes.size() - 5);
        model.pendingOperation = "edit";
        QCOMPARE(fileSizesOf(model).text(), "at least 32 B");
    }

    void aSuggestedNameHasOneTypeAndItIsTheOneAskedFor() {
        const QuantPlan fallenBack{.label = gguf::fileTypeFor(findType("Q8_0"))};
        QCOMPARE(nameAfterQuantizing("smol-F16", {.preset = &parsePreset("Q4_K_M")}, fallenBack), "smol-Q4_K_M");
        QCOMPARE(nameAfterQuantizing("smol-F16", {}, fallenBack), "smol-Q8_0");
        QCOMPARE(suggestedStem({}, "smol-F16", {.type = types::bf16}), "smol-BF16");
    }

    void onlyListsOfNamesAreCounted() {
        QCOMPARE(withNamesCounted("Lost: a.0.weight, a.1.bias and 1,200 more. Go ahead?"),
                 "Lost: 1,202 tensors. Go ahead?");
        QCOMPARE(withNamesCounted("Kept: a.json, b.json, c.json."), "Kept: 3 names.");
        for (const char* text : {"Use F16, Q8_0, Q4_K.", "Seen: 0.5, 1.5, 2.5.", "Both: a.weight, b.weight."})
            QCOMPARE(withNamesCounted(text), text);
    }
};

WEIGHTSMITH_TEST(FileSizesTest)
#include "file_sizes_test.moc"
