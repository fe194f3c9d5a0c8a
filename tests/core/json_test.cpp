#include "core/base/json_writer.h"
#include "tests/support/checks.h"

#include <QJsonArray>

#include <cmath>

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

class JsonTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsWhatPythonWrites();
    void refusesWhatIsNoJson_data();
    void refusesWhatIsNoJson();
    void setsOneMember_data();
    void setsOneMember();
    void writesValidJsonFromAnything();
};

void JsonTest::readsWhatPythonWrites() {
    const JsonPtr document = JsonDocument::parse(
        "\xEF\xBB\xBF"s + R"({"big": 18446744073709551615, "twice": 1, "text": "a\u0000\n\ud83d\ude00", "twice": 2.5e0,
                              "odd": [NaN, -Infinity, null, true, {}], "": {"in": -1}})");
    const Json root = document->root();
    QCOMPARE(root.children().size(), 6);
    QCOMPARE(root["big"].count(), UINT64_MAX);
    QCOMPARE(root["twice"].number(), 2.5);
    QVERIFY(!root["twice"].count() && !root[""]["in"].count());
    QCOMPARE(root["text"].string(), "a\0\n😀"s);
    QCOMPARE(root["odd"].raw(), "[NaN, -Infinity, null, true, {}]");
    const std::vector<Json> odd = root["odd"].children();
    QVERIFY(std::isnan(odd.at(0).number().value_or(0)));
    QCOMPARE(odd.at(1).number(), -HUGE_VAL);
    QCOMPARE(odd.at(2).kind(), Json::Kind::Null);
    QCOMPARE(odd.at(3).boolean(), true);
    QVERIFY(!root["in"].exists() && !root["absent"]["deeper"].exists());
}

void JsonTest::refusesWhatIsNoJson_data() {
    addRows<std::string>({{"empty", ""},
                          {"cut", "{\"a\": [1,"},
                          {"a trailing comma", "[1,]"},
                          {"two roots", "{} {}"},
                          {"a NUL", "{}\0x"s},
                          {"UTF-16", "\xFF\xFE{\0}\0"s},
                          {"single quotes", "{'a': 1}"},
                          {"too deep", std::string(65, '[') + std::string(65, ']')}});
}

void JsonTest::refusesWhatIsNoJson() {
    QFETCH(std::string, row);
    QVERIFY_THROWS_EXCEPTION(Error, JsonDocument::parse(row));
}

void JsonTest::setsOneMember_data() {
    addRows<QStringList>({
        {"a scalar", {R"({ "a":1.50 , "k" : "x,\"" , "z":2})", R"({ "a":1.50 , "k" : 7 , "z":2})"}},
        {"a container", {R"({"k":[{"k":[]}, 1 ],"z":{}})", R"({"k":7,"z":{}})"}},
        {"an escaped key", {R"({"\u006b":null})", R"({"\u006b":7})"}},
        {"the last of two", {R"({"k":1,"k":-Infinity})", R"({"k":1,"k":7})"}},
        {"not a nested one", {R"({"a":{"k":1}})", R"({"a":{"k":1},"k": 7})"}},
        {"into an empty object", {"{}\n", "{\"k\": 7}\n"}},
        {"with the file's line ends", {"{\r\n\t\"a\": []\r\n}", "{\r\n\t\"a\": [],\r\n\t\"k\": 7\r\n}"}},
    });
}

void JsonTest::setsOneMember() {
    QFETCH(QStringList, row);
    const JsonPtr document = JsonDocument::parse(row.front().toStdString());
    QCOMPARE(QString::fromStdString(document->withMember(document->root(), "k", "7")), row.back());
}

void JsonTest::writesValidJsonFromAnything() {
    JsonWriter json;
    json.beginObject().key("\xFF\"").beginArray().string(std::string_view("a\0\n", 3));
    json.number(NAN).number(-HUGE_VAL).number(0.1).endArray().endObject();
    QCOMPARE(jsonOf(json.text()).value("\\xFF\""),
             QJsonArray({QString::fromLatin1("a\0\n", 3), "NaN", "-Infinity", 0.1}));
}

WEIGHTSMITH_TEST(JsonTest)
#include "json_test.moc"
