#include "tests/cli/program.h"
#include "tests/support/decimal_comma.h"

#include <QJsonArray>

#include <cmath>

using namespace ws;
using namespace ws::test;

namespace {

struct Refusal {
    QString command;
    QStringList says;
    int code = 2;
};

struct Flags {
    QString words;
    QStringList targets;
};

/// m.gguf, a tied model; head.safetensors and pack.safetensors for it; and voices that raise a question.
void writeModels(const Sandbox& box) {
    box.gguf("m.gguf",
             {filled("token_embd.weight", {2, 32}, 4), ramp("blk.0.ffn_up.weight", {2, 3}),
              ramp("blk.0.ffn_down.weight", {3, 2})},
             architectureKeys("llama"));
    box.safetensors("head.safetensors", {filled("lm_head.weight", {2, 32}, 8)});
    box.safetensors("pack.safetensors",
                    {ramp("model.layers.0.mlp.up_proj.weight", {2, 3}),
                     ramp("model.layers.0.mlp.down_proj.weight", {3, 2}), ramp("my_ffn_up.weight", {2, 3})});
    box.safetensors("longer.safetensors", {filled("lm_head.weight", {3, 32}, 8)});
    box.gguf("qwen.gguf", {filled("output.weight", {2, 32}, 8)}, architectureKeys("qwen3"));
}

QStringList column(const QJsonValue& objects, const QString& key) {
    QStringList texts;
    for (const QJsonValue object : objects.toArray()) {
        if (object[key].isString())
            texts << object[key].toString();
    }
    return texts;
}

} // namespace

class CommandsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void saysWhetherAResultWasVerified() {
        const Sandbox box;
        writeModels(box);
        const auto verified = [&](const QString& flags) {
            return run(box, "cast head.safetensors m.gguf --speak --json " + flags).json().toObject().value("verified");
        };
        QCOMPARE(verified("-o a.gguf --verify"), QJsonValue(true));
        QCOMPARE(verified("--dry-run --verify"), QJsonValue(false));
        QVERIFY(verified("-o b.gguf").isUndefined());
    }

    void infoHasTheFieldsOfTheContract() {
        const Sandbox box;
        std::vector<std::string> tokens(65);
        for (size_t id = 0; id < tokens.size(); ++id)
            tokens[id] = std::to_string(id);
        const GgufKeys keys{textKey("text", "a\xFF"),
                            tokensKey(tokens),
                            {"most", {.type = 0, .isArray = true, .items = std::vector<std::string>(64, "\7")}},
                            {"nan", {.type = 6, .items = {littleEndian(NAN)}}},
                            {"real", {.type = 6, .items = {littleEndian(0.1F)}}},
                            {"flag", {.type = 7, .items = {"\1"}}}};
        const QString path = box.gguf("m.gguf", {quantized("output.weight", {2, 256}, "Q4_K")}, keys);
        const auto ending = run(box, "info m.gguf --json");
        const QJsonValue info = ending.json();
        QCOMPARE(ending.code, 0);
        QCOMPARE(info["format"], "gguf");
        QCOMPARE(info["files"], QJsonArray{QFileInfo(path).canonicalFilePath()});
        QCOMPARE(info["tensors"][0], QJsonObject({{"name", "output.weight"},
                                                  {"type", "Q4_K"},
                                                  {"shape", QJsonArray{2, 256}},
                                                  {"bytes", 288},
                                                  {"family", "lm_head"}}));
        QCOMPARE(info["problems"], QJsonArray());
        QCOMPARE(info["file_bytes"].toInteger(), std::ssize(box.read("m.gguf")));
        const QJsonValue metadata = info["metadata"];
        QCOMPARE(metadata["tokenizer.ggml.tokens"], QJsonObject({{"type", "STRING"}, {"length", 65}}));
        QCOMPARE(metadata["most"][63], 7);
        QCOMPARE(metadata["text"], "a\\xFF");
        QCOMPARE(metadata["nan"], "NaN");
        QCOMPARE(metadata["real"], 0.1);
        QCOMPARE(metadata["flag"], true);
        VERIFY_SAYS(run(box, "info m.gguf").out, "output.weight", "Q4_K", "2 × 256");
    }

    void infoSucceedsOnADamagedFile() {
        const Sandbox box;
        const std::string bytes = safetensorsBytes({ramp("cut", {8})});
        box.write("m.safetensors", bytes.substr(0, bytes.size() - 5));
        const auto ending = run(box, "info m.safetensors --json");
        QCOMPARE(ending.code, 0);
        QCOMPARE(ending.json()["format"], "safetensors");
        VERIFY_SAYS(ending.json()["problems"][0].toString(), "5 bytes", "cut");
    }

    void refusesAndWritesNothing_data() {
        addRows<Refusal>({
            {"an unknown command", {"frobnicate", {"frobnicate"}}},
            {"an unknown option", {"info m.gguf --nope", {"--nope"}}},
            {"no model", {"info", {"MODEL"}}},
            {"an absent model", {"info absent.gguf", {"absent.gguf"}}},
            {"no output", {"cast head.safetensors m.gguf", {"-o"}}},
            {"a bad type", {"cast head.safetensors m.gguf -o out.gguf --quant Q9", {"Q9"}}},
            {"a decimal comma", {"cast head.safetensors m.gguf -o out.gguf --strength 0,5", {"--strength"}}},
            {"a strength of NaN", {"cast head.safetensors m.gguf -o out.gguf --strength nan", {"strength"}}},
            {"a miss", {"cast pack.safetensors m.gguf -o out.gguf", {"my_ffn_up.weight", "--skip-unmatched"}}},
            {"a miss in a dry run", {"cast pack.safetensors m.gguf --dry-run", {"my_ffn_up.weight"}}},
            {"skip and add",
             {"cast pack.safetensors m.gguf -o out.gguf --skip-unmatched --add-unmatched", {"excludes"}}},
            {"no threads", {"export m.gguf -o out.gguf --threads 0", {"--threads"}}},
            {"no format", {"export m.gguf -o out.txt", {".gguf"}}},
            {"rows that do not fit", {"export m.gguf -o out.gguf --type q8_0", {"blk.0.ffn_up.weight", "Q8_0"}}},
            {"a selection of nothing", {"export m.gguf -o out.gguf --tensor nope", {"nope", "matches no tensor"}}},
            {"a removal of nothing", {"edit m.gguf -o out.gguf --remove-tensor nope", {"nope", "matches no tensor"}}},
            {"a renaming of nothing",
             {"edit m.gguf -o out.gguf --rename-pattern nope=x", {"nope", "matches no tensor"}}},
            {"a type for nothing", {"edit m.gguf -o out.gguf --set-type nope=F16", {"nope", "matches no tensor"}}},
            {"a setting of a GGUF", {"edit m.gguf -o out.gguf --set-config a=1", {"is a GGUF"}}},
            {"a setting without a value", {"edit m.gguf -o out.gguf --set-config a", {"KEY.PATH=JSON"}}},
            {"no such role", {"edit m.gguf -o out.gguf --set-token end=a", {"bos, eos and pad"}}},
            {"a text for an id", {"edit m.gguf -o out.gguf --set-token-id eos=a", {"not a token id"}}},
            {"a voice of nothing", {"extract m.gguf -o out.gguf --tensor nope", {"nope", "matches no tensor"}}},
            {"NaN in an export", {"export nan.gguf -o out.gguf --type Q4_K", {"ffn_up.weight", "256 values", "BF16"}}},
            {"NaN in a quantization",
             {"quantize nan.gguf Q4_K_M -o out.gguf", {"ffn_up.weight", "256 values", "BF16"}}},
            {"infinity in an edit",
             {"edit inf.gguf --set-type *=Q8_0 -o out.gguf", {"ffn_up.weight", "256 values", "BF16"}}},
            {"70000 in F16",
             {"export big.gguf -o out.safetensors --type F16", {"ffn_up.weight", "256 values", "BF16"}}},
            {"the output is the input", {"export qwen.gguf -o qwen.gguf --type F16", {"qwen.gguf", "is an input"}, 3}},
            {"the output exists", {"export m.gguf -o qwen.gguf", {"qwen.gguf"}, 3}},
            {"another architecture", {"cast qwen.gguf m.gguf -o out.gguf", {"qwen3", "llama"}, 3}},
            {"another vocabulary", {"cast longer.safetensors m.gguf -o out.gguf", {"vocabularies"}, 3}},
        });
    }

    void refusesAndWritesNothing() {
        QFETCH(Refusal, row);
        const Sandbox box;
        writeModels(box);
        for (const auto& [name, value] : {std::pair{"nan.gguf", NAN}, {"inf.gguf", INFINITY}, {"big.gguf", 70000.0F}})
            box.gguf(name, {floats("blk.0.ffn_up.weight", {2, 256}, Floats(256, 1) + Floats(256, value))},
                     architectureKeys("llama"));
        const Tree before = box.tree();
        const auto plain = run(box, row.command);
        QCOMPARE(plain.code, row.code);
        VERIFY_SAYS(plain.err, row.says);
        const auto json = run(box, row.command + " --json");
        QCOMPARE(json.code, row.code);
        QCOMPARE(json.json()["status"], row.code == 2 ? "failed" : "needs_yes");
        QCOMPARE(box.tree(), before);

        QCOMPARE(run(box, row.command + " --yes").code, row.code == 3 ? 0 : 2);
        QCOMPARE(box.tree() == before, row.code == 2);
    }

    void aPickleIsNeverRun() {
        const Sandbox box;
        // os.mkdir("ran")
        const std::string pickle = "\x80\x02"
                                   "cos\nmkdir\n(Vran\ntR.";
        box.write("torch/pytorch_model.bin", pickle);
        box.write("objects.npy", npyBytes("'|O'", "(1,)", pickle));
        VERIFY_SAYS(run(box, "info torch").err, "pickle");
        VERIFY_SAYS(run(box, "info objects.npy").err, "object array");
        QCOMPARE(box.entries(), QStringList({"objects.npy", "torch"}));
    }

    void aDryRunShowsThePlanOfTheCast() {
        const Sandbox box;
        writeModels(box);
        const QString command = "cast head.safetensors m.gguf -o out.gguf --speak --threads 1";
        VERIFY_SAYS(run(box, command + " --dry-run").out, "lm_head.weight", "output.weight", "Q8_0");
        const auto dry = run(box, command + " --dry-run --json");
        QCOMPARE(dry.code, 0);
        QCOMPARE(dry.json()["status"], "planned");
        QVERIFY(!box.entries().contains("out.gguf"));

        const auto real = run(box, command + " --json");
        QCOMPARE(real.code, 0);
        QCOMPARE(real.json()["status"], "done");
        QCOMPARE(real.json()["tensors"], dry.json()["tensors"]);
        QCOMPARE(dry.json()["bytes"].toInteger(), std::ssize(box.read("out.gguf")));
        QCOMPARE(typeOf(opened(box.path("out.gguf")), "output.weight"), "Q8_0");

        const auto again = run(box, command + " --dry-run --json");
        QCOMPARE(again.code, 0);
        QCOMPARE(column(again.json()["questions"], "kind"), QStringList{"output_exists"});
    }

    void castTakesItsFlags_data() {
        const QString up = "blk.0.ffn_up.weight";
        const QString down = "blk.0.ffn_down.weight";
        addRows<Flags>({
            {"a comma list", {"--tensor up_proj,down_proj", {up, down}}},
            {"repeats", {"--exclude my_ --exclude up_proj", {down}}},
            {"onto", {"--tensor my_ --onto " + up, {up}}},
            {"prefixes", {"--tensor my_ --strip-prefix my_ --add-prefix blk.0.", {up}}},
            {"skip", {"--skip-unmatched", {up, down}}},
            {"add", {"--add-unmatched", {up, down, "my_ffn_up.weight"}}},
        });
    }

    void castTakesItsFlags() {
        QFETCH(Flags, row);
        const Sandbox box;
        writeModels(box);
        const auto ending = run(box, "cast " + row.words + " pack.safetensors m.gguf -o out.gguf --json");
        QCOMPARE(ending.code, 0);
        QCOMPARE(column(ending.json()["tensors"], "target"), row.targets);
    }

    void exportSelectsConvertsAndRenames() {
        const Sandbox box;
        writeModels(box);
        const auto ending =
            run(box, "export m.gguf -o out.safetensors --tensor *ffn* --type fp16 --strip-prefix blk.0.");
        QCOMPARE(ending.code, 0);
        VERIFY_SAYS(ending.out, "out.safetensors");
        const Model result = opened(box.path("out.safetensors"));
        QCOMPARE(namesOf(result), QStringList({"ffn_up.weight", "ffn_down.weight"}));
        QCOMPARE(storedOf(result, "ffn_up.weight"), floats("", {}, sequence(6), "F16").bytes);
    }

    void givesTheSameResultsInEveryLocale() {
        const Sandbox box;
        writeModels(box);
        QStringList outputs;
        const DecimalComma comma;
        for (const QStringList& locale : {QStringList{"LC_ALL=C"}, comma.environment()}) {
            const QStringList words{"cast",  "head.safetensors", "m.gguf", "-o",   "très bien.GGUF", "--strength",
                                    "0.125", "--quant",          "F32",    "--yes"};
            const auto ending = Program(box, words, locale).wait();
            QCOMPARE(ending.code, 0);
            VERIFY_SAYS(ending.out, "12.5%", "très bien.GGUF");
            VERIFY_SAYS(ending.err, "input side");
            QCOMPARE(valuesOf(opened(box.path("très bien.GGUF")), "token_embd.weight"), Floats(64, 4.5F));
            const QString figures = Program(box, {"stats", "très bien.GGUF"}, locale).wait().out;
            VERIFY_SAYS(figures, "4.5");
            outputs << ending.out + figures + QByteArray::fromStdString(box.read("très bien.GGUF")).toHex();
        }
        QCOMPARE(outputs.front(), outputs.back());
    }

    void escapesNeverReachTheTerminal() {
        const Sandbox box;
        const std::string evil = "\x1B]0;x\7\xC2\x9B\x7F\r\xE2\x80\xAE<b>%1";
        const QString file = QString::fromStdString(evil + ".gguf");
        GgufKeys keys = architectureKeys(evil);
        keys.insert(keys.end(), 2, textKey(evil, evil));
        box.gguf(file, {ramp(evil, {2}), ramp(evil + ".weight", {2, 32})}, keys);
        writeModels(box);
        for (const QStringList& words :
             std::vector<QStringList>{{"info", file},
                                      {"info", file + "x"},
                                      {file},
                                      {"cast", file, "m.gguf", "--dry-run"},
                                      {"cast", file, file, "-o", file},
                                      {"export", file, "-y", "-o", "o" + file},
                                      {"stats", file},
                                      {"compare", file, "m.gguf"},
                                      {"audit", file, "--deep"},
                                      {"quantize", file, "Q8_0", "--dry-run"},
                                      {"edit", file, "--remove-tensor", "*.weight", "--dry-run"},
                                      {"extract", file, "--tensor", "*", "-y", "-o", "v" + file}}) {
            for (const QStringList& style : {QStringList(), QStringList{"--json"}}) {
                const auto ending = Program(box, words + style).wait();
                const QString printed = ending.out + ending.err;
                QVERIFY2(!hasControls(printed), qPrintable(displayText((words + style).join(' ').toStdString())));
                VERIFY_SAYS(printed, "<b>%1");
            }
        }
        QCOMPARE(Program(box, {"info", file, "--json"}).wait().json()["tensors"][0]["name"],
                 QString::fromStdString(evil));
    }

    void everyCommandHasHelp() {
        const Sandbox box;
        for (const QString command : {"info", "cast", "export", "samples"}) {
            const auto ending = run(box, command + " --help");
            QCOMPARE(ending.code, 0);
            VERIFY_SAYS(ending.out, "--json", "--yes", "--threads");
        }
        QCOMPARE(run(box, "").code, 2);
    }

    void theSamplesOpenAndCast() {
        const Sandbox box;
        const auto ending = run(box, "samples new/folder --json");
        QCOMPARE(ending.code, 0);
        const QStringList paths = column(ending.json()["samples"], "path");
        QCOMPARE(paths.size(), box.entries("new/folder").size());
        QVERIFY(paths.size() >= 3);
        for (const QString& path : paths)
            QCOMPARE(problemsOf(opened(path)), "");
        QVERIFY(!isDelta(opened(paths[1])) && isDelta(opened(paths[2])));
        for (const QString& voice : {paths[1], paths[2]}) {
            QCOMPARE(Program(box, {"cast", voice, paths[0], "--speak", "-o", "out.gguf"}).wait().code, 0);
            QCOMPARE(typeOf(opened(box.path("out.gguf")), "output.weight"), "Q8_0");
            QVERIFY(QFile::remove(box.path("out.gguf")));
        }
        const auto fused = Program(box, {"cast", paths.back(), paths[0], "-o", "out.gguf"}).wait();
        QCOMPARE(fused.code, 0);
        VERIFY_SAYS(fused.out, "Moves 48 tensors");
        QCOMPARE(run(box, "samples new/folder").code, 3);
    }
};

WEIGHTSMITH_TEST(CommandsTest)
#include "commands_test.moc"
