#include "app/cli/llama_options.h"

namespace ws::cli {

LlamaChoice LlamaArguments::choice(const Console& console) const {
    if (llama == "")
        fail("The path of llama.cpp is empty.");
    return {QString::fromStdString(llama.value_or("")), console.threads};
}

QString LlamaArguments::textPath() const {
    if (text == "")
        fail("The path of the text is empty.");
    return QString::fromStdString(text.value_or(""));
}

std::array<CLI::Option*, 2> addLlamaOptions(CLI::App& command, LlamaArguments& arguments, const char* textHelp) {
    return {command.add_option("--text", arguments.text, textHelp)->type_name("FILE"),
            command.add_option("--llama", arguments.llama, "llama.cpp's folder, or one of its programs; else on PATH")
                ->type_name("PATH")};
}

} // namespace ws::cli
