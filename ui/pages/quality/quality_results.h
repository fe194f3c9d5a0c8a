#pragma once

#include "core/quality/quality.h"

namespace ws {

/// Tells a model again without keeping its files open: the same state of a document, or the same unchanged files.
class ModelKey {
public:
    ModelKey() = default;
    explicit ModelKey(const ModelPtr& model);

    bool operator==(const ModelKey& other) const;

private:
    std::weak_ptr<const Model> m_model;
    std::vector<std::optional<platform::EntryStamp>> m_files; ///< empty unless they hold the model
};

/// The measurements made since the window opened.
class QualityResults {
public:
    /// A preset has no `model`. An earlier result of the same on the same text gives way.
    void add(const ModelKey& model, const ModelKey& reference, QualityPtr quality);

    /// Says that every preset up to the size of `quality` has been measured as it was.
    void notePresetsMeasured(const ModelKey& reference, const QualityPtr& quality);

    /// The newest, or null.
    QualityPtr find(const ModelKey& model, const ModelKey& reference) const;

    /// All of that reference on the text of `quality`, itself included.
    std::vector<QualityPtr> beside(const Quality& quality, const ModelKey& reference) const;
    bool hasEveryPreset(const Quality& quality, const ModelKey& reference) const;

private:
    struct Entry {
        ModelKey model;
        ModelKey reference;
        QualityPtr quality;
    };

    std::vector<Entry> m_entries;
    std::vector<Entry> m_presetRuns;
};

} // namespace ws
