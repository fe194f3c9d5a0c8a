#include "core/edit/keys/key_edits.h"
#include "core/edit/quantize/quant_recipe.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

namespace {

constexpr auto namedTemplates = R"({"chat_template": [{"name": "tool-use", "template": "{{ tools }}"},
                                                      {"name": "default", "template": "{{ é }}\n"}]})";

Edit withKeyFrom(const Model& model, const std::string& key, const QString& path) {
    return makeEdit(model, [&](Draft& draft) { assignKeyFromFile(draft, key + '=' + path.toStdString()); });
}

} // namespace

class ValueFilesTest : public QObject {
    Q_OBJECT

    using Row = std::tuple<QString, std::string, QString>;

    Sandbox m_box;

    Model plainGguf() const { return opened(m_box.gguf("m.gguf", {ramp("a", {2})})); }

private Q_SLOTS:
    void theTemplateIsTakenOutOfItsFile() {
        const Model model = plainGguf();
        const std::map<QString, std::string> files{
            {"plain.jinja", "{{ é }}\n"},
            {"tokenizer_config.json",
             "\xEF\xBB\xBF{\"bos_token\": \"a\", \"chat_template\": \"{{ \\u00e9 }}\\n\"}\r\n"},
            {"downloaded.txt", R"({"chat_template": "{{ é }}\n"})"},
            {"string.json", R"("{{ é }}\n")"},
            {"list.json", namedTemplates},
            {"object.json", R"({"chat_template": {"default": "{{ é }}\n"}})"}};
        for (const auto& [name, bytes] : files) {
            const Edit edit = withKeyFrom(model, "tokenizer.chat_template", m_box.write(name, bytes));
            QCOMPARE(edit.result->metadata().string("tokenizer.chat_template"), "{{ é }}\n");
            QCOMPARE(edit.notices.join(' ').contains("tool-use"), name == "list.json");
        }
    }

    void aNamedTemplateGoesToItsOwnPlace() {
        const std::string key = "tokenizer.chat_template.tool_use";
        const QString file = m_box.write("named.json", namedTemplates);
        QCOMPARE(withKeyFrom(plainGguf(), key, file).result->metadata().string(key), "{{ tools }}");
        const QString folder = m_box.folder("hf", "{}", {ramp("a", {2})});
        VERIFY_SAYS(errorOf([&] { withKeyFrom(opened(folder), key, file); }), "no chat template named tool_use");
        m_box.write("hf/additional_chat_templates/tool_use.jinja", "old");
        exported(*withKeyFrom(opened(folder), key, file).result, m_box.path("out"));
        QCOMPARE(m_box.read("out/additional_chat_templates/tool_use.jinja"), "{{ tools }}");
    }

    void whatIsNoTemplateIsRefused_data() {
        addRows<Row>({{"UTF-16", {"t.jinja", "\xFF\xFE{\0{\0"s, "not UTF-8"}},
                      {"UTF-16 without a mark", {"t.jinja", "{\0{\0"s, "not UTF-8"}},
                      {"Latin-1", {"t.jinja", "{{ \xE9 }}", "not UTF-8"}},
                      {"another config", {"config.json", "{}", "JSON without"}},
                      {"cut short", {"t.json", "{\"chat_template\": \"{{", "not valid JSON"}},
                      {"quoted", {"t.jinja", "\"{{ x }}\"", "quoted JSON string"}},
                      {"no default", {"t.json", "{\"chat_template\": {\"rag\": \"x\"}}", "It has rag"}},
                      {"a pointer", {"t.jinja", lfsPointerBytes(9), "Git LFS"}}});
    }

    void whatIsNoTemplateIsRefused() {
        QFETCH(Row, row);
        const QString path = m_box.write(std::get<0>(row), std::get<1>(row));
        VERIFY_SAYS(errorOf([&] { withKeyFrom(plainGguf(), "tokenizer.chat_template", path); }), std::get<2>(row));
    }

    void everyTextFileMustBeUtf8() {
        const QString path = m_box.write("r.json", "{\"weightsmith_recipe\": 1, \"imatrix\": \"caf\xE9\"}");
        VERIFY_SAYS(errorOf([&] { withKeyFrom(plainGguf(), "general.name", path); }), "not UTF-8");
        VERIFY_SAYS(errorOf([&] { QuantRecipe::load(path); }), "not UTF-8");
    }
};

WEIGHTSMITH_TEST(ValueFilesTest)
#include "value_files_test.moc"
