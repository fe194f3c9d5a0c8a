#include "core/edit/convert.h"

#include "core/base/grouped_messages.h"
#include "core/edit/cast/voice.h"
#include "core/edit/checkpoint/comfy_header.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/encode/encoding.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/formats/gguf/file_type.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/original_shape.h"
#include "core/formats/gguf/split.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/model/scale_sibling.h"
#include "core/naming/branches.h"
#include "core/naming/patterns.h"

#include <unordered_set>

namespace ws {
namespace {

class Converter {
public:
    Converter(const Model& model, Format format, const Conversion& conversion)
        : m_source(model),
          m_format(format),
          m_conversion(conversion),
          m_takesBranch(choosesBranch(model, conversion.stripPrefix)),
          m_scales(model),
          m_shapes(model),
          m_encoding(model),
          m_result(model) {}

    Model run(QStringList& notices) {
        const bool namesTensors = !m_conversion.tensors.empty();
        const bool isSelection = namesTensors || m_takesBranch;
        if (m_takesBranch)
            takeBranch();
        if (namesTensors)
            select();
        checkProblems(namesTensors);
        convertTensors();
        relabel();
        unfold(isSelection);
        if (m_format == Format::Gguf && (isSelection || !m_conversion.stripPrefix.empty()))
            updateShapeKeys();
        stripPrefix();
        markDelta();
        checkNames();
        throwIfAny(m_errors + m_tensorErrors.messages());

        if (isSelection || m_format != m_source.format)
            detach();
        if (isSelection || !m_history.types.empty() || !m_conversion.stripPrefix.empty())
            appendHistory(m_result, m_history);
        notices += m_notices + m_tensorNotices.messages();
        return std::move(m_result);
    }

private:
    bool hasPrefix(const Tensor& tensor) const {
        return tensor.name.starts_with(m_conversion.stripPrefix) && tensor.name != deltaMarkerName;
    }

    void takeBranch() {
        const size_t others =
            std::erase_if(m_result.tensors, [&](const TensorPtr& tensor) { return !hasPrefix(*tensor); });
        if (others > 0 && m_conversion.tensors.empty())
            m_notices << msg("Only the branch under \"%1\" is exported, which leaves out %2.", m_conversion.stripPrefix,
                             counted(others, "%1 tensor", "%1 tensors"));
    }

    void select() {
        std::unordered_set<TensorPtr> chosen;
        for (const size_t position :
             TensorFinder(m_result.tensors).findAll(m_conversion.tensors, m_source.label(), m_errors))
            chosen.insert({m_result.tensors[position], m_scales.of(*m_result.tensors[position])});
        std::erase_if(m_result.tensors, [&](const TensorPtr& tensor) { return !chosen.contains(tensor); });
        for (const TensorPtr& tensor : m_result.tensors)
            m_history.tensors.push_back(tensor->name);
    }

    void checkProblems(bool namesTensors) {
        for (const Problem& problem : m_source.problems) {
            if (problem.severity == Problem::Severity::MissingData && !namesTensors)
                m_errors << msg("%1 cannot be exported whole. %2", m_source.label(), problem.text);
            else if (problem.severity == Problem::Severity::Damage)
                m_notices << msg("%1 is damaged, and the result may be too. %2", m_source.label(), problem.text);
        }
    }

    /// The type that the tensor must take, or null if the format has no place for it.
    Type typeFor(const Tensor& tensor) const {
        const Type own = tensor.data.type;
        const bool isSpared = tensor.name == deltaMarkerName || m_scales.isSibling(tensor) ||
                              (m_conversion.keepsVectors && tensor.data.shape.size() < 2);
        // Opaque bytes may be weights too: the conversion has to fail on them, not pass them by.
        if (m_conversion.type && (!isSpared || tensor.packing) && (own->holdsWeights() || !tensor.whyOpaque.isEmpty()))
            return m_conversion.type;
        if (tensor.packing)
            return m_format == Format::Safetensors ? tensor.packing->scheme : types::f32;
        if (crossesAsItIs(own, m_source.format, m_format))
            return own;
        if (!own->holdsWeights())
            return nullptr;
        // Both choices are exact: BF16 holds every smaller float.
        return m_format == Format::Gguf ? types::bf16 : types::f32;
    }

    TensorPtr converted(const TensorPtr& tensor) {
        if (!tensor->whyMissing.isEmpty())
            throw Error(tensor->whyMissing);
        const Type own = tensor->storedType();
        const Type type = typeFor(*tensor);
        if (tensor->packing && type == own)
            return tensor;
        if (!type)
            fail("%1 has no type %2", formatTitle(m_format), own->name);
        if (type == own && formatHasType(m_format, own)) {
            const bool isWellFormed =
                own->kind != TypeKind::Unknown && tensor->data.bytes == storedBytes(own, tensor->data.elements());
            if (m_format != m_source.format && !isWellFormed)
                throw Error(tensor->whyOpaque);
            return tensor;
        }
        for (const QString& reason :
             {tensor->whyUnusable(), whyUnwritable(type, m_format, rowLength(tensor->data.shape))}) {
            if (!reason.isEmpty())
                throw Error(reason);
        }

        if (tensor->packing && type != m_conversion.type)
            m_tensorNotices.add(msg("Decoded to %1, as %2 has no packed weights", type->name, formatTitle(m_format)),
                                tensor->name);
        else if (type != m_conversion.type && formatHasType(m_format, own))
            m_tensorNotices.add(msg("Decoded to %1, as only a recent llama.cpp reads %2", type->name, own->name),
                                tensor->name);
        else if (type != m_conversion.type)
            m_tensorNotices.add(
                msg("Decoded to %1, as %2 has no type %3", type->name, formatTitle(m_format), own->name), tensor->name);
        else if ((own->isBlock() || tensor->packing) && type->isBlock())
            m_tensorNotices.add(msg("Quantized data is encoded again as %1, which adds error", type->name),
                                tensor->name);
        if (m_format == Format::Gguf && tensor->data.shape.size() < 2 && own == types::f32)
            m_tensorNotices.add(gguf::vectorTypeNotice(), tensor->name);
        if (const TensorPtr scale = m_scales.of(*tensor))
            m_foldedScales.insert(scale->id);
        m_history.types.insert(type->name);
        m_converted.push_back(tensor->name);
        const ConvertedWeight result = m_encoding.convert(*tensor, m_scales.trueValues(*tensor), type);
        if (!result.notice.isEmpty())
            m_tensorNotices.add(result.notice, tensor->name);
        if (result.scale)
            m_newScales.push_back(result.scale);
        return result.weight;
    }

    /// Only GGUF has a key for it. The other formats have no blocks either, so any shape fits their types.
    TensorPtr inTrueShape(const TensorPtr& tensor) const {
        if (m_format == Format::Gguf || m_shapes.of(*tensor) == tensor->data.shape)
            return tensor;
        auto reshaped = std::make_shared<Tensor>(*tensor);
        reshaped->data.shape = m_shapes.of(*tensor);
        return reshaped;
    }

    void convertTensors() {
        for (TensorPtr& tensor : m_result.tensors) {
            if (const auto result = attempt([&] { return inTrueShape(converted(tensor)); }))
                tensor = *result;
            else
                m_tensorErrors.add(msg("These tensors cannot be exported, as %1", result.error().message()),
                                   tensor->name);
        }
        std::erase_if(m_result.tensors, [&](const TensorPtr& tensor) { return m_foldedScales.contains(tensor->id); });
        std::ranges::copy(m_newScales, std::back_inserter(m_result.tensors));
        if (m_format != Format::Npy)
            m_notices += unlistFromComfyHeader(m_result, m_converted);
    }

    void relabel() {
        if (m_conversion.type && m_format == Format::Gguf && m_result.metadata().find("general.file_type"))
            gguf::setFileType(m_result, gguf::fileTypeFor(m_conversion.type));
    }

    /// From here on the tensors are those of the files.
    void unfold(bool isSelection) {
        if (isSelection && m_result.hasPackedWeights() && !m_source.companions.empty())
            m_notices << msg("The packed weights are written as their stored parts, and some schemes cannot be decoded "
                             "without the config. Choose a type to write their values instead.");
        if (!isSelection && m_format == Format::Safetensors && m_source.hasPackedWeights() &&
            !m_result.hasPackedWeights())
            m_notices += removeQuantConfig(m_result);
        m_result.tensors = unfolded(m_result.tensors);
    }

    void updateShapeKeys() {
        std::unordered_map<std::string, std::string> newNames;
        for (const TensorPtr& tensor : m_result.tensors)
            newNames[tensor->name] = tensor->name.substr(hasPrefix(*tensor) ? m_conversion.stripPrefix.size() : 0);
        for (Shard& shard : m_result.shards)
            gguf::renameOriginalShapes(shard.metadata, newNames);
    }

    void stripPrefix() {
        const std::string& prefix = m_conversion.stripPrefix;
        if (prefix.empty())
            return;
        bool found = false;
        for (TensorPtr& tensor : m_result.tensors) {
            if (!hasPrefix(*tensor))
                continue;
            auto renamed = std::make_shared<Tensor>(*tensor);
            renamed->name.erase(0, prefix.size());
            if (renamed->name.starts_with('.'))
                fail("The prefix \"%1\" would leave names that start with a dot. Write \"%1.\".", prefix);
            tensor = std::move(renamed);
            found = true;
        }
        if (!found)
            m_errors << msg("The prefix \"%1\" matches no tensor.", prefix);
    }

    /// A delta that lost its mark would later be cast as if it were the weights themselves.
    void markDelta() {
        if (!isDelta(m_source))
            return;
        if (m_format == Format::Npy) {
            std::erase_if(m_result.tensors, [](const TensorPtr& tensor) { return tensor->name == deltaMarkerName; });
            m_notices << msg("%1 is a delta, which an npy file cannot say. To cast the result, put a voice.json with "
                             "\"type\": \"delta\" beside it, alone in a folder.",
                             m_source.label());
        } else if (!m_result.find(deltaMarkerName)) {
            m_result.tensors.push_back(makeDeltaMarker());
        }
    }

    void checkNames() {
        if (m_format == Format::Npy && m_result.tensors.size() != 1 && m_errors.isEmpty())
            m_errors << msg("An npy file holds one tensor, and this would be %1. Choose one.", m_result.tensors.size());
        std::unordered_set<std::string_view> names;
        for (const TensorPtr& tensor : m_result.tensors) {
            const std::string& name = tensor->name;
            if (!names.insert(name).second && (m_format == Format::Safetensors || !m_conversion.stripPrefix.empty()))
                m_tensorErrors.add(msg("The result would have duplicate tensor names"), name);
            if (m_format == Format::Safetensors && !safetensors::canHoldName(name))
                m_tensorErrors.add(msg("safetensors cannot hold these names"), name);
        }
    }

    Metadata detachedMetadata() {
        Metadata metadata = m_result.metadata();
        gguf::removeSplitKeys(metadata);
        if (m_format == m_source.format)
            return metadata;
        if (m_source.format == Format::Gguf) {
            std::erase_if(metadata.entries, [](const Metadata::Entry& entry) { return entry.key != historyKey; });
        } else {
            metadata.remove("general.alignment");
            metadata.remove("");
        }
        if (m_format == Format::Safetensors)
            metadata.setString("format", "pt");
        if (m_format != Format::Npy && m_source.format != Format::Npy && m_conversion.tensors.empty() &&
            !m_takesBranch) {
            m_notices << msg("The tensors keep their names and layout, and the settings and tokenizer stay behind. The "
                             "result serves for inspecting and casting; to run a model in the other format, use "
                             "llama.cpp's converter.");
        }
        return metadata;
    }

    /// Makes the result one file of its own that remembers where it came from.
    void detach() {
        Metadata metadata = detachedMetadata();
        if (m_format != Format::Npy && m_source.format != Format::Npy)
            metadata.setString(originKey, originOf(m_source));
        mergeShards(m_result);
        m_result.metadata() = std::move(metadata);
        m_result.companions.clear();
        m_result.format = m_format;
    }

    const Model& m_source;
    Format m_format;
    const Conversion& m_conversion;
    bool m_takesBranch;
    ScaleSiblings m_scales;
    gguf::OriginalShapes m_shapes;
    EncodingRules m_encoding;
    Model m_result;
    HistoryEntry m_history{.operation = "export", .source = m_source.label()};
    std::unordered_set<uint64_t> m_foldedScales;
    std::vector<TensorPtr> m_newScales;
    std::vector<std::string> m_converted;
    QStringList m_errors;
    QStringList m_notices;
    GroupedMessages m_tensorErrors;
    GroupedMessages m_tensorNotices;
};

} // namespace

Model convertModel(const Model& model, Format format, const Conversion& conversion, QStringList& notices) {
    return Converter(model, format, conversion).run(notices);
}

} // namespace ws
