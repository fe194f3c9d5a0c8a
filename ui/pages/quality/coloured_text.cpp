#include "ui/pages/quality/coloured_text.h"

#include "core/analysis/figures.h"
#include "core/quality/quality_text.h"
#include "ui/charts/divergence_histogram.h"
#include "ui/style/theme.h"

#include <QStringDecoder>
#include <QToolTip>

namespace ws {

ColouredText::ColouredText() {
    setObjectName("colouredText");
    setAccessibleName(tr("The text, coloured by divergence"));
    setReadOnly(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setTabChangesFocus(true);
    setFrameShape(QFrame::NoFrame);
    setUndoRedoEnabled(false);
    viewport()->setMouseTracking(true);
}

void ColouredText::present(const QualityPtr& quality) {
    if (std::exchange(m_quality, quality) == quality)
        return;
    m_spans.clear();
    clear();
    // More would stall the window, and nobody reads it.
    constexpr size_t mostTokens = 8192;
    const size_t chunks = std::min<size_t>(quality->reading.chunks, mostTokens / quality->reading.scoredPerChunk());
    QTextCursor cursor(document());
    cursor.beginEditBlock();
    for (size_t chunk = 0; chunk < chunks; ++chunk)
        addChunk(cursor, chunk);
    if (chunks < quality->reading.chunks)
        cursor.insertText(tr("The rest was scored, and is not shown."), {});
    cursor.endEditBlock();
    moveCursor(QTextCursor::Start);
}

// A token can be a part of a character, which is then shown for the worst of its tokens.
void ColouredText::addChunk(QTextCursor& cursor, size_t chunk) {
    const Reading reading = m_quality->reading;
    const std::vector<ScoredToken>& scored = m_quality->divergence.tokens;
    QStringDecoder decoder(QStringDecoder::Utf8);
    const auto textAt = [&](size_t position) {
        const std::string& bytes = m_quality->spellings.at(m_quality->text[position]);
        return displayLines(QString(decoder(QByteArrayView(bytes))).toStdString());
    };
    const size_t first = chunk * reading.scoredPerChunk();
    QString before;
    for (size_t position = chunk * reading.context; position < reading.positionOf(first); ++position)
        before += textAt(position);
    QTextCharFormat faded;
    faded.setForeground(QColor(128, 134, 144));
    cursor.insertText("…" + before.right(48).section(' ', 1), faded);

    size_t worst = first;
    for (size_t index = first; index < first + reading.scoredPerChunk(); ++index) {
        worst = scored[index].divergence > scored[worst].divergence ? index : worst;
        const QString text = textAt(reading.positionOf(index));
        if (text.isEmpty())
            continue;
        QTextCharFormat tinted;
        // Few shades keep the document's formats few.
        const double shade = std::exp2(std::round(2 * std::log2(std::max(scored[worst].divergence, 1e-3F))) / 2);
        tinted.setBackground(divergenceTint(shade));
        const int begin = cursor.position();
        cursor.insertText(text, tinted);
        m_spans.push_back({begin, cursor.position(), worst});
        worst = std::min(index + 1, scored.size() - 1);
    }
    cursor.insertText("…\n\n", faded);
}

QString ColouredText::describeAt(int position) const {
    const auto span = std::ranges::upper_bound(m_spans, position, {}, &Span::end);
    if (span == m_spans.end() || position < span->begin)
        return {};
    const ScoredToken& token = m_quality->divergence.tokens[span->prediction];
    const auto cells = [this](const Guess& guess) {
        return QString("<td style='white-space: pre'>%1</td><td align=right>%2&nbsp;&nbsp;</td>")
            .arg(quotedToken(*m_quality, guess.token).toHtmlEscaped(), formatShare(guess.probability));
    };
    const uint32_t actual = m_quality->text[m_quality->reading.positionOf(span->prediction)];
    QString table = QString("<tr><th colspan=2 align=left>%1</th><th colspan=2 align=left>%2</th></tr>")
                        .arg(tr("Reference"), tr("This model"));
    for (size_t rank = 0; rank < token.model.likeliest.size(); ++rank)
        table += "<tr>" + cells(token.reference.likeliest[rank]) + cells(token.model.likeliest[rank]) + "</tr>";
    table +=
        QString("<tr><td colspan=4><i>%1</i></td></tr><tr>%2%3</tr>")
            .arg(tr("The text has"), cells({actual, token.reference.ofActual}), cells({actual, token.model.ofActual}));
    return QString("<p>%1</p><table cellspacing=3>%2</table>")
        .arg(tr("Divergence %1").arg(formatDivergence(token.divergence)), table);
}

void ColouredText::mouseMoveEvent(QMouseEvent* event) {
    QPlainTextEdit::mouseMoveEvent(event);
    const QTextCursor nearest = cursorForPosition(event->pos());
    const QRect gap = cursorRect(nearest);
    const bool isOverText = std::abs(gap.x() - event->pos().x()) < fontMetrics().height() &&
                            event->pos().y() >= gap.top() && event->pos().y() <= gap.bottom();
    const int position = nearest.position() - (event->pos().x() < gap.x() ? 1 : 0);
    QToolTip::showText(event->globalPosition().toPoint(), isOverText ? describeAt(position) : QString(), this);
}

void ColouredText::keyPressEvent(QKeyEvent* event) {
    QPlainTextEdit::keyPressEvent(event);
    QToolTip::showText(viewport()->mapToGlobal(cursorRect().bottomLeft()), describeAt(textCursor().position()), this);
}

} // namespace ws
