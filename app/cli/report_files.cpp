#include "app/cli/report_files.h"

#include "app/cli/disk_changes.h"
#include "core/io/output_file.h"

#include <QFileInfo>

namespace ws::cli {
namespace {

bool holdsReport(const QString& path) {
    const auto start = attempt([&] { return InputFile::open(path)->readUpTo(0, 64); });
    return start && (start->empty() || isReport(*start));
}

} // namespace

ReportFiles::ReportFiles(const std::vector<std::string>& names, const QStringList& modelFolders) {
    for (const std::string& name : names) {
        const QString path = absolutePath(QString::fromStdString(name));
        const QString place = QFileInfo(path).absolutePath();
        m_formats[path] = reportFormatOf(path);
        // A result's folder may be yet to come, with files of its own.
        const bool isYetToCome = modelFolders.contains(place) && !pathIsTaken(place);
        if (!isYetToCome)
            verifyWritable(place, 0);
        if (!pathIsTaken(path) || holdsReport(path))
            continue;
        if (!QFileInfo(path).isFile())
            fail("%1 is not a regular file, so it cannot be replaced.", path);
        for (const QString& folder : modelFolders) {
            if (m_formats[path] == ReportFormat::Json && path.startsWith(folder + '/'))
                fail("%1 belongs to %2. Give the report another name.", path, folderTitle(folder));
        }
        m_questions.push_back({Question::Kind::OutputExists, msg("%1 exists, and is no report. Replace it?", path)});
        m_askedAbout << path;
    }
}

void ReportFiles::save(std::span<const Audit> audits) const {
    const auto mayReplace = [&](const QString& path) { return m_askedAbout.contains(path) || holdsReport(path); };
    std::map<QString, std::unique_ptr<OutputFile>> files;
    for (const auto& [path, format] : m_formats) {
        if (!mayReplace(path))
            refuseIfTaken(path);
        files[path] = prepareSmallFile(path, reportText(audits, format));
    }
    for (const auto& [path, file] : files)
        publishSmallFile(*file, path, mayReplace(path));
}

void addReportOption(CLI::App& command, std::vector<std::string>& names, const std::string& help) {
    command.add_option("--report", names, help)->allow_extra_args(false)->type_name("FILE");
}

} // namespace ws::cli
