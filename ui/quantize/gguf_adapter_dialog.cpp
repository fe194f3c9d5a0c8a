#include "ui/quantize/gguf_adapter_dialog.h"

#include "core/converter/gguf_adapter.h"
#include "core/edit/cast/adapter_base.h"
#include "core/edit/file_sizes.h"
#include "core/formats/open.h"
#include "ui/style/plain_text.h"

#include <QFormLayout>

namespace ws {

GgufAdapterDialog::GgufAdapterDialog(const ModelPtr& adapter, const std::vector<ModelPtr>& bases, QWidget* parent)
    : EditDialog(adapter, msg("Export %1 as an adapter for llama.cpp", adapter->name.toStdString()), tr("&Export…"), {},
                 parent) {
    setReadyText(tr("Ready. It holds all that was trained, at its true scale."));
    m_base->box()->setObjectName("adapterBase");
    for (const ModelPtr& base : bases)
        m_base->add(base);
    const QString& named = adapter->adapter->baseTitle;
    m_base->add(named.isEmpty() ? tr("None chosen") : msg("The one that it names, %1", named), {});
    connect(m_base, &ModelChoice::changed, this, &GgufAdapterDialog::preview);

    auto* form = new QFormLayout;
    form->setHorizontalSpacing(16);
    form->addRow(labelFor(m_base->box(), tr("&Base")), m_base);
    body()->addWidget(wrappingLabel(tr("llama-server --lora loads such a file beside an unchanged model. Choose the "
                                       "GGUF that it will run with, or that model’s folder. None of its weights are "
                                       "copied."),
                                    LabelStyle::Muted));
    body()->addLayout(form);
    body()->addStretch();
    resizeTo(84, 17);
    m_base->box()->setFocus();
    preview();
}

int GgufAdapterDialog::roomForMessages(int /*wanted*/, int /*present*/) const {
    return 7 * fontMetrics().height();
}

void GgufAdapterDialog::preview() {
    replan(
        [adapter = model(), choice = m_base->current()] {
            ModelPtr base = choice.open();
            if (const QString local = base ? QString() : localBaseOf(*adapter->adapter); !local.isEmpty())
                base = std::make_shared<Model>(openModel(local));
            if (!base)
                fail("Its base model was not found on this computer. Choose it with Browse.");
            const Edit edit = convertToGgufAdapter(adapter, base);
            return std::pair(edit, msg("Size: %1", fileSizesOf(*edit.result).text()));
        },
        [this](const std::pair<Edit, QString>& preview) { showEdit(preview.first, {}, preview.second); });
}

} // namespace ws
