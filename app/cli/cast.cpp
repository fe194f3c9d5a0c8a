#include "core/edit/cast/cast.h"
#include "app/cli/commands.h"
#include "app/cli/interruptible.h"
#include "core/edit/cast/cast_chain.h"
#include "core/edit/encode/survival.h"
#include "core/edit/file_sizes.h"
#include "core/voices/library.h"

namespace ws::cli {
namespace {

struct CastArguments {
    std::string voice;
    std::string model;
    std::string output;
    std::string quant = "keep";
    std::string onlyType;
    CastOptions options;
    std::vector<std::pair<std::string, std::string>> furtherDeltas; ///< with their strengths
    bool dryRun = false;
};

ModelPtr openVoice(const std::string& pathOrName) {
    const QString path = library::resolve(QString::fromStdString(pathOrName));
    // A bare word that is no file was meant for the library, whose error lists its names.
    const bool isMistypedName = !path.contains('/') && !path.contains('.') && !path.isEmpty() && !pathIsTaken(path);
    return openShared((isMistypedName ? library::pathOf(path) : path).toStdString());
}

double parseStrength(const std::string& text) {
    bool isNumber = false;
    const double strength = QString::fromStdString(text).toDouble(&isNumber);
    if (!isNumber)
        fail("--fuse takes a delta and then its strength, such as 0.35, but \"%1\" is no number.", text);
    return strength;
}

void printPlan(const CastPlan& plan, const Model& target) {
    std::vector<QStringList> rows;
    for (const CastRow& row : plan.rows) {
        if (row.status != CastRow::Status::Cast)
            continue;
        const QString type = row.oldType && row.oldType != row.type ? msg("%1 → %2", row.oldType->name, row.type->name)
                                                                    : displayText(row.type->name);
        rows.push_back({displayText(row.source->name), "→ " + displayText(row.target), matchText(row.matchedBy),
                        row.steps.join(", "), type, formatBytes(row.bytes)});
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

CastPlan planWithDeltas(const CastInputs& inputs, const CastArguments& arguments) {
    std::vector<std::pair<ModelPtr, double>> deltas;
    deltas.reserve(arguments.furtherDeltas.size());
    for (const auto& [delta, strength] : arguments.furtherDeltas)
        deltas.emplace_back(openVoice(delta), parseStrength(strength));
    CastPlan plan;
    const auto planAll = [&](const Job& /*job*/) {
        plan = planCast(inputs, arguments.options);
        for (const auto& [delta, strength] : deltas)
            fuseFurther(plan, delta, strength, arguments.options);
    };
    // A type is chosen from samples, and a dry run downloads none.
    if (arguments.dryRun)
        planAll({});
    else if (const Result<void> done = runUntilInterrupted(planAll, [](int, double) { return msg("Planning"); }); !done)
        throw Error(done.error());
    return plan;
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
    const CastPlan plan = planWithDeltas(CastInputs::load(voice, target), arguments);

    Outcome outcome{.notices = plan.notices, .questions = plan.questions, .errors = plan.errors};
    if (std::ranges::count(plan.rows, CastRow::Status::Unmatched, &CastRow::status) > 0)
        outcome.errors << msg("For tensors that match nothing there are --onto, --strip-prefix, --add-prefix, "
                              "--skip-unmatched and --add-unmatched.");
    if (!console.json && plan.result)
        printPlan(plan, *target);
    return console.deliver(plan.result, arguments.output, arguments.dryRun, outcome,
                           [&](JsonWriter& json) { addPlanFields(json, plan, *target); });
}

} // namespace

void declareCast(CommandLine& line) {
    auto [cast, arguments] = line.addWriting("cast", "Cast a voice, pack or delta onto a model", &runCast);
    CastOptions& options = arguments.options;
    cast.add_option("VOICE", arguments.voice,
                    "A head, a pack, a delta, a name in the library, or a whole model whose head is taken")
        ->required();
    cast.add_option("MODEL", arguments.model, modelHelp)->required();
    cast.add_option("-o,--output", arguments.output, "The result: a file, or a folder for a folder")->type_name("OUT");
    addPatterns(cast, "--tensor", options.tensors, "What to take from the voice");
    addPatterns(cast, "--exclude", options.excluded, "What to leave out");
    cast.add_option("--onto", options.onto, "The target of a single tensor")->type_name("NAME");
    cast.add_option("--quant", arguments.quant, "The output type: keep (the default), target, or a type such as Q4_K")
        ->type_name("TYPE");
    cast.add_flag("--keep-vectors", options.keepsVectors, keepVectorsHelp);
    cast.add_flag("--speak", options.speak, "Give a tied model a head of its own and leave its embeddings alone");
    cast.add_option("--strength", options.strength, "How much of the voice or delta to use; 1 by default")
        ->check(CLI::Validator(CLI::Number).description(""))
        ->type_name("S");
    cast.add_option("--fuse", arguments.furtherDeltas, "A further delta and its strength; all are encoded once")
        ->allow_extra_args(false)
        ->type_name("DELTA S");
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
