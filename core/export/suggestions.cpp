#include "core/export/suggestions.h"

#include "core/edit/tensors/shards.h"
#include "core/formats/stores/places.h"
#include "core/naming/branches.h"

namespace ws {
namespace {

/// The old type goes, or the name would claim two.
QString withTypeInName(QString name, const QString& type) {
    static const QRegularExpression oldType(
        R"([-._](B?FP?(16|32)|[IT]?Q\d(_[0-9A-Z]{1,3}){1,2}|(MX|NV)FP4(_MOE)?|FP8(_BLOCK)?|INT4(_G\d+)?)(?=$|[-.]))",
        QRegularExpression::CaseInsensitiveOption);
    return name.remove(oldType) + '-' + type;
}

} // namespace

QString suggestedFolder(const Model& model) {
    if (isAddress(model.folder) || stores::isManaged(model.folder))
        return QDir::homePath();
    return model.isFolder || model.converted ? QFileInfo(model.folder).absolutePath() : model.folder;
}

QString suggestedStem(const Model& model, const QString& name, const Conversion& conversion) {
    QString stem = name;
    if (!conversion.tensors.empty())
        stem += '-' + (conversion.tensors.size() == 1 ? displayText(conversion.tensors.front()).remove(".weight")
                                                      : msg("selection"));
    if (!conversion.stripPrefix.empty())
        stem += '-' + Branch{conversion.stripPrefix}.title();
    if (conversion.type)
        stem = withTypeInName(stem, displayText(conversion.type->name));
    if (stem == model.name && !model.converted)
        stem += msg("-export");
    return stem.replace('/', '-').left(180);
}

QString nameAfterQuantizing(const QString& name, const QuantRecipe& recipe, const QuantPlan& plan) {
    if (recipe.scheme)
        return withTypeInName(name, *recipe.scheme ? displayText((*recipe.scheme)->name) : msg("quantized"));
    if (recipe.like && !recipe.like->fittedSize.isEmpty())
        return withTypeInName(name, recipe.like->fittedSize);
    const gguf::FileType* label = recipe.like && recipe.like->label ? recipe.like->label : plan.label;
    return withTypeInName(name, recipe.preset && !recipe.like ? displayText(recipe.preset->name)
                                : label                       ? displayText(label->name)
                                                              : msg("quantized"));
}

std::vector<Format> formatsFor(const Model& model, const Conversion& conversion) {
    const bool isOneTensor = (conversion.tensors.empty() ? model.tensors.size() : conversion.tensors.size()) == 1;
    std::vector<Format> formats{Format::Gguf, Format::Safetensors, Format::Npy};
    std::erase_if(formats, [&](Format format) {
        return (format == Format::Npy && !isOneTensor) || (conversion.type && !formatHasType(format, conversion.type));
    });
    const Format usual = choosesBranch(model, conversion.stripPrefix) ? Format::Safetensors : model.format;
    std::ranges::stable_partition(formats, [&](Format format) { return format == usual; });
    return formats;
}

QString suggestedShardSize(const Model& model) {
    const uint64_t bytes = model.tensorBytes();
    for (const char* size : {"48G", "5G", "2G", "500M", "50M", "5M", "500K"}) {
        if (parseSize(size) < bytes)
            return size;
    }
    return "50K";
}

bool isWholeModel(const Conversion& conversion) {
    return conversion.tensors.empty() && conversion.stripPrefix.empty();
}

bool carriesEveryChange(const ExportPlan& plan, const Model& model) {
    const auto isLeftBehind = [&](const Companion& file) {
        return file.newText() && !plan.model.findCompanion(file.name);
    };
    return plan.model.format == model.format && std::ranges::none_of(model.companions, isLeftBehind);
}

} // namespace ws
