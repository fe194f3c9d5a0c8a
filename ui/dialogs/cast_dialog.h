#pragma once

#include "ui/dialogs/cast_options_form.h"
#include "ui/dialogs/cast_rows_model.h"
#include "ui/document/background.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <QAbstractItemView>
#include <QDialog>
#include <QScrollArea>

namespace ws {

/// Shows the plan of a cast, and plans again after every change. It can only be accepted with a current plan that has
/// no errors and no open questions.
class CastDialog : public QDialog {
    Q_OBJECT

public:
    /// Results, beside QDialog::Rejected.
    enum Choice : uint8_t { CastAndExport = 1, AddToChanges };

    /// `plan` is the plan for `options`.
    CastDialog(std::shared_ptr<const CastInputs> inputs, CastOptions options, std::shared_ptr<const CastPlan> plan,
               QWidget* parent);

    const CastPlan& plan() const { return *m_plan; }

private:
    QWidget* makeTable();
    QLayout* makeErrorLine(const QAbstractItemView& table);
    QLayout* makeButtons();
    void replan();
    void showPlan(std::shared_ptr<const CastPlan> plan);
    void updateButtons();
    void makeRoom();
    void choose(Choice choice);

    std::shared_ptr<const CastInputs> m_inputs;
    CastOptions m_options;
    std::shared_ptr<const CastPlan> m_plan;
    bool m_isPlanning = false;
    bool m_isEditing = false;
    std::optional<Choice> m_waitingChoice; ///< made while a plan was on its way

    CastRowsModel* m_rows = new CastRowsModel(m_options, {m_inputs->target, m_inputs->voice.model}, this);
    CastOptionsForm* m_form = new CastOptionsForm(*m_inputs, m_options);
    QWidget* m_tableCard = nullptr;
    QScrollArea* m_messageArea = new QScrollArea;
    MessageList* m_messages = new MessageList;
    ElidedLabel* m_summary = new ElidedLabel;
    QPushButton* m_export = primaryButton(tr("Cast and &export…"));
    QPushButton* m_add = new QPushButton(tr("&Add to changes"));
    LatestRequest m_planning;
};

} // namespace ws
