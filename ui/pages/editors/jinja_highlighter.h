#pragma once

#include <QSyntaxHighlighter>

namespace ws {

/// Colours the tags of a Jinja template and leaves the text between them plain. It marks stand-ins in any text.
class JinjaHighlighter : public QSyntaxHighlighter {
public:
    explicit JinjaHighlighter(QTextDocument* document) : QSyntaxHighlighter(document) {}

    bool isTemplate = false;

protected:
    void highlightBlock(const QString& text) override;

private:
    void highlightTags(const QString& text);
};

} // namespace ws
