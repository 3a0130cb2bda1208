#pragma once

// Products that one library call cannot do: operands that are scaled or not dense, sizes past 32 bits, and very long
// float sums. They run panel by panel, through scratch memory of bounded size.

#include <memlet/host/gemm/call.hpp>
#include <memlet/host/gemm/threads.hpp>

#include <algorithm>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::products {

template <class T> using doubled = std::conditional_t<std::floating_point<T>, double, std::complex<double>>;

/// Libraries sum a matrix-vector product, or a very small output, in one run along k; larger ones in runs of a few
/// hundred terms. So the former lose accuracy much sooner.
template <class T> bool is_thin(const gemm_call<T>& call) {
    return call.m == 1 || call.n == 1 || (call.m <= 128 && call.n <= 128 && call.m * call.n <= 256);
}

/// What stands between a product, none of whose extents is 0, and a single call.
struct obstacles {
    bool packs_a, packs_b;
    bool stages_c;       // Each block of C is formed in scratch memory.
    bool sums_in_double; // Likewise, adding up the partial products.
    bool is_too_large;

    bool any() const { return packs_a || packs_b || stages_c || is_too_large; }
};

template <class T> obstacles obstacles_of(const gemm_call<T>& call, std::int64_t limit) {
    const bool is_long = !std::same_as<T, doubled<T>> && call.k > 8192 && (call.k > 131072 || is_thin(call));
    return {call.a_scale || !is_dense(call.a, call.m, call.k, limit),
            call.b_scale || !is_dense(call.b, call.k, call.n, limit),
            is_long || !is_dense(call.c, call.m, call.n, limit), is_long, std::max({call.m, call.n, call.k}) > limit};
}

/// The extents of a panel, and where its buffers start in scratch memory; that of A starts at 0.
struct panel_plan {
    obstacles needs;
    std::int64_t m, n, k;
    std::int64_t b_offset, c_offset, sum_offset, bytes;
};

/// Cuts `extent` into equal pieces of at most `most`, so that the last is no sliver.
inline std::int64_t even_piece(std::int64_t extent, std::int64_t most) {
    const std::int64_t pieces = ((extent - 1) / most) + 1;
    return ((extent - 1) / pieces) + 1;
}

template <class T> panel_plan plan_panels(const gemm_call<T>& call, std::int64_t limit) {
    constexpr std::int64_t buffered_width = 1024;
    const std::int64_t accurate_depth = is_thin(call) ? 512 : 32768;

    panel_plan plan{};
    const obstacles needs = plan.needs = obstacles_of(call, limit);
    plan.m = even_piece(call.m, std::min(limit, needs.packs_a || needs.stages_c ? buffered_width : limit));
    plan.n = even_piece(call.n, std::min(limit, needs.packs_b || needs.stages_c ? buffered_width : limit));
    const std::int64_t depth = needs.sums_in_double ? accurate_depth : limit;
    const bool packs_much = (needs.packs_a && call.m > 16) || (needs.packs_b && call.n > 16);
    const std::int64_t packed_depth = packs_much ? 256 : 4096;
    plan.k =
        even_piece(call.k, std::min(depth, needs.packs_a || needs.packs_b ? std::min(limit, packed_depth) : limit));

    const auto bytes = [](bool is_needed, std::int64_t elements, std::int64_t size) {
        return is_needed ? ((elements * size) + 63) / 64 * 64 : 0;
    };
    plan.b_offset = bytes(needs.packs_a, plan.m * plan.k, sizeof(T));
    plan.c_offset = plan.b_offset + bytes(needs.packs_b, plan.k * plan.n, sizeof(T));
    plan.sum_offset = plan.c_offset + bytes(needs.stages_c, plan.m * plan.n, sizeof(T));
    plan.bytes = plan.sum_offset + bytes(needs.sums_in_double, plan.m * plan.n, sizeof(doubled<T>));
    return plan;
}

/// A dense matrix in `memory` that runs the way `like` does, so that a copy between them walks both in order.
template <class T, class Like>
matrix<T> buffer_like(std::byte* memory, const matrix<Like>& like, std::int64_t rows, std::int64_t columns) {
    const bool by_rows = rows == 1 || (columns != 1 && std::abs(like.column_stride) < std::abs(like.row_stride));
    return {reinterpret_cast<T*>(memory), by_rows ? columns : 1, by_rows ? 1 : rows};
}

/// Calls `update(buffer element, other element)` throughout a matrix from `buffer_like` and another of its size.
template <class T, class Other, class Update>
void zip(matrix<T> buffer, matrix<Other> other, std::int64_t rows, std::int64_t columns, int threads,
         const Update& update) {
    if (buffer.row_stride != 1) {
        buffer = transposed(buffer), other = transposed(other);
        std::swap(rows, columns);
    }
    // Short lines that adjoin run as one.
    if (rows < 32 && other.row_stride == 1 && other.column_stride == rows && buffer.column_stride == rows)
        rows *= std::exchange(columns, 1);
    constexpr std::int64_t least_for_a_thread = 16384;
    const auto parts = static_cast<int>(std::clamp<std::int64_t>(rows * columns / least_for_a_thread, 1, threads));
    for_each_part(parts, [=](int part) {
        for (std::int64_t column = columns * part / parts; column < columns * (part + 1) / parts; ++column) {
            T* const line = &at(buffer, 0, column);
            Other* const beside = &at(other, 0, column);
            if (other.row_stride == 1) {
                MEMLET_VECTORISED for (std::int64_t row = 0; row < rows; ++row) update(line[row], beside[row]);
            } else {
                for (std::int64_t row = 0; row < rows; ++row) update(line[row], beside[row * other.row_stride]);
            }
        }
    });
}

template <class T>
matrix<const T> packed(const matrix<const T>& x, std::optional<T> scale, std::int64_t rows, std::int64_t columns,
                       std::byte* memory, int threads) {
    const matrix<T> copy = buffer_like<T>(memory, x, rows, columns);
    if (scale)
        zip(copy, x, rows, columns, threads, [factor = *scale](T& to, const T& from) { to = factor * from; });
    else
        zip(copy, x, rows, columns, threads, [](T& to, const T& from) { to = from; });
    return {copy.data, copy.row_stride, copy.column_stride};
}

/// C = staged + beta * C.
template <class Staged, class T>
void merge_output(const matrix<Staged>& staged, const gemm_call<T>& call, int threads) {
    zip(staged, call.c, call.m, call.n, threads, [beta = static_cast<Staged>(call.beta)](const Staged& term, T& c) {
        if (beta == Staged{0})
            c = static_cast<T>(term);
        else
            c = static_cast<T>(term + (beta == Staged{1} ? static_cast<Staged>(c) : beta * static_cast<Staged>(c)));
    });
}

/// One block of C, over the whole of k.
template <class Backend, class T>
void multiply_block(const gemm_call<T>& block, const panel_plan& plan, std::byte* scratch, int threads) {
    const obstacles& needs = plan.needs;
    gemm_call<T> panel = block;
    if (needs.stages_c) {
        panel.c = buffer_like<T>(scratch + plan.c_offset, block.c, block.m, block.n);
        panel.beta = 0;
    }
    const auto sum = buffer_like<doubled<T>>(scratch + plan.sum_offset, block.c, block.m, block.n);
    if (needs.sums_in_double) std::fill_n(sum.data, block.m * block.n, doubled<T>{0});

    for (std::int64_t depth = 0; depth < block.k; depth += plan.k) {
        panel.k = std::min(plan.k, block.k - depth);
        panel.a = starting_at(block.a, 0, depth);
        panel.b = starting_at(block.b, depth, 0);
        if (needs.packs_a) panel.a = packed(panel.a, block.a_scale, panel.m, panel.k, scratch, threads);
        if (needs.packs_b) panel.b = packed(panel.b, block.b_scale, panel.k, panel.n, scratch + plan.b_offset, threads);
        Backend::multiply(panel, threads);
        if (needs.sums_in_double)
            zip(sum, panel.c, block.m, block.n, threads, [](doubled<T>& total, const T& term) { total += term; });
        else
            panel.beta = 1;
    }

    if (needs.sums_in_double)
        merge_output(sum, block, threads);
    else if (needs.stages_c)
        merge_output(panel.c, block, threads);
}

template <class Backend, class T>
void multiply_in_panels(const gemm_call<T>& call, std::byte* scratch, int threads, std::int64_t limit) {
    const panel_plan plan = plan_panels(call, limit);
    for (std::int64_t row = 0; row < call.m; row += plan.m)
        for (std::int64_t column = 0; column < call.n; column += plan.n)
            multiply_block<Backend>(
                block_of(call, row, std::min(plan.m, call.m - row), column, std::min(plan.n, call.n - column)), plan,
                scratch, threads);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::products
