#pragma once

#include "core/runner/work_folder.h"
#include "tests/support/checks.h"

namespace ws::test {

/// A folder with the programs of tests/toy_llama, and models for them. The cache is in the sandbox while this lives.
class ToyLlama {
public:
    explicit ToyLlama(const Sandbox& box) : m_box(box), m_outerCache(qgetenv("XDG_CACHE_HOME")) {
        box.write("llama/runs", "");
        for (const char* name : {"llama/llama-perplexity", "llama/llama-imatrix"})
            box.link(name, QCoreApplication::applicationDirPath() + "/toy_llama");
        qputenv("XDG_CACHE_HOME", box.path("cache").toLocal8Bit());
    }

    ~ToyLlama() { qputenv("XDG_CACHE_HOME", m_outerCache); }
    Q_DISABLE_COPY_MOVE(ToyLlama)

    QString folder() const { return m_box.path("llama"); }
    void setFault(const std::string& fault) const { m_box.write("llama/fault", fault); }
    int runs() const { return static_cast<int>(std::ranges::count(m_box.read("llama/runs"), '\n')); }
    bool hasLeftFiles() const { return !m_box.entries("cache/weightsmith").filter("work-").isEmpty(); }

    static constexpr uint64_t width = 256;
    static constexpr uint64_t vocabulary = 33;

    /// Three layers of two matrices, and a tied head.
    static RawTensors tensors(uint32_t seed = 1) {
        RawTensors all{floats("token_embd.weight", {vocabulary, width}, bellNoise(vocabulary * width, 0.09F, seed))};
        for (const std::string layer : {"blk.0.", "blk.1.", "blk.2."}) {
            all.push_back(filled(layer + "ffn_norm.weight", {width}, 1));
            for (const char* role : {"ffn_up.weight", "ffn_down.weight"})
                all.push_back(floats(layer + role, {width, width}, bellNoise(width * width, 0.06F, ++seed)));
        }
        return all;
    }

    static GgufKeys keys() {
        std::vector<std::string> tokens;
        for (char letter = 'A'; tokens.size() < vocabulary; ++letter)
            tokens.emplace_back(1, letter);
        GgufKeys all = architectureKeys("llama", {{"context_length", 2048}});
        all.push_back(textKey("tokenizer.ggml.model", "llama"));
        all.push_back(tokensKey(tokens));
        return all;
    }

    QString model(const QString& name = "model.gguf", uint32_t seed = 1) const {
        return m_box.gguf(name, tensors(seed), keys());
    }

private:
    const Sandbox& m_box;
    QByteArray m_outerCache;
};

} // namespace ws::test
