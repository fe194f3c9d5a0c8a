#include "tests/support/checks.h"

#include <cmath>

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

namespace {

struct OddFile {
    RawTensors tensors;
    GgufKeys keys;
    QStringList warning;
};

GgufKeys keysOfEveryType() {
    GgufKeys keys{tokensKey({"a", "", "\xFF\xFE", "n\0l"s})};
    constexpr std::array<size_t, 13> widths{1, 1, 2, 2, 4, 4, 4, 1, 5, 0, 8, 8, 8};
    for (uint32_t type = 0; type < widths.size(); ++type) {
        const std::string item = "\1\2\3\4\5\6\7\10"s.substr(0, widths[type]);
        if (item.empty())
            continue;
        keys.push_back({"one" + std::to_string(type), {.type = type, .items = {item}}});
        keys.push_back({"two" + std::to_string(type), {.type = type, .isArray = true, .items = {item, item}}});
    }
    return keys;
}

/// Reverses the `width` bytes at the start of every `period`.
RawTensor swapped(RawTensor tensor, size_t width, size_t period) {
    for (size_t start = 0; start < tensor.bytes.size(); start += period)
        std::ranges::reverse(std::span(tensor.bytes).subspan(start, width));
    return tensor;
}

} // namespace

class GgufTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsShapesRowMajor() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {ramp("b", {2, 3}), ramp("a", {5}, 10)}, keysOfEveryType()));
        QCOMPARE(namesOf(model), QStringList({"b", "a"}));
        QCOMPARE(shapeOf(model, "b"), Shape({2, 3}));
        QCOMPARE(valuesOf(model, "a"), sequence(5, 10));
        QCOMPARE(model.metadata().count("one4"), 0x04030201);
        QCOMPARE(model.metadata().find("tokenizer.ggml.tokens")->string(3), "n\0l"s);
        QCOMPARE(model.metadata().find("tokenizer.ggml.tokens")->itemText(2), "\\xFF\\xFE");
        QCOMPARE(problemsOf(model), "");
    }

    void oddFilesSurviveAnExport_data() {
        const GgufValue bytes{.type = 0, .isArray = true, .items = {"\1", "\xFF"}};
        const GgufValue nested{.type = 9, .isArray = true, .arrays = {bytes, {.isArray = true, .items = {"x"}}}};
        addRows<OddFile>({
            {"no tensors or keys", {}},
            {"every value type", {{ramp("t", {3})}, keysOfEveryType()}},
            {"empty arrays", {{}, {{"a", {.type = 6, .isArray = true}}, {"b", {.isArray = true}}}}},
            {"nested arrays", {{}, {{"deep", nested}}, {"llama.cpp", "deep"}}},
            {"NaN with a payload",
             {{floats("t", {1}, {NAN})}, {{"n", {.type = 6, .items = {littleEndian(0x7FA00001)}}}}}},
            {"a boolean of 2", {{}, {{"b", {.type = 7, .items = {"\2"}}}}}},
            {"rank 0", {{ramp("t", {})}}},
            {"dimensions of 1", {{ramp("t", {1, 4, 1})}}},
            {"rank 5", {{ramp("five", {2, 1, 2, 1, 2})}, {}, {"llama.cpp", "five"}}},
            {"empty rows", {{ramp("t", {3, 0}), ramp("u", {2})}}},
            {"no rows", {{ramp("none", {0, 3}), ramp("u", {2})}, {}, {"llama.cpp", "none"}}},
            {"a name of 63 bytes", {{ramp(std::string(63, 'n'), {2})}}},
            {"a name of 64 bytes", {{ramp(std::string(64, 'n'), {2})}, {}, {"llama.cpp", "63"}}},
            {"an unknown type", {{{"new", {64}, "99", std::string(40, 'x')}, ramp("u", {2})}, {}, {"unknown", "new"}}},
            {"an unknown type last", {{ramp("u", {2}), {"new", {64}, "99", std::string(40, 'x')}}, {}, {"unknown"}}},
            {"a removed type", {{{"old", {32}, "4", std::string(20, 'x')}}, {}, {"unknown", "old"}}},
            {"rows that cut blocks", {{quantized("cut", {2, 16}, "Q8_0")}, {}, {"llama.cpp", "cut"}}},
            {"a merged split", {{ramp("t", {2})}, splitKeys(0, 0, 1)}},
        });
    }

    void oddFilesSurviveAnExport() {
        QFETCH(OddFile, row);
        const Sandbox box;
        const Model model = opened(box.gguf("in.gguf", row.tensors, row.keys));
        QCOMPARE(model.tensors.size(), row.tensors.size());
        QCOMPARE(model.problems.empty(), row.warning.isEmpty());
        VERIFY_SAYS(problemsOf(model), row.warning);
        exported(model, box.path("out.gguf"));
        QCOMPARE(box.read("out.gguf"), box.read("in.gguf"));
    }

    void listsAnUnknownTypeByItsId() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {{"new", {64}, "99", std::string(64, 'x')}, ramp("u", {2})}));
        VERIFY_SAYS(typeOf(model, "new"), "99");
        QCOMPARE(model.find("new")->data.type->kind, TypeKind::Unknown);
        QCOMPARE(storedOf(model, "new"), std::string(64, 'x'));
        QCOMPARE(valuesOf(model, "u"), sequence(2));
    }

    void findsTheOtherPartsBesideALinkInTheHubCache() {
        const Sandbox box;
        box.splitGguf("real/m", {{ramp("a", {2})}, {ramp("b", {3})}});
        for (const QString& name : box.entries("real")) {
            const QString blob = "blobs/" + name.mid(2, 5);
            box.write(blob, box.read("real/" + name));
            box.link("snapshots/c0ffee/" + name, "../../" + blob);
        }
        QVERIFY(QDir(box.path()).mkdir("out"));
        exported(opened(box.path("snapshots/c0ffee/m-00002-of-00002.gguf")), box.path("out/m.gguf"));
        QCOMPARE(box.tree("out"), box.tree("real"));
    }

    void honoursAlignmentAtAnyHeaderLength() {
        const Sandbox box;
        for (const uint32_t alignment : {16, 64, 4096}) {
            // Around a whole multiple: this header takes 144 bytes without its filler.
            for (size_t filler = 4096 - 152; filler < 4096 - 136; ++filler) {
                const GgufKeys keys{countKey("general.alignment", alignment), textKey("f", std::string(filler, 'x'))};
                const std::string bytes =
                    ggufBytes({ramp("a", {3}), ramp("b", {5}, 7)}, keys, {.alignment = alignment});
                const Model model = opened(box.write("in.gguf", bytes));
                QCOMPARE(valuesOf(model, "b"), sequence(5, 7));
                exported(model, box.path("out.gguf"));
                QCOMPARE(box.read("out.gguf"), bytes);
            }
        }
    }

    void exportsOtherVersionsAsValidFiles_data() {
        addRows<GgufLayout>({{"v1", {.version = 1}}, {"v2", {.version = 2}}, {"big-endian", {.bigEndian = true}}});
    }

    void exportsOtherVersionsAsValidFiles() {
        QFETCH(GgufLayout, row);
        const RawTensors little{ramp("f", {2, 3}), floats("h", {3}, {1, 2, 3}, "F16"), quantized("q", {2, 32}, "Q8_0")};
        const RawTensors big{swapped(little[0], 4, 4), swapped(little[1], 2, 2), swapped(little[2], 2, 34)};
        const Sandbox box;
        const Model model =
            opened(box.write("in.gguf", ggufBytes(row.bigEndian ? big : little, keysOfEveryType(), row)));
        QCOMPARE(valuesOf(model, "f"), sequence(6));
        exported(model, box.path("out.gguf"));
        QCOMPARE(box.read("out.gguf"), ggufBytes(little, keysOfEveryType(), {.version = row.version == 2 ? 2U : 3U}));
    }

    void refusesBigEndianBytesOfUnknownLayout() {
        const Sandbox box;
        const Model model =
            opened(box.write("in.gguf", ggufBytes({{"new", {32}, "99", "bytes"}}, {}, {.bigEndian = true})));
        QCOMPARE(namesOf(model), QStringList{"new"});
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.gguf")); }), "big-endian", "new");
    }

    void opensASplitFromAnyPartAndKeepsItSplit() {
        const Sandbox box;
        box.splitGguf("m", {{}, {ramp("a", {2})}, {ramp("b", {3}), ramp("c", {4})}});
        const Model model = opened(box.path("m-00003-of-00003.gguf"));
        QCOMPARE(namesOf(model), QStringList({"a", "b", "c"}));
        QCOMPARE(namesOf(opened(box.path())), namesOf(model));
        QCOMPARE(problemsOf(model), "");
        exported(model, box.path("out.gguf"));
        for (const QString part : {"-00001-of-00003.gguf", "-00002-of-00003.gguf", "-00003-of-00003.gguf"})
            QCOMPARE(box.read("out" + part), box.read("m" + part));
    }

    void aSelectionFromASplitIsOneFile() {
        const Sandbox box;
        const Model model = opened(box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {3}), ramp("c", {4})}}));
        const Model part = exported(model, box.path("out.gguf"), {.tensors = {"a", "c"}});
        QCOMPARE(part.files(), QStringList{box.path("out.gguf")});
        QCOMPARE(namesOf(part), QStringList({"a", "c"}));
        QCOMPARE(problemsOf(part), "");
    }

    void namesAMissingPart() {
        const Sandbox box;
        const QString first = box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {3})}, {ramp("c", {4})}});
        QVERIFY(QFile::remove(box.path("m-00002-of-00003.gguf")));
        const Model model = opened(first);
        QCOMPARE(namesOf(model), QStringList({"a", "c"}));
        VERIFY_SAYS(problemsOf(model), "missing", "m-00002-of-00003.gguf");
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.gguf")); }), "m-00002-of-00003.gguf");
        QCOMPARE(valuesOf(exported(model, box.path("c.gguf"), {.tensors = {"c"}}), "c"), sequence(4));
    }

    void aRenamedPartIsNotTakenForTheWhole() {
        const Sandbox box;
        const Model model = opened(box.gguf("renamed.gguf", {ramp("a", {2})}, splitKeys(0, 2, 2)));
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.gguf")); }), "one of 2 shards");
    }

    void warnsOfNormsThatLlamaCppDoesNotRun() {
        const Sandbox box;
        const RawTensors norms{filled("output_norm.weight", {32}, 1, "F16")};
        VERIFY_SAYS(problemsOf(opened(box.gguf("text.gguf", norms, runnableKeys()))), "in F32", "output_norm.weight");
        QCOMPARE(problemsOf(opened(box.gguf("pack.gguf", norms))), "");
    }

    void takesOddPaths() {
        const Sandbox box;
        const Model model = opened(box.gguf("mes modèles/Été 1,5 %1.GGUF", {ramp("a", {2})}));
        exported(model, box.path("mes modèles/ça [1].GGUF"));
        QCOMPARE(box.read("mes modèles/ça [1].GGUF"), box.read("mes modèles/Été 1,5 %1.GGUF"));

        for (const uint16_t part : std::array<uint16_t, 2>{0, 1})
            box.gguf(QString("à part/Été-0000%1-of-00002.GGUF").arg(part + 1), {ramp(std::to_string(part), {2})},
                     splitKeys(part, 2, 2));
        const Model split = opened(box.path("à part"));
        QCOMPARE(namesOf(split), QStringList({"0", "1"}));
        const QStringList parts = exported(split, box.path("ça va.GGUF")).files();
        QCOMPARE(box.read(parts.value(0)) + box.read(parts.value(1)),
                 box.read(split.files()[0]) + box.read(split.files()[1]));
    }
};

WEIGHTSMITH_TEST(GgufTest)
#include "gguf_test.moc"
