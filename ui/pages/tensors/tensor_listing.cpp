#include "ui/pages/tensors/tensor_listing.h"

#include "core/base/bounded_regex.h"
#include "core/base/natural_order.h"

#include <QRegularExpression>

#include <set>

namespace ws {
namespace {

using Node = TensorListing::Node;

class Builder {
public:
    Builder(TensorListing& listing, const TensorQuery& query)
        : m_listing(listing), m_query(query), m_nodes(listing.nodes) {}

    void addMatches() {
        const BoundedRegex filter(m_query.isRegex ? m_query.text : QRegularExpression::escape(m_query.text.trimmed()),
                                  QRegularExpression::CaseInsensitiveOption);
        if (!filter.fault().isEmpty())
            fail("The regular expression is not complete: %1.", filter.fault());
        const Snapshot& snapshot = *m_listing.snapshot;
        for (size_t position = 0; position < snapshot.model->tensors.size(); ++position) {
            const Tensor& tensor = *snapshot.model->tensors[position];
            if (m_query.names && !m_query.names->contains(tensor.name))
                continue;
            const Family family = snapshot.inventory.identities[position].family;
            if (m_query.family.value_or(family) == family && (!m_query.type || m_query.type == tensor.storedType()) &&
                (m_query.text.isEmpty() || filter.isFoundIn(displayText(tensor.name))))
                add(position, tensor);
        }
    }

    void arrange() {
        for (Node& node : m_nodes) {
            if (m_query.sortColumn >= 0 && !node.tensor) {
                std::ranges::stable_sort(node.children, [this](size_t a, size_t b) {
                    return m_query.sortOrder == Qt::AscendingOrder ? isLess(m_nodes[a], m_nodes[b])
                                                                   : isLess(m_nodes[b], m_nodes[a]);
                });
            }
            for (size_t row = 0; row < node.children.size(); ++row)
                m_nodes[node.children[row]].row = static_cast<int>(row);
        }
        for (const size_t child : m_nodes.front().children)
            m_listing.largestBytes = std::max(m_listing.largestBytes, m_nodes[child].tally.bytes);
    }

private:
    size_t addNode(size_t parent, std::string_view label) {
        m_nodes[parent].children.push_back(m_nodes.size());
        m_nodes.push_back({.parent = parent, .label = label});
        return m_nodes.size() - 1;
    }

    /// Makes the groups above a tensor. A leaf keeps its last two segments, as `attn_q.weight` does.
    size_t groupFor(std::string_view name, size_t& labelStart) {
        constexpr int deepest = 16;
        size_t group = 0;
        for (int depth = 0; depth < deepest; ++depth) {
            const size_t end = name.find_first_of("./", labelStart);
            if (end == std::string_view::npos || name.find('.', end + 1) == std::string_view::npos)
                break;
            const auto [entry, added] = m_groups.try_emplace(name.substr(0, end));
            if (added)
                entry->second = addNode(group, name.substr(labelStart, end - labelStart));
            group = entry->second;
            labelStart = end + 1;
        }
        return group;
    }

    void addParts(size_t parent, const Tensor& weight) {
        m_listing.hasParts = true;
        // The row above names the module.
        const size_t labelStart = weight.name.rfind('.') + 1;
        for (const TensorPtr& part : weight.parts()) {
            Node& node =
                m_nodes[addNode(parent, std::string_view(part->name).substr(std::min(labelStart, part->name.size())))];
            node.tensor = m_nodes[parent].tensor;
            node.part = part.get();
            node.type = part->data.type;
            node.tally.add(*part);
        }
    }

    void add(size_t position, const Tensor& tensor) {
        const std::string_view name = tensor.name;
        size_t labelStart = 0;
        const size_t parent = m_query.asTree ? groupFor(name, labelStart) : 0;
        size_t index = addNode(parent, name.substr(labelStart));
        m_nodes[index].tensor = position;
        if (!tensor.parts().empty())
            addParts(index, tensor);
        for (bool isDone = false; !isDone; index = m_nodes[index].parent) {
            Node& node = m_nodes[index];
            node.type = node.tally.tensors == 0 || node.type == tensor.storedType() ? tensor.storedType() : nullptr;
            node.tally.add(tensor);
            node.isChanged = node.isChanged || !tensor.change.isEmpty();
            isDone = index == 0;
        }
    }

    bool isLess(const Node& a, const Node& b) const {
        const auto bothAreTensors = [&](auto compare) {
            return a.tensor && b.tensor ? compare(*a.tensor, *b.tensor) : !a.tensor && b.tensor;
        };
        const Snapshot& snapshot = *m_listing.snapshot;
        switch (m_query.sortColumn) {
        case TypeColumn:
            return a.type && b.type ? TypeOrder()(a.type, b.type) : !a.type && b.type;
        case ShapeColumn:
            return bothAreTensors([&](size_t x, size_t y) {
                return snapshot.model->tensors[x]->data.shape < snapshot.model->tensors[y]->data.shape;
            });
        case ParametersColumn:
            return a.tally.parameters < b.tally.parameters;
        case SizeColumn:
            return a.tally.bytes < b.tally.bytes;
        case FamilyColumn:
            return bothAreTensors([&](size_t x, size_t y) {
                return snapshot.inventory.identities[x].family < snapshot.inventory.identities[y].family;
            });
        default:
            return isNaturallyLess(a.label, b.label);
        }
    }

    TensorListing& m_listing;
    const TensorQuery& m_query;
    std::vector<Node>& m_nodes;
    std::unordered_map<std::string_view, size_t> m_groups;
};

} // namespace

std::shared_ptr<const TensorListing> TensorListing::build(SnapshotPtr snapshot, const TensorQuery& query) {
    auto listing = std::make_shared<TensorListing>();
    listing->snapshot = std::move(snapshot);
    listing->isTree = query.asTree;
    Builder builder(*listing, query);
    builder.addMatches();
    builder.arrange();
    std::set<Shape> shapes;
    for (const TensorPtr& tensor : listing->snapshot->model->tensors) {
        if (shapes.insert(tensor->data.shape).second)
            listing->longestShape = std::max(listing->longestShape, formatShape(tensor->data.shape).size());
    }
    return listing;
}

TensorPtr TensorListing::tensorOf(const Node& node) const {
    return node.tensor ? snapshot->model->tensors[*node.tensor] : nullptr;
}

QString patternFor(const Model& model, const std::vector<size_t>& tensors) {
    static const QRegularExpression expertNumber(R"((?<=experts\\\.)\d+)");
    QStringList names;
    for (const size_t position : tensors)
        names << QRegularExpression::escape(displayText(model.tensors[position]->name)).replace(expertNumber, R"(\d+)");
    names.removeDuplicates();
    return names.size() == 1 ? '^' + names.front() + '$' : "^(" + names.join('|') + ")$";
}

} // namespace ws
