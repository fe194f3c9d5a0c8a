#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/document/settings.h"
#include "ui/pages/editors/template_dialog.h"

using namespace ws;
using namespace ws::test;

namespace {

/// It keeps the model that it is given, and logs as a word in that model's template says. Then it waits for input.
constexpr auto previewScript =
    "#!/bin/sh\n"
    "cp \"$2\" \"${0%/*}/carrier.gguf\"\n"
    "eval \"log=\\${$#}\"\n"
    "if grep -q HASTY \"$2\"; then\n"
    "    grep -q chat_template.tool_use \"$2\" || exit 1\n"
    "    echo '0.00.001.001 E failed to parse tool use chat template (ignoring it): Expected %}' >\"$log\"\n"
    "fi\n"
    "if grep -q CRASHING \"$2\"; then exit 3; fi\n"
    "if grep -q LATE \"$2\"; then timeout 0.2 cat && exit; fi\n"
    "if grep -q FAULTY \"$2\"; then\n"
    "    printf '0.00.001.002 E common_chat_templates_init: error: parser: Expected }}\\n  ^\\n0.00.001.003 E "
    "please\\n' >&2\n"
    "    exit 1\n"
    "fi\n"
    "if grep -q MIXED \"$2\"; then\n"
    "    printf '  what():  0.00.001.002 I init\\nWhile executing: Roles!0.00.001.003 I more\\n' >&2\n"
    "    exit 1\n"
    "fi\n"
    "if grep -q OLDEN \"$2\"; then echo 'failed to parse chat template (defaulting to chatml): Unknown tag' >\"$log\"; "
    "fi\n"
    "printf '0.00.001.002 I main: chat template example:\\n<b>Hello\\n\\n0.00.001.003 I \\n0.00.001.004 I system_info: "
    "x\\n' "
    ">>\"$log\"\n"
    "cat\n";

} // namespace

/// tests/peers/test_template_preview.py has the real llama.cpp.
class PreviewTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void followsTheTextInTheEditor() {
        const Sandbox box;
        settings::setLlamaProgram(box.path("llama-completion"));
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)) && driver.trigger("editTemplate"));
        const QPointer dialog = driver.await<TemplateDialog>();
        auto* preview = driver.await<QPlainTextEdit>("templatePreview");
        const auto previewOf = [&](const QString& text) {
            dialog->findChild<TextEditor*>()->setPlainText(text);
            return waitUntil([&] { return preview->isEnabled(); }) ? preview->toPlainText() : QString();
        };
        VERIFY_SAYS(previewOf("{{ a }}"), "needs llama.cpp", "does not exist");

        QFile::setPermissions(box.write("llama-completion", previewScript), QFile::ReadOwner | QFile::ExeOwner);
        QCOMPARE(previewOf("{{ b }}"), "<b>Hello\n");
        QCOMPARE(opened(box.path("carrier.gguf")).metadata().string("tokenizer.chat_template"), "{{ b }}");
        QCOMPARE(previewOf("FAULTY").section("\n\n", 1), "parser: Expected }}\n  ^");
        QCOMPARE(previewOf("LATE"), "<b>Hello\n");
        QCOMPARE(previewOf("HASTY").section("\n\n", 1), "Expected %}");
        QCOMPARE(previewOf("MIXED").section("\n\n", 1), "While executing: Roles!");
        VERIFY_SAYS(previewOf("CRASHING"), "ended with code 3");
        VERIFY_SAYS(previewOf("OLDEN"), "cannot use this template", "Unknown tag");
        VERIFY_SAYS(previewOf(""), "no template");
        dialog->reject();
        QVERIFY(waitUntil([&] { return !dialog; }));
    }
};

WEIGHTSMITH_TEST(PreviewTest)
#include "preview_test.moc"
