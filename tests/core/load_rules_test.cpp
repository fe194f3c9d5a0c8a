#include "tests/support/whole_drafts.h"

using namespace ws;
using namespace ws::test;

namespace {

template <typename Subject>
struct Harm {
    std::function<void(Subject&)> apply;
    QStringList outcomes;
    QStringList says;
};

using FolderHarm = Harm<CheckpointDraft>;
using GgufHarm = Harm<WholeGguf>;

void makeUnlisted(CheckpointDraft& draft) {
    draft.config["model_type"] = "unheard_of";
    draft.config["architectures"] = QJsonArray{"UnheardOfForConditionalGeneration"};
}

#define VERIFY_OUTCOMES(audit, row)                                                                                    \
    QVERIFY2(outcomesOf(audit) == (row).outcomes,                                                                      \
             qPrintable(outcomesOf(audit).join(", ") + '\n' + wordsOf(audit).join('\n')));                             \
    VERIFY_SAYS(wordsOf(audit), (row).says)

} // namespace

class LoadRulesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anOutlineSeesEveryTensorThatIsGone() {
        const CheckpointDraft whole = wholeDecoder();
        for (const RawTensor& gone : whole.tensors) {
            CheckpointDraft draft = whole;
            std::erase_if(draft.tensors, [&](const RawTensor& tensor) { return tensor.name == gone.name; });
            QVERIFY2(outcomesOf(judge(checkpointAt(draft.write(Sandbox())), {})) == QStringList{"error missing"},
                     gone.name.c_str());
        }
    }

    void withoutAnOutlineTheOtherLayersShowWhatIsGone() {
        const CheckpointDraft whole = wholeDecoder("olmo2", "Olmo2ForCausalLM");
        QCOMPARE(wordsOf(judge(checkpointAt(whole.write(Sandbox())), {})), QStringList());
        for (const RawTensor& gone : whole.tensors) {
            CheckpointDraft draft = whole;
            std::erase_if(draft.tensors, [&](const RawTensor& tensor) { return tensor.name == gone.name; });
            QVERIFY2(outcomesOf(judge(checkpointAt(draft.write(Sandbox())), {})) == QStringList{"error missing"},
                     gone.name.c_str());
        }
    }

    void judgesADecoder_data() {
        const auto set = [](const char* key, int value) { return [=](CheckpointDraft& d) { d.config[key] = value; }; };
        const auto asOlmo = [](const std::function<void(CheckpointDraft&)>& harm) {
            return [=](CheckpointDraft& d) {
                d = wholeDecoder("olmo2", "Olmo2ForCausalLM");
                harm(d);
            };
        };
        addRows<FolderHarm>({
            {"whole", {[](CheckpointDraft&) {}, {}, {}}},
            {"a bare model", {[](CheckpointDraft& d) { moveTensors(d, "model.", ""); }, {}, {}}},
            {"the width",
             {set("hidden_size", 64), {"error settings"}, {"hidden_size is 64, but by the tensors it is 32"}}},
            {"the feed-forward", {set("intermediate_size", 96), {"error settings"}, {"intermediate_size"}}},
            {"the key heads",
             {set("num_key_value_heads", 2), {"error settings"}, {"num_key_value_heads is 2", "it is 1"}}},
            {"the heads", {set("num_attention_heads", 4), {"error settings"}, {"num_attention_heads is 4", "it is 2"}}},
            {"the key heads, without the length of a head",
             {[](CheckpointDraft& d) {
                  d.config.remove("head_dim");
                  d.config["num_key_value_heads"] = 3;
              },
              {"error settings"},
              {"num_key_value_heads is 3", "it is 1"}}},
            {"either count of heads",
             {[](CheckpointDraft& d) {
                  d.config.remove("head_dim");
                  d.config["num_key_value_heads"] = 2;
              },
              {"error settings"},
              {"either num_key_value_heads is 1 or num_attention_heads is 4"}}},
            {"declared biases",
             {[](CheckpointDraft& d) {
                  d.config["transformers_version"] = "5.0.0";
                  d.config["attention_bias"] = true;
              },
              {"error settings"},
              {"attention_bias is true"}}},
            {"a bias that another setting decides",
             {[](CheckpointDraft& d) {
                  d = wholeDecoder("seed_oss", "SeedOssForCausalLM");
                  d.config["transformers_version"] = "5.0.0";
                  d.config["attention_bias"] = false;
                  for (const std::string layer : {"0", "1", "2", "3"})
                      d.tensors.push_back(ramp("model.layers." + layer + ".self_attn.o_proj.bias", {32}));
              },
              {},
              {}}},
            {"no outline: a second vocabulary",
             {asOlmo([](CheckpointDraft& d) {
                  d.config["transformers_version"] = "5.0.0";
                  d.config["vocab_size"] = 9;
                  d.config["decoder_vocab_size"] = 8;
              }),
              {},
              {}}},
            {"undeclared biases",
             {[](CheckpointDraft& d) {
                  d.config["transformers_version"] = "5.0.0";
                  d.config["mlp_bias"] = false;
                  for (const std::string layer : {"0", "1", "2", "3"})
                      d.tensors.push_back(ramp("model.layers." + layer + ".mlp.up_proj.bias", {64}));
              },
              {"error settings"},
              {"drops the biases"}}},
            {"no outline: the vocabulary",
             {asOlmo([](CheckpointDraft& d) {
                  d.config["transformers_version"] = "5.0.0";
                  d.config["vocab_size"] = 9;
              }),
              {"error settings"},
              {"vocab_size is 9"}}},
            {"no outline: kinds of attention",
             {asOlmo([](CheckpointDraft& d) {
                  d.config["layer_types"] =
                      QJsonArray{"full_attention", "full_attention", "full_attention", "full_attention"};
                  moveTensors(d, "model.layers.1.self_attn.", "model.layers.1.linear_attn.");
              }),
              {"error settings"},
              {"layer_types", "layer 1"}}},
            {"too few layers", {set("num_hidden_layers", 3), {"error settings"}, {"is 3, but 4 layers are stored"}}},
            {"too many layers", {set("num_hidden_layers", 5), {"error missing"}, {"layer 4 of the 5"}}},
            {"a transposed weight",
             {[](CheckpointDraft& d) { d.replace("2.mlp.up_proj", {32, 64}, 1); },
              {"error shape"},
              {"layers.2.mlp.up_proj"}}},
            {"an empty weight",
             {[](CheckpointDraft& d) { d.replace("1.mlp.up_proj", {0}, 1); }, {"error shape"}, {"empty"}}},
            {"a head by default",
             {[](CheckpointDraft& d) {
                  d.remove("lm_head");
                  d.config.remove("tie_word_embeddings");
                  d.config["transformers_version"] = "4.40.0";
              },
              {"error missing"},
              {"does not tie it"}}},
            {"compiled",
             {[](CheckpointDraft& d) { moveTensors(d, "", "_orig_mod."); }, {"error misplaced"}, {"_orig_mod"}}},
            {"under PEFT",
             {[](CheckpointDraft& d) { moveTensors(d, "", "base_model.model."); },
              {"error misplaced"},
              {"base_model"}}},
            {"taken from a wrapper",
             {[](CheckpointDraft& d) { moveTensors(d, "model.", "language_model.model."); },
              {"error misplaced"},
              {"language_model.model"}}},
            {"a stranger",
             {[](CheckpointDraft& d) { d.addMatrices("", {"medusa.fc"}); },
              {"warning unplaced"},
              {"not checked", "medusa"}}},
            {"no outline: a width",
             {asOlmo([](CheckpointDraft& d) { d.replace("2.self_attn.q_proj", {32, 48}, 1); }),
              {"error shape"},
              {"width of 32"}}},
            {"no outline: rows",
             {asOlmo([](CheckpointDraft& d) { d.replace("2.self_attn.k_proj", {32, 32}, 1); }),
              {"error shape"},
              {"the other layers"}}},
            {"no outline: shared keys and values",
             {asOlmo([](CheckpointDraft& d) {
                  d.config["num_kv_shared_layers"] = 1;
                  d.remove("3.self_attn.k_proj");
                  d.remove("3.self_attn.v_proj");
              }),
              {},
              {}}},
            {"no outline: layers of two kinds",
             {asOlmo([](CheckpointDraft& d) {
                  d.config["layer_types"] = QJsonArray{"full", "none", "full", "full"};
                  d.remove("1.self_attn");
              }),
              {},
              {}}},
            {"a rounded routing bias",
             {asOlmo([](CheckpointDraft& d) {
                  for (const std::string layer : {"0", "1", "2", "3"})
                      d.tensors.push_back(
                          filled("model.layers." + layer + ".mlp.gate.e_score_correction_bias", {4}, 1, "BF16"));
              }),
              {"warning routing_bias"},
              {"BF16"}}},
        });
    }

    void judgesADecoder() {
        QFETCH(const FolderHarm, row);
        CheckpointDraft draft = wholeDecoder();
        row.apply(draft);
        const Audit audit = judge(checkpointAt(draft.write(Sandbox())), {});
        VERIFY_OUTCOMES(audit, row);
    }

    void judgesTowers_data() {
        const auto renamed = [](const std::function<void(CheckpointDraft&)>& harm) {
            return [=](CheckpointDraft& d) {
                makeUnlisted(d);
                moveTensors(d, "model.vision_model.", "eyes.");
                moveTensors(d, "model.connector.", "nerve.");
                harm(d);
            };
        };
        addRows<FolderHarm>({
            {"whole", {[](CheckpointDraft&) {}, {}, {}}},
            {"inside the decoder",
             {[](CheckpointDraft& d) { moveTensors(d, "model.vision_model.", "model.text_model.vision_model."); },
              {"error misplaced"},
              {"Vision tower", "“model.text_model.vision_model” should be “model.vision_model”"}}},
            {"a tower's norm",
             {[](CheckpointDraft& d) { d.remove("1.layer_norm1"); }, {"error missing"}, {"ln1", "layer 1"}}},
            {"a tower's width",
             {[](CheckpointDraft& d) { d.replace("encoder.layers.1.mlp.fc1", {32, 16}, 1); },
              {"error shape"},
              {"Vision tower"}}},
            {"unlisted, and whole", {renamed([](CheckpointDraft&) {}), {}, {}}},
            {"unlisted, without its tower",
             {renamed([](CheckpointDraft& d) { d.remove("eyes"); }), {"error missing"}, {"vision tower"}}},
            {"unlisted, without its projector",
             {renamed([](CheckpointDraft& d) { d.remove("nerve"); }), {"error missing"}, {"a projector"}}},
            {"unlisted, with a module of no known kind",
             {renamed([](CheckpointDraft& d) { d.tensors.push_back(ramp("mystery.weight", {4, 4})); }),
              {"warning unplaced"},
              {"mystery"}}},
        });
    }

    void judgesTowers() {
        QFETCH(const FolderHarm, row);
        CheckpointDraft draft = wholeVlm();
        row.apply(draft);
        const Audit audit = judge(checkpointAt(draft.write(Sandbox())), {});
        VERIFY_OUTCOMES(audit, row);
    }

    void whatLiesOutsideAnUnlistedDecoderMustNotBeQuantized() {
        for (const char* module : {"eyes", "nerve", "mystery"}) {
            CheckpointDraft draft = wholeVlm();
            makeUnlisted(draft);
            moveTensors(draft, "model.vision_model.", "eyes.");
            moveTensors(draft, "model.connector.", "nerve.");
            draft.tensors.push_back(ramp("mystery.weight", {4, 4}));
            quantizeMatrices(draft, module);
            QVERIFY2(outcomesOf(judge(checkpointAt(draft.write(Sandbox())), {})).contains("error quantized"), module);
        }
    }

    void statusesFollowTheFindings() {
        CheckpointDraft draft = wholeVlm();
        moveTensors(draft, "model.vision_model.", "wrapper.vision_model.");
        draft.replace("connector", {0}, 1);
        draft.tensors.push_back(ramp("mystery.weight", {4, 4}));
        const Audit audit = judge(checkpointAt(draft.write(Sandbox())), {});
        VERIFY_SAYS(familyIn(audit, Family::VisionTower), "misplaced: ");
        VERIFY_SAYS(familyIn(audit, Family::Projector), "malformed: ");
        VERIFY_SAYS(familyIn(audit, Family::Other), "not checked");
    }

    void aReferenceShowsTheNamesAndShapesOfAnUnlistedModel() {
        const Sandbox box;
        CheckpointDraft source = wholeVlm();
        makeUnlisted(source);
        const QString reference = source.write(box, "source");
        QCOMPARE(outcomesOf(auditAgainst(source.write(box, "copy"), reference)), QStringList());
        CheckpointDraft moved = source;
        moveTensors(moved, "model.vision_model.", "model.language_model.vision_model.");
        QCOMPARE(outcomesOf(auditAgainst(moved.write(box, "moved"), reference)), QStringList{"error misplaced"});
        source.tensors.back().shape = {1, 32, 128};
        QCOMPARE(outcomesOf(auditAgainst(source.write(box, "reshaped"), reference)), QStringList{"error changed"});
    }

    void mtpCountsUnderAnyOfItsNames() {
        for (const std::string prefix : {"model.layers.4.", "mtp.layers.0.", "model.mtp_layers.0.", "mtp.0."}) {
            CheckpointDraft draft = wholeDecoder("olmo2", "Olmo2ForCausalLM");
            draft.config["num_nextn_predict_layers"] = 1;
            draft.tensors.push_back(ramp(prefix + "self_attn.q_proj.weight", {32, 32}));
            const Audit audit = judge(checkpointAt(draft.write(Sandbox())), {});
            QVERIFY2(wordsOf(audit).isEmpty(), qPrintable(wordsOf(audit).join('\n')));
            QCOMPARE(familyIn(audit, Family::Mtp), "preserved: 1 tensor F32");
        }
    }

    void judgesAGguf_data() {
        addRows<GgufHarm>({
            {"whole", {[](WholeGguf&) {}, {}, {}}},
            {"tied",
             {[](WholeGguf& g) {
                  std::erase_if(g.tensors, [](const RawTensor& t) { return t.name == "output.weight"; });
              },
              {},
              {}}},
            {"no architecture",
             {[](WholeGguf& g) { g.remove("general.architecture"); },
              {"error architecture"},
              {"general.architecture"}}},
            {"no last norm",
             {[](WholeGguf& g) { g.remove("output_norm"); }, {"error missing"}, {"output_norm.weight"}}},
            {"no values anywhere",
             {[](WholeGguf& g) { g.remove("attn_v"); }, {"error missing"}, {"blk.0.attn_v.weight and 3 more"}}},
            {"no epsilon",
             {[](WholeGguf& g) { g.remove("llama.attention.layer_norm_rms_epsilon"); },
              {"error settings"},
              {"rms_epsilon"}}},
            {"the width",
             {[](WholeGguf& g) { g.set("llama.embedding_length", 64); },
              {"error settings"},
              {"llama.embedding_length is 64"}}},
            {"the rotary length",
             {[](WholeGguf& g) { g.set("llama.rope.dimension_count", 8); },
              {"error settings"},
              {"A reference can tell"}}},
            {"experts in use",
             {[](WholeGguf& g) { g.set("llama.expert_used_count", 2); }, {"error settings"}, {"0 experts"}}},
            {"a stranger",
             {[](WholeGguf& g) { g.tensors.push_back(ramp("v_head.weight", {1, 32})); },
              {"error unplaced"},
              {"llama.cpp"}}},
            {"a classifier",
             {[](WholeGguf& g) { g.tensors.push_back(ramp("cls.output.weight", {2, 32})); },
              {"warning unplaced"},
              {"not checked"}}},
            {"three sections",
             {[](WholeGguf& g) { g.setSections({11, 11, 10}); }, {"error settings"}, {"dimension_sections has 3"}}},
            {"four sections", {[](WholeGguf& g) { g.setSections({11, 11, 10, 0}); }, {}, {}}},
        });
    }

    void judgesAGguf() {
        QFETCH(const GgufHarm, row);
        WholeGguf gguf;
        row.apply(gguf);
        const Audit audit = judge(checkpointAt(gguf.write(Sandbox())), {});
        VERIFY_OUTCOMES(audit, row);
    }
};

WEIGHTSMITH_TEST(LoadRulesTest)
#include "load_rules_test.moc"
