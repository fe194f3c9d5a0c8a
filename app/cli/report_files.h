#pragma once

#include "app/cli/command_line.h"
#include "core/audit/report.h"

namespace ws::cli {

/// The files that `--report` names. An earlier report gives way to a new one, any other file needs a yes, and a model's
/// own settings are never replaced.
class ReportFiles {
public:
    /// `modelFolders` are those of the models that are read or written. Throws if a report cannot be saved.
    ReportFiles(const std::vector<std::string>& names, const QStringList& modelFolders);

    const std::vector<Question>& questions() const { return m_questions; }

    /// Once the questions are answered. All are written before the first gets its name.
    void save(std::span<const Audit> audits) const;

private:
    std::map<QString, ReportFormat> m_formats;
    std::vector<Question> m_questions;
    QStringList m_askedAbout;
};

void addReportOption(CLI::App& command, std::vector<std::string>& names, const std::string& help);

} // namespace ws::cli
