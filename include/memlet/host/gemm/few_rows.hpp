#pragma once

// A few rows times a large matrix, as when a model takes one token, where only the call knows the extents. Memory sets
// the pace, so the matrix is read once, in a few long streams, and converted in registers.

#include <memlet/host/gemm/few_byte_rows.hpp>
#include <memlet/host/gemm/product.hpp>
#include <memlet/host/threads/partition.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// `A` and `B` are the `conversions` of the rows and of the matrix. One that `IsPacked` is in the engine's panels.
template <class T, class A, class B, bool IsPacked = false> class few_rows {
    static constexpr bool has_bytes = std::integral<T>;
    static constexpr int lanes = std::max<int>(vector_bytes / (has_bytes ? 1 : sizeof(T)), 1);
    static constexpr int most_rows = 4, streams = 4, bytes_ahead = 1024;
    static constexpr int width = engine::tile_size<T>::width; // of a panel
    using values = simd::pack<T, lanes>;

public:
    /// Returns false, and does nothing, for any other shape. With no `arrays` it only tells which. The matrix is the
    /// caller's A if it `is_swapped`.
    MEMLET_NOINLINE static bool run(const product_kind& kind, std::span<const product_axis> axes,
                                    const engine::operands<T>* arrays, bool is_swapped, int threads) {
        engine::shape all = shape_of(kind, axes);
        if (all.has_no_terms || all.k.size != 1 || all.m.size > 1 || all.n.size > 1) return false;
        if (std::same_as<A, B> && !IsPacked) is_swapped = engine::points_of(all.m) > engine::points_of(all.n);
        if (is_swapped) engine::swap_operands(all);
        product given{
            all.m.size == 0 ? engine::axis{} : all.m[0], all.n.size == 0 ? engine::axis{} : all.n[0], all.k[0], {}};
        const bool by_dots =
            !IsPacked && given.k.strides.a == 1 && given.k.strides.b == 1 && given.k.count >= 2 * lanes;
        // Beyond it, a lane's sum of floats needs totals, and one of bytes may overflow 32 bits.
        const std::int64_t most_terms = has_bytes ? 65536 : 2048 * (by_dots ? lanes : IsPacked ? 1 : streams);
        if (given.m.count > most_rows || given.n.count < 2 * lanes || given.k.count > most_terms ||
            !(by_dots || IsPacked || (given.n.strides.b == 1 && given.k.count >= 2 * streams)))
            return false;
        if (arrays == nullptr) return true;
        given.data = *arrays;
        if (is_swapped) std::swap(given.data.a, given.data.b);
        const auto kernel = given.m.count == 1 ? kernel_for<1>(by_dots) : kernel_for<most_rows>(by_dots);
        const double items = engine::points_of(all.batch);
        const int parts = threads_for(items * static_cast<double>(given.n.count * given.k.count) * 4, false, threads);
        const bool shares_items = items >= 4 * parts;
        const std::int64_t granules[] = {IsPacked ? width : lanes};
        const partition cut = shares_items ? partition{parts} : divide(&given.n.count, 1, granules, parts);
        for_each_part(cut.parts, [&](int part) {
            box<1> own{{0}, {shares_items ? static_cast<std::int64_t>(items) : given.n.count}};
            cut.narrow(own, part);
            std::int64_t item = -1;
            engine::for_each_offset(all.batch, [&](engine::offsets at) {
                if (++item; shares_items && (item < own.begin[0] || item >= own.end[0])) return;
                if (!shares_items) at.add(given.n.strides, own.begin[0]);
                kernel(given, at, shares_items ? given.n.count : own.count(0));
            });
        });
        return true;
    }

private:
    struct product {
        engine::axis m, n, k;
        engine::operands<T> data;

        /// A short block of rows repeats its last.
        auto* row_of_a(const engine::offsets& at, int row) const {
            return reinterpret_cast<const typename A::stored*>(data.a.data) + at.a +
                   (std::min<std::int64_t>(row, m.count - 1) * m.strides.a);
        }
        auto* matrix(const engine::offsets& at) const {
            return reinterpret_cast<const typename B::stored*>(data.b.data) + at.b;
        }
        void write(const engine::offsets& at, int row, std::int64_t column, T sum) const {
            T* const c = data.c + at.c + (row * m.strides.c) + (column * n.strides.c);
            plan::store_element(c, data.beta == 0 ? data.alpha * sum
                                                  : (data.alpha * sum) + (data.beta * plan::load_element<T>(c)));
        }
    };

    template <int Rows> static auto* kernel_for([[maybe_unused]] bool by_dots) {
        using for_bytes = few_byte_rows<typename A::stored, typename B::stored, product>;
        if constexpr (has_bytes)
            return by_dots ? for_bytes::template take_dots<Rows> : for_bytes::template add_rows<Rows>;
        else if constexpr (IsPacked)
            return add_panels<Rows>;
        else
            return by_dots ? take_dots<Rows> : add_rows<Rows>;
    }

    /// Each of two streams takes half the terms of a panel.
    template <int Rows> static void add_panels(const product& given, const engine::offsets& at, std::int64_t columns) {
        constexpr int vectors = width / lanes, halves = Rows == 1 ? 2 : 1;
        const std::int64_t gap = given.k.count / halves;
        for (std::int64_t first = 0; first < columns; first += width) {
            const T* const panel = given.matrix(at) + (first * given.n.strides.b);
            const auto count = static_cast<int>(std::min<std::int64_t>(width, columns - first));
            values sums[halves][Rows][vectors] = {};
            const auto add_term = [&](int half, std::int64_t term) MEMLET_INLINE_LAMBDA {
                engine::unrolled<vectors>([&](int n) MEMLET_INLINE_LAMBDA {
                    const T* const from = panel + (term * width) + (n * lanes);
                    __builtin_prefetch(reinterpret_cast<const char*>(from) + bytes_ahead);
                    values b = simd::loaded_once(simd::load<lanes>(from));
                    // The last panel ends in what was never written. NaN raises no exception in a product.
                    if (count < width)
                        b = simd::with_nans_from(
                            simd::keep_first(b, values{}, std::clamp(count - (n * lanes), 0, lanes)),
                            std::clamp(count - (n * lanes), 0, lanes));
                    engine::unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
                        const T a =
                            simd::lane(A::template load<T, 1>(given.row_of_a(at, row) + (term * given.k.strides.a)), 0);
                        sums[half][row][n].lanes += a * b.lanes;
                    });
                });
            };
            MEMLET_ROLLED for (std::int64_t term = 0; term < gap; ++term)
                engine::unrolled<halves>([&](int half) MEMLET_INLINE_LAMBDA { add_term(half, term + (half * gap)); });
            if (gap * halves < given.k.count) add_term(0, given.k.count - 1);
            T found[Rows][width];
            engine::unrolled<Rows * vectors>([&](int n) MEMLET_INLINE_LAMBDA {
                values sum = sums[0][n / vectors][n % vectors];
                if constexpr (halves == 2) sum.lanes += sums[1][n / vectors][n % vectors].lanes;
                simd::store(found[n / vectors] + (n % vectors * lanes), sum);
            });
            for (int row = 0; row < std::min<std::int64_t>(Rows, given.m.count); ++row)
                for (int n = 0; n < count; ++n) given.write(at, row, first + n, found[row][n]);
        }
    }

    /// For terms that are adjacent in both. Each stream takes a quarter of the columns.
    template <int Rows> static void take_dots(const product& given, const engine::offsets& at, std::int64_t columns) {
        const std::int64_t gap = engine::pieces_of(columns, streams), depth = given.k.count;
        const typename A::stored* rows[Rows];
        for (int row = 0; row < Rows; ++row) rows[row] = given.row_of_a(at, row);
        for (std::int64_t first = 0; first < gap; ++first) {
            const typename B::stored* lines[streams];
            engine::unrolled<streams>([&](int n) MEMLET_INLINE_LAMBDA {
                lines[n] = given.matrix(at) + (std::min(first + (n * gap), columns - 1) * given.n.strides.b);
            });
            values sums[Rows * streams] = {};
            const auto add_terms = [&](std::int64_t term, const auto& kept) MEMLET_INLINE_LAMBDA {
                values a[Rows];
                engine::unrolled<Rows>(
                    [&](int row) MEMLET_INLINE_LAMBDA { a[row] = kept(A::template load<T, lanes>(rows[row] + term)); });
                engine::unrolled<streams>([&](int n) MEMLET_INLINE_LAMBDA {
                    const values b = simd::loaded_once(kept(B::template load<T, lanes>(lines[n] + term)));
                    __builtin_prefetch(reinterpret_cast<const char*>(lines[n] + term) + bytes_ahead);
                    engine::unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
                        sums[(row * streams) + n].lanes += a[row].lanes * b.lanes;
                    });
                });
            };
            std::int64_t term = 0;
            MEMLET_ROLLED for (; term + lanes <= depth; term += lanes)
                add_terms(term, [](values all) MEMLET_INLINE_LAMBDA { return all; });
            // The last vector steps back, and has zeros for the terms that are done.
            if (const auto done = static_cast<int>(term + lanes - depth); term < depth)
                add_terms(depth - lanes,
                          [done](values all) MEMLET_INLINE_LAMBDA { return simd::keep_first(values{}, all, done); });
            T found[Rows * streams];
            constexpr bool ends_together = Rows > 1 && lanes >= 4 && lanes <= Rows * streams;
            values ends[Rows * streams];
            engine::unrolled<Rows * streams>([&](int n) MEMLET_INLINE_LAMBDA {
                ends_together ? void(ends[n] = sums[n]) : void(found[n] = simd::reduce<ops::add>(sums[n]));
            });
            if constexpr (ends_together)
                for (int n = 0; n < Rows * streams; n += lanes) simd::reduce_rows<ops::add>(ends + n, lanes, found + n);
            for (int row = 0; row < std::min<std::int64_t>(Rows, given.m.count); ++row)
                for (int n = 0; n < streams && first + (n * gap) < columns; ++n)
                    given.write(at, row, first + (n * gap), found[(row * streams) + n]);
        }
    }

    /// For columns that are adjacent in the matrix. Each stream takes a quarter of the terms, for sums in the cache.
    template <int Rows> static void add_rows(const product& given, const engine::offsets& at, std::int64_t columns) {
        constexpr std::int64_t widest = 16384 / sizeof(T) / Rows;
        const std::int64_t gap = given.k.count / streams;
        const std::int64_t rows_ahead = columns * std::int64_t{sizeof(typename B::stored)} < bytes_ahead ? 4 : 1;
        const std::int64_t vectors = engine::pieces_of(columns, lanes);
        for (std::int64_t first = 0; first < vectors; first += widest / lanes) {
            const std::int64_t count = std::min(widest / lanes, vectors - first);
            // The last vector steps back, and its sums are separate.
            const auto start_of = [&](std::int64_t n)
                                      MEMLET_INLINE_LAMBDA { return std::min((first + n) * lanes, columns - lanes); };
            values sums[widest / lanes][Rows];
            for (std::int64_t n = 0; n < count; ++n) std::fill_n(sums[n], Rows, values{});
            const auto add_terms = [&]<int Terms>(std::int64_t term) MEMLET_INLINE_LAMBDA {
                values a[Terms][Rows];
                engine::unrolled<Terms * Rows>([&](int n) MEMLET_INLINE_LAMBDA {
                    const auto* const element =
                        given.row_of_a(at, n % Rows) + ((term + (n / Rows * gap)) * given.k.strides.a);
                    a[n / Rows][n % Rows] = simd::broadcast<lanes>(simd::lane(A::template load<T, 1>(element), 0));
                });
                const auto* const line = given.matrix(at) + (term * given.k.strides.b);
                const std::int64_t apart = gap * given.k.strides.b;
                MEMLET_ROLLED for (std::int64_t n = 0; n < count; ++n) {
                    values own[Rows] = {};
                    engine::unrolled<Terms>([&](int stream) MEMLET_INLINE_LAMBDA {
                        const auto* const from = line + (stream * apart) + start_of(n);
                        const values b = simd::loaded_once(B::template load<T, lanes>(from));
                        __builtin_prefetch(from + (rows_ahead * given.k.strides.b));
                        engine::unrolled<Rows>(
                            [&](int row) MEMLET_INLINE_LAMBDA { own[row].lanes += a[stream][row].lanes * b.lanes; });
                    });
                    engine::unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA { sums[n][row].lanes += own[row].lanes; });
                }
            };
            for (std::int64_t term = 0; term < gap; ++term) add_terms.template operator()<streams>(term);
            for (std::int64_t term = gap * streams; term < given.k.count; ++term)
                add_terms.template operator()<1>(term);
            for (int row = 0; row < given.m.count; ++row)
                for (std::int64_t n = 0; n < count; ++n) {
                    const simd::spilled<T, lanes> found(sums[n][row]);
                    for (std::int64_t lane = ((first + n) * lanes) - start_of(n); lane < lanes; ++lane)
                        given.write(at, row, start_of(n) + lane, found.elements[lane]);
                }
        }
    }
};

/// Returns false, and does nothing, unless the product has few rows or columns. With no `data` it only tells which.
template <class Product>
MEMLET_INLINE bool run_with_few_rows([[maybe_unused]] std::span<const product_axis> axes,
                                     [[maybe_unused]] const engine::operands<typename Product::T>* data,
                                     [[maybe_unused]] int threads) {
    using T = typename Product::T;
    if constexpr ((Product::takes_dots ||
                   (std::floating_point<T> && std::same_as<typename Product::ring, engine::ring<T>>)) &&
                  vector_bytes > 0 && !Product::left::is_scaled && !Product::right::is_scaled &&
                  !Product::is_lower_triangle && Product::expanded == expansion::automatic) {
        using left = typename Product::left::converted;
        using right = typename Product::right::converted;
        // The narrower operand is likely to be the large one.
        constexpr bool is_swapped =
            !Product::b_is_packed && sizeof(typename left::stored) < sizeof(typename right::stored);
        using chosen =
            std::conditional_t<is_swapped, few_rows<T, right, left>, few_rows<T, left, right, Product::b_is_packed>>;
        if constexpr (Product::takes_dots && !std::same_as<left, right>)
            if (few_rows<T, right, left>::run(Product::kind, axes, data, true, threads)) return true;
        return chosen::run(Product::kind, axes, data, is_swapped, threads);
    } else {
        return false;
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
