#include "app/cli/commands.h"
#include "app/cli/disk_changes.h"
#include "app/cli/figures.h"
#include "app/cli/llama_options.h"
#include "core/quality/quality_text.h"

namespace ws::cli {
namespace {

struct MeasureArguments {
    std::vector<std::string> models;
    std::string reference;
    std::string markdown;
    uint64_t tokens = QualityRequest::usualTokens;
    LlamaArguments llama;
};

void printQuality(const Quality& quality) {
    Console::print(msg("%1 against %2", quality.label, quality.referenceLabel));
    Console::print(msg("%1. %2\n", qualityHeadline(quality), explainQuality(quality)));
    Console::printTable({{msg("KL divergence"), describeDivergence(quality.divergence)},
                         {msg("Same top token"), formatShare(quality.divergence.sameTop)},
                         {msg("Perplexity"), msg("%1, and %2 for the reference", formatFigure(quality.perplexity),
                                                 formatFigure(quality.referencePerplexity))},
                         {msg("Size"), msg("%1, and %2 for the reference", formatDecimalBytes(quality.bytes),
                                           formatDecimalBytes(quality.referenceBytes))},
                         {msg("Measured on"), describeReading(quality)}});
    const auto printShifts = [&](const QString& title, const std::vector<TokenShift>& shifts) {
        std::vector<QStringList> rows;
        for (const TokenShift& shift : shifts | std::views::take(5))
            rows.push_back({quotedToken(quality, shift.token), describeShift(shift)});
        Console::printSection(title, rows);
    };
    printShifts(msg("Tokens that gained the most probability"), quality.divergence.gained);
    printShifts(msg("Tokens that lost the most"), quality.divergence.lost);
}

void printRanking(std::vector<QualityPtr> results) {
    std::ranges::stable_sort(results, std::greater(), &Quality::bytes);
    Console::print(msg("Against %1, on %2", results.front()->referenceLabel, describeReading(*results.front())));
    std::vector<QStringList> rows{
        {msg("Model"), msg("Size"), msg("KL divergence"), msg("Same top"), msg("Perplexity"), {}}};
    for (const QualityPtr& result : results)
        rows.push_back({result->label, formatDecimalBytes(result->bytes), describeDivergence(result->divergence),
                        formatShare(result->divergence.sameTop), formatFigure(result->perplexity),
                        qualityHeadline(*result)});
    Console::printTable(rows);
}

void addQualityFields(JsonWriter& json, const Quality& quality) {
    json.key("model").string(quality.label).key("bytes").count(quality.bytes);
    addFigure(json, "kl_divergence", quality.divergence.mean);
    addFigure(json, "kl_divergence_error", quality.divergence.standardError);
    json.key("kl_divergence_is_lower_bound").boolean(quality.divergence.isLowerBound);
    addFigure(json, "same_top", quality.divergence.sameTop);
    addFigure(json, "perplexity", quality.perplexity);
    for (const auto& [key, shifts] :
         {std::pair{"gained", &quality.divergence.gained}, {"lost", &quality.divergence.lost}}) {
        json.key(key).beginArray();
        for (const TokenShift& shift : *shifts) {
            json.beginObject()
                .key("id")
                .count(shift.token)
                .key("text")
                .string(std::string_view(quality.spellings.at(shift.token)));
            json.key("reference_probability").number(shift.before).key("probability").number(shift.after).endObject();
        }
        json.endArray();
    }
}

/// Refuses before the long work what would fail after it.
QString markdownPathOf(const MeasureArguments& arguments) {
    if (arguments.markdown.empty())
        return {};
    QString path = absolutePath(QString::fromStdString(arguments.markdown));
    // It is a section for a model card, and must not take the place of one.
    if (pathIsTaken(path))
        fail("%1 exists, and is not replaced. Name a new file.", path);
    verifyWritable(QFileInfo(path).path(), 0);
    return path;
}

ExitCode runMeasure(const Console& console, const MeasureArguments& arguments) {
    const QualityRequest request{arguments.llama.choice(console), arguments.llama.textPath(), arguments.tokens};
    const QString markdown = markdownPathOf(arguments);
    std::vector<Contender> models;
    models.reserve(arguments.models.size());
    for (const std::string& path : arguments.models)
        models.push_back(Contender::of(openShared(path)));
    std::map<QString, int> uses;
    for (const Contender& model : models)
        ++uses[model.label];
    for (size_t index = 0; index < models.size(); ++index) {
        if (uses[models[index].label] > 1 && !isAddress(models[index].model->path))
            models[index].label = displayText(arguments.models[index]);
    }
    const Contender reference = Contender::of(openShared(arguments.reference));
    std::vector<QualityPtr> results;
    Console::analyse([&](const Job& job) {
        measureQuality(models, reference, request, job,
                       [&](QualityPtr result) { results.push_back(std::move(result)); });
    });

    Outcome outcome;
    for (const QualityPtr& result : results) {
        for (const QString& notice : result->notices)
            outcome.notices << (results.size() == 1 ? notice : msg("%1: %2", result->label, notice));
    }
    const Quality& first = *results.front();
    if (!console.json && results.size() == 1)
        printQuality(first);
    else if (!console.json)
        printRanking(results);
    Console::printNotices(outcome.notices);
    if (!markdown.isEmpty())
        publishSmallFile(*prepareSmallFile(markdown, qualityMarkdown(results)), markdown, false);
    return console.finish(outcome, [&](JsonWriter& json) {
        addQualityFields(json, first);
        json.key("reference").string(first.referenceLabel).key("reference_bytes").count(first.referenceBytes);
        addFigure(json, "reference_perplexity", first.referencePerplexity);
        json.key("text").string(first.textName).key("tokens").count(first.reading.scored());
        json.key("context").count(first.reading.context).key("further").beginArray();
        for (const QualityPtr& result : results | std::views::drop(1)) {
            addQualityFields(json.beginObject(), *result);
            json.endObject();
        }
        json.endArray();
    });
}

} // namespace

void declareMeasure(CommandLine& line) {
    auto [measure, arguments] = line.add(
        "measure", "Run models in llama.cpp, and say how far their predictions are from a reference's", &runMeasure);
    measure.add_option("MODEL", arguments.models, "One or more GGUFs, or folders that convert")->required();
    measure.add_option("--reference", arguments.reference, "The model to measure against, such as the unquantized one")
        ->type_name("MODEL")
        ->required();
    measure.add_option("--tokens", arguments.tokens, "About how many tokens to score; 4096 by default")
        ->check(CLI::Range(16, 10'000'000).description(""))
        ->type_name("N");
    measure.add_option("--markdown", arguments.markdown, "Save the results as a table for a model card")
        ->type_name("FILE");
    addLlamaOptions(measure, arguments.llama, "A UTF-8 text to read, in place of the built-in one");
}

} // namespace ws::cli
