#pragma once

// Many rows of a few elements times a tiny matrix, as when points are rotated, where only the call knows the extents.
// A register tile would be mostly empty, so the vectors are filled with whole rows of results.

#include <memlet/host/gemm/product.hpp>
#include <memlet/host/map/columns.hpp>
#include <memlet/host/simd/packed_rows.hpp>
#include <memlet/host/threads/partition.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class T> class narrow_product {
    static constexpr int lanes = std::max<int>(vector_bytes / sizeof(T), 1);
    static constexpr int most = 4; // columns, and terms

public:
    template <class Product>
    static constexpr bool may_take =
        std::floating_point<T> && simd::spreads_lanes<T, lanes> &&
        std::same_as<typename Product::ring, engine::ring<T>> && Product::depth == 3 && Product::k_axes == bit(2) &&
        !has(Product::a::axes, 1) && !has(Product::b::axes, 0) && !Product::converts && !Product::b_is_packed &&
        !Product::left::is_scaled && !Product::right::is_scaled && !Product::is_lower_triangle &&
        Product::expanded == expansion::automatic;

    /// Returns false, and does nothing, for any other shape.
    MEMLET_NOINLINE static bool run(std::span<const product_axis> axes, const engine::operands<T>& data, int threads) {
        const product_axis &m = axes[0], &n = axes[1], &k = axes[2];
        if (m.count < 4 * lanes || n.count < 2 || n.count > most || k.count < 1 || k.count > most || n.strides.c != 1 ||
            m.strides.c != n.count || data.alpha != 1)
            return false;
        const partition cut{threads_for(static_cast<double>(m.count * n.count * k.count), false, threads), 0, lanes};
        for_each_part(cut.parts, [&](int part) {
            box<1> rows{{0}, {m.count}};
            cut.narrow(rows, part);
            multiply(axes, data, rows.begin[0], rows.end[0]);
        });
        return true;
    }

private:
    MEMLET_NOINLINE static void multiply(std::span<const product_axis> axes, const engine::operands<T> data,
                                         std::int64_t row, std::int64_t end) {
        using values = simd::pack<T, lanes>;
        const auto n = static_cast<int>(axes[1].count), k = static_cast<int>(axes[2].count);
        const std::int64_t a_row = axes[0].strides.a, a_step = axes[2].strides.a;
        const auto *const a = reinterpret_cast<const T*>(data.a.data), *const b =
                                                                           reinterpret_cast<const T*>(data.b.data);
        const simd::packed_rows<lanes> places(n);
        values factors[most][most];
        for (int term = 0; term < k; ++term)
            for (int vector = 0; vector < n; ++vector)
                factors[vector][term] = places.by_column(
                    gather_column<lanes>(b + (term * axes[2].strides.b), axes[1].strides.b, n), vector);
        for (; row < end; row += lanes) {
            const auto rows = static_cast<int>(std::min<std::int64_t>(end - row, lanes));
            values columns[most];
            for (int term = 0; term < k; ++term)
                columns[term] =
                    load_column<lanes>(a + (row * a_row) + (term * a_step), a_row, rows, a_step == 1 && a_row == k);
            T* result = data.c + (row * n);
            // The rows that are missing in the last block repeat its last.
            for (int vector = 0, left = rows * n; left > 0; ++vector, left -= lanes, result += lanes) {
                const int count = std::min(left, lanes);
                values sum{};
                if (data.beta != 0) sum.lanes = data.beta * simd::load_first_repeating<lanes>(result, count).lanes;
                for (int term = 0; term < k; ++term)
                    sum.lanes += places.by_row(columns[term], vector).lanes * factors[vector][term].lanes;
                count == lanes ? simd::store(result, sum) : simd::store_first(result, sum, count);
            }
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
