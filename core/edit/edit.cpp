#include "core/edit/edit.h"

#include "core/edit/checkpoint/quant_config_risks.h"
#include "core/edit/keys/key_risks.h"
#include "core/edit/tensors/tensor_risks.h"
#include "core/edit/untying.h"
#include "core/formats/gguf/side_data.h"

namespace ws {
namespace {

/// The one check of whether a result loads. Only what the edit has brought about counts.
QStringList loadRisks(const Model& before, const Draft& draft) {
    const Model& after = draft.model;
    // Tensors that have left their model are not for any loader.
    if (after.format != before.format || (after.metadata().find(originKey) && !before.metadata().find(originKey)))
        return {};
    return keyRisks(before, after) + (draft.isNamedForAnotherLoader ? QStringList() : nameRisks(before, after)) +
           tensorRisks(before, after) + untyingRisks(before, after) + quantConfigRisks(before, after);
}

} // namespace

Edit makeEdit(const Model& model, const Change& change) {
    Draft draft{model};
    draft.model.pendingOperation = "edit";
    change(draft);
    gguf::moveShapeKeysWithTensors(model, draft.model);
    gguf::foldSideData(draft.model);
    if (const QStringList risks = loadRisks(model, draft); !risks.isEmpty())
        draft.questions.push_back({Question::Kind::Unloadable, msg("%1 Go ahead?", risks.join('\n'))});
    draft.notices.removeDuplicates();
    return {std::make_shared<Model>(std::move(draft.model)), formatList(draft.steps, 3), draft.notices,
            draft.questions};
}

} // namespace ws
