#include "ui/quantize/preset_box.h"

#include "ui/style/theme.h"

#include <QAbstractItemView>
#include <QPainter>
#include <QStandardItemModel>
#include <QStyledItemDelegate>

namespace ws {
namespace {

constexpr int nameCharacters = 11;
constexpr int sizeCharacters = 9;

class PresetDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
        return {0, option.fontMetrics.height() + 6};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const bool isHeading = !index.flags().testFlag(Qt::ItemIsEnabled);
        const int letter = option.fontMetrics.horizontalAdvance('0');
        painter->save();
        painter->fillRect(option.rect,
                          ink(option.state.testFlag(QStyle::State_Selected) ? Ink::Selection : Ink::Surface));
        painter->setFont(scaledFont(1, isHeading ? QFont::DemiBold : QFont::Normal));
        painter->setPen(ink(Ink::Text));
        QRect rest = option.rect.adjusted(isHeading ? letter : 2 * letter, 0, 0, 0);
        painter->drawText(rest, Qt::AlignVCenter, index.data().toString());
        rest.setLeft(rest.left() + nameCharacters * letter);
        painter->drawText(QRect(rest.topLeft(), QSize(sizeCharacters * letter, rest.height())),
                          Qt::AlignVCenter | Qt::AlignRight, index.data(PresetBox::SizeText).toString());
        rest.setLeft(rest.left() + (sizeCharacters + 2) * letter);
        painter->setPen(ink(Ink::Muted));
        painter->drawText(rest, Qt::AlignVCenter, index.data(PresetBox::Advice).toString());
        painter->restore();
    }
};

} // namespace

PresetBox::PresetBox() {
    setObjectName("preset");
    setAccessibleName(tr("Preset"));
    setMaxVisibleItems(22);
    // Else the list is as high as the screen.
    setStyleSheet("combobox-popup: 0");
    setItemDelegate(new PresetDelegate(this));
    std::vector<std::string_view> groups;
    for (const Preset& each : presets()) {
        if (std::ranges::count(groups, each.group) == 0)
            groups.emplace_back(each.group);
    }
    // The ladder of sizes comes first.
    std::ranges::stable_partition(groups,
                                  [](std::string_view group) { return group != "Older" && group != "Special"; });
    int widest = 0;
    for (const std::string_view group : groups) {
        addItem(msg(std::string(group).c_str()));
        qobject_cast<QStandardItemModel*>(model())->item(count() - 1)->setFlags(Qt::NoItemFlags);
        for (const Preset& each :
             presets() | std::views::filter([group](const Preset& it) { return it.group == group; })) {
            addItem(displayText(each.name), displayText(each.name));
            setItemData(count() - 1, msg(each.advice), Advice);
            setItemData(count() - 1, msg(each.advice), Qt::AccessibleDescriptionRole);
            widest = std::max(widest, fontMetrics().horizontalAdvance(msg(each.advice)));
        }
    }
    addItem(tr("None: keep the types"));
    view()->setVerticalScrollBarPolicy(Qt::ScrollBarAsNeeded);
    view()->setMinimumWidth(widest + (nameCharacters + sizeCharacters + 8) * fontMetrics().horizontalAdvance('0'));
}

const Preset* PresetBox::preset() const {
    const QString name = currentData().toString();
    return name.isEmpty() ? nullptr : &parsePreset(name.toStdString());
}

void PresetBox::setPreset(const Preset* preset) {
    setCurrentIndex(preset ? findData(displayText(preset->name)) : count() - 1);
}

void PresetBox::setSizes(const std::map<const Preset*, uint64_t>& sizes) {
    for (const auto& [each, bytes] : sizes)
        setItemData(findData(displayText(each->name)), formatDecimalBytes(bytes), SizeText);
}

} // namespace ws
