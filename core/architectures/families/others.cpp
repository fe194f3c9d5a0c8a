#include "core/architectures/common.h"

namespace ws::families {

void describeOthers(Descriptions& family) {
    family.architectures = {
        {.identity =
             {"command-r cohere2 cohere2moe dbrx ernie4_5 ernie4_5-moe paddleocr exaone exaone-moe grok hunyuan-moe "
              "hunyuan-dense hunyuan_vl hy_v3 k2-horizon kolibri1 laguna maincoder maple openelm orion "
              "pangu-embedded plm smallthinker spark2_5"},
         .transforms = onlyRenames},
        {.identity = {"afmoe beam domynedge exaone4 ricursive seed_oss"}, .transforms = Steps{ownAttentionNorm}},
        {.identity = {"step35", "step3p5"}, .transforms = Steps{normsPlusOne}, .mlxTransforms = Steps{normsPlusOne}},
        {.identity = {"mimo2", "mimo_v2"},
         .transforms = Steps{{Uncertain, "attn_qkv", "reorders the rows of these projections"}}},
        {.identity = {"bitnet"},
         .transforms = Steps{{Unreproduced, "attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down",
                              "rounds it to three values"}},
         .constraints = {.tiesAbsentHead = Answer::Yes}},
        {.identity = {"hrm_text"},
         .transforms =
             Steps{{SecondStack, "H_module"}, {Unreproduced, "mlp.gate_up_proj attn.gqkv_proj", "cuts it up"}}},
        {.identity = {"talkie"},
         .transforms = Steps{{Unreproduced, "attn.attn_query attn.attn_key", "negates half of each head"}},
         .constraints = {.learnedScales = "attn_output ffn_down"}},
        {.identity = {"limite"},
         .transforms = Steps{{Unreproduced, "self_attn.* mlp.down_proj value_embeds mudd.*", "folds scales into it"}},
         .constraints = {.unquantized = "attn_gate. attn_ve_gate. mudd_"}},
        {.identity = {"inkling2 inkling2_loop"},
         .transforms = Steps{{Unreproduced, "*w13_weight *static_w* *rel_logits_proj.proj", "reorders it"}},
         .constraints = {.unquantized = "_conv. _clip. _res_query. attn_rel_bias. .loop_"}},
    };
    family.projectors = {
        {"cohere2v paddleocr mimovl step3vl", onlyRenames},
        {"hunyuanvl", Steps{{Rename, "*position_embedding", "position_embd"},
                            {.kind = DropFirstRows, .modules = "position_embd", .amount = 1}}},
        {"inkling2v", Steps{{PixelsToKernel, "*patch_embedding"}}},
    };
}

} // namespace ws::families
