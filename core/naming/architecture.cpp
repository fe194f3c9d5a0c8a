#include "core/naming/architecture.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace ws {
namespace {

using A = Architecture;
constexpr auto same = A::QkRows::Same;
constexpr auto permuted = A::QkRows::Permuted;
constexpr auto plusOne = A::NormShift::One;
constexpr auto breaksGguf = A::AddedHead::BreaksGguf;
constexpr std::string_view ownNorm = "post_attention_norm";

// From llama.cpp b9222. Where `qkRows` or `fusedQkv` is left out, a cast that depends on it asks.
// clang-format off
constexpr auto table = std::to_array<Architecture>({
    {.names = "llama", .aliases = "mistral mixtral", .qkRows = permuted},
    {.names = "mistral3", .aliases = "ministral3", .qkRows = permuted},
    {.names = "granitehybrid", .aliases = "granitemoehybrid bamba", .qkRows = permuted},
    {.names = "deci", .aliases = "nemotron-nas", .qkRows = permuted},
    {.names = "llama-embed arcee smollm3 granite granitemoe nemotron_h deepseek llada minicpm olmo xverse",
     .qkRows = permuted},
    {.names = "arctic", .qkRows = permuted, .postAttentionNorm = "ffn_norm_exps"},
    {.names = "chameleon", .qkRows = permuted, .permutesQkNorms = true},
    {.names = "baichuan", .qkRows = permuted, .fusedQkv = A::FusedQkv::SplitInOrder},
    {.names = "bailingmoe", .qkRows = permuted, .fusedQkv = A::FusedQkv::SplitInOrder},
    {.names = "internlm2", .qkRows = permuted, .fusedQkv = A::FusedQkv::SplitByGroup},
    {.names = "glm4", .qkRows = A::QkRows::ReversedUnderMRope},
    {.names = "llama4", .qkRows = same, .experts = A::Experts::InputsFirst},
    {.names = "gpt-oss", .qkRows = same, .postAttentionNorm = ownNorm, .experts = A::Experts::InputsFirstInterleaved},
    {.names = "deepseek2", .aliases = "deepseek_v2 deepseek_v3 kimi_k2", .qkRows = same},
    {.names = "apertus minicpm3", .qkRows = same},
    {.names = "afmoe olmo2", .qkRows = same, .postAttentionNorm = ownNorm},
    {.names = "command-r cohere2", .aliases = "cohere", .qkRows = same, .addedHead = breaksGguf},

    {.names = "qwen chatglm", .qkRows = same, .fusedQkv = A::FusedQkv::Kept},
    {.names = "qwen2vl", .aliases = "qwen2_5_vl qwen2_5_omni", .qkRows = same},
    {.names = "qwen2 qwen2moe qwen3 qwen3moe qwen3vl", .qkRows = same},
    {.names = "qwen3vlmoe", .qkRows = same, .experts = A::Experts::Either},
    {.names = "qwen3next", .qkRows = same, .normShift = plusOne, .postAttentionNorm = ownNorm,
     .regrouped = A::Regrouped::LinearAttentionInputs},
    {.names = "qwen35 qwen35moe", .qkRows = same, .normShift = plusOne, .postAttentionNorm = ownNorm,
     .regrouped = A::Regrouped::AllLinearAttention},

    {.names = "gemma", .qkRows = same, .normShift = plusOne, .addedHead = breaksGguf},
    {.names = "gemma2", .qkRows = same, .normShift = plusOne, .postAttentionNorm = ownNorm, .addedHead = breaksGguf},
    {.names = "gemma3 gemma-embedding", .qkRows = same, .normShift = plusOne, .postAttentionNorm = ownNorm},
    {.names = "gemma3n gemma4", .qkRows = same, .postAttentionNorm = ownNorm},

    {.names = "phi2 phi3 phimoe", .aliases = "phi phi-msft", .qkRows = same, .fusedQkv = A::FusedQkv::Kept},
    {.names = "gpt2", .qkRows = same, .fusedQkv = A::FusedQkv::Kept, .hasConv1dLinears = true},
    {.names = "nemotron step35", .normShift = plusOne},
    {.names = "plamo2 plamo3", .normShift = A::NormShift::Plamo},
    {.names = "exaone4 glm4moe seed_oss", .postAttentionNorm = ownNorm},
    {.names = "falcon rwkv6 rwkv7", .postAttentionNorm = "attn_norm_2"},
    {.names = "openelm plm bitnet", .addedHead = breaksGguf},
    {.names = "jina-bert-v2", .postAttentionNorm = "attn_norm_2", .addedHead = A::AddedHead::HasNoUse},
    {.names = "bert eurobert modern-bert neo-bert nomic-bert nomic-bert-moe jina-bert-v3",
     .aliases = "roberta xlm-roberta distilbert", .addedHead = A::AddedHead::HasNoUse},
    {.names = "mamba mamba2 jamba kimi-linear lfm2 gptneox olmoe stablelm dbrx"},
});
// clang-format on

std::string bareLetters(std::string_view name) {
    std::string letters = QByteArray(name.data(), static_cast<qsizetype>(name.size())).toLower().toStdString();
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
    return letters;
}

} // namespace

const Architecture* findArchitecture(std::string_view name) {
    const auto* row = std::ranges::find_if(table, [&](const Architecture& each) { return hasWord(each.names, name); });
    return row == table.end() ? nullptr : row;
}

std::string architectureName(std::string_view modelType) {
    if (modelType.ends_with("_text"))
        modelType.remove_suffix(5);
    // People also give the name of the class, such as LlamaForCausalLM.
    modelType = modelType.substr(0, modelType.find("For"));
    const std::string letters = bareLetters(modelType);
    for (const Architecture& row : table) {
        const std::vector<std::string_view> names = split(row.names, ' ');
        if (hasWord(bareLetters(row.aliases), letters))
            return std::string(names.front());
        for (const std::string_view name : names) {
            if (bareLetters(name) == letters)
                return std::string(name);
        }
    }
    return std::string(modelType);
}

bool architecturesDiffer(std::string_view a, std::string_view b) {
    // A projector file says "clip" whichever model it belongs to.
    const auto isTelling = [](std::string_view name) { return !name.empty() && name != "clip"; };
    return isTelling(a) && isTelling(b) && bareLetters(a) != bareLetters(b);
}

} // namespace ws
