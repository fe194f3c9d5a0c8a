#include "tests/fuzz/memory_folder.h"

#include "core/base/error.h"

#include <algorithm>

namespace ws::fuzz {
namespace {

class MemoryFile : public InputFile {
public:
    MemoryFile(QString path, std::string bytes) : InputFile(std::move(path)), m_bytes(std::move(bytes)) {}

    uint64_t size() const override { return m_bytes.size(); }
    const platform::File* onDisk() const override { return nullptr; }
    bool isAt(const QString& other) const override { return other == path(); }
    void verifyUnchanged() const override {}

    void read(uint64_t offset, Bytes into) const override {
        if (into.empty())
            return;
        // The file cannot have shrunk, so the reader has skipped a check.
        if (offset > size() || into.size() > size() - offset)
            throw std::out_of_range("a read past the end of a file");
        std::memcpy(into.data(), m_bytes.data() + offset, into.size());
    }

private:
    std::string m_bytes;
};

class MemoryFolder : public Folder {
public:
    MemoryFolder(QString path, Files files) : Folder(std::move(path)), m_files(std::move(files)) {}

    QStringList files() const override {
        QStringList names;
        for (const auto& [name, bytes] : m_files) {
            if (!name.contains('/'))
                names << name;
        }
        return names;
    }

    QStringList folders() const override {
        QStringList names;
        for (const auto& [name, bytes] : m_files) {
            if (name.indexOf('/') > 0 && !name.startsWith('.'))
                names << name.section('/', 0, 0);
        }
        names.removeDuplicates();
        return names;
    }

    bool has(const QString& name) const override { return m_files.contains(name) || folders().contains(name); }

    FilePtr open(const QString& name) const override {
        if (!m_files.contains(name))
            fail("%1 does not exist.", pathOf(name));
        return std::make_shared<MemoryFile>(pathOf(name), m_files.at(name));
    }

    FolderPtr subfolder(const QString& name) const override {
        // As on a disk, the name may end in a slash, and an empty one is this folder.
        const QString prefix = name.isEmpty() || name.endsWith('/') ? name : name + '/';
        Files inner;
        for (const auto& [file, bytes] : m_files) {
            if (file.startsWith(prefix))
                inner.emplace(file.mid(prefix.size()), bytes);
        }
        return std::make_shared<MemoryFolder>(pathOf(prefix).chopped(1), std::move(inner));
    }

private:
    Files m_files;
};

} // namespace

FolderPtr folderInMemory(Files files) {
    return std::make_shared<MemoryFolder>("/memory", std::move(files));
}

} // namespace ws::fuzz
