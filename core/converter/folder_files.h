#pragma once

#include "core/model/model.h"

#include <map>

namespace ws::converter {

/// The small files of a model's folder, as any pending edit has left them.
class FolderFiles {
public:
    /// The model outlives this.
    explicit FolderFiles(const Model& model) : m_model(model) {}

    const Model& model() const { return m_model; }
    bool has(const QString& name) const { return m_model.findCompanion(name) != nullptr; }

    /// Missing if there is no such file. It is read once, and lasts as long as this. Throws if it is damaged.
    Json json(const QString& name);

    /// Empty if there is no such file.
    std::string text(const QString& name) const;

private:
    const Model& m_model;
    std::map<QString, JsonPtr> m_documents;
};

} // namespace ws::converter
