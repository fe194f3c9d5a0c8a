#pragma once

#include "core/base/json_writer.h"
#include "core/export/export.h"
#include "core/formats/open.h"

namespace ws::cli {

enum class ExitCode : uint8_t { Done = 0, Differs = 1, Failed = 2, NeedsYes = 3, PartlyWritten = 4 };

/// How a command that may write ended, and what it has to say.
struct Outcome {
    enum class Status : uint8_t { Done, Planned, NeedsYes, Failed, Unmended };

    Status status = Status::Done;
    QStringList notices;
    std::vector<Question> questions;
    QStringList errors;
    ExportReport report;
};

/// The terminal, or the pipes in its place. Nothing reaches it with control characters in it.
class Console {
public:
    bool json = false;
    bool assumesYes = false;
    bool verifies = false;
    int threads = 0; ///< 0 for all

    static void print(const QString& line);
    static void printJson(const JsonWriter& writer);

    /// Left-aligned columns.
    static void printTable(const std::vector<QStringList>& rows);

    /// A table under a title. An empty one is left out.
    static void printSection(const QString& title, const std::vector<QStringList>& rows);
    static void printNotices(const QStringList& notices);

    /// "Wrote out.gguf (1.21 GiB)."
    void printWritten(const ExportPlan& plan) const;

    /// Runs work that only reads, with progress and a clean stop on Ctrl-C. Throws its failure.
    static void analyse(const std::function<void(const Job&)>& work);

    /// Takes the plans' notices and questions into `outcome`, gets the answers and writes, with progress and a clean
    /// stop on Ctrl-C. A failure goes into `outcome`.
    void write(std::span<const ExportPlan> plans, Outcome& outcome) const;

    /// The end of a command that makes one model: exports it unless `outcome` has errors or this is a dry run, and
    /// finishes. `model` is null if there are errors. `afterwards` runs if all went well, in a dry run too.
    ExitCode deliver(const ModelPtr& model, const std::string& path, bool isDryRun, Outcome outcome,
                     const std::function<void(JsonWriter&)>& addFields,
                     const std::function<void(const ExportReport&)>& afterwards = {}) const;

    /// Prints what is left to say and, under --json, the object, to which `addFields` adds the command's own.
    ExitCode finish(const Outcome& outcome, const std::function<void(JsonWriter&)>& addFields = {}) const;

    /// Gets a yes to each question. If it cannot, `outcome` says why.
    bool confirm(Outcome& outcome) const;
};

/// openModel(), for an address with progress and a clean stop on Ctrl-C.
ModelPtr openShared(const std::string& path, Unreadable unreadable = Unreadable::Refuse);

/// An adapter's folded form if one of `patterns` fits only that, and else the model as it is stored.
ModelPtr formNamedBy(const ModelPtr& model, const std::vector<std::string>& patterns);

void requireOutput(const std::string& path, bool isDryRun);

/// The field "tensors", with all that are written.
void addTensorFields(JsonWriter& json, const ExportPlan& plan);

/// The fields "output", "format", "files" and "bytes".
void addOutputFields(JsonWriter& json, const ExportPlan& plan);

} // namespace ws::cli
