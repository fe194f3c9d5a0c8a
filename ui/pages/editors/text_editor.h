#pragma once

#include "ui/pages/editors/jinja_highlighter.h"

#include <QPlainTextEdit>

namespace ws {

/// Edits bytes as lines of text. What the user does not touch comes back as it went in.
class TextEditor : public QPlainTextEdit {
    Q_OBJECT

public:
    /// More would make typing slow.
    static constexpr size_t mostBytes = 1 << 18;

    explicit TextEditor(const QString& purpose);

    void setBytes(std::string_view bytes);

    /// The same as a step that Undo takes back.
    void replaceBytes(std::string_view bytes);
    std::string bytes() const;

    /// Takes effect with the next text.
    void setJinja(bool isJinja) { m_highlighter->isTemplate = isJinja; }

    /// Enter then goes to the dialog, and Shift+Enter starts a line.
    void leaveEnterToDialog() { m_leavesEnter = true; }

    /// What is kept although it cannot be seen as it is, or nothing.
    QString remark() const;

protected:
    void changeEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    QMimeData* createMimeDataFromSelection() const override;
    void insertFromMimeData(const QMimeData* source) override;

private:
    bool usesCrLf() const;

    JinjaHighlighter* m_highlighter = new JinjaHighlighter(document());
    bool m_leavesEnter = false;
};

} // namespace ws
