#include "tests/screenshots/studio.h"

#include <QPainter>
#include <QTest>

namespace ws::test {

QString modelPath(const QString& name) {
    return QDir::home().filePath("models/" + name);
}

Studio::Studio(QString folder, QSize size) : m_folder(std::move(folder)) {
    window.resize(size);
}

Document& Studio::openModel(const QString& name) {
    Document* document = open(modelPath(name));
    require(document != nullptr, "open a model");
    return *document;
}

// One piece of work often starts the next, so the pool has to stay idle for a while.
void Studio::settle() {
    QElapsedTimer idle;
    idle.start();
    require(waitUntil([&] {
                if (jobPool().activeThreadCount() > 0)
                    idle.start();
                return idle.hasExpired(400);
            }),
            "finish its work");
}

QPixmap Studio::dialogPicture() const {
    const QList<QDialog*> dialogs = window.findChildren<QDialog*>();
    const auto dialog = std::ranges::find_if(dialogs, &QWidget::isVisible);
    if (dialog == dialogs.end())
        return {};
    QPixmap picture = (*dialog)->grab();
    QPainter painter(&picture);
    painter.setPen(ink(Ink::Border));
    painter.drawRect((*dialog)->rect().adjusted(0, 0, -1, -1));
    painter.end();
    return picture;
}

void Studio::shoot(const QString& name) {
    settle();
    QPixmap picture = window.grab();
    if (const QPixmap dialog = dialogPicture(); !dialog.isNull()) {
        QPainter painter(&picture);
        painter.fillRect(window.rect(), QColor(0, 0, 0, 60));
        const QSize margin = (window.size() - dialog.deviceIndependentSize().toSize()) / 2;
        painter.drawPixmap(margin.width(), margin.height(), dialog);
    }
    save(picture, name);
}

void Studio::shootDialog(const QString& name) {
    settle();
    save(dialogPicture(), name);
}

void Studio::save(const QPixmap& picture, const QString& name) const {
    if (!picture.save(m_folder + '/' + name + ".png"))
        fail("Cannot save the picture %1.", name);
}

} // namespace ws::test
