#pragma once

#include "core/naming/identity.h"

namespace ws {

enum class Likeness : uint8_t {
    Pending,
    Identical,
    Rounded, ///< the reference's values, rounded to the stored float type
    Different,
    ShapeDiffers,
    Added,
    Missing,
    NotCompared,
    NotDownloaded ///< on a server, and nobody has asked for it
};

/// "shape_differs", as JSON has it.
const char* likenessName(Likeness likeness);

/// "Shape differs"
QString likenessTitle(Likeness likeness);

/// A tensor of the model and its counterpart in the reference. Either may be absent.
struct TensorPair {
    TensorPtr tensor;
    size_t position = 0;                   ///< of `tensor` in the model
    std::vector<TensorPtr> references;     ///< several if the reference keeps the weights in pieces
    Likeness likeness = Likeness::Pending; ///< Pending unless the headers settle it
    QString note;
    QStringList doubts;        ///< what could keep the two sides from meaning the same, and is not known
    bool isSideData = false;   ///< such as an input scale; `position` is then its weight's
    bool isVocabulary = false; ///< its rows stand for tokens

    /// What can be compared, laid out as the model has it: all of the tensor, or the rows that both sides have.
    struct Sides {
        TensorData values;
        TensorData reference;
        bool areDecodable = true;    ///< if not, both have one type and only their bytes can be compared
        bool areApproximate = false; ///< see Transformed::isApproximate

        /// Whether they are the same without being read.
        bool areOneData() const { return values.source == reference.source && values.type == reference.type; }
    };
    std::optional<Sides> sides;

    const std::string& name() const { return tensor ? tensor->name : references.front()->name; }
};

struct Pairing {
    ModelPtr model;
    ModelPtr reference;
    std::vector<TensorPair> pairs; ///< the model's tensors in order, then those that only the reference has
    QStringList notices;
    std::array<ModelFacts, 2> facts; ///< by which the two were matched and transformed
};

/// Matches and transforms as a cast of the reference onto the model would, from the headers alone. `architecture` says
/// whose rules apply where the files do not.
Pairing pairTensors(ModelPtr model, ModelPtr reference, const std::string& architecture = {});

} // namespace ws
