#include "ui/pages/audit/repair_actions.h"

#include "core/repair/repair.h"
#include "ui/widgets/edit_prompt.h"

namespace ws::audit_panels {
namespace {

/// A remedy goes by the positions and the settings that the audit saw.
void verifyIsAudited(const Model& model, const Checkpoint& checkpoint) {
    const size_t joined = checkpoint.projector ? checkpoint.projector->tensors.size() : 0;
    const auto audited = std::span(checkpoint.model->tensors).first(checkpoint.model->tensors.size() - joined);
    if (model.config != checkpoint.model->config || !std::ranges::equal(model.tensors, audited))
        fail("%1 has changed since it was audited. Choose the remedy again.", model.label());
}

} // namespace

RepairActions repairActionsFor(QWidget* parent, Document& document, const std::shared_ptr<const ShownAudit>& shown) {
    const auto change = [parent = QPointer(parent), owner = QPointer(&document), shown](const Change& mend) {
        applyEdit(parent, owner, [shown, mend](Draft& draft) {
            verifyIsAudited(draft.model, *shown->audit.checkpoint);
            mend(draft);
        });
    };
    const std::shared_ptr<const ReferenceCheck>& check = shown->audit.evidence.referenceCheck;
    const RepairAims aims{.reference = check ? check->reference : nullptr,
                          .projector = shown->audit.checkpoint->projector,
                          .allowedQuantized = document.audit().allowed(),
                          .measured = {shown, &shown->audit}};
    const bool hidesChanges = document.comparison().isAsOnDisk() && document.comparison().eitherHasChanges();
    return {.apply =
                [change, shown](const Remedy& remedy) {
                    change([shown, remedy](Draft& draft) { applyRemedy(draft, shown->audit, remedy); });
                },
            .applyAll = [change, aims] { change([aims](Draft& draft) { repair(draft, aims, {}); }); },
            .whyNotNow =
                hidesChanges ? msg("This is the audit of the files on disk, without the pending changes.") : QString(),
            .isReading = check && check->isUnderWay && !document.audit().isStopped()};
}

} // namespace ws::audit_panels
