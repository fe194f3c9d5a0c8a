#include "core/edit/quantize/type_chooser.h"

#include "core/base/grouped_messages.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/quantize/exemption.h"

#include <set>

namespace ws {
namespace {

class Chooser {
public:
    Chooser(const Model& model, const QuantRecipe& recipe, bool hasImportance, const ImportanceMatrix* matrix,
            QuantPlan& plan)
        : m_model(model),
          m_recipe(recipe),
          m_hasImportance(hasImportance),
          m_matrix(matrix),
          m_plan(plan),
          m_facts(factsOf(model)),
          m_identities(identifyAll(model, m_facts)) {}

    QStringList run() {
        listRows();
        chooseByName();
        for (const TypeRule& rule : m_recipe.rules)
            m_plan.ruleMatches.push_back(chooseByRule(rule));
        if (m_recipe.like)
            chooseAlike(*m_recipe.like);
        if (m_recipe.preset)
            chooseByPreset(PresetMix(*m_recipe.preset, m_model, m_identities, m_hasImportance));
        for (size_t position = 0; position < m_plan.rows.size(); ++position) {
            fitType(m_plan.rows[position], m_followers.contains(position));
            requireImportance(m_plan.rows[position]);
        }
        m_plan.errors += m_errors.messages();
        return m_notices + m_tensorNotices.messages();
    }

private:
    void listRows() {
        for (size_t position = 0; position < m_identities.size(); ++position) {
            const TensorPtr& tensor = m_model.tensors[position];
            m_exemptions.push_back(exemptionOf(*tensor, m_identities[position], m_facts));
            m_plan.rows.push_back({.source = tensor,
                                   .identity = m_identities[position],
                                   .canChange = m_exemptions.back() != Exemption::NoWeights});
            if (!tensor->whyOpaque.isEmpty())
                m_tensorNotices.add(msg("These tensors stay as they are, as %1", tensor->whyOpaque), tensor->name);
        }
        // Whoever quantizes a projector file means its tower, since it holds nothing else.
        const bool isAllTower = std::ranges::count(m_exemptions, Exemption::None) == 0 &&
                                std::ranges::count(m_exemptions, Exemption::Tower) > 0;
        if (isAllTower && !m_recipe.quantizesTowers && m_recipe.preset)
            m_notices << msg("%1 holds only a tower and its projector, so those are converted.", m_model.label());
        if (isAllTower || m_recipe.quantizesTowers)
            std::ranges::replace(m_exemptions, Exemption::Tower, Exemption::None);
        if (m_recipe.quantizesRouters)
            std::ranges::replace(m_exemptions, Exemption::Router, Exemption::None);
    }

    /// Unless something earlier has. A null type keeps the tensor as it is.
    bool decide(size_t position, Type type, const QString& reason) {
        QuantRow& row = m_plan.rows[position];
        if (!row.reason.isEmpty())
            return false;
        row.wanted = type;
        row.reason = reason;
        return true;
    }

    /// A type that was asked for by name cannot give way to another for lack of an encoder.
    void decideNamed(size_t position, Type type, const QString& reason) {
        const Tensor& tensor = *m_model.tensors[position];
        m_plan.rows[position].isDeparture = true;
        const bool isThere = !type || type == tensor.data.type || type == unrounded(tensor.data).type;
        const QString fault = isThere ? QString() : whyUnwritable(type, Format::Gguf, 0);
        if (decide(position, fault.isEmpty() ? type : nullptr, reason) && !fault.isEmpty())
            m_errors.add(msg("These tensors cannot become %1, as %2", type->name, fault), tensor.name);
    }

    void chooseByName() {
        for (const auto& [position, type] : chosenByHand(m_recipe, m_model, m_exemptions, m_errors))
            decideNamed(position, type, msg("chosen by hand"));
    }

    size_t chooseByRule(const TypeRule& rule) {
        const Result<RuleReach> reach = attempt([&] { return reachOf(rule, m_model, m_exemptions); });
        if (!reach) {
            m_plan.errors << reach.error().message();
            return 0;
        }
        const auto isOpen = [&](size_t position) { return m_plan.rows[position].reason.isEmpty(); };
        const size_t decided = std::ranges::count_if(reach->taken, isOpen);
        for (const size_t position : reach->taken)
            decideNamed(position, rule.type, msg("rule %1", rule.pattern));
        for (const size_t position : reach->passedOver | std::views::filter(isOpen))
            m_tensorNotices.add(passedOverNotice(rule), m_model.tensors[position]->name);
        if (decided == 0)
            m_notices << idleRuleNotice(rule);
        return decided;
    }

    void chooseAlike(const TypeDonor& like) {
        GroupedMessages absent;
        bool matchesAny = false;
        for (size_t position = 0; position < m_exemptions.size(); ++position) {
            const std::string& name = m_model.tensors[position]->name;
            const auto found = like.types.find(name);
            matchesAny = matchesAny || found != like.types.end();
            if (found != like.types.end() && m_exemptions[position] != Exemption::NoWeights) {
                if (decide(position, found->second, like.describe()))
                    m_followers.insert(position);
            } else if (m_exemptions[position] == Exemption::None && m_plan.rows[position].reason.isEmpty()) {
                absent.add(msg(m_recipe.preset ? "These tensors are not in %1, so the preset decides"
                                               : "These tensors are not in %1, and stay as they are",
                               like.source),
                           name);
            }
        }
        if (matchesAny)
            m_notices += absent.messages();
        else
            m_plan.errors << msg("%1 and %2 have no tensor name in common, so its types cannot be followed.",
                                 like.source, m_model.label());
    }

    /// Any other type would round the four bits that a converted folder was trained or calibrated for.
    bool isRepacked(size_t position) const {
        const TensorData& data = m_model.tensors[position]->data;
        return m_model.converted && hasWord("MXFP4 NVFP4", data.type->name) && !data.source->unencoded();
    }

    void chooseByPreset(const PresetMix& mix) {
        const Preset& preset = *m_recipe.preset;
        for (size_t position = 0; position < m_exemptions.size(); ++position) {
            if (m_exemptions[position] != Exemption::None) {
                decide(position, nullptr, exemptionText(m_exemptions[position]));
                continue;
            }
            if (!m_recipe.isPure && isRepacked(position) &&
                decide(position, nullptr, msg("kept: repacked without loss"))) {
                m_plan.rows[position].isDeparture = true;
                continue;
            }
            const Type type = m_recipe.isPure ? preset.type : mix.typeAt(position);
            const double gain = type->bitsPerWeight() - preset.type->bitsPerWeight();
            decide(position, type, msg(gain > 0 ? "preset: more bits" : gain < 0 ? "preset: fewer bits" : "preset"));
        }
    }

    bool isUnweighed(const Tensor& tensor) const {
        return lacksImportance(tensor.name, m_matrix ? m_matrix->byTensor.contains(tensor.name) : m_hasImportance);
    }

    /// Only another model's type gives way for lack of importance, since nobody asked for it by name.
    void fitType(QuantRow& row, bool followsAnother) {
        const TensorData& data = row.source->data;
        row.type = data.type;
        if (!row.wanted) {
            row.wanted = data.type;
            row.reason = row.reason.isEmpty() ? msg("kept") : row.reason;
            return;
        }
        const bool isThere = row.wanted == data.type || row.wanted == unrounded(data).type;
        const bool givesWay = followsAnother && isUnweighed(*row.source);
        const bool mustGiveWay = givesWay && row.wanted->needsImportance() && row.wanted != unrounded(data).type;
        row.type = isThere && !mustGiveWay ? row.wanted : usableType(row.wanted, Format::Gguf, data.shape, givesWay);
        row.isDeparture = row.isDeparture || row.isFallback();
        if (row.isFallback())
            m_tensorNotices.add(msg("%1 is used instead of %2, as %3", row.type->name, row.wanted->name,
                                    whyUnwritable(row.wanted, Format::Gguf, rowLength(data.shape), givesWay)),
                                row.source->name);
        // A pending encoding is made again, as its importance may have changed.
        if (row.type != data.type || data.source->unencoded())
            row.values = {data, data};
    }

    void requireImportance(const QuantRow& row) {
        const Preset* preset = m_recipe.preset;
        // The one mix that needs it for a type that otherwise does not.
        const bool isLeanQ2K = preset && preset->name == "Q2_K_S" && row.type == preset->type;
        if (!row.values || row.type == row.origin() || !(isLeanQ2K || row.type->needsImportance()) ||
            !isUnweighed(*row.source))
            return;
        const std::string_view asker = isLeanQ2K ? preset->name : row.type->name;
        m_errors.add(m_matrix
                         ? msg("%1 needs an importance matrix, and %2 has no entry for these tensors", asker,
                               fileNameOf(m_matrix->path))
                         : msg("These tensors cannot become %1, as %2", row.type->name, needsImportanceText(asker)),
                     row.source->name);
    }

    const Model& m_model;
    const QuantRecipe& m_recipe;
    bool m_hasImportance;
    const ImportanceMatrix* m_matrix;
    QuantPlan& m_plan;
    ModelFacts m_facts;
    std::vector<Identity> m_identities;
    std::vector<Exemption> m_exemptions;
    std::set<size_t> m_followers; ///< the rows that take the other model's type
    QStringList m_notices;
    GroupedMessages m_tensorNotices;
    GroupedMessages m_errors;
};

} // namespace

void chooseTypes(const Model& model, const QuantRecipe& recipe, bool hasImportance, QuantPlan& plan,
                 QStringList& notices, const ImportanceMatrix* matrix) {
    notices += Chooser(model, recipe, hasImportance, matrix, plan).run();
}

} // namespace ws
