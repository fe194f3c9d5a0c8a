#include "core/naming/transform.h"

#include "core/model/arithmetic.h"
#include "core/model/lengths.h"
#include "core/model/reorder.h"
#include "core/naming/layouts.h"

#include <cmath>

namespace ws {
namespace {

/// Hugging Face's layout is the common ground: what a converter did to the source is undone, and what one did to the
/// target is done.
class Transformer {
    using enum ConverterStep::Kind;

public:
    Transformer(const Identity& from, const Link& link, const Identity& to, const ModelFacts& facts, bool isDelta)
        : m_from(from),
          m_link(link),
          m_to(to),
          m_facts(facts),
          m_isDelta(isDelta),
          m_toGguf(to.convention == Convention::Gguf),
          m_hasOneGgufSide((from.convention == Convention::Gguf) != m_toGguf),
          m_areBothKnown(from.convention != Convention::Unknown && to.convention != Convention::Unknown),
          m_foreign(m_toGguf ? from : to),
          m_role(from.convention == Convention::Gguf && !m_toGguf ? link.from.role : link.to.role),
          m_steps(ggufStepsIn(to.tower, facts)) {}

    Transformed run(const TensorData& source) {
        m_result.data = taken(source, m_link.from.where, m_link.from.shape);
        m_result.where = m_link.to.where;
        describeParts();
        if (m_link.from.isTransposed != m_link.to.isTransposed)
            transpose();
        if (m_link.from.isInDoubt || m_link.to.isInDoubt)
            doubt(msg("whether these are stored transposed"));
        if (m_hasOneGgufSide)
            m_areBothKnown ? checkAgainstGguf() : checkUnnamedAgainstGguf();
        if (m_from.isMlx != m_to.isMlx)
            checkAgainstMlx();
        // Before any rows are left out.
        normalise();
        reshapeAsConverter();
        fitShapeAndChannels();

        if (!m_areBothKnown && m_link.kind == MatchKind::ByHand && m_from.convention != m_to.convention &&
            !isVocabulary())
            m_result.notices << msg(
                "The names do not show a layout, so the values are taken as laid out for their target");
        const bool fromHuggingFace = m_from.convention == Convention::HuggingFace;
        if (m_areBothKnown && fromHuggingFace != (m_to.convention == Convention::HuggingFace))
            orderRows(fromHuggingFace);
        shift();
        convertDecay();
        return std::move(m_result);
    }

private:
    bool isVocabulary() const { return m_to.isHead() || m_to.isTokenEmbeddings(); }
    bool isText() const { return m_to.tower == Tower::Text || m_to.tower == Tower::Mtp; }
    bool isNorm() const { return m_foreign.tail.ends_with("norm") && m_link.to.suffix == "weight"; }

    /// The step of this kind that llama.cpp's converter takes on the tensor.
    const ConverterStep* ggufStep(ConverterStep::Kind kind) const {
        return findStep(m_steps, kind, m_role, m_foreign.tail);
    }

    /// The step of this kind that one side has been through, unless the other is laid out alike.
    const ConverterStep* stepOn(const Identity& side, ConverterStep::Kind kind) const {
        if (side.convention == Convention::Gguf)
            return m_hasOneGgufSide && m_areBothKnown ? ggufStep(kind) : nullptr;
        return side.isMlx && m_from.isMlx != m_to.isMlx
                   ? findStep(mlxStepsIn(side.tower, m_facts), kind, m_role, side.tail)
                   : nullptr;
    }

    const std::string& describedName() const {
        return isText() ? m_facts.architecture : projectorTypeFor(m_to.tower, m_facts);
    }

    void doubt(const QString& what) {
        const QString subject = isText() ? msg("architecture") : msg("projector type");
        m_result.doubt = describedName().empty()
                             ? msg("Neither file names its %1, so it is not known %2", subject, what)
                             : msg("For the %1 %2 it is not known %3", subject, describedName(), what);
    }

    void describeParts() {
        const int expert = std::max(m_link.from.expert, m_link.to.expert);
        if (m_link.from.isWhole && m_link.to.isWhole)
            return;
        m_result.steps << (expert >= 0 ? msg("expert %1", expert) : m_link.from.isWhole ? msg("joined") : msg("split"));
    }

    void transpose() {
        m_result.data = transposed(m_result.data);
        m_result.steps << msg("transposed");
    }

    void refuse(const ConverterStep* step) const {
        if (step)
            fail("for %1, llama.cpp's converter %2, which Weightsmith cannot reproduce", describedName(), step->text);
    }

    void checkAgainstGguf() {
        refuse(ggufStep(Unreproduced));
        if (const ConverterStep* step = ggufStep(Uncertain))
            doubt(msg("whether llama.cpp's converter %1, as it does in some models", step->text));
        if (!m_foreign.strangePrefix.empty() && m_link.kind != MatchKind::ByHand)
            m_result.doubt = msg("It is not known whether the layers under %1 are those that GGUF numbers alike",
                                 m_foreign.strangePrefix);
        // No converter writes a file that names no architecture, so there only the usual changes are suspected.
        if (!m_steps && !describedName().empty())
            doubt(msg("what llama.cpp's converter does to these tensors"));
        else if (!m_steps && isNorm() && (isText() || m_role == "soft_emb_norm"))
            doubt(msg("whether GGUF adds 1 to these norms"));
        else if (!m_steps && m_role == "ssm_a")
            doubt(msg("how GGUF stores these decay rates"));
    }

    /// The other side's name is none that we know, or it has none.
    void checkUnnamedAgainstGguf() {
        refuse(findStep(m_steps, Unreproduced, {}, m_foreign.tail));
        if (isVocabulary() && (ggufStep(Unreproduced) || ggufStep(NormaliseColumns)))
            doubt(msg("whether these values are as llama.cpp's converter leaves them, which changes them"));
        else if (findStep(m_steps, Shift, {}, m_foreign.tail))
            doubt(msg("whether GGUF adds 1 to these norms"));
    }

    /// MLX's converter tends to change what llama.cpp's changes, since both spare their runtime the work.
    void checkAgainstMlx() {
        if (!isText())
            return;
        const bool isShifted = ggufStep(Shift) || (!m_steps && isNorm());
        const bool isChanged = isShifted || ggufStep(Transpose) || ggufStep(NormaliseColumns) || ggufStep(Unreproduced);
        const ConverterSteps* known = mlxStepsIn(m_to.tower, m_facts);
        // MLX's own converter drops the MTP layers, and the tools that keep them disagree.
        if (known ? m_to.tower == Tower::Mtp && isShifted && !known->empty() : isChanged)
            doubt(isShifted ? msg("whether MLX adds 1 to these norms") : msg("what MLX does to these tensors"));
    }

    void normalise() {
        const ConverterStep* undone = stepOn(m_from, NormaliseColumns);
        const ConverterStep* done = stepOn(m_to, NormaliseColumns);
        if (!undone && !done)
            return;
        const Answer isOn = m_facts.isSwitchedOn((done ? done : undone)->text);
        if (isOn == Answer::No || (undone && done && !m_isDelta) || m_result.data.bytes == 0)
            return;
        if (isOn == Answer::Unknown) {
            doubt(msg("whether this model normalises its head, which only its config says"));
        } else if (m_isDelta && !(undone && done)) {
            fail("one side stores this head normalised, so a delta of one cannot be added to the other");
        } else if (!done) {
            m_result.doubt = msg("One side stores this head normalised, and the lengths of its columns are lost");
        } else if (!undone && m_result.data.shape.size() == 2) {
            // The model adds this too, so that a column of zeros stays one.
            constexpr float guard = 1e-7F;
            m_result.data = withUnitColumns(m_result.data, guard);
            m_result.steps << msg("columns normalised");
        }
    }

    void reshapeAsConverter() {
        if (!m_hasOneGgufSide || !m_areBothKnown || m_result.data.bytes == 0)
            return;
        TensorData& data = m_result.data;
        const Shape& wanted = m_link.to.shape;
        const Shape inGguf = m_toGguf ? wanted : data.shape;
        const Shape other = m_toGguf ? data.shape : wanted;
        const bool isSameSize = elementCount(wanted) == data.elements();
        if (isSameSize && ggufStep(PixelsToKernel) && other.size() == 2 && inGguf.size() == 4) {
            data = m_toGguf ? layouts::withChannelsFirst(layouts::reshaped(data, layouts::withChannelsLast(wanted)))
                            : layouts::reshaped(layouts::withChannelsLast(data), wanted);
            m_result.steps << msg("channels moved");
        } else if (isSameSize && ggufStep(Reshape) && other.size() != inGguf.size()) {
            data = layouts::reshaped(data, wanted);
        } else if (const ConverterStep* step = ggufStep(DropFirstRows)) {
            dropFirstRows(other, inGguf, static_cast<uint64_t>(step->amount));
        } else if (!m_steps && inGguf.size() != other.size() && squeezed(inGguf) != squeezed(other) &&
                   !isGroupedNorm(inGguf, other)) {
            fail("its shapes are %1 and %2, and it is not known whether llama.cpp's converter reshapes it so",
                 formatShape(data.shape), formatShape(wanted));
        }
    }

    void dropFirstRows(const Shape& whole, const Shape& kept, uint64_t most) {
        if (whole.size() != 2 || kept.size() != 2 || whole[1] != kept[1] || whole[0] <= kept[0] ||
            whole[0] - kept[0] > most)
            return;
        const Stripes rest{.first = (whole[0] - kept[0]) * kept[1], .count = elementCount(kept)};
        if (m_toGguf)
            m_result.data = taken(m_result.data, rest, kept);
        else
            m_result.where = rest;
        m_result.skipsFirstRows = !m_toGguf;
        m_result.steps << msg("from row %1", whole[0] - kept[0]);
    }

    /// MLX has a kernel's input channels last, where the others have them second.
    void fitShapeAndChannels() {
        const auto isMlxKernel = [&](const Identity& side, const Shape& shape) {
            return side.isMlx && m_from.isMlx != m_to.isMlx && side.suffix == "weight" &&
                   (shape.size() > 3 || (shape.size() == 3 && side.tail.contains("conv")));
        };
        TensorData& data = m_result.data;
        const Shape& wanted = m_link.to.shape;
        if (isMlxKernel(m_from, data.shape) && squeezed(layouts::withChannelsFirst(data.shape)) == squeezed(wanted)) {
            data = layouts::withChannelsFirst(data);
            m_result.steps << msg("channels moved");
        } else if (isMlxKernel(m_to, wanted) && squeezed(layouts::withChannelsFirst(wanted)) == squeezed(data.shape)) {
            fitShape(layouts::withChannelsFirst(wanted));
            data = layouts::withChannelsLast(data);
            m_result.steps << msg("channels moved");
        }
        fitShape(wanted);
    }

    void fitShape(const Shape& wanted) {
        TensorData& data = m_result.data;
        if (data.shape == wanted || m_result.skipsFirstRows)
            return;
        if (squeezed(data.shape) == squeezed(wanted) || isGroupedNorm(data.shape, wanted)) {
            data = layouts::reshaped(data, wanted);
        } else if (mirrored(data.shape) == wanted) {
            transpose();
            m_result.isMirrored = true;
            m_result.notices << msg("The shape is the target's mirrored, so it is transposed");
        } else if (isVocabulary() && data.shape.size() == 2 && wanted.size() == 2 && data.shape[1] == wanted[1] &&
                   data.shape[0] > 0) {
            const Shape shared{std::min(data.shape[0], wanted[0]), wanted[1]};
            m_result.where.count = elementCount(shared);
            data = taken(data, m_result.where, shared);
            m_result.sharesSomeRows = true;
            m_result.steps << msg("first %1 rows", shared[0]);
        } else {
            throw Error(msg("the shapes differ, %1 against %2", formatShape(m_link.from.shape), formatShape(wanted)),
                        Error::Kind::ShapesDiffer);
        }
    }

    /// GGUF has a row of this norm for each group of a state-space layer.
    bool isGroupedNorm(const Shape& a, const Shape& b) const {
        return m_hasOneGgufSide && m_role == "ssm_norm" && a.size() + b.size() == 3 &&
               elementCount(a) == elementCount(b);
    }

    void orderRows(bool fromHuggingFace) {
        TensorData& data = m_result.data;
        if (data.shape.empty() || data.bytes == 0)
            return;
        const uint64_t length = m_role.ends_with("_norm") ? 1 : data.elements() / data.shape.front();
        const bool unpairs = ggufStep(UnpairRotaryRows) && m_facts.usesMRope;
        if (unpairs && m_facts.rotaryDims == 0)
            fail("neither file says how much of a head is rotary, which the order of its rows depends on");
        if (unpairs || ggufStep(PairRows)) {
            data = layouts::pairedRows(data, length, headsOf(m_role.starts_with("attn_q")),
                                       unpairs ? m_facts.rotaryDims : 0, fromHuggingFace != unpairs);
            m_result.steps << msg("rows permuted");
        } else if (ggufStep(UngroupQkv)) {
            const uint64_t heads = headsOf(true);
            data = layouts::ungroupedRows(data, heads, m_facts.width / heads, fromHuggingFace);
            m_result.steps << msg("rows regrouped");
        } else if (ggufStep(TileValueRows) || ggufStep(TileValueColumns)) {
            tileValueHeads(fromHuggingFace);
        } else if (m_result.doubt.isEmpty()) {
            doubtOrderOfRows();
        }
    }

    void tileValueHeads(bool toTiled) {
        const uint64_t keyHeads = m_facts.linearKeyHeads;
        const uint64_t valueHeads = m_facts.linearValueHeads;
        const uint64_t size = m_facts.linearHeadSize;
        if (keyHeads == 0 || valueHeads == 0 || size == 0)
            fail("it must be ordered by the heads of the linear attention, and neither file says how many there are");
        if (keyHeads == valueHeads)
            return;
        TensorData& data = m_result.data;
        const bool isAcross = ggufStep(TileValueColumns) != nullptr;
        const uint64_t side = isAcross ? data.shape.back() : data.shape.front();
        // A decay rate or a gate's strength is one row for each head.
        const uint64_t perHead = side == valueHeads ? 1 : size;
        const uint64_t runs = side / perHead;
        if (valueHeads % keyHeads != 0 || side % perHead != 0 ||
            (runs != valueHeads && runs != valueHeads + 2 * keyHeads))
            fail("its shape does not fit a linear attention of %1 key heads and %2 value heads", keyHeads, valueHeads);
        const uint64_t length = isAcross ? perHead : data.elements() / runs;
        data = layouts::tiledHeads(data, {length, runs, keyHeads, valueHeads / keyHeads}, toTiled);
        m_result.steps << msg("value heads reordered");
    }

    void doubtOrderOfRows() {
        if (m_role == "attn_qkv" && (!m_steps || findStep(m_steps, PairRows, "attn_q", {})))
            doubt(msg("whether GGUF reorders the rows of these fused projections"));
        else if (!m_steps && hasWord("attn_q attn_k", m_role))
            doubt(msg("whether GGUF permutes the rows of these queries and keys"));
    }

    uint64_t headsOf(bool isQuery) const {
        const uint64_t towerHeads = m_to.tower == Tower::Audio ? m_facts.audioHeads : m_facts.visionHeads;
        const uint64_t heads = !isText() ? towerHeads : isQuery ? m_facts.heads : m_facts.keyValueHeadsIn(m_to.layer);
        if (heads == 0)
            fail("its rows must be permuted by attention head, and neither file says how many heads there are");
        return heads;
    }

    void shift() {
        if (m_isDelta || m_link.to.suffix != "weight")
            return;
        const auto amountOn = [&](const Identity& side) {
            const ConverterStep* step = stepOn(side, Shift);
            return step ? step->amount : 0;
        };
        const float offset = amountOn(m_to) - amountOn(m_from);
        if (offset == 0)
            return;
        m_result.data = mapped(m_result.data, [offset](float value) { return value + offset; });
        m_result.steps << msg("shifted by %1", QString::asprintf("%+.3g", offset));
    }

    void convertDecay() {
        if (!stepOn(m_from, NegativeExp) && !stepOn(m_to, NegativeExp))
            return;
        if (m_isDelta)
            fail("GGUF stores -exp(A_log), so a delta of one cannot be added to the other");
        m_result.data = mapped(
            m_result.data, [toGguf = m_toGguf](float value) { return toGguf ? -std::exp(value) : std::log(-value); });
        m_result.isApproximate = true;
        m_result.steps << (m_toGguf ? msg("as -exp(x)") : msg("as log(-x)"));
    }

    const Identity& m_from;
    const Link& m_link;
    const Identity& m_to;
    const ModelFacts& m_facts;
    bool m_isDelta;
    bool m_toGguf;
    bool m_hasOneGgufSide;
    bool m_areBothKnown;
    const Identity& m_foreign; ///< the side that is not named the GGUF way
    std::string_view m_role;
    const ConverterSteps* m_steps; ///< null where they are not known
    Transformed m_result;
};

} // namespace

Transformed transform(const TensorData& source, const Identity& from, const Link& link, const Identity& to,
                      const ModelFacts& facts, bool isDelta) {
    return Transformer(from, link, to, facts, isDelta).run(source);
}

} // namespace ws
