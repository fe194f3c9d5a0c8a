#include "core/edit/cast/adapter_base.h"

#include "core/analysis/error_stats.h"
#include "core/analysis/pairing.h"
#include "core/analysis/type_trials.h"
#include "core/edit/history.h"
#include "core/formats/open.h"
#include "core/model/arithmetic.h"
#include "core/net/hub.h"

namespace ws {
namespace {

/// "smollm2135minstruct" for any spelling of that model's name, in any format and type.
QString essenceOf(const QString& name) {
    static const QRegularExpression packaging(
        R"((?<![a-z0-9])([it]?q\d(_[0-9a-z]{1,3}){0,3}|b?fp?(8|16|32)|(mx|nv)fp4|int[48]|w\da\d+|\dbit|ud|i1|dynamic|)"
        R"(gguf|ggml|safetensors|hf|bnb|awq|gptq|mlx|unsloth|meta|export|quantized|model)(?![a-z0-9]))");
    static const QRegularExpression separators("[^a-z0-9]");
    return folderTitle(name.endsWith('/') ? name.chopped(1) : name).toLower().remove(packaging).remove(separators);
}

QStringList essencesOf(const Model& model) {
    QStringList names{model.name, displayText(model.metadata().string("general.name")),
                      sourceInHistory(model, "convert").value_or(QString())};
    if (model.config)
        names << displayText(model.config->root()["_name_or_path"].string());
    for (QString& name : names)
        name = essenceOf(name);
    // Such names say nothing of which model it is.
    names.removeIf([](const QString& name) {
        return name.isEmpty() || hasWord("base out output merged fused weights checkpoint", name.toStdString());
    });
    return names;
}

/// The relative distance between the starts of a few of the pairs, as they were before any pending fuse.
double distanceOf(const std::vector<const TensorPair*>& pairs) {
    constexpr size_t mostPairs = 6;
    constexpr uint64_t valuesOfEach = 4096;
    ErrorStats error;
    for (size_t index = 0; index < pairs.size(); index += divideRoundingUp(pairs.size(), mostPairs)) {
        const TensorPair& pair = *pairs[index];
        if (!pair.sides)
            continue;
        const TensorData ours = pair.tensor->beforeBlend ? *pair.tensor->beforeBlend : unrounded(pair.sides->values);
        std::vector<float> values(std::min(valuesOfEach, ours.elements()));
        std::vector<float> reference(values.size());
        ours.readValues(0, values);
        pair.sides->reference.readValues(0, reference);
        error.add(errorOf(std::span<const float>(values), reference, Detail::Figures));
    }
    return error.relativeRmse();
}

/// Rounding hides a fine-tune in the matrices of a quantized model, but not in its norms, which are kept as they were.
Answer hasWeightsOf(const ModelPtr& model, const QString& basePath, bool holdsEarlierFuse) {
    const Pairing pairing = pairTensors(model, std::make_shared<Model>(openModel(basePath)));
    std::vector<const TensorPair*> matrices;
    std::vector<const TensorPair*> vectors;
    bool isRounded = holdsEarlierFuse;
    for (const TensorPair& pair : pairing.pairs) {
        if (!pair.sides || !pair.sides->areDecodable || pair.sides->areApproximate || pair.isSideData ||
            pair.likeness != Likeness::Pending || pair.isVocabulary || !pair.doubts.isEmpty())
            continue;
        (pair.sides->values.shape.size() < 2 ? vectors : matrices).push_back(&pair);
        isRounded =
            isRounded || isQuantized(pair.tensor->storedType()) || isQuantized(pair.references.front()->storedType());
    }
    // BF16 rounds by 0.17%, two bits by under a half, and unrelated weights differ by 141%.
    constexpr double halfPrecision = 0.003;
    constexpr double roughestType = 0.6;
    constexpr double singlePrecision = 1e-6;
    const double distance = matrices.empty() ? noFigure : distanceOf(matrices);
    if (std::isnan(distance))
        return Answer::Unknown;
    if (distance > (isRounded ? roughestType : halfPrecision))
        return Answer::No;
    const bool isSame = distance <= halfPrecision || (!vectors.empty() && distanceOf(vectors) <= singlePrecision);
    return isSame ? Answer::Yes : Answer::Unknown;
}

} // namespace

QString localBaseOf(const Adapter& adapter) {
    if (adapter.base.isEmpty() || adapter.style == Adapter::Style::Diffusion || isAddress(adapter.base))
        return {};
    const QString cached = net::hubCacheFolder() + "/models--" + QString(adapter.base).replace('/', "--");
    for (const QString& path : {adapter.base, cached}) {
        if (QFileInfo::exists(path + "/config.json") || QFileInfo::exists(path + "/refs/main"))
            return QFileInfo(path).absoluteFilePath();
    }
    return {};
}

BaseCheck checkBase(const Adapter& adapter, const ModelPtr& model) {
    // Those who use diffusion LoRAs move them between fine-tunes as a matter of course.
    if (adapter.base.isEmpty() || adapter.style == Adapter::Style::Diffusion)
        return {};
    const bool holdsEarlierFuse = sourceInHistory(*model, "fuse").has_value();
    const QString local = model->isRemote() ? QString() : localBaseOf(adapter);
    const auto compare = [&] {
        return local.isEmpty() ? Answer::Unknown : hasWeightsOf(model, local, holdsEarlierFuse);
    };
    const Answer isSame = attempt(compare).value_or(Answer::Unknown);
    throwIfJobStopped();
    const QString& base = adapter.baseTitle;
    if (isSame != Answer::Unknown)
        return {isSame == Answer::Yes
                    ? QString()
                    : msg("It was trained on %1, and the weights of %2 are not those.", base, model->label())};

    const QString wanted = essenceOf(adapter.base);
    const QStringList names = essencesOf(*model);
    const auto agrees = [&](const QString& name) {
        return name == wanted || (holdsEarlierFuse && name.startsWith(wanted));
    };
    if (std::ranges::any_of(names, agrees))
        return {};
    if (names.isEmpty() || essencesOf(Model{.name = adapter.base}).isEmpty())
        return {.notice = msg("The adapter was trained on %1. It is not known whether %2 is that model.", base,
                              model->label())};
    return {msg("It was trained on %1, and %2 goes by another name.", base, model->label())};
}

} // namespace ws
