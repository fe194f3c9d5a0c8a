// Stands in for llama-perplexity or llama-imatrix, by the name that it is run under. Its model looks only at the last
// byte, and multiplies by every square matrix in turn, those of layer 1 with thirty times the gain.
//
// Each run adds a line to "runs" beside it, and does as the word in "fault" there says.

#include "core/formats/open.h"
#include "tests/support/builders.h"

#include <QFileInfo>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>
#include <iostream>
#include <numeric>
#include <thread>

using namespace ws;
using namespace ws::test;

namespace {

using Vector = std::vector<float>;

std::string contentsOf(const std::string& path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
}

Vector allValuesOf(const Tensor& tensor) {
    Vector values(tensor.data.elements());
    tensor.values().readValues(0, values);
    return values;
}

Vector times(const Vector& matrix, const Vector& input) {
    Vector output(matrix.size() / input.size());
    for (size_t row = 0; row < output.size(); ++row)
        output[row] = std::inner_product(input.begin(), input.end(), &matrix[row * input.size()], 0.0F);
    return output;
}

/// The logits after each token.
std::vector<Vector> logitsOf(const Model& model) {
    const Vector embeddings = allValuesOf(*model.find("token_embd.weight"));
    const size_t width = rowLength(model.find("token_embd.weight")->data.shape);
    std::vector<Vector> states;
    for (size_t first = 0; first < embeddings.size(); first += width)
        states.emplace_back(&embeddings[first], &embeddings[first] + width);
    for (const TensorPtr& tensor : model.tensors) {
        if (!tensor->name.starts_with("blk.") || tensor->data.shape != Shape{width, width})
            continue;
        const Vector matrix = allValuesOf(*tensor);
        const float gain = tensor->name.starts_with("blk.1.") ? 0.9F : 0.03F;
        for (Vector& state : states)
            std::ranges::transform(state, times(matrix, state), state.begin(),
                                   [=](float own, float added) { return own + gain * added; });
    }
    const Vector head = model.find("output.weight") ? allValuesOf(*model.find("output.weight")) : embeddings;
    for (Vector& state : states)
        state = times(head, state);
    return states;
}

/// Returns the logarithm of the probability of `actual`.
double addPrediction(std::string& file, const Vector& logits, uint32_t actual) {
    const float most = std::ranges::max(logits);
    const float least = std::max(std::ranges::min(logits), most - 16);
    double sum = 0;
    for (const float logit : logits)
        sum += std::exp(logit - most);
    const float step = (most - least) / 65535;
    file += littleEndian(step) + littleEndian(static_cast<float>(least - most - std::log(sum)));
    for (const float logit : logits)
        file += littleEndian(static_cast<uint16_t>(step > 0 ? std::lround(std::max(logit - least, 0.0F) / step) : 0));
    file.append(logits.size() % 2 * 2, '\0');
    return logits[actual] - most - std::log(sum);
}

std::string predictions(const Model& model, const std::string& text, uint32_t context, uint32_t chunks, bool prints) {
    const std::vector<Vector> logits = logitsOf(model);
    std::string file = "_logits_" + littleEndian(context);
    if (text.size() < 2 * size_t{context})
        return file;
    chunks = std::min(chunks, static_cast<uint32_t>(text.size() / context));
    const auto shift = static_cast<uint32_t>(model.metadata().count("toy.token_shift").value_or(0));
    const auto tokenAt = [&](size_t position) {
        return (static_cast<uint8_t>(text[position]) + shift) % static_cast<uint32_t>(logits.size());
    };
    file += littleEndian(static_cast<uint32_t>(logits.size())) + littleEndian(chunks);
    for (size_t position = 0; position < size_t{chunks} * context; ++position)
        file += littleEndian(tokenAt(position));
    double surprise = 0;
    double count = 0;
    for (size_t chunk = 0; chunk < chunks; ++chunk) {
        for (size_t position = chunk * context + context / 2; position + 1 < (chunk + 1) * context; ++position, ++count)
            surprise -= addPrediction(file, logits[tokenAt(position)], tokenAt(position + 1));
        if (prints)
            std::cout << '[' << chunk + 1 << ']' << std::fixed << std::exp(surprise / count) << ',';
    }
    return file;
}

/// No token reaches expert 1.
std::string importance(const Model& model, const std::string& textPath) {
    RawTensors entries;
    for (const TensorPtr& tensor : model.tensors) {
        const Shape& shape = tensor->data.shape;
        if (shape.size() < 2 || tensor->name == "token_embd.weight")
            continue;
        const uint64_t experts = shape.size() == 3 ? shape.front() : 1;
        Floats counts(static_cast<qsizetype>(experts), 100);
        counts.back() = experts > 1 ? 0 : 100;
        entries.push_back(
            floats(tensor->name + ".in_sum2", {experts, rowLength(shape)}, sequence(experts * rowLength(shape), 100)));
        entries.push_back(floats(tensor->name + ".counts", {experts, 1}, counts));
    }
    return ggufBytes(entries, {textKey("general.type", "imatrix"), textKey("imatrix.datasets", textPath),
                               countKey("imatrix.chunk_count", 3)});
}

int run(std::span<char*> words) {
    const auto option = [&](std::string_view name) { return std::string(*(std::ranges::find(words, name) + 1)); };
    const QFileInfo program(words.front());
    const std::string folder = program.path().toStdString();
    std::ofstream(folder + "/runs", std::ios::app) << program.fileName().toStdString() << '\n';
    const std::string fault = contentsOf(folder + "/fault");
    const auto runs = std::ranges::count(contentsOf(folder + "/runs"), '\n');
    if (fault == "crash")
        std::raise(SIGTERM);
    if (fault == "hang in run " + std::to_string(runs))
        std::this_thread::sleep_for(std::chrono::minutes(10));
    if (fault == "refuse") {
        std::cerr << "unknown model architecture\n";
        return 1;
    }
    const Model model = openModel(QString::fromStdString(option("-m")));
    const bool isImatrix = program.fileName() == "llama-imatrix";
    const bool isSilent = fault == "lose the log" || fault == "lose the log in run " + std::to_string(runs);
    const bool prints = !isSilent && fault != "lose the end of the log";
    std::cerr << (isSilent ? "" : "loaded the model\n");
    if (fault == "print too much")
        std::cout << '[' << option("--chunks") << "]1000.0,";
    std::string file = isImatrix ? importance(model, option("-f"))
                                 : predictions(model, contentsOf(option("-f")), std::stoul(option("-c")),
                                               std::stoul(option("--chunks")), prints);
    if (fault == "cut")
        file.resize(file.size() - 40);
    if (fault == "another format")
        file[1] = 'L';
    if (fault == "longer")
        file += "more";
    if (fault != "save nothing")
        std::ofstream(option(isImatrix ? "-o" : "--kl-divergence-base")) << file;
    return 0;
}

} // namespace

int main(int argc, char** argv) {
    return attempt([&] { return run({argv, static_cast<size_t>(argc)}); }).value_or(1);
}
