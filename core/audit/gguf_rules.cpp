#include "core/analysis/file_label.h"
#include "core/audit/rules.h"
#include "core/base/natural_order.h"
#include "core/formats/gguf/file_type.h"

namespace ws::rules {
namespace {

void checkLabel(const Checkpoint& checkpoint, Findings& findings) {
    const gguf::FileType* label = gguf::fileTypeOf(*checkpoint.model);
    if (!label)
        return;
    const size_t ownTensors =
        checkpoint.identities.size() - (checkpoint.projector ? checkpoint.projector->tensors.size() : 0);
    LabelledWeights weights;
    std::vector<size_t> others;
    for (size_t position = 0; position < ownTensors; ++position) {
        const TensorData& data = checkpoint.tensor(position).data;
        if (weights.add(data, checkpoint.identities[position].family) && !hasWord(label->mainTypes, data.type->name))
            others.push_back(position);
    }
    if (weights.fit(*label))
        return;
    const Type commonest = weights.commonest();
    findings
        .say(Warning, "file_type",
             msg("general.file_type says %1, but only %2% of the layers’ weights are %3, and %4% are %5.", label->name,
                 qRound(100 * weights.shareOf(*label)), displayText(label->mainTypes).replace(' ', " or "),
                 qRound(100 * weights.shareOf(commonest)), commonest->name))
        .tensors = std::move(others);
}

/// The widths that the projector may put out: that of its last layer, or where that cannot be told, every side of its
/// matrices.
std::set<uint64_t> outputWidths(const Checkpoint& checkpoint, std::vector<size_t>& matrices) {
    static const QRegularExpression lastLayer(R"(^mm\.(\d+|model\.mlp\.\d+|model\.fc|a\.mlp\.\d+|a\.fc)\.weight$)");
    std::set<uint64_t> sides;
    std::optional<size_t> last;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        if (checkpoint.identities[position].family != Family::Projector || tensor.data.shape.size() != 2)
            continue;
        matrices.push_back(position);
        sides.insert(tensor.data.shape.begin(), tensor.data.shape.end());
        if (lastLayer.match(displayText(tensor.name)).hasMatch() &&
            (!last || isNaturallyLess(checkpoint.tensor(*last).name, tensor.name)))
            last = position;
    }
    // Some projectors go on after their numbered layers.
    const auto isNumbered = [&](size_t position) {
        return lastLayer.match(displayText(checkpoint.tensor(position).name)).hasMatch();
    };
    if (!last || !std::ranges::all_of(matrices, isNumbered))
        return sides;
    matrices = {*last};
    return {checkpoint.tensor(*last).data.shape.front()};
}

void checkWidths(const Checkpoint& checkpoint, const Model& projector, Findings& findings) {
    const auto embeddings = checkpoint.find(&Identity::isTokenEmbeddings);
    const uint64_t width = checkpoint.facts.width > 0 || !embeddings
                               ? checkpoint.facts.width
                               : rowLength(checkpoint.tensor(*embeddings).data.shape);
    std::vector<size_t> matrices;
    std::set<uint64_t> widths = outputWidths(checkpoint, matrices);
    if (std::ranges::count(checkpoint.identities, Family::Projector, &Identity::family) == 0)
        return;
    // Older files keep CLIP's own projection under this key.
    const auto declared = projector.metadata().count("clip.vision.projection_dim");
    if (declared && projector.metadata().string("general.type") == "mmproj" &&
        (widths.empty() || (widths.size() > 1 && widths.contains(*declared))))
        widths = {*declared};
    if (width == 0 || widths.empty()) {
        findings.say(Warning, "projector_width",
                     msg("The files do not show whether %1 fits the model’s width.", projector.label()),
                     Family::Projector);
    } else if (widths.contains(width)) {
        findings.say(Info, "projector_width", msg("%1 fits the model’s width of %2.", projector.label(), width),
                     Family::Projector);
    } else {
        const QString message =
            widths.size() == 1 ? msg("%1 does not fit the model: it puts out a width of %2, and the model’s is %3.",
                                     projector.label(), *widths.begin(), width)
                               : msg("%1 does not fit the model: none of its layers has the model’s width of %2.",
                                     projector.label(), width);
        findings.say(Fault, "projector_width", message, Family::Projector).tensors = std::move(matrices);
    }
}

} // namespace

void checkGguf(const Checkpoint& checkpoint, Findings& findings) {
    if (checkpoint.model->format != Format::Gguf)
        return;
    checkLabel(checkpoint, findings);
    if (checkpoint.projector && !checkpoint.projector->tensors.empty())
        checkWidths(checkpoint, *checkpoint.projector, findings);
}

} // namespace ws::rules
