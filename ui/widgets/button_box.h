#pragma once

#include <QDialogButtonBox>
#include <QEvent>

namespace ws {

/// A dialog's buttons. Whenever Qt 6.8 lays out its own box, it makes Tab skip those before the default one.
class ButtonBox : public QDialogButtonBox {
public:
    using QDialogButtonBox::QDialogButtonBox;

protected:
    bool event(QEvent* event) override {
        const bool isHandled = QDialogButtonBox::event(event);
        if (event->type() == QEvent::Show || event->type() == QEvent::StyleChange ||
            event->type() == QEvent::LayoutRequest)
            setFocusProxy(nullptr);
        return isHandled;
    }
};

} // namespace ws
