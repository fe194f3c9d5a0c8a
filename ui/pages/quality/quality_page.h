#pragma once

#include "ui/document/document.h"
#include "ui/pages/quality/quality_report.h"
#include "ui/pages/quality/quality_results.h"
#include "ui/widgets/message_list.h"
#include "ui/widgets/stage_line.h"
#include "ui/widgets/text_choice.h"

#include <QComboBox>
#include <QStackedWidget>

namespace ws {

/// What a model has lost against its reference, by running both. A measurement starts only on request, and goes on
/// while other pages and documents are shown.
class QualityPage : public QWidget {
    Q_OBJECT

public:
    QualityPage();

    void setDocument(Document* document);

    /// Unless there is a result already, or something is running.
    void measureIfNew();

Q_SIGNALS:
    void referencesWanted(QMenu& menu);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Sides {
        Contender model;
        Contender reference; ///< has no model if there is none
    };

    QLayout* makeHeader();
    QWidget* makeInvitation();
    Sides sides() const;
    QString whyNotMeasurable() const;
    QualityRequest request() const;
    void measure();
    void measurePresets();
    void finish(const Result<void>& outcome);
    void refresh();

    /// For the thread that measures: hands each result to this page, if it is still there.
    std::function<void(QualityPtr)> deliveryFor(const ModelKey& model, const ModelKey& reference);

    QPointer<Document> m_document;
    QualityResults m_results;
    QualityPtr m_shown;
    QString m_failure;

    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    QPushButton* m_reference = nullptr;
    TextChoice* m_text = new TextChoice;
    QComboBox* m_tokens = new QComboBox;
    QPushButton* m_measure = primaryButton(tr("Measure"));
    StageLine* m_stage = new StageLine;
    MessageList* m_messages = new MessageList;
    QPushButton* m_chooseLlama = linkButton(tr("Choose llama.cpp…"));
    QStackedWidget* m_stack = new QStackedWidget;
    QLabel* m_invitation = nullptr;
    QualityReport* m_report = new QualityReport;
};

} // namespace ws
