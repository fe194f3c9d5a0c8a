#pragma once

#include "core/base/fingerprint.h"
#include "core/base/job.h"
#include "core/io/output_file.h"
#include "core/model/tensor_data.h"

namespace ws {

/// A file as it will be written: a header, then lazy contents at their offsets, with zeros between.
struct FileImage {
    struct Placed {
        uint64_t offset = 0;
        std::string name;
        TensorData data;
    };

    std::string header;
    std::vector<Placed> contents; ///< in order of offset
    uint64_t size = 0;

    /// Appends contents and pads them to a multiple of `alignment`.
    void append(std::string name, TensorData data, uint64_t alignment = 1);

    static FileImage ofText(std::string text);
    static FileImage ofFile(const FilePtr& file);
};

/// A piece of a tensor, as it went into its file.
struct RangeHash {
    std::string_view name; ///< belongs to the image
    uint64_t offset = 0;
    uint64_t size = 0;
    Fingerprint hash;
};

/// Streams the image to `output` on the compute pool, adds its size to the job's progress and syncs it. The first
/// bytes go last, so that an unfinished file is of no format. With `hashes`, all contents pass through memory and are
/// hashed on their way.
void writeImage(const FileImage& image, OutputFile& output, const Job& job, std::vector<RangeHash>* hashes = nullptr);

} // namespace ws
