#include "ui/voices/extract_dialog.h"

#include "core/analysis/pending.h"
#include "core/voices/library.h"
#include "ui/widgets/data_table.h"

#include <QFormLayout>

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
    m_what->addItem(model()->adapter ? tr("All of it, multiplied out into a delta") : tr("The head"));
    if (!m_selection.empty()) {
        m_what->addItem(m_selection.size() == 1 ? msg("The selected tensor, %1", m_selection.front())
                                                : msg("The %1 selected tensors", m_selection.size()));
        m_what->setCurrentIndex(1);
    }
    m_what->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    connect(m_what, &QComboBox::currentIndexChanged, this, &ExtractDialog::preview);
    m_base->box()->setObjectName("extractBase");
    m_base->add(tr("None: keep the weights as they are"), {});
    for (const ModelPtr& base : bases)
        m_base->add(base);
    connect(m_base, &ModelChoice::changed, this, &ExtractDialog::preview);
    m_name->setObjectName("voiceName");
    connect(m_name, &QLineEdit::textEdited, this, [this] {
        m_isNamedByUser = true;
        preview();
    });

    auto* form = new QFormLayout;
    form->setHorizontalSpacing(16);
    form->setVerticalSpacing(8);
    form->addRow(tr("&Take"), m_what);
    form->addRow(labelFor(m_base->box(), tr("&Base")), m_base);
    form->addRow(tr("&Name"), m_name);
    return form;
}

void ExtractDialog::preview() {
    replan(
        [model = model(), tensors = m_what->currentIndex() > 0 ? m_selection : std::vector<std::string>(),
         base = m_base->current(), typed = m_isNamedByUser ? std::optional(name()) : std::nullopt] {
            const auto voice = attempt([&] { return extractVoice(model, {tensors, base.open()}); });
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
