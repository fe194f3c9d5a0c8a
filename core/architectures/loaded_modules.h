#pragma once

#include "core/architectures/anatomy.h"

/// What transformers makes of a checkpoint's matrices, as tools/generate_modules.py finds it. A quantization config
/// chooses modules by their class and their path in memory, and files record neither.
namespace ws::anatomy {

/// Paths are without their steps "model", and have N for the number of a layer.
struct ModuleRow {
    std::string_view modelTypes;

    /// The matrices that are no Linear of their own name. `saved>loaded` is one that is renamed, and
    /// `saved>first,second` one that is split. `@` at the end marks an Embedding, and `!` anything else that
    /// cannot be packed: another class, a matrix that is converted as it loads, or one that several layers share.
    std::string_view exceptions;
    std::string_view heads; ///< the Linear modules that have no weight of their own where they are tied

    /// "stacks_experts" if experts that are stored one by one become one module, and "stacks_gated_experts" if they
    /// are stored as gate_proj, up_proj and down_proj. "loads_no_scheme" or "loads_only_fp8" if transformers fails on
    /// a compressed-tensors checkpoint of it.
    std::string_view traits;
};

enum class ModuleClass : uint8_t { Linear, Embedding, Other, Unknown };

struct LoadedModule {
    ModuleClass kind = ModuleClass::Unknown;
    std::vector<std::string> otherPaths; ///< in memory, if more is renamed than the modules around its layers
};

class LoadedModules {
public:
    explicit LoadedModules(Json config);

    /// For the path of a module that has a matrix, or of the one that holds a layer's experts.
    LoadedModule of(std::string_view savedPath) const;

    bool isListed() const { return m_row != nullptr; }
    bool has(std::string_view trait) const;
    std::vector<std::string_view> heads() const;

private:
    const ModuleRow* m_row = nullptr;
};

/// transformers and vLLM each add and drop steps "model" as they see fit.
std::string withoutModelSteps(std::string_view path);

} // namespace ws::anatomy
