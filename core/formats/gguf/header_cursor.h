#pragma once

#include "core/io/input_file.h"
#include "core/model/metadata.h"

#include <algorithm>

namespace ws::gguf {

/// Reads the fields of a GGUF header in order, in any version and byte order. Every count is checked against its
/// limit and the rest of the file before anything is allocated for it.
class HeaderCursor {
public:
    /// Reads the magic and the version.
    explicit HeaderCursor(const InputFile& file);

    uint32_t version() const { return m_version; }
    bool bigEndian() const { return m_bigEndian; }
    uint64_t position() const { return m_position; }

    template <typename Number>
    Number number() {
        const auto value = load<Number>(take(sizeof(Number)).data());
        return m_bigEndian ? std::byteswap(value) : value;
    }

    /// A count, a length or a dimension: 32 bits in version 1 and 64 since.
    uint64_t size() { return m_version == 1 ? number<uint32_t>() : number<uint64_t>(); }

    /// Throws if the header claims more than `limit` of `what`.
    uint64_t limited(uint64_t claimed, uint64_t limit, const char* what) const;

    std::string name();
    ValuePtr value();

private:
    std::string_view take(uint64_t size) {
        if (size > m_unread.size())
            refill(size);
        const std::string_view bytes = m_unread.substr(0, size);
        m_unread.remove_prefix(size);
        m_position += size;
        return bytes;
    }

    void refill(uint64_t size);
    void require(uint64_t size) const;
    ValueType valueType();
    ValuePtr array(uint64_t depth);
    void readItems(Value& value, uint64_t count, uint64_t depth);
    void readStrings(Value& value, uint64_t count);

    const InputFile& m_file;
    std::string m_buffer;
    std::string_view m_unread;
    uint64_t m_position = 0;
    uint64_t m_nestedArrays = 0;
    uint32_t m_version = 0;
    bool m_bigEndian = false;
};

} // namespace ws::gguf
