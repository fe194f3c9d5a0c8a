#pragma once

#include "app/cli/console.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace ws::cli {

constexpr auto modelHelp =
    "A GGUF, safetensors or npy file, any one shard, an index, a folder, a URL, hf://org/repo or ollama:NAME";
constexpr auto keepVectorsHelp = "Leave norms and biases in their type, as llama.cpp needs";
constexpr auto architectureHelp = "Whose rules apply across formats, if the files do not say";

/// A command being declared: where its options are added, and the values that they fill.
template <class Arguments>
struct Command {
    CLI::App& options;
    Arguments& arguments;
};

/// Holds the commands and the options that they share, and runs the one that is asked for. The process keeps the C
/// locale, so numbers read the same everywhere.
class CommandLine {
public:
    /// What a command does. It returns its exit code or throws an Error.
    template <class Arguments>
    using Run = ExitCode(const Console&, Arguments);

    CommandLine();

    template <class Arguments>
    auto add(const char* name, const char* help, Run<Arguments>* run) {
        return addTo(m_app, name, help, run);
    }

    /// A command that writes a model, and so has --verify.
    template <class Arguments>
    auto addWriting(const char* name, const char* help, Run<Arguments>* run) {
        return addTo(m_app, name, help, run, true);
    }

    template <class Arguments>
    auto addTo(CLI::App& parent, const char* name, const char* help, Run<Arguments>* run, bool canVerify = false) {
        using Values = std::remove_cvref_t<Arguments>;
        const auto values = std::make_shared<Values>();
        const auto action = [this, run, values] { return run(m_console, *values); };
        return Command<Values>{addCommand(parent, name, help, action, canVerify), *values};
    }

    ExitCode run(std::span<char*> words);

private:
    using Action = std::function<ExitCode()>;

    CLI::App& addCommand(CLI::App& parent, const char* name, const char* help, const Action& action, bool canVerify);
    ExitCode failWith(const QString& message) const;

    CLI::App m_app;
    Console m_console;
    Action m_chosen;
};

/// An option that takes tensor names and globs.
void addPatterns(CLI::App& command, const char* flag, std::vector<std::string>& patterns, const std::string& purpose);

/// An option that may be repeated, and whose values may hold commas and brackets.
CLI::Option* addRepeated(CLI::App& command, const char* flag, std::vector<std::string>& values, const char* form,
                         const char* help);

} // namespace ws::cli
