#include "core/converter/gguf_adapter.h"

#include "core/architectures/constraints.h"
#include "core/converter/converter.h"
#include "core/converter/placed_factors.h"
#include "core/edit/cast/cast_checks.h"
#include "core/edit/cast/tokenizer_change.h"
#include "core/edit/history.h"
#include "core/formats/open.h"
#include "core/model/adapter.h"
#include "core/model/reorder.h"

namespace ws {
namespace {

using converter::PlacedFactors;

class AdapterConverter {
public:
    AdapterConverter(const ModelPtr& adapter, const ModelPtr& gguf)
        : m_inputs(CastInputs::load(adapter, gguf)),
          m_source(*m_inputs.voice.model),
          m_base(*gguf),
          m_facts(m_inputs.targetFacts.orElse(m_inputs.voice.facts)),
          m_matcher(m_base, m_facts),
          m_tying(tyingOf(m_base, m_matcher.identities())) {}

    Edit run() {
        if (m_source.adapter->method == "DoRA")
            fail("%1 is a DoRA, which llama.cpp’s adapters cannot hold. Fuse it into its base instead.",
                 m_source.label());
        if (checkCastInputs(m_inputs, {}, m_facts, m_plan)) {
            CastPlan routing;
            for (const Route& route : routeVoice(m_inputs, {}, m_facts, m_matcher, m_tying, routing).routes)
                sort(route);
            m_plan.errors += routing.errors;
        }
        throwIfAny(m_plan.errors + m_errors.messages());
        if (m_pieces.empty())
            fail("Nothing of %1 can go into an adapter for llama.cpp. Fuse it into its base instead.\n%2",
                 m_source.label(), m_leftOut.messages().join('\n'));
        ask();
        return {std::make_shared<Model>(makeFile()), msg("convert to a GGUF adapter"),
                m_plan.notices + m_notices.messages(), m_plan.questions};
    }

private:
    /// A clause, or nothing.
    QString whyLeftOut(const Route& route) const {
        if (isOutsideDecoder(route.identity.tower) && route.links.empty())
            return msg("llama.cpp applies no adapter to a tower");
        const std::shared_ptr<const Adaptation>& adaptation = route.bound->adaptation;
        if (!adaptation || !adaptation->factors)
            return msg("llama.cpp’s adapters hold no whole tensors, biases or tokens");
        for (const Link& link : route.links) {
            const Tensor& target = *m_base.tensors[link.target];
            if (m_tying.isShared() && link.target == m_tying.servingHead())
                return msg("llama.cpp cannot adapt a head that is tied to the embeddings");
            if (link.to.isWhole && link.to.where.count != target.data.elements())
                return msg("an adapter cannot add rows");
            if (!appliesAdapter(m_facts.architecture, target.name))
                return msg("llama.cpp is not known to apply an adapter to them");
        }
        return {};
    }

    void sort(const Route& route) {
        const std::string& name = route.row.source->name;
        const bool isLostMatrix = route.row.status == CastRow::Status::Unmatched && route.bound->adaptation &&
                                  route.bound->adaptation->factors && !isOutsideDecoder(route.identity.tower);
        if (isLostMatrix || (route.row.status == CastRow::Status::Failed && route.links.empty())) {
            m_errors.add(msg("These tensors cannot be converted, as %1", route.row.error.section(" (", 0, 0)), name);
            return;
        }
        if (const QString reason = whyLeftOut(route); !reason.isEmpty()) {
            m_leftOut.add(msg("Left out, as %1", reason), name);
            return;
        }
        if (const Adaptation& adaptation = *route.bound->adaptation; adaptation.start && adaptation.isStartFrozen)
            m_notices.add(msg("The adapter’s copy of these is left out, and the base’s own is used"), name);
        else if (adaptation.start || adaptation.tokenRows || adaptation.difference)
            m_leftOut.add(msg("Only the factors of these are kept"), name);
        for (const Link& link : route.links)
            place(route, link);
    }

    void place(const Route& route, const Link& link) {
        const std::string& name = route.row.source->name;
        const auto placed =
            attempt([&] { return PlacedFactors(route, link, m_matcher.identities()[link.target], m_facts); });
        throwIfJobStopped();
        if (!placed) {
            m_errors.add(msg("These tensors cannot be converted, as %1", placed.error().message()), name);
            return;
        }
        for (const QString& doubt : {placed->doubt(), route.doubt}) {
            if (!doubt.isEmpty())
                m_doubts.add(doubt, name);
        }
        m_pieces[link.target].push_back(*placed);
    }

    void ask() {
        askAboutModels(m_inputs, {}, false, m_plan);
        for (Question& question : m_plan.questions)
            question.text.replace(QRegularExpression(R"((Fuse it|Cast) anyway\?$)"), msg("Export it anyway?"));
        if (!tensorsFusedWith(m_base, m_inputs.voice.fingerprint).empty())
            m_plan.questions.push_back(
                {Question::Kind::AlreadyFused, msg("This adapter was already fused into %1, so with that model it "
                                                   "would count twice. Export it anyway?",
                                                   m_base.label())});
        for (const QString& doubt : m_doubts.messages())
            m_plan.questions.push_back({Question::Kind::UnknownRule, msg("%1 Convert them as they are?", doubt)});
        if (const QStringList lost = m_leftOut.messages(); !lost.isEmpty())
            m_plan.questions.push_back(
                {Question::Kind::RunsDifferently,
                 msg("%1 So the result will not do all that was trained, as a fused model would. Export it anyway?",
                     lost.join(' '))});
        if (const TokenizerChange& change = *m_inputs.tokenizerChange.get(); !change.isEmpty())
            m_plan.notices << msg("Left behind, as a GGUF adapter holds no tokenizer: %1.", change.describe());
    }

    /// llama.cpp has one alpha for all. It is the first tensor's, and other scales go into the up factors.
    float commonAlpha() const {
        const auto& [position, pieces] = *m_pieces.begin();
        const auto rank = static_cast<double>(converter::joinedRank(pieces, m_base.tensors[position]->data.shape));
        const double scale = pieces.front().factors().wholeScale();
        return static_cast<float>(scale > 0 ? scale * rank : rank);
    }

    Model makeFile() const {
        Model file = emptyConversionOf(m_source);
        file.shards.front().name = file.name + ".gguf";
        const float alpha = commonAlpha();
        Metadata& keys = file.metadata();
        keys.setString("general.architecture", m_base.metadata().string("general.architecture"));
        keys.setString("general.type", "adapter");
        keys.setString("general.name", m_source.name.toStdString());
        if (const QString& base = m_source.adapter->base; !base.isEmpty()) {
            keys.set("general.base_model.count", Value::ofNumber(ValueType::U32, uint32_t{1}));
            // A path would tell others about this computer.
            keys.setString("general.base_model.0.name", folderTitle(base).toStdString());
        }
        keys.setString("adapter.type", "lora");
        keys.set("adapter.lora.alpha", Value::ofNumber(ValueType::F32, alpha));
        keys.setString(originKey, originOf(m_base));
        appendHistory(file, {.operation = "convert", .source = m_source.label()});
        for (const auto& [position, pieces] : m_pieces) {
            const Tensor& target = *m_base.tensors[position];
            const Factors factors = converter::joinedFactors(pieces, target.data.shape, alpha);
            // The embeddings are looked up in the first factor, and not multiplied by it.
            const bool isLookedUp = target.name == "token_embd.weight";
            file.tensors.push_back(std::make_shared<Tensor>(
                Tensor{.name = target.name + ".lora_a", .data = isLookedUp ? factors.up : factors.down}));
            file.tensors.push_back(std::make_shared<Tensor>(
                Tensor{.name = target.name + ".lora_b", .data = isLookedUp ? transposed(factors.down) : factors.up}));
        }
        return file;
    }

    const CastInputs m_inputs;
    const Model& m_source;
    const Model& m_base;
    ModelFacts m_facts;
    Matcher m_matcher;
    Tying m_tying;
    CastPlan m_plan;                                       ///< collects what there is to say
    std::map<size_t, std::vector<PlacedFactors>> m_pieces; ///< by the position of their target
    GroupedMessages m_errors;
    GroupedMessages m_leftOut;
    GroupedMessages m_doubts;
    GroupedMessages m_notices;
};

} // namespace

bool canBecomeGgufAdapter(const Model& model) {
    return model.adapter &&
           (model.adapter->style == Adapter::Style::Peft || model.adapter->style == Adapter::Style::Mlx);
}

Edit convertToGgufAdapter(const ModelPtr& adapter, const ModelPtr& base) {
    if (!adapter->adapter)
        fail("%1 is no adapter, so it has no use for a base.", adapter->label());
    const ModelPtr gguf = base->format == Format::Gguf ? base : convertToGguf(*base, {.withProjector = false}).result;
    if (!isForLlamaCpp(*gguf) || isProjectorFile(*gguf))
        fail("%1 is no language model for llama.cpp, so it cannot be an adapter’s base.", base->label());
    return AdapterConverter(adapter, gguf).run();
}

} // namespace ws
