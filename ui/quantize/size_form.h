#pragma once

#include "core/fit/fit_size.h"
#include "ui/widgets/controls.h"

namespace ws {

/// A size to fit, as it was typed, and the types to choose among.
struct SizeGoal {
    QString size;
    std::vector<Type> types; ///< none for the usual ones
};

class SizeForm : public QWidget {
    Q_OBJECT

public:
    SizeForm();

    SizeGoal goal() const { return {m_size->text(), m_types}; }
    void setGoal(const SizeGoal& goal);

    /// This does not count as an edit.
    void setSize(uint64_t bytes);

Q_SIGNALS:
    void edited();

private:
    void fillTypeMenu(QMenu& menu);
    void setTypes(std::vector<Type> types);

    QLineEdit* m_size = textField(tr("The most that the output may take"), tr("90 MB, 4.5 GiB or 4.2 bpw"));
    QPushButton* m_typeButton;
    std::vector<Type> m_types;
};

} // namespace ws
