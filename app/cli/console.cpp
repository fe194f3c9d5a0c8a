#include "app/cli/console.h"

#include "app/cli/disk_changes.h"
#include "app/cli/interruptible.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/stores/ollama.h"
#include "core/io/stage.h"
#include "core/naming/patterns.h"
#include "core/platform/process.h"

#include <QRegularExpression>

#include <array>
#include <iostream>

namespace ws::cli {
namespace {

using Status = Outcome::Status;

void put(std::ostream& stream, const QString& text) {
    stream << displayLines(text.toStdString()).toStdString();
}

void say(const char* label, const QString& text) {
    put(std::cerr, msg(label, text) + '\n');
}

ExportReport runAndNote(const ExportPlan& plan, const Job& job, ReadBack readBack) {
    const Result<ExportReport> written = attempt([&] { return runExport(plan, job, readBack); });
    if (written) {
        noteChanged(plan.path);
        return *written;
    }
    // A disk that fails may also refuse to take the old files back.
    const auto restored = attempt([&] { return undoInterruptedExports(plan.path); });
    if (!restored && restored.error().kind() != Error::Kind::SourceChanged)
        noteChanged(plan.path);
    Console::printNotices(restored.value_or(QStringList()));
    throw Error(written.error());
}

} // namespace

void Console::print(const QString& line) {
    put(std::cout, line + '\n');
}

void Console::printJson(const JsonWriter& writer) {
    // JSON may hold DEL, C1 controls and direction overrides raw. put() spells all but DEL as JSON does.
    print(QString::fromStdString(writer.text()).replace('\x7F', "\\u007F"));
}

void Console::printTable(const std::vector<QStringList>& rows) {
    constexpr qsizetype widest = 72;
    std::vector<qsizetype> widths;
    for (const QStringList& row : rows) {
        widths.resize(std::max(widths.size(), static_cast<size_t>(row.size())));
        // A last cell is not padded, so a long remark there widens nothing.
        for (qsizetype column = 0; column + 1 < row.size(); ++column)
            widths[column] = std::max(widths[column], std::min(row[column].size(), widest));
    }
    for (const QStringList& row : rows) {
        QString line;
        for (qsizetype column = 0; column < row.size(); ++column)
            line += "  " + (column + 1 < row.size() ? row[column].leftJustified(widths[column]) : row[column]);
        print(line);
    }
}

void Console::printSection(const QString& title, const std::vector<QStringList>& rows) {
    if (rows.empty())
        return;
    print('\n' + title);
    printTable(rows);
}

void Console::printNotices(const QStringList& notices) {
    for (const QString& notice : notices)
        say("note: %1", notice);
}

void Console::analyse(const std::function<void(const Job&)>& work) {
    const auto describe = [](int percent, double) { return msg("Measuring %1%", percent); };
    if (const Result<void> outcome = runUntilInterrupted(work, describe); !outcome)
        throw Error(outcome.error());
}

bool Console::confirm(Outcome& outcome) const {
    for (const Question& question : outcome.questions) {
        if (assumesYes) {
            say("note: %1 Yes, by --yes.", question.text);
            continue;
        }
        if (!platform::isTerminal(platform::Stream::Input) || !platform::isTerminal(platform::Stream::Error)) {
            outcome.status = Status::NeedsYes;
            return false;
        }
        put(std::cerr, msg("%1 [y/N] ", question.text));
        std::string answer;
        std::getline(std::cin, answer);
        if (!hasWord("y yes", QString::fromStdString(answer).trimmed().toLower().toStdString())) {
            outcome.status = Status::Failed;
            outcome.errors << msg("Declined. Nothing was written.");
            return false;
        }
    }
    return true;
}

void Console::write(std::span<const ExportPlan> plans, Outcome& outcome) const {
    for (const ExportPlan& plan : plans) {
        outcome.notices += plan.notices;
        std::ranges::copy(plan.questions, std::back_inserter(outcome.questions));
    }
    outcome.notices.removeDuplicates();
    printNotices(outcome.notices);
    if (outcome.status != Status::Done || !confirm(outcome))
        return;
    // A reader that goes away must not end the program between two renames.
    platform::outlastClosedPipes();
    const auto writeAll = [&](const Job& job) {
        for (const ExportPlan& plan : plans)
            outcome.report = runAndNote(plan, job, verifies ? ReadBack::Everything : ReadBack::Header);
    };
    const auto describe = [](int percent, double perSecond) {
        return msg("Writing %1%  %2/s", percent, formatBytes(static_cast<uint64_t>(perSecond)));
    };
    if (const Result<void> written = runUntilInterrupted(writeAll, describe); !written) {
        const bool wasCancelled = written.error().kind() == Error::Kind::Cancelled;
        outcome.status = Status::Failed;
        outcome.errors << (wasCancelled ? msg("Cancelled. Nothing was written.") : written.error().message());
    }
    printNotices(outcome.report.notices);
    outcome.notices += outcome.report.notices;
}

ExitCode Console::deliver(const ModelPtr& model, const std::string& path, bool isDryRun, Outcome outcome,
                          const std::function<void(JsonWriter&)>& addFields,
                          const std::function<void(const ExportReport&)>& afterwards) const {
    std::vector<ExportPlan> output;
    if (model && !path.empty()) {
        if (auto planned = attempt([&] { return planExport(*model, QString::fromStdString(path)); }))
            output.push_back(std::move(*planned));
        else
            outcome.errors << planned.error().message();
    }
    outcome.status = !outcome.errors.isEmpty() ? Status::Failed : isDryRun ? Status::Planned : Status::Done;
    write(output, outcome);
    if (!json && outcome.status == Status::Done)
        printWritten(output.front());
    if (!json && !outcome.report.verdict.isEmpty())
        print(outcome.report.verdict);
    if (afterwards && (outcome.status == Status::Done || outcome.status == Status::Planned))
        afterwards(outcome.report);
    return finish(outcome, [&](JsonWriter& writer) {
        addFields(writer);
        if (!output.empty())
            addOutputFields(writer, output.front());
        if (const std::optional<Preservation> tower = outcome.report.visionTower)
            writer.key("vision_tower").string(preservationName(*tower));
        if (outcome.report.audit)
            writer.key("audit").string(verdictName(outcome.report.audit->verdict()));
    });
}

ExitCode Console::finish(const Outcome& outcome, const std::function<void(JsonWriter&)>& addFields) const {
    if (outcome.status == Status::NeedsYes || outcome.status == Status::Planned) {
        for (const Question& question : outcome.questions)
            say("question: %1", question.text);
    }
    if (outcome.status == Status::NeedsYes)
        say("%1", msg("Nothing was written. Pass --yes to answer yes."));
    const QStringList changed = outcome.status == Status::Failed ? changedPaths() : QStringList();
    QStringList errors = outcome.errors;
    if (!changed.isEmpty()) {
        errors.replaceInStrings(' ' + msg("Nothing was written."), QString());
        errors << msg("These were changed before that: %1.", formatList(changed, changed.size()));
    }
    for (const QString& error : errors.join('\n').split('\n', Qt::SkipEmptyParts))
        say("error: %1", error);

    struct Ending {
        const char* name;
        ExitCode code;
    };
    constexpr std::array<Ending, 5> endings{{{"done", ExitCode::Done},
                                             {"planned", ExitCode::Done},
                                             {"needs_yes", ExitCode::NeedsYes},
                                             {"failed", ExitCode::Failed},
                                             {"unmended", ExitCode::Differs}}};
    const Ending ending = endings[static_cast<size_t>(outcome.status)];
    if (json) {
        JsonWriter writer;
        writer.beginObject().key("status").string(ending.name);
        if (addFields)
            addFields(writer);
        if (verifies)
            writer.key("verified").boolean(outcome.status == Status::Done);
        if (!changed.isEmpty())
            writer.key("changed").strings(changed);
        writer.key("notices").strings(outcome.notices).key("questions").beginArray();
        for (const Question& question : outcome.questions)
            writer.beginObject().key("kind").string(question.kindName()).key("text").string(question.text).endObject();
        printJson(writer.endArray().key("errors").strings(errors).endObject());
    }
    return changed.isEmpty() ? ending.code : ExitCode::PartlyWritten;
}

ModelPtr openShared(const std::string& path, Unreadable unreadable) {
    const QString text = QString::fromStdString(path);
    if (static const QRegularExpression link(R"(^(huggingface|hf)\.co/)"); text.contains(link) && !pathIsTaken(text))
        fail("There is no file %1. For the Hub, start it with https://.", text);
    // Few commands show a model's notes, and this one must be seen.
    if (!text.isEmpty() && !isAddress(text) && !ollama::isReference(text))
        Console::printNotices(undoInterruptedExports(absolutePath(text)));
    ModelPtr model;
    const auto open = [&](const Job&) { model = std::make_shared<Model>(openModel(text, unreadable)); };
    if (!isAddress(text))
        open({});
    else if (const auto outcome = runUntilInterrupted(open, [](int, double) { return msg("Reading the headers"); });
             !outcome)
        throw Error(outcome.error());
    if (const QString caveat = ollama::caveatOf(*model); !caveat.isEmpty())
        Console::printNotices({caveat});
    return model;
}

ModelPtr formNamedBy(const ModelPtr& model, const std::vector<std::string>& patterns) {
    const TensorFinder stored(model->tensors);
    const auto isMiss = [&](const std::string& pattern) { return stored.candidates(pattern).empty(); };
    return std::ranges::any_of(patterns, isMiss) ? foldedIfAdapter(model) : model;
}

void requireOutput(const std::string& path, bool isDryRun) {
    if (path.empty() && !isDryRun)
        fail("Say where the result goes with -o, or see the plan with --dry-run.");
}

void addTensorFields(JsonWriter& json, const ExportPlan& plan) {
    json.key("tensors").beginArray();
    for (const TensorPtr& tensor : plan.model.tensors) {
        json.beginObject().key("name").string(std::string_view(tensor->name));
        json.key("type").string(tensor->data.type->name).key("bytes").count(tensor->data.bytes).endObject();
    }
    json.endArray();
}

void addOutputFields(JsonWriter& json, const ExportPlan& plan) {
    json.key("output").string(plan.path).key("format").string(formatName(plan.model.format));
    json.key("files").strings(plan.paths()).key("bytes").count(plan.bytes);
    if (plan.projector)
        json.key("mmproj").string(plan.folder + '/' + plan.projector->shards.front().name);
}

void Console::printWritten(const ExportPlan& plan) const {
    const QString size = plan.files.size() == 1 ? formatBytes(plan.bytes)
                                                : msg("%1 files, %2", plan.files.size(), formatBytes(plan.bytes));
    const QString path = displayText(plan.path.toStdString());
    print(msg(verifies ? "Wrote %1 (%2), and verified every tensor." : "Wrote %1 (%2).",
              plan.projector ? msg("%1 and %2", path, plan.projector->shards.front().name.toStdString()) : path, size));
}

} // namespace ws::cli
