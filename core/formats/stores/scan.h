#pragma once

#include "core/base/job.h"
#include "core/formats/stores/places.h"
#include "core/model/model.h"

/// Finding the models in those places. It reads names and headers only, and writes nothing.
namespace ws::stores {

struct FoundModel {
    QString name; ///< as its tool calls it, or its path in the place
    QString path; ///< what to open
    Place place;

    // These are empty until describe() has read the headers.
    std::optional<Format> format;
    QString architecture;
    QString type;      ///< "Q4_K_M", or the type of most of its bytes
    QString projector; ///< what opens its mmproj file, if it has one
    uint64_t bytes = 0;
    bool isAdapter = false;
    QString fault; ///< why it does not open whole

    /// "GGUF Q4_K_M + mmproj"
    QString kindText() const;
};

struct Findings {
    std::vector<FoundModel> models;
    QStringList notices; ///< about folders that were not searched, or not to their end
};

/// Goes by names alone, and so is quick. A model that lies in two places is found once.
Findings findModels(const std::vector<Place>& places, const Job& job = {});

/// Reads a model's headers. A failure becomes its `fault`.
FoundModel describe(FoundModel found);

} // namespace ws::stores
