#include "core/export/modelfile.h"
#include "core/formats/stores/ollama.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/sections.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"

namespace ws::fuzz {
namespace {

/// An input names its blobs by one digit, and a digest as "@" and that digit. A hash would not survive mutation.
std::string withDigests(std::string_view text) {
    std::string full;
    for (size_t at = 0; at < text.size(); ++at) {
        const bool isDigest = text[at] == '@' && at + 1 < text.size();
        full += isDigest ? "sha256:" + std::string(64, text[++at]) : std::string(1, text[at]);
    }
    return full;
}

bool runOllama(std::string_view input) {
    Files files = splitSections(input);
    Files blobs;
    for (const auto& [name, bytes] : files)
        blobs["sha256-" + name.left(1).repeated(64)] = withDigests(bytes);
    return succeeds([&] {
        const JsonPtr json = JsonDocument::parse(withDigests(files["manifest"]));
        const auto manifest =
            std::make_shared<ollama::Manifest>(ollama::Manifest::parse(json->root(), folderInMemory(blobs), "a:b"));
        for (const ollama::Manifest::Layer& layer : manifest->layers)
            require(!layer.blob.contains('/') && !layer.blob.contains('.'), "a blob lies in the store");
        succeeds([&] { Modelfile{.weights = "/", .origin = manifest}.text("/"); });
        ollama::openLayer(manifest, "model");
    });
}

Seeds ollamaSeeds() {
    const auto layer = [](const std::string& kind, char blob) {
        return R"({"mediaType":"application/vnd.ollama.image.)" + kind + R"(","digest":"@)" + blob + R"("})";
    };
    const std::string build = R"({"runner":"ggml","config":{"digest":"@2"},"layers":[)" + layer("model", '1') + ',' +
                              layer("template", '3') + ',' + layer("params", '4') + ',' + layer("messages", '5') + ',' +
                              layer("adapter", '1') + "]}";
    const std::string blobs = section("1", test::ggufBytes({}, {})) + section("2", R"({"renderer":"a","parser":"b"})") +
                              section("3", "{{ \"a\" }}\n") + section("4", R"({"stop":["a"],"seed":1})") +
                              section("5", R"([{"role":"user","content":"a"}])");
    return {
        section("manifest", build) + blobs,
        section("manifest", R"({"manifests":[{"runner":"mlx","digest":"@9"},{"runner":"llamacpp","digest":"@6"}]})") +
            section("6", build) + blobs,
        section("manifest", R"({"manifests":[)" + build + "]}") + blobs};
}

} // namespace

Target ollamaTarget() {
    return {"ollama", runOllama, ollamaSeeds};
}

} // namespace ws::fuzz
