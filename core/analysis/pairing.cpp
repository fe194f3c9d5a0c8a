#include "core/analysis/pairing.h"

#include "core/analysis/caveats.h"
#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/formats/packed/folding.h"
#include "core/formats/packed/part_names.h"
#include "core/model/adapter.h"
#include "core/naming/transform.h"
#include "core/naming/tying.h"

namespace ws {
namespace {

bool areStoredAlike(const Tensor& a, const Tensor& b) {
    if (a.storedType() != b.storedType() || a.data.shape != b.data.shape || a.data.bytes != b.data.bytes)
        return false;
    const auto areAlike = [](const TensorPtr& x, const TensorPtr& y) {
        return x->data.type == y->data.type && x->data.shape == y->data.shape && x->data.bytes == y->data.bytes;
    };
    return std::ranges::equal(a.parts(), b.parts(), areAlike);
}

struct LikenessWords {
    const char* name;
    const char* title;
};

constexpr std::array<LikenessWords, 9> likenessWords{{
    {"pending", "Waiting"},
    {"identical", "Identical"},
    // Scripts know this status. A field of its own tells them of the rounding.
    {"different", "Equal after rounding"},
    {"different", "Different"},
    {"shape_differs", "Shape differs"},
    {"added", "Added"},
    {"missing", "Missing"},
    {"not_compared", "Not compared"},
    {"not_compared", "Not downloaded"},
}};

/// A tensor of the reference, and where in one of the model's it belongs.
struct Piece {
    size_t source = 0;
    Link link;
};

class Pairer {
public:
    Pairer(const Model& model, const Model& reference, const ModelFacts& facts, const ModelFacts& referenceFacts)
        : m_model(model),
          m_reference(reference),
          m_facts(facts),
          m_isSameLayout(facts.isMlx == referenceFacts.isMlx),
          m_matcher(model, facts),
          m_identities(identifyAll(reference, referenceFacts)),
          m_modelTying(tyingOf(model, m_matcher.identities())),
          m_referenceTying(tyingOf(reference, m_identities)),
          m_modelCaveats(model),
          m_referenceCaveats(reference),
          m_pieces(model.tensors.size()),
          m_whyUnpaired(reference.tensors.size()),
          m_isPaired(reference.tensors.size()) {}

    void run(Pairing& pairing) {
        for (size_t source = 0; source < m_reference.tensors.size(); ++source)
            route(source);
        for (size_t position = 0; position < m_model.tensors.size(); ++position) {
            const size_t weights = pairing.pairs.size();
            pairing.pairs.push_back(pairAt(position));
            pairInputScales(pairing.pairs);
            pairUnseen(weights, pairing.pairs);
        }
        for (size_t source = 0; source < m_reference.tensors.size(); ++source) {
            if (m_isPaired[source])
                continue;
            const QString& reason = m_whyUnpaired[source];
            pairing.pairs.push_back({.references = {m_reference.tensors[source]},
                                     .likeness = reason.isEmpty() ? Likeness::Missing : Likeness::NotCompared,
                                     .note = reason});
        }
        pairing.notices += m_doubts.messages();
        noteUnknownNames(pairing);
    }

private:
    /// Across namings, a tensor may seem added or missing only because we do not know its other name.
    void noteUnknownNames(Pairing& pairing) const {
        const auto hasGgufNames = [](const std::vector<Identity>& identities) {
            return std::ranges::count(identities, Convention::Gguf, &Identity::convention) > 0;
        };
        const bool isModelGguf = hasGgufNames(m_matcher.identities());
        if (isModelGguf == hasGgufNames(m_identities))
            return;
        for (TensorPair& pair : pairing.pairs) {
            if (pair.likeness != (isModelGguf ? Likeness::Missing : Likeness::Added) || !pair.note.isEmpty())
                continue;
            const Tensor& tensor = isModelGguf ? *pair.references.front() : *pair.tensor;
            if (identify(tensor.name, m_facts).role.empty())
                pair.note = msg("its name in GGUF is not known, so it may be there unpaired");
        }
    }

    /// Adds a pair for the input scales of the last pair's weights. They have no share in a weight's values, but two
    /// quantized models that differ in them are not the same.
    void pairInputScales(std::vector<TensorPair>& pairs) const {
        const TensorPair& weights = pairs.back();
        const TensorPtr source = weights.references.size() == 1 ? weights.references.front() : nullptr;
        const bool areBothPacked = weights.tensor->packing && source && source->packing;
        const auto scaleOf = [&](const Tensor& weight) {
            const auto parts = areBothPacked ? weight.packing->parts : std::vector<TensorPtr>();
            const auto found = std::ranges::find_if(parts, [](const TensorPtr& part) {
                return part->name.ends_with("scale") && packed::partNameOf(part->name).role == packed::Role::Input;
            });
            return found == parts.end() ? weight.side.inputScale : *found;
        };
        pairSideData(scaleOf(*weights.tensor), source ? scaleOf(*source) : nullptr, weights.position, pairs);
    }

    /// The same for what an adapter holds beside its factors, such as DoRA's lengths.
    static void pairUnseen(size_t weights, std::vector<TensorPair>& pairs) {
        const auto unseenOf = [](const TensorPtr& tensor) {
            return tensor && tensor->adaptation ? tensor->adaptation->unseen : std::vector<TensorPtr>();
        };
        std::vector<TensorPtr> ours = unseenOf(pairs[weights].tensor);
        std::vector<TensorPtr> theirs =
            unseenOf(pairs[weights].references.size() == 1 ? pairs[weights].references.front() : nullptr);
        ours.resize(std::max(ours.size(), theirs.size()));
        theirs.resize(ours.size());
        for (size_t index = 0; index < ours.size(); ++index)
            pairSideData(ours[index], theirs[index], pairs[weights].position, pairs);
    }

    static void pairSideData(const TensorPtr& ours, const TensorPtr& theirs, size_t position,
                             std::vector<TensorPair>& pairs) {
        if (!ours && !theirs)
            return;
        TensorPair pair{.tensor = ours, .position = position, .isSideData = true};
        if (theirs)
            pair.references = {theirs};
        if (!ours || !theirs)
            pair.likeness = ours ? Likeness::Added : Likeness::Missing;
        else if (ours->data.shape != theirs->data.shape)
            pair.likeness = Likeness::ShapeDiffers;
        else if (!(ours->whyUnusable() + theirs->whyUnusable()).isEmpty())
            pair.likeness = Likeness::NotCompared;
        else
            pair.sides = {ours->data, theirs->data};
        pairs.push_back(std::move(pair));
    }

    /// An npy file has no names, so its tensor stands for the other side's only tensor, or for its head.
    std::vector<Link> linksWithoutName(size_t source) const {
        const auto headOf = [](const Model& model, const Tying& tying) {
            return model.tensors.size() == 1 ? std::optional<size_t>(0) : tying.servingHead();
        };
        const std::optional<size_t> target = headOf(m_model, m_modelTying);
        if (!target || source != headOf(m_reference, m_referenceTying))
            return {};
        return {
            m_matcher.linkTo(*target, MatchKind::Head, m_identities[source], m_reference.tensors[source]->trueShape())};
    }

    void route(size_t source) {
        const Tensor& tensor = *m_reference.tensors[source];

        const auto links = attempt([&] {
            if (m_model.format == Format::Npy || m_reference.format == Format::Npy)
                return linksWithoutName(source);
            return m_matcher.match(tensor.name, m_identities[source], tensor.trueShape());
        });
        if (!links)
            m_whyUnpaired[source] = msg("several tensors of the model match it");
        for (const Link& link : links.value_or(std::vector<Link>()))
            m_pieces[link.target].push_back({source, link});
    }

    /// Of pieces that claim the same place, the one with the same name counts, or else the first.
    static std::vector<Piece> withoutRivals(std::vector<Piece> pieces) {
        std::ranges::stable_partition(pieces, [](const Piece& piece) { return piece.link.kind == MatchKind::Name; });
        std::vector<Piece> kept;
        for (Piece& piece : pieces) {
            if (std::ranges::none_of(kept, [&](const Piece& other) { return other.link.to.overlaps(piece.link.to); }))
                kept.push_back(std::move(piece));
        }
        return kept;
    }

    TensorPair pairAt(size_t position) {
        const Identity& identity = m_matcher.identities()[position];
        TensorPair pair{.tensor = m_model.tensors[position], .position = position};
        pair.isVocabulary = (identity.isHead() || identity.isTokenEmbeddings()) && pair.tensor->data.shape.size() == 2;
        const std::vector<Piece> pieces = withoutRivals(std::move(m_pieces[position]));
        if (pieces.empty()) {
            pair.likeness = Likeness::Added;
            if (position == m_modelTying.head || position == m_modelTying.embeddings)
                measureAgainstSharedMatrix(pair);
            return pair;
        }
        for (const Piece& piece : pieces) {
            m_isPaired[piece.source] = true;
            if (pair.references.empty() || pair.references.back() != m_reference.tensors[piece.source])
                pair.references.push_back(m_reference.tensors[piece.source]);
        }
        if (const auto aligned = attempt([&] { align(pair, pieces); }); !aligned) {
            const bool isShape = aligned.error().kind() == Error::Kind::ShapesDiffer;
            pair.likeness = isShape ? Likeness::ShapeDiffers : Likeness::NotCompared;
            pair.note = aligned.error().message();
        }
        return pair;
    }

    /// Untying a model adds a head, or embeddings, that took over from the one matrix.
    void measureAgainstSharedMatrix(TensorPair& pair) {
        const std::optional<size_t> shared = m_referenceTying.servingHead();
        if (!shared || !m_referenceTying.isShared())
            return;
        const TensorPtr& tied = m_reference.tensors[*shared];
        if (tied->data.shape != pair.tensor->data.shape ||
            !(tied->whyUnusable() + pair.tensor->whyUnusable()).isEmpty())
            return;
        pair.sides = {pair.tensor->values(), tied->values()};
        pair.note = msg(m_referenceTying.head ? "measured against %1, which is the reference's embeddings too"
                                              : "measured against %1, which is the reference's head too",
                        tied->name);
    }

    /// Throws a clause unless the two can be compared as bytes, or as values.
    static bool needsBytes(const TensorPair& pair) {
        const Tensor& other = *pair.references.front();
        const bool isAlike = pair.references.size() == 1 && areStoredAlike(*pair.tensor, other);
        std::vector<TensorPtr> tensors = pair.references;
        tensors.push_back(pair.tensor);
        bool isOpaque = false;
        for (const TensorPtr& tensor : tensors) {
            const QString reason = tensor->whyUnusable();
            if (!tensor->whyMissing.isEmpty() || (!reason.isEmpty() && !isAlike))
                fail("%1 cannot be read, as %2", tensor->name, reason);
            isOpaque = isOpaque || !reason.isEmpty();
        }
        return isOpaque;
    }

    /// Only a converter may reshape a tensor. torch refuses even a further dimension of one.
    bool isReshapedUnderOwnName(const Tensor& ours, const Tensor& theirs) const {
        return m_model.config && m_reference.config && m_isSameLayout && ours.name == theirs.name &&
               ours.trueShape() != theirs.trueShape();
    }

    void noteDoubts(TensorPair& pair) {
        pair.doubts << m_modelCaveats.of(*pair.tensor);
        pair.doubts.removeAll(QString());
        pair.doubts.removeDuplicates();
        for (const QString& doubt : std::as_const(pair.doubts))
            m_doubts.add(msg("%1; they are compared as they are", doubt), pair.tensor->name);
    }

    void align(TensorPair& pair, const std::vector<Piece>& pieces) {
        pair.tensor->verifyShape();
        for (const TensorPtr& reference : pair.references)
            reference->verifyShape();
        if (needsBytes(pair)) {
            pair.sides = {joinedParts(pair.tensor), joinedParts(pair.references.front()), false};
            pair.note = msg("stored bytes only");
            return;
        }
        TensorData values = pair.tensor->values();
        std::vector<Inlay> inlays;
        QStringList steps;
        uint64_t covered = 0;
        bool isApproximate = false;
        for (const auto& [source, link] : pieces) {
            const Transformed part = transform(m_reference.tensors[source]->values(), m_identities[source], link,
                                               m_matcher.identities()[pair.position], m_facts, false);
            pair.doubts << part.doubt << m_referenceCaveats.of(*m_reference.tensors[source]);
            // A cast bends shapes to fit, but a comparison has to say that they differ.
            if (part.sharesSomeRows || part.isMirrored ||
                isReshapedUnderOwnName(*pair.tensor, *m_reference.tensors[source]))
                pair.likeness = Likeness::ShapeDiffers;
            if (part.sharesSomeRows || part.skipsFirstRows)
                values = taken(values, part.where, part.data.shape);
            steps += part.steps;
            isApproximate = isApproximate || part.isApproximate;
            covered += part.where.count;
            inlays.push_back({part.where, part.data});
        }
        noteDoubts(pair);
        if (covered != values.elements())
            throw Error(msg("the reference has only a part of it"), Error::Kind::ShapesDiffer);
        steps.removeDuplicates();
        pair.note = pieces.size() > 1 ? msg("joined from %1 parts", pieces.size()) : steps.join(", ");
        TensorData reference = pieces.size() == 1 ? inlays.front().data : inlaid(values, std::move(inlays), types::f32);
        reference.shape = values.shape;
        pair.sides = {values, reference, true, isApproximate};
    }

    const Model& m_model;
    const Model& m_reference;
    const ModelFacts& m_facts;
    bool m_isSameLayout;
    Matcher m_matcher;
    std::vector<Identity> m_identities;
    Tying m_modelTying;
    Tying m_referenceTying;
    Caveats m_modelCaveats;
    Caveats m_referenceCaveats;
    std::vector<std::vector<Piece>> m_pieces;
    std::vector<QString> m_whyUnpaired;
    std::vector<bool> m_isPaired;
    GroupedMessages m_doubts;
};

/// What an adapter adds is no copy of the weights that it is added to, and would pass for a ruined one.
void keepAdapterApartFromWeights(Pairing& pairing) {
    const Model& adapter = pairing.model->adapter ? *pairing.model : *pairing.reference;
    const Model& other = pairing.model->adapter ? *pairing.reference : *pairing.model;
    if (!adapter.adapter || other.adapter || (!other.config && !isForLlamaCpp(other)))
        return;
    for (TensorPair& pair : pairing.pairs) {
        pair.likeness = Likeness::NotCompared;
        pair.sides.reset();
        pair.note = msg("one side is an adapter, and the other a model");
    }
    pairing.notices << msg("%1 is an adapter and %2 is a model, so they are not compared. Casting the one onto the "
                           "other shows how far it moves each tensor.",
                           adapter.label(), other.label());
}

} // namespace

const char* likenessName(Likeness likeness) {
    return likenessWords[static_cast<size_t>(likeness)].name;
}

QString likenessTitle(Likeness likeness) {
    return msg(likenessWords[static_cast<size_t>(likeness)].title);
}

Pairing pairTensors(ModelPtr model, ModelPtr reference, const std::string& architecture) {
    const ModelFacts ours = factsOf(*model);
    const ModelFacts theirs = factsOf(*reference);
    ModelFacts facts = ours.orElse(theirs);
    ModelFacts referenceFacts = theirs.orElse(ours);
    if (!architecture.empty()) {
        facts.setArchitecture(architecture);
        referenceFacts.setArchitecture(architecture);
        if (!facts.rules)
            fail("Weightsmith has no rules for the architecture \"%1\".", architecture);
    }
    Pairing pairing{.model = std::move(model), .reference = std::move(reference), .facts = {facts, referenceFacts}};
    pairing.notices = pairing.model->damageNotices() + pairing.reference->damageNotices();
    pairing.notices.removeDuplicates();
    Pairer(*pairing.model, *pairing.reference, facts, referenceFacts).run(pairing);
    keepAdapterApartFromWeights(pairing);
    return pairing;
}

} // namespace ws
