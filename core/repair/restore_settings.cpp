#include "core/repair/restore_settings.h"

#include "core/audit/promises.h"
#include "core/base/json_edits.h"
#include "core/base/json_writer.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/key_edits.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"
#include "core/repair/move_tensors.h"

namespace ws {
namespace {

const QString configFile = "config.json";

/// What says how the weights are stored, which is the checkpoint's own affair.
constexpr std::string_view storageKeys = "quantization_config compression_config quantization dtype torch_dtype";

void restoreKeys(Draft& draft, const Checkpoint& reference, Family family) {
    const Metadata& theirs = reference.model->metadata();
    for (const auto& [key, value] : theirs.entries) {
        const bool declaresMtp = family == Family::Mtp && (key == reference.ggufKey("nextn_predict_layers") ||
                                                           key == reference.ggufKey("block_count"));
        const bool declaresTower = isTower(family) && key.starts_with("clip.") &&
                                   (!draft.model.metadata().find(key) || key.starts_with("clip.has_"));
        const Value* own = draft.model.metadata().find(key);
        if ((declaresMtp || declaresTower) && (!own || own->bytes != value->bytes)) {
            setKey(draft, key, value);
            draft.notices << msg("%1 is taken from the reference.", key);
        }
    }
}

/// The language model takes the paths that it has in the reference, and its config becomes the reference's text
/// section.
void wrapLanguageModel(Draft& draft, const Checkpoint& reference) {
    const JsonPtr own = draft.model.config;
    const std::string ownRoot(parentOf(factsOf(draft.model).towers->textLayers()));
    const std::string_view root = parentOf(reference.facts.towers->textLayers());
    JsonPtr text = own;
    JsonPtr whole = reference.model->config;
    for (const std::string_view key : split(storageKeys, ' ')) {
        whole = own->root()[key].exists()
                    ? withValueAt(*whole, findPlace(whole->root(), key), unindented(*own, own->root()[key]))
                    : withoutMember(*whole, whole->root(), key);
        text = key.ends_with("dtype") ? text : withoutMember(*text, text->root(), key);
    }
    text = withoutMember(*text, text->root(), "architectures");
    whole = withValueAt(*whole, findPlace(whole->root(), reference.textSection()), unindented(*text, text->root()));
    if (const Json tied = own->root()["tie_word_embeddings"]; tied.exists())
        whole = withValueAt(*whole, findPlace(whole->root(), "tie_word_embeddings"), tied.raw());

    const std::optional<size_t> head = reference.tying.head;
    std::vector<Move> moves;
    for (const TensorPtr& tensor : draft.model.tensors) {
        if (reference.model->find(tensor->name) && isOutsideDecoder(identify(tensor->name, reference.facts).tower))
            continue;
        if (head && identify(tensor->name, {}).isHead())
            moves.push_back({tensor->name, reference.tensor(*head).name});
        else if (isWithin(tensor->name, ownRoot) && !identify(tensor->name, {}).isHead())
            moves.push_back({tensor->name, movedPath(tensor->name, ownRoot, root)});
    }
    draft.model.config = std::ranges::find(draft.model.companions, configFile, &Companion::name)->edited = whole;
    moveWithQuantConfig(draft, moves);
    draft.notices << msg(
        "It was saved as a language model alone. Its config becomes the %1 of the reference’s, and its "
        "tensors take the reference’s names.",
        reference.textSection());
}

void restoreSections(Draft& draft, const Checkpoint& reference) {
    QStringList taken;
    const auto take = [&](Json setting) {
        setConfigValue(draft, configFile, pathOfMember({}, setting.key()),
                       unindented(*reference.model->config, setting));
        taken << displayText(setting.key());
    };
    for (const Json setting : reference.config().children()) {
        const Json own = draft.model.config->root()[setting.key()];
        const bool isAboutTowers =
            towerHintedBy(setting.key()) != Tower::Text || (setting.isObject() && setting["model_type"].exists());
        if (isAboutTowers && own.kind() <= Json::Kind::Null && setting.kind() != Json::Kind::Null &&
            setting.key() != reference.textSection())
            take(setting);
    }
    const std::string_view ownClass = anatomy::classIn(draft.model.config->root());
    if (ownClass.ends_with("ForCausalLM") && anatomy::classIn(reference.config()).ends_with("ForConditionalGeneration"))
        take(reference.config()["architectures"]);
    if (!taken.isEmpty())
        draft.notices << msg("config.json takes %1 from the reference.", formatList(taken));
}

void restoreProcessors(Draft& draft, const Checkpoint& reference) {
    for (const char* name : {"preprocessor_config.json", "video_preprocessor_config.json", "processor_config.json"}) {
        if (const Companion* file = reference.model->findCompanion(name); file && !draft.model.findCompanion(name)) {
            draft.model.companions.push_back(*file);
            draft.notices << msg("%1 is taken from the reference.", name);
        }
    }
}

void restoreMtpCount(Draft& draft, const Checkpoint& reference) {
    for (const Promise& promise : promisesOf(reference)) {
        const std::string_view key = lastStepOf(promise.layerKey);
        const Checkpoint ours{.model = std::make_shared<Model>(draft.model)};
        if (promise.family == Family::Mtp && ours.textSetting(key).count() != promise.layers) {
            setConfigValue(draft, configFile, ours.pathOfTextSetting(key), std::to_string(promise.layers));
            draft.notices << msg("config.json takes %1 from the reference.", key);
        }
    }
}

} // namespace

void restoreSettings(Draft& draft, const Checkpoint& reference, Family family) {
    const QStringList steps = draft.steps;
    const bool haveConfigs = draft.model.config && reference.model->config;
    if (draft.model.format == Format::Gguf && reference.model->format == Format::Gguf) {
        restoreKeys(draft, reference, family);
    } else if (haveConfigs && family == Family::Mtp) {
        restoreMtpCount(draft, reference);
    } else if (haveConfigs && (isTower(family) || family == Family::Other)) {
        const std::string_view ownType = draft.model.config->root()["model_type"].string();
        if (ownType != reference.config()["model_type"].string() &&
            ownType == reference.textSetting("model_type").string())
            wrapLanguageModel(draft, reference);
        else
            restoreSections(draft, reference);
        restoreProcessors(draft, reference);
    }
    draft.steps = steps;
}

} // namespace ws
