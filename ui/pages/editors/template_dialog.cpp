#include "ui/pages/editors/template_dialog.h"

#include "core/edit/keys/template_faults.h"
#include "core/edit/keys/value_files.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

namespace ws {
namespace {

QStringList templateFilters() {
    return {msg("Jinja template (*.jinja *.j2)"), msg("All files (*)")};
}

void verifyFitsEditor(std::string_view text, const QString& source) {
    if (text.size() > TextEditor::mostBytes)
        fail("%1 holds %2, and the editor takes %3 at most. The command line has no such limit.", source,
             formatBytes(text.size()), formatBytes(TextEditor::mostBytes));
}

} // namespace

QCoro::Task<> editChatTemplate(QPointer<QWidget> parent, QPointer<Document> document, QString label) {
    const auto reading = inBackground([model = document->snapshot()->model, label] {
        const std::vector<ChatTemplate> all = chatTemplatesOf(*model);
        const auto named = std::ranges::find(all, label, [](const ChatTemplate& each) { return each.place.label(); });
        ChatTemplate chosen = named == all.end() ? all.front() : *named;
        verifyFitsEditor(chosen.text, chosen.place.label());
        return chosen;
    });
    const Result<ChatTemplate> found = co_await reading;
    if (!parent || !document)
        co_return;
    if (found)
        (new TemplateDialog(parent, *document, *found))->start();
    else
        showError(parent, msg("Cannot edit the chat template"), found.error().message());
}

TemplateDialog::TemplateDialog(QWidget* parent, Document& document, ChatTemplate original)
    : ChangeDialog(parent, document, tr("Chat template")), m_original(std::move(original)) {
    m_editor->setJinja(true);
    m_editor->setBytes(m_original.text);
    m_editor->setPlaceholderText(tr("Write a Jinja template here, or load one from a file."));
    connect(m_editor, &QPlainTextEdit::textChanged, this, &TemplateDialog::review);
    connect(m_editor, &QPlainTextEdit::cursorPositionChanged, this, &TemplateDialog::review);

    auto* place = new ElidedLabel(Ink::Text);
    place->setFont(scaledFont(1.08, QFont::DemiBold));
    place->setText(m_original.place.label());
    auto* header = new QHBoxLayout;
    header->setSpacing(6);
    header->addWidget(place, 1);
    const auto addButton = [&](const char* name, const QString& text, const auto& slot) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, slot);
        header->addWidget(button);
    };
    addButton("loadTemplate", tr("&Load from file…"), [this] { load(); });
    addButton("saveTemplate", tr("&Save to file…"), [this] { save(); });
    form().addRow(header);
    auto* preview = new TemplatePreviewPane(document.snapshot()->model);
    preview->setTemplate(m_original.text);
    connect(m_editor, &QPlainTextEdit::textChanged, preview,
            [this, preview] { preview->setTemplate(m_editor->bytes()); });
    QSplitter* halves = rememberedSplitter("template", Qt::Vertical, {m_editor, preview}, {300, 220}, 0);
    halves->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    form().addRow(halves);
    m_editor->setFocus();
    resize(QSize(920, 640).boundedTo(roomForDialog(*this)));
}

ChangeDialog::Proposal TemplateDialog::propose() const {
    const QTextCursor cursor = m_editor->textCursor();
    const QString position = tr("Line %1, column %2.").arg(cursor.blockNumber() + 1).arg(cursor.positionInBlock() + 1);
    const std::string text = m_editor->bytes();
    const QString fault = templateFault(text);
    return {[place = m_original.place, text](Draft& draft) { setChatTemplate(draft, place, text); },
            QStringList{position, fault, m_editor->remark()}.join(' ').simplified(), !fault.isEmpty()};
}

QCoro::Task<> TemplateDialog::load() {
    const QPointer self(this);
    auto asking =
        askOpenPath(this, tr("Load a chat template"), tr("Template or tokenizer config (*.jinja *.j2 *.json)"));
    const QString path = co_await asking;
    if (!self || path.isEmpty())
        co_return;
    const auto reading = inBackground([path, name = m_original.place.templateName()] {
        std::string text = readTemplateFile(path, name).text;
        verifyFitsEditor(text, path);
        return text;
    });
    const Result<std::string> text = co_await reading;
    if (!self)
        co_return;
    if (text)
        m_editor->replaceBytes(*text);
    else
        showError(this, tr("Cannot load the template"), text.error().message());
    m_editor->setFocus();
}

void TemplateDialog::save() {
    saveFileAs(this, {tr("Save the chat template"), QDir::home().filePath(model().name + ".jinja"), templateFilters()},
               [this](const QString&) { return QByteArray::fromStdString(m_editor->bytes()); });
}

} // namespace ws
