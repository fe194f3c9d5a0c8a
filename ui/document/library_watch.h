#pragma once

#include "core/voices/fit.h"
#include "ui/document/file_watch.h"
#include "ui/document/workspace.h"

namespace ws {

/// The voice library as it is on disk, whoever changes it, and how its voices fit the model that is shown.
class LibraryWatch : public QObject {
    Q_OBJECT

public:
    explicit LibraryWatch(Workspace& workspace);

    const std::vector<LibraryVoice>& voices() const { return m_voices; }

    /// One for each voice; none while they are worked out, or no model is shown.
    const std::vector<VoiceFit>& fits() const { return m_fits; }

    /// Why the library cannot be listed, or nothing.
    const QString& fault() const { return m_fault; }

    /// The document that a voice would be cast onto, or null.
    Document* target() const;

Q_SIGNALS:
    void changed();

private:
    void read();

    void followTarget();
    void judge();

    Workspace& m_workspace;
    std::vector<LibraryVoice> m_voices;
    std::vector<VoiceFit> m_fits;
    QString m_fault;
    ModelPtr m_target;
    FileWatch m_files{std::chrono::milliseconds(100)};
    LatestRequest m_reading;
    LatestRequest m_judging;
};

} // namespace ws
