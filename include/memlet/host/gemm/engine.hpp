#pragma once

// The contraction engine: products over any number of axes with any strides, in any semiring. It knows no graph.

#include <memlet/host/gemm/engine/worker.hpp>
#include <memlet/host/threads/parallel.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

template <class Ring> constexpr circumstances circumstances_of() {
    using size = tile_size<typename Ring::computed>;
    return {sizeof(typename Ring::computed), size::lanes, size::rows, size::width, Ring::loses_accuracy};
}

/// It depends on the shape alone, and is under 1.5 MiB for each thread.
inline std::int64_t scratch_bytes(const shape& all, const circumstances& given, int threads) {
    if (all.has_no_results || all.has_no_terms) return 0;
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

/// `scratch` is 64-byte aligned and holds `scratch_bytes`. Each result is summed by one thread.
template <class Ring>
MEMLET_NOINLINE void multiply(const shape& all, const circumstances& given, const operands<typename Ring::result>& data,
                              std::byte* scratch, int threads) {
    if (all.has_no_results) return;
    if (all.has_no_terms) return scale_results<Ring>(all, data.c, data.beta);
    const layout plan = plan_for(all, given, threads);
    for_each_part(plan.parts, [&](int part) { worker<Ring>(plan, part, scratch + (part * plan.bytes)).run(data); });
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
