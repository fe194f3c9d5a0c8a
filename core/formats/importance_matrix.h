#pragma once

#include "core/io/folder.h"
#include "core/model/arithmetic.h"

#include <map>

namespace ws {

/// How many values a weight's entry has: one for each column of each expert.
inline uint64_t importanceLength(const Shape& shape) {
    return rowLength(shape) * (shape.size() == 3 ? shape.front() : 1);
}

/// What llama-imatrix measured: how strongly each column of each weight was driven on some text.
struct ImportanceMatrix {
    QString path;
    std::map<std::string, Importance, std::less<>> byTensor;
    std::map<std::string, std::vector<uint64_t>> unreachedExperts; ///< by tensor; all their columns count alike
    std::string dataset;
    uint64_t chunks = 0;

    /// Reads the GGUF form or the older imatrix.dat, told apart by their contents.
    static std::shared_ptr<const ImportanceMatrix> read(const QString& path);
    static std::shared_ptr<const ImportanceMatrix> read(const Folder& folder, const QString& name);
};

} // namespace ws
