#include "core/analysis/pairing.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

/// The same weights before and after llama.cpp's converter.
struct Converted {
    GgufKeys keys;
    RawTensors source;
    RawTensors gguf;
};

GgufKeys projectorKeys(const std::string& type) {
    return {textKey("general.architecture", "clip"), textKey("clip.projector_type", type)};
}

GgufKeys oneHead(const std::string& architecture) {
    return architectureKeys(architecture, {{"attention.head_count", 1}});
}

RawTensors separateQkv(uint64_t queryRows) {
    const auto rows = static_cast<float>(queryRows);
    return {ramp("model.layers.0.self_attn.q_proj.weight", {queryRows, 1}),
            ramp("model.layers.0.self_attn.k_proj.weight", {4, 1}, rows),
            ramp("model.layers.0.self_attn.v_proj.weight", {4, 1}, rows + 4)};
}

Likeness likenessOf(const GgufKeys& keys, const RawTensor& source, const RawTensor& gguf) {
    const Sandbox box;
    return pairTensors(openedShared(box.gguf("m.gguf", {gguf}, keys)),
                       openedShared(box.safetensors("m.safetensors", {source})))
        .pairs.front()
        .likeness;
}

} // namespace

/// A faithful conversion equals its source, whatever shapes the converter gave it.
class ReshapesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aConversionEqualsItsSource_data() {
        const RawTensor kernel = floats("v.patch_embd.weight", {1, 3, 2, 2}, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11});
        const RawTensor pairedQkv = floats("blk.0.attn_qkv.weight", {12, 1}, {0, 2, 1, 3, 4, 6, 5, 7, 8, 9, 10, 11});
        addRows<Converted>({
            {"Mamba-2's norm",
             {architectureKeys("mamba2"),
              {ramp("backbone.layers.0.mixer.norm.weight", {6})},
              {ramp("blk.0.ssm_norm.weight", {2, 3})}}},
            {"RoBERTa's positions",
             {architectureKeys("bert"),
              {ramp("embeddings.position_embeddings.weight", {6, 3})},
              {ramp("position_embd.weight", {4, 3}, 6)}}},
            {"HunyuanVL's positions",
             {projectorKeys("hunyuanvl"),
              {ramp("vision_tower.embeddings.position_embedding.weight", {5, 3})},
              {ramp("v.position_embd.weight", {4, 3}, 3)}}},
            {"Kimi-VL's positions",
             {projectorKeys("kimivl"),
              {ramp("vision_tower.patch_embed.pos_emb.weight", {2, 2, 3})},
              {ramp("v.position_embd.weight", {4, 3})}}},
            {"DeepSeek-V4's patches",
             {projectorKeys("deepseek4v"),
              {ramp("vision_tower.patch_embed.proj.weight", {2, 12})},
              {ramp("v.patch_embd.weight", {2, 3, 2, 2})}}},
            {"LFM2-VL's patches",
             {projectorKeys("lfm2"),
              {ramp("model.vision_tower.embeddings.patch_embedding.weight", {1, 12})},
              {kernel}}},
            {"Gemma 4's patches",
             {projectorKeys("gemma4v"),
              {ramp("model.vision_tower.patch_embedder.input_proj.weight", {1, 12})},
              {kernel}}},
            {"fused QKV", {oneHead("qwen3"), separateQkv(4), {ramp("blk.0.attn_qkv.weight", {12, 1})}}},
            {"fused and permuted", {oneHead("llama"), separateQkv(4), {pairedQkv}}},
            {"fused with a gate", {oneHead("qwen35"), separateQkv(8), {ramp("blk.0.attn_qkv.weight", {16, 1})}}},
            {"cut, permuted and fused again",
             {oneHead("baichuan"), {ramp("model.layers.0.self_attn.W_pack.weight", {12, 1})}, {pairedQkv}}},
        });
    }

    void aConversionEqualsItsSource() {
        QFETCH(const Converted, row);
        const Sandbox box;
        const ModelPtr gguf = openedShared(box.gguf("m.gguf", row.gguf, row.keys));
        const ModelPtr source = openedShared(box.safetensors("m.safetensors", row.source));
        for (const Pairing& pairing : {pairTensors(gguf, source), pairTensors(source, gguf)}) {
            QCOMPARE(pairing.pairs.size(), pairing.model->tensors.size());
            for (const TensorPair& pair : pairing.pairs) {
                if (pair.likeness != Likeness::Pending || !pair.sides)
                    QFAIL(qPrintable(pair.note));
                QCOMPARE(pair.doubts, QStringList());
                QCOMPARE(valuesOf(pair.sides->values), valuesOf(pair.sides->reference));
            }
        }
    }

    void otherShapesStillDiffer() {
        const RawTensor positions = ramp("embeddings.position_embeddings.weight", {6, 3});
        for (const Dimensions& shape : {Dimensions{3, 3}, {7, 3}, {4, 2}, {18}})
            QCOMPARE(likenessOf(architectureKeys("bert"), positions, ramp("position_embd.weight", shape)),
                     Likeness::ShapeDiffers);
        QCOMPARE(likenessOf(architectureKeys("gpt2"), ramp("wpe.weight", {6, 3}), ramp("position_embd.weight", {4, 3})),
                 Likeness::ShapeDiffers);
    }

    void aReshapeByAnUnknownConverterIsNotCompared() {
        const RawTensor patches = ramp("vision_tower.embeddings.patch_embedding.weight", {2, 12});
        QCOMPARE(likenessOf(projectorKeys("novel"), patches, ramp("v.patch_embd.weight", {2, 3, 2, 2})),
                 Likeness::NotCompared);
        QCOMPARE(likenessOf(projectorKeys("novel"), patches, ramp("v.patch_embd.weight", {2, 8})),
                 Likeness::ShapeDiffers);
    }

    void aCastFromTheGgufKeepsTheDroppedRows() {
        const Sandbox box;
        const std::string name = "embeddings.position_embeddings.weight";
        const QString gguf = box.gguf("m.gguf", {ramp("position_embd.weight", {2, 2}, 10)}, architectureKeys("bert"));
        const CastPlan plan = planned(gguf, box.safetensors("m.safetensors", {ramp(name, {4, 2})}), {.tensors = {"*"}});
        QCOMPARE(valuesOf(resultOf(box, plan), name), Floats({0, 1, 2, 3, 10, 11, 12, 13}));
    }
};

WEIGHTSMITH_TEST(ReshapesTest)
#include "reshapes_test.moc"
