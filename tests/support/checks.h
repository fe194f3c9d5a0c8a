#pragma once

#include "core/edit/cast/cast.h"
#include "core/export/export.h"
#include "tests/support/runner.h"
#include "tests/support/sandbox.h"

#include <QJsonObject>
#include <QTest>

/// Short ways to drive the core and look at the result. One that cannot do its job fails the running test and returns
/// something empty.
namespace ws::test {

Model opened(const QString& path);
ModelPtr openedShared(const QString& path);

/// Why the model does not open; empty if it does.
QString refusalOf(const QString& path);

/// Writes the model, taking every question as answered, and opens the result.
Model exported(const Model& model, const QString& path, const Conversion& conversion = {});

CastPlan planned(const QString& voice, const QString& target, const CastOptions& options = {});

/// Writes a plan's result in the sandbox, in the target's format and under a fresh name, and opens it.
Model resultOf(const Sandbox& box, const CastPlan& plan);

QStringList namesOf(const Model& model);
QString typeOf(const Model& model, std::string_view name);
Shape shapeOf(const Model& model, std::string_view name);
std::string storedOf(const Model& model, std::string_view name);
Floats valuesOf(const Model& model, std::string_view name);
Floats valuesOf(const TensorData& data);
QString problemsOf(const Model& model);

/// The names of their kinds, as JSON has them.
QStringList kindsOf(const std::vector<Question>& questions);

/// The message of the Error that `work` throws; empty if it throws none.
QString errorOf(const std::function<void()>& work);

/// Parsed by Qt, so that the product's own parser is not the judge.
QJsonObject jsonOf(std::string_view text);

/// The words that bash makes of a command. It is not run.
QStringList shellWordsOf(const QString& command);

/// Whether the text has a character that a terminal would act on, other than a line break.
bool hasControls(const QString& text);

/// Which of `pieces` the text lacks, worded for a test's failure; empty if it has them all.
QString lacking(const QString& text, const QStringList& pieces);

inline QString lacking(const QStringList& lines, const QStringList& pieces) {
    return lacking(lines.join('\n'), pieces);
}

/// The rows of a data-driven test, which takes one with `QFETCH(Row, row)`.
template <typename Row>
void addRows(const std::vector<std::pair<const char*, Row>>& rows) {
    QTest::addColumn<Row>("row");
    for (const auto& [title, row] : rows)
        QTest::newRow(title) << row;
}

} // namespace ws::test

/// Verifies that a text, or a list of them, contains every one of the pieces.
#define VERIFY_SAYS(text, ...)                                                                                         \
    do {                                                                                                               \
        const QString lacked = ws::test::lacking(text, QStringList{__VA_ARGS__});                                      \
        QVERIFY2(lacked.isEmpty(), qPrintable(lacked));                                                                \
    } while (false)
