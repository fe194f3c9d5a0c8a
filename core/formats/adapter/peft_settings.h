#pragma once

#include "core/base/bounded_regex.h"
#include "core/model/adapter.h"

namespace ws::adapter {

/// PEFT's settings, from adapter_config.json or from where diffusers keeps them. The document outlives them.
class PeftSettings {
public:
    /// diffusers puts the name of a network, such as "transformer.", before each of its keys.
    explicit PeftSettings(Json root, std::string prefix = {});

    const std::string& prefix() const { return m_prefix; }
    Json operator[](std::string_view key) const { return m_root[m_prefix + std::string(key)]; }
    bool isOn(std::string_view key) const;

    /// Names the method and the base, and whatever makes the adapter more than a sum of products.
    void describe(Adapter& adapter) const;

    // These throw a clause if a setting is unfit.
    uint64_t rankOf(std::string_view path) const;
    double scaleOf(std::string_view path) const;
    std::vector<uint64_t> tokenIdsOf(std::string_view path) const;

    /// The bare parameters of this module that may be targeted, in the order in which their wrappers nest.
    std::vector<std::string> parametersOf(std::string_view path) const;

private:
    using Patterns = std::vector<std::pair<BoundedRegex, Json>>;

    Patterns patternsIn(std::string_view key) const;
    Json settingFor(std::string_view path, const Patterns& patterns, std::string_view key) const;
    void describeInitialisation(Adapter& adapter) const;

    Json m_root;
    std::string m_prefix;
    Patterns m_ranks;
    Patterns m_alphas;
};

} // namespace ws::adapter
