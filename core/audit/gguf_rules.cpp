#include "core/analysis/file_label.h"
#include "core/architectures/listing.h"
#include "core/audit/layer_runs.h"
#include "core/audit/rules.h"
#include "core/base/natural_order.h"
#include "core/formats/gguf/file_type.h"

namespace ws::rules {
namespace {

void checkArchitecture(const Checkpoint& checkpoint, Findings& findings) {
    const Model& model = *checkpoint.model;
    const std::string_view name = model.metadata().string("general.architecture");
    if (!name.empty() && !listing::find(name) && model.metadata().find("tokenizer.ggml.model") &&
        checkpoint.isWholeModel())
        findings.say(
            Warning, "architecture",
            msg("The llama.cpp that Weightsmith knows has no architecture \"%1\", so whether it loads is not checked.",
                name));
    if (model.tensors.empty() || !name.empty())
        return;
    // Programs for diffusion models tell the architecture from the names.
    const bool isLanguageModel =
        checkpoint.isWholeModel() &&
        (model.metadata().find("tokenizer.ggml.tokens") ||
         std::ranges::count(checkpoint.identities, Convention::Gguf, &Identity::convention) > 0);
    findings.say(isLanguageModel ? Fault : Warning, "architecture",
                 isLanguageModel ? msg("It has no general.architecture, without which llama.cpp does not load it.")
                                 : msg("It has no general.architecture, so whether it loads is not checked."));
}

/// The keys that llama.cpp asks of every model, and those that it asks of the architectures with an outline.
void checkRequiredKeys(const Checkpoint& checkpoint, Findings& findings) {
    const Metadata& keys = checkpoint.model->metadata();
    const bool isOutlined = followsOutline(checkpoint);
    // A file with neither a tokenizer nor a context length was never meant for llama.cpp.
    const bool isMeantToRun = isForLlamaCpp(*checkpoint.model) || keys.find("tokenizer.ggml.tokens") ||
                              (isOutlined && keys.find(checkpoint.ggufKey("context_length")));
    if (!checkpoint.isWholeModel() || !isMeantToRun || !listing::find(keys.string("general.architecture")) ||
        (!isOutlined && !isForLlamaCpp(*checkpoint.model)) ||
        (!keys.find("tokenizer.ggml.model") && !keys.find(checkpoint.ggufKey("context_length"))))
        return;
    std::vector<std::string> required{"tokenizer.ggml.model", checkpoint.ggufKey("context_length"),
                                      checkpoint.ggufKey("embedding_length"), checkpoint.ggufKey("block_count")};
    if (!hasWord("none no_vocab", keys.string("tokenizer.ggml.model")))
        required.emplace_back("tokenizer.ggml.tokens");
    if (keys.string("tokenizer.ggml.model") == "gpt2")
        required.emplace_back("tokenizer.ggml.merges");
    if (keys.count(checkpoint.ggufKey("expert_count")).value_or(0) > 0)
        required.push_back(checkpoint.ggufKey("expert_used_count"));
    for (const Setting& setting : isOutlined ? checkpoint.facts.rules->config.settings : std::vector<Setting>()) {
        if (setting.key.ends_with("_epsilon") ||
            hasWord("feed_forward_length expert_feed_forward_length attention.head_count logit_scale", setting.key))
            required.push_back(checkpoint.ggufKey(setting.key));
    }
    QStringList absent;
    for (const std::string& key : required) {
        const bool isForDenseLayers =
            key.ends_with(".feed_forward_length") && keys.find(checkpoint.ggufKey("expert_feed_forward_length"));
        if (!keys.find(key) && !isForDenseLayers)
            absent << displayText(key);
    }
    if (!absent.isEmpty())
        findings.say(Fault, "settings", msg("llama.cpp does not load it without %1.", formatList(absent)));
}

void checkUsedExperts(const Checkpoint& checkpoint, Findings& findings) {
    const Metadata& keys = checkpoint.model->metadata();
    const std::string key = checkpoint.ggufKey("expert_used_count");
    const uint64_t used = keys.count(key).value_or(0);
    const uint64_t experts = keys.count(checkpoint.ggufKey("expert_count")).value_or(0);
    if (used > experts && isForLlamaCpp(*checkpoint.model) && followsOutline(checkpoint))
        findings.say(Fault, "settings", msg("%1 is %2, but there are %3 experts.", key, used, experts));
}

void checkRopeSections(const Checkpoint& checkpoint, Findings& findings) {
    constexpr size_t wanted = 4;
    const std::string key = checkpoint.ggufKey("rope.dimension_sections");
    const Value* sections = checkpoint.model->metadata().find(key);
    if (!sections || (sections->isArray && sections->size() == wanted))
        return;
    Finding& finding = findings.say(
        Fault, "settings",
        msg("%1 has %2, and llama.cpp takes only 4.", key, counted(sections->size(), "%1 number", "%1 numbers")));
    std::vector<uint64_t> numbers;
    for (size_t index = 0; sections->isArray && index < sections->size() && sections->count(index); ++index)
        numbers.push_back(sections->count(index).value_or(0));
    // The converter pads with zeros, so those can come or go.
    if (numbers.size() != sections->size() || numbers.size() < 3 ||
        std::ranges::any_of(numbers | std::views::drop(wanted), std::identity()))
        return;
    numbers.resize(wanted);
    finding.mends = {
        {key,
         QString("[%1, %2, %3, %4]").arg(numbers[0]).arg(numbers[1]).arg(numbers[2]).arg(numbers[3]).toStdString()}};
}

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
    Finding& finding = findings.say(
        Warning, "file_type",
        msg("general.file_type says %1, but only %2% of the layers’ weights are %3, and %4% are %5.", label->name,
            qRound(100 * weights.shareOf(*label)), displayText(label->mainTypes).replace(' ', " or "),
            qRound(100 * weights.shareOf(commonest)), commonest->name));
    finding.tensors = std::move(others);
    if (const gguf::FileType* fitting = gguf::fileTypeFor(commonest))
        finding.mends = {{"general.file_type", std::to_string(fitting->id)}};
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
    checkArchitecture(checkpoint, findings);
    checkRequiredKeys(checkpoint, findings);
    checkUsedExperts(checkpoint, findings);
    checkRopeSections(checkpoint, findings);
    checkLabel(checkpoint, findings);
    if (checkpoint.projector && !checkpoint.projector->tensors.empty())
        checkWidths(checkpoint, *checkpoint.projector, findings);
}

} // namespace ws::rules
