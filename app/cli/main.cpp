#include "app/cli/commands.h"
#include "app/cli/voice_commands.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <QCoreApplication>

#include <clocale>
#include <iostream>

namespace ws::cli {
namespace {

constexpr auto modelHelp = "A GGUF, safetensors or npy file, any one shard, an index, a folder, a URL or hf://org/repo";
constexpr auto keepVectorsHelp = "Leave norms and biases in their type, as llama.cpp needs";
constexpr auto architectureHelp = "Whose rules apply across formats, if the files do not say";
constexpr auto patternHelp = "a name, a glob or a piece of one name; repeat it or use commas";

/// The commands and their options. The process keeps the C locale, so numbers read the same everywhere.
class CommandLine {
public:
    CommandLine() {
        m_app.set_version_flag("--version", "weightsmith-cli " WEIGHTSMITH_VERSION);
        m_app.require_subcommand(0, 1);
        m_app.footer("Exit codes: 0 done, 1 an audit failed or compare found a difference, 2 bad input or failure, 3 a "
                     "question needs --yes.\n"
                     "After 2 and 3 nothing was written.");
        command("info", "List a model's metadata, tensors and problems", [this] { return runInfo(m_console, m_path); })
            .add_option("MODEL", m_path, modelHelp)
            ->required();
        declareCast();
        declareExtract();
        declareVoices();
        declareExport();
        declareQuantize();
        declareEdit();
        declareStats();
        declareCompare();
        declareAudit();
        command("samples", "Write small synthetic models to try things on",
                [this] { return runSamples(m_console, m_path); })
            .add_option("DIR", m_path, "The folder, which is created if need be")
            ->required();
    }

    ExitCode run(std::span<char*> words) {
        try {
            m_app.parse(static_cast<int>(words.size()), words.data());
        } catch (const CLI::ParseError& error) {
            if (error.get_exit_code() == 0) {
                m_app.exit(error);
                return ExitCode::Done;
            }
            m_console.json = std::ranges::count(words, std::string_view("--json")) > 0;
            return failWith(msg("%1. See --help.", error.what()));
        }
        if (!m_chosen) {
            std::cerr << m_app.help();
            return ExitCode::Failed;
        }
        if (m_threads > 0)
            setComputeThreads(m_threads);
        const Result<ExitCode> code = attempt(m_chosen);
        return code ? *code : failWith(code.error().message());
    }

private:
    ExitCode failWith(const QString& message) const {
        return m_console.finish({.status = Outcome::Status::Failed, .errors = {message}});
    }

    CLI::App& command(const char* name, const char* help, const std::function<ExitCode()>& action) {
        return commandOf(m_app, name, help, action);
    }

    CLI::App& commandOf(CLI::App& parent, const char* name, const char* help, const std::function<ExitCode()>& action) {
        CLI::App& command = *parent.add_subcommand(name, help);
        // The innermost command is called back first.
        command.callback([this, action] {
            if (!m_chosen)
                m_chosen = action;
        });
        command.add_flag("--json", m_console.json, "Print the result as JSON");
        command.add_flag("-y,--yes", m_console.assumesYes, "Answer every question with yes");
        if (hasWord("cast extract export quantize edit", name))
            command.add_flag("--verify", m_console.verifies, "Read the result back and check every tensor's hash");
        command.add_option("--threads", m_threads, "How many cores to use; all of them by default")
            ->check(CLI::Range(1, 1024).description(""))
            ->type_name("N");
        return command;
    }

    static void addPatterns(CLI::App& command, const char* flag, std::vector<std::string>& patterns,
                            const std::string& purpose) {
        command.add_option(flag, patterns, purpose + ": " + patternHelp)
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("NAME");
    }

    /// An option that may be repeated, and whose values may hold commas and brackets.
    static void addRepeated(CLI::App& command, const char* flag, std::vector<std::string>& values, const char* form,
                            const char* help) {
        command.add_option(flag, values, help)->allow_extra_args(false)->type_name(form);
    }

    void declareCast() {
        CLI::App& cast =
            command("cast", "Cast a voice, pack or delta onto a model", [this] { return runCast(m_console, m_cast); });
        CastOptions& options = m_cast.options;
        cast.add_option("VOICE", m_cast.voice,
                        "A head, a pack, a delta, a name in the library, or a whole model whose head is taken")
            ->required();
        cast.add_option("MODEL", m_cast.model, modelHelp)->required();
        cast.add_option("-o,--output", m_cast.output, "The result: a file, or a folder for a folder")->type_name("OUT");
        addPatterns(cast, "--tensor", options.tensors, "What to take from the voice");
        addPatterns(cast, "--exclude", options.excluded, "What to leave out");
        cast.add_option("--onto", options.onto, "The target of a single tensor")->type_name("NAME");
        cast.add_option("--quant", m_cast.quant, "The output type: keep (the default), target, or a type such as Q4_K")
            ->type_name("TYPE");
        cast.add_flag("--keep-vectors", options.keepsVectors, keepVectorsHelp);
        cast.add_flag("--speak", options.speak, "Give a tied model a head of its own and leave its embeddings alone");
        cast.add_option("--strength", options.strength, "How much of the voice or delta to use; 1 by default")
            ->check(CLI::Validator(CLI::Number).description(""))
            ->type_name("S");
        cast.add_option("--fuse", m_cast.furtherDeltas, "A further delta and its strength; all are encoded once")
            ->allow_extra_args(false)
            ->type_name("DELTA S");
        cast.add_option("--strip-prefix", options.stripPrefix, "Take this off the voice's names")->type_name("PREFIX");
        cast.add_option("--only-type", m_cast.onlyType, "Replace only the matrices of a type, such as F8_E4M3")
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
        cast.add_flag("--dry-run", m_cast.dryRun, "Show the plan and write nothing");
    }

    void declareExtract() {
        CLI::App& extract = command("extract", "Take a head or other tensors out of a model, as a voice or a delta",
                                    [this] { return runExtract(m_console, m_extract); });
        extract.add_option("MODEL", m_extract.model, modelHelp)->required();
        auto* output = extract.add_option("-o,--output", m_extract.output, "A .safetensors or .gguf file");
        extract.add_option("--library", m_extract.libraryName, "Put it in the voice library instead, under this name")
            ->excludes(output->type_name("VOICE"))
            ->type_name("NAME");
        addPatterns(extract, "--tensor", m_extract.extraction.tensors, "What to take instead of the head");
        extract.add_option("--base", m_extract.base, "Subtract this model, which makes a delta")->type_name("MODEL");
        extract.add_option("--architecture", m_extract.extraction.architecture, architectureHelp)->type_name("NAME");
    }

    void declareVoices() {
        CLI::App& voices =
            command("voices", "Keep a library of voices", [this] { return runVoicesList(m_console, m_voices); });
        voices.require_subcommand(0, 1);
        const auto verb = [&](const char* name, const char* help, auto* action) -> CLI::App& {
            return commandOf(voices, name, help, [this, action] { return action(m_console, m_voices); });
        };
        const auto named = [this](CLI::App& command) -> CLI::App& {
            command.add_option("NAME", m_voices.name, "A voice in the library")->required();
            return command;
        };
        verb("list", "List the voices", &runVoicesList)
            .add_option("--for", m_voices.model, "Say whether each fits this model")
            ->type_name("MODEL");
        CLI::App& add = verb("add", "Copy a voice, a pack, a delta or a model's head into the library", &runVoicesAdd);
        add.add_option("FILE", m_voices.file, modelHelp)->required();
        add.add_option("--name", m_voices.newName, "Its name there; by default the file's")->type_name("NAME");
        named(verb("rename", "Give a voice another name", &runVoicesRename))
            .add_option("NEW", m_voices.newName, "Its new name")
            ->required();
        named(verb("remove", "Move a voice to the trash", &runVoicesRemove));
        named(verb("path", "Print the path of a voice's file", &runVoicesPath));
    }

    void declareExport() {
        CLI::App& save = command("export", "Write a model or some of its tensors, perhaps in another format or type",
                                 [this] { return runExportCommand(m_console, m_export); });
        save.add_option("MODEL", m_export.model, modelHelp)->required();
        save.add_option("-o,--output", m_export.output, "A .gguf, .safetensors or .npy file, or a folder for a folder")
            ->required()
            ->type_name("OUT");
        addPatterns(save, "--tensor", m_export.conversion.tensors, "What to export");
        save.add_option("--type", m_export.type, "Convert to a type such as BF16, Q8_0 or Q4_K")->type_name("TYPE");
        save.add_flag("--keep-vectors", m_export.conversion.keepsVectors, keepVectorsHelp);
        save.add_option("--strip-prefix", m_export.conversion.stripPrefix, "Take this off the names")
            ->type_name("PREFIX");
    }

    void declareQuantize() {
        CLI::App& quantize = command("quantize", "Give a GGUF's tensors other types, by a preset, rules or a recipe",
                                     [this] { return runQuantize(m_console, m_quantize); });
        quantize.add_option("MODEL", m_quantize.model, "A GGUF, or any one of its shards")->required();
        quantize.add_option("TYPE", m_quantize.preset, "A preset such as Q4_K_M, Q8_0, IQ4_XS or BF16, or keep");
        quantize.add_option("-o,--output", m_quantize.output, "The result, a .gguf file")->type_name("OUT");
        quantize.add_flag("--pure", m_quantize.isPure, "Give every matrix the preset's main type");
        addRepeated(quantize, "--tensor-type", m_quantize.rules, "REGEX=TYPE",
                    "A type, or keep, for the names that match; the first rule wins");
        quantize.add_option("--like", m_quantize.like, "Use the same types as that GGUF")->type_name("MODEL");
        quantize.add_option("--imatrix", m_quantize.importance, "An importance matrix, as GGUF or imatrix.dat")
            ->type_name("FILE");
        quantize.add_flag("--towers", m_quantize.quantizesTowers,
                          "Quantize vision and audio towers and projectors too");
        quantize.add_flag("--routers", m_quantize.quantizesRouters, "Quantize the experts' routers too");
        quantize.add_option("--recipe", m_quantize.recipe, "Start from a saved recipe")->type_name("FILE");
        quantize.add_option("--save-recipe", m_quantize.savedRecipe, "Save these choices as a recipe")
            ->type_name("FILE");
        quantize.add_flag("--dry-run", m_quantize.dryRun,
                          "Show each tensor's type and sampled error, and write no model");
    }

    void declareEdit() {
        CLI::App& edit = command("edit", "Change keys and tensors, or split and merge shards",
                                 [this] { return runEdit(m_console, m_edit); });
        edit.add_option("MODEL", m_edit.model, modelHelp)->required();
        edit.add_option("-o,--output", m_edit.output, "The result: a file, or a folder for a folder")->type_name("OUT");
        addRepeated(edit, "--set", m_edit.assignments, "KEY[:TYPE]=VALUE",
                    "Add or change a key; it keeps its type unless one is given");
        addRepeated(edit, "--set-file", m_edit.fileAssignments, "KEY=FILE",
                    "The same with a file's contents, such as a chat template");
        addRepeated(edit, "--remove", m_edit.removedKeys, "KEY", "Remove a key");
        addPatterns(edit, "--remove-tensor", m_edit.removedTensors, "What to remove");
        addRepeated(edit, "--rename-tensor", m_edit.renamed, "OLD=NEW", "Rename a tensor");
        addRepeated(edit, "--rename-pattern", m_edit.renamePatterns, "REGEX=TEXT",
                    "Rename many; \\1 stands for the first group");
        addRepeated(edit, "--add-tensor", m_edit.added, "NAME[:ITS_NAME]=FILE",
                    "Add a tensor of a model, or the only one of a file");
        addRepeated(edit, "--set-type", m_edit.retyped, "NAME=TYPE", "Convert a tensor, or those of a glob");
        auto* split =
            edit.add_option("--split", m_edit.shardSize, "Write shards of at most this size, such as 4G or 500MiB");
        edit.add_flag("--merge", m_edit.merges, "Write one file")->excludes(split->type_name("SIZE"));
        edit.add_flag("--dry-run", m_edit.dryRun, "Show the changes and write nothing");
    }

    void declareStats() {
        CLI::App& stats = command("stats", "Measure tensors' values, and the error that other types would give them",
                                  [this] { return runStats(m_console, m_stats); });
        stats.add_option("MODEL", m_stats.model, modelHelp)->required();
        addPatterns(stats, "--tensor", m_stats.tensors, "What to measure");
        stats
            .add_option("--as", m_stats.types, "A type to try, such as Q4_K, or all that fit; repeat it or use commas")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("TYPE");
    }

    void declareCompare() {
        CLI::App& compare = command("compare", "Measure how a model differs from a reference, in any two formats",
                                    [this] { return runCompare(m_console, m_compare); });
        compare.add_option("MODEL", m_compare.model, modelHelp)->required();
        compare.add_option("REFERENCE", m_compare.reference, "Its source or base")->required();
        addPatterns(compare, "--tensor", m_compare.tensors, "What to compare");
        compare
            .add_option("--tokens", m_compare.tokens, "How many of the tokens that moved most to list; 10 by default")
            ->check(CLI::Range(0, 1000).description(""))
            ->type_name("N");
        compare.add_option("--architecture", m_compare.architecture, architectureHelp)->type_name("NAME");
    }

    void declareAudit() {
        CLI::App& audit = command("audit", "Check that a quantization followed its config and kept its towers",
                                  [this] { return runAudit(m_console, m_audit); });
        audit
            .add_option("MODEL", m_audit.models,
                        "Checkpoints; a GGUF's mmproj file is found beside it, or named after it")
            ->required();
        audit
            .add_option("--reference", m_audit.references,
                        "The source, to compare values with; again for its mmproj file")
            ->allow_extra_args(false)
            ->type_name("MODEL");
        audit
            .add_option("--allow-quantized", m_audit.allowedQuantized,
                        "A family that may be quantized, such as vision_tower")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("FAMILY");
        audit.add_flag("--deep", m_audit.isDeep, "Scan every value for NaN, infinity, zero tensors and bad scales");
        audit.add_flag("--strict", m_audit.isStrict, "Exit with 1 on a warning too");
        audit.add_option("--report", m_audit.reports, "Save a report as .md, .html or .json")
            ->allow_extra_args(false)
            ->type_name("FILE");
    }

    CLI::App m_app{"Inspect, compare and audit models, cast voices onto them and export the result.",
                   "weightsmith-cli"};
    Console m_console;
    int m_threads = 0;
    std::string m_path;
    CastArguments m_cast;
    ExtractArguments m_extract;
    VoicesArguments m_voices;
    ExportArguments m_export;
    QuantizeArguments m_quantize;
    EditArguments m_edit;
    StatsArguments m_stats;
    CompareArguments m_compare;
    AuditArguments m_audit;
    std::function<ExitCode()> m_chosen;
};

} // namespace
} // namespace ws::cli

int main(int argc, char** argv) {
    using namespace ws::cli;
    // Only the network needs an application object, and making one costs time and sets the locale.
    std::optional<QCoreApplication> application;
    if (std::any_of(argv, argv + argc, [](const char* word) { return std::string_view(word).contains("://"); })) {
        static int ownWords = 1;
        application.emplace(ownWords, argv);
        std::setlocale(LC_ALL, "C");
    }
    const auto code = ws::attempt([&] { return CommandLine().run({argv, static_cast<size_t>(argc)}); });
    if (!code)
        std::cerr << code.error().what() << '\n';
    const bool wasPrinted = std::cout.flush().good();
    return static_cast<int>(code && wasPrinted ? *code : ExitCode::Failed);
}
