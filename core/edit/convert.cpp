#include "core/edit/convert.h"

#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/base/hints.h"
#include "core/edit/cast/voice.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/encode/retype.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/tensors/selection.h"
#include "core/formats/gguf/split.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/model/adapter.h"
#include "core/naming/branches.h"
#include "core/naming/routing_bias.h"

#include <unordered_set>

namespace ws {
namespace {

class Converter {
public:
    Converter(Draft& draft, const Model& source, Format format, const Conversion& conversion)
        : m_draft(draft),
          m_source(source),
          m_format(format),
          m_conversion(conversion),
          m_takesBranch(choosesBranch(source, conversion.stripPrefix)),
          m_result(draft.model) {}

    void run() {
        const bool namesTensors = !m_conversion.tensors.empty();
        const bool isSelection = namesTensors || m_takesBranch;
        m_result.pendingOperation = m_source.pendingOperation;
        // What is written is then no longer the packed model.
        if (isSelection || m_format != m_source.format || m_conversion.type || !m_conversion.stripPrefix.empty())
            m_result.packed = nullptr;
        if (m_takesBranch)
            takeBranch();
        if (namesTensors)
            select();
        checkProblems(namesTensors);
        const std::vector<Retyping> retypings = chooseTypes();
        if (isSelection || m_format != m_source.format)
            detach();
        if (m_errors.isEmpty() && m_tensorErrors.messages().isEmpty())
            encodeAgain(m_draft, retypings, wantedLabel());
        if (m_conversion.type && m_format == Format::Safetensors && !m_source.hasPackedWeights())
            m_draft.notices += removeStaleQuantConfigs(m_result);
        if (m_format != Format::Gguf)
            dropSideData();
        if (isSelection && m_result.hasPackedWeights() && !m_source.companions.empty())
            m_draft.notices << msg("The packed weights are written as their stored parts, and some schemes cannot be "
                                   "decoded without the config. Choose a type to write their values instead.");
        stripPrefix();
        markDelta();
        checkNames();
        throwIfAny(m_errors + m_tensorErrors.messages());

        if (isSelection || !m_history.types.empty() || !m_conversion.stripPrefix.empty())
            appendHistory(m_result, m_history);
        m_draft.notices += m_tensorNotices.messages();
    }

private:
    bool hasPrefix(const Tensor& tensor) const {
        return tensor.name.starts_with(m_conversion.stripPrefix) && tensor.name != deltaMarkerName;
    }

    void takeBranch() {
        const size_t others =
            std::erase_if(m_result.tensors, [&](const TensorPtr& tensor) { return !hasPrefix(*tensor); });
        if (others > 0 && m_conversion.tensors.empty())
            m_draft.notices << msg("Only the branch under \"%1\" is exported, which leaves out %2.",
                                   m_conversion.stripPrefix, counted(others, "%1 tensor", "%1 tensors"));
    }

    void select() {
        std::unordered_set<TensorPtr> chosen;
        for (const size_t position : selectTensors(m_result, m_conversion.tensors, m_errors))
            chosen.insert(m_result.tensors[position]);
        std::erase_if(m_result.tensors, [&](const TensorPtr& tensor) { return !chosen.contains(tensor); });
        for (const TensorPtr& tensor : m_result.tensors)
            m_history.tensors.push_back(tensor->name);
    }

    void checkProblems(bool namesTensors) {
        for (const Problem& problem : m_source.problems) {
            if (problem.severity == Problem::Severity::MissingData && !namesTensors)
                m_errors << msg("%1 cannot be exported whole. %2", m_source.label(), problem.text);
            else if (problem.severity == Problem::Severity::Damage)
                m_draft.notices << msg("%1 is damaged, and the result may be too. %2", m_source.label(), problem.text);
        }
    }

    bool isSpared(const Tensor& tensor) {
        if (tensor.packing)
            return false;
        if (tensor.name == deltaMarkerName ||
            (m_conversion.keepsVectors && countsAsVector(m_source, tensor.name, tensor.data.shape)))
            return true;
        // Whoever names a tensor means it.
        if (tensor.data.type != types::f32 || m_conversion.type->bitsPerWeight() >= 32 ||
            !m_conversion.tensors.empty() || !isRoutingBias(tensor))
            return false;
        m_tensorNotices.add(msg("These routing biases stay F32, since rounding them can send tokens to other experts"),
                            tensor.name);
        return true;
    }

    /// Only GGUF has a place for a scale beside its weight.
    bool losesScale(const Tensor& tensor) const { return tensor.side.scale && m_format != Format::Gguf; }

    /// The type that the tensor must take, or null if the format has no place for it.
    Type typeFor(const Tensor& tensor) {
        const Type own = tensor.data.type;
        // Opaque bytes may be weights too: the conversion has to fail on them, not pass them by.
        if (m_conversion.type && (own->holdsWeights() || !tensor.whyOpaque.isEmpty()) && !isSpared(tensor))
            return m_conversion.type;
        if (tensor.packing)
            return m_format == Format::Safetensors ? tensor.packing->scheme : types::f32;
        if (crossesAsItIs(own, m_source.format, m_format) && !losesScale(tensor))
            return own;
        if (!own->holdsWeights())
            return nullptr;
        // Both choices are exact: BF16 holds every smaller float.
        return m_format == Format::Gguf ? types::bf16 : types::f32;
    }

    /// Null for a tensor whose bytes are copied. Throws a clause if it cannot be exported.
    Type newTypeOf(const Tensor& tensor) {
        if (!tensor.whyMissing.isEmpty())
            throw Error(tensor.whyMissing);
        if (m_format != Format::Gguf)
            tensor.verifyShape();
        const Type own = tensor.storedType();
        const Type type = typeFor(tensor);
        if (tensor.packing && type == own)
            return nullptr;
        if (!type)
            fail("%1 has no type %2", formatTitle(m_format), own->name);
        if (type == own && formatHasType(m_format, own) && !losesScale(tensor)) {
            const bool isWellFormed =
                own->kind != TypeKind::Unknown && tensor.data.bytes == storedBytes(own, tensor.data.elements());
            if (m_format != m_source.format && !isWellFormed)
                throw Error(tensor.whyOpaque);
            return nullptr;
        }
        const QString unwritable =
            whyUnwritable(type, m_format, rowLength(tensor.data.shape), lacksImportance(tensor.name, false));
        for (const QString& reason : {tensor.whyUnusable(), unwritable}) {
            if (!reason.isEmpty())
                throw Error(reason);
        }
        return type;
    }

    QString whyDecoded(const Tensor& tensor) const {
        const Type own = tensor.storedType();
        if (tensor.packing)
            return msg("%1 has no packed weights", formatTitle(m_format));
        if (!formatHasType(m_format, own))
            return msg("%1 has no type %2", formatTitle(m_format), own->name);
        return losesScale(tensor) ? msg("%1 has no place for their scales", formatTitle(m_format))
                                  : msg("only a recent llama.cpp reads %1", own->name);
    }

    void explain(const Tensor& tensor, Type type) {
        const Type own = tensor.storedType();
        if (type != m_conversion.type) {
            m_tensorNotices.add(msg("Decoded to %1, as %2", type->name, whyDecoded(tensor)), tensor.name);
        } else if ((own->isBlock() || tensor.packing) && type->isBlock()) {
            m_tensorNotices.add(msg("Quantized data is encoded again as %1, which adds error", type->name),
                                tensor.name);
        }
    }

    std::vector<Retyping> chooseTypes() {
        std::vector<Retyping> retypings;
        for (size_t position = 0; position < m_result.tensors.size(); ++position) {
            const Tensor& tensor = *m_result.tensors[position];
            const Result<Type> type = attempt([&] { return newTypeOf(tensor); });
            if (!type) {
                m_tensorErrors.add(msg("These tensors cannot be exported, as %1", type.error().message()), tensor.name);
            } else if (*type) {
                explain(tensor, *type);
                m_draft.convertsVectors |=
                    m_conversion.type && countsAsVector(m_source, tensor.name, tensor.data.shape);
                retypings.push_back({position, *type});
                m_history.types.insert((*type)->name);
            }
        }
        return retypings;
    }

    std::optional<WantedLabel> wantedLabel() const {
        if (!m_conversion.type || !m_result.metadata().find("general.file_type"))
            return std::nullopt;
        return WantedLabel{gguf::fileTypeFor(m_conversion.type)};
    }

    /// The other formats have no blocks, so the true shape fits their types.
    void dropSideData() {
        for (TensorPtr& tensor : m_result.tensors) {
            if (!tensor->originalShape && !tensor->side.scale && !tensor->side.inputScale)
                continue;
            auto plain = std::make_shared<Tensor>(*tensor);
            plain->data.shape = tensor->trueShape();
            plain->originalShape = nullptr;
            plain->side = {};
            tensor = std::move(plain);
        }
    }

    void stripPrefix() {
        const std::string& prefix = m_conversion.stripPrefix;
        if (prefix.empty())
            return;
        m_draft.isNamedForAnotherLoader = true;
        bool found = false;
        for (TensorPtr& tensor : m_result.tensors) {
            if (!hasPrefix(*tensor))
                continue;
            tensor = changedWithParts(*tensor, [&](Tensor& each) {
                if (hasPrefix(each))
                    each.name.erase(0, prefix.size());
            });
            if (tensor->name.starts_with('.'))
                fail("The prefix \"%1\" would leave names that start with a dot. Write \"%1.\".", prefix);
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
            m_draft.notices << msg(
                "%1 is a delta, which an npy file cannot say. To cast the result, put a voice.json with "
                "\"type\": \"delta\" beside it, alone in a folder.",
                m_source.label());
        } else if (!m_result.find(deltaMarkerName)) {
            m_result.tensors.push_back(makeDeltaMarker());
        }
    }

    void checkNames() {
        if (m_format == Format::Npy && m_result.tensors.size() != 1 && m_errors.isEmpty())
            m_errors << msg("An npy file holds one tensor, and this would be %1. Choose one.", m_result.tensors.size());
        const std::vector<TensorPtr> stored = unfolded(m_result.tensors);
        std::unordered_set<std::string_view> names;
        for (const TensorPtr& tensor : stored) {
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
            m_draft.notices << msg(
                "The tensors keep their names and layout, and the settings and tokenizer stay behind. The result "
                "serves for inspecting and casting%1.",
                m_format == Format::Gguf
                    ? msg(". For a GGUF that runs, convert the model’s folder%1", hint(Hint::Convert))
                    : msg(", and no loader runs it"));
        }
        return metadata;
    }

    /// Makes the result one file of its own that remembers where it came from.
    void detach() {
        Metadata metadata = detachedMetadata();
        // All of a GGUF is still that model, and is checked as one.
        const bool staysRunnable = !m_conversion.makesVoice && m_format == Format::Gguf && isForLlamaCpp(m_source) &&
                                   m_result.tensors.size() == m_source.tensors.size();
        if (m_format != Format::Npy && m_source.format != Format::Npy && !staysRunnable)
            metadata.setString(originKey, originOf(m_source));
        if (m_result.pendingProjector() && !staysRunnable)
            m_draft.notices << msg("The mmproj file is only written with the whole model, as GGUF.");
        if (!staysRunnable)
            m_result.converted = nullptr;
        mergeShards(m_result);
        m_result.metadata() = std::move(metadata);
        m_result.companions.clear();
        m_result.config = nullptr;
        m_result.format = m_format;
    }

    Draft& m_draft;
    const Model& m_source;
    Format m_format;
    const Conversion& m_conversion;
    bool m_takesBranch;
    Model& m_result;
    HistoryEntry m_history{.operation = "export", .source = m_source.label()};
    QStringList m_errors;

    GroupedMessages m_tensorErrors;
    GroupedMessages m_tensorNotices;
};

} // namespace

Edit convertModel(const Model& model, Format format, const Conversion& conversion) {
    Conversion ofStored = conversion;
    ofStored.tensors = storedNames(model, conversion.tensors);
    return makeEdit(model, [&](Draft& draft) { Converter(draft, storedForm(model), format, ofStored).run(); });
}

} // namespace ws
