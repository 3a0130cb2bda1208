#pragma once

// A gather from a row that fits in two registers, as table(code(i)) may be, is a permutation of those.

#include <memlet/host/isa.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Small enough that a place which is computed in 32 bits cannot wrap into the row.
inline constexpr std::int64_t max_lookup_offset = 1 << 16;

/// A checked subscript that is a constant plus or minus an element, whose neighbours along `Axis` are next to it.
template <int Axis, class Subscript> struct lookup_place {
    static constexpr bool exists = false;
};

template <int Axis, class Label, std::int64_t Offset, std::int64_t Sign, class Codes, class Extent>
    requires(Codes::is_contiguous(Axis) && !has(Extent::axes, Axis) && simd::integer<typename Codes::type> &&
             (sizeof(typename Codes::type) < 4 || std::same_as<typename Codes::type, std::int32_t>) &&
             (Sign == 1 || Sign == -1) && Offset > -max_lookup_offset && Offset < max_lookup_offset)
struct lookup_place<
    Axis,
    plan::affine<
        0, plan::term<1, plan::inside<Label, plan::affine<Offset, plan::term<Sign, plan::load<Codes>>>, Extent>>>> {
    static constexpr bool exists = true;
    using extent = Extent;

    template <class Place, int Lanes, class Frame>
    MEMLET_INLINE static simd::pack<Place, Lanes> at(const Frame& frame, const std::int64_t* point) {
        const auto codes = simd::convert<Place>(simd::load<Lanes>(Codes::address(frame, point)));
        return {(codes.lanes * static_cast<Place>(Sign)) + static_cast<Place>(Offset)};
    }
};

template <int Axis, int Lanes, class Memlet> struct lookup {
    static constexpr bool exists = false;
};

template <int Axis, int Lanes, class Array, class... Subscripts>
    requires(Array::unit_axis != none && !Array::is_tile && (0 + ... + int{has(Subscripts::axes, Axis)}) == 1 &&
             lookup_place<Axis, plan::type_at<Array::unit_axis, plan::types<Subscripts...>>>::exists &&
             std::is_arithmetic_v<typename Array::type> && sizeof(typename Array::type) >= 4 && Lanes >= 8)
struct lookup<Axis, Lanes, plan::memlet<Array, Subscripts...>> {
    using T = typename Array::type;
    using place = simd::unsigned_like<T>;
    using values = simd::pack<T, Lanes>;
    using subscript = lookup_place<Axis, plan::type_at<Array::unit_axis, plan::types<Subscripts...>>>;
    static constexpr bool exists = simd::has_native<simd::permute, values, simd::pack<place, Lanes>>;

    /// For the vector at `point`. Returns false if the row is too long, or a place lies outside it.
    template <class Frame>
    MEMLET_INLINE static bool find(const Frame& frame, const std::int64_t* point, values& found) {
        const std::int64_t extent = subscript::extent::at(frame, point);
        if (extent > std::int64_t{2} * Lanes) return false;
        const auto places = subscript::template at<place, Lanes>(frame, point);
        const auto limit = simd::broadcast<Lanes>(static_cast<place>(extent));
        if (simd::any_lane(simd::apply<ops::greater_equal, bool>(places, limit))) return false;

        const auto& bound = frame.arrays[Array::id];
        const T* row = static_cast<const T*>(bound.data);
        int n = 0;
        ((row += has(Subscripts::axes, Axis) ? 0 : Subscripts::at(frame, point) * bound.strides[n], ++n), ...);
        const auto count = static_cast<int>(extent);
        found = simd::native(simd::permute{}, simd::load_first<Lanes>(row, std::min(count, Lanes)), places);
        if (count <= Lanes) return true;
        const values further =
            simd::native(simd::permute{}, simd::load_first<Lanes>(row + Lanes, count - Lanes), places);
        found.lanes = places.lanes < Lanes ? found.lanes : further.lanes;
        return true;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
