#pragma once

#include "core/analysis/adapter_summary.h"
#include "core/analysis/inventory.h"
#include "core/audit/diagram/diagram.h"
#include "core/edit/file_sizes.h"

namespace ws {

/// One state of a model, with what the pages show of it worked out beforehand.
struct Snapshot {
    ModelPtr model; ///< of an adapter, the folded form
    AdapterSummary adapter;
    Inventory inventory;
    diagram::DiagramPtr diagram;
    FileSizes sizes;
    bool isVoice = false; ///< a head, a delta or a small pack, as opposed to something to cast onto
    bool isDelta = false;
    QString mainType;      ///< a GGUF's label if that is true, and else the main scheme or type
    QString suggestedName; ///< for an export, without an extension

    /// Takes time in proportion to the number of tensors, so it belongs in the background.
    static std::shared_ptr<const Snapshot> of(ModelPtr model, const QString& suggestedName = {});

    /// "GGUF · Q4_K · 4.58 GiB"
    QString caption() const;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

} // namespace ws
