#include "ui/document/library_watch.h"

#include "core/voices/library.h"

#include <QDir>

namespace ws {
namespace {

struct Listing {
    std::vector<LibraryVoice> voices;
    QStringList paths; ///< whose changes matter
};

Listing listLibrary() {
    // Only a folder that exists can be watched.
    QDir().mkpath(library::folder());
    Listing listing{library::list(), {library::folder()}};
    for (const LibraryVoice& voice : listing.voices) {
        listing.paths << voice.entry;
        for (const QFileInfo& file : QDir(voice.entry).entryInfoList(QDir::Files))
            listing.paths << file.filePath();
    }
    return listing;
}

} // namespace

LibraryWatch::LibraryWatch(Workspace& workspace) : QObject(&workspace), m_workspace(workspace) {
    connect(&m_files, &FileWatch::changed, this, &LibraryWatch::read);
    connect(&workspace, &Workspace::changed, this, &LibraryWatch::followTarget);
    read();
}

Document* LibraryWatch::target() const {
    Document* shown = m_workspace.current();
    return shown && !shown->snapshot()->isVoice ? shown : nullptr;
}

void LibraryWatch::read() {
    m_reading.start(&listLibrary, [this](const Result<Listing>& listing) {
        const Listing found = listing.value_or(Listing{.paths = {library::folder()}});
        m_fault = listing ? QString() : listing.error().message();
        // What was not watched may have changed since it was read.
        if (m_files.watch(found.paths))
            m_files.signalSoon();
        // The verdicts stay until the new ones come, so that the list does not jump.
        if (!std::ranges::equal(m_voices, found.voices, {}, &LibraryVoice::name, &LibraryVoice::name))
            m_fits.clear();
        m_voices = found.voices;
        judge();
    });
}

void LibraryWatch::followTarget() {
    const ModelPtr shown = target() ? target()->snapshot()->model : nullptr;
    if (std::exchange(m_target, shown) == shown)
        return;
    m_fits.clear();
    judge();
}

void LibraryWatch::judge() {
    m_judging.abandon();
    if (m_target && !m_voices.empty()) {
        m_judging.start([voices = m_voices, model = m_target] { return fitsOf(voices, model); },
                        [this](const Result<std::vector<VoiceFit>>& fits) {
                            m_fits = fits.value_or(std::vector<VoiceFit>());
                            Q_EMIT changed();
                        });
    }
    Q_EMIT changed();
}

} // namespace ws
