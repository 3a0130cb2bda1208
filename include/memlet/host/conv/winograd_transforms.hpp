#pragma once

// Winograd's minimal filtering along one axis: `Side` outputs of three taps from `Side + 2` products. It evaluates at
// 0, at plus and minus each of one or two points, and at infinity.

#include <memlet/host/gemm/engine/tile.hpp>
#include <memlet/host/simd/simd.hpp>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// A vector with the operators that the transforms are written in.
template <class T, int Lanes> struct lanes_of_reals {
    simd::pack<T, Lanes> values;

    MEMLET_INLINE friend lanes_of_reals operator+(lanes_of_reals a, lanes_of_reals b) {
        return {simd::apply<ops::add, T>(a.values, b.values)};
    }
    MEMLET_INLINE friend lanes_of_reals operator-(lanes_of_reals a, lanes_of_reals b) {
        return {simd::apply<ops::subtract, T>(a.values, b.values)};
    }
    MEMLET_INLINE friend lanes_of_reals operator*(double factor, lanes_of_reals a) {
        return {simd::apply<ops::multiply, T>(simd::broadcast<Lanes>(static_cast<T>(factor)), a.values)};
    }
};

template <int Side> struct transforms;

template <> struct transforms<2> {
    template <class V> MEMLET_INLINE static void of_inputs(const V* d, V* v) {
        v[0] = d[0] - d[2], v[1] = d[1] + d[2], v[2] = d[2] - d[1], v[3] = d[3] - d[1];
    }

    template <class V> MEMLET_INLINE static void of_filter(const V* g, V* u) {
        u[0] = g[0], u[1] = 0.5 * (g[0] + g[2] + g[1]), u[2] = 0.5 * (g[0] + g[2] - g[1]), u[3] = g[2];
    }

    template <class V> MEMLET_INLINE static void of_products(const V* m, V* y) {
        y[0] = m[0] + m[1] + m[2], y[1] = m[1] - m[2] + m[3];
    }
};

template <> struct transforms<4> {
    // Exact in binary, and with a smaller error than 1 and 2 give.
    static constexpr double a = 0.625, b = 1.5;
    static constexpr double aa = a * a, bb = b * b;

    template <class V> MEMLET_INLINE static void of_inputs(const V* d, V* v) {
        const V even_a = d[4] - (bb * d[2]), odd_a = d[3] - (bb * d[1]);
        const V even_b = d[4] - (aa * d[2]), odd_b = d[3] - (aa * d[1]);
        v[0] = d[4] - ((aa + bb) * d[2]) + (aa * bb * d[0]);
        v[1] = even_a + (a * odd_a), v[2] = even_a - (a * odd_a);
        v[3] = even_b + (b * odd_b), v[4] = even_b - (b * odd_b);
        v[5] = d[5] - ((aa + bb) * d[3]) + (aa * bb * d[1]);
    }

    template <class V> MEMLET_INLINE static void of_filter(const V* g, V* u) {
        constexpr double at_a = 1 / (2 * aa * (aa - bb)), at_b = 1 / (2 * bb * (bb - aa));
        const V even_a = g[0] + (aa * g[2]), even_b = g[0] + (bb * g[2]);
        u[0] = 1 / (aa * bb) * g[0];
        u[1] = at_a * (even_a + (a * g[1])), u[2] = at_a * (even_a - (a * g[1]));
        u[3] = at_b * (even_b + (b * g[1])), u[4] = at_b * (even_b - (b * g[1]));
        u[5] = g[2];
    }

    template <class V> MEMLET_INLINE static void of_products(const V* m, V* y) {
        const V even_a = m[1] + m[2], odd_a = m[1] - m[2];
        const V even_b = m[3] + m[4], odd_b = m[3] - m[4];
        y[0] = m[0] + even_a + even_b;
        y[1] = (a * odd_a) + (b * odd_b);
        y[2] = (aa * even_a) + (bb * even_b);
        y[3] = m[5] + (a * aa * odd_a) + (b * bb * odd_b);
    }
};

/// Applies a transform down the columns and then along the rows of a square, which `load` and `store` address by row
/// and column.
template <int From, int To, class V, class Transform, class Load, class Store>
MEMLET_INLINE void transform_square(const Transform& transform, const Load& load, const Store& store) {
    V half_done[To][From];
    engine::unrolled<From>([&](int column) MEMLET_INLINE_LAMBDA {
        V given[From];
        V made[To];
        engine::unrolled<From>([&](int row) MEMLET_INLINE_LAMBDA { given[row] = load(row, column); });
        transform(given, made);
        engine::unrolled<To>([&](int row) MEMLET_INLINE_LAMBDA { half_done[row][column] = made[row]; });
    });
    engine::unrolled<To>([&](int row) MEMLET_INLINE_LAMBDA {
        V made[To];
        transform(half_done[row], made);
        engine::unrolled<To>([&](int column) MEMLET_INLINE_LAMBDA { store(row, column, made[column]); });
    });
}

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
