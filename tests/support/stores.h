#pragma once

#include "tests/support/checks.h"

#include <QCryptographicHash>

namespace ws::test {

/// A home folder in the sandbox, where every tool keeps its models in its usual place while this lives.
class ToolStores {
public:
    explicit ToolStores(const Sandbox& box) : m_box(box) {
        set("HOME", box.path("home"));
        set("XDG_CACHE_HOME", box.path("home/.cache"));
        set("OLLAMA_MODELS", box.path("home/.ollama/models"));
        for (const char* variable :
             {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "LLAMA_CACHE", "LMSTUDIO_HOME"})
            set(variable, {});
    }

    ~ToolStores() {
        for (const auto& [variable, value] : m_before)
            value.isNull() ? qunsetenv(variable.constData()) : qputenv(variable.constData(), value);
    }
    Q_DISABLE_COPY_MOVE(ToolStores)

    /// An empty value unsets it.
    void set(const char* variable, const QString& value) {
        m_before.try_emplace(variable, qgetenv(variable));
        value.isEmpty() ? qunsetenv(variable) : qputenv(variable, value.toUtf8());
    }

    /// Returns its digest.
    std::string addBlob(const std::string& bytes) const {
        const QByteArray hash =
            QCryptographicHash::hash(QByteArray::fromStdString(bytes), QCryptographicHash::Sha256).toHex();
        m_box.write(ollamaStore + ("/blobs/sha256-" + hash), bytes);
        return "sha256:" + hash.toStdString();
    }

    using Layers = std::vector<std::pair<std::string, std::string>>; ///< kinds and bytes

    std::string manifestOf(const Layers& layers, const std::string& config = "{}") const {
        std::string json = R"({"schemaVersion": 2, "config": {"digest": ")" + addBlob(config) + R"("}, "layers": [)";
        for (const auto& [kind, bytes] : layers) {
            json.append(json.ends_with('[') ? "" : ",").append(R"({"mediaType": "application/vnd.ollama.image.)");
            json.append(kind).append(R"(", "digest": ")").append(addBlob(bytes)).append(R"("})");
        }
        return json + "]}";
    }

    /// `place` is "host/namespace/model/tag".
    QString addOllamaModel(const QString& place, const Layers& layers, const std::string& config = "{}") const {
        return m_box.write(ollamaStore + ("/manifests/" + place), manifestOf(layers, config));
    }

    /// As huggingface_hub keeps a file: a blob, and a link to it in a snapshot.
    QString addToHub(QString repository, const QString& commit, const QString& name, const std::string& bytes) const {
        const QString folder = "home/.cache/huggingface/hub/models--" + repository.replace('/', "--");
        const QString blob =
            m_box.write(folder + "/blobs/" + QString::number(qHash(QByteArray::fromStdString(bytes))), bytes);
        m_box.write(folder + "/refs/main", "aaaaaaaaaa");
        return m_box.link(folder + "/snapshots/" + commit + '/' + name, blob);
    }

    /// A model that llama.cpp would take, told from others by its weights.
    std::string ggufOf(float weight) const {
        GgufKeys keys = architectureKeys("llama");
        keys.push_back(textKey("tokenizer.ggml.model", "llama"));
        keys.push_back(tokensKey({"a", "b"}));
        return m_box.read(m_box.gguf("scratch/m.gguf", {filled("token_embd.weight", {2, 32}, weight, "F16")}, keys));
    }

    std::string projector() const {
        return m_box.read(
            m_box.gguf("scratch/p.gguf", {ramp("v.blk.0.attn_q.weight", {2, 2})}, architectureKeys("clip")));
    }

    static constexpr auto ollamaStore = "home/.ollama/models";

private:
    const Sandbox& m_box;
    std::map<QByteArray, QByteArray> m_before;
};

} // namespace ws::test
