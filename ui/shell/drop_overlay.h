#pragma once

#include <QWidget>

namespace ws {

/// Shows, over the window, where a drag can be dropped and what that will do.
class DropOverlay : public QWidget {
public:
    struct Zone {
        enum class Action : uint8_t { Cast, Compare, Open };

        Action action = Action::Open;
        const char* icon = "";
        QString title;
        QString caption;
        QRect rect;
    };

    struct Picture {
        QRect dimmed;
        std::vector<Zone> zones;
        QRect window; ///< a part of the first zone in which the page stays in view
        QRect active; ///< a zone, a row or a sidebar entry
        QString tag;  ///< names what a drop on a row or an entry does
    };

    explicit DropOverlay(QWidget* parent);

    /// The part of a zone that can be a window. Its title then goes under that.
    static QRect roomForRows(const Zone& zone);

    void present(Picture picture);
    const Picture& picture() const { return m_picture; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void paintZone(QPainter& painter, const Zone& zone) const;
    void paintTarget(QPainter& painter) const;

    Picture m_picture;
};

} // namespace ws
