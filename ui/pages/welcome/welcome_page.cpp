#include "ui/pages/welcome/welcome_page.h"

#include "core/base/text.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

namespace ws {

WelcomePage::WelcomePage() {
    auto* column = new QWidget;
    column->setMaximumWidth(720);
    auto* rows = new QVBoxLayout(column);
    rows->setSpacing(16);
    rows->addStretch(1);
    rows->addWidget(makeDropArea(), 4);
    rows->addWidget(m_recent);
    rows->addStretch(1);

    auto* recentRows = new QGridLayout(m_recent);
    recentRows->setVerticalSpacing(0);
    recentRows->setColumnStretch(1, 1);

    auto* centred = new QHBoxLayout(this);
    centred->addStretch(1);
    centred->addWidget(column, 10);
    centred->addStretch(1);
}

QWidget* WelcomePage::makeDropArea() {
    auto* area = new QFrame;
    area->setObjectName("dropArea");
    area->setMaximumHeight(420);
    QPushButton* file = primaryButton(tr("Open file…"));
    auto* folder = new QPushButton(tr("Open folder…"));
    auto* address = new QPushButton(tr("Open address…"));
    address->setToolTip(tr("Browses a model on the Hugging Face Hub or a web server without downloading it"));
    connect(address, &QPushButton::clicked, this, &WelcomePage::openAddressRequested);
    auto* samples = new QPushButton(tr("Try the samples"));
    samples->setToolTip(tr("Writes and opens a few small synthetic models and voices"));
    connect(file, &QPushButton::clicked, this, &WelcomePage::openFileRequested);
    connect(folder, &QPushButton::clicked, this, &WelcomePage::openFolderRequested);
    connect(samples, &QPushButton::clicked, this, &WelcomePage::samplesRequested);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (QPushButton* button : {file, folder, address, samples}) {
        button->setAutoDefault(true);
        buttons->addWidget(button);
    }
    buttons->addStretch();

    auto* rows = new QVBoxLayout(area);
    rows->setContentsMargins(24, 24, 24, 24);
    rows->setSpacing(8);
    rows->addStretch();
    rows->addWidget(new IconView(icon("weightsmith"), 72), 0, Qt::AlignHCenter);
    rows->addSpacing(6);
    rows->addWidget(plainLabel(tr("Drop a model here"), LabelStyle::Title), 0, Qt::AlignHCenter);
    rows->addWidget(plainLabel(tr("GGUF, safetensors, npy or a Hugging Face folder, of any size"), LabelStyle::Muted),
                    0, Qt::AlignHCenter);
    rows->addSpacing(16);
    rows->addLayout(buttons);
    rows->addStretch();
    return area;
}

void WelcomePage::showEvent(QShowEvent* /*event*/) {
    constexpr qsizetype mostShown = 6;
    qDeleteAll(m_recent->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
    const QStringList paths = settings::recentPaths().mid(0, mostShown);
    auto* rows = static_cast<QGridLayout*>(m_recent->layout());
    if (paths.isEmpty())
        return;
    QLabel* heading = plainLabel(tr("Recent"), LabelStyle::Heading);
    heading->setContentsMargins(7, 0, 0, 6);
    rows->addWidget(heading, 0, 0);
    int row = 0;
    for (const QString& path : paths) {
        QPushButton* link =
            linkButton(withoutMnemonic(fontMetrics().elidedText(displayPath(fileNameOf(path)), Qt::ElideMiddle, 340)));
        link->setAutoDefault(true);
        connect(link, &QPushButton::clicked, this, [this, path] { Q_EMIT pathRequested(path); });
        auto* place = new ElidedLabel;
        place->setText(displayPath(path.section('/', 0, -2)));
        rows->addWidget(link, ++row, 0);
        rows->addWidget(place, row, 1);
    }
}

} // namespace ws
