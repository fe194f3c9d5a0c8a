#pragma once

#include "core/audit/audit.h"
#include "core/edit/convert.h"
#include "core/edit/question.h"
#include "core/formats/file_image.h"
#include "core/platform/entries.h"

#include <QSet>

#include <map>

/// The one way in which a model reaches the disk.
namespace ws {

struct ExportPlan {
    enum class Layout : uint8_t { File, LooseShards, Folder };

    struct File {
        QString name; ///< relative to `folder`
        FileImage image;
    };

    Model model;        ///< as it will be written
    ModelPtr projector; ///< the mmproj file of a converted model, which is among `files`
    Layout layout = Layout::File;
    QString folder; ///< that holds `files`
    QString path;   ///< what to open afterwards: the file, the first shard or the folder
    std::vector<File> files;
    uint64_t bytes = 0;
    bool replaces = false;     ///< something is at `path`, and the questions have asked about it
    bool replacesLink = false; ///< that is a link to a folder, and gives way to a folder of its own
    QSet<QString> superseded;  ///< what is replaced or removed in `folder`
    std::map<QString, std::optional<platform::EntryStamp>> found; ///< what was there, at each name that changes
    QStringList notices;
    QStringList erasures; ///< those of the notices that tell of a pending change being rounded away
    std::vector<Question> questions;

    QStringList paths() const;
};

/// The format that a path's extension asks for.
std::optional<Format> formatOfPath(const QString& path);

/// Decides the format from `path` and lays out every file, without writing. Throws if the export cannot succeed.
/// An earlier export that was killed there is undone first.
ExportPlan planExport(const Model& model, const QString& path, const Conversion& conversion = {});

/// How much of each file is read back before it gets its name.
enum class ReadBack : uint8_t { Header, Everything };

/// What an export has found out about its result. Only a packing, or a conversion with an mmproj file, has
/// anything to tell.
struct ExportReport {
    std::optional<Preservation> visionTower;
    QString verdict; ///< "Vision tower preserved."
    QStringList notices;
    std::shared_ptr<const Audit> audit; ///< of a packing
    std::set<Family> allowedQuantized;  ///< in that audit, as the user asked for them to be packed
};

/// Writes the plan, whose questions have been answered, and logs it. On any failure or a cancel it throws, and the
/// disk is as it was; if the disk refuses even that, the error says so and the next opening tries again.
ExportReport runExport(const ExportPlan& plan, const Job& job, ReadBack readBack = ReadBack::Header);

/// Only writes the files, for another program to read and for the caller to remove. Nothing is checked or logged.
void writeScratchCopy(const ExportPlan& plan, const Job& job);

} // namespace ws
