#include "app/cli/fusing.h"

#include "app/cli/interruptible.h"
#include "core/edit/cast/cast_chain.h"
#include "core/formats/stores/ollama.h"
#include "core/voices/library.h"

namespace ws::cli {
namespace {

double parseStrength(const std::string& text) {
    bool isNumber = false;
    const double strength = QString::fromStdString(text).toDouble(&isNumber);
    if (!isNumber)
        fail("--fuse takes a delta and then its strength, such as 0.35, but \"%1\" is no number.", text);
    return strength;
}

} // namespace

void addFuseOption(CLI::App& command, Fusions& fusions, const char* help) {
    command.add_option("--fuse", fusions, help)->allow_extra_args(false)->type_name("VOICE S");
}

void addKeepingFlags(CLI::App& command, CastOptions& options) {
    command.add_flag("--keep-tied", options.keepsTied,
                     "Keep a tied head tied, though an adapter changes only one side");
    command.add_flag("--keep-tokenizer", options.keepsTokenizer,
                     "Keep the model's tokens and chat template, and ignore an adapter's");
}

ModelPtr openVoice(const std::string& pathOrName) {
    const QString path = library::resolve(QString::fromStdString(pathOrName));
    // A bare word that is no file was meant for the library, whose error lists its names.
    const bool isMistypedName = !path.contains('/') && !path.contains('.') && !path.isEmpty() && !pathIsTaken(path) &&
                                !ollama::isReference(path);
    return openShared((isMistypedName ? library::pathOf(path) : path).toStdString());
}

CastPlan planFusions(const std::function<CastPlan()>& start, const Fusions& fusions, const CastOptions& options,
                     bool isDryRun) {
    std::vector<std::pair<ModelPtr, double>> deltas;
    deltas.reserve(fusions.size());
    for (const auto& [delta, strength] : fusions)
        deltas.emplace_back(openVoice(delta), parseStrength(strength));
    CastPlan plan;
    const auto planAll = [&](const Job& /*job*/) {
        plan = start();
        for (const auto& [delta, strength] : deltas)
            fuseFurther(plan, delta, strength, options);
    };
    // A type is chosen from samples, and a dry run downloads none.
    if (isDryRun)
        planAll({});
    else if (const Result<void> done = runUntilInterrupted(planAll, [](int, double) { return msg("Planning"); }); !done)
        throw Error(done.error());
    return plan;
}

} // namespace ws::cli
