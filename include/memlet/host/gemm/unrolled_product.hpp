#pragma once

// Batches of small products whose sizes are known while compiling, in register tiles cut to fit.

#include <memlet/host/gemm/product.hpp>
#include <memlet/host/threads/partition.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Product> class unrolled_product {
    using T = typename Product::T;
    using loops = typename Product::loops;

    static constexpr int batch_depth = std::max(loops::depth - 3, 0);
    static constexpr bit_set m_axes = Product::m_axes & ~first_bits(batch_depth);
    static constexpr bit_set n_axes = Product::n_axes & ~first_bits(batch_depth);
    static constexpr int max_extent = m_axes == Product::m_axes && n_axes == Product::n_axes
                                          ? library::max_unrolled_extent
                                          : library::max_shared_extent;

    static constexpr int axis_of(bit_set axes) { return is_single(axes) ? lowest(axes) : 0; }
    template <bit_set Axes> static constexpr int count_on() {
        using count = count_of_axis<loops, axis_of(Axes)>;
        const bool fits = is_single(Axes) && count::is_constant && count::constant <= max_extent;
        return fits ? static_cast<int>(count::constant) : 0;
    }

    static constexpr bool is_turned = Product::c::is_contiguous(axis_of(m_axes));
    using a = std::conditional_t<is_turned, typename Product::b, typename Product::a>;
    using b = std::conditional_t<is_turned, typename Product::a, typename Product::b>;
    using c = typename Product::c;
    static constexpr bit_set row_axes = is_turned ? n_axes : m_axes;
    static constexpr bit_set column_axes = is_turned ? m_axes : n_axes;
    static constexpr int m = count_on<row_axes>();
    static constexpr int n = count_on<column_axes>();
    static constexpr int k = count_on<Product::k_axes>();
    static constexpr bool has_rows = b::is_contiguous(axis_of(column_axes));

public:
    static constexpr bool suits = m > 0 && n > 0 && k > 0 && !Product::converts && !Product::left::is_scaled &&
                                  !Product::right::is_scaled && Product::expanded == expansion::automatic &&
                                  c::is_contiguous(axis_of(column_axes));

    template <class Frame> static std::int64_t scratch_bytes(const Frame& /*frame*/, int /*threads*/) { return 0; }

    template <class Frame> static void run(const Frame& frame, std::byte* /*scratch*/, int available) {
        const box<loops::depth> all = whole_box(typename loops::counts{}, frame);
        const double work = points_on(all, loops::all_axes) * 16 / std::min(n, 16);
        if (work == 0) return;
        std::int64_t granules[loops::depth];
        std::ranges::fill(granules, 1);
        const int threads = threads_for(work, frame.has_team, available);
        const partition cut = threads == 1 ? partition{} : divide(all.end, first_bits(batch_depth), granules, threads);
        for_each_part(cut.parts, [&](int part) {
            box<loops::depth> share = all;
            cut.narrow(share, part);
            run_part(frame, share);
        });
    }

    template <class Frame> MEMLET_NOINLINE static void run_part(const Frame& given, const box<loops::depth> batch) {
        const Frame frame = given;
        const engine::operands<T> data = Product::operands_at(frame, batch.begin, true);
        std::int64_t point[loops::depth] = {};
        T turned[has_rows ? 1 : k * n];
        const T* last = nullptr;
        for_each_point<loops, 0, batch_depth>(frame, batch, point, [&]() MEMLET_INLINE_LAMBDA {
            const T* const right = b::address(frame, point);
            const std::int64_t step = b::stride(frame, point, lowest(Product::k_axes));
            if constexpr (has_rows) return multiply_from<0>(frame, point, right, step, data.alpha, data.beta);
            // A matrix that the whole batch shares is copied once.
            if (std::exchange(last, right) != right)
                for (int term = 0; term < k; ++term)
                    for (int column = 0; column < n; ++column)
                        turned[(term * n) + column] =
                            right[(term * step) + (column * b::stride(frame, point, lowest(column_axes)))];
            multiply_from<0>(frame, point, turned, n, data.alpha, data.beta);
        });
    }

private:
    /// The rows from `First` on, in tiles of nearly equal height.
    template <int First, class Frame>
    MEMLET_INLINE static void multiply_from(const Frame& frame, std::int64_t* point, const T* right,
                                            std::int64_t b_step, T alpha, T beta) {
        constexpr int lanes = std::min<int>(engine::tile_size<T>::lanes, std::bit_floor(unsigned{n}));
        constexpr int vectors = (n + lanes - 1) / lanes;
        constexpr int registers = engine::vector_registers / (complex_number<T> ? 2 : 1);
        constexpr int tallest = std::clamp((registers - vectors - 1) / vectors, 1, 8);
        constexpr int tiles = (m - First + tallest - 1) / tallest;
        constexpr int rows = (m - First + tiles - 1) / tiles;
        constexpr int repeats = (m - First) / rows;
        const std::int64_t a_row = a::stride(frame, point, lowest(row_axes));
        const std::int64_t a_step = a::stride(frame, point, lowest(Product::k_axes));
        const std::int64_t c_row = c::stride(frame, point, lowest(row_axes));
        MEMLET_ROLLED
        for (int first = First; first < First + (repeats * rows); first += rows) {
            const T* const left = a::address(frame, point) + (first * a_row);
            T* const result = c::address(frame, point) + (first * c_row);
            engine::register_tile<typename Product::ring, rows, vectors, lanes> tile(n);
            for (int term = 0; term < k; ++term)
                tile.add_term([&](int row) MEMLET_INLINE_LAMBDA { return left + (row * a_row) + (term * a_step); },
                              right + (term * b_step));
            tile.write([&](int row) MEMLET_INLINE_LAMBDA { return result + (row * c_row); }, rows, alpha, beta);
        }
        if constexpr (First + (repeats * rows) < m)
            multiply_from<First + (repeats * rows)>(frame, point, right, b_step, alpha, beta);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
