#pragma once

#include "core/architectures/constraints.h"
#include "core/formats/packed/quant_config.h"
#include "core/naming/tying.h"

#include <map>

namespace ws {

/// What an audit is about: a model with its projector file, and what their headers and config say.
struct Checkpoint {
    /// A tensor that the index lists, and that no readable shard holds.
    struct Absent {
        std::string name;
        Identity identity;
    };

    ModelPtr model;     ///< the projector file's tensors come after the model's own
    ModelPtr projector; ///< null unless a GGUF has one
    ModelFacts facts;
    std::vector<Identity> identities; ///< one for each of Model::tensors
    Tying tying;
    std::vector<Absent> absent;
    std::vector<ModelPtr> omittedShards; ///< files beside it that belong to it, each opened alone
    std::optional<QuantConfig> quantConfig;
    std::map<std::string, QuantConfig> componentQuantConfigs; ///< of a diffusers pipeline

    Json config() const { return model->config ? model->config->root() : Json(); }

    /// The path of the object that has the language model's settings; empty for the top of the config.
    std::string_view textSection() const;

    /// A setting of the language model: from that object, or else from the top of the config.
    Json textSetting(std::string_view key) const;

    /// The path in the config of that setting.
    std::string pathOfTextSetting(std::string_view key) const;

    /// Whether a setting such as `decoder_vocab_size` accounts for embeddings of that many rows.
    bool hasOtherVocabularyOf(uint64_t rows) const;

    /// The GGUF key for a setting of the architecture: "llama.block_count".
    std::string ggufKey(std::string_view setting) const;

    /// Whether it is meant to be loaded as a model, unlike an adapter, a voice or a lone file of tensors.
    bool isWholeModel() const;

    const Tensor& tensor(size_t position) const { return *model->tensors[position]; }

    /// The first tensor that passes `test`.
    std::optional<size_t> find(bool (Identity::*test)() const) const;
};

using CheckpointPtr = std::shared_ptr<const Checkpoint>;

/// Reads no weights. Without `projector`, a GGUF is joined with the projector file beside it that belongs to it.
CheckpointPtr loadCheckpoint(const ModelPtr& model, ModelPtr projector = nullptr);

/// Vision tower, audio tower or projector.
bool isTower(Family family);

/// Whether the tensor is to come through a quantization untouched: all that lies outside the language model is.
bool isToBePreserved(const Identity& identity);

/// Whether a weight is stored in few bits: in blocks, packed, or as small floats or integers.
bool isStoredQuantized(const Tensor& tensor, const Identity& identity);

} // namespace ws
