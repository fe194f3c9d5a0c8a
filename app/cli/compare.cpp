#include "app/cli/commands.h"
#include "app/cli/figures.h"
#include "core/analysis/differences.h"
#include "core/analysis/measure_pairs.h"
#include "core/analysis/moved_tokens.h"
#include "core/audit/joined_projector.h"
#include "core/formats/adapter/folding.h"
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
    std::string projector;
    std::string referenceProjector;
    bool leavesProjectorsOut = false;
};

struct Row {
    const TensorPair* pair = nullptr;
    PairResult result;
    std::vector<MovedToken> tokens;
};

/// A model with the mmproj file that is named, or else with the one that an audit would find.
struct JoinedSide {
    ModelPtr alone;
    ModelPtr model; ///< both as one
    ModelPtr projector;
    QString label;
    bool isProjectorFound = false; ///< and not named

    static JoinedSide of(const ModelPtr& model) { return {model, model, nullptr, model->label()}; }

    bool hasTowers() const {
        return projector || std::ranges::any_of(identifyAll(*model, factsOf(*model)), isToBePreserved);
    }
};

/// Adapters are compared by what they add, unless that is not known or the patterns name their factors.
std::array<ModelPtr, 2> openSides(const CompareArguments& arguments) {
    const std::array stored{openShared(arguments.model), openShared(arguments.reference)};
    const std::array folded{foldedIfAdapter(stored[0]), foldedIfAdapter(stored[1])};
    const auto staysStored = [&](const ModelPtr& model) {
        const auto isMiss = [&](const std::string& pattern) {
            return std::ranges::none_of(model->tensors,
                                        [&](const TensorPtr& each) { return patternFits(pattern, each->name); });
        };
        return model->adapter &&
               (!model->adapter->refusals.isEmpty() || std::ranges::any_of(arguments.tensors, isMiss));
    };
    return std::ranges::any_of(folded, staysStored) ? stored : folded;
}

JoinedSide loadSide(const ModelPtr& model, const std::string& projectorPath, bool leavesProjectorOut) {
    const ModelPtr projector = projectorPath.empty() ? nullptr : openShared(projectorPath);
    if (projector)
        verifyProjectorFor(*model, *projector);
    if (leavesProjectorOut || !takesProjector(*model))
        return JoinedSide::of(model);
    const CheckpointPtr joined = loadCheckpoint(model, projector);
    return {model, joined->model, joined->projector, labelWithProjector(model->label(), *joined),
            joined->projector && !projector};
}

/// A GGUF equals its copy in another folder, whatever lies beside either, and scripts rely on that.
QStringList leaveOutLoneProjector(JoinedSide& side, const JoinedSide& other, const char* flag) {
    if (!side.isProjectorFound || other.hasTowers())
        return {};
    const QString notice = msg("%1 is left out, as %2 has no tower or mmproj file. To count it, name it with %3.",
                               side.projector->label(), other.label, flag);
    side = JoinedSide::of(side.alone);
    return {notice};
}

/// Equal values under other names may still not load.
QStringList noteOtherNames(const Pairing& pairing) {
    const auto isRenamed = [](const TensorPair& pair) {
        return pair.tensor && pair.references.size() == 1 &&
               pair.tensor->name.ends_with('.' + pair.references.front()->name);
    };
    const auto first = std::ranges::find_if(pairing.pairs, isRenamed);
    if (first == pairing.pairs.end() || !pairing.model->config)
        return {};
    return {msg("Tensors are paired across a prefix, such as %1 with %2. The audit tells whether they load.",
                first->tensor->name, first->references.front()->name)};
}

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
        if (row.pair->isVocabulary && row.result.hasChangedValues() && tokens > 0)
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
    json.key("rounded").boolean(row.result.isRounded);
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

void addDifferences(JsonWriter& json, const DifferenceList& list) {
    const auto addSide = [&](const char* key, const std::optional<std::string>& text) {
        json.key(key).raw(text ? jsonString(*text) : "null");
    };
    json.key(list.name).beginObject().key("compared").boolean(list.isCompared).key("count").count(list.count);
    json.key("differences").beginArray();
    for (const Difference& difference : list.listed) {
        json.beginObject().key("name").string(difference.name);
        addSide("model", difference.ours);
        addSide("reference", difference.theirs);
        json.endObject();
    }
    json.endArray().key("notes").strings(list.notes).endObject();
}

void addProjector(JsonWriter& json, const char* key, const JoinedSide& side) {
    json.key(key).raw(side.projector ? jsonString(side.projector->path.toStdString()) : "null");
}

void printDifferences(const DifferenceList& list) {
    constexpr size_t most = 30;
    Console::print('\n' + msg("%1: %2", list.title, list.summary()));
    std::vector<QStringList> table{{QString(), msg("Model"), msg("Reference")}};
    for (const Difference& difference : list.listed | std::views::take(most))
        table.push_back(QStringList{difference.name} + difference.excerpts(48));
    if (list.count > most)
        table.push_back({msg("and %1 more", list.count - most)});
    if (list.count > 0)
        Console::printTable(table);
    for (const QString& note : list.notes)
        Console::print("  " + note);
}

void printTensors(const std::vector<Row>& rows, const ComparisonTotals& totals) {
    std::vector<QStringList> table{QStringList{msg("Tensor"), msg("Status")} + errorTitles() << msg("Note")};
    for (const auto& [pair, result, tokens] : rows) {
        if (result.likeness != Likeness::Identical && result.likeness != Likeness::Rounded) {
            table.push_back(QStringList{displayText(pair->name()), likenessTitle(result.likeness).toLower()} +
                                errorCells(result.error.value_or(ErrorStats()))
                            << noteOn(*pair, result));
        }
    }
    if (totals.changes.squares > 0)
        table.push_back(QStringList{msg("(all that differ)"), QString()} + errorCells(totals.changes));
    if (table.size() > 1)
        Console::printSection(msg("Tensors that differ"), table);
    for (const Row& row : rows) {
        std::vector<QStringList> tokens{{msg("Id"), msg("Distance"), msg("Relative"), msg("Token")}};
        for (const MovedToken& token : row.tokens)
            tokens.push_back(
                {QString::number(token.id), formatFigure(token.distance), formatShare(token.relative), token.label()});
        if (tokens.size() > 1)
            Console::printSection(msg("Tokens that moved most in %1", row.pair->name()), tokens);
    }
    if (totals.changes.unequal > 0)
        Console::print('\n' + errorIsNotQualityText());
}

ExitCode runCompare(const Console& console, const CompareArguments& arguments) {
    const auto [model, reference] = openSides(arguments);
    JoinedSide ours = loadSide(model, arguments.projector, arguments.leavesProjectorsOut);
    JoinedSide theirs = loadSide(reference, arguments.referenceProjector, arguments.leavesProjectorsOut);
    QStringList notices = leaveOutLoneProjector(ours, theirs, "--mmproj");
    notices += leaveOutLoneProjector(theirs, ours, "--reference-mmproj");
    const Pairing pairing = pairTensors(ours.model, theirs.model, arguments.architecture);
    notices += pairing.notices + noteOtherNames(pairing);
    std::vector<Row> rows = chosenRows(pairing, arguments.tensors);
    std::vector<DifferenceList> differences;
    Console::analyse([&](const Job& job) {
        if (arguments.tensors.empty())
            std::ranges::move(listDifferences(*pairing.model, *pairing.reference, job),
                              std::back_inserter(differences));
        measure(pairing, rows, arguments.tokens, job);
    });

    ComparisonTotals totals;
    for (const Row& row : rows)
        totals.add(row.result);
    if (!console.json) {
        Console::print(msg("%1 against %2: %3", ours.label, theirs.label, totals.summary()));
        printTensors(rows, totals);
        std::ranges::for_each(differences, printDifferences);
    }
    Console::printNotices(notices);
    console.finish({.notices = notices}, [&](JsonWriter& json) {
        addProjector(json, "projector", ours);
        addProjector(json, "reference_projector", theirs);
        json.key("tensors").beginArray();
        for (const Row& row : rows)
            addRow(json, row);
        addErrorFields(json.endArray().key("total").beginObject(), totals.error);
        json.endObject();
        for (const DifferenceList& list : differences)
            addDifferences(json, list);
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
    CLI::Option* alone =
        compare.add_flag("--no-mmproj", arguments.leavesProjectorsOut, "Leave out the mmproj files beside GGUFs");
    compare.add_option("--mmproj", arguments.projector, "The model's mmproj file, if not the one beside it")
        ->excludes(alone)
        ->type_name("FILE");
    compare.add_option("--reference-mmproj", arguments.referenceProjector, "The same for the reference")
        ->excludes(alone)
        ->type_name("FILE");
}

} // namespace ws::cli
