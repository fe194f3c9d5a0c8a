#pragma once

#include <memory>
#include <span>

namespace ws {

/// A buffer that is about to be overwritten, so it is not zeroed first.
template <typename T>
class Scratch {
public:
    explicit Scratch(size_t size) : m_items(std::make_unique_for_overwrite<Items>(size)), m_size(size) {}

    T* data() const { return m_items.get(); }
    std::span<T> span() const { return {m_items.get(), m_size}; }
    T& operator[](size_t index) const { return m_items[index]; }

private:
    using Items = T[]; // NOLINT(modernize-avoid-c-arrays): the form that unique_ptr needs
    std::unique_ptr<Items> m_items;
    size_t m_size;
};

} // namespace ws
