#include "core/edit/pack/expert_stacks.h"

#include "core/model/arithmetic.h"
#include "core/model/reorder.h"
#include "core/model/stripes.h"
#include "core/naming/paths.h"

namespace ws {
namespace {

constexpr std::string_view gateAndUpName = "gate_up_proj";

// Those that llm-compressor takes apart for vLLM, though transformers' tables do not say that they load so.
constexpr std::string_view apartInBoth = "llama4 llama4_text";
constexpr std::string_view apartInVllm = "qwen3_vl_moe qwen3_vl_moe_text gemma4 gemma4_text";

} // namespace

ExpertStacks::ExpertStacks(const Model& model, const std::vector<Identity>& identities) : m_model(model) {
    const Json config = model.config ? model.config->root() : Json();
    const std::string_view modelType = config["model_type"].string();
    m_loadOnlyApart = hasWord(apartInBoth, modelType);
    m_loadInTransformers = m_loadOnlyApart || anatomy::LoadedModules(config).has("stacks_gated_experts");
    if (!m_loadInTransformers && !hasWord(apartInVllm, modelType))
        return;
    std::map<std::string_view, size_t> tensorsIn;
    for (const TensorPtr& tensor : model.tensors)
        ++tensorsIn[parentOf(tensor->name)];
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        // A bias would have to be taken apart too, and experts that have one also interleave their gate and up.
        const std::optional<bool> inputsFirst = identities[position].hasInputsFirst;
        if (inputsFirst && tensorsIn[parentOf(model.tensors[position]->name)] == 2)
            m_isTransposed[position] = *inputsFirst;
    }
}

Shape ExpertStacks::pieceShape(size_t position) const {
    const Tensor& stack = *m_model.tensors[position];
    Shape shape{stack.data.shape[1], stack.data.shape[2]};
    if (m_isTransposed.at(position))
        std::ranges::reverse(shape);
    shape.front() /= stack.name.ends_with(gateAndUpName) ? 2 : 1;
    return shape;
}

std::vector<TensorPtr> ExpertStacks::piecesOf(size_t position) const {
    const Tensor& stack = *m_model.tensors[position];
    const TensorData values = m_isTransposed.at(position) ? transposed(unrounded(stack.data)) : unrounded(stack.data);
    const Shape shape = pieceShape(position);
    const uint64_t size = elementCount(shape);
    const auto modules = split(stack.name.ends_with(gateAndUpName) ? "gate_proj up_proj" : "down_proj", ' ');
    std::vector<TensorPtr> pieces;
    for (uint64_t index = 0; index < values.elements() / size; ++index) {
        const std::string path =
            std::to_string(index / modules.size()) + '.' + std::string(modules[index % modules.size()]);
        pieces.push_back(
            std::make_shared<Tensor>(Tensor{.name = movedPath(path + ".weight", {}, parentOf(stack.name)),
                                            .data = taken(values, {.first = index * size, .count = size}, shape),
                                            .shard = stack.shard,
                                            // Each leaves room for its scales.
                                            .dataOrder = std::min(stack.dataOrder + 2 * index, largestSize),
                                            .change = stack.change}));
    }
    return pieces;
}

} // namespace ws
