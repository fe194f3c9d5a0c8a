#include "core/edit/pack/scheme_chooser.h"

#include "core/base/grouped_messages.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/pack/pack_schemes.h"
#include "core/naming/fused_modules.h"
#include "core/naming/paths.h"

namespace ws {
namespace {

class SchemeChooser {
public:
    SchemeChooser(const Model& model, const QuantRecipe& recipe, const std::vector<Guard>& guards,
                  const ExpertStacks& stacks, QuantPlan& plan)
        : m_model(model),
          m_recipe(recipe),
          m_guards(guards),
          m_stacks(stacks),
          m_plan(plan),
          m_ranks(guards.size(), undecided) {
        for (const Guard& guard : guards) {
            const bool isLifted = (guard.exemption == Exemption::Tower && recipe.quantizesTowers) ||
                                  (guard.exemption == Exemption::Router && recipe.quantizesRouters);
            m_exemptions.push_back(isLifted ? Exemption::None : guard.exemption);
        }
    }

    QStringList run(const std::vector<std::vector<size_t>>& units) {
        chooseByName();
        for (const TypeRule& rule : m_recipe.rules)
            m_plan.ruleMatches.push_back(chooseByRule(rule));
        chooseTheRest();
        std::vector<bool> isInUnit(m_guards.size());
        for (const std::vector<size_t>& unit : units) {
            agree(unit);
            fit(unit);
            for (const size_t position : unit)
                isInUnit[position] = true;
        }
        for (size_t position = 0; position < isInUnit.size(); ++position) {
            if (!isInUnit[position])
                fit({position});
        }
        m_plan.errors += m_errors.messages();
        return m_notices + m_tensorNotices.messages();
    }

private:
    // Choices count in the order in which they are made: by hand, by each rule, by a guard, by the scheme.
    static constexpr size_t undecided = std::numeric_limits<size_t>::max();
    static constexpr size_t ofScheme = undecided - 1;
    static constexpr size_t ofGuard = undecided - 2;

    const std::string& nameAt(size_t position) const { return m_model.tensors[position]->name; }

    bool decide(size_t position, Type scheme, const QString& reason, size_t rank) {
        if (m_ranks[position] != undecided)
            return false;
        m_ranks[position] = rank;
        m_plan.rows[position].type = scheme;
        m_plan.rows[position].reason = reason;
        return true;
    }

    void chooseByName() {
        for (const auto& [position, type] : chosenByHand(m_recipe, m_model, m_exemptions, m_errors))
            decide(position, type, msg("chosen by hand"), 0);
    }

    size_t chooseByRule(const TypeRule& rule) {
        const std::vector<Exemption> none(m_exemptions.size(), Exemption::None);
        const Result<RuleReach> matched = attempt([&] { return reachOf(rule, m_model, none); });
        const Result<RuleReach> reach =
            rule.type ? attempt([&] { return reachOf(rule, m_model, m_exemptions); }) : matched;
        if (!reach) {
            m_plan.errors << (matched
                                  ? msg("The rule \"%1\" matches only tensors that cannot be packed, such as %2 (%3).",
                                        rule.pattern, nameAt(matched->taken.front()),
                                        m_guards[matched->taken.front()].reason)
                                  : reach.error().message());
            return 0;
        }
        size_t decided = 0;
        for (const size_t position : reach->taken)
            decided += decide(position, rule.type, msg("rule %1", rule.pattern), 1 + m_plan.ruleMatches.size()) ? 1 : 0;
        for (const size_t position : reach->passedOver) {
            if (m_ranks[position] == undecided)
                m_tensorNotices.add(passedOverNotice(rule), nameAt(position));
        }
        if (decided == 0)
            m_notices << idleRuleNotice(rule);
        return decided;
    }

    void chooseTheRest() {
        const Type scheme = m_recipe.scheme.value_or(nullptr);
        for (size_t position = 0; position < m_guards.size(); ++position) {
            const Guard& guard = m_guards[position];
            m_plan.rows[position].canChange = guard.exemption != Exemption::NoWeights;
            if (m_exemptions[position] == Exemption::None)
                decide(position, scheme, msg(scheme ? "scheme" : "kept"), ofScheme);
            else if (decide(position, nullptr, guard.reason, ofGuard) && scheme && !guard.notice.isEmpty())
                m_tensorNotices.add(guard.notice, nameAt(position));
        }
    }

    void agree(const std::vector<size_t>& unit) {
        const size_t leader = std::ranges::min(
            unit, {}, [&](size_t position) { return std::pair(m_plan.rows[position].canChange, m_ranks[position]); });
        const Type scheme = m_plan.rows[leader].type;
        for (const size_t position : unit) {
            QuantRow& row = m_plan.rows[position];
            if (row.type == scheme)
                continue;
            row.type = scheme;
            row.reason = msg("as %1, which it is joined with", lastStepOf(moduleOfWeight(nameAt(leader))));
            m_tensorNotices.add(
                scheme ? msg("vLLM takes weights that it joins in one scheme, so these become %1 too", scheme->name)
                       : msg("vLLM takes weights that it joins in one scheme, so these are kept too"),
                nameAt(position));
        }
    }

    void fit(const std::vector<size_t>& unit) {
        const Type scheme = m_plan.rows[unit.front()].type;
        QString misfit;
        for (const size_t position : scheme ? std::span(unit) : std::span<const size_t>()) {
            const bool isStack = m_stacks.has(position);
            const Shape shape = isStack ? m_stacks.pieceShape(position) : m_model.tensors[position]->data.shape;
            if (misfit.isEmpty())
                misfit = packSchemeOf(scheme).whyUnfit(shape, unit.size() > 1);
        }
        for (const size_t position : unit) {
            QuantRow& row = m_plan.rows[position];
            row.wanted = scheme;
            if (misfit.isEmpty())
                continue;
            row.type = nullptr;
            m_tensorNotices.add(msg("These stay as they are, as %1", misfit), nameAt(position));
        }
    }

    const Model& m_model;
    const QuantRecipe& m_recipe;
    const std::vector<Guard>& m_guards;
    const ExpertStacks& m_stacks;
    QuantPlan& m_plan;
    std::vector<size_t> m_ranks;
    std::vector<Exemption> m_exemptions;
    QStringList m_notices;
    GroupedMessages m_tensorNotices;
    GroupedMessages m_errors;
};

} // namespace

QStringList chooseSchemes(const Model& model, const QuantRecipe& recipe, const std::vector<Guard>& guards,
                          const std::vector<std::vector<size_t>>& units, const ExpertStacks& stacks, QuantPlan& plan) {
    return SchemeChooser(model, recipe, guards, stacks, plan).run(units);
}

std::vector<std::vector<size_t>> unitsOf(const Model& model) {
    std::map<std::string_view, std::vector<size_t>> experts;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const Tensor& tensor = *model.tensors[position];
        const bool isWeight = tensor.data.shape.size() >= (tensor.name.ends_with(".weight") ? 2U : 3U);
        if (const std::string_view holder = expertsHolderOf(tensor.name); isWeight && !holder.empty())
            experts[holder].push_back(position);
    }
    std::vector<std::vector<size_t>> units = fusedSetsOf(model.tensors, Fusion::Possible);
    std::erase_if(units, [&](const std::vector<size_t>& set) {
        return !expertsHolderOf(model.tensors[set.front()]->name).empty();
    });
    std::ranges::move(experts | std::views::values, std::back_inserter(units));
    return units;
}

std::string_view expertsHolderOf(std::string_view name) {
    const std::string_view module = loadedModuleOf(name);
    return lastStepOf(module) == "experts" ? module : std::string_view();
}

} // namespace ws
