#include "core/edit/encode/retype.h"
#include "core/edit/tensors/add_remove.h"
#include "core/edit/tensors/rename.h"
#include "core/edit/tensors/shards.h"
#include "tests/support/checks.h"

#include <QFileInfo>

using namespace ws;
using namespace ws::test;

namespace {

Edit renamed(const Model& model, const std::vector<Renaming>& renamings) {
    return makeEdit(model, [&](Draft& draft) { renameTensors(draft, renamings); });
}

Edit removed(const Model& model, const std::string& pattern) {
    return makeEdit(model, [&](Draft& draft) { removeTensors(draft, {pattern}); });
}

Edit splitAt(const Model& model, uint64_t bytes) {
    return makeEdit(model, [&](Draft& draft) { splitIntoShards(draft, bytes); });
}

Edit retyped(const Model& model, const std::string& pattern, const char* type) {
    return makeEdit(model, [&](Draft& draft) { changeType(draft, {pattern}, findType(type)); });
}

RawTensors manyTensors() {
    RawTensors tensors;
    for (uint64_t index = 0; index < 12; ++index)
        tensors.push_back(ramp("blk." + std::to_string(index) + ".w", {index % 4 + 1, 100}, static_cast<float>(index)));
    return tensors;
}

QString fp8Folder(const Sandbox& box) {
    return box.folder("fp8", R"({"quantization_config": {"quant_method": "fp8"}})",
                      {{"a.weight", {2, 2}, "F8_E4M3", std::string(4, '\x38')},
                       filled("a.weight_scale_inv", {1}, 3),
                       {"b.weight", {2, 2}, "F8_E4M3", std::string(4, '\x38')},
                       filled("b.weight_scale_inv", {1}, 5)});
}

const std::string comfyMetadata = "{\"_quantization_metadata\": \"{\\\"layers\\\": {\\\"a\\\": {}, \\\"b\\\": {}}}\"}";

} // namespace

class TensorEditsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void namesAreExchangedAtOnceAndClashesRefused() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {ramp("a", {2}), ramp("b", {2}, 5), ramp("c", {1})}));
        const Model result = exported(*renamed(model, {{"a", "b"}, {"b", "a"}}).result, box.path("out.gguf"));
        QCOMPARE(namesOf(result), QStringList({"b", "a", "c"}));
        QCOMPARE(valuesOf(result, "a"), Floats({5, 6}));
        VERIFY_SAYS(errorOf([&] { renamed(model, {{"a", "c"}, {"b", ""}, {"x", "y"}}); }), "taken: a → c", "empty",
                    "no tensor of exactly that name");
        VERIFY_SAYS(errorOf([&] { renamingsBy(model, {"(a)", R"(\2)", true}); }), "no such group");
        QCOMPARE(renamingsBy(model, {"^([ab])$", R"(x.\1)", true}, {"b", "c"}).at(0).to, "x.b");
        QVERIFY(renamingsBy(model, {".", "x"}).empty());
    }

    void whatBelongsToANameFollowsIt() {
        const Sandbox box;
        const GgufKey shape{"comfy.gguf.orig_shape.x.weight", {5, true, {littleEndian(2), littleEndian(32)}}};
        const Model model = opened(box.gguf(
            "m.gguf", {quantized("x.weight", {1, 64}, "NVFP4"), filled("x.scale", {1}, 4), ramp("z", {1})}, {shape}));
        const Model moved = exported(*renamed(model, {{"x.weight", "y.weight"}}).result, box.path("out.gguf"));
        QCOMPARE(namesOf(moved), QStringList({"y.weight", "y.scale", "z"}));
        QCOMPARE(moved.metadata().entries.front().key, "comfy.gguf.orig_shape.y.weight");
        QCOMPARE(namesOf(*removed(model, "x.weight").result), {"z"});
        QVERIFY(removed(model, "x.weight").result->metadata().entries.empty());
        QCOMPARE(kindsOf(removed(model, "x.scale").questions), {"unloadable"});

        const Model packed = opened(fp8Folder(box));
        const Model result = exported(*renamed(packed, {{"a.weight", "new.a.weight"}}).result, box.path("renamed"));
        QCOMPARE(valuesOf(result, "new.a.weight"), Floats(4, 3));
        VERIFY_SAYS(errorOf([&] { renamed(packed, {{"a.weight", "a.w"}}); }), "known by its ending");
        VERIFY_SAYS(errorOf([&] { renamed(packed, {{"a.weight", "b.weight"}}); }), "taken");
    }

    void onlyAModelThatRunsAsks() {
        const Sandbox box;
        const RawTensors tensors{ramp("token_embd.weight", {2, 32}), ramp("output_norm.weight", {32})};
        GgufKeys keys = architectureKeys("llama");
        QVERIFY(removed(opened(box.gguf("pack.gguf", tensors, keys)), "norm").questions.empty());
        keys.push_back(textKey("tokenizer.ggml.model", "llama"));
        const Model model = opened(box.gguf("m.gguf", tensors, keys));
        VERIFY_SAYS(removed(model, "norm").questions.at(0).text, "llama.cpp refuses", "output_norm.weight");
        VERIFY_SAYS(retyped(model, "norm", "F16").questions.at(0).text, "in F32");
        QVERIFY(retyped(model, "embd", "Q8_0").questions.empty());

        const auto added = [&](const std::string& source, const std::string& name) {
            return makeEdit(model, [&](Draft& draft) { addTensors(draft, model, {{source, name}}); });
        };
        QVERIFY(added("token_embd.weight", "output.weight").questions.empty());
        VERIFY_SAYS(added("output_norm.weight", "output.weight").questions.at(0).text, "shape");
        VERIFY_SAYS(added("token_embd.weight", "extra").questions.at(0).text, "does not expect");
        VERIFY_SAYS(errorOf([&] { added("token_embd.weight", "output_norm.weight"); }), "already has");
    }

    void aHeadThatCannotRunIsMendedOrAsks() {
        const Sandbox box;
        const auto withHead = [&](const QString& path, const char* name, const char* type, const char* shape) {
            const Model head = opened(box.write("head.npy", npyBytes(type, shape, std::string(512, '\0'))));
            return makeEdit(opened(path), [&](Draft& draft) { addTensors(draft, head, {{"head", name}}); });
        };
        const QString gguf =
            box.gguf("m.gguf", {ramp("token_embd.weight", {2, 32})},
                     {textKey("general.architecture", "llama"), textKey("tokenizer.ggml.model", "llama")});
        QCOMPARE(typeOf(*withHead(gguf, "output.weight", "'<f8'", "(2, 32)").result, "output.weight"), "F32");
        VERIFY_SAYS(withHead(gguf, "output.weight", "'<i8'", "(2, 32)").questions.at(0).text,
                    "crashes on weights in I64");
        const QString folder = box.folder("hf", "{}", {ramp("model.embed_tokens.weight", {2, 32})});
        VERIFY_SAYS(withHead(folder, "lm_head.weight", "'<f4'", "(4, 32)").questions.at(0).text, "2 × 32");
        VERIFY_SAYS(errorOf([&] { planExport(opened(folder), box.path("x.safetensors"), {.stripPrefix = "model"}); }),
                    "Write \"model.\"");
    }

    void aChangeOfTypeIsExactlyWhatWasAskedOrAnError() {
        const Sandbox box;
        const Model model = opened(
            box.gguf("m.gguf", {ramp("a.weight", {2, 32}), ramp("b.weight", {1, 20}), {"ids", {1}, "I32", "abcd"}},
                     {countKey("general.file_type", 0)}));
        QCOMPARE(retyped(model, "a.", "Q8_0").result->metadata().count("general.file_type"), 7);
        QCOMPARE(retyped(model, "b.", "F16").result->metadata().count("general.file_type"), 0);
        VERIFY_SAYS(errorOf([&] { retyped(model, "*", "Q8_0"); }), "rows of 20", "integers");
        const Edit back = retyped(*retyped(model, "a.", "Q4_0").result, "a.", "F32");
        QCOMPARE(storedOf(*back.result, "a.weight"), storedOf(model, "a.weight"));

        const Edit unpacked = retyped(opened(fp8Folder(box)), "a.", "BF16");
        const Model result = exported(*unpacked.result, box.path("out"));
        QCOMPARE(typeOf(result, "a.weight"), "BF16");
        QCOMPARE(valuesOf(result, "a.weight") + valuesOf(result, "b.weight"), Floats(4, 3) + Floats(4, 5));
        VERIFY_SAYS(QString::fromStdString(box.read("out/config.json")), "modules_to_not_convert", "\"a\"");
    }

    void aConvertedModelDoesNotKeepItsOldLabel() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {ramp("blk.0.w", {2, 256})}, {countKey("general.file_type", 0)}));
        const auto labelAs = [&](const char* type) {
            const ExportPlan plan = planExport(model, box.path("out.gguf"), {.type = findType(type)});
            return plan.model.metadata().count("general.file_type");
        };
        QVERIFY(labelAs("Q4_K") == 14U);
        for (const char* unlabelled : {"Q8_K", "Q8_1", "F64"})
            QVERIFY2(!labelAs(unlabelled), unlabelled);
    }

    void comfysHeaderListsTheLayersThatAreStillQuantized() {
        const Sandbox box;
        const RawTensors tensors{{"a.weight", {2, 2}, "F8_E4M3", std::string(4, '\x38')},
                                 filled("a.weight_scale", {1}, 3),
                                 filled("a.bias", {2}, 1),
                                 {"b.weight", {2, 2}, "F8_E4M3", std::string(4, '\x38')},
                                 filled("b.weight_scale", {1}, 5)};
        const QString path = box.write("fp8.safetensors", safetensorsBytes(tensors, comfyMetadata));
        const Model model = opened(path);
        const auto listed = [](const Model& result) {
            return jsonOf(result.metadata().string("_quantization_metadata")).value("layers").toObject().keys();
        };
        QCOMPARE(listed(*retyped(model, "a.weight", "BF16").result), {"b"});
        const Model plain = exported(model, box.path("plain.safetensors"), {.type = types::bf16});
        QCOMPARE(valuesOf(plain, "b.weight"), Floats(4, 5));
        QCOMPARE(plain.metadata().string("_quantization_metadata"), R"({"layers": {}})");

        QCOMPARE(listed(*retyped(model, "a.bias", "F16").result), QStringList({"a", "b"}));
        const QString bias = box.safetensors("bias.safetensors", {filled("a.bias", {2}, 2)});
        const Model cast = resultOf(box, planned(bias, path, {.type = TypeRequest::parse("F16")}));
        QCOMPARE(typeOf(cast, "a.bias"), "F16");
        QCOMPARE(listed(cast), QStringList({"a", "b"}));
    }

    void addedTensorsKeepTheirValuesInEitherFormat() {
        const Sandbox box;
        const Model other =
            opened(box.gguf("other.gguf", {quantized("x.weight", {1, 64}, "NVFP4"), filled("x.scale", {1}, 4)}));
        const Floats expected = valuesOf(other.tensors.front()->values());
        for (const QString& path :
             {box.gguf("m.gguf", {ramp("a", {1})}), box.safetensors("m.safetensors", {ramp("a", {1})})}) {
            const Edit edit =
                makeEdit(opened(path), [&](Draft& draft) { addTensors(draft, other, {{"x.weight", "y.weight"}}); });
            const Model result = exported(*edit.result, path);
            QCOMPARE(valuesOf(result.find("y.weight")->values()), expected);
        }
    }

    void noShardIsOverTheSizeAndMergingGivesTheBytesBack() {
        const Sandbox box;
        const GgufKeys keys{countKey("general.alignment", 64), textKey("long", std::string(1500, 'x'))};
        box.write("m.gguf", ggufBytes(manyTensors(), keys, {.alignment = 64}));
        exported(opened(box.safetensors("raw.safetensors", manyTensors())), box.path("m.safetensors"));
        for (const QString extension : {".gguf", ".safetensors"}) {
            for (const qint64 size : {2000, 2500, 3333, 9000}) {
                const QString name = QString::number(size) + extension;
                const Model shards = exported(*splitAt(opened(box.path("m" + extension)), size).result, box.path(name));
                QVERIFY(shards.shards.size() > 1);
                QCOMPARE(problemsOf(shards), "");
                for (const QString& file : shards.files())
                    QVERIFY(QFileInfo(file).size() <= size);
                exported(*makeEdit(shards, mergeIntoOneFile).result, box.path("merged" + extension));
                QCOMPARE(box.read("merged" + extension), box.read("m" + extension));
            }
        }
        VERIFY_SAYS(splitAt(opened(box.path("m.gguf")), 1000).notices, "over the size", "blk.3.w");
    }

    void noMoreShardsAreMadeThanWouldOpen() {
        const Sandbox box;
        RawTensors tensors;
        while (tensors.size() <= 10'000)
            tensors.push_back(ramp("t" + std::to_string(tensors.size()), {1}));
        for (const QString& path : {box.gguf("m.gguf", tensors), box.safetensors("m.safetensors", tensors)}) {
            const Model model = opened(path);
            VERIFY_SAYS(errorOf([&] { splitAt(model, 1); }), "10,001 shards", "limit of 10,000");
            QCOMPARE(splitAt(*removed(model, "t0").result, 1).result->shards.size(), 10'000);
            VERIFY_SAYS(errorOf([&] { planExport(model, box.path("one-00001-of-80002.safetensors")); }),
                        "limit of 10,000");
        }
    }

    void aFoldersShardsGetTheNamesThatLoadersLookFor() {
        const Sandbox box;
        box.write("pipe/model_index.json", "{}");
        box.safetensors("pipe/unet/diffusion_pytorch_model.fp16.safetensors", manyTensors());
        box.safetensors("pipe/vae/diffusion_pytorch_model.safetensors", {ramp("v", {1})});
        const Model result = exported(*splitAt(opened(box.path("pipe")), 9000).result, box.path("pipe"));
        QCOMPARE(box.entries("pipe/unet"), QStringList({"diffusion_pytorch_model.fp16-00001-of-00002.safetensors",
                                                        "diffusion_pytorch_model.fp16-00002-of-00002.safetensors",
                                                        "diffusion_pytorch_model.safetensors.index.fp16.json"}));
        QCOMPARE(result.tensors.size(), 13);
        exported(*makeEdit(result, mergeIntoOneFile).result, box.path("pipe"));
        QCOMPARE(box.entries("pipe/unet"), {"diffusion_pytorch_model.fp16.safetensors"});

        const Model packed = exported(*splitAt(opened(fp8Folder(box)), 600).result, box.path("parts"));
        QCOMPARE(packed.shards.size(), 2);
        QCOMPARE(valuesOf(packed, "b.weight"), Floats(4, 5));
        exported(*removed(packed, "a.weight").result, box.path("rest"));
        QCOMPARE(box.entries("rest"), QStringList({"config.json", "model.safetensors"}));
    }

    void sizesAreReadAsPeopleWriteThem() {
        QCOMPARE(parseSize("4G"), 4'000'000'000);
        QCOMPARE(parseSize(" 1.5 gb "), 1'500'000'000);
        QCOMPARE(parseSize("2MiB"), 2 << 20);
        QCOMPARE(parseSize("700"), 700);
        for (const char* text : {"", "0", "-1G", "1,5G", "4X", "G"})
            VERIFY_SAYS(errorOf([&] { parseSize(text); }), "not a size");
    }
};

WEIGHTSMITH_TEST(TensorEditsTest)
#include "tensor_edits_test.moc"
