#pragma once

#include "core/base/bytes.h"

namespace ws {

/// A 64-bit hash of a sequence of byte strings. Files store these, so the method is part of our formats.
class Fingerprint {
public:
    static Fingerprint of(ConstBytes bytes) {
        Fingerprint fingerprint;
        fingerprint.add(bytes);
        return fingerprint;
    }

    bool operator==(const Fingerprint&) const = default;

    void add(ConstBytes bytes);
    void add(std::string_view text) { add(bytesOf(text)); }

    /// Sixteen hexadecimal digits.
    std::string text() const;

private:
    uint64_t m_hash = 0;
};

} // namespace ws
