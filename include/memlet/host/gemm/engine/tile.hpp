#pragma once

// A tile of results in registers: for each term, a few elements of A meet a few vectors of B.

#include <memlet/host/gemm/engine/ring.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

#if defined(MEMLET_HAS_AVX512) || defined(MEMLET_HAS_NEON)
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = 16;
#endif

/// The largest tile that leaves registers for its operands.
template <class T> struct tile_size {
    static constexpr int lanes = std::max(1, vector_bytes / simd::lane_bytes<T>);
    static constexpr int rows = complex_number<T> ? 4 : vector_registers == 32 ? 8 : 6;
    static constexpr int vectors = (vector_registers == 32 ? 3 : 2) - int{complex_number<T>};
    static constexpr int width = lanes * vectors;
};

template <class Counts> struct unroller;
template <int... N> struct unroller<std::integer_sequence<int, N...>> {
    template <class Body> MEMLET_INLINE void operator()(const Body& body) const { (body(N), ...); }
};

template <int Count> inline constexpr unroller<std::make_integer_sequence<int, Count>> unrolled{};

/// The last vector of a row steps back to end with it, so only a tile that `IsNarrow`, with less than one, needs masks.
template <class Ring, int Rows, int Vectors, int Lanes, bool IsNarrow = false> class register_tile {
    using T = typename Ring::computed;
    using result = typename Ring::result;

public:
    /// The cache lines of B that one term takes.
    static constexpr int lines = Vectors * Lanes * int{sizeof(T)} / 64;

    MEMLET_INLINE explicit register_tile(std::int64_t width) : width_(width) {
        constexpr T identity = Ring::template identity<T>;
        unrolled<Rows * Vectors>([&](int n) MEMLET_INLINE_LAMBDA { sums_[n] = simd::broadcast<Lanes>(identity); });
    }

    /// `a_at(row)` is the address of that row's element. B is multiplied by its `scale` first, if it is given one.
    template <class Address, std::same_as<T>... Scale>
    MEMLET_INLINE void add_term(const Address& a_at, const T* b, Scale... scale) {
        simd::pack<T, Lanes> columns[Vectors];
        unrolled<Vectors>([&](int n) MEMLET_INLINE_LAMBDA {
            columns[n] = simd::loaded_once(load(b, n));
            ((columns[n] = Ring::scaled(scale, columns[n])), ...);
        });
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
            const auto a = simd::broadcast<Lanes>(simd::lane(simd::load<1>(a_at(row)), 0));
            unrolled<Vectors>([&](int n) MEMLET_INLINE_LAMBDA {
                sums_[(row * Vectors) + n] = Ring::with_term(sums_[(row * Vectors) + n], a, columns[n]);
            });
        });
    }

    /// Adds each row's number and each column's to their sums.
    template <class Address> MEMLET_INLINE void add_corrections(const Address& a_at, const T* b) {
        unrolled<Rows * Vectors>(
            [&](int n) MEMLET_INLINE_LAMBDA { sums_[n].lanes += load(b, n % Vectors).lanes + *a_at(n / Vectors); });
    }

    /// Writes the first `rows` rows, each at `c_at(row)`. It does not read them if beta is 0.
    template <class Address> MEMLET_INLINE void write(const Address& c_at, int rows, result alpha, result beta) const {
        const bool reads = beta != result{0};
        if constexpr (Ring::group > 1 && !IsNarrow)
            if (alpha == 1 && !reads) return write_widened(c_at, rows);
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
            if (row >= rows) return;
            result* const c = c_at(row);
            simd::pack<result, Lanes> values[Vectors];
            unrolled<Vectors>([&](int n) MEMLET_INLINE_LAMBDA {
                values[n] = Ring::scaled(alpha, simd::convert<result>(sums_[(row * Vectors) + n]));
            });
            if (reads)
                unrolled<Vectors>([&](int n) MEMLET_INLINE_LAMBDA {
                    values[n] = Ring::combined(Ring::scaled(beta, load(c, n)), values[n]);
                });
            store(c, values);
        });
    }

    /// Likewise with no factors, but adds the row at `addend_at(row)`.
    template <class Address, class Addend>
    MEMLET_INLINE void write_plus(const Address& c_at, const Addend& addend_at, int rows) const {
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
            if (row < rows)
                write_row(c_at(row), row, [&](int n) MEMLET_INLINE_LAMBDA { return load(addend_at(row), n); });
        });
    }

    /// Writes all rows, each with its own number added.
    template <class Address> MEMLET_INLINE void write_shifted(const Address& c_at, const T* shifts) const {
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
            const auto shift = simd::broadcast<Lanes>(simd::lane(simd::load<1>(shifts + row), 0));
            write_row(c_at(row), row, [&](int /*n*/) MEMLET_INLINE_LAMBDA { return shift; });
        });
    }

private:
    /// In halves, since GCC keeps a pack that is wider than a register in memory.
    template <class Address> MEMLET_INLINE void write_widened(const Address& c_at, int rows) const {
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
            if (row >= rows) return;
            result* const c = c_at(row);
            unrolled<Vectors>([&](int n) MEMLET_INLINE_LAMBDA {
                const auto sums = sums_[(row * Vectors) + n];
                simd::store(c + start_of(n), simd::convert<result>(simd::low_half(sums)));
                simd::store(c + start_of(n) + (Lanes / 2), simd::convert<result>(simd::high_half(sums)));
            });
        });
    }

    template <class Addend> MEMLET_INLINE void write_row(result* c, int row, const Addend& addend) const {
        simd::pack<result, Lanes> values[Vectors];
        unrolled<Vectors>(
            [&](int n) MEMLET_INLINE_LAMBDA { values[n] = Ring::combined(addend(n), sums_[(row * Vectors) + n]); });
        store(c, values);
    }

    MEMLET_INLINE void store(result* c, const simd::pack<result, Lanes>* values) const {
        if constexpr (IsNarrow)
            simd::store_first(c, values[0], static_cast<int>(width_));
        else
            unrolled<Vectors>([&](int n) MEMLET_INLINE_LAMBDA { simd::store(c + start_of(n), values[n]); });
    }

    MEMLET_INLINE std::int64_t start_of(int vector) const {
        return Vectors == 1 || vector + 1 < Vectors ? std::int64_t{vector} * Lanes : width_ - Lanes;
    }

    template <class Element>
    MEMLET_INLINE simd::pack<Element, Lanes> load(const Element* row, [[maybe_unused]] int vector) const {
        // The lanes past the end must raise no exception, as 0 would with an infinity. NaN raises none in a product.
        if constexpr (!IsNarrow)
            return simd::load<Lanes>(row + start_of(vector));
        else if constexpr (std::integral<result>)
            return simd::load_first<Lanes>(row, static_cast<int>(width_));
        else if constexpr (Ring::scales)
            return simd::with_nans_from(simd::load_first<Lanes>(row, static_cast<int>(width_)),
                                        static_cast<int>(width_));
        else
            return simd::load_first_repeating<Lanes>(row, static_cast<int>(width_));
    }

    simd::pack<T, Lanes> sums_[Rows * Vectors];
    std::int64_t width_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
