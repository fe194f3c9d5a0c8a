#include "core/naming/transform.h"

#include "core/model/arithmetic.h"
#include "core/model/reorder.h"

#include <cmath>

namespace ws {
namespace {

class Transformer {
public:
    Transformer(const Identity& from, const Link& link, const Identity& to, const ModelFacts& facts, bool isDelta)
        : m_from(from),
          m_link(link),
          m_to(to),
          m_facts(facts),
          m_isDelta(isDelta),
          m_toGguf(to.convention == Convention::Gguf),
          m_foreign(m_toGguf ? from : to),
          m_role(link.to.role) {}

    Transformed run(const TensorData& source) {
        m_result.data = taken(source, m_link.from.where, m_link.from.shape);
        m_result.where = m_link.to.where;
        describeParts();
        if (m_link.from.isTransposed != m_link.to.isTransposed)
            transpose();
        if (m_link.from.isInDoubt || m_link.to.isInDoubt)
            doubt(msg("whether these are stored transposed"));
        const bool bothKnown = m_from.convention != Convention::Unknown && m_to.convention != Convention::Unknown;
        const bool crossesFormats = bothKnown && (m_from.convention == Convention::Gguf) != m_toGguf;
        if (crossesFormats)
            refuseRegrouped();
        fitShape();

        if (!bothKnown && m_link.kind == MatchKind::ByHand && m_from.convention != m_to.convention && !isVocabulary())
            m_result.notices << msg(
                "The names do not show a layout, so the values are taken as laid out for their target");
        if (bothKnown && (m_from.convention == Convention::HuggingFace) != (m_to.convention == Convention::HuggingFace))
            orderRows();
        if (crossesFormats) {
            shiftNorm();
            convertDecay();
        }
        return std::move(m_result);
    }

private:
    bool isVocabulary() const { return m_to.isHead() || m_to.isTokenEmbeddings(); }
    bool isText() const { return m_to.tower == Tower::Text || m_to.tower == Tower::Mtp; }

    void doubt(const QString& what) {
        m_result.doubt = m_facts.architecture.empty()
                             ? msg("Neither file names its architecture, so it is not known %1", what)
                             : msg("For the architecture %1 it is not known %2", m_facts.architecture, what);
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

    void fitShape() {
        TensorData& data = m_result.data;
        const Shape& wanted = m_link.to.shape;
        if (data.shape == wanted)
            return;
        if (squeezed(data.shape) == squeezed(wanted)) {
            data = taken(data, {.count = data.elements()}, wanted);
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

    void refuseRegrouped() const {
        using enum Architecture::Regrouped;
        const auto regrouped = m_facts.rules ? m_facts.rules->regrouped : Nothing;
        const std::string& module = m_foreign.tail;
        const bool isAffected = regrouped == AllLinearAttention
                                    ? module.starts_with("linear_attn.") && module != "linear_attn.norm"
                                    : regrouped != Nothing && module.starts_with("linear_attn.in_proj");
        if (isAffected)
            fail("llama.cpp regroups the linear attention of %1 in a way that Weightsmith cannot reproduce",
                 m_facts.architecture);
    }

    void orderRows() {
        using enum Architecture::QkRows;
        const Architecture* rules = m_facts.rules;
        const bool fromHuggingFace = m_from.convention == Convention::HuggingFace;
        if (m_role == "attn_qkv" && isText() && (!rules || rules->fusedQkv != Architecture::FusedQkv::Kept))
            doubt(msg("whether GGUF reorders the rows of these fused projections"));
        if (hasWord("attn_q_norm attn_k_norm", m_role) && rules && rules->permutesQkNorms) {
            const uint64_t heads = headsOf(m_role == "attn_q_norm");
            interleave(1, heads, 0, fromHuggingFace);
        }
        if (!hasWord("attn_q attn_k", m_role) || m_result.data.shape.empty() || m_result.data.bytes == 0)
            return;

        const uint64_t length = m_result.data.elements() / m_result.data.shape.front();
        const auto order = isText()                         ? (rules ? rules->qkRows : Unknown)
                           : m_facts.projector == "pixtral" ? Permuted
                                                            : Same;
        if (order == Unknown)
            doubt(msg("whether GGUF permutes the rows of these queries and keys"));
        else if (order == Permuted)
            interleave(length, headsOf(m_role == "attn_q"), 0, fromHuggingFace);
        else if (order == ReversedUnderMRope && m_facts.usesMRope && m_facts.rotaryDims == 0)
            fail("neither file says how much of a head is rotary, which the order of its rows depends on");
        else if (order == ReversedUnderMRope && m_facts.usesMRope)
            interleave(length, headsOf(m_role == "attn_q"), m_facts.rotaryDims, !fromHuggingFace);
    }

    uint64_t headsOf(bool isQuery) const {
        const uint64_t heads = !isText() ? m_facts.visionHeads
                               : isQuery ? m_facts.heads
                                         : m_facts.keyValueHeadsIn(m_to.layer);
        if (heads == 0)
            fail("its rows must be permuted by attention head, and neither file says how many heads there are");
        return heads;
    }

    /// Within the first `rotary` rows of each head (0 for all), turns two halves into pairs, or pairs into halves.
    void interleave(uint64_t length, uint64_t heads, uint64_t rotary, bool toPairs) {
        const uint64_t rows = m_result.data.elements() / length;
        const uint64_t headRows = rows / heads;
        const uint64_t span = rotary > 0 ? rotary : headRows;
        if (rows % heads != 0 || span % 2 != 0 || span > headRows)
            fail("its %1 rows do not divide into %2 attention heads of even size", rows, heads);
        m_result.data = rowsReordered(m_result.data, length, [=](uint64_t row) {
            const uint64_t within = row % headRows;
            const uint64_t half = span / 2;
            if (within >= span)
                return row;
            return row - within + (toPairs ? within % 2 * half + within / 2 : within % half * 2 + within / half);
        });
        m_result.steps << msg("rows permuted");
    }

    float normOffset() {
        using enum Architecture::NormShift;
        if (!isText())
            return m_role == "soft_emb_norm" && (m_facts.projector == "gemma3" || m_facts.architecture == "gemma3") ? 1
                                                                                                                    : 0;
        if (!m_foreign.tail.ends_with("norm") || m_foreign.tail == "linear_attn.norm")
            return 0;
        if (!m_facts.rules) {
            doubt(msg("whether GGUF adds 1 to these norms"));
            return 0;
        }
        if (m_facts.rules->normShift == Plamo && m_foreign.tail == "post_mixer_norm")
            return 1.0F / 5;
        if (m_facts.rules->normShift == Plamo && m_foreign.tail == "post_mlp_norm")
            return static_cast<float>(std::pow(5.0, -1.5));
        return m_facts.rules->normShift == None ? 0 : 1;
    }

    void shiftNorm() {
        if (m_isDelta || m_link.to.suffix != "weight")
            return;
        const float offset = m_toGguf ? normOffset() : -normOffset();
        if (offset == 0)
            return;
        m_result.data = mapped(m_result.data, [offset](float value) { return value + offset; });
        m_result.steps << msg("shifted by %1", QString::asprintf("%+.3g", offset));
    }

    /// State-space models store the logarithm of a decay rate, and GGUF the rate.
    void convertDecay() {
        if (m_role != "ssm_a")
            return;
        if (m_isDelta)
            fail("GGUF stores -exp(A_log), so a delta of one cannot be added to the other");
        m_result.data = mapped(
            m_result.data, [toGguf = m_toGguf](float value) { return toGguf ? -std::exp(value) : std::log(-value); });
        m_result.steps << (m_toGguf ? msg("as -exp(x)") : msg("as log(-x)"));
    }

    const Identity& m_from;
    const Link& m_link;
    const Identity& m_to;
    const ModelFacts& m_facts;
    bool m_isDelta;
    bool m_toGguf;
    const Identity& m_foreign; ///< the side that is not named the GGUF way
    std::string_view m_role;
    Transformed m_result;
};

} // namespace

Transformed transform(const TensorData& source, const Identity& from, const Link& link, const Identity& to,
                      const ModelFacts& facts, bool isDelta) {
    return Transformer(from, link, to, facts, isDelta).run(source);
}

} // namespace ws
