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

struct Distance {
    double share = 0;
    bool hasQuantizedSide = false;
};

/// Of the starts of a few matrices, as they were before any pending fuse.
std::optional<Distance> distanceOf(const ModelPtr& model, const QString& basePath) {
    constexpr size_t matrices = 6;
    constexpr uint64_t valuesOfEach = 4096;
    std::vector<TensorPair> pairs = pairTensors(model, std::make_shared<Model>(openModel(basePath))).pairs;
    std::erase_if(pairs, [](const TensorPair& pair) {
        return !pair.sides || !pair.sides->areDecodable || pair.likeness != Likeness::Pending || pair.isVocabulary ||
               pair.sides->values.shape.size() < 2 || pair.sides->values.elements() == 0 || !pair.doubts.isEmpty();
    });
    if (pairs.empty())
        return std::nullopt;
    Distance distance;
    ErrorStats error;
    for (size_t index = 0; index < pairs.size(); index += divideRoundingUp(pairs.size(), matrices)) {
        const TensorPair& pair = pairs[index];
        if (!pair.sides)
            continue;
        const TensorData ours = pair.tensor->beforeBlend ? *pair.tensor->beforeBlend : unrounded(pair.sides->values);
        std::vector<float> values(std::min(valuesOfEach, ours.elements()));
        std::vector<float> reference(values.size());
        ours.readValues(0, values);
        pair.sides->reference.readValues(0, reference);
        error.add(errorOf(std::span<const float>(values), reference, Detail::Figures));
        distance.hasQuantizedSide = distance.hasQuantizedSide || isQuantized(ours.type) ||
                                    isQuantized(pair.tensor->storedType()) ||
                                    isQuantized(pair.references.front()->storedType());
    }
    distance.share = error.relativeRmse();
    return distance;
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
    const std::optional<Distance> distance =
        local.isEmpty() ? std::nullopt : attempt([&] { return distanceOf(model, local); }).value_or(std::nullopt);
    throwIfJobStopped();
    // BF16 rounds by 0.17%, two bits by under a half, and unrelated weights differ by 141%.
    constexpr double rounding = 0.003;
    constexpr double roughestType = 0.6;
    if (distance && distance->share <= rounding)
        return {};
    if (distance && (distance->share > roughestType || !(distance->hasQuantizedSide || holdsEarlierFuse)))
        return {msg("It was trained on %1, and the weights of %2 are not those.", adapter.base, model->label())};

    const QString wanted = essenceOf(adapter.base);
    const QStringList names = essencesOf(*model);
    const auto agrees = [&](const QString& name) {
        return name == wanted || (holdsEarlierFuse && name.startsWith(wanted));
    };
    if (std::ranges::any_of(names, agrees))
        return {};
    if (names.isEmpty() || essencesOf(Model{.name = adapter.base}).isEmpty())
        return {.notice = distance ? QString()
                                   : msg("The adapter was trained on %1. It is not known whether %2 is that model.",
                                         adapter.base, model->label())};
    return {msg("It was trained on %1, and %2 goes by another name.", adapter.base, model->label())};
}

} // namespace ws
