#include "core/fit/preset_trials.h"

#include "core/edit/quantize/type_chooser.h"
#include "core/fit/fitter.h"
#include "core/fit/probe_file.h"
#include "core/runner/runnable.h"

namespace ws {
namespace {

std::shared_ptr<const ImportanceMatrix> matrixForPresets(const Model& model, const LlamaChoice& llama, const Job& job) {
    if (auto cached = ProbeFile(model, {}).probes().importance)
        return cached;
    return std::make_shared<ImportanceMatrix>(calibrate(std::make_shared<Model>(model), {}, llama, job).matrix);
}

} // namespace

std::vector<PresetOutlook> presetOutlooks(const Model& model, QuantRecipe recipe, bool hasImportance,
                                          const QuantPlan& plan) {
    uint64_t rest = plan.outputBytes();
    for (const QuantRow& row : plan.rows)
        rest -= row.bytes;
    recipe.like = nullptr;
    std::vector<PresetOutlook> outlooks;
    for (const Preset& preset : presets()) {
        recipe.preset = &preset;
        QuantPlan chosen;
        QStringList notices;
        // Such a preset is only ever made with a matrix, which changes its mix.
        chooseTypes(model, recipe, hasImportance || preset.needsImportance(), chosen, notices);
        outlooks.push_back({&preset, rest, std::move(chosen.rows)});
        for (const QuantRow& row : outlooks.back().rows)
            outlooks.back().bytes +=
                row.values ? storedBytes(row.type, row.source->data.elements()) : row.source->storedSize();
    }
    return outlooks;
}

void measurePresets(const Contender& reference, uint64_t mostBytes, const QualityRequest& request, const Job& job,
                    const std::function<void(QualityPtr)>& deliver) {
    const JobScope scope(job);
    const ModelPtr model = runnableForm(reference.model).result;
    findLlamaTool(request.llama.path, LlamaTool::Perplexity);
    const auto importance = matrixForPresets(*model, request.llama, job);
    std::multimap<uint64_t, Contender, std::greater<>> bySize;
    std::map<std::vector<Type>, Contender*> byTypes;
    for (const Preset& preset : presets()) {
        if (!preset.type->isBlock())
            continue;
        const QuantPlan plan = planQuantization(*model, {.preset = &preset}, importance.get());
        // No matrix has entries for the layers that predict further tokens, so some presets cannot be made at all.
        if (plan.edit.result ? plan.filesAfter.total > mostBytes : preset.needsImportance())
            continue;
        if (!plan.edit.result)
            fail("The preset %1 cannot be tried. %2", preset.name, plan.errors.join(' '));
        std::vector<Type> types;
        std::ranges::transform(plan.rows, std::back_inserter(types), &QuantRow::type);
        // Where rows fit no K or IQ type, several presets fall back to the same file.
        Contender*& same = byTypes[types];
        if (same)
            same->label += " = " + displayText(preset.name);
        else
            same =
                &bySize.emplace(plan.filesAfter.total, Contender{plan.edit.result, displayText(preset.name)})->second;
    }
    if (bySize.empty())
        fail("No preset is as small as %1.", formatDecimalBytes(mostBytes));
    std::vector<Contender> contenders;
    std::ranges::copy(bySize | std::views::values, std::back_inserter(contenders));
    measureQuality(contenders, reference, request, job, deliver);
}

} // namespace ws
