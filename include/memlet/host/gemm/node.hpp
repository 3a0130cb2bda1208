#pragma once

// The GEMM node, and the pack node that may precede it. Only the ways that a node could take are compiled for it.

#include <memlet/host/gemm/contraction.hpp>
#include <memlet/host/gemm/late_scale.hpp>
#include <memlet/host/gemm/product.hpp>
#include <memlet/host/gemm/unrolled_product.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/gemm/pack.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Product, class Library> class general_product {
public:
    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        return strategy::scratch_bytes(Product::shape_of(frame, whole_box<Product>(frame)), Product::circumstances,
                                       threads);
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        const box<Product::depth> all = whole_box<Product>(frame);
        const engine::shape shape = Product::shape_of(frame, all);
        if (shape.has_no_results) return;
        const auto data = Product::operands_at(frame, all.begin, !shape.has_no_terms);
        const auto multiply = [&](const auto& given) {
            strategy::run(shape, Product::circumstances, given, scratch, threads);
        };
        if (shape.has_no_terms) return multiply(data);
        const bool is_vector = !std::is_void_v<Library> && (shape.m.size == 0 || shape.n.size == 0);
        multiply_scaled<Product>(data, is_vector, [&] { return shape; }, multiply);
    }

private:
    using strategy = contraction<typename Product::ring, Library, Product::expanded != expansion::automatic>;
};

/// One matrix times another, on a library unless it is thin.
template <class Product, class Library> class matrix_product {
public:
    static constexpr bool suits = !std::is_void_v<Library> && Product::depth == 3 && Product::k_axes == bit(2) &&
                                  !has(Product::a::axes, 1) && !has(Product::b::axes, 0);

    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, [[maybe_unused]] int threads) {
        const gemm_call<T> call = shape_of_call(frame);
        if constexpr (may_be_thin)
            if (is_thin(call.m, call.n, call.k)) return on_engine::scratch_bytes(frame, threads);
        return gemm_scratch_bytes(call);
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        gemm_call<T> call = shape_of_call(frame);
        if (call.m == 0 || call.n == 0) return;
        if constexpr (may_be_thin)
            if (is_thin(call.m, call.n, call.k)) return on_engine::run(frame, scratch, threads);
        const std::int64_t origin[3] = {};
        const engine::operands<T> data = Product::operands_at(frame, origin, call.k > 0);
        const auto multiply = [&](const engine::operands<T>& given) {
            set_factors(call, given);
            call.c.data = given.c;
            call.a.data = reinterpret_cast<const T*>(given.a.data);
            call.b.data = reinterpret_cast<const T*>(given.b.data);
            host::gemm<T, Library>(call, scratch, threads);
        };
        if (call.k == 0) return multiply(data);
        multiply_scaled<Product>(
            data, call.m == 1 || call.n == 1, [&] { return Product::shape_of(frame, whole_box<Product>(frame)); },
            multiply);
    }

private:
    using T = typename Product::T;
    using on_engine = general_product<Product, void>;

    static constexpr bool may_be_thin =
        std::floating_point<T> && Product::expanded == expansion::automatic && !Product::is_lower_triangle;

    template <class Frame> static gemm_call<T> shape_of_call(const Frame& frame) {
        const box<3> all = whole_box<Product>(frame);
        const engine::offsets m = Product::strides_along(frame, 0);
        const engine::offsets n = Product::strides_along(frame, 1);
        const engine::offsets k = Product::strides_along(frame, 2);
        gemm_call<T> call{all.end[0], all.end[1],          all.end[2],
                          T{},        {nullptr, m.a, k.a}, {nullptr, k.b, n.b},
                          T{},        {nullptr, m.c, n.c}, Product::is_lower_triangle};
        expect_scales(call, Product::circumstances);
        return call;
    }
};

template <class Product, class Library = std::conditional_t<Product::converts || Product::b_is_packed, void,
                                                            library_for<typename Product::ring, Product::expanded>>>
using strategy_of_product =
    std::conditional_t<unrolled_product<Product>::suits, unrolled_product<Product>,
                       std::conditional_t<matrix_product<Product, Library>::suits, matrix_product<Product, Library>,
                                          general_product<Product, Library>>>;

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
        box<2> all = whole_box<plan::loops<Counts>>(frame);
        if (all.end[0] == 0 || all.end[1] == 0) return;
        engine::pack_panels(operand::template source_at<T>(frame, all.begin), all.end[0],
                            operand::memlet::stride(frame, all.begin, 0), all.end[1],
                            operand::memlet::stride(frame, all.begin, 1), Target::address(frame, all.begin));
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
