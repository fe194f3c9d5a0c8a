#pragma once

#include "core/naming/parts.h"

namespace ws {

enum class MatchKind : uint8_t { Name, Role, Prefix, Head, ByHand, Added };

/// Says that a part of some tensor is the same weights as a part of the model's tensor `target`.
struct Link {
    size_t target = 0;
    MatchKind kind = MatchKind::Name;
    Part from;
    Part to;
};

/// Finds a tensor's counterpart in a model, by name and never by size.
class Matcher {
public:
    /// The model outlives the matcher. `facts` serve both sides.
    Matcher(const Model& model, ModelFacts facts);

    const std::vector<Identity>& identities() const { return m_identities; }

    /// Nothing for a miss; several links where one side is fused or stacked. Throws if it is ambiguous.
    std::vector<Link> match(std::string_view name, const Identity& identity, const Shape& shape) const;

    /// A link to a target that the user chose. The layout rules still apply where the roles are known.
    Link linkTo(size_t target, MatchKind kind, const Identity& identity, const Shape& shape) const;

    /// Up to three names of tensors with this many elements.
    QStringList namesOfSize(uint64_t elements) const;

private:
    struct Candidate {
        size_t tensor;
        Part part;
    };

    std::optional<size_t> byName(std::string_view name, const Identity& identity) const;
    std::optional<size_t> byNameInComponent(std::string_view name) const;
    std::optional<size_t> byTail(std::string_view name, const Identity& identity, const Shape& shape) const;
    std::vector<Link> byRole(const Identity& identity, const Shape& shape) const;
    std::vector<Link> linkPart(const Identity& identity, const Part& part) const;
    const Candidate* findPart(const Identity& identity, const Part& part, int expert) const;
    std::optional<size_t> only(const std::vector<size_t>& positions) const;

    const Model& m_model;
    ModelFacts m_facts;
    std::vector<Identity> m_identities;

    NameIndex m_names;
    NameIndex m_namesInComponents;
    std::unordered_map<std::string, std::vector<size_t>> m_tails;
    std::unordered_map<std::string, std::vector<Candidate>> m_parts;
    std::unordered_map<uint64_t, std::vector<size_t>> m_sizes;
};

} // namespace ws
