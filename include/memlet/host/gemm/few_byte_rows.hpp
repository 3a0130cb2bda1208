#pragma once

// The kernels of `few_rows` for bytes, on the dot instructions.

#include <memlet/host/gemm/engine/shape.hpp>
#include <memlet/host/gemm/engine/tile.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// `A` and `B` are the elements of the rows and of the matrix, and `Product` is that of `few_rows`.
template <class A, class B, class Product> class few_byte_rows {
    static constexpr int lanes = std::max<int>(vector_bytes / sizeof(A), 4), streams = 4, bytes_ahead = 1024;
    /// One factor must be signed and the other not, so a matrix of the rows' kind is shifted by 128.
    static constexpr int shift = std::is_signed_v<A> != std::is_signed_v<B> ? 0 : std::is_signed_v<B> ? 128 : -128;
    using bytes = simd::pack<std::uint8_t, lanes>;
    using words = simd::pack<std::int32_t, lanes / 4>;

public:
    template <int Rows> static void take_dots(const Product& given, const engine::offsets& at, std::int64_t columns) {
        const std::int64_t gap = engine::pieces_of(columns, streams), depth = given.k.count;
        const A* rows[Rows];
        std::int64_t excess[Rows];
        for (int row = 0; row < Rows; ++row)
            rows[row] = given.row_of_a(at, row), excess[row] = excess_of(given, at, row);
        for (std::int64_t first = 0; first < gap; ++first) {
            const B* lines[streams];
            engine::unrolled<streams>([&](int n) MEMLET_INLINE_LAMBDA {
                lines[n] = given.matrix(at) + (std::min(first + (n * gap), columns - 1) * given.n.strides.b);
            });
            words sums[Rows * streams] = {};
            const auto add_terms = [&](std::int64_t term, const auto& kept) MEMLET_INLINE_LAMBDA {
                bytes a[Rows];
                engine::unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA { a[row] = kept(load(rows[row] + term)); });
                engine::unrolled<streams>([&](int n) MEMLET_INLINE_LAMBDA {
                    const bytes b = shifted(lines[n] + term);
                    __builtin_prefetch(lines[n] + term + bytes_ahead);
                    engine::unrolled<Rows>(
                        [&](int row) MEMLET_INLINE_LAMBDA { add_dots(sums[(row * streams) + n], a[row], b); });
                });
            };
            std::int64_t term = 0;
            MEMLET_ROLLED for (; term + lanes <= depth; term += lanes)
                add_terms(term, [](bytes all) MEMLET_INLINE_LAMBDA { return all; });
            // The last vector steps back, and has zeros for the terms that are done.
            if (const auto done = static_cast<int>(term + lanes - depth); term < depth)
                add_terms(depth - lanes,
                          [done](bytes all) MEMLET_INLINE_LAMBDA { return simd::keep_first(bytes{}, all, done); });
            std::int32_t found[Rows * streams];
            engine::unrolled<Rows * streams>([&](int n)
                                                 MEMLET_INLINE_LAMBDA { found[n] = simd::reduce<ops::add>(sums[n]); });
            for (int row = 0; row < std::min<std::int64_t>(Rows, given.m.count); ++row)
                for (int n = 0; n < streams && first + (n * gap) < columns; ++n)
                    given.write(at, row, first + (n * gap), found[(row * streams) + n] - excess[row]);
        }
    }

    /// A group has one term of each stream. The shuffles stay within 16 bytes, which puts the sums out of order.
    template <int Rows> static void add_rows(const Product& given, const engine::offsets& at, std::int64_t columns) {
        constexpr std::int64_t most = 4096 / lanes / Rows;
        const std::int64_t depth = given.k.count, gap = engine::pieces_of(depth, streams);
        const std::int64_t ahead = (columns < bytes_ahead ? 4 : 1) * given.k.strides.b;
        const std::int64_t vectors = engine::pieces_of(columns, lanes);
        for (std::int64_t first = 0; first < vectors; first += most) {
            const std::int64_t count = std::min(most, vectors - first);
            // The last vector steps back, and its sums are separate.
            const auto start_of = [&](std::int64_t n)
                                      MEMLET_INLINE_LAMBDA { return std::min((first + n) * lanes, columns - lanes); };
            words sums[most][Rows * 4];
            for (std::int64_t n = 0; n < count; ++n) std::fill_n(sums[n], Rows * 4, words{});
            for (std::int64_t term = 0; term < gap; ++term) {
                const B* lines[streams];
                std::uint32_t groups[Rows] = {};
                engine::unrolled<streams>([&](int stream) MEMLET_INLINE_LAMBDA {
                    const std::int64_t own = term + (stream * gap);
                    lines[stream] = given.matrix(at) + (std::min(own, depth - 1) * given.k.strides.b);
                    for (int row = 0; row < Rows && own < depth; ++row)
                        groups[row] |=
                            std::uint32_t{static_cast<std::uint8_t>(given.row_of_a(at, row)[own * given.k.strides.a])}
                            << (8 * stream);
                });
                bytes a[Rows];
                engine::unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
                    a[row] = __builtin_bit_cast(bytes, simd::broadcast<lanes / 4>(groups[row]));
                });
                MEMLET_ROLLED for (std::int64_t n = 0; n < count; ++n) {
                    bytes b[streams];
                    engine::unrolled<streams>([&](int stream) MEMLET_INLINE_LAMBDA {
                        b[stream] = shifted(lines[stream] + start_of(n));
                        __builtin_prefetch(lines[stream] + start_of(n) + ahead);
                    });
                    zip(b), zip(b);
                    engine::unrolled<Rows * 4>(
                        [&](int sum) MEMLET_INLINE_LAMBDA { add_dots(sums[n][sum], a[sum / 4], b[sum % 4]); });
                }
            }
            for (int row = 0; row < given.m.count; ++row) {
                const std::int64_t excess = excess_of(given, at, row);
                for (std::int64_t n = 0; n < count; ++n)
                    for (auto lane = static_cast<int>(((first + n) * lanes) - start_of(n)); lane < lanes; ++lane)
                        given.write(at, row, start_of(n) + lane,
                                    sums[n][(row * 4) + (lane / 4 % 4)].lanes[(lane / 16 * 4) + (lane % 4)] - excess);
            }
        }
    }

private:
    MEMLET_INLINE static bytes load(const void* from) {
        return simd::load<lanes>(static_cast<const std::uint8_t*>(from));
    }

    MEMLET_INLINE static bytes shifted(const B* from) {
        return simd::loaded_once(bytes{load(from).lanes ^ static_cast<std::uint8_t>(shift)});
    }

    /// What the shift adds to each sum of a row.
    static std::int64_t excess_of(const Product& given, const engine::offsets& at, int row) {
        if (shift == 0) return 0;
        const A* const terms = given.row_of_a(at, row);
        std::int64_t sum = 0;
        MEMLET_ROLLED for (std::int64_t term = 0; term < given.k.count; ++term) sum += terms[term * given.k.strides.a];
        return shift * sum;
    }

    MEMLET_INLINE static void zip(bytes* b) {
        const bytes zipped[] = {simd::zipped<0, 16>(b[0], b[2]), simd::zipped<1, 16>(b[0], b[2]),
                                simd::zipped<0, 16>(b[1], b[3]), simd::zipped<1, 16>(b[1], b[3])};
        engine::unrolled<streams>([&](int n) MEMLET_INLINE_LAMBDA { b[n] = zipped[n]; });
    }

    MEMLET_INLINE static void add_dots(words& sums, bytes a, bytes b) {
        const auto with_sign = __builtin_bit_cast(words, std::is_signed_v<A> ? a : b);
        const auto without = __builtin_bit_cast(words, std::is_signed_v<A> ? b : a);
        if constexpr (engine::has_dot<simd::add_products_of_bytes, words>) {
            sums = simd::native(simd::add_products_of_bytes{}, sums, with_sign, without);
        } else { // The even bytes, then the odd ones. The instruction that takes both would saturate.
            using halves = simd::vector<std::int16_t, lanes / 2>;
            using unsigned_halves = simd::vector<std::uint16_t, lanes / 2>;
            const auto s = __builtin_bit_cast(unsigned_halves, with_sign),
                       u = __builtin_bit_cast(unsigned_halves, without);
            sums = simd::native(simd::add_products_of_halves{}, sums,
                                __builtin_bit_cast(words, __builtin_bit_cast(halves, s << 8) >> 8),
                                __builtin_bit_cast(words, u & 255));
            sums = simd::native(simd::add_products_of_halves{}, sums,
                                __builtin_bit_cast(words, __builtin_bit_cast(halves, s) >> 8),
                                __builtin_bit_cast(words, u >> 8));
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
