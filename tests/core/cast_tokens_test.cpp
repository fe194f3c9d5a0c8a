#include "core/converter/converter.h"
#include "core/converter/gguf_adapter.h"
#include "core/edit/cast/cast_effect.h"
#include "core/formats/adapter/folding.h"
#include "core/tokenizer/stored_templates.h"
#include "core/tokenizer/tokenizer.h"
#include "tests/support/adapters.h"
#include "tests/support/convertible.h"

#include <QJsonArray>

using namespace ws;
using namespace ws::test;

namespace {

constexpr const char* inputName = "model.embed_tokens.weight";
constexpr const char* outputName = "lm_head.weight";
constexpr const char* newTemplate = "{{ messages }}<stop>";

/// The convertible llama after a tune that added two tokens, of which one ends a text.
ConvertibleFolder grownLlama() {
    ConvertibleFolder tuned = ConvertibleFolder::llama();
    QJsonArray added = tuned.json["tokenizer.json"]["added_tokens"].toArray();
    added << jsonOf(R"({"id": 8, "content": "<stop>", "special": true})") << jsonOf(R"({"id": 9, "content": "ahoy"})");
    tuned.json["tokenizer.json"]["added_tokens"] = added;
    tuned.json["tokenizer_config.json"]["eos_token"] = "<stop>";
    tuned.texts["chat_template.jinja"] = newTemplate;
    tuned.config["vocab_size"] = 10;
    for (RawTensor& tensor : tuned.tensors) {
        if (tensor.name == inputName || tensor.name == outputName)
            tensor = filled(tensor.name, {10, 32}, tensor.name == inputName ? 2 : 4);
    }
    return tuned;
}

QString grownAdapter(const Sandbox& box, const RawTensors& tensors) {
    grownLlama().writeFolder(box, "adapter");
    QFile::remove(box.path("adapter/model.safetensors"));
    QFile::remove(box.path("adapter/config.json"));
    return peftFolder(box, "adapter", tensors);
}

RawTensors savedSides() {
    return {filled(std::string("base_model.model.") + inputName, {10, 32}, 2),
            filled(std::string("base_model.model.") + outputName, {10, 32}, 4)};
}

QString baseIn(const Sandbox& box, Format format) {
    const QString folder = ConvertibleFolder::llama().writeFolder(box, "base");
    return format == Format::Gguf ? exported(*convertToGguf(opened(folder), {}).result, box.path("base.gguf")).path
                                  : folder;
}

void verifyGrown(const Model& result) {
    const bool isGguf = result.format == Format::Gguf;
    QCOMPARE(valuesOf(result, isGguf ? "token_embd.weight" : inputName), Floats(320, 2));
    QCOMPARE(shapeOf(result, isGguf ? "output.weight" : outputName), Shape({10, 32}));
    QCOMPARE(isGguf ? result.metadata().count("llama.vocab_size") : result.config->root()["vocab_size"].count(), 10U);
    const Tokenizer tokenizer = Tokenizer::of(result, {});
    QCOMPARE(tokenizer.size(), 10U);
    QCOMPARE(tokenizer.tokens->string(9), "ahoy");
    QCOMPARE(tokenizer.typeOf(8), 3U);
    QCOMPARE(tokenizer.typeOf(9), 4U);
    QCOMPARE(tokenizer.rolesOf(8), QStringList{"EOS"});
    QCOMPARE(chatTemplatesOf(result).front().text, newTemplate);
    QVERIFY(isGguf || result.config->root()["eos_token_id"].raw().starts_with("[8"));
}

} // namespace

class CastTokensTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aGrownVocabularyComesAlong_data() { addRows<bool>({{"folder", false}, {"GGUF", true}}); }

    void aGrownVocabularyComesAlong() {
        QFETCH(bool, row);
        const Sandbox box;
        const QString base = baseIn(box, row ? Format::Gguf : Format::Safetensors);
        for (const CastPlan& plan :
             {planned(grownAdapter(box, savedSides()), base),
              planned(grownLlama().writeFolder(box, "tuned"), base, {.takesEverything = true})}) {
            QCOMPARE(kindsOf(plan.questions), QStringList());
            VERIFY_SAYS(plan.notices, "grows from 8 to 10",
                        "brings 2 new tokens (<stop>, ahoy), the end token <stop> and the chat template");
            verifyGrown(resultOf(box, plan));
        }
    }

    void newRowsAreWholeAtAnyStrength() {
        const Sandbox box;
        const QString base = baseIn(box, Format::Safetensors);
        const Floats old = valuesOf(opened(base), inputName);
        const Floats rows = valuesOf(resultOf(box, planned(grownAdapter(box, savedSides()), base,
                                                           {.type = TypeRequest::parse("F32"), .strength = 0.5})),
                                     inputName);
        QCOMPARE(rows[5], (old[5] + 2) / 2);
        QCOMPARE(rows.last(64), Floats(64, 2));
    }

    void whatStaysBehindIsNamed() {
        const Sandbox box;
        const QString base = baseIn(box, Format::Gguf);
        const CastPlan kept = planned(grownAdapter(box, savedSides()), base, {.keepsTokenizer = true});
        VERIFY_SAYS(kept.notices, "Left behind", "<stop>, ahoy", "chat template");
        QCOMPARE(Tokenizer::of(resultOf(box, kept), {}).tokens->string(9), "[PAD9]");

        const CastPlan oneSide = planned(grownAdapter(box, {savedSides().back()}), base);
        QCOMPARE(kindsOf(oneSide.questions), QStringList{"vocabulary"});
        VERIFY_SAYS(oneSide.notices, "Left behind", "no row for ahoy");
        QCOMPARE(chatTemplatesOf(resultOf(box, oneSide)).front().text, "{{ messages }}<end>");

        VERIFY_SAYS(planned(grownLlama().writeFolder(box, "tuned"), base, {.tensors = {"*"}}).notices,
                    "Left behind in tuned", "ahoy");
    }

    void aLaterAdapterDoesNotUndoWhatAnEarlierOneBrought() {
        const Sandbox box;
        const QString grown = resultOf(box, planned(grownAdapter(box, savedSides()), baseIn(box, Format::Gguf))).path;
        const QString plain = peftFolder(box, "plain", loraPair("model.layers.0.self_attn.o_proj", 32, 32));
        for (const QString file : {"tokenizer.json", "tokenizer_config.json", "chat_template.jinja"})
            box.write("plain/" + file, box.read("base/" + file));
        const CastPlan plan = planned(plain, grown);
        QCOMPARE(kindsOf(plan.questions), QStringList());
        VERIFY_SAYS(plan.notices, "Left behind in plain, as the model has taken those of adapter");
        verifyGrown(resultOf(box, plan));

        box.write("plain/tokenizer.json",
                  QString::fromStdString(box.read("adapter/tokenizer.json")).replace("ahoy", "avast").toStdString());
        QCOMPARE(kindsOf(planned(plain, grown).questions), QStringList{"tokenizer"});
    }

    void anotherTokenizerAsksWhateverIsCast() {
        const Sandbox box;
        const QString adapter = grownAdapter(box, loraPair("model.layers.0.self_attn.o_proj", 32, 32));
        box.write("adapter/tokenizer.json", R"({"model": {"type": "BPE", "vocab": {"b": 0, "a": 1}}})");
        QCOMPARE(kindsOf(planned(adapter, baseIn(box, Format::Gguf)).questions), QStringList{"tokenizer"});
    }

    void aHeadListsTheTokensThatItMoves() {
        const Sandbox box;
        const QString base = baseIn(box, Format::Safetensors);
        Floats head = valuesOf(opened(base), outputName);
        head[4 * qsizetype{32}] += 64;
        head[32] += 32;
        const CastPlan plan = planned(box.safetensors("v.safetensors", {floats(outputName, {8, 32}, head)}), base,
                                      {.measuresReplacements = true});
        QVERIFY(headRowOf(plan));
        const std::vector<MovedToken> tokens = tokensMovedBy(plan, *headRowOf(plan), 10, {});
        QCOMPARE(tokens.size(), 2U);
        QCOMPARE(tokens[0].text + '|' + tokens[1].text, " ab|b");
        QVERIFY(CastEffect::of(plan).movement > 0);
        QVERIFY(CastEffect::of(plan).survival > 0.99);
    }

    void aGgufAdapterAsksAboutWhatItCannotHold() {
        const Sandbox box;
        const ModelPtr base = openedShared(baseIn(box, Format::Safetensors));
        const RawTensors pair = loraPair("model.layers.0.self_attn.o_proj", 32, 32);
        const auto convert = [&](const QString& adapter) {
            return convertToGgufAdapter(foldedIfAdapter(openedShared(adapter)), base);
        };
        const Edit edit = convert(grownAdapter(box, joined(pair, savedSides())));
        QCOMPARE(namesOf(*edit.result),
                 QStringList({"blk.0.attn_output.weight.lora_a", "blk.0.attn_output.weight.lora_b"}));
        QCOMPARE(kindsOf(edit.questions), QStringList{"runs_differently"});
        VERIFY_SAYS(edit.questions.front().text, inputName, outputName);
        VERIFY_SAYS(edit.notices, "ahoy");

        const RawTensor lengths =
            filled("base_model.model.model.layers.0.self_attn.o_proj.lora_magnitude_vector", {32}, 1);
        VERIFY_SAYS(errorOf([&] { convert(peftFolder(box, "d", joined(pair, {lengths}), R"({"use_dora": true})")); }),
                    "DoRA");
        VERIFY_SAYS(
            errorOf([&] { convert(peftFolder(box, "o", loraPair("model.layers.0.self_attn.o_proj", 32, 16))); }),
            "shapes differ");
    }
};

WEIGHTSMITH_TEST(CastTokensTest)
#include "cast_tokens_test.moc"
