#include "core/edit/edit.h"

#include "core/edit/keys/key_risks.h"
#include "core/edit/tensors/tensor_risks.h"

namespace ws {

Edit makeEdit(const Model& model, const Change& change) {
    Draft draft{model};
    draft.model.pendingOperation = "edit";
    change(draft);
    if (const QStringList risks = keyRisks(model, draft.model) + tensorRisks(model, draft.model); !risks.isEmpty())
        draft.questions.push_back({Question::Kind::Unloadable, msg("%1 Go ahead?", risks.join('\n'))});
    draft.notices.removeDuplicates();
    return {std::make_shared<Model>(std::move(draft.model)), formatList(draft.steps, 3), draft.notices,
            draft.questions};
}

} // namespace ws
