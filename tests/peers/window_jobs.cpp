// Does what only the window offers, so that llama.cpp and Ollama can judge it.
//
//   window_jobs preview MODEL TEMPLATE LLAMA   prints the preview of a template's file, with the model's tokens
//   window_jobs modelfile MODEL OUTPUT         exports the model, and prints the Modelfile for beside it

#include "core/export/modelfile.h"
#include "core/formats/open.h"
#include "core/runner/llama_command.h"
#include "core/runner/template_preview.h"

#include <iostream>

namespace {

std::string resultOf(const QStringList& words) {
    const ws::Model model = ws::openModel(words.value(2));
    if (words.value(1) == "preview")
        return ws::renderSampleChat(ws::findLlama(words.value(4)),
                                    ws::InputFile::open(words.value(3))->readUpTo(0, 1 << 20),
                                    ws::TemplateTokens::of(model), {});
    const ws::ExportPlan plan = ws::planExport(model, words.value(3));
    ws::runExport(plan, {});
    return ws::Modelfile::of(plan).value_or(ws::Modelfile()).text(plan.folder).lines;
}

} // namespace

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    const ws::Result<std::string> result = ws::attempt([] { return resultOf(QCoreApplication::arguments()); });
    std::cout << (result ? *result : result.error().what());
    return result ? 0 : 2;
}
