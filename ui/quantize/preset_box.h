#pragma once

#include "core/edit/quantize/presets.h"

#include <QComboBox>

namespace ws {

/// The presets in their groups, each with its size and a word of advice.
class PresetBox : public QComboBox {
    Q_OBJECT

public:
    enum Role : uint16_t { SizeText = Qt::UserRole + 1, Advice };

    PresetBox();

    /// Null keeps the types.
    const Preset* preset() const;
    void setPreset(const Preset* preset);
    void setSizes(const std::map<const Preset*, uint64_t>& sizes);
};

} // namespace ws
