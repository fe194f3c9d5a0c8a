#include "core/edit/cast/cast_sides.h"

#include "core/analysis/error_stats.h"
#include "core/base/hints.h"
#include "core/edit/history.h"
#include "core/edit/untying.h"
#include "core/model/adapter.h"
#include "core/model/arithmetic.h"

namespace ws {
namespace {

/// Reads only as far as the first difference.
bool haveSameValues(const TensorData& a, const TensorData& b) {
    constexpr uint64_t step = 1 << 16;
    std::vector<float> ours;
    std::vector<float> theirs;
    for (uint64_t first = 0; first < a.elements() && a.shape == b.shape && ours == theirs; first += step) {
        throwIfJobStopped();
        ours.resize(std::min(step, a.elements() - first));
        theirs.resize(ours.size());
        a.readValues(first, ours);
        b.readValues(first, theirs);
    }
    return a.shape == b.shape && ours == theirs;
}

uint64_t rowsOf(const Shape& shape) {
    return shape.empty() ? 0 : shape.front();
}

class SideArranger {
public:
    SideArranger(Routing& routing, const CastInputs& inputs, const CastOptions& options, const Matcher& matcher,
                 const Tying& tying, CastPlan& plan)
        : m_routing(routing),
          m_routes(routing.routes),
          m_voice(inputs.voice),
          m_target(*inputs.target),
          m_options(options),
          m_matcher(matcher),
          m_tying(tying),
          m_plan(plan) {}

    void run() {
        // A route may be added, and the two must stay where they are.
        m_routes.reserve(m_routes.size() + 1);
        for (Route& route : m_routes) {
            if (route.row.status != CastRow::Status::Cast || route.links.size() != 1 ||
                route.links.front().kind == MatchKind::ByHand)
                continue;
            if (route.identity.isTokenEmbeddings())
                m_input = &route;
            else if (route.isHead)
                m_output = &route;
        }
        if ((m_input || m_output) && m_tying.isShared()) {
            putTokensUnderHead();
            arrangeShared();
        } else if ((m_input || m_output) && m_tying.head && m_tying.embeddings && wasTiedInTraining()) {
            putTokensUnderHead();
            if (!m_input || !m_output)
                arrangeTwins();
        }
        grow();
    }

private:
    Route& lone() const { return m_input ? *m_input : *m_output; }

    /// Of a target that stores both sides. A GGUF does not say whether its model was tied, and an earlier voice may
    /// have parted the two. Matrices that were never one have nothing in common.
    bool wasTiedInTraining() const {
        if (!m_voice.model->adapter || m_tying.isTied == Answer::Yes)
            return true;
        if (m_target.format != Format::Gguf && tensorsWithVoices(m_target).empty())
            return false;
        const Result<double> distance = attempt([&] {
            constexpr uint64_t compared = 4096;
            std::array<std::vector<float>, 2> starts;
            for (const bool isHead : {false, true}) {
                const TensorData side =
                    m_target.tensors[(isHead ? m_tying.head : m_tying.embeddings).value_or(0)]->readableValues();
                starts[isHead ? 1 : 0].resize(compared);
                side.readValues(0, std::span(starts[isHead ? 1 : 0]).first(std::min(compared, side.elements())));
            }
            return errorOf(std::span<const float>(starts[0]), starts[1], Detail::Figures).relativeRmse();
        });
        return distance.value_or(1) < 0.6;
    }

    static void rebind(Route& route, Adaptation adaptation, const TensorData& start) {
        adaptation.start = start;
        Tensor bound{.name = route.bound->name, .data = adaptation.appliedTo(start)};
        bound.adaptation = std::make_shared<Adaptation>(std::move(adaptation));
        route.bound = std::make_shared<Tensor>(std::move(bound));
        route.arrival = Route::Arrival::Nudged;
        route.links.front().from = Part::whole(route.identity, start.shape);
    }

    /// The values of one side of the target, with as many rows as the trained embeddings have.
    TensorData sideWithInputsRows(size_t position) const {
        const TensorData& trained = m_input->bound->data;
        const TensorData old = unrounded(m_target.tensors[position]->readableValues());
        const uint64_t shared = std::min(old.elements(), trained.elements());
        return inlaid(trained, {{{.count = shared}, taken(old, {.count = shared}, {shared})}}, types::f32);
    }

    /// A tied head has the trained tokens' rows too, under any factors of its own, and PEFT stores no copy of them.
    void putTokensUnderHead() {
        const auto input = m_input ? m_input->bound->adaptation : nullptr;
        const auto output = m_output ? m_output->bound->adaptation : nullptr;
        if (!input || !output || !input->tokenRows || output->tokenRows || !output->factors)
            return;
        const TensorData start = output->start ? *output->start : sideWithInputsRows(m_output->links.front().target);
        if (start.shape != m_input->bound->data.shape || output->factors->shape() != start.shape) {
            m_output->refuse(msg("its factors and the trained tokens are for vocabularies of different sizes"));
            return;
        }
        Adaptation both = *output;
        both.tokenIds = input->tokenIds;
        both.tokenRows = input->tokenRows;
        rebind(*m_output, std::move(both), start);
    }

    /// PEFT trains tokens, and MLX an embedding's factors, through both uses of a tied matrix.
    bool changesOneMatrix() const {
        if (m_input && m_output) {
            const bool isDora = m_input->bound->adaptation && m_input->bound->adaptation->lengths;
            const auto same =
                attempt([&] { return haveSameValues(m_input->bound->values(), m_output->bound->values()); });
            return m_input->arrival == m_output->arrival && !isDora && same.value_or(false);
        }
        if (!m_voice.model->adapter)
            return m_voice.tying.isShared();
        const Adaptation& adaptation = *lone().bound->adaptation;
        return m_voice.model->adapter->style == Adapter::Style::Mlx || (adaptation.tokenRows && !adaptation.factors);
    }

    void arrangeShared() {
        if (changesOneMatrix()) {
            if (m_input && m_output) {
                m_output->row.status = CastRow::Status::Skipped;
                m_plan.notices << msg("%1 is the same as the embeddings, so the two stay one matrix.",
                                      m_output->row.source->name);
            }
            return;
        }
        const QString whyNot = whyNotUntied(m_target, m_tying);
        const bool parts = !m_options.keepsTied && whyNot.isEmpty();
        m_plan.tiedHead = {.voiceIsTrueHead = true, .whyNoSpeak = whyNot, .speaksUnasked = parts};
        const QString change = m_input && m_output ? msg("changes its embeddings and its head in different ways")
                               : m_input           ? msg("changes its embeddings and not its head")
                                                   : msg("changes its head and not its embeddings");
        if (parts) {
            m_plan.notices << msg("%1 is tied, and %2 %3. So the result has both, and computes what was trained. It "
                                  "can also be kept tied%4.",
                                  m_target.label(), m_voice.model->label(), change, hint(Hint::KeepTied));
            part();
        } else if (m_input && m_output) {
            m_output->refuse(msg("the voice %1, and they stay one matrix, as %2; exclude one", change,
                                 whyNot.isEmpty() ? msg("you have asked") : whyNot));
        } else if (m_options.keepsTied) {
            m_plan.notices << msg("%1 %2. As they stay one matrix, both change, which is not what was trained.",
                                  m_voice.model->label(), change);
        } else {
            m_plan.questions.push_back(
                {Question::Kind::RunsDifferently, msg("%1 %2, but the two must stay one matrix, as %3. Change both?",
                                                      m_voice.model->label(), change, whyNot)});
        }
    }

    void part() {
        if (!m_input || !m_output)
            addResizedOtherSide(m_tying.servingHead().value_or(0));
        if (Route* unstored = m_tying.head ? m_input : m_output)
            unstored->newName = nameOfUnstoredSide(m_target, m_tying);
        else
            m_routing.needsCopy = true;
    }

    /// The target stores both sides, and the voice has one.
    void arrangeTwins() {
        const size_t other = (m_input ? m_tying.head : m_tying.embeddings).value_or(0);
        if (!changesOneMatrix()) {
            addResizedOtherSide(other);
            return;
        }
        const Link link = m_matcher.linkTo(other, MatchKind::Role, lone().identity, lone().bound->trueShape());
        if (const auto adaptation = lone().bound->adaptation; m_input && adaptation && adaptation->tokenRows) {
            // The head keeps its other rows.
            Route head = *m_input;
            head.links = {link};
            head.isHead = true;
            rebind(head, *adaptation, sideWithInputsRows(other));
            m_output = &m_routes.emplace_back(std::move(head));
        } else {
            lone().links.push_back(link);
        }
        m_plan.notices << msg("%1 is of a tied model, so it goes to both the embeddings and the head of %2.",
                              m_voice.model->label(), m_target.label());
    }

    /// The side that the adapter leaves alone was resized with the other, and PEFT has saved only one.
    void addResizedOtherSide(size_t target) {
        const std::shared_ptr<const Adaptation>& adaptation = lone().bound->adaptation;
        if (!adaptation || !adaptation->isStartFrozen || !adaptation->start ||
            rowsOf(adaptation->start->shape) <= rowsOf(m_target.tensors[target]->trueShape()))
            return;
        Route other = lone();
        other.bound = std::make_shared<Tensor>(Tensor{.name = other.bound->name, .data = *adaptation->start});
        other.arrival = Route::Arrival::Replacing;
        other.isHead = m_output == nullptr;
        other.links = {m_matcher.linkTo(target, MatchKind::Role, other.identity, other.bound->data.shape)};
        (m_input ? m_output : m_input) = &m_routes.emplace_back(std::move(other));
    }

    /// The target's tensors that have a row for each token.
    std::set<size_t> vocabularyTensors(uint64_t rows) const {
        std::set<size_t> positions;
        for (size_t position = 0; position < m_target.tensors.size(); ++position) {
            const Identity& identity = m_matcher.identities()[position];
            if (identity.tower == Tower::Text && identity.layer < 0 &&
                std::ranges::count(m_target.tensors[position]->trueShape(), rows) > 0 &&
                (hasWord("token_embd output per_layer_token_embd", identity.role) || identity.suffix == "bias" ||
                 position == m_tying.head || position == m_tying.embeddings))
                positions.insert(position);
        }
        return positions;
    }

    /// Only if all that has a row for each token gets the same new rows.
    void grow() {
        const std::optional<size_t> embeddings = m_tying.servingEmbeddings();
        if (!embeddings || (!m_input && !m_output) || m_routing.needsCopy)
            return;
        const uint64_t old = rowsOf(m_target.tensors[*embeddings]->trueShape());
        const uint64_t rows = rowsOf(lone().bound->trueShape());
        const std::set<size_t> sized = vocabularyTensors(old);
        std::set<size_t> waiting = sized;
        std::vector<Link*> links;
        for (Route& route : m_routes) {
            for (Link& link : route.links) {
                if (route.row.status != CastRow::Status::Cast || !sized.contains(link.target) ||
                    rowsOf(link.to.shape) != old)
                    continue;
                Shape wanted = link.to.shape;
                wanted.front() = rows;
                const bool hasOwnRows = !route.bound->adaptation || route.bound->adaptation->start;
                if (rows <= old || link.from.shape != wanted || !hasOwnRows)
                    return;
                if (route.newName.empty())
                    waiting.erase(link.target);
                links.push_back(&link);
            }
        }
        if (!waiting.empty() || links.empty())
            return;
        for (Link* link : links) {
            link->to.shape = link->from.shape;
            link->to.where = link->from.where;
        }
        m_routing.grownRows = rows;
        m_plan.notices << msg("The vocabulary grows from %1 to %2 rows. The new rows are the voice’s at any strength.",
                              old, rows);
    }

    Routing& m_routing;
    std::vector<Route>& m_routes;
    const Voice& m_voice;
    const Model& m_target;
    const CastOptions& m_options;
    const Matcher& m_matcher;
    const Tying& m_tying;
    CastPlan& m_plan;
    Route* m_input = nullptr;
    Route* m_output = nullptr;
};

} // namespace

std::optional<uint64_t> embeddingRows(const Model& model, const Tying& tying) {
    const std::optional<size_t> embeddings = tying.servingEmbeddings();
    const Shape shape = embeddings ? model.tensors[*embeddings]->trueShape() : Shape();
    return shape.empty() ? std::nullopt : std::optional(shape.front());
}

void arrangeSides(Routing& routing, const CastInputs& inputs, const CastOptions& options, const Matcher& matcher,
                  const Tying& tying, CastPlan& plan) {
    SideArranger(routing, inputs, options, matcher, tying, plan).run();
}

} // namespace ws
