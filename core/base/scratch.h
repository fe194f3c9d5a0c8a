#pragma once

#include <memory>
#include <span>

namespace ws {

/// A buffer of numbers that is about to be overwritten, so it is not zeroed first.
template <typename T>
class Scratch {
public:
    explicit Scratch(size_t size)
        : m_items(static_cast<T*>(::operator new(size * sizeof(T), alignment))), m_size(size) {}

    T* data() const { return m_items.get(); }
    std::span<T> span() const { return {m_items.get(), m_size}; }
    T& operator[](size_t index) const { return data()[index]; }

private:
    // A vector that straddles two cache lines is slow to store.
    static constexpr std::align_val_t alignment{64};

    struct Free {
        void operator()(T* items) const { ::operator delete(items, alignment); }
    };

    std::unique_ptr<T, Free> m_items;
    size_t m_size;
};

} // namespace ws
