#include "app/cli/commands.h"
#include "core/base/parse_number.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/encode/retype.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/token_roles.h"
#include "core/edit/tensors/add_remove.h"
#include "core/edit/tensors/rename.h"
#include "core/edit/tensors/shards.h"

namespace ws::cli {
namespace {

struct EditArguments {
    std::string model;
    std::string output;
    std::vector<std::string> assignments;
    std::vector<std::string> fileAssignments;
    std::vector<std::string> removedKeys;
    std::vector<std::string> settings;
    std::vector<std::string> removedSettings;
    std::vector<std::string> tokens;
    std::vector<std::string> tokenIds;
    std::vector<std::string> renamed;
    std::vector<std::string> renamePatterns;
    std::vector<std::string> removedTensors;
    std::vector<std::string> added;
    std::vector<std::string> retyped;
    std::optional<std::string> shardSize;
    bool merges = false;
    bool dryRun = false;
};

std::pair<std::string, std::string> sidesOf(const std::string& text, size_t equals, const char* form) {
    if (equals == std::string::npos || equals == 0)
        fail("\"%1\" must have the form %2.", text, form);
    return {text.substr(0, equals), text.substr(equals + 1)};
}

void rename(Draft& draft, const EditArguments& arguments) {
    std::vector<Renaming> renamings;
    for (const std::string& text : arguments.renamed) {
        const auto [from, to] = sidesOf(text, text.find('='), "OLD=NEW");
        renamings.push_back({from, to});
    }
    renameTensors(draft, renamings);
    for (const std::string& text : arguments.renamePatterns) {
        const auto [find, replacement] = sidesOf(text, text.rfind('='), "REGEX=REPLACEMENT");
        renamings = renamingsBy(draft.model, {QString::fromStdString(find), QString::fromStdString(replacement), true});
        if (renamings.empty())
            fail("\"%1\" matches no tensor name in %2, or changes none.", find, draft.model.label());
        renameTensors(draft, renamings);
    }
}

void add(Draft& draft, const std::string& text) {
    const auto [names, path] = sidesOf(text, text.find('='), "NAME=FILE or NAME:ITS_NAME=FILE");
    const ModelPtr opened = openShared(path);
    const Model& other = *opened;
    const size_t colon = other.find(names) ? std::string::npos : names.find(':');
    const std::string name = names.substr(0, colon);
    if (colon != std::string::npos)
        addTensors(draft, other, {{names.substr(colon + 1), name}});
    else if (other.find(name) || other.tensors.size() == 1)
        addTensors(draft, other, {{other.find(name) ? name : other.tensors.front()->name, name}});
    else
        fail("%1 has no tensor named %2. Say which to take: %2:ITS_NAME=FILE.", other.label(), name);
}

void setTokenRoles(Draft& draft, const EditArguments& arguments) {
    for (const std::string& text : arguments.tokens) {
        const auto [role, token] = sidesOf(text, text.find('='), "ROLE=TEXT");
        setTokenRole(draft, tokenRoleNamed(role), token);
    }
    for (const std::string& text : arguments.tokenIds) {
        const auto [role, digits] = sidesOf(text, text.find('='), "ROLE=ID");
        const std::optional<uint64_t> id = parseNumber<uint64_t>(digits);
        if (!id)
            fail("\"%1\" is not a token id. --set-token takes a token's text.", digits);
        setTokenRole(draft, tokenRoleNamed(role), *id);
    }
}

/// Removals come first, so that a name can be freed and used again.
void applyAll(Draft& draft, const EditArguments& arguments) {
    for (const std::string& key : arguments.removedKeys)
        removeKey(draft, key);
    for (const std::string& assignment : arguments.assignments)
        assignKey(draft, assignment);
    for (const std::string& assignment : arguments.fileAssignments)
        assignKeyFromFile(draft, assignment);
    for (const std::string& setting : arguments.removedSettings)
        removeConfigValue(draft, setting);
    for (const std::string& assignment : arguments.settings)
        assignConfigValue(draft, assignment);
    setTokenRoles(draft, arguments);
    removeTensors(draft, arguments.removedTensors);
    rename(draft, arguments);
    for (const std::string& text : arguments.added)
        add(draft, text);
    for (const std::string& text : arguments.retyped) {
        const auto [pattern, type] = sidesOf(text, text.rfind('='), "NAME=TYPE");
        changeType(draft, {pattern}, parseType(type));
    }
    if (arguments.shardSize)
        splitIntoShards(draft, parseSize(QString::fromStdString(*arguments.shardSize)));
    if (arguments.merges)
        mergeIntoOneFile(draft);
}

ExitCode runEdit(const Console& console, const EditArguments& arguments) {
    requireOutput(arguments.output, arguments.dryRun);
    const ModelPtr model = openShared(arguments.model);
    QStringList steps;
    const Edit edit = makeEdit(*model, [&](Draft& draft) {
        applyAll(draft, arguments);
        steps = draft.steps;
    });
    Outcome outcome{.notices = edit.notices, .questions = edit.questions};
    if (steps.isEmpty())
        outcome.notices << msg("Nothing changes, so the result is a copy.");
    if (!console.json) {
        for (const QString& step : std::as_const(steps))
            Console::print("  " + step);
    }
    return console.deliver(edit.result, arguments.output, arguments.dryRun, outcome,
                           [&](JsonWriter& json) { json.key("changes").strings(steps); });
}

} // namespace

void declareEdit(CommandLine& line) {
    auto [edit, arguments] =
        line.addWriting("edit", "Change keys, settings and tensors, or split and merge shards", &runEdit);
    edit.add_option("MODEL", arguments.model, modelHelp)->required();
    edit.add_option("-o,--output", arguments.output, "The result: a file, or a folder for a folder")->type_name("OUT");
    addRepeated(edit, "--set", arguments.assignments, "KEY[:TYPE]=VALUE",
                "Add or change a key; it keeps its type unless one is given");
    addRepeated(edit, "--set-file", arguments.fileAssignments, "KEY=FILE",
                "The same with a file's contents, such as a chat template");
    addRepeated(edit, "--remove", arguments.removedKeys, "KEY", "Remove a key");
    addRepeated(edit, "--set-config", arguments.settings, "[FILE:]KEY.PATH=JSON",
                "Add or change a setting of a folder's config.json, or of another of its JSON files");
    addRepeated(edit, "--remove-config", arguments.removedSettings, "[FILE:]KEY.PATH", "Remove such a setting");
    addRepeated(edit, "--set-token", arguments.tokens, "ROLE=TEXT",
                "Make a token the bos, eos or pad token, wherever the model states that");
    addRepeated(edit, "--set-token-id", arguments.tokenIds, "ROLE=ID", "The same by the token's id");
    addPatterns(edit, "--remove-tensor", arguments.removedTensors, "What to remove");
    addRepeated(edit, "--rename-tensor", arguments.renamed, "OLD=NEW", "Rename a tensor");
    addRepeated(edit, "--rename-pattern", arguments.renamePatterns, "REGEX=TEXT",
                "Rename many; \\1 stands for the first group");
    addRepeated(edit, "--add-tensor", arguments.added, "NAME[:ITS_NAME]=FILE",
                "Add a tensor of a model, or the only one of a file");
    addRepeated(edit, "--set-type", arguments.retyped, "NAME=TYPE", "Convert a tensor, or those of a glob");
    auto* split =
        edit.add_option("--split", arguments.shardSize, "Write shards of at most this size, such as 4G or 500MiB");
    edit.add_flag("--merge", arguments.merges, "Write one file")->excludes(split->type_name("SIZE"));
    edit.add_flag("--dry-run", arguments.dryRun, "Show the changes and write nothing");
}

} // namespace ws::cli
