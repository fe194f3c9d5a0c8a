#include "ui/pages/welcome/welcome_page.h"

#include "core/base/text.h"
#include "core/formats/open.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"

namespace ws {
namespace {

struct ErrandCard {
    Errand errand;
    const char* name; ///< for tests
    const char* title;
    const char* purpose;
    const char* firstStep;
};

constexpr std::array<ErrandCard, 4> errandCards{{
    {Errand::Cast, "startCast", "Cast a voice or LoRA",
     "A voice is what tuning changed: a LoRA, an output head or a delta. Casting merges it into a model.",
     "Open the model to change"},
    {Errand::Audit, "startAudit", "Audit",
     "Check that a checkpoint will load, and that quantizing has kept its vision tower.", "Open the checkpoint"},
    {Errand::Quantize, "startQuantize", "Convert and quantize",
     "Turn a training folder or a large GGUF into the best file that fits your machine.", "Open the large model"},
    {Errand::Compare, "startCompare", "Compare",
     "See how far a model is from its source, tensor by tensor and key by key.", "Open the first model"},
}};

} // namespace

WelcomePage::WelcomePage() {
    connect(m_local, &LocalModelsCard::pathRequested, this, &WelcomePage::pathRequested);
    m_recent->body->setSpacing(0);
    auto* column = new QWidget;
    column->setMaximumWidth(200 * fontMetrics().averageCharWidth());
    auto* grid = new QGridLayout(column);
    grid->setContentsMargins({});
    grid->setSpacing(12);
    grid->addWidget(makeDropArea(), 0, 0, 1, 2);
    grid->addLayout(makeErrands(), 1, 0, 1, 2);
    grid->addWidget(m_local, 2, 0);
    auto* side = new QVBoxLayout;
    side->addWidget(makeTryingCard());
    side->addWidget(m_recent);
    side->addStretch();
    grid->addLayout(side, 2, 1);
    grid->setRowStretch(2, 1);
    grid->setColumnStretch(0, 5);
    grid->setColumnStretch(1, 2);

    auto* centred = new QHBoxLayout(this);
    centred->setContentsMargins(16, 14, 16, 14);
    centred->addWidget(column);
}

QWidget* WelcomePage::makeDropArea() {
    auto* area = new QFrame;
    area->setObjectName("dropArea");
    auto* words = new QVBoxLayout;
    words->setSpacing(0);
    words->addWidget(plainLabel(tr("Drop a model here"), LabelStyle::Title));
    words->addWidget(wrappingLabel(tr("GGUF, safetensors, npy or a Hugging Face folder"), LabelStyle::Muted));
    auto* row = new QHBoxLayout(area);
    row->setContentsMargins(18, 12, 18, 12);
    row->addWidget(new IconView(icon("weightsmith"), 48));
    row->addSpacing(8);
    row->addLayout(words, 1);

    const auto add = [&](QPushButton* button, void (WelcomePage::*signal)()) {
        button->setAutoDefault(true);
        connect(button, &QPushButton::clicked, this, signal);
        row->addWidget(button);
        return button;
    };
    add(primaryButton(tr("Open file…")), &WelcomePage::openFileRequested);
    add(new QPushButton(tr("Open folder…")), &WelcomePage::openFolderRequested);
    add(new QPushButton(tr("Open address…")), &WelcomePage::openAddressRequested)
        ->setToolTip(tr("Browses a model on the Hugging Face Hub or a web server without downloading it"));
    return area;
}

QLayout* WelcomePage::makeErrands() {
    auto* row = new QHBoxLayout;
    for (const ErrandCard& each : errandCards) {
        auto* card = new Card(msg(each.title));
        QLabel* purpose = wrappingLabel(msg(each.purpose), LabelStyle::Muted);
        purpose->setAlignment(Qt::AlignTop);
        QPushButton* start = menuButton(
            msg(each.firstStep), [this, errand = each.errand](QMenu& menu) { Q_EMIT modelsWanted(errand, menu); });
        start->setObjectName(each.name);
        card->body->addWidget(purpose, 1);
        card->body->addWidget(start);
        row->addWidget(card, 1);
    }
    return row;
}

QWidget* WelcomePage::makeTryingCard() {
    auto* card = new Card(tr("Nothing to try it on?"));
    const auto add = [&](QPushButton* button, const char* name, const QString& text, void (WelcomePage::*signal)()) {
        button->setObjectName(name);
        button->setAutoDefault(true);
        connect(button, &QPushButton::clicked, this, signal);
        card->body->addWidget(button);
        card->body->addWidget(wrappingLabel(text, LabelStyle::Muted));
    };
    add(new QPushButton(tr("Try the samples")), "trySamples",
        tr("Small synthetic models and voices. They need no download, and they write only noise."),
        &WelcomePage::samplesRequested);
    add(m_fetch, "fetchRealModel",
        tr("SmolLM2-135M-Instruct, which writes real text. It is 260 MiB, from Hugging Face."),
        &WelcomePage::realModelRequested);
    return card;
}

void WelcomePage::showEvent(QShowEvent* /*event*/) {
    constexpr qsizetype mostShown = 4;
    qDeleteAll(m_recent->findChildren<QPushButton*>());
    const QStringList paths = settings::recentPaths().mid(0, mostShown);
    m_recent->setVisible(!paths.isEmpty());
    for (const QString& path : paths) {
        const int room = 32 * fontMetrics().averageCharWidth();
        const QString name = path.contains("/snapshots/") ? folderTitle(path) : fileNameOf(path);
        QPushButton* link =
            linkButton(withoutMnemonic(fontMetrics().elidedText(displayPath(name), Qt::ElideMiddle, room)));
        link->setAutoDefault(true);
        link->setToolTip(plainToolTip(displayPath(path)));
        connect(link, &QPushButton::clicked, this, [this, path] { Q_EMIT pathRequested(path); });
        m_recent->body->addWidget(link);
    }
}

} // namespace ws
