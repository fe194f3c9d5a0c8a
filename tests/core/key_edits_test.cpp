#include "core/base/hints.h"
#include "core/edit/keys/chat_templates.h"
#include "core/edit/keys/editable_text.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/template_faults.h"
#include "core/edit/keys/token_edits.h"
#include "core/edit/keys/value_text.h"
#include "core/tokenizer/tokenizer.h"
#include "tests/support/checks.h"

#include <random>

using namespace ws;
using namespace ws::test;

namespace {

using Assignments = std::vector<std::string>;
using Ids = std::vector<uint32_t>;

Model smallLlama(const Sandbox& box) {
    GgufKeys keys = architectureKeys(
        "llama", {{"block_count", 1}, {"context_length", 64}, {"embedding_length", 32}, {"attention.head_count", 4}});
    keys.push_back(textKey("tokenizer.ggml.model", "llama"));
    keys.push_back(tokensKey({"<s>", "<0x0A>", "▁the", "\xFF"}));
    keys.push_back(
        {"tokenizer.ggml.token_type", {5, true, {littleEndian(3), littleEndian(6), littleEndian(1), littleEndian(1)}}});
    keys.push_back(countKey("tokenizer.ggml.eos_token_id", 0));
    return opened(box.gguf("m.gguf", {ramp("token_embd.weight", {4, 32}), ramp("blk.0.attn_norm.weight", {32})}, keys));
}

/// An assignment without an equals sign removes the key.
Edit edited(const Model& model, const Assignments& assignments) {
    return makeEdit(model, [&](Draft& draft) {
        for (const std::string& assignment : assignments)
            assignment.contains('=') ? assignKey(draft, assignment) : removeKey(draft, assignment);
    });
}

QString questionsOf(const Edit& edit) {
    QStringList texts;
    for (const Question& question : edit.questions)
        texts << question.text;
    return texts.join('\n');
}

} // namespace

class KeyEditsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void choosesTheType() {
        const Sandbox box;
        const Model model = smallLlama(box);
        for (const auto& [assignment, expected] : std::vector<std::pair<std::string, QString>>{
                 {"llama.context_length= 4096\n", "UINT32 4096"},
                 {"llama.rope.freq_base=10000", "FLOAT32 10000"},
                 {"general.name=7", "STRING 7"},
                 {"general.file_type=q4_k_m", "UINT32 15"},
                 {"tokenizer.ggml.add_bos_token=1", "BOOL true"},
                 {"llama.attention.head_count_kv=[2]", "INT32[1] [2]"},
                 {"x:UINT64=18446744073709551615", "UINT64 18446744073709551615"},
                 {"x:i8[]=[-128, 127]", "INT8[2] [-128, 127]"},
                 {"x:str[]=[]", "STRING[0] []"},
                 {"x=-3", "INT32 -3"},
                 {"x=1e-5", "FLOAT32 1e-05"},
                 {"x=007", "STRING 007"},
                 {"x=a=b:c", "STRING a=b:c"},
                 {"x=123456789012345678901234", "STRING 123456789012345678901234"}}) {
            const Edit edit = edited(model, {assignment});
            const Value& value = *edit.result->metadata().find(assignment.substr(0, assignment.find_first_of(":=")));
            QCOMPARE(value.typeText() + ' ' + value.preview(99), expected);
            QCOMPARE(edit.notices.size(), assignment.starts_with("x=") ? 1 : 0);
        }
    }

    void refusesWithTheReason() {
        const Sandbox box;
        const Model model = smallLlama(box);
        for (const auto& row : std::vector<std::pair<std::string, QString>>{
                 {"x:u8=256", R"(x cannot hold "256": UINT8 takes a whole number from 0 to 255)"},
                 {"llama.context_length=-1", "0 to 4294967295"},
                 {"llama.context_length=1.5", "whole number"},
                 {"x:f32=1e39", "3.4e+38"},
                 {"x:f32=0,5", "0,5"},
                 {"x:i32[]=1, 2", "JSON list"},
                 {"x:str[]=[1]", "double quotes"},
                 {"x:u33=1", "not a type"},
                 {"llama.pooling_type=most", "mean"},
                 {"split.count=2", "the export writes it"},
                 {"general.alignment=48", "power of two"},
                 {"general.alignment:u64=64", "UINT32"},
                 {"=1", "needs a name"},
                 {"absent", "no key named"}})
            VERIFY_SAYS(errorOf([&] { edited(model, {row.first}); }), row.second);
    }

    void asksOnlyAboutWhatBreaksTheModel() {
        const Sandbox box;
        const Model model = smallLlama(box);
        QCOMPARE(questionsOf(edited(model, {"general.name=x", "llama.context_length=9", "tokenizer.chat_template=x",
                                            "tokenizer.ggml.eos_token_id=3", "general.license:u8=1"})),
                 "");
        for (const auto& [assignment, expected] : std::vector<std::pair<std::string, QString>>{
                 {"tokenizer.ggml.eos_token_id=4", "is 4, outside the vocabulary of 4 tokens"},
                 {R"(tokenizer.ggml.tokens=["a", "<0x0A>"])", "count is 2, but token_embd.weight has 4 rows"},
                 {R"(tokenizer.ggml.tokens=["a", "<0x0A>", "b", "a"])", "same text: 0 and 3"},
                 {R"(tokenizer.ggml.tokens=["a", "b", "c", "d"])", "<0x0A> is gone"},
                 {"tokenizer.ggml.scores=[0]", "scores has 1"},
                 {R"(tokenizer.ggml.token_type=["byte", 6, 1, 1])", "Token 0 has the type byte"},
                 {"general.architecture=qwen2", "from llama to qwen2"},
                 {"general.architecture", "without general.architecture"},
                 {"llama.context_length", "without llama.context_length"},
                 {"llama.context_length:u64=64", "as UINT32"},
                 {"llama.block_count=2", "by the tensors it is 1"},
                 {"llama.attention.head_count=8", "how large"}})
            VERIFY_SAYS(questionsOf(edited(model, {assignment})), expected);

        const Model broken = exported(*edited(model, {"llama.block_count=2", "tokenizer.ggml.eos_token_id=9"}).result,
                                      box.path("broken.gguf"));
        QCOMPARE(questionsOf(edited(broken, {"general.name=x"})), "");
        const Edit mended = edited(broken, {"llama.block_count=1", "tokenizer.ggml.eos_token_id=0"});
        QCOMPARE(questionsOf(mended) + problemsOf(*mended.result), "");
    }

    void catchesSlips() {
        const Sandbox box;
        const Model model = smallLlama(box);
        VERIFY_SAYS(questionsOf(edited(model, {"llama.rope.freq_base=0", "llama.attention.layer_norm_rms_epsilon=-1",
                                               "llama.vocab_size=5"})),
                    "freq_base is 0", "epsilon is -1", "vocab_size is 5");
        QCOMPARE(
            edited(model, {"llama.rope.freq_base=1e5"}).result->metadata().find("llama.rope.freq_base")->numberText(),
            "100000");
        VERIFY_SAYS(edited(model, {"llama.context_lenght=1", "llama.block_cont=1"}).notices,
                    "mean llama.context_length?", "mean llama.block_count?");
        setHintWords({{Hint::ValueFromFile, "see --set-file"}});
        VERIFY_SAYS(edited(model, {"tokenizer.chat_template=chat.jinja"}).notices, "--set-file");
        VERIFY_SAYS(errorOf([&] { edited(model, {"general.name =x"}); }), "a space");
        GgufKeys keys = architectureKeys("gpt2", {{"context_length", 8}});
        keys.push_back(textKey("tokenizer.ggml.model", "gpt2"));
        const Model learned = opened(box.gguf("gpt2.gguf", {ramp("position_embd.weight", {8, 2})}, keys));
        VERIFY_SAYS(questionsOf(edited(learned, {"gpt2.context_length=16"})), "position_embd.weight has 8 rows");
    }

    void leavesTheRestAsItWas() {
        const Sandbox box;
        const Model model = smallLlama(box);
        QCOMPARE(edited(model, {"llama.context_length=64"}).summary, "");
        const Edit there = edited(model, {"llama.block_count", "x=1", "llama.context_length=1"});
        const Edit back = makeEdit(*there.result, [&](Draft& draft) {
            for (const char* key : {"x", "llama.block_count", "llama.context_length"})
                restoreKey(draft, key, model.metadata());
            setToken(draft, 2, "longer \xFE", 3);
            setToken(draft, 2, "▁the", 1);
        });
        exported(*back.result, box.path("back.gguf"));
        QCOMPARE(box.read("back.gguf"), box.read("m.gguf"));

        const Model aligned = exported(*edited(model, {"general.alignment=4096"}).result, box.path("aligned.gguf"));
        QCOMPARE(storedOf(aligned, "blk.0.attn_norm.weight"), storedOf(model, "blk.0.attn_norm.weight"));

        const std::string path = box.write("t.jinja", "\xEF\xBB\xBF"
                                                      "a\r\né\n")
                                     .toStdString();
        const Edit loaded = makeEdit(model, [&](Draft& draft) { assignKeyFromFile(draft, "general.name=" + path); });
        QCOMPARE(loaded.result->metadata().string("general.name"), "a\r\né\n");
    }

    void safetensorsHoldsStringsInEveryShard() {
        const Sandbox box;
        const Model model = opened(box.shardedFolder("in", "{}", {{ramp("a", {1})}, {ramp("b", {1})}}));
        const Model result = exported(*edited(model, {"epoch=3"}).result, box.path("out"));
        for (const Shard& shard : result.shards) {
            QCOMPARE(shard.metadata.string("epoch"), "3");
            QCOMPARE(shard.metadata.string("format"), "pt");
        }
        VERIFY_SAYS(questionsOf(edited(result, {"format"})), "transformers");
        QVERIFY(edited(result, {"epoch", "format"}).result->shards.back().metadata.entries.empty());
        VERIFY_SAYS(errorOf([&] { edited(model, {"epoch:u32=3"}); }), "only strings");
        VERIFY_SAYS(errorOf([&] { edited(model, {"epoch=\xFF"}); }), "UTF-8");
        const Model array = opened(box.write("a.npy", npyBytes("'<f4'", "(1,)", littleEndian(1.0F))));
        VERIFY_SAYS(errorOf([&] { edited(array, {"a=b"}); }), "no metadata");
    }

    void aFoldersTemplateChangesInPlace() {
        struct Row {
            QString file;
            std::string before;
            std::string after;
        };
        for (const auto& [file, before, after] : std::vector<Row>{
                 {"tokenizer_config.json", "{\r\n \"chat_template\" : \"old\", \"n\": 1e30}",
                  "{\r\n \"chat_template\" : \"é\\n\", \"n\": 1e30}"},
                 {"tokenizer_config.json",
                  R"({"chat_template": [{"name": "rag", "template": "a"}, {"name": "default", "template": "b"}]})",
                  R"({"chat_template": [{"name": "rag", "template": "a"}, {"name": "default", "template": "é\n"}]})"},
                 {"tokenizer_config.json", "{}", R"({"chat_template": "é\n"})"},
                 {"chat_template.jinja", "old", "é\n"},
                 {"chat_template.jinja", "", "é\n"}}) {
            const Sandbox box;
            const QString folder = box.folder("in", "{}", {ramp("a", {1})});
            if (!before.empty())
                box.write("in/" + file, before);
            const Edit edit = edited(opened(folder), {"tokenizer.chat_template=é\n"});
            QCOMPARE(chatTemplatesOf(*edit.result).front().text, "é\n");
            exported(*edit.result, box.path("out"));
            QCOMPARE(box.read("out/" + file), after);
        }
    }

    void findsUnclosedTagsAndBlocks() {
        for (const char* sound : {"{%- if a -%}{{ {'x': {'y': '}}\\''}} }}{# {% if it's #}{% else %}{'a': 1}{%endif%}",
                                  "{% raw %}{{ {% if %}{% endraw %}{% set a %}b{% endset %}{"})
            QCOMPARE(templateFault(sound), "");
        VERIFY_SAYS(templateFault("{% for a in b %}\n{% if a %}\n{% endfor %}"),
                    "{% if %} on line 2 has no {% endif %}");
        VERIFY_SAYS(templateFault("{{ 'a }}"), "not closed");
        VERIFY_SAYS(templateFault("{% endif %}"), "ends nothing");
    }

    void anyBytesSurviveEditing() {
        const std::vector<std::string> pieces{"a",      "\\",     "\\x41",  "\r",    "\n",           "\r\n",
                                              {'\0'},   "\xFF",   "é",      "\xC3",  "\xEF\xBB\xBF", "😀",
                                              "\u00A0", "\u2029", "\u240D", "\uEFFF"};
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same cases each time
        for (int round = 0; round < 3000; ++round) {
            std::string bytes;
            for (int piece = 0; piece < round % 7; ++piece)
                bytes += pieces[random() % pieces.size()];
            QCOMPARE(unescapedLine(escapedLine(bytes)), bytes);
            QCOMPARE(EditableLines::of(bytes).bytes(), bytes);
        }
        VERIFY_SAYS(errorOf([] { unescapedLine(R"(\q)"); }), "backslash");
    }

    void readsAndSearchesTokenizerJson() {
        const Sandbox box;
        const QString folder = box.folder("in", "{}", {ramp("a", {1})});
        box.write("in/tokenizer.json", R"({"added_tokens": [{"id": 5, "content": "<end>", "special": true}],
            "model": {"type": "BPE", "vocab": {"ĠThere": 0, "Ġthe": 1, "Ã©": 2, "1": 3}}})");
        box.write("in/tokenizer_config.json", R"({"eos_token": {"content": "<end>"}})");
        const Tokenizer tokenizer = Tokenizer::of(opened(folder), {});
        QCOMPARE(tokenizer.typeOf(4), 5);
        QCOMPARE(tokenizer.typeOf(5), 3);
        QCOMPARE(tokenizer.meaningOf(2), "é");
        QCOMPARE(tokenizer.search(" the"), (Ids{1, 0}));
        QCOMPARE(tokenizer.search("é"), Ids{2});
        QCOMPARE(tokenizer.search("1"), (Ids{1, 3}));
        QCOMPARE(tokenizer.search("eos"), Ids{5});
    }
};

WEIGHTSMITH_TEST(KeyEditsTest)
#include "key_edits_test.moc"
