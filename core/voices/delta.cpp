#include "core/voices/delta.h"

#include "core/analysis/pairing.h"
#include "core/base/grouped_messages.h"
#include "core/edit/tensor_edits.h"
#include "core/model/arithmetic.h"
#include "core/model/scale_sibling.h"
#include "core/model/stripes.h"
#include "core/voices/heads.h"

#include <unordered_set>

namespace ws {
namespace {

/// A pairing has notices about damage and about unknown rules. Without the damage, the rules remain.
std::shared_ptr<Model> withoutProblems(const Model& model) {
    auto copy = std::make_shared<Model>(model);
    copy->problems.clear();
    return copy;
}

class Subtractor {
public:
    Subtractor(NewVoice& voice, const Voice& tuned, const Voice& base, const std::string& architecture)
        : m_voice(voice),
          m_tuned(tuned),
          m_base(base),
          m_architecture(architecture),
          m_pairing(pairTensors(withoutProblems(*tuned.model), withoutProblems(*base.model), architecture)) {}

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
        askAboutRules();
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
        return m_voice.tensors.size() == 1 && attempt([&] { return servingHead(m_tuned); }).value_or(nullptr) == tensor;
    }

    TensorPair headsOf(const TensorPtr& tensor) {
        const Result<TensorPtr> head = attempt([&] { return servingHead(m_base); });
        if (!head)
            fail("the base's head is in doubt (%1)", head.error().message().chopped(1));
        if (!*head)
            return {.tensor = tensor, .likeness = Likeness::Added};
        TensorPair::Sides sides{ScaleSiblings(*m_tuned.model).readableValues(*tensor),
                                ScaleSiblings(*m_base.model).readableValues(**head)};
        if (sides.values.shape != sides.reference.shape)
            keepSharedRows(sides);
        return {.tensor = tensor, .references = {*head}, .isVocabulary = true, .sides = sides};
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
        for (const TensorPtr& reference : pair.references) {
            checkType(*reference, m_base, pair.tensor->name);
            m_references.insert(reference);
        }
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

    /// Only a doubt about the chosen tensors counts, so their counterparts are paired again, alone.
    void askAboutRules() {
        if (m_pairing.notices.isEmpty())
            return;
        const auto used = withoutProblems(*m_base.model);
        std::erase_if(used->tensors, [&](const TensorPtr& tensor) { return !m_references.contains(tensor); });
        const Pairing narrowed = pairTensors(m_pairing.model, used, m_architecture);
        for (const QString& doubt : narrowed.notices)
            ask(Question::Kind::UnknownRule, msg("%1 Make the delta anyway?", doubt));
    }

    NewVoice& m_voice;
    const Voice& m_tuned;
    const Voice& m_base;
    const std::string& m_architecture;
    Pairing m_pairing;
    std::unordered_set<TensorPtr> m_references;
    GroupedMessages m_notices;
    bool m_touchesVocabulary = false;
};

} // namespace

void subtractBase(NewVoice& voice, const Voice& tuned, const Voice& base, const std::string& architecture) {
    Subtractor(voice, tuned, base, architecture).run();
}

} // namespace ws
