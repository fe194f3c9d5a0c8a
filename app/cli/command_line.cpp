#include "app/cli/command_line.h"

#include <iostream>

namespace ws::cli {

CommandLine::CommandLine()
    : m_app("Inspect, convert, quantize, compare and audit models, and merge LoRAs and tuned heads into them.",
            "weightsmith-cli") {
    m_app.set_version_flag("--version", "weightsmith-cli " WEIGHTSMITH_VERSION);
    m_app.require_subcommand(0, 1);
    m_app.footer("Exit codes: 0 done, 1 an audit failed or compare found a difference, 2 bad input or failure, 3 a "
                 "question needs --yes.\n"
                 "After 2 and 3 nothing was written. 4 is a failure after something was.");
}

ExitCode CommandLine::run(std::span<char*> words) {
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
    if (m_console.threads > 0)
        setComputeThreads(m_console.threads);
    const Result<ExitCode> code = attempt(m_chosen);
    return code ? *code : failWith(code.error().message());
}

ExitCode CommandLine::failWith(const QString& message) const {
    return m_console.finish({.status = Outcome::Status::Failed, .errors = {message}});
}

CLI::App& CommandLine::addCommand(CLI::App& parent, const char* name, const char* help, const Action& action,
                                  bool canVerify) {
    CLI::App& command = *parent.add_subcommand(name, help);
    // The innermost command is called back first.
    command.callback([this, action] {
        if (!m_chosen)
            m_chosen = action;
    });
    command.add_flag("--json", m_console.json, "Print the result as JSON");
    command.add_flag("-y,--yes", m_console.assumesYes, "Answer every question with yes");
    if (canVerify)
        command.add_flag("--verify", m_console.verifies, "Read the result back and check every tensor's hash");
    command.add_option("--threads", m_console.threads, "How many cores to use; all of them by default")
        ->check(CLI::Range(1, 1024).description(""))
        ->type_name("N");
    return command;
}

void addPatterns(CLI::App& command, const char* flag, std::vector<std::string>& patterns, const std::string& purpose) {
    command.add_option(flag, patterns, purpose + ": a name, a glob or a piece of one name; repeat it or use commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("NAME");
}

CLI::Option* addRepeated(CLI::App& command, const char* flag, std::vector<std::string>& values, const char* form,
                         const char* help) {
    return command.add_option(flag, values, help)->allow_extra_args(false)->type_name(form);
}

} // namespace ws::cli
