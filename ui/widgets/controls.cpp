#include "ui/widgets/controls.h"

#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/button_box.h"

#include <QApplication>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScreen>
#include <ranges>

namespace ws {
namespace {

class TextField : public QLineEdit {
protected:
    // On X11 Qt gives these keys the meanings that they have in Emacs. The menus need them more.
    bool event(QEvent* event) override {
        const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr;
        const bool isForMenu = key && key->modifiers() == Qt::ControlModifier &&
                               QList<int>{Qt::Key_E, Qt::Key_K, Qt::Key_U}.contains(key->key());
        return isForMenu || QLineEdit::event(event);
    }
};

} // namespace

QPushButton* primaryButton(const QString& text) {
    auto* button = new QPushButton(text);
    button->setProperty("primary", true);
    return button;
}

QPushButton* linkButton(const QString& text) {
    auto* button = new QPushButton(text);
    button->setProperty("link", true);
    button->setCursor(Qt::PointingHandCursor);
    button->setAutoDefault(false);
    return button;
}

QToolButton* iconButton(const char* iconName, const QString& purpose) {
    auto* button = new QToolButton;
    button->setIcon(icon(iconName, Ink::Muted));
    button->setToolTip(purpose);
    button->setAccessibleName(purpose);
    return button;
}

QLineEdit* textField(const QString& purpose, const QString& placeholder) {
    auto* field = new TextField;
    field->setProperty("field", true);
    field->setAccessibleName(purpose);
    field->setPlaceholderText(placeholder);
    // A dropped file is for the window, not for pasting its name.
    field->setAcceptDrops(false);
    return field;
}

QLineEdit* filterField(const QString& purpose) {
    QLineEdit* field = textField(purpose, purpose);
    field->addAction(icon("search", Ink::Muted), QLineEdit::LeadingPosition);
    field->setClearButtonEnabled(true);
    return field;
}

QLabel* labelFor(QWidget* control, const QString& text) {
    auto* label = new QLabel(text);
    label->setBuddy(control);
    return label;
}

QPushButton* menuButton(const QString& text, const std::function<void(QMenu&)>& fill) {
    auto* button = new QPushButton(text);
    auto* menu = new QMenu(button);
    QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, fill] {
        menu->clear();
        fill(*menu);
    });
    button->setProperty("dropDown", true);
    button->setMenu(menu);
    return button;
}

QHBoxLayout* buttonRow(QDialog& dialog, QWidget* remark, QDialogButtonBox::StandardButton dismissal,
                       const QList<QPushButton*>& buttons) {
    auto* box = new ButtonBox(dismissal);
    // Our style puts this role last and from the right, so that Cancel does not come between two ways to go on.
    for (QPushButton* button : buttons | std::views::reverse)
        box->addButton(button, QDialogButtonBox::YesRole);
    QObject::connect(box, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    if (remark)
        row->addWidget(remark, 1);
    row->addWidget(box);
    return row;
}

QSize roomForDialog(const QWidget& dialog) {
    return dialog.screen()->availableSize().boundedTo({1280, 720}) - QSize(40, 60);
}

QScrollArea* scrolling(QWidget* content) {
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidgetResizable(true);
    area->setWidget(content);
    // Qt follows Tab inside the area, but not into it.
    QObject::connect(qApp, &QApplication::focusChanged, area, [area](const QWidget* from, QWidget* to) {
        if (from && area->isAncestorOf(to) && !area->isAncestorOf(from) && !QApplication::mouseButtons())
            area->ensureWidgetVisible(to);
    });
    return area;
}

QWidget* onCard(QWidget* content) {
    auto* card = new QFrame;
    card->setObjectName("card");
    auto* inside = new QVBoxLayout(card);
    inside->setContentsMargins(4, 3, 4, 3);
    inside->addWidget(content);
    return card;
}

QSplitter* rememberedSplitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& widgets,
                              const QList<int>& sizes, int stretching) {
    auto* splitter = new QSplitter(orientation);
    for (QWidget* widget : widgets)
        splitter->addWidget(widget);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    splitter->setStretchFactor(stretching, 1);
    if (!splitter->restoreState(settings::layout(name)))
        splitter->setSizes(sizes);
    QObject::connect(splitter, &QSplitter::splitterMoved, splitter,
                     [=] { settings::setLayout(name, splitter->saveState()); });
    return splitter;
}

Card::Card(const QString& heading) {
    setObjectName("card");
    body->setContentsMargins(16, 12, 16, 14);
    body->addLayout(header);
    header->addWidget(plainLabel(heading, LabelStyle::Heading));
    header->addStretch();
}

ShareBar::ShareBar(const QString& purpose) {
    setAccessibleName(purpose);
    setRange(0, 1000);
    setTextVisible(false);
}

void ShareBar::setShare(double share) {
    setValue(qRound(std::clamp(share, 0.0, 1.0) * maximum()));
}

IconView::IconView(QIcon picture, int side) : m_picture(std::move(picture)) {
    setFixedSize(side, side);
}

void IconView::setIcon(const QIcon& picture) {
    m_picture = picture;
    update();
}

void IconView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    m_picture.paint(&painter, rect());
}

ElidedLabel::ElidedLabel(Ink colour) : m_colour(colour) {
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
}

void ElidedLabel::setText(const QString& text) {
    m_text = text;
    setToolTip(plainToolTip(text));
    setAccessibleName(text);
    updateGeometry();
    update();
}

QSize ElidedLabel::sizeHint() const {
    return {fontMetrics().horizontalAdvance(m_text) + 2, fontMetrics().height() + 2};
}

QSize ElidedLabel::minimumSizeHint() const {
    return {0, sizeHint().height()};
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setPen(ink(m_colour));
    painter.drawText(rect(), Qt::AlignVCenter, fontMetrics().elidedText(m_text, Qt::ElideMiddle, width()));
}

} // namespace ws
