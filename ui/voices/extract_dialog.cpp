#include "ui/voices/extract_dialog.h"

#include "core/formats/open.h"
#include "core/voices/library.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/file_prompts.h"

#include "core/analysis/pending.h"
#include <QFormLayout>
#include <QMenu>

namespace ws {
namespace {

QString cellOf(const Tensor& tensor, int column) {
    return QStringList{displayText(tensor.name), displayText(tensor.data.type->name), formatShape(tensor.data.shape),
                       formatBytes(tensor.data.bytes)}[column];
}

} // namespace

struct ExtractDialog::Preview {
    NewVoice voice;
    QString name;
    QStringList errors;
    FileSizes sizes;
};

ExtractDialog::ExtractDialog(const ModelPtr& model, std::vector<std::string> selection,
                             const std::vector<ModelPtr>& bases, QWidget* parent)
    : EditDialog(model, msg("Extract a voice from %1", model->name.toStdString()), tr("Save as a &file…"),
                 tr("Add to the &library"), parent),
      m_selection(std::move(selection)) {
    m_rows->cell = [this](size_t row, int column, int role) {
        return role == Qt::DisplayRole ? cellOf(*m_voice.tensors[row], column) : QVariant();
    };
    auto* table = new DataTable(tr("Tensors of the voice"));
    table->setModel(m_rows);
    table->setColumnWidths({0, 10, 18, 12});
    table->setNameColumns({0});
    body()->addLayout(makeForm(bases));
    body()->addWidget(onCard(table), 1);
    resizeTo(88, 31);
    m_what->setFocus();
    preview();
}

QLayout* ExtractDialog::makeForm(const std::vector<ModelPtr>& bases) {
    m_what->setObjectName("extractWhat");
    m_what->addItem(tr("The head"));
    if (!m_selection.empty()) {
        m_what->addItem(m_selection.size() == 1 ? msg("The selected tensor, %1", m_selection.front())
                                                : msg("The %1 selected tensors", m_selection.size()));
        m_what->setCurrentIndex(1);
    }
    m_base->setObjectName("extractBase");
    m_base->setAccessibleName(tr("Base to subtract"));
    m_base->addItem(tr("None: keep the weights as they are"));
    for (const ModelPtr& base : bases) {
        m_bases.push_back({base});
        m_base->addItem(tr("Subtract %1, to make a delta").arg(labelWithChanges(*base)));
    }
    for (QComboBox* box : {m_what, m_base}) {
        box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        connect(box, &QComboBox::currentIndexChanged, this, &ExtractDialog::preview);
    }
    m_name->setObjectName("voiceName");
    connect(m_name, &QLineEdit::textEdited, this, [this] {
        m_isNamedByUser = true;
        preview();
    });

    auto* columns = new QHBoxLayout;
    columns->setSpacing(6);
    columns->addWidget(m_base, 1);
    columns->addWidget(menuButton(tr("Browse"), [this](QMenu& menu) {
        menu.addAction(tr("A &file…"), this, [this] { askForBase(false); });
        menu.addAction(tr("A f&older…"), this, [this] { askForBase(true); });
    }));
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(16);
    form->setVerticalSpacing(8);
    form->addRow(tr("&Take"), m_what);
    form->addRow(labelFor(m_base, tr("&Base")), columns);
    form->addRow(tr("&Name"), m_name);
    return form;
}

QCoro::Task<> ExtractDialog::askForBase(bool asFolder) {
    auto asking =
        askOpenPaths(this, tr("Choose the base model"), asFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    const QStringList paths = co_await asking;
    if (paths.isEmpty())
        co_return;
    m_bases.push_back({.path = paths.front()});
    m_base->addItem(tr("Subtract %1, to make a delta").arg(displayPath(fileNameOf(paths.front()))));
    m_base->setCurrentIndex(m_base->count() - 1);
}

void ExtractDialog::preview() {
    replan(
        [model = model(), tensors = m_what->currentIndex() > 0 ? m_selection : std::vector<std::string>(),
         base = m_bases[static_cast<size_t>(m_base->currentIndex())],
         typed = m_isNamedByUser ? std::optional(name()) : std::nullopt] {
            const auto voice = attempt([&] {
                return extractVoice(
                    model, {tensors, base.path.isEmpty() ? base.model : std::make_shared<Model>(openModel(base.path))});
            });
            if (!voice)
                return Preview{.errors = {voice.error().message()}};
            Preview preview{*voice, typed ? *typed : library::freeName(voice->name)};
            if (const auto sizes = attempt([&] { return fileSizesOf(*voice); }))
                preview.sizes = *sizes;
            else
                preview.errors << sizes.error().message();
            if (const auto named = attempt([&] { library::verifyNewName(preview.name); }); !named)
                preview.errors << named.error().message();
            return preview;
        },
        [this](const Preview& preview) { showPreview(preview); });
}

void ExtractDialog::showPreview(const Preview& preview) {
    m_voice = preview.voice;
    m_rows->refresh(m_voice.tensors.size());
    if (!m_isNamedByUser && !preview.name.isEmpty())
        m_name->setText(preview.name);
    if (!preview.errors.isEmpty()) {
        showEdit({}, preview.errors, {});
        return;
    }
    QStringList notices = m_voice.notices;
    if (m_voice.base)
        notices << tr("Fusing this delta onto %1 gives back the tuned weights.").arg(m_voice.base->label());
    if (model()->isRemote() || (m_voice.base && m_voice.base->isRemote()))
        notices << tr("Only these tensors are downloaded.");
    if (notices.isEmpty())
        notices << tr("The weights are copied as they are stored.");
    const QString summary = counted(m_voice.tensors.size(), "%1 tensor", "%1 tensors") + ", " + preview.sizes.text();
    showEdit({model(), summary, notices, m_voice.questions}, {}, summary,
             changedSourceNotices(*model()) + (m_voice.base ? changedSourceNotices(*m_voice.base) : QStringList()));
}

} // namespace ws
