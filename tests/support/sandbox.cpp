#include "tests/support/sandbox.h"

#include <QDirIterator>
#include <QTest>

namespace ws::test {
namespace {

QString shardSuffix(size_t position, size_t count) {
    return QString::asprintf("-%05zu-of-%05zu", position + 1, count);
}

void require(bool succeeded, const QString& path) {
    if (!succeeded)
        QFAIL(qPrintable("The test cannot use " + path));
}

} // namespace

QString Sandbox::path(const QString& name) const {
    return name.isEmpty() ? m_folder.path() : QDir(m_folder.path()).filePath(name);
}

QString Sandbox::write(const QString& name, const std::string& bytes) const {
    QFile file(path(name));
    require(QDir().mkpath(QFileInfo(file).absolutePath()) && file.open(QIODevice::WriteOnly) &&
                file.write(bytes.data(), std::ssize(bytes)) == std::ssize(bytes),
            name);
    return path(name);
}

QString Sandbox::link(const QString& name, const QString& target) const {
    require(QDir().mkpath(QFileInfo(path(name)).absolutePath()) && QFile::link(target, path(name)), name);
    return path(name);
}

QString Sandbox::gguf(const QString& name, const RawTensors& tensors, const GgufKeys& keys) const {
    return write(name, ggufBytes(tensors, keys));
}

QString Sandbox::safetensors(const QString& name, const RawTensors& tensors) const {
    return write(name, safetensorsBytes(tensors));
}

QString Sandbox::folder(const QString& name, const std::string& config, const RawTensors& tensors) const {
    write(name + "/config.json", config);
    safetensors(name + "/model.safetensors", tensors);
    return path(name);
}

QString Sandbox::shardedFolder(const QString& name, const std::string& config,
                               const std::vector<RawTensors>& shards) const {
    std::vector<std::pair<std::string, std::string>> weightMap;
    for (size_t position = 0; position < shards.size(); ++position) {
        const QString file = "model" + shardSuffix(position, shards.size()) + ".safetensors";
        safetensors(name + '/' + file, shards[position]);
        for (const RawTensor& tensor : shards[position])
            weightMap.emplace_back(tensor.name, file.toStdString());
    }
    write(name + "/model.safetensors.index.json", indexBytes(weightMap));
    write(name + "/config.json", config);
    return path(name);
}

QString Sandbox::splitGguf(const QString& name, const std::vector<RawTensors>& parts) const {
    size_t tensors = 0;
    for (const RawTensors& part : parts)
        tensors += part.size();
    for (size_t position = 0; position < parts.size(); ++position)
        gguf(name + shardSuffix(position, parts.size()) + ".gguf", parts[position],
             splitKeys(position, parts.size(), static_cast<int32_t>(tensors)));
    return path(name + shardSuffix(0, parts.size()) + ".gguf");
}

void Sandbox::extend(const QString& name, qint64 bytes) const {
    require(QFile::resize(path(name), QFileInfo(path(name)).size() + bytes), name);
}

std::string Sandbox::read(const QString& name) const {
    QFile file(path(name));
    require(file.open(QIODevice::ReadOnly), name);
    return file.readAll().toStdString();
}

QStringList Sandbox::entries(const QString& folder) const {
    return QDir(path(folder))
        .entryList(QDir::AllEntries | QDir::Hidden | QDir::System | QDir::NoDotAndDotDot, QDir::Name);
}

Tree Sandbox::tree(const QString& folder) const {
    const QDir root(path(folder));
    Tree contents;
    for (QDirIterator files(root.path(), QDir::Files | QDir::Hidden, QDirIterator::Subdirectories); files.hasNext();) {
        const QString file = files.next();
        contents[root.relativeFilePath(file)] = QByteArray::fromStdString(read(file));
    }
    return contents;
}

} // namespace ws::test
