#include "core/edit/cast/cast.h"
#include "app/cli/commands.h"
#include "app/cli/figures.h"
#include "app/cli/fusing.h"
#include "core/edit/cast/cast_effect.h"
#include "core/edit/file_sizes.h"

namespace ws::cli {
namespace {

struct CastArguments {
    std::string voice;
    std::string model;
    std::string output;
    std::string quant = "keep";
    std::string onlyType;
    CastOptions options;
    Fusions furtherDeltas;
    bool dryRun = false;
};

void printPlan(const CastPlan& plan, const Model& target) {
    std::vector<QStringList> rows;
    for (const CastRow& row : plan.rows) {
        if (row.status != CastRow::Status::Cast)
            continue;
        const QString type = row.oldType && row.oldType != row.type ? msg("%1 → %2", row.oldType->name, row.type->name)
                                                                    : displayText(row.type->name);
        rows.push_back({displayText(row.source->name), "→ " + displayText(row.target), matchText(row.matchedBy),
                        row.steps.join(", "), type, formatBytes(row.bytes)});
        if (row.movement)
            rows.back() << msg("moves %1", formatShare(row.movement->share()));
        if (row.survival)
            rows.back() << msg("%1 survives", formatSurvival(*row.survival));
    }
    Console::printTable(rows);
    Console::print(describeSizeChange(fileSizesOf(target), fileSizesOf(*plan.result)));
    if (!plan.swap)
        return;
    Console::print(plan.swap->text());
    for (const std::string& name : plan.swap->notSwapped)
        Console::print(msg("Not swapped: %1", name));
}

void addSwapFields(JsonWriter& json, const SwapReport& swap) {
    json.key("swapped").count(swap.weights).key("swapped_biases").count(swap.biases).key("not_swapped").beginArray();
    for (const std::string& name : swap.notSwapped)
        json.string(std::string_view(name));
    json.endArray();
}

void addPlanFields(JsonWriter& json, const CastPlan& plan, const Model& target) {
    json.key("tensors").beginArray();
    for (const CastRow& row : plan.rows) {
        json.beginObject()
            .key("source")
            .string(std::string_view(row.source->name))
            .key("status")
            .string(statusName(row.status));
        if (row.status == CastRow::Status::Cast) {
            json.key("target").string(std::string_view(row.target)).key("matched_by").string(matchName(row.matchedBy));
            json.key("steps").strings(row.steps).key("type").string(row.type->name).key("bytes").count(row.bytes);
            if (row.movement)
                addFigure(json, "movement", row.movement->share());
            if (row.survival)
                json.key("survival").number(*row.survival);
            else if (row.isBlend)
                json.key("survival").raw("null");
        }
        if (!row.error.isEmpty())
            json.key("error").string(row.error);
        json.endObject();
    }
    json.endArray().key("bytes_before").count(plan.bytesBefore).key("bytes_after").count(plan.bytesAfter);
    if (plan.result) {
        json.key("file_bytes_before").count(fileSizesOf(target).total);
        json.key("file_bytes_after").count(fileSizesOf(*plan.result).total);
    }
    if (plan.swap && plan.result)
        addSwapFields(json, *plan.swap);
}

/// A dry run is for looking, so it is worth a pass over the head.
std::vector<MovedToken> tokensOf(const CastPlan& plan, bool isDryRun) {
    constexpr size_t mostTokens = 10;
    std::vector<MovedToken> tokens;
    if (const CastRow* head = isDryRun ? headRowOf(plan) : nullptr; head && head->movement && !plan.result->isRemote())
        Console::analyse([&](const Job& job) { tokens = tokensMovedBy(plan, *head, mostTokens, job); });
    return tokens;
}

void printEffect(const CastPlan& plan, const std::vector<MovedToken>& tokens, bool isOfSeveral) {
    const CastEffect effect = CastEffect::of(plan);
    if (effect.movement)
        Console::print(
            isOfSeveral ? msg("The figures in each row are those of one voice alone, not of all the voices together.")
                        : (effect.headline() + ' ' + effect.caveat()).trimmed());
    QStringList labels;
    for (const MovedToken& token : tokens)
        labels << (token.token.empty() ? msg("row %1", token.id) : token.label());
    if (!labels.isEmpty())
        Console::print(msg("Tokens that it moves most: %1", labels.join(' ')));
}

void addTokenFields(JsonWriter& json, const std::vector<MovedToken>& tokens) {
    if (tokens.empty())
        return;
    json.key("moved_tokens").beginArray();
    for (const MovedToken& token : tokens) {
        json.beginObject().key("id").count(token.id).key("text").string(std::string_view(token.text));
        addFigure(json, "relative", token.relative);
        json.endObject();
    }
    json.endArray();
}

/// Newer releases of CLI11 would take the comma in "0,5" for a separator of thousands, and read 5.
std::string whyNoNumber(const std::string& text) {
    bool isNumber = false;
    QString::fromStdString(text).toDouble(&isNumber);
    return isNumber ? std::string() : msg("\"%1\" is no number, such as 0.35.", text).toStdString();
}

ExitCode runCast(const Console& console, CastArguments arguments) {
    requireOutput(arguments.output, arguments.dryRun);
    arguments.options.type = TypeRequest::parse(arguments.quant);
    if (!arguments.onlyType.empty()) {
        arguments.options.onlyType = findType(arguments.onlyType);
        if (!arguments.options.onlyType)
            fail("\"%1\" is not a tensor type, such as F8_E4M3 or F8_E5M2.", arguments.onlyType);
    }
    const ModelPtr voice = openVoice(arguments.voice);
    const ModelPtr target = openShared(arguments.model);
    const CastInputs inputs = CastInputs::load(voice, target);
    arguments.options.measuresReplacements = true;
    const CastPlan plan = planFusions([&] { return planCast(inputs, arguments.options); }, arguments.furtherDeltas,
                                      arguments.options, arguments.dryRun);
    const std::vector<MovedToken> tokens = tokensOf(plan, arguments.dryRun && arguments.furtherDeltas.empty());

    Outcome outcome{.notices = plan.notices, .questions = plan.questions, .errors = plan.errors};
    if (std::ranges::count(plan.rows, CastRow::Status::Unmatched, &CastRow::status) > 0)
        outcome.errors << msg("For tensors that match nothing there are --onto, --strip-prefix, --add-prefix, "
                              "--skip-unmatched and --add-unmatched.");
    if (plan.result && !plan.advice.isEmpty() && std::ranges::any_of(plan.rows, &CastRow::isBlend))
        outcome.notices << plan.advice;
    if (!console.json && plan.result) {
        printPlan(plan, *target);
        printEffect(plan, tokens, !arguments.furtherDeltas.empty());
    }
    return console.deliver(plan.result, arguments.output, arguments.dryRun, outcome, [&](JsonWriter& json) {
        addPlanFields(json, plan, *target);
        addTokenFields(json, tokens);
    });
}

} // namespace

void declareCast(CommandLine& line) {
    auto [cast, arguments] = line.addWriting("cast", "Cast a voice, pack, delta or LoRA onto a model", &runCast);
    CastOptions& options = arguments.options;
    cast.add_option("VOICE", arguments.voice,
                    "A head, a pack, a delta, an adapter, a name in the library, or a whole model whose head is taken")
        ->required();
    cast.add_option("MODEL", arguments.model, modelHelp)->required();
    cast.add_option("-o,--output", arguments.output, "The result: a file, or a folder for a folder")->type_name("OUT");
    addPatterns(cast, "--tensor", options.tensors, "What to take from the voice");
    cast.add_flag("--everything", options.takesEverything,
                  "Take all of a whole model, with its tokens and chat template");
    addPatterns(cast, "--exclude", options.excluded, "What to leave out");
    cast.add_option("--onto", options.onto, "The target of a single tensor")->type_name("NAME");
    cast.add_option("--quant", arguments.quant, "The output type: keep (the default), target, or a type such as Q4_K")
        ->type_name("TYPE");
    cast.add_flag("--keep-vectors", options.keepsVectors, keepVectorsHelp);
    cast.add_flag("--speak", options.speak, "Give a tied model a head of its own and leave its embeddings alone");
    cast.add_option("--strength", options.strength, "How much of the voice or delta to use; 1 by default")
        ->check(whyNoNumber)
        ->type_name("S");
    addFuseOption(cast, arguments.furtherDeltas, "A further delta or adapter and its strength; all are encoded once");
    addKeepingFlags(cast, options);
    cast.add_option("--strip-prefix", options.stripPrefix, "Take this off the voice's names")->type_name("PREFIX");
    cast.add_option("--only-type", arguments.onlyType, "Replace only the matrices of a type, such as F8_E4M3")
        ->type_name("TYPE");
    cast.add_option("--add-prefix", options.addPrefix, "Put this before the voice's names")->type_name("PREFIX");
    cast.add_option("--architecture", options.architecture, architectureHelp)->type_name("NAME");
    auto* skip = cast.add_flag_callback(
        "--skip-unmatched", [&options] { options.unmatched = CastOptions::Unmatched::Skip; },
        "Leave out tensors that match nothing");
    cast.add_flag_callback(
            "--add-unmatched", [&options] { options.unmatched = CastOptions::Unmatched::Add; },
            "Add them as new tensors")
        ->excludes(skip);
    cast.add_flag("--dry-run", arguments.dryRun, "Show the plan and write nothing");
}

} // namespace ws::cli
