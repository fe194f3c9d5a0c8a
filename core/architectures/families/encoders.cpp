#include "core/architectures/common.h"

namespace ws::families {

void describeEncoders(Descriptions& family) {
    const Architecture::Constraints addsTokenType{.f32Modules = "token_types"};
    const Architecture::Structure headless{.hasNoHead = true};
    family.architectures = {
        {.identity = {.gguf = "bert", .siblings = "jina-bert-v2 jina-bert-v3"},
         // RoBERTa counts its positions from the padding token's id, which is 0 or 1, plus one.
         .transforms = Steps{{.kind = DropFirstRows, .modules = "position_embd", .amount = 2}},
         .constraints = addsTokenType,
         .structure = headless},
        {.identity = {.gguf = "nomic-bert nomic-bert-moe", .siblings = "nomic-bert"},
         .transforms = Steps{{Unreproduced, "mlp.experts.mlp.w2", "cuts and transposes it"}},
         .constraints = addsTokenType,
         .structure = headless},
        {.identity = {"jina-bert-v2"},
         .transforms = Steps{{Rename, "post_attention_layernorm", "attn_norm_2"}},
         .constraints = addsTokenType,
         .structure = headless},
        {.identity = {"jina-bert-v3"}, .transforms = onlyRenames, .constraints = addsTokenType, .structure = headless},
        {.identity = {"modern-bert"},
         .transforms = Steps{{Rename, "norm", "token_embd_norm"}, {Rename, "final_norm", "output_norm"}},
         .structure = headless},
        {.identity = {"eurobert neo-bert"}, .transforms = onlyRenames, .structure = headless},
        {.identity = {.gguf = "t5 t5encoder", .siblings = "t5"}, .transforms = onlyRenames},
        // In GGUF this is the name of every projector file, whose towers add their positions and convolve by channel.
        {.identity = {projectorArchitecture},
         .constraints = {.f32Modules = "v.position_embd a.position_embd v.class_embd a.blk.conv_dw"},
         .structure = {.isDualEncoder = true}},
        {.identity = {"siglip siglip2 clap"}, .structure = {.isDualEncoder = true}},
    };
}

} // namespace ws::families
