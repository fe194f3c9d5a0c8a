#include "core/architectures/common.h"

namespace ws::families {

void describeSpeech(Descriptions& family) {
    family.architectures = {
        {.identity = {"whisper"},
         .structure = {.head = "proj_out",
                       .telltales = "model.encoder.conv1.weight model.decoder.embed_tokens.weight",
                       .encoderHears = true}},
    };
    family.projectors = {
        {"ultravox voxtral musicflamingo meralion glma higgs_audio vibevoice_asr mimo_audio", onlyRenames},
        {"granite_speech", Steps{{Unreproduced, "*batch_norm*", "folds the running statistics in"}}},
    };
}

} // namespace ws::families
