#include "ui/cast/cast_flow.h"

#include "core/edit/cast/cast_defaults.h"
#include "core/formats/open.h"
#include "ui/cast/cast_dialog.h"
#include "ui/widgets/edit_prompt.h"
#include "ui/widgets/prompts.h"

namespace ws {
namespace {

struct Prepared {
    std::shared_ptr<const CastInputs> inputs;
    CastOptions options;
    ShownCastPtr shown;
};

QFuture<Result<Prepared>> prepare(const CastRequest& request) {
    return inBackground([target = request.target->snapshot(), open = request.voice, path = request.voicePath,
                         tensors = request.tensors, aim = request.aim] {
        const auto inputs = std::make_shared<CastInputs>(
            CastInputs::load(open ? open : std::make_shared<Model>(openModel(path)), target->model));
        const CastOptions options = optionsForDrop(*inputs, tensors, aim);
        return Prepared{inputs, options, ShownCast::of(*inputs, options, *target)};
    });
}

} // namespace

QCoro::Task<> runCastFlow(QPointer<QWidget> window, Workspace* workspace, ExportFlow* exports, CastRequest request) {
    const QPointer<Document> target = request.target;
    if (!target)
        co_return;
    const SnapshotPtr before = target->snapshot();
    const auto preparing = prepare(request);
    const Result<Prepared> prepared = co_await preparing;
    if (!window || !target)
        co_return;
    if (!prepared) {
        target->checkFiles();
        showError(window, msg("Cannot cast"), prepared.error().message());
        co_return;
    }

    workspace->setCurrent(target);
    auto* dialog = new CastDialog(prepared->inputs, before, prepared->options, prepared->shown, window);
    const int choice = co_await runDialog(dialog);
    if (choice == QDialog::Rejected)
        co_return;

    auto committing = commitPlanned(window, target, before, dialog->plan().result, dialog->plan().summary,
                                    before->suggestedName + '-' + prepared->inputs->voice.model->name);
    const bool isCommitted = co_await committing;
    if (isCommitted && choice == CastDialog::AddAndExport)
        exports->start(target, {});
}

} // namespace ws
