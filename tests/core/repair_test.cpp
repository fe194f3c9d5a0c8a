#include "core/repair/repair.h"
#include "tests/support/whole_drafts.h"

using namespace ws;
using namespace ws::test;

namespace {

struct Repaired {
    Edit edit;
    QString path; ///< of the exported result
};

Repaired repaired(const Sandbox& box, const QString& path, const QString& reference = {},
                  const std::set<Family>& families = {}) {
    const RepairAims aims{.reference = reference.isEmpty() ? nullptr : checkpointAt(reference), .families = families};
    const Edit edit = makeEdit(openModel(path, Unreadable::List), [&](Draft& draft) { repair(draft, aims, {}); });
    const QString output = box.path(path.endsWith(".gguf") ? "out.gguf" : "out");
    if (edit.result->isComplete())
        exported(*edit.result, output);
    return {edit, output};
}

/// The names of the source's tensors that the model lacks, or has with other bytes.
QStringList differences(const QString& path, const QString& source, std::string_view piece = {}) {
    const Model ours = opened(path);
    const Model theirs = opened(source);
    QStringList names;
    for (const TensorPtr& tensor : theirs.tensors) {
        if (tensor->name.contains(piece) &&
            (!ours.find(tensor->name) || storedOf(ours, tensor->name) != storedOf(theirs, tensor->name)))
            names << displayText(tensor->name);
    }
    return names;
}

QStringList wordsAt(const QString& path) {
    return wordsOf(judge(checkpointAt(path), {}));
}

RawTensors only(const CheckpointDraft& draft, std::string_view piece, bool isWanted = true) {
    RawTensors tensors = draft.tensors;
    std::erase_if(tensors, [&](const RawTensor& tensor) { return tensor.name.contains(piece) != isWanted; });
    return tensors;
}

using Spoil = std::function<void(CheckpointDraft&)>;

} // namespace

class RepairTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesTheSourceBack_data() {
        addRows<Spoil>({
            {"no tower", [](CheckpointDraft& d) { d.remove("vision_model"); }},
            {"a tower's layer", [](CheckpointDraft& d) { d.remove("encoder.layers.2"); }},
            {"no projector", [](CheckpointDraft& d) { d.remove("connector"); }},
            {"no head", [](CheckpointDraft& d) { d.remove("lm_head"); }},
            {"no head, and tied",
             [](CheckpointDraft& d) {
                 d.remove("lm_head");
                 d.config["tie_word_embeddings"] = true;
                 d.set("text_config", "tie_word_embeddings", true);
             }},
            {"a changed tower", [](CheckpointDraft& d) { d.replace("layer_norm1", {32}, 3); }},
            {"an empty projector", [](CheckpointDraft& d) { d.replace("connector", {0}, 1); }},
            {"a quantized tower", [](CheckpointDraft& d) { quantizeMatrices(d, "vision_model"); }},
            {"a misplaced tower",
             [](CheckpointDraft& d) { moveTensors(d, "model.vision_model.", "model.text_model.vision_model."); }},
            {"all under PEFT", [](CheckpointDraft& d) { moveTensors(d, "", "base_model.model."); }},
            {"misplaced, quantized and half gone",
             [](CheckpointDraft& d) {
                 d.remove("encoder.layers.1");
                 quantizeMatrices(d, "vision_model");
                 moveTensors(d, "model.vision_model.", "module.model.vision_model.");
             }},
            {"no tower, nor its config",
             [](CheckpointDraft& d) {
                 d.remove("vision_model");
                 d.config.remove("vision_config");
             }},
            {"the language model alone", [](CheckpointDraft& d) { d = wholeDecoder(); }},
            {"the length of a head", [](CheckpointDraft& d) { d.set("text_config", "head_dim", 8); }},
            {"wrong settings",
             [](CheckpointDraft& d) {
                 d.set("text_config", "hidden_size", 64);
                 d.set("text_config", "num_hidden_layers", 6);
                 d.set("vision_config", "num_hidden_layers", 2);
             }},
        });
    }

    void givesTheSourceBack() {
        QFETCH(const Spoil, row);
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString source = draft.write(box, "source");
        row(draft);
        const QString damaged = draft.write(box);
        QCOMPARE(auditAgainst(damaged, source).verdict(), Verdict::Fail);
        const auto before = box.tree("m");
        const auto [edit, result] = repaired(box, damaged, source);
        QCOMPARE(kindsOf(edit.questions), QStringList());
        QCOMPARE(wordsOf(auditAgainst(result, source)), QStringList());
        QCOMPARE(differences(result, source), QStringList());
        QCOMPARE(differences(source, result), QStringList());
        QCOMPARE(jsonOf(box.read("out/config.json")), wholeVlm().config);
        QVERIFY(box.tree("m") == before);
    }

    void aRestoredTowerJoinsTheIgnoreList() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString source = draft.write(box, "source");
        quantizeMatrices(draft, ".layers.");
        const QString result = repaired(box, draft.write(box), source).path;
        QCOMPARE(wordsAt(result), QStringList());
        QCOMPARE(differences(result, source, "vision_model"), QStringList());
        QCOMPARE(differences(result, box.path("m"), "text_model"), QStringList());
        QVERIFY(box.read("out/config.json").contains(R"("model.vision_model.encoder.layers.2.mlp.fc2")"));
    }

    void theIgnoreListFollowsAMove() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        quantizeMatrices(draft, "text_model.layers.");
        moveTensors(draft, "model.vision_model.", "model.text_model.vision_model.");
        for (const RawTensor& tensor : only(draft, "vision_model.encoder")) {
            if (tensor.shape.size() == 2)
                draft.changeIgnored({}, QString::fromStdString(tensor.name).chopped(7));
        }
        QCOMPARE(wordsAt(repaired(box, draft.write(box)).path), QStringList());
    }

    void restoresOnlyTheChosenFamilies() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString source = draft.write(box, "source");
        draft.remove("connector");
        draft.remove("encoder.layers.2.mlp.fc1");
        const QString result = repaired(box, draft.write(box), source, {Family::Projector}).path;
        QCOMPARE(differences(result, source), QStringList{"model.vision_model.encoder.layers.2.mlp.fc1.weight"});
    }

    void asksBeforeItUndoesATune() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString base = draft.write(box, "base");
        draft.replace("text_model.layers.0.mlp.up_proj", {64, 32}, 2);
        draft.replace("connector", {32, 128}, 2);
        const Edit edit = repaired(box, draft.write(box), base).edit;
        QCOMPARE(edit.questions.size(), 1);
        VERIFY_SAYS(edit.questions.front().text, "may be a tune");
    }

    void aQuantizedTuneShowsInItsEmbeddings() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString base = draft.write(box, "base");
        quantizeMatrices(draft, "text_model.layers.");
        draft.replace("embed_tokens", {8, 32}, 2);
        draft.replace("connector", {32, 128}, 2);
        const Edit edit = repaired(box, draft.write(box), base).edit;
        QCOMPARE(edit.questions.size(), 1);
        VERIFY_SAYS(edit.questions.front().text, "may be a tune");
    }

    void asksAboutATunedHeadUnlessItIsNamed() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString base = draft.write(box, "base");
        draft.replace("lm_head", {8, 32}, 2);
        const QString tuned = draft.write(box);
        const Edit edit = repaired(box, tuned, base).edit;
        QCOMPARE(edit.questions.size(), 1);
        VERIFY_SAYS(edit.questions.front().text, "may have been tuned");
        QCOMPARE(kindsOf(repaired(Sandbox(), tuned, base, {Family::LmHead}).edit.questions), QStringList());
    }

    void asksAboutATunedProjectorBesideALostTower() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString base = draft.write(box, "base");
        draft.replace("connector", {32, 128}, 2);
        draft.remove("vision_model");
        const Edit edit = repaired(box, draft.write(box), base).edit;
        QCOMPARE(edit.questions.size(), 1);
        VERIFY_SAYS(edit.questions.front().text, "Projector", "may have been tuned");
    }

    void aSoundTowerIsNotTradedForAQuantizedOne() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString sound = draft.write(box);
        quantizeMatrices(draft, "vision_model");
        QCOMPARE(differences(repaired(box, sound, draft.write(box, "reference")).path, sound), QStringList());
    }

    void refusesAReferenceThatHoldsNaN() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        draft.replace("connector", {32, 128}, std::nanf(""));
        const QString reference = draft.write(box, "reference");
        draft.remove("connector");
        const auto result = attempt([&] { return repaired(box, draft.write(box), reference); });
        VERIFY_SAYS(result ? QString() : result.error().message(), "damaged itself");
    }

    void saysWhyItCannotRestore_data() {
        addRows<std::pair<Spoil, QString>>({
            {"another width", {[](CheckpointDraft& d) { d.replace("embed_tokens", {8, 64}, 1); }, "width of 64"}},
            {"another architecture",
             {[](CheckpointDraft& d) { d.set("text_config", "model_type", "qwen2"); }, "qwen2"}},
            {"another tower", {[](CheckpointDraft& d) { d.set("vision_config", "patch_size", 4); }, "patch_size of 4"}},
            {"another wrapper", {[](CheckpointDraft& d) { d.config["model_type"] = "llava"; }, "a llava model"}},
            {"no tower", {[](CheckpointDraft& d) { d = wholeDecoder(); }, "has no tower"}},
            {"quantized there too",
             {[](CheckpointDraft& d) { quantizeMatrices(d, "vision_model"); }, "has it quantized"}},
        });
    }

    void saysWhyItCannotRestore() {
        using Row = std::pair<Spoil, QString>;
        QFETCH(const Row, row);
        const Sandbox box;
        CheckpointDraft damaged = wholeVlm();
        CheckpointDraft reference = wholeVlm();
        quantizeMatrices(damaged, "vision_model");
        row.first(reference);
        const Audit audit = auditAgainst(damaged.write(box), reference.write(box, "reference"));
        VERIFY_SAYS(restorationOf(audit, Family::VisionTower).whyNot, row.second);
    }

    void neverWritesOffALossUnasked() {
        const Sandbox box;
        CheckpointDraft draft = wholeDecoder();
        draft.remove("layers.3");
        const QString path = draft.write(box);
        QCOMPARE(repaired(box, path).edit.summary, QString());
        const Audit audit = judge(checkpointAt(path), {});
        const Remedy remedy = remedyFor(audit, audit.findings.front()).value_or(Remedy());
        QCOMPARE(remedy.title, "Set num_hidden_layers to 3");
        const Edit edit = makeEdit(opened(path), [&](Draft& changed) { applyRemedy(changed, audit, remedy); });
        QCOMPARE(edit.questions.size(), 1);
        QCOMPARE(wordsOf(judge(loadCheckpoint(edit.result), {})), QStringList());
    }

    void restoresMtpLayersAndTheirCount() {
        const Sandbox box;
        CheckpointDraft draft = wholeDecoder("olmo2", "Olmo2ForCausalLM");
        const QString damaged = draft.write(box);
        draft.config["num_nextn_predict_layers"] = 1;
        draft.tensors.push_back(ramp("model.layers.4.eh_proj.weight", {32, 64}));
        const QString source = draft.write(box, "source");
        QCOMPARE(differences(repaired(box, damaged, source).path, source), QStringList());
        QCOMPARE(jsonOf(box.read("out/config.json")), draft.config);
    }

    void mendsTheFiles_data() {
        using Harm = std::function<void(const Sandbox&)>;
        const QString index = "m/model.safetensors.index.json";
        const QString second = "m/model-00002-of-00002.safetensors";
        const CheckpointDraft whole = wholeVlm();
        const auto list = [=](const RawTensors& tensors, const std::string& shard) {
            std::vector<std::pair<std::string, std::string>> map;
            for (const RawTensor& tensor : tensors)
                map.emplace_back(tensor.name, shard);
            return [=](const Sandbox& box) { box.write(index, indexBytes(map)); };
        };
        const RawTensors text = only(whole, "vision_model", false);
        addRows<std::pair<Harm, bool>>({
            {"an omitted shard", {list(text, "model-00001-of-00002.safetensors"), false}},
            {"an index of other shards", {list(whole.tensors, "model-00001-of-00003.safetensors"), false}},
            {"no index", {[=](const Sandbox& box) { QFile::remove(box.path(index)); }, false}},
            {"a file beside the only one",
             {[=](const Sandbox& box) {
                  QFile::remove(box.path(index));
                  QFile::rename(box.path(second), box.path("m/visual.safetensors"));
                  QFile::rename(box.path("m/model-00001-of-00002.safetensors"), box.path("m/model.safetensors"));
              },
              false}},
            {"a lost shard", {[=](const Sandbox& box) { QFile::remove(box.path(second)); }, true}},
            {"a cut shard",
             {[=](const Sandbox& box) { box.write(second, box.read(second).substr(0, box.read(second).size() - 9)); },
              true}},
            {"a gutted shard",
             {[=](const Sandbox& box) { box.write(second, safetensorsBytes(only(whole, "patch_embedding"))); }, true}},
        });
    }

    void mendsTheFiles() {
        using Row = std::pair<std::function<void(const Sandbox&)>, bool>;
        QFETCH(const Row, row);
        const Sandbox box;
        const CheckpointDraft draft = wholeVlm();
        const QString source = draft.write(box, "source");
        const QString path = box.shardedFolder("m", draft.configText(),
                                               {only(draft, "vision_model", false), only(draft, "vision_model")});
        row.first(box);
        QVERIFY(judge(checkpointAt(path), {}).verdict() != Verdict::Pass);
        const QString result = repaired(box, path, row.second ? source : QString()).path;
        QCOMPARE(wordsAt(result), QStringList());
        QCOMPARE(differences(result, source), QStringList());
    }

    void restoresAQuantizedTowerWhoseShardIsLost() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        const QString source = draft.write(box, "source");
        quantizeMatrices(draft, "vision_model");
        const QString path = box.shardedFolder("m", draft.configText(),
                                               {only(draft, "vision_model", false), only(draft, "vision_model")});
        QFile::remove(box.path("m/model-00002-of-00002.safetensors"));
        const auto [edit, result] = repaired(box, path, source);
        QVERIFY(edit.result->isComplete());
        QCOMPARE(wordsAt(result), QStringList());
        QCOMPARE(differences(result, source), QStringList());
    }

    void takesInNoOtherCopyOfTheWeights() {
        const Sandbox box;
        const CheckpointDraft draft = wholeDecoder();
        const QString path = draft.write(box);
        box.safetensors("m/model.fp16.safetensors", draft.tensors);
        box.safetensors("m/model-00001-of-00002.safetensors", only(draft, "layers.0"));
        box.safetensors("m/original.safetensors", {ramp("layers.0.attention.wq.weight", {32, 32})});
        box.safetensors("m/optimizer.safetensors", {ramp("state.exp_avg", {32, 32})});
        QCOMPARE(checkpointAt(path)->omittedShards.size(), 0);
    }

    void aLostShardIsNotStruckFromTheIndex() {
        const Sandbox box;
        const CheckpointDraft draft = wholeDecoder();
        const QString path =
            box.shardedFolder("m", draft.configText(), {only(draft, "layers.3", false), only(draft, "layers.3")});
        QFile::remove(box.path("m/model-00002-of-00002.safetensors"));
        QVERIFY(!repaired(box, path).edit.result->isComplete());
    }

    void aShardThatIsGoneWithItsIndexIsNotWrittenOff() {
        const Sandbox box;
        const CheckpointDraft draft = wholeVlm();
        const QString path = box.shardedFolder(
            "m", draft.configText(),
            {only(draft, "vision_model", false), only(draft, "vision_model"), {ramp("model.extra.weight", {2})}});
        QFile::remove(box.path("m/model-00003-of-00003.safetensors"));
        QFile::remove(box.path("m/model.safetensors.index.json"));
        QVERIFY(!repaired(box, path).edit.result->isComplete());
    }

    void asksBeforeItStrikesOutWeightsThatMayBeLost() {
        const Sandbox box;
        const CheckpointDraft draft = wholeDecoder("olmo2", "Olmo2ForCausalLM");
        const QString path =
            box.shardedFolder("m", draft.configText(), {only(draft, "layernorm", false), only(draft, "layernorm")});
        box.safetensors("m/model-00002-of-00002.safetensors", only(draft, "input_layernorm"));
        const Edit edit = repaired(box, path).edit;
        QCOMPARE(edit.questions.size(), 1);
        VERIFY_SAYS(edit.questions.front().text, "post_attention_layernorm");
    }

    void dropsAStaleQuantizationConfig() {
        const Sandbox box;
        CheckpointDraft draft = wholeDecoder();
        draft.config["quantization_config"] = jsonOf(R"({"quant_method": "bitsandbytes", "load_in_4bit": true})");
        QCOMPARE(wordsAt(repaired(box, draft.write(box)).path), QStringList());
        QCOMPARE(jsonOf(box.read("out/config.json")), wholeDecoder().config);
    }

    void keepsAQuantizationConfigThatRotatesTheWeights() {
        const Sandbox box;
        CheckpointDraft draft = wholeDecoder();
        draft.config["quantization_config"] = jsonOf(R"({"quant_method": "gptq", "bits": 4, "rotation": "hadamard"})");
        repaired(box, draft.write(box));
        QCOMPARE(jsonOf(box.read("out/config.json"))["quantization_config"].toObject()["rotation"], "hadamard");
    }

    void mendsAGgufsKeys() {
        const Sandbox box;
        WholeGguf gguf;
        gguf.set("llama.block_count", 5);
        gguf.set("llama.nextn_predict_layers", 1);
        gguf.set("llama.feed_forward_length", 128);
        gguf.setSections({11, 11, 10});
        const QString result = repaired(box, gguf.write(box)).path;
        QCOMPARE(wordsAt(result), QStringList());
        const Model model = opened(result);
        QCOMPARE(model.metadata().count("llama.block_count"), 4);
        QCOMPARE(model.metadata().count("llama.feed_forward_length"), 64);
        QCOMPARE(model.metadata().find("llama.rope.dimension_sections")->size(), 4);
    }

    void restoresAGgufsHeadFromEitherFormat() {
        for (const bool isFromFolder : {false, true}) {
            const Sandbox box;
            WholeGguf gguf;
            const QString source = gguf.write(box, "source.gguf");
            std::erase_if(gguf.tensors, [](const RawTensor& tensor) { return tensor.name == "output.weight"; });
            const QString reference = isFromFolder ? wholeDecoder().write(box, "folder") : source;
            QCOMPARE(differences(repaired(box, gguf.write(box), reference).path, source), QStringList());
        }
    }
};

WEIGHTSMITH_TEST(RepairTest)
#include "repair_test.moc"
