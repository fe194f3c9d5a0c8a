#include "core/export/modelfile.h"

#include "core/base/limits.h"
#include "core/export/running.h"
#include "core/formats/detect.h"
#include "core/formats/stores/ollama.h"

namespace ws {
namespace {

constexpr std::string_view chatTemplateKey = "tokenizer.chat_template";

class ModelfileWriter {
public:
    void addFile(const char* instruction, const QString& path, const QString& folder) {
        // Ollama would take the path for the name of a model, and try to download that.
        if (!QFileInfo::exists(path))
            fail("%1 no longer exists, and the Modelfile would have to name it.", path);
        // A file beside the Modelfile goes by its name, so that the two can move together.
        addText(instruction, (QFileInfo(path).path() == folder ? "./" + fileNameOf(path) : path).toStdString());
    }

    void addSettings(const ollama::Manifest& origin) {
        static const std::map<std::string, const char*> texts{
            {"template", "TEMPLATE"}, {"system", "SYSTEM"}, {"license", "LICENSE"}};
        static const std::map<std::string, void (ModelfileWriter::*)(Json)> lists{
            {"params", &ModelfileWriter::addParameters},
            {"messages", &ModelfileWriter::addMessages},
            {"config", &ModelfileWriter::addConfig}};
        m_text.lines += '\n';
        addComment(msg("The settings of %1", origin.name.toStdString()));
        for (const auto& [kind, blob] : origin.layers) {
            if (texts.contains(kind)) {
                addText(texts.at(kind), origin.blobs->open(blob)->readUpTo(0, limits::jsonBytes));
            } else if (lists.contains(kind)) {
                (this->*lists.at(kind))(readJsonFile(*origin.blobs->open(blob))->root());
            } else if (kind == "adapter") {
                warn(msg("The Modelfile keeps the model’s ADAPTER. Remove that line if you have fused the adapter into "
                         "the weights."));
                addFile("ADAPTER", origin.blobs->pathOf(blob), {});
            } else if (!hasWord("model projector", kind)) {
                warn(msg("The model’s “%1” layer is left out of the Modelfile.", kind));
            }
        }
    }

    void warn(const QString& warning) {
        addComment(warning);
        m_text.warnings << warning;
    }

    Modelfile::Text text() && { return std::move(m_text); }

private:
    void addComment(const QString& comment) { m_text.lines += "# " + comment.toStdString() + '\n'; }

    /// A Modelfile knows no escapes, so each way of quoting suits only some texts.
    void addText(const std::string& instruction, std::string_view value) {
        static const QRegularExpression unprintable(R"([^\p{L}\p{M}\p{N}\p{P}\p{S} \t\r\n])");
        static const QRegularExpression plain(R"re(\A[^"\s][^\r\n]*"\z)re");
        const QString text = QString::fromUtf8(value);
        const bool fitsQuotes = !text.contains(R"(""")") && !text.endsWith('"');
        if (!fitsQuotes && !text.contains(plain)) {
            warn(msg("%1 is left out, as a Modelfile cannot hold its quotation marks.", instruction));
            return;
        }
        if (text.contains(unprintable))
            warn(msg("Ollama drops some characters from %1 when it reads a Modelfile, such as wide spaces and joiners.",
                     instruction));
        const std::string quotes = !fitsQuotes ? "" : text.contains('"') || text.contains('\n') ? R"(""")" : R"(")";
        m_text.lines += instruction + ' ' + quotes + std::string(value) + quotes + '\n';
    }

    void addParameters(Json parameters) {
        for (const Json parameter : parameters.children()) {
            const std::string instruction = "PARAMETER " + displayText(parameter.key()).toStdString();
            for (const Json value : parameter.isArray() ? parameter.children() : std::vector{parameter}) {
                if (value.isString())
                    addText(instruction, value.string());
                else
                    m_text.lines += instruction + ' ' + displayText(value.raw()).toStdString() + '\n';
            }
        }
    }

    void addMessages(Json messages) {
        for (const Json message : messages.children()) {
            if (message.children().size() > 2)
                warn(msg("A MESSAGE holds only its role and its text. The rest of it is left out."));
            addText("MESSAGE " + displayText(message["role"].string()).toStdString(), message["content"].string());
        }
    }

    void addConfig(Json config) {
        for (const auto& [key, instruction] :
             {std::pair{"renderer", "RENDERER"}, {"parser", "PARSER"}, {"requires", "REQUIRES"}}) {
            if (const std::string_view value = config[key].string(); !value.empty())
                addText(instruction, value);
        }
    }

    Modelfile::Text m_text;
};

} // namespace

std::optional<Modelfile> Modelfile::of(const ExportPlan& plan) {
    if (!runsInLlamaCpp(plan))
        return std::nullopt;
    return Modelfile{plan.model.shards.size() > 1 ? msg("Ollama takes a GGUF in one file. Merge the shards first.")
                                                  : QString(),
                     plan.path, projectorPathsOf(plan), plan.model.ollama,
                     std::string(plan.model.metadata().string(chatTemplateKey))};
}

Modelfile::Text Modelfile::text(const QString& folder) const {
    ModelfileWriter writer;
    for (const QString& file : QStringList{weights} + projectors)
        writer.addFile("FROM", file, folder);
    if (!origin)
        return std::move(writer).text();
    if (ollama::openLayer(origin, "model").metadata().string(chatTemplateKey) != chatTemplate)
        writer.warn(
            msg("You have changed the chat template, but Ollama goes by the Modelfile’s TEMPLATE or RENDERER if "
                "it has one. Change or remove those too."));
    writer.addSettings(*origin);
    return std::move(writer).text();
}

QString Modelfile::command(const QString& path) const {
    static const QRegularExpression unfit("^[^a-z0-9]+|[^a-z0-9._-]+");
    constexpr qsizetype longestName = 80;
    const QString name = QFileInfo(weights).completeBaseName().toLower().replace(' ', '-').remove(unfit);
    return "ollama create " + (name.isEmpty() ? "my-model" : name.left(longestName)) + " -f " + shellQuote(path);
}

} // namespace ws
