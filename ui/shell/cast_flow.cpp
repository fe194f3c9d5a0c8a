#include "ui/shell/cast_flow.h"

#include "core/edit/cast_defaults.h"
#include "core/formats/open.h"
#include "ui/dialogs/cast_dialog.h"
#include "ui/widgets/prompts.h"

namespace ws {
namespace {

struct Prepared {
    std::shared_ptr<const CastInputs> inputs;
    CastOptions options;
    std::shared_ptr<const CastPlan> plan;
};

QFuture<Result<Prepared>> prepare(const CastRequest& request) {
    return inBackground([target = request.target->snapshot()->model, open = request.voice, path = request.voicePath,
                         tensors = request.tensors, aim = request.aim] {
        const auto inputs = std::make_shared<CastInputs>(
            CastInputs::load(open ? open : std::make_shared<Model>(openModel(path)), target));
        const CastOptions options = optionsForDrop(*inputs, tensors, aim);
        return Prepared{inputs, options, std::make_shared<CastPlan>(planCast(*inputs, options))};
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
    auto* dialog = new CastDialog(prepared->inputs, prepared->options, prepared->plan, window);
    const int choice = co_await runDialog(dialog);
    if (choice == QDialog::Rejected)
        co_return;

    const QString summary = dialog->plan().summary;
    const QString name = before->suggestedName + '-' + prepared->inputs->voice.model->name;
    const auto summing = inBackground([result = dialog->plan().result, name] { return Snapshot::of(result, name); });
    const Result<SnapshotPtr> after = co_await summing;
    if (!window || !target)
        co_return;
    // The plan was made for `before`, and would undo whatever has changed the model since.
    if (!after || target->snapshot() != before) {
        showError(window, msg("Cannot cast"),
                  after ? msg("%1 has changed since this cast was planned. Cast the voice again.", target->title())
                        : after.error().message());
        co_return;
    }
    target->change(*after, summary);
    if (choice == CastDialog::CastAndExport)
        exports->start(target, {});
}

} // namespace ws
