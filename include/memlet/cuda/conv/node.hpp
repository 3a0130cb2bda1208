#pragma once

// The convolution node goes to the direct kernel if its groups have few filters, else to cuDNN if the program has that
// and it is likely faster, and else to im2row and cuBLAS. A pass has left its bias to a map.

#include <memlet/cuda/conv/direct.hpp>
#include <memlet/cuda/conv/im2row.hpp>
#include <memlet/library/conv/node.hpp>

#if defined(MEMLET_HAS_CUDNN)
#include <memlet/cuda/conv/cudnn.hpp>
#endif

#include <cstdint>
#include <type_traits>

namespace memlet::detail::cuda {

/// The type in which cuBLAS takes the operands: that of the sums, or a half type that both have.
template <class T, class X, class W> struct multiplied_as : std::type_identity<T> {};
template <class Half>
    requires std::is_same_v<Half, Eigen::half> || std::is_same_v<Half, Eigen::bfloat16>
struct multiplied_as<float, conv::source<Half, plan::operation<ops::cast, float, 0>>,
                     conv::source<Half, plan::operation<ops::cast, float, 0>>> : std::type_identity<Half> {};

template <class Counts, class Tasklet, class Y, class Options, int X, int W, int Packed, int Bias, int PerGroup,
          int... Windows>
struct node_runner<
    plan::library_node<library::conv, Counts, Tasklet, Y, Options, X, W, Packed, Bias, PerGroup, Windows...>> {
    using T = typename Y::type;

    template <class Frame> static void run(const Frame& frame) {
        using numbers = conv::numbers_of<Counts, Tasklet, X, W, PerGroup, Windows...>;
        context& call = *frame.call;
        const conv::problem all = numbers::problem_of(frame);
        if (!all.has_results()) return;
        std::int64_t origin[Counts::size] = {};
        const auto x = source_of<X>(frame, origin);
        const auto w = source_of<W>(frame, origin);
        conv::results<T> y{Y::address(frame, origin), {}};
        for (int axis = 0; axis < 2 + numbers::dimensions; ++axis)
            y.strides[numbers::window_for(axis)] = Y::stride(frame, origin, axis);

        using x_type = std::remove_const_t<decltype(x)>;
        using w_type = std::remove_const_t<decltype(w)>;
        constexpr std::int64_t least_filters_for_products = 8;
        if (all.terms() == 0 || (all.filters < least_filters_for_products && all.terms() <= blas::most_float_terms))
            return conv::direct_kernel<T, x_type, w_type>::run(call, all, x, w, y);
#if defined(MEMLET_HAS_CUDNN)
        if constexpr (std::floating_point<T> && !x_type::is_converted && !w_type::is_converted &&
                      Options::convolved != convolution::im2row)
            if (!is_faster_as_products(call, all, y.strides) &&
                cudnn::convolve(call, all, x, w, y, Options::convolved == convolution::winograd))
                return;
#endif
        conv::im2row<typename multiplied_as<T, x_type, w_type>::type, T>::run(call, all, x, w, y);
    }

private:
    /// Without tensor cores, cuBLAS multiplies faster than cuDNN does. That shows where the patches are the input
    /// itself, are cheap to copy, or serve many filters.
    static bool is_faster_as_products(const context& call, const conv::problem& all, const std::int64_t* y_strides) {
        constexpr std::int64_t many_filters = 512;
        if (call.allows_tf32 || all.groups() > 1 || Options::convolved == convolution::winograd) return false;
        if (all.terms() > all.channels()) return all.filters >= many_filters;
        return conv::is_pointwise(all) &&
               (y_strides[conv::channel_axis] == 1 || all.axes[conv::column_axis].stride == 1);
    }

    template <int Input, class Frame> static auto source_of(const Frame& frame, const std::int64_t* origin) {
        using memlet = typename plan::operand<Tasklet, Input>::memlet;
        return typename plan::operand<Tasklet, Input>::template converted_by<conv::source>{
            static_cast<const typename memlet::type*>(frame.arrays[memlet::array_type::id].data),
            memlet::offset(frame, origin)};
    }
};

} // namespace memlet::detail::cuda
