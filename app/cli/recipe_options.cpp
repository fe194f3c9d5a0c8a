#include "app/cli/recipe_options.h"

#include "app/cli/disk_changes.h"
#include "app/cli/figures.h"
#include "app/cli/report_files.h"
#include "core/edit/pack/pack.h"

namespace ws::cli {
namespace {

std::vector<ErrorStats> sampleErrors(const QuantPlan& plan, Outcome& outcome) {
    std::vector<ErrorStats> errors;
    Console::analyse([&](const Job& job) {
        job.progress->total = plan.rows.size();
        for (const QuantRow& row : plan.rows) {
            const auto error = attempt([&] { return sampleError(row, {.stop = job.stop}); });
            job.throwIfStopped();
            errors.push_back(error.value_or(ErrorStats()));
            if (!error)
                outcome.errors << error.error().message();
            ++job.progress->done;
        }
    });
    return errors;
}

void printRows(const QuantPlan& plan, const std::vector<ErrorStats>& errors) {
    std::vector<QStringList> rows{
        {msg("Tensor"), msg("Shape"), msg("From"), msg("To"), msg("Size"), msg("Rel. RMSE"), msg("Why")}};
    for (size_t index = 0; index < plan.rows.size(); ++index) {
        const QuantRow& row = plan.rows[index];
        rows.push_back(
            {displayText(row.source->name), formatShape(row.source->data.shape),
             displayText(row.source->storedType()->name), displayText(row.type->name), formatBytes(row.bytes),
             row.values && !errors.empty() ? formatShare(errors[index].relativeRmse()) : QString(), row.explanation()});
    }
    Console::printTable(rows);
}

void printTotals(const QuantPlan& plan) {
    std::vector<QStringList> rows;
    for (const auto& [type, tally] : takeInventory(*plan.edit.result).types)
        rows.push_back(
            {displayText(type->name), counted(tally.tensors, "%1 tensor", "%1 tensors"), formatBytes(tally.bytes)});
    Console::printSection(msg("Types"), rows);
    Console::print(plan.describeSize());
}

void addPlanFields(JsonWriter& json, const QuantPlan& plan, const std::vector<ErrorStats>& errors) {
    json.key("tensors").beginArray();
    for (size_t index = 0; index < plan.rows.size(); ++index) {
        const QuantRow& row = plan.rows[index];
        json.beginObject().key("name").string(std::string_view(row.source->name));
        json.key("source_type").string(row.source->storedType()->name).key("type").string(row.type->name);
        json.key("bytes")
            .count(row.bytes)
            .key("reason")
            .string(row.reason)
            .key("importance")
            .boolean(row.hasImportance);
        if (row.isFallback())
            json.key("fallback_from").string(row.wanted->name);
        if (index < errors.size())
            addFigure(json, "relative_rmse", errors[index].relativeRmse());
        json.endObject();
    }
    json.endArray();
    if (!plan.edit.result)
        return;
    json.key("bytes_before").count(plan.before.bytes).key("bytes_after").count(plan.after.bytes);
    json.key("file_bytes_before").count(plan.filesBefore.total).key("file_bytes_after").count(plan.filesAfter.total);
    addFigure(json, "bits_per_weight", plan.after.bitsPerWeight());
    if (plan.searchGain)
        addFigure(json, "error_below_plain_rounding", *plan.searchGain);
    if (plan.label)
        json.key("file_type").string(plan.label->name);
    if (plan.projectorBytes > 0)
        json.key("mmproj_bytes").count(plan.projectorBytes);
}

/// Does all that can fail early, and returns the step that gives the recipe its name once the model is written.
std::function<void()> prepareRecipe(const QuantRecipe& recipe, const RecipeArguments& arguments) {
    if (arguments.savedRecipe.empty())
        return {};
    const QString path = absolutePath(QString::fromStdString(arguments.savedRecipe));
    if (!arguments.output.empty() && path == absolutePath(QString::fromStdString(arguments.output)))
        fail("The recipe and the result cannot both be %1.", path);
    // A slip of the flag must not cost a model.
    const auto holdsRecipe = [path] { return attempt([&] { return QuantRecipe::load(path); }).has_value(); };
    if (pathIsTaken(path) && !holdsRecipe())
        fail("%1 exists and is no recipe, so it is not replaced.", path);
    const std::shared_ptr<OutputFile> file = prepareSmallFile(path, recipe.textAt(path));
    return [=] { publishSmallFile(*file, path, holdsRecipe()); };
}

void refuseFlagsOfGguf(const RecipeArguments& arguments) {
    for (const auto& [isGiven, flag] : {std::pair{arguments.isPure, "--pure"},
                                        {!arguments.like.empty(), "--like"},
                                        {arguments.importance.has_value(), "--imatrix"},
                                        {arguments.fit.size.has_value(), "--fit"}}) {
        if (isGiven)
            fail("%1 is for a GGUF, and has no meaning with a scheme.", flag);
    }
}

QuantPlan afterFusions(const Edit& fused, QuantPlan plan) {
    plan.edit.notices = fused.notices + plan.edit.notices;
    if (!fused.summary.isEmpty() && !plan.edit.erasures.isEmpty())
        plan.edit.questions.push_back({Question::Kind::AlreadyQuantized,
                                       msg("These types round some or all of what is fused away again. Start from the "
                                           "16-bit model, or use cast, which widens the types. Go ahead?")});
    plan.edit.questions.insert(plan.edit.questions.begin(), fused.questions.begin(), fused.questions.end());
    return plan;
}

ExitCode deliverPlan(const Console& console, const QuantPlan& plan, const QuantRecipe& recipe,
                     const RecipeArguments& arguments, const std::function<void(JsonWriter&)>& addFields,
                     const QString& remark = {}) {
    Outcome outcome{.notices = plan.edit.notices, .questions = plan.edit.questions, .errors = plan.errors};
    QStringList folders{absolutePath(QString::fromStdString(arguments.output))};
    if (plan.edit.result && plan.edit.result->isFolder)
        folders << plan.edit.result->folder;
    const ReportFiles reports(arguments.reports, folders);
    std::ranges::copy(reports.questions(), std::back_inserter(outcome.questions));
    // A sample of a tensor on a server would download all of it.
    const auto errors = arguments.dryRun && plan.edit.result && !plan.edit.result->isRemote()
                            ? sampleErrors(plan, outcome)
                            : std::vector<ErrorStats>();
    if (!console.json && arguments.dryRun && plan.edit.result)
        printRows(plan, errors);
    if (!console.json && plan.edit.result)
        printTotals(plan);
    if (!console.json && !remark.isEmpty())
        Console::print(remark);
    const auto saveRecipe = outcome.errors.isEmpty() ? prepareRecipe(recipe, arguments) : nullptr;
    return console.deliver(
        plan.edit.result, arguments.output, arguments.dryRun, outcome,
        [&](JsonWriter& json) {
            addPlanFields(json, plan, errors);
            if (addFields)
                addFields(json);
        },
        [&](const ExportReport& report) {
            if (saveRecipe)
                saveRecipe();
            if (report.audit)
                reports.save({report.audit.get(), 1});
        });
}

} // namespace

void addRecipeOptions(CLI::App& command, RecipeArguments& arguments) {
    auto* preset =
        command.add_option("TYPE", arguments.preset, "A preset such as Q4_K_M, Q8_0, IQ4_XS or BF16, or keep");
    command.add_option("-o,--output", arguments.output, "The result, a .gguf file")->type_name("OUT");
    auto* pure = command.add_flag("--pure", arguments.isPure, "Give every matrix the preset's main type");
    addRepeated(command, "--tensor-type", arguments.rules, "REGEX=TYPE",
                "A type, or keep, for the names that match; the first rule wins");
    auto* like = command.add_option("--like", arguments.like, "Use the same types as that GGUF")->type_name("MODEL");
    command.add_option("--imatrix", arguments.importance, "An importance matrix, as GGUF or imatrix.dat")
        ->type_name("FILE");
    addFitOptions(command, arguments.fit)->excludes(preset, pure, like);
    command.add_flag("--towers", arguments.quantizesTowers, "Quantize vision and audio towers and projectors too");
    command.add_flag("--routers", arguments.quantizesRouters, "Quantize the experts' routers too");
    command.add_option("--recipe", arguments.recipe, "Start from a saved recipe")->type_name("FILE");
    command.add_option("--save-recipe", arguments.savedRecipe, "Save these choices as a recipe")->type_name("FILE");
    addFuseOption(command, arguments.fusions, "Fuse an adapter or a delta first, at this strength");
    addKeepingFlags(command, arguments.fusing);
    command.add_flag("--dry-run", arguments.dryRun, "Show each tensor's type and sampled error, and write no model");
}

QuantRecipe recipeOf(const RecipeArguments& arguments, Format format) {
    requireOutput(arguments.output, arguments.dryRun);
    if (format != Format::Gguf)
        refuseFlagsOfGguf(arguments);
    else if (formatOfPath(QString::fromStdString(arguments.output)).value_or(Format::Gguf) != Format::Gguf)
        fail("The result is a GGUF. End the output's name in .gguf.");
    QuantRecipe recipe{.scheme = format == Format::Gguf ? std::nullopt : std::optional<Type>(nullptr)};
    if (!arguments.recipe.empty())
        recipe = QuantRecipe::load(QString::fromStdString(arguments.recipe));
    if (recipe.format() != format)
        fail("The recipe is for a model in %1, and the result is in %2.", formatTitle(recipe.format()),
             formatTitle(format));
    if (!arguments.preset.empty() && recipe.scheme)
        recipe.scheme = parseTypeOrKeep(arguments.preset, format);
    else if (!arguments.preset.empty())
        recipe.preset = displayText(arguments.preset).toLower() == "keep" ? nullptr : &parsePreset(arguments.preset);
    std::vector<TypeRule> rules;
    rules.reserve(arguments.rules.size());
    for (const std::string& rule : arguments.rules)
        rules.push_back(TypeRule::parse(rule, format));
    recipe.rules.insert(recipe.rules.begin(), rules.begin(), rules.end());
    if (!arguments.like.empty())
        recipe.like = TypeDonor::of(*openShared(arguments.like));
    if (arguments.importance)
        recipe.importancePath = QString::fromStdString(*arguments.importance);
    if (arguments.importance && recipe.importancePath.isEmpty())
        fail("The path of the importance matrix is empty.");
    recipe.isPure = recipe.isPure || arguments.isPure;
    recipe.quantizesTowers = recipe.quantizesTowers || arguments.quantizesTowers;
    recipe.quantizesRouters = recipe.quantizesRouters || arguments.quantizesRouters;
    return recipe;
}

Edit withFusions(const ModelPtr& model, const QuantRecipe& recipe, const RecipeArguments& arguments) {
    if (arguments.fusions.empty())
        return {model};
    // The type that a tensor would keep matters only where the recipe leaves it alone.
    CastOptions options = arguments.fusing;
    options.measuresSurvival = (!recipe.preset && !recipe.scheme && !arguments.fit.size) || !recipe.rules.empty();
    const CastPlan plan =
        planFusions([&] { return CastPlan{.result = model}; }, arguments.fusions, options, arguments.dryRun);
    throwIfAny(plan.errors);
    Edit fused{plan.result, plan.summary, plan.notices, plan.questions};
    // A conversion names what is pending by itself.
    if (model->format == Format::Gguf || recipe.scheme)
        fused.notices.prepend(msg("Before quantizing: %1.", plan.summary));
    if (!plan.advice.isEmpty())
        fused.notices << plan.advice;
    return fused;
}

ExitCode planAndDeliver(const Console& console, const FitSubject& subject, const Edit& fused, const QuantRecipe& recipe,
                        const RecipeArguments& arguments, const std::function<void(JsonWriter&)>& addFields) {
    const auto importance = recipe.importancePath.isEmpty() ? nullptr : ImportanceMatrix::read(recipe.importancePath);
    if (!arguments.fit.size) {
        QuantPlan plan = afterFusions(fused, subject.plan(recipe, importance.get()));
        if (recipe.like && recipe.preset && !arguments.preset.empty() && arguments.like.empty())
            plan.edit.notices << msg("The recipe holds the types of %1, so %2 decides only for tensors that it lacks.",
                                     recipe.like->source, recipe.preset->name);
        return deliverPlan(console, plan, recipe, arguments, addFields);
    }
    const Fitted fitted = fitToSize(console, subject, recipe, importance, arguments.fit, arguments.output);
    QuantPlan plan = afterFusions(fused, fitted.fit.plan);
    if (!arguments.savedRecipe.empty() && !importance)
        plan.edit.notices << msg(
            "The recipe holds the types, and not the importance matrix that was calibrated for them. "
            "To use it, make one with the calibrate command.");
    const auto addAll = [&](JsonWriter& json) {
        addFitFields(json, fitted);
        if (addFields)
            addFields(json);
    };
    return deliverPlan(console, plan, fitted.fit.recipe, arguments, addAll,
                       plan.edit.result ? fitted.fit.describe() : QString());
}

ExitCode packAndDeliver(const Console& console, const Edit& fused, const QuantRecipe& recipe,
                        const RecipeArguments& arguments) {
    return deliverPlan(console, afterFusions(fused, planPacking(*fused.result, recipe)), recipe, arguments, {});
}

} // namespace ws::cli
