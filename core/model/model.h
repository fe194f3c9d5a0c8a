#pragma once

#include "core/base/checked.h"
#include "core/base/json.h"
#include "core/codec/coding.h"
#include "core/io/folder.h"
#include "core/model/metadata.h"
#include "core/model/tensor_data.h"

#include <QStringList>

#include <functional>
#include <unordered_map>

namespace ws {

enum class Format : uint8_t { Gguf, Safetensors, Npy };

/// "gguf", which is also the file extension.
QString formatName(Format format);

/// "GGUF", for prose.
QString formatTitle(Format format);

bool formatHasType(Format format, Type type);

uint64_t newTensorId();

struct Tensor;
using TensorPtr = std::shared_ptr<const Tensor>;

/// How a weight is stored as codes and scales in several tensors of a safetensors checkpoint.
struct Packing {
    Type scheme = nullptr;         ///< of kind Packed; its name is "NVFP4" or "GPTQ4"
    std::vector<TensorPtr> parts;  ///< as the files have them, the codes first
    std::vector<TensorPtr> scales; ///< those of `parts` that multiply or divide the codes
    QString fault;                 ///< a clause, if a part is missing or has the wrong shape or type
    std::optional<Coding> coding;  ///< set if other values can be packed in the same way
};

/// The tensors that a GGUF stores beside a weight, and that mean nothing without it.
struct SideTensors {
    TensorPtr scale;      ///< multiplies the stored values: one number, or one for each expert
    TensorPtr inputScale; ///< of the activations that meet the weight
    QString fault;        ///< a clause, if the scale cannot be applied
};

/// ComfyUI-GGUF stores some tensors as rows of 256, so that they are whole blocks, and keeps each true shape in a key.
struct OriginalShape {
    ValuePtr key;
    Shape shape;
    QString fault; ///< a clause, if the key is no shape of this tensor
};

struct Adaptation;

struct Tensor {
    std::string name; ///< in a diffusers folder, "component/name"
    TensorData data;
    size_t shard = 0;
    uint64_t dataOrder = largestSize; ///< ranks the tensors of a shard by where their bytes were
    QString whyMissing;               ///< set when the bytes cannot be had
    QString whyOpaque;                ///< set when the bytes can be copied but do not give the true values
    QString change;                   ///< what a pending edit did to it, in words
    uint64_t id = newTensorId();      ///< survives edits, so that views can follow a tensor

    /// Set for a packed weight. `data` then has its true shape, and computes its values in F32.
    std::shared_ptr<const Packing> packing;

    /// Set for a tensor of an adapter's folded form: what it does to the model's tensor of this name.
    std::shared_ptr<const Adaptation> adaptation;

    SideTensors side;
    std::shared_ptr<const OriginalShape> originalShape;

    /// The values before a pending blend or fuse, so that a later encoding can tell whether it would erase that.
    std::shared_ptr<const TensorData> beforeBlend;

    Type storedType() const { return packing ? packing->scheme : data.type; }
    uint64_t storedSize() const;

    /// Whether a pending edit packs it, so that it still has its values from before.
    bool awaitsPacking() const { return packing && data.source->unencoded(); }

    /// The other tensors that the files hold for it: all of a packed weight's, or its side tensors.
    std::vector<TensorPtr> parts() const;

    /// The true values, in the stored shape. Throws a clause if its scale cannot be applied.
    TensorData values() const;

    /// The same, or a clause for whatever reason they cannot be had.
    TensorData readableValues() const;

    /// The original shape, or the stored one where there is none or its key is faulty.
    const Shape& trueShape() const;

    /// Throws a clause if the key of its original shape is faulty.
    void verifyShape() const;

    /// Why the true values cannot be had, or nothing.
    QString whyUnusable() const;
};

/// A copy in which `change` has been applied to the tensor and to each of its parts.
TensorPtr changedWithParts(const Tensor& tensor, const std::function<void(Tensor&)>& change);

struct Problem {
    enum class Severity : uint8_t {
        Note,
        Warning,    ///< whole, but another program may refuse it
        Damage,     ///< contradicts its format
        MissingData ///< the model cannot be exported whole
    };

    /// Those that a repair can end.
    enum class Cause : uint8_t { Other, Index, AbsentShard, Truncation };

    Severity severity = Severity::Warning;
    QString text;
    Cause cause = Cause::Other;
};

/// One weight file.
struct Shard {
    QString name;          ///< relative to Model::folder
    std::string component; ///< "unet" in a diffusers folder
    Metadata metadata;
};

/// "unet/", which starts the names of a component's tensors and files; empty for no component.
std::string componentPrefix(std::string_view component);

/// A name as the component's own files spell it. One that lacks the prefix comes back whole.
std::string_view withoutComponent(std::string_view name, std::string_view component);

/// The file that lists a component's shards.
struct ShardIndex {
    QString name;
    std::string component;
    JsonPtr json;
};

/// A file that travels with a folder's weights: a config, a tokenizer, a licence.
struct Companion {
    QString name;
    FilePtr file;
    JsonPtr edited;                                ///< written in place of the file when set
    std::shared_ptr<const std::string> editedText; ///< the same for a file that is not JSON

    /// What an edit has put in place of the file, or null.
    const std::string* newText() const { return edited ? &edited->text() : editedText.get(); }
};

/// The key under which tensors that leave their model keep its facts. docs/formats.md describes it.
constexpr std::string_view originKey = "weightsmith.origin";

struct Adapter;
struct Model;

namespace ollama {
struct Manifest;
}

/// What belongs to a model that has been packed, until it is written.
struct PendingPacking {
    std::shared_ptr<const Model> source; ///< which an export is audited against
    QStringList warnings;                ///< of loaders that will not run it as it is packed
};

/// What belongs to a GGUF that has been converted from a folder, until it is written.
struct PendingConversion {
    std::shared_ptr<const Model> source;    ///< the folder, less the tensors that were left out
    std::shared_ptr<const Model> projector; ///< the mmproj file that is written with it, or null
};

/// Everything about a model except its weights. Copies share their tensors and values, so an edit is a cheap copy.
struct Model {
    Format format = Format::Gguf;
    QString path;     ///< absolute, or an address without its secrets
    QString openedAs; ///< what to open to get this model again; never shown or kept
    QString folder;   ///< where the shards are
    FolderPtr source; ///< the same, to open what lies beside them
    QString name;     ///< for titles and suggested file names
    QString title;    ///< for messages, where the name of its file says nothing
    bool isFolder = false;
    uint32_t ggufVersion = 3;
    bool bigEndian = false;

    std::vector<Shard> shards{1};
    std::vector<ShardIndex> indexes;
    std::vector<TensorPtr> tensors;
    std::vector<Companion> companions;
    QStringList otherWeights;    ///< in the folder but no part of this model: other variants and formats
    JsonPtr config;              ///< config.json
    JsonPtr voiceInfo;           ///< voice.json
    JsonPtr ignoredVoiceInfo;    ///< one that could be about another file
    std::vector<FilePtr> inputs; ///< every file that the tensors are read from, voices included
    std::vector<Problem> problems;
    std::shared_ptr<const PendingConversion> converted;
    std::shared_ptr<const PendingPacking> packed;
    std::shared_ptr<const ollama::Manifest> ollama; ///< set if it is a model in Ollama's store
    std::shared_ptr<const Adapter> adapter;         ///< set on an adapter's folded form
    QString pendingOperation = "export";            ///< the last kind of edit, as the operation log names it

    const Metadata& metadata() const { return shards.front().metadata; }
    Metadata& metadata() { return shards.front().metadata; }

    TensorPtr find(std::string_view tensorName) const;
    const Companion* findCompanion(const QString& fileName) const;

    /// The subfolders of a diffusers pipeline that hold weights; none for any other model.
    std::vector<std::string> components() const;

    /// The component that a tensor of this name belongs to, as a piece of the name; empty outside a pipeline.
    std::string_view componentOf(std::string_view tensorName) const;

    /// The mmproj file that is still to be written with it, or null.
    std::shared_ptr<const Model> pendingProjector() const { return converted ? converted->projector : nullptr; }

    uint64_t tensorBytes() const;

    bool hasPackedWeights() const;

    /// Whether some of its weights are on a server.
    bool isRemote() const;

    /// Whether no data is known to be missing.
    bool isComplete() const;

    /// A notice for each problem that puts the values in doubt.
    QStringList damageNotices() const;

    /// The paths of the weight files.
    QStringList files() const;

    /// The file or folder name, for messages and the history.
    QString label() const;

    /// Throws a SourceChanged error if an input is no longer what was opened.
    void verifyUnchanged() const;
};

using ModelPtr = std::shared_ptr<const Model>;

/// Positions by name. The names belong to the tensors.
using NameIndex = std::unordered_multimap<std::string_view, size_t>;
NameIndex indexByName(const std::vector<TensorPtr>& tensors);

} // namespace ws
