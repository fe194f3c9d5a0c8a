#pragma once

#include "ui/pages/welcome/welcome_page.h"
#include "ui/widgets/banner.h"

#include <QPointer>

namespace ws {

class Document;
class MainWindow;

/// Leads from the welcome page into an errand: it opens the model, and then says what to do next.
class FirstSteps : public Banner {
    Q_OBJECT

public:
    FirstSteps(MainWindow& window, WelcomePage& welcome);

    QCoro::Task<> startOnSamples(Errand errand);

private:
    /// Downloads a small real model, unless it is on this computer, and opens it.
    QCoro::Task<> fetchRealModel();
    void fillModelMenu(Errand errand, QMenu& menu);
    void addLocalModels(QMenu& menu, bool ofAdapters, const std::function<void(const QString& path)>& choose);
    QCoro::Task<> askAndStart(Errand errand, bool asFolder);
    QCoro::Task<> start(Errand errand, QString path);
    void guideThrough(Errand errand);
    void guideThroughSamples(Errand errand);

    /// Says `text` about the current document, until that changes. Without a `button` there is only the text.
    void guide(const QString& text, const QString& button = {}, std::function<void()> next = {});
    QMenu& menuUnderButton();
    void offerVoices();
    void offerReferences();
    void quantize();
    void followWorkspace();

    MainWindow& m_window;
    WelcomePage& m_welcome;
    QPushButton* m_button = addButton({});
    std::function<void()> m_next;
    QPointer<Document> m_document;
};

} // namespace ws
