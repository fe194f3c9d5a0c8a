#include "core/analysis/inventory.h"
#include "core/formats/packed/folding.h"
#include "tests/support/checks.h"
#include "tests/support/packed_examples.h"

using namespace ws;
using namespace ws::test;

namespace {

/// The codes lie in another shard than the rest, and plain tensors between.
QString written(const Sandbox& box, const PackedExample& example, const QString& name = "m") {
    RawTensors rest(example.parts.rbegin(), example.parts.rend() - 1);
    rest.insert(rest.begin() + (rest.empty() ? 0 : 1), ramp("up.bias", {2}));
    return box.shardedFolder(name, example.config, {{ramp("plain.weight", {2}), example.parts.front()}, rest});
}

TensorPtr weightOf(const Sandbox& box, const PackedExample& example) {
    static int serial = 0;
    const TensorPtr weight = opened(written(box, example, QString::number(++serial))).find(example.name);
    return weight && weight->packing ? weight
                                     : std::make_shared<Tensor>(Tensor{.packing = std::make_shared<Packing>()});
}

PackedExample withSetting(const char* title, const std::string& from, const std::string& to) {
    PackedExample example = packedExample(title);
    example.config.replace(example.config.find(from), from.size(), to);
    return example;
}

PackedExample withoutConfig(const char* title) {
    PackedExample example = packedExample(title);
    example.config = "{}";
    return example;
}

PackedExample withPart(const char* title, const RawTensor& part) {
    PackedExample example = packedExample(title);
    example.parts.push_back(part);
    return example;
}

PackedExample named(std::string scheme, PackedExample example) {
    example.scheme = std::move(scheme);
    return example;
}

Floats inBf16(const Floats& values) {
    Floats rounded;
    for (const float value : values) {
        const auto bits = std::bit_cast<uint32_t>(value);
        rounded << std::bit_cast<float>((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000);
    }
    return rounded;
}

struct Exemption {
    const char* example;
    const char* settings; ///< as they must be afterwards, among others
};

} // namespace

class PackedTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void decodes_data() { addRows(packedExamples()); }
    void decodes();
    void decodesWhatItsTensorsSettle();
    void decodesAcrossSlabs();
    void namesEachFaultyPart_data() { addRows(packedExamples()); }
    void namesEachFaultyPart();
    void refusesPartsThatContradictTheirCodes();
    void tellsMissingDataFromAFault();
    void leavesOrdinaryTensorsAlone();
    void onlyCopiesAnUnknownLayout_data();
    void onlyCopiesAnUnknownLayout();
    void exportsTheSameFiles_data() { addRows(packedExamples()); }
    void exportsTheSameFiles();
    void exportsValues_data() { addRows(packedExamples()); }
    void exportsValues();
    void renamesReachTheParts();
    void castsFromAndOnto_data();
    void castsFromAndOnto();
    void editsAndDropsModelOptsOwnFile();
    void castsExpertsAcrossFormats();
};

void PackedTest::decodes() {
    QFETCH(PackedExample, row);
    const Sandbox box;
    const Model model = opened(written(box, row));
    QCOMPARE(problemsOf(model), "");
    QCOMPARE(namesOf(model), QStringList({"plain.weight", row.name.c_str(), "up.bias"}));
    const Tensor& weight = *model.find(row.name);
    QCOMPARE(weight.whyUnusable(), "");
    QCOMPARE(weight.storedType()->name, row.scheme);
    QVERIFY(weight.storedType()->holdsWeights());
    QCOMPARE(weight.data.shape, row.shape);
    QCOMPARE(weight.packing->parts.size(), row.parts.size());
    QCOMPARE(weight.packing->parts.front()->name, row.parts[0].name);
    QCOMPARE(weight.packing->scales.front()->name, row.parts[1].name);
    QCOMPARE(valuesOf(weight.data), row.values);
    for (qsizetype first = 0; first < row.values.size(); first += 13) {
        for (const qsizetype count : {1, 2, 37, 200}) {
            Floats run(std::min(count, row.values.size() - first));
            weight.data.readValues(first, {run.data(), static_cast<size_t>(run.size())});
            QCOMPARE(run, row.values.mid(first, count));
        }
    }

    uint64_t bytes = 0;
    for (const RawTensor& part : row.parts)
        bytes += part.bytes.size();
    const Tally tally = takeInventory(model).types[weight.storedType()];
    QCOMPARE(tally.bytes, bytes);
    QCOMPARE(tally.parameters, static_cast<uint64_t>(row.values.size()));
}

void PackedTest::decodesWhatItsTensorsSettle() {
    const Sandbox box;
    for (const char* title :
         {"NVFP4", "MXFP4", "gpt-oss", "MXFP8", "FP8", "INT8", "LLM.int8", "INT4 with zeros", "NF4"})
        QCOMPARE(valuesOf(weightOf(box, withoutConfig(title))->data), packedExample(title).values);
}

void PackedTest::decodesAcrossSlabs() {
    // Every output of an input has the same code, and the codes take more than one slab.
    constexpr uint64_t inputs = 1031;
    constexpr uint64_t outputs = 1024;
    std::string codes;
    for (uint64_t input = 0; input < inputs; ++input)
        codes.append(outputs / 2, static_cast<char>(input % 15 * 0x11));
    PackedExample example = withSetting("AWQ", "16", "-1");
    example.parts = {{"up.qweight", {inputs, outputs / 8}, "I32", codes},
                     ramp("up.scales", {1, outputs}),
                     {"up.qzeros", {1, outputs / 8}, "I32", std::string(outputs / 2, '\0')}};
    Floats expected;
    for (uint64_t output = 0; output < outputs; ++output) {
        for (uint64_t input = 0; input < inputs; ++input)
            expected << static_cast<float>(input % 15 * output);
    }
    const Sandbox box;
    QVERIFY(valuesOf(weightOf(box, example)->data) == expected);
}

void PackedTest::namesEachFaultyPart() {
    QFETCH(PackedExample, row);
    const Sandbox box;
    for (size_t index = 0; index < row.parts.size(); ++index) {
        const RawTensor& part = row.parts[index];
        if (part.name.contains("input"))
            continue;
        PackedExample absent = row;
        absent.parts.erase(absent.parts.begin() + static_cast<ptrdiff_t>(index));
        PackedExample longer = row;
        longer.parts[index].shape = part.shape.empty() ? Dimensions{1} : part.shape;
        longer.parts[index].shape.front() *= 2;
        longer.parts[index].bytes += part.bytes;
        PackedExample retyped = row;
        retyped.parts[index].type = "C64";
        retyped.parts[index].bytes.assign(8 * elementCount(part.shape), '\0');

        std::vector<PackedExample> damaged{absent, retyped};
        // The codes give the shape, so more of them only shows in the other parts.
        if (index > 0)
            damaged.push_back(longer);
        for (const PackedExample& example : damaged) {
            const TensorPtr weight = weightOf(box, example);
            VERIFY_SAYS(weight->packing->fault, part.name.c_str());
            QCOMPARE(weight->whyOpaque, weight->packing->fault);
            VERIFY_SAYS(errorOf([&] {
                            std::array<float, 1> one{};
                            weight->data.source->read(0, writableBytes(std::span<float>(one)));
                        }),
                        part.name.c_str());
        }
    }
}

void PackedTest::refusesPartsThatContradictTheirCodes() {
    const Sandbox box;
    const auto refusalOfValues = [&](const char* title, size_t part, size_t byte, char value) {
        PackedExample example = packedExample(title);
        example.parts[part].bytes[byte] = value;
        const TensorPtr weight = weightOf(box, example);
        std::vector<float> values(example.values.size());
        return errorOf([&] { weight->data.readValues(0, values); });
    };
    VERIFY_SAYS(refusalOfValues("GPTQ4", 3, 0, 4), "g_idx", "group 4");
    VERIFY_SAYS(refusalOfValues("GPTQ4", 2, 0, 0x0F), "up.qzeros", "wrapped");
    VERIFY_SAYS(refusalOfValues("INT4", 2, 8, 63), "up.weight_shape", "32 × 63");
    VERIFY_SAYS(weightOf(box, withSetting("INT4", "16", "32"))->packing->fault, "up.weight_scale", "[32 × 4]",
                "[32 × 2]");
    VERIFY_SAYS(weightOf(box, withPart("FP8", filled("up.weight_scale", {1}, 2)))->packing->fault, "twice");
}

void PackedTest::tellsMissingDataFromAFault() {
    const Sandbox box;
    for (const PackedExample& example : {packedExample("NVFP4"), packedExample("NF4"), withoutConfig("FP8")}) {
        const QString path = written(box, example, example.scheme.c_str());
        const QString shard = path + "/model-00002-of-00002.safetensors";
        for (const bool isCutOff : {true, false}) {
            QVERIFY(isCutOff ? QFile::resize(shard, QFileInfo(shard).size() - 9) : QFile::remove(shard));
            const TensorPtr weight = opened(path).find("up.weight");
            QVERIFY(weight->packing && !weight->whyMissing.isEmpty());
            QCOMPARE(weight->packing->fault, "");
        }
    }
}

void PackedTest::leavesOrdinaryTensorsAlone() {
    const Sandbox box;
    const RawTensor codes = packedExample("FP8").parts.front();
    const RawTensors plain{codes,
                           ramp("router.weight", {2, 2}),
                           ramp("router.scale", {2}),
                           ramp("attn.k_scale", {1}),
                           {"mask", {2, 2}, "U8", "abcd"},
                           ramp("up.input_min", {1})};
    const std::string ignoring = withSetting("FP8", "lm_head", "up").config;
    const std::string frozen = withSetting("FP8", "\"compressed\"", "\"frozen\"").config;
    for (const QString& path : {box.folder("a", "{}", plain), box.folder("b", ignoring, plain),
                                box.folder("c", frozen, {ramp("up.weight", {2, 2}), ramp("up.weight_scale", {1})})})
        QVERIFY(std::ranges::none_of(opened(path).tensors,
                                     [](const TensorPtr& tensor) { return tensor->packing != nullptr; }));
}

void PackedTest::onlyCopiesAnUnknownLayout_data() {
    std::vector<std::pair<const char*, PackedExample>> rows{
        {"marlin", named("marlin", withSetting("GPTQ8 v2", "gptq_v2", "marlin"))},
        {"gemv", named("AWQ gemv", withSetting("AWQ", "GEMM", "gemv"))},
        {"marlin-24", named("marlin-24", withSetting("INT4", "pack-quantized", "marlin-24"))},
        {"sparse", named("sparse", withPart("FP8", {"up.bitmask", {1, 1}, "U8", "a"}))},
        {"HQQ", {"HQQ", "{}", {{"up.W_q", {1, 1}, "U8", "a"}, ramp("up.scale", {1}), ramp("up.zero", {1})}}},
        {"quanto", {"quanto", "{}", {{"up.weight._data", {1, 1}, "I8", "a"}, ramp("up.weight._scale", {1})}}},
        {"a part too many", withPart("FP8", ramp("up.scale", {1}))},
        {"GPTQ without a config", named("GPTQ", withoutConfig("GPTQ4"))},
        {"MLX without a config", named("MLX", withoutConfig("MLX4"))},
        {"ModelOpt without a config", withoutConfig("ModelOpt")},
        {"blocks without a config", withoutConfig("block FP8")},
    };
    for (auto [title, example] : packedExamples()) {
        example.config = R"({"text_config": {"quantization_config": {"quant_method": "any"}}})";
        rows.emplace_back(title, named("any", example));
    }
    addRows(rows);
}

void PackedTest::onlyCopiesAnUnknownLayout() {
    QFETCH(PackedExample, row);
    const Sandbox box;
    const QString path = written(box, row);
    const QString name = row.name.c_str();
    const Model model = opened(path);
    const Tensor& weight = *model.find(row.name);
    QCOMPARE(weight.storedType()->name, row.scheme);
    QCOMPARE(weight.packing->fault, "");
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out"), {.type = types::bf16}); }), "packed or scaled", name);
    VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.gguf")); }), "packed or scaled", name);

    const QString voice = box.safetensors("v.safetensors", {ramp(row.name, weight.data.shape)});
    VERIFY_SAYS(planned(voice, path).errors, "packed or scaled", name);
    VERIFY_SAYS(planned(path, voice, {.tensors = {row.name}}).errors, "packed or scaled", name);

    const Model result = resultOf(box, planned(box.safetensors("p.safetensors", {ramp("plain.weight", {2}, 8)}), path));
    QCOMPARE(valuesOf(result, "plain.weight"), Floats({8, 9}));
    QCOMPARE(box.read(result.folder + "/config.json"), row.config);
    for (Model copy : {result, exported(model, box.path("part.safetensors"), {.tensors = {row.name}})}) {
        copy.tensors = unfolded(copy.tensors);
        for (const RawTensor& part : row.parts)
            QCOMPARE(storedOf(copy, part.name), part.bytes);
    }

    QVERIFY(QFile::remove(path + "/model-00002-of-00002.safetensors"));
    VERIFY_SAYS(planned(path, voice, {.tensors = {row.name}}).errors, "packed or scaled", name);
}

void PackedTest::exportsTheSameFiles() {
    QFETCH(PackedExample, row);
    const Sandbox box;
    exported(opened(written(box, row)), box.path("out"));
    QCOMPARE(box.entries("out"), box.entries("m"));
    for (const QString& file : box.entries("m").filter(QRegularExpression("(safetensors|config.json)$")))
        QCOMPARE(box.read("out/" + file), box.read("m/" + file));
}

void PackedTest::exportsValues() {
    QFETCH(PackedExample, row);
    const Sandbox box;
    const Model model = opened(written(box, row));
    const Model folder = exported(model, box.path("out"), {.type = types::f32});
    for (const Model& result : {folder, exported(model, box.path("out.gguf")),
                                exported(model, box.path("out.npy"), {.tensors = {row.name}})}) {
        const Tensor& weight = *result.tensors[result.tensors.size() / 2];
        QCOMPARE(weight.storedType(), types::f32);
        QCOMPARE(weight.data.shape, row.shape);
        QCOMPARE(valuesOf(weight.data), row.values);
    }
    QCOMPARE(namesOf(folder), namesOf(model));
    QCOMPARE(box.read("out/config.json"), row.config.contains("\"a\"")          ? R"({"a": 1})"
                                          : row.config.contains("expert_dtype") ? R"({"expert_dtype": "fp4"})"
                                                                                : "{}");
}

void PackedTest::renamesReachTheParts() {
    const Sandbox box;
    const PackedExample example = packedExample("gpt-oss");
    const Model result = exported(opened(written(box, example)), box.path("out"), {.stripPrefix = "model."});
    QCOMPARE(problemsOf(result), "");
    QCOMPARE(valuesOf(result, example.name.substr(6)), example.values);
}

void PackedTest::castsFromAndOnto_data() {
    addRows<Exemption>({
        {"compressed-tensors", {"NVFP4", R"("ignore": ["up","lm_head"])"}},
        {"ModelOpt", {"ModelOpt", R"("ignore": ["up"])"}},
        {"block FP8", {"block FP8", R"("modules_to_not_convert": ["up","lm_head"])"}},
        {"gpt-oss", {"gpt-oss", R"("modules_to_not_convert": ["model.layers.0.mlp.experts","lm_head"])"}},
        {"GPTQ", {"GPTQ4", R"("dynamic": {"-:up$": {}})"}},
        {"AWQ", {"AWQ", R"("modules_to_not_convert": ["up","lm_head"])"}},
        {"bitsandbytes", {"NF4", R"("llm_int8_skip_modules": ["up","lm_head"])"}},
        {"MLX with an override", {"MLX4", R"("up": false)"}},
        {"MLX", {"MLX MXFP4", R"("up": false)"}},
    });
}

void PackedTest::castsFromAndOnto() {
    QFETCH(Exemption, row);
    const Sandbox box;
    const PackedExample example = packedExample(row.example);
    const QString packed = written(box, example);
    const QString zeros = box.safetensors("v.safetensors", {filled(example.name, example.shape, 0)});
    QCOMPARE(valuesOf(resultOf(box, planned(packed, zeros, {.tensors = {example.name}})), example.name),
             example.values);

    const CastPlan plan = planned(zeros, packed, {.strength = 0.5});
    VERIFY_SAYS(plan.notices, example.scheme.c_str(), "BF16", "scale tensors go", "config.json");
    const Model result = resultOf(box, plan);
    QCOMPARE(problemsOf(result), "");
    QCOMPARE(namesOf(result), QStringList({"plain.weight", example.name.c_str(), "up.bias"}));
    QCOMPARE(result.find(example.name)->storedType(), types::bf16);
    Floats halves = example.values;
    for (float& value : halves)
        value /= 2;
    QCOMPARE(valuesOf(result, example.name), inBf16(halves));
    const std::string config = box.read(result.folder + "/config.json");
    QVERIFY(!jsonOf(config).isEmpty());
    VERIFY_SAYS(QString::fromStdString(config), row.settings);
}

void PackedTest::editsAndDropsModelOptsOwnFile() {
    const Sandbox box;
    const QString path = written(box, withoutConfig("ModelOpt"));
    box.write("m/hf_quant_config.json", R"({"quantization": {"quant_algo": "NVFP4", "exclude_modules": []}})");
    const Model result = resultOf(box, planned(box.safetensors("v.safetensors", {ramp("up.weight", {32, 64})}), path));
    QCOMPARE(box.read(result.folder + "/hf_quant_config.json"),
             R"({"quantization": {"quant_algo": "NVFP4", "exclude_modules": ["up"]}})");
    exported(opened(path), box.path("out"), {.type = types::bf16});
    QVERIFY(!box.entries("out").contains("hf_quant_config.json"));
}

void PackedTest::castsExpertsAcrossFormats() {
    const Sandbox box;
    PackedExample example = withSetting("gpt-oss", R"("a": 1)", R"("model_type": "gpt_oss", "hidden_size": 64)");
    const std::string down = "model.layers.0.mlp.experts.down_proj";
    example.parts.push_back({down + "_blocks", example.parts[0].shape, "U8", example.parts[0].bytes});
    example.parts.push_back({down + "_scales", example.parts[1].shape, "U8", example.parts[1].bytes});
    const QString packed = written(box, example);
    const QString gguf = box.gguf(
        "m.gguf",
        {filled("blk.0.ffn_gate_exps.weight", {2, 3, 64}, 0), filled("blk.0.ffn_up_exps.weight", {2, 3, 64}, 0)},
        architectureKeys("gpt-oss", {{"embedding_length", 64}}));
    const Model split = resultOf(box, planned(packed, gguf, {.tensors = {example.name}}));
    const Floats gate = valuesOf(split, "blk.0.ffn_gate_exps.weight");
    const Floats up = valuesOf(split, "blk.0.ffn_up_exps.weight");
    QCOMPARE(gate.size() + up.size(), example.values.size());
    for (qsizetype at = 0; at < gate.size(); ++at) {
        const qsizetype even = (at / 192 * 64 + at % 64) * 6 + at / 64 % 3 * 2;
        QCOMPARE(gate[at], example.values[even]);
        QCOMPARE(up[at], example.values[even + 1]);
    }

    // One entry of the config stands for both stacks.
    const Model back = resultOf(box, planned(split.path, packed));
    QCOMPARE(valuesOf(back, example.name), example.values);
    QCOMPARE(back.find(down)->storedType(), types::bf16);
    QCOMPARE(valuesOf(back, down), example.values);
}

WEIGHTSMITH_TEST(PackedTest)
#include "packed_test.moc"
