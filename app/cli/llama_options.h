#pragma once

#include "app/cli/command_line.h"
#include "core/runner/llama_command.h"

/// What the commands that run llama.cpp share.
namespace ws::cli {

struct LlamaArguments {
    std::optional<std::string> llama;
    std::optional<std::string> text;

    LlamaChoice choice(const Console& console) const;

    /// Empty for our own text.
    QString textPath() const;
};

/// --llama and --text, which it returns.
std::array<CLI::Option*, 2> addLlamaOptions(CLI::App& command, LlamaArguments& arguments, const char* textHelp);

} // namespace ws::cli
