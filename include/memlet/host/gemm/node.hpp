#pragma once

// The GEMM node, and the pack node that may precede it. Only the ways that a node could take are compiled for it.

#include <memlet/host/gemm/contraction.hpp>
#include <memlet/host/gemm/few_rows.hpp>
#include <memlet/host/gemm/late_scale.hpp>
#include <memlet/host/gemm/narrow_product.hpp>
#include <memlet/host/gemm/product.hpp>
#include <memlet/host/gemm/unrolled_product.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/gemm/pack.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A library that `IsPreferred` takes all that it can.
template <class Ring, class Library, bool IsPreferred> class general_product {
    using T = typename Ring::result;
    using strategy = contraction<Ring, Library, IsPreferred>;

public:
    MEMLET_NOINLINE static std::int64_t scratch_bytes(const product_kind& kind, std::span<const product_axis> axes,
                                                      int threads) {
        return strategy::scratch_bytes(shape_of(kind, axes), kind.circumstances, threads);
    }

    MEMLET_NOINLINE static void run(const product_kind& kind, std::span<const product_axis> axes,
                                    const engine::operands<T>& data, std::byte* scratch, int threads) {
        const engine::shape shape = shape_of(kind, axes);
        const auto multiply = [&](const engine::operands<T>& given) {
            strategy::run(shape, kind.circumstances, given, scratch, threads);
        };
        if (shape.has_no_terms) return multiply(data);
        multiply_scaled(kind, axes, data, !std::is_void_v<Library> && (shape.m.size == 0 || shape.n.size == 0),
                        multiply);
    }
};

/// One matrix times another, on a library unless it `MayUseEngine` and suits that.
template <class T, class Library, bool MayUseEngine> class matrix_product {
    using on_engine = general_product<engine::ring<T>, void, false>;

public:
    MEMLET_NOINLINE static std::int64_t scratch_bytes(const product_kind& kind, std::span<const product_axis> axes,
                                                      [[maybe_unused]] int threads) {
        const gemm_call<T> call = shape_of_call(kind, axes);
        if constexpr (MayUseEngine)
            if (suits_engine(call)) return on_engine::scratch_bytes(kind, axes, threads);
        return gemm_scratch_bytes(call);
    }

    MEMLET_NOINLINE static void run(const product_kind& kind, std::span<const product_axis> axes,
                                    const engine::operands<T>& data, std::byte* scratch, int threads) {
        gemm_call<T> call = shape_of_call(kind, axes);
        if constexpr (MayUseEngine)
            if (suits_engine(call)) return on_engine::run(kind, axes, data, scratch, threads);
        const auto multiply = [&](const engine::operands<T>& given) {
            set_factors(call, given);
            call.c.data = given.c;
            call.a.data = reinterpret_cast<const T*>(given.a.data);
            call.b.data = reinterpret_cast<const T*>(given.b.data);
            host::gemm<T, Library>(call, scratch, threads);
        };
        if (call.k == 0) return multiply(data);
        multiply_scaled(kind, axes, data, call.m == 1 || call.n == 1, multiply);
    }

private:
    MEMLET_INLINE static gemm_call<T> shape_of_call(const product_kind& kind, std::span<const product_axis> axes) {
        const product_axis &m = axes[0], &n = axes[1], &k = axes[2];
        gemm_call<T> call{m.count,
                          n.count,
                          k.count,
                          T{},
                          {nullptr, m.strides.a, k.strides.a},
                          {nullptr, k.strides.b, n.strides.b},
                          T{},
                          {nullptr, m.strides.c, n.strides.c},
                          kind.is_lower_triangle};
        expect_scales(call, kind.circumstances);
        return call;
    }
};

/// Hands a node to code that serves all products of its type.
template <class Product> class shared_product {
    using T = typename Product::T;
    using blas = std::conditional_t<Product::converts || Product::b_is_packed, void,
                                    library_for<typename Product::ring, Product::expanded>>;
    static constexpr bool is_free = Product::expanded == expansion::automatic;
    static constexpr bool has_two_matrices = !std::is_void_v<blas> && Product::depth == 3 &&
                                             Product::k_axes == bit(2) && !has(Product::a::axes, 1) &&
                                             !has(Product::b::axes, 0);
    using strategy =
        std::conditional_t<has_two_matrices,
                           matrix_product<T, blas, std::floating_point<T> && is_free && !Product::is_lower_triangle>,
                           general_product<typename Product::ring, blas, !is_free && !std::is_void_v<blas>>>;

public:
    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const auto axes = Product::axes_of(frame, whole_box(typename Product::counts{}, frame));
        if (run_with_few_rows<Product>(axes, nullptr, threads)) return 0;
        return strategy::scratch_bytes(Product::kind, axes, threads);
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        const box<Product::depth> all = whole_box(typename Product::counts{}, frame);
        if (points_on(all, Product::all_axes & ~Product::k_axes) == 0) return;
        const auto axes = Product::axes_of(frame, all);
        const auto data = Product::operands_for_engine(frame, all.begin, points_on(all, Product::k_axes) > 0);
        if constexpr (narrow_product<T>::template may_take<Product>)
            if (narrow_product<T>::run(axes, data, threads)) return;
        if (!run_with_few_rows<Product>(axes, &data, threads))
            strategy::run(Product::kind, axes, data, scratch, threads);
    }
};

template <class Product>
using strategy_of_product =
    std::conditional_t<unrolled_product<Product>::suits, unrolled_product<Product>, shared_product<Product>>;

template <class Counts, class Tasklet, class C, class Options, int... Inputs>
struct node_runner<plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>>
    : strategy_of_product<product_of<plan::library_node<library::gemm, Counts, Tasklet, C, Options, Inputs...>>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }
};

template <class Counts, class Tasklet, class Target, class Options, int Input>
struct node_runner<plan::library_node<library::pack, Counts, Tasklet, Target, Options, Input>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return false; }
    template <class Frame> static std::int64_t scratch_bytes(const Frame& /*frame*/, int /*threads*/) { return 0; }

    template <class Frame> static void run(const Frame& frame, std::byte* /*scratch*/, int /*threads*/) {
        using T = typename Target::type;
        using operand = library_operand<Tasklet, Input>;
        static_assert(engine::tile_size<T>::width <= library::pack::spare_columns);
        box<2> all = whole_box(Counts{}, frame);
        if (all.end[0] == 0 || all.end[1] == 0) return;
        engine::pack_panels(operand::template source_at<T>(frame, all.begin), all.end[0],
                            operand::memlet::stride(frame, all.begin, 0), all.end[1],
                            operand::memlet::stride(frame, all.begin, 1), Target::address(frame, all.begin));
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
