#include "core/runner/template_preview.h"

#include "core/edit/tensor_edits.h"
#include "core/export/export.h"
#include "core/model/arithmetic.h"
#include "core/runner/llama_command.h"
#include "core/runner/process.h"
#include "core/runner/work_folder.h"
#include "core/tokenizer/tokenizer.h"

#include <QDeadlineTimer>

namespace ws {
namespace {

constexpr uint32_t carrierWidth = 32;
constexpr uint32_t carrierContext = 32768; ///< a token is a byte here

/// A token for each byte, and the two that templates name. Returns how many there are.
uint64_t addCarrierTokens(Metadata& keys, const TemplateTokens& named) {
    constexpr int32_t control = 3;
    constexpr int32_t byte = 6;
    std::vector<std::string> tokens;
    Value types{.itemType = ValueType::I32, .isArray = true};
    const auto add = [&](const std::string& token, int32_t type) {
        const auto id = static_cast<uint32_t>(std::ranges::find(tokens, token) - tokens.begin());
        if (id == tokens.size()) {
            tokens.push_back(token);
            appendNumber(types.bytes, type);
        }
        return Value::ofNumber(ValueType::U32, id);
    };
    add("<unk>", control);
    keys.set("tokenizer.ggml.bos_token_id", add(named.begin, control));
    keys.set("tokenizer.ggml.eos_token_id", add(named.end, control));
    for (int code = 0; code < 256; ++code)
        add(QString::asprintf("<0x%02X>", code).toStdString(), byte);
    keys.setString("tokenizer.ggml.model", "llama");
    keys.set("tokenizer.ggml.tokens", Value::ofStrings(tokens));
    keys.set("tokenizer.ggml.token_type", std::make_shared<Value>(types));
    // Otherwise llama.cpp would cut the token that the template writes, and add it back unseen.
    keys.set("tokenizer.ggml.add_bos_token", Value::ofNumber(ValueType::Bool, uint8_t{0}));
    return tokens.size();
}

/// The least that llama.cpp loads: one layer of zeros.
Model templateCarrier(const std::string& chatTemplate, const TemplateTokens& tokens) {
    Model model{.format = Format::Gguf, .name = "preview"};
    Metadata& keys = model.metadata();
    keys.setString("general.architecture", "llama");
    keys.setString("tokenizer.chat_template", chatTemplate);
    for (const auto& [key, count] : {std::pair{"llama.context_length", carrierContext},
                                     {"llama.block_count", 1},
                                     {"llama.embedding_length", carrierWidth},
                                     {"llama.feed_forward_length", carrierWidth},
                                     {"llama.attention.head_count", 1}})
        keys.set(key, Value::ofNumber(ValueType::U32, count));
    keys.set("llama.attention.layer_norm_rms_epsilon", Value::ofNumber(ValueType::F32, 1e-5F));
    const uint64_t vocabulary = addCarrierTokens(keys, tokens);

    const auto add = [&](std::string_view names, const Shape& shape) {
        for (const std::string_view name : split(names, ' '))
            appendTensor(model, std::string(name) + ".weight",
                         computed(shape, [](uint64_t, std::span<float> values) { std::ranges::fill(values, 0.0F); }),
                         {});
    };
    add("token_embd", {vocabulary, carrierWidth});
    add("output_norm blk.0.attn_norm blk.0.ffn_norm", {carrierWidth});
    add("blk.0.attn_q blk.0.attn_k blk.0.attn_v blk.0.attn_output blk.0.ffn_gate blk.0.ffn_up blk.0.ffn_down",
        {carrierWidth, carrierWidth});
    return model;
}

/// The time and the level, with which newer releases start each entry of their log.
constexpr auto logEntryStart = R"((?:(?:\d+\.){3}\d+ [A-Z] )?)";

/// The fault that llama.cpp reports, with the lines that point at it. Empty if it reports none.
QString templateFaultIn(const QString& log) {
    // A crash's "what():" comes last, as an entry of the log can get between it and its text.
    static const QStringList starts{R"re(templates_init: error: |\((?:defaulting to chatml|ignoring it)\): )re",
                                    "(?=While executing)", R"re(what\(\): +(?! |\d|std::|Unable to generate))re"};
    static const QString end = R"re(\d+\.\d\d\.\d{3}\.\d{3} |terminate called|what\(\): |\z)re";
    for (const QString& start : starts) {
        const QRegularExpression fault(QString("(?:%1)(.*?)(?:%2)").arg(start, end),
                                       QRegularExpression::DotMatchesEverythingOption);
        if (const QRegularExpressionMatch match = fault.match(log); match.hasMatch())
            return match.captured(1).trimmed();
    }
    return {};
}

std::optional<QString> sampleChatIn(const QString& log) {
    static const QRegularExpression example(
        QString(R"(chat template example:\r?\n(.*?)\r?\n%1\r?\n%1system_info:)").arg(logEntryStart),
        QRegularExpression::DotMatchesEverythingOption);
    const QRegularExpressionMatch match = example.match(log);
    return match.hasMatch() ? std::optional(match.captured(1)) : std::nullopt;
}

struct PreviewRun {
    Result<void> ending;
    QString fault; ///< in the template
    std::optional<QString> sample;
};

/// llama.cpp logs through a thread that it does not wait for when it exits. So it is given no prompt, and is left
/// waiting for one until the sample is in its log.
PreviewRun runOnCarrier(const QString& program, const Model& carrier, const Job& job) {
    WorkFolder folder;
    const QString logPath = folder.newPath(".log");
    const ExportPlan plan = planExport(carrier, folder.newPath(".gguf"));
    writeScratchCopy(plan, job);
    QStringList arguments = llamaArguments(program, plan.path, {.prompt = "", .tokens = 0});
    arguments.removeOne("--single-turn");
    arguments[arguments.indexOf("-c") + 1] = QString::number(carrierContext);
    arguments << "-ngl" << "0" << "--no-warmup" << "--log-prefix" << "--log-timestamps" << "--log-file" << logPath;
    QProcessEnvironment environment = readingEnvironment();
    // A template that fails ends llama.cpp by an exception, at which it would start a debugger.
    environment.insert("GGML_NO_BACKTRACE", "1");

    const QDeadlineTimer deadline(std::chrono::minutes(1));
    QByteArray errors;
    QString log;
    const auto isDone = [&](const ProgramOutput& written) {
        verifyCompletes(written);
        errors = written.log;
        QFile logFile(logPath);
        log = logFile.open(QFile::ReadOnly) ? logFile.readAll() : QByteArray();
        return sampleChatIn(log) || deadline.hasExpired();
    };
    const Result<void> ending = attempt([&] { runProgramUntil(program, arguments, job, isDone, environment); });
    job.throwIfStopped();
    // Where llama.cpp goes on without a template, the sample is of another one.
    const bool wentOnWithout = log.contains("(defaulting to chatml)") || log.contains("(ignoring it)");
    const QString fault = !ending ? templateFaultIn(errors) : wentOnWithout ? templateFaultIn(log) : "";
    return {ending, fault, sampleChatIn(log)};
}

/// A template that llama.cpp cannot parse crashes it, and on a busy computer that can come before it has logged why.
/// As the template for tools, the same one is only logged and passed over.
QString faultInParsing(const QString& program, const std::string& chatTemplate, const TemplateTokens& tokens,
                       const Job& job) {
    Model carrier = templateCarrier("{{ messages[-1].content }}", tokens);
    carrier.metadata().setString("tokenizer.chat_template.tool_use", chatTemplate);
    return runOnCarrier(program, carrier, job).fault;
}

} // namespace

TemplateTokens TemplateTokens::of(const Model& model) {
    const Tokenizer tokenizer = Tokenizer::of(model, {});
    TemplateTokens tokens;
    // These are llama.cpp's defaults, where no key names another.
    if (tokenizer.kind == "SentencePiece" && tokenizer.size() > 2)
        tokens = {std::string(tokenizer.tokens->string(1)), std::string(tokenizer.tokens->string(2))};
    for (const auto& [id, roles] : tokenizer.roles) {
        if (id < tokenizer.size() && roles.contains("BOS"))
            tokens.begin = tokenizer.tokens->string(id);
        if (id < tokenizer.size() && roles.contains("EOS"))
            tokens.end = tokenizer.tokens->string(id);
    }
    return tokens;
}

std::string renderSampleChat(const QString& program, const std::string& chatTemplate, const TemplateTokens& tokens,
                             const Job& job) {
    if (chatTemplate.empty())
        fail("There is no template. llama.cpp then falls back on ChatML.");
    PreviewRun run = runOnCarrier(program, templateCarrier(chatTemplate, tokens), job);
    if (!run.ending && run.fault.isEmpty())
        run.fault = faultInParsing(program, chatTemplate, tokens, job);
    if (!run.fault.isEmpty())
        fail("llama.cpp cannot use this template.\n\n%1", displayLines(run.fault.toStdString()));
    if (run.sample)
        return run.sample->toStdString();
    if (!run.ending)
        throw Error(run.ending.error());
    fail("%1 did not print its sample conversation.", fileNameOf(program));
}

} // namespace ws
