#include "core/edit/edit.h"

#include "core/analysis/caveats.h"
#include "core/base/grouped_messages.h"
#include "core/base/hints.h"
#include "core/edit/checkpoint/comfy_header.h"
#include "core/edit/checkpoint/quant_config_risks.h"
#include "core/edit/keys/key_risks.h"
#include "core/edit/tensors/tensor_risks.h"
#include "core/edit/untying.h"
#include "core/formats/gguf/side_data.h"
#include "core/model/adapter.h"

namespace ws {
namespace {

/// The one check of whether a result loads. Only what the edit has brought about counts.
QStringList loadRisks(const Model& before, const Draft& draft) {
    const Model& after = draft.model;
    // Tensors that have left their model are not for any loader.
    if (draft.isAuditedAfterwards || after.format != before.format ||
        (after.metadata().find(originKey) && !before.metadata().find(originKey)))
        return {};
    return keyRisks(before, after) + (draft.isNamedForAnotherLoader ? QStringList() : nameRisks(before, after)) +
           tensorRisks(before, after) + untyingRisks(before, after) + quantConfigRisks(before, after);
}

/// What says that values are not what they seem may go or stay behind, and then nothing can warn of them.
void askAboutLostCaveats(const Model& model, Draft& draft) {
    const Caveats before(model);
    std::unordered_map<uint64_t, QString> caveats;
    for (const TensorPtr& tensor : model.tensors) {
        if (const QString caveat = before.of(*tensor); !caveat.isEmpty())
            caveats[tensor->id] = caveat;
    }
    if (caveats.empty())
        return;
    const Caveats after(draft.model);
    GroupedMessages lost;
    for (const TensorPtr& tensor : draft.model.tensors) {
        if (const auto caveat = caveats.find(tensor->id); caveat != caveats.end() && after.of(*tensor).isEmpty())
            lost.add(caveat->second, tensor->name);
    }
    for (const QString& text : lost.messages())
        draft.questions.push_back(
            {Question::Kind::UnknownRule, msg("%1 The result would not say so. Go ahead?", text)});
}

} // namespace

Edit makeEdit(const Model& original, const Change& change) {
    const Model& model = storedForm(original);
    Draft draft{model};
    draft.model.pendingOperation = "edit";
    change(draft);
    gguf::moveShapeKeysWithTensors(model, draft.model);
    gguf::foldSideData(draft.model);
    followInComfyHeader(model, draft.model);
    askAboutLostCaveats(model, draft);
    if (QStringList risks = loadRisks(model, draft); !risks.isEmpty()) {
        if (draft.convertsVectors && draft.model.format == Format::Gguf)
            risks << msg("Norms and biases can be left as they are%1.", hint(Hint::KeepVectors));
        draft.questions.push_back({Question::Kind::Unloadable, msg("%1 Go ahead?", risks.join('\n'))});
    }
    draft.notices.removeDuplicates();
    return {std::make_shared<Model>(std::move(draft.model)), formatList(draft.steps, 3), draft.notices, draft.questions,
            draft.erasures};
}

} // namespace ws
