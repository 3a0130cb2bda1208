#pragma once

// A GEMM of a group, on one tile of its terms. Each thread adds the products of its tiles to totals of its own, in
// double.

#include <memlet/host/gemm/product_member.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Counts, class Tasklet, class C, class Options, int... Inputs, int Terms>
    requires(has(Options::reduced, Terms))
struct group_member<
    plan::member<plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>, plan::along<Terms, 0, 0>>> {
    using node = plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>;
    using target = typename C::array_type;
    template <int Array> static constexpr bool writes = target::id == Array;
    template <class Array> static constexpr bool reads = reads_array<Array>(Tasklet{});
    template <class Array> static constexpr bool reads_rows_of = reads<Array>;

    template <class Frame, class Leader> static constexpr member_code code(bool /*is_read*/) {
        member_code own = code_of_product<node, Frame>(axes, bit(0) | bit(1), run_tile<Frame>);
        own.streamed[0] = {bit(0), sizeof(T)}, own.streamed[1] = {bit(1), sizeof(T)};
        own.is_privatised = own.has_total_rows = true;
        own.totals = {bit(0) | bit(1), bytes_for_a_result};
        own.own_bytes = own_bytes<Frame>, own.start = start<Frame>, own.finish = finish<Frame>;
        return own;
    }

private:
    using product = product_of<node>;
    using T = typename product::T;
    using worker = engine::worker<typename product::ring>;

    static constexpr std::int64_t bytes_for_a_result = sizeof(double) + sizeof(T);
    static constexpr std::int64_t worker_bytes = (sizeof(worker) + 63) / 64 * 64;
    /// Fewer terms would not repay going through the totals.
    static constexpr member_axis axes[] = {{Terms, 0, 0, false, 1, 256, 256}};

    /// A thread's memory holds its worker, its totals, the product of one tile, and the worker's scratch memory.
    template <class Frame> static std::int64_t results_in(const Frame& frame) {
        const box<3> all = whole_box(Counts{}, frame);
        return all.end[0] * all.end[1];
    }
    template <class Frame> static std::int64_t start_of_scratch(const Frame& frame) {
        return worker_bytes + engine::rounded_up(results_in(frame) * bytes_for_a_result, 64);
    }

    template <class Frame> static auto axes_of_tile(const Frame& frame, std::int64_t terms) {
        auto found = product::axes_of(frame, whole_box(Counts{}, frame));
        found[0].strides.c = found[1].count, found[1].strides.c = 1, found[Terms].count = terms;
        return found;
    }

    template <class Frame> static std::int64_t own_bytes(const void* erased, tile_shape tile) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        const engine::shape all = shape_of(product::kind, axes_of_tile(frame, *tile.sizes), bit(Terms));
        return start_of_scratch(frame) + engine::scratch_bytes(all, product::circumstances, 1);
    }

    template <class Frame> static void start(const void* erased, tile_shape tile, std::byte* own) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        const engine::shape all = shape_of(product::kind, axes_of_tile(frame, *tile.sizes), bit(Terms));
        if (!all.has_no_results && !all.has_no_terms)
            new (own) worker(engine::plan_for(all, product::circumstances, 1), 0, own + start_of_scratch(frame));
        std::fill_n(reinterpret_cast<double*>(own + worker_bytes), results_in(frame), 0.0);
    }

    template <class Frame>
    static void run_tile(const void* erased, const std::int64_t* begin, const std::int64_t* end, part_options how) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        const std::int64_t results = results_in(frame);
        if (results == 0) return;
        auto* const totals = reinterpret_cast<double*>(static_cast<std::byte*>(how.results) + worker_bytes);
        auto data = product::operands_for_engine(frame, begin, true);
        data.c = reinterpret_cast<T*>(totals + results), data.alpha = 1, data.beta = 0;
        multiply_rows<typename product::ring>(how.results, product::kind,
                                              axes_of_tile(frame, end[Terms] - begin[Terms]), data,
                                              {bit(Terms), true, true, true});
        MEMLET_VECTORISED for (std::int64_t n = 0; n < results; ++n) totals[n] += static_cast<double>(data.c[n]);
    }

    /// Each thread's memory lies `spacing` bytes after the last one's.
    template <class Frame>
    static void finish(const void* erased, const std::byte* own, int parts, std::int64_t spacing) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        const box<3> all = whole_box(Counts{}, frame);
        if (all.end[Terms] == 0 || results_in(frame) == 0) return node_runner<node>::run(frame, nullptr, 1);
        const auto data = product::operands_at(frame, all.begin, true);
        const auto along = product::axes_of(frame, all);
        const auto* totals = reinterpret_cast<const double*>(own + worker_bytes);
        for (std::int64_t row = 0; row < all.end[0]; ++row) {
            for (std::int64_t column = 0; column < all.end[1]; ++column, ++totals) {
                double total = 0;
                for (int part = 0; part < parts; ++part)
                    total += totals[part * (spacing / std::int64_t{sizeof(double)})];
                T& result = data.c[(row * along[0].strides.c) + (column * along[1].strides.c)];
                const T scaled = data.alpha * static_cast<T>(total);
                result = data.beta == T{0} ? scaled : scaled + (data.beta * result);
            }
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
