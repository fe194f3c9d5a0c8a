#include "core/audit/audit.h"
#include "core/export/operation_log.h"
#include "core/formats/open.h"
#include "core/net/hub.h"
#include "tests/support/checks.h"
#include "tests/support/web_server.h"

#include <QFile>

#include <ranges>

using namespace ws;
using namespace ws::test;

namespace {

using Request = WebServer::Request;
using Served = WebServer::Answer;

/// 8 MiB that differ everywhere, so that no misplaced range can pass.
const RawTensor& largeHead() {
    static const RawTensor head = ramp("lm_head.weight", {2048, 1024});
    return head;
}

qsizetype countOf(const WebServer& server, const QString& piece) {
    return std::ranges::count_if(server.requests(),
                                 [&](const Request& request) { return request.target.contains(piece); });
}

} // namespace

class RemoteTest : public QObject {
    Q_OBJECT

    Sandbox m_box;
    std::unique_ptr<WebServer> m_server;
    std::unique_ptr<HubSettings> m_settings;
    int m_outputs = 0;

    QString voiceUrl() {
        m_server->put("/voice.safetensors", safetensorsBytes({largeHead()}));
        return m_server->url("/voice.safetensors");
    }

    /// The stored bytes of the head, by way of an export.
    std::string fetchedHead(const Model& model, const std::stop_token& stop = {}) {
        const QString path = m_box.path(QString("out%1.safetensors").arg(++m_outputs));
        runExport(planExport(model, path, {.tensors = {"lm_head.weight"}}), {.stop = stop, .mayDownload = true});
        return storedOf(opened(path), "lm_head.weight");
    }

    void putRepository() {
        RawTensor layer = largeHead();
        layer.name = "model.layers.0.mlp.up_proj.weight";
        const QString folder = m_box.shardedFolder(
            "repo", R"({"model_type": "llama"})",
            {{ramp("model.embed_tokens.weight", {4, 4}), layer}, {ramp("model.norm.weight", {4}), largeHead()}});
        m_box.write("repo/tokenizer.json", R"({"model": {"vocab": {"a": 0}}})" + std::string(5 << 20, ' '));
        m_server->putRepository("org/name", folder);
    }

private Q_SLOTS:
    void init() {
        QTest::failOnWarning(QRegularExpression("."));
        m_server = std::make_unique<WebServer>();
        m_settings = std::make_unique<HubSettings>(*m_server);
    }

    void cleanup() {
        m_settings.reset();
        m_server.reset();
    }

    void addressesAreReadAsTheHubWritesThem() {
        const auto partsOf = [](const char* text) {
            const auto address = net::HubAddress::parse(text);
            return address ? address->root() + " | " + address->entry : "plain";
        };
        QCOMPARE(partsOf("hf://org/name"), "hf://org/name | ");
        QCOMPARE(partsOf("hf://org/name@v1.0/sub/a b.gguf"), "hf://org/name@v1.0 | sub/a b.gguf");
        QCOMPARE(partsOf("hf://org/name@refs/pr/7/x"), "hf://org/name@refs%2Fpr%2F7 | x");
        QCOMPARE(partsOf("hf://datasets/org/name/"), "hf://datasets/org/name | ");
        QCOMPARE(partsOf("https://huggingface.co/org/name?library=transformers"), "hf://org/name | ");
        QCOMPARE(partsOf("https://hf.co/gpt2/tree/main"), "hf://gpt2 | ");
        QCOMPARE(partsOf("https://huggingface.co/org/name/resolve/a%2Fb/x%20y.gguf?download=true"),
                 "hf://org/name@a%2Fb | x y.gguf");
        QCOMPARE(partsOf("https://huggingface.co/org/name?show_file_info=m.gguf"), "hf://org/name | m.gguf");
        QCOMPARE(partsOf("https://huggingface.co.example/org/name"), "plain");
        VERIFY_SAYS(errorOf([] { net::HubAddress::parse("hf://../x"); }), "hf://org/name");
        VERIFY_SAYS(refusalOf("ftp://127.0.0.1/x.gguf"), "http://, https:// and hf://");
    }

    void aRepositoryIsAuditedFromHeadersAndGivesUpOneTensor() {
        putRepository();
        const auto model = openedShared("hf://org/name");
        QCOMPARE(namesOf(*model), namesOf(opened(m_box.path("repo"))));
        QCOMPARE(model->name + problemsOf(*model), "name");
        std::array<float, 1> value{};
        QVERIFY(!judge(loadCheckpoint(model, nullptr), {}).families.empty());
        VERIFY_SAYS(errorOf([&] { model->find("lm_head.weight")->data.readValues(1 << 20, value); }), "8.00 MiB",
                    "not downloaded");
        QCOMPARE(valuesOf(*model, "model.norm.weight"), sequence(4));
        QVERIFY(m_server->bytesSent() < 100'000);

        // The branch moves on, and the model stays what was opened.
        m_server->put("/api/models/org/name/revision/main", R"({"sha": "later"})");
        QVERIFY(fetchedHead(*model) == largeHead().bytes && fetchedHead(*model) == largeHead().bytes);
        QVERIFY(m_server->bytesSent() < largeHead().bytes.size() + 100'000);
        QCOMPARE(countOf(*m_server, "00002-of"), 2);
        QCOMPARE(countOf(*m_server, "/resolve/c0ffee/"), countOf(*m_server, "/resolve/"));
    }

    void aSplitGgufWithALongHeaderTakesFewRequests() {
        GgufKeys first = splitKeys(0, 2, 2);
        first.push_back(tokensKey(std::vector<std::string>(300'000, "token")));
        m_server->put("/m-00001-of-00002.gguf", ggufBytes({ramp("filler", {2048, 1024})}, first));
        m_server->put("/m-00002-of-00002.gguf", ggufBytes({largeHead()}, splitKeys(1, 2, 2)));
        QVERIFY(fetchedHead(opened(m_server->url("/m-00001-of-00002.gguf"))) == largeHead().bytes);
        QVERIFY(m_server->bytesSent() <= largeHead().bytes.size() + 300'000 * 13 + (4 << 20));
        QVERIFY(m_server->requests().size() <= 16);
    }

    void tensorsSideBySideAreOneRequest() {
        RawTensors tensors;
        for (int index = 0; index < 40; ++index)
            tensors.push_back(ramp("t" + std::to_string(index), {10'001}, static_cast<float>(index)));
        m_server->put("/pack.gguf", ggufBytes(tensors));
        const Model model = opened(m_server->url("/pack.gguf"));
        const qsizetype before = countOf(*m_server, "pack");
        runExport(planExport(model, m_box.path("pack.gguf")), {.mayDownload = true});
        QCOMPARE(countOf(*m_server, "pack"), before + 1);
        QVERIFY(m_box.read("pack.gguf") == ggufBytes(tensors));
    }

    void theTokenGoesOnlyToTheHubAndIntoNoFile() {
        WebServer store;
        putRepository();
        store.putRepository("org/name", m_box.path("repo"));
        int signature = 0;
        m_server->setFault([&](const Request& request, Served& answer) {
            if (request.path.endsWith(".safetensors"))
                answer = {302, {{"Location", store.url(request.path + "?signed=%1").arg(++signature).toLatin1()}}};
        });
        m_settings->set("HF_HOME", m_box.path("home").toLocal8Bit());
        m_box.write("home/token", "hf_saved\r\n");
        const Model model = opened("https://huggingface.co/org/name/blob/main/model-00002-of-00002.safetensors");
        QCOMPARE(signature, 2);
        // The first two signatures expire.
        store.setFault([](const Request& request, Served& answer) {
            answer = request.target.endsWith("=3") ? answer : Served{403};
        });
        QVERIFY(fetchedHead(model) == largeHead().bytes);
        for (const Request& request : m_server->requests())
            QCOMPARE(request.headers["authorization"], "Bearer hf_saved");

        store.setFault({});
        m_settings->set("HF_TOKEN", " hf_variable ");
        opened("hf://org/name");
        QCOMPARE(m_server->requests().back().headers["authorization"], "Bearer hf_variable");
        store.put("/v.safetensors", safetensorsBytes({largeHead()}));
        fetchedHead(opened(store.url("/v.safetensors?secret=hf_query")));
        QVERIFY(store.requests().back().target.endsWith("hf_query"));
        for (const Request& request : store.requests())
            QVERIFY(!request.headers.contains("authorization"));
        QFile log(operationLogPath());
        QVERIFY(log.open(QIODevice::ReadOnly) && !log.readAll().contains("hf_"));
        QVERIFY(!m_box.read(QString("out%1.safetensors").arg(m_outputs)).contains("hf_"));
    }

    void everyPageOfAListingIsReadAndTheTokenStaysAtHome() {
        WebServer elsewhere;
        putRepository();
        m_box.safetensors("pages/last.safetensors", {ramp("a", {1})});
        elsewhere.put("/third", "[{\"type\": \"file\", \"path\": \"last.safetensors\"}]");
        m_server->put("/org/name/resolve/c0ffee/last.safetensors", m_box.read("pages/last.safetensors"));
        m_settings->set("HF_TOKEN", "hf_variable");
        QByteArray third = elsewhere.url("/third").toLatin1();
        m_server->setFault([&](const Request& request, Served& answer) {
            if (request.target.contains("cursor"))
                answer = {200, {{"Link", "<?first>; rel=\"prev\", <" + third + ">; rel=next"}}, "[]"};
            else if (request.target.contains("/tree/c0ffee?recursive=true"))
                answer.headers["Link"] = "<?cursor=a%3D,b>; rel=\"next\"";
        });
        QCOMPARE(namesOf(opened("hf://org/name/last.safetensors")), {"a"});
        QCOMPARE(countOf(*m_server, "cursor=a%3D,b"), 1);
        QVERIFY(!elsewhere.requests().at(0).headers.contains("authorization"));
        for (const Request& request : m_server->requests())
            QCOMPARE(request.headers["authorization"], "Bearer hf_variable");

        third = "?cursor=again";
        VERIFY_SAYS(refusalOf("hf://org/name"), "circle");
        third = "file:///absent";
        VERIFY_SAYS(refusalOf("hf://org/name"), "not safe to follow");
        third = "/absent";
        VERIFY_SAYS(refusalOf("hf://org/name"), "HTTP 404");
    }

    void aMirrorWithoutATreeStillServes() {
        putRepository();
        m_server->setFault([](const Request& request, Served& answer) {
            answer = request.path.contains("/tree/") ? Served{404} : answer;
        });
        QCOMPARE(namesOf(opened("hf://org/name")), namesOf(opened(m_box.path("repo"))));
    }

    void theHubsSettingsAreExpandedAsInPython() {
        m_settings->set("HOME", m_box.path("user").toLocal8Bit());
        m_settings->set("HUB_PART", "part");
        m_settings->set("HUB_UNSET", {});
        const auto tokenBy = [&](const char* variable, const char* value, const QString& file) {
            m_box.write("user/" + file, file.toStdString());
            m_settings->set(variable, value);
            return QString(net::hubToken()) == file;
        };
        m_settings->set("HF_HOME", {});
        QVERIFY(tokenBy("XDG_CACHE_HOME", "$HOME/cache", "cache/huggingface/token"));
        QVERIFY(tokenBy("HF_HOME", "~", "token"));
        QVERIFY(tokenBy("HF_HOME", "~/${HUB_PART}s/$HUB_PART-$HUB_UNSET", "parts/part-$HUB_UNSET/token"));
        QVERIFY(tokenBy("HF_TOKEN_PATH", "${HOME}/saved", "saved"));
        m_settings->set("TRANSFORMERS_OFFLINE", "1");
        QVERIFY(net::isHubOffline());
        m_settings->set("HF_HUB_OFFLINE", "0");
        QVERIFY(!net::isHubOffline());
    }

    void aPlainServersFolderBringsWhatLoadersKnow() {
        m_server->put("/files/plain/m/model.safetensors", safetensorsBytes({ramp("a", {1})}));
        const QStringList names{"chat_template.jinja", "config.json", "preprocessor_config.json", "tokenizer.model"};
        for (const QString& name : names)
            m_server->put("/files/plain/m/" + name, "{}");
        const ExportPlan plan = planExport(opened(m_server->url("/files/plain/m/")), m_box.path("plain"));
        VERIFY_SAYS(plan.notices, "does not list its files");
        runExport(plan, {.mayDownload = true});
        QStringList written = m_box.entries("plain");
        written.removeAll("model.safetensors");
        QCOMPARE(written, names);

        // Of a server that answers every name, only what can be recognised is believed.
        m_server->setFault([](const Request&, Served& answer) {
            answer = answer.status == 404 ? Served{200, {}, "Not here"} : answer;
        });
        QCOMPARE(opened(m_server->url("/files/plain/m/")).companions.size(), 2);
    }

    void aDroppedConnectionGoesOnWhereItStopped() {
        const Model model = opened(voiceUrl());
        const size_t opening = m_server->requests().size();
        constexpr size_t sent = 2'900'001;
        m_server->setFault([](const Request&, Served& answer) { answer.sent = sent; });
        QVERIFY(fetchedHead(model) == largeHead().bytes);

        QByteArrayList ranges;
        for (const Request& request : m_server->requests() | std::views::drop(opening))
            ranges << request.headers["range"];
        const size_t end = safetensorsBytes({largeHead()}).size();
        for (size_t first = end - largeHead().bytes.size(); first < end; first += sent) {
            // Qt may repeat a request that broke off, and hangs up on the repeat before it reads any of it.
            const qsizetype times = ranges.removeAll(QString("bytes=%1-%2").arg(first).arg(end - 1).toLatin1());
            QVERIFY(times == 1 || (times == 2 && first + sent < end));
        }
        QCOMPARE(ranges, QByteArrayList());
    }

    void aBusyServerIsAskedAgainButNotForEver() {
        QList<Served> refusals{{503}, {429, {{"RateLimit", "\"resolvers\";r=0;t=0"}}}, {502, {{"Retry-After", "0"}}}};
        m_server->setFault(
            [&](const Request&, Served& answer) { answer = refusals.isEmpty() ? answer : refusals.takeFirst(); });
        const Model model = opened(voiceUrl());
        QVERIFY(refusals.isEmpty());
        m_server->setFault([](const Request&, Served& answer) { answer = {500, {{"Retry-After", "0"}}}; });
        VERIFY_SAYS(errorOf([&] { fetchedHead(model); }), "keeps failing", "HTTP 500");
        m_server->setFault([](const Request&, Served& answer) { answer = {429, {{"Retry-After", "3600"}}}; });
        VERIFY_SAYS(errorOf([&] { fetchedHead(model); }), "limits requests");
        m_server->setFault({});
        QVERIFY(fetchedHead(model) == largeHead().bytes);
    }

    void aFileThatChangesMeanwhileIsNoticed() {
        const Model model = opened(voiceUrl());
        m_server->put("/voice.safetensors", safetensorsBytes({ramp("lm_head.weight", {2048, 1024}, 1)}));
        VERIFY_SAYS(errorOf([&] { fetchedHead(model); }), "has changed on the server");
        VERIFY_SAYS(errorOf([&] { model.verifyUnchanged(); }), "has changed on the server");
        QVERIFY(!m_box.entries().contains(QString("out%1.safetensors").arg(m_outputs)));
    }

    void aCancelStopsAStalledDownloadWhichLaterGoesOn() {
        const Model model = opened(voiceUrl());
        std::stop_source stop;
        m_server->setFault([&](const Request&, Served& answer) {
            answer.sent = 1000;
            answer.hangs = true;
            stop.request_stop();
        });
        VERIFY_SAYS(errorOf([&] { fetchedHead(model, stop.get_token()); }), "Cancelled");
        m_server->setFault({});
        QVERIFY(fetchedHead(model) == largeHead().bytes);
    }

    void aFailedExportOfEverythingLeavesNoDebtToOneTensor() {
        m_server->put("/m.gguf", ggufBytes({ramp("first", {2048, 1024}), largeHead(), ramp("last", {2048, 1024})}));
        const Model model = opened(m_server->url("/m.gguf"));
        m_server->setFault([](const Request&, Served& answer) { answer = {403}; });
        VERIFY_SAYS(errorOf([&] { runExport(planExport(model, m_box.path("all.gguf")), {.mayDownload = true}); }),
                    "denies");
        m_server->setFault({});
        QVERIFY(fetchedHead(model) == largeHead().bytes);
        QVERIFY(m_server->bytesSent() < largeHead().bytes.size() + 100'000);
    }

    void eachRefusalNamesItsCause_data() {
        using Row = std::tuple<QString, Served, QString>;
        const Served whole{200, {}, QByteArray(1 << 20, 'x')};
        addRows<Row>({
            {"missing", {"/api/", {401, {{"X-Error-Code", "RepoNotFound"}}}, "org/name does not exist, or is private"}},
            {"revision", {"/api/", {404, {{"X-Error-Code", "RevisionNotFound"}}}, "no such revision"}},
            {"no hub", {"/api/", {200, {}, "<html>"}, "does not answer as the Hub does"}},
            {"gated", {"/resolve/", {403, {{"X-Error-Code", "GatedRepo"}}}, "org/name is gated. Accept its terms"}},
            {"one shard denied", {"00002-of", {403}, "denies access"}},
            {"config unreachable", {"config.json", {500, {{"Retry-After", "0"}}}, "keeps failing"}},
            {"no ranges", {"00001-of", whole, "ignores range requests"}},
            {"another range", {"00001-of", {206, {{"Content-Range", "bytes 1-3/9"}}, "abc"}, "another range"}},
            {"compressed", {"00001-of", {206, {{"Content-Encoding", "br"}}, "abc"}, "compresses"}},
            {"a page", {"00001-of", {200, {{"Content-Type", "text/html"}}, "<html>"}, "web page"}},
            {"a loop", {"00001-of", {307, {{"Location", "?again"}}}, "redirects more than"}},
            {"to a file", {"00001-of", {302, {{"Location", "file:///absent"}}}, "not safe to follow"}},
        });
    }

    void eachRefusalNamesItsCause() {
        using Row = std::tuple<QString, Served, QString>;
        QFETCH(Row, row);
        m_server->putRepository("org/name", m_box.shardedFolder("small", "{}", {{ramp("a", {1})}, {ramp("b", {1})}}));
        m_server->setFault([&](const Request& request, Served& answer) {
            answer = request.path.contains(std::get<0>(row)) ? std::get<1>(row) : answer;
        });
        VERIFY_SAYS(refusalOf("hf://org/name"), std::get<2>(row));
    }

    void whatIsNotThereIsNamed() {
        putRepository();
        m_server->put("/empty.gguf", "");
        VERIFY_SAYS(refusalOf("hf://org/name/other.gguf"), "no file or folder named other.gguf");
        VERIFY_SAYS(refusalOf(m_server->url("/absent.gguf")), "does not exist on the server");
        VERIFY_SAYS(refusalOf(m_server->url("/empty.gguf")), "is empty");
        m_settings->set("HF_HUB_OFFLINE", "1");
        VERIFY_SAYS(refusalOf("hf://org/name"), "HF_HUB_OFFLINE");
    }

    void aPlainServerGivesAFolderAndASidecar() {
        m_server->put("/files/m/model.safetensors", safetensorsBytes({ramp("a", {1})}));
        m_server->put("/files/m/config.json", R"({"model_type": "llama"})");
        QCOMPARE(factsOf(opened(m_server->url("/files/m/model.safetensors"))).architecture, "llama");
        m_server->put("/voice.json", R"({"type": "delta"})");
        QVERIFY(isDelta(opened(voiceUrl())));
    }

    void aProxyIsUsedUnlessTheHostIsExempt() {
        WebServer proxy;
        proxy.put("/voice.safetensors", safetensorsBytes({ramp("proxied", {1})}));
        m_settings->set("http_proxy", proxy.url().toLatin1());
        m_settings->set("no_proxy", "example.org");
        QCOMPARE(namesOf(opened(voiceUrl())), {"proxied"});
        m_settings->set("no_proxy", "example.org, 127.0.0.1");
        QCOMPARE(namesOf(opened(voiceUrl())), {"lm_head.weight"});
    }
};

WEIGHTSMITH_TEST(RemoteTest)
#include "remote_test.moc"
