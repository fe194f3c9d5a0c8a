#include "tests/fuzz/small_models.h"

#include "core/architectures/outline.h"
#include "core/formats/open.h"
#include "core/formats/packed/folding.h"
#include "tests/fuzz/exercise.h"

namespace ws::fuzz {
namespace {

constexpr size_t mostImpliedTensors = 80;
constexpr uint64_t mostImpliedValues = 1 << 13;

test::RawTensors storedTensors(const std::string& file) {
    test::RawTensors tensors;
    const ModelPtr model = openInMemory({{"a.safetensors", file}}, "a.safetensors");
    for (const TensorPtr& tensor : unfolded(model->tensors)) {
        if (!tensor->whyMissing.isEmpty())
            continue;
        std::string bytes(tensor->data.bytes, '\0');
        tensor->data.read(0, writableBytes(std::span(bytes)));
        tensors.push_back({tensor->name, tensor->data.shape, std::string(tensor->data.type->name), bytes});
    }
    return tensors;
}

void addImplied(test::RawTensors& tensors, const std::string& config) {
    Model described{.format = Format::Safetensors};
    described.config = JsonDocument::parse(config);
    for (const ExpectedTensor& expected :
         expectedTensors(described, Format::Safetensors).value_or(std::vector<ExpectedTensor>())) {
        if (tensors.size() >= mostImpliedTensors)
            return;
        const uint64_t values = elementCount(expected.shape);
        const bool isWanted = !expected.isOptional || expected.name == "lm_head.weight";
        // A packed weight is there as `weight_packed`.
        const auto standsForIt = [&](const test::RawTensor& each) { return each.name.starts_with(expected.name); };
        if (isWanted && values <= mostImpliedValues && std::ranges::none_of(tensors, standsForIt))
            tensors.push_back({expected.name, expected.shape, "BF16", std::string(2 * values, '\x3c')});
    }
}

} // namespace

std::string decoderMembers(const std::string& members) {
    return members + R"(,"vocab_size":8,"num_hidden_layers":1,"hidden_size":32,"intermediate_size":32,"head_dim":16,)"
                     R"("num_attention_heads":2,"num_key_value_heads":1,"tie_word_embeddings":false)";
}

std::string smallTokenizer() {
    return section("tokenizer.json", R"({"added_tokens":[{"id":3,"content":"</s>","special":true}],
"pre_tokenizer":{"type":"ByteLevel"},"model":{"vocab":{"a":0,"b":1,"ab":2,"[IMG_BREAK]":7},"merges":["a b"]}})");
}

ModelPtr openWithImpliedWeights(Files files) {
    test::RawTensors tensors;
    if (files.contains("model.safetensors"))
        tensors = storedTensors(files["model.safetensors"]);
    succeeds([&] { addImplied(tensors, files["config.json"]); });
    files["model.safetensors"] = test::safetensorsBytes(tensors);
    return openInMemory(std::move(files));
}

Model bareFolder(Files files) {
    Model folder{.format = Format::Safetensors, .isFolder = true};
    folder.config = JsonDocument::parse(files["config.json"]);
    const FolderPtr source = folderInMemory(files);
    for (const auto& [name, bytes] : files)
        folder.companions.push_back({.name = name, .file = source->open(name)});
    return folder;
}

ModelPtr openInMemory(Files files, const QString& name) {
    return std::make_shared<Model>(openModel(folderInMemory(std::move(files)), name, Unreadable::Refuse));
}

} // namespace ws::fuzz
