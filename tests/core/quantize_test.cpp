#include "core/edit/encode/output_type.h"
#include "core/edit/encode/retype.h"
#include "core/edit/quantize/quantize.h"
#include "tests/support/checks.h"

#include <QJsonArray>

using namespace ws;
using namespace ws::test;

namespace {

RawTensor noise(const std::string& name, const Dimensions& shape) {
    Floats values = sequence(elementCount(shape));
    for (float& value : values)
        value = std::sin(value * value * 0.37F) * 0.05F;
    return floats(name, shape, values);
}

/// A router, a tower, rows that fit no K type, and rows that fit nothing.
RawTensors mixedTensors() {
    return {noise("token_embd.weight", {4, 256}),
            noise("blk.0.attn_norm.weight", {256}),
            noise("blk.0.attn_q.weight", {8, 256}),
            noise("blk.0.attn_k.weight", {2, 96}),
            noise("blk.0.attn_output.weight", {2, 20}),
            noise("blk.0.ffn_gate_inp.weight", {2, 256}),
            noise("blk.0.ffn_gate_exps.weight", {2, 4, 256}),
            noise("v.blk.0.attn_q.weight", {2, 256}),
            noise("v.blk.0.ln1.weight", {256}),
            noise("output.weight", {4, 256})};
}

QString typesOf(const Model& model) {
    QStringList types;
    for (const TensorPtr& tensor : model.tensors)
        types << displayText(tensor->data.type->name);
    return types.join(' ');
}

QuantRecipe recipeOf(const char* preset, const std::vector<const char*>& rules = {}) {
    QuantRecipe recipe{.preset = preset ? &parsePreset(preset) : nullptr};
    for (const char* rule : rules)
        recipe.rules.push_back(TypeRule::parse(rule));
    return recipe;
}

std::string datBytes(const std::vector<std::pair<std::string, Floats>>& entries) {
    std::string bytes = littleEndian(static_cast<int32_t>(entries.size()));
    for (const auto& [name, values] : entries) {
        bytes += littleEndian(static_cast<int32_t>(name.size())) + name + littleEndian(int32_t{2});
        bytes += littleEndian(static_cast<int32_t>(values.size())) + floats(name, {}, values).bytes;
    }
    return bytes;
}

/// The types that a preset gives matrices of these names.
QStringList presetTypes(const std::string& architecture, const std::vector<std::string>& modules, const char* preset) {
    const Sandbox box;
    RawTensors tensors;
    for (const std::string& module : modules)
        tensors.push_back(ramp(module + ".weight", {2, 256}));
    const Model model = opened(box.gguf("m.gguf", tensors, architectureKeys(architecture)));
    QStringList types;
    for (const QuantRow& row : planQuantization(model, {.preset = &parsePreset(preset)}, nullptr).rows)
        types << displayText(row.type->name);
    return types;
}

} // namespace

class QuantizeTest : public QObject {
    Q_OBJECT

    Sandbox m_box;
    const Model m_model = opened(m_box.gguf("mixed.gguf", mixedTensors(), architectureKeys("unheard-of")));

    QuantPlan plan(const QuantRecipe& recipe) const { return planQuantization(m_model, recipe, nullptr); }

    QString typesBy(const QuantRecipe& recipe) const {
        const QuantPlan planned = plan(recipe);
        return planned.edit.result ? typesOf(*planned.edit.result) : planned.errors.join('\n');
    }

    auto matrixOf(const std::vector<std::pair<std::string, Floats>>& entries) const {
        return ImportanceMatrix::read(m_box.write("some.dat", datBytes(entries)));
    }

private Q_SLOTS:
    void aPresetSparesTowersNormsAndRoutersAndShowsItsFallbacks() {
        const QuantPlan planned = plan(recipeOf("q4-k"));
        const Model result = exported(*planned.edit.result, m_box.path("q4.gguf"));
        QCOMPARE(typesOf(result), "Q4_K F32 Q4_K Q5_0 F16 F32 Q4_K F32 F32 Q6_K");
        QCOMPARE(planned.after.bytes, result.tensorBytes());
        QCOMPARE(result.metadata().count("general.file_type"), 15);
        QCOMPARE(storedOf(result, "v.blk.0.attn_q.weight"), storedOf(m_model, "v.blk.0.attn_q.weight"));
        QCOMPARE(planned.rows[3].explanation(), "fallback from Q4_K");
        VERIFY_SAYS(planned.edit.notices, "Q5_0 is used instead of Q4_K", "F16 is used instead of Q4_K");
        QVERIFY(planned.edit.questions.empty());

        const ErrorStats written =
            errorOf(valuesOf(result, "blk.0.attn_q.weight"), valuesOf(m_model, "blk.0.attn_q.weight"), Detail::Figures);
        QCOMPARE(sampleError(planned.rows[2], {}).rmse(), written.rmse());
    }

    void theUserCanSayOtherwise() {
        QuantRecipe all = recipeOf("Q8_0");
        all.quantizesTowers = all.quantizesRouters = true;
        QCOMPARE(typesBy(all), "Q8_0 F32 Q8_0 Q8_0 F16 Q8_0 Q8_0 Q8_0 F32 Q8_0");
        QCOMPARE(typesBy(recipeOf(nullptr, {"ffn_gate=Q8_0"})), "F32 F32 F32 F32 F32 F32 Q8_0 F32 F32 F32");
        QCOMPARE(typesBy(recipeOf(nullptr, {"gate_inp=F16", R"(^v\.=Q8_0)"})),
                 "F32 F32 F32 F32 F32 F16 F32 Q8_0 F32 F32");

        QuantRecipe ranked = recipeOf("BF16", {"attn_[qk]=Q8_0", "attn=keep"});
        ranked.tensors["blk.0.attn_k.weight"] = findType("Q4_0");
        QCOMPARE(typesBy(ranked), "BF16 F32 Q8_0 Q4_0 F32 F32 BF16 F32 F32 BF16");
    }

    void aProjectorFileIsQuantizedWithoutItsKernels() {
        const Model projector =
            opened(m_box.gguf("mmproj.gguf",
                              {noise("v.patch_embd.weight", {2, 1, 2, 32}), noise("v.position_embd.weight", {2, 32}),
                               noise("v.blk.0.ffn_up.weight", {2, 32}), noise("v.blk.0.ffn_up.bias", {32}),
                               noise("mm.0.weight", {2, 32})},
                              architectureKeys("clip")));
        QCOMPARE(typesOf(*planQuantization(projector, recipeOf("Q8_0"), nullptr).edit.result), "F32 F32 Q8_0 F32 Q8_0");
    }

    void everyFaultIsReported() {
        QuantRecipe recipe = recipeOf("Q8_0", {"nothing=Q4_0", "(=Q4_0", "attn_q=Q2_0"});
        recipe.tensors["absent"] = types::f16;
        VERIFY_SAYS(typesBy(recipe), "\"nothing\" matches no tensor", "no regular expression", "no encoder for Q2_0",
                    "lacks: absent");
        VERIFY_SAYS(errorOf([] { parsePreset("Q2_0"); }), "no encoder for Q2_0", "Q4_K_M");

        const Model damaged = opened(m_box.gguf("nan.gguf", {filled("blk.0.ffn_up.weight", {2, 32}, NAN)}));
        const QuantPlan planned = planQuantization(damaged, recipeOf("Q8_0"), nullptr);
        VERIFY_SAYS(errorOf([&] { sampleError(planned.rows[0], {}); }), "blk.0.ffn_up.weight", "NaN");
    }

    void anyTypeWithAnEncoderCanBeMadeAPreset() {
        for (const Type type : typesWithoutImportance(Format::Gguf)) {
            const Preset preset = Preset::named(type->name);
            const QuantPlan planned = plan({.preset = &preset});
            QCOMPARE(planned.errors, QStringList());
            QCOMPARE(planned.edit.result->find("blk.0.attn_q.weight")->data.type, type);
        }
        VERIFY_SAYS(errorOf([] { Preset::named("Q9"); }), "Q9", "neither");
    }

    void theSmallestTypesAskForImportance() {
        const std::string query = "blk.0.attn_q.weight";
        const auto partial = matrixOf({{query, Floats(256, 1)}});
        const auto whole = matrixOf({{query, Floats(256, 1)}, {"blk.0.ffn_gate_exps.weight", Floats(512, 1)}});
        for (const Preset& preset : presets()) {
            QVERIFY(*preset.group && *preset.advice);
            QCOMPARE(typesBy({.preset = &preset}).contains("needs an importance matrix"), preset.needsImportance());
            QCOMPARE(planQuantization(m_model, {.preset = &preset}, whole.get()).errors, QStringList());
        }
        VERIFY_SAYS(planQuantization(m_model, recipeOf("IQ2_M"), partial.get()).errors, "some.dat has no entry",
                    "ffn_gate_exps");
        VERIFY_SAYS(typesBy(recipeOf(nullptr, {"attn_q=IQ1_S"})), "IQ1_S needs an importance matrix", "attn_q");
        // Embeddings and the head go without, and so do rows that fall back to another type.
        QCOMPARE(typesBy(recipeOf(nullptr, {"^output|embd|attn_k=IQ2_S"})),
                 "IQ2_S F32 F32 IQ4_NL F32 F32 F32 F32 F32 IQ2_S");

        const auto retyped = [&](const Model& model) {
            return makeEdit(model, [&](Draft& draft) { changeType(draft, {query}, findType("IQ2_XS")); }).result;
        };
        VERIFY_SAYS(errorOf([&] { retyped(m_model); }), "IQ2_XS needs an importance matrix");
        const ModelPtr pending = planQuantization(m_model, recipeOf("IQ2_M"), whole.get()).edit.result;
        QCOMPARE(retyped(*pending)->find(query)->data.type->name, "IQ2_XS");
        const Model stored = exported(*pending, m_box.path("iq2.gguf"));
        QCOMPARE(planQuantization(stored, recipeOf("IQ2_M"), nullptr).errors, QStringList());
    }

    void theLabelFollowsTheWeights() {
        QCOMPARE(plan(recipeOf("Q4_K_M", {"^blk=Q8_0"})).label->name, "Q8_0");
        QuantRecipe pure = recipeOf("Q3_K_L");
        pure.isPure = true;
        QCOMPARE(plan(pure).label->name, "Q3_K_S");
    }

    void onlyStoredBlocksAskAndAPendingEncodingIsNotRepeated() {
        const ModelPtr pending = plan(recipeOf("Q2_K")).edit.result;
        const QuantPlan again = planQuantization(*pending, recipeOf("Q8_0"), nullptr);
        QVERIFY(again.edit.questions.empty());
        QCOMPARE(storedOf(*again.edit.result, "output.weight"),
                 storedOf(*plan(recipeOf("Q8_0")).edit.result, "output.weight"));

        const Model stored = exported(*pending, m_box.path("q2.gguf"));
        QCOMPARE(kindsOf(planQuantization(stored, recipeOf("Q8_0"), nullptr).edit.questions), {"already_quantized"});
        const QuantPlan same = planQuantization(stored, recipeOf("Q2_K"), nullptr);
        QVERIFY(same.edit.questions.empty());
        QCOMPARE(same.edit.result->tensors, stored.tensors);
    }

    void nvfp4ScalesComeAndGo() {
        const Model pack = opened(m_box.gguf("pack.gguf", {noise("a.weight", {2, 64})}));
        const Model scaled =
            exported(*planQuantization(pack, recipeOf("NVFP4"), nullptr).edit.result, m_box.path("fp4.gguf"));
        QCOMPARE(namesOf(scaled), QStringList({"a.weight", "a.scale"}));
        const Model plain = *planQuantization(scaled, recipeOf("F32"), nullptr).edit.result;
        QCOMPARE(namesOf(plain), {"a.weight"});
        QVERIFY(errorOf(valuesOf(plain, "a.weight"), valuesOf(pack, "a.weight"), Detail::Figures).relativeRmse() <
                0.15);
    }

    void anotherModelsTypesAreFollowedAsFarAsTheyCanBe() {
        GgufKeys keys{countKey("general.file_type", 14)};
        QuantRecipe recipe = recipeOf("F16");
        recipe.like = TypeDonor::of(opened(m_box.gguf("other.gguf",
                                                      {quantized("blk.0.attn_q.weight", {1, 256}, "Q4_K"),
                                                       quantized("output.weight", {1, 256}, "IQ3_S"),
                                                       quantized("blk.0.ffn_gate_exps.weight", {1, 256}, "IQ3_XXS"),
                                                       quantized("v.blk.0.attn_q.weight", {1, 256}, "Q8_0")},
                                                      keys)));
        QCOMPARE(typesBy(recipe), "F16 F32 Q4_K F16 F16 F32 Q3_K Q8_0 F32 IQ3_S");
        VERIFY_SAYS(plan(recipe).edit.notices, "IQ3_XXS needs an importance matrix", "not in other.gguf");
        const auto typeWith = [&](const std::string& name, qsizetype columns) {
            return planQuantization(m_model, recipe, matrixOf({{name, Floats(columns, 1)}}).get()).rows[6].type->name;
        };
        QCOMPARE(typeWith("blk.0.ffn_gate_exps.weight", 512), "IQ3_XXS");
        QCOMPARE(typeWith("blk.0.attn_q.weight", 256), "Q3_K");
        recipe.like = TypeDonor::of(opened(m_box.gguf("stranger.gguf", {ramp("x", {2})})));
        VERIFY_SAYS(typesBy(recipe), "no tensor name in common");
    }

    void eachExpertIsWeighedByItsOwnColumns() {
        Floats weights(512, 1);
        for (qsizetype column = 0; column < 256; column += 16)
            weights[column] = weights[256 + column + 5] = 1000;
        const std::string name = "blk.0.ffn_gate_exps.weight";
        const auto matrix = ImportanceMatrix::read(m_box.write("imatrix.dat", datBytes({{name, weights}})));
        const QuantPlan planned = planQuantization(m_model, recipeOf("Q4_K_S"), matrix.get());
        const Floats values = valuesOf(*planned.edit.result, name);
        const Floats original = valuesOf(m_model, name);
        const auto squaresAt = [&](qsizetype expert, qsizetype column) {
            double sum = 0;
            for (qsizetype at = expert * 1024 + column; at < (expert + 1) * 1024; at += 16)
                sum += std::pow(values[at] - original[at], 2);
            return sum;
        };
        QVERIFY(squaresAt(0, 0) < squaresAt(0, 5) / 3);
        QVERIFY(squaresAt(1, 5) < squaresAt(1, 0) / 3);
        QCOMPARE(planned.edit.result->metadata().string("quantize.imatrix.file"), "imatrix.dat");
        VERIFY_SAYS(planned.edit.notices, "no entry for these tensors", "blk.0.attn_q.weight");
    }

    void importanceOutlastsLaterEdits() {
        Floats weights(256, 1);
        for (qsizetype column = 0; column < 256; column += 16)
            weights[column] = 1000;
        const std::string name = "blk.0.attn_q.weight";
        const auto matrix = ImportanceMatrix::read(m_box.write("q.dat", datBytes({{name, weights}})));
        const auto weighed = [&](const Model& model, const char* rule) {
            return planQuantization(model, recipeOf(nullptr, {rule}), matrix.get()).edit.result;
        };
        const ModelPtr pending = weighed(m_model, "attn_q=Q4_K");

        const Edit retyped = makeEdit(*pending, [&](Draft& draft) { changeType(draft, {name}, findType("Q3_K")); });
        QCOMPARE(storedOf(*retyped.result, name), storedOf(*weighed(m_model, "attn_q=Q3_K"), name));

        const ModelPtr voice = openedShared(m_box.gguf("voice.gguf", {ramp(name, {8, 256})}));
        const auto castOnto = [&](const ModelPtr& target) {
            const CastOptions options{.type = {.kind = TypeRequest::Kind::Target}, .strength = 1e-5};
            return planCast(CastInputs::load(voice, target), options).result;
        };
        const ModelPtr castFirst = weighed(*castOnto(std::make_shared<Model>(m_model)), "attn_q=Q4_K");
        QCOMPARE(storedOf(*castOnto(pending), name), storedOf(*castFirst, name));
    }

    void aWrongImportanceMatrixIsRefused() {
        const auto refusal = [&](const std::string& bytes) {
            QStringList errors;
            errors << errorOf([&] {
                errors = planQuantization(m_model, recipeOf("Q4_0"),
                                          ImportanceMatrix::read(m_box.write("bad.dat", bytes)).get())
                             .errors;
            });
            return errors;
        };
        const std::string name = "blk.0.attn_q.weight";
        VERIFY_SAYS(refusal(datBytes({{name, Floats(128, 1)}})), "another size", "attn_q");
        VERIFY_SAYS(refusal(datBytes({{"other.weight", {1}}})), "no entry for any tensor");
        VERIFY_SAYS(refusal(datBytes({{name, Floats(256, NAN)}})), "NaN", "attn_q");
        VERIFY_SAYS(refusal(datBytes({{name, Floats(256, 1)}}).substr(0, 500)), "cut short");
        VERIFY_SAYS(refusal(m_box.read("mixed.gguf")), "not an importance matrix");
    }

    void aRecipeComesBackWhole() {
        QuantRecipe recipe = recipeOf("IQ4_XS", {"é\"\\.=keep", "attn_q=Q8_0"});
        recipe.tensors = {{"output.weight", types::bf16}, {"token_embd.weight", nullptr}};
        recipe.like = TypeDonor::of(m_model);
        recipe.isPure = recipe.quantizesRouters = true;
        recipe.importancePath = m_box.path("data/imatrix.gguf");
        const std::string text = recipe.textAt(m_box.path("recipe.json"));
        QCOMPARE(jsonOf(text)["imatrix"].toString(), "data/imatrix.gguf");

        const QuantRecipe loaded = QuantRecipe::load(m_box.write("moved/recipe.json", "\xEF\xBB\xBF" + text));
        QCOMPARE(loaded.importancePath, m_box.path("moved/data/imatrix.gguf"));
        QCOMPARE(loaded.rules.front().pattern, "é\"\\.");
        QCOMPARE(loaded.textAt(m_box.path("moved/recipe.json")), text);

        const auto refusal = [&](const char* json) {
            return errorOf([&] { QuantRecipe::load(m_box.write("bad.json", json)); });
        };
        VERIFY_SAYS(refusal(R"({"weightsmith_recipe": 2})"), "version 2");
        VERIFY_SAYS(refusal(R"({"weightsmith_recipe": 1, "prest": "Q8_0"})"), "unknown key \"prest\"");
        VERIFY_SAYS(refusal(R"({"weightsmith_recipe": 1, "pure": "yes"})"), "true or false");
        VERIFY_SAYS(refusal(R"({"model_type": "llama"})"), "some other file");
    }

    void aPresetSparesWhatLlamaQuantizeSpares() {
        const std::vector<std::string> modules{"blk.0.attn_k_b", "blk.0.attn_q_a", "blk.0.indexer.k_proj",
                                               "blk.0.engram_gate", "blk.0.attn_k_conv"};
        QCOMPARE(presetTypes("glm5-next", modules, "Q4_0"), QStringList({"F32", "Q8_0", "F32", "F32", "F32"}));
        QCOMPARE(presetTypes("deepseek2", modules, "Q4_0"), QStringList({"Q4_0", "Q4_0", "F32", "F32", "F32"}));
        QCOMPARE(presetTypes("qwen35", {"blk.0.attn_qkv_gate"}, "Q4_K_M"), QStringList{"Q6_K"});
    }
};

WEIGHTSMITH_TEST(QuantizeTest)
#include "quantize_test.moc"
