#include "core/converter/weights.h"

#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/converter/repacking.h"
#include "core/model/arithmetic.h"

#include <set>

namespace ws::converter {
namespace {

/// What packed weights are decoded to: the type of most of the folder's plain values.
Type usualFloatOf(std::span<const Input> inputs) {
    std::map<Type, uint64_t> counts;
    for (const Input& input : inputs)
        counts[input.tensor->storedType()] += input.tensor->data.elements();
    const std::array floats{types::bf16, types::f16, types::f32};
    return *std::ranges::max_element(floats, {}, [&](Type type) { return counts[type]; });
}

/// Experts that were quantized one by one have a scale each for gate and up, which one tensor has no place for.
void splitJoinedExperts(std::vector<ExpectedTensor>& outline, std::span<const Input> inputs) {
    const auto isApart = [](const Input& input) {
        return input.identity.role == "ffn_gate_exps" ||
               (input.identity.role == "ffn_gate_up_exps" && input.tensor->packing);
    };
    if (std::ranges::none_of(inputs, isApart))
        return;
    constexpr std::string_view joined = "ffn_gate_up_exps";
    std::vector<ExpectedTensor> parted;
    for (ExpectedTensor& tensor : outline) {
        if (const size_t at = tensor.name.find(joined); at != std::string::npos) {
            tensor.shape[1] /= 2;
            parted.push_back(tensor);
            parted.back().name.replace(at, joined.size(), "ffn_gate_exps");
            tensor.name.replace(at, joined.size(), "ffn_up_exps");
        }
        parted.push_back(std::move(tensor));
    }
    outline = std::move(parted);
}

/// AutoGPTQ gives every module a bias, whether or not the model has one there.
bool isIdleBias(const Input& input) {
    const TensorData data = input.tensor->values();
    if (input.identity.suffix != "bias" || data.shape.size() != 1 || data.elements() > 1 << 20)
        return false;
    std::vector<float> values(data.elements());
    data.readValues(0, values);
    return std::ranges::all_of(values, [](float value) { return value == 0; });
}

Model withEmptyTensors(Model file, const std::vector<ExpectedTensor>& outline) {
    for (const ExpectedTensor& tensor : outline)
        file.tensors.push_back(
            std::make_shared<Tensor>(Tensor{.name = tensor.name, .data = {tensor.shape, types::f32}}));
    return file;
}

class Filler {
public:
    Filler(const Model& file, const std::vector<ExpectedTensor>& outline, const WeightSources& sources)
        : m_outline(outline),
          m_sources(sources),
          m_empty(withEmptyTensors(file, outline)),
          m_facts(factsOf(m_empty).orElse(sources.facts)),
          m_matcher(m_empty, m_facts),
          m_usualFloat(usualFloatOf(sources.inputs)),
          m_pieces(outline.size()) {}

    std::vector<TensorPtr> run(Remarks& remarks) {
        for (const Input& input : m_sources.inputs)
            route(input);
        for (const auto& [name, data] : m_sources.derived) {
            if (!m_empty.find(name))
                remarks.departures << msg("the RoPE scaling needs %1, which llama.cpp does not load for %2", name,
                                          m_facts.architecture);
        }
        std::vector<TensorPtr> tensors;
        for (size_t target = 0; target < m_outline.size(); ++target) {
            throwIfJobStopped();
            if (TensorPtr tensor = fill(target))
                tensors.push_back(std::move(tensor));
        }
        remarks.errors += m_errors.messages();
        remarks.notices += m_notices.messages();
        for (const QString& doubt : m_doubts.messages())
            remarks.questions.push_back({Question::Kind::UnknownRule, msg("%1 Convert them as they are?", doubt)});
        return tensors;
    }

private:
    void route(const Input& input) {
        const Tensor& tensor = *input.tensor;
        const auto links = attempt([&] {
            tensor.readableValues();
            if (!tensor.data.type->holdsWeights())
                fail("they hold %1, and no weights", tensor.data.type->name);
            // Names alone could match by chance, so a tensor that has no role has no place.
            return input.identity.role.empty() ? std::vector<Link>()
                                               : m_matcher.match({}, input.identity, tensor.data.shape);
        });
        if (!links)
            m_errors.add(msg("These tensors cannot be converted, as %1", links.error().message()), tensor.name);
        else if (links->empty() && isIdleBias(input))
            m_notices.add(msg("These biases are left out, as they are all zeros and the model has none there"),
                          tensor.name);
        else if (links->empty())
            m_errors.add(msg("These tensors have no place in the %1 that config.json describes. Remove them if they "
                             "are not needed",
                             isOutsideDecoder(input.identity.tower) ? msg("vision tower")
                                                                    : msg("%1 model", m_facts.architecture)),
                         tensor.name);
        for (const Link& link : links.value_or(std::vector<Link>()))
            m_pieces[link.target].push_back({&input, link});
        // An unreadable tensor is not missing too.
        m_hasUnreadable = m_hasUnreadable || !links;
    }

    TensorPtr fill(size_t target) {
        const ExpectedTensor& wanted = m_outline[target];
        const std::vector<Piece>& pieces = m_pieces[target];
        if (const auto derived = m_sources.derived.find(wanted.name); derived != m_sources.derived.end())
            return std::make_shared<Tensor>(Tensor{.name = wanted.name, .data = encoded(derived->second, types::f32)});
        if ((pieces.empty() && wanted.isOptional) || !isCovered(wanted, pieces))
            return nullptr;
        const auto tensor = attempt([&] { return assemble(target); });
        if (!tensor)
            m_errors.add(msg("These tensors do not fit config.json, as %1", tensor.error().message()),
                         pieces.front().input->tensor->name);
        return tensor.value_or(nullptr);
    }

    bool isCovered(const ExpectedTensor& wanted, const std::vector<Piece>& pieces) {
        std::set<uint64_t> starts;
        uint64_t covered = 0;
        for (const Piece& piece : pieces) {
            covered += piece.link.to.where.count;
            if (starts.insert(piece.link.to.where.first).second && covered <= elementCount(wanted.shape))
                continue;
            m_errors.add(msg("These tensors are stored a second time, under another name"), piece.input->tensor->name);
            return false;
        }
        if (covered == elementCount(wanted.shape) || m_hasUnreadable)
            return covered == elementCount(wanted.shape);
        std::string name = wanted.savedName.empty() ? wanted.name : wanted.savedName;
        if (const size_t number = name.find("experts.#"); number != std::string::npos) {
            uint64_t expert = 0;
            while (starts.contains(expert * (elementCount(wanted.shape) / wanted.shape.front())))
                ++expert;
            name.replace(name.find('#'), 1, std::to_string(expert));
        }
        m_errors.add(msg("These tensors are missing%1", m_sources.whenMissing), name);
        return false;
    }

    /// The piece laid out for its place.
    Inlay inlayOf(const Piece& piece, const TensorData& values, size_t target) {
        const Transformed part =
            transform(values, piece.input->identity, piece.link, m_matcher.identities()[target], m_facts, false);
        // A cast bends shapes to fit, and a conversion must not.
        if (part.sharesSomeRows || part.isMirrored)
            fail("the shapes differ, %1 against %2", formatShape(piece.link.from.shape),
                 formatShape(piece.link.to.shape));
        if (!part.doubt.isEmpty())
            m_doubts.add(part.doubt, piece.input->tensor->name);
        return {part.where, part.data};
    }

    TensorPtr assemble(size_t target) {
        const ExpectedTensor& wanted = m_outline[target];
        const std::vector<Piece>& pieces = m_pieces[target];
        const Tensor& first = *pieces.front().input->tensor;
        Tensor tensor{.name = wanted.name};
        std::vector<Inlay> inlays;
        std::vector<Inlay> beforeBlend;
        const bool isBlended =
            std::ranges::any_of(pieces, [](const Piece& each) { return each.input->tensor->beforeBlend != nullptr; });
        for (const Piece& piece : pieces) {
            const Tensor& source = *piece.input->tensor;
            // A pending fuse is rounded once, to the type that it ends in.
            inlays.push_back(inlayOf(piece, source.beforeBlend ? unrounded(source.values()) : source.values(), target));
            if (isBlended)
                beforeBlend.push_back(source.beforeBlend ? inlayOf(piece, *source.beforeBlend, target) : inlays.back());
            if (tensor.change.isEmpty())
                tensor.change = source.change;
        }
        if (first.packing && !mustBeF32(wanted) && repack(tensor, target))
            return std::make_shared<Tensor>(std::move(tensor));
        tensor.data = encoded(joined(wanted.shape, std::move(inlays)), typeFor(wanted, pieces));
        if (isBlended)
            tensor.beforeBlend = std::make_shared<TensorData>(joined(wanted.shape, std::move(beforeBlend)));
        return std::make_shared<Tensor>(std::move(tensor));
    }

    bool repack(Tensor& tensor, size_t target) {
        const std::string module = tensor.name.substr(0, tensor.name.rfind('.'));
        const auto bias = std::ranges::find(m_outline, module + ".bias", &ExpectedTensor::name);
        const bool hasBias = bias != m_outline.end() && !m_pieces[bias - m_outline.begin()].empty();
        const QString whyNot =
            repackInto(tensor, {m_matcher, m_facts, target, m_outline[target].shape, hasBias}, m_pieces[target]);
        const Tensor& first = *m_pieces[target].front().input->tensor;
        if (whyNot.isEmpty())
            m_notices.add(msg("These %1 weights are repacked without loss", tensor.data.type->name), tensor.name);
        else
            m_notices.add(msg("These %1 weights are decoded, and rounded again in their new type, as %2",
                              first.storedType()->name, whyNot),
                          tensor.name);
        return whyNot.isEmpty();
    }

    /// Routers and positions are small, and llama.cpp's converter keeps them in F32 too.
    bool mustBeF32(const ExpectedTensor& wanted) const {
        return needsF32(m_facts.architecture, wanted.name, wanted.shape) ||
               hasPiece("ffn_gate_inp position_embd", wanted.name);
    }

    Type typeFor(const ExpectedTensor& wanted, const std::vector<Piece>& pieces) const {
        const auto ownType = [&](const Piece& piece) {
            const Tensor& tensor = *piece.input->tensor;
            const Type type = tensor.packing ? m_usualFloat : tensor.data.type;
            // BF16 holds every smaller float.
            return type->bitsPerWeight() < 16 ? types::bf16 : type == types::f64 ? types::f32 : type;
        };
        const Type type = ownType(pieces.front());
        const bool areAlike = std::ranges::all_of(pieces, [&](const Piece& piece) { return ownType(piece) == type; });
        const bool isUnrunnable =
            type == types::bf16 && (wanted.name.contains("patch_embd") || hasPiece(m_sources.notInBf16, wanted.name));
        return !areAlike || isUnrunnable || mustBeF32(wanted) ? types::f32 : type;
    }

    const std::vector<ExpectedTensor>& m_outline;
    const WeightSources& m_sources;
    Model m_empty;
    ModelFacts m_facts;
    Matcher m_matcher;
    Type m_usualFloat;
    std::vector<std::vector<Piece>> m_pieces; ///< for each tensor of the outline
    bool m_hasUnreadable = false;
    GroupedMessages m_errors;
    GroupedMessages m_notices;
    GroupedMessages m_doubts;
};

} // namespace

void fillOutline(Model& file, std::vector<ExpectedTensor> outline, const WeightSources& sources, Remarks& remarks) {
    splitJoinedExperts(outline, sources.inputs);
    file.tensors = Filler(file, outline, sources).run(remarks);
}

} // namespace ws::converter
