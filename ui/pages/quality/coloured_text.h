#pragma once

#include "core/quality/quality.h"

#include <QPlainTextEdit>

namespace ws {

/// The scored parts of a text, with each token tinted by its divergence. Hovering, or moving the cursor with the keys,
/// shows what each model expected there.
class ColouredText : public QPlainTextEdit {
    Q_OBJECT

public:
    ColouredText();

    void present(const QualityPtr& quality);

    /// The tool tip, in HTML, for the character at `position`. Empty where nothing was scored.
    QString describeAt(int position) const;

protected:
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Span {
        int begin = 0;
        int end = 0;
        size_t prediction = 0;
    };

    void addChunk(QTextCursor& cursor, size_t chunk);

    QualityPtr m_quality;
    std::vector<Span> m_spans;
};

} // namespace ws
