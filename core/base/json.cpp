#include "core/base/json.h"

#include "core/base/error.h"
#include "core/base/json_writer.h"
#include "core/base/limits.h"
#include "core/base/parse_number.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>

namespace ws {
namespace {

constexpr std::string_view whitespace = " \t\r\n";

} // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON's handler
class JsonDocument::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
public:
    Builder(JsonDocument& document, const rapidjson::MemoryStream& stream)
        : m_document(document), m_stream(stream), m_consumed(position()) {}

    bool Null() { return addScalar(Json::Kind::Null); }
    bool Bool(bool /*value*/) { return addScalar(Json::Kind::Bool); }
    bool Default() { return addScalar(Json::Kind::Number); }
    bool RawNumber(const char* /*text*/, unsigned /*length*/, bool /*copy*/) { return Default(); }
    bool String(const char* text, unsigned length, bool /*copy*/) {
        return addScalar(Json::Kind::String, {text, length});
    }
    bool Key(const char* text, unsigned length, bool /*copy*/) {
        m_document.m_strings.append(text, length);
        m_consumed = position();
        return true;
    }
    bool StartObject() { return open(Json::Kind::Object); }
    bool StartArray() { return open(Json::Kind::Array); }
    bool EndObject(unsigned /*members*/) { return close(); }
    bool EndArray(unsigned /*items*/) { return close(); }

private:
    uint32_t position() const { return static_cast<uint32_t>(m_stream.Tell()); }

    uint32_t nextToken() const {
        return static_cast<uint32_t>(m_document.m_text.find_first_not_of(" \t\r\n,:", m_consumed));
    }

    Node& add(Json::Kind kind, std::string_view string) {
        auto& nodes = m_document.m_nodes;
        if (nodes.size() == limits::jsonValues)
            fail("it holds more than the limit of %1 values", limits::jsonValues);
        const Range key{nodes.empty() ? 0 : nodes.back().stringEnd, static_cast<uint32_t>(m_document.m_strings.size())};
        m_document.m_strings += string;
        return nodes.emplace_back(Node{.kind = kind,
                                       .next = static_cast<uint32_t>(nodes.size() + 1),
                                       .raw = {nextToken(), position()},
                                       .key = key,
                                       .stringEnd = static_cast<uint32_t>(m_document.m_strings.size())});
    }

    bool addScalar(Json::Kind kind, std::string_view string = {}) {
        m_consumed = add(kind, string).raw.end;
        return true;
    }

    bool open(Json::Kind kind) {
        if (m_open.size() == limits::nesting)
            fail("it is nested deeper than the limit of %1 levels", limits::nesting);
        m_open.push_back(m_document.m_nodes.size());
        m_consumed = add(kind, {}).raw.begin + 1;
        return true;
    }

    bool close() {
        Node& node = m_document.m_nodes[m_open.back()];
        m_open.pop_back();
        m_consumed = nextToken() + 1;
        node.raw.end = m_consumed;
        node.next = static_cast<uint32_t>(m_document.m_nodes.size());
        return true;
    }

    JsonDocument& m_document;
    const rapidjson::MemoryStream& m_stream;
    uint32_t m_consumed;
    std::vector<size_t> m_open;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

JsonPtr JsonDocument::parse(std::string text) {
    if (text.size() > limits::jsonBytes)
        fail("it is longer than the limit of %1 bytes", limits::jsonBytes);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
        fail("it is saved as UTF-16; save it as UTF-8");
    auto document = std::make_shared<JsonDocument>();
    document->m_text = std::move(text);
    const std::string& source = document->m_text;

    rapidjson::MemoryStream stream(source.data(), source.size());
    if (source.starts_with("\xEF\xBB\xBF"))
        stream.src_ += 3;
    Builder builder(*document, stream);
    constexpr unsigned flags =
        rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, builder);
    if (result.IsError()) {
        const auto line = std::ranges::count(std::string_view(source).substr(0, result.Offset()), '\n') + 1;
        std::string_view fault = rapidjson::GetParseError_En(result.Code());
        fault.remove_suffix(1);
        fail("it is not valid JSON (line %1, byte %2: %3)", line, result.Offset(), fault);
    }
    if (stream.Tell() != source.size())
        fail("it is not valid JSON (a NUL at byte %1)", stream.Tell());
    return document;
}

std::string JsonDocument::withMember(Json object, std::string_view key, std::string_view value) const {
    std::string text = m_text;
    if (const Json member = object[key]; member.exists())
        return text.replace(m_nodes[member.m_node].raw.begin, member.raw().size(), value);

    const std::string member = jsonString(key) + ": " + std::string(value);
    const size_t inside = m_nodes[object.m_node].raw.begin + 1;
    const std::vector<Json> members = object.children();
    if (members.empty())
        return text.insert(inside, member);
    const std::string indent = text.substr(inside, text.find_first_not_of(whitespace, inside) - inside);
    return text.insert(m_nodes[members.back().m_node].raw.end, "," + indent + member);
}

Json::Kind Json::kind() const {
    return exists() ? m_document->m_nodes[m_node].kind : Kind::Missing;
}

Json Json::operator[](std::string_view key) const {
    Json found;
    if (!isObject())
        return found;
    const auto& nodes = m_document->m_nodes;
    for (uint32_t child = m_node + 1; child < nodes[m_node].next; child = nodes[child].next) {
        if (const Json member(m_document, child); member.key() == key)
            found = member;
    }
    return found;
}

std::vector<Json> Json::children() const {
    std::vector<Json> children;
    if (!exists())
        return children;
    const auto& nodes = m_document->m_nodes;
    for (uint32_t child = m_node + 1; child < nodes[m_node].next; child = nodes[child].next)
        children.push_back({m_document, child});
    return children;
}

std::string_view Json::key() const {
    if (!exists())
        return {};
    const auto [begin, end] = m_document->m_nodes[m_node].key;
    return std::string_view(m_document->m_strings).substr(begin, end - begin);
}

std::string_view Json::string() const {
    if (!exists())
        return {};
    const auto& node = m_document->m_nodes[m_node];
    return std::string_view(m_document->m_strings).substr(node.key.end, node.stringEnd - node.key.end);
}

std::string_view Json::raw() const {
    if (!exists())
        return {};
    const auto [begin, end] = m_document->m_nodes[m_node].raw;
    return std::string_view(m_document->m_text).substr(begin, end - begin);
}

std::optional<bool> Json::boolean() const {
    return kind() == Kind::Bool ? std::optional(raw() == "true") : std::nullopt;
}

std::optional<double> Json::number() const {
    return kind() == Kind::Number ? parseNumber<double>(raw()) : std::nullopt;
}

std::optional<uint64_t> Json::count() const {
    return kind() == Kind::Number ? parseNumber<uint64_t>(raw()) : std::nullopt;
}

} // namespace ws
