#pragma once

#include "core/quality/calibration.h"
#include "ui/widgets/message_list.h"
#include "ui/widgets/stage_line.h"
#include "ui/widgets/text_choice.h"

namespace ws {

/// Makes an importance matrix for a model and saves it. It is accepted when there is one.
class CalibrateDialog : public QDialog {
    Q_OBJECT

public:
    CalibrateDialog(ModelPtr model, QWidget* parent);

    const std::shared_ptr<const ImportanceMatrix>& matrix() const { return m_matrix; }

    void done(int result) override;

private:
    QCoro::Task<> askAndStart();
    void showMessages(std::vector<Message> messages);

    ModelPtr m_model;
    QString m_path; ///< to suggest
    std::shared_ptr<const ImportanceMatrix> m_matrix;
    TextChoice* m_text = new TextChoice;
    StageLine* m_stage = new StageLine;
    MessageList* m_messages = new MessageList;
    QPushButton* m_chooseLlama = new QPushButton(tr("Ch&oose llama.cpp…"));
    QPushButton* m_start = primaryButton(tr("&Make it…"));
};

} // namespace ws
