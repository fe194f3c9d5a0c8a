#include "core/edit/keys/config_edits.h"
#include "core/naming/facts.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

/// An assignment, or without an equals sign a removal.
void changeSetting(Draft& draft, const std::string& text) {
    text.contains('=') ? assignConfigValue(draft, text) : removeConfigValue(draft, text);
}

Edit withSettings(const Model& model, const std::vector<std::string>& changes) {
    return makeEdit(model, [&](Draft& draft) {
        for (const std::string& text : changes)
            changeSetting(draft, text);
    });
}

struct Rewrite {
    std::string before;
    std::string change;
    std::string after;
};

struct RefusedSetting {
    std::string change;
    QString reason;
};

struct DoubtfulSettings {
    std::vector<std::string> changes;
    QString risk; ///< empty if nothing is asked
};

constexpr auto llamaSettings = R"({"model_type": "llama", "hidden_size": 4, "num_hidden_layers": 2, "vocab_size": 6,
    "intermediate_size": 8, "num_attention_heads": 2, "tie_word_embeddings": true, "rope_theta": 1e4, "eos_token_id": 1,
    "max_position_embeddings": 16, "vision_config": {"hidden_size": 3, "eos_token_id": 1}})";

RawTensors tensorsOfLlamaSettings() {
    RawTensors tensors{ramp("model.embed_tokens.weight", {6, 4}), ramp("model.norm.weight", {4})};
    const std::map<std::string, Dimensions> layer{
        {"input_layernorm", {4}},     {"post_attention_layernorm", {4}}, {"self_attn.q_proj", {4, 4}},
        {"self_attn.k_proj", {4, 4}}, {"self_attn.v_proj", {4, 4}},      {"self_attn.o_proj", {4, 4}},
        {"mlp.gate_proj", {8, 4}},    {"mlp.up_proj", {8, 4}},           {"mlp.down_proj", {4, 8}}};
    for (const std::string prefix : {"model.layers.0.", "model.layers.1."}) {
        for (const auto& [name, shape] : layer)
            tensors.push_back(ramp(prefix + name + ".weight", shape));
    }
    return tensors;
}

QString askedBy(const Edit& edit) {
    QStringList texts;
    for (const Question& question : edit.questions)
        texts << question.text;
    return texts.join('\n');
}

} // namespace

class ConfigEditsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlyTheKeysOwnTextChanges_data() {
        addRows<Rewrite>({
            {"odd spelling",
             {"\xEF\xBB\xBF{ \"e\" :1E-05,\t\"a\":1, \"u\":\"\\u00e9\"}", "a=2.50",
              "\xEF\xBB\xBF{ \"e\" :1E-05,\t\"a\":2.50, \"u\":\"\\u00e9\"}"}},
            {"nested", {R"({"a": 1, "t": {"a": 1}})", "t.a=null", R"({"a": 1, "t": {"a": null}})"}},
            {"new", {"{\r\n  \"a\": 1\r\n}\r\n", R"(b="x=y")", "{\r\n  \"a\": 1,\r\n  \"b\": \"x=y\"\r\n}\r\n"}},
            {"new in an empty object", {R"({"t": {}})", "t.a=[1]", R"({"t": {"a": [1]}})"}},
            {"several lines", {"{\n  \"a\": 1\n}", "a=[\n  2\n]", "{\n  \"a\": [\n    2\n  ]\n}"}},
            {"an item", {R"({"a": [1, 2]})", "a[1]=3", R"({"a": [1, 3]})"}},
            {"one more item", {R"({"a": [1, 2]})", "a.2=3", R"({"a": [1, 2, 3]})"}},
            {"a key with dots", {R"({"q": {"m.n": 1}})", "q.m.n=2", R"({"q": {"m.n": 2}})"}},
            {"a quoted key", {R"({"a": 1})", R"("m.n:="=2)", R"({"a": 1, "m.n:=": 2})"}},
            {"the twin that Python reads", {R"({"a": 1, "a": 2})", "a=3", R"({"a": 1, "a": 3})"}},
            {"without the first", {"{\n  \"a\": 1,\n  \"b\": 2\n}", "a", "{\n  \"b\": 2\n}"}},
            {"without the last", {"{\n  \"a\": 1,\n  \"b\": 2\n}", "b", "{\n  \"a\": 1\n}"}},
            {"without both twins", {R"({"a": 1, "b": 2, "a": 3})", "a", R"({"b": 2})"}},
            {"without an item", {R"({"a": [1, 2, 1]})", "a[0]", R"({"a": [2, 1]})"}},
        });
    }

    void onlyTheKeysOwnTextChanges() {
        QFETCH(Rewrite, row);
        const Sandbox box;
        const Model model = opened(box.folder("m", row.before, {ramp("w", {2})}));
        exported(*withSettings(model, {row.change}).result, box.path("out"));
        QCOMPARE(box.read("out/config.json"), row.after);
        QCOMPARE(box.read("m/config.json"), row.before);
    }

    void refusalsNameTheirCause_data() {
        addRows<RefusedSetting>({
            {"a bare word", {"a=silu", "double quotes: \"silu\""}},
            {"Python's word", {"a=True", "Write true"}},
            {"an open list", {"a=[1,", "Cannot read the value"}},
            {"two values", {"a=1 2", "is not JSON"}},
            {"a number that Python refuses", {"a=Inf", "is not JSON"}},
            {"no value", {"a=", "is empty"}},
            {"no key", {"=1", "empty key"}},
            {"through a number", {"a.b=1", "a is 1, not an object"}},
            {"through nothing", {"txet.b=1", "there is no txet"}},
            {"past the end", {"l[3]=1", "has no item 3"}},
            {"an absent key", {"b", "config.json has no b to remove"}},
            {"an absent file", {"other.json:a=1", "has no other.json"}},
            {"a file outside", {"../config.json:a=1", "has no ../config.json"}},
            {"no JSON file", {"README.md:a=1", "not the name of a JSON file"}},
        });
    }

    void refusalsNameTheirCause() {
        QFETCH(RefusedSetting, row);
        const Sandbox box;
        const Model model = opened(box.folder("m", R"({"a": 1, "l": [1]})", {ramp("w", {2})}));
        VERIFY_SAYS(errorOf([&] { withSettings(model, {row.change}); }), row.reason);
    }

    void aFileByItselfHasNoConfig() {
        const Sandbox box;
        const Model gguf = opened(box.gguf("m.gguf", {ramp("w", {2})}));
        VERIFY_SAYS(errorOf([&] { withSettings(gguf, {"a=1"}); }), "is a GGUF");
        const Model lone = opened(box.safetensors("m.safetensors", {ramp("w", {2})}));
        VERIFY_SAYS(errorOf([&] { withSettings(lone, {"a"}); }), "Open a model's folder");
    }

    void factsAndProblemsFollow() {
        const Sandbox box;
        const Model model = opened(
            box.folder("m", R"({"model_type": "llama", "num_attention_heads": 2, "vocab_size": 4, "eos_token_id": 9})",
                       {ramp("w", {2})}));
        VERIFY_SAYS(problemsOf(model), "eos_token_id is 9");
        const Edit edit = withSettings(model, {"num_attention_heads=4", "eos_token_id=3"});
        QCOMPARE(factsOf(*edit.result).heads, 4);
        QCOMPARE(problemsOf(*edit.result), "");
        QCOMPARE(withSettings(model, {"vocab_size=4"}).summary, "");
    }

    void whatContradictsTheModelAsks_data() {
        addRows<DoubtfulSettings>({
            {"width", {{"hidden_size=8"}, "hidden_size is 8, but by the tensors it is 4"}},
            {"fewer layers", {{"num_hidden_layers=1"}, "by the tensors it is 2"}},
            {"more layers", {{"num_hidden_layers=3"}, "by the tensors it is 2"}},
            {"vocabulary", {{"vocab_size=7"}, "by the tensors it is 6"}},
            {"heads that fit the shapes", {{"num_attention_heads=1"}, "computes nonsense"}},
            {"a tower's width", {{"vision_config.hidden_size=4"}, "vision_config.hidden_size says how large"}},
            {"no size", {{"intermediate_size"}, "takes a default"}},
            {"no tower", {{"vision_config"}, "Without vision_config"}},
            {"an id", {{"eos_token_id=6"}, "outside the vocabulary of 6"}},
            {"an id in a list", {{"generation_config.json:eos_token_id=[1, 9]"}, "generation_config.json is 9"}},
            {"a string for a number", {{R"(rope_theta="1e5")"}, "was a number, and is now a string"}},
            {"another class", {{R"(model_type="qwen2")"}, "choose the model's code"}},
            {"no head", {{"tie_word_embeddings=false"}, "fills it with noise"}},
            {"a recipe for plain weights",
             {{R"(quantization_config={"quant_method": "fp8", "weight_block_size": [2, 2]})"}, "quantization config"}},
            {"a strange token", {{R"(tokenizer_config.json:eos_token="z")"}, "not in the vocabulary"}},
            {"harmless",
             {{"rope_theta=5e5", "eos_token_id=[1, 5]", "pad_token_id=-1", "max_position_embeddings=64", "mine={}",
               "vision_config.eos_token_id=99", R"(tokenizer_config.json:eos_token="b")"},
              ""}},
            {"there and back", {{"hidden_size=8", "hidden_size=4"}, ""}},
        });
    }

    void whatContradictsTheModelAsks() {
        QFETCH(DoubtfulSettings, row);
        const Sandbox box;
        box.write("m/tokenizer.json", R"({"model": {"vocab": {"a": 0, "b": 1}}})");
        const QString asked =
            askedBy(withSettings(opened(box.folder("m", llamaSettings, tensorsOfLlamaSettings())), row.changes));
        QCOMPARE(asked.isEmpty(), row.risk.isEmpty());
        VERIFY_SAYS(asked, row.risk);
    }

    void mendingASizeDoesNotAsk() {
        const Sandbox box;
        const Model model = opened(box.folder("m", llamaSettings, tensorsOfLlamaSettings()));
        for (const auto& [wrong, right] :
             std::map<std::string, std::string>{{"hidden_size=8", "hidden_size=4"},
                                                {"num_hidden_layers=1", "num_hidden_layers=2"},
                                                {"vocab_size=3", "vocab_size=6"},
                                                {"intermediate_size=2", "intermediate_size=8"}})
            QCOMPARE(askedBy(withSettings(*withSettings(model, {wrong}).result, {right})), "");
    }

    void learnedPositionsDependOnTheirSettings() {
        const Sandbox box;
        const Model model = opened(box.folder("m", R"({"model_type": "roberta", "pad_token_id": 1})",
                                              {ramp("roberta.embeddings.position_embeddings.weight", {6, 4})}));
        VERIFY_SAYS(askedBy(withSettings(model, {"pad_token_id=0"})), "count them from pad_token_id");
        VERIFY_SAYS(askedBy(withSettings(model, {"max_position_embeddings=9"})), "how large");
    }

    void aSettingThatAnotherOverrulesIsNoted() {
        const Sandbox box;
        box.write("m/generation_config.json", R"({"eos_token_id": 1})");
        const Model model = opened(box.folder("m", R"({"text_config": {"rope_theta": 1}})", {ramp("w", {2})}));
        VERIFY_SAYS(withSettings(model, {"eos_token_id=2"}).notices, "generation_config.json has its own");
        VERIFY_SAYS(withSettings(model, {"rope_theta=2"}).notices, "text_config has its own");
        QCOMPARE(withSettings(model, {"text_config.rope_theta=2"}).notices, {});
    }

    void restoringGivesTheBytesBackInAnyOrder() {
        for (const std::string config :
             {R"({"a": 1, "t": {"x": 1E0, "y": [2]}, "z": {"only": null}})",
              "{\r\n  \"a\" : 1,\r\n  \"t\": {\r\n    \"x\": 1E0,\r\n    \"y\": [\r\n2]\r\n  },"
              "\r\n  \"z\": {\"only\": null}\r\n}\r\n"}) {
            const Sandbox box;
            const Model model = opened(box.folder("m", config, {ramp("w", {2})}));
            std::array<std::string_view, 4> paths{"a", "t.x", "t.y", "z.only"};
            do {
                for (size_t count = 1; count <= paths.size(); ++count) {
                    Draft draft{model};
                    for (const std::string_view path : paths | std::views::take(count))
                        removeConfigValueAndEmptySections(draft, "config.json", path);
                    QCOMPARE(draft.model.config->root().children().empty(), count == paths.size());
                    for (const std::string_view path : paths | std::views::take(count))
                        restoreConfigValue(draft, "config.json", path, model);
                    QCOMPARE(draft.model.config->text(), config);
                    QVERIFY(!draft.model.findCompanion("config.json")->newText());
                }
            } while (std::ranges::next_permutation(paths).found);
        }
    }

    void aNewGenerationConfigKeepsTheTokenIds() {
        const Sandbox box;
        const Model model = opened(box.folder("m", R"({"text_config": {"eos_token_id": [1, 2]}})", {ramp("w", {2})}));
        exported(*withSettings(model, {"generation_config.json:top_k=5"}).result, box.path("out"));
        QCOMPARE(box.read("out/generation_config.json"), "{\n  \"eos_token_id\": [1, 2],\n  \"top_k\": 5\n}\n");
    }
};

WEIGHTSMITH_TEST(ConfigEditsTest)
#include "config_edits_test.moc"
