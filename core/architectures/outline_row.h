#pragma once

#include "core/model/metadata.h"

#include <functional>

/// The words in which a description lists the tensors that a model's settings imply.
namespace ws {

/// What a row may ask about a model: its GGUF keys, as they hold for one layer.
class LayerSettings {
public:
    /// The keys outlive this. They are looked up after `prefix`.
    LayerSettings(const Metadata& keys, std::string prefix, QString label, bool isGguf)
        : m_keys(keys), m_prefix(std::move(prefix)), m_label(std::move(label)), m_isGguf(isGguf) {}

    uint64_t layer = 0;

    const QString& label() const { return m_label; }

    /// Whether the tensors are wanted as a GGUF has them.
    bool isGguf() const { return m_isGguf; }

    /// A count, or a flag as 0 or 1. It is small enough that no product of two overflows.
    uint64_t count(std::string_view key, uint64_t otherwise = 0) const;

    /// The same, but it throws in place of 0.
    uint64_t needed(std::string_view key, uint64_t otherwise = 0) const;

    uint64_t tokens() const;

    /// Whether this is one of the last layers, which predict further tokens.
    bool isMtp() const { return layer + count("nextn_predict_layers") >= count("block_count"); }

private:
    const Metadata& m_keys;
    std::string m_prefix;
    QString m_label;
    bool m_isGguf;
};

/// A module that a model's settings imply.
struct OutlineRow {
    enum class Presence : uint8_t { Never, Optional, Always };
    using Size = std::function<uint64_t(const LayerSettings&)>;

    struct Place {
        enum class Kind : uint8_t {
            Outside,
            Layer,
            Projector,      ///< outside the layers, and no part of the tower, whatever GGUF calls it
            LayerProjector, ///< the same, once for each of some layers, whose number stands for `#`
        };

        Kind kind = Kind::Outside;
        std::function<Presence(const LayerSettings&)> presence; ///< null for everywhere
    };

    Place place;
    std::string gguf;        ///< empty if only Hugging Face has it
    std::string huggingFace; ///< empty if only GGUF has it; `#` stands for an expert's number
    std::vector<Size> shape; ///< of the weight in GGUF, outermost first
    Presence bias = Presence::Never;
    Presence weight = Presence::Always;
    std::vector<Size> savedShape; ///< in Hugging Face, where a converter reshapes it
    bool isParameter = false;     ///< the names are a tensor's own, and take no ".weight"
};

struct Outline {
    std::string_view layerPrefix; ///< in Hugging Face names, before a layer's number
    std::vector<OutlineRow> modules;
};

} // namespace ws
