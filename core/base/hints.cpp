#include "core/base/hints.h"

namespace ws {
namespace {

std::map<Hint, QString> hintWords;

} // namespace

void setHintWords(std::map<Hint, QString> words) {
    hintWords = std::move(words);
}

QString hint(Hint which) {
    const auto found = hintWords.find(which);
    return found == hintWords.end() ? QString() : " (" + found->second + ')';
}

} // namespace ws
