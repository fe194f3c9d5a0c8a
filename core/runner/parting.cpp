#include "core/runner/parting.h"

#include "core/base/text.h"

#include <QTextBoundaryFinder>

namespace ws {
namespace {

qsizetype startOfWord(const QString& text, qsizetype position) {
    QTextBoundaryFinder words(QTextBoundaryFinder::Word, text);
    words.setPosition(position);
    return words.isAtBoundary() ? position : std::max<qsizetype>(words.toPreviousBoundary(), 0);
}

} // namespace

std::optional<qsizetype> partingOf(const TrialText& first, const TrialText& second) {
    const qsizetype shared = std::ranges::mismatch(first.text, second.text).in1 - first.text.begin();
    const auto mayGoOn = [shared](const TrialText& side) { return shared == side.text.size() && !side.isWhole; };
    if (first.text == second.text || mayGoOn(first) || mayGoOn(second))
        return std::nullopt;
    return std::min(startOfWord(first.text, shared), startOfWord(second.text, shared));
}

qsizetype endOfWord(const QString& text, qsizetype position) {
    while (position < text.size() && text[position].isSpace())
        ++position;
    QTextBoundaryFinder words(QTextBoundaryFinder::Word, text);
    words.setPosition(position);
    return position < text.size() ? words.toNextBoundary() : text.size();
}

QString describeParting(const TrialText& first, const TrialText& second) {
    const std::optional<qsizetype> parting = partingOf(first, second);
    if (!parting)
        return first.isWhole && second.isWhole ? msg("The texts are the same. Try another prompt or seed.") : QString();
    const QString shared = first.text.left(*parting).simplified();
    return shared.isEmpty() ? msg("The texts part at the first word.")
                            : counted(static_cast<uint64_t>(shared.count(' ') + 1), "The texts part after %1 word.",
                                      "The texts part after %1 words.");
}

} // namespace ws
