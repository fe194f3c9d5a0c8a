#include "ui/shell/menus.h"

#include "core/edit/encode/output_type.h"
#include "core/edit/keys/chat_templates.h"
#include "core/voices/library.h"
#include "ui/document/settings.h"
#include "ui/history/history_dialog.h"
#include "ui/pages/editors/template_dialog.h"
#include "ui/shell/projector_menu.h"
#include "ui/shell/reference_menu.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/type_menu.h"

#include <QActionGroup>
#include <QDesktopServices>
#include <QMenuBar>
#include <QMessageBox>
#include <QShortcut>
#include <QToolBar>

#include <numeric>

namespace ws {

Menus::Menus(MainWindow& window) : QObject(&window), m_window(window), m_workspace(window.workspace()) {
    addFileMenu();
    addEditMenu();
    addModelMenu();
    addVoicesMenu();
    addViewMenu();
    addHelpMenu();
    addToolBar();
    addContextMenus();
    connect(&m_workspace, &Workspace::changed, this, &Menus::updateActions, Qt::QueuedConnection);
    connect(&window.exports(), &ExportFlow::runningChanged, this, &Menus::updateActions);
    connect(&tensors(), &TensorsPage::selectionChanged, this, &Menus::updateActions);
    connect(&window.libraryList(), &QListWidget::itemSelectionChanged, this, &Menus::updateActions);
    connect(&window.library(), &LibraryWatch::changed, this, &Menus::updateActions);
    updateActions();
}

QAction* Menus::add(QMenu* menu, const char* name, const QString& text, const QKeySequence& shortcut,
                    const std::function<void()>& run, const Condition& isEnabled) {
    auto* created = new QAction(text, this);
    created->setObjectName(name);
    created->setShortcut(shortcut);
    created->setIconVisibleInMenu(false);
    connect(created, &QAction::triggered, this, [run, isEnabled] {
        if (!isEnabled || isEnabled())
            run();
    });
    menu->addAction(created);
    if (isEnabled)
        m_conditions.emplace_back(created, isEnabled);
    return created;
}

void Menus::addSubmenu(QMenu* menu, const char* name, const QString& text, const Condition& isEnabled,
                       const std::function<void(QMenu&)>& fill) {
    auto* submenu = new QMenu(&m_window);
    connect(submenu, &QMenu::aboutToShow, this, [submenu, fill] {
        submenu->clear();
        fill(*submenu);
    });
    add(menu, name, text, {}, [] {}, isEnabled)->setMenu(submenu);
}

QAction* Menus::action(const char* name) const {
    return findChild<QAction*>(name);
}

void Menus::updateActions() {
    for (const auto& [command, isEnabled] : m_conditions)
        command->setEnabled(isEnabled());
    const auto nameStep = [this](const char* name, const QString& verb, const QString& step) {
        action(name)->setText(
            (verb + ' ' + withoutMnemonic(m_window.fontMetrics().elidedText(step, Qt::ElideRight, 240))).trimmed());
        action(name)->setToolTip(plainToolTip(QString(verb).remove('&') + ' ' + step));
    };
    nameStep("undo", tr("&Undo"), current() ? current()->undoStack().undoText() : QString());
    nameStep("redo", tr("&Redo"),
             !current()                     ? QString()
             : current()->hasChangesAside() ? tr("the exported changes")
                                            : current()->undoStack().redoText());
}

void Menus::addFileMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&File"));
    add(menu, "open", tr("&Open…"), QKeySequence::Open, [this] { m_window.askAndOpen(false); });
    add(menu, "openFolder", tr("Open &folder…"), tr("Ctrl+Shift+O"), [this] { m_window.askAndOpen(true); });
    add(menu, "openAddress", tr("Open &address…"), tr("Ctrl+L"), [this] { m_window.askAndOpenAddress(); });
    QMenu* recent = menu->addMenu(tr("Open &recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { fillRecent(*recent); });
    add(menu, "samples", tr("Try the &samples"), {}, [this] { m_window.firstSteps().startOnSamples(Errand::Cast); });
    add(
        menu, "welcome", tr("&Welcome page"), tr("Alt+Home"), [this] { m_workspace.setCurrent(nullptr); },
        m_hasDocument)
        ->setToolTip(tr("The welcome page, with the models on this computer"));
    menu->addSeparator();

    ExportFlow& exports = m_window.exports();
    const Condition canExport = [this, &exports] { return current() && !exports.isRunning(); };
    add(
        menu, "export", tr("&Export…"), tr("Ctrl+E"), [this, &exports] { exports.start(current(), {}); }, canExport)
        ->setShortcuts({tr("Ctrl+E"), QKeySequence::Save});
    add(
        menu, "exportAsGguf", tr("Export as &GGUF…"), tr("Ctrl+G"),
        [this, &exports] {
            if (current()->model().format == Format::Gguf)
                exports.start(current(), {});
            else
                m_quantize->startConversion();
        },
        canExport);
    add(
        menu, "exportWithOptions", tr("Export a selection, a &branch or another type…"), tr("Ctrl+Shift+E"),
        [this, &exports] { exports.startWithOptions(current(), tensors().selectedNames()); }, canExport);
    add(
        menu, "stopExport", tr("Ca&ncel the export"), {}, [&exports] { exports.cancel(); },
        [&exports] { return exports.isRunning(); });
    QAction* verify = add(menu, "verifyExports", tr("&Verify every tensor of an export"), {},
                          [this] { settings::setVerifiesExports(action("verifyExports")->isChecked()); });
    verify->setCheckable(true);
    verify->setChecked(settings::verifiesExports());
    menu->addSeparator();
    add(menu, "close", tr("&Close"), tr("Ctrl+W"), [this] { m_window.closeDocument(current()); }, m_hasDocument);
    add(menu, "quit", tr("&Quit"), tr("Ctrl+Q"), [this] { m_window.close(); });
}

void Menus::fillRecent(QMenu& menu) {
    menu.clear();
    const QStringList paths = settings::recentPaths();
    for (const QString& path : paths)
        menu.addAction(withoutMnemonic(displayPath(path)), this, [this, path] { m_workspace.open({path}); });
    menu.addSeparator();
    menu.addAction(tr("&Clear the list"), this, &settings::clearRecentPaths)->setEnabled(!paths.isEmpty());
}

void Menus::addEditMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Edit"));
    add(
        menu, "undo", tr("&Undo"), QKeySequence::Undo, [this] { current()->undoStack().undo(); },
        [this] { return current() && current()->undoStack().canUndo(); });
    add(
        menu, "redo", tr("&Redo"), {}, [this] { current()->redo(); },
        [this] { return current() && current()->undoStack().canRedo(); })
        ->setShortcuts({tr("Ctrl+Shift+Z"), tr("Ctrl+Y")});
    add(
        menu, "listChanges", tr("&List the pending changes"), tr("Ctrl+Shift+L"),
        [this] { m_window.pendingChanges().showList(); },
        [this] { return current() && current()->undoStack().count() > 0; });
    menu->addSeparator();
    add(menu, "find", tr("&Filter"), QKeySequence::Find, [this] { m_window.view().focusFilter(); }, m_hasDocument);
    menu->addSeparator();
    addTensorEdits(menu);
    menu->addSeparator();
    add(
        menu, "editTemplate", tr("&Chat template…"), {}, [this] { editChatTemplate(&m_window, current()); },
        [this] { return current() && canHoldChatTemplate(current()->model()); });
}

void Menus::addTensorEdits(QMenu* menu) {
    const auto names = [this] { return tensors().selectedNames(); };
    // The other pages have these keys for their own rows.
    const auto onlyInTable = [](QAction* command) { command->setShortcutContext(Qt::WidgetShortcut); };
    onlyInTable(add(
        menu, "rename", tr("Re&name the selection…"), {Qt::Key_F2},
        [this, names] { m_edits->rename(names(), names().size() != 1); }, m_hasSelection));
    add(
        menu, "renameByPattern", tr("Rename by &pattern…"), tr("Ctrl+H"),
        [this, names] { m_edits->rename(names(), true); }, m_hasDocument);
    addSubmenu(menu, "changeType", tr("Change the selection’s &type to"), m_hasSelection, [this, names](QMenu& types) {
        const std::vector<std::string> chosen = names();
        const NameIndex positions = indexByName(current()->model().tensors);
        uint64_t commonLength = 0;
        for (const std::string& name : chosen)
            commonLength =
                std::gcd(commonLength, rowLength(current()->model().tensors[positions.find(name)->second]->data.shape));
        fillTypeMenu(types, writableTypes(current()->model().format), commonLength,
                     [this, chosen](Type type) { m_edits->changeType(chosen, type); });
    });
    onlyInTable(add(
        menu, "removeTensors", tr("Remo&ve the selection"), QKeySequence::Delete,
        [this, names] { m_edits->remove(names()); }, m_hasSelection));
    addSubmenu(menu, "addTensors", tr("&Add tensors from"), m_hasDocument, [this](QMenu& sources) {
        fillOthers(sources, false, [this](Document& other) { m_edits->addFrom(other.snapshot()->model); });
        sources.addSeparator();
        sources.addAction(tr("A &file…"), this, [this] { m_edits->askAndAdd(false); });
        sources.addAction(tr("A f&older…"), this, [this] { m_edits->askAndAdd(true); });
    });
}

void Menus::addModelMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Model"));
    const auto addOthers = [this, menu](const char* name, const QString& text, bool modelsOnly,
                                        const Condition& isEnabled, const std::function<void(Document&)>& run) {
        addSubmenu(menu, name, text, isEnabled, [=, this](QMenu& others) { fillOthers(others, modelsOnly, run); });
    };
    add(
        menu, "cast", tr("&Cast a voice…"), tr("Ctrl+K"), [this] { m_window.askAndCast({.target = current()}); },
        m_hasDocument);
    addOthers("castFrom", tr("Cast &from"), false, m_hasDocument,
              [this](Document& voice) { m_window.cast({.target = current(), .voice = voice.snapshot()->model}); });
    addOthers("castOnto", tr("Cast &onto"), true, m_hasDocument,
              [this](Document& target) { m_window.cast({.target = &target, .voice = current()->snapshot()->model}); });
    menu->addSeparator();

    addOthers("castSelection", tr("Cast the &selection onto"), true, m_hasSelection, [this](Document& target) {
        m_window.cast({.target = &target, .voice = current()->snapshot()->model, .tensors = tensors().selectedNames()});
    });
    add(
        menu, "castOntoTensor", tr("Cast a vo&ice onto the selected tensor…"), {},
        [this] { m_window.askAndCast({.target = current(), .aim = tensors().selectedNames().front()}); },
        [this] { return m_hasSelection() && tensors().selectedNames().size() == 1; });
    menu->addSeparator();

    add(menu, "quantize", tr("&Quantize…"), tr("Ctrl+U"), [this] { m_quantize->start(); }, m_hasDocument);
    add(
        menu, "split", tr("S&plit into shards…"), {}, [this] { m_edits->split(); },
        [this] { return current() && current()->model().format != Format::Npy; });
    add(
        menu, "merge", tr("Mer&ge the shards"), {}, [this] { m_edits->merge(); },
        [this] {
            // A pipeline has a file for each component anyway.
            return current() && std::ranges::adjacent_find(current()->model().shards, {}, &Shard::component) !=
                                    current()->model().shards.end();
        });
    menu->addSeparator();
    addSubmenu(menu, "compareWith", tr("Co&mpare with"), m_hasDocument, [this](QMenu& references) {
        fillReferenceMenu(references, m_window, m_workspace, [this] { m_window.view().showComparison(); });
    });
    for (const auto& [name, whose] :
         {std::pair{"projector", Document::Side::Model}, {"referenceProjector", Document::Side::Reference}}) {
        addSubmenu(
            menu, name, projectorMenuTitle(whose),
            [this, side = whose] { return current() && current()->takesProjector(side); },
            [this, side = whose](QMenu& files) { fillProjectorMenu(files, m_window, m_workspace, side); });
    }
    // The reference can change without the document.
    connect(menu, &QMenu::aboutToShow, this, &Menus::updateActions);
    TrialFlow& trial = m_window.exports().trial();
    add(
        menu, "tryExport", tr("Tr&y the last export…"), tr("Ctrl+T"), [&trial] { trial.start(); },
        [&trial] { return trial.isOffered(); });
    menu->addSeparator();
    add(
        menu, "reload", tr("&Reload from disk"), QKeySequence::Refresh, [this] { m_window.reloadDocument(current()); },
        m_hasDocument);
}

void Menus::addVoicesMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("V&oices"));
    VoiceFlows& flows = m_window.voices();
    const Condition canWrite = [this] { return !m_window.exports().isRunning(); };
    add(
        menu, "extract", tr("E&xtract a voice…"), tr("Ctrl+Shift+X"),
        [this, &flows] {
            flows.extract(tensors().isVisible() ? tensors().selectedNames() : std::vector<std::string>());
        },
        [this, canWrite] { return current() && canWrite(); });
    add(menu, "addVoice", tr("&Add to the library…"), {}, [&flows] { flows.askAndAdd(); }, canWrite);
    menu->addSeparator();

    LibraryList& list = m_window.libraryList();
    const Condition hasVoice = [&list] { return list.currentVoice() != nullptr; };
    const Condition isUsable = [&list] { return list.currentVoice() && list.currentVoice()->voice; };
    QAction* cast = add(
        menu, "castVoice", tr("&Cast the voice onto this model…"), {},
        [this, &list] { m_window.cast({.target = current(), .voicePath = list.currentVoice()->path}); },
        [this, isUsable] { return isUsable() && m_window.library().target(); });
    QAction* open = add(
        menu, "openVoice", tr("&Open the voice"), {}, [this, &list] { m_workspace.open({list.currentVoice()->path}); },
        isUsable);
    // Not on activation, which some desktops signal for a single click.
    const auto use = [cast, open] { (cast->isEnabled() ? cast : open)->trigger(); };
    connect(&list, &QListWidget::doubleClicked, this, use);
    new QShortcut({Qt::Key_Return}, &list, use, Qt::WidgetShortcut);
    add(
        menu, "renameVoice", tr("Re&name the voice…"), {Qt::Key_F2},
        [&flows, &list] { flows.rename(*list.currentVoice()); }, hasVoice)
        ->setShortcutContext(Qt::WidgetShortcut);
    add(
        menu, "removeVoice", tr("Move the voice to the &trash…"), QKeySequence::Delete,
        [&flows, &list] { flows.moveToTrash(*list.currentVoice()); }, hasVoice)
        ->setShortcutContext(Qt::WidgetShortcut);
    menu->addSeparator();
    add(menu, "showVoice", tr("Show in &folder"), {}, [&list] {
        const QFileInfo entry(list.currentVoice() ? list.currentVoice()->entry : QString());
        QDesktopServices::openUrl(QUrl::fromLocalFile(entry.isDir() ? entry.filePath() : library::folder()));
    });
}

void Menus::fillOthers(QMenu& menu, bool modelsOnly, const std::function<void(Document&)>& run) {
    for (Document* document : m_workspace.documents()) {
        if (document != current() && !(modelsOnly && document->snapshot()->isVoice))
            menu.addAction(withoutMnemonic(document->hasUnsavedChanges()
                                               ? tr("%1 with pending changes").arg(document->title())
                                               : document->title()),
                           document, [document, run] { run(*document); });
    }
    if (menu.isEmpty())
        menu.addAction(modelsOnly ? tr("No other model is open") : tr("Nothing else is open"))->setEnabled(false);
}

void Menus::addViewMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&View"));
    ModelView& view = m_window.view();
    for (int page = 0; page < view.count(); ++page)
        add(
            menu, "page", tr("&%1  %2").arg(page + 1).arg(view.tabText(page)), tr("Ctrl+%1").arg(page + 1),
            [&view, page] { view.setCurrentIndex(page); }, m_hasDocument);
    menu->addSeparator();
    add(menu, "history", tr("&History"), tr("Ctrl+Shift+H"), [this] { showHistory(m_window, m_workspace); });
    menu->addSeparator();

    auto* themes = new QActionGroup(this);
    using Theme = std::pair<ThemeChoice, QString>;
    for (const auto& [choice, text] : {Theme{ThemeChoice::System, tr("&System colours")},
                                       {ThemeChoice::Light, tr("&Light")},
                                       {ThemeChoice::Dark, tr("&Dark")}}) {
        QAction* item = add(menu, "theme", text, {}, [choice] {
            settings::setTheme(choice);
            applyTheme(choice);
        });
        themes->addAction(item)->setCheckable(true);
        item->setChecked(choice == settings::theme());
    }
}

void Menus::addHelpMenu() {
    QMenu* menu = m_window.menuBar()->addMenu(tr("&Help"));
    // Where an installation keeps it, and where the source tree does.
    for (const char* place : {"../share/doc/weightsmith/README.md", "../../../README.md"}) {
        if (const QFileInfo manual(QDir(QCoreApplication::applicationDirPath()), place); manual.exists()) {
            add(menu, "manual", tr("&Manual"), QKeySequence::HelpContents,
                [manual] { QDesktopServices::openUrl(QUrl::fromLocalFile(manual.canonicalFilePath())); });
            break;
        }
    }
    add(menu, "about", tr("&About Weightsmith"), {}, [this] {
        auto* box = new QMessageBox(QMessageBox::NoIcon, tr("About Weightsmith"),
                                    tr("<h3>Weightsmith %1</h3>"
                                       "<p>Inspect, convert, quantize, compare and audit models.</p>"
                                       "<p>A <b>voice</b> is what tuning changed: a LoRA, an output head or a delta. "
                                       "Drop one on an open model to cast it. Nothing is written until you export.</p>"
                                       "<p>Free software under the GNU GPL, version 3 or later.</p>")
                                        .arg(WEIGHTSMITH_VERSION),
                                    QMessageBox::Close, &m_window);
        box->setIconPixmap(icon("weightsmith").pixmap(QSize(64, 64), box->devicePixelRatio()));
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    });
}

void Menus::addToolBar() {
    QToolBar* bar = m_window.addToolBar(tr("Commands"));
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    bar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    bar->setIconSize({18, 18});
    const auto addButton = [&](const char* name, const char* picture) {
        action(name)->setIcon(icon(picture));
        action(name)->setIconText(action(name)->iconText().remove("…"));
        bar->addAction(action(name));
    };
    addButton("welcome", "home");
    action("welcome")->setIconText(tr("Welcome"));
    addButton("open", "file");
    addButton("openFolder", "folder");
    bar->addSeparator();
    addButton("undo", "undo");
    addButton("redo", "redo");
    bar->addSeparator();
    addButton("cast", "voice");
    addButton("quantize", "quantize");

    auto* gap = new QWidget;
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    bar->addWidget(gap);
    QAction* command = action("export");
    QPushButton* button = primaryButton(tr("Export…"));
    connect(button, &QPushButton::clicked, command, &QAction::trigger);
    connect(command, &QAction::enabledChanged, button, &QWidget::setEnabled);
    bar->addWidget(button);
}

void Menus::addContextMenus() {
    const auto actions = [this](std::string_view names) {
        QList<QAction*> list;
        for (const std::string_view name : split(names, ' ')) {
            list << (name == "|" ? new QAction(this) : action(std::string(name).c_str()));
            list.back()->setSeparator(name == "|");
        }
        return list;
    };
    tensors().table().addActions(
        actions("| rename changeType removeTensors | castSelection castOntoTensor extract exportWithOptions"));
    m_window.sidebar().addActions(
        actions("castFrom castOnto compareWith quantize extract export exportAsGguf | reload close"));
    m_window.libraryList().addActions(actions("castVoice openVoice | renameVoice removeVoice | showVoice addVoice"));
}

} // namespace ws
