#pragma once

#include "core/audit/diagram/diagram.h"

namespace ws::diagram {

struct BlockKey {
    Place place = Place::Other;
    std::string module; ///< of a Place::Module

    auto operator<=>(const BlockKey&) const = default;
};

Place placeOf(Family family);
QString titleOf(const BlockKey& key);

/// Says which block, and which run of layers in it, a tensor of a model belongs to.
class Placer {
public:
    Placer(const Model& model, const std::vector<Identity>& identities, const ModelFacts& facts);

    /// A pipeline, or a model that is mostly unknown to us, has a block for each of its modules and no flow.
    bool goesByModule() const { return m_goesByModule; }

    BlockKey blockOf(std::string_view name, const Identity& identity) const;
    std::string runOf(std::string_view name, const Identity& identity) const;

private:
    void chooseModules(const Model& model);

    bool m_goesByModule = false;
    std::set<std::string, std::less<>> m_modules;
    std::set<std::string> m_unknownStacks; ///< those with no layer of a language model
};

/// Runs that come earlier in the flow have lower ranks.
int rankOfRun(std::string_view run);

} // namespace ws::diagram
