#pragma once

#include "ui/style/theme.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFrame>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>
#include <QToolButton>

/// Small widgets in the window's style.
namespace ws {

QPushButton* primaryButton(const QString& text);
QPushButton* linkButton(const QString& text);
QToolButton* iconButton(const char* iconName, const QString& purpose);
QLineEdit* textField(const QString& purpose, const QString& placeholder = {});
QLineEdit* filterField(const QString& purpose);

/// The label of a row of several controls, whose mnemonic leads to `control`.
QLabel* labelFor(QWidget* control, const QString& text);

/// A button that drops down a menu, which `fill` fills each time.
QPushButton* menuButton(const QString& text, const std::function<void(QMenu&)>& fill);

/// The foot of a dialog. `dismissal` is Cancel or Close, and rejects it. The last of `buttons` is the main one, and
/// each does only what it is connected to. `remark` takes the room that is left, and may be null.
QHBoxLayout* buttonRow(QDialog& dialog, QWidget* remark, QDialogButtonBox::StandardButton dismissal,
                       const QList<QPushButton*>& buttons);

/// The most that a dialog takes: what fits its screen, and one of 1280×720, beside a title bar and a panel.
QSize roomForDialog(const QWidget& dialog);

/// A scroll area without a frame, which Tab passes over.
QScrollArea* scrolling(QWidget* content = nullptr);

/// A table or a chart on a panel.
QWidget* onCard(QWidget* content);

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

/// A thin progress bar that takes a share from 0 to 1, since counting bytes would overflow its int.
class ShareBar : public QProgressBar {
    Q_OBJECT

public:
    explicit ShareBar(const QString& purpose);
    void setShare(double share);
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
