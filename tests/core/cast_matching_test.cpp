#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

using Names = std::vector<std::string>;

struct Match {
    Names voice;
    Names target;
    QStringList goesTo; ///< none for a plan with errors
    CastOptions options;
    QStringList says; ///< among the errors, or else the notices
};

struct Pair {
    std::string huggingFace;
    std::string gguf;
    std::string architecture = "qwen3";
};

RawTensors tensorsNamed(const Names& names) {
    RawTensors tensors;
    for (const std::string& name : names)
        tensors.push_back(ramp(name, {2, 2}));
    return tensors;
}

QStringList targetsOf(const CastPlan& plan) {
    QStringList targets;
    for (const CastRow& row : plan.rows) {
        if (plan.result && row.status == CastRow::Status::Cast)
            targets << QString::fromStdString(row.target);
    }
    return targets;
}

} // namespace

class CastMatchingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void choosesAndMatches_data() {
        using enum CastOptions::Unmatched;
        const std::string up = "model.layers.0.mlp.up_proj.weight";
        const std::string down = "model.layers.0.mlp.down_proj.weight";
        const std::string embed = "model.embed_tokens.weight";
        const std::string query = "model.layers.0.self_attn.q_proj.weight";
        const char* ggufUp = "blk.0.ffn_up.weight";
        const char* ggufDown = "blk.0.ffn_down.weight";
        const Names whole{embed, up, down, "lm_head.weight"};
        const Names gguf{"token_embd.weight", ggufUp, ggufDown, "blk.0.attn_output.weight", "output.weight"};
        addRows<Match>({
            {"a whole model gives its head", {whole, gguf, {"output.weight"}}},
            {"a tied one gives its embeddings", {{embed, up}, gguf, {"output.weight"}}},
            {"a pack gives everything", {{up, down}, gguf, {ggufUp, ggufDown}}},
            {"a pack's embeddings stay embeddings",
             {{embed, "lm_head.weight"}, gguf, {"token_embd.weight", "output.weight"}}},
            {"lone embeddings go to the head", {{embed}, gguf, {"output.weight"}}},
            {"named embeddings stay embeddings", {whole, gguf, {"token_embd.weight"}, {.tensors = {embed}}}},
            {"a glob", {whole, gguf, {ggufUp, ggufDown}, {.tensors = {"*.mlp.*"}}}},
            {"a piece", {whole, gguf, {ggufDown}, {.tensors = {"down"}}}},
            {"an exact name before a piece", {{"a", "ab"}, {"a", "ab"}, {"a"}, {.tensors = {"a"}}}},
            {"overlapping patterns", {whole, gguf, {ggufUp}, {.tensors = {"up_", up}}}},
            {"an ambiguous piece", {whole, gguf, {}, {.tensors = {"mlp"}}, {"ambiguous", "up_proj", "down_proj"}}},
            {"a pattern for nothing", {whole, gguf, {}, {.tensors = {up, "nope*"}}, {"nope*", "matches no tensor"}}},
            {"an exclusion", {{up, down}, gguf, {ggufUp}, {.excluded = {"down"}}}},
            {"an ambiguous exclusion", {{up, down}, gguf, {}, {.excluded = {"mlp"}}, {"ambiguous"}}},
            {"an exclusion of nothing", {{up}, gguf, {ggufUp}, {.excluded = {"nope"}}, {"nope", "matches nothing"}}},
            {"excluding everything", {{up, down}, gguf, {}, {.excluded = {"*"}}, {"excluded"}}},
            {"an empty voice", {{}, gguf, {}, {}, {"no tensor"}}},
            {"an encoder that is the only stack",
             {{"transformer.encoder.layers.0.mlp.dense_4h_to_h.weight"}, gguf, {ggufDown}}},
            {"an encoder beside a decoder",
             {{"model.encoder.layers.0.mlp.up_proj.weight"}, gguf, {}, {}, {"no tensor"}}},
            {"another wrapper", {{"language_model." + up}, {up}, {up.c_str()}}},
            {"an unknown role under another prefix",
             {{"net.layers.3.odd.weight"}, {"layers.2.odd.weight", "layers.3.odd.weight"}, {"layers.3.odd.weight"}}},
            {"two prefixes fit",
             {{"layers.0.odd"}, {"x.layers.0.odd", "y.layers.0.odd"}, {}, {}, {"x.layers.0.odd", "y.layers.0.odd"}}},
            {"another layer", {{"model.layers.1.mlp.up_proj.weight"}, gguf, {}, {}, {"no tensor"}}},
            {"vision is not text",
             {{"vision_tower.encoder.layers.0.self_attn.q_proj.weight"},
              {query, "blk.0.attn_q.weight"},
              {},
              {},
              {"no tensor"}}},
            {"text is not vision",
             {{query}, {"visual.layers.0.self_attn.q_proj.weight", "v.blk.0.attn_q.weight"}, {}, {}, {"no tensor"}}},
            {"MTP is not text", {{"mtp.layers.0.mlp.up_proj.weight"}, {up, ggufUp}, {}, {}, {"no tensor"}}},
            {"a bias is not a weight", {{"model.layers.0.mlp.up_proj.bias"}, {up, ggufUp}, {}, {}, {"no tensor"}}},
            {"a head's bias is no head", {{"lm_head.bias"}, gguf, {}, {}, {"no tensor"}}},
            {"attn_output is no head", {{"lm_head.weight"}, {"blk.0.attn_output.weight"}, {}, {}, {"no tensor"}}},
            {"nor does it go to one", {{"blk.0.attn_output.weight"}, gguf, {"blk.0.attn_output.weight"}}},
            {"nothing is guessed from size", {{"mystery"}, {"only"}, {}, {}, {"mystery", "only"}}},
            {"a shared target", {{up, ggufUp}, gguf, {}, {}, {"share one target"}}},
            {"a head and embeddings onto a tied model",
             {{embed, "lm_head.weight"}, {"token_embd.weight"}, {}, {}, {"share", "speak"}}},
            {"all errors together",
             {{"first", "second", up}, gguf, {}, {.tensors = {"*", "third"}}, {"first", "second", "third"}}},
            {"a named target", {{"mystery"}, gguf, {ggufDown}, {.onto = ggufDown}}},
            {"a named target that is absent", {{up}, gguf, {}, {.onto = "nope"}, {"nope"}}},
            {"one named target for two", {{up, down}, gguf, {}, {.onto = ggufUp}, {"one tensor"}}},
            {"a target for each", {{"x", down}, gguf, {ggufUp, ggufDown}, {.targetBySource = {{"x", ggufUp}}}}},
            {"a stripped prefix", {{"my_a", "b"}, {"a", "b"}, {"a", "b"}, {.stripPrefix = "my_"}}},
            {"an added prefix", {{"a"}, {"a", "my_a"}, {"my_a"}, {.addPrefix = "my_"}}},
            {"skipped misses", {{"stray", up}, gguf, {ggufUp}, {.unmatched = Skip}, {"stray"}}},
            {"only skipped misses", {{"stray"}, gguf, {}, {.unmatched = Skip}, {"nothing to cast"}}},
            {"added misses", {{"stray", up}, gguf, {"stray", ggufUp}, {.unmatched = Add}, {"stray"}}},
        });
    }

    void choosesAndMatches() {
        QFETCH(Match, row);
        const Sandbox box;
        const CastPlan plan = planned(box.safetensors("v.safetensors", tensorsNamed(row.voice)),
                                      box.gguf("m.gguf", tensorsNamed(row.target)), row.options);
        QVERIFY2(plan.errors.isEmpty() != row.goesTo.isEmpty(), qPrintable(plan.errors.join('\n')));
        QCOMPARE(targetsOf(plan), row.goesTo);
        VERIFY_SAYS(plan.result ? plan.notices : plan.errors, row.says);
    }

    void matchesAcrossNamingsBothWays_data() {
        const std::string layer = "model.layers.1.";
        const std::string vision = "vision_tower.vision_model.";
        std::vector<Pair> pairs{
            {"model.norm", "output_norm"},
            {"transformer.ln_f", "output_norm"},
            {"model.final_layernorm", "output_norm"},
            {"model.language_model.embed_tokens", "token_embd"},
            {"transformer.wte", "token_embd"},
            {"transformer.word_embeddings", "token_embd"},
            {"transformer.output_layer", "output"},
            {"language_model.lm_head", "output"},
            {"transformer.h.1.self_attention.dense", "blk.1.attn_output"},
            {"transformer.h.1.mlp.dense_4h_to_h", "blk.1.ffn_down"},
            {layer + "self_attn.q_proj", "blk.1.attn_q"},
            {layer + "self_attn.k_proj", "blk.1.attn_k"},
            {layer + "self_attn.v_proj", "blk.1.attn_v"},
            {layer + "self_attn.o_proj", "blk.1.attn_output"},
            {layer + "self_attn.q_norm", "blk.1.attn_q_norm"},
            {layer + "self_attn.k_norm", "blk.1.attn_k_norm"},
            {layer + "mlp.gate_proj", "blk.1.ffn_gate"},
            {layer + "mlp.gate", "blk.1.ffn_gate_inp"},
            {layer + "input_layernorm", "blk.1.attn_norm"},
            {layer + "pre_feedforward_layernorm", "blk.1.ffn_norm", "gemma3"},
            {layer + "post_feedforward_layernorm", "blk.1.post_ffw_norm", "gemma3"},
            {layer + "post_self_attn_layernorm", "blk.1.post_attention_norm", "glm4"},
            {vision + "encoder.layers.1.self_attn.out_proj", "v.blk.1.attn_out"},
            {vision + "encoder.layers.1.layer_norm2", "v.blk.1.ln2"},
            {vision + "encoder.layers.1.mlp.fc1", "v.blk.1.ffn_up"},
            {vision + "embeddings.patch_embedding", "v.patch_embd"},
            {vision + "embeddings.position_embedding", "v.position_embd"},
            {vision + "post_layernorm", "v.post_ln"},
            {"mtp.layers.0.mlp.up_proj", "blk.2.ffn_up", "qwen35"},
        };
        const std::map<std::string, Names> postAttention{
            {"ffn_norm", {"llama", "llama4", "gemma", "qwen3", "phi3", "deepseek2", "glm4"}},
            {"post_attention_norm",
             {"gemma2", "gemma3", "gemma3n", "gemma4", "gemma-embedding", "afmoe", "olmo2", "exaone4", "gpt-oss",
              "glm4moe", "seed_oss", "qwen3next", "qwen35", "qwen35moe"}},
            {"ffn_norm_exps", {"arctic"}},
            {"attn_norm_2", {"falcon", "jina-bert-v2", "rwkv6", "rwkv7"}}};
        for (const auto& [role, architectures] : postAttention) {
            for (const std::string& architecture : architectures)
                pairs.push_back({layer + "post_attention_layernorm", "blk.1." + role, architecture});
        }
        QTest::addColumn<Pair>("row");
        for (const Pair& pair : pairs)
            QTest::addRow("%s in %s", pair.huggingFace.c_str(), pair.architecture.c_str()) << pair;
    }

    void matchesAcrossNamingsBothWays() {
        QFETCH(Pair, row);
        const Sandbox box;
        const std::string ours = row.huggingFace + ".weight";
        const std::string theirs = row.gguf + ".weight";
        const std::set<std::string> names{theirs, "blk.1.ffn_norm.weight", "blk.1.post_attention_norm.weight",
                                          "blk.0.ffn_up.weight"};
        const QString huggingFace = box.safetensors("v.safetensors", tensorsNamed({ours}));
        const QString gguf =
            box.gguf("m.gguf", tensorsNamed({names.begin(), names.end()}),
                     architectureKeys(row.architecture, {{"block_count", 3}, {"nextn_predict_layers", 1}}));
        QCOMPARE(targetsOf(planned(huggingFace, gguf)), QStringList{theirs.c_str()});
        QCOMPARE(targetsOf(planned(gguf, huggingFace, {.tensors = {theirs}})), QStringList{ours.c_str()});
    }

    void aLayerPastTheCountIsMtp() {
        const Sandbox box;
        const RawTensors tensors = tensorsNamed({"model.layers.2.mlp.up_proj.weight"});
        const QString voice = box.folder("v", "{\"num_hidden_layers\": 2}", tensors);
        VERIFY_SAYS(planned(voice, box.folder("m", "{\"num_hidden_layers\": 3}", tensors)).errors, "no tensor");
    }

    void hintsAtThreeTensorsOfTheSameSize() {
        const Sandbox box;
        RawTensors target = tensorsNamed({"hint1", "hint2", "hint3", "hint4"});
        target.insert(target.begin(), ramp("larger", {5}));
        const QString errors =
            planned(box.gguf("v.gguf", tensorsNamed({"x"})), box.gguf("m.gguf", target)).errors.join(' ');
        QCOMPARE(errors.count("hint"), 3);
        QVERIFY(!errors.contains("larger"));
    }

    void aTrailingNameNeedsTheSameElementCount() {
        const Sandbox box;
        VERIFY_SAYS(
            planned(box.gguf("v.gguf", {ramp("net.odd.weight", {3})}), box.gguf("m.gguf", {ramp("odd.weight", {4})}))
                .errors,
            "no tensor");
    }

    void aNamelessVoiceGoesToTheHead() {
        const Sandbox box;
        const QString voice = box.write("blk.0.ffn_up.weight.npy", npyBytes("'<f4'", "(2, 2)", ramp("", {4}).bytes));
        const QString target =
            box.gguf("m.gguf", tensorsNamed({"token_embd.weight", "blk.0.ffn_up.weight", "output.weight"}));
        QCOMPARE(targetsOf(planned(voice, target)), QStringList{"output.weight"});
    }

    void anAddedMissIsAppended() {
        const Sandbox box;
        const CastPlan plan = planned(box.safetensors("v.safetensors", {ramp("extra", {3}, 4)}),
                                      box.splitGguf("m", {{ramp("a", {2})}, {ramp("b", {2})}}),
                                      {.unmatched = CastOptions::Unmatched::Add});
        const Model result = resultOf(box, plan);
        QCOMPARE(namesOf(result), QStringList({"a", "b", "extra"}));
        QCOMPARE(valuesOf(result, "extra"), sequence(3, 4));
        for (const Shard& shard : result.shards)
            QCOMPARE(shard.metadata.count("split.tensors.count"), 3);
    }

    void aVoiceWithALostShardIsNotTakenForTied() {
        const Sandbox box;
        const QString voice = box.splitGguf(
            "v", {tensorsNamed({"token_embd.weight", "blk.0.ffn_up.weight"}), tensorsNamed({"output.weight"})});
        QVERIFY(QFile::remove(box.path("v-00002-of-00002.gguf")));
        VERIFY_SAYS(planned(voice, box.gguf("m.gguf", tensorsNamed({"output.weight"}))).errors,
                    "v-00002-of-00002.gguf");
    }
};

WEIGHTSMITH_TEST(CastMatchingTest)
#include "cast_matching_test.moc"
