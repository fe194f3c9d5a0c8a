#include "ui/trial/trial_pane.h"

#include "core/base/text.h"
#include "ui/style/plain_text.h"

#include <QFontDatabase>
#include <QScrollBar>

namespace ws {
namespace {

QTextEdit::ExtraSelection rangeOf(QTextDocument* document, qsizetype begin, qsizetype end) {
    QTextEdit::ExtraSelection range{QTextCursor(document), {}};
    range.cursor.setPosition(static_cast<int>(begin));
    range.cursor.setPosition(static_cast<int>(end), QTextCursor::KeepAnchor);
    return range;
}

} // namespace

TrialPane::TrialPane(const QString& name, const QString& heading, const TrialModel& model)
    : Card(heading), m_status(plainLabel({}, LabelStyle::Muted)), m_remark(wrappingLabel({}, LabelStyle::Muted)) {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    m_status->setObjectName(name + "Status");
    m_remark->setObjectName(name + "Remark");
    m_view->setObjectName(name + "Text");
    m_failure->setObjectName(name + "Failure");
    m_view->setAccessibleName(heading);
    m_failure->setAccessibleName(tr("What went wrong"));
    m_view->setFont(scaledFont(1.1));
    m_failure->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_remark->setAlignment(Qt::AlignCenter);
    m_remark->setMargin(24);
    header->addWidget(m_failureIcon);
    header->addWidget(m_status);

    auto* file = new ElidedLabel;
    file->setText(model.label.isEmpty() ? displayText(fileNameOf(model.path).toStdString()) : model.label);
    file->setToolTip(plainToolTip(displayPath(model.path)));
    auto* rule = new QFrame;
    rule->setObjectName("rule");
    body->addWidget(file);
    body->addWidget(rule);
    body->addWidget(m_remark, 1);
    for (QPlainTextEdit* view : {m_view, m_failure}) {
        view->setReadOnly(true);
        view->setUndoRedoEnabled(false);
        view->setFrameShape(QFrame::NoFrame);
        view->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
        view->document()->setDocumentMargin(1);
        body->addWidget(view, 1);
    }
    clear();
}

void TrialPane::setText(const TrialText& text) {
    QScrollBar* bar = m_view->verticalScrollBar();
    const bool followsEnd = bar->value() == bar->maximum();
    // Only the new part is put in, so that the reader keeps the place and the selection.
    const qsizetype kept = std::ranges::mismatch(m_text.text, text.text).in2 - text.text.begin();
    rangeOf(m_view->document(), kept, m_text.text.size()).cursor.insertText(text.text.mid(kept));
    m_text = text;
    if (followsEnd)
        bar->setValue(bar->maximum());
}

void TrialPane::setStatus(const QString& status) {
    m_status->setText(status);
}

void TrialPane::clear(const QString& remark) {
    markParting(std::nullopt);
    setText({});
    setStatus({});
    m_remark->setText(remark);
    m_remark->setVisible(!remark.isEmpty());
    m_view->setVisible(remark.isEmpty());
    m_failure->hide();
    m_failureIcon->hide();
}

void TrialPane::showFailure(const QString& message) {
    setStatus(tr("Failed"));
    m_failure->setPlainText(message);
    m_failure->show();
    m_failureIcon->show();
    m_view->setVisible(!m_text.text.isEmpty());
}

void TrialPane::markParting(std::optional<qsizetype> position) {
    m_parting = position;
    if (!position) {
        m_view->setExtraSelections({});
        return;
    }
    QTextEdit::ExtraSelection shared = rangeOf(m_view->document(), 0, *position);
    shared.format.setForeground(ink(Ink::Muted));
    QTextEdit::ExtraSelection word = rangeOf(m_view->document(), *position, endOfWord(m_text.text, *position));
    word.format.setBackground(ink(Ink::Selection));
    word.format.setFontUnderline(true);
    m_view->setExtraSelections({shared, word});
}

void TrialPane::changeEvent(QEvent* event) {
    if (m_parting && (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange))
        markParting(m_parting);
    Card::changeEvent(event);
}

} // namespace ws
