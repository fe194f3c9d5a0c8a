#include "core/converter/converter.h"

#include "core/analysis/caveats.h"
#include "core/architectures/anatomy.h"
#include "core/architectures/translation.h"
#include "core/base/grouped_messages.h"
#include "core/base/hints.h"
#include "core/converter/general_keys.h"
#include "core/converter/tokens/tokenizer_keys.h"
#include "core/converter/weights.h"
#include "core/edit/history.h"
#include "core/edit/tensors/selection.h"
#include "core/model/arithmetic.h"
#include "core/model/stripes.h"
#include "core/tokenizer/token_keys.h"
#include "core/tokenizer/vocabulary.h"

#include <unordered_set>

namespace ws {
namespace {

using namespace converter;

QString convertibleModelTypes() {
    QStringList names;
    for (const Descriptions& family : allDescriptions()) {
        for (const Architecture& architecture : family.architectures) {
            for (const std::string_view types : architecture.config.defaults | std::views::keys)
                names += architecture.outline ? displayText(types).remove("_text").split(' ') : QStringList();
        }
    }
    names.sort();
    names.removeDuplicates();
    return names.join(", ");
}

/// One number for each colour, from a list of three or from one for all.
ValuePtr perColour(Json processor, std::string_view field, double unnormalised) {
    std::vector<double> numbers;
    for (const Json item :
         processor[field].isArray() ? processor[field].children() : std::vector(3, processor[field])) {
        if (const std::optional<double> number = item.number())
            numbers.push_back(*number);
    }
    if (processor["do_normalize"].boolean() == false)
        numbers.assign(3, unnormalised);
    if (numbers.size() != 3)
        fail("The image processor’s settings do not give %1 as three numbers.", field);
    return Value::ofNumbers<float>(ValueType::F32, numbers);
}

class FolderConverter {
public:
    FolderConverter(const Model& folder, const ConverterOptions& options)
        : m_folder(folder),
          m_options(options),
          m_config(folder.config->root()),
          m_files(folder),
          m_text(TextTranslation::of(m_config)),
          m_facts(factsOf(folder)) {}

    void run(Draft& draft) {
        checkFolder();
        // Where the config leaves the number of layers out, its default still tells them from those of MTP.
        m_facts.textLayers = m_text.run().keys.count("block_count").value_or(0);
        const Projector* projector = chooseProjector();
        m_inputs = sortInputs(m_folder, m_facts, projector, m_remarks);
        m_text.sources.mtpLayers = m_inputs.mtpLayers;

        Model model = emptyFile(m_text.name, "model");
        m_remarks.collect([&] { fillLanguageModel(model); });
        std::shared_ptr<Model> mmproj;
        if (projector) {
            mmproj = std::make_shared<Model>(emptyFile(projectorArchitecture, "mmproj"));
            m_remarks.collect([&] { fillProjector(*mmproj, *projector, model); });
        }
        m_remarks.errors.removeDuplicates();
        throwIfAny(m_remarks.errors);

        // What was cast or fused in the folder stays on record.
        if (const std::string_view history = m_folder.metadata().string(historyKey); !history.empty())
            model.metadata().setString(historyKey, history);
        appendHistory(model, {.operation = "convert", .source = m_folder.label()});
        model.converted = std::make_shared<PendingConversion>(PendingConversion{convertedPart(), mmproj});
        draft.model = std::move(model);
        draft.steps << msg("convert to GGUF");
        draft.notices = m_remarks.notices;
        draft.questions = m_remarks.questions;
        if (!m_remarks.departures.isEmpty())
            draft.questions.push_back({Question::Kind::RunsDifferently,
                                       msg("The result will not predict what the folder does: %1. Convert it anyway?",
                                           m_remarks.departures.join("; "))});
    }

private:
    void checkFolder() {
        if (!m_text.architecture)
            fail("Weightsmith cannot convert the architecture %1. It converts %2.",
                 m_text.sources.modelType.empty() ? msg("of a config without model_type")
                                                  : msg("\"%1\"", m_text.sources.modelType),
                 convertibleModelTypes());
        if (const QString rotation = Caveats(m_folder).rotation(); !rotation.isEmpty())
            fail("By the \"%1\" in its config, %2 holds rotated weights, which llama.cpp would not turn back.",
                 rotation, m_folder.label());
        m_remarks.notices += m_folder.damageNotices();
        GroupedMessages pending;
        for (const TensorPtr& tensor : m_folder.tensors) {
            if (tensor->beforeBlend)
                pending.add(msg("These are converted as they were %1", tensor->change), tensor->name);
        }
        m_remarks.notices += pending.messages();
        const auto ask = [this](const QString& text) {
            m_remarks.questions.push_back({Question::Kind::UnknownRule, text});
        };
        const std::vector<Json> classes = m_config["architectures"].children();
        if (!classes.empty() && knownArchitectureName(classes.front().string()).empty() &&
            !anatomy::isBuiltAsListed(m_config))
            ask(msg("config.json names the class %1, and it is not known whether that computes what %2 does. Convert "
                    "it as one?",
                    classes.front().string(), m_text.name));
        if (m_files.has("adapter_config.json"))
            ask(msg("The folder also holds an adapter, which transformers would apply. Convert the model without it?"));
        else if (!m_folder.otherWeights.isEmpty())
            m_remarks.notices << msg("Other weights in the folder are not converted: %1.",
                                     formatList(m_folder.otherWeights, 3));
        if (m_files.has("modules.json"))
            m_remarks.notices << msg(
                "The pooling and the other modules of modules.json are left out. The result generates text.");
    }

    const Projector* chooseProjector() {
        if (!m_options.withProjector || !hasVisionTower(m_folder))
            return nullptr;
        const std::string_view modelType = m_config["model_type"].string();
        const Projector* projector = findProjectorType(m_facts.projector);
        if (projector && projector->outline && projector->config.defaultsFor(modelType))
            return projector;
        m_remarks.errors << msg(
            "Weightsmith cannot convert the vision tower of \"%1\". The language model converts without it%2.",
            modelType, hint(Hint::LeaveOutTower));
        return nullptr;
    }

    Model emptyFile(std::string_view architecture, std::string_view type) {
        Model file = emptyConversionOf(m_folder);
        if (type == "mmproj")
            file.path = file.folder + '/' + file.name.prepend("mmproj-") + ".gguf";
        file.shards.front().name = file.name + ".gguf";
        Metadata& keys = file.metadata();
        keys.setString("general.architecture", architecture);
        keys.setString("general.type", type);
        keys.setString("general.name", titleOf(m_folder.name));
        m_remarks.collect([&] { addCardKeys(keys, m_files, m_remarks); });
        return file;
    }

    /// False if the settings have a fault, and so would make every tensor look wrong.
    bool addSettings(Model& file, const Translation& translation, const std::string& prefix) {
        for (const auto& [key, value] : translation.keys.entries) {
            if (!key.starts_with('~'))
                file.metadata().set(prefix + key, value);
        }
        m_remarks.errors += translation.faults;
        m_remarks.notices += translation.notices;
        m_remarks.departures += translation.departures;
        return translation.faults.isEmpty();
    }

    void fillLanguageModel(Model& model) {
        const Translation translation = m_text.run();
        m_remarks.collect([&] { addSamplingKeys(model.metadata(), m_files); });
        if (!addSettings(model, translation, m_text.name + '.'))
            return;
        if (translation.keys.find("expert_count") &&
            translation.known("expert_used_count") > translation.known("expert_count"))
            fail("config.json sends each token to more experts than there are.");
        WeightSources sources{.inputs = m_inputs.text, .facts = m_facts};
        for (const auto& [name, values] : translation.tables)
            sources.derived[name] =
                inMemory({values.size()}, types::f32, Value::ofNumbers<float>(ValueType::F32, values)->bytes);
        fillOutline(model, expectedTensors(*m_text.architecture, {translation.keys, "", m_folder.label(), true}),
                    sources, m_remarks);
        addLabels(model);
        // Only the embeddings vouch for the size of the vocabulary.
        if (model.find("token_embd.weight"))
            addTokenizerKeys(model.metadata(), m_files,
                             {m_text.architecture->tokens, translation.known("vocab_size"), m_options.splitting},
                             m_remarks);
    }

    Json processorSettings() {
        if (const Json inner = m_files.json("processor_config.json")["image_processor"]; inner.isObject())
            return inner;
        if (!m_files.has("preprocessor_config.json"))
            fail("preprocessor_config.json is missing, which says how pictures are prepared. Copy it from the model "
                 "that this one was made of, or leave the vision tower out%1.",
                 hint(Hint::LeaveOutTower));
        return m_files.json("preprocessor_config.json");
    }

    void fillProjector(Model& mmproj, const Projector& projector, const Model& model) {
        const Json processor = processorSettings();
        Translation translation({m_config, m_config["vision_config"], processor, m_config["model_type"].string()},
                                projector.config);
        translation.setFlag("has_vision_encoder", true);
        if (!translation.keys.find("vision.projector_type"))
            translation.keys.setString("projector_type", m_facts.projector);
        translation.setCount("vision.projection_dim", m_text.run().known("embedding_length"));
        translation.keys.set("vision.image_mean", perColour(processor, "image_mean", 0));
        translation.keys.set("vision.image_std", perColour(processor, "image_std", 1));
        if (!addSettings(mmproj, translation, "clip."))
            return;

        WeightSources sources{
            .inputs = m_inputs.vision,
            .facts = m_facts,
            .notInBf16 = projector.notInBf16,
            .whenMissing = msg(" from the vision tower, which can also be left out%1", hint(Hint::LeaveOutTower))};
        if (const auto& [name, token] = projector.embeddedToken; !name.empty()) {
            const Value* tokens = model.metadata().find(keys::tokens);
            if (!tokens)
                return;
            const std::optional<size_t> id = idOfToken(*tokens, token);
            if (!id)
                fail("The tokenizer lacks %1, which the vision tower needs.", token);
            const TensorData embeddings = model.find("token_embd.weight")->values();
            const uint64_t width = rowLength(embeddings.shape);
            sources.derived[std::string(name)] = taken(embeddings, {.first = *id * width, .count = width}, {width});
        }
        fillOutline(mmproj, expectedTensors(projector, {translation.keys, "", m_folder.label(), true}), sources,
                    m_remarks);
        addLabels(mmproj);
    }

    ModelPtr convertedPart() const {
        std::unordered_set<TensorPtr> used;
        for (const auto* inputs : {&m_inputs.text, &m_inputs.vision}) {
            for (const Input& input : *inputs)
                used.insert(input.tensor);
        }
        auto part = std::make_shared<Model>(m_folder);
        std::erase_if(part->tensors, [&](const TensorPtr& tensor) { return !used.contains(tensor); });
        return part;
    }

    const Model& m_folder;
    const ConverterOptions& m_options;
    Json m_config;
    FolderFiles m_files;
    TextTranslation m_text;
    ModelFacts m_facts;
    SortedInputs m_inputs;
    Remarks m_remarks;
};

} // namespace

Model emptyConversionOf(const Model& source) {
    return {.path = source.path,
            .openedAs = source.openedAs,
            .folder = source.folder,
            .name = source.name,
            .inputs = source.inputs,
            .pendingOperation = "convert"};
}

QString whyNotConvertible(const Model& model) {
    if (model.format != Format::Safetensors)
        return msg("%1 is in the %2 format, and only a Hugging Face folder converts.", model.label(),
                   formatTitle(model.format));
    if (const QString missing = whyIncomplete(model); !missing.isEmpty())
        return missing;
    if (model.adapter || (model.findCompanion("adapter_config.json") &&
                          (!model.config || model.shards.front().name.startsWith("adapter"))))
        return msg("%1 is an adapter, and not a whole model. Fuse it into its base and convert that, or export it as "
                   "an adapter for llama.cpp%2.",
                   model.label(), hint(Hint::AdapterBase));
    if (model.config)
        return {};
    if (!model.components().empty())
        return msg("%1 is a diffusion pipeline, and only language models convert.", model.label());
    if (model.findCompanion("config.json"))
        return model.damageNotices().join('\n');
    return msg(
        "%1 has no config.json, which says what the model is. Converting takes the folder that holds the weights, "
        "the config and the tokenizer.",
        model.label());
}

bool hasVisionTower(const Model& folder) {
    const ModelFacts facts = factsOf(folder);
    const auto sees = [&](const TensorPtr& tensor) { return isOfVisionTower(*tensor, identify(tensor->name, facts)); };
    return (folder.config && folder.config->root()["vision_config"].isObject()) ||
           std::ranges::any_of(folder.tensors, sees);
}

Edit convertToGguf(const Model& folder, const ConverterOptions& options) {
    if (const QString refusal = whyNotConvertible(folder); !refusal.isEmpty())
        throw Error(refusal);
    // Whoever converts a folder on a server has asked for its tokenizer.
    Job job = runningJob();
    job.mayDownload = true;
    const JobScope scope(job);
    return makeEdit(folder, [&](Draft& draft) { FolderConverter(folder, options).run(draft); });
}

} // namespace ws
