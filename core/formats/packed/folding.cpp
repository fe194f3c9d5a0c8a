#include "core/formats/packed/folding.h"

#include "core/base/job.h"
#include "core/formats/packed/logical_weight.h"

#include <map>
#include <memory_resource>

namespace ws {
namespace {

using namespace packed;
using enum Role;

constexpr size_t none = std::numeric_limits<size_t>::max();

/// Whether a tensor under an everyday name could be codes.
bool isNarrow(const Tensor& tensor) {
    const Type type = tensor.data.type;
    return tensor.data.shape.size() >= 2 && (type->kind == TypeKind::Integer || type->bitsPerWeight() <= 8);
}

/// The tensors of one module, as a list through WeightFolder::m_links.
struct Candidate {
    std::string_view module;
    size_t last = none;
    bool hasProof = false;
    std::string_view listedOnly; ///< the ending of a part that an index lists and no shard has given
    bool isListedInUnreadShard = false;
};

class WeightFolder {
public:
    explicit WeightFolder(Model& model) : m_model(model), m_links(model.tensors.size()) {}

    void run() {
        gather();
        if (!m_candidates.empty() && !m_model.isComplete())
            noteListedParts();
        std::vector<TensorPtr> tensors = m_model.tensors;
        for (const Candidate& candidate : m_candidates)
            fold(candidate, tensors);
        std::erase(tensors, nullptr);
        m_model.tensors = std::move(tensors);
    }

private:
    struct Link {
        const PartName* name = nullptr;
        size_t previous = none;
    };

    std::string_view moduleOf(size_t position) const {
        const std::string_view name = m_model.tensors[position]->name;
        return name.substr(0, name.size() - m_links[position].name->suffix.size());
    }

    void link(size_t position, Candidate& candidate) {
        m_links[position].previous = std::exchange(candidate.last, position);
        candidate.hasProof = candidate.hasProof || m_links[position].name->isProof;
    }

    /// Ordinary weights only join a module that something else has put forward, so a plain model costs no hashing.
    void gather() {
        std::vector<size_t> ordinary;
        m_byModule.reserve(m_links.size() / 2);
        for (size_t position = 0; position < m_links.size(); ++position) {
            const Tensor& tensor = *m_model.tensors[position];
            const PartName& name = partNameOf(tensor.name);
            m_links[position].name = &name;
            if ((name.role == Weight || name.role == Bare) && !isNarrow(tensor)) {
                ordinary.push_back(position);
                continue;
            }
            const auto [entry, added] = m_byModule.try_emplace(moduleOf(position), m_candidates.size());
            if (added)
                m_candidates.push_back({entry->first});
            link(position, m_candidates[entry->second]);
        }
        for (const size_t position : m_candidates.empty() ? std::span<size_t>() : ordinary) {
            if (const auto found = m_byModule.find(moduleOf(position)); found != m_byModule.end())
                link(position, m_candidates[found->second]);
        }
    }

    /// A weight is no less scaled because its scale lies in a shard that is missing.
    void noteListedParts() {
        std::unordered_set<std::string> shardsRead;
        for (const Shard& shard : m_model.shards)
            shardsRead.insert(shard.name.toStdString());
        for (const ShardIndex& index : m_model.indexes) {
            const std::string prefix = componentPrefix(index.component);
            for (const Json entry : (index.json ? index.json->root()["weight_map"] : Json()).children()) {
                const PartName& name = partNameOf(entry.key());
                const auto found = m_byModule.find(
                    prefix + std::string(entry.key().substr(0, entry.key().size() - name.suffix.size())));
                if (found == m_byModule.end() || name.role == Bare || holds(m_candidates[found->second], name))
                    continue;
                Candidate& candidate = m_candidates[found->second];
                candidate.listedOnly = name.suffix;
                candidate.hasProof = candidate.hasProof || name.isProof;
                candidate.isListedInUnreadShard = !shardsRead.contains(prefix + std::string(entry.string()));
            }
        }
    }

    bool holds(const Candidate& candidate, const PartName& name) const {
        size_t position = candidate.last;
        while (position != none && m_links[position].name != &name)
            position = m_links[position].previous;
        return position != none;
    }

    /// A quantization config is read only once a module of its component could be packed.
    void useQuantConfigOf(const std::string& component) {
        const auto [entry, isNew] = m_quantConfigs.try_emplace(component);
        if (isNew) {
            const auto read = attempt([&] { return quantConfigOf(m_model, component); });
            if (std::optional<QuantConfig> found = read.value_or(QuantConfig{.methodName = "unreadable config"}))
                entry->second = std::make_shared<QuantConfig>(std::move(*found));
        }
        m_quantConfig = entry->second;
        m_prefixLength = componentPrefix(component).size();
    }

    Module moduleFor(const StoredWeight& weight) const {
        const std::string_view path = weight.module().substr(m_prefixLength);
        const std::string_view last = path.substr(path.rfind('.') + 1);
        Module module(std::string(path), last.contains("embed") || last == "wte" ? "Embedding" : "Linear");
        if (isStackOfExperts(weight, {m_quantConfig}))
            module.addPathsOfUnstackedExperts();
        return module;
    }

    bool isTargeted(const StoredWeight& weight) const {
        if (!m_quantConfig || m_quantConfig->method == Method::Unknown)
            return m_quantConfig != nullptr;
        const Module module = moduleFor(weight);
        try {
            const QuantGroup* group = m_quantConfig->groupFor(module);
            return group && !group->scheme.empty() && !m_quantConfig->isIgnoredByAnyLoader(module);
        } catch (const UndecidedPattern&) {
            return true; // codes that may lack their scale must not pass for values
        }
    }

    /// compressed-tensors can save the scales that it has found beside weights that it has not yet touched.
    bool awaitsCompression() const {
        return m_quantConfig && m_quantConfig->method == Method::CompressedTensors &&
               (hasWord("initialized calibration frozen decompressed", m_quantConfig->status) ||
                hasWord("dense fakequant", m_quantConfig->format));
    }

    bool isPacked(const Candidate& candidate, const StoredWeight& weight) const {
        const std::optional<Role> codes = weight.codesRole();
        // These everyday names are proof under the method that uses them.
        const bool hasOwnScales =
            m_quantConfig && ((m_quantConfig->method == Method::Mlx && weight.has(Scales)) ||
                              (m_quantConfig->method == Method::BlockFp8 && weight.hasType(RenamedScale, "F8_E8M0")) ||
                              (m_quantConfig->method == Method::Mxfp4 && weight.has(BlockScales)));
        if (hasOwnScales || !codes)
            return hasOwnScales || candidate.hasProof;
        if (*codes == Weight && weight.hasType(Weight, wideFloats) && awaitsCompression())
            return false;
        if (candidate.hasProof || !isNarrow(*weight.find(*codes)))
            return candidate.hasProof;
        if (m_links[candidate.last].previous != none || !candidate.listedOnly.empty())
            return true;
        // Codes alone. Integers under a bare name are masks and positions.
        return (*codes != Bare || weight.hasType(Bare, byteFloats)) && isTargeted(weight);
    }

    /// The only group that writes floats of this width, if there is just one.
    static const QuantGroup* onlyGroupOfFloats(const std::vector<QuantGroup>& groups, uint64_t bits) {
        const auto couldWrite = [bits](const QuantGroup& group) {
            return !group.weights || (group.weights->isFloat && group.weights->bits == bits);
        };
        return std::ranges::count_if(groups, couldWrite) == 1 ? &*std::ranges::find_if(groups, couldWrite) : nullptr;
    }

    Settings settingsFor(const StoredWeight& weight) const {
        if (!m_quantConfig)
            return {};
        // Where only one group can have made the codes, it did, whatever its patterns say. That also spares trying
        // them.
        const QuantGroup* group = m_quantConfig->groups.size() == 1    ? m_quantConfig->groups.data()
                                  : weight.hasType(PackedCodes, "U8")  ? onlyGroupOfFloats(m_quantConfig->groups, 4)
                                  : weight.hasType(Weight, byteFloats) ? onlyGroupOfFloats(m_quantConfig->groups, 8)
                                                                       : nullptr;
        try {
            return {m_quantConfig, group ? group : m_quantConfig->groupFor(moduleFor(weight))};
        } catch (const UndecidedPattern&) {
            return {std::make_shared<QuantConfig>(QuantConfig{.methodName = "undecidable pattern"})};
        }
    }

    void fold(const Candidate& candidate, std::vector<TensorPtr>& tensors) {
        throwIfJobStopped();
        StoredWeight weight(candidate.module);
        m_positions.clear();
        for (size_t position = candidate.last; position != none; position = m_links[position].previous) {
            weight.add(*m_links[position].name, m_model.tensors[position]);
            m_positions.push_back(position);
        }
        useQuantConfigOf(m_model.shards[m_model.tensors[candidate.last]->shard].component);
        if (!isPacked(candidate, weight))
            return;

        std::ranges::sort(m_positions, {},
                          [&](size_t position) { return std::pair(m_links[position].name->role, position); });
        Packing packing;
        packing.parts.reserve(m_positions.size());
        packing.scales.reserve(2);
        for (const size_t position : m_positions) {
            packing.parts.push_back(std::move(tensors[position]));
            if (isScale(m_links[position].name->role))
                packing.scales.push_back(packing.parts.back());
        }
        Tensor tensor = logicalWeight(weight, settingsFor(weight), std::move(packing));
        if (!candidate.listedOnly.empty())
            markAbsentPart(candidate, tensor);
        tensors[m_positions.front()] = std::make_shared<Tensor>(std::move(tensor));
    }

    static void markAbsentPart(const Candidate& candidate, Tensor& tensor) {
        tensor.whyMissing = msg("it is packed or scaled, and %1%2 is listed in the index but is not there",
                                candidate.module, candidate.listedOnly);
        // The part may be perfect, wherever its shard is.
        if (candidate.isListedInUnreadShard) {
            auto packing = std::make_shared<Packing>(*tensor.packing);
            packing->fault.clear();
            tensor.packing = std::move(packing);
        }
    }

    Model& m_model;
    std::map<std::string, std::shared_ptr<const QuantConfig>> m_quantConfigs; ///< by component
    std::shared_ptr<const QuantConfig> m_quantConfig;                         ///< of the module that is being folded
    size_t m_prefixLength = 0;                                                ///< of that module's "component/"
    std::vector<Link> m_links;                                                ///< one for each tensor
    std::vector<Candidate> m_candidates;
    std::pmr::monotonic_buffer_resource m_memory;
    std::pmr::unordered_map<std::string_view, size_t> m_byModule{&m_memory};
    std::vector<size_t> m_positions;
};

} // namespace

void foldPackedWeights(Model& model) {
    WeightFolder(model).run();
}

} // namespace ws
