#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ws {

class JsonDocument;

/// A view of one value in a JsonDocument. Looking up what is absent gives a Missing value, so lookups chain.
class Json {
public:
    enum class Kind : uint8_t { Missing, Null, Bool, Number, String, Array, Object };

    Json() = default;

    Kind kind() const;
    bool exists() const { return m_document != nullptr; }
    bool isObject() const { return kind() == Kind::Object; }
    bool isArray() const { return kind() == Kind::Array; }
    bool isString() const { return kind() == Kind::String; }

    /// The member of an object; the last one where the key repeats, as in Python.
    Json operator[](std::string_view key) const;

    /// An array's items or an object's members, in file order and with duplicates.
    std::vector<Json> children() const;

    /// The key under which an object holds this value.
    std::string_view key() const;

    /// Empty unless this is a string.
    std::string_view string() const;
    std::optional<bool> boolean() const;
    std::optional<double> number() const;

    /// A number written as plain digits.
    std::optional<uint64_t> count() const;

    /// The value as the file spells it, a view into JsonDocument::text().
    std::string_view raw() const;

private:
    friend class JsonDocument;
    Json(const JsonDocument* document, uint32_t node) : m_document(document), m_node(node) {}

    const JsonDocument* m_document = nullptr;
    uint32_t m_node = 0;
};

/// Parsed JSON that keeps its text, its order, its duplicates and its 64-bit integers. It accepts a byte-order mark,
/// NaN and Infinity, which real configs have.
class JsonDocument {
public:
    /// Throws an Error that gives the line and the fault.
    static std::shared_ptr<const JsonDocument> parse(std::string text);

    Json root() const { return {this, 0}; }
    const std::string& text() const { return m_text; }

    /// The text with one member of `object` set to the JSON `value` and every other byte as it was.
    std::string withMember(Json object, std::string_view key, std::string_view value) const;

private:
    friend class Json;
    class Builder;

    struct Range {
        uint32_t begin = 0;
        uint32_t end = 0;
    };

    struct Node {
        Json::Kind kind = Json::Kind::Null;
        uint32_t next = 0; ///< the first node after this one's descendants
        Range raw;         ///< in m_text
        Range key;         ///< in m_strings, where a string's own value follows it
        uint32_t stringEnd = 0;
    };

    std::string m_text;
    std::string m_strings;
    std::vector<Node> m_nodes;
};

using JsonPtr = std::shared_ptr<const JsonDocument>;

} // namespace ws
