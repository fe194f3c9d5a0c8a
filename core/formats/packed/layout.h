#pragma once

#include "core/formats/packed/quant_config.h"
#include "core/formats/packed/schemes.h"
#include "core/formats/packed/stored_weight.h"

/// How each method lays a weight out. A reader takes the parts that it needs from the StoredWeight, which keeps any
/// fault.
namespace ws::packed {

struct Layout {
    Type scheme = nullptr;
    std::optional<Shape> shape; ///< the true one, where it can be told

    /// Builds the lazy values when they are first read, and only if no part is faulty. It may read small parts, and
    /// throw a clause about them.
    std::function<TensorData()> values;

    QString whyUnknown; ///< a clause, for a layout that we do not decode
    std::optional<Coding> coding;
};

/// What the config says about one module.
struct Settings {
    std::shared_ptr<const QuantConfig> quantConfig;
    const QuantGroup* group = nullptr;

    bool isBy(Method method) const { return quantConfig && quantConfig->method == method; }
    const NumberFormat* weights() const { return group && group->weights ? &*group->weights : nullptr; }
};

Layout unknownLayout(std::string_view name);
Layout needsConfig(std::string_view name);

/// Chooses among the readers below.
Layout readLayout(StoredWeight& weight, const Settings& settings);

Layout readPackedFloats(StoredWeight& weight, const Settings& settings);
Layout readModelOptFloats(StoredWeight& weight, const Settings& settings);
Layout readNibblesInBytes(StoredWeight& weight, const Settings& settings);
Layout readExpertBlocks(StoredWeight& weight);
Layout readPackedIntegers(StoredWeight& weight, const Settings& settings);
Layout readScaledBytes(StoredWeight& weight, const Settings& settings);
Layout readGptq(StoredWeight& weight, const Settings& settings);
Layout readAwq(StoredWeight& weight, const Settings& settings);
Layout readBitsandbytes4(StoredWeight& weight, const Settings& settings);
Layout readBitsandbytes8(StoredWeight& weight);
Layout readMlx(StoredWeight& weight, const Settings& settings);

/// Whether the parts are those of many experts, stacked. Each expert is then read by one of the readers above.
bool isStackOfExperts(const StoredWeight& weight, const Settings& settings);
Layout readStackOfExperts(StoredWeight& weight, const Settings& settings);

/// The role of the one scale of FP8 or FP4 codes: the one that is there, or else the one that the method would write.
Role scaleRoleOf(const StoredWeight& weight, const Settings& settings);

} // namespace ws::packed
