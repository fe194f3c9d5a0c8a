#include "core/fit/memory_need.h"

#include "core/naming/identity.h"
#include "core/runner/runnable.h"

namespace ws {

MemoryNeed MemoryNeed::of(const Model& model) {
    constexpr uint64_t tokensInBatch = 512;
    const ModelFacts facts = factsOf(model);
    const std::string prefix = std::string(model.metadata().string("general.architecture")) + '.';
    const auto count = [&](const char* key) { return model.metadata().count(prefix + key); };
    const uint64_t headSize = facts.width / std::max<uint64_t>(facts.heads, 1);
    const uint64_t perHead =
        count("attention.key_length").value_or(headSize) + count("attention.value_length").value_or(headSize);

    MemoryNeed need{.working = tokensInBatch * vocabularySizeOf(model) * sizeof(float),
                    .trainedContext = count("context_length").value_or(0)};
    for (const char* key : {"attention.sliding_window", "attention.shared_kv_layers", "attention.kv_lora_rank"})
        need.isUpperBound = need.isUpperBound || count(key).value_or(0) > 0;
    for (const Identity& identity : identifyAll(model, facts)) {
        if (identity.tower != Tower::Text || identity.suffix != "weight")
            continue;
        const uint64_t shared = facts.keyValueHeadsIn(identity.layer);
        if (identity.role == "attn_output")
            need.cachePerToken += 2 * perHead * (shared > 0 ? shared : facts.heads);
        need.hasState = need.hasState || hasPiece("ssm_ shortconv time_mix", identity.tail);
    }
    return need;
}

QString MemoryNeed::describe(uint64_t weights, uint64_t context) const {
    if (cachePerToken == 0 && !hasState)
        return msg("%1 of weights. The model does not say what a context takes.", formatDecimalBytes(weights));
    const uint64_t cache = cachePerToken * context;
    const QString text =
        msg(isUpperBound ? "At most about %1: %2 of weights, up to %3 for the context and %4 to work in."
                         : "About %1: %2 of weights, %3 for the context and %4 to work in.",
            formatDecimalBytes(weights + cache + working), formatDecimalBytes(weights), formatDecimalBytes(cache),
            formatDecimalBytes(working));
    return hasState ? msg("%1 The state of its recurrent layers comes on top.", text) : text;
}

} // namespace ws
