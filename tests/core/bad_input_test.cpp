#include "core/analysis/inventory.h"
#include "core/architectures/outline.h"
#include "core/formats/open.h"
#include "tests/support/checks.h"

#include <QRandomGenerator>

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

class BadInputTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void saysWhyAFileIsRefused_data();
    void saysWhyAFileIsRefused();
    void listsDamageAndTheRest_data();
    void listsDamageAndTheRest();
    void countsWhatATruncatedFileLacks();
    void countsTheShardsThatANameClaims();
    void refusesMoreShardsThanTheLimit();
    void refusesAShardNumberPastItsCount();
    void findsShardsWhoseCountHasSixDigits();
    void saysWhyAPathIsRefused();
    void namesATokenIdOutsideAConfigsVocabulary();
    void outlinesNoAbsurdNumberOfLayersOrExperts();
    void survivesMutations_data();
    void survivesMutations();
};

namespace {

struct BadFile {
    std::string bytes;
    QStringList says;
};

std::string u32(uint32_t number) {
    return littleEndian(number);
}

std::string u64(uint64_t number) {
    return littleEndian(number);
}

std::string ggufStart(uint64_t tensors, uint64_t keys) {
    return "GGUF" + u32(3) + u64(tensors) + u64(keys);
}

std::string ggufRecord(const std::string& name, uint64_t length, uint64_t offset) {
    return u64(name.size()) + name + u32(1) + u64(length) + u32(0) + u64(offset);
}

std::string besideAGoodTensor(const std::string& entry) {
    return safetensorsWithHeader(R"({"good":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},)" + entry + '}',
                                 ramp("", {3}).bytes);
}

/// Does with a file all that can be done without writing. Only an Error may come of it.
void exercise(const Sandbox& box, const QString& path, const ModelPtr& intact) {
    const auto model = std::make_shared<Model>(openModel(path));
    takeInventory(*model);
    for (const TensorPtr& tensor : model->tensors) {
        if (tensor->whyUnusable().isEmpty())
            valuesOf(tensor->data);
    }
    for (const auto& [voice, target] : {std::pair<ModelPtr, ModelPtr>(model, intact), {intact, model}}) {
        const CastPlan plan = planCast(CastInputs::load(voice, target), {.tensors = {"*"}});
        QVERIFY2(!plan.errors.join(' ').contains("Internal error"), qPrintable(plan.errors.join(' ')));
    }
    for (const char* output : {"out.gguf", "out.safetensors"})
        QVERIFY(!errorOf([&] { planExport(*model, box.path(output)); }).contains("Internal error"));
}

} // namespace

void BadInputTest::saysWhyAFileIsRefused_data() {
    constexpr uint64_t huge = 1ULL << 60;
    const std::string key = ggufStart(0, 1) + u64(1) + "k";
    std::string nested = key + u32(9);
    for (int depth = 0; depth < 100; ++depth)
        nested += u32(9) + u64(1);
    addRows<BadFile>({
        {"LFS pointer",
         {"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 4920734272\n",
          {"Git LFS pointer", "4,920,734,272", "git lfs pull"}}},
        {"web page", {"\n<!DOCTYPE html><html>", {"web page"}}},
        {"empty", {"", {"empty"}}},
        {"pickle", {"\x80\x02\x8A\nl\xFC\x9C", {"pickle"}}},
        {"zip", {"PK\x03\x04....", {"zip"}}},
        {"GGML", {"lmgg" + u32(1), {"old GGML"}}},
        {"GGJT", {"tjgg" + u32(3), {"old GGML"}}},
        {"config", {"{\"a\": 1}", {"JSON"}}},
        {"unfinished", {std::string(64, '\0'), {"never finished"}}},
        {"escapes", {"\x1B[2Jtext", {"\\x1B[2J"}}},
        {"object array", {npyBytes("'|O'", "(1,)", "\x80\x02"), {"object array"}}},
        {"record array", {npyBytes("[('a', '<f4')]", "(1,)", "1234"), {"record array"}}},
        {"opaque array", {npyBytes("'<V2'", "(1,)", "12"), {"bfloat16"}}},
        {"npy header length", {"\x93NUMPY\2\0"s + u32(0xFFFFFFFF), {"limit"}}},
        {"npy size", {npyBytes("'<f4'", "(4294967296, 4294967296)", ""), {"limit"}}},
        {"GGUF version", {"GGUF" + u32(4) + u64(0) + u64(0), {"version 4"}}},
        {"GGUF cut in its header", {ggufStart(1, 0), {"truncated"}}},
        {"tensor count", {ggufStart(huge, 0), {"tensors", "limit of 4,000,000"}}},
        {"key count", {ggufStart(0, huge), {"keys", "limit of 1,000,000"}}},
        {"key length", {ggufStart(0, 1) + u64(huge), {"limit of 65,535"}}},
        {"string length", {key + u32(8) + u64(huge), {"limit"}}},
        {"array length", {key + u32(9) + u32(8) + u64(huge), {"limit"}}},
        {"array past the end", {key + u32(9) + u32(8) + u64(60'000'000), {"truncated"}}},
        {"array nesting", {nested, {"limit of 64"}}},
        {"value type", {key + u32(13), {"unknown type 13"}}},
        {"rank", {ggufStart(1, 0) + u64(1) + "t" + u32(0xFFFFFFFF), {"limit of 64"}}},
        {"alignment", {ggufBytes({}, {countKey("general.alignment", 1U << 31)}), {"alignment", "limit"}}},
        {"header length", {u64(100'000'001) + "{}", {"limit of 100,000,000"}}},
        {"header cut", {u64(100) + "{\"a\"", {"truncated", "96 bytes"}}},
        {"header not JSON", {safetensorsWithHeader("{\"a\":}", ""), {"not valid JSON"}}},
        {"JSON nesting", {safetensorsWithHeader("{\"a\":" + std::string(100'000, '['), ""), {"limit of 64"}}},
    });
}

void BadInputTest::saysWhyAFileIsRefused() {
    QFETCH(BadFile, row);
    const Sandbox box;
    for (const char* name : {"model.gguf", "model.safetensors"}) {
        const QString refusal = refusalOf(box.write(name, row.bytes));
        VERIFY_SAYS(refusal, row.says);
        VERIFY_SAYS(refusal, name);
    }
}

void BadInputTest::listsDamageAndTheRest_data() {
    const RawTensor good = ramp("good", {2});
    const auto withRecord = [&](const std::string& record) {
        std::string header = ggufStart(2, 0) + ggufRecord("good", 2, 0) + record;
        header.resize(96);
        return header + good.bytes;
    };
    addRows<BadFile>({
        {"GGUF keys twice", {ggufBytes({good}, {countKey("twin", 1), countKey("twin", 2)}), {"Duplicate", "twin"}}},
        {"GGUF names twice", {ggufBytes({good, ramp("twin", {1}), ramp("twin", {1})}), {"Duplicate", "twin"}}},
        {"GGUF overlap", {withRecord(ggufRecord("over", 1, 4)), {"overlap", "good", "over"}}},
        {"GGUF size overflow", {withRecord(ggufRecord("vast", 1ULL << 62, 32)), {"limit", "vast"}}},
        {"GGUF offset overflow", {withRecord(ggufRecord("afar", 1, ~0ULL)), {"limit", "afar"}}},
        {"token id",
         {ggufBytes({good}, {tokensKey({"a", "b", "c"}), countKey("tokenizer.ggml.eos_token_id", 7)}),
          {"eos_token_id is 7", "3 tokens"}}},
        {"names twice", {safetensorsBytes({good, ramp("twin", {1}), ramp("twin", {1})}), {"Duplicate", "twin"}}},
        {"keys twice", {safetensorsBytes({good}, R"({"twin":"a","twin":"b"})"), {"Duplicate", "twin"}}},
        {"overlap",
         {besideAGoodTensor(R"("over":{"dtype":"F32","shape":[2],"data_offsets":[4,12]})"),
          {"overlap", "good and over"}}},
        {"wrong size",
         {besideAGoodTensor(R"("odd":{"dtype":"F32","shape":[9],"data_offsets":[8,12]})"), {"size", "odd"}}},
        {"fractional dimension",
         {besideAGoodTensor(R"("odd":{"dtype":"F32","shape":[1.0],"data_offsets":[8,12]})"), {"shape", "odd"}}},
        {"reversed range",
         {besideAGoodTensor(R"("odd":{"dtype":"F32","shape":[1],"data_offsets":[12,8]})"), {"data_offsets", "odd"}}},
        {"no entry", {besideAGoodTensor(R"("odd":7)"), {"dtype", "odd"}}},
        {"name not UTF-8",
         {besideAGoodTensor("\"odd\xC2\":" + std::string(R"({"dtype":"F32","shape":[1],"data_offsets":[8,12]})")),
          {"not UTF-8", "export", "odd\\x"}}},
        {"value not UTF-8", {besideAGoodTensor("\"__metadata__\":{\"odd\":\"\xFF\"}"), {"not UTF-8", "odd"}}},
        {"half a surrogate pair", {safetensorsBytes({good, ramp("odd\\udc00", {1})}), {"not UTF-8", "odd"}}},
        {"spare bytes", {safetensorsBytes({good}) + "abc", {"3 bytes"}}},
    });
}

void BadInputTest::listsDamageAndTheRest() {
    QFETCH(BadFile, row);
    const Sandbox box;
    const Model model = opened(box.write("damaged", row.bytes));
    VERIFY_SAYS(problemsOf(model), row.says);
    QCOMPARE(valuesOf(model, "good"), Floats({0, 1}));
}

void BadInputTest::countsWhatATruncatedFileLacks() {
    const Sandbox box;
    const RawTensors tensors{ramp("whole", {8}), ramp("halved", {8}), ramp("absent", {8})};
    for (const std::string& bytes : {ggufBytes(tensors), safetensorsBytes(tensors)}) {
        const Model model = opened(box.write("cut", bytes.substr(0, bytes.size() - 48)));
        VERIFY_SAYS(problemsOf(model), "48 bytes", "halved", "absent");
        QVERIFY(!problemsOf(model).contains("whole"));
        QCOMPARE(model.tensors.size(), 3);
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.gguf")); }), "48 bytes");
        VERIFY_SAYS(errorOf([&] { planExport(model, box.path("out.gguf"), {.tensors = {"halved"}}); }), "truncated");
        QCOMPARE(valuesOf(exported(model, box.path("out.gguf"), {.tensors = {"whole"}}), "whole"), sequence(8));
    }
    VERIFY_SAYS(problemsOf(opened(box.write("cut.npy", npyBytes("'<f4'", "(8,)", "1234")))), "28 bytes");
}

void BadInputTest::countsTheShardsThatANameClaims() {
    const Sandbox box;
    const Model model = opened(box.safetensors("model-00001-of-10000.safetensors", {ramp("good", {2})}));
    VERIFY_SAYS(problemsOf(model), "Shards are missing", "model-00002-of-10000", "9,991 more");
    QCOMPARE(valuesOf(model, "good"), Floats({0, 1}));
}

void BadInputTest::refusesMoreShardsThanTheLimit() {
    const Sandbox box;
    const RawTensors tensors{ramp("good", {2})};
    VERIFY_SAYS(refusalOf(box.safetensors("named/model-00001-of-80002.safetensors", tensors)), "80,002 shards",
                "limit of 10,000");
    VERIFY_SAYS(refusalOf(box.path("named")), "limit of 10,000");
    VERIFY_SAYS(refusalOf(box.safetensors("long-00001-of-100000.safetensors", tensors)), "100,000 shards");
    VERIFY_SAYS(refusalOf(box.safetensors("zero-00000-of-10000.safetensors", tensors)), "10,001 shards");

    VERIFY_SAYS(problemsOf(opened(box.gguf("m-00001-of-10000.gguf", tensors, splitKeys(0, 10'000, 1)))), "9,991 more");
    for (const char* name : {"m-00001-of-10001.gguf", "renamed.gguf"})
        VERIFY_SAYS(refusalOf(box.gguf(name, tensors, splitKeys(0, 10'001, 1))), "10,001 shards", "limit of 10,000");

    std::vector<std::pair<std::string, std::string>> weightMap{{"good", "first.safetensors"}};
    while (weightMap.size() < 10'000)
        weightMap.emplace_back(std::to_string(weightMap.size()), std::to_string(weightMap.size()) + ".safetensors");
    box.safetensors("indexed/first.safetensors", tensors);
    const QString index = box.write("indexed/model.safetensors.index.json", indexBytes(weightMap));
    VERIFY_SAYS(problemsOf(opened(index)), "9,991 more");
    weightMap.emplace_back("last", "last.safetensors");
    box.write("indexed/model.safetensors.index.json", indexBytes(weightMap));
    for (const QString& path : {index, box.path("indexed")})
        VERIFY_SAYS(refusalOf(path), "10,001 shards", "limit of 10,000");
}

void BadInputTest::refusesAShardNumberPastItsCount() {
    const Sandbox box;
    box.safetensors("m-00001-of-00002.safetensors", {ramp("a", {1})});
    box.safetensors("m-00002-of-00002.safetensors", {ramp("b", {1})});
    VERIFY_SAYS(refusalOf(box.safetensors("m-00003-of-00002.safetensors", {ramp("c", {1})})), "shard 3 of 2");
    VERIFY_SAYS(refusalOf(box.safetensors("n-00001-of-00000.safetensors", {ramp("c", {1})})), "shard 1 of 0");
}

void BadInputTest::findsShardsWhoseCountHasSixDigits() {
    const Sandbox box;
    box.safetensors("m-00001-of-000002.safetensors", {ramp("a", {1})});
    box.gguf("m-00001-of-000002.gguf", {ramp("a", {1})}, splitKeys(0, 2, 2));
    for (const QString& path : {box.safetensors("m-00002-of-000002.safetensors", {ramp("b", {1})}),
                                box.gguf("m-00002-of-000002.gguf", {ramp("b", {1})}, splitKeys(1, 2, 2))}) {
        const Model model = opened(path);
        QVERIFY(model.isComplete());
        QCOMPARE(namesOf(model), QStringList({"a", "b"}));
    }
}

void BadInputTest::saysWhyAPathIsRefused() {
    const Sandbox box;
    VERIFY_SAYS(refusalOf(box.path()), "holds no");
    VERIFY_SAYS(refusalOf(box.path("absent.gguf")), "absent.gguf", "No such file");
    VERIFY_SAYS(refusalOf(box.link("links/m.gguf", "gone")), "link", "gone");
    box.write("torch/pytorch_model.bin", "PK\x03\x04");
    VERIFY_SAYS(refusalOf(box.path("torch")), "PyTorch");
    box.gguf("two/a.gguf", {});
    box.gguf("two/b.gguf", {});
    VERIFY_SAYS(refusalOf(box.path("two")), "a.gguf", "b.gguf");
}

void BadInputTest::namesATokenIdOutsideAConfigsVocabulary() {
    const Sandbox box;
    const QString path = box.folder("m", R"({"vocab_size": 10, "eos_token_id": [9, 10]})", {ramp("a", {1})});
    VERIFY_SAYS(problemsOf(opened(path)), "eos_token_id is 10", "10 tokens");
}

void BadInputTest::outlinesNoAbsurdNumberOfLayersOrExperts() {
    for (const std::string counts : {R"("num_hidden_layers": 65536, "num_local_experts": 1)",
                                     R"("num_hidden_layers": 1, "num_local_experts": 65536)"}) {
        const Sandbox box;
        const Model model = opened(box.folder("m", R"({"model_type": "mixtral", )" + counts + '}', {ramp("a", {1})}));
        VERIFY_SAYS(errorOf([&] { expectedTensors(model, Format::Safetensors); }), "which no model has");
    }
}

void BadInputTest::survivesMutations_data() {
    GgufKeys keys = architectureKeys("llama", {{"block_count", 1}, {"attention.head_count", 2}});
    keys.insert(keys.end(), {tokensKey({"a", "b"}), countKey("general.alignment", 32)});
    const RawTensors tensors{quantized("token_embd.weight", {2, 32}, "Q4_0"), ramp("blk.0.attn_q.weight", {4, 2})};
    addRows<std::string>({
        {"GGUF", ggufBytes(tensors, keys)},
        {"GGUF v1", ggufBytes(tensors, keys, {.version = 1})},
        {"GGUF big-endian", ggufBytes(tensors, keys, {.bigEndian = true})},
        {"safetensors",
         safetensorsBytes({ramp("lm_head.weight", {2, 4}), ramp("layers.0.self_attn.q_proj.weight", {4, 2})},
                          R"({"format":"pt"})")},
        {"npy", npyBytes("'>f4'", "(2, 3, 2)", ramp("", {12}).bytes, true)},
    });
}

void BadInputTest::survivesMutations() {
    QFETCH(std::string, row);
    const Sandbox box;
    const GgufKeys keys = architectureKeys("llama", {{"attention.head_count", 2}});
    const auto intact = std::make_shared<Model>(opened(
        box.gguf("intact.gguf", {ramp("token_embd.weight", {2, 32}), ramp("blk.0.attn_q.weight", {4, 2})}, keys)));
    QRandomGenerator random(7);
    size_t refused = 0;
    const size_t rounds = row.size() + 1500;
    for (size_t round = 0; round < rounds && !QTest::currentTestFailed(); ++round) {
        std::string bytes = row.substr(0, round);
        for (size_t flips = round < row.size() ? 0 : 1 + round % 3; flips > 0; --flips) {
            char& byte = bytes[random.bounded(static_cast<int>(bytes.size()))];
            byte = static_cast<char>(round % 2 == 0 ? random.bounded(256) : byte ^ (1 << random.bounded(8)));
        }
        const QString path = box.write("mutant", bytes);
        const auto outcome = attempt([&] { exercise(box, path, intact); });
        const QString error = outcome ? QString() : outcome.error().message();
        QVERIFY2(outcome || error.contains("mutant"), qPrintable(msg("round %1: %2", round, error)));
        refused += outcome ? 0 : 1;
        QVERIFY(QFile::remove(path));
    }
    QVERIFY(refused > 0 && refused < rounds);
}

WEIGHTSMITH_TEST(BadInputTest)
#include "bad_input_test.moc"
