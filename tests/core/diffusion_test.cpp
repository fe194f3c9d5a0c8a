#include "core/analysis/measure_pairs.h"
#include "core/audit/quant_config_text.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/side_data.h"
#include "tests/support/checks.h"

#include <QJsonArray>
#include <QJsonDocument>

using namespace ws;
using namespace ws::test;

namespace {

GgufKey shapeKey(const std::string& tensor, const std::vector<int32_t>& shape) {
    GgufKey key{gguf::originalShapeKey(tensor), {.type = 5, .isArray = true}};
    for (const int32_t dimension : shape)
        key.value.items.push_back(littleEndian(dimension));
    return key;
}

/// 0x38 is 1 in F8_E4M3.
RawTensor fp8(const std::string& name, const Dimensions& shape) {
    return {name, shape, "F8_E4M3", std::string(elementCount(shape), 0x38)};
}

/// `a` is flattened from 16 × 16, whose rows are no whole blocks.
QString twoBranches(const Sandbox& box, const std::vector<int32_t>& shape = {16, 16}) {
    RawTensors tensors;
    for (const auto& [branch, value] : {std::pair<std::string, float>{"uncond.", 3}, {"cond.", 2}}) {
        tensors.push_back(quantized(branch + "a.weight", {1, 256}, "Q8_0", static_cast<uint32_t>(value)));
        for (const char* matrix : {"b.weight", "plain.weight", "unused.weight"})
            tensors.push_back(filled(branch + matrix, {2, 4}, value));
        tensors.push_back(filled(branch + "a.bias", {16}, value));
        tensors.push_back(filled(branch + "plain.bias", {2}, value));
    }
    return box.gguf("two.gguf", tensors, {shapeKey("cond.a.weight", shape), shapeKey("uncond.a.weight", {8, 32})});
}

RawTensors fp8Network(const std::string& scale) {
    RawTensors tensors{fp8("a.weight", {16, 16}),        filled("a.bias", {16}, 1),   fp8("b.weight", {2, 4}),
                       filled("b.bias", {2}, 1),         fp8("alone.weight", {2, 4}), filled("plain.bias", {2}, 1),
                       filled("plain.weight", {2, 4}, 1)};
    for (const std::string module : {"a.", "b.", "alone."}) {
        if (!scale.empty())
            tensors.push_back(filled(module + scale, {}, 0.5));
    }
    return tensors;
}

CastOptions swapping() {
    return {.stripPrefix = "cond.", .onlyType = findType("F8_E4M3")};
}

QStringList shapeKeysOf(const Model& model) {
    QStringList keys;
    for (const auto& entry : model.metadata().entries)
        keys << displayText(entry.key);
    return keys.filter("orig_shape");
}

} // namespace

class DiffusionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void exportsOneBranchInTrueShapes() {
        const Sandbox box;
        const Model model = opened(twoBranches(box));
        const Model branch = exported(model, box.path("c.safetensors"), {.stripPrefix = "cond."});
        QCOMPARE(branch.tensors.size(), 6U);
        QCOMPARE(shapeOf(branch, "a.weight"), (Shape{16, 16}));
        QCOMPARE(valuesOf(branch, "a.weight"), valuesOf(model, "cond.a.weight"));
        const Model one = exported(model, box.path("u.npy"), {.tensors = {"a.weight"}, .stripPrefix = "uncond."});
        QCOMPARE(one.tensors.front()->data.shape, (Shape{8, 32}));

        const Model kept = exported(model, box.path("c.gguf"), {.stripPrefix = "cond."});
        QCOMPARE(shapeKeysOf(kept), QStringList{"comfy.gguf.orig_shape.a.weight"});
        QCOMPARE(storedOf(kept, "a.weight"), storedOf(model, "cond.a.weight"));
        const Pairing pairing = pairTensors(std::make_shared<Model>(kept), std::make_shared<Model>(branch));
        QCOMPARE(comparePair(pairing.pairs.front(), {}).likeness, Likeness::Identical);
    }

    void otherPrefixesOnlyRename() {
        const Sandbox box;
        const RawTensors tensors{ramp("cond.a", {2}), ramp("model.b", {2})};
        const Model gguf = opened(box.gguf("m.gguf", tensors));
        QCOMPARE(namesOf(exported(gguf, box.path("1.gguf"), {.stripPrefix = "model."})), (QStringList{"cond.a", "b"}));
        const Model file = opened(box.safetensors("m.safetensors", tensors));
        QCOMPARE(namesOf(exported(file, box.path("2.gguf"), {.stripPrefix = "cond."})), (QStringList{"a", "model.b"}));
    }

    void refusesAShapeOfAnotherSize() {
        const Sandbox box;
        const QString path = twoBranches(box, {16, 15});
        VERIFY_SAYS(errorOf([&] { planExport(opened(path), box.path("x.safetensors")); }), "orig_shape", "16 × 15");
        const QString target = box.safetensors("fp8.safetensors", fp8Network({}));
        VERIFY_SAYS(planned(path, target, swapping()).errors, "orig_shape", "256 values");
        exported(opened(path), box.path("copy.gguf"));
        QCOMPARE(box.read("copy.gguf"), box.read("two.gguf"));
    }

    void swapsOnlyFp8Matrices_data() {
        addRows<std::string>({{"plain", ""}, {"weight_scale", "weight_scale"}, {"scale_weight", "scale_weight"}});
    }

    void swapsOnlyFp8Matrices() {
        QFETCH(std::string, row);
        const Sandbox box;
        const QJsonObject keys{{"_quantization_metadata", R"({"layers": {"a": {}, "alone": {}}})"}};
        const std::string header = QJsonDocument(keys).toJson().toStdString();
        const QString target = box.write("fp8.safetensors", safetensorsBytes(fp8Network(row), header));
        const CastPlan plan = planned(twoBranches(box), target, swapping());
        QCOMPARE(plan.errors, QStringList());
        QCOMPARE(plan.swap.value_or(SwapReport()).notSwapped, std::vector<std::string>{"alone.weight"});
        QCOMPARE(plan.rows.size(), 3U);
        VERIFY_SAYS(plan.notices, "stays: b.bias");

        const Model result = resultOf(box, plan);
        QCOMPARE(result.tensors.size(), 7U);
        for (const char* name : {"a.weight", "a.bias", "b.weight"})
            QCOMPARE(typeOf(result, name), "BF16");
        QCOMPARE(valuesOf(result, "b.weight"), Floats(8, 2));
        QCOMPARE(valuesOf(result, "a.bias"), Floats(16, 2));
        for (const char* name : {"b.bias", "plain.weight", "plain.bias"})
            QCOMPARE(valuesOf(result, name).front(), 1);
        QCOMPARE(result.find("alone.weight")->packing != nullptr, !row.empty());
        QCOMPARE(result.metadata().string("_quantization_metadata"), R"({"layers": {"alone": {}}})");
    }

    void aBiasFollowsItsWeight() {
        const Sandbox box;
        const QString voice = twoBranches(box);
        const QString target = box.safetensors("fp8.safetensors", {fp8("a.weight", {16, 16}), fp8("b.weight", {2, 4})});
        CastOptions options = swapping();
        options.tensors = {"a.weight"};
        QCOMPARE(valuesOf(resultOf(box, planned(voice, target, options)), "a.bias"), Floats(16, 2));
        options = swapping();
        options.excluded = {"a.weight"};
        QCOMPARE(namesOf(resultOf(box, planned(voice, target, options))), (QStringList{"a.weight", "b.weight"}));
    }

    void refusesWhatItWouldHaveToGuess() {
        const Sandbox box;
        const QString voice = twoBranches(box);
        const QString target = box.safetensors("fp8.safetensors", fp8Network("scale_weight"));
        VERIFY_SAYS(planned(voice, target, {.onlyType = swapping().onlyType}).errors, "several branches");
        CastOptions blend = swapping();
        blend.strength = 0.5;
        VERIFY_SAYS(planned(voice, target, blend).errors, "ComfyUI");
        const QString other = box.safetensors("other.safetensors", {fp8("b.weight", {2, 5})});
        VERIFY_SAYS(planned(voice, other, swapping()).errors, "shapes differ");
    }

    void swapsInOneComponentOfAPipeline() {
        const Sandbox box;
        const QString voice = twoBranches(box);
        box.write("pipe/model_index.json", "{}");
        box.safetensors("pipe/transformer/diffusion_pytorch_model.safetensors", fp8Network("weight_scale"));
        const Model result = resultOf(box, planned(voice, box.path("pipe"), swapping()));
        QCOMPARE(valuesOf(result, "transformer/b.weight"), Floats(8, 2));

        box.safetensors("pipe/second/diffusion_pytorch_model.safetensors", fp8Network("weight_scale"));
        VERIFY_SAYS(planned(voice, box.path("pipe"), swapping()).errors, "Several components");
        CastOptions options = swapping();
        options.addPrefix = "second/";
        const Model second = resultOf(box, planned(voice, box.path("pipe"), options));
        QCOMPARE(valuesOf(second, "second/a.bias"), Floats(16, 2));
        QCOMPARE(valuesOf(second, "transformer/b.weight"), Floats(8, 0.5));
    }

    void eachComponentHasItsOwnQuantConfig() {
        const Sandbox box;
        const auto config = [](const std::string& block) {
            return R"({"_diffusers_version": "1", "quantization_config": {"quant_method": "fp8", "weight_block_size": )" +
                   block + "}}";
        };
        const RawTensors network{fp8("b.weight", {2, 4}), floats("b.weight_scale_inv", {1, 2}, {2, 3}),
                                 fp8("c.weight", {2, 4}), floats("c.weight_scale_inv", {1, 2}, {2, 3})};
        box.write("pipe/model_index.json", "{}");
        for (const auto& [component, block] : {std::pair<QString, const char*>{"even", "[2, 2]"}, {"odd", "[2, 3]"}}) {
            box.safetensors("pipe/" + component + "/diffusion_pytorch_model.safetensors", network);
            box.write("pipe/" + component + "/config.json", config(block));
        }
        const Model pipeline = opened(box.path("pipe"));
        QCOMPARE(valuesOf(pipeline, "even/b.weight"), (Floats{2, 2, 3, 3, 2, 2, 3, 3}));
        QCOMPARE(valuesOf(pipeline, "odd/b.weight"), (Floats{2, 2, 2, 3, 2, 2, 2, 3}));
        VERIFY_SAYS(describeQuantConfig(*loadCheckpoint(openedShared(box.path("pipe")))).headline, "even: FP8",
                    "odd: FP8");

        const auto quantConfigIn = [](const Model& model, const QString& component) {
            const JsonPtr document = readJsonFile(*model.findCompanion(component + "/config.json"));
            return jsonOf(document->text()).value("quantization_config");
        };
        CastOptions options = swapping();
        options.addPrefix = "odd/";
        const Model swapped = resultOf(box, planned(twoBranches(box), box.path("pipe"), options));
        QCOMPARE(quantConfigIn(swapped, "odd")["modules_to_not_convert"], QJsonValue(QJsonArray{"b"}));
        QCOMPARE(quantConfigIn(swapped, "even"), quantConfigIn(pipeline, "even"));

        const Model plain = exported(pipeline, box.path("plain"), {.type = types::bf16});
        QVERIFY(quantConfigIn(plain, "even").isUndefined() && quantConfigIn(plain, "odd").isUndefined());
    }

    void castsOntoAndBesideFlattenedTensors() {
        const Sandbox box;
        const QString flattened = twoBranches(box);
        const QString voice = box.safetensors("v.safetensors", {filled("cond.a.weight", {16, 16}, 127)});
        const Model result = resultOf(box, planned(voice, flattened));
        QCOMPARE(shapeOf(result, "cond.a.weight"), (Shape{1, 256}));
        QCOMPARE(valuesOf(result, "cond.a.weight"), Floats(256, 127));

        const CastOptions adding{.stripPrefix = "cond.", .unmatched = CastOptions::Unmatched::Add};
        const Model gguf = resultOf(box, planned(flattened, box.gguf("t.gguf", {ramp("x", {2})}), adding));
        QCOMPARE(shapeKeysOf(gguf), QStringList{"comfy.gguf.orig_shape.a.weight"});
        const QString file = box.safetensors("t.safetensors", {ramp("x", {2})});
        QCOMPARE(shapeOf(resultOf(box, planned(flattened, file, adding)), "a.weight"), (Shape{16, 16}));
    }
};

WEIGHTSMITH_TEST(DiffusionTest)
#include "diffusion_test.moc"
