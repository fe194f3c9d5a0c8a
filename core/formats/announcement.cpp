#include "core/formats/announcement.h"

#include "core/net/remote_file.h"

namespace ws {

Announcement::Announcement(const FileImage& image) {
    constexpr uint64_t widestPadding = 64;
    std::map<const net::RemoteFile*, std::map<uint64_t, uint64_t>> endsByStart;
    for (const FileImage::Placed& placed : image.contents) {
        const FileRange stored = placed.data.source->fileRange().value_or(FileRange());
        if (const auto* file = dynamic_cast<const net::RemoteFile*>(stored.file.get())) {
            uint64_t& end = endsByStart[file][stored.offset];
            end = std::max(end, stored.offset + placed.data.bytes);
        }
    }
    for (const auto& [file, ranges] : endsByStart) {
        m_files.push_back(file);
        for (auto range = ranges.begin(); range != ranges.end();) {
            auto [begin, end] = std::pair<uint64_t, uint64_t>(*range);
            for (++range; range != ranges.end() && range->first <= end + widestPadding; ++range)
                end = std::max(end, range->second);
            file->expect(begin, end - begin);
        }
    }
}

Announcement::~Announcement() {
    for (const net::RemoteFile* file : m_files)
        file->dropExpectations();
}

} // namespace ws
