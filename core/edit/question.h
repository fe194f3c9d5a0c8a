#pragma once

#include <QString>

#include <array>
#include <cstdint>

namespace ws {

/// Something that needs the user's yes before the work goes ahead.
struct Question {
    enum class Kind : uint8_t {
        Architecture,
        Tokenizer,
        Vocabulary,
        AlreadyFused,
        UnknownRule,
        OutputExists,
        Unloadable,
        AlreadyQuantized,
        RunsDifferently,
        OtherBase
    };

    Kind kind = Kind::OutputExists;
    QString text;

    /// "already_fused", as JSON has it.
    const char* kindName() const {
        constexpr std::array names{"architecture",     "tokenizer",     "vocabulary", "already_fused",
                                   "unknown_rule",     "output_exists", "unloadable", "already_quantized",
                                   "runs_differently", "other_base"};
        return names[static_cast<size_t>(kind)];
    }
};

} // namespace ws
