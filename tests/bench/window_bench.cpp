// Times the real window: window_bench MODEL HEAD OUTPUT. It prints one JSON object, which run.py reads.

#include "core/base/json_writer.h"
#include "tests/driver/window_driver.h"

#include <QElapsedTimer>
#include <QFile>

#include <iostream>

using namespace ws;
using namespace ws::test;

namespace {

double millisecondsOf(const QElapsedTimer& clock) {
    return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

void require(bool hasWorked, const char* step) {
    if (!hasWorked)
        fail("The window did not %1.", step);
}

/// The longest time for which the event loop did not come round.
class StallMeter {
public:
    StallMeter() {
        m_beat.setTimerType(Qt::PreciseTimer);
        QObject::connect(&m_beat, &QTimer::timeout, &m_beat, [this] { lap(); });
    }

    void during(const std::function<void()>& job) {
        m_sinceBeat.start();
        m_beat.start(1);
        job();
        lap();
        m_beat.stop();
    }

    double longest() const { return m_longest; }

private:
    void lap() {
        m_longest = std::max(m_longest, millisecondsOf(m_sinceBeat));
        m_sinceBeat.start();
    }

    QTimer m_beat;
    QElapsedTimer m_sinceBeat;
    double m_longest = 0;
};

class PaintWatch : public QObject {
public:
    /// Waits for the next time that `widget` is painted.
    static bool await(QWidget& widget) {
        PaintWatch watch;
        widget.installEventFilter(&watch);
        widget.update();
        return waitUntil([&] { return watch.m_wasPainted; });
    }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        m_wasPainted = m_wasPainted || event->type() == QEvent::Paint;
        return false;
    }

private:
    bool m_wasPainted = false;
};

std::string measure(const QString& model, const QString& head, const QString& output) {
    WindowDriver driver;
    ExportFlow& exports = driver.window.exports();
    ModelView& view = driver.window.view();
    require(PaintWatch::await(driver.window), "appear");
    StallMeter stalls;
    QElapsedTimer clock;

    // A model opens on its overview, so that is painted on the way to the table.
    clock.start();
    stalls.during([&] {
        require(driver.open(model) && PaintWatch::await(*view.findChild<FamilyChart*>()->viewport()), "open the model");
        require(driver.showTensors() && PaintWatch::await(*view.tensorsPage().table().viewport()), "paint the table");
    });
    const double openMilliseconds = millisecondsOf(clock);

    stalls.during([&] {
        require(driver.dropFiles({head}, driver.centreOf(*driver.current())) && driver.click("addToChanges"),
                "offer the cast");
        require(waitUntil([&] { return driver.current()->hasUnsavedChanges(); }), "add the cast");
    });

    // The user goes on turning pages while the export runs.
    QTimer browsing;
    QObject::connect(&browsing, &QTimer::timeout, &view,
                     [&] { view.setCurrentIndex((view.currentIndex() + 1) % view.count()); });
    browsing.start(150);
    stalls.during([&] {
        exports.exportTo(driver.current(), output, {});
        require(driver.awaitExport(), "export");
    });
    browsing.stop();
    QFile::remove(output);

    stalls.during([&] {
        exports.exportTo(driver.current(), output, {});
        const auto* bar = driver.await<QProgressBar>();
        require(bar && waitUntil([&] { return bar->value() > bar->maximum() / 3; }), "show progress");
        clock.start();
        require(driver.click("cancelExport") && waitUntil([&] { return !exports.isRunning(); }) &&
                    !QFile::exists(output),
                "cancel");
    });
    const double cancelMilliseconds = millisecondsOf(clock);

    JsonWriter json;
    json.beginObject().key("open_ms").number(openMilliseconds).key("longest_stall_ms").number(stalls.longest());
    return json.key("cancel_ms").number(cancelMilliseconds).endObject().text();
}

} // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QStringList arguments = QApplication::arguments();
    const auto figures = attempt([&] {
        if (arguments.size() != 4)
            fail("Usage: window_bench MODEL HEAD OUTPUT");
        applyTheme(ThemeChoice::Light);
        return measure(absolutePath(arguments[1]), absolutePath(arguments[2]), absolutePath(arguments[3]));
    });
    if (figures)
        std::cout << *figures << '\n';
    else
        std::cerr << figures.error().what() << '\n';
    return figures ? 0 : 1;
}
