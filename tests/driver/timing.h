#pragma once

#include "tests/driver/window_driver.h"

#include <QElapsedTimer>

/// What the programs that time the window share.
namespace ws::test {

inline double millisecondsOf(const QElapsedTimer& clock) {
    return static_cast<double>(clock.nsecsElapsed()) / 1e6;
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

} // namespace ws::test
