#include "ui/widgets/model_choice.h"

#include "core/analysis/pending.h"
#include "core/formats/open.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>

namespace ws {

ModelPtr ModelChoice::Entry::open() const {
    return path.isEmpty() ? model : std::make_shared<Model>(openModel(path));
}

ModelChoice::ModelChoice(const QString& purpose, QString wording) : m_wording(std::move(wording)) {
    m_box->setAccessibleName(purpose);
    m_box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    connect(m_box, &QComboBox::currentIndexChanged, this, &ModelChoice::changed);
    auto* columns = new QHBoxLayout(this);
    columns->setContentsMargins({});
    columns->setSpacing(6);
    columns->addWidget(m_box, 1);
    columns->addWidget(menuButton(tr("Browse"), [this](QMenu& menu) {
        menu.addAction(tr("A &file…"), this, [this] { browse(false); });
        menu.addAction(tr("A f&older…"), this, [this] { browse(true); });
    }));
}

void ModelChoice::add(const QString& text, Entry entry) {
    m_entries.push_back(std::move(entry));
    m_box->addItem(text);
}

void ModelChoice::add(const ModelPtr& model) {
    add(m_wording.arg(labelWithChanges(*model)), {model});
}

ModelChoice::Entry ModelChoice::current() const {
    return m_entries.empty() ? Entry() : m_entries[static_cast<size_t>(m_box->currentIndex())];
}

QCoro::Task<> ModelChoice::browse(bool asFolder) {
    auto asking = askOpenPaths(window(), tr("Choose the base model"),
                               asFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    const QStringList paths = co_await asking;
    if (paths.isEmpty())
        co_return;
    add(m_wording.arg(displayPath(fileNameOf(paths.front()))), {.path = paths.front()});
    m_box->setCurrentIndex(m_box->count() - 1);
}

} // namespace ws
