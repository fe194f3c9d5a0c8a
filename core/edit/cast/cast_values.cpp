#include "core/edit/cast/cast_values.h"

#include "core/edit/cast/cast_swap.h"
#include "core/model/arithmetic.h"
#include "core/naming/transform.h"

namespace ws {
namespace {

void refuseUnusable(const Tensor& tensor) {
    if (const QString reason = tensor.whyUnusable(); !reason.isEmpty())
        fail("%1 cannot be used, as %2", tensor.name, reason);
}

void refuseSharedTarget(const std::vector<Delivery>& deliveries) {
    for (size_t later = 1; later < deliveries.size(); ++later) {
        for (const Delivery& earlier : std::span(deliveries).first(later)) {
            const Delivery& other = deliveries[later];
            if (earlier.link && other.link && !earlier.link->to.overlaps(other.link->to))
                continue;
            const bool speakWouldHelp = earlier.route->isHead != other.route->isHead;
            fail(speakWouldHelp ? "%1 and %2 would share one target; exclude one, or use speak to give the head its own"
                                : "%1 and %2 would share one target; exclude one",
                 earlier.route->row.source->name, other.route->row.source->name);
        }
    }
}

bool isStoredAsCodes(const Tensor& tensor) {
    return tensor.packing || tensor.data.type->isBlock();
}

} // namespace

struct ValueCaster::Incoming {
    Inlay inlay;
    bool isStoredBytes = false; ///< of the voice, in some order
};

ValueCaster::ValueCaster(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                         const Matcher& matcher)
    : m_inputs(inputs),
      m_options(options),
      m_facts(facts),
      m_matcher(matcher),
      m_voiceScales(*inputs.voice.model),
      m_targetScales(*inputs.target),
      m_voiceShapes(*inputs.voice.model),
      m_targetShapes(*inputs.target),
      m_encoding(*inputs.target) {}

bool ValueCaster::isPlainReplace() const {
    return !m_inputs.voice.isDelta && m_options.strength == 1;
}

/// Nothing is written packed, and a swap of FP8 writes each bias in the type of its weight.
Type ValueCaster::plainTypeOf(const Tensor& tensor) const {
    const Type swapped = m_options.onlyType;
    const bool swapsFp8 = swapped && swapped->kind == TypeKind::Float && !swapped->encode;
    return tensor.packing || swapsFp8 ? types::bf16 : tensor.data.type;
}

Type ValueCaster::choose(const std::string& name, const TypeSituation& situation) {
    const TypeChoice choice = chooseType(m_options.typeFor(name, situation.shape), situation);
    for (const QString& notice : choice.notices)
        m_notices.add(notice, name);
    return choice.type;
}

ValueCaster::Incoming ValueCaster::receive(const std::string& name, Delivery& delivery, const Tensor& base,
                                           bool keepsScale) {
    const Tensor& source = *delivery.route->row.source;
    const Link& link = *delivery.link;
    refuseUnusable(source);
    m_voiceShapes.verify(source);
    if ((!source.data.type->holdsWeights() || !base.data.type->holdsWeights()) &&
        (source.data.type != base.data.type || !isPlainReplace()))
        fail("integers can only replace integers of the same type, and this is %1 onto %2", source.storedType()->name,
             base.storedType()->name);

    const Transformed voice =
        transform(keepsScale ? source.data : m_voiceScales.trueValues(source), delivery.route->identity, link,
                  m_matcher.identities()[link.target], m_facts, m_inputs.voice.isDelta);
    for (const QString& notice : voice.notices)
        m_notices.add(notice, source.name);
    if (!voice.doubt.isEmpty())
        m_doubts.add(voice.doubt, source.name);
    if (voice.sharesSomeRows) {
        m_questions.push_back({Question::Kind::Vocabulary,
                               msg("The vocabularies differ in size: %1 has %2 rows and %3 has %4. Cast the %5 rows "
                                   "that they share and keep the rest?",
                                   source.name, link.from.shape[0], name, link.to.shape[0], voice.data.shape[0])});
    }

    delivery.steps = voice.steps;
    if (isPlainReplace()) {
        delivery.steps.prepend(delivery.route->newName.empty() ? msg("replace") : msg("add"));
        return {{voice.where, voice.data}, voice.data.type == source.storedType()};
    }
    const auto strength = static_cast<float>(m_options.strength);
    const QString percent = QString::number(100 * m_options.strength, 'g', 4);
    delivery.steps.prepend(m_inputs.voice.isDelta ? msg("fuse %1%", percent) : msg("blend %1%", percent));
    const TensorData old = taken(exact(m_targetScales.trueValues(base)), voice.where, voice.data.shape);
    return {{voice.where, weightedSum(m_inputs.voice.isDelta ? 1 : 1 - strength, old, strength, voice.data)}, false};
}

Encoded ValueCaster::cast(const std::string& name, std::vector<Delivery>& deliveries) {
    refuseSharedTarget(deliveries);
    if (!deliveries.front().link)
        return add(name, deliveries.front());

    const Link& first = *deliveries.front().link;
    const Tensor& base = *m_inputs.target->tensors[first.target];
    const Tensor& source = *deliveries.front().route->row.source;
    m_targetShapes.verify(base);
    // FP8 codes have their weight's shape, so they can be replaced whole even where their scales are not understood.
    const bool ignoresOldValues =
        m_options.onlyType && isMatrixOf(base, m_options.onlyType) && isPlainReplace() && base.whyMissing.isEmpty();
    if (!ignoresOldValues)
        refuseUnusable(base);
    // Removing the target's scale would lose what cannot be recomputed.
    const TensorData baseValues = m_targetScales.trueValues(base);

    // NVFP4 blocks stay as they are only if they go whole, with their scale.
    const TypeRequest request = m_options.typeFor(name, base.data.shape);
    const Type wanted = request.kind == TypeRequest::Kind::Target ? base.data.type : request.type;
    const bool keepsScale =
        isPlainReplace() && first.from.isWhole && first.to.isWhole && first.from.shape == first.to.shape &&
        first.from.isTransposed == first.to.isTransposed && m_inputs.target->format == Format::Gguf &&
        m_matcher.identities()[first.target].convention == deliveries.front().route->identity.convention &&
        (!wanted || wanted == types::nvfp4);

    TypeSituation situation{.format = m_inputs.target->format, .target = plainTypeOf(base), .shape = base.data.shape};
    std::vector<Inlay> inlays;
    std::set<Type> storedTypes;
    uint64_t covered = 0;
    for (Delivery& delivery : deliveries) {
        Incoming incoming = receive(name, delivery, base, keepsScale);
        storedTypes.insert(incoming.isStoredBytes ? incoming.inlay.data.type : nullptr);
        covered += incoming.inlay.where.count;
        inlays.push_back(std::move(incoming.inlay));
        situation.isHead = situation.isHead || delivery.route->isHead;
        if (const Tensor& voice = *delivery.route->row.source; isStoredAsCodes(voice))
            situation.quantizedInput = voice.storedType();
    }
    situation.coversTarget = covered == base.data.elements();
    if (!situation.coversTarget)
        refuseUnusable(base);
    // Rows that stay in a scaled target are decoded, so its blocks cannot stand beside the voice's.
    if (storedTypes.size() == 1 && (situation.coversTarget || !m_targetScales.of(base)))
        situation.plainVoice = *storedTypes.begin();
    const bool isPending = baseValues.source->unencoded().has_value();
    if (!situation.quantizedInput && isStoredAsCodes(base) && !isPending &&
        !(isPlainReplace() && situation.coversTarget))
        situation.quantizedInput = base.storedType();

    const Type type = base.data.type->holdsWeights() ? choose(name, situation) : base.data.type;
    const Importance importance = type->isBlock() ? base.data.source->importance() : nullptr;
    if ((type == types::nvfp4 || importance) && type != situation.plainVoice)
        return encode(name, inlaid(baseValues, std::move(inlays), types::f32), type, importance);
    warnAboutType(name, type, keepsScale && m_voiceScales.of(source));
    return {inlaid(baseValues, std::move(inlays), type), keepsScale ? scaleOf(source) : std::nullopt};
}

Encoded ValueCaster::add(const std::string& name, Delivery& delivery) {
    const Tensor& source = *delivery.route->row.source;
    const Format format = m_inputs.target->format;
    refuseUnusable(source);
    if (!isPlainReplace())
        fail("it matches nothing, and a delta or a partial strength needs a tensor to apply to");
    if (format == Format::Npy)
        fail("an npy file holds only one tensor");
    if (!source.data.type->holdsWeights() && !formatHasType(format, source.data.type))
        fail("%1 has no type %2", formatTitle(format), source.data.type->name);

    // In a GGUF the stored shape stays, and its key comes along.
    const Shape& trueShape = m_voiceShapes.of(source);
    const auto shaped = [&](const TensorData& data) {
        return format == Format::Gguf || trueShape == data.shape ? data
                                                                 : taken(data, {.count = data.elements()}, trueShape);
    };
    delivery.steps = {msg("add")};
    if (!source.data.type->holdsWeights())
        return {shaped(source.data)};
    const Type own = source.storedType();
    const bool isCopyable =
        crossesAsItIs(own, m_inputs.voice.model->format, format) || m_options.typeFor(name, trueShape).type == own;
    const Type type = choose(name, {.format = format,
                                    .target = plainTypeOf(source),
                                    .plainVoice = isCopyable ? own : nullptr,
                                    .quantizedInput = isStoredAsCodes(source) ? own : nullptr,
                                    .shape = source.data.shape});
    if (type != own)
        return encode(name, shaped(m_voiceScales.trueValues(source)), type);
    warnAboutType(name, type, m_voiceScales.of(source) != nullptr);
    return {shaped(source.data), scaleOf(source)};
}

std::optional<TensorData> ValueCaster::scaleOf(const Tensor& source) const {
    const TensorPtr scale = m_voiceScales.of(source);
    return scale ? std::optional(scale->data) : std::nullopt;
}

Encoded ValueCaster::encode(const std::string& name, const TensorData& values, Type type,
                            const Importance& importance) {
    Encoded result = m_encoding.encode(name, values, type, importance);
    if (!result.notice.isEmpty())
        m_notices.add(result.notice, name);
    return result;
}

void ValueCaster::warnAboutType(const std::string& name, Type type, bool bringsScale) {
    if (const QString notice = m_encoding.whyUnrunnable(name, type); !notice.isEmpty())
        m_notices.add(notice, name);
    if (bringsScale && !m_encoding.appliesScale(name))
        m_notices.add(msg("llama.cpp is not known to apply the NVFP4 scale that comes along, and may refuse the result "
                          "or run it wrongly; another type avoids that"),
                      name);
}

void ValueCaster::report(CastPlan& plan) const {
    plan.notices += m_notices.messages();
    std::ranges::copy(m_questions, std::back_inserter(plan.questions));
    for (const QString& doubt : m_doubts.messages())
        plan.questions.push_back({Question::Kind::UnknownRule, msg("%1 Cast them as they are?", doubt)});
}

} // namespace ws
