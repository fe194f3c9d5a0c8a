#pragma once

#include "core/edit/edit.h"
#include "ui/dialogs/plan_dialog.h"

namespace ws {

/// A PlanDialog whose plan is an Edit. One that changes nothing cannot be accepted.
class EditDialog : public PlanDialog {
    Q_OBJECT

public:
    const Edit& edit() const { return m_edit; }

    /// What the result's suggested file name becomes.
    virtual QString nameAfter(const QString& name) const { return name; }

protected:
    EditDialog(ModelPtr model, const QString& title, const QString& acceptText, const QString& exportText,
               QWidget* parent);

    const ModelPtr& model() const { return m_model; }

    /// Runs `work` in the background. `deliver` gets its value and calls showEdit(); a failure is shown instead.
    template <typename Work, typename Deliver>
    void replan(Work work, const Deliver& deliver) {
        startPlanning(std::move(work), [this, deliver](const auto& result) {
            if (result)
                deliver(*result);
            else
                showEdit({}, {result.error().message()}, {});
        });
    }

    /// `edit` has no result if there are errors.
    void showEdit(const Edit& edit, const QStringList& errors, const QString& summary,
                  const QStringList& warnings = {});

    /// A size in characters and lines, as far as the screen allows.
    void resizeTo(int characters, int lines);

private:
    ModelPtr m_model;
    Edit m_edit;
};

} // namespace ws
