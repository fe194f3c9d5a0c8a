#include "core/voices/library.h"

#include "core/base/json_writer.h"
#include "core/export/operation_log.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/shard_names.h"
#include "core/model/adapter.h"

#include <QDir>
#include <QRegularExpression>

#include <map>

namespace ws::library {
namespace {

/// Leaves room for an extension, and for what a trash adds, within a file name's 255 bytes.
constexpr qsizetype mostNameBytes = 200;

/// What no name may hold: separators, and what could not be seen or typed.
const QRegularExpression& unfitCharacters() {
    static const QRegularExpression pattern(R"([/\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}])");
    return pattern;
}

/// Paths by name. A file without a folder goes by its stem, unless that is taken.
std::map<QString, QString> entries() {
    const QDir place(folder());
    if (place.exists() && !place.isReadable())
        fail("Cannot read the voice library, %1: permission denied.", folder());
    std::map<QString, QString> found;
    const auto filter = QDir::AllEntries | QDir::System | QDir::NoDotAndDotDot;
    for (const QFileInfo& entry : place.entryInfoList(filter, QDir::DirsFirst | QDir::Name)) {
        const QString stem = entry.completeBaseName();
        if (!entry.isFile())
            found.emplace(entry.fileName(), entry.filePath());
        else if (formatOfPath(entry.fileName()))
            found.emplace(found.contains(stem) ? entry.fileName() : stem, entry.filePath());
    }
    return found;
}

QString entryOf(const QString& name) {
    const auto all = entries();
    if (const auto found = all.find(name); found != all.end())
        return found->second;
    QStringList names;
    for (const auto& [each, path] : all)
        names << displayText(each.toStdString());
    fail("There is no voice named \"%1\". The library has %2.", name.toStdString(),
         names.isEmpty() ? msg("none yet") : formatList(names, 10));
}

QString whyUnfit(const QString& name) {
    struct Rule {
        bool isBroken;
        const char* text;
    };
    const auto rules = std::to_array<Rule>({
        {name.isEmpty(), "A voice needs a name."},
        {name.contains(unfitCharacters()), "A voice's name cannot hold slashes or invisible characters."},
        {name.startsWith('.') || name.startsWith('-'), "A voice's name cannot start with a dot or a dash."},
        {name != name.trimmed(), "A voice's name cannot start or end with a space."},
        {name.toUtf8().size() > mostNameBytes, "A voice's name can have at most 200 bytes."},
        {ShardName::parse(name + ".gguf").has_value(), "A voice's name cannot end like that of a shard."},
    });
    const auto broken = std::ranges::find_if(rules, &Rule::isBroken);
    return broken == rules.end() ? QString() : msg(broken->text);
}

/// Models that have the voice open go on reading it, wherever it goes.
void expectMove(const LibraryVoice& voice) {
    for (const FilePtr& file : voice.voice ? voice.voice->model->inputs : std::vector<FilePtr>())
        InputFile::expectReplacement(file->path());
}

bool isTaken(const QString& name) {
    return pathIsTaken(folder() + '/' + name) || entries().contains(name);
}

/// The source's own voice.json, if it has one, with what it lacks.
std::string infoText(const NewVoice& voice, const Model& written) {
    JsonPtr info = voice.source->voiceInfo;
    if (!info)
        info = JsonDocument::parse("{\n  \"" + std::string(libraryVersionKey) + "\": 1\n}\n");
    const auto set = [&](std::string_view key, const std::string& json) {
        info = JsonDocument::parse(info->withMember(info->root(), key, json));
    };
    const auto fillIn = [&](std::string_view key, const QString& text) {
        if (!info->root()[key].exists() && !text.isEmpty())
            set(key, jsonString(text.toStdString()));
    };
    if (!info->root()[libraryVersionKey].exists())
        set(libraryVersionKey, "1");
    if (isDelta(written))
        set("type", R"("delta")");
    fillIn("type", voice.isCopy && voice.source->adapter ? "adapter" : "");
    fillIn("type", voice.tensors.size() > 1 ? "pack" : "voice");
    fillIn("architecture", displayText(factsOf(written).architecture));
    fillIn("source", recordedSource(written));
    fillIn("source", voice.source->label());
    fillIn("address", isAddress(voice.source->path) ? voice.source->path : QString());
    fillIn("base", voice.base ? voice.base->label() : QString());
    return info->text();
}

/// Its config, and the tokenizer that it may bring.
void addFilesOfAdapter(ExportPlan& plan, const Adapter& adapter) {
    for (const Companion& file : adapter.config ? adapter.folder->companions : std::vector<Companion>()) {
        const bool isNeeded = (safetensors::describingNames().contains(file.name) && file.name != "config.json") ||
                              file.name.startsWith("additional_chat_templates/");
        if (!isNeeded)
            continue;
        plan.files.push_back(
            {file.name, file.newText() ? FileImage::ofText(*file.newText()) : FileImage::ofFile(file.file)});
        plan.bytes += plan.files.back().image.size;
    }
}

} // namespace

QString folder() {
    return dataFolder() + "/voices";
}

std::vector<LibraryVoice> list() {
    std::vector<LibraryVoice> voices;
    for (const auto& [name, entry] : entries()) {
        // Another program may have renamed or removed it since the folder was listed.
        if (LibraryVoice voice = LibraryVoice::read(name, entry); pathIsTaken(entry))
            voices.push_back(std::move(voice));
    }
    std::ranges::stable_sort(voices, {}, [](const LibraryVoice& voice) { return voice.name.toCaseFolded(); });
    return voices;
}

LibraryVoice find(const QString& name) {
    return LibraryVoice::read(name, entryOf(name));
}

QString pathOf(const QString& name) {
    const LibraryVoice voice = find(name);
    if (!voice.fault.isEmpty())
        fail("The voice in %1 cannot be used. %2", voice.entry, voice.fault);
    return voice.path;
}

QString resolve(const QString& text) {
    return isAddress(text) || pathIsTaken(text) || !entries().contains(text) ? text : pathOf(text);
}

void verifyNewName(const QString& name) {
    if (const QString reason = whyUnfit(name); !reason.isEmpty())
        throw Error(reason);
    if (isTaken(name))
        fail("The library already has a voice named \"%1\". Choose another name, or remove that one first.", name);
}

QString freeName(const QString& wanted) {
    static const QRegularExpression unfitStart(R"(^[-.\s]+)");
    constexpr qsizetype longestStem = 60;
    QString stem = QString(wanted).replace(unfitCharacters(), "-").remove(unfitStart).left(longestStem).trimmed();
    if (!whyUnfit(stem).isEmpty())
        stem = "voice";
    QString name = stem;
    for (int number = 2; isTaken(name); ++number)
        name = stem + '-' + QString::number(number);
    return name;
}

ExportPlan planEntry(const NewVoice& voice, const QString& name) {
    verifyNewName(name);
    if (!QDir().mkpath(folder()))
        fail("Cannot create the voice library, %1: %2.", folder(), systemError());
    // The file is planned beside its folder, which only comes to be when both its files are written.
    ExportPlan plan = planVoiceFile(voice, folder() + '/' + name + '.' + formatName(voice.format()));
    plan.layout = ExportPlan::Layout::Folder;
    plan.folder = plan.path = folder() + '/' + name;
    plan.replaces = false;
    plan.superseded.clear();
    plan.found.clear();
    plan.questions.clear();
    if (voice.isCopy && voice.source->adapter)
        addFilesOfAdapter(plan, *voice.source->adapter);
    plan.files.push_back({"voice.json", FileImage::ofText(infoText(voice, plan.model))});
    plan.bytes += plan.files.back().image.size;
    return plan;
}

void rename(const QString& name, const QString& newName) {
    const LibraryVoice old = find(name);
    if (newName == name)
        return;
    verifyNewName(newName);
    const auto renamedFile = [&](const QString& path) { return newName + '.' + QFileInfo(path).suffix(); };
    expectMove(old);
    const bool isLoose = QFileInfo(old.entry).isFile();
    const QString moved = folder() + '/' + (isLoose ? renamedFile(old.entry) : newName);
    if (const auto failure = platform::renameWithoutReplacing(old.entry.toStdString(), moved.toStdString())) {
        verifyNewName(newName);
        fail("Cannot rename %1: %2.", old.entry, systemError(failure));
    }
    // A cast is recorded under the file's name. The entry is whole whether or not this succeeds.
    if (!isLoose && QFileInfo(old.path).completeBaseName() == name && old.voice->model->indexes.empty())
        QDir(moved).rename(fileNameOf(old.path), renamedFile(old.path));
    syncFolder(folder());
}

QString moveToTrash(const QString& name) {
    const LibraryVoice voice = find(name);
    expectMove(voice);
    QFile entry(voice.entry);
    const QString path = entry.fileName();
    if (!entry.moveToTrash())
        fail("%1 cannot be moved to a trash, and stays as it is: %2. To be rid of it, delete it yourself.", path,
             entry.errorString());
    return entry.fileName();
}

} // namespace ws::library
