#pragma once

// Containers for constant evaluation. Compilers charge for every statement they interpret, and the standard
// containers spend dozens on one push_back.

#include <memlet/support/config.hpp>

#include <cstdint>

namespace memlet::detail {

/// In the place of an id or a position.
inline constexpr int none = -1;

/// At most Capacity elements, held in place.
template <class T, int Capacity> struct small_list {
    T items[Capacity]{};
    int size = 0;

    constexpr void push(const T& item) { items[size++] = item; }
    constexpr T& operator[](int position) { return items[position]; }
    constexpr const T& operator[](int position) const { return items[position]; }
    constexpr T* begin() { return items; }
    constexpr T* end() { return items + size; }
    constexpr const T* begin() const { return items; }
    constexpr const T* end() const { return items + size; }

    constexpr bool operator==(const small_list& other) const {
        if (size != other.size) return false;
        for (int n = 0; n < size; ++n)
            if (!(items[n] == other.items[n])) return false;
        return true;
    }
};

// At -O3 GCC 12 vectorises the filling of a new array, and then warns of stores in a loop that never runs.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

/// A growing array. As with std::vector, growth invalidates references. In constexpr code, keep new lists out of the
/// arms of `?:`: GCC 12 frees their memory too early.
template <class T> class list {
public:
    constexpr list() = default;
    constexpr explicit list(int size)
        : items_(size > 0 ? new T[unsigned(size)]() : nullptr), size_(size), room_(size) {}
    constexpr list(const list& other) : list(other.size_) {
        for (int n = 0; n < size_; ++n) items_[n] = other.items_[n];
    }
    constexpr list(list&& other) noexcept { swap(other); }
    constexpr list& operator=(const list& other) {
        list copy(other);
        swap(copy);
        return *this;
    }
    constexpr list& operator=(list&& other) noexcept {
        swap(other);
        return *this;
    }
    constexpr ~list() { delete[] items_; }

    /// Returns the position of the new element.
    constexpr int push(T&& item) {
        if (size_ == room_) reserve(room_ == 0 ? 8 : 2 * room_);
        items_[size_] = static_cast<T&&>(item);
        return size_++;
    }

    constexpr int push(const T& item) {
        if (size_ == room_) return push(T(item)); // `item` may be one of the elements that are about to move
        items_[size_] = item;
        return size_++;
    }

    constexpr void pop() { --size_; }

    constexpr void reserve(int room) {
        if (room <= room_) return;
        T* const larger = new T[unsigned(room)];
        for (int n = 0; n < size_; ++n) larger[n] = static_cast<T&&>(items_[n]);
        delete[] items_;
        items_ = larger;
        room_ = room;
    }

    constexpr bool contains(const T& item) const {
        for (int n = 0; n < size_; ++n)
            if (items_[n] == item) return true;
        return false;
    }

    /// The standard's algorithms take long to instantiate and to evaluate.
    template <class Test> constexpr bool any(const Test& test) const {
        for (int n = 0; n < size_; ++n)
            if (test(items_[n])) return true;
        return false;
    }

    constexpr void push_unique(const T& item) {
        if (!contains(item)) push(item);
    }

    /// Removes every element equal to `item`.
    constexpr void erase(const T& item) {
        int kept = 0;
        for (int n = 0; n < size_; ++n)
            if (!(items_[n] == item)) items_[kept++] = items_[n];
        size_ = kept;
    }

    constexpr int size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T& operator[](int position) { return items_[position]; }
    constexpr const T& operator[](int position) const { return items_[position]; }
    constexpr T& back() { return items_[size_ - 1]; }
    constexpr const T& back() const { return items_[size_ - 1]; }
    constexpr T* begin() { return items_; }
    constexpr const T* begin() const { return items_; }
    constexpr T* end() { return size_ == 0 ? items_ : items_ + size_; }
    constexpr const T* end() const { return size_ == 0 ? items_ : items_ + size_; }

    constexpr bool operator==(const list& other) const {
        if (size_ != other.size_) return false;
        for (int n = 0; n < size_; ++n)
            if (!(items_[n] == other.items_[n])) return false;
        return true;
    }

private:
    template <class, int> friend class interned; // which saves a call on each access

    constexpr void swap(list& other) noexcept {
        T* const items = items_;
        const int size = size_;
        const int room = room_;
        items_ = other.items_, size_ = other.size_, room_ = other.room_;
        other.items_ = items, other.size_ = size, other.room_ = room;
    }

    T* items_ = nullptr;
    int size_ = 0;
    int room_ = 0;
};

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

constexpr std::uint64_t hash_step(std::uint64_t hash, std::int64_t value) {
    return (hash * 1000003) + static_cast<std::uint64_t>(value);
}

/// A table that gives equal values the same id. Ids count up from 0 in order of first appearance.
template <class T, int Buckets = 61> class interned {
public:
    constexpr int intern(const T& value) {
        const int bucket = static_cast<int>(value.hash() % bucket_count);
        for (int link = heads_[bucket]; link != 0; link = next_.items_[link - 1])
            if (values_.items_[link - 1] == value) return link - 1;
        next_.push(heads_[bucket]);
        heads_[bucket] = values_.push(value) + 1;
        return heads_[bucket] - 1;
    }

    constexpr int size() const { return values_.size_; }
    constexpr const T& operator[](int id) const { return values_.items_[id]; }
    constexpr const list<T>& values() const { return values_; }

private:
    static constexpr int bucket_count = Buckets;

    list<T> values_;
    list<int> next_; // Links hold an id plus one, so that 0 ends a chain.
    int heads_[bucket_count]{};
};

/// A set of small integers, such as the axes of a map.
using bit_set = std::uint64_t;

MEMLET_HOST_DEVICE constexpr bit_set bit(int position) { return bit_set{1} << position; }
MEMLET_HOST_DEVICE constexpr bit_set first_bits(int count) { return bit(count) - 1; }
MEMLET_HOST_DEVICE constexpr bool has(bit_set set, int position) { return ((set >> position) & 1) != 0; }
constexpr bool is_single(bit_set set) { return set != 0 && (set & (set - 1)) == 0; }

MEMLET_HOST_DEVICE constexpr int lowest(bit_set set) {
#if !defined(__CUDACC__)
    return __builtin_ctzll(set | bit(63));
#else
    int position = 0;
    for (int half = 32; half > 0; half /= 2)
        if ((set >> position & first_bits(half)) == 0) position += half;
    return position;
#endif
}

constexpr int count_of(bit_set set) {
    int count = 0;
    for (; set != 0; set &= set - 1) ++count;
    return count;
}

} // namespace memlet::detail
