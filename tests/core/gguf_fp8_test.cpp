// ggml's type 43, and the file types that came with it.

#include "core/formats/gguf/file_type.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

class GgufFp8Test : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void isReadAndKept() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {{"w", {1, 2}, "43", "\x38\xFE"}}));
        QCOMPARE(valuesOf(model, "w"), Floats({1, -448}));
        for (const char* output : {"copy.gguf", "copy.safetensors"})
            QCOMPARE(typeOf(exported(model, box.path(output)), "w"), "F8_E4M3");
    }

    void entersAGgufOnlyOnRequest() {
        const Sandbox box;
        const QString path = box.safetensors("v.safetensors", {{"w", {1, 32}, "F8_E4M3", std::string(32, 0x38)}});
        QCOMPARE(typeOf(exported(opened(path), box.path("a.gguf")), "w"), "BF16");
        QCOMPARE(typeOf(exported(opened(path), box.path("b.gguf"), {.type = findType("F8_E4M3")}), "w"), "F8_E4M3");
        const QString target = box.gguf("m.gguf", {ramp("other", {2})});
        QCOMPARE(typeOf(resultOf(box, planned(path, target, {.unmatched = CastOptions::Unmatched::Add})), "w"), "Q8_0");
    }

    void hasLlamaCppsFileTypes() {
        QCOMPARE(gguf::fileTypeFor(findType("Q2_0"))->id, 41U);
        QCOMPARE(gguf::fileTypeFor(findType("F8_E4M3"))->id, 42U);
    }
};

WEIGHTSMITH_TEST(GgufFp8Test)
#include "gguf_fp8_test.moc"
