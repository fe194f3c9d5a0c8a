#pragma once

#include "core/edit/pack/pack.h"
#include "ui/widgets/controls.h"

#include <QRadioButton>

namespace ws {

/// The first question about a model in safetensors: which program the result is for.
class PurposeForm : public QWidget {
    Q_OBJECT

public:
    explicit PurposeForm(const Model& model);

    void setFormat(Format format);

    /// Those that the program beside llama.cpp takes.
    const std::vector<Type>& schemes() const { return m_schemes; }

Q_SIGNALS:
    void chosen(ws::Format format);

private:
    QRadioButton* m_forLlama = new QRadioButton(tr("llama.&cpp"));
    QRadioButton* m_forOthers = new QRadioButton;
    std::vector<Type> m_schemes;
};

} // namespace ws
