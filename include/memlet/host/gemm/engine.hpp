#pragma once

// The contraction engine: products over any number of axes with any strides, in any semiring. It knows no graph.

#include <memlet/host/gemm/engine/worker.hpp>
#include <memlet/host/threads/parallel.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

template <class Ring> constexpr circumstances circumstances_of() {
    using size = tile_size<typename Ring::computed>;
    return {sizeof(typename Ring::computed),
            sizeof(typename Ring::result),
            size::lanes,
            size::rows,
            size::width,
            Ring::group,
            Ring::loses_accuracy,
            Ring::group > 1,
            Ring::group > 1};
}

/// Threads that shared the few results of a long sum would each read most of the operands. They take a part of the
/// terms each instead, for results of their own.
struct split_terms {
    int parts = 1;
    shape part;                               // the longest
    std::int64_t result_bytes = 0, bytes = 0; // of one part: its results, and those with its scratch memory

    MEMLET_PLANNING split_terms(const shape& all, const circumstances& given, int threads) {
        constexpr double most_results = 1 << 14, least_terms = 4096;
        const double m = points_of(all.m), n = points_of(all.n), k = points_of(all.k);
        if (threads == 1 || all.batch.size > 0 || all.k.size != 1 || m * n > most_results || given.b_is_in_panels)
            return;
        const auto wanted = static_cast<int>(std::min<double>(threads, k / std::max(least_terms, 16 * std::max(m, n))));
        if (wanted < 2) return;
        part = all;
        part.k[0].count = pieces_of(all.k[0].count, wanted);
        parts = static_cast<int>(pieces_of(all.k[0].count, part.k[0].count));
        std::int64_t results = 1;
        for (axes* group : {&part.n, &part.m})
            for (axis& along : *group) along.strides.c = std::exchange(results, results * along.count);
        part.k[0].name = 0;
        result_bytes = rounded_up(results * given.result_size, 64);
        bytes = result_bytes + plan_for(part, given, 1).bytes;
    }
};

/// It depends on the shape alone, and is under 1.5 MiB for each thread.
inline std::int64_t scratch_bytes(const shape& all, const circumstances& given, int threads) {
    if (all.has_no_results || all.has_no_terms) return 0;
    if (const split_terms split(all, given, threads); split.parts > 1) return split.parts * split.bytes;
    const layout plan = plan_for(all, given, threads);
    return plan.parts * plan.bytes;
}

/// Copies all of a B with one k and one n into panels of a tile's width, one after another. A shape for that has
/// `depth` as the stride of n and the width as that of k.
template <class T>
void pack_panels(source b, std::int64_t depth, std::int64_t depth_stride, std::int64_t columns,
                 std::int64_t column_stride, T* panels) {
    constexpr std::int64_t width = tile_size<T>::width;
    for (std::int64_t first = 0; first < columns; first += width) {
        copy_of<T> copy(true);
        copy.add(std::min(width, columns - first), column_stride, 1);
        copy.add(depth, depth_stride, width);
        copy.run(b.starting_at(first * column_stride), panels + (first * depth));
    }
}

inline axes axes_of_results(const shape& all) {
    axes results;
    for (const axes* group : {&all.n, &all.m, &all.batch})
        for (const axis& along : *group)
            if (along.count > 1) results.push(along);
    sort_axes(results, &offsets::c);
    return results;
}

/// C = beta * C, where a beta of 0 gives the ring's identity.
template <class Ring, class Result> MEMLET_COLD void scale_results(const shape& all, Result* c, Result beta) {
    if (beta == Result{1}) return;
    for_each_offset(axes_of_results(all), [&](const offsets& at) {
        simd::store(c + at.c, beta == Result{0} ? simd::broadcast<1>(Ring::template identity<Result>)
                                                : Ring::scaled(beta, simd::load<1>(c + at.c)));
    });
}

template <class Ring>
MEMLET_PLANNING void multiply_in_parts(const shape& all, const split_terms& split, const circumstances& given,
                                       const operands<typename Ring::result>& data, std::byte* scratch) {
    using result = typename Ring::result;
    const auto results_of = [&](int part) { return reinterpret_cast<result*>(scratch + (part * split.bytes)); };
    const layout plan = plan_for(split.part, given, 1);
    for_each_part(split.parts, [&](int part) {
        const axis& terms = split.part.k[0];
        const std::int64_t first = part * terms.count;
        operands<result> own = data;
        own.a = data.a.starting_at(first * terms.strides.a), own.b = data.b.starting_at(first * terms.strides.b);
        own.c = results_of(part), own.alpha = 1, own.beta = 0;
        worker<Ring> running(plan, 0, scratch + (part * split.bytes) + split.result_bytes);
        running.resize(terms.name, std::min(terms.count, all.k[0].count - first));
        running.run(own);
    });
    axes results = all.n;
    for (const axis& along : all.m) results.push(along);
    std::int64_t next = 0;
    for_each_offset(results, [&](const offsets& at) {
        auto total = simd::load<1>(results_of(0) + next);
        for (int part = 1; part < split.parts; ++part)
            total = Ring::combined(total, simd::load<1>(results_of(part) + next));
        total = Ring::scaled(data.alpha, total);
        if (data.beta != result{0})
            total = Ring::combined(Ring::scaled(data.beta, simd::load<1>(data.c + at.c)), total);
        simd::store(data.c + at.c, total);
        ++next;
    });
}

/// `scratch` is 64-byte aligned and holds `scratch_bytes`.
template <class Ring>
MEMLET_NOINLINE void multiply(const shape& all, const circumstances& given, const operands<typename Ring::result>& data,
                              std::byte* scratch, int threads) {
    if (all.has_no_results) return;
    if (all.has_no_terms) return scale_results<Ring>(all, data.c, data.beta);
    if (const split_terms split(all, given, threads); split.parts > 1)
        return multiply_in_parts<Ring>(all, split, given, data, scratch);
    const layout plan = plan_for(all, given, threads);
    for_each_part(plan.parts, [&](int part) { worker<Ring>(plan, part, scratch + (part * plan.bytes)).run(data); });
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
