#pragma once

#include "core/edit/cast/cast_routing.h"
#include "core/naming/diffusion_names.h"

namespace ws {

/// An adapter names and shapes its tensors as the model had them in memory. This finds them in the model's files.
class AdapterBinding {
public:
    /// The arguments outlive it. `facts` and `tying` are the target's.
    AdapterBinding(const CastInputs& inputs, const ModelFacts& facts, const Matcher& matcher, const Tying& tying);

    /// Sets the route's `bound` tensor and identity, and how its values arrive. `name` is the source's, without a
    /// prefix that the user has stripped, and `prefix` is the one to add. Throws a clause.
    void bind(Route& route, const std::string& name, const std::string& prefix) const;

    /// The links for a bound route that the user has not directed. Throws a clause if it is ambiguous.
    std::vector<Link> match(const Route& route, const std::string& prefix) const;

private:
    std::string savedName(const std::string& loaded, const Shape& shape) const;
    std::string nameEndingIn(const std::string& tail, const Shape& shape) const;
    Adaptation oriented(const Adaptation& adaptation, Route& route) const;
    void chooseStart(Adaptation& adaptation, Route& route, const std::string& name) const;
    std::vector<Link> byRoleAlone(const Route& route) const;

    const Adapter& m_adapter;
    const Model& m_target;
    ModelFacts m_facts;
    const Matcher& m_matcher;
    const Tying& m_tying;
    NameIndex m_names;
    std::unordered_map<std::string, size_t> m_byLoadedName;
    NameIndex m_byEnding;               ///< by what follows each dot of a name
    std::set<std::string> m_withVoices; ///< the target's tensors that hold an earlier voice
    Answer m_hasInputFirstLayers = Answer::Unknown;
    std::optional<DiffusionNames> m_diffusionNames;
};

} // namespace ws
