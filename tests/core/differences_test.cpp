#include "core/analysis/differences.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

enum ListedTopic : uint8_t { OfSettings, OfTokens, OfTemplate };

DifferenceList differencesIn(ListedTopic topic, const QString& model, const QString& reference) {
    return listDifferences(opened(model), opened(reference), {})[topic];
}

/// "name: ours | theirs"
QStringList linesOf(const DifferenceList& list) {
    QStringList lines;
    for (const Difference& difference : list.listed)
        lines << difference.name + ": " + difference.excerpts(60).join(" | ");
    return lines;
}

GgufKey realKey(const std::string& name, float number) {
    return {name, {.type = 6, .items = {littleEndian(number)}}};
}

GgufKey integersKey(const std::string& name, const std::vector<int32_t>& numbers) {
    GgufKey key{name, {.type = 5, .isArray = true}};
    std::ranges::transform(numbers, std::back_inserter(key.value.items), littleEndian<int32_t>);
    return key;
}

QString folderWithFiles(const Sandbox& box, const QString& name, const std::string& config,
                        const std::map<QString, std::string>& files = {}) {
    for (const auto& [file, text] : files)
        box.write(name + '/' + file, text);
    return box.folder(name, config, {ramp("x", {1})});
}

} // namespace

class DifferencesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void keysOfTwoGgufs() {
        const Sandbox box;
        const QString model =
            box.gguf("m.gguf", {},
                     {countKey("same", 1), countKey("count", 2), textKey("typed", "7"), integersKey("list", {1, 2}),
                      textKey("new", "x"), textKey("tokenizer.ggml.pre", "a")});
        const QString reference =
            box.gguf("r.gguf", {},
                     {integersKey("list", {1, 3}), countKey("typed", 7), countKey("count", 3), countKey("same", 1)});
        QCOMPARE(linesOf(differencesIn(OfSettings, model, reference)),
                 (QStringList{"count: 2 | 3", "list: [1, 2] | [1, 3]", "new: x | (none)",
                              "typed: 7 as STRING | 7 as UINT32"}));
        QCOMPARE(differencesIn(OfSettings, model, model).summary(), "no difference");
    }

    void configsDifferByTheirValuesAndNotTheirSpelling() {
        const Sandbox box;
        const QString model = folderWithFiles(
            box, "m",
            R"({"eps": 1e-5, "theta": 1e6, "list": [{"a": 1, "b": "\u00e9"}], "seed": 9007199254740993, "bias": null,
                          "text_config": {"layers": 2}, "quantization_config": {"bits": 4}})",
            {{"generation_config.json", R"({"eos_token_id": [1, 2]})"}, {"preprocessor_config.json", "{"}});
        const QString reference = folderWithFiles(
            box, "r",
            R"({"text_config": {"layers": 3}, "seed": 9007199254740992, "list": [{"b":"é","a":1.0}], "theta": 1000000, "eps": 0.00001})",
            {{"generation_config.json", R"({"eos_token_id": 1})"}, {"processor_config.json", "{}"}});
        const DifferenceList list = differencesIn(OfSettings, model, reference);
        QCOMPARE(linesOf(list), (QStringList{"bias: null | (none)", R"(quantization_config: {"bits": 4} | (none))",
                                             "seed: 9007199254740993 | 9007199254740992", "text_config.layers: 2 | 3",
                                             "generation_config.json: eos_token_id: [1, 2] | 1"}));
        VERIFY_SAYS(list.notes, "Cannot read", "preprocessor_config.json", "Only r has processor_config.json");
    }

    void settingsAcrossFormats() {
        const Sandbox box;
        GgufKeys keys = architectureKeys(
            "llama", {{"block_count", 3}, {"nextn_predict_layers", 1}, {"context_length", 8}, {"embedding_length", 4}});
        keys.push_back(realKey("llama.attention.layer_norm_rms_epsilon", 1e-5F));
        keys.push_back(realKey("llama.rope.freq_base", 1e4F));
        keys.push_back(countKey("clip.vision.patch_size", 14));
        const QString gguf = box.gguf("m.gguf", {}, keys);
        const QString folder = folderWithFiles(box, "r", R"({"model_type": "llava", "vision_config": {"patch_size": 16},
            "text_config": {"model_type": "llama", "num_hidden_layers": 2, "max_position_embeddings": 8, "rms_norm_eps": 1e-5,
                            "rope_parameters": {"rope_theta": 5e5}}})");
        const DifferenceList list = differencesIn(OfSettings, gguf, folder);
        QCOMPARE(linesOf(list), (QStringList{"llama.rope.freq_base / rope_parameters.rope_theta: 10000 | 500000",
                                             "clip.vision.patch_size / patch_size: 14 | 16"}));
        VERIFY_SAYS(list.notes, "general.architecture, llama.block_count, llama.context_length");
        QVERIFY(!list.notes.join(' ').contains("embedding_length"));
        QCOMPARE(linesOf(differencesIn(OfSettings, folder, gguf)).back(),
                 "patch_size / clip.vision.patch_size: 16 | 14");
        QCOMPARE(linesOf(differencesIn(OfSettings, gguf, folderWithFiles(box, "q", R"({"model_type": "qwen3"})"))),
                 QStringList{"general.architecture / model_type: llama | qwen3"});
        QCOMPARE(differencesIn(OfSettings, gguf, folderWithFiles(box, "empty", "{}")).summary(), "not compared");
    }

    void tokensOfTwoGgufs() {
        const Sandbox box;
        const auto write = [&](const QString& name, const std::string& last, int32_t type, uint32_t eos,
                               const std::string& merge) {
            return box.gguf(name, {},
                            {tokensKey({"a", "b", last}),
                             integersKey("tokenizer.ggml.token_type", {1, type, 1}),
                             countKey("tokenizer.ggml.eos_token_id", eos),
                             textKey("tokenizer.ggml.pre", last),
                             {"tokenizer.ggml.merges", {.isArray = true, .items = {"a b", merge}}}});
        };
        QCOMPARE(linesOf(differencesIn(OfTokens, write("m.gguf", "c", 3, 1, "b a"), write("r.gguf", "d", 1, 7, "a a"))),
                 (QStringList{"EOS token: 1 b | 7 (no such token)", "tokenizer.ggml.pre: c | d",
                              "Merge 1, the first that differs: b a | a a", "Token 2: c | d",
                              "Type of token 1, b: control | normal"}));
    }

    void tokensOfTwoFolders() {
        const Sandbox box;
        const auto write = [&](const QString& name, const std::string& flag, const std::string& merge,
                               const std::string& eos) {
            return folderWithFiles(
                box, name, "{}",
                {{"tokenizer.json",
                  R"({"model": {"vocab": {"a": 0, "b": 1}, "merges": [)" + merge + R"(]}, "decoder": {"trims": )" +
                      flag + R"(}, "added_tokens": [{"id": 2, "content": "<s>", "special": true, "lstrip": )" + flag +
                      "}]}"},
                 {"tokenizer_config.json", R"({"add_bos_token": )" + flag + ", \"eos_token\": \"" + eos + "\"}"}});
        };
        QCOMPARE(linesOf(differencesIn(OfTokens, write("m", "true", R"("a b")", "<s>"),
                                       write("r", "false", R"(["a", "b"])", "b"))),
                 (QStringList{"EOS token: 2 <s> | 1 b", "tokenizer.json: decoder.trims: true | false",
                              "tokenizer.json: <s>: lstrip: true | false",
                              "tokenizer_config.json: add_bos_token: true | false"}));
    }

    void whatAConverterDoesToTokensIsNoDifference() {
        const Sandbox box;
        const QString folder = folderWithFiles(
            box, "r", "{}",
            {{"tokenizer.json", R"({"model": {"vocab": {"a": 0, "▁▁": 1, "</s>": 2}, "merges": [["▁", "▁"]]}})"},
             {"tokenizer_config.json", R"({"eos_token": "</s>"})"}});
        const DifferenceList same = differencesIn(
            OfTokens,
            box.gguf("m.gguf", {},
                     {tokensKey({"a", "  ", "</s>", "[PAD3]"}), countKey("tokenizer.ggml.eos_token_id", 2),
                      countKey("tokenizer.ggml.bos_token_id", 0)}),
            folder);
        QCOMPARE(same.summary(), "no difference");
        VERIFY_SAYS(same.notes, "types and scores", "special tokens: BOS", "Only one side has merges");
        QCOMPARE(linesOf(differencesIn(OfTokens, box.gguf("bad.gguf", {}, {tokensKey({"b", "▁▁"})}), folder)),
                 (QStringList{"EOS token: (none) | 2 </s>", "Token 0: b | a", "Token 2: (none) | </s>"}));
    }

    void aLongListIsCutAndStillCounted() {
        const Sandbox box;
        const DifferenceList list =
            differencesIn(OfTokens, box.gguf("m.gguf", {}, {tokensKey(std::vector<std::string>(1500, "a"))}),
                          box.gguf("r.gguf", {}, {tokensKey({"a"})}));
        QCOMPARE(list.summary(), "1,499 differences");
        QCOMPARE(list.listed.size(), DifferenceList::mostListed);
    }

    void templatesAreMatchedByName() {
        const Sandbox box;
        const std::string start(100, '-');
        const QString gguf = box.gguf(
            "m.gguf", {},
            {textKey("tokenizer.chat_template", start + "é" + start), textKey("tokenizer.chat_template.tools", "t")});
        const QString folder =
            folderWithFiles(box, "r", "{}",
                            {{"chat_template.jinja", start + "è" + start},
                             {"tokenizer_config.json", R"({"chat_template": [{"name": "default", "template": "unused"},
                 {"name": "tools", "template": "t"}, {"name": "rag", "template": "r"}]})"}});
        const DifferenceList list = differencesIn(OfTemplate, gguf, folder);
        QCOMPARE(list.count, 2U);
        VERIFY_SAYS(linesOf(list), "default: …---------------é--", "-… | …---------------è--", "rag: (none) | r");
        QCOMPARE(list.listed.front().commonStart(), 100U);
        QCOMPARE(list.listed.front().commonEnd(), 100U);
    }

    void whatCannotBeComparedIsNotCalledTheSame() {
        const Sandbox box;
        const Model bare = opened(box.safetensors("m.safetensors", {ramp("x", {1})}));
        const Model broken =
            opened(folderWithFiles(box, "r", "{", {{"tokenizer.json", "{"}, {"tokenizer_config.json", "["}}));
        for (const Model* model : {&bare, &broken}) {
            for (const DifferenceList& list : listDifferences(*model, *model, {})) {
                QCOMPARE(list.summary(), "not compared");
                QVERIFY(!list.notes.isEmpty());
            }
        }
    }
};

WEIGHTSMITH_TEST(DifferencesTest)
#include "differences_test.moc"
