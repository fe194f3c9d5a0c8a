#include "app/cli/commands.h"
#include "core/formats/stores/scan.h"

namespace ws::cli {
namespace {

void printFoundJson(const stores::Findings& findings, const std::vector<stores::Place>& places) {
    JsonWriter json;
    json.beginObject().key("status").string("done").key("models").beginArray();
    for (const stores::FoundModel& found : findings.models) {
        json.beginObject().key("name").string(found.name).key("path").string(found.path);
        json.key("source").string(found.place.source);
        if (found.format) {
            json.key("format").string(formatName(*found.format)).key("architecture").string(found.architecture);
            json.key("type").string(found.type).key("adapter").boolean(found.isAdapter).key("bytes").count(found.bytes);
        }
        if (!found.projector.isEmpty())
            json.key("mmproj").string(found.projector);
        if (!found.fault.isEmpty())
            json.key("fault").string(found.fault);
        json.endObject();
    }
    json.endArray().key("places").beginArray();
    for (const stores::Place& place : places)
        json.beginObject().key("source").string(place.source).key("folder").string(place.folder).endObject();
    Console::printJson(json.endArray().key("notices").strings(findings.notices).endObject());
}

void printFound(const stores::Findings& findings, const std::vector<stores::Place>& places) {
    QStringList empty;
    for (const stores::Place& place : places) {
        std::vector<QStringList> rows;
        for (const stores::FoundModel& found : findings.models) {
            if (found.place.folder != place.folder || found.place.title != place.title)
                continue;
            rows.push_back(
                {displayText(found.name.toStdString()), found.kindText(),
                 found.format ? formatBytes(found.bytes) : QString(),
                 found.fault.isEmpty() ? displayText(found.path.toStdString()) : found.fault.section('\n', 0, 0)});
        }
        if (rows.empty()) {
            empty << place.folder;
            continue;
        }
        Console::print(msg("%1 (%2)", place.title, place.folder));
        Console::printTable(rows);
        Console::print({});
    }
    Console::print(findings.models.empty() ? msg("There are no models in %1.", formatList(empty, empty.size()))
                                           : counted(findings.models.size(), "%1 model", "%1 models"));
}

ExitCode runList(const Console& console, const std::vector<std::string>& folders) {
    std::vector<stores::Place> places = folders.empty() ? stores::allPlaces() : std::vector<stores::Place>();
    for (const std::string& folder : folders) {
        if (!QFileInfo(QString::fromStdString(folder)).isDir())
            fail("There is no folder %1.", folder);
        places.push_back(stores::placeOf(QString::fromStdString(folder)));
    }
    stores::Findings findings = stores::findModels(places);
    std::ranges::transform(findings.models, findings.models.begin(), stores::describe);
    Console::printNotices(findings.notices);
    if (console.json)
        printFoundJson(findings, places);
    else
        printFound(findings, places);
    return ExitCode::Done;
}

} // namespace

void declareList(CommandLine& line) {
    auto [list, folders] =
        line.add("list", "List the models on this computer, with the paths that open them", &runList);
    list.add_option("DIR", folders,
                    "Search only these folders, and not those of Hugging Face, LM Studio, llama.cpp and Ollama");
}

} // namespace ws::cli
