#pragma once

#include "ui/document/document.h"

#include <unordered_set>

namespace ws {

enum TensorColumn : uint8_t {
    NameColumn,
    TypeColumn,
    ShapeColumn,
    ParametersColumn,
    SizeColumn,
    FamilyColumn,
    TensorColumnCount
};

struct TensorQuery {
    QString text;
    bool isRegex = false;
    std::optional<Family> family;
    Type type = nullptr;
    std::shared_ptr<const std::unordered_set<std::string>> names; ///< if set, only these
    int sortColumn = -1;                                          ///< -1 for the file's order
    Qt::SortOrder sortOrder = Qt::AscendingOrder;
    bool asTree = false;
};

/// A snapshot's tensors, filtered, sorted and perhaps grouped by module. It is built in the background and then only
/// read.
struct TensorListing {
    struct Node {
        size_t parent = 0;
        int row = 0;
        std::vector<size_t> children;
        std::string_view label;
        std::optional<size_t> tensor; ///< a position in Model::tensors; none for a group
        const Tensor* part = nullptr; ///< set in the rows under a packed weight, whose `tensor` is that weight
        Tally tally;
        Type type = nullptr; ///< null if a group mixes types
        bool isChanged = false;
    };

    SnapshotPtr snapshot;
    bool isTree = false;
    bool hasParts = false;
    std::vector<Node> nodes{1}; ///< the first is the root
    uint64_t largestBytes = 0;  ///< of a top-level node
    qsizetype longestShape = 0; ///< in characters, whatever the filter

    /// Throws if the query's regular expression is not one.
    static std::shared_ptr<const TensorListing> build(SnapshotPtr snapshot, const TensorQuery& query);

    /// The node's tensor, or null for a group.
    TensorPtr tensorOf(const Node& node) const;
};

/// A regular expression for exactly these tensors, with the experts' numbers folded.
QString patternFor(const Model& model, const std::vector<size_t>& tensors);

} // namespace ws
