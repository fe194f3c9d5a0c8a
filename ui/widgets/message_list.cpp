#include "ui/widgets/message_list.h"

#include "core/base/name_lists.h"
#include "core/base/text.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

#include <QCheckBox>

namespace ws {

QIcon iconOf(Message::Kind kind) {
    using Look = std::pair<const char*, Ink>;
    constexpr std::array<Look, 5> looks{{{"success", Ink::Success},
                                         {"info", Ink::Accent},
                                         {"warning", Ink::Warning},
                                         {"question", Ink::Warning},
                                         {"error", Ink::Danger}}};
    const auto& [name, colour] = looks[static_cast<size_t>(kind)];
    return icon(name, colour);
}

MessageList::MessageList() {
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(8);
    rows->setAlignment(Qt::AlignTop);
}

void MessageList::setMessages(std::vector<Message> messages) {
    if (messages == m_messages)
        return;
    m_messages = std::move(messages);
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));

    // Every question needs its box, but of the rest a screenful is enough.
    constexpr int mostListed = 20;
    int others = 0;
    // Shown at once, so that the list knows its new height before the next event.
    const auto addRow = [this](QWidget* row) {
        layout()->addWidget(row);
        row->show();
    };
    for (const Message& message : m_messages) {
        if (message.kind == Message::Kind::Question || ++others <= mostListed)
            addRow(makeRow(message));
    }
    if (others > mostListed)
        addRow(plainLabel(tr("And %1 more.").arg(others - mostListed), LabelStyle::Muted));
}

bool MessageList::allAnswered() const {
    return std::ranges::all_of(m_messages, [this](const Message& message) {
        return message.kind != Message::Kind::Question || m_answers.contains(message.text);
    });
}

QWidget* MessageList::makeFoldButton(QLabel& label, const QString& whole, const QString& counted) {
    QPushButton* button = linkButton({});
    button->setObjectName("showNames");
    button->setFixedHeight(fontMetrics().height() + 4);
    const auto follow = [=, this, &label] {
        label.setText(m_unfolded.contains(whole) ? whole : counted);
        button->setText(m_unfolded.contains(whole) ? tr("Hide names") : tr("Show names"));
    };
    connect(button, &QPushButton::clicked, this, [this, whole, follow] {
        if (!m_unfolded.remove(whole))
            m_unfolded.insert(whole);
        follow();
        Q_EMIT unfolded();
    });
    follow();
    return button;
}

QWidget* MessageList::makeRow(const Message& message) {
    auto* row = new QWidget;
    auto* columns = new QHBoxLayout(row);
    columns->setContentsMargins({});
    columns->setSpacing(8);
    columns->addWidget(new IconView(iconOf(message.kind), fontMetrics().height() + 2), 0, Qt::AlignTop);
    const QString text = displayLines(message.text.toStdString());
    QLabel* label = wrappingLabel(text);
    columns->addWidget(label, 1);
    if (const QString counted = withNamesCounted(text); counted != text)
        columns->addWidget(makeFoldButton(*label, text, counted), 0, Qt::AlignTop);
    if (message.kind != Message::Kind::Question)
        return row;

    auto* yes = new QCheckBox(tr("&Yes"));
    yes->setObjectName("answer");
    yes->setAccessibleName(message.text);
    yes->setChecked(m_answers.contains(message.text));
    connect(yes, &QCheckBox::toggled, this, [this, text = message.text](bool isTicked) {
        if (isTicked)
            m_answers.insert(text);
        else
            m_answers.remove(text);
        Q_EMIT answered();
    });
    columns->addWidget(yes, 0, Qt::AlignTop);
    return row;
}

} // namespace ws
