#include "app/cli/commands.h"
#include "core/voices/library.h"

namespace ws::cli {
namespace {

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

/// Continues `plan` from its pending result, so that a tensor is still encoded only once.
void fuseNext(CastPlan& plan, const ModelPtr& delta, double strength, const CastOptions& first) {
    if (!isDelta(*delta))
        fail("%1 is not a delta, so --fuse cannot take it.", delta->label());
    if (!plan.result)
        return;
    const CastPlan next = planCast(CastInputs::load(delta, plan.result), {.architecture = first.architecture,
                                                                          .type = first.type,
                                                                          .keepsVectors = first.keepsVectors,
                                                                          .strength = strength,
                                                                          .speak = first.speak,
                                                                          .unmatched = first.unmatched});
    std::ranges::copy(next.rows, std::back_inserter(plan.rows));
    std::ranges::copy(next.questions, std::back_inserter(plan.questions));
    plan.notices += next.notices;
    plan.notices.removeDuplicates();
    plan.errors = next.errors;
    plan.bytesAfter = next.bytesAfter;
    plan.result = next.result;
}

void printPlan(const CastPlan& plan) {
    std::vector<QStringList> rows;
    for (const CastRow& row : plan.rows) {
        if (row.status != CastRow::Status::Cast)
            continue;
        const QString type = row.oldType && row.oldType != row.type ? msg("%1 → %2", row.oldType->name, row.type->name)
                                                                    : displayText(row.type->name);
        rows.push_back({displayText(row.source->name), "→ " + displayText(row.target), matchText(row.matchedBy),
                        row.steps.join(", "), type, formatBytes(row.bytes)});
    }
    Console::printTable(rows);
    Console::print(
        msg("Tensor data: %1 before, %2 after.", formatBytes(plan.bytesBefore), formatBytes(plan.bytesAfter)));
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

void addPlanFields(JsonWriter& json, const CastPlan& plan) {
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
        }
        if (!row.error.isEmpty())
            json.key("error").string(row.error);
        json.endObject();
    }
    json.endArray().key("bytes_before").count(plan.bytesBefore).key("bytes_after").count(plan.bytesAfter);
    if (plan.swap && plan.result)
        addSwapFields(json, *plan.swap);
}

} // namespace

ExitCode runCast(const Console& console, CastArguments arguments) {
    requireOutput(arguments.output, arguments.dryRun);
    arguments.options.type = TypeRequest::parse(arguments.quant);
    if (!arguments.onlyType.empty()) {
        arguments.options.onlyType = findType(arguments.onlyType);
        if (!arguments.options.onlyType)
            fail("\"%1\" is not a tensor type, such as F8_E4M3 or F8_E5M2.", arguments.onlyType);
    }
    const ModelPtr voice = openVoice(arguments.voice);
    CastPlan plan = planCast(CastInputs::load(voice, openShared(arguments.model)), arguments.options);
    for (const auto& [delta, strength] : arguments.furtherDeltas)
        fuseNext(plan, openVoice(delta), parseStrength(strength), arguments.options);

    Outcome outcome{.notices = plan.notices, .questions = plan.questions, .errors = plan.errors};
    if (std::ranges::count(plan.rows, CastRow::Status::Unmatched, &CastRow::status) > 0)
        outcome.errors << msg("For tensors that match nothing there are --onto, --strip-prefix, --add-prefix, "
                              "--skip-unmatched and --add-unmatched.");
    if (!console.json && plan.result)
        printPlan(plan);
    return console.deliver(plan.result, arguments.output, arguments.dryRun, outcome,
                           [&](JsonWriter& json) { addPlanFields(json, plan); });
}

} // namespace ws::cli
