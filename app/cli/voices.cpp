#include "app/cli/commands.h"
#include "app/cli/deliver_voice.h"
#include "app/cli/disk_changes.h"
#include "core/voices/fit.h"
#include "core/voices/library.h"

namespace ws::cli {
namespace {

struct VoicesArguments {
    std::string name;
    std::optional<std::string> newName;
    std::string file;
    std::optional<std::string> model; ///< that the voices should fit
};

void addVoiceFields(JsonWriter& json, const LibraryVoice& entry) {
    json.key("name").string(entry.name).key("entry").string(entry.entry);
    if (!entry.voice) {
        json.key("fault").string(entry.fault);
        return;
    }
    const Voice& voice = *entry.voice;
    json.key("path").string(entry.path).key("kind").string(entry.kind).key("tensor_count").count(voice.tensors.size());
    if (voice.tensors.size() == 1)
        json.key("shape").counts(voice.tensors.front()->data.shape);
    json.key("types").strings(entry.types).key("bytes").count(entry.bytes).key("file_bytes").count(entry.fileBytes);
    json.key("architecture").string(std::string_view(voice.facts.architecture));
    json.key("source").string(entry.source).key("base").string(entry.base);
}

void printVoices(const std::vector<LibraryVoice>& voices, const std::vector<VoiceFit>& fits) {
    std::vector<QStringList> rows;
    for (size_t position = 0; position < voices.size(); ++position) {
        const LibraryVoice& each = voices[position];
        QStringList& row = rows.emplace_back(QStringList{displayText(each.name.toStdString())});
        if (!each.voice) {
            row << msg("damaged") << each.fault;
            continue;
        }
        row << msg(each.kind) << each.shapeText() << each.types.join(", ") << formatBytes(each.fileBytes)
            << each.sourceText();
        if (!fits.empty())
            row << fits[position].summary;
    }
    Console::printTable(rows);
    Console::print(msg("%1 in %2", counted(voices.size(), "%1 voice", "%1 voices"), library::folder()));
}

/// Prints `line`, or under --json the field.
ExitCode finishWith(const Console& console, const QString& line, const char* key, const QString& value) {
    if (!console.json)
        Console::print(line);
    return console.finish({}, [&](JsonWriter& json) { json.key(key).string(value); });
}

ExitCode runVoicesList(const Console& console, const VoicesArguments& arguments) {
    const std::vector<LibraryVoice> voices = library::list();
    const std::vector<VoiceFit> fits =
        arguments.model ? fitsOf(voices, openShared(*arguments.model)) : std::vector<VoiceFit>();
    if (!console.json)
        printVoices(voices, fits);
    return console.finish({}, [&](JsonWriter& json) {
        json.key("folder").string(library::folder()).key("voices").beginArray();
        for (size_t position = 0; position < voices.size(); ++position) {
            addVoiceFields(json.beginObject(), voices[position]);
            if (!fits.empty())
                json.key("fit").string(fits[position].verdictName()).key("reasons").strings(fits[position].reasons);
            json.endObject();
        }
        json.endArray();
    });
}

ExitCode runVoicesAdd(const Console& console, const VoicesArguments& arguments) {
    const NewVoice voice = voiceToKeep(openShared(arguments.file));
    const QString name = arguments.newName ? QString::fromStdString(*arguments.newName) : library::freeName(voice.name);
    return deliverVoice(console, voice, library::planEntry(voice, name));
}

ExitCode runVoicesRename(const Console& console, const VoicesArguments& arguments) {
    const QString name = QString::fromStdString(arguments.newName.value_or(std::string()));
    changeDisk(library::folder(), [&] { library::rename(QString::fromStdString(arguments.name), name); });
    return finishWith(console, msg("Renamed %1 to %2.", arguments.name, name), "name", name);
}

ExitCode runVoicesRemove(const Console& console, const VoicesArguments& arguments) {
    QString place;
    changeDisk(library::folder(), [&] { place = library::moveToTrash(QString::fromStdString(arguments.name)); });
    return finishWith(console, msg("Moved %1 to the trash, as %2.", arguments.name, place), "trash", place);
}

ExitCode runVoicesPath(const Console& console, const VoicesArguments& arguments) {
    const QString path = library::pathOf(QString::fromStdString(arguments.name));
    return finishWith(console, path, "path", path);
}

} // namespace

void declareVoices(CommandLine& line) {
    CLI::App& voices = line.add("voices", "Keep a library of voices", &runVoicesList).options;
    voices.require_subcommand(0, 1);
    const auto addNamed = [&](const char* name, const char* help, auto* run) {
        const auto command = line.addTo(voices, name, help, run);
        command.options.add_option("NAME", command.arguments.name, "A voice in the library")->required();
        return command;
    };

    auto [list, listing] = line.addTo(voices, "list", "List the voices", &runVoicesList);
    list.add_option("--for", listing.model, "Say whether each fits this model")->type_name("MODEL");

    auto [add, adding] =
        line.addTo(voices, "add", "Copy a voice, a pack, a delta or a model's head into the library", &runVoicesAdd);
    add.add_option("FILE", adding.file, modelHelp)->required();
    add.add_option("--name", adding.newName, "Its name there; by default the file's")->type_name("NAME");

    auto [rename, renaming] = addNamed("rename", "Give a voice another name", &runVoicesRename);
    rename.add_option("NEW", renaming.newName, "Its new name")->required();

    addNamed("remove", "Move a voice to the trash", &runVoicesRemove);
    addNamed("path", "Print the path of a voice's file", &runVoicesPath);
}

} // namespace ws::cli
