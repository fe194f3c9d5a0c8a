#include "core/repair/move_tensors.h"

#include "core/base/json_writer.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/tensors/rename.h"
#include "core/naming/loaded_paths.h"
#include "core/naming/paths.h"

namespace ws {
namespace {

using Paths = std::map<std::string_view, std::string>;

/// The modules that move whole: those around the tensors that have no other tensor left in them.
Paths movedModules(const Model& after, const std::vector<Move>& moves) {
    Paths paths;
    for (const Move& move : moves) {
        std::string_view from = move.from;
        std::string_view to = move.to;
        while (lastStepOf(from) == lastStepOf(to) && from.contains('.') && to.contains('.')) {
            from = parentOf(from);
            to = parentOf(to);
            if (lastStepOf(from) == lastStepOf(to))
                paths.emplace(from, to);
        }
    }
    for (const TensorPtr& tensor : after.tensors) {
        for (std::string_view path = parentOf(tensor->name); !path.empty(); path = parentOf(path))
            paths.erase(path);
    }
    return paths;
}

/// Every string that is such a path, or one with a star after it, as ModelOpt writes them.
std::string withPathsMoved(std::string_view json, const Paths& paths) {
    std::string result;
    for (const std::string_view piece : split(json, '"')) {
        const std::string_view path = piece.substr(0, piece.find_last_not_of(".*") + 1);
        const auto moved = paths.find(path);
        result.append(moved == paths.end() ? piece : std::string(moved->second).append(piece.substr(path.size()))) +=
            '"';
    }
    result.pop_back();
    return result;
}

/// vLLM and transformers both take the paths that modules have in memory, and only vLLM those that they are saved as.
void moveInQuantConfig(Draft& draft, Paths paths) {
    const LoadedPaths loaded(draft.model.config ? draft.model.config->root() : Json());
    for (std::string& path : paths | std::views::values)
        path = loaded.of(path);
    using Place = std::pair<const char*, const char*>;
    for (const auto& [file, key] : {Place{"config.json", "quantization_config"},
                                    {"config.json", "compression_config"},
                                    {"hf_quant_config.json", "quantization"}}) {
        const JsonPtr document = attempt([&] { return configFileOf(draft.model, file); }).value_or(nullptr);
        const std::string_view old = document ? document->root()[key].raw() : "";
        if (const std::string changed = old.empty() ? "" : withPathsMoved(old, paths); changed != old) {
            std::string text = document->text();
            text.replace(static_cast<size_t>(old.data() - document->text().data()), old.size(), changed);
            const JsonPtr edited = JsonDocument::parse(std::move(text));
            std::ranges::find(draft.model.companions, QString(file), &Companion::name)->edited = edited;
            if (std::string_view(file) == "config.json")
                draft.model.config = edited;
            draft.notices << msg("The quantization config in %1 names the moved modules by their new paths.", file);
        }
    }
}

/// So that what an index lists beyond the shards is still what is absent.
void moveInIndexes(Model& model, const std::vector<Move>& moves) {
    Paths names;
    for (const Move& move : moves)
        names.emplace(move.from, move.to);
    for (ShardIndex& index : model.indexes) {
        if (index.json)
            index.json = JsonDocument::parse(withPathsMoved(index.json->text(), names));
    }
}

} // namespace

void moveWithQuantConfig(Draft& draft, const std::vector<Move>& moves) {
    std::vector<Renaming> renamings;
    renamings.reserve(moves.size());
    for (const Move& move : moves)
        renamings.push_back({move.from, move.to});
    std::vector<Move> stored = moves;
    const NameIndex positions = indexByName(draft.model.tensors);
    for (const Move& move : moves) {
        for (const TensorPtr& part : draft.model.tensors[positions.find(move.from)->second]->parts())
            stored.push_back({part->name, movedPath(part->name, parentOf(move.from), parentOf(move.to))});
    }
    const QStringList steps = draft.steps;
    renameTensors(draft, std::move(renamings));
    draft.steps = steps;
    moveInIndexes(draft.model, stored);
    moveInQuantConfig(draft, movedModules(draft.model, moves));
}

size_t moveTensors(Draft& draft, const Audit& audit, Family family) {
    std::vector<Move> moves;
    for (const Finding& finding : audit.findings) {
        if (finding.family == family)
            std::ranges::copy(finding.moves, std::back_inserter(moves));
    }
    moveWithQuantConfig(draft, moves);
    return moves.size();
}

} // namespace ws
