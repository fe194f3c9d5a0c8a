// print_outline MODEL gguf|safetensors: prints a line for each tensor that the model's settings imply.
#include "core/architectures/outline.h"
#include "core/formats/open.h"

#include <iostream>

int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv, argv + argc);
    const ws::Model model = ws::openModel(QString::fromStdString(arguments.at(1)));
    const auto tensors =
        ws::expectedTensors(model, arguments.at(2) == "gguf" ? ws::Format::Gguf : ws::Format::Safetensors);
    for (const ws::ExpectedTensor& tensor : tensors.value_or(std::vector<ws::ExpectedTensor>())) {
        std::cout << tensor.name << (tensor.isOptional ? " optional" : " required");
        for (const uint64_t size : tensor.shape)
            std::cout << ' ' << size;
        std::cout << '\n';
    }
}
