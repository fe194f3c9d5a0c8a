#include "core/export/publish.h"

#include "core/export/destination.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/shard_names.h"
#include "core/io/stage.h"

#include <QFileInfo>

namespace ws {
namespace {

bool makesFolder(const ExportPlan& plan) {
    return plan.layout == ExportPlan::Layout::Folder && (!plan.replaces || plan.replacesLink);
}

/// Loaders go from a config to an index or a first shard, and from there to the rest. Files leave in that order and
/// arrive in the opposite one, so that whatever a loader can start from has all that belongs to it.
QStringList inOrderOfLoading(QStringList names) {
    const auto rankOf = [](const QString& name) {
        const auto shard = ShardName::parse(fileNameOf(name));
        const bool isModel = formatOfPath(name) && !name.startsWith("mmproj-");
        const int kind = isConfigName(name) ? 0 : safetensors::isIndexName(name) ? 1 : isModel ? 2 : 3;
        return std::tuple(kind, name.count('/'), shard ? shard->number : 0, name);
    };
    std::map<decltype(rankOf({})), QString> ranked;
    for (const QString& name : std::as_const(names))
        ranked[rankOf(name)] = name;
    names.clear();
    for (const auto& [rank, name] : ranked)
        names << name;
    return names;
}

/// A yes was given for the files that were there then, and for no others.
void verifyAsPlanned(const ExportPlan& plan) {
    for (const auto& [name, stamp] : plan.found) {
        const QString path = plan.folder + '/' + name;
        if (!stamp)
            refuseIfTaken(path);
        else if (const auto now = stampOf(path); now && now != stamp)
            fail("%1 was saved again while the export ran, and is left as it is. Nothing was written.", path);
    }
    for (const QString& name : rivalWeightsOf(plan)) {
        if (!plan.found.contains(name))
            refuseIfTaken(plan.folder + '/' + name);
    }
}

void expectReplacements(const ExportPlan& plan) {
    for (const auto& [name, stamp] : plan.found)
        InputFile::expectReplacement(plan.folder + '/' + name);
}

void publishNewFolder(const ExportPlan& plan, const std::vector<std::unique_ptr<OutputFile>>& outputs) {
    const QString name = fileNameOf(plan.path);
    Stage stage(workingFolderOf(plan));
    for (size_t position = 0; position < outputs.size(); ++position)
        outputs[position]->publishAsNew(stage.prepare(name + '/' + plan.files[position].name));
    stage.publish(plan.replacesLink ? QStringList{name} : QStringList(), {name}, [&] {
        if (!plan.replacesLink)
            return;
        if (!QFileInfo(plan.path).isSymLink())
            refuseIfTaken(plan.path);
        expectReplacements(plan);
    });
}

void publishOneFile(const ExportPlan& plan, OutputFile& output) {
    verifyAsPlanned(plan);
    if (plan.replaces)
        output.publish(plan.path);
    else
        output.publishAsNew(plan.path);
    syncFolder(plan.folder);
}

void publishTogether(const ExportPlan& plan, const std::vector<std::unique_ptr<OutputFile>>& outputs) {
    Stage stage(plan.folder);
    QStringList incoming;
    for (size_t position = 0; position < outputs.size(); ++position) {
        incoming << plan.files[position].name;
        outputs[position]->takePermissionsOf(plan.folder + '/' + incoming.back());
        outputs[position]->publishAsNew(stage.prepare(incoming.back()));
    }
    incoming = inOrderOfLoading(incoming);
    std::ranges::reverse(incoming);
    stage.publish(inOrderOfLoading(plan.superseded.values()), incoming, [&] {
        verifyAsPlanned(plan);
        expectReplacements(plan);
    });
}

} // namespace

QString workingFolderOf(const ExportPlan& plan) {
    return makesFolder(plan) ? QFileInfo(plan.path).absolutePath() : plan.folder;
}

void publish(const ExportPlan& plan, const std::vector<std::unique_ptr<OutputFile>>& outputs) {
    if (makesFolder(plan))
        publishNewFolder(plan, outputs);
    else if (plan.layout == ExportPlan::Layout::File && plan.found.size() == 1)
        publishOneFile(plan, *outputs.front());
    else
        publishTogether(plan, outputs);
}

} // namespace ws
