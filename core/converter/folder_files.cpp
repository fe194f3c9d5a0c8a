#include "core/converter/folder_files.h"

#include "core/base/limits.h"
#include "core/formats/detect.h"

namespace ws::converter {

Json FolderFiles::json(const QString& name) {
    const Companion* file = m_model.findCompanion(name);
    if (!file)
        return {};
    JsonPtr& document = m_documents[name];
    if (!document)
        document = readJsonFile(*file);
    if (!document->root().isObject())
        fail("%1 does not hold a JSON object.", name);
    return document->root();
}

std::string FolderFiles::text(const QString& name) const {
    const Companion* file = m_model.findCompanion(name);
    if (!file || file->newText())
        return file ? *file->newText() : std::string();
    if (lfsPointerSize(*file->file))
        fail("%1 is only a Git LFS pointer. Fetch it with git lfs pull.", name);
    if (file->file->size() > limits::jsonBytes)
        fail("%1 is past the limit of %2 bytes.", name, limits::jsonBytes);
    return file->file->readUpTo(0, file->file->size());
}

} // namespace ws::converter
