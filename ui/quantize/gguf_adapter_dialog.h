#pragma once

#include "ui/editing/edit_dialog.h"
#include "ui/widgets/model_choice.h"

namespace ws {

/// Asks which model an adapter will run with, and shows what its GGUF for llama.cpp holds.
class GgufAdapterDialog : public EditDialog {
    Q_OBJECT

public:
    GgufAdapterDialog(const ModelPtr& adapter, const std::vector<ModelPtr>& bases, QWidget* parent);

protected:
    int roomForMessages(int wanted, int present) const override;

private:
    void preview();

    ModelChoice* m_base = new ModelChoice(tr("Base model"), "%1");
};

} // namespace ws
