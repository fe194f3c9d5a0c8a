#include "ui/quantize/conversion_form.h"

#include "core/architectures/listing.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

namespace ws {

ConversionForm::ConversionForm() {
    m_tower->setObjectName("visionTower");
    m_tower->addItem(tr("In an mmproj file, unchanged"));
    for (const char* type : {"F32", "F16", "BF16", "Q8_0"})
        m_tower->addItem(tr("In an mmproj file, as %1").arg(type), type);
    m_tower->addItem(tr("Left out"));

    m_splitting->setObjectName("splitting");
    m_splitting->setToolTip(tr("llama.cpp’s name for how the tokenizer splits a text. Choose one only if Weightsmith "
                               "cannot tell, as a wrong one makes the model worse."));
    m_splitting->addItem(tr("The tokenizer’s own"));
    // Else the list is as high as the screen.
    m_splitting->setStyleSheet("combobox-popup: 0");
    for (const std::string_view name : listing::allSplittings())
        m_splitting->addItem(displayText(name), displayText(name));

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(15);
    m_towerSection = addSection(tr("Vision &tower"), m_tower);
    m_towerSection->hide();
    addSection(tr("Te&xt splitting"), m_splitting);
}

QWidget* ConversionForm::addSection(const QString& title, QComboBox* choice) {
    auto* section = new QWidget;
    auto* rows = new QVBoxLayout(section);
    rows->setContentsMargins({});
    rows->setSpacing(5);
    QLabel* label = plainLabel(title, LabelStyle::Heading);
    label->setBuddy(choice);
    rows->addWidget(label);
    rows->addWidget(choice);
    layout()->addWidget(section);
    choice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(choice, &QComboBox::activated, this, &ConversionForm::edited);
    return section;
}

void ConversionForm::showSplittingOf(const Model& converted) {
    const std::string_view name = converted.metadata().string("tokenizer.ggml.pre");
    if (m_splitting->currentIndex() == 0 && !name.empty())
        m_splitting->setItemText(0, tr("The tokenizer’s own (%1)").arg(displayText(name)));
}

ConverterOptions ConversionForm::options() const {
    return {m_tower->currentIndex() + 1 < m_tower->count(), m_splitting->currentData().toString().toStdString()};
}

const Preset* ConversionForm::projectorPreset() const {
    const QString name = m_tower->currentData().toString();
    return name.isEmpty() ? nullptr : &parsePreset(name.toStdString());
}

} // namespace ws
