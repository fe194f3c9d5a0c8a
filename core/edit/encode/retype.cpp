#include "core/edit/encode/retype.h"

#include "core/analysis/file_label.h"
#include "core/base/grouped_messages.h"
#include "core/edit/checkpoint/comfy_header.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/encode/encoding.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/history.h"
#include "core/edit/tensors/selection.h"
#include "core/model/scale_sibling.h"

#include <unordered_set>

namespace ws {
namespace {

class Retyper {
public:
    explicit Retyper(Draft& draft) : m_draft(draft), m_source(draft.model), m_scales(m_source), m_encoding(m_source) {}

    void run(const std::vector<Retyping>& retypings) {
        GroupedMessages errors;
        for (const Retyping& retyping : retypings) {
            if (const auto done = attempt([&] { apply(retyping); }); !done)
                errors.add(msg("These tensors cannot change their type, as %1", done.error().message()),
                           m_source.tensors[retyping.position]->name);
        }
        throwIfAny(errors.messages());
        placeScales();
        m_draft.notices += m_notices.messages();
        m_draft.notices += unlistFromComfyHeader(m_draft.model, m_retyped);
        followPacking();
        askAboutQuantized();
        appendHistory(m_draft.model, m_history);
    }

private:
    void apply(const Retyping& retyping) {
        const Tensor& tensor = *m_source.tensors[retyping.position];
        const ConvertedWeight result =
            m_encoding.convert(tensor, exact(m_scales.readableValues(tensor)), retyping.type, retyping.importance);
        m_draft.model.tensors[retyping.position] = result.weight;
        if (!result.notice.isEmpty())
            m_notices.add(result.notice, tensor.name);
        if (const TensorPtr scale = m_scales.of(tensor))
            m_oldScales.insert(scale->id);
        if (result.scale)
            m_newScales[tensor.id] = result.scale;
        if (const Type stored = tensor.packing ? tensor.storedType() : exact(tensor.data).type;
            (stored->isBlock() || tensor.packing) && stored != retyping.type) {
            m_quantized << displayText(tensor.name);
            m_addsError = m_addsError || retyping.type->isBlock();
        }
        m_retyped.push_back(tensor.name);
        if (tensor.packing)
            m_unpacked.push_back(tensor.name);
        m_history.types.insert(retyping.type->name);
        if (Metadata& keys = m_draft.model.metadata();
            retyping.type->isBlock() && !keys.find("general.quantization_version"))
            keys.set("general.quantization_version", Value::ofNumber(ValueType::U32, uint32_t{2}));
    }

    void placeScales() {
        std::vector<TensorPtr> tensors;
        for (const TensorPtr& tensor : m_draft.model.tensors) {
            if (!m_oldScales.contains(tensor->id))
                tensors.push_back(tensor);
            if (const auto scale = m_newScales.find(tensor->id); scale != m_newScales.end())
                tensors.push_back(scale->second);
        }
        m_draft.model.tensors = std::move(tensors);
    }

    void followPacking() {
        if (m_unpacked.empty())
            return;
        std::unordered_set<std::string_view> modules;
        for (const std::string& name : m_unpacked)
            modules.insert(moduleOfWeight(name));
        for (const TensorPtr& tensor : m_draft.model.tensors) {
            if (tensor->packing && modules.contains(moduleOfWeight(tensor->name)))
                fail("A loader takes a module packed or plain as a whole, so change the type of %1 too.", tensor->name);
        }
        if (!m_draft.model.hasPackedWeights())
            m_draft.notices += removeQuantConfig(m_draft.model);
        else if (m_source.config || !isComfyCheckpoint(m_source))
            m_draft.notices += exemptFromQuantConfig(m_draft.model, m_unpacked);
    }

    void askAboutQuantized() {
        if (m_quantized.isEmpty())
            return;
        const QString subject = m_quantized.size() == 1
                                    ? msg("%1 is quantized already.", m_quantized.front())
                                    : msg("%1 of the tensors that change are quantized already (%2).",
                                          m_quantized.size(), formatList(m_quantized, 2));
        m_draft.questions.push_back(
            {Question::Kind::AlreadyQuantized,
             msg(m_addsError
                     ? "%1 The new error adds to the old, so the F16 or BF16 model is a better start. Quantize again?"
                     : "%1 A wider type adds size, but brings no precision back. Convert anyway?",
                 subject)});
    }

    Draft& m_draft;
    const Model m_source;
    ScaleSiblings m_scales;
    EncodingRules m_encoding;
    HistoryEntry m_history{.operation = "quantize", .source = m_source.label()};
    std::unordered_set<uint64_t> m_oldScales;
    std::unordered_map<uint64_t, TensorPtr> m_newScales; ///< by their weights' ids
    std::vector<std::string> m_retyped;
    std::vector<std::string> m_unpacked;
    QStringList m_quantized;
    bool m_addsError = false;
    GroupedMessages m_notices;
};

} // namespace

void retype(Draft& draft, const std::vector<Retyping>& retypings) {
    if (!retypings.empty())
        Retyper(draft).run(retypings);
}

void relabel(Draft& draft, const gguf::FileType* wanted, bool isThatMix) {
    Model& model = draft.model;
    const LabelledWeights weights = LabelledWeights::of(model, identifyAll(model, factsOf(model)));

    const gguf::FileType* label = wanted;
    if (const Type commonest = weights.commonest();
        commonest && (!wanted || !(isThatMix ? weights.fit(*wanted) : hasWord(wanted->mainTypes, commonest->name)))) {
        label = gguf::fileTypeFor(commonest);
        if (wanted && label)
            draft.notices << msg("%1% of the layers’ weights are %2 and %3% are %4, so general.file_type says %5.",
                                 qRound(100 * weights.shareOf(commonest)), commonest->name,
                                 qRound(100 * weights.shareOf(*wanted)), wanted->mainTypes, label->name);
    }
    if (!label || gguf::fileTypeOf(model) != label)
        gguf::setFileType(model, label);
}

void changeType(Draft& draft, const std::vector<std::string>& patterns, Type type) {
    const Model& model = draft.model;
    const ScaleSiblings scales(model);
    std::vector<Retyping> retypings;
    GroupedMessages errors;
    for (const size_t position : positionsOf(model, patterns)) {
        const Tensor& tensor = *model.tensors[position];
        if (tensor.storedType() == type)
            continue;
        const QString fault = scales.isSibling(tensor)            ? msg("they are the scales of NVFP4 weights")
                              : !tensor.whyUnusable().isEmpty()   ? tensor.whyUnusable()
                              : !tensor.data.type->holdsWeights() ? msg("they hold integers, not weights")
                              : exact(tensor.data).type == type && !tensor.packing
                                  ? QString()
                                  : whyUnwritable(type, model.format, rowLength(tensor.data.shape));
        if (fault.isEmpty())
            retypings.push_back({position, type, tensor.data.source->importance()});
        else
            errors.add(msg("These tensors cannot become %1, as %2", type->name, fault), tensor.name);
    }
    throwIfAny(errors.messages());
    if (retypings.empty())
        return;
    draft.steps << msg("convert %1 to %2",
                       describeTensors(model.tensors[retypings.front().position]->name, retypings.size()), type->name);
    const auto commonest = [&] { return LabelledWeights::of(model, identifyAll(model, factsOf(model))).commonest(); };
    const Type before = commonest();
    retype(draft, retypings);
    if (const gguf::FileType* label = gguf::fileTypeOf(model); label && model.format == Format::Gguf)
        relabel(draft, label, commonest() == before);
}

} // namespace ws
