#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/support/decimal_comma.h"
#include "ui/widgets/data_table.h"

#include <QClipboard>
#include <QTextDocument>

using namespace ws;
using namespace ws::test;

namespace {

constexpr auto hostileName = "=1+1<b>x\x1B[2J";

/// Has the name in its path, a key, a value, a token and a tensor. The key is there twice, to get it into a problem.
QString hostileModel(const Sandbox& box) {
    GgufKeys keys = architectureKeys(hostileName);
    keys.insert(keys.end(), 2, textKey(hostileName, hostileName));
    keys.push_back(textKey("general.name", hostileName));
    keys.push_back(textKey("tokenizer.ggml.model", "llama"));
    keys.push_back(tokensKey({hostileName, "b"}));
    return box.gguf(hostileName + QString(".gguf"),
                    {ramp(hostileName + std::string(".weight"), {2, 32}), ramp("token_embd.weight", {2, 32})}, keys);
}

/// What a widget and its children show, and where they would let the name act.
struct NameSweep {
    QStringList texts;
    QStringList faults;

    explicit NameSweep(const QWidget& root) {
        for (const QWidget* widget : root.findChildren<QWidget*>()) {
            addToolTip(widget->toolTip());
            if (const auto* label = qobject_cast<const QLabel*>(widget))
                add("label", label->text(), label->textFormat() != Qt::PlainText && label->text().contains("<b>x"));
            if (const auto* view = qobject_cast<const QAbstractItemView*>(widget); view && view->model())
                addCells(*view);
        }
    }

    void add(const QString& place, const QString& text, bool acts) {
        texts << text;
        if (acts || text.contains('\x1B'))
            faults << place + ": " + displayText(text.toStdString());
    }

    /// Qt guesses whether a tooltip is HTML, so the name must be escaped, and in text that it takes for HTML.
    void addToolTip(const QString& tip) {
        add("tooltip", tip, tip.contains("<b>x") || (tip.contains("&lt;b&gt;x") && !Qt::mightBeRichText(tip)));
    }

    void addCells(const QAbstractItemView& view) {
        const QAbstractItemModel& model = *view.model();
        for (int row = 0; row < model.rowCount(); ++row) {
            for (int column = 0; column < model.columnCount(); ++column) {
                add("cell", model.index(row, column).data().toString(), false);
                addToolTip(model.index(row, column).data(Qt::ToolTipRole).toString());
            }
        }
        static const QRegularExpression formula("(^|[\n,])\"?=1");
        if (const auto* table = dynamic_cast<const DataTable*>(&view))
            add("CSV", table->csv().finish(), table->csv().finish().contains(formula));
    }
};

bool awaitHostileName(const QWidget* widget) {
    return widget && waitUntil([widget] { return !NameSweep(*widget).texts.filter("<b>x").isEmpty(); });
}

} // namespace

/// Names and numbers as the window shows, copies and saves them.
class TextOutTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void namesStayTextOnEveryPage() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(hostileModel(box));
        QVERIFY(document && driver.inspect(displayText(hostileName) + ".weight", "Values"));
        document->reference().follow(*document);
        ModelView& view = driver.window.view();
        for (int page = 0; page < view.count(); ++page) {
            view.setCurrentIndex(page);
            QVERIFY2(awaitHostileName(view.currentWidget()), qPrintable(view.tabText(page)));
        }
        QCOMPARE(NameSweep(driver.window).faults.join('\n'), "");
    }

    void namesStayTextInThePlansOfACastAndAQuantization() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(hostileModel(box)));
        const QString voice = box.gguf(hostileName + QString(" voice.gguf"), {ramp(hostileName, {3, 32})});
        for (const bool casts : {true, false}) {
            QVERIFY(casts ? driver.dropFiles({voice}, driver.pagesCentre()) : driver.trigger("quantize"));
            auto* dialog = driver.await<QDialog>();
            QVERIFY(dialog && awaitHostileName(dialog->findChild<QTreeView*>()->parentWidget()));
            QCOMPARE(NameSweep(*dialog).faults.join('\n'), "");
            dialog->reject();
            QCoreApplication::processEvents(); // lets its flow end
        }
    }

    void namesStayTextInTheNoticeOfAnExportAndItsCommand() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(hostileModel(box)));
        const QString output = box.path(hostileName + QString(" it's $(echo y).gguf"));
        driver.window.exports().exportTo(driver.current(), output, {});
        QVERIFY(driver.awaitExport() && awaitHostileName(driver.window.exports().notice()));
        QCOMPARE(NameSweep(driver.window).faults.join('\n'), "");

        for (QPushButton* button : driver.window.exports().notice()->findChildren<QPushButton*>()) {
            if (button->text() == "Copy" && button->isVisible())
                button->click();
        }
        const QString command = QGuiApplication::clipboard()->text();
        QVERIFY(!command.contains('\x1B'));
        QCOMPARE(shellWordsOf(command), (QStringList{"llama-server", "-m", output}));
    }

    void aTableIsSavedAlikeUnderADecimalComma() {
        const auto saved = [] {
            const Sandbox box;
            WindowDriver driver;
            Document* document = driver.open(box.gguf("m.gguf", {filled("w", {1200}, 5)}));
            document->reference().keep(openedShared(box.gguf("r.gguf", {filled("w", {1200}, 4)})));
            driver.window.view().showComparison();
            const auto* pairs = driver.await<DataTable>("pairs");
            waitUntil([&] { return document->comparison().isComplete(); });
            const QString errors = pairs->csv().finish();
            return errors + static_cast<DataTable*>(driver.showTensors())->csv().finish();
        };
        const QString expected = saved();
        VERIFY_SAYS(expected, ",0.25,", ",4800,");
        const DecimalComma comma;
        QCOMPARE(saved(), expected);
    }
};

WEIGHTSMITH_TEST(TextOutTest)
#include "text_out_test.moc"
