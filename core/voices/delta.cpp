#include "core/voices/delta.h"

#include "core/analysis/caveats.h"
#include "core/analysis/pairing.h"
#include "core/base/grouped_messages.h"
#include "core/edit/tensor_edits.h"
#include "core/model/arithmetic.h"
#include "core/model/stripes.h"
#include "core/naming/transform.h"

namespace ws {
namespace {

class Subtractor {
public:
    Subtractor(NewVoice& voice, const Voice& tuned, const Voice& base, const std::string& architecture)
        : m_voice(voice),
          m_tuned(tuned),
          m_base(base),
          m_architecture(architecture),

          m_pairing(pairTensors(tuned.model, base.model, architecture)) {}

    void run() {
        checkModels();
        std::unordered_map<TensorPtr, const TensorPair*> pairs;
        for (const TensorPair& pair : m_pairing.pairs)
            pairs.emplace(pair.tensor, &pair);
        GroupedMessages errors;
        for (TensorPtr& tensor : m_voice.tensors) {
            const auto delta =
                attempt([&] { return deltaOf(goesToHead(tensor) ? headsOf(tensor) : *pairs.at(tensor)); });
            if (delta)
                tensor = withData(*tensor, m_voice.watch->watched(tensor->name, *delta), msg("minus its base"));
            else
                errors.add(msg("There is no delta of these tensors, as %1", delta.error().message()), tensor->name);
        }
        throwIfAny(errors.messages());
        m_voice.notices += m_notices.messages();
        askAboutModels();
        for (const QString& doubt : m_doubts.messages())
            ask(Question::Kind::UnknownRule, msg("%1 Make the delta anyway?", doubt));
        m_voice.base = m_base.model;
    }

private:
    void ask(Question::Kind kind, const QString& text) { m_voice.questions.push_back({kind, text}); }

    void checkModels() {
        for (const Voice* side : {&m_tuned, &m_base}) {
            if (side->isDelta)
                fail("%1 is a delta already. A delta is made from the weights of two models.", side->model->label());
        }
        m_voice.notices += m_base.model->damageNotices();
    }

    /// What a cast will add to the head has to be measured from the head, tied or not.
    bool goesToHead(const TensorPtr& tensor) const {
        if (m_tuned.model->format == Format::Npy || identify(tensor->name, m_tuned.facts).isHead())
            return true;
        return m_voice.tensors.size() == 1 &&
               attempt([&] { return m_tuned.servingHead(); }).value_or(nullptr) == tensor;
    }

    TensorPair headsOf(const TensorPtr& tensor) {
        const Result<TensorPtr> head = attempt([&] { return m_base.servingHead(); });
        if (!head)
            fail("the base's head is in doubt: %1", head.error().message());
        if (!*head)
            return {.tensor = tensor, .likeness = Likeness::Added};
        const Transformed reference = laidOutLike(*tensor, **head);
        TensorPair::Sides sides{tensor->readableValues(), reference.data};
        if (sides.values.shape != sides.reference.shape)
            keepSharedRows(sides);
        QStringList doubts{reference.doubt, Caveats(*m_tuned.model).of(*tensor), Caveats(*m_base.model).of(**head)};
        doubts.removeAll(QString());
        return {.tensor = tensor, .references = {*head}, .doubts = doubts, .isVocabulary = true, .sides = sides};
    }

    /// Some converters scale or normalise a head.
    Transformed laidOutLike(const Tensor& tuned, const Tensor& head) const {
        ModelFacts facts = m_tuned.facts.orElse(m_base.facts);
        if (!m_architecture.empty())
            facts.setArchitecture(m_architecture);
        const auto identityIn = [&](const Voice& side, const Tensor& tensor) {
            return side.model->format == Format::Npy ? Identity() : identify(tensor.name, side.facts.orElse(facts));
        };
        const Identity from = identityIn(m_base, head);
        const Identity to = identityIn(m_tuned, tuned);
        const Link link{.kind = MatchKind::Head,
                        .from = Part::whole(from, head.data.shape),
                        .to = Part::whole(to, head.data.shape)};
        return transform(head.readableValues(), from, link, to, facts, false);
    }

    void keepSharedRows(TensorPair::Sides& sides) {
        const Shape ours = sides.values.shape;
        const Shape theirs = sides.reference.shape;
        if (ours.size() != 2 || theirs.size() != 2 || ours[1] != theirs[1])
            fail("the shapes differ, %1 against %2 in the base", formatShape(ours), formatShape(theirs));
        const Shape shared{std::min(ours[0], theirs[0]), ours[1]};
        for (TensorData* side : {&sides.values, &sides.reference})
            *side = taken(*side, {.count = elementCount(shared)}, shared);
        ask(Question::Kind::Vocabulary, msg("The vocabularies differ in size: the head has %1 rows and the base's has "
                                            "%2. Make the delta of the %3 rows that they share?",
                                            ours[0], theirs[0], shared[0]));
    }

    /// Throws a clause.
    TensorData deltaOf(const TensorPair& pair) {
        if (pair.likeness == Likeness::Added)
            fail("nothing in %1 matches them", m_base.model->label());
        if (pair.likeness == Likeness::ShapeDiffers && pair.sides)
            fail("the shapes differ, %1 against %2 in the base", formatShape(pair.tensor->data.shape),
                 formatShape(pair.references.front()->data.shape));
        if (!pair.sides || !pair.sides->areDecodable)
            throw Error(pair.note);
        checkType(*pair.tensor, m_tuned, pair.tensor->name);
        for (const TensorPtr& reference : pair.references)
            checkType(*reference, m_base, pair.tensor->name);
        for (const QString& doubt : pair.doubts)
            m_doubts.add(doubt, pair.tensor->name);
        m_touchesVocabulary = m_touchesVocabulary || pair.isVocabulary;
        return difference(pair.sides->values, pair.sides->reference);
    }

    void checkType(const Tensor& tensor, const Voice& side, std::string_view name) {
        constexpr double fewestPlainBits = 16;
        if (!tensor.data.type->holdsWeights())
            fail("%1 values are no weights", tensor.data.type->name);
        if (tensor.packing || tensor.data.type->bitsPerWeight() < fewestPlainBits)
            m_notices.add(msg("%1 is quantized, so the delta holds its quantization error, which can be larger than "
                              "what tuning changed. Use unquantized weights if you have them. This concerns",
                              side.model->label()),
                          name);
    }

    void askAboutModels() {
        const std::string& ours = m_tuned.facts.architecture;
        const std::string& theirs = m_base.facts.architecture;
        if (architecturesDiffer(ours, theirs))
            ask(Question::Kind::Architecture,
                msg("The architectures differ: the model is %1 and the base is %2. Make the delta anyway?", ours,
                    theirs));
        if (m_touchesVocabulary && tokenizersDiffer(m_tuned.tokenizer, m_base.tokenizer))
            ask(Question::Kind::Tokenizer, msg("The tokenizers differ, so a row may stand for another token in the "
                                               "base. Make the delta anyway?"));
    }

    NewVoice& m_voice;
    const Voice& m_tuned;
    const Voice& m_base;

    const std::string& m_architecture;
    Pairing m_pairing;
    GroupedMessages m_doubts;
    GroupedMessages m_notices;
    bool m_touchesVocabulary = false;
};

} // namespace

void subtractBase(NewVoice& voice, const Voice& tuned, const Voice& base, const std::string& architecture) {
    Subtractor(voice, tuned, base, architecture).run();
}

} // namespace ws
