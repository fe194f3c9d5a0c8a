#include "core/formats/importance_matrix.h"

#include "core/base/limits.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/split.h"

#include <QFileInfo>

#include <cmath>

namespace ws {
namespace {

void add(ImportanceMatrix& matrix, const std::string& name, std::vector<float> weights) {
    if (weights.empty() ||
        std::ranges::any_of(weights, [](float weight) { return !std::isfinite(weight) || weight < 0; }))
        fail("%1 is damaged: its entry for %2 is empty, or holds NaN, infinity or a negative number. Measure it again.",
             matrix.path, name);
    if (!matrix.byTensor.emplace(name, std::make_shared<std::vector<float>>(std::move(weights))).second)
        fail("%1 is damaged: it has two entries for %2.", matrix.path, name);
}

std::vector<float> valuesOf(const Tensor& tensor, const QString& path) {
    if (tensor.data.type != types::f32)
        fail("%1 is damaged: %2 is %3, not F32.", path, tensor.name, tensor.data.type->name);
    std::vector<float> values(tensor.data.elements());
    tensor.data.readValues(0, values);
    return values;
}

void readGguf(ImportanceMatrix& matrix, const Folder& folder, const FilePtr& file) {
    constexpr std::string_view sumsSuffix = ".in_sum2";
    const Model model = gguf::open(folder, file);
    for (const Problem& problem : model.problems) {
        if (problem.severity >= Problem::Severity::Damage)
            fail("%1 cannot be used. %2", matrix.path, problem.text);
    }
    const NameIndex names = indexByName(model.tensors);
    for (const TensorPtr& tensor : model.tensors) {
        if (!tensor->name.ends_with(sumsSuffix))
            continue;
        const std::string name = tensor->name.substr(0, tensor->name.size() - sumsSuffix.size());
        const auto counted = names.find(name + ".counts");
        std::vector<float> sums = valuesOf(*tensor, matrix.path);
        const std::vector<float> counts =
            counted == names.end() ? std::vector<float>() : valuesOf(*model.tensors[counted->second], matrix.path);
        const uint64_t length = rowLength(tensor->data.shape);
        if (counts.empty() || counts.size() * length != sums.size())
            fail("%1 is damaged: %2 lacks a count for each of its rows.", matrix.path, tensor->name);
        // An expert that no token reached says nothing about its columns.
        for (size_t index = 0; index < sums.size(); ++index)
            sums[index] = counts[index / length] == 0 ? 1 : sums[index] / counts[index / length];
        for (size_t expert = 0; expert < counts.size(); ++expert) {
            if (counts[expert] == 0)
                matrix.unreachedExperts[name].push_back(expert);
        }
        add(matrix, name, std::move(sums));
    }
    if (const Value* datasets = model.metadata().find("imatrix.datasets"))
        matrix.dataset = datasets->string();
    matrix.chunks = model.metadata().count("imatrix.chunk_count").value_or(0);
}

/// The older format, which is counts of 32 bits and what they count.
class Cursor {
public:
    explicit Cursor(const InputFile& file) : m_file(file) {}

    bool isAtEnd() const { return m_position == m_file.size(); }

    uint32_t count() { return load<uint32_t>(take(sizeof(uint32_t)).data()); }

    std::string text() {
        const uint32_t length = count();
        if (length > limits::nameBytes)
            fail("%1 is damaged: a name is %2 bytes, past the limit of %3.", m_file.path(), length, limits::nameBytes);
        return take(length);
    }

    std::vector<float> floats() {
        const uint64_t bytes = uint64_t{count()} * sizeof(float);
        require(bytes);
        std::vector<float> values(bytes / sizeof(float));
        m_file.read(std::exchange(m_position, m_position + bytes), writableBytes(std::span(values)));
        return values;
    }

private:
    void require(uint64_t bytes) const {
        if (bytes > m_file.size() - m_position)
            fail("%1 is cut short or damaged: it ends inside an entry, after %2 bytes.", m_file.path(), m_file.size());
    }

    std::string take(uint64_t bytes) {
        require(bytes);
        return m_file.readUpTo(std::exchange(m_position, m_position + bytes), bytes);
    }

    const InputFile& m_file;
    uint64_t m_position = 0;
};

void readDat(ImportanceMatrix& matrix, const InputFile& file) {
    Cursor cursor(file);
    for (uint32_t left = cursor.count(); left > 0; --left) {
        const std::string name = cursor.text();
        const auto calls = static_cast<int32_t>(cursor.count());
        std::vector<float> sums = cursor.floats();
        for (float& sum : sums)
            sum /= static_cast<float>(std::max(calls, 1));
        add(matrix, name, std::move(sums));
    }
    if (!cursor.isAtEnd())
        matrix.chunks = cursor.count();
    if (!cursor.isAtEnd())
        matrix.dataset = cursor.text();
}

} // namespace

std::shared_ptr<const ImportanceMatrix> ImportanceMatrix::read(const QString& path) {
    const QFileInfo entry(absolutePath(path));
    return read(*Folder::onDisk(entry.absolutePath()), entry.fileName());
}

std::shared_ptr<const ImportanceMatrix> ImportanceMatrix::read(const Folder& folder, const QString& name) {
    const FilePtr file = folder.open(name);
    auto matrix = std::make_shared<ImportanceMatrix>(ImportanceMatrix{.path = file->path()});
    if (isOldImportanceMatrix(*file))
        readDat(*matrix, *file);
    else if (const auto format = attempt([&] { return detectFormat(*file); }); format == Format::Gguf)
        readGguf(*matrix, folder, file);
    else if (!format && format.error().kind() == Error::Kind::Incomplete)
        throw Error(format.error());
    if (matrix->byTensor.empty())
        fail("%1 is not an importance matrix. llama-imatrix makes one, as a GGUF or an imatrix.dat.", matrix->path);
    file->verifyUnchanged();
    return matrix;
}

} // namespace ws
