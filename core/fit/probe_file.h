#pragma once

#include "core/fit/probes.h"
#include "core/quality/calibration.h"

#include <QFile>

namespace ws {

/// What the probes of a model depend on besides it, and where they are kept.
struct ProbeSetting {
    std::shared_ptr<const ImportanceMatrix> importance; ///< null to calibrate one
    QString textPath;                                   ///< empty for our own
    QString filePath;                                   ///< empty for one in the cache
};

/// The file that keeps a model's probes. Each result is a line that is added when it is known, so a run that stops
/// loses only the probe under way. docs/formats.md describes it.
class ProbeFile {
public:
    /// Reads what is there. Throws if that is no such file, or is about another model, matrix or text.
    ProbeFile(const Model& model, const ProbeSetting& setting);

    const QString& path() const { return m_path; }
    const SampleText& text() const { return m_text; }
    const Probes& probes() const { return m_probes; }

    /// Makes the file if need be, and keeps other runs from adding to it.
    void openForAdding();

    /// `calibration` has the entries that the user's matrix lacks.
    void add(const Calibration& calibration);
    void add(const ErrorTable& errors);
    void add(const Probe& probe);
    void add(const MixCheck& check);

private:
    void read();
    void readHeader(Json header);
    void readLine(Json line);
    void readImportance(Json line);
    void writeLine(const std::string& line);
    void append(const std::string& line);

    ProbeSetting m_setting;
    SampleText m_text;
    std::string m_modelPrint;
    std::string m_importancePrint;
    std::string m_textPrint;
    bool m_isOfOtherText = false;
    QString m_path;
    std::map<std::string, size_t, std::less<>> m_positions; ///< among the matrices, by name
    Probes m_probes;
    uint64_t m_wholeLines = 0; ///< in bytes
    platform::FileLock m_lock;
    QFile m_file;
};

} // namespace ws
