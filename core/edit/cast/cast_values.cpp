#include "core/edit/cast/cast_values.h"

#include "core/architectures/constraints.h"
#include "core/edit/cast/cast_swap.h"
#include "core/edit/cast/tokenizer_change.h"
#include "core/edit/encode/packed_weights.h"
#include "core/model/adapter.h"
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

/// Whether the link joins two whole tensors of one layout.
bool isOneToOne(const Link& link) {
    return link.from.isWhole && link.to.isWhole && link.from.shape == link.to.shape &&
           link.from.isTransposed == link.to.isTransposed;
}

std::optional<TensorData> scaleOf(const Tensor& tensor) {
    return tensor.side.scale ? std::optional(tensor.side.scale->data) : std::nullopt;
}

/// The least that `type` leaves of a change that it erases; nothing if it keeps them all.
std::optional<double> erasedShare(const std::vector<ChangeSample>& samples, Type type) {
    std::optional<double> least;
    for (const ChangeSample& sample : samples) {
        if (const std::optional<Survival> survival = sample.survivalIn(type); survival && survival->isErased())
            least = std::min(survival->least(), least.value_or(1));
    }
    return least;
}

QString unknownSurvivalNotice(Type first, Type chosen, bool isDownloaded) {
    if (isDownloaded)
        return msg("A sample shows no change in these, so it is not known how much of a change to a few values "
                   "survives in %1",
                   first->name);
    if (chosen == first)
        return msg("How much of the change survives in %1 is not known before the download", first->name);
    return msg("How much of the change would survive in %1 is not known before the download, so %2 is used, which is "
               "larger",
               first->name, chosen->name);
}

void recordFigures(std::vector<Delivery>& deliveries, const ChangeSample& sample,
                   const std::optional<Survival>& survival) {
    for (size_t part = 0; part < deliveries.size(); ++part) {
        if (!sample.mayHaveMissed())
            deliveries[part].movement = sample.movements()[part];
        if (survival)
            deliveries[part].survival = survival->partShares.empty() ? survival->share : survival->partShares[part];
    }
}

/// `old`, and after it the further rows of `larger`.
TensorData withRowsOf(const TensorData& old, const TensorData& larger) {
    return inlaid(larger, {{{.count = old.elements()}, old}}, types::f32);
}

} // namespace

struct ValueCaster::Incoming {
    Inlay inlay;
    bool isStoredBytes = false; ///< of the voice, in some order
};

/// All that goes into one tensor.
struct ValueCaster::Contents {
    std::vector<Inlay> inlays;
    TypeSituation situation;
    bool isPlainReplace = true;
};

ValueCaster::ValueCaster(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                         const Matcher& matcher, size_t tensors)
    : m_inputs(inputs),
      m_options(options),
      m_facts(facts),
      m_matcher(matcher),
      m_voiceCaveats(*inputs.voice.model),
      m_targetCaveats(*inputs.target),
      m_encoding(*inputs.target),
      m_budget(tensors) {}

bool ValueCaster::isPlainReplace(const Delivery& delivery) const {
    return delivery.route->arrival == Route::Arrival::Replacing && m_options.strength == 1;
}

/// What a packed weight becomes unless it stays packed. A swap of FP8 writes each bias in the type of its weight.
Type ValueCaster::plainTypeOf(const Tensor& tensor) const {
    const Type swapped = m_options.onlyType;
    const bool swapsFp8 = swapped && swapped->kind == TypeKind::Float && swapped->bitsPerWeight() <= 8;
    return tensor.packing || swapsFp8 ? types::bf16 : tensor.data.type;
}

TypeChoice ValueCaster::choose(const std::string& name, TypeSituation& situation) const {
    const Model& target = *m_inputs.target;
    situation.needsF32 =
        isForLlamaCpp(target) && needsF32(target.metadata().string("general.architecture"), name, situation.shape);
    return chooseType(m_options.typeFor(target, name, situation.shape), situation);
}

void ValueCaster::note(const std::string& name, const QStringList& notices) {
    for (const QString& notice : notices)
        m_notices.add(notice, name);
}

void ValueCaster::doubt(const QString& what, const std::string& name) {
    if (!what.isEmpty())
        m_doubts.add(what, name);
}

/// DoRA scales the sum of the model's weight and its delta, so it takes that weight back into its own layout.
TensorData ValueCaster::valuesOf(const Delivery& delivery) {
    const Route& route = *delivery.route;
    const Tensor& source = *route.bound;
    if (!source.adaptation || source.adaptation->start || !source.adaptation->lengths)
        return source.values();
    std::vector<Inlay> pieces;
    for (const Link& link : delivery.link->from.isWhole ? std::span(delivery.link, 1) : std::span(route.links)) {
        const Transformed old = transform(unrounded(m_inputs.target->tensors[link.target]->readableValues()),
                                          m_matcher.identities()[link.target], {0, link.kind, link.to, link.from},
                                          route.identity, m_facts, false);
        if (old.sharesSomeRows || old.skipsFirstRows)
            fail("the shapes differ, %1 against %2", formatShape(link.from.shape), formatShape(link.to.shape));
        doubt(old.doubt, route.row.source->name);
        pieces.push_back({old.where, old.data});
    }
    return source.adaptation->appliedTo(inlaid(source.data, std::move(pieces), types::f32));
}

void ValueCaster::askAboutRows(const std::string& name, const Delivery& delivery) {
    const uint64_t ours = delivery.link->from.shape[0];
    const uint64_t theirs = delivery.link->to.shape[0];
    // Resizing to the tokenizer's length drops the rows that only pad a model.
    if (m_options.reproducesTune(m_inputs.voice) && ours < theirs) {
        if (const uint64_t tokens = m_inputs.tokenizerChange.get()->baseTokens; tokens > 0 && tokens <= ours) {
            m_notices.add(msg("The last %1 rows are only padding, and stay as they are", theirs - ours), name);
            return;
        }
    }
    m_questions.push_back({Question::Kind::Vocabulary,
                           msg("The vocabularies differ in size: %1 has %2 rows and %3 has %4. Cast the %5 rows "
                               "that they share and keep the rest?",
                               delivery.route->row.source->name, ours, name, theirs, std::min(ours, theirs))});
}

ValueCaster::Incoming ValueCaster::receive(const std::string& name, Delivery& delivery, const Tensor& base,
                                           bool copiesScale) {
    const Route& route = *delivery.route;
    const Tensor& source = *route.bound;
    const std::string& sourceName = route.row.source->name;
    const bool isAdded = route.arrival == Route::Arrival::Added;
    refuseUnusable(source);
    source.verifyShape();
    if ((!source.data.type->holdsWeights() || !base.data.type->holdsWeights()) &&
        (source.data.type != base.data.type || !isPlainReplace(delivery)))
        fail("integers can only replace integers of the same type, and this is %1 onto %2", source.storedType()->name,
             base.storedType()->name);

    const Transformed voice = transform(copiesScale ? source.data : valuesOf(delivery), route.identity, *delivery.link,
                                        m_matcher.identities()[delivery.link->target], m_facts, isAdded);
    // An adapter for another base must not fit by being turned.
    if (voice.isMirrored && source.adaptation && !source.adaptation->isOfExperts && m_facts.rules &&
        m_facts.rules->transforms && delivery.link->kind != MatchKind::ByHand)
        fail("the shapes differ, %1 against %2", formatShape(delivery.link->from.shape),
             formatShape(delivery.link->to.shape));
    note(sourceName, voice.notices);
    doubt(voice.doubt, sourceName);
    doubt(route.doubt, sourceName);
    doubt(m_voiceCaveats.of(*route.row.source), sourceName);
    if (voice.sharesSomeRows)
        askAboutRows(name, delivery);
    if (!route.notice.isEmpty())
        m_notices.add(route.notice, name);

    delivery.steps = voice.steps;
    if (isPlainReplace(delivery)) {
        delivery.steps.prepend(route.newName.empty() ? msg("replace") : msg("add"));
        return {{voice.where, voice.data}, voice.data.type == source.storedType()};
    }
    const auto strength = static_cast<float>(m_options.strength);
    const QString percent = QString::number(100 * m_options.strength, 'g', 4);
    delivery.steps.prepend(route.arrival == Route::Arrival::Replacing ? msg("blend %1%", percent)
                                                                      : msg("fuse %1%", percent));
    const TensorData old = taken(unrounded(base.values()), voice.where, voice.data.shape);
    return {{voice.where, weightedSum(isAdded ? 1 : 1 - strength, old, strength, voice.data)}, false};
}

/// A scaled voice keeps its stored values only if they go whole, in their own type, and the scale has a place.
bool ValueCaster::canCopyScale(const std::string& name, const Delivery& delivery, const Tensor& base) const {
    using enum TypeRequest::Kind;
    const Model& target = *m_inputs.target;
    const Tensor& source = *delivery.route->bound;
    const Type own = source.data.type;
    if (!source.side.scale || !isPlainReplace(delivery) || target.format != Format::Gguf)
        return false;
    const bool isLaidOutAlike =
        isOneToOne(*delivery.link) &&
        m_matcher.identities()[delivery.link->target].convention == delivery.route->identity.convention;
    const TypeRequest request = m_options.typeFor(target, name, base.data.shape);
    const bool keepsType = request.kind == Named ? request.type == own
                           : request.kind == Target
                               ? base.data.type == own
                               : own->isBlock() || (base.data.type == own && !delivery.route->isHead);
    return isLaidOutAlike && keepsType && m_encoding.scales().takesScale(name, own);
}

ValueCaster::Contents ValueCaster::gather(const std::string& name, std::vector<Delivery>& deliveries,
                                          const Tensor& base, bool copiesScale) {
    const Tensor& stored = *m_inputs.target->tensors[deliveries.front().link->target];
    Contents contents{
        .situation = {.format = m_inputs.target->format, .target = plainTypeOf(stored), .shape = base.data.shape}};
    TypeSituation& situation = contents.situation;
    situation.lacksImportance = lacksImportance(name, base.data.source->importance() != nullptr);
    std::set<Type> storedTypes;
    uint64_t covered = 0;
    for (Delivery& delivery : deliveries) {
        Incoming incoming = receive(name, delivery, base, copiesScale);
        storedTypes.insert(incoming.isStoredBytes ? incoming.inlay.data.type : nullptr);
        covered += incoming.inlay.where.count;
        contents.inlays.push_back(std::move(incoming.inlay));
        // A tune leaves a 16-bit model a 16-bit one.
        const bool staysPlain = m_options.reproducesTune(m_inputs.voice) && !isStoredAsCodes(stored);
        situation.isHead = situation.isHead || (delivery.route->isHead && !staysPlain);
        contents.isPlainReplace = contents.isPlainReplace && isPlainReplace(delivery);
        if (const Tensor& voice = *delivery.route->bound; isStoredAsCodes(voice))
            situation.quantizedInput = voice.storedType();
    }
    situation.coversTarget = covered == base.data.elements();
    if (!situation.coversTarget)
        refuseUnusable(base);
    // Rows that stay in a scaled target are decoded, so its blocks cannot stand beside the voice's.
    if (storedTypes.size() == 1 && (situation.coversTarget || !base.side.scale))
        situation.plainVoice = *storedTypes.begin();
    const bool isPending = stored.values().source->unencoded().has_value();
    const bool usesOldValues = !contents.isPlainReplace || !situation.coversTarget;
    if (!situation.quantizedInput && isStoredAsCodes(stored) && !isPending && usesOldValues)
        situation.quantizedInput = stored.storedType();
    return contents;
}

/// The first sample is of this cast's change. A second is of all that is pending, which may be smaller or cancel out.
std::vector<ChangeSample> ValueCaster::sampleChanges(const std::string& name, const Tensor& base,
                                                     const Contents& contents) {
    const TensorData old = base.values();
    const TensorScale scale = tensorScaleFor(m_encoding.scales(), name);
    std::vector<IntendedChange> changes;
    changes.reserve(contents.inlays.size());
    for (const Inlay& inlay : contents.inlays)
        changes.push_back({taken(unrounded(old), inlay.where, inlay.data.shape), inlay.data});
    std::vector<ChangeSample> samples{
        ChangeSample(changes, old.source->unencoded() ? base.data.type : nullptr, scale, m_budget)};
    if (base.beforeBlend)
        samples.push_back(
            ChangeSample({{*base.beforeBlend, inlaid(old, contents.inlays, types::f32)}}, nullptr, scale, m_budget));
    return samples;
}

/// Measures how much of a blend survives the chosen type. An automatic type gives way to one that keeps it.
void ValueCaster::keepChange(const std::string& name, std::vector<Delivery>& deliveries, const Tensor& base,
                             const Contents& contents, TypeChoice& choice) {
    const Model& target = *m_inputs.target;
    const bool isAutomatic = m_options.typeFor(target, name, base.data.shape).kind == TypeRequest::Kind::Keep;
    // An earlier change may owe its survival to the pending type.
    if (isAutomatic && base.beforeBlend && base.data.type->bitsPerWeight() > choice.type->bitsPerWeight())
        choice = {base.data.type};
    const std::vector<Type> candidates = automaticTypes(target.format, base.data.shape);
    const Type first = choice.type;
    const Type own = contents.situation.target;
    const Type rough = own->encode && !(own->needsImportance() && contents.situation.lacksImportance) ? own : first;

    const auto samples = attempt([&] { return sampleChanges(name, base, contents); });
    if (!samples && samples.error().kind() != Error::Kind::NotDownloaded)
        throw Error(samples.error());
    if (!samples || samples->front().mayHaveMissed()) {
        // A sample that shows no change in a tensor too large to search most often means that there is none.
        if (!samples && isAutomatic && first->isBlock() && first == rough)
            choice = {smallestFinerType(candidates, rough)};
        choice.notices << unknownSurvivalNotice(first, choice.type, samples.has_value());
        return;
    }

    if (const std::optional<double> lost = erasedShare(*samples, first); lost && isAutomatic) {
        choice = {smallestTypeThatKeeps(*samples, candidates, rough)};
        if (choice.type != first)
            m_survivalNotices.addAvoided(name, first, *lost, choice.type, base.data.elements());
        if (choice.type != first && target.format == Format::Safetensors)
            choice.notices << msg("Load the result in %1 or wider, as a loader that converts these to %2 loses that "
                                  "part of the change again",
                                  choice.type->name, first->name);
    } else if (lost) {
        m_survivalNotices.addErased(name, first, *lost);
    }
    if (const auto lost = isAutomatic && choice.type != first ? erasedShare(*samples, choice.type) : std::nullopt)
        m_survivalNotices.addErased(name, choice.type, *lost);
    recordFigures(deliveries, samples->front(), samples->front().survivalIn(choice.type));
}

/// Figures that nothing depends on are not worth a download, or an error.
void ValueCaster::measureReplacement(const std::string& name, std::vector<Delivery>& deliveries, const Tensor& base,
                                     const Contents& contents, Type type) {
    if (m_inputs.target->isRemote() || m_inputs.voice.model->isRemote() || !base.whyUnusable().isEmpty() ||
        !base.data.type->holdsWeights())
        return;
    // Bytes that are copied survive whole, and their type may have no encoder.
    const Type rounding = type == contents.situation.plainVoice || !type->encode ? types::f32 : type;
    if (const auto samples = attempt([&] { return sampleChanges(name, base, contents); }))
        recordFigures(deliveries, samples->front(), samples->front().survivalIn(rounding));
}

/// Nothing if the weight is to become plain. One whose packing is only pending keeps it unasked, as long as the change
/// survives that.
std::optional<Encoded> ValueCaster::packedAgain(const std::string& name, std::vector<Delivery>& deliveries,
                                                const Tensor& base, const Contents& contents) {
    using enum TypeRequest::Kind;
    const Model& target = *m_inputs.target;
    const TypeRequest::Kind request = m_options.typeFor(target, name, base.data.shape).kind;
    const Tensor& stored = *target.tensors[deliveries.front().link->target];
    if (!base.packing || !base.packing->coding || m_options.onlyType || name != stored.name ||
        base.data.shape != stored.data.shape || (request != Target && (request != Keep || !base.awaitsPacking())))
        return std::nullopt;
    const Coding& coding = *base.packing->coding;
    const TensorData values = inlaid(unrounded(base.data), contents.inlays, types::f32);
    Encoded encoded{.data = valuesPackedLike(base, values), .packing = WantedPacking{coding}};
    if (contents.isPlainReplace ? !m_options.measuresReplacements : !m_options.measuresSurvival)
        return encoded;

    const auto measured = attempt([&] {
        const TensorData after = sampledAsPackedLike(base, values);
        std::vector<IntendedChange> meant;
        std::vector<IntendedChange> real;
        for (const Inlay& inlay : contents.inlays) {
            const auto partOf = [&](const TensorData& data) { return taken(data, inlay.where, inlay.data.shape); };
            meant.push_back({partOf(unrounded(base.data)), inlay.data});
            real.push_back({partOf(base.data), partOf(after)});
        }
        SampleBudget budget = m_budget.forBlocksOf(coding, base.data.shape);
        const ChangeSample sample(meant, nullptr, TensorScale::LeftOut, budget);
        m_budget.forSearching = budget.forSearching;
        return std::pair(sample, sample.survivalBetween(real));
    });
    if (!measured && measured.error().kind() != Error::Kind::NotDownloaded)
        throw Error(measured.error());
    const Type scheme = base.storedType();
    if (!contents.isPlainReplace && (!measured || measured->first.mayHaveMissed()))
        m_notices.add(unknownSurvivalNotice(scheme, scheme, measured.has_value()), name);
    if (!measured)
        return encoded;
    const auto& [sample, survival] = *measured;
    // Values that lie on no grid yet keep a change on average, however noisy a sample of it is.
    const bool isErased = !contents.isPlainReplace && survival &&
                          (base.awaitsPacking() ? survival->isSurelyErased() : survival->isErased());
    if (isErased && request == Keep)
        return std::nullopt;
    if (isErased)
        m_survivalNotices.addErased(name, scheme, survival->least());
    recordFigures(deliveries, sample, survival);
    return encoded;
}

Tensor ValueCaster::baseFor(const std::vector<Delivery>& deliveries) const {
    const Link& link = *deliveries.front().link;
    Tensor base = *m_inputs.target->tensors[link.target];
    if (!link.to.isWhole || link.to.where.count <= base.data.elements())
        return base;
    refuseUnusable(base);
    const TensorData larger = deliveries.front().route->bound->values();
    if (base.beforeBlend)
        base.beforeBlend = std::make_shared<TensorData>(withRowsOf(*base.beforeBlend, larger));
    base.data = withRowsOf(unrounded(base.values()), larger);
    base.side = {};
    return base;
}

NewWeight ValueCaster::cast(const std::string& name, std::vector<Delivery>& deliveries) {
    refuseSharedTarget(deliveries);
    if (!deliveries.front().link)
        return add(name, deliveries.front());

    const Tensor base = baseFor(deliveries);
    base.verifyShape();
    // FP8 codes have their weight's shape, so they can be replaced whole even where their scales are not understood.
    const bool ignoresOldValues = m_options.onlyType && isMatrixOf(base, m_options.onlyType) &&
                                  isPlainReplace(deliveries.front()) && base.whyMissing.isEmpty();
    if (!ignoresOldValues)
        refuseUnusable(base);
    doubt(m_targetCaveats.of(base), base.name);
    const TensorData baseValues = base.values();

    const bool copiesScale = canCopyScale(name, deliveries.front(), base);
    Contents contents = gather(name, deliveries, base, copiesScale);
    NewWeight weight{.name = name};
    if (!contents.isPlainReplace)
        weight.beforeBlend = base.beforeBlend ? base.beforeBlend : std::make_shared<TensorData>(unrounded(baseValues));
    if (std::optional<Encoded> packed = packedAgain(name, deliveries, base, contents)) {
        weight.encoded = std::move(*packed);
        return weight;
    }
    TypeChoice choice = base.data.type->holdsWeights() ? choose(name, contents.situation) : TypeChoice{base.data.type};
    if (!contents.isPlainReplace) {
        if (m_options.measuresSurvival)
            keepChange(name, deliveries, base, contents, choice);
    } else if (m_options.measuresReplacements) {
        measureReplacement(name, deliveries, base, contents, choice.type);
    }
    note(name, choice.notices);

    const Type type = choice.type;
    const Importance importance = type->isBlock() ? base.data.source->importance() : nullptr;
    if ((type == types::nvfp4 || importance) && type != contents.situation.plainVoice) {
        const TensorData values = inlaid(baseValues, std::move(contents.inlays), types::f32);
        weight.encoded = m_encoding.encode(name, values, type, importance);
    } else {
        weight.encoded = {inlaid(baseValues, std::move(contents.inlays), type),
                          copiesScale ? scaleOf(*deliveries.front().route->bound) : std::nullopt,
                          m_encoding.whyUnrunnable(name, type)};
    }
    return weight;
}

NewWeight ValueCaster::add(const std::string& name, Delivery& delivery) {
    const TensorPtr& source = delivery.route->bound;
    const Format format = m_inputs.target->format;
    refuseUnusable(*source);
    source->verifyShape();
    if (!isPlainReplace(delivery))
        fail("it matches nothing, and a delta or a partial strength needs a tensor to apply to");
    if (format == Format::Npy)
        fail("an npy file holds only one tensor");
    if (!source->data.type->holdsWeights() && !formatHasType(format, source->data.type))
        fail("%1 has no type %2", formatTitle(format), source->data.type->name);
    doubt(m_voiceCaveats.of(*source), source->name);

    // In a GGUF the stored shape stays, and its key comes along.
    const auto shaped = [&](const TensorData& data) {
        return format == Format::Gguf || source->trueShape() == data.shape
                   ? data
                   : taken(data, {.count = data.elements()}, source->trueShape());
    };
    delivery.steps = {msg("add")};
    if (!source->data.type->holdsWeights())
        return {.name = name, .encoded = {shaped(source->data)}, .copiedFrom = source};
    const Type own = source->storedType();
    const bool hasPlaceForScale =
        !source->side.scale || (format == Format::Gguf && m_encoding.scales().takesScale(name, own));
    const bool canCopy =
        hasPlaceForScale && (crossesAsItIs(own, m_inputs.voice.model->format, format) ||
                             m_options.typeFor(*m_inputs.target, name, source->data.shape).type == own);
    TypeSituation situation{.format = format,
                            .target = plainTypeOf(*source),
                            .plainVoice = canCopy ? own : nullptr,
                            .quantizedInput = isStoredAsCodes(*source) ? own : nullptr,
                            .lacksImportance = lacksImportance(name, false),
                            .shape = source->data.shape};
    const TypeChoice choice = choose(name, situation);
    note(name, choice.notices);
    return {.name = name,
            .encoded = choice.type == own && canCopy
                           ? Encoded{shaped(source->data), scaleOf(*source), m_encoding.whyUnrunnable(name, own)}
                           : m_encoding.encode(name, shaped(source->values()), choice.type),
            .copiedFrom = source};
}

void ValueCaster::report(CastPlan& plan) const {
    plan.notices += m_survivalNotices.messages() + m_notices.messages();
    std::ranges::copy(m_questions, std::back_inserter(plan.questions));
    for (const QString& doubt : m_doubts.messages())
        plan.questions.push_back({Question::Kind::UnknownRule, msg("%1 Cast them as they are?", doubt)});
}

} // namespace ws
