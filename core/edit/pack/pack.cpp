#include "core/edit/pack/pack.h"

#include "core/edit/checkpoint/comfy_header.h"
#include "core/edit/encode/replace_weights.h"
#include "core/edit/encode/survival.h"
#include "core/edit/history.h"
#include "core/edit/pack/loader_limits.h"
#include "core/edit/pack/packing_error.h"
#include "core/edit/pack/scheme_chooser.h"
#include "core/edit/tensor_edits.h"
#include "core/formats/packed/packer.h"
#include "core/formats/packed/quant_config.h"
#include "core/model/arithmetic.h"

#include <cmath>

namespace ws {
namespace {

std::optional<double> searchGainOf(const QuantPlan& plan) {
    constexpr size_t mostRows = 16;
    std::vector<const QuantRow*> rows;
    for (const QuantRow& row : plan.rows) {
        if (row.coding && !row.coding->hasOneScale())
            rows.push_back(&row);
    }
    double searched = 0;
    double plain = 0;
    const size_t count = std::min(mostRows, rows.size());
    for (size_t index = 0; index < count; ++index) {
        const QuantRow& row = *rows[index * rows.size() / count];
        if (!row.values || !row.coding)
            continue;
        // Each sample stands for its whole tensor.
        const auto squaresWith = [&](scaled::Effort effort) {
            const double rmse = samplePacking(row.source->name, row.values->before, *row.coding, effort).rmse();
            return rmse * rmse * static_cast<double>(row.source->data.elements());
        };
        searched += squaresWith(scaled::Effort::Search);
        plain += squaresWith(scaled::Effort::Plain);
    }
    return plain > 0 ? std::optional(1 - std::sqrt(searched / plain)) : std::nullopt;
}

/// A change to weights that were packed once is rounded back onto their old grid.
QStringList erasedChangesOf(const QuantPlan& plan) {
    SampleBudget whole(plan.rows.size());
    SurvivalNotices notices;
    for (const QuantRow& row : plan.rows) {
        const auto& before = row.source->beforeBlend;
        if (!row.values || !row.coding || !before || before->shape != row.values->before.shape ||
            before->type != types::f32)
            continue;
        SampleBudget budget = whole.forBlocksOf(*row.coding, before->shape);
        const std::optional<Survival> survival =
            ChangeSample({{*before, row.values->before}}, nullptr, TensorScale::LeftOut, budget)
                .survivalBetween({{*before, row.values->after}});
        whole.forSearching = budget.forSearching;
        if (survival && survival->isSurelyErased())
            notices.addErased(row.source->name, row.type, survival->share);
    }
    return notices.messages();
}

class PackingPlanner {
public:
    PackingPlanner(const Model& model, const QuantRecipe& recipe)
        : m_original(model),
          m_recipe(recipe),
          m_isForComfy(runtimeFor(model) == Runtime::ComfyUi),
          m_source(m_isForComfy ? networkOf(model, m_notices) : model),
          m_workingType(workingTypeOf(model)),
          m_identities(identifyAll(m_source, factsOf(m_source))),
          m_stacks(m_source, m_identities) {}

    QuantPlan run() {
        choose();
        const Result<void> outcome = attempt([&] {
            throwIfAny(m_plan.errors);
            m_plan.edit = makeEdit(m_source, [&](Draft& draft) { pack(draft); });
            sumUp();
        });
        throwIfJobStopped();
        if (!outcome) {
            m_plan.errors = outcome.error().message().split('\n');
            m_plan.edit = {.notices = m_notices};
        }
        for (QuantRow& row : m_plan.rows) {
            row.type = row.type ? row.type : keptTypeOf(*row.source);
            row.wanted = row.wanted ? row.wanted : row.type;
            if (!outcome)
                row.values.reset();
        }
        return std::move(m_plan);
    }

private:
    Type keptTypeOf(const Tensor& tensor) const {
        const Type plain = tensor.packing ? unrounded(tensor.data).type : tensor.data.type;
        return tensor.packing && plain == types::f32 ? m_workingType : plain;
    }

    void choose() {
        for (size_t position = 0; position < m_identities.size(); ++position) {
            const TensorPtr& tensor = m_source.tensors[position];
            m_plan.rows.push_back(
                {.source = tensor, .identity = m_identities[position], .bytes = tensor->storedSize()});
            m_plan.before.add(*tensor);
        }
        m_notices += m_isForComfy
                         ? chooseSchemes(m_source, m_recipe, diffusionGuards(m_source), {}, m_stacks, m_plan)
                         : chooseSchemes(m_source, m_recipe, languageModelGuards(m_source, m_identities, m_stacks),
                                         unitsOf(m_source), m_stacks, m_plan);
        const auto other = std::ranges::find_if(
            m_plan.rows, [](const QuantRow& row) { return row.wanted && row.wanted->name != "FP8"; });
        if (m_isForComfy && other != m_plan.rows.end()) {
            m_notices.clear();
            m_plan.errors << msg("%1 %2 For ComfyUI, Weightsmith writes FP8, and not %3.", m_original.label(),
                                 m_original.isFolder && (m_original.config || !m_original.components().empty())
                                     ? msg("is a diffusion model.")
                                     : msg("has no config.json, so it is taken for a diffusion model."),
                                 other->wanted->name);
        } else if (m_plan.errors.isEmpty() && std::ranges::none_of(m_plan.rows, &QuantRow::type)) {
            m_plan.errors << msg("No matrix of %1 would be packed: each is kept, or does not fit its scheme.",
                                 m_source.label());
        }
    }

    WantedPacking packingFor(Type scheme) const {
        if (m_isForComfy)
            return {{Coding::Codes::Fp8, Coding::all, Coding::all, types::f32}, WantedPacking::Style::ComfyUi};
        return {packSchemeOf(scheme).codingFor(m_workingType), WantedPacking::Style::CompressedTensors};
    }

    void pack(Draft& draft) {
        draft.notices = m_notices;
        std::vector<bool> isPacked;
        std::vector<PackedChoice> choices;
        HistoryEntry history{.operation = "quantize", .source = m_source.label()};
        for (const QuantRow& row : m_plan.rows) {
            isPacked.push_back(row.type != nullptr);
            choices.push_back({row.source, row.identity, row.type});
            if (row.type)
                history.types.insert(row.type->name);
        }
        askAboutQuantized(draft);
        unpackAll(draft, isPacked);
        // Packing again starts from the values before the first time, with whatever has been done to them since.
        const ModelPtr source = m_source.packed && m_source.pendingOperation == "quantize"
                                    ? m_source.packed->source
                                    : std::make_shared<const Model>(m_source.packed ? draft.model : m_source);
        replaceWeights(draft, takeStacksApart(draft));
        appendHistory(draft.model, history);
        if (m_isForComfy)
            writeComfyHeader(draft.model);
        else
            writePackedConfig(draft.model, choices);
        m_plan.warnings = m_isForComfy ? comfyWarnings(m_source) : loaderWarnings(m_source, choices, m_stacks);
        draft.notices = m_plan.warnings + draft.notices;
        draft.model.packed = std::make_shared<PendingPacking>(PendingPacking{source, m_plan.warnings});
        draft.model.pendingOperation = "quantize";
        const Type scheme = m_recipe.scheme.value_or(nullptr);
        draft.steps << (scheme ? msg("quantize to %1", scheme->name) : msg("quantize by rules"));
    }

    void askAboutQuantized(Draft& draft) const {
        QStringList names;
        for (const QuantRow& row : m_plan.rows) {
            if (row.type &&
                isQuantized(row.source->awaitsPacking() ? unrounded(row.source->data).type : row.source->storedType()))
                names << displayText(row.source->name);
        }
        if (!names.isEmpty())
            draft.questions.push_back({Question::Kind::AlreadyQuantized,
                                       msg("Weights that change are quantized already (%1). The new error adds to the "
                                           "old, so the F16 or BF16 model is a better start. Quantize again?",
                                           formatList(names, 2))});
    }

    /// Gives the weights to pack, and notes where each row's tensors are in the result.
    std::vector<NewWeight> takeStacksApart(Draft& draft) {
        std::vector<TensorPtr> tensors;
        std::vector<NewWeight> weights;
        for (size_t position = 0; position < m_plan.rows.size(); ++position) {
            const Type scheme = m_plan.rows[position].type;
            const bool comesApart = (scheme || m_stacks.loadOnlyApart()) && m_stacks.has(position);
            draft.isNamedForAnotherLoader = draft.isNamedForAnotherLoader || comesApart;
            m_firstOfRow.push_back(tensors.size());
            for (const TensorPtr& tensor :
                 comesApart ? m_stacks.piecesOf(position) : std::vector{draft.model.tensors[position]}) {
                if (scheme)
                    weights.push_back({.name = tensor->name,
                                       .position = tensors.size(),
                                       .encoded = {.data = tensor->data, .packing = packingFor(scheme)},
                                       .change = msg("packed as %1", scheme->name),
                                       .beforeBlend = tensor->beforeBlend});
                const Type keptType = draft.model.tensors[position]->data.type;
                tensors.push_back(comesApart && !scheme
                                      ? withData(*tensor, encoded(tensor->data, keptType), msg("taken apart"))
                                      : tensor);
            }
        }
        m_firstOfRow.push_back(tensors.size());
        if (draft.isNamedForAnotherLoader)
            draft.notices << msg("The stacked experts are written one by one, which is how loaders take them here.");
        draft.model.tensors = std::move(tensors);
        return weights;
    }

    void sumUp() {
        const Model& result = *m_plan.edit.result;
        for (size_t position = 0; position < m_plan.rows.size(); ++position) {
            QuantRow& row = m_plan.rows[position];
            row.bytes = 0;
            for (size_t at = m_firstOfRow[position]; at < m_firstOfRow[position + 1]; ++at) {
                m_plan.after.add(*result.tensors[at]);
                row.bytes += result.tensors[at]->storedSize();
            }
            if (const Tensor& first = *result.tensors[m_firstOfRow[position]]; first.packing) {
                row.values = {unrounded(first.data), first.data};
                row.coding = first.packing->coding;
            }
        }
        m_plan.filesBefore = fileSizesOf(m_original);
        m_plan.filesAfter = fileSizesOf(result);
        // A sample of a tensor on a server would download all of it.
        if (result.isRemote())
            return;
        m_plan.searchGain = searchGainOf(m_plan);
        if (quantConfigOf(m_source)) {
            m_plan.edit.erasures = erasedChangesOf(m_plan);
            m_plan.edit.notices += m_plan.edit.erasures;
        }
    }

    const Model& m_original;
    const QuantRecipe& m_recipe;
    bool m_isForComfy;
    QStringList m_notices;
    Model m_source;
    Type m_workingType;
    std::vector<Identity> m_identities;
    ExpertStacks m_stacks;
    QuantPlan m_plan;
    std::vector<size_t> m_firstOfRow; ///< in the result's tensors, and then their number
};

} // namespace

QuantPlan planPacking(const Model& model, const QuantRecipe& recipe) {
    if (const QString refusal = whyNotPackable(model); !refusal.isEmpty())
        return {.errors = {refusal}};
    return PackingPlanner(model, recipe).run();
}

} // namespace ws
