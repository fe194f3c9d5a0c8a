#include "ui/shell/first_steps.h"

#include "core/io/user_folders.h"
#include "ui/shell/main_window.h"
#include "ui/shell/reference_menu.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>

namespace ws {
namespace {

/// It is small, chats, is under the Apache licence, and converts to GGUF.
constexpr auto realModelAddress = "hf://HuggingFaceTB/SmolLM2-135M-Instruct";

/// In the Hugging Face cache if that has all of it, or else where it is fetched to.
QString placeOfRealModel(const std::vector<stores::FoundModel>& local) {
    const auto isIt = [](const stores::FoundModel& found) {
        const auto has = [&](const char* file) { return QFileInfo::exists(found.path + file); };
        return "hf://" + found.name == realModelAddress && found.format && found.fault.isEmpty() &&
               has("/tokenizer.json") && has("/tokenizer_config.json");
    };
    const auto found = std::ranges::find_if(local, isIt);
    return found != local.end() ? found->path : stores::fetchedModelsFolder() + '/' + fileNameOf(realModelAddress);
}

Document* sampleNamed(const Workspace& workspace, const QString& name) {
    const auto isIt = [&](const Document* document) {
        return document->model().name == name && document->model().path.startsWith(dataFolder());
    };
    const auto found = std::ranges::find_if(workspace.documents(), isIt);
    return found == workspace.documents().end() ? nullptr : *found;
}

} // namespace

FirstSteps::FirstSteps(MainWindow& window, WelcomePage& welcome) : m_window(window), m_welcome(welcome) {
    setAccessibleName(tr("What to do next"));
    m_button->setObjectName("nextStep");
    m_button->setProperty("primary", true);
    connect(m_button, &QPushButton::clicked, this, [this] { m_next(); });
    addCloseButton();
    connect(&welcome, &WelcomePage::modelsWanted, this, &FirstSteps::fillModelMenu);
    connect(&welcome, &WelcomePage::samplesRequested, this, [this] { startOnSamples(Errand::Cast); });
    connect(&welcome, &WelcomePage::realModelRequested, this, [this] { fetchRealModel(); });
    connect(&window.workspace(), &Workspace::changed, this, &FirstSteps::followWorkspace);
    connect(&window.exports(), &ExportFlow::runningChanged, &welcome,
            [&welcome](bool isRunning) { welcome.setCanFetch(!isRunning); });
}

void FirstSteps::fillModelMenu(Errand errand, QMenu& menu) {
    menu.addAction(tr("A &file…"), this, [this, errand] { askAndStart(errand, false); });
    menu.addAction(tr("A f&older…"), this, [this, errand] { askAndStart(errand, true); });
    menu.addAction(tr("A &sample"), this, [this, errand] { startOnSamples(errand); });
    addLocalModels(menu, false, [this, errand](const QString& path) { start(errand, path); });
}

void FirstSteps::addLocalModels(QMenu& menu, bool ofAdapters, const std::function<void(const QString&)>& choose) {
    constexpr size_t mostListed = 15;
    menu.addSeparator();
    size_t listed = 0;
    for (const stores::FoundModel& found : m_welcome.localModels()) {
        if (found.isAdapter != ofAdapters || !found.fault.isEmpty())
            continue;
        if (++listed > mostListed) {
            menu.addAction(tr("The welcome page lists the others"))->setEnabled(false);
            break;
        }
        menu.addAction(withoutMnemonic(displayText(found.name.toStdString())), this,
                       [choose, path = found.path] { choose(path); });
    }
}

QCoro::Task<> FirstSteps::askAndStart(Errand errand, bool asFolder) {
    const QPointer self(this);
    auto asking = askOpenPaths(&m_window, asFolder ? tr("Open a model folder") : tr("Open a model"),
                               asFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    const QStringList paths = co_await asking;
    if (self && !paths.isEmpty())
        start(errand, paths.front());
}

QCoro::Task<> FirstSteps::start(Errand errand, QString path) {
    const QPointer self(this);
    auto opening = m_window.workspace().open({path});
    co_await opening;
    if (self && m_window.workspace().current())
        guideThrough(errand);
}

QCoro::Task<> FirstSteps::startOnSamples(Errand errand) {
    const QPointer self(this);
    auto opening = m_window.workspace().openSamples();
    co_await opening;
    if (self)
        guideThroughSamples(errand);
}

QCoro::Task<> FirstSteps::fetchRealModel() {
    const QPointer self(this);
    const QString path = placeOfRealModel(m_welcome.localModels());
    m_welcome.setCanFetch(false);
    auto fetching = m_window.exports().fetch(realModelAddress, path);
    const bool isThere = co_await fetching;
    if (!self)
        co_return;
    m_welcome.setCanFetch(!m_window.exports().isRunning());
    if (!isThere)
        co_return;
    auto opening = m_window.workspace().open({path});
    co_await opening;
    if (!self || !m_window.workspace().current())
        co_return;
    m_window.view().showOverview();
    guide(tr("This is a real model, as its training left it. Next: make a GGUF of it. Once that is exported, "
             "Try it runs it in your llama.cpp."),
          tr("Quantize…"), [this] { quantize(); });
}

void FirstSteps::guideThrough(Errand errand) {
    ModelView& view = m_window.view();
    view.showOverview();
    switch (errand) {
    case Errand::Cast:
        guide(tr("Next: drop a voice on this model. That can be a LoRA, a tuned output head, a delta, or a whole tuned "
                 "model. You see the plan before anything is written."),
              tr("Choose a voice…"), [this] { offerVoices(); });
        break;
    case Errand::Audit:
        view.showAudit();
        guide(tr("This is what the checkpoint shows by itself. Next: choose the model that it was made from, to see "
                 "whether anything was lost."),
              tr("Choose its source…"), [this] { offerReferences(); });
        break;
    case Errand::Quantize:
        guide(tr("Next: choose a type, or the size that the result may have. You see the plan before anything is "
                 "written."),
              tr("Quantize…"), [this] { quantize(); });
        break;
    case Errand::Compare:
        view.showComparison();
        guide(tr("Next: choose the model to compare this one with, such as the one that it was made from."),
              tr("Choose the other…"), [this] { offerReferences(); });
        break;
    }
}

void FirstSteps::guideThroughSamples(Errand errand) {
    Workspace& workspace = m_window.workspace();
    const bool isOfTowers = errand == Errand::Audit || errand == Errand::Compare;
    Document* shown = sampleNamed(workspace, isOfTowers ? "synthetic-vision-int8-damaged" : "synthetic-llama-Q4_K_M");
    const QPointer other = sampleNamed(workspace, isOfTowers ? "synthetic-vision" : "synthetic-noir");
    if (!shown || !other)
        return;
    workspace.setCurrent(shown);
    m_window.view().showOverview();
    if (isOfTowers)
        shown->reference().follow(*other);
    const QString noise = tr("The samples are made of noise, so whatever they write is nonsense.");
    switch (errand) {
    case Errand::Cast:
        guide(noise + ' ' +
                  tr("The voice synthetic-noir is a tuned output head for this model. Next: drag it from the sidebar "
                     "onto the model."),
              tr("Cast it…"), [this, other] {
                  if (other)
                      m_window.cast({.target = m_document, .voice = other->snapshot()->model});
              });
        break;
    case Errand::Audit:
        m_window.view().showAudit();
        guide(tr("Quantizing has damaged this sample’s vision tower, as the audit against its source shows. Next: "
                 "scroll down to the findings, and press Restore to repair it."));
        break;
    case Errand::Quantize:
        guide(noise + ' ' +
                  tr("This one is in Q4_K_M already. Next: choose a smaller preset, such as Q3_K_M, and tick Yes to "
                     "quantize it again."),
              tr("Quantize…"), [this] { quantize(); });
        break;
    case Errand::Compare:
        m_window.view().showComparison();
        guide(tr("This is a quantized sample beside its source. Next: click a cell of the grid to see that tensor’s "
                 "error."));
        break;
    }
}

void FirstSteps::guide(const QString& text, const QString& button, std::function<void()> next) {
    m_document = m_window.workspace().current();
    m_next = std::move(next);
    m_button->setText(button);
    m_button->setVisible(!button.isEmpty());
    present(Message::Kind::Note, text);
}

QMenu& FirstSteps::menuUnderButton() {
    auto* menu = new QMenu(this);
    connect(menu, &QMenu::aboutToHide, menu, &QObject::deleteLater);
    // Once the caller has filled it.
    QMetaObject::invokeMethod(
        menu, [this, menu] { menu->popup(m_button->mapToGlobal(m_button->rect().bottomLeft())); },
        Qt::QueuedConnection);
    return *menu;
}

void FirstSteps::offerVoices() {
    QMenu& menu = menuUnderButton();
    menu.addAction(tr("A &file…"), this, [this] { m_window.askAndCast({.target = m_document}); });
    menu.addAction(tr("A f&older…"), this, [this] { m_window.askAndCast({.target = m_document}, true); });
    addLocalModels(menu, true,
                   [this](const QString& path) { m_window.cast({.target = m_document, .voicePath = path}); });
}

void FirstSteps::offerReferences() {
    QMenu& menu = menuUnderButton();
    fillReferenceMenu(menu, m_window, m_window.workspace(), [this] { hide(); });
    addLocalModels(menu, false, [this](const QString& path) {
        m_window.workspace().chooseReference(m_document, path);
        hide();
    });
}

void FirstSteps::quantize() {
    // The menus enable their commands a moment after a model has opened.
    QMetaObject::invokeMethod(m_window.findChild<QAction*>("quantize"), &QAction::trigger, Qt::QueuedConnection);
}

// The step has been taken, or the user has gone on to something else.
void FirstSteps::followWorkspace() {
    if (!m_document || m_document != m_window.workspace().current() || m_document->hasUnsavedChanges())
        hide();
}

} // namespace ws
