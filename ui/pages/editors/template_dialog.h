#pragma once

#include "core/edit/keys/chat_templates.h"
#include "ui/pages/editors/change_dialog.h"
#include "ui/pages/editors/template_preview_pane.h"
#include "ui/pages/editors/text_editor.h"

namespace ws {

/// Opens the editor on the template whose place has this label, or else on the one that loaders use.
QCoro::Task<> editChatTemplate(QPointer<QWidget> parent, QPointer<Document> document, QString label = {});

class TemplateDialog : public ChangeDialog {
    Q_OBJECT

public:
    TemplateDialog(QWidget* parent, Document& document, ChatTemplate original);

protected:
    Proposal propose() const override;
    bool holdsUnsavedText() const override { return m_editor->bytes() != m_original.text; }

private:
    QCoro::Task<> load();
    void save();

    ChatTemplate m_original;
    TextEditor* m_editor = new TextEditor(tr("Chat template"));
};

} // namespace ws
