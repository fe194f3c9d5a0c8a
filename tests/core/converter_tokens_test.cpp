#include "core/converter/converter.h"
#include "core/tokenizer/vocabulary.h"
#include "tests/support/convertible.h"

using namespace ws;
using namespace ws::test;

namespace {

struct ConvertedTokens {
    Edit edit;

    explicit ConvertedTokens(const ConvertibleFolder& folder, const std::string& splitting = {}) {
        const Sandbox box;
        edit = convertToGguf(opened(folder.writeFolder(box)), {.splitting = splitting});
    }

    /// The items of tokenizer.ggml.KEY, with commas between.
    QString operator[](const std::string& key) const {
        const Value* value = edit.result->metadata().find("tokenizer.ggml." + key);
        QStringList items;
        for (size_t index = 0; value && index < value->size(); ++index)
            items << displayText(value->itemType == ValueType::String ? std::string(value->string(index))
                                                                      : value->numberText(index));
        return items.join(',');
    }
};

QString tokenErrorOf(const ConvertibleFolder& folder) {
    return errorOf([&] { const ConvertedTokens tokens(folder); });
}

ConvertibleFolder withAddedToken(int id, const QString& text, bool isSpecial,
                                 ConvertibleFolder folder = ConvertibleFolder::llama()) {
    QJsonArray added = folder.json["tokenizer.json"]["added_tokens"].toArray();
    added << QJsonObject{{"id", id}, {"content", text}, {"special", isSpecial}};
    folder.json["tokenizer.json"]["added_tokens"] = added;
    return folder;
}

/// A protobuf field of bytes, shorter than 128.
std::string protoField(int number, const std::string& bytes) {
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

} // namespace

class ConverterTokensTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesTokensMergesAndRoles() {
        const ConvertedTokens tokens(withAddedToken(7, "<think>", false));
        QCOMPARE(tokens["model"] + ' ' + tokens["pre"], "gpt2 gpt-2");
        QCOMPARE(tokens["tokens"], "a,b,Ġ,ab,Ġab,<s>,<end>,<think>");
        QCOMPARE(tokens["token_type"], "1,1,1,1,1,3,3,4");
        QCOMPARE(tokens["merges"], "a b,Ġ ab");
        QCOMPARE(tokens["bos_token_id"] + tokens["eos_token_id"] + tokens["add_bos_token"], "56false");
    }

    void aHugeIdTakesNoMemory() {
        const ConvertibleFolder folder = withAddedToken(15'999'999, "<far>", true);
        VERIFY_SAYS(tokenErrorOf(folder), "<far>", "an id that no model has");
        const Sandbox box;
        QCOMPARE(vocabularyOf(opened(folder.writeFolder(box)))->size(), 8);
    }

    void fitsTheVocabularyToTheEmbeddings() {
        const ConvertedTokens padded(ConvertibleFolder::of("llama", R"({"vocab_size": 10})"));
        QVERIFY(padded["tokens"].endsWith("<think>,[PAD8],[PAD9]") && padded["token_type"].endsWith("1,5,5"));
        VERIFY_SAYS(ConvertedTokens(withAddedToken(8, "<image>", true)).edit.notices, "left out", "<image>");
        ConvertibleFolder unresized = withAddedToken(8, "<turn>", true);
        unresized.texts["chat_template.jinja"] = "<turn>";
        VERIFY_SAYS(tokenErrorOf(unresized), "not resized", "<turn>");
        VERIFY_SAYS(tokenErrorOf(withAddedToken(7, "ab", false)), "\"ab\" twice");
    }

    void refusesASplittingThatItDoesNotKnowUnlessOneIsNamed() {
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.setInTokenizer("pre_tokenizer", R"({"type": "Sequence", "pretokenizers": [
            {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "x+"}}, {"type": "ByteLevel", "use_regex": false}]})");
        VERIFY_SAYS(tokenErrorOf(folder), "splits by x+");
        const ConvertedTokens named(folder, "falcon");
        QVERIFY(named["pre"] == "falcon" && named.edit.questions.empty());
        QCOMPARE(kindsOf(ConvertedTokens(folder, "falkon").edit.questions), QStringList{"unloadable"});

        folder = ConvertibleFolder::llama();
        folder.setInTokenizer("normalizer", R"({"type": "Lowercase"})");
        VERIFY_SAYS(tokenErrorOf(folder), "Lowercase");
        folder.setInTokenizer("model", R"({"type": "WordPiece", "vocab": {}})");
        VERIFY_SAYS(tokenErrorOf(folder), "WordPiece");
    }

    void followsThePostProcessorBeforeTheConfig() {
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.json["tokenizer_config.json"]["add_bos_token"] = true;
        QCOMPARE(ConvertedTokens(folder)["add_bos_token"], "true");
        folder.setInTokenizer("post_processor", R"({"type": "TemplateProcessing",
            "single": [{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "<end>"}}]})");
        const ConvertedTokens tokens(folder);
        QCOMPARE(tokens["add_bos_token"] + ' ' + tokens["add_eos_token"], "false true");
    }

    void givesEveryEndOfATurnAKeyOrAsks() {
        ConvertibleFolder folder = ConvertibleFolder::of("llama", R"({"vocab_size": 11})");
        folder = withAddedToken(8, "<|im_end|>", true,
                                withAddedToken(9, "<tool>", true, withAddedToken(10, "<stop>", true, folder)));
        folder.json["generation_config.json"] = jsonOf(R"({"eos_token_id": [8, 9, 10, 6]})");
        const ConvertedTokens tokens(folder);
        QCOMPARE((QStringList{tokens["eos_token_id"], tokens["eot_token_id"], tokens["eom_token_id"]}),
                 (QStringList{"6", "9", "10"}));
        QVERIFY(tokens.edit.questions.empty());
        folder.json["generation_config.json"] = jsonOf(R"({"eos_token_id": [9, 10, 5]})");
        VERIFY_SAYS(ConvertedTokens(folder).edit.questions.at(0).text, "will not stop at <s>");
    }

    void carriesAllChatTemplates() {
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.texts = {{"additional_chat_templates/tool-use.jinja", "tools"}};
        folder.json["tokenizer_config.json"]["chat_template"] = jsonOf(R"({"v": [{"name": "default", "template": "old"},
            {"name": "rag", "template": "documents"}]})")["v"];
        folder.json["chat_template.json"] = jsonOf(R"({"chat_template": "pictures"})");
        const Metadata keys = ConvertedTokens(folder).edit.result->metadata();
        QCOMPARE(keys.string("tokenizer.chat_template"), "pictures");
        QCOMPARE(keys.string("tokenizer.chat_template.tool_use"), "tools");
        QCOMPARE(keys.string("tokenizer.chat_template.rag"), "documents");
        QCOMPARE(keys.find("tokenizer.chat_templates")->size(), 2U);
    }

    void scoresTokensByTheirMerges() {
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.setInTokenizer("pre_tokenizer", "null");
        folder.setInTokenizer("normalizer", R"({"type": "Replace", "pattern": {"String": " "}, "content": "▁"})");
        folder.setInTokenizer("model", R"({"type": "BPE", "byte_fallback": true, "merges": ["▁ a", "a b"],
            "vocab": {"a": 0, "b": 1, "▁": 2, "ab": 3, "▁a": 4, "<0x0A>": 7}})");
        const ConvertedTokens tokens(folder);
        QCOMPARE(tokens["model"] + ' ' + tokens["add_space_prefix"], "llama false");
        const QStringList scores = tokens["scores"].split(',');
        QVERIFY(scores[4].toFloat() > scores[3].toFloat());
        QVERIFY(tokens["token_type"].endsWith('6'));
    }

    void followsHowTransformersSavesASpaceBeforeTheText() {
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.setInTokenizer("model", R"({"type": "BPE", "byte_fallback": true, "merges": [], "vocab": {"a": 0}})");
        folder.setInTokenizer("pre_tokenizer",
                              R"({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"})");
        VERIFY_SAYS(ConvertedTokens(folder).edit.notices, "puts a space before");
        folder.setInTokenizer("normalizer", R"({"type": "Replace", "pattern": {"Regex": "\\A▁"}, "content": "▁▁"})");
        QCOMPARE(ConvertedTokens(folder)["add_space_prefix"], "true");
        QVERIFY(ConvertedTokens(folder).edit.notices.filter("puts a space").isEmpty());

        folder.setInTokenizer("normalizer", R"({"type": "NFKC"})");
        const ConvertedTokens overruled(folder, "default");
        QCOMPARE(overruled["add_space_prefix"], "true");
        VERIFY_SAYS(overruled.edit.questions.at(0).text, "NFKC");
    }

    void readsSentencePieceAndSaysIfItIsDamaged() {
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.json.remove("tokenizer.json");
        std::string& model = folder.texts["tokenizer.model"];
        for (const char* text : {"a", "b", "c", "d", "e", "<s>", "<end>"})
            model += protoField(1, protoField(1, text) + '\x15' + littleEndian(-2.5F));
        folder.json["added_tokens.json"] = jsonOf(R"({"▁new": 7})");
        const ConvertedTokens tokens(folder);
        QCOMPARE(tokens["tokens"], "a,b,c,d,e,<s>,<end>, new");
        QVERIFY(tokens["scores"].startsWith("-2.5,") && tokens["add_bos_token"] == "true");
        VERIFY_SAYS(tokens.edit.questions.at(0).text, "not of the BPE kind", "lacks tokens for some bytes");
        model.pop_back();
        VERIFY_SAYS(tokenErrorOf(folder), "tokenizer.model is damaged");
        model = lfsPointerBytes(500'000);
        VERIFY_SAYS(tokenErrorOf(folder), "Git LFS");
    }
};

WEIGHTSMITH_TEST(ConverterTokensTest)
#include "converter_tokens_test.moc"
