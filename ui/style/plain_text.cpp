#include "ui/style/plain_text.h"

#include "core/base/text.h"
#include "ui/style/theme.h"

#include <QDir>
#include <QRegularExpression>

namespace ws {

QLabel* plainLabel(const QString& text, LabelStyle style) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setProperty("muted", style == LabelStyle::Muted);
    if (style == LabelStyle::Heading || style == LabelStyle::Title)
        label->setFont(scaledFont(style == LabelStyle::Title ? 1.55 : 1.08, QFont::DemiBold));
    return label;
}

QLabel* wrappingLabel(const QString& text, LabelStyle style) {
    QLabel* label = plainLabel(text, style);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1);
    return label;
}

QString breakable(QString name) {
    static const QRegularExpression joint(R"(([_/-]|(?<!\d)\.|\.(?!\d)))");
    return name.replace(joint, QString("\\1") + QChar(0x200B));
}

QString elidedName(const QString& name, const QFontMetrics& metrics, int width) {
    static const QRegularExpression layerNumber(R"((?<=\.)\d+\.)");
    static const QString ellipsis = "…";
    constexpr qsizetype longest = 300;
    const auto fits = [&](const QString& text) { return metrics.horizontalAdvance(text) <= width; };
    if (name.size() > longest)
        return metrics.elidedText(name.right(longest), Qt::ElideLeft, width);
    if (fits(name))
        return name;
    const qsizetype layer = name.indexOf(layerNumber);
    // Without a layer, the last module and its suffix say the most.
    const qsizetype kept = layer >= 0 ? layer : name.size() - name.section('.', -2).size();
    QString rest = name;
    for (qsizetype dot = name.indexOf('.'); dot >= 0 && dot < kept; dot = name.indexOf('.', dot + 1)) {
        rest = ellipsis + name.mid(dot + 1);
        if (fits(rest))
            return rest;
    }
    if (layer >= 0 && rest.endsWith(".weight"))
        rest = rest.left(rest.lastIndexOf('.')) + ellipsis;
    return metrics.elidedText(rest, Qt::ElideLeft, width);
}

QString plainToolTip(const QString& text) {
    return text.isEmpty() ? text
                          : QString("<p style='white-space:%1'>").arg(text.size() > 160 ? "pre-wrap" : "pre") +
                                text.toHtmlEscaped() + "</p>";
}

QString withoutMnemonic(QString text) {
    return text.replace('&', "&&");
}

QString displayPath(const QString& path) {
    const QString home = QDir::homePath();
    return displayText((path.startsWith(home + '/') ? '~' + path.mid(home.size()) : path).toStdString());
}

} // namespace ws
