#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/pages/editors/key_dialog.h"
#include "ui/pages/editors/template_dialog.h"

#include <QScrollBar>

using namespace ws;
using namespace ws::test;

namespace {

QString cellOf(const QTreeView& table, int row, int column) {
    return table.model()->index(row, column).data().toString();
}

bool awaitCell(const QTreeView& table, int row, int column, const QString& text) {
    return waitUntil([&] { return cellOf(table, row, column) == text; });
}

template <typename PageType>
QTreeView* showTable(WindowDriver& driver, const QString& name) {
    driver.window.view().setCurrentWidget(driver.window.findChild<PageType*>());
    auto* table = driver.await<QTreeView>(name);
    return table && waitUntil([table] { return table->model()->rowCount() > 0; }) ? table : nullptr;
}

bool runOnRow(WindowDriver& driver, QTreeView& table, int row, const QString& command) {
    table.setCurrentIndex(table.model()->index(row, 0));
    return driver.trigger(command);
}

bool applyAndClose(WindowDriver& driver) {
    return driver.click("applyChange") && waitUntil([&] { return !driver.window.findChild<ChangeDialog*>(); });
}

} // namespace

class MetadataTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void addsChangesAndRemovesKeys() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QTreeView* table = showTable<MetadataPage>(driver, "metadata");
        QVERIFY(table && driver.click("addKeyButton"));
        driver.await<QLineEdit>("keyName")->setText("tokenizer.ggml.eos_token_id");
        QCOMPARE(driver.await<QComboBox>("keyType")->currentText(), "UINT32");
        auto* value = driver.await<QLineEdit>("value");
        value->setText("-1");
        VERIFY_SAYS(driver.await<QLabel>("remark")->text(), "0 to 4294967295");
        QVERIFY(!driver.await<QPushButton>("applyChange")->isEnabled());
        value->setText("4");
        QVERIFY(driver.click("applyChange"));
        VERIFY_SAYS(driver.answer(QMessageBox::Cancel), "vocabulary of 4 tokens");
        value->setText("2");
        VERIFY_SAYS(driver.await<QLabel>("remark")->text(), "\"c\"");
        QVERIFY(waitUntil([&] { return !driver.window.findChild<QMessageBox*>(); }) && applyAndClose(driver));
        QVERIFY(awaitCell(*table, 3, 2, "2 · \"c\""));
        QCOMPARE(table->currentIndex().row(), 3);

        QVERIFY(runOnRow(driver, *table, 1, "removeKey"));
        VERIFY_SAYS(driver.answer(QMessageBox::Yes), "tokenizer.ggml.model");
        QVERIFY(waitUntil([&] { return table->currentIndex().data(Qt::AccessibleDescriptionRole) == "Removed"; }));
        QVERIFY(driver.trigger("undo"));
        QVERIFY(waitUntil([&] { return table->currentIndex().data(Qt::DecorationRole).isNull(); }));
        QCOMPARE(table->currentIndex().row(), 1);

        table->setCurrentIndex(table->model()->index(2, 0));
        auto* items = driver.await<QTableView>();
        items->setCurrentIndex(items->model()->index(2, 0));
        QVERIFY(driver.trigger("editItem"));
        driver.await<QLineEdit>("value")->setText("z");
        QVERIFY(applyAndClose(driver) && awaitCell(*table, 3, 2, "2 · \"z\""));
        QCOMPARE(items->currentIndex().data().toString(), "z");
    }

    void theTemplateKeepsWhatWasNotTouched() {
        const std::string odd = "{{ 'a\u00A0\\n' }}\r\n\xFF\u2029\n\xEF\xBB\xBF";
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", tinyTensors(), {textKey("tokenizer.chat_template", odd)})));
        QVERIFY(showTable<MetadataPage>(driver, "metadata") && driver.click("chatTemplate"));
        auto* dialog = driver.await<TemplateDialog>();
        auto* editor = dialog->findChild<TextEditor*>();
        QTest::keyClicks(editor, "x");
        QTest::keyClick(editor, Qt::Key_Escape);
        VERIFY_SAYS(driver.answer(QMessageBox::Cancel), "Discard");

        QVERIFY(driver.click("loadTemplate") &&
                driver.saveAs(box.write("chat_template.json", "{\"chat_template\": \"a\\r\\nb\"}")));
        QVERIFY(waitUntil([&] { return editor->bytes() == "a\r\nb"; }));
        QTest::keyClick(editor, Qt::Key_Return);
        QVERIFY(driver.click("saveTemplate") && driver.saveAs(box.path("out.jinja")));
        QVERIFY(waitUntil([&] { return QFile::exists(box.path("out.jinja")); }));
        QCOMPARE(box.read("out.jinja"), "\r\na\r\nb");

        editor->undo();
        editor->undo();
        QVERIFY(applyAndClose(driver));
        QCOMPARE(driver.current()->model().metadata().string("tokenizer.chat_template"), "x" + odd);
    }

    void addsChangesAndRemovesSettings() {
        const Sandbox box;
        box.write("hf/generation_config.json", R"({"top_p": 9E-1})");
        WindowDriver driver;
        QVERIFY(driver.open(box.folder("hf", R"({"vocab_size": 4, "rope": {"type": "yarn"}})", tinyTensors())));
        QTreeView* table = showTable<MetadataPage>(driver, "metadata");
        const int first = table->model()->rowCount() - 3;
        const auto configText = [&] { return driver.current()->model().config->text(); };

        QVERIFY(runOnRow(driver, *table, first, "editKey"));
        auto* value = driver.await<TextEditor>("settingValue");
        value->setBytes("four");
        VERIFY_SAYS(driver.await<QLabel>("remark")->text(), "is not JSON");
        QVERIFY(!driver.await<QPushButton>("applyChange")->isEnabled());
        value->setBytes("5");
        QVERIFY(driver.click("applyChange"));
        VERIFY_SAYS(driver.answer(QMessageBox::Yes), "by the tensors it is 4");
        QVERIFY(awaitCell(*table, first, 2, "5") &&
                waitUntil([&] { return !driver.window.findChild<ChangeDialog*>(); }));
        QVERIFY(driver.trigger("undo") && awaitCell(*table, first, 2, "4"));

        const auto awaitChange = [&](const QString& text) {
            return waitUntil([&] { return table->currentIndex().data(Qt::AccessibleDescriptionRole) == text; });
        };
        QVERIFY(runOnRow(driver, *table, first + 1, "removeKey") && awaitChange("Removed"));
        QCOMPARE(configText(), R"({"vocab_size": 4})");
        QVERIFY(driver.trigger("restoreKey") && awaitChange(""));
        QCOMPARE(configText(), box.read("hf/config.json"));

        QVERIFY(runOnRow(driver, *table, first + 2, "addSetting"));
        driver.await<QLineEdit>("settingKey")->setText("top_k");
        driver.await<TextEditor>("settingValue")->setBytes("40");
        QVERIFY(applyAndClose(driver) && awaitChange("Added"));
        exported(driver.current()->model(), box.path("out"));
        QCOMPARE(box.read("out/generation_config.json"), R"({"top_p": 9E-1, "top_k": 40})");
    }

    void givesATokenARoleInEitherFormat() {
        const Sandbox box;
        box.write("hf/tokenizer.json", R"({"model": {"vocab": {"a": 0, "b": 1, "c": 2, "d": 3}}})");
        for (const QString& path : {tinyModel(box), box.folder("hf", "{}", tinyTensors())}) {
            WindowDriver driver;
            QVERIFY(driver.open(path));
            QTreeView* table = showTable<TokenizerPage>(driver, "tokens");
            QVERIFY(runOnRow(driver, *table, 2, "makeEos") && awaitCell(*table, 2, TokensModel::RoleColumn, "EOS"));
            QVERIFY(driver.pick("tokenRole", "Make it the &padding"));
            QVERIFY(waitUntil([&] { return cellOf(*table, 2, TokensModel::RoleColumn).contains("PAD"); }));
            QVERIFY(!table->currentIndex().siblingAtColumn(0).data(Qt::DecorationRole).isNull());
            QVERIFY(driver.trigger("undo") && driver.trigger("undo"));
            QVERIFY(awaitCell(*table, 2, TokensModel::RoleColumn, ""));
        }
    }

    void findsAndEditsOneOfManyTokens() {
        constexpr int count = 262'144;
        std::vector<std::string> tokens(count);
        for (size_t id = 0; id < tokens.size(); ++id)
            tokens[id] = "▁word" + std::to_string(id);
        tokens[200'000] = "odd\xFF\\";
        const GgufKey types{"tokenizer.ggml.token_type", {5, true, std::vector(count, littleEndian(1))}};
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(
            box.gguf("m.gguf", {}, {tokensKey(tokens), types, countKey("tokenizer.ggml.eos_token_id", 200'000)})));
        QTreeView* table = showTable<TokenizerPage>(driver, "tokens");
        QCOMPARE(table->model()->rowCount(), count);

        QVERIFY(driver.trigger("find"));
        auto* filter = driver.await<QLineEdit>("tokenFilter");
        QCOMPARE(driver.window.focusWidget(), filter);
        filter->setText("ODD");
        QVERIFY(awaitCell(*table, 0, TokensModel::RoleColumn, "EOS"));
        table->setCurrentIndex(table->model()->index(0, 0));
        filter->clear();
        QVERIFY(waitUntil([&] { return table->currentIndex().row() == 200'000; }));
        const int scroll = table->verticalScrollBar()->value();

        QVERIFY(driver.trigger("editToken"));
        QTest::keyClick(driver.await<QLineEdit>("value"), Qt::Key_End);
        QTest::keyClicks(driver.await<QLineEdit>("value"), "!");
        driver.await<QComboBox>("choices")->setCurrentText("control (3)");
        QVERIFY(applyAndClose(driver) && awaitCell(*table, 200'000, TokensModel::TypeColumn, "control"));
        QCOMPARE(driver.current()->model().metadata().find("tokenizer.ggml.tokens")->string(200'000), "odd\xFF\\!");
        QVERIFY(!table->currentIndex().siblingAtColumn(0).data(Qt::DecorationRole).isNull());
        QVERIFY(driver.trigger("undo") && awaitCell(*table, 200'000, TokensModel::TypeColumn, "normal"));
        QCOMPARE(table->currentIndex().row(), 200'000);
        QCOMPARE(table->verticalScrollBar()->value(), scroll);
    }
};

WEIGHTSMITH_TEST(MetadataTest)
#include "metadata_test.moc"
