#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

/// npy files, selections, and changes of format and type.
class ConvertTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsNpy_data();
    void readsNpy();
    void writesNpyAsNumpyDoes();
    void npyHoldsOneTensor();
    void changesFormatWithoutChangingBytes();
    void decodesWhatTheFormatLacks();
    void convertsEveryWeightButNoInteger();
    void namesEveryReasonAtOnce();
    void stripsAPrefixWherePresent();
    void aSelectionOfADeltaIsADelta();
    void picksTheFormatFromTheExtension();
};

namespace {

struct Array {
    std::string bytes;
    Shape shape;
    float first = 0;
};

} // namespace

void ConvertTest::readsNpy_data() {
    const std::string six = ramp("", {6}).bytes;
    const std::string columns = floats("", {}, {0, 3, 1, 4, 2, 5}).bytes;
    const std::string cube = floats("", {}, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}, "F16").bytes;
    addRows<Array>({
        {"version 1", {npyBytes("'<f4'", "(2, 3)", six), {2, 3}}},
        {"version 2", {npyBytes("'<f4'", "(2, 3)", six, false, 2), {2, 3}}},
        {"version 3", {npyBytes("'<f4'", "(2, 3)", six, false, 3), {2, 3}}},
        {"1-D", {npyBytes("'<f4'", "(6,)", six), {6}}},
        {"0-D", {npyBytes("'<f8'", "()", littleEndian(2.5)), {}, 2.5F}},
        {"empty", {npyBytes("'<f4'", "(0, 3)", "", true), {0, 3}}},
        {"Python 2", {npyBytes("'<f4'", "(2L, 3L)", six), {2, 3}}},
        {"Fortran order", {npyBytes("'<f4'", "(2, 3)", columns, true), {2, 3}}},
        {"Fortran order in 3-D", {npyBytes("'<f2'", "(2, 3, 2)", cube, true), {2, 3, 2}}},
        {"big-endian", {npyBytes("'>f2'", "(3,)", "\0\0\x3C\0\x40\0"s), {3}}},
        {"big-endian Fortran order", {npyBytes("'>i2'", "(2, 2)", "\0\0\0\2\0\1\0\3"s, true), {2, 2}}},
        {"bytes", {npyBytes("'|u1'", "(3,)", "\0\1\2"s), {3}}},
    });
}

void ConvertTest::readsNpy() {
    QFETCH(Array, row);
    const Sandbox box;
    const Model model = opened(box.write("in/x.npy", row.bytes));
    for (const Model& each : {model, exported(model, box.path("x.npy")), exported(model, box.path("x.safetensors"))}) {
        QCOMPARE(problemsOf(each), "");
        QCOMPARE(typeOf(each, "x"), typeOf(model, "x"));
        QCOMPARE(shapeOf(each, "x"), row.shape);
        QCOMPARE(valuesOf(each, "x"), sequence(elementCount(row.shape), row.first));
    }
}

void ConvertTest::writesNpyAsNumpyDoes() {
    const Sandbox box;
    const RawTensor half = filled("half", {2, 3}, 2, "F16");
    const Model model = opened(box.gguf("m.gguf", {half, ramp("scalar", {}), filled("brain", {3}, 2, "BF16")}));
    for (const auto& [name, expected] :
         std::map<std::string, std::string>{{"half", npyBytes("'<f2'", "(2, 3)", half.bytes)},
                                            {"scalar", npyBytes("'<f4'", "()", littleEndian(0.0F))},
                                            {"brain", npyBytes("'<f4'", "(3,)", filled("", {3}, 2).bytes)}}) {
        exported(model, box.path("out.npy"), {.tensors = {name}});
        QCOMPARE(box.read("out.npy"), expected);
    }
}

void ConvertTest::npyHoldsOneTensor() {
    const Sandbox box;
    const Model model = opened(box.gguf("m.gguf", {ramp("a", {1}), ramp("b", {1})}));
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.npy")); }), "one tensor");
}

void ConvertTest::changesFormatWithoutChangingBytes() {
    const Sandbox box;
    const RawTensors tensors{filled("z", {3}, 3, "BF16"), ramp("a", {2, 1, 3}), {"ids", {1}, "I32", "abcd"}};
    const Model there = exported(opened(box.safetensors("m.safetensors", tensors)), box.path("there.gguf"));
    const Model back = exported(there, box.path("back.safetensors"));
    QCOMPARE(there.format, Format::Gguf);
    QCOMPARE(back.format, Format::Safetensors);
    for (const Model& model : {there, back}) {
        QCOMPARE(namesOf(model), QStringList({"z", "a", "ids"}));
        for (const RawTensor& tensor : tensors) {
            QCOMPARE(typeOf(model, tensor.name).toStdString(), tensor.type);
            QCOMPARE(shapeOf(model, tensor.name), tensor.shape);
            QCOMPARE(storedOf(model, tensor.name), tensor.bytes);
        }
    }
}

void ConvertTest::decodesWhatTheFormatLacks() {
    const Sandbox box;
    const Model blocks = opened(box.gguf("q.gguf", {quantized("q", {2, 256}, "Q4_K")}));
    for (const char* output : {"q.safetensors", "q.npy"}) {
        const Model result = exported(blocks, box.path(output));
        QCOMPARE(typeOf(result, "q"), "F32");
        QCOMPARE(valuesOf(result, "q"), valuesOf(blocks, "q"));
    }
    const Model small =
        opened(box.safetensors("f.safetensors", {{"f", {2}, "F8_E4M3", "\x38\xFE"}, {"mask", {1}, "BOOL", "\1"}}));
    QCOMPARE(valuesOf(exported(small, box.path("f.gguf"), {.tensors = {"f"}}), "f"), Floats({1, -448}));
    VERIFY_SAYS(errorOf([&] { planExport(small, box.path("f.gguf")); }), "mask", "BOOL");
}

void ConvertTest::convertsEveryWeightButNoInteger() {
    const Sandbox box;
    const Model model = opened(box.gguf(
        "m.gguf",
        {filled("w", {1, 32}, 127), quantized("q", {1, 32}, "Q4_0"), ramp("norm", {32}), {"ids", {1}, "I32", "abcd"}},
        {countKey("general.file_type", 2)}));
    const Model result = exported(model, box.path("out.gguf"), {.type = types::q8Zero});
    QCOMPARE(storedOf(result, "w"), "\0\x3C"s + std::string(32, 127));
    QCOMPARE(typeOf(result, "q") + typeOf(result, "norm") + typeOf(result, "ids"), "Q8_0Q8_0I32");
    QCOMPARE(result.metadata().count("general.file_type"), 7);
    QCOMPARE(typeOf(exported(model, box.path("out.gguf"), {.type = types::q8Zero, .keepsVectors = true}), "norm"),
             "F32");
}

void ConvertTest::namesEveryReasonAtOnce() {
    const Sandbox box;
    const Model model =
        opened(box.gguf("m.gguf", {ramp("narrow", {2, 48}), {"novel", {32}, "99", "x"}, ramp("fine", {32})}));
    const auto refusal = [&](const char* output, const Conversion& conversion) {
        return errorOf([&] { planExport(model, box.path(output), conversion); });
    };
    VERIFY_SAYS(refusal("out.gguf", {.tensors = {"narrow", "nope"}, .type = types::q8Zero}), "narrow", "48",
                "\"nope\" matches no tensor");
    VERIFY_SAYS(refusal("out.safetensors", {}), "novel");
    VERIFY_SAYS(refusal("out.safetensors", {.tensors = {"fine"}, .type = types::q8Zero}), "no type Q8_0");
    VERIFY_SAYS(refusal("out.gguf", {.tensors = {"n"}}), "ambiguous", "narrow", "novel");

    const Model tied =
        opened(box.gguf("tied.gguf", {ramp("token_embd.weight", {2}), ramp("blk.0.attn_output.weight", {2})}));
    VERIFY_SAYS(errorOf([&] { planExport(tied, box.path("head.npy"), {.tensors = {"output.weight"}}); }), "tied",
                "token_embd.weight");
}

void ConvertTest::stripsAPrefixWherePresent() {
    const Sandbox box;
    const Model model =
        opened(box.shardedFolder("m", "{}", {{ramp("net.a", {1}), ramp("x.b", {1})}, {ramp("b", {1})}}));
    const Model result = exported(model, box.path("out"), {.stripPrefix = "net."});
    QCOMPARE(namesOf(result), QStringList({"a", "x.b", "b"}));
    QCOMPARE(problemsOf(result), "");
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out"), {.stripPrefix = "x."}); }), "duplicate");
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out"), {.stripPrefix = "nope"}); }), "matches no tensor");
}

void ConvertTest::aSelectionOfADeltaIsADelta() {
    const Sandbox box;
    box.write("byJson/voice.json", R"({"type": "delta"})");
    for (const QString& path : {box.safetensors("byJson/d.safetensors", {ramp("w", {2}), ramp("x", {2})}),
                                box.gguf("marked.gguf", {ramp("w", {2}), ramp("delta.voice.marker", {1})})})
        QCOMPARE(namesOf(exported(opened(path), box.path("out.gguf"), {.tensors = {"w"}})),
                 QStringList({"w", "delta.voice.marker"}));
}

void ConvertTest::picksTheFormatFromTheExtension() {
    const Sandbox box;
    const Model model = opened(box.gguf("m.gguf", {ramp("a", {1})}));
    QCOMPARE(exported(model, box.path("a.SafeTensors")).format, Format::Safetensors);
    const Model array = exported(model, box.path("l'été 1,5.NPY"));
    QCOMPARE(namesOf(array), QStringList{"l'été 1,5"});
    QCOMPARE(box.read(exported(array, box.path("a.npy")).path), box.read(array.path));
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("a.bin")); }), ".gguf", ".safetensors", ".npy");
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path()); }), "folder");
}

WEIGHTSMITH_TEST(ConvertTest)
#include "convert_test.moc"
