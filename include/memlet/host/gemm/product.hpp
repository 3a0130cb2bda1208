#pragma once

// A GEMM node in the engine's terms.

#include <memlet/host/gemm/engine.hpp>
#include <memlet/host/gemm/operand.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/plan/evaluate.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Instructions, class Instruction> inline constexpr bool is_literal_one = false;
template <class Instructions, class T, int Source>
inline constexpr bool is_literal_one<Instructions, plan::operation<ops::cast, T, 0, Source>> =
    std::same_as<plan::type_at<Source, Instructions>, plan::constant<std::int64_t, 1>>;

/// What the types of a GEMM node say, for the code that all of them share.
struct product_kind {
    bit_set m_axes, n_axes, k_axes;
    engine::circumstances circumstances;
    bool has_real_alpha; // a real or complex number that may not be 1
    bool is_lower_triangle;
};

struct product_axis {
    std::int64_t count;
    engine::offsets strides;
};

/// The `named` axes can be resized later.
MEMLET_PLANNING inline engine::shape shape_of(const product_kind& kind, std::span<const product_axis> axes,
                                              bit_set named = 0) {
    engine::shape all;
    for (int axis = 0; const product_axis& along : axes) {
        engine::axis added{along.count, along.strides, has(named, axis) ? axis : none};
        if (kind.circumstances.b_is_in_panels && has(kind.n_axes | kind.k_axes, axis))
            added.strides.b = has(kind.k_axes, axis) ? kind.circumstances.width : axes.back().count;
        all.add(has(kind.k_axes, axis)   ? all.k
                : has(kind.m_axes, axis) ? all.m
                : has(kind.n_axes, axis) ? all.n
                                         : all.batch,
                added);
        ++axis;
    }
    return all;
}

template <class Node> struct product_of;

template <class Counts, class Tasklet, class C, class Options, int A, int B, int Alpha, int Beta>
struct product_of<plan::library_node<library::gemm, Counts, Tasklet, C, Options, A, B, Alpha, Beta>>
    : plan::library_node<library::gemm, Counts, Tasklet, C, Options, A, B, Alpha, Beta> {
    using T = typename C::type;
    using loops = plan::loops<Counts>;
    using left = library_operand<Tasklet, A>;
    using right = library_operand<Tasklet, B>;
    using a = typename left::memlet;
    using b = typename right::memlet;
    using c = C;
    static constexpr int pairing = Options::attributes[library::gemm::pairing];
    static constexpr bool is_lower_triangle = Options::attributes[library::gemm::lower_triangle] != 0;
    static constexpr bool b_is_packed = Options::attributes[library::gemm::packed_b] != 0;

    static constexpr bool has_real_alpha = []<class... Instructions>(plan::tasklet<Instructions...>) {
        return !std::integral<T> &&
               !is_literal_one<plan::types<Instructions...>, plan::type_at<Alpha, plan::types<Instructions...>>>;
    }(Tasklet{});

    static constexpr bit_set k_axes = Options::reduced;
    static constexpr bit_set m_axes = a::axes & ~b::axes & ~k_axes;
    static constexpr bit_set n_axes = b::axes & ~a::axes & ~k_axes;

    static constexpr bool is_narrow = std::same_as<T, std::int64_t> && left::converted::is_narrow &&
                                      right::converted::is_narrow && Options::combiner == ops::code<ops::add>;
    static constexpr bool takes_dots = is_narrow && pairing == ops::code<ops::multiply> &&
                                       sizeof(typename a::type) == 1 && sizeof(typename b::type) == 1 &&
                                       engine::terms_in_a_dot > 1;
    /// Doubles hold a run of products of narrow integers exactly, and multiply much faster.
    using computed = std::conditional_t<takes_dots, std::int32_t, std::conditional_t<is_narrow, double, T>>;
    using ring = engine::ring<T, ops::operation_with<Options::combiner>, ops::operation_with<pairing>, computed>;

    /// Of a term, as the engine multiplies it.
    static constexpr double term_bytes = double{sizeof(computed)} / ring::group;

    static constexpr engine::circumstances circumstances = [] {
        engine::circumstances given = engine::circumstances_of<ring>();
        given.converts_a = left::converted::template are_needed_for<computed>;
        given.converts_b = right::converted::template are_needed_for<computed>;
        given.scales_a = left::is_scaled;
        given.scales_b = right::is_scaled;
        given.b_is_in_panels = b_is_packed;
        return given;
    }();
    static constexpr bool converts = circumstances.converts_a || circumstances.converts_b;

    template <class Frame> MEMLET_INLINE static engine::offsets strides_along(const Frame& frame, int axis) {
        std::int64_t origin[loops::depth] = {};
        return {a::stride(frame, origin, axis), b::stride(frame, origin, axis), C::stride(frame, origin, axis)};
    }

    static constexpr product_kind kind{m_axes, n_axes, k_axes, circumstances, has_real_alpha, is_lower_triangle};

    template <class Frame>
    MEMLET_INLINE static std::array<product_axis, loops::depth> axes_of(const Frame& frame,
                                                                        const box<loops::depth>& part) {
        return [&]<int... Axis>(std::integer_sequence<int, Axis...>) MEMLET_INLINE_LAMBDA {
            return std::array{product_axis{part.count(Axis), strides_along(frame, Axis)}...};
        }(std::make_integer_sequence<int, loops::depth>{});
    }

    /// The engine takes bytes as they are stored.
    template <class Operand, class Frame>
    MEMLET_INLINE static engine::source source_of(const Frame& frame, const std::int64_t* point) {
        if constexpr (takes_dots)
            return {reinterpret_cast<const std::byte*>(Operand::memlet::address(frame, point)), 1, nullptr, 1,
                    std::is_unsigned_v<typename Operand::memlet::type>};
        else
            return Operand::template source_at<computed>(frame, point);
    }

    /// An empty sum reads no operand; and unless it changes C, that need not exist.
    template <class Frame>
    MEMLET_INLINE static engine::operands<T> operands_at(const Frame& frame, const std::int64_t* point,
                                                         bool has_terms) {
        engine::operands<T> data{
            {}, {}, nullptr, T{}, plan::evaluator<Tasklet>::template instruction_at<Beta>(frame, point)};
        if constexpr (has_real_alpha) {
            // An infinite alpha times an empty sum is NaN, which a beta of NaN puts everywhere.
            const T nothing =
                has_terms ? T{} : plan::evaluator<Tasklet>::template instruction_at<Alpha>(frame, point) * T{0};
            if (nothing != T{0}) data.beta = nothing;
        }
        if (has_terms || data.beta != T{1}) data.c = C::address(frame, point);
        if (!has_terms) return data;
        data.a = source_of<left>(frame, point);
        data.b = source_of<right>(frame, point);
        data.alpha = plan::evaluator<Tasklet>::template instruction_at<Alpha>(frame, point);
        return data;
    }

    /// With the kernels that only some products need.
    template <class Frame>
    MEMLET_INLINE static engine::operands<T> operands_for_engine(const Frame& frame, const std::int64_t* point,
                                                                 bool has_terms) {
        engine::operands<T> data = operands_at(frame, point, has_terms);
        if constexpr (left::is_scaled || right::is_scaled) data.scaling_kernel = engine::multiply_box<ring, true>;
        if constexpr ((m_axes | n_axes | k_axes) != loops::all_axes) engine::expect_batch<ring>(data);
        return data;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
