#include "ui/inspector/reference_prompt.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

namespace ws {

ReferencePrompt::ReferencePrompt() : m_text(wrappingLabel()) {
    m_text->setAlignment(Qt::AlignCenter);
    QPushButton* choose = menuButton(tr("Choose a reference"), [this](QMenu& menu) { Q_EMIT referencesWanted(menu); });
    choose->setObjectName("chooseReference");
    QPushButton* anyway = linkButton(tr("See what encoding it again would add"));
    anyway->setObjectName("requantize");
    connect(anyway, &QPushButton::clicked, this, &ReferencePrompt::requantizingChosen);
    auto* buttons = new QVBoxLayout(m_buttons);
    buttons->setContentsMargins({});
    buttons->addWidget(choose, 0, Qt::AlignHCenter);
    buttons->addWidget(anyway, 0, Qt::AlignHCenter);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 12, 20, 12);
    rows->setSpacing(14);
    rows->addStretch(2);
    rows->addWidget(m_text);
    rows->addWidget(m_buttons);
    rows->addStretch(3);
}

void ReferencePrompt::present(const QString& text, bool needsReference) {
    m_text->setText(text);
    m_buttons->setVisible(needsReference);
    show();
}

} // namespace ws
