#pragma once

#include "ui/cast/cast_headline.h"
#include "ui/cast/cast_options_form.h"
#include "ui/cast/cast_rows_model.h"
#include "ui/cast/cast_views.h"
#include "ui/dialogs/plan_dialog.h"

#include <QAbstractItemView>

namespace ws {

/// Shows the plan of a cast, a row for each tensor, with the options that change it.
class CastDialog : public PlanDialog {
    Q_OBJECT

public:
    /// `shown` has the plan for `options`.
    CastDialog(std::shared_ptr<const CastInputs> inputs, SnapshotPtr target, CastOptions options,
               const ShownCastPtr& shown, QWidget* parent);

    const CastPlan& plan() const { return m_shown->plan; }

protected:
    int roomForMessages(int wanted, int present) const override;

private:
    QWidget* makeTable(const CastPlan& firstPlan);
    void showSurvival(QTreeView& table) const;
    QLayout* makeErrorLine(const QAbstractItemView& table);
    void replan();
    void showPlan(const ShownCastPtr& shown);
    Review review() const;
    int spareLines() const;
    void makeRoom();

    std::shared_ptr<const CastInputs> m_inputs;
    SnapshotPtr m_target;
    CastOptions m_options;
    ShownCastPtr m_shown;

    bool m_isEditing = false;

    CastRowsModel* m_rows = new CastRowsModel(m_options, *m_inputs, this);
    CastOptionsForm* m_form = new CastOptionsForm(*m_inputs, m_options);
    CastHeadline* m_headline = new CastHeadline({m_inputs->voice.model, m_inputs->target});
    CastViews* m_views = nullptr;
    QWidget* m_tableCard = nullptr;
};

} // namespace ws
