#include "core/audit/report.h"
#include "core/edit/keys/chat_templates.h"
#include "core/edit/quantize/quant_recipe.h"
#include "core/tokenizer/tokenizer.h"
#include "tests/support/audit_draft.h"
#include "tests/support/packed_examples.h"

using namespace ws;
using namespace ws::test;

namespace {

/// How an editor or a library spells JSON.
struct SavingStyle {
    QString start;
    QString lineEnd = "\n";
    QString indent = "  ";
    bool reversesKeys = false;
    bool escapesAccents = false;

    std::string spell(const QJsonObject& object) const {
        return (start + text(object, lineEnd) + lineEnd).toStdString();
    }

    QString text(const QJsonValue& value, const QString& margin) const {
        if (!value.isObject())
            return leafText(value);
        QStringList members;
        for (const QString& key : value.toObject().keys())
            members << margin + indent + leafText(key) + ": " + text(value[key], margin + indent);
        if (reversesKeys)
            std::ranges::reverse(members);
        return '{' + members.join(',') + margin + '}';
    }

    QString leafText(const QJsonValue& value) const {
        const QString list = QJsonDocument(QJsonArray{value}).toJson(QJsonDocument::Compact);
        QString spelled;
        for (const QChar letter : list.mid(1, list.size() - 2))
            spelled += escapesAccents && letter.unicode() > 127 ? QString::asprintf("\\u%04x", letter.unicode())
                                                                : QString(letter);
        return spelled;
    }
};

/// A quantized checkpoint in two shards, with accents in a shard's name, a tensor's name, a token and the template.
QString checkpointSavedIn(const Sandbox& box, const SavingStyle& style) {
    CheckpointDraft draft = CheckpointDraft::quantized();
    draft.config["_name_or_path"] = "José/modèle";
    draft.addMatrices("", {"model.tête"});
    draft.changeIgnored({}, "model.tête");
    QJsonObject weightMap;
    qint64 bytes = 0;
    const auto middle = draft.tensors.begin() + std::ssize(draft.tensors) / 2;
    for (const auto& [file, tensors] :
         {std::pair<QString, RawTensors>{"début.safetensors", {draft.tensors.begin(), middle}},
          {"fin.safetensors", {middle, draft.tensors.end()}}}) {
        box.safetensors("m/" + file, tensors);
        for (const RawTensor& tensor : tensors) {
            weightMap[QString::fromStdString(tensor.name)] = file;
            bytes += std::ssize(tensor.bytes);
        }
    }
    box.write("m/model.safetensors.index.json",
              style.spell({{"metadata", QJsonObject{{"total_size", bytes}}}, {"weight_map", weightMap}}));
    box.write("m/config.json", style.spell(draft.config));
    box.write("m/tokenizer.json",
              style.spell(jsonOf(R"({"model": {"type": "BPE", "vocab": {"a": 0, "é": 1, "😀": 2, "z": 3}}})")));
    box.write("m/tokenizer_config.json", style.spell({{"chat_template", "¿{{ x }}?"}, {"eos_token", "é"}}));
    return box.path("m");
}

/// All that is taken from the JSON files.
QStringList readingOf(const QString& path) {
    const Model model = opened(path);
    const std::vector audits{judge(checkpointAt(path), {})};
    QStringList lines = namesOf(model);
    lines << problemsOf(model) << displayText(originOf(model)) << displayText(chatTemplatesOf(model).at(0).text);
    for (const auto& [id, roles] : Tokenizer::of(model, {}).roles)
        lines << msg("%1 is %2", id, roles.join(' '));
    return lines + QString::fromStdString(reportText(audits, ReportFormat::Markdown)).split('\n');
}

/// The files of a folder, with its JSON in one spelling.
Tree respelled(Tree tree) {
    for (const QString& name : tree.keys().filter(".json"))
        tree[name] = QJsonDocument(jsonOf(tree[name].toStdString())).toJson();
    return tree;
}

/// The example, with its `quantization_config` under `text_config` and odd text around it.
std::string underTextConfig(const PackedExample& example) {
    return "\xEF\xBB\xBF{\r\n\t\"limit\": Infinity,\r\n\t\"text_config\": " + example.config + "\r\n}\r\n";
}

} // namespace

/// Configs and indexes as people save them.
class SavedJsonTest : public QObject {
    Q_OBJECT

    static void addStyles() {
        addRows<SavingStyle>({
            {"a byte-order mark", {.start = QChar(0xFEFF)}},
            {"CRLF", {.lineEnd = "\r\n"}},
            {"tabs", {.indent = "\t"}},
            {"one line", {.lineEnd = "", .indent = ""}},
            {"another key order", {.reversesKeys = true}},
            {"escaped accents", {.escapesAccents = true}},
            {"all at once", {QChar(0xFEFF), "\r\n", "\t", true, true}},
        });
    }

private Q_SLOTS:
    void aFolderReadsAsACleanOne_data() { addStyles(); }

    void aFolderReadsAsACleanOne() {
        QFETCH(const SavingStyle, row);
        const Sandbox clean;
        const Sandbox box;
        const QStringList expected = readingOf(checkpointSavedIn(clean, {}));
        VERIFY_SAYS(expected, "model.tête.weight", "¿{{ x }}?", "1 is EOS", "INT8, W8A16", "**Passed");
        QCOMPARE(readingOf(checkpointSavedIn(box, row)), expected);
        QVERIFY(box.tree("m") != clean.tree("m"));
        exported(opened(box.path("m")), box.path("copy"));
        QCOMPARE(box.tree("copy"), box.tree("m"));
    }

    void aFolderIsEditedAsACleanOne_data() { addStyles(); }

    void aFolderIsEditedAsACleanOne() {
        QFETCH(const SavingStyle, row);
        const auto edit = [](const SavingStyle& style) {
            const Sandbox box;
            const QString path = checkpointSavedIn(box, style);
            const QString voice =
                box.safetensors("v.safetensors", {ramp("model.language_model.layers.0.mlp.up_proj.weight", {4, 32})});
            const QString cast = resultOf(box, planned(voice, path)).path;
            exported(opened(path), box.path("floats"), {.type = types::bf16});
            return std::pair(respelled(box.tree(cast)), respelled(box.tree("floats")));
        };
        const auto [cast, converted] = edit(row);
        VERIFY_SAYS(QString(cast["config.json"]), "layers.0.mlp.up_proj", "José");
        QVERIFY(!converted["config.json"].contains("quantization_config"));
        QCOMPARE(std::pair(cast, converted), edit({}));
    }

    void aVoicesFileAndARecipeAreRead_data() { addStyles(); }

    void aVoicesFileAndARecipeAreRead() {
        QFETCH(const SavingStyle, row);
        const Sandbox box;
        box.write("v/voice.json", row.spell({{"type", "delta"}, {"architecture", "llama"}, {"source", "modèle"}}));
        const Model voice = opened(box.safetensors("v/v.safetensors", {ramp("lm_head.weight", {2, 2})}));
        QVERIFY(isDelta(voice));
        QCOMPARE(factsOf(voice).architecture, "llama");

        const QuantRecipe recipe = QuantRecipe::load(box.write(
            "recipe.json",
            row.spell(jsonOf(R"({"weightsmith_recipe": 1, "preset": "Q4_K_M", "tensors": {"tête": "F16"}})"))));
        QCOMPARE(recipe.preset, &parsePreset("Q4_K_M"));
        QCOMPARE(recipe.tensors.at("tête"), types::f16);
    }

    void aRecipeUnderTextConfigIsReadAndEditedInPlace() {
        const Sandbox box;
        // Only the config gives the size of its blocks.
        PackedExample example = packedExample("block FP8");
        const Model model = opened(box.folder("m", underTextConfig(example), example.parts));
        QCOMPARE(problemsOf(model), "");
        QCOMPARE(valuesOf(model, example.name), example.values);
        exported(model, box.path("copy"));
        QCOMPARE(box.tree("copy"), box.tree("m"));

        const QString voice = box.safetensors("v.safetensors", {ramp(example.name, example.shape)});
        example.config.insert(example.config.size() - 2, R"(,"modules_to_not_convert": ["up","lm_head"])");
        QCOMPARE(box.read(resultOf(box, planned(voice, model.path)).folder + "/config.json"), underTextConfig(example));

        exported(model, box.path("floats"), {.type = types::f32});
        QCOMPARE(box.read("floats/config.json"), underTextConfig({.config = R"({"a": 1})"}));
    }
};

WEIGHTSMITH_TEST(SavedJsonTest)
#include "saved_json_test.moc"
