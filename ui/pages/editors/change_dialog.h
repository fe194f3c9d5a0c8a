#pragma once

#include "ui/widgets/button_box.h"
#include "ui/widgets/edit_prompt.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>

class QLabel;

namespace ws {

/// A form that makes one pending change. It checks what is typed as it is typed, stays open if the change is refused,
/// and deletes itself when it closes.
class ChangeDialog : public QDialog {
    Q_OBJECT

public:
    /// Shows the dialog over its window.
    void start();

    void accept() override { apply(); }
    void reject() override;

protected:
    struct Proposal {
        Change change; ///< null while the form is not filled in
        QString remark;
        bool isDoubtful = false; ///< the remark is a warning
    };

    ChangeDialog(QWidget* parent, Document& document, const QString& title);

    /// Throws an Error that says what is wrong with the form.
    virtual Proposal propose() const = 0;

    /// Whether closing would lose more typing than is quickly done again.
    virtual bool holdsUnsavedText() const { return false; }

    /// Call whenever a field changes.
    void review();

    /// As it was when the dialog opened.
    const Model& model() const { return *m_model; }
    QFormLayout& form() const { return *m_form; }

private:
    QCoro::Task<> apply();
    QCoro::Task<> askToDiscard();

    QPointer<Document> m_document;
    ModelPtr m_model;
    QFormLayout* m_form = new QFormLayout;
    QLabel* m_remark;
    QPushButton* m_apply;
    QDialogButtonBox* m_buttons = new ButtonBox(QDialogButtonBox::Cancel);
    bool m_isApplying = false;
};

} // namespace ws
