#include "tests/support/audit_draft.h"

using namespace ws;
using namespace ws::test;

namespace {

struct GgufPair {
    RawTensors tensors{filled("token_embd.weight", {2, 32}, 1), quantized("blk.0.ffn_up.weight", {2, 32}, "Q4_0")};
    GgufKeys keys = architectureKeys("llama", {{"block_count", 1}, {"embedding_length", 32}});
    RawTensors towers{filled("v.blk.0.attn_q.weight", {8, 32}, 1), filled("mm.0.weight", {32, 8}, 1),
                      filled("mm.2.weight", {32, 32}, 1)};
    GgufKeys towerKeys = architectureKeys("clip", {{"vision.block_count", 1}});

    Audit audit(const Sandbox& box) const {
        box.gguf("mmproj-tiny-F16.gguf", towers, towerKeys);
        return judge(checkpointAt(box.gguf("tiny-Q4_0.gguf", tensors, keys)), {});
    }
};

struct GgufDamage {
    std::function<void(GgufPair&)> apply;
    QStringList outcomes;
    QStringList says;
};

} // namespace

class GgufRulesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachGgufRuleSeesItsDamage_data() {
        addRows<GgufDamage>({
            {"the label",
             {[](GgufPair& p) { p.keys.push_back(countKey("general.file_type", 7)); },
              {"warning file_type"},
              {"says Q8_0", "100% are Q4_0"}}},
            {"a true label", {[](GgufPair& p) { p.keys.push_back(countKey("general.file_type", 2)); }, {}, {"fits"}}},
            {"a long name",
             {[](GgufPair& p) { p.tensors.push_back(ramp(std::string(64, 'x'), {1})); },
              {"warning files"},
              {"63 bytes"}}},
            {"tokens",
             {[](GgufPair& p) { p.keys.push_back(tokensKey({"a"})); }, {"warning vocabulary"}, {"2 rows", "1 tokens"}}},
            {"MTP",
             {[](GgufPair& p) {
                  p.keys = architectureKeys("glm4moe", {{"block_count", 2}, {"nextn_predict_layers", 1}});
              },
              {"error missing"},
              {"MTP"}}},
            {"a quantized tower",
             {[](GgufPair& p) { p.towers[0] = quantized(p.towers[0].name, {8, 32}, "Q8_0"); },
              {"warning quantized"},
              {"Q8_0"}}},
            {"a tower's layer",
             {[](GgufPair& p) { p.towerKeys = architectureKeys("clip", {{"vision.block_count", 2}}); },
              {"error missing"},
              {"layer 1"}}},
            {"the width",
             {[](GgufPair& p) { p.towers[2] = filled("mm.2.weight", {48, 32}, 1); },
              {"error projector_width"},
              {"48", "32"}}},
            {"the width of Gemma's",
             {[](GgufPair& p) { p.towers = {p.towers[0], filled("mm.input_projection.weight", {8, 48}, 1)}; },
              {"error projector_width"},
              {"32"}}},
        });
    }

    void eachGgufRuleSeesItsDamage() {
        QFETCH(const GgufDamage, row);
        GgufPair pair;
        QCOMPARE(outcomesOf(pair.audit(Sandbox())), QStringList());
        row.apply(pair);
        const Audit audit = pair.audit(Sandbox());
        QCOMPARE(outcomesOf(audit), row.outcomes);
        VERIFY_SAYS(wordsOf(audit), row.says);
    }

    void aProjectorFileIsOnlyTakenForItsOwnModel() {
        const Sandbox box;
        const GgufPair pair;
        const auto projectorOf = [&](const QString& name) {
            const ModelPtr projector = checkpointAt(box.gguf(name, pair.tensors, pair.keys))->projector;
            return projector ? projector->label() : QString();
        };
        box.gguf("mmproj-model-f16.gguf", pair.towers, pair.towerKeys);
        QCOMPARE(projectorOf("a-3b-Q4_K_M.gguf"), "mmproj-model-f16.gguf");
        QVERIFY(checkpointAt(box.path())->projector);
        QCOMPARE(projectorOf("a-3b-UD-IQ2_XXS.gguf"), "mmproj-model-f16.gguf");
        QCOMPARE(projectorOf("b-Q8_0.gguf"), "");
        box.gguf("b.mmproj-BF16.gguf", pair.towers, pair.towerKeys);
        QCOMPARE(projectorOf("b-Q8_0.gguf"), "b.mmproj-BF16.gguf");
    }
};

WEIGHTSMITH_TEST(GgufRulesTest)
#include "gguf_rules_test.moc"
