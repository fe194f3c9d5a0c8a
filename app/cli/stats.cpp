#include "app/cli/commands.h"
#include "app/cli/figures.h"
#include "core/analysis/type_trials.h"
#include "core/base/grouped_messages.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/tensors/selection.h"

namespace ws::cli {
namespace {

struct StatsArguments {
    std::string model;
    std::vector<std::string> tensors;
    std::vector<std::string> types;
};

struct Trial {
    Type type = nullptr;
    std::optional<uint64_t> bytes;
    ErrorStats error;
    QString note;
};

struct StatsRow {
    TensorPtr tensor;
    std::optional<ValueStats> stats;
    std::vector<Trial> trials;
    QString note;
};

/// The types that were named; nothing stands for `all`.
std::optional<std::vector<Type>> parseTypes(const std::vector<std::string>& names) {
    std::vector<Type> parsed;
    for (const std::string& name : names) {
        if (name == "all")
            return std::nullopt;
        const Type type = parseType(name);
        if (!type->encode)
            throw Error(whyUnwritable(type, type->inGguf() ? Format::Gguf : Format::Safetensors, 0) + '.');
        if (!std::ranges::count(parsed, type))
            parsed.push_back(type);
    }
    return parsed;
}

QString whyNotTried(const Tensor& stored, Type type) {
    if (!stored.storedType()->holdsWeights())
        return msg("%1 values are not weights", stored.storedType()->name);
    if (type == stored.storedType() && isQuantized(type))
        return msg("it is %1 already, and its own error needs a reference", type->name);
    return whyUnwritable(type, Format::Gguf, rowLength(stored.data.shape));
}

std::vector<Trial> trialsOf(const Tensor& stored, const TensorData& values, const std::vector<Type>& types,
                            TensorScale scale, const Job& job) {
    std::vector<Trial> trials;
    std::vector<Type> tried;
    for (const Type type : types) {
        trials.push_back({.type = type, .note = whyNotTried(stored, type)});
        if (trials.back().note.isEmpty())
            tried.push_back(type);
        else if (type == stored.storedType())
            trials.back().bytes = stored.storedSize();
    }
    if (tried.empty()) {
        job.progress->done += types.empty() ? 0 : values.elements();
        return trials;
    }
    for (const TypeTrial& result : tryTypes(values, tried, Extent::Whole, Detail::Figures, job, scale))
        *std::ranges::find(trials, result.type, &Trial::type) = {result.type, result.bytes, result.error,
                                                                 result.whyNoFigures()};
    return trials;
}

void measure(const Model& model, std::vector<StatsRow>& rows, const std::optional<std::vector<Type>>& types,
             const Job& job) {
    const gguf::ScaleRules scales(model);
    for (const StatsRow& row : rows)
        job.progress->total += row.tensor->data.elements() * (types && types->empty() ? 1 : 2);
    for (StatsRow& row : rows) {
        const auto values = attempt([&] { return row.tensor->readableValues(); });
        if (!values) {
            row.note = values.error().message();
            continue;
        }
        row.stats = measureValues(*values, Extent::Whole, job);
        row.stats->histogram = {};
        row.trials = trialsOf(*row.tensor, *values, types ? *types : typesToTry(values->shape),
                              tensorScaleFor(scales, row.tensor->name), job);
    }
    model.verifyUnchanged();
}

QStringList noticesOf(const std::vector<StatsRow>& rows) {
    GroupedMessages notices;
    for (const StatsRow& row : rows) {
        if (!row.stats)
            notices.add(msg("These tensors are not measured, as %1", row.note), row.tensor->name);
        else if (!row.trials.empty() && isQuantized(row.tensor->storedType()))
            notices.add(msg("A quantized file cannot reveal its own error, so compare it with a reference for that. "
                            "The figures here are what encoding it again would add"),
                        row.tensor->name);
    }
    return notices.messages();
}

void addRow(JsonWriter& json, const StatsRow& row) {
    const ValueStats stats = row.stats.value_or(ValueStats());
    json.beginObject().key("name").string(std::string_view(row.tensor->name));
    json.key("type").string(row.tensor->storedType()->name).key("shape").counts(row.tensor->data.shape);
    for (const auto& [key, figure] :
         {std::pair{"min", stats.minimum}, {"max", stats.maximum}, {"mean", stats.mean}, {"std", stats.deviation()}})
        addFigure(json, key, figure);
    for (const auto& [key, count] : {std::pair{"zeros", stats.zeros}, {"nan", stats.nans}, {"inf", stats.infinities}})
        json.key(key).raw(row.stats ? std::to_string(count) : "null");
    json.key("as").beginObject();
    for (const Trial& trial : row.trials) {
        json.key(trial.type->name).beginObject().key("bytes").raw(trial.bytes ? std::to_string(*trial.bytes) : "null");
        addErrorFields(json, trial.error);
        if (!trial.note.isEmpty())
            json.key("note").string(trial.note);
        json.endObject();
    }
    json.endObject();
    if (!row.stats)
        json.key("note").string(row.note);
    json.endObject();
}

void printText(const std::vector<StatsRow>& rows) {
    std::vector<QStringList> values{{msg("Tensor"), msg("Type"), msg("Minimum"), msg("Maximum"), msg("Mean"),
                                     msg("Deviation"), msg("Zeros"), msg("NaN"), msg("Infinite")}};
    std::vector<QStringList> errors{QStringList{msg("Tensor"), msg("As"), msg("Size")} + errorTitles()};
    for (const StatsRow& row : rows) {
        const QString name = displayText(row.tensor->name);
        values.push_back({name, displayText(row.tensor->storedType()->name)});
        if (const auto& stats = row.stats) {
            values.back() += {formatFigure(stats->minimum),     formatFigure(stats->maximum), formatFigure(stats->mean),
                              formatFigure(stats->deviation()), formatCount(stats->zeros),    formatCount(stats->nans),
                              formatCount(stats->infinities)};
        }
        for (const Trial& trial : row.trials) {
            errors.push_back(
                QStringList{name, displayText(trial.type->name), trial.bytes ? formatBytes(*trial.bytes) : "–"} +
                (trial.note.isEmpty() ? errorCells(trial.error) : QStringList{trial.note}));
        }
    }
    Console::printSection(msg("Values"), values);
    if (errors.size() > 1)
        Console::printSection(msg("Error if stored as another type"), errors);
}

ExitCode runStats(const Console& console, const StatsArguments& arguments) {
    const auto types = parseTypes(arguments.types);
    Model model = *formNamedBy(openShared(arguments.model), arguments.tensors);
    std::vector<StatsRow> rows;
    for (const size_t position : selectTensors(model, arguments.tensors))
        rows.push_back({model.tensors[position]});
    for (const TensorPtr& tensor : arguments.tensors.empty() ? model.tensors : std::vector<TensorPtr>()) {
        rows.push_back({tensor});
        for (const TensorPtr& side : tensor->packing ? std::vector<TensorPtr>() : tensor->parts())
            rows.push_back({side});
    }

    Console::analyse([&](const Job& job) { measure(model, rows, types, job); });
    if (!rows.empty() && std::ranges::none_of(rows, [](const StatsRow& row) { return row.stats.has_value(); }))
        fail("%1 cannot be measured, as %2.", rows.front().tensor->name, rows.front().note);
    const Outcome outcome{.notices = noticesOf(rows) + model.damageNotices()};
    if (!console.json)
        printText(rows);
    Console::printNotices(outcome.notices);
    return console.finish(outcome, [&](JsonWriter& json) {
        json.key("tensors").beginArray();
        for (const StatsRow& row : rows)
            addRow(json, row);
        json.endArray();
    });
}

} // namespace

void declareStats(CommandLine& line) {
    auto [stats, arguments] =
        line.add("stats", "Measure tensors' values, and the error that other types would give them", &runStats);
    stats.add_option("MODEL", arguments.model, modelHelp)->required();
    addPatterns(stats, "--tensor", arguments.tensors, "What to measure");
    stats.add_option("--as", arguments.types, "A type to try, such as Q4_K, or all that fit; repeat it or use commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("TYPE");
}

} // namespace ws::cli
