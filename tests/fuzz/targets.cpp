#include "tests/fuzz/targets.h"

#include "core/formats/importance_matrix.h"
#include "core/formats/open.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/sections.h"
#include "tests/fuzz/seeds.h"

namespace ws::fuzz {
namespace {

bool openAndExercise(Files files, const QString& name, Unreadable unreadable = Unreadable::Refuse) {
    const FolderPtr folder = folderInMemory(std::move(files));
    return succeeds([&] { exercise(std::make_shared<Model>(openModel(folder, name, unreadable))); });
}

bool runFile(const QString& name, std::string_view bytes) {
    return openAndExercise({{name, std::string(bytes)}}, name);
}

/// The format is told from the contents, so another target would find this magic and spend its time there.
bool belongsToGgufTarget(std::string_view input) {
    return input.starts_with("GGUF");
}

bool runGguf(std::string_view input) {
    return runFile("model.gguf", input);
}

bool runSafetensors(std::string_view input) {
    return !belongsToGgufTarget(input) && runFile("model.safetensors", expanded(input));
}

bool runNpy(std::string_view input) {
    return !belongsToGgufTarget(input) && runFile("lm_head.weight.npy", input);
}

bool runFolder(std::string_view input) {
    return openAndExercise(splitSections(input), {}, Unreadable::List);
}

bool runImportanceMatrix(std::string_view input) {
    return succeeds([&] { ImportanceMatrix::read(*folderInMemory({{"imatrix", std::string(input)}}), "imatrix"); });
}

} // namespace

std::span<const Target> targets() {
    static const std::vector<Target> all{
        {"gguf", runGguf, ggufSeeds},
        {"safetensors", runSafetensors, safetensorsSeeds},
        {"npy", runNpy, npySeeds},
        {"folder", runFolder, folderSeeds},
        {"imatrix", runImportanceMatrix, importanceMatrixSeeds},
        converterTarget(),
        sentencePieceTarget(),
        adapterTarget(),
        probesTarget(),
        predictionsTarget(),
        journalTarget(),
        settingsTarget(),
        ollamaTarget(),
    };
    return all;
}

} // namespace ws::fuzz
