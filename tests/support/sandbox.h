#pragma once

#include "tests/support/builders.h"

#include <QMap>
#include <QTemporaryDir>

namespace ws::test {

/// Contents by relative path.
using Tree = QMap<QString, QByteArray>;

/// A temporary folder for one test's files. Names are relative to it, and each writer returns the full path.
class Sandbox {
public:
    QString path(const QString& name = {}) const;

    QString write(const QString& name, const std::string& bytes) const;
    QString link(const QString& name, const QString& target) const;
    QString gguf(const QString& name, const RawTensors& tensors, const GgufKeys& keys = {}) const;
    QString safetensors(const QString& name, const RawTensors& tensors) const;

    /// A Hugging Face folder: config.json and model.safetensors, or shards with their index.
    QString folder(const QString& name, const std::string& config, const RawTensors& tensors) const;
    QString shardedFolder(const QString& name, const std::string& config, const std::vector<RawTensors>& shards) const;

    /// NAME-00001-of-0000N.gguf and its siblings. Returns the first.
    QString splitGguf(const QString& name, const std::vector<RawTensors>& parts) const;

    /// Adds zeros that take no room on the disk.
    void extend(const QString& name, qint64 bytes) const;

    std::string read(const QString& name) const;

    /// Sorted, hidden ones included.
    QStringList entries(const QString& folder = {}) const;

    /// Every file under the folder, hidden ones included.
    Tree tree(const QString& folder = {}) const;

private:
    QTemporaryDir m_folder;
};

} // namespace ws::test
