#include "app/cli/deliver_voice.h"

#include "core/edit/cast/voice.h"

namespace ws::cli {

ExitCode deliverVoice(const Console& console, const NewVoice& voice, const ExportPlan& plan) {
    Outcome outcome{.questions = voice.questions};
    console.write({&plan, 1}, outcome);
    const bool isWritten = outcome.status == Outcome::Status::Done;
    if (isWritten) {
        if (!console.json)
            console.printWritten(plan);
        const QStringList warnings = voice.watch->warnings();
        Console::printNotices(warnings);
        outcome.notices += warnings;
    }
    return console.finish(outcome, [&](JsonWriter& json) {
        if (plan.layout == ExportPlan::Layout::Folder)
            json.key("name").string(fileNameOf(plan.path));
        json.key("delta").boolean(isDelta(plan.model));
        if (isWritten && voice.base)
            json.key("all_zeros")
                .boolean(voice.watch->isAllZeros())
                .key("zero_tensors")
                .strings(voice.watch->zeroTensors());
        addTensorFields(json, plan);
        addOutputFields(json, plan);
    });
}

} // namespace ws::cli
