#include "core/base/json_writer.h"

#include "core/base/text.h"

#include <QLocale>

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

namespace ws {

struct JsonWriter::Output {
    rapidjson::StringBuffer buffer;
    rapidjson::Writer<rapidjson::StringBuffer> writer{buffer};
};

JsonWriter::JsonWriter() : m_output(std::make_unique<Output>()) {}

JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::beginObject() {
    m_output->writer.StartObject();
    return *this;
}

JsonWriter& JsonWriter::endObject() {
    m_output->writer.EndObject();
    return *this;
}

JsonWriter& JsonWriter::beginArray() {
    m_output->writer.StartArray();
    return *this;
}

JsonWriter& JsonWriter::endArray() {
    m_output->writer.EndArray();
    return *this;
}

JsonWriter& JsonWriter::string(std::string_view bytes) {
    const std::string text = validUtf8(bytes);
    m_output->writer.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
    return *this;
}

JsonWriter& JsonWriter::strings(const QStringList& texts) {
    beginArray();
    for (const QString& text : texts)
        string(text);
    return endArray();
}

JsonWriter& JsonWriter::counts(std::span<const uint64_t> values) {
    beginArray();
    for (const uint64_t value : values)
        count(value);
    return endArray();
}

JsonWriter& JsonWriter::number(double value) {
    if (std::isnan(value))
        return string("NaN");
    if (std::isinf(value))
        return string(value > 0 ? "Infinity" : "-Infinity");
    return raw(QByteArray::number(value, 'g', QLocale::FloatingPointShortest).toStdString());
}

JsonWriter& JsonWriter::raw(std::string_view json) {
    m_output->writer.RawValue(json.data(), json.size(), rapidjson::kNumberType);
    return *this;
}

std::string JsonWriter::text() const {
    return {m_output->buffer.GetString(), m_output->buffer.GetSize()};
}

std::string jsonString(std::string_view bytes) {
    return JsonWriter().string(bytes).text();
}

} // namespace ws
