#pragma once

// Describes a group to the code that runs it.

#include <memlet/host/gemm/product_member.hpp>
#include <memlet/host/gemm/summing_member.hpp>
#include <memlet/host/map/group_driver.hpp>
#include <memlet/host/map/group_member.hpp>
#include <memlet/runtime/workspace.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Tile> struct tile_of;

template <class Array, class Extents, int... TiledAxes> struct tile_of<plan::allocation<Array, Extents, TiledAxes...>> {
    static constexpr int axes[sizeof...(TiledAxes)] = {TiledAxes...};

    template <class Frame>
    MEMLET_INLINE static tile_array in(Frame& frame, int writer, checked_arithmetic& arithmetic) {
        runtime::set_extents<Array>(Extents{}, frame, arithmetic);
        auto& bound = frame.arrays[Array::id];
        return {&bound.data,
                &bound.origin,
                bound.extents,
                bound.strides,
                Array::rank,
                Array::unit_axis,
                sizeof(typename Array::type),
                axes,
                writer};
    }
};

template <class Counts, int... Sizes, class... Tiles, class... Members>
struct node_runner<plan::group<Counts, std::integer_sequence<int, Sizes...>, plan::types<Tiles...>, Members...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> MEMLET_INLINE static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        return run_group(code<Frame>, &frame, frame.has_team, threads, nullptr);
    }

    template <class Frame> MEMLET_INLINE static void run(const Frame& frame, std::byte* scratch, int threads) {
        run_group(code<Frame>, &frame, frame.has_team, threads, &scratch);
    }

private:
    static_assert(sizeof...(Members) <= max_group_members);
    using first = group_member<plan::type_at<0, plan::types<Members...>>>;

    template <class Array> static constexpr bool is_read = (group_member<Members>::template reads<Array> || ...);

    /// Of those that write an array, the last.
    template <int Array>
    static constexpr int writer_of = [] {
        int found = 0;
        int member = 0;
        ((found = group_member<Members>::template writes<Array> ? member : found, ++member), ...);
        return found;
    }();

    template <class Frame> static void with_copy(const void* frame, group_code::frame_user* use, const void* context) {
        Frame own = *static_cast<const Frame*>(frame);
        checked_arithmetic arithmetic;
        const tile_array tiles[] = {tile_of<Tiles>::in(own, writer_of<Tiles::id>, arithmetic)..., {}};
        if (arithmetic.overflowed) plan::refuse_overflow();
        use(context, &own, {tiles, sizeof...(Tiles)});
    }

    static constexpr std::int64_t fixed_sizes[sizeof...(Sizes) + 1] = {Sizes...};

    template <class Frame>
    static constexpr member_code members[sizeof...(Members)] = {
        group_member<Members>::template code<Frame, first>(is_read<typename group_member<Members>::target>)...};

    template <class Frame>
    static constexpr group_code code{Counts::size, sizeof...(Sizes) > 0 ? fixed_sizes : nullptr, members<Frame>,
                                     read_counts<Counts, Frame>, with_copy<Frame>};
};

} // namespace memlet::detail::host::inline MEMLET_ISA
