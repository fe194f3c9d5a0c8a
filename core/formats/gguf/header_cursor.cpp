#include "core/formats/gguf/header_cursor.h"

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ws::gguf {

HeaderCursor::HeaderCursor(const InputFile& file) : m_file(file) {
    take(4);
    m_version = number<uint32_t>();
    m_bigEndian = (m_version & 0xFFFF) == 0;
    if (m_bigEndian)
        m_version = std::byteswap(m_version);
    if (m_version < 1 || m_version > 3)
        fail("%1 is GGUF version %2. Weightsmith reads versions 1 to 3.", file.path(), m_version);
}

uint64_t HeaderCursor::limited(uint64_t claimed, uint64_t limit, const char* what) const {
    if (claimed > limit) {
        fail("%1 is damaged: near byte %2 it claims %3 %4, past the limit of %5.", m_file.path(), m_position, claimed,
             msg(what), limit);
    }
    return claimed;
}

void HeaderCursor::require(uint64_t size) const {
    limited(m_position + size, limits::ggufHeaderBytes, "bytes of header");
    if (size > m_file.size() - m_position) {
        failIncomplete("%1 is truncated inside its header: it ends at byte %2, and at least %3 more bytes are missing. "
                       "Download it again.",
                       m_file.path(), m_file.size(), m_position + size - m_file.size());
    }
}

void HeaderCursor::refill(uint64_t size) {
    // A later shard has a short header, and on a server what is read past it costs.
    const uint64_t window = std::clamp<uint64_t>(m_position, 1 << 13, 1 << 17);
    require(size);
    m_buffer.resize(std::min(std::max(size, window), m_file.size() - m_position));
    m_file.read(m_position, writableBytes(std::span(m_buffer)));
    m_unread = m_buffer;
}

std::string HeaderCursor::name() {
    return std::string(take(limited(size(), limits::nameBytes, "bytes for a name")));
}

ValueType HeaderCursor::valueType() {
    const auto type = number<uint32_t>();
    if (type >= valueTypeCount)
        fail("%1 is damaged: near byte %2 a value has the unknown type %3.", m_file.path(), m_position, type);
    return static_cast<ValueType>(type);
}

ValuePtr HeaderCursor::value() {
    const ValueType type = valueType();
    if (type == ValueType::Array)
        return array(1);
    auto value = std::make_shared<Value>();
    value->itemType = type;
    readItems(*value, 1, 0);
    return value;
}

ValuePtr HeaderCursor::array(uint64_t depth) {
    limited(depth, limits::nesting, "levels of nested arrays");
    auto value = std::make_shared<Value>();
    value->isArray = true;
    value->itemType = valueType();
    readItems(*value, limited(size(), limits::arrayItems, "items for an array"), depth);
    return value;
}

void HeaderCursor::readItems(Value& value, uint64_t count, uint64_t depth) {
    if (const size_t width = valueTypeWidth(value.itemType); width > 0) {
        value.bytes = take(count * width);
        for (size_t item = 0; m_bigEndian && item < count; ++item)
            std::ranges::reverse(std::span(value.bytes).subspan(item * width, width));
        return;
    }
    require(count * 4);
    if (value.itemType == ValueType::Array) {
        m_nestedArrays = limited(m_nestedArrays + count, limits::nestedArrays, "nested arrays");
        for (uint64_t item = 0; item < count; ++item)
            value.arrays.push_back(array(depth + 1));
        return;
    }
    readStrings(value, count);
}

// A vocabulary is nearly all of a header, so this loop decides how fast a model opens.
void HeaderCursor::readStrings(Value& value, uint64_t count) {
    // Room that is never touched costs nothing, and growing would copy and fault every page twice.
    constexpr uint64_t ampleLength = 24;
    constexpr uint64_t mostReserved = 1 << 20;
    value.ends.reserve(std::min(count, mostReserved));
    value.bytes.reserve(std::min(count, mostReserved) * ampleLength);
    for (uint64_t item = 0; item < count; ++item) {
        const uint64_t length = size();
        value.bytes +=
            take(length <= m_unread.size() ? length : limited(length, limits::ggufHeaderBytes, "bytes for a string"));
        value.ends.push_back(static_cast<uint32_t>(value.bytes.size()));
    }
}

} // namespace ws::gguf
