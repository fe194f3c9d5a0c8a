#pragma once

#include <QStringList>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace ws {

/// Writes compact JSON that is valid whatever it is given: stray bytes are spelled `\xNN`, and a number that JSON
/// cannot hold becomes the string "NaN", "Infinity" or "-Infinity".
class JsonWriter {
public:
    JsonWriter();
    ~JsonWriter();
    Q_DISABLE_COPY_MOVE(JsonWriter)

    JsonWriter& beginObject();
    JsonWriter& endObject();
    JsonWriter& beginArray();
    JsonWriter& endArray();
    JsonWriter& key(std::string_view name) { return string(name); }

    JsonWriter& string(std::string_view bytes);
    JsonWriter& string(const QString& text) { return string(std::string_view(text.toStdString())); }
    JsonWriter& string(const char* text) { return string(std::string_view(text)); }
    JsonWriter& strings(const QStringList& texts);
    JsonWriter& count(uint64_t value) { return raw(std::to_string(value)); }
    JsonWriter& counts(std::span<const uint64_t> values);
    JsonWriter& number(double value);
    JsonWriter& boolean(bool value) { return raw(value ? "true" : "false"); }

    /// A value that is JSON already.
    JsonWriter& raw(std::string_view json);

    std::string text() const;

private:
    struct Output;
    std::unique_ptr<Output> m_output;
};

/// The bytes as one JSON string, with its quotes.
std::string jsonString(std::string_view bytes);

} // namespace ws
