#include "tests/support/checks.h"

#include <cmath>

using namespace ws;
using namespace ws::test;

namespace {

struct Rule {
    std::string voice; ///< a type
    std::string target;
    std::string asked;
    QString expected; ///< empty for an error
    QStringList says; ///< none means that there is no notice
    std::string name = "output.weight";
    uint64_t length = 256;
    double strength = 1;
};

struct Unfit {
    float value = 0;
    std::string type;
    bool isRefused = true;
};

RawTensor ofType(const std::string& name, uint64_t length, const std::string& type, uint32_t seed) {
    return type.contains('Q') ? quantized(name, {2, length}, type, seed)
                              : filled(name, {2, length}, static_cast<float>(seed), type);
}

Floats times(Floats values, float factor) {
    for (float& value : values)
        value *= factor;
    return values;
}

void verifyRule(const Rule& rule, bool ontoGguf) {
    const Sandbox box;
    const RawTensor voice = ofType(rule.name, rule.length, rule.voice, 3);
    const RawTensors tensors{ofType(rule.name, rule.length, rule.target, 5)};
    const QString target = ontoGguf ? box.gguf("m.gguf", tensors) : box.safetensors("m.safetensors", tensors);
    const CastPlan plan = planned(box.gguf("v.gguf", {voice}), target,
                                  {.type = TypeRequest::parse(rule.asked), .strength = rule.strength});
    if (rule.expected.isEmpty()) {
        QVERIFY(!plan.result);
        VERIFY_SAYS(plan.errors, rule.says);
        return;
    }
    const Model result = resultOf(box, plan);
    QCOMPARE(typeOf(result, rule.name), rule.expected);
    QCOMPARE(displayText(plan.rows.front().type->name), rule.expected);
    QCOMPARE(plan.rows.front().bytes, storedOf(result, rule.name).size());
    QVERIFY2(plan.notices.isEmpty() == rule.says.isEmpty(), qPrintable(plan.notices.join('\n')));
    VERIFY_SAYS(plan.notices, rule.says);
    if (rule.expected.toStdString() == rule.voice && rule.strength == 1)
        QCOMPARE(storedOf(result, rule.name), voice.bytes);

    const Floats from = valuesOf(opened(box.path("v.gguf")), rule.name);
    const Floats onto = valuesOf(opened(target), rule.name);
    const Floats values = valuesOf(result, rule.name);
    const double step = std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); })) / 127.0;
    for (qsizetype i = 0; i < values.size(); ++i)
        QVERIFY(std::abs(values[i] - std::lerp(onto[i], from[i], rule.strength)) <= step);
}

} // namespace

class CastTypeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void ontoGguf_data() {
        const std::string other = "blk.0.ffn_up.weight";
        addRows<Rule>({
            {"a quantized head keeps its blocks", {"Q4_K", "Q8_0", "keep", "Q4_K"}},
            {"so does any quantized tensor", {"Q4_0", "F32", "keep", "Q4_0", {}, other}},
            {"a head from floats", {"BF16", "Q4_K", "keep", "Q8_0"}},
            {"a head onto floats", {"F32", "F32", "keep", "Q8_0"}},
            {"tied embeddings are the head", {"F32", "Q4_0", "keep", "Q8_0", {"input side"}, "token_embd.weight"}},
            {"a blended head", {"Q4_0", "Q4_K", "keep", "Q8_0", {}, "output.weight", 256, 0.5}},
            {"a head of odd rows", {"F32", "F32", "keep", "F16", {"F16", "48"}, "output.weight", 48}},
            {"F32 stays", {"BF16", "F32", "keep", "F32", {}, other}},
            {"BF16 stays", {"F32", "BF16", "keep", "BF16", {}, other}},
            {"Q8_0 stays", {"F16", "Q8_0", "keep", "Q8_0", {}, other}},
            {"a blend takes the target's type", {"Q4_0", "F16", "keep", "F16", {}, other, 256, 0.5}},
            {"Q4_K stays", {"F32", "Q4_K", "keep", "Q4_K", {}, other}},
            {"no importance for the implied type",
             {"F32", "IQ3_XXS", "keep", "Q3_K", {"IQ3_XXS needs an importance matrix"}, other}},
            {"copied blocks need no importance", {"IQ3_XXS", "F32", "keep", "IQ3_XXS", {}, other}},
            {"target", {"F32", "BF16", "target", "BF16"}},
            {"target encodes again", {"Q4_0", "Q8_0", "Target", "Q8_0", {"encoded again"}}},
            {"target is the voice's type", {"Q4_K", "Q4_K", "target", "Q4_K"}},
            {"target has no encoder", {"F32", "Q2_0", "target", "TQ2_0", {"no encoder"}}},
            {"a type for activations", {"F32", "F32", "Q8_K", "Q8_K", {"llama.cpp does not run Q8_K"}}},
            {"and the other one", {"F32", "F32", "Q8_1", "Q8_1", {"llama.cpp does not run Q8_1"}}},
            {"fp16", {"F32", "Q4_0", "fp16", "F16"}},
            {"fp32 from blocks", {"Q8_0", "Q4_0", "FP32", "F32", {"encoded again"}}},
            {"q8-0", {"BF16", "F32", "q8-0", "Q8_0", {}, other}},
            {"the voice's own type by name", {"Q4_K", "F32", "q4_k", "Q4_K"}},
            {"a name with no encoder", {"F32", "F32", "Q2_0", "", {"Q2_0"}}},
            {"a name that needs importance", {"F32", "F32", "IQ2_S", "", {"IQ2_S needs an importance"}, other}},
            {"a name that does not fit", {"F32", "F32", "Q8_0", "", {"48", "Q8_0"}, other, 48}},
            {"a name that GGUF lacks", {"F32", "F32", "F8_E5M2", "", {"F8_E5M2", "GGUF has no"}}},
            {"FP8 has no encoder", {"F32", "F32", "F8_E4M3", "", {"F8_E4M3", "no encoder"}}},
        });
    }

    void ontoGguf() {
        QFETCH(Rule, row);
        verifyRule(row, true);
    }

    void ontoSafetensors_data() {
        addRows<Rule>({
            {"keeps its dtype", {"F32", "BF16", "keep", "BF16"}},
            {"decodes blocks", {"Q4_K", "F32", "keep", "F32"}},
            {"on request", {"F32", "F32", "bf16", "BF16"}},
            {"refuses blocks", {"Q8_0", "F32", "Q8_0", "", {"safetensors", "Q8_0"}}},
        });
    }

    void ontoSafetensors() {
        QFETCH(Rule, row);
        verifyRule(row, false);
    }

    void refusesAnUnknownTypeName() {
        VERIFY_SAYS(errorOf([] { TypeRequest::parse("Q9"); }), "Q9", "Q8_0");
    }

    void embeddingsInAPackKeepTheTargetsType() {
        const Sandbox box;
        const RawTensors tensors{filled("token_embd.weight", {2, 32}, 1, "F16"),
                                 filled("output.weight", {2, 32}, 1, "F16")};
        const Model result = resultOf(box, planned(box.gguf("v.gguf", tensors), box.gguf("m.gguf", tensors)));
        QCOMPARE(typeOf(result, "token_embd.weight"), "F16");
        QCOMPARE(typeOf(result, "output.weight"), "Q8_0");
    }

    void stackedEditsEncodeOnce() {
        const Sandbox box;
        const auto delta = std::make_shared<Model>(
            opened(box.safetensors("d.safetensors", {filled("w", {2}, 1), ramp("delta.voice.marker", {})})));
        ModelPtr model = openedShared(box.gguf("m.gguf", {filled("w", {2}, 256, "BF16")}));
        // BF16 has no 257, so rounding after each step would never leave 256.
        for (int step = 0; step < 2; ++step) {
            model = planCast(CastInputs::load(delta, model), {}).result;
            QVERIFY(model);
        }
        QCOMPARE(valuesOf(exported(*model, box.path("out.gguf")), "w"), Floats(2, 258));
    }

    void sharedRowsKeepTheOtherBlocks() {
        const Sandbox box;
        const RawTensor voice = quantized("output.weight", {2, 32}, "Q4_0", 1);
        const RawTensor target = quantized("output.weight", {3, 32}, "Q4_0", 2);
        const Model result = resultOf(box, planned(box.gguf("v.gguf", {voice}), box.gguf("m.gguf", {target})));
        QCOMPARE(storedOf(result, "output.weight"), voice.bytes + target.bytes.substr(36));
    }

    void refusesValuesThatTheTypeCannotHold_data() {
        addRows<Unfit>({
            {"NaN into blocks", {NAN, "Q8_0"}},
            {"infinity into blocks", {-INFINITY, "Q8_0"}},
            {"65505 into F16", {65505, "F16"}},
            {"-1e9 into F16", {-1e9F, "F16"}},
            {"65504 into F16", {65504, "F16", false}},
            {"infinity into BF16", {INFINITY, "BF16", false}},
        });
    }

    void refusesValuesThatTheTypeCannotHold() {
        QFETCH(Unfit, row);
        const Sandbox box;
        // Far enough apart to fall in different steps of the export.
        Floats values(600'000, 1);
        values[3] = values[300'000] = values.back() = row.value;
        const QString path = box.gguf("m.gguf", {floats("output.weight", {600'000 / 32, 32}, values)});
        const CastPlan plan = planned(path, path, {.type = TypeRequest::parse(row.type)});
        QVERIFY(plan.result);
        const QString error = errorOf([&] { runExport(planExport(*plan.result, box.path("out.gguf")), {}); });
        QCOMPARE(box.entries().size(), row.isRefused ? 1 : 2);
        if (row.isRefused)
            VERIFY_SAYS(error, "output.weight", "3 values", "BF16");
        else
            QCOMPARE(valuesOf(opened(box.path("out.gguf")), "output.weight"), values);
    }

    void nvfp4BlocksTravelWithTheirScale() {
        const Sandbox box;
        const RawTensor blocks = quantized("w.weight", {2, 64}, "NVFP4");
        const QString scaled = box.gguf("scaled.gguf", {blocks, filled("w.scale", {1}, 0.25F)});
        const QString bare = box.gguf("bare.gguf", {blocks});
        const QString plain = box.gguf("plain.gguf", {filled("w.weight", {2, 64}, 0)});
        const QString other =
            box.gguf("other.gguf", {quantized("w.weight", {2, 64}, "NVFP4", 2), filled("w.scale", {1}, 9)});
        for (const QString& target : {plain, other}) {
            const Model result = resultOf(box, planned(scaled, target));
            QCOMPARE(namesOf(result), QStringList({"w.weight", "w.scale"}));
            QCOMPARE(storedOf(result, "w.weight"), blocks.bytes);
            QCOMPARE(valuesOf(result, "w.scale"), Floats{0.25F});
        }
        QCOMPARE(namesOf(resultOf(box, planned(bare, other))), QStringList{"w.weight"});
    }

    void encodingNvfp4GivesEachExpertAScale() {
        const Sandbox box;
        // The first expert is too small for the blocks' own scales, and the second too large.
        const Floats values = times(sequence(64), 1e-9F) + times(sequence(64), 1e9F);
        const QString voice = box.gguf("v.gguf", {floats("w.weight", {2, 1, 64}, values)});
        const QString target =
            box.gguf("m.gguf", {quantized("w.weight", {2, 1, 64}, "NVFP4"), filled("w.scale", {1}, 9)});
        for (const Model& result : {resultOf(box, planned(voice, target)),
                                    exported(opened(voice), box.path("out.gguf"), {.type = types::nvfp4})}) {
            QCOMPARE(namesOf(result), QStringList({"w.weight", "w.scale"}));
            const Floats codes = valuesOf(result, "w.weight");
            const Floats scales = valuesOf(result, "w.scale");
            QCOMPARE(scales.size(), 2);
            for (qsizetype i = 0; i < values.size(); ++i)
                QVERIFY(std::abs(codes[i] * scales[i / 64] - values[i]) <= values[i / 64 * 64 + 63] / 5);
        }
    }

    void decodingNvfp4AppliesItsScale() {
        const Sandbox box;
        const RawTensor blocks = quantized("w.weight", {2, 1, 64}, "NVFP4");
        const Floats codes = valuesOf(opened(box.gguf("bare.gguf", {blocks})), "w.weight");
        const Floats expected = times(codes.first(64), 0.25F) + times(codes.last(64), 4);
        const QString scaled = box.gguf("scaled.gguf", {blocks, floats("w.scale", {2}, {0.25F, 4})});
        const QString zeros = box.safetensors("zeros.safetensors", {filled("w.weight", {2, 1, 64}, 0)});
        const Model blended =
            resultOf(box, planned(zeros, scaled, {.type = TypeRequest::parse("F32"), .strength = 0.5}));
        QCOMPARE(namesOf(blended), QStringList{"w.weight"});
        QCOMPARE(valuesOf(blended, "w.weight"), times(expected, 0.5F));
        for (const Model& result :
             {resultOf(box, planned(scaled, zeros)), exported(opened(scaled), box.path("out.safetensors"))}) {
            QCOMPARE(namesOf(result), QStringList{"w.weight"});
            QCOMPARE(valuesOf(result, "w.weight"), expected);
        }
    }

    void nvfp4BlocksOntoTiedEmbeddingsAreWarnedAbout() {
        const Sandbox box;
        const QString target = box.gguf("m.gguf", {ramp("token_embd.weight", {2, 64})}, architectureKeys("llama"));
        VERIFY_SAYS(planned(box.gguf("v.gguf", {quantized("token_embd.weight", {2, 64}, "NVFP4")}), target).notices,
                    "llama.cpp does not run");
    }

    void speakLeavesTheEmbeddingsTheirScale() {
        const Sandbox box;
        const QString target =
            box.gguf("m.gguf", {quantized("token_embd.weight", {2, 64}, "NVFP4"), filled("token_embd.scale", {1}, 2)});
        const Model result =
            resultOf(box, planned(box.gguf("v.gguf", {ramp("output.weight", {2, 64})}), target, {.speak = true}));
        QCOMPARE(namesOf(result), QStringList({"token_embd.weight", "token_embd.scale", "output.weight"}));
    }

    void integersAreOnlyReplacedByIntegers() {
        const Sandbox box;
        const RawTensor ids{"ids", {1}, "I32", littleEndian(0x01020305)};
        const QString target = box.gguf("m.gguf", {{"ids", {1}, "I32", littleEndian(7)}});
        QCOMPARE(storedOf(resultOf(box, planned(box.gguf("v.gguf", {ids}), target)), "ids"), ids.bytes);
        VERIFY_SAYS(planned(box.gguf("f.gguf", {ramp("ids", {1})}), target).errors, "integers");
    }
};

WEIGHTSMITH_TEST(CastTypeTest)
#include "cast_type_test.moc"
