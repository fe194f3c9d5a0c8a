#include "ui/document/checkpoint_loader.h"

#include "core/audit/joined_projector.h"

namespace ws {

CheckpointLoader::CheckpointLoader() {
    connect(&m_files, &FileWatch::changed, this, [this] {
        m_found.reset();
        if (m_model && !m_chosen) {
            start();
            Q_EMIT changed();
        }
    });
}

void CheckpointLoader::load(const ModelPtr& model, const ModelPtr& projector) {
    if (model == m_model && projector == m_chosen)
        return;
    m_model = model;
    m_chosen = projector;
    if (!model || model->converted || model->source != m_foundIn) {
        m_found.reset();
        m_files.watch({});
    }
    start();
}

void CheckpointLoader::start() {
    m_loading.abandon();
    m_loaded = {};
    m_failure.clear();
    if (!m_model)
        return;
    m_loading.start(
        [model = m_model, chosen = m_chosen, found = m_found] {
            if (chosen)
                verifyProjectorFor(*model, *chosen);
            const CheckpointPtr checkpoint = loadCheckpoint(model, chosen ? chosen : found);
            return Loaded{checkpoint, checkpoint->projector ? Snapshot::of(checkpoint->model) : nullptr};
        },
        [this](const Result<Loaded>& loaded) {
            m_loaded = loaded.value_or(Loaded());
            m_failure = loaded ? QString() : loaded.error().message();
            if (loaded && !m_chosen && !m_model->converted && checkpoint()->projector) {
                m_found = checkpoint()->projector;
                m_foundIn = m_model->source;
                m_files.watchFilesOf({m_found});
            }
            Q_EMIT changed();
        });
}

} // namespace ws
