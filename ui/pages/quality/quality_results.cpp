#include "ui/pages/quality/quality_results.h"

#include "core/runner/runnable.h"

#include <QFileInfo>

namespace ws {

ModelKey::ModelKey(const ModelPtr& model) : m_model(model) {
    if (!isOnDisk(*model) || !attempt([&] { model->verifyUnchanged(); }))
        return;
    for (const FilePtr& file : model->inputs)
        m_files.push_back(stampOf(QFileInfo(file->path()).canonicalFilePath()));
    // A folder's config decides what its weights compute.
    for (const Companion& companion : model->companions)
        m_files.push_back(stampOf(companion.file ? QFileInfo(companion.file->path()).canonicalFilePath() : QString()));
}

bool ModelKey::operator==(const ModelKey& other) const {
    const ModelPtr model = m_model.lock();
    return (model && model == other.m_model.lock()) || (!m_files.empty() && m_files == other.m_files);
}

void QualityResults::add(const ModelKey& model, const ModelKey& reference, QualityPtr quality) {
    std::erase_if(m_entries, [&](const Entry& entry) {
        const Quality& earlier = *entry.quality;
        const bool isSame =
            entry.model == model || (earlier.label == quality->label && earlier.bytes == quality->bytes &&
                                     earlier.divergence.mean == quality->divergence.mean);
        return isSame && entry.reference == reference && earlier.isOnTextOf(*quality);
    });
    m_entries.push_back({model, reference, std::move(quality)});
}

void QualityResults::notePresetsMeasured(const ModelKey& reference, const QualityPtr& quality) {
    m_presetRuns.push_back({{}, reference, quality});
}

QualityPtr QualityResults::find(const ModelKey& model, const ModelKey& reference) const {
    for (const Entry& entry : m_entries | std::views::reverse) {
        if (entry.model == model && entry.reference == reference)
            return entry.quality;
    }
    return nullptr;
}

std::vector<QualityPtr> QualityResults::beside(const Quality& quality, const ModelKey& reference) const {
    std::vector<QualityPtr> found;
    for (const Entry& entry : m_entries) {
        if (entry.reference == reference && entry.quality->isOnTextOf(quality))
            found.push_back(entry.quality);
    }
    return found;
}

bool QualityResults::hasEveryPreset(const Quality& quality, const ModelKey& reference) const {
    return std::ranges::any_of(m_presetRuns, [&](const Entry& run) {
        return run.reference == reference && run.quality->isOnTextOf(quality) && run.quality->bytes >= quality.bytes;
    });
}

} // namespace ws
