#include "ui/widgets/type_menu.h"

namespace ws {

void fillTypeMenu(QMenu& menu, std::vector<Type> types, uint64_t length, const std::function<void(Type)>& choose) {
    std::ranges::stable_sort(types, std::greater(), &TypeInfo::bitsPerWeight);
    for (const Type type : types) {
        if (type->fitsRow(length) && !type->isForActivations())
            menu.addAction(msg("%1\t%2 bits", type->name, QString::number(type->bitsPerWeight(), 'g', 3)), &menu,
                           [choose, type] { choose(type); });
    }
}

} // namespace ws
