#include "app/cli/commands.h"
#include "app/cli/figures.h"
#include "core/analysis/measure_pairs.h"
#include "core/analysis/moved_tokens.h"
#include "core/naming/patterns.h"

#include <unordered_set>

namespace ws::cli {
namespace {

struct CompareArguments {
    std::string model;
    std::string reference;
    std::vector<std::string> tensors;
    std::string architecture;
    size_t tokens = 10;
};

struct Row {
    const TensorPair* pair = nullptr;
    PairResult result;
    std::vector<MovedToken> tokens;
};

/// A pattern speaks of the model's names, or failing that of the reference's.
std::vector<Row> chosenRows(const Pairing& pairing, const std::vector<std::string>& patterns) {
    std::unordered_set<TensorPtr> chosen;
    QStringList errors;
    const TensorFinder inModel(pairing.model->tensors);
    const TensorFinder inReference(pairing.reference->tensors);
    for (const std::string& pattern : patterns) {
        const std::vector<size_t> ours = inModel.find(pattern);
        // A glob also takes in what the model lacks.
        const bool needsReference = ours.empty() || pattern.find_first_of("*?[") != std::string::npos;
        const std::vector<size_t> theirs = needsReference ? inReference.find(pattern) : std::vector<size_t>();
        for (const size_t position : ours)
            chosen.insert(pairing.model->tensors[position]);
        for (const size_t position : theirs)
            chosen.insert(pairing.reference->tensors[position]);
        if (ours.empty() && theirs.empty())
            errors << msg("\"%1\" matches no tensor of %2 or %3.", pattern, pairing.model->label(),
                          pairing.reference->label());
    }
    std::vector<Row> rows;
    const auto isChosen = [&](const TensorPtr& tensor) { return chosen.contains(tensor); };
    for (const TensorPair& pair : pairing.pairs) {
        if (patterns.empty() || isChosen(pair.tensor) || std::ranges::any_of(pair.references, isChosen))
            rows.push_back({&pair});
    }
    if (errors.isEmpty() && rows.empty() && !patterns.empty())
        errors << msg("An NVFP4 scale is compared as a part of its weight, so name the weight.");
    throwIfAny(errors);
    return rows;
}

void measure(const Pairing& pairing, std::vector<Row>& rows, size_t tokens, const Job& job) {
    std::vector<const TensorPair*> pairs;
    std::ranges::transform(rows, std::back_inserter(pairs), &Row::pair);
    const std::vector<PairResult> results = measurePairs(pairs, job);
    for (size_t index = 0; index < rows.size(); ++index) {
        Row& row = rows[index];
        row.result = results[index];
        if (!row.result.failure.isEmpty())
            throw Error(row.result.failure);
        if (row.pair->isVocabulary && row.result.error && row.result.error->unequal > 0 && tokens > 0)
            row.tokens = movedTokens(pairing, *row.pair, tokens, job);
    }
    pairing.model->verifyUnchanged();
    pairing.reference->verifyUnchanged();
}

void addRow(JsonWriter& json, const Row& row) {
    const TensorPair& pair = *row.pair;
    const ErrorStats error = row.result.error.value_or(ErrorStats());
    json.beginObject().key("name").string(std::string_view(pair.name())).key("reference_name");
    if (pair.references.empty())
        json.raw("null");
    else
        json.string(std::string_view(pair.references.front()->name));
    json.key("status").string(likenessName(row.result.likeness));
    addErrorFields(json, error);
    json.key("non_finite").count(error.unequalNonFinite);
    if (!pair.note.isEmpty())
        json.key("note").string(pair.note);
    if (!row.tokens.empty()) {
        json.key("moved_tokens").beginArray();
        for (const MovedToken& token : row.tokens) {
            json.beginObject().key("id").count(token.id).key("token").string(std::string_view(token.token));
            json.key("text").string(std::string_view(token.text));
            addFigure(json, "distance", token.distance);
            addFigure(json, "relative_distance", token.relative);
            json.endObject();
        }
        json.endArray();
    }
    json.endObject();
}

void printText(const Pairing& pairing, const std::vector<Row>& rows, const ComparisonTotals& totals) {
    Console::print(msg("%1 against %2: %3", pairing.model->label(), pairing.reference->label(), totals.summary()));
    std::vector<QStringList> table{QStringList{msg("Tensor"), msg("Status")} + errorTitles() << msg("Note")};
    for (const auto& [pair, result, tokens] : rows) {
        if (result.likeness != Likeness::Identical) {
            table.push_back(QStringList{displayText(pair->name()), likenessTitle(result.likeness).toLower()} +
                                errorCells(result.error.value_or(ErrorStats()))
                            << noteOn(*pair, result));
        }
    }
    if (totals.error.squares > 0)
        table.push_back(QStringList{msg("(all that differ)"), QString()} + errorCells(totals.error));
    if (table.size() > 1)
        Console::printSection(msg("Tensors that are not identical"), table);
    for (const Row& row : rows) {
        std::vector<QStringList> tokens{{msg("Id"), msg("Distance"), msg("Relative"), msg("Token")}};
        for (const MovedToken& token : row.tokens)
            tokens.push_back(
                {QString::number(token.id), formatFigure(token.distance), formatShare(token.relative), token.label()});
        if (tokens.size() > 1)
            Console::printSection(msg("Tokens that moved most in %1", row.pair->name()), tokens);
    }
    if (totals.error.unequal > 0)
        Console::print('\n' + errorIsNotQualityText());
}

ExitCode runCompare(const Console& console, const CompareArguments& arguments) {
    const ModelPtr model = openShared(arguments.model);
    const Pairing pairing = pairTensors(model, openShared(arguments.reference), arguments.architecture);
    std::vector<Row> rows = chosenRows(pairing, arguments.tensors);
    Console::analyse([&](const Job& job) { measure(pairing, rows, arguments.tokens, job); });

    ComparisonTotals totals;
    for (const Row& row : rows)
        totals.add(row.result);
    if (!console.json)
        printText(pairing, rows, totals);
    Console::printNotices(pairing.notices);
    console.finish({.notices = pairing.notices}, [&](JsonWriter& json) {
        json.key("tensors").beginArray();
        for (const Row& row : rows)
            addRow(json, row);
        addErrorFields(json.endArray().key("total").beginObject(), totals.error);
        json.endObject();
    });
    // Two models that lack the same shard have not been shown to be the same.
    const bool isWhole = !arguments.tensors.empty() || (pairing.model->isComplete() && pairing.reference->isComplete());
    return totals.areAllIdentical() && isWhole ? ExitCode::Done : ExitCode::Differs;
}

} // namespace

void declareCompare(CommandLine& line) {
    auto [compare, arguments] =
        line.add("compare", "Measure how a model differs from a reference, in any two formats", &runCompare);
    compare.add_option("MODEL", arguments.model, modelHelp)->required();
    compare.add_option("REFERENCE", arguments.reference, "Its source or base")->required();
    addPatterns(compare, "--tensor", arguments.tensors, "What to compare");
    compare.add_option("--tokens", arguments.tokens, "How many of the tokens that moved most to list; 10 by default")
        ->check(CLI::Range(0, 1000).description(""))
        ->type_name("N");
    compare.add_option("--architecture", arguments.architecture, architectureHelp)->type_name("NAME");
}

} // namespace ws::cli
