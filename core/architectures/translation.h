#pragma once

#include "core/architectures/architecture.h"
#include "core/base/error.h"
#include "core/base/json.h"

#include <map>

namespace ws {

/// A config on its way into GGUF keys. A description's table of settings does the plain part, and its `translate`
/// function the rest.
class Translation {
public:
    /// Where settings are read. The documents behind them outlive the translation.
    struct Sources {
        Json config;    ///< all of config.json
        Json section;   ///< the part of it that describes the language model, or the tower
        Json processor; ///< the image processor's settings, for a tower
        std::string_view modelType;
        uint64_t mtpLayers = 0; ///< those that are stored and are to be written
    };

    /// Never throws. Whatever goes wrong is in `faults`, and the keys up to there are kept.
    Translation(const Sources& sources, const ConfigRules& rules);

    /// Without the architecture's name in front. One that starts with `~` serves the outline, and is not written.
    Metadata keys;
    std::map<std::string, std::vector<float>> tables; ///< tensors that are computed from settings
    QStringList faults;
    QStringList departures; ///< where llama.cpp computes something else than transformers, for any text
    QStringList notices;    ///< the same, where it takes a long text to show

    std::string_view modelType() const { return m_sources.modelType; }
    Json processor() const { return m_sources.processor; }

    /// The first of these fields that the section gives, or else its default. A leading `/` starts at the top of the
    /// config. A field that is set to null does not exist, and takes no default.
    Json field(std::string_view fields) const;

    /// These throw if the field is of another type, or is absent and has nothing in its place.
    uint64_t count(std::string_view fields, std::optional<uint64_t> otherwise = {}) const;
    double number(std::string_view fields, std::optional<double> otherwise = {}) const;
    bool flag(std::string_view fields, bool otherwise = false) const;
    std::vector<uint64_t> counts(std::string_view fields, std::vector<uint64_t> otherwise = {}) const;

    /// Which layers have `type` in a list such as `layer_types`, or else by `rule`. MTP layers are not counted.
    std::vector<bool> layersOfType(std::string_view list, std::string_view type, std::string_view otherType,
                                   const std::function<bool(uint64_t)>& rule) const;

    /// A count that is among the keys already. Throws if it is not, or is 0.
    uint64_t known(std::string_view key) const;
    uint64_t layers() const { return known("block_count") - m_sources.mtpLayers; }
    uint64_t mtpLayers() const { return m_sources.mtpLayers; }
    uint64_t headSize() const;

    void setCount(std::string_view key, uint64_t count);
    void setReal(std::string_view key, double number);
    void setFlag(std::string_view key, bool flag);
    void setCounts(std::string_view key, const std::vector<uint64_t>& counts);
    void setFlags(std::string_view key, const std::vector<bool>& flags);

    /// Notes a departure if the config gives the field as anything but one of these words or numbers.
    void assume(const Assumption& assumption);

private:
    void copy(const Setting& setting);
    [[noreturn]] void failField(std::string_view fields, const char* wanted) const;

    Sources m_sources;
    JsonPtr m_defaults;
};

/// The distance between the layers that are not flagged, if it is the same from the first layer on.
std::optional<uint64_t> periodOf(const std::vector<bool>& flags);

/// The description that a config's language model is converted by, with its translation.
struct TextTranslation {
    std::string name; ///< for `general.architecture`
    const Architecture* architecture = nullptr;
    Translation::Sources sources;

    /// `architecture` is null unless a description knows the config's own model type in full.
    static TextTranslation of(Json config);

    Translation run() const { return {sources, architecture->config}; }
};

} // namespace ws
