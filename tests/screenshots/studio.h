#pragma once

#include "tests/driver/window_driver.h"

namespace ws::test {

/// A fresh window to work and photograph. Whatever cannot be done throws.
class Studio : public WindowDriver {
public:
    Studio(QString folder, QSize size);

    /// Opens a file or folder of ~/models.
    Document& openModel(const QString& name);

    template <typename Widget>
    Widget& find(const QString& name = {}) {
        auto* widget = await<Widget>(name);
        if (!widget)
            fail("The window shows no %1 named “%2”.", Widget::staticMetaObject.className(), name);
        return *widget;
    }

    /// Saves the window, with its dialog over it if it has one, once all work has ended.
    void shoot(const QString& name);

    /// The same for the dialog alone.
    void shootDialog(const QString& name);

private:
    void settle();
    QPixmap dialogPicture() const;
    void save(const QPixmap& picture, const QString& name) const;

    QString m_folder;
};

QString modelPath(const QString& name);

/// Each scene works its own window, and takes some pictures of it.
std::span<void (*const)(Studio&)> scenes();

} // namespace ws::test
