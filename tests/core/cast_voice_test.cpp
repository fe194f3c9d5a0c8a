#include "tests/support/checks.h"

#include <QJsonArray>

#include <cmath>

using namespace ws;
using namespace ws::test;

/// Heads, speak, strength, deltas, the questions and what a result keeps.
class CastVoiceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTiedTargetHasItsEmbeddingsReplaced();
    void speakAddsAHeadToGguf();
    void speakUntiesAFolder();
    void aStoredHeadIsUntiedToo();
    void anUnrecognisedHeadDoesNotPassForATiedOne();
    void newMetadataHasAFormat();
    void refusesWhatItKnowsItWouldGetWrong();
    void saysWhatItCouldNotCheck();
    void aNamedTypeCanSpareVectors();
    void speakChangesOnlyItsKeyInTheConfig_data();
    void speakChangesOnlyItsKeyInTheConfig();
    void speakIsRefusedWhereTheModelWouldNotLoad();
    void blendsAndFuses_data();
    void blendsAndFuses();
    void aDeltaUnderSpeakStartsFromTheEmbeddings();
    void refusesAStrengthThatIsNoNumber();
    void voiceJsonAppliesOnlyToALoneFile();
    void asksWhenTheArchitecturesDiffer();
    void asksWhenTheTokenizersDiffer();
    void asksWhenTheVocabulariesDifferInSize();
    void asksBeforeFusingADeltaAgain();
    void keepsEverythingElse();
    void aFolderKeepsItsOtherShards();
};

namespace {

struct Blend {
    bool isDelta = false;
    double strength = 1;
    Floats expected;
};

struct ConfigEdit {
    std::string before;
    std::string after;
};

RawTensor head(float first = 10, uint64_t rows = 2) {
    return ramp("lm_head.weight", {rows, 2}, first);
}

RawTensor marker() {
    return {"delta.voice.marker", {0, 3}, "U8", ""};
}

RawTensors tiedGguf() {
    return {ramp("token_embd.weight", {2, 2}), ramp("blk.0.ffn_up.weight", {2, 2})};
}

} // namespace

void CastVoiceTest::aTiedTargetHasItsEmbeddingsReplaced() {
    const Sandbox box;
    const QString target = box.gguf("m.gguf", tiedGguf());
    const CastPlan plan = planned(box.safetensors("v.safetensors", {head()}), target);
    VERIFY_SAYS(plan.notices, "input side");
    QVERIFY(plan.tiedHead && plan.tiedHead->voiceIsTrueHead && plan.tiedHead->whyNoSpeak.isEmpty());
    const Model result = resultOf(box, plan);
    QCOMPARE(namesOf(result), namesOf(opened(target)));
    QCOMPARE(valuesOf(result, "token_embd.weight"), sequence(4, 10));

    VERIFY_SAYS(planned(box.path("v.safetensors"), target, {.onto = "token_embd.weight"}).notices, "input side");
    VERIFY_SAYS(planned(target, target, {.tensors = {"*"}}).notices, "output side");
    QVERIFY(planned(box.path("v.safetensors"), target, {.speak = true}).notices.filter("tied").isEmpty());

    const CastPlan fromTied = planned(target, target);
    QVERIFY(fromTied.tiedHead && !fromTied.tiedHead->voiceIsTrueHead);
}

void CastVoiceTest::speakAddsAHeadToGguf() {
    const Sandbox box;
    const QString target = box.gguf("m.gguf", tiedGguf(), architectureKeys("gemma3"));
    const Model result = resultOf(box, planned(box.safetensors("v.safetensors", {head()}), target, {.speak = true}));
    QCOMPARE(namesOf(result), QStringList({"token_embd.weight", "blk.0.ffn_up.weight", "output.weight"}));
    QCOMPARE(storedOf(result, "token_embd.weight"), tiedGguf().front().bytes);
    QCOMPARE(valuesOf(result, "output.weight"), sequence(4, 10));

    const Model again =
        resultOf(box, planned(box.safetensors("w.safetensors", {head(20)}), result.path, {.speak = true}));
    QCOMPARE(namesOf(again), namesOf(result));
    QCOMPARE(valuesOf(again, "output.weight"), sequence(4, 20));
}

void CastVoiceTest::speakUntiesAFolder() {
    const Sandbox box;
    const QString target =
        box.shardedFolder("m", R"({"tie_word_embeddings": true})",
                          {{filled("model.embed_tokens.weight", {2, 2}, 1, "BF16")}, {ramp("model.norm.weight", {2})}});
    const Model result =
        resultOf(box, planned(box.gguf("v.gguf", {ramp("output.weight", {2, 2})}), target, {.speak = true}));
    QCOMPARE(problemsOf(result), "");
    QCOMPARE(valuesOf(result, "model.embed_tokens.weight"), Floats(4, 1));
    QCOMPARE(valuesOf(result, "lm_head.weight"), sequence(4));
    QCOMPARE(typeOf(result, "lm_head.weight"), "BF16");
    const QJsonObject index = jsonOf(box.read(result.folder + "/model.safetensors.index.json"));
    QCOMPARE(index["weight_map"]["lm_head.weight"], "model-00002-of-00002.safetensors");
    QCOMPARE(index["metadata"]["total_size"], 24);
    QCOMPARE(jsonOf(box.read(result.folder + "/config.json"))["tie_word_embeddings"], false);
    QCOMPARE(jsonOf(box.read("m/config.json"))["tie_word_embeddings"], true);
}

void CastVoiceTest::anUnrecognisedHeadDoesNotPassForATiedOne() {
    const Sandbox box;
    const QString untied =
        box.folder("m", R"({"tie_word_embeddings": false})",
                   {ramp("wte.weight", {2, 2}), ramp("h.0.ln_1.weight", {2}), ramp("ff_out.weight", {2, 2})});
    const QString voice = box.safetensors("v.safetensors", {head()});
    VERIFY_SAYS(planned(voice, untied).errors, "not tied", "name the target");
    VERIFY_SAYS(planned(untied, box.gguf("m.gguf", tiedGguf())).errors, "not tied", "Name the one");
    QCOMPARE(valuesOf(resultOf(box, planned(voice, untied, {.onto = "ff_out"})), "ff_out.weight"), sequence(4, 10));
}

void CastVoiceTest::saysWhatItCouldNotCheck() {
    const Sandbox box;
    const QString target = box.gguf("m.gguf", tiedGguf(), {tokensKey({"a", "b"})});
    box.write("two/voice.json", R"({"type": "delta"})");
    box.safetensors("two/copy.safetensors", {head()});
    VERIFY_SAYS(planned(box.safetensors("two/v.safetensors", {head()}), target).notices, "voice.json", "ignored");

    const QString folder = box.folder("hf", "{}", {head()});
    box.write("hf/tokenizer.json", "{");
    VERIFY_SAYS(planned(folder, target).notices, "not compared", "hf");
    VERIFY_SAYS(planned(target, folder).notices, "not compared", "hf");
    VERIFY_SAYS(planned(box.safetensors("l.safetensors", {ramp("lm_head.lora_A.weight", {2, 2})}), target).errors,
                "LoRA");
}

void CastVoiceTest::aNamedTypeCanSpareVectors() {
    const Sandbox box;
    const QString model = box.gguf("m.gguf", {ramp("norm", {2}), ramp("matrix", {2, 2})});
    const Model result =
        resultOf(box, planned(model, model, {.type = TypeRequest::parse("f16"), .keepsVectors = true}));
    QCOMPARE(typeOf(result, "norm"), "F32");
    QCOMPARE(typeOf(result, "matrix"), "F16");
}

void CastVoiceTest::refusesWhatItKnowsItWouldGetWrong() {
    const Sandbox box;
    const QString projection =
        box.safetensors("v.safetensors", {ramp("model.layers.0.linear_attn.out_proj.weight", {2, 2})});
    const QString qwen = box.gguf("qwen.gguf", {ramp("blk.0.ssm_out.weight", {2, 2})}, architectureKeys("qwen35"));
    VERIFY_SAYS(planned(projection, qwen).errors, "heads of the linear attention", "how many");

    const QString experts = box.gguf("v.gguf", {ramp("blk.0.ffn_down_exps.weight", {2, 1, 64})});
    const QString gemma =
        box.gguf("gemma.gguf",
                 {quantized("blk.0.ffn_down_exps.weight", {2, 1, 64}, "NVFP4"), ramp("blk.0.ffn_down_exps.scale", {2})},
                 architectureKeys("gemma4"));
    VERIFY_SAYS(planned(experts, gemma).errors, "learned parameter");
}

void CastVoiceTest::newMetadataHasAFormat() {
    const Sandbox box;
    const CastPlan plan =
        planned(box.safetensors("v.safetensors", {head()}), box.safetensors("m.safetensors", {head(0)}));
    QCOMPARE(resultOf(box, plan).metadata().string("format"), "pt");
}

void CastVoiceTest::aStoredHeadIsUntiedToo() {
    const Sandbox box;
    const QString target = box.folder("m", R"({"tie_word_embeddings": true})", {head(0), ramp("wte.weight", {2, 2})});
    const Model result = resultOf(box, planned(box.safetensors("v.safetensors", {head()}), target));
    QCOMPARE(jsonOf(box.read(result.folder + "/config.json"))["tie_word_embeddings"], false);
}

void CastVoiceTest::speakChangesOnlyItsKeyInTheConfig_data() {
    const std::string odd =
        "\xEF\xBB\xBF{\r\n\t\"z\": [Infinity, 1e-05, 18446744073709551615],\r\n\t\"tie_word_embeddings\" : ";
    addRows<ConfigEdit>({
        {"BOM, CRLF and Infinity", {odd + "true\r\n}\r\n", odd + "false\r\n}\r\n"}},
        {"absent", {"{\n  \"a\": 1.0\n}", "{\n  \"a\": 1.0,\n  \"tie_word_embeddings\": false\n}"}},
        {"in text_config too",
         {R"({"text_config":{"tie_word_embeddings":true},"tie_word_embeddings":true})",
          R"({"text_config":{"tie_word_embeddings":false},"tie_word_embeddings":false})"}},
    });
}

void CastVoiceTest::speakChangesOnlyItsKeyInTheConfig() {
    QFETCH(ConfigEdit, row);
    const Sandbox box;
    const QString target = box.folder("m", row.before, {ramp("model.embed_tokens.weight", {2, 2})});
    const QString voice = box.safetensors("v.safetensors", {head()});
    QCOMPARE(box.read(resultOf(box, planned(voice, target, {.speak = true})).folder + "/config.json"), row.after);
    QCOMPARE(box.read(resultOf(box, planned(voice, target)).folder + "/config.json"), row.before);
}

void CastVoiceTest::speakIsRefusedWhereTheModelWouldNotLoad() {
    const Sandbox box;
    const QString voice = box.safetensors("v.safetensors", {head()});
    for (const char* name :
         {"gemma", "gemma2", "command-r", "cohere2", "openelm", "plm", "bitnet", "bert", "eurobert", "modern-bert",
          "neo-bert", "nomic-bert", "nomic-bert-moe", "jina-bert-v2", "jina-bert-v3"}) {
        const QString target = box.gguf("m.gguf", tiedGguf(), architectureKeys(name));
        VERIFY_SAYS(planned(voice, target, {.speak = true}).errors, "speak is refused", name);
        const CastPlan plain = planned(voice, target);
        QVERIFY(plain.result && plain.tiedHead && !plain.tiedHead->whyNoSpeak.isEmpty());
    }
}

void CastVoiceTest::blendsAndFuses_data() {
    addRows<Blend>({
        {"replace", {false, 1, {8, 16}}},
        {"a quarter", {false, 0.25, {5, 1}}},
        {"nothing", {false, 0, {4, -4}}},
        {"beyond", {false, 2, {12, 36}}},
        {"fuse", {true, 1, {12, 12}}},
        {"fuse half", {true, 0.5, {8, 4}}},
        {"take a delta out", {true, -1, {-4, -20}}},
    });
}

void CastVoiceTest::blendsAndFuses() {
    QFETCH(Blend, row);
    const Sandbox box;
    RawTensors voice{floats("w", {2}, {8, 16}, "BF16")};
    if (row.isDelta)
        voice.push_back(marker());
    const Model result =
        resultOf(box, planned(box.safetensors("v.safetensors", voice), box.gguf("m.gguf", {floats("w", {2}, {4, -4})}),
                              {.strength = row.strength, .unmatched = CastOptions::Unmatched::Add}));
    QCOMPARE(namesOf(result), QStringList{"w"});
    QCOMPARE(valuesOf(result, "w"), row.expected);
}

void CastVoiceTest::aDeltaUnderSpeakStartsFromTheEmbeddings() {
    const Sandbox box;
    const QString delta = box.safetensors("d.safetensors", {marker(), head()});
    const Model result = resultOf(box, planned(delta, box.gguf("m.gguf", tiedGguf()), {.speak = true}));
    QCOMPARE(valuesOf(result, "output.weight"), Floats({10, 12, 14, 16}));
    QCOMPARE(valuesOf(result, "token_embd.weight"), sequence(4));
}

void CastVoiceTest::refusesAStrengthThatIsNoNumber() {
    const Sandbox box;
    const QString model = box.gguf("m.gguf", tiedGguf());
    for (const double strength : {std::nan(""), HUGE_VAL, 1e300})
        VERIFY_SAYS(planned(model, model, {.strength = strength}).errors, "strength");
}

void CastVoiceTest::voiceJsonAppliesOnlyToALoneFile() {
    const Sandbox box;
    const QString target = box.gguf("m.gguf", {filled("output.weight", {2, 2}, 100)}, architectureKeys("llama"));
    const QString voice = box.safetensors("v/head.safetensors", {head()});
    const auto firstValue = [&] { return valuesOf(resultOf(box, planned(voice, target)), "output.weight").value(0); };
    box.write("v/voice.json", R"({"type": "delta", "architecture": "qwen3", "source": "x", "own": [1]})");
    QCOMPARE(firstValue(), 110.0F);
    QCOMPARE(kindsOf(planned(box.path("v"), target).questions), QStringList{"architecture"});

    const QString neighbour = box.gguf("v/other.gguf", {});
    QCOMPARE(firstValue(), 10.0F);
    QCOMPARE(kindsOf(planned(voice, target).questions), QStringList());

    QVERIFY(QFile::remove(neighbour));
    box.write("v/voice.json", R"({"type": "voice"})");
    QCOMPARE(firstValue(), 10.0F);
    box.safetensors(voice, {head(), marker()});
    QCOMPARE(firstValue(), 110.0F);

    box.write("v/voice.json", R"({"type": "del)");
    VERIFY_SAYS(refusalOf(voice), "voice.json");
}

void CastVoiceTest::asksWhenTheArchitecturesDiffer() {
    const Sandbox box;
    const auto questions = [&](const std::string& modelType, const std::string& architecture) {
        return kindsOf(planned(box.folder("v", R"({"model_type": ")" + modelType + "\"}", {head()}),
                               box.gguf("m.gguf", tiedGguf(), architectureKeys(architecture)))
                           .questions);
    };
    QCOMPARE(questions("qwen2", "llama"), QStringList{"architecture"});
    QCOMPARE(questions("mistral", "llama"), QStringList());
    QCOMPARE(questions("gemma3_text", "gemma3"), QStringList());
    QCOMPARE(questions("qwen3_5_moe", "qwen35moe"), QStringList());
    QCOMPARE(questions("gpt_oss", "gpt-oss"), QStringList());
    QCOMPARE(questions("MistralForCausalLM", "llama"), QStringList());
}

void CastVoiceTest::asksWhenTheTokenizersDiffer() {
    const Sandbox box;
    const QString folder = box.folder("v", R"({"model_type": "llama"})", {head(10, 3), ramp("model.norm.weight", {2})});
    box.write("v/tokenizer.json", R"({"added_tokens": [{"id": 1, "content": "b"}], "model": {"vocab": {"a": 0}}})");
    // A voice that we cut from the folder carries the fingerprint itself.
    const QString cut = exported(opened(folder), box.path("cut.safetensors"), {.tensors = {"lm_head.weight"}}).path;
    const RawTensors tensors{ramp("output.weight", {3, 2}), ramp("output_norm.weight", {2})};
    const QString same = box.gguf("same.gguf", tensors, {tokensKey({"a", "b", "[PAD2]"})});
    const QString other = box.gguf("other.gguf", tensors, {tokensKey({"b", "a", "[PAD2]"})});
    for (const QString& voice : {folder, cut}) {
        QCOMPARE(kindsOf(planned(voice, same).questions), QStringList());
        QCOMPARE(kindsOf(planned(voice, other).questions), QStringList{"tokenizer"});
    }
    QCOMPARE(kindsOf(planned(cut, box.gguf("q.gguf", tensors, architectureKeys("qwen3"))).questions),
             QStringList{"architecture"});
}

void CastVoiceTest::asksWhenTheVocabulariesDifferInSize() {
    const Sandbox box;
    const QString target = box.gguf("m.gguf", tiedGguf());
    for (const bool speak : {false, true}) {
        const char* name = speak ? "output.weight" : "token_embd.weight";
        const CastPlan fewer = planned(box.safetensors("a.safetensors", {head(10, 1)}), target, {.speak = speak});
        const CastPlan more = planned(box.safetensors("b.safetensors", {head(10, 3)}), target, {.speak = speak});
        QCOMPARE(kindsOf(fewer.questions) + kindsOf(more.questions), QStringList(2, "vocabulary"));
        QCOMPARE(valuesOf(resultOf(box, fewer), name), Floats({10, 11, 2, 3}));
        QCOMPARE(valuesOf(resultOf(box, more), name), Floats({10, 11, 12, 13}));
    }
    const CastPlan fused = planned(box.safetensors("d.safetensors", {head(10, 1), marker()}), target);
    QCOMPARE(valuesOf(resultOf(box, fused), "token_embd.weight"), Floats({10, 12, 2, 3}));
}

void CastVoiceTest::asksBeforeFusingADeltaAgain() {
    const Sandbox box;
    const QString delta = box.safetensors("d.safetensors", {head(), marker()});
    const QString renamed = box.safetensors("renamed.safetensors", {head(), marker()});
    for (const QString& target : {box.gguf("m.gguf", tiedGguf()), box.folder("m", "{}", {head(0)})}) {
        const CastPlan first = planned(delta, target);
        QCOMPARE(kindsOf(first.questions), QStringList());
        const QString fused = resultOf(box, first).path;
        QCOMPARE(kindsOf(planned(renamed, fused).questions), QStringList{"already_fused"});
        QCOMPARE(kindsOf(planned(delta, fused, {.speak = true}).questions), QStringList{"already_fused"});
        QCOMPARE(kindsOf(planned(box.safetensors("e.safetensors", {head(11), marker()}), fused).questions),
                 QStringList());
        const QString replaced = resultOf(box, planned(box.safetensors("v.safetensors", {head()}), fused)).path;
        QCOMPARE(kindsOf(planned(delta, replaced).questions), QStringList());
    }
}

void CastVoiceTest::keepsEverythingElse() {
    const Sandbox box;
    GgufKeys keys{tokensKey({"\xFF", "b"}), countKey("general.alignment", 64), countKey("general.file_type", 15)};
    RawTensors tensors{
        quantized("z", {256}, "Q4_K"), ramp("output.weight", {2, 32}), {"new", {8}, "99", "opaque"}, ramp("a", {3})};
    const QString target = box.write("m.gguf", ggufBytes(tensors, keys, {.alignment = 64}));
    tensors[1] = quantized("output.weight", {2, 32}, "Q4_0");
    const Model result = resultOf(box, planned(box.gguf("private/noir.gguf", {tensors[1]}), target));

    const std::string history(result.metadata().string("weightsmith.history"));
    keys.push_back(textKey("weightsmith.history", history));
    QCOMPARE(box.read(result.path), ggufBytes(tensors, keys, {.alignment = 64}));
    QVERIFY(!history.contains('/') && !history.contains("private"));

    const Model twice = resultOf(box, planned(box.safetensors("second.safetensors", {ramp("a", {3})}), result.path));
    const QJsonValue entries = jsonOf(twice.metadata().string("weightsmith.history")).value("entries");
    QCOMPARE(entries[0]["source"], "noir.gguf");
    QCOMPARE(entries[0]["tensors"], QJsonArray{"output.weight"});
    QCOMPARE(entries[1]["source"], "second.safetensors");
}

void CastVoiceTest::aFolderKeepsItsOtherShards() {
    const Sandbox box;
    const RawTensors last{ramp("z", {3}), head(0), ramp("a", {1})};
    const QString target =
        box.shardedFolder("m", R"({"tie_word_embeddings": false})", {{ramp("w", {2})}, {ramp("x", {2})}, last});
    const Model result = resultOf(box, planned(box.safetensors("v.safetensors", {head()}), target));
    QCOMPARE(box.entries(result.folder), box.entries("m"));
    for (const QString name : {"/config.json", "/model-00002-of-00003.safetensors"})
        QCOMPARE(box.read(result.folder + name), box.read(target + name));
    QCOMPARE(box.read(result.folder + "/model-00003-of-00003.safetensors"),
             safetensorsBytes({last[0], head(), last[2]}));
}

WEIGHTSMITH_TEST(CastVoiceTest)
#include "cast_voice_test.moc"
