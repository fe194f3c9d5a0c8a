#include "core/edit/tensor_edits.h"
#include "core/export/export.h"
#include "core/export/running.h"
#include "core/model/arithmetic.h"
#include "core/model/reorder.h"
#include "tests/support/packable.h"

using namespace ws;
using namespace ws::test;

namespace {

const std::string firstTextLayer = "model.text_model.layers.0.";

QString noisyVlm(const Sandbox& box) {
    return withNoise(ConvertibleFolder::seeing()).writeFolder(box);
}

QJsonObject packingConfigOf(const Model& model) {
    return jsonOf(model.config->text())["quantization_config"].toObject();
}

/// The scheme that the config gives a Linear of this path, by compressed-tensors' rules; empty for none.
QString schemeAt(const Model& model, const std::string& path) {
    const QuantConfig config = quantConfigOf(model).value_or(QuantConfig());
    const Module module = Module::onlyAt(path, "Linear");
    const QuantGroup* group = config.isIgnoredByAnyLoader(module) ? nullptr : config.groupFor(module);
    return group ? displayText(group->scheme) : QString();
}

/// One layer with two experts, stacked or one by one, and an MTP layer.
CheckpointDraft expertsDraft(const QString& type, const RawTensors& experts) {
    CheckpointDraft draft = wholeDecoder(type, "SomeForCausalLM");
    draft.config["num_hidden_layers"] = 1;
    draft.config["num_nextn_predict_layers"] = 1;
    for (const char* piece : {"layers.2", "layers.3", "layers.0.mlp"})
        draft.remove(piece);
    draft.tensors.push_back(ramp("model.layers.0.mlp.gate.weight", {2, 32}));
    for (RawTensor tensor : experts) {
        tensor.name.insert(0, "model.layers.0.mlp.experts.");
        draft.tensors.push_back(std::move(tensor));
    }
    return withNoise(draft);
}

RawTensors expertsOneByOne(uint64_t width) {
    RawTensors experts;
    for (const std::string expert : {"0.", "1."}) {
        experts.push_back(ramp(expert + "gate_proj.weight", {width, 32}));
        experts.push_back(ramp(expert + "up_proj.weight", {width, 32}));
        experts.push_back(ramp(expert + "down_proj.weight", {32, width}));
    }
    return experts;
}

} // namespace

class PackingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlyTheLayersMatricesChange_data() {
        addRows<QString>({{"FP8", "FP8"}, {"NVFP4", "NVFP4"}, {"MXFP4", "MXFP4"}, {"INT4", "INT4_G32"}});
    }
    void onlyTheLayersMatricesChange() {
        QFETCH(QString, row);
        const Sandbox box;
        const Model source = opened(noisyVlm(box));
        const QuantPlan plan = planPacking(source, recipeFor(row.toStdString()));
        QVERIFY(plan.edit.questions.empty() && plan.searchGain >= 0);
        QCOMPARE(plan.edit.notices, plan.warnings);
        QCOMPARE(plan.warnings.filter("bfloat16").size(), row.endsWith("FP4") ? 1 : 0);
        const Model result = packedAs(box, "out", plan);
        for (const TensorPtr& tensor : source.tensors) {
            const std::string& name = tensor->name;
            if (!name.contains("text_model.layers") || name.contains("norm")) {
                QVERIFY2(storedOf(result, name) == storedOf(source, name), name.c_str());
                continue;
            }
            QCOMPARE(displayText(result.find(name)->storedType()->name), row.section('_', 0, 0));
            QCOMPARE(valuesOf(result, name), valuesOf(*plan.edit.result, name));
            QVERIFY(errorBetween(valuesOf(result, name), valuesOf(source, name)) < 0.14);
        }
        QCOMPARE(outcomesOf(auditAgainst(box.path("out"), box.path("m"))), QStringList());
        QCOMPARE(box.entries("out"), box.entries("m"));
        QCOMPARE(plan.filesAfter.total, fileSizesOf(result).total);
    }

    void joinedWeightsShareTheirSchemeAndGlobalScale() {
        const Sandbox box;
        const QuantPlan plan =
            packingOf(noisyVlm(box), "NVFP4", {R"(layers\.1\..*v_proj=FP8)", R"(layers\.2\..*up_proj=keep)"});
        VERIFY_SAYS(plan.edit.notices, "become FP8 too", "layers.1.self_attn.q_proj", "kept too",
                    "layers.2.mlp.gate_proj");
        const Model result = packedAs(box, "out", plan);
        const auto globalOf = [&](const char* module) {
            return partOf(result, firstTextLayer + module + ".weight_global_scale");
        };
        QVERIFY(globalOf("self_attn.q_proj") == globalOf("self_attn.k_proj") &&
                globalOf("self_attn.q_proj") == globalOf("self_attn.v_proj"));
        QVERIFY(globalOf("mlp.gate_proj") == globalOf("mlp.up_proj") &&
                globalOf("mlp.gate_proj") != globalOf("mlp.down_proj"));
        QCOMPARE(packingConfigOf(result)["format"], "mixed-precision");
        // vLLM puts other modules around the layers than the files do.
        for (const std::string layers : {"model.text_model.layers.", "language_model.model.layers."}) {
            QCOMPARE(schemeAt(result, layers + "1.self_attn.k_proj"), "FP8");
            QCOMPARE(schemeAt(result, layers + "11.self_attn.k_proj"), "NVFP4");
            QCOMPARE(schemeAt(result, layers + "2.mlp.gate_proj"), "");
            QCOMPARE(schemeAt(result, layers + "2.mlp.down_proj"), "NVFP4");
        }
        QCOMPARE(schemeAt(result, "vision_model.encoder.layers.1.self_attn.k_proj"), "");
        QCOMPARE(outcomesOf(auditAgainst(box.path("out"), box.path("m"))), QStringList());
    }

    void whatIsKeptIsPackedOnceItIsNamed() {
        const Sandbox box;
        const QString path = noisyVlm(box);
        const QuantPlan broad = packingOf(path, "keep", {"proj=FP8"});
        VERIFY_SAYS(broad.edit.notices, "also matches these", "vision_model");
        const Model result = packedAs(box, "out", packingOf(path, "NVFP4", {"vision.*self_attn=FP8", "lm_head=FP8"}));
        QCOMPARE(schemeAt(result, "model.vision_model.encoder.layers.0.self_attn.q_proj"), "FP8");
        QCOMPARE(schemeAt(result, "model.vision_model.encoder.layers.0.mlp.fc1"), "");
        QCOMPARE(schemeAt(result, firstTextLayer + "self_attn.q_proj"), "NVFP4");
        QCOMPARE(schemeAt(result, "lm_head"), "FP8");
        VERIFY_SAYS(packingOf(path, "FP8", {"layernorm=FP8"}).errors, "cannot be packed", "norm");
        VERIFY_SAYS(packingOf(path, "FP8", {"nothing=FP8"}).errors, "matches no tensor");
    }

    void aPackedHeadIsNamedSinceItIsNoLinearInVllm() {
        const Sandbox box;
        const QuantPlan plan = packingOf(noisyVlm(box), "FP8", {"lm_head=FP8"});
        const ExportPlan output = planExport(*plan.edit.result, box.path("out"));
        QVERIFY(runExport(output, {}).allowedQuantized == std::set{Family::LmHead});
        QVERIFY(runCommand(output).startsWith("vllm serve"));
        const QuantConfig config = quantConfigOf(opened(box.path("out"))).value_or(QuantConfig());
        QVERIFY(config.groupFor(Module::onlyAt("language_model.lm_head", "ParallelLMHead")));
    }

    void packedEmbeddingsAreForOneLoaderOnly() {
        const Sandbox box;
        const QString path = noisyVlm(box);
        VERIFY_SAYS(packingOf(path, "FP8", {"embed_tokens=INT4_G32"}).warnings, "not for transformers");
        const ExportPlan output =
            planExport(*packingOf(path, "FP8", {"embed_tokens=FP8"}).edit.result, box.path("out"));
        VERIFY_SAYS(output.notices, "not for vLLM");
        QCOMPARE(runCommand(output), "");
    }

    void inputScalesGoWithTheOldScheme() {
        const Sandbox box;
        const Model packed = packedAs(box, "out", packingOf(noisyVlm(box), "NVFP4"));
        Model calibrated = packed;
        appendTensor(calibrated, firstTextLayer + "mlp.down_proj.input_global_scale",
                     computed({1}, [](uint64_t, std::span<float> scale) { scale[0] = 3; }), {});
        exported(calibrated, box.path("calibrated"));
        const Model result = packedAs(box, "again", packingOf(box.path("calibrated"), "FP8"));
        QCOMPARE(result.find(firstTextLayer + "mlp.down_proj.weight")->parts().size(), 2U);
        QCOMPARE(outcomesOf(auditAgainst(box.path("out"), box.path("calibrated"))).filter("lost"), QStringList());
    }

    void aTiedHeadIsIgnoredAndCannotBeNamed() {
        const Sandbox box;
        CheckpointDraft draft = withNoise(wholeDecoder());
        draft.remove("lm_head");
        draft.config["tie_word_embeddings"] = true;
        const QString path = draft.write(box);
        QCOMPARE(packingConfigOf(packedAs(box, "out", packingOf(path, "FP8")))["ignore"].toArray(),
                 QJsonArray{"lm_head"});
        VERIFY_SAYS(packingOf(path, "FP8", {"embed_tokens=INT4_G32"}).errors, "tied");
    }

    void aMatrixThatDoesNotFitStays() {
        const Sandbox box;
        const QString path = noisyVlm(box);
        const QuantPlan plan = packingOf(path, "INT4_G64");
        VERIFY_SAYS(plan.edit.notices, "rows of 32 values", "INT4_G32 would fit");
        const Model result = packedAs(box, "out", plan);
        QCOMPARE(schemeAt(result, firstTextLayer + "mlp.down_proj"), "INT4");
        QCOMPARE(schemeAt(result, firstTextLayer + "mlp.up_proj"), "");
        QCOMPARE(typeOf(result, firstTextLayer + "mlp.up_proj.weight"), "F32");
        VERIFY_SAYS(packingOf(path, "FP8_BLOCK").errors, "No matrix");
    }

    void expertsGoTogetherAndRoutersAndMtpStay() {
        const Sandbox box;
        const QString path = expertsDraft("glm4_moe", expertsOneByOne(32)).write(box);
        const QuantPlan plan = packingOf(path, "FP8", {R"(experts\.1\.down=MXFP4)"});
        const Model result = packedAs(box, "out", plan);
        QCOMPARE(schemeAt(result, "model.layers.0.mlp.experts.0.gate_proj"), "MXFP4");
        QCOMPARE(schemeAt(result, "model.layers.0.mlp.gate"), "");
        QCOMPARE(schemeAt(result, "model.layers.1.mtp_block.self_attn.q_proj"), "");
        QCOMPARE(typeOf(result, "model.layers.1.self_attn.q_proj.weight"), "F32");
        // transformers takes the experts' scheme from the first group that names them.
        VERIFY_SAYS(packingConfigOf(result)["config_groups"]
                        .toObject()["group_0"]
                        .toObject()["targets"]
                        .toVariant()
                        .toStringList(),
                    "experts");
        QCOMPARE(plan.warnings.filter("not for"), QStringList());
        VERIFY_SAYS(packingOf(path, "NVFP4").warnings, "transformers", "global scale");

        const QuantPlan unfit = packingOf(expertsDraft("glm4_moe", expertsOneByOne(40)).write(box, "odd"), "NVFP4");
        QCOMPARE(schemeAt(packedAs(box, "odd-out", unfit), "model.layers.0.mlp.experts.0.gate_proj"), "");
    }

    void stackedExpertsAreWrittenOneByOne_data() { addRows<bool>({{"outputs first", false}, {"inputs first", true}}); }
    void stackedExpertsAreWrittenOneByOne() {
        QFETCH(bool, row);
        const Sandbox box;
        // Gate and up together are square, so only the down stack shows which way they lie.
        const Model source =
            opened(expertsDraft("qwen3_moe", {ramp("gate_up_proj", {2, 32, 32}),
                                              ramp("down_proj", row ? Shape{2, 16, 32} : Shape{2, 32, 16})})
                       .write(box));
        const Model result = packedAs(box, "out", planPacking(source, recipeFor("NVFP4")));
        const std::string experts = "model.layers.0.mlp.experts.";
        const TensorData stack = source.find(experts + "gate_up_proj")->data;
        const Floats secondUp = valuesOf(row ? transposed(stack) : stack).mid(3 * 512L, 512);
        QCOMPARE(shapeOf(result, experts + "1.down_proj.weight"), (Shape{32, 16}));
        QVERIFY(errorBetween(valuesOf(result, experts + "1.up_proj.weight"), secondUp) < 0.1);
        QVERIFY(partOf(result, experts + "1.up_proj.weight_global_scale") ==
                partOf(result, experts + "1.gate_proj.weight_global_scale"));
        QVERIFY(!result.find(experts + "gate_up_proj"));
    }

    void stacksThatNoLoaderTakesPackedStay() {
        const Sandbox box;
        const RawTensors stacks{ramp("gate_up_proj", {2, 32, 64}), ramp("down_proj", {2, 32, 32}),
                                ramp("down_proj_bias", {2, 32})};
        const QuantPlan plan = packingOf(expertsDraft("gpt_oss", stacks).write(box), "FP8");
        VERIFY_SAYS(plan.edit.notices, "stacks stay", "gate_up_proj");
        QCOMPARE(schemeAt(packedAs(box, "out", plan), "model.layers.0.mlp.experts.0.gate_proj"), "");
    }

    void shardsAreKept() {
        const Sandbox box;
        const CheckpointDraft draft = withNoise(wholeDecoder());
        // The cut goes between the queries and the keys of a layer.
        const auto cut = draft.tensors.begin() + 6;
        const QString path =
            box.shardedFolder("m", draft.configText(), {{draft.tensors.begin(), cut}, {cut, draft.tensors.end()}});
        const Model result = packedAs(box, "out", packingOf(path, "NVFP4"));
        QCOMPARE(box.entries("out"), box.entries("m"));
        QCOMPARE(result.find("model.layers.0.self_attn.k_proj.weight")->shard, 1U);
        QCOMPARE(outcomesOf(auditAgainst(box.path("out"), path)), QStringList());
    }

    void aPendingPackingStartsOverAndAStoredOneAsks() {
        const Sandbox box;
        const QString path = noisyVlm(box);
        const QuantPlan first = packingOf(path, "NVFP4", {"vision.*fc1=FP8"});
        const QuantPlan second = planPacking(*first.edit.result, recipeFor("FP8"));
        QVERIFY(second.edit.questions.empty());
        const Model direct = packedAs(box, "direct", packingOf(path, "FP8"));
        QCOMPARE(unfolded(packedAs(box, "again", second).tensors).size(), unfolded(direct.tensors).size());
        const Model again = opened(box.path("again"));
        for (const TensorPtr& part : unfolded(direct.tensors))
            QVERIFY2(partOf(again, part->name) == partOf(direct, part->name), part->name.c_str());

        const QuantPlan stored = packingOf(box.path("direct"), "MXFP4", {"down_proj=keep"});
        QCOMPARE(kindsOf(stored.edit.questions), QStringList{"already_quantized"});
        const Model result = packedAs(box, "twice", stored);
        QCOMPARE(typeOf(result, firstTextLayer + "mlp.down_proj.weight"), "F32");
        QCOMPARE(outcomesOf(judge(checkpointAt(box.path("twice")), {})), QStringList());
    }

    void aResultThatFailsItsAuditIsNotWritten() {
        const Sandbox box;
        Model model = *packingOf(noisyVlm(box), "FP8").edit.result;
        std::erase_if(model.tensors, [](const TensorPtr& tensor) { return tensor->name.contains("connector"); });
        VERIFY_SAYS(errorOf([&] { runExport(planExport(model, box.path("out")), {}); }), "fails its audit",
                    "Projector");
        QCOMPARE(box.entries(), QStringList{"m"});
    }

    void whatCannotBePackedSaysWhy() {
        const Sandbox box;
        const CheckpointDraft draft = withNoise(wholeDecoder());
        VERIFY_SAYS(packingOf(box.safetensors("lone.safetensors", draft.tensors), "FP8").errors, "config.json");
        VERIFY_SAYS(packingOf(box.gguf("m.gguf", draft.tensors), "FP8").errors, "GGUF");
        CheckpointDraft cached = draft;
        cached.tensors.push_back(filled("model.layers.0.self_attn.k_scale", {1}, 1));
        VERIFY_SAYS(packingOf(cached.write(box, "cached"), "FP8").errors, "k_scale");
        const QuantPlan plan = packingOf(draft.write(box), "FP8");
        VERIFY_SAYS(errorOf([&] { planExport(*plan.edit.result, box.path("out.safetensors")); }), "folder");
    }

    void aMatrixThatLacksSomeOfItsBytesIsNotPacked() {
        const Sandbox box;
        const RawTensor matrix{"double_blocks.0.img_attn.qkv.weight", {2, 32}, "BF16", std::string(64, '\0')};
        VERIFY_SAYS(planPacking(opened(box.safetensors("m.safetensors", {matrix})), recipeFor("FP8")).errors,
                    "qkv.weight cannot be read", "its size does not fit");
    }

    void aDiffusionModelGetsComfysScaledFp8() {
        const Sandbox box;
        const std::string network = "model.diffusion_model.";
        const CheckpointDraft draft = withNoise(CheckpointDraft{
            .tensors = {ramp(network + "double_blocks.0.img_attn.qkv.weight", {24, 8}),
                        ramp(network + "double_blocks.0.img_attn.qkv.bias", {24}),
                        ramp(network + "img_in.weight", {8, 4}), ramp("text_encoders.t5.block.0.q.weight", {8, 8})}});
        const Model source = opened(box.safetensors("flux.safetensors", draft.tensors));
        const QuantPlan plan = planPacking(source, recipeFor("FP8"));
        QVERIFY(plan.edit.questions.empty());
        const Model result = packedAs(box, "out.safetensors", plan);
        const std::string layer = network + "double_blocks.0.img_attn.qkv";
        const QJsonObject layers = jsonOf(result.metadata().string("_quantization_metadata"))["layers"].toObject();
        QCOMPARE(layers.keys(), QStringList{displayText(layer)});
        QCOMPARE(layers.begin()->toObject()["format"], "float8_e4m3fn");
        const TensorData scale = result.find(layer + ".weight")->packing->scales.front()->data;
        QVERIFY(scale.shape.empty() && scale.type == types::f32);
        QVERIFY(errorBetween(valuesOf(result, layer + ".weight"), valuesOf(source, layer + ".weight")) < 0.035);
        QCOMPARE(std::ranges::count_if(result.tensors, [](const TensorPtr& each) { return each->packing != nullptr; }),
                 1);
        VERIFY_SAYS(planPacking(source, recipeFor("NVFP4")).errors, "ComfyUI");
    }

    void ofAPipelineOnlyTheNetworkIsWritten() {
        const Sandbox box;
        box.write("p/model_index.json", "{}");
        box.folder("p/transformer", R"({"_class_name": "T"})",
                   {floats("transformer_blocks.0.attn.to_q.weight", {8, 8}, bellNoise(64, 1))});
        box.folder("p/vae", R"({"_class_name": "V"})", {ramp("mid_block.attentions.0.to_q.weight", {8, 8})});
        const QuantPlan plan = packingOf(box.path("p"), "FP8");
        VERIFY_SAYS(plan.edit.notices, "Only the pipeline’s transformer");
        QCOMPARE(namesOf(packedAs(box, "out.safetensors", plan)), QStringList{"transformer_blocks.0.attn.to_q.weight"});
        VERIFY_SAYS(errorOf([&] { planExport(*plan.edit.result, box.path("out") + '/'); }), "one file");
    }
};

WEIGHTSMITH_TEST(PackingTest)
#include "packing_test.moc"
