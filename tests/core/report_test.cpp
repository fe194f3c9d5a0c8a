#include "core/audit/files_fingerprint.h"
#include "core/audit/report.h"
#include "tests/support/audit_draft.h"
#include "tests/support/web_server.h"

using namespace ws;
using namespace ws::test;

namespace {

QString reportOf(const Audit& audit, ReportFormat format) {
    return QString::fromStdString(reportText({&audit, 1}, format));
}

QJsonObject modelInReportOf(const Audit& audit) {
    return jsonOf(reportText({&audit, 1}, ReportFormat::Json))["models"].toArray().first().toObject();
}

Audit auditAgainst(const CheckpointPtr& checkpoint, const CheckpointPtr& reference) {
    return judge(checkpoint, {}, {std::make_shared<ReferenceCheck>(checkAgainst(*checkpoint, reference, {}))});
}

FilesFingerprint fingerprintAt(const QString& path) {
    return fingerprintOfFiles(*checkpointAt(path)).value_or(FilesFingerprint());
}

} // namespace

class ReportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aDamagedReferenceIsNamedWithoutItsPath() {
        const Sandbox box;
        const CheckpointDraft draft = CheckpointDraft::source();
        const QString reference = box.shardedFolder("reference", draft.configText(), {draft.tensors, {ramp("x", {2})}});
        box.write("reference/model-00002-of-00002.safetensors", "<html>Sign in to see this file</html>");
        const Audit audit = auditAgainst(checkpointAt(draft.write(box)), checkpointAt(reference));
        VERIFY_SAYS(wordsOf(audit), box.path());
        for (const ReportFormat format : {ReportFormat::Markdown, ReportFormat::Html}) {
            VERIFY_SAYS(reportOf(audit, format), "reference/model-00002-of-00002.safetensors");
            QVERIFY(!reportOf(audit, format).contains(fileNameOf(box.path())));
        }
    }

    void noPathIsPublished() {
        const Sandbox box;
        const auto pairIn = [&](const QString& folder) {
            return loadCheckpoint(
                openedShared(box.gguf(folder + "/m.gguf", {ramp("token_embd.weight", {2, 32})}, runnableKeys())),
                openedShared(box.gguf(folder + " eyes/p.gguf", {ramp("mm.0.weight", {32, 2})}, runnableKeys("clip"))));
        };
        const Audit audit = auditAgainst(pairIn("ann lee"), pairIn("ann lee/old"));
        for (const char* file :
             {"ann lee/m.gguf", "ann lee eyes/p.gguf", "ann lee/old/m.gguf", "ann lee/old eyes/p.gguf"})
            QCOMPARE(publishable(audit, msg("Cannot read %1.", box.path(file))),
                     msg("Cannot read %1.", fileNameOf(file)));
        QCOMPARE(publishable(audit, msg("Not in %1.", box.path("ann lee"))), "Not in its folder.");
        QCOMPARE(publishable(audit, "It links to “/home/ann/blobs/1f”."), "It links to “1f”.");
        QCOMPARE(publishable(audit, "unet/conv_in and re:.*/a/b"), "unet/conv_in and re:.*/a/b");
    }

    void aFingerprintFollowsTheFilesAndNotTheirPlace() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::source();
        const FilesFingerprint first = fingerprintAt(draft.write(box, "first"));
        QCOMPARE(first.text().size(), 33);
        QCOMPARE(fingerprintAt(draft.write(box, "copy")).text(), first.text());

        draft.replace("lm_head", {4, 32}, 2);
        const FilesFingerprint tuned = fingerprintAt(draft.write(box, "tuned"));
        QVERIFY(tuned.headers == first.headers && tuned.samples != first.samples);
        draft.config["image_token_index"] = 2;
        const FilesFingerprint set = fingerprintAt(draft.write(box, "set"));
        QVERIFY(set.headers != tuned.headers && set.samples == tuned.samples);
        draft.replace("lm_head", {32, 4}, 2);
        QVERIFY(fingerprintAt(draft.write(box, "turned")).headers != set.headers);
    }

    void aFingerprintReadsLittleOfAVastFile() {
        const Sandbox box;
        box.write("m.safetensors",
                  safetensorsWithHeader(
                      R"({"vast":{"dtype":"F32","shape":[274877906944],"data_offsets":[0,1099511627776]}})", ""));
        box.extend("m.safetensors", 1LL << 40);
        QCOMPARE(fingerprintAt(box.path("m.safetensors")).samples.size(), 16);
    }

    void aFingerprintDownloadsNothing() {
        const Sandbox box;
        const RawTensors tensors{filled("lm_head.weight", {2048, 1024}, 1)};
        WebServer server;
        const HubSettings settings(server);
        server.put("/m.safetensors", safetensorsBytes(tensors));
        const CheckpointPtr remote = checkpointAt(server.url("/m.safetensors"));
        const size_t requests = server.requests().size();
        QCOMPARE(fingerprintOfFiles(*remote).value_or(FilesFingerprint()).text(),
                 fingerprintAt(box.safetensors("m.safetensors", tensors)).headers);
        QCOMPARE(server.requests().size(), requests);
    }

    void reportsCarryTheirDateAndFingerprints() {
        const Sandbox box;
        const QString path = CheckpointDraft::quantized().write(box);
        const QString source = CheckpointDraft::source().write(box, "source");
        const Audit audit = auditAgainst(checkpointAt(path), checkpointAt(source));
        const QJsonObject json = modelInReportOf(audit);
        const QDate date = QDate::fromString(json["date"].toString(), Qt::ISODate);
        QVERIFY(date.isValid() && qAbs(date.daysTo(QDate::currentDate())) <= 1);
        QCOMPARE(json["fingerprint"]["headers"].toString(), fingerprintAt(path).headers);
        QCOMPARE(json["reference_fingerprint"]["samples"].toString(), fingerprintAt(source).samples);
        for (const ReportFormat format : {ReportFormat::Markdown, ReportFormat::Html})
            VERIFY_SAYS(reportOf(audit, format), "Audited on 2", "Fingerprint of m: " + fingerprintAt(path).text(),
                        "Fingerprint of source: " + fingerprintAt(source).text(), "no checksum");
        VERIFY_SAYS(reportOf(audit, ReportFormat::Html), R"(<svg class="diagram")", "Vision tower: Preserved.");
    }

    void pendingChangesHaveNoFingerprint() {
        const Sandbox box;
        Model model = opened(CheckpointDraft::source().write(box));
        model.pendingOperation = "edit";
        const Audit audit = judge(loadCheckpoint(std::make_shared<Model>(model)), {});
        QVERIFY(modelInReportOf(audit)["fingerprint"].isNull());
        QVERIFY(!reportOf(audit, ReportFormat::Markdown).contains("ingerprint"));
    }

    void factsThatDoNotApplyAreOnlyInJson() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::source();
        draft.set("text_config", "head_dim", 4);
        const Audit plain = judge(checkpointAt(draft.write(box)), {});
        for (const ReportFormat format : {ReportFormat::Markdown, ReportFormat::Html}) {
            for (const char* idle : {"Quantization config", "per_layer_config", "head_dim"})
                QVERIFY2(!reportOf(plain, format).contains(idle), idle);
        }
        QCOMPARE(modelInReportOf(plain)["recipe"].toObject(),
                 jsonOf(R"({"summary": "Not quantized", "facts": {"per_layer_config": "absent", "head_dim": "4"}})"));

        draft.set("text_config", "global_head_dim", 8);
        VERIFY_SAYS(reportOf(judge(checkpointAt(draft.write(box, "mixed")), {}), ReportFormat::Markdown),
                    "| per_layer_config | absent |", "| head_dim | 4 |");
    }
};

WEIGHTSMITH_TEST(ReportTest)
#include "report_test.moc"
