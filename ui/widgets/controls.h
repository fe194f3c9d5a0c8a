#pragma once

#include "ui/style/theme.h"

#include <QBoxLayout>
#include <QFrame>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

/// Small widgets in the window's style.
namespace ws {

QPushButton* primaryButton(const QString& text);
QPushButton* linkButton(const QString& text);
QToolButton* iconButton(const char* iconName, const QString& purpose);
QLineEdit* textField(const QString& purpose, const QString& placeholder = {});
QLineEdit* filterField(const QString& purpose);

/// A button that drops down a menu, which `fill` fills each time.
QPushButton* menuButton(const QString& text, const std::function<void(QMenu&)>& fill);

/// A thin splitter that remembers its place under `name`. The widget at `stretching` takes up changes of size.
QSplitter* rememberedSplitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& widgets,
                              const QList<int>& sizes, int stretching);

/// A rounded panel with a heading, to whose right more controls can go.
class Card : public QFrame {
    Q_OBJECT

public:
    explicit Card(const QString& heading);

    QHBoxLayout* header = new QHBoxLayout;
    QVBoxLayout* body = new QVBoxLayout(this);
};

/// An icon that is painted afresh, so it follows the theme and the screen's scale.
class IconView : public QWidget {
    Q_OBJECT

public:
    IconView(QIcon picture, int side);
    void setIcon(const QIcon& picture);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QIcon m_picture;
};

/// One line of plain text that gives way in the middle when there is no room.
class ElidedLabel : public QWidget {
    Q_OBJECT

public:
    explicit ElidedLabel(Ink colour = Ink::Muted);

    const QString& text() const { return m_text; }
    void setText(const QString& text);
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_text;
    Ink m_colour;
};

} // namespace ws
