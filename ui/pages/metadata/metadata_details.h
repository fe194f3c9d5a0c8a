#pragma once

#include "ui/pages/editors/text_editor.h"
#include "ui/pages/metadata/metadata_models.h"
#include "ui/widgets/controls.h"

#include <QTableView>

class QLabel;

namespace ws {

/// The selected key in full, and a button for each thing that can be done to it.
class KeyDetails : public QWidget {
    Q_OBJECT

public:
    KeyDetails();

    /// The button shows while the action is enabled.
    void addButton(QAction* action);

    /// `row` may be null. `note` says what limits its editing.
    void present(const KeyRow* row, const QString& note);

    QTableView& items() const { return *m_array; }

private:
    ItemsModel* m_items = new ItemsModel(this);
    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    ElidedLabel* m_caption = new ElidedLabel;
    ElidedLabel* m_change = new ElidedLabel(Ink::Accent);
    QLabel* m_note;
    QHBoxLayout* m_buttons = new QHBoxLayout;
    TextEditor* m_text = new TextEditor(tr("The selected value"));
    QTableView* m_array = new QTableView;
};

} // namespace ws
