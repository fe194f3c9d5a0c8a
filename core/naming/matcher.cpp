#include "core/naming/matcher.h"

#include <ranges>

namespace ws {
namespace {

std::string keyOf(const Identity& identity, int expert, std::string_view module, std::string_view suffix) {
    std::string key;
    for (const int number : {static_cast<int>(identity.tower), identity.layer, expert})
        appendNumber(key, number);
    return key.append(identity.stack).append(1, '\0').append(module).append(1, '\0').append(suffix);
}

/// Outside the layers nothing marks where a prefix ends, so those tensors are filed under their last segment.
std::string tailKey(const Identity& identity) {
    const std::string_view tail = identity.tail;
    return keyOf(identity, identity.expert, identity.layer < 0 ? tail.substr(tail.rfind('.') + 1) : tail,
                 identity.suffix);
}

bool oneEndsTheOther(const std::string& a, const std::string& b) {
    return a == b || a.ends_with('.' + b) || b.ends_with('.' + a);
}

bool inDifferentComponents(std::string_view a, std::string_view b) {
    return a.contains('/') && b.contains('/') && a.substr(0, a.find('/')) != b.substr(0, b.find('/'));
}

} // namespace

Matcher::Matcher(const Model& model, ModelFacts facts)
    : m_model(model),
      m_facts(std::move(facts)),
      m_identities(identifyAll(model, m_facts)),

      m_names(indexByName(model.tensors)) {
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const Identity& identity = m_identities[position];
        const Tensor& tensor = *model.tensors[position];
        if (const std::string_view inner = withoutComponent(tensor.name, model.shards[tensor.shard].component);
            inner != tensor.name)
            m_namesInComponents.emplace(inner, position);
        m_tails[tailKey(identity)].push_back(position);
        m_sizes[tensor.data.elements()].push_back(position);
        for (Part& part : partsOf(identity, tensor.trueShape(), m_facts)) {
            const std::string key = keyOf(identity, part.expert, part.role, part.suffix);
            m_parts[key].push_back({position, std::move(part)});
        }
    }
}

std::vector<Link> Matcher::match(std::string_view name, const Identity& identity, const Shape& shape) const {
    if (const auto target = byName(name, identity))
        return {linkTo(*target, MatchKind::Name, identity, shape)};
    if (const auto target = byNameInComponent(name))
        return {linkTo(*target, MatchKind::Prefix, identity, shape)};
    if (const auto target = byTail(name, identity, shape))
        return {linkTo(*target, MatchKind::Prefix, identity, shape)};
    std::vector<Link> links = byRole(identity, shape);
    std::erase_if(links,
                  [&](const Link& link) { return inDifferentComponents(name, m_model.tensors[link.target]->name); });
    return links;
}

Link Matcher::linkTo(size_t target, MatchKind kind, const Identity& identity, const Shape& shape) const {
    const Identity& other = m_identities[target];
    const Shape& otherShape = m_model.tensors[target]->trueShape();
    const bool crossesConventions = identity.convention != Convention::Unknown &&
                                    other.convention != Convention::Unknown &&
                                    (identity.convention != other.convention || identity.isMlx != other.isMlx);
    const auto wholeOf = [&](const Identity& who, const Shape& dimensions) {
        const std::vector<Part> parts = crossesConventions ? partsOf(who, dimensions, m_facts) : std::vector<Part>();
        return !parts.empty() && parts.front().isWhole ? parts.front() : Part::whole(who, dimensions);
    };
    return {target, kind, wholeOf(identity, shape), wholeOf(other, otherShape)};
}

std::optional<size_t> Matcher::only(const std::vector<size_t>& positions) const {
    if (positions.size() <= 1)
        return positions.empty() ? std::nullopt : std::optional(positions.front());
    QStringList names;
    for (const size_t position : positions)
        names << displayText(m_model.tensors[position]->name);
    fail("several tensors of %1 match (%2), so name the one you mean", m_model.label(), formatList(names));
}

std::optional<size_t> Matcher::byName(std::string_view name, const Identity& identity) const {
    std::vector<size_t> found;
    for (auto [entry, end] = m_names.equal_range(name); entry != end; ++entry) {
        const Identity& other = m_identities[entry->second];
        const bool isSwapped = identity.tower == Tower::Vision && other.role != identity.role;
        if ((other.tower == Tower::Mtp) == (identity.tower == Tower::Mtp) && !isSwapped)
            found.push_back(entry->second);
    }
    return only(found);
}

/// Where several components have the name, the other rules may still tell them apart.
std::optional<size_t> Matcher::byNameInComponent(std::string_view name) const {
    const auto [first, end] = m_namesInComponents.equal_range(name);
    return std::distance(first, end) == 1 ? std::optional(first->second) : std::nullopt;
}

std::optional<size_t> Matcher::byTail(std::string_view name, const Identity& identity, const Shape& shape) const {
    const auto filed = m_tails.find(tailKey(identity));
    if (filed == m_tails.end())
        return std::nullopt;
    std::vector<size_t> found;
    for (const size_t position : filed->second) {
        const Identity& other = m_identities[position];
        const Tensor& tensor = *m_model.tensors[position];
        // A known role is evidence enough, and then a wrong shape is better reported as one.
        const bool isSame =
            identity.role.empty() || other.role.empty()
                ? oneEndsTheOther(identity.tail, other.tail) && tensor.data.elements() == elementCount(shape)
                : identity.role == other.role;
        if (isSame && !inDifferentComponents(name, tensor.name))
            found.push_back(position);
    }
    return only(found);
}

std::vector<Link> Matcher::byRole(const Identity& identity, const Shape& shape) const {
    std::vector<Link> wholeLinks;
    std::vector<Link> pieceLinks;
    bool allPiecesMatch = true;
    for (const Part& part : partsOf(identity, shape, m_facts)) {
        const std::vector<Link> links = linkPart(identity, part);
        allPiecesMatch = allPiecesMatch && (part.isWhole || !links.empty());
        std::ranges::copy(links, std::back_inserter(part.isWhole ? wholeLinks : pieceLinks));
    }
    // Some files hold a tensor both whole and in pieces, and then all of them must change.
    if (!allPiecesMatch)
        return wholeLinks;
    // Where a converter has cut a tensor up and joined it again, only the pieces show what it did between.
    std::erase_if(wholeLinks,
                  [&](const Link& whole) { return std::ranges::count(pieceLinks, whole.target, &Link::target) > 0; });
    std::ranges::copy(pieceLinks, std::back_inserter(wholeLinks));
    return wholeLinks;
}

std::vector<Link> Matcher::linkPart(const Identity& identity, const Part& part) const {
    if (const Candidate* same = findPart(identity, part, part.expert))
        return {{same->tensor, MatchKind::Role, part, same->part}};

    if (part.expert >= 0) {
        const Candidate* stack = findPart(identity, part, -1);
        if (!stack || !stack->part.isExpertStack() || std::cmp_greater_equal(part.expert, stack->part.shape.front()))
            return {};
        return {{stack->tensor, MatchKind::Role, part, stack->part.slice(part.expert)}};
    }

    std::vector<Link> links;
    for (int expert = 0; part.isExpertStack() && std::cmp_less(expert, part.shape.front()); ++expert) {
        const Candidate* single = findPart(identity, part, expert);
        if (!single)
            return {};
        links.push_back({single->tensor, MatchKind::Role, part.slice(expert), single->part});
    }
    return links;
}

const Matcher::Candidate* Matcher::findPart(const Identity& identity, const Part& part, int expert) const {
    const auto filed = m_parts.find(keyOf(identity, expert, part.role, part.suffix));
    if (filed == m_parts.end())
        return nullptr;
    const Candidate* found = nullptr;
    std::vector<size_t> positions;
    for (const Candidate& candidate : filed->second) {
        // Within one naming, two layer modules of different names are different modules.
        const bool isSameNaming = m_identities[candidate.tensor].convention == identity.convention;
        if (isSameNaming && identity.convention != Convention::Gguf && identity.layer >= 0 &&
            !part.role.ends_with("_exps"))
            continue;
        found = &candidate;
        positions.push_back(candidate.tensor);
    }
    return only(positions) ? found : nullptr;
}

QStringList Matcher::namesOfSize(uint64_t elements) const {
    QStringList names;
    if (const auto filed = m_sizes.find(elements); filed != m_sizes.end()) {
        for (const size_t position : filed->second | std::views::take(3))
            names << displayText(m_model.tensors[position]->name);
    }
    return names;
}

} // namespace ws
