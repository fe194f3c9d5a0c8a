#include "ui/pages/editors/jinja_highlighter.h"

#include "core/edit/keys/editable_text.h"
#include "ui/style/theme.h"

#include <QRegularExpression>

namespace ws {
namespace {

/// Tags, comments and strings may all run over several lines.
enum State : uint8_t { Text, Comment, Code, InSingleQuotes, InDoubleQuotes };

struct Rule {
    State state;
    QRegularExpression pattern;
    Ink colour;
    State next;
    bool isBold = false;
};

/// The first rule of the state that matches takes its text.
const std::vector<Rule>& rules() {
    using Pattern = QRegularExpression;
    static const std::vector<Rule> table{
        {Text, Pattern(R"(\{#)"), Ink::Muted, Comment},
        {Text, Pattern(R"(\{[{%][-+]?)"), Ink::Accent, Code},
        {Text, Pattern(R"([^{]+)"), Ink::Text, Text},
        {Comment, Pattern(R"(.*?#\})"), Ink::Muted, Text},
        {Comment, Pattern(R"(.+)"), Ink::Muted, Comment},
        {Code, Pattern(R"([-+]?[%}]\})"), Ink::Accent, Text},
        {Code, Pattern("'"), Ink::Success, InSingleQuotes},
        {Code, Pattern("\""), Ink::Success, InDoubleQuotes},
        {Code,
         Pattern(R"((?:(?:end)?(?:if|for|set|macro|call|filter|block|raw|with|generation)|elif|else|in|is|not|and|or|)"
                 R"(break|continue)\b)"),
         Ink::Accent, Code, true},
        {Code, Pattern(R"((?:\d+(?:\.\d+)?|[Tt]rue|[Ff]alse|[Nn]one)\b)"), Ink::Warning, Code},
        {Code, Pattern(R"(\.?\w+)"), Ink::Text, Code},
        {InSingleQuotes, Pattern("'"), Ink::Success, Code},
        {InSingleQuotes, Pattern(R"([^'\\]+|\\.?)"), Ink::Success, InSingleQuotes},
        {InDoubleQuotes, Pattern("\""), Ink::Success, Code},
        {InDoubleQuotes, Pattern(R"([^"\\]+|\\.?)"), Ink::Success, InDoubleQuotes},
    };
    return table;
}

} // namespace

void JinjaHighlighter::highlightBlock(const QString& text) {
    if (isTemplate && text.isValidUtf16())
        highlightTags(text);
    QTextCharFormat standIn;
    standIn.setForeground(ink(Ink::Danger));
    standIn.setBackground(ink(Ink::Hover));
    for (int at = 0; at < text.size(); ++at) {
        if (EditableLines::isStandIn(text[at]))
            setFormat(at, 1, standIn);
    }
}

void JinjaHighlighter::highlightTags(const QString& text) {
    // Without this, each match would check the whole line again.
    const auto options =
        QRegularExpression::AnchorAtOffsetMatchOption | QRegularExpression::DontCheckSubjectStringMatchOption;
    int state = std::max<int>(previousBlockState(), Text);
    for (int at = 0; at < text.size();) {
        int length = text[at].isHighSurrogate() ? 2 : 1;
        for (const Rule& rule : rules()) {
            if (rule.state != state)
                continue;
            const auto match = rule.pattern.match(text, at, QRegularExpression::NormalMatch, options);
            if (!match.hasMatch())
                continue;
            QTextCharFormat format;
            format.setForeground(ink(rule.colour));
            format.setFontWeight(rule.isBold ? QFont::Bold : QFont::Normal);
            length = static_cast<int>(match.capturedLength());
            setFormat(at, length, format);
            state = rule.next;
            break;
        }
        at += length;
    }
    setCurrentBlockState(state);
}

} // namespace ws
