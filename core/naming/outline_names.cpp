#include "core/naming/outline_names.h"

#include "core/base/parse_number.h"

namespace ws {
namespace {

using PlaceKind = OutlineRow::Place::Kind;

const Outline* outlineOf(Tower tower, const ModelFacts& facts) {
    if (!isOutsideDecoder(tower))
        return facts.rules && facts.rules->outline ? &*facts.rules->outline : nullptr;
    const bool sees = tower == Tower::Vision || tower == Tower::Projector;
    const Projector* projector = sees ? findProjectorType(facts.projector) : nullptr;
    return projector && projector->outline ? &*projector->outline : nullptr;
}

bool endsInPath(std::string_view path, std::string_view end) {
    return !end.empty() && path.ends_with(end) &&
           (path.size() == end.size() || path[path.size() - end.size() - 1] == '.');
}

/// The number that stands in `path` where `pattern` has its `#`.
std::optional<size_t> numberFor(std::string_view pattern, std::string_view path) {
    const size_t at = pattern.find('#');
    const std::string_view after = pattern.substr(at + 1);
    if (path.size() < pattern.size() || !path.starts_with(pattern.substr(0, at)) || !path.ends_with(after))
        return std::nullopt;
    return parseNumber<size_t>(path.substr(at, path.size() - at - after.size()));
}

/// A checkpoint counts these projectors, and GGUF numbers them by their layers.
OutlineName matchLayerProjector(const OutlineRow& row, const Identity& identity, const ModelFacts& facts) {
    if (numberFor(row.gguf, "v." + identity.tail))
        return {&row, row.gguf, true};
    const std::optional<size_t> position = numberFor(row.huggingFace, identity.tail);
    if (!position || *position >= facts.deepstackLayers.size())
        return {};
    std::string gguf = row.gguf;
    return {&row, gguf.replace(gguf.find('#'), 1, std::to_string(facts.deepstackLayers[*position]))};
}

bool hasSavedName(const OutlineRow& row, std::string_view name, const Identity& identity) {
    if (row.isParameter)
        return endsInPath(name, row.huggingFace);
    if (row.place.kind == PlaceKind::Layer)
        return identity.tail == row.huggingFace;
    return endsInPath(row.huggingFace, identity.tail) &&
           (isOutsideDecoder(identity.tower) ? identity.tail == row.huggingFace : identity.tower == Tower::Text);
}

} // namespace

OutlineName findInOutline(std::string_view name, const Identity& identity, const ModelFacts& facts) {
    const Outline* outline = outlineOf(identity.tower, facts);
    const bool isInLayer = identity.layer >= 0;
    if (!outline || identity.expert >= 0 || (isInLayer && identity.convention == Convention::Gguf))
        return {};
    for (const OutlineRow& row : outline->modules) {
        // Qwen keeps the projection and norms of its MTP layer outside that layer.
        const bool isPlaced = (row.place.kind == PlaceKind::Layer) == isInLayer ||
                              (identity.tower == Tower::Mtp && row.huggingFace.starts_with("mtp."));
        if (!isPlaced || row.gguf.empty())
            continue;
        if (row.place.kind == PlaceKind::LayerProjector) {
            if (OutlineName found = matchLayerProjector(row, identity, facts); found.row)
                return found;
        } else if (!isInLayer && name.substr(0, name.rfind('.')) == row.gguf) {
            return {&row, row.gguf, true};
        } else if (identity.convention != Convention::Gguf && hasSavedName(row, name, identity)) {
            return {&row, row.gguf};
        }
    }
    return {};
}

} // namespace ws
