#pragma once

#include "core/edit/cast/cast.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QRadioButton>
#include <QWidget>

class QComboBox;
class QLabel;

namespace ws {

/// The controls of the cast dialog that apply to every row.
class CastOptionsForm : public QWidget {
    Q_OBJECT

public:
    /// The inputs and options outlive the form, which edits the options in place.
    CastOptionsForm(const CastInputs& inputs, CastOptions& options);

    /// Shows the controls that this plan has a use for.
    void follow(const CastPlan& plan);

Q_SIGNALS:
    void optionsEdited();

    /// A prefix has a field and may have a list, which must agree.
    void prefixEdited();

private:
    void addBranch(const CastInputs& inputs);
    QComboBox* prefixChoice(std::string& prefix);
    void addOnlyType(const Model& target);
    void addStrength(const Voice& voice);
    void addType(Format format);
    void addTiedHead();
    void addTokenizer();
    void addMisses();
    void addWhatToTake();

    CastOptions& m_options;
    QFormLayout* m_form = new QFormLayout(this);
    QWidget* m_tiedHead = new QWidget;
    QWidget* m_misses = new QWidget;
    QRadioButton* m_speak = new QRadioButton;
    QRadioButton* m_share = new QRadioButton;
    QLabel* m_whyNoSpeak;
    QCheckBox* m_tokenizer = new QCheckBox;
    const Voice& m_voice;
};

} // namespace ws
