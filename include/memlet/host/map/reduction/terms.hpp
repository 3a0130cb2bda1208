#pragma once

// What all ways to run a map with a combining write share.

#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/row.hpp>
#include <memlet/host/map/stages.hpp>

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map> struct terms_of {
    using T = typename Map::body::result;
    using combiner = typename Map::combiner;
    static constexpr int lanes = lanes_of<Map>;
    using values = simd::pack<T, lanes>;
    /// Only -0 leaves every real as it is when it is added, -0 included.
    static constexpr T identity = [] {
        if constexpr (Map::accumulates && std::floating_point<T> && std::same_as<combiner, ops::add>)
            return -T{0};
        else
            return ops::identity_of<T>(ops::code<combiner>);
    }();

    // Long sums stay accurate because no lane takes more than a block of terms before it joins a total: one in double,
    // or along a row a `pairwise_sum`.
    static constexpr bool is_blocked = std::same_as<combiner, ops::add> && !std::integral<T>;
    static constexpr std::int64_t block = 128;
    using wide =
        std::conditional_t<!is_blocked, T, std::conditional_t<complex_number<T>, std::complex<double>, double>>;

    MEMLET_INLINE static values neutral() { return simd::broadcast<lanes>(identity); }

    MEMLET_INLINE static values combined(const values& a) { return a; }
    MEMLET_INLINE static values combined(const values& a, const values& b) { return simd::apply<combiner, T>(a, b); }
    template <class... More>
    MEMLET_INLINE static values combined(const values& a, const values& b, const More&... more) {
        return combined(combined(a, b), combined(more...));
    }

    template <class Frame> MEMLET_INLINE static void write(const Frame& frame, const std::int64_t* point, T result) {
        T* const address = Map::target::address(frame, point);
        if constexpr (Map::accumulates) result = combiner::apply(plan::load_element<T>(address), result);
        plan::store_element(address, result);
    }
};

/// Adds up blocks of terms as the leaves of a binary tree, as NumPy does, so the error hardly grows with their number.
template <class Map> class pairwise_sum {
    using terms = terms_of<Map>;
    using values = typename terms::values;

public:
    static constexpr std::int64_t block = 16;

    MEMLET_INLINE void add(values sum) {
        for (std::uint64_t carries = blocks_++; carries % 2 == 1; carries /= 2)
            sum = terms::combined(pending_[--size_], sum);
        pending_[size_++] = sum;
    }

    /// The sum in each lane, given the terms since the last block.
    MEMLET_INLINE values finished(values last) {
        if constexpr (terms::is_blocked)
            while (size_ > 0) last = terms::combined(pending_[--size_], last);
        return last;
    }

private:
    std::uint64_t blocks_ = 0;
    int size_ = 0;
    values pending_[terms::is_blocked ? 48 : 1]; // one for each bit of `blocks_` that is set
};

/// Where the results of a box go, in loop order: to the map's target; or, if `next` is not null, there, one after
/// another. With `Joins` they are combined with the wide totals that are there.
template <class Map, bool Joins> struct destination {
    using terms = terms_of<Map>;
    using element = std::conditional_t<Joins, typename terms::wide, typename terms::T>;
    element* next;

    /// With no terms to add, the target need not even exist.
    MEMLET_INLINE bool stays_as_it_is(const box<Map::depth>& part) const {
        return Map::accumulates && next == nullptr &&
               points_on(part, Map::reduced & ~ragged_axes(typename Map::counts{})) == 0;
    }

    template <class Frame>
    MEMLET_INLINE void take([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* point,
                            typename terms::T result) {
        if constexpr (Joins) {
            plan::store_element(
                next, terms::combiner::apply(plan::load_element<element>(next), static_cast<element>(result)));
            ++next;
        } else if (next != nullptr) [[unlikely]] {
            plan::store_element(next++, result);
        } else {
            terms::write(frame, point, result);
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
