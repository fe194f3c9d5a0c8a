#include "tests/support/checks.h"

#include "core/formats/open.h"
#include "core/formats/packed/folding.h"

#include <QJsonDocument>
#include <QProcess>
#include <QRegularExpression>

namespace ws::test {
namespace {

void failTest(const QString& text) {
    QFAIL(qPrintable(text));
}

template <typename Work>
auto orFail(const Work& work) {
    auto result = attempt(work);
    if (!result)
        failTest(result.error().message());
    return result.value_or(std::invoke_result_t<Work>());
}

/// A GGUF's side tensors count as the file lists them.
std::vector<TensorPtr> listedIn(const Model& model) {
    return model.format == Format::Gguf ? unfolded(model.tensors) : model.tensors;
}

TensorData dataOf(const Model& model, std::string_view name) {
    for (const TensorPtr& tensor : listedIn(model)) {
        if (tensor->name == name)
            return tensor->data;
    }
    failTest(msg("There is no tensor %1 among %2", name, namesOf(model).join(", ")));
    return inMemory({0}, types::f32, {});
}

} // namespace

Model opened(const QString& path) {
    return orFail([&] { return openModel(path); });
}

ModelPtr openedShared(const QString& path) {
    return std::make_shared<Model>(opened(path));
}

QString refusalOf(const QString& path) {
    return errorOf([&] { openModel(path); });
}

Model exported(const Model& model, const QString& path, const Conversion& conversion) {
    return orFail([&] {
        const ExportPlan plan = planExport(model, path, conversion);
        runExport(plan, {});
        return openModel(plan.path);
    });
}

CastPlan planned(const QString& voice, const QString& target, const CastOptions& options) {
    return orFail([&] {
        return planCast(
            CastInputs::load(std::make_shared<Model>(openModel(voice)), std::make_shared<Model>(openModel(target))),
            options);
    });
}

Model resultOf(const Sandbox& box, const CastPlan& plan) {
    if (!plan.result) {
        failTest("The plan has no result: " + plan.errors.join('\n'));
        return {};
    }
    const QString extension = plan.result->isFolder ? QString() : '.' + formatName(plan.result->format);
    return exported(*plan.result, box.path("result" + QString::number(box.entries().size()) + extension));
}

QStringList namesOf(const Model& model) {
    QStringList names;
    for (const TensorPtr& tensor : listedIn(model))
        names << QString::fromStdString(tensor->name);
    return names;
}

QString typeOf(const Model& model, std::string_view name) {
    return displayText(dataOf(model, name).type->name);
}

Shape shapeOf(const Model& model, std::string_view name) {
    return dataOf(model, name).shape;
}

std::string storedOf(const Model& model, std::string_view name) {
    return orFail([&] {
        const TensorData data = dataOf(model, name);
        std::vector<uint8_t> bytes(data.bytes);
        data.read(0, bytes);
        return std::string(bytes.begin(), bytes.end());
    });
}

Floats valuesOf(const Model& model, std::string_view name) {
    return valuesOf(dataOf(model, name));
}

Floats valuesOf(const TensorData& data) {
    return orFail([&] {
        Floats values(static_cast<qsizetype>(data.elements()));
        data.readValues(0, {values.data(), data.elements()});
        return values;
    });
}

QString problemsOf(const Model& model) {
    QStringList texts;
    for (const Problem& problem : model.problems)
        texts << problem.text;
    return texts.join('\n');
}

QStringList kindsOf(const std::vector<Question>& questions) {
    QStringList kinds;
    for (const Question& question : questions)
        kinds << question.kindName();
    return kinds;
}

QString errorOf(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.message();
    }
    return {};
}

QJsonObject jsonOf(std::string_view text) {
    const QJsonDocument document = QJsonDocument::fromJson(QByteArrayView(text).toByteArray());
    if (!document.isObject())
        failTest(msg("This is no JSON object: %1", text));
    return document.object();
}

QStringList shellWordsOf(const QString& command) {
    QProcess shell;
    shell.start("bash", {"-c", R"(printf '%s\0' )" + command});
    shell.waitForFinished(-1);
    QStringList words;
    for (const QByteArray& word : shell.readAllStandardOutput().split('\0'))
        words << QString::fromUtf8(word);
    words.removeLast();
    return words;
}

bool hasControls(const QString& text) {
    static const QRegularExpression control(R"([\x00-\x09\x0B-\x1F\x7F-\x9F\x{202E}])");
    return text.contains(control);
}

QString lacking(const QString& text, const QStringList& pieces) {
    QStringList absent = pieces;
    absent.removeIf([&](const QString& piece) { return text.contains(piece); });
    return absent.isEmpty() ? QString() : msg("[%1] is not in [%2]", absent.join("], ["), text);
}

} // namespace ws::test
