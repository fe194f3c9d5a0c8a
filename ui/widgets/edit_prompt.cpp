#include "ui/widgets/edit_prompt.h"

#include "core/analysis/pending.h"
#include "ui/widgets/prompts.h"

namespace ws {
namespace {

struct Prepared {
    Edit edit;
    SnapshotPtr snapshot;
};

QFuture<Result<Prepared>> prepare(const SnapshotPtr& before, const Change& change) {
    return inBackground([before, change] {
        Edit edit = makeEdit(*before->model, change);
        edit.notices = repeatedChangeNotices(*before->model, *edit.result) + edit.notices;
        return Prepared{edit, Snapshot::of(edit.result, before->suggestedName)};
    });
}

QString textOf(const std::vector<Question>& questions) {
    QStringList texts;
    for (const Question& question : questions)
        texts << question.text;
    return texts.join("\n\n");
}

} // namespace

QCoro::Task<bool> applyEdit(QPointer<QWidget> parent, QPointer<Document> document, Change change) {
    // Another edit may land while this one is prepared, and must not be undone by it.
    while (parent && document) {
        const SnapshotPtr before = document->snapshot();
        const auto preparing = prepare(before, change);
        const Result<Prepared> prepared = co_await preparing;
        if (!parent || !document || document->snapshot() != before)
            continue;
        if (!prepared) {
            showError(parent, msg("Cannot make this change"), prepared.error().message());
            co_return false;
        }
        const Edit& edit = prepared->edit;
        if (!edit.questions.empty()) {
            auto asking = confirm(parent, msg("Make this change?"), textOf(edit.questions), msg("Change"));
            const bool isConfirmed = co_await asking;
            if (!isConfirmed)
                co_return false;
        }
        if (!document || document->snapshot() != before)
            continue;
        if (!edit.summary.isEmpty())
            document->change(prepared->snapshot, edit.summary, edit.notices);
        co_return true;
    }
    co_return false;
}

QCoro::Task<bool> commitPlanned(QPointer<QWidget> parent, QPointer<Document> document, SnapshotPtr before,
                                ModelPtr result, QString summary, QString suggestedName) {
    const auto summing = inBackground([result, suggestedName] { return Snapshot::of(result, suggestedName); });
    const Result<SnapshotPtr> after = co_await summing;
    if (!parent || !document)
        co_return false;
    // The result would undo whatever has changed the model since.
    if (!after || document->snapshot() != before) {
        showError(parent, msg("Cannot make this change"),
                  after ? msg("%1 has changed since this was planned. Start again.", document->title())
                        : after.error().message());
        co_return false;
    }
    document->change(*after, summary);
    co_return true;
}

} // namespace ws
