#include "core/base/name_lists.h"

#include "core/base/text.h"

#include <QRegularExpression>

#include <algorithm>

namespace ws {
namespace {

QString countOfNames(const QStringList& names, uint64_t unlisted) {
    static const QRegularExpression tensorEnding(R"([._](weight|bias|scale)\w*$)");
    const bool areTensors = std::ranges::any_of(names, [](const QString& name) { return name.contains(tensorEnding); });
    return msg(areTensors ? "%1 tensors" : "%1 names", static_cast<uint64_t>(names.size()) + unlisted);
}

} // namespace

QString withNamesCounted(const QString& message) {
    // A dot inside tells a name from a word or a type, and a letter at its start from a number.
    static const QString name = R"((?=[^\s,]{1,300}?\.\w)[A-Za-z_][^\s,]{0,300}\w)";
    static const QRegularExpression list(R"((?<!\S)(?<names>)" + name + "(?:, " + name +
                                         R"()*+)(?: and (?<more>[\d,]+) more)?)");
    constexpr uint64_t fewestCounted = 3;
    QString shorter;
    qsizetype copied = 0;
    for (const QRegularExpressionMatch& match : list.globalMatch(message)) {
        const QStringList names = match.captured("names").split(", ");
        const uint64_t unlisted = match.captured("more").remove(',').toULongLong();
        if (static_cast<uint64_t>(names.size()) + unlisted < fewestCounted)
            continue;
        shorter += message.mid(copied, match.capturedStart() - copied) + countOfNames(names, unlisted);
        copied = match.capturedEnd();
    }
    return shorter + message.mid(copied);
}

} // namespace ws
