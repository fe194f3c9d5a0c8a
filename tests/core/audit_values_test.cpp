#include "core/audit/deep_scan.h"
#include "core/audit/report.h"
#include "tests/support/audit_draft.h"

using namespace ws;
using namespace ws::test;

namespace {

struct ValueChange {
    std::function<void(CheckpointDraft&)> apply;
    QStringList outcomes;
    QString tower; ///< how the vision tower's line starts, if that matters
};

void rename(CheckpointDraft& draft, std::string_view from, std::string_view to) {
    for (RawTensor& tensor : draft.tensors) {
        if (const size_t at = tensor.name.find(from); at != std::string::npos)
            tensor.name.replace(at, from.size(), to);
    }
}

} // namespace

class AuditValuesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void againstAReference_data() {
        const float infinity = std::numeric_limits<float>::infinity();
        addRows<ValueChange>({
            {"as it should be",
             {[](CheckpointDraft&) {}, {}, "preserved: 4 of 4 tensors F32, identical to the reference"}},
            {"under older names",
             {[](CheckpointDraft& d) {
                  rename(d, "model.language_model.", "language_model.model.");
                  rename(d, "model.vision_tower.", "vision_tower.vision_model.");
                  rename(d, "model.multi", "multi");
                  rename(d, "lm_head", "language_model.lm_head");
              },
              {},
              "preserved: 4 of 4 tensors F32, identical"}},
            // 1.01 lies between these two in BF16, and nearer to the first.
            {"rounded",
             {[](CheckpointDraft& d) { d.replace("fc1", {4, 32}, 1.0078125F, "BF16"); },
              {},
              "preserved: 4 tensors (3 F32, 1 BF16), equal to the reference rounded"}},
            {"rounded the wrong way",
             {[](CheckpointDraft& d) { d.replace("fc1", {4, 32}, 1.015625F, "BF16"); }, {"error changed"}, "changed"}},
            {"one bit of a tower",
             {[](CheckpointDraft& d) { d.tensors.front().bytes[400] ^= 1; },
              {"error changed"},
              "changed: 4 of 4 tensors F32, 3 identical to the reference, 1 changed"}},
            {"a tower's shape",
             {[](CheckpointDraft& d) { d.replace("fc1", {8, 16}, 1.01F); }, {"error changed"}, "changed"}},
            {"infinity",
             {[=](CheckpointDraft& d) { d.replace("input_layernorm", {32}, infinity); }, {"error non_finite"}}},
            {"a tower that left the config too",
             {[](CheckpointDraft& d) {
                  d.remove("vision_tower");
                  d.config.remove("vision_config");
                  d.changeIgnored("vision_tower");
              },
              {"error lost"},
              "missing: 4 tensors absent"}},
            {"a norm",
             {[](CheckpointDraft& d) { d.replace("input_layernorm", {32}, 2); }, {"warning changed"}, "preserved"}},
            {"a scale", {[](CheckpointDraft& d) { d.replace("weight_scale", {4, 1}, 0.75); }, {"warning large_error"}}},
            {"a ruinous scale",
             {[](CheckpointDraft& d) { d.replace("weight_scale", {4, 1}, 5); }, {"error large_error"}}},
            {"a width", {[](CheckpointDraft& d) { d.replace("embed_tokens", {4, 16}, 1); }, {"error changed"}}},
            {"a name that says nothing",
             {[](CheckpointDraft& d) { rename(d, "mlp.fc1", "mlp.odd"); },
              {"warning not_compared"},
              "not_compared: 4 of 4 tensors F32, 2 identical to the reference, 2 not compared"}},
        });
    }

    void againstAReference() {
        QFETCH(const ValueChange, row);
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        row.apply(draft);
        const Audit audit = auditAgainst(draft.write(box), CheckpointDraft::source().write(box, "source"));
        QVERIFY2(outcomesOf(audit) == row.outcomes, qPrintable(wordsOf(audit).join('\n')));
        QVERIFY2(familyIn(audit, Family::VisionTower).startsWith(row.tower),
                 qPrintable(familyIn(audit, Family::VisionTower)));
        if (row.outcomes.isEmpty())
            QCOMPARE(familyIn(audit, Family::LanguageModel), "quantized: 4 of 4 tensors INT8, relative RMSE 0.99%");
    }

    void whatIsNotReadIsNotPreserved() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.tensors.front().bytes[400] ^= 1;
        const CheckpointPtr checkpoint = checkpointAt(draft.write(box));
        const auto isRead = [&](const TensorPair& pair) {
            return checkpoint->identities[pair.position].family != Family::VisionTower;
        };
        const CheckpointPtr source = checkpointAt(CheckpointDraft::source().write(box, "source"));
        const Audit audit =
            judge(checkpoint, {}, {std::make_shared<ReferenceCheck>(checkAgainst(*checkpoint, source, {}, isRead))});
        QCOMPARE(outcomesOf(audit), QStringList{"warning not_compared"});
        QCOMPARE(familyIn(audit, Family::VisionTower), "not_compared: 4 of 4 tensors F32, 4 not compared");
        VERIFY_SAYS(familyIn(audit, Family::Projector), "identical to the reference");
    }

    void aGgufAndItsProjectorAgainstTheirSource() {
        const Sandbox box;
        CheckpointDraft source = CheckpointDraft::source();
        source.remove("language_model.layers");
        source.config.remove("text_config");
        const QString reference = source.write(box, "source");
        const auto matrices = [](const std::vector<std::string>& modules) {
            CheckpointDraft draft;
            draft.addMatrices("", modules);
            return draft.tensors;
        };
        const QString model = box.gguf("m.gguf", matrices({"token_embd", "output"}),
                                       architectureKeys("llama", {{"embedding_length", 4}}));
        VERIFY_SAYS(wordsOf(auditAgainst(model, reference)), "Vision tower: missing", "mmproj");

        const QString projector = box.gguf(
            "mmproj-m.gguf", matrices({"v.blk.0.attn_q", "v.blk.0.ffn_up", "v.blk.1.attn_q", "v.blk.1.ffn_up", "mm.1"}),
            {textKey("general.architecture", "clip"), textKey("clip.projector_type", "idefics3")});
        for (const QString& path : {model, projector}) {
            const Audit audit = auditAgainst(path, reference);
            QCOMPARE(familyIn(audit, Family::VisionTower), "preserved: 4 of 4 tensors F32, identical to the reference");
            QCOMPARE(familyIn(audit, Family::Projector), "preserved: 1 tensor F32, identical to the reference");
            QCOMPARE(outcomesOf(audit), QStringList());
        }
        QCOMPARE(outcomesOf(auditAgainst(model, model)), QStringList{"warning reference"});
    }

    void aQuantizedTowerIsOnlyCalledIdenticalWhereItIs() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.quantize("vision_tower");
        const QString reference = draft.write(box, "source");
        draft.tensors.front().bytes[0] = 3;
        VERIFY_SAYS(familyIn(auditAgainst(draft.write(box), reference), Family::VisionTower),
                    ", 3 identical to the reference");
    }

    void theDeepScan_data() {
        const float infinity = std::numeric_limits<float>::infinity();
        addRows<ValueChange>({
            {"nothing", {[](CheckpointDraft&) {}, {}}},
            {"NaN",
             {[](CheckpointDraft& d) { d.tensors.front().bytes.replace(508, 4, littleEndian(std::nanf(""))); },
              {"error non_finite"}}},
            {"infinity", {[=](CheckpointDraft& d) { d.replace("lm_head", {4, 32}, -infinity); }, {"error non_finite"}}},
            {"zeros", {[](CheckpointDraft& d) { d.replace("lm_head", {4, 32}, 0); }, {"warning all_zero"}}},
            {"zeros in a tower", {[](CheckpointDraft& d) { d.replace("fc1", {4, 32}, 0); }, {"error all_zero"}}},
            {"one zero scale",
             {[](CheckpointDraft& d) { d.tensors.back().bytes.replace(0, 4, 4, 0); }, {"warning bad_scale"}}},
            {"only zero scales",
             {[](CheckpointDraft& d) { d.replace("weight_scale", {4, 1}, 0); },
              {"error bad_scale", "warning all_zero"}}},
            {"an infinite scale",
             {[=](CheckpointDraft& d) { d.replace("weight_scale", {4, 1}, infinity); },
              {"error non_finite", "error bad_scale"}}},
            {"an open clamp",
             {[=](CheckpointDraft& d) {
                  d.tensors.push_back(filled("model.vision_tower.encoder.layers.0.mlp.fc1.input_max", {}, infinity));
              },
              {}}},
        });
    }

    void theDeepScan() {
        QFETCH(const ValueChange, row);
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        row.apply(draft);
        const CheckpointPtr checkpoint = checkpointAt(draft.write(box));
        QCOMPARE(outcomesOf(judge(checkpoint, {})), QStringList());
        QCOMPARE(outcomesOf(judge(checkpoint, {},
                                  {.scan = std::make_shared<std::vector<Finding>>(deepScan(*checkpoint, {}))})),
                 row.outcomes);
    }

    void reportsKeepAFilesTextAsText() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.changeIgnored({}, "<script>|x");
        const std::vector audits{judge(checkpointAt(draft.write(box)), {})};
        const QString html = QString::fromStdString(reportText(audits, ReportFormat::Html));
        VERIFY_SAYS(html, "&lt;script&gt;|x", "Passed with 1 warning", "<svg", "ffn_up");
        QVERIFY(!html.contains("<script") && !html.contains("http") && !html.contains(box.path()));
        VERIFY_SAYS(QString::fromStdString(reportText(audits, ReportFormat::Markdown)), R"(\<script\>\|x)",
                    "| Vision tower | Preserved | 4 of 4 tensors F32 |", "INT8, W8A16, weight-only");
        for (const ReportFormat format : {ReportFormat::Markdown, ReportFormat::Html, ReportFormat::Json})
            QVERIFY(isReport(reportText(audits, format)));
    }

    void reportsKeepNamesAsText_data() {
        addRows<QString>({{"a tensor", "tensor"}, {"a setting", "setting"}, {"the folder", "folder"}});
    }

    void reportsKeepNamesAsText() {
        QFETCH(QString, row);
        const QString name = "<b>x|[a](b)\x1B[2J";
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        if (row == "tensor") {
            draft.addMatrices("model.vision_tower.encoder.layers.0.", {R"(<b>x|[a](b)\u001B[2J)"});
            draft.quantize("<b>x");
        } else if (row == "setting") {
            draft.set("quantization_config", "format", name);
        }
        const std::vector audits{judge(checkpointAt(draft.write(box, row == "folder" ? name : "m")), {})};
        const QString html = QString::fromStdString(reportText(audits, ReportFormat::Html));
        const QString markdown = QString::fromStdString(reportText(audits, ReportFormat::Markdown));
        VERIFY_SAYS(html, "&lt;b&gt;x|[a](b)");
        VERIFY_SAYS(markdown, R"(\<b\>x\|\[a\](b))");
        for (const QString& line : (html + markdown).split('\n'))
            QVERIFY2(!line.contains("<b>x") && !hasControls(line), qPrintable(displayText(line.toStdString())));
    }
};

WEIGHTSMITH_TEST(AuditValuesTest)
#include "audit_values_test.moc"
