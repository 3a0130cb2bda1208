#pragma once

// A convolution and its epilogue. The convolution chooses the tiles, and its sums are the epilogue's tile.

#include <memlet/host/conv/node.hpp>
#include <memlet/host/map/group.hpp>
#include <memlet/host/map/node.hpp>
#include <memlet/plan/reorder.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The epilogue's loops are the group's axes, in their order.
template <class Counts, int... Sizes, class Tile, class Extents, int... TileAxes, class Loops, class Tasklet, class Y,
          class Options, int... Inputs, int... Axes, class Map, class... Along>
struct node_runner<plan::group<
    Counts, std::integer_sequence<int, Sizes...>, plan::types<plan::allocation<Tile, Extents, TileAxes...>>,
    plan::member<plan::library_node<library::conv, Loops, Tasklet, Y, Options, Inputs...>, plan::along<Axes, 0, 0>...>,
    plan::member<Map, Along...>>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const conv::problem all = node::problem_of(frame);
        return all.has_results() ? convolver_for(frame, all, threads).scratch_bytes() : 0;
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        const conv::problem all = node::problem_of(frame);
        if (!all.has_results()) return;
        conv::operands<T> data = node::operands_of(frame, all);
        data.y = far_array(frame, plan::read<typename Map::target>{});
        data.also_read = first_far_read(frame, typename Map::body{});
        data.context = &frame;
        data.epilogue = finish<Map, false, Frame>;
        if constexpr (may_turn)
            if (is_turned(frame)) data.epilogue = finish<plan::rotated_t<turn, Map>, true, Frame>;
        data.unit_axis = along_filters && !is_turned(frame) ? conv::channel_axis : conv::column_axis;
        convolver_for(frame, all, threads).run(data, scratch);
    }

private:
    using node = convolution_of<plan::library_node<library::conv, Loops, Tasklet, Y, Options, Inputs...>>;
    using T = typename node::T;

    static constexpr int depth = Map::depth;
    static constexpr int windows[sizeof...(Axes)] = {node::window_for(Axes)...};
    static constexpr int tile_axes[sizeof...(TileAxes)] = {TileAxes...};
    static constexpr bool along_filters = windows[depth - 1] == conv::channel_axis;

    /// Where its type does not say how the target lies in memory, the epilogue is compiled along rows as well.
    static constexpr bool may_turn =
        along_filters && depth > 1 &&
        Map::target::array_type::unit_axis == none&& windows[depth > 1 ? depth - 2 : 0] == conv::column_axis;
    using turn = plan::rotation<depth, windows[0] == conv::image_axis ? 1 : 0, tile_axes[depth > 1 ? depth - 2 : 0]>;

    template <class Frame> static bool is_turned([[maybe_unused]] const Frame& frame) {
        if constexpr (may_turn) {
            std::int64_t point[depth] = {};
            const auto stride_along = [&](int axis) { return std::abs(Map::target::stride(frame, point, axis)); };
            return stride_along(depth - 2) < stride_along(depth - 1) ||
                   whole_box(typename Map::counts{}, frame).end[depth - 1] == 1;
        } else {
            return false;
        }
    }

    template <class Frame>
    static typename node::convolver convolver_for(const Frame& frame, const conv::problem& all, int threads) {
        return {all, node::circumstances(along_filters && !is_turned(frame)), threads};
    }

    template <class Variant, bool IsTurned, class Frame>
    static void finish(const void* context, const conv::region& done, const conv::results<T>& sums) {
        Frame own = *static_cast<const Frame*>(context);
        auto& tile = own.arrays[Tile::id];
        tile.data = sums.data, tile.origin = 0;
        box<depth> part{};
        for (int axis = 0; axis < depth; ++axis) {
            const int loop = IsTurned ? turn::of_axis(axis) : axis;
            part.begin[loop] = done.begin[windows[axis]];
            part.end[loop] = part.begin[loop] + done.count[windows[axis]];
            tile.strides[tile_axes[axis]] = sums.strides[windows[axis]];
            tile.origin -= part.begin[loop] * sums.strides[windows[axis]];
        }
        run_box<Variant, false>(own, part.begin, part.end, {});
    }

    /// An array that the epilogue goes through, for the convolution to fetch ahead.
    template <class Frame, class Instruction>
    static conv::results<T> far_array(const Frame& /*frame*/, Instruction /*instruction*/) {
        return {};
    }

    template <class Frame, class Memlet>
        requires(std::same_as<typename Memlet::type, T> && Memlet::axes == Map::all_axes && Memlet::nonlinear == 0 &&
                 !Memlet::array_type::is_tile)
    static conv::results<T> far_array(const Frame& frame, plan::read<Memlet> /*instruction*/) {
        std::int64_t point[depth] = {};
        conv::results<T> array{Memlet::address(frame, point)};
        for (int axis = 0; axis < depth; ++axis) array.strides[windows[axis]] = Memlet::stride(frame, point, axis);
        return array;
    }

    template <class Frame, class... Instructions>
    static conv::results<T> first_far_read(const Frame& frame, plan::tasklet<Instructions...> /*body*/) {
        for (const conv::results<T>& array : {far_array(frame, Instructions{})...})
            if (array.data != nullptr) return array;
        return {};
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
