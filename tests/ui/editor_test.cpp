#include "core/edit/encode/retype.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/quantize/quantize.h"
#include "core/edit/tensors/add_remove.h"
#include "core/edit/tensors/rename.h"
#include "core/edit/tensors/shards.h"
#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/quantize/quantize_dialog.h"

#include <QAbstractItemModelTester>
#include <QRandomGenerator>

using namespace ws;
using namespace ws::test;

namespace {

/// One of every kind of edit, on a tensor or key that chance picks. Some are refused, as a user's would be.
void editAtRandom(Draft& draft, const Model& other, QRandomGenerator& random) {
    const std::string word = "w" + std::to_string(random.bounded(6));
    const auto anyOf = [&](const auto& items) {
        return items.at(random.bounded(std::max(1, static_cast<int>(items.size()))));
    };
    const auto tensor = [&] { return anyOf(draft.model.tensors)->name; };
    const auto adopt = [&](const ModelPtr& result) { draft.model = result ? *result : draft.model; };
    const std::vector<std::function<void()>> edits{
        [&] { assignKey(draft, word + "=" + std::to_string(random.bounded(99))); },
        [&] { removeKey(draft, anyOf(draft.model.metadata().entries).key); },
        [&] { renameTensors(draft, {{tensor(), word + ".weight"}}); },
        [&] { removeTensors(draft, {tensor()}); },
        [&] { changeType(draft, {tensor()}, findType(anyOf(std::array{"F16", "BF16", "Q8_0", "Q4_0", "F32"}))); },
        [&] { addTensors(draft, other, {{anyOf(other.tensors)->name, word}}); },
        [&] { splitIntoShards(draft, 600 + random.bounded(2000)); },
        [&] { mergeIntoOneFile(draft); },
        [&] { adopt(planQuantization(draft.model, {.preset = &parsePreset("Q4_K_M")}, nullptr).edit.result); },
        [&] {
            adopt(planCast(CastInputs::load(std::make_shared<Model>(other), std::make_shared<Model>(draft.model)),
                           {.strength = 0.5})
                      .result);
        },
    };
    anyOf(edits)();
}

/// Every key and every tensor's bytes.
QStringList contentsOf(const Model& model) {
    QStringList lines;
    for (const auto& [key, value] : model.metadata().entries) {
        // The writer keeps this one up to date.
        if (key != "split.tensors.count")
            lines << msg("%1 %2 %3", key, value->typeText(), value->bytes);
    }
    for (const TensorPtr& tensor : model.tensors)
        lines << msg("%1 %2 %3 %4", tensor->name, tensor->data.type->name, formatShape(tensor->data.shape),
                     storedOf(model, tensor->name));
    lines.sort();
    return lines;
}

QString cellOf(const QAbstractItemView& table, int row, int column) {
    return table.model()->index(row, column).data(Qt::AccessibleTextRole).toString();
}

} // namespace

class EditorTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anyEditsAndAsManyUndosExportTheOriginal() {
        const Sandbox box;
        const Model other = opened(box.gguf("other.gguf", {ramp("output.weight", {4, 32})}));
        const QStringList paths{tinyModel(box), box.safetensors("model.safetensors", tinyTensors())};
        int applied = 0;
        for (quint32 seed = 0; seed < 40; ++seed) {
            QRandomGenerator random(seed);
            const auto original = std::make_shared<const Model>(opened(paths[seed % 2]));
            const auto exportAs = [&](const Document& document, const QString& name) {
                return exported(document.model(),
                                box.path(QString("%1-%2.%3").arg(name).arg(seed).arg(formatName(original->format))));
            };
            Document document(Snapshot::of(original), nullptr);
            const Model before = exportAs(document, "before");
            for (int step = 0; step < 12; ++step) {
                const auto edit = attempt([&] {
                    return makeEdit(document.model(), [&](Draft& draft) { editAtRandom(draft, other, random); });
                });
                if (edit)
                    document.change(Snapshot::of(edit->result), "edit");
            }
            applied += document.undoStack().count();
            const QStringList edited = contentsOf(document.model());
            QCOMPARE(contentsOf(exportAs(document, "edited")), edited);

            for (int step = document.undoStack().count(); step > 0; --step)
                document.undoStack().undo();
            const Model after = exportAs(document, "after");
            QCOMPARE(contentsOf(after), contentsOf(*original));
            QCOMPARE(box.read(fileNameOf(after.path)), box.read(fileNameOf(before.path)));
            document.undoStack().setIndex(document.undoStack().count());
            QCOMPARE(contentsOf(document.model()), edited);
        }
        QVERIFY(applied > 300);
    }

    void quantizingShowsItsPlanAndExportsIt() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(tinyModel(box, "tiny-F16.gguf"));
        QVERIFY(driver.trigger("quantize"));
        auto* table = driver.await<PlanTable>();
        const QAbstractItemModelTester tester(table->model());
        QVERIFY(waitUntil([&] { return cellOf(*table, 1, PlanTable::AddedError).endsWith('%'); }));
        QCOMPARE(cellOf(*table, 1, PlanTable::Why), "fallback from Q4_K");

        QVERIFY(driver.click("addRule"));
        auto* pattern = driver.await<QLineEdit>("rulePattern");
        const auto* accept = driver.await<QPushButton>("addAndExport");
        pattern->setText("nothing");
        QVERIFY(waitUntil([&] { return !accept->isEnabled(); }));
        pattern->setText(R"(0\.ffn)");
        QVERIFY(waitUntil([&] { return cellOf(*table, 1, PlanTable::To) == "Q8_0"; }));

        table->setCurrentIndex(table->model()->index(2, 0));
        QTest::keyClick(table, Qt::Key_Space);
        auto* menu = driver.await<QMenu>("planTypes");
        const QList<QAction*> choices = menu->actions();
        (*std::ranges::find_if(choices, [](const QAction* choice) {
            return choice->text().startsWith("Q4_1");
        }))->trigger();
        menu->close();
        QVERIFY(waitUntil([&] { return cellOf(*table, 2, PlanTable::Why) == "chosen by hand"; }));

        QVERIFY(driver.click("saveRecipe") && driver.saveAs(box.path("mine.json")));
        QVERIFY(waitUntil([&] { return box.entries().contains("mine.json"); }));
        pattern->clear();
        QVERIFY(waitUntil([&] { return cellOf(*table, 1, PlanTable::To) == "Q5_0"; }));
        QVERIFY(driver.click("loadRecipe") && driver.saveAs(box.path("mine.json")));
        QVERIFY(waitUntil([&] { return cellOf(*table, 1, PlanTable::To) == "Q8_0"; }));

        QVERIFY(driver.click("addAndExport"));
        QCOMPARE(driver.await<QLineEdit>("fileNameEdit")->text(), "tiny-Q4_K_M.gguf");
        QVERIFY(driver.saveAs(box.path("out.gguf")) && driver.awaitExport());
        const Model result = opened(box.path("out.gguf"));
        QCOMPARE(typeOf(result, "blk.0.ffn_up.weight") + typeOf(result, "blk.1.ffn_up.weight"), "Q8_0Q4_1");
        driver.window.workspace().setCurrent(document);
        QVERIFY(driver.trigger("redo"));
        QCOMPARE(document->changes(), {"quantize to Q4_K_M"});

        QVERIFY(driver.trigger("quantize"));
        QCOMPARE(driver.await<QLineEdit>("rulePattern")->text(), R"(0\.ffn)");
        const QPointer dialog = driver.await<QuantizeDialog>();
        dialog->reject();
        QVERIFY(waitUntil([&] { return dialog.isNull(); }));
    }

    void tensorsAreRenamedConvertedRemovedAddedAndSplit() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(tinyModel(box));
        const auto awaitChanges = [&](qsizetype count) {
            return waitUntil([&] { return document->changes().size() == count; });
        };

        QVERIFY(driver.inspect("blk.0.ffn_up.weight", "Values") && driver.pick("changeType", "Q8_0"));
        QVERIFY(awaitChanges(1));
        QVERIFY(driver.inspect("output_norm.weight", "Values") && driver.trigger("removeTensors"));
        VERIFY_SAYS(driver.answer(QMessageBox::Yes), "llama.cpp refuses", "output_norm.weight");
        QVERIFY(awaitChanges(2));

        QVERIFY(driver.trigger("renameByPattern"));
        driver.await<QLineEdit>("newName")->setText("blk.7.");
        driver.await<QLineEdit>("findName")->setText("blk.1.");
        const auto* preview = driver.await<DataTable>("renamings");
        QVERIFY(waitUntil([&] { return preview->model()->index(1, 1).data() == "blk.7.ffn_up.weight"; }));
        QVERIFY(!driver.await<QPushButton>("addToChanges")->isEnabled());
        for (QCheckBox* answer : driver.window.findChildren<QCheckBox*>("answer"))
            answer->setChecked(true);
        QVERIFY(driver.click("addToChanges") && awaitChanges(3));

        QVERIFY(driver.pick("addTensors", "A &file"));
        QVERIFY(driver.saveAs(box.write("head.npy", npyBytes("'<f4'", "(4, 32)", ramp("", {4, 32}).bytes))));
        QAbstractItemModel* additions = driver.await<DataTable>("additions")->model();
        additions->setData(additions->index(0, 1), "output.weight");
        QVERIFY(waitUntil([&] { return driver.await<QPushButton>("addToChanges")->isEnabled(); }));
        QVERIFY(driver.click("addToChanges") && awaitChanges(4));

        QVERIFY(driver.trigger("split"));
        driver.await<QLineEdit>("shardSize")->setText("2K");
        QVERIFY(waitUntil([&] { return driver.await<QPushButton>("addAndExport")->isEnabled(); }));
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("out.gguf")) && driver.awaitExport());
        const Model result = opened(box.path("out-00001-of-00002.gguf"));
        QCOMPARE(namesOf(result), QStringList({"token_embd.weight", "blk.0.attn_norm.weight", "blk.0.ffn_up.weight",
                                               "blk.7.attn_norm.weight", "blk.7.ffn_up.weight", "output.weight"}));
        QCOMPARE(typeOf(result, "blk.0.ffn_up.weight"), "Q8_0");
        QCOMPARE(valuesOf(result, "output.weight"), sequence(128));
        driver.window.workspace().setCurrent(document);
        QVERIFY(driver.trigger("redo") && awaitChanges(5));
        QVERIFY(driver.trigger("merge") && awaitChanges(6));
        QCOMPARE(document->model().shards.size(), 1);
    }
};

WEIGHTSMITH_TEST(EditorTest)
#include "editor_test.moc"
