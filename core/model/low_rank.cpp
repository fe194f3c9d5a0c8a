#include "core/model/low_rank.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/matrix_product.h"
#include "core/codec/sums.h"
#include "core/model/arithmetic.h"
#include "core/model/reorder.h"

#include <cmath>
#include <list>

namespace ws {
namespace {

/// One `down` matrix as the kernel wants it.
struct Panels {
    const Source* owner = nullptr;
    uint64_t matrix = 0;
    uint64_t bytes = 0;

    std::mutex filling;
    /// Each is allocated by itself, since blocks of several MiB and mixed sizes would fragment the heap.
    std::vector<Scratch<float>> memory;
    std::vector<const float*> starts; ///< empty until all are filled
    float scale = 1;
};

/// All products share the few matrices that were used last, so memory does not grow with their number.
class PanelStore {
public:
    std::shared_ptr<Panels> find(const Source* owner, uint64_t matrix, uint64_t bytes) {
        const std::scoped_lock lock(m_mutex);
        const auto found = std::ranges::find_if(
            m_entries, [&](const auto& entry) { return entry->owner == owner && entry->matrix == matrix; });
        if (found == m_entries.end()) {
            m_entries.push_front(std::make_shared<Panels>(owner, matrix, bytes));
            dropOldest();
        } else {
            m_entries.splice(m_entries.begin(), m_entries, found);
        }
        return m_entries.front();
    }

    void forget(const Source* owner) {
        const std::scoped_lock lock(m_mutex);
        m_entries.remove_if([owner](const auto& entry) { return entry->owner == owner; });
    }

private:
    void dropOldest() {
        constexpr uint64_t mostBytes = 16 << 20;
        // The threads may be on both sides of the border between two tensors, each the sum of several products.
        constexpr size_t fewestEntries = 4;
        constexpr size_t mostEntries = 512;
        uint64_t bytes = 0;
        size_t count = 0;
        const auto isTooOld = [&](const auto& entry) {
            bytes += entry->bytes;
            ++count;
            return count > fewestEntries && (bytes > mostBytes || count > mostEntries);
        };
        m_entries.erase(std::ranges::find_if(m_entries, isTooOld), m_entries.end());
    }

    std::mutex m_mutex;
    std::list<std::shared_ptr<Panels>> m_entries; ///< the last used first
};

class ProductSource : public Source {
public:
    explicit ProductSource(Factors factors)
        : m_factors(std::move(factors)),
          m_rank(m_factors.rank()),
          m_rows(m_factors.up.shape[m_factors.up.shape.size() - 2]),
          m_columns(rowLength(m_factors.down.shape)) {
        // Shared, since a source may outlive this function's statics.
        static const auto store = std::make_shared<PanelStore>();
        m_store = store;
    }

    ~ProductSource() override { m_store->forget(this); }
    Q_DISABLE_COPY_MOVE(ProductSource)

    void read(uint64_t offset, Bytes into) const override {
        // The rows of `up` that meet a panel should stay in the cache with it.
        constexpr uint64_t mostRows = 96;
        std::span<float> values(reinterpret_cast<float*>(into.data()), into.size() / sizeof(float));
        for (uint64_t first = offset / sizeof(float); !values.empty();) {
            const uint64_t row = first / m_columns;
            const uint64_t column = first % m_columns;
            const uint64_t columns = std::min<uint64_t>(m_columns - column, values.size());
            const uint64_t rows =
                columns < m_columns ? 1 : std::min({values.size() / m_columns, m_rows - row % m_rows, mostRows});
            const Scratch<float> up(rows * m_rank);
            readFiniteValues(m_factors.up, row * m_rank % m_factors.up.elements(), up.span());
            const std::shared_ptr<const Panels> down = panelsOf(row / m_rows);
            multiply({up.data(), down->starts.data(), rows, m_rank, column, columns, down->scale}, values.data());
            first += rows * columns;
            values = values.subspan(rows * columns);
        }
    }

private:
    std::shared_ptr<const Panels> panelsOf(uint64_t matrix) const {
        const uint64_t width = roundUp(m_columns, panelColumns);
        const std::shared_ptr<Panels> panels = m_store->find(this, matrix, m_rank * width * sizeof(float));
        const std::scoped_lock lock(panels->filling);
        if (!panels->starts.empty())
            return panels;
        std::vector<Scratch<float>>& memory = panels->memory;
        while (memory.size() < width / panelColumns)
            memory.emplace_back(m_rank * panelColumns);
        std::vector<float> row(width);
        for (uint64_t step = 0; step < m_rank; ++step) {
            readFiniteValues(m_factors.down, (matrix * m_rank + step) * m_columns, {row.data(), m_columns});
            for (uint64_t column = 0; column < width; column += panelColumns)
                std::copy_n(&row[column], panelColumns, &memory[column / panelColumns][step * panelColumns]);
        }
        panels->scale = static_cast<float>(m_factors.wholeScale());
        std::ranges::transform(memory, std::back_inserter(panels->starts), &Scratch<float>::data);
        return panels;
    }

    Factors m_factors;
    uint64_t m_rank;
    uint64_t m_rows;
    uint64_t m_columns;
    std::shared_ptr<PanelStore> m_store;
};

} // namespace

Shape Factors::shape() const {
    Shape product = down.shape;
    product[product.size() - 2] = up.shape[up.shape.size() - 2];
    return product;
}

double Factors::wholeScale() const {
    float stored = 1;
    if (alpha)
        readFiniteValues(*alpha, 0, {&stored, 1});
    return scale * stored;
}

Factors Factors::mirrored() const {
    return {transposed(down), transposed(up), scale, alpha};
}

TensorData productOf(const Factors& factors) {
    const Shape shape = factors.shape();
    return {shape, types::f32, storedBytes(types::f32, elementCount(shape)), std::make_shared<ProductSource>(factors)};
}

void readFiniteValues(const TensorData& data, uint64_t first, std::span<float> into) {
    data.readValues(first, into);
    if (!into.empty() && !std::isfinite(sumValues(std::span<const float>(into)).sum))
        fail("the adapter holds NaN or infinity, as after a training that diverged");
}

} // namespace ws
