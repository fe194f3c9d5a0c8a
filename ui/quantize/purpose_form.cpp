#include "ui/quantize/purpose_form.h"

#include "core/converter/converter.h"
#include "ui/style/plain_text.h"

namespace ws {

PurposeForm::PurposeForm(const Model& model) {
    const bool isDiffusion = runtimeFor(model) == Runtime::ComfyUi;
    for (const PackScheme& scheme : packSchemes().first(isDiffusion ? 1 : packSchemes().size()))
        m_schemes.push_back(&scheme.type);
    m_forLlama->setObjectName("forLlama");
    m_forOthers->setObjectName("forOthers");
    m_forOthers->setText(isDiffusion ? tr("Comf&yUI") : tr("vLLM and trans&formers"));
    const QString refusal = isDiffusion ? tr("Only language models convert for llama.cpp.") : whyNotConvertible(model);
    m_forLlama->setEnabled(refusal.isEmpty());
    m_forLlama->setToolTip(plainToolTip(refusal.isEmpty() ? tr("A GGUF file") : refusal));
    m_forOthers->setToolTip(isDiffusion ? tr("One safetensors file in scaled FP8")
                                        : tr("A folder in the compressed-tensors format"));
    connect(m_forLlama, &QRadioButton::clicked, this, [this] { Q_EMIT chosen(Format::Gguf); });
    connect(m_forOthers, &QRadioButton::clicked, this, [this] { Q_EMIT chosen(Format::Safetensors); });

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(14);
    row->addWidget(plainLabel(tr("What is it for?"), LabelStyle::Heading));
    row->addWidget(m_forLlama);
    row->addWidget(m_forOthers);
}

void PurposeForm::setFormat(Format format) {
    (format == Format::Gguf ? m_forLlama : m_forOthers)->setChecked(true);
}

} // namespace ws
