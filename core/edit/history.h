#pragma once

#include "core/model/model.h"

#include <set>

/// The record, inside a model, of what was done to it. docs/formats.md describes it.
namespace ws {

constexpr std::string_view historyKey = "weightsmith.history";

struct HistoryEntry {
    std::string operation; ///< as docs/formats.md lists them
    QString source;        ///< a file name, never a directory
    std::string fingerprint;
    double strength = 1;
    std::vector<std::string> tensors;
    std::set<std::string_view> types;
};

void appendHistory(Model& model, const HistoryEntry& entry);

/// The source of the last entry for `operation`, if there is one.
std::optional<QString> sourceInHistory(const Model& model, std::string_view operation);

/// The tensors that still hold the delta with this fingerprint: it was fused, and nothing has replaced them since.
std::set<std::string> tensorsFusedWith(const Model& model, std::string_view fingerprint);

/// The tensors into which any voice was cast or fused. After a conversion that may be any of them.
std::set<std::string> tensorsWithVoices(const Model& model);

} // namespace ws
