#include "ui/pages/editors/text_editor.h"

#include "core/edit/keys/editable_text.h"

#include <QFontDatabase>
#include <QMimeData>
#include <QTextFrame>

namespace ws {
namespace {

/// The kind of line end is kept in the document, so that Undo restores it together with the text.
constexpr int crLfProperty = QTextFormat::UserProperty;

void setUsesCrLf(QTextDocument& document, bool usesCrLf) {
    QTextFrameFormat format = document.rootFrame()->frameFormat();
    format.setProperty(crLfProperty, usesCrLf);
    document.rootFrame()->setFrameFormat(format);
}

/// Qt's own plain text turns no-break spaces into spaces, so the raw text is taken instead.
QString withLineFeeds(QString raw) {
    return raw.replace(QChar::ParagraphSeparator, '\n').replace(QChar::LineSeparator, '\n');
}

} // namespace

TextEditor::TextEditor(const QString& purpose) {
    setAccessibleName(purpose);
    setObjectName("card");
    setAcceptDrops(false);
    setTabChangesFocus(true);
    setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    setTabStopDistance(4 * fontMetrics().horizontalAdvance(' '));
    document()->setDocumentMargin(8);
}

void TextEditor::setBytes(std::string_view bytes) {
    const EditableLines lines = EditableLines::of(bytes);
    setPlainText(lines.text);
    setUsesCrLf(*document(), lines.usesCrLf);
    document()->clearUndoRedoStacks();
}

void TextEditor::replaceBytes(std::string_view bytes) {
    const EditableLines lines = EditableLines::of(bytes);
    QTextCursor all(document());
    all.beginEditBlock();
    all.select(QTextCursor::Document);
    all.insertText(lines.text);
    setUsesCrLf(*document(), lines.usesCrLf);
    all.endEditBlock();
    moveCursor(QTextCursor::Start);
}

bool TextEditor::usesCrLf() const {
    return document()->rootFrame()->frameFormat().boolProperty(crLfProperty);
}

std::string TextEditor::bytes() const {
    return EditableLines{withLineFeeds(document()->toRawText()), usesCrLf()}.bytes();
}

QString TextEditor::remark() const {
    QStringList remarks;
    if (usesCrLf())
        remarks << tr("Lines end in CR LF, and so will new ones.");
    if (std::ranges::any_of(document()->toRawText(), EditableLines::isStandIn))
        remarks << tr("Marked characters stand for bytes that are not plain text, and are kept.");
    return remarks.join(' ');
}

void TextEditor::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && isVisible())
        m_highlighter->rehighlight();
}

void TextEditor::keyPressEvent(QKeyEvent* event) {
    if (m_leavesEnter && event->matches(QKeySequence::InsertParagraphSeparator))
        event->ignore();
    else
        QPlainTextEdit::keyPressEvent(event);
}

QMimeData* TextEditor::createMimeDataFromSelection() const {
    auto* data = new QMimeData;
    data->setText(withLineFeeds(textCursor().selectedText()));
    return data;
}

void TextEditor::insertFromMimeData(const QMimeData* source) {
    insertPlainText(source->text());
}

} // namespace ws
