#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/support/web_server.h"
#include "ui/document/settings.h"

#include <QInputDialog>

using namespace ws;
using namespace ws::test;

namespace {

bool typeAddress(WindowDriver& driver, const QString& address) {
    auto* field = driver.trigger("openAddress") ? driver.await<QLineEdit>("address") : nullptr;
    if (!field)
        return false;
    field->setText(address);
    QTest::keyClick(field, Qt::Key_Return);
    return true;
}

} // namespace

class RemoteWindowTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTensorIsDownloadedOnlyWhenThatIsAsked() {
        const Sandbox box;
        WebServer hub;
        const HubSettings settings(hub);
        box.gguf("repo/a.gguf", {ramp("x", {1})});
        box.gguf("repo/large/b.gguf", {ramp("token_embd.weight", {512, 512}), ramp("blk.0.ffn_up.weight", {512, 512})});
        hub.putRepository("org/name", box.path("repo"));
        WindowDriver driver;
        QVERIFY(hub.requests().empty());

        QVERIFY(typeAddress(driver, "org/name"));
        auto* choice = driver.await<QInputDialog>();
        QCOMPARE(choice->comboBoxItems(), QStringList({"a.gguf", "b.gguf"}));
        choice->setTextValue("b.gguf");
        choice->accept();
        QVERIFY(waitUntil([&] { return driver.current() != nullptr; }));
        QCOMPARE(settings::recentPaths().front(), "hf://org/name/large/b.gguf");

        QVERIFY(driver.inspect("blk.0.ffn_up.weight", "Values"));
        QCOMPARE(driver.await<QPushButton>("download")->text(), "&Download 1.00 MiB");
        QVERIFY(hub.bytesSent() < 50'000);
        QVERIFY(driver.click("download") && driver.awaitExact());
        QCOMPARE(hub.bytesSent() >> 20, 1);
    }

    void openingCanBeCancelledAndKeepsNoSecret() {
        WebServer server;
        const HubSettings settings(server);
        server.put("/m.gguf", ggufBytes({ramp("x", {1})}));
        server.setFault(
            [](const WebServer::Request&, WebServer::Answer& answer) { answer = {429, {{"Retry-After", "200"}}}; });
        WindowDriver driver;
        QVERIFY(typeAddress(driver, server.url("/m.gguf?key=secret")));
        const auto* cancel = driver.await<QPushButton>("cancelOpening");
        QVERIFY(waitUntil([&] { return cancel->parent()->findChild<QLabel*>()->text().contains("Waiting"); }));
        QVERIFY(driver.click("cancelOpening") && waitUntil([&] { return !cancel->isVisible(); }));
        QVERIFY(!driver.current() && !driver.window.findChild<QMessageBox*>());

        server.setFault({});
        QVERIFY(typeAddress(driver, server.url("/m.gguf?key=secret")));
        QVERIFY(waitUntil([&] { return driver.current() != nullptr; }));
        QCOMPARE(settings::recentPaths().front(), server.url("/m.gguf"));
    }
};

WEIGHTSMITH_TEST(RemoteWindowTest)
#include "remote_window_test.moc"
