#pragma once

// The library's own array.

#include <memlet/data/shape.hpp>
#include <memlet/data/storage.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/limits.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet {

namespace detail {

/// Asks for a tensor whose every element the caller is about to write.
struct uninitialised {};

} // namespace detail

/// Owns its elements: row-major, 64-byte aligned and zeroed. Copies are deep, and a move leaves every extent 0.
template <detail::number T, std::size_t Rank> class tensor {
    static_assert(Rank <= detail::max_rank, "an array has at most 12 axes");

public:
    using element_type = T;
    using value_type = T;
    static constexpr std::size_t rank = Rank;

    tensor() = default;

    /// Throws `error` for extents that are negative or whose product overflows.
    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank && Rank > 0)
    explicit tensor(Integers... extents) : tensor(detail::per_axis<Rank>{static_cast<std::int64_t>(extents)...}) {}

    explicit tensor(const std::array<std::int64_t, Rank>& extents) : tensor(detail::uninitialised{}, extents) {
        std::fill_n(data(), size(), T(0));
    }

    tensor(detail::uninitialised, const std::array<std::int64_t, Rank>& extents)
        : storage_(detail::checked_size(extents, sizeof(T))), extents_(extents) {}

    tensor(const tensor& other) : tensor(detail::uninitialised{}, other.extents_) {
        std::copy_n(other.data(), other.size(), data());
    }

    tensor(tensor&& other) noexcept
        : storage_(std::move(other.storage_)), extents_(std::exchange(other.extents_, {})) {}

    ~tensor() = default;

    /// Takes the other's extents too. Where the size stays the same, so does the memory.
    tensor& operator=(const tensor& other) {
        if (this == &other) return *this;
        if (size() != other.size()) storage_ = storage(other.size());
        extents_ = other.extents_;
        std::copy_n(other.data(), other.size(), data());
        return *this;
    }

    tensor& operator=(tensor&& other) noexcept {
        storage_ = std::move(other.storage_);
        extents_ = std::exchange(other.extents_, {});
        return *this;
    }

    /// A statement: writes the elements, and never resizes.
    template <class Source>
        requires(!std::same_as<std::remove_cvref_t<Source>, tensor>)
    tensor& operator=(Source&& source) & {
        view_over(data()) = std::forward<Source>(source);
        return *this;
    }

    T* data() { return storage_.get(); }
    const T* data() const { return storage_.get(); }

    T* begin() { return data(); }
    T* end() { return data() + size(); }
    const T* begin() const { return data(); }
    const T* end() const { return data() + size(); }

    std::int64_t extent(std::size_t axis) const { return extents_[axis]; }
    std::int64_t stride(std::size_t axis) const { return detail::row_major_strides(extents_)[axis]; }
    std::int64_t size() const { return view_over(data()).size(); }

    /// One element, with no bounds check.
    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    T& operator()(Integers... position) {
        return view_over(data())(position...);
    }

    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    const T& operator()(Integers... position) const {
        return view_over(data())(position...);
    }

    /// Index notation and slices. The result refers to the elements, so a temporary tensor is refused.
    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    decltype(auto) operator()(const Subscripts&... subscripts) & {
        return view_over(data())(subscripts...);
    }

    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    decltype(auto) operator()(const Subscripts&... subscripts) const& {
        return view_over(data())(subscripts...);
    }

    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    void operator()(const Subscripts&...) const&& = delete;

private:
    using storage = std::conditional_t<Rank == 0, detail::single_storage<T>, detail::heap_storage<T>>;

    template <class Element> MEMLET_INLINE array_view<Element, Rank> view_over(Element* elements) const {
        return {detail::trusted{}, elements, extents_, detail::row_major_strides(extents_)};
    }

    storage storage_;
    detail::per_axis<Rank> extents_{};
};

} // namespace memlet
