#include "core/audit/diagram/drawing.h"
#include "core/audit/report.h"
#include "tests/support/audit_draft.h"

#include <QXmlStreamReader>

using namespace ws;
using namespace ws::test;

namespace {

using diagram::Colouring;
using diagram::DiagramPtr;

const diagram::Style evenLetters{
    .widthOf = [](const QString& text, diagram::Lettering) { return 7.0 * static_cast<double>(text.size()); }};

DiagramPtr auditedDiagram(const QString& path, const QString& reference = {}) {
    const CheckpointPtr checkpoint = checkpointAt(path);
    Evidence evidence;
    if (!reference.isEmpty())
        evidence.referenceCheck =
            std::make_shared<ReferenceCheck>(checkAgainst(*checkpoint, checkpointAt(reference), {}));
    return std::make_shared<diagram::Diagram>(diagram::describe(judge(checkpoint, {}, evidence)));
}

DiagramPtr plainDiagram(const QString& path) {
    const Model model = opened(path);
    return std::make_shared<diagram::Diagram>(diagram::describe(model, takeInventory(model)));
}

/// "Layers 2", with the number of layers in each run.
QStringList blocksIn(const diagram::Diagram& drawn) {
    QStringList blocks;
    for (const diagram::Block& block : drawn.blocks) {
        blocks << block.title;
        for (const size_t count : block.layerCounts())
            blocks.back() += msg(" %1", count);
    }
    return blocks;
}

QRectF spotOf(const diagram::Drawing& drawing, const diagram::Part& part) {
    const auto spot = std::ranges::find(drawing.spots, part, &diagram::Spot::part);
    return spot == drawing.spots.end() ? QRectF() : spot->rect;
}

QList<QRectF> dashedIn(const diagram::Drawing& drawing) {
    QList<QRectF> rects;
    for (const diagram::Box& box : drawing.boxes | std::views::filter(&diagram::Box::isDashed))
        rects << box.rect;
    return rects;
}

RawTensors matricesNamed(const std::vector<std::string>& modules) {
    CheckpointDraft draft;
    draft.addMatrices("", modules);
    return draft.tensors;
}

/// Two towers, `layers` layers, and every other kind of block.
RawTensors everyKindOfBlock(int layers) {
    CheckpointDraft draft = CheckpointDraft::source();
    draft.remove("eh_proj");
    draft.addMatrices("", {"model.audio_tower.layers.0.fc1", "mtp.fc", "strange"});
    for (int layer = 2; layer < layers; ++layer)
        draft.addMatrices("model.language_model.layers." + std::to_string(layer), {".mlp.up_proj"});
    return draft.tensors;
}

} // namespace

class DiagramTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void blocksFollowTheFlow_data() {
        addRows<std::pair<RawTensors, QStringList>>({
            {"every kind",
             {everyKindOfBlock(4),
              {"Vision tower 2", "Audio tower 1", "Projector", "Embeddings", "Layers 4", "Head", "MTP", "Other"}}},
            {"a voice", {matricesNamed({"lm_head", "model.norm"}), {"Norms", "Head"}}},
            {"two runs in a tower",
             {matricesNamed({"vision_model.global_transformer.layers.0.mlp.fc1",
                             "vision_model.transformer.layers.0.mlp.fc1", "vision_model.transformer.layers.1.mlp.fc1"}),
              {"Vision tower 2 1"}}},
            {"a diffusion model",
             {matricesNamed({"double_blocks.0.img_mod.lin", "double_blocks.0.img_attn.norm.key_norm",
                             "double_blocks.1.img_mod.lin", "single_blocks.0.linear1", "img_in"}),
              {"double_blocks 2", "img_in", "single_blocks 1"}}},
            {"nothing", {{}, {}}},
        });
    }

    void blocksFollowTheFlow() {
        using Row = std::pair<RawTensors, QStringList>;
        QFETCH(Row, row);
        const Sandbox box;
        const DiagramPtr drawn = plainDiagram(box.safetensors("m.safetensors", row.first));
        QCOMPARE(blocksIn(*drawn), row.second);
        std::multiset<size_t> listed;
        for (size_t block = 0; block < drawn->blocks.size(); ++block)
            std::ranges::copy(diagram::contentsOf(*drawn, {block}).tensors, std::inserter(listed, listed.end()));
        QVERIFY(std::ranges::equal(listed, std::views::iota(size_t{0}, row.first.size())));
    }

    void aTiedHeadListsTheEmbeddings() {
        const Sandbox box;
        const DiagramPtr drawn =
            plainDiagram(box.gguf("m.gguf", matricesNamed({"token_embd", "blk.0.ffn_up"}), architectureKeys("llama")));
        QCOMPARE(diagram::summaryOf(*drawn, Colouring::ByType),
                 "Embeddings: F32. Layers: F32. Head: Tied to the embeddings.");
        QCOMPARE(diagram::contentsOf(*drawn, {2}).tensors, std::vector<size_t>{0});
        QCOMPARE(drawn->blocks[2].totals.parameters(), 0U);
    }

    void aMissingTowerIsDashedInItsPlace() {
        const Sandbox box;
        CheckpointDraft blind = CheckpointDraft::source();
        blind.remove("vision_tower");
        const QString source = CheckpointDraft::source().write(box, "source");
        const std::vector row{auditedDiagram(blind.write(box)), auditedDiagram(source)};
        QCOMPARE(blocksIn(*row[0]), blocksIn(*row[1]));
        VERIFY_SAYS(diagram::summaryOf(*row[0], Colouring::ByStatus), "Vision tower: Missing. Projector: Preserved.");
        QCOMPARE(row[0]->blocks[0].verdict, Verdict::Fail);
        for (const double width : {320, 480, 1000}) {
            const diagram::Drawing left = diagram::draw(row, 0, width, evenLetters);
            const diagram::Drawing right = diagram::draw(row, 1, width, evenLetters);
            QCOMPARE(left.size, right.size);
            for (const diagram::Spot& spot : left.spots)
                QCOMPARE(spotOf(right, spot.part), spot.rect);
            QCOMPARE(dashedIn(left).size(), 1);
            QVERIFY(spotOf(left, {0}).contains(dashedIn(left).front()) && dashedIn(right).isEmpty());
        }

        const DiagramPtr sized = auditedDiagram(box.path("m"), source);
        QCOMPARE(sized->blocks[0].totals.parameters(), 4U * 4 * 32);
        QCOMPARE(diagram::contentsOf(*sized, {0}).absent.size(), 4U);
        QCOMPARE(diagram::figuresOf(*sized, {0, 1, 1}, Colouring::ByStatus),
                 "Vision tower, layer 1\nMissing: 2 tensors, 256 parameters");
    }

    void aMissingLayerIsDashedAlone() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::source();
        draft.remove("vision_tower.encoder.layers.1");
        const std::vector row{auditedDiagram(draft.write(box))};
        VERIFY_SAYS(diagram::summaryOf(*row[0], Colouring::ByStatus), "Vision tower: Layer 1 missing.");
        const diagram::Drawing drawing = diagram::draw(row, 0, 900, evenLetters);
        QCOMPARE(dashedIn(drawing).size(), 1);
        QVERIFY(spotOf(drawing, {0, 1, 1}).contains(dashedIn(drawing).front()));
    }

    void aFindingSaysWhichLayersAreIncomplete() {
        const Sandbox box;
        Audit audit = judge(checkpointAt(CheckpointDraft::source().write(box)), {});
        for (const Family family : {Family::VisionTower, Family::Mtp})
            audit.findings.push_back(
                {.severity = Finding::Severity::Fault, .rule = "missing", .family = family, .layers = {0}});
        const diagram::Diagram drawn = diagram::describe(audit);
        VERIFY_SAYS(diagram::summaryOf(drawn, Colouring::ByStatus), "Vision tower: Incomplete.", "MTP: Incomplete.");
        QVERIFY(drawn.blocks[0].stripes[0].contents.totals.lacksSome());
        QVERIFY(!drawn.blocks[0].stripes[1].contents.totals.lacksSome());
        QCOMPARE(drawn.blocks.back().stripes.size(), 1U);
    }

    void aWarningAboutAPartWithNoTensorsKeepsItsPlace() {
        const Sandbox box;
        Audit audit = judge(
            checkpointAt(box.gguf("m.gguf", matricesNamed({"token_embd", "blk.0.ffn_up"}), architectureKeys("llama"))),
            {});
        audit.findings.clear();
        for (const Family family : {Family::AudioTower, Family::LmHead, Family::Other})
            audit.findings.push_back(
                {.severity = Finding::Severity::Warning, .rule = "unknown_names", .family = family});
        const diagram::Diagram drawn = diagram::describe(audit);
        VERIFY_SAYS(diagram::summaryOf(drawn, Colouring::ByStatus), "Audio tower: Not found.", "Head: Tied");
        QCOMPARE(blocksIn(drawn), (QStringList{"Audio tower", "Embeddings", "Layers 1", "Head"}));
    }

    void aLostShardLeavesItsLayersDashed() {
        const Sandbox box;
        const CheckpointDraft draft = CheckpointDraft::source();
        std::vector<RawTensors> shards(2);
        for (const RawTensor& tensor : draft.tensors)
            shards[tensor.name.contains("language_model.layers.1") ? 1 : 0].push_back(tensor);
        const QString path = box.shardedFolder("m", draft.configText(), shards);
        QVERIFY(QFile::remove(path + "/model-00002-of-00002.safetensors"));
        const DiagramPtr drawn = auditedDiagram(path);
        VERIFY_SAYS(diagram::summaryOf(*drawn, Colouring::ByStatus), "Layers: Layer 1 missing.");
        QCOMPARE(diagram::contentsOf(*drawn, {3}).absent.size(), 4U);
    }

    void aStatusHasItsColourItsSignAndItsWord() {
        const Sandbox box;
        const Audit healthy = judge(checkpointAt(CheckpointDraft::source().write(box)), {});
        const size_t head = healthy.checkpoint->tying.head.value_or(0);
        for (uint8_t number = 0; number <= std::to_underlying(Preservation::Missing); ++number) {
            Audit audit = healthy;
            const Preservation status = audit.statuses[head] = static_cast<Preservation>(number);
            const std::vector<DiagramPtr> row{std::make_shared<diagram::Diagram>(diagram::describe(audit))};
            const diagram::Drawing drawing = diagram::draw(row, 0, 900, evenLetters);
            const QRectF block = spotOf(drawing, {4});
            QStringList texts;
            for (const diagram::Label& label : drawing.labels)
                texts << (block.contains(label.rect) ? label.text : QString());
            VERIFY_SAYS(texts, "Head", preservationTitle(status), preservationSign(status));
            QVERIFY(std::ranges::any_of(drawing.boxes, [&](const diagram::Box& each) {
                return block.contains(each.rect) && each.fill &&
                       each.fill->colour == decltype(each.fill->colour)(preservationColour(status));
            }));
        }
    }

    void anErrorShowsWhereTheStatusIsGood() {
        const Sandbox box;
        const CheckpointPtr checkpoint = checkpointAt(CheckpointDraft::source().write(box));
        const Finding broken{
            Finding::Severity::Fault, "non_finite", "NaN", Family::LmHead, {checkpoint->tying.head.value_or(0)}};
        const Audit audit = judge(checkpoint, {}, {.scan = std::make_shared<std::vector<Finding>>(1, broken)});
        VERIFY_SAYS(diagram::summaryOf(diagram::describe(audit), Colouring::ByStatus), "Head: Fails.");
    }

    void blocksFitAndKeepApart_data() { addRows<int>({{"few layers", 4}, {"many", 130}, {"thousands", 3000}}); }

    void blocksFitAndKeepApart() {
        QFETCH(int, row);
        const Sandbox box;
        const std::vector diagrams{plainDiagram(box.safetensors("m.safetensors", everyKindOfBlock(row)))};
        for (const double width : {200, 268, 440, 700, 930, 2400}) {
            const diagram::Drawing drawing = diagram::draw(diagrams, 0, width, evenLetters);
            const QRectF page({}, drawing.size);
            size_t layers = 0;
            for (const auto& [rect, part] : drawing.spots) {
                QVERIFY(page.contains(rect) && rect.width() >= 1);
                layers += part.block == 4 ? part.count : 0;
                for (size_t other = 0; other < part.block; ++other)
                    QVERIFY(!rect.intersects(spotOf(drawing, {other})));
            }
            QCOMPARE(layers, static_cast<size_t>(row));
            for (const diagram::Label& label : drawing.labels)
                QVERIFY2(page.contains(label.rect) && !label.text.contains("…"), qPrintable(label.text));
            const QRectF large = spotOf(drawing, {4});
            const QRectF small = spotOf(drawing, {2});
            QVERIFY(large.width() * large.height() > small.width() * small.height());
        }
    }

    void anAbsurdNumberOfLayersIsBounded() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::source();
        draft.set("vision_config", "num_hidden_layers", 1e15);
        const std::vector row{auditedDiagram(draft.write(box))};
        QVERIFY(diagram::draw(row, 0, 900, evenLetters).spots.size() < 300);
        VERIFY_SAYS(diagram::figuresOf(*row[0], {0}, Colouring::ByStatus), "Missing");
    }

    void theSvgIsWellFormed() {
        const Sandbox box;
        const std::vector row{plainDiagram(box.safetensors("m.safetensors", matricesNamed({"<b>&%1.x", "y.z"})))};
        QXmlStreamReader reader(diagram::svgOf(row, 0, 780));
        QStringList texts;
        while (!reader.atEnd())
            texts << (reader.readNext() == QXmlStreamReader::Characters ? reader.text().toString() : QString());
        QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
        QVERIFY(texts.contains("<b>&%1"));
    }
};

WEIGHTSMITH_TEST(DiagramTest)
#include "diagram_test.moc"
