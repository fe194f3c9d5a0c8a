#include "core/fit/probe_file.h"

#include "core/base/fingerprint.h"
#include "core/base/json_writer.h"
#include "core/fit/model_print.h"

#include <cmath>

namespace ws {
namespace {

constexpr std::string_view versionKey = "weightsmith_sensitivity";
constexpr uint64_t probeFileVersion = 1;

ConstBytes bytesOfFloats(std::span<const float> values) {
    return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}

std::string printOfImportance(const ImportanceMatrix* matrix) {
    if (!matrix)
        return "none";
    Fingerprint print;
    for (const auto& [name, importance] : matrix->byTensor) {
        print.add(name);
        print.add(bytesOfFloats(*importance));
    }
    return print.text();
}

/// Figures are multiplied and divided by each other, which within these bounds cannot overflow.
double amountIn(Json value) {
    constexpr double least = 1e-30;
    constexpr double most = 1e30;
    const double amount = value.number().value_or(-1);
    if (!std::isfinite(amount) || amount < 0 || amount > most)
        fail("A figure is missing, negative or larger than any that is measured.");
    return amount < least ? 0 : amount;
}

Importance importanceIn(Json entry) {
    const auto bytes = QByteArray::fromBase64Encoding(QByteArrayView(entry.string()).toByteArray(),
                                                      QByteArray::AbortOnBase64DecodingErrors);
    auto values = std::make_shared<std::vector<float>>(static_cast<size_t>(bytes.decoded.size()) / sizeof(float));
    std::copy_n(bytes.decoded.constData(), values->size() * sizeof(float), reinterpret_cast<char*>(values->data()));
    if (values->empty() || std::ranges::any_of(*values, [](float value) { return !std::isfinite(value) || value < 0; }))
        fail("The importance of %1 cannot be read.", entry.key());
    return values;
}

} // namespace

ProbeFile::ProbeFile(const Model& model, const ProbeSetting& setting)
    : m_setting(setting),
      m_text(SampleText::forCalibrating(setting.textPath)),
      m_modelPrint(printOfModel(model)),
      m_importancePrint(printOfImportance(setting.importance.get())),
      m_textPrint(Fingerprint::of(bytesOf(m_text.bytes)).text()),
      m_probes{.matrices = fitMatricesOf(model)} {
    const std::string name = Fingerprint::of(bytesOf(m_modelPrint + m_importancePrint + m_textPrint)).text();
    m_path = setting.filePath.isEmpty()
                 ? cacheFolder() + QString("/sensitivity/%1-%2.jsonl").arg(probeFileVersion).arg(name.c_str())
                 : absolutePath(setting.filePath);
    for (size_t index = 0; index < m_probes.matrices.size(); ++index)
        m_positions[m_probes.matrices[index].tensor->name] = index;
    read();
}

void ProbeFile::read() {
    m_probes = {.matrices = m_probes.matrices, .importance = m_setting.importance};
    if (constexpr size_t shortText = 4000; m_text.bytes.size() < shortText)
        m_probes.notices << msg("%1 is very short, so the types and the prediction may suit little else.", m_text.name);
    m_wholeLines = 0;
    if (!pathIsTaken(m_path))
        return;
    const FilePtr file = InputFile::open(m_path);
    const std::string start = file->readUpTo(0, 256);
    if (!start.empty() && (!start.starts_with("{\"" + std::string(versionKey)) || !start.contains('\n')))
        fail("%1 exists and is no file of probes, so it is neither read nor replaced.", m_path);
    const std::string text = file->readUpTo(0, file->size());
    // A last line without its end is one that a kill cut short.
    for (size_t end = 0, number = 1; (end = text.find('\n', m_wholeLines)) != std::string::npos; ++number) {
        JsonPtr line;
        const Result<void> taken = attempt([&] {
            line = JsonDocument::parse(text.substr(m_wholeLines, end - m_wholeLines));
            if (number > 1)
                readLine(line->root());
        });
        if (!taken)
            fail("%1 is damaged in line %2. %3 Remove the file to probe again.", m_path, number,
                 taken.error().message());
        if (number == 1)
            readHeader(line->root());
        m_wholeLines = end + 1;
    }
}

void ProbeFile::readHeader(Json header) {
    if (header[versionKey].count() != probeFileVersion)
        fail("%1 is of version %2, and this Weightsmith reads version %3. Update Weightsmith.", m_path,
             header[versionKey].raw(), probeFileVersion);
    if (header["model"].string() != m_modelPrint)
        fail("%1 holds the probes of another model, or of this one with other weights. Name another file.", m_path);
    if (header["importance"].string() != m_importancePrint)
        fail(
            header["importance"].string() == "none"
                ? "%1 holds probes with an importance matrix of their own. Give none, or name another file."
                : "%1 holds probes that were made with another importance matrix. Give that one, or name another file.",
            m_path);
    m_isOfOtherText = header["text"].string() != m_textPrint;
    if (m_isOfOtherText && !m_text.isBuiltIn)
        fail("%1 holds probes that were made on another text. Give that one, or name another file.", m_path);
}

void ProbeFile::readLine(Json line) {
    const auto positionOf = [this](std::string_view name) {
        const auto found = m_positions.find(name);
        if (found == m_positions.end())
            fail("The model has no matrix %1.", name);
        return found->second;
    };
    if (line["importance"].isObject()) {
        readImportance(line);
    } else if (line["errors"].isObject()) {
        for (const Json tensor : line["errors"].children()) {
            TypeErrors& errors = m_probes.errors[m_probes.matrices[positionOf(tensor.key())].tensor->name];
            for (const Json error : tensor.children())
                errors[findType(error.key())] = amountIn(error);
            if (errors.contains(nullptr) || !errors.contains(types::q8Zero))
                fail("The types of %1 are not those that Weightsmith tries.", tensor.key());
        }
        if (m_probes.errors.size() != m_positions.size() || !m_probes.importance)
            fail("It lacks the errors of some matrices, or the importance that they were weighed by.");
    } else if (line["probe"].isArray()) {
        Probe probe{.error = amountIn(line["error"]), .divergence = amountIn(line["divergence"])};
        for (const Json name : line["probe"].children())
            probe.group.push_back(positionOf(name.string()));
        std::ranges::sort(probe.group);
        m_probes.probes[probe.group] = probe;
    } else if (hasWord("quick thorough", line["check"].string())) {
        m_probes.checks.push_back({line["check"].string() == "quick" ? Depth::Quick : Depth::Thorough,
                                   amountIn(line["sum"]), amountIn(line["divergence"])});
    } else {
        fail("It is of no kind that Weightsmith knows.");
    }
}

void ProbeFile::readImportance(Json line) {
    const std::string dataset(line["dataset"].string());
    auto matrix = std::make_shared<ImportanceMatrix>(
        m_setting.importance ? *m_setting.importance
                             : ImportanceMatrix{.path = calibratedMatrixName(dataset),
                                                .dataset = dataset,
                                                .chunks = line["chunks"].count().value_or(0)});
    for (const Json entry : line["importance"].children())
        matrix->byTensor.emplace(entry.key(), importanceIn(entry));
    for (const Json notice : line["notices"].children())
        m_probes.notices << displayText(notice.string());
    m_probes.importance = std::move(matrix);
    m_probes.isCalibrated = true;
}

void ProbeFile::openForAdding() {
    if (m_isOfOtherText)
        fail("%1 holds probes that were made on another text, and they are not complete. Give that text.", m_path);
    if (m_setting.filePath.isEmpty())
        makeFolders(QFileInfo(m_path).path());
    verifyWritable(QFileInfo(m_path).path(), 0);
    m_lock = platform::FileLock(m_path.toStdString());
    if (m_lock.isHeldByAnother())
        fail("Another run is adding probes to %1. Wait for it to end.", m_path);
    read();
    m_file.setFileName(m_path);
    if (!m_file.open(QFile::WriteOnly | QFile::Append) || !m_file.resize(static_cast<qint64>(m_wholeLines)))
        fail("Cannot write %1: %2.", m_path, m_file.errorString());
    if (m_wholeLines > 0)
        return;
    JsonWriter json;
    json.beginObject().key(versionKey).count(probeFileVersion).key("model").string(std::string_view(m_modelPrint));
    json.key("importance")
        .string(std::string_view(m_importancePrint))
        .key("text")
        .string(std::string_view(m_textPrint));
    writeLine(json.endObject().text());
}

void ProbeFile::writeLine(const std::string& line) {
    if (m_file.write((line + '\n').data(), std::ssize(line) + 1) != std::ssize(line) + 1 || !m_file.flush())
        fail("Cannot write %1: %2.", m_path, m_file.errorString());
}

// What is kept is read back, so that a run that resumes goes on from the same figures as one that never stopped.
void ProbeFile::append(const std::string& line) {
    readLine(JsonDocument::parse(line)->root());
    writeLine(line);
}

void ProbeFile::add(const Calibration& calibration) {
    JsonWriter json;
    json.beginObject().key("importance").beginObject();
    for (const auto& [name, importance] : calibration.matrix.byTensor) {
        const ConstBytes bytes = bytesOfFloats(*importance);
        json.key(name).string(QByteArrayView(bytes.data(), std::ssize(bytes)).toByteArray().toBase64().constData());
    }
    json.endObject().key("dataset").string(m_text.name).key("chunks").count(calibration.matrix.chunks);
    append(json.key("notices").strings(calibration.notices).endObject().text());
}

void ProbeFile::add(const ErrorTable& errors) {
    JsonWriter json;
    json.beginObject().key("errors").beginObject();
    for (const auto& [name, byType] : errors) {
        json.key(name).beginObject();
        for (const auto& [type, error] : byType)
            json.key(type->name).raw(QByteArray::number(error, 'g', 5).constData());
        json.endObject();
    }
    append(json.endObject().endObject().text());
}

void ProbeFile::add(const Probe& probe) {
    JsonWriter json;
    json.beginObject().key("probe").beginArray();
    for (const size_t index : probe.group)
        json.string(std::string_view(m_probes.matrices[index].tensor->name));
    append(
        json.endArray().key("error").number(probe.error).key("divergence").number(probe.divergence).endObject().text());
}

void ProbeFile::add(const MixCheck& check) {
    JsonWriter json;
    json.beginObject().key("check").string(check.depth == Depth::Quick ? "quick" : "thorough");
    append(json.key("sum").number(check.sum).key("divergence").number(check.divergence).endObject().text());
}

} // namespace ws
