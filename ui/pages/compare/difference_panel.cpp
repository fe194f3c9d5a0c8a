#include "ui/pages/compare/difference_panel.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

#include <QFontDatabase>

namespace ws {
namespace {

/// Shows one side, and marks what lies between the start and the end that the two have in common.
void showSide(QPlainTextEdit& view, const Difference& difference, const std::optional<std::string>& side) {
    // More would make the view slow.
    constexpr size_t mostBytes = 1 << 16;
    const std::string_view text = side ? std::string_view(*side) : std::string_view();
    const size_t begin = difference.commonStart();
    const size_t end = text.size() - difference.commonEnd();
    const auto piece = [&](size_t from, size_t to) { return displayLines(text.substr(from, to - from)); };
    const QString before = begin > mostBytes ? "…" + piece(begin - mostBytes, begin) : piece(0, begin);
    const QString other = piece(begin, std::min(end, begin + mostBytes));
    const QString after = end - begin > mostBytes         ? "…"
                          : text.size() - end > mostBytes ? piece(end, end + mostBytes) + "…"
                                                          : piece(end, text.size());
    view.setPlaceholderText(side ? msg("(empty)") : msg("(none)"));
    view.setPlainText(before + other + after);

    QTextEdit::ExtraSelection mark{view.textCursor(), {}};
    mark.cursor.setPosition(static_cast<int>(before.size()));
    view.setTextCursor(mark.cursor);
    view.centerCursor();
    mark.cursor.movePosition(QTextCursor::End);
    const int last = mark.cursor.position();
    mark.cursor.setPosition(static_cast<int>(before.size()));
    mark.cursor.setPosition(std::min(last, static_cast<int>(before.size() + other.size())), QTextCursor::KeepAnchor);
    QColor wash = ink(Ink::Warning);
    wash.setAlphaF(0.25F);
    mark.format.setBackground(wash);
    view.setExtraSelections({mark});
}

} // namespace

DifferencePanel::DifferencePanel(const char* name, const QString& title, const QString& subject)
    : m_rows(new RowsModel({{subject}, {tr("Model")}, {tr("Reference")}}, this)), m_table(new DataTable(title)) {
    m_rows->cell = [this](size_t row, int column, int role) { return cell(row, column, role); };
    m_table->setObjectName(name);
    m_table->setModel(m_rows);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    m_table->setColumnWidths({0, 36, 36});
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &DifferencePanel::showSelected);

    auto* grid = new QGridLayout(m_texts);
    grid->setContentsMargins(12, 8, 12, 10);
    for (int column = 0; QPlainTextEdit* side : m_sides) {
        const QString heading = column == 0 ? tr("Model") : tr("Reference");
        side->setObjectName(column == 0 ? "modelText" : "referenceText");
        side->setAccessibleName(heading);
        side->setReadOnly(true);
        side->setTabChangesFocus(true);
        side->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
        grid->addWidget(plainLabel(heading, LabelStyle::Heading), 0, column);
        grid->addWidget(side, 1, column++);
    }
    m_notes->setContentsMargins(16, 8, 16, 8);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(m_notes);
    const bool hasLongTexts = std::string_view(name) == "chat_template";
    rows->addWidget(rememberedSplitter(QString("compare_") + name, Qt::Vertical, {m_table, m_texts},
                                       hasLongTexts ? QList{120, 480} : QList{440, 160}, hasLongTexts ? 1 : 0),
                    1);
    clear({});
}

QVariant DifferencePanel::cell(size_t row, int column, int role) const {
    const Difference& difference = m_list.listed[row];
    const std::optional<std::string>& side = column == 1 ? difference.ours : difference.theirs;
    if (role == Qt::DisplayRole)
        return column == 0 ? difference.name : difference.excerpts(48)[column - 1];
    if (role == ExportRole)
        return column == 0 ? difference.name : displayLines(side.value_or(""));
    if (role == Qt::ToolTipRole)
        return plainToolTip(difference.name);
    return role == Qt::ForegroundRole && column > 0 && !side ? ink(Ink::Muted) : QVariant();
}

void DifferencePanel::clear(const QString& text) {
    present({});
    m_table->setEmptyText(text);
}

void DifferencePanel::present(DifferenceList list) {
    m_rows->refresh(0);
    m_list = std::move(list);
    m_rows->refresh(m_list.listed.size());
    m_table->setEmptyText(m_list.isCompared ? tr("No difference.") : tr("Not compared."));
    std::vector<Message> notes;
    for (const QString& note : std::as_const(m_list.notes))
        notes.push_back({Message::Kind::Note, note});
    if (m_list.count > m_list.listed.size())
        notes.push_back(
            {Message::Kind::Note, msg("The first %1 of %2 are listed.", m_list.listed.size(), m_list.count)});
    m_notes->setVisible(!notes.empty());
    m_notes->setMessages(std::move(notes));
    m_texts->setVisible(!m_list.listed.empty());
    m_table->setCurrentIndex(m_rows->index(0, 0));
}

void DifferencePanel::showSelected() {
    if (!m_table->currentIndex().isValid())
        return;
    const Difference& difference = m_list.listed[m_table->currentIndex().row()];
    showSide(*m_sides[0], difference, difference.ours);
    showSide(*m_sides[1], difference, difference.theirs);
}

void DifferencePanel::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange)
        showSelected();
    QWidget::changeEvent(event);
}

} // namespace ws
