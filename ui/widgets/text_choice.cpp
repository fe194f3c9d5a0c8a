#include "ui/widgets/text_choice.h"

#include "core/base/text.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>

namespace ws {

TextChoice::TextChoice()
    : m_button(menuButton({}, [this](QMenu& menu) {
          menu.addAction(tr("The &built-in text"), this, [this] { setPath({}); });
          menu.addAction(tr("A &file…"), this, [this] { browse(); });
      })) {
    m_button->setObjectName("sampleText");
    m_button->setAutoDefault(false);
    m_button->setAccessibleDescription(tr("The text to read"));
    auto* columns = new QHBoxLayout(this);
    columns->setContentsMargins({});
    columns->addWidget(m_button);
    setFocusProxy(m_button);
    setPath({});
}

QCoro::Task<> TextChoice::browse() {
    const QPointer self(this);
    auto asking = askOpenPath(window(), tr("Choose a text"), tr("Texts (*.txt *.md *.raw)"));
    const QString path = co_await asking;
    if (self && !path.isEmpty())
        setPath(path);
}

void TextChoice::setPath(const QString& path) {
    const QString name =
        fontMetrics().elidedText(fileNameOf(path), Qt::ElideMiddle, 20 * fontMetrics().averageCharWidth());
    m_button->setText(path.isEmpty() ? tr("The built-in text") : withoutMnemonic(name));
    m_button->setToolTip(path.isEmpty() ? tr("Model-written prose, dialogue, code, mathematics and several languages. "
                                             "Calibrating and measuring read different parts of it.")
                                        : plainToolTip(displayPath(path)));
    if (std::exchange(m_path, path) != path)
        Q_EMIT changed();
}

} // namespace ws
