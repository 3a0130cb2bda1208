#pragma once

// A GEMM of a group, on one tile of rows. Each thread keeps a worker of the engine, and so its packed B, from tile to
// tile.

#include <memlet/host/gemm/node.hpp>
#include <memlet/host/map/group_member.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

namespace memlet::detail::host::inline MEMLET_ISA {

struct rows_of_product {
    bit_set tiled;
    bool has_terms, a_is_tile, b_is_tile;
};

/// `worker` is the thread's own, unless there are no terms.
template <class Ring>
MEMLET_NOINLINE void multiply_rows(void* worker, const product_kind& kind, std::span<const product_axis> axes,
                                   const engine::operands<typename Ring::result>& data, rows_of_product rows) {
    if (!rows.has_terms) return engine::scale_results<Ring>(shape_of(kind, axes), data.c, data.beta);
    auto& running = *std::launder(static_cast<engine::worker<Ring>*>(worker));
    for (bit_set rest = rows.tiled; rest != 0; rest &= rest - 1)
        running.resize(lowest(rest), axes[static_cast<std::size_t>(lowest(rest))].count);
    if (rows.a_is_tile) running.forget(&engine::offsets::a);
    if (rows.b_is_tile) running.forget(&engine::offsets::b);
    multiply_scaled(kind, axes, data, false, [&running](const auto& given) { running.run(given); });
}

/// What does not depend on how a GEMM is tiled.
template <class Node, class Frame>
constexpr member_code code_of_product(const member_axis* axes, bit_set own_axes, part_kernel* run_tile) {
    member_code own{
        axes,    Node::depth, own_axes, product_of<Node>::term_bytes / 8, {}, read_counts<typename Node::counts, Frame>,
        run_tile};
    own.scratch_bytes = [](const void* frame, int threads) {
        return node_runner<Node>::scratch_bytes(*static_cast<const Frame*>(frame), threads);
    };
    own.run_whole = [](const void* frame, std::byte* scratch, int threads) {
        node_runner<Node>::run(*static_cast<const Frame*>(frame), scratch, threads);
    };
    return own;
}

template <class Counts, class Tasklet, class C, class Options, int... Inputs, int... TiledAxes>
    requires(!(has(Options::reduced, TiledAxes) || ...))
struct group_member<plan::member<plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>,
                                 plan::along<TiledAxes, 0, 0>...>> {
    using node = plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>;
    using target = typename C::array_type;
    template <int Array> static constexpr bool writes = target::id == Array;
    template <class Array> static constexpr bool reads = reads_array<Array>(Tasklet{});
    template <class Array> static constexpr bool reads_rows_of = reads<Array>;

    template <class Frame, class Leader> static constexpr member_code code(bool /*is_read*/) {
        member_code own = code_of_product<node, Frame>(axes, own_axes, run_tile<Frame>);
        own.streamed[0] = {row_operand & own_axes, sizeof(T)}, own.streamed[1] = {C::axes & own_axes, sizeof(T)};
        if constexpr (!unrolled_product<product>::suits) own.own_bytes = own_bytes<Frame>, own.start = start<Frame>;
        own.packed = {((product::m_axes | product::n_axes) & ~row_operand) | product::k_axes, product::term_bytes};
        own.most_packed = engine::b_box_bytes;
        own.may_stream = std::floating_point<T> && (tiled & product::m_axes) != 0 && is_single(product::k_axes) &&
                         product::b::is_contiguous(lowest(product::k_axes)) && !circumstances.converts_b &&
                         !circumstances.b_is_in_panels;
        return own;
    }

private:
    using product = product_of<node>;
    using T = typename product::T;
    using worker = engine::worker<typename product::ring>;

    static constexpr std::int64_t worker_bytes = (sizeof(worker) + 63) / 64 * 64;
    static constexpr bit_set tiled = (bit(TiledAxes) | ...);
    static constexpr bit_set own_axes = node::all_axes & ~tiled;
    static constexpr bit_set row_operand = (tiled & product::n_axes) != 0 ? product::b::axes : product::a::axes;

    /// Of its axes that run along its rows, the one that is innermost in the group.
    static constexpr int row_axis = [] {
        int found = none;
        ((found = has(product::m_axes | product::n_axes, TiledAxes) ? TiledAxes : found), ...);
        return found;
    }();

    static constexpr engine::circumstances circumstances = [] {
        engine::circumstances given = product::circumstances;
        given.kept = (tiled & product::n_axes) != 0 ? &engine::offsets::a : &engine::offsets::b;
        return given;
    }();

    static engine::circumstances circumstances_for(tile_shape tile) {
        return tile.is_whole_share ? product::circumstances : circumstances;
    }

    /// A B that does not stay in the cache is packed again for each tile, which must then be taller.
    static constexpr auto along = [](int axis) {
        const bool is_row =
            row_axis != none && has(has(product::m_axes, row_axis) ? product::m_axes : product::n_axes, axis);
        return is_row ? member_axis{axis, 0, 0, false, circumstances.rows, 24, 192, true}
                      : member_axis{axis, 0, 0, false, 1, 1, 1};
    };
    static constexpr member_axis axes[sizeof...(TiledAxes)] = {along(TiledAxes)...};

    template <class Frame> static engine::shape shape_of_tile(const void* erased, const std::int64_t* sizes) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        box<node::depth> part = whole_box(Counts{}, frame);
        ((part.end[TiledAxes] = *sizes++), ...);
        return shape_of(product::kind, product::axes_of(frame, part), tiled);
    }

    template <class Frame> static std::int64_t own_bytes(const void* frame, tile_shape tile) {
        return worker_bytes +
               engine::scratch_bytes(shape_of_tile<Frame>(frame, tile.sizes), circumstances_for(tile), 1);
    }

    template <class Frame> static void start(const void* frame, tile_shape tile, std::byte* own) {
        const engine::shape all = shape_of_tile<Frame>(frame, tile.sizes);
        if (!all.has_no_results && !all.has_no_terms)
            new (own) worker(engine::plan_for(all, circumstances_for(tile), 1), 0, own + worker_bytes);
    }

    /// Whether a tile has all the rows. The few in a last tile had better meet the B that is packed already.
    template <class Frame> MEMLET_INLINE static bool is_whole(const Frame& frame, const box<node::depth>& part) {
        constexpr bit_set matrices = product::m_axes | product::n_axes;
        return points_on(part, matrices) == points_on(whole_box(Counts{}, frame), matrices);
    }

    template <class Frame>
    static void run_tile(const void* erased, const std::int64_t* begin, const std::int64_t* end,
                         [[maybe_unused]] part_options how) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        const box<node::depth> part = box_between<node::depth>(begin, end);
        if (points_on(part, node::all_axes & ~product::k_axes) == 0) return;
        if constexpr (unrolled_product<product>::suits) {
            unrolled_product<product>::run_part(frame, part);
        } else {
            const bool has_terms = points_on(part, product::k_axes) > 0;
            const auto counts = product::axes_of(frame, part);
            const auto data = product::operands_for_engine(frame, part.begin, has_terms);
            if constexpr (narrow_product<T>::template may_take<product>)
                if (narrow_product<T>::run(counts, data, 1)) return;
            if (is_whole(frame, part) && run_with_few_rows<product>(counts, &data, 1)) return;
            multiply_rows<typename product::ring>(
                how.results, product::kind, counts, data,
                {tiled, has_terms, product::a::array_type::is_tile, product::b::array_type::is_tile});
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
