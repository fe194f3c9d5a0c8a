#include "core/repair/repair.h"
#include "tests/support/whole_drafts.h"

using namespace ws;
using namespace ws::test;

namespace {

struct PartHarm {
    std::function<void(CheckpointDraft&)> apply;
    QString outcome;
    QString says;
};

} // namespace

class PartRulesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTowerThatIsBuiltOtherwiseIsNotHeldToTheOutline() {
        CheckpointDraft draft = savedVlm();
        QCOMPARE(wordsOf(judge(checkpointAt(draft.write(Sandbox())), {})), QStringList());
        draft.set("vision_config", "hidden_act", "swiglu");
        draft.set("vision_config", "intermediate_size", 16);
        QCOMPARE(wordsOf(judge(checkpointAt(draft.write(Sandbox())), {})), QStringList());
    }

    void isFoundAloneAndRepairedFromTheSource_data() {
        const auto set = [](const char* key, int value) {
            return [=](CheckpointDraft& d) { d.set("vision_config", key, value); };
        };
        addRows<PartHarm>({
            {"the feed-forward",
             {set("intermediate_size", 64), "error settings", "intermediate_size is 64, but by the tensors it is 32"}},
            {"the patches", {set("patch_size", 3), "error settings", "patch_size is 3, but by the tensors it is 2"}},
            {"the picture", {set("image_size", 8), "error settings", "image_size is 8, but by the tensors it is 6"}},
            {"the width", {set("hidden_size", 16), "error settings", "hidden_size is 16, but by the tensors it is 32"}},
            {"the projector's input",
             {[](CheckpointDraft& d) { d.config["scale_factor"] = 4; }, "error settings", "scale_factor is 4"}},
            {"the projector's output",
             {[](CheckpointDraft& d) { d.replace("connector", {48, 128}, 1); }, "error shape",
              "text_config.hidden_size"}},
            {"no positions",
             {[](CheckpointDraft& d) { d.remove("position_embedding"); }, "error missing", "position_embedding"}},
            {"a weight of every layer",
             {[](CheckpointDraft& d) { d.remove("out_proj"); }, "error missing", "Vision tower"}},
            {"no tower, nor its section",
             {[](CheckpointDraft& d) {
                  d.remove("vision_model");
                  d.remove("connector");
                  d.config.remove("vision_config");
              },
              "error missing", "makes up a random one"}},
            {"a tower under another name",
             {[](CheckpointDraft& d) { moveTensors(d, "model.vision_model.", "vision_tower."); }, "error misplaced",
              "model.vision_model"}},
            {"a language model within itself",
             {[](CheckpointDraft& d) { moveTensors(d, "model.text_model.", "model.text_model.text_model."); },
              "error misplaced", "Language model"}},
        });
    }

    void isFoundAloneAndRepairedFromTheSource() {
        QFETCH(const PartHarm, row);
        const Sandbox box;
        CheckpointDraft draft = savedVlm();
        const RepairAims aims{.reference = checkpointAt(draft.write(box, "source"))};
        row.apply(draft);
        const QString path = draft.write(box);
        const Audit audit = judge(checkpointAt(path), {});
        QVERIFY2(outcomesOf(audit) == QStringList{row.outcome}, qPrintable(wordsOf(audit).join('\n')));
        VERIFY_SAYS(wordsOf(audit), row.says);

        exported(*makeEdit(opened(path), [&](Draft& changed) { repair(changed, aims, {}); }).result, box.path("out"));
        QCOMPARE(wordsOf(auditAgainst(box.path("out"), box.path("source"))), QStringList());
        QCOMPARE(jsonOf(box.read("out/config.json")), savedVlm().config);
    }

    void aWrapperMayHoldAnotherDecoderThanItsDefault() {
        CheckpointDraft draft = wholeDecoder("llama", "LlamaForCausalLM", "language_model.model.");
        moveTensors(draft, "lm_head", "language_model.lm_head");
        draft.config = {{"model_type", "instructblip"}, {"text_config", draft.config}};
        const Audit audit = judge(checkpointAt(draft.write(Sandbox())), {});
        QCOMPARE(outcomesOf(audit).filter("misplaced"), QStringList());
    }

    void aReferenceTellsWrongHeadsFromAWrongRotaryLength() {
        const Sandbox box;
        const Sandbox sourceBox;
        WholeGguf gguf;
        const RepairAims aims{.reference = checkpointAt(gguf.write(sourceBox))};
        gguf.set("llama.attention.head_count", 4);
        gguf.set("llama.attention.head_count_kv", 2);
        const Edit edit = makeEdit(opened(gguf.write(box)), [&](Draft& changed) { repair(changed, aims, {}); });
        const Metadata& keys = edit.result->metadata();
        QCOMPARE(keys.count("llama.attention.head_count"), 2);
        QCOMPARE(keys.count("llama.attention.head_count_kv"), 1);
        QCOMPARE(keys.count("llama.rope.dimension_count"), 16);
    }

    void layersBeyondTheCountAreNoMtp() {
        CheckpointDraft draft = savedVlm();
        draft.set("text_config", "num_hidden_layers", 3);
        const Audit audit = judge(checkpointAt(draft.write(Sandbox())), {});
        VERIFY_SAYS(wordsOf(audit), "is 3, but 4 layers are stored");
        QCOMPARE(familyIn(audit, Family::Mtp), QString());
    }
};

WEIGHTSMITH_TEST(PartRulesTest)
#include "part_rules_test.moc"
