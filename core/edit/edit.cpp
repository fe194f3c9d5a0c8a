#include "core/edit/edit.h"

#include "core/edit/keys/key_risks.h"
#include "core/edit/tensors/tensor_risks.h"

namespace ws {

Edit makeEdit(const Model& model, const Change& change) {
    Draft draft{model};
    draft.model.pendingOperation = "edit";
    change(draft);
    for (const QString& risk : keyRisks(model, draft.model) + tensorRisks(model, draft.model))
        draft.questions.push_back({Question::Kind::Unloadable, msg("%1 Go ahead?", risk)});
    draft.notices.removeDuplicates();
    return {std::make_shared<Model>(std::move(draft.model)), formatList(draft.steps, 3), draft.notices,
            draft.questions};
}

} // namespace ws
