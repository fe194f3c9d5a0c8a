#include "core/converter/repacking.h"

#include "core/architectures/constraints.h"
#include "core/converter/fp4_blocks.h"
#include "core/formats/gguf/side_data.h"
#include "core/model/arithmetic.h"

namespace ws::converter {
namespace {

/// One scale for the whole of a tensor, or one for each of its experts, picked from those of its pieces.
class ScaleList {
public:
    explicit ScaleList(const Destination& destination)
        : m_picks(destination.shape.size() == 3 ? destination.shape.front() : 1),
          m_share(elementCount(destination.shape) / m_picks.size()) {}

    /// `scales` are shared out over the `elements` of the piece's own tensor.
    void add(const Link& link, const std::optional<TensorData>& scales, uint64_t elements) {
        if (!scales || scales->elements() == 0 || elements % scales->elements() != 0)
            return;
        const uint64_t perScale = elements / scales->elements();
        for (uint64_t first = 0; first + m_share <= link.from.where.count; first += m_share) {
            const uint64_t index = link.from.where.positionOf(first) / perScale;
            if (index == link.from.where.positionOf(first + m_share - 1) / perScale)
                m_picks[link.to.where.positionOf(first) / m_share] = {*scales, index};
        }
    }

    bool isComplete() const {
        return std::ranges::all_of(m_picks, [](const Pick& pick) { return pick.scales.source != nullptr; });
    }

    TensorPtr tensor(std::string name) const {
        const auto fill = [picks = m_picks](uint64_t first, std::span<float> values) {
            for (size_t index = 0; index < values.size(); ++index)
                picks[first + index].scales.readValues(picks[first + index].index, values.subspan(index, 1));
        };
        return std::make_shared<Tensor>(Tensor{.name = std::move(name), .data = computed({m_picks.size()}, fill)});
    }

private:
    struct Pick {
        TensorData scales;
        uint64_t index = 0;
    };

    std::vector<Pick> m_picks;
    uint64_t m_share;
};

/// The piece's link, as it is for the blocks, which may be turned otherwise than its values.
Link linkOfBlocks(const Piece& piece, const Identity& identity, const Fp4Weight& weight, const Matcher& matcher) {
    for (const Link& link : matcher.match({}, identity, weight.blocks.shape)) {
        if (link.target == piece.link.target && link.to.where.first == piece.link.to.where.first)
            return link;
    }
    return piece.link;
}

} // namespace

TensorData joined(const Shape& shape, std::vector<Inlay> inlays) {
    const Type first = inlays.front().data.type;
    const bool areAlike = std::ranges::all_of(inlays, [&](const Inlay& inlay) { return inlay.data.type == first; });
    const Type type = areAlike ? first : types::f32;
    return inlaid({shape, type}, std::move(inlays), type);
}

QString repackInto(Tensor& tensor, const Destination& destination, const std::vector<Piece>& pieces) {
    std::vector<Inlay> inlays;
    ScaleList scales(destination);
    ScaleList inputScales(destination);
    bool isScaled = false;
    for (const Piece& piece : pieces) {
        const std::optional<Fp4Weight> weight = fp4WeightOf(*piece.input->tensor);
        if (!weight)
            return msg("GGUF has no type that holds them");
        Identity identity = piece.input->identity;
        identity.isInBlocks = true;
        const Link link = linkOfBlocks(piece, identity, *weight, destination.matcher);
        const auto part = attempt([&] {
            return transform(weight->blocks, identity, link, destination.matcher.identities()[destination.position],
                             destination.facts, false);
        });
        if (!part || part->data.type != weight->blocks.type ||
            (!inlays.empty() && part->data.type != inlays.front().data.type))
            return msg("GGUF’s layout cuts through their blocks");
        inlays.push_back({part->where, part->data});
        scales.add(link, weight->scales, weight->blocks.elements());
        inputScales.add(link, weight->inputScales, weight->blocks.elements());
        isScaled = isScaled || weight->scales;
    }
    const bool isApplied =
        destination.matcher.identities()[destination.position].tower == Tower::Text &&
        appliesScale(destination.facts.architecture, tensor.name, destination.hasBias) == Answer::Yes;
    if (isScaled && (!isApplied || !scales.isComplete()))
        return msg("not every llama.cpp applies their scales");
    tensor.data = joined(destination.shape, std::move(inlays));
    if (isScaled)
        tensor.side.scale = scales.tensor(gguf::scaleNameFor(tensor.name));
    if (isScaled && inputScales.isComplete())
        tensor.side.inputScale = inputScales.tensor(gguf::inputScaleNameFor(tensor.name));
    return {};
}

} // namespace ws::converter
