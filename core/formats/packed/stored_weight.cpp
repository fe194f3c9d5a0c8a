#include "core/formats/packed/stored_weight.h"

namespace ws::packed {

void StoredWeight::add(const PartName& name, const TensorPtr& tensor) {
    const TensorPtr*& slot = m_parts[static_cast<size_t>(name.role)];
    if (slot && name.role != Role::Input && name.role != Role::Foreign)
        setFault(msg("%1 is stored twice", tensor->name));
    if (!tensor->whyOpaque.isEmpty())
        setFault(msg("%1 cannot be read, as %2", tensor->name, tensor->whyOpaque));
    if (!name.layout.empty())
        m_foreignLayout = name.layout;
    slot = &tensor;
}

const Tensor* StoredWeight::find(Role role) const {
    const TensorPtr* part = m_parts[static_cast<size_t>(role)];
    return part ? part->get() : nullptr;
}

bool StoredWeight::hasType(Role role, Dtypes dtypes) const {
    return has(role) && hasWord(dtypes, find(role)->data.type->name);
}

std::optional<Role> StoredWeight::codesRole() const {
    for (size_t role = 0; role <= static_cast<size_t>(Role::Bare); ++role) {
        if (m_parts[role])
            return static_cast<Role>(role);
    }
    return std::nullopt;
}

TensorPtr StoredWeight::takeAsItIs(Role role) {
    m_taken.set(static_cast<size_t>(role));
    return has(role) ? *m_parts[static_cast<size_t>(role)] : nullptr;
}

TensorPtr StoredWeight::takeIf(bool fits, Role role, Dtypes dtypes, const std::function<QString()>& shapeText) {
    TensorPtr part = takeAsItIs(role);
    if ((fits && hasType(role, dtypes)) || !m_fault.isEmpty())
        return part;
    const QString types = dtypes == wideFloats ? msg("floats") : displayText(dtypes).replace(' ', msg(" or "));
    if (part) {
        setFault(msg("%1 is %2 [%3], and should be %4 %5", part->name, part->data.type->name,
                     formatShape(part->data.shape), types, shapeText()));
    } else {
        setFault(msg("%1%2 is missing, and should be %3 %4", m_module, suffixOf(role), types, shapeText()));
    }
    return part;
}

TensorPtr StoredWeight::take(Role role, Dtypes dtypes, const Shape& shape) {
    return takeIf(has(role) && find(role)->data.shape == shape, role, dtypes,
                  [&] { return msg("[%1]", formatShape(shape)); });
}

TensorPtr StoredWeight::takeMatrix(Role role, Dtypes dtypes, size_t mostDimensions) {
    const size_t rank = has(role) ? find(role)->data.shape.size() : 0;
    return takeIf(rank >= 2 && rank <= mostDimensions, role, dtypes, [] { return msg("in rows and columns"); });
}

TensorPtr StoredWeight::takeNumber(Role role, Dtypes dtypes) {
    return takeIf(has(role) && find(role)->data.elements() == 1, role, dtypes, [] { return msg("[1]"); });
}

const Tensor* StoredWeight::leftOver() const {
    for (size_t role = 0; role < roleCount; ++role) {
        if (m_parts[role] && !m_taken[role] && static_cast<Role>(role) != Role::Input)
            return m_parts[role]->get();
    }
    return nullptr;
}

void StoredWeight::setFault(const QString& clause) {
    if (m_fault.isEmpty())
        m_fault = clause;
}

} // namespace ws::packed
