#include "core/audit/rules.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/post_processor.h"
#include "core/edit/keys/token_edits.h"
#include "core/edit/keys/token_roles.h"
#include "core/tokenizer/tokenizer.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

namespace {

struct RepeatCase {
    std::vector<std::string> tokens;
    QString ids; ///< empty for a healthy vocabulary
};

constexpr auto fourTokens = R"({"padding": {"pad_id": 0, "pad_token": "<s>"},
    "added_tokens": [{"id": 2, "content": "<end>", "special": true}],
    "model": {"vocab": {"<s>": 0, "</s>": 1, "<end>": 2, "word": 3}}})";

Edit withRole(const Model& model, TokenRole role, std::string_view text) {
    return makeEdit(model, [&](Draft& draft) { setTokenRole(draft, role, text); });
}

/// From templates in which A and B are the texts, and any other letter is a token whose id is 7.
std::string templateProcessor(std::string_view single, std::string_view pair) {
    std::set<char> tokens;
    const auto piecesOf = [&](std::string_view letters) {
        std::string pieces;
        for (const char letter : letters) {
            const bool isText = letter == 'A' || letter == 'B';
            if (!isText)
                tokens.insert(letter);
            pieces += (pieces.empty() ? "{"s : ", {"s) + (isText ? R"("Sequence")" : R"("SpecialToken")") +
                      R"(: {"id": ")" + letter + "\"}}";
        }
        return '[' + pieces + ']';
    };
    std::string json =
        R"({"single": )" + piecesOf(single) + R"(, "pair": )" + piecesOf(pair) + R"(, "special_tokens": {)";
    for (const char token : tokens)
        json += QString(R"(%1"%2": {"id": "%2", "ids": [7], "tokens": ["%2"]})")
                    .arg(token == *tokens.begin() ? "" : ", ", QString(QChar(token)))
                    .toStdString();
    return json + "}}";
}

} // namespace

class TokensTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aGgufsRepeatsAreThoseThatLlamaCppSees_data() {
        addRows<RepeatCase>({
            {"twins", {{"x", "a", "y", "a"}, "1 and 3 (\"a\")"}},
            {"many", {{"a", "a", "a", "a", "a", "a"}, "0 and 3 (\"a\") and 2 more"}},
            {"the same up to a zero byte", {{"a\0b"s, "a\0c"s}, "0 and 1"}},
            {"the name of an empty token", {{"[EMPTY_1]", ""}, "1 and 0"}},
            {"empty ones", {{"", "", "\0"s, "\0\0"s, "[EMPTY_4]", "[EMPTY_", "[EMPTY_01]"}, ""}},
            {"the same only as they read", {{"A", "<0x41>", "a", " a", "▁a"}, ""}},
            {"none", {{}, ""}},
        });
    }

    void aGgufsRepeatsAreThoseThatLlamaCppSees() {
        QFETCH(RepeatCase, row);
        const Sandbox box;
        const QString problems = problemsOf(opened(box.gguf("m.gguf", {}, {tokensKey(row.tokens)})));
        QCOMPARE(problems.isEmpty(), row.ids.isEmpty());
        VERIFY_SAYS(problems, row.ids);
    }

    void renamingATwinMendsTheVocabulary() {
        const Sandbox box;
        const Model model = opened(box.gguf("m.gguf", {},
                                            {textKey("general.architecture", "llama"),
                                             textKey("tokenizer.ggml.model", "llama"), tokensKey({"a", "a", "a"})}));
        const auto renamed = [](const Model& from, size_t id, std::string_view text) {
            return makeEdit(from, [&](Draft& draft) { setToken(draft, id, text, std::nullopt); });
        };
        const Edit first = renamed(model, 0, "b");
        QCOMPARE(kindsOf(first.questions), {});
        VERIFY_SAYS(problemsOf(*first.result), "1 and 2");
        QCOMPARE(problemsOf(*renamed(*first.result, 1, "c").result), "");
        QCOMPARE(kindsOf(renamed(*first.result, 1, "b").questions), {"unloadable"});
    }

    void theAuditFindsRepeatsInATokenizerFile() {
        const auto audited = [](const std::string& tokenizer) {
            const Sandbox box;
            box.write("m/tokenizer.json", tokenizer);
            Findings findings;
            rules::checkVocabulary(*loadCheckpoint(openedShared(box.folder("m", "{}", {ramp("w", {2})}))), findings);
            QString text;
            for (const Finding& finding : findings.take())
                text += finding.message;
            return text;
        };
        VERIFY_SAYS(audited(R"({"model": {"vocab": [["a", 0], ["b", 0], ["a", -1]]}})"), "0 and 2");
        VERIFY_SAYS(audited(R"({"added_tokens": [{"id": 5, "content": "a"}], "model": {"vocab": {"a": 0}}})"),
                    "0 and 5");
        QCOMPARE(audited(fourTokens), "");
    }

    void aRoleInAGgufIsOneKey() {
        const Sandbox box;
        const Model model =
            opened(box.gguf("m.gguf", {},
                            {tokensKey({"<s>", "</s>", "<end>"}), countKey("tokenizer.ggml.eos_token_id", 1),
                             textKey("tokenizer.chat_template", "{{ x }}</s>")}));
        const Edit edit = withRole(model, TokenRole::Eos, "<end>");
        QCOMPARE(edit.result->metadata().count("tokenizer.ggml.eos_token_id"), 2);
        VERIFY_SAYS(edit.notices, "template still says \"</s>\"");
        QCOMPARE(withRole(model, TokenRole::Padding, "<s>").result->metadata().count("tokenizer.ggml.padding_token_id"),
                 0);
        QCOMPARE(withRole(model, TokenRole::Eos, "</s>").summary, "");
        VERIFY_SAYS(errorOf([&] { withRole(model, TokenRole::Bos, "END"); }), "no token \"END\"", "2 is \"<end>\"");
        VERIFY_SAYS(errorOf([&] { makeEdit(model, [](Draft& draft) { setTokenRole(draft, TokenRole::Bos, 3); }); }),
                    "no token 3");
    }

    void aRoleInAFolderReachesEveryFile() {
        const Sandbox box;
        box.write("m/tokenizer.json", fourTokens);
        box.write("m/tokenizer_config.json", R"({"eos_token": "</s>"})");
        box.write("m/special_tokens_map.json", R"({"eos_token": {"content": "</s>", "lstrip": false}})");
        box.write("m/generation_config.json", R"({"eos_token_id": [1, 0]})");
        const Model model = opened(box.folder(
            "m", R"({"text_config": {"eos_token_id": 1}, "vision_config": {"eos_token_id": 9}})", {ramp("w", {2})}));
        const Edit edit = withRole(model, TokenRole::Eos, "<end>");
        QCOMPARE(edit.summary, "make token 2 (\"<end>\") the EOS token");
        QCOMPARE(edit.notices, {"The lists of EOS ids keep their other ids, so a text also ends at 1, 0."});
        QCOMPARE(Tokenizer::of(*edit.result, Tokenizer::of(model, {})).rolesOf(2), {"EOS"});

        const Model result = exported(*edit.result, box.path("out"));
        QCOMPARE(box.read("out/config.json"),
                 R"({"text_config": {"eos_token_id": 2}, "vision_config": {"eos_token_id": 9}, "eos_token_id": 2})");
        QCOMPARE(box.read("out/generation_config.json"), R"({"eos_token_id": [2, 1, 0]})");
        QCOMPARE(box.read("out/tokenizer_config.json"), R"({"eos_token": "<end>"})");
        QCOMPARE(box.read("out/special_tokens_map.json"), R"({"eos_token": {"content": "<end>", "lstrip": false}})");
        QCOMPARE(box.read("out/tokenizer.json"), fourTokens);
        QCOMPARE(withRole(result, TokenRole::Eos, "<end>").summary, "");

        const Edit padded = withRole(model, TokenRole::Padding, "word");
        VERIFY_SAYS(padded.notices, "ordinary token");
        QCOMPARE(configFileOf(*padded.result, "tokenizer.json")->root()["padding"].raw(),
                 R"({"pad_id": 3, "pad_token": "word"})");
    }

    void aFolderWithoutTokensIsRefused() {
        const Sandbox box;
        const Model model = opened(box.folder("m", "{}", {ramp("w", {2})}));
        VERIFY_SAYS(errorOf([&] { withRole(model, TokenRole::Eos, "a"); }), "no tokenizer.json");
    }

    void theTokenThatIsPutAroundATextFollows() {
        const auto changed = [](const std::string& json, TextEnd end) {
            return withAddedToken(json, end, "s", "x", 7);
        };
        QCOMPARE(changed(templateProcessor("sA", "sAsB"), TextEnd::Start), templateProcessor("xA", "xAxB"));
        QCOMPARE(changed(templateProcessor("sA", "sAsB"), TextEnd::Finish), templateProcessor("sA", "sAsB"));
        QCOMPARE(changed(templateProcessor("bAs", "bAssBs"), TextEnd::Finish), templateProcessor("bAx", "bAxxBx"));
        QCOMPARE(changed(templateProcessor("sAs", "sAssBs"), TextEnd::Start), templateProcessor("xAs", "xAsxBs"));
        const auto inSequence = [](const std::string& json) { return R"({"processors": [{}, )" + json + "]}"; };
        QCOMPARE(changed(inSequence(templateProcessor("sA", "sAB")), TextEnd::Start),
                 inSequence(templateProcessor("xA", "xAB")));
    }
};

WEIGHTSMITH_TEST(TokensTest)
#include "tokens_test.moc"
