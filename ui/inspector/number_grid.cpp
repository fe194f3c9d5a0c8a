#include "ui/inspector/number_grid.h"

#include "core/analysis/figures.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/file_prompts.h"

#include <QApplication>
#include <QClipboard>
#include <QHelpEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

namespace ws {
namespace {

std::vector<double> readRegion(const TensorData& values, uint64_t rowLength, const Region& region, const Job& job) {
    std::vector<double> numbers(region.rows * region.columns);
    parallelFor(region.rows, job, [&](size_t row) {
        readWide(values, (region.row + row) * rowLength + region.column,
                 std::span(numbers).subspan(row * region.columns, region.columns));
    });
    return numbers;
}

QString shortText(double number, Type type) {
    if (std::isnan(number))
        return "NaN";
    return !type->holdsWeights() && std::abs(number) < 1e9 ? QString::number(number, 'f', 0) : formatFigure(number);
}

} // namespace

NumberGrid::NumberGrid() {
    setAccessibleName(tr("The numbers"));
    setFrameShape(QFrame::NoFrame);
    setFont(scaledFont(0.9));
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction(tr("&Copy the number"), QKeySequence::Copy, this, [this] {
        if (const auto number = numberAt(m_rows.cursor, m_columns.cursor))
            QApplication::clipboard()->setText(exactText(*number));
    })->setShortcutContext(Qt::WidgetShortcut);
    addAction(tr("Copy the numbers in &view"), this, [this] { QApplication::clipboard()->setText(visibleText('\t')); });
    addAction(tr("&Save the numbers in view as CSV…"), this, [this] {
        saveFileAs(this, {tr("Save as CSV"), QDir::home().filePath("numbers.csv"), {tr("CSV file (*.csv)")}},
                   [text = visibleText(',')](const QString&) { return text.toUtf8(); });
    });
    layOut();
}

void NumberGrid::setValues(Sources sources, const TensorData& values) {
    clear();
    if (values.elements() == 0)
        return;
    m_sources = std::move(sources);
    m_values = values;
    // A vector reads better downwards.
    m_columns.count = values.shape.size() < 2 ? 1 : values.shape.back();
    m_rows.count = values.elements() / m_columns.count;
    layOut();
}

void NumberGrid::clear() {
    m_fetching.cancel();
    m_sources.clear();
    m_values = {};
    m_rows = m_columns = {};
    m_fetched = {};
    m_failure.clear();
    layOut();
}

void NumberGrid::layOut() {
    const QFontMetrics metrics = fontMetrics();
    m_cell = {metrics.horizontalAdvance("-0.0001234") + 10, metrics.height() + 5};
    m_labelWidth = metrics.horizontalAdvance(m_rows.count > 0 ? rowLabel(m_rows.count - 1) : QString()) + 14;
    m_rows.fitting = std::max(viewport()->height() / m_cell.height() - 1, 1);
    m_columns.fitting = std::max((viewport()->width() - m_labelWidth) / m_cell.width(), 1);
    for (const auto& [direction, bar] :
         {std::pair{&m_rows, verticalScrollBar()}, {&m_columns, horizontalScrollBar()}}) {
        direction->first = std::min(direction->first, direction->lastFirst());
        const auto steps = [direction](uint64_t cells) {
            return static_cast<int>(divideRoundingUp(cells, direction->stride()));
        };
        bar->setPageStep(steps(direction->fitting));
        const int value = steps(direction->first);
        const uint64_t first = direction->first;
        bar->setRange(0, steps(direction->lastFirst()));
        bar->setValue(value);
        direction->first = first;
    }
    fetch();
}

void NumberGrid::scrollContentsBy(int across, int down) {
    if (down != 0)
        m_rows.first = std::min(verticalScrollBar()->value() * m_rows.stride(), m_rows.lastFirst());
    if (across != 0)
        m_columns.first = std::min(horizontalScrollBar()->value() * m_columns.stride(), m_columns.lastFirst());
    fetch();
}

void NumberGrid::fetch() {
    viewport()->update();
    const Region wanted{0, m_rows.first, m_columns.first, m_rows.shown(), m_columns.shown()};
    if (wanted == m_fetched || wanted.rows == 0) {
        m_fetching.cancel();
        return;
    }
    m_fetching.start(
        m_sources, Job::Priority::Interactive,
        [values = m_values, length = m_columns.count, wanted](const Job& job) {
            return readRegion(values, length, wanted, job);
        },
        [this, wanted](const Result<std::vector<double>>& numbers) {
            m_fetched = numbers ? wanted : Region();
            m_numbers = numbers.value_or(std::vector<double>());
            m_failure = numbers ? QString() : numbers.error().message();
            viewport()->update();
        });
}

std::optional<double> NumberGrid::numberAt(uint64_t row, uint64_t column) const {
    if (row - m_fetched.row >= m_fetched.rows || column - m_fetched.column >= m_fetched.columns)
        return std::nullopt;
    return m_numbers[(row - m_fetched.row) * m_fetched.columns + column - m_fetched.column];
}

QString NumberGrid::rowLabel(uint64_t row) const {
    if (m_values.shape.size() < 3)
        return QString::number(row);
    const uint64_t rows = MatrixStack::of(m_values.shape).rows;
    return QString("%1 · %2").arg(row / rows).arg(row % rows);
}

QString NumberGrid::exactText(double number) const {
    // Above this a double skips integers.
    const bool isRounded = !m_values.type->holdsWeights() && std::abs(number) >= 0x1p53;
    return (isRounded ? "≈" : "") + QString::number(number, 'g', isWide(m_values.type) ? 17 : 9);
}

QString NumberGrid::visibleText(QChar separator) const {
    QStringList lines{tr("Row")};
    for (uint64_t column = 0; column < m_fetched.columns; ++column)
        lines.back() += separator + QString::number(m_fetched.column + column);
    for (uint64_t row = 0; row < m_fetched.rows; ++row) {
        lines << rowLabel(m_fetched.row + row);
        for (uint64_t column = 0; column < m_fetched.columns; ++column)
            lines.back() += separator + exactText(m_numbers[row * m_fetched.columns + column]);
    }
    return lines.join('\n') + '\n';
}

QRect NumberGrid::cellRect(int row, int column) const {
    return {QPoint(m_labelWidth + column * m_cell.width(), (row + 1) * m_cell.height()), m_cell};
}

std::optional<std::pair<uint64_t, uint64_t>> NumberGrid::cellAt(QPoint point) const {
    point -= cellRect(0, 0).topLeft();
    const uint64_t row = m_rows.first + point.y() / m_cell.height();
    const uint64_t column = m_columns.first + point.x() / m_cell.width();
    if (point.x() < 0 || point.y() < 0 || row >= m_rows.count || column >= m_columns.count)
        return std::nullopt;
    return std::pair(row, column);
}

void NumberGrid::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), ink(Ink::Surface));
    const auto write = [&](const QRect& cell, Ink colour, const QString& text) {
        painter.setPen(ink(colour));
        painter.drawText(cell.adjusted(0, 0, -6, 0), Qt::AlignRight | Qt::AlignVCenter, text);
    };
    if (!m_failure.isEmpty()) {
        painter.setPen(ink(Ink::Muted));
        painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap, m_failure);
        return;
    }
    const auto columns = static_cast<int>(m_columns.shown());
    for (int column = 0; column < columns; ++column)
        write(cellRect(-1, column), Ink::Muted,
              m_values.shape.size() < 2 ? tr("Value") : QString::number(m_columns.first + column));
    for (int row = 0; std::cmp_less(row, m_rows.shown()); ++row) {
        const QRect line(0, cellRect(row, 0).top(), viewport()->width(), m_cell.height());
        if ((m_rows.first + row) % 2 == 1)
            painter.fillRect(line, ink(Ink::Stripe));
        write(QRect(line.topLeft(), QSize(m_labelWidth, line.height())), Ink::Muted, rowLabel(m_rows.first + row));
        for (int column = 0; column < columns; ++column) {
            if (m_rows.first + row == m_rows.cursor && m_columns.first + column == m_columns.cursor)
                painter.fillRect(cellRect(row, column), ink(hasFocus() ? Ink::Selection : Ink::Hover));
            // A number that is cut off would read as another.
            const auto number = numberAt(m_rows.first + row, m_columns.first + column);
            if (number && std::cmp_less(column, m_columns.fitting))
                write(cellRect(row, column), std::isfinite(*number) ? Ink::Text : Ink::Danger,
                      shortText(*number, m_values.type));
        }
    }
    if (m_rows.count > 0)
        painter.fillRect(0, m_cell.height() - 1, viewport()->width(), 1, ink(Ink::Line));
}

void NumberGrid::resizeEvent(QResizeEvent* /*event*/) {
    layOut();
}

void NumberGrid::moveTo(uint64_t index) {
    if (m_rows.count == 0)
        return;
    m_rows.cursor = index / m_columns.count;
    m_columns.cursor = index % m_columns.count;
    for (Direction* direction : {&m_rows, &m_columns})
        direction->first = direction->cursor - std::min(direction->cursor, direction->fitting / 2);
    layOut();
}

void NumberGrid::moveCursor(int64_t down, int64_t across) {
    for (const auto& [direction, steps] : {std::pair{&m_rows, down}, {&m_columns, across}}) {
        direction->cursor = steps < 0 ? direction->cursor - std::min<uint64_t>(direction->cursor, -steps)
                                      : std::min(direction->cursor + steps, direction->count - 1);
        direction->first =
            std::clamp(direction->first, direction->cursor - std::min(direction->cursor, direction->fitting - 1),
                       direction->cursor);
    }
    layOut();
}

void NumberGrid::keyPressEvent(QKeyEvent* event) {
    constexpr int64_t far = std::numeric_limits<int64_t>::max();
    const auto page = static_cast<int64_t>(m_rows.fitting);
    const int64_t farDown = event->modifiers().testFlag(Qt::ControlModifier) ? far : 0;
    const std::map<int, std::pair<int64_t, int64_t>> moves{{Qt::Key_Up, {-1, 0}},
                                                           {Qt::Key_Down, {1, 0}},
                                                           {Qt::Key_Left, {0, -1}},
                                                           {Qt::Key_Right, {0, 1}},
                                                           {Qt::Key_PageUp, {-page, 0}},
                                                           {Qt::Key_PageDown, {page, 0}},
                                                           {Qt::Key_Home, {-farDown, -far}},
                                                           {Qt::Key_End, {farDown, far}}};
    if (const auto move = moves.find(event->key()); move != moves.end() && m_rows.count > 0)
        moveCursor(move->second.first, move->second.second);
    else
        QAbstractScrollArea::keyPressEvent(event);
}

void NumberGrid::mousePressEvent(QMouseEvent* event) {
    if (const auto cell = cellAt(event->pos())) {
        std::tie(m_rows.cursor, m_columns.cursor) = *cell;
        moveCursor(0, 0);
    }
}

bool NumberGrid::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto cell = cellAt(help->pos());
    const auto number = cell ? numberAt(cell->first, cell->second) : std::nullopt;
    QToolTip::showText(help->globalPos(), number ? plainToolTip(exactText(*number)) : QString(), this);
    return true;
}

} // namespace ws
