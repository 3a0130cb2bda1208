#pragma once

// A GEMM of a group, on one tile of rows. Each thread keeps a worker of the engine, and so its packed B, from tile to
// tile.

#include <memlet/host/gemm/node.hpp>
#include <memlet/host/map/group_member.hpp>

#include <cstddef>
#include <cstdint>
#include <new>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Counts, class Tasklet, class C, class Options, int... Inputs, int... TiledAxes>
struct group_member<plan::member<plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>,
                                 plan::along<TiledAxes, 0, 0>...>> {
    using node = plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>;
    using runner = node_runner<node>;
    using target = typename C::array_type;
    template <class Array> static constexpr bool reads = reads_array<Array>(Tasklet{});
    template <class Array> static constexpr bool reads_rows_of = reads<Array>;
    static constexpr int first[sizeof...(TiledAxes)] = {};
    static constexpr bool is_privatised = false, has_total_rows = false, may_stream = false;

    template <class Frame> static std::int64_t own_bytes(const Frame& frame, const std::int64_t* sizes) {
        return worker_bytes + engine::scratch_bytes(shape_of_tile(frame, sizes), circumstances, 1);
    }

    template <class Frame> static void start(const Frame& frame, const std::int64_t* sizes, std::byte* own) {
        const engine::shape all = shape_of_tile(frame, sizes);
        if (!all.has_no_results && !all.has_no_terms)
            new (own) worker(engine::plan_for(all, circumstances, 1), 0, own + worker_bytes);
    }

    template <class Frame>
    static void combine_totals(const Frame& /*frame*/, const std::byte* /*own*/, int /*parts*/,
                               std::int64_t /*spacing*/) {}

    static constexpr bool is_row_axis(int /*axis*/) { return false; }
    static constexpr std::int64_t halo(int /*axis*/) { return 0; }
    static constexpr std::int64_t granule(int axis) { return axis == row_axis ? circumstances.rows : 1; }

    /// A B that does not stay in the cache is packed again for each tile.
    template <class Frame> static std::int64_t least_size(const Frame& frame, int axis) {
        return axis != row_axis ? 1 : keeps_b(frame) ? 24 : 192;
    }

    template <class Frame> static bool is_better_whole(const Frame& frame) { return !keeps_b(frame); }

    template <class Frame> static double bytes_per_point(const Frame& frame) {
        const box<node::depth> all = whole_box<node>(frame);
        return (points_on(all, row_operand & own_axes) + points_on(all, C::axes & own_axes)) * sizeof(T);
    }

    template <class Frame> static double work_per_point(const Frame& frame) {
        return points_on(whole_box<node>(frame), own_axes) * sizeof(T) / 8;
    }

    template <class Earlier> static constexpr bool looks_ahead_after() { return false; }

    template <bool LooksAhead, class Frame>
    static void run_tile(const Frame& frame, const box<sizeof...(TiledAxes)>& tile, bool /*is_unread*/,
                         std::byte* own) {
        box<node::depth> part = whole_box<node>(frame);
        int axis = 0;
        ((part.begin[TiledAxes] = tile.begin[axis], part.end[TiledAxes] = tile.end[axis], ++axis), ...);
        if (points_on(part, node::all_axes & ~product::k_axes) == 0) return;
        const bool has_terms = points_on(part, product::k_axes) > 0;
        const engine::operands<T> data = product::operands_at(frame, part.begin, has_terms);
        if (!has_terms)
            return engine::scale_results<typename product::ring>(product::shape_of(frame, part), data.c, data.beta);
        worker& running = *std::launder(reinterpret_cast<worker*>(own));
        (running.resize(TiledAxes, part.count(TiledAxes)), ...);
        if constexpr (product::a::array_type::is_tile) running.forget(&engine::offsets::a);
        if constexpr (product::b::array_type::is_tile) running.forget(&engine::offsets::b);
        multiply_scaled<product>(
            data, false, [&] { return product::shape_of(frame, part); },
            [&running](const engine::operands<T>& given) { running.run(given); });
    }

private:
    using product = product_of<node>;
    using T = typename product::T;
    using worker = engine::worker<typename product::ring>;

    static constexpr std::int64_t worker_bytes = (sizeof(worker) + 63) / 64 * 64;
    static constexpr bit_set tiled = (bit(TiledAxes) | ...);
    static constexpr bit_set own_axes = node::all_axes & ~tiled;
    static constexpr bit_set row_operand = (tiled & product::n_axes) != 0 ? product::b::axes : product::a::axes;

    /// The innermost axis of the group that runs along its rows.
    static constexpr int row_axis = [] {
        int found = none;
        int axis = 0;
        ((found = has(product::m_axes | product::n_axes, TiledAxes) ? axis : found, ++axis), ...);
        return found;
    }();

    static constexpr engine::circumstances circumstances = [] {
        engine::circumstances given = product::circumstances;
        given.kept = (tiled & product::n_axes) != 0 ? &engine::offsets::a : &engine::offsets::b;
        return given;
    }();

    template <class Frame> static bool keeps_b(const Frame& frame) {
        const bit_set b_axes = ((product::m_axes | product::n_axes) & ~row_operand) | product::k_axes;
        return points_on(whole_box<node>(frame), b_axes) * sizeof(T) <= engine::b_box_bytes;
    }

    template <class Frame> static engine::shape shape_of_tile(const Frame& frame, const std::int64_t* sizes) {
        box<node::depth> part = whole_box<node>(frame);
        ((part.end[TiledAxes] = *sizes++), ...);
        return product::shape_of(frame, part, tiled);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
