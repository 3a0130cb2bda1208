#pragma once

// The library's own array.

#include <memlet/data/shape.hpp>
#include <memlet/data/storage.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/limits.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace memlet {

namespace detail {

/// Asks for a tensor whose every element the caller is about to write.
struct uninitialised {};

} // namespace detail

/// Owns its elements: row-major, 64-byte aligned and zeroed. Copies are deep, and a move leaves every extent 0.
template <detail::storable T, std::size_t Rank>
    requires(!std::is_const_v<T>)
class tensor {
    static_assert(Rank <= detail::max_rank, "an array has at most 12 axes");
    static_assert(alignof(T) <= detail::tensor_alignment, "a tensor aligns its elements to at most 64 bytes");

public:
    using element_type = T;
    using value_type = T;
    static constexpr std::size_t rank = Rank;

    MEMLET_PER_ISA tensor() = default;

    /// Throws `error` for extents that are negative or whose product overflows.
    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank && Rank > 0)
    MEMLET_PER_ISA explicit tensor(Integers... extents)
        : tensor(detail::per_axis<Rank>{static_cast<std::int64_t>(extents)...}) {}

    MEMLET_PER_ISA explicit tensor(const std::array<std::int64_t, Rank>& extents)
        : tensor(detail::uninitialised{}, extents) {
        // Not std::fill_n or std::copy_n, which other instruction sets would share.
        if constexpr (detail::number<T>)
            for (T& element : *this) element = T(0);
        else if (size() > 0)
            std::memset(static_cast<void*>(data()), 0, static_cast<std::size_t>(size()) * sizeof(T));
    }

    MEMLET_PER_ISA tensor(detail::uninitialised, const std::array<std::int64_t, Rank>& extents)
        : storage_(detail::checked_size(extents, sizeof(T))), extents_(extents) {}

    MEMLET_PER_ISA tensor(const tensor& other) : tensor(detail::uninitialised{}, other.extents_) {
        copy_elements(other);
    }

    MEMLET_PER_ISA tensor(tensor&& other) noexcept
        : storage_(std::move(other.storage_)), extents_(std::exchange(other.extents_, {})) {}

    MEMLET_PER_ISA ~tensor() = default;

    /// Takes the other's extents too. Where the size stays the same, so does the memory.
    MEMLET_PER_ISA tensor& operator=(const tensor& other) {
        if (this == &other) return *this;
        if (size() != other.size()) storage_ = storage(other.size());
        extents_ = other.extents_;
        copy_elements(other);
        return *this;
    }

    MEMLET_PER_ISA tensor& operator=(tensor&& other) noexcept {
        storage_ = std::move(other.storage_);
        extents_ = std::exchange(other.extents_, {});
        return *this;
    }

    /// A statement: writes the elements, and never resizes.
    template <class Source>
        requires(!std::same_as<std::remove_cvref_t<Source>, tensor>)
    MEMLET_PER_ISA tensor& operator=(Source&& source) & {
        view_over(data()) = std::forward<Source>(source);
        return *this;
    }

    MEMLET_PER_ISA T* data() { return storage_.get(); }
    MEMLET_PER_ISA const T* data() const { return storage_.get(); }

    MEMLET_PER_ISA T* begin() { return data(); }
    MEMLET_PER_ISA T* end() { return data() + size(); }
    MEMLET_PER_ISA const T* begin() const { return data(); }
    MEMLET_PER_ISA const T* end() const { return data() + size(); }

    MEMLET_PER_ISA std::int64_t extent(std::size_t axis) const { return extents_[axis]; }
    MEMLET_PER_ISA std::int64_t stride(std::size_t axis) const { return detail::row_major_strides(extents_)[axis]; }
    MEMLET_PER_ISA std::int64_t size() const { return view_over(data()).size(); }

    /// One element, with no bounds check.
    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    MEMLET_PER_ISA T& operator()(Integers... position) {
        return view_over(data())(position...);
    }

    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    MEMLET_PER_ISA const T& operator()(Integers... position) const {
        return view_over(data())(position...);
    }

    /// Index notation and slices. The result refers to the elements, so a temporary tensor is refused.
    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    MEMLET_PER_ISA decltype(auto) operator()(const Subscripts&... subscripts) & {
        return view_over(data())(subscripts...);
    }

    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    MEMLET_PER_ISA decltype(auto) operator()(const Subscripts&... subscripts) const& {
        return view_over(data())(subscripts...);
    }

    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    void operator()(const Subscripts&...) const&& = delete;

private:
    using storage = std::conditional_t<Rank == 0, detail::single_storage<T>, detail::heap_storage<T>>;

    template <class Element> MEMLET_PER_ISA MEMLET_INLINE array_view<Element, Rank> view_over(Element* elements) const {
        return {detail::trusted{}, elements, extents_, detail::row_major_strides(extents_)};
    }

    MEMLET_PER_ISA void copy_elements(const tensor& other) {
        if (size() > 0)
            std::memcpy(static_cast<void*>(data()), other.data(), static_cast<std::size_t>(size()) * sizeof(T));
    }

    storage storage_;
    detail::per_axis<Rank> extents_{};
};

} // namespace memlet
