#pragma once

#include <QString>

#include <map>

/// A message can point at a way out. What that is called depends on the front: a flag in one, a control in the other.
namespace ws {

enum class Hint : uint8_t {
    KeepVectors,
    ChooseLlama,
    ChooseBranch,
    ChooseComponent,
    ValueFromFile,
    Convert,
    LeaveOutTower,
    NameSplitting,
    AddPrefix,
    KeepTied,
    KeepTokenizer,
    TakeEverything,
    AdapterBase,
    Importance,
    StayPacked,
    AllowQuantized
};

/// A front calls this once, before any work starts.
void setHintWords(std::map<Hint, QString> words);

/// " (see --keep-vectors)", to follow the clause that it helps with. Empty where the front has no words for it.
QString hint(Hint which);

} // namespace ws
