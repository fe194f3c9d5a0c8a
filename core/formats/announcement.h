#pragma once

#include "core/formats/file_image.h"

namespace ws {

namespace net {
class RemoteFile;
}

/// For as long as it lives, the files on servers expect the ranges that an image copies from them. Tensors that lie
/// side by side are then one request.
class Announcement {
public:
    explicit Announcement(const FileImage& image);
    ~Announcement();
    Q_DISABLE_COPY_MOVE(Announcement)

private:
    std::vector<const net::RemoteFile*> m_files;
};

} // namespace ws
