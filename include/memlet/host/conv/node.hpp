#pragma once

// The convolution node, and the node that may pack its filters.

#include <memlet/host/conv/convolver.hpp>
#include <memlet/host/conv/pointwise.hpp>
#include <memlet/host/gemm/contraction.hpp>
#include <memlet/host/gemm/operand.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/row.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/conv/pack_filters.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Node> struct convolution_of;

/// A convolution node in the terms of `conv::convolver`.
template <class Counts, class Tasklet, class Y, class Options, int X, int W, int Packed, int Bias, int PerGroup,
          int... Windows>
struct convolution_of<
    plan::library_node<library::conv, Counts, Tasklet, Y, Options, X, W, Packed, Bias, PerGroup, Windows...>>
    : conv::numbers_of<Counts, Tasklet, X, W, PerGroup, Windows...> {
    using T = typename Y::type;
    using loops = plan::loops<Counts>;
    using input = library_operand<Tasklet, X>;
    using filters = library_operand<Tasklet, W>;
    using convolver = conv::convolver<T, Options::convolved == convolution::winograd>;

    template <class Frame> static conv::operands<T> operands_of(const Frame& frame, const conv::problem& all) {
        std::int64_t point[loops::depth] = {};
        conv::operands<T> data;
        if constexpr (has_bias) {
            using bias = library_operand<Tasklet, Bias>;
            data.bias = bias::template source_at<T>(frame, point);
            data.bias_stride = bias::memlet::stride(frame, point, 1);
        }
        if (all.terms() == 0) return data;
        data.x = {input::template source_for<T>(frame.arrays[input::memlet::array_type::id].data),
                  input::memlet::offset(frame, point)};
        data.w = filters::template source_at<T>(frame, point);
        if constexpr (Packed != W) data.packed = library_operand<Tasklet, Packed>::memlet::address(frame, point);
        return data;
    }

    static constexpr conv::circumstances circumstances(bool y_has_adjacent_filters) {
        return {Options::convolved, Packed != W, filters::converted::template are_needed_for<T>,
                y_has_adjacent_filters};
    }

private:
    static constexpr bool has_bias = []<class... Instructions>(plan::tasklet<Instructions...>) {
        const operand_list operands[] = {Instructions::operands...};
        const bool is_read[] = {array_read_by<Instructions> != none...};
        int id = Bias;
        while (operands[id].size > 0) id = operands[id][0];
        return is_read[id];
    }(Tasklet{});
};

template <class Counts, class Tasklet, class Y, class Options, int... Inputs>
struct node_runner<plan::library_node<library::conv, Counts, Tasklet, Y, Options, Inputs...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const conv::problem all = node::problem_of(frame);
        if (!all.has_results()) return 0;
        if constexpr (may_be_gemm)
            if (conv::is_pointwise(all))
                return product::scratch_bytes(conv::shape_of_gemm(all, strides_of(frame)), for_engine, threads);
        return typename node::convolver(all, circumstances_of(frame), threads).scratch_bytes();
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        const conv::problem all = node::problem_of(frame);
        if (!all.has_results()) return;
        const std::int64_t origin[node::loops::depth] = {};
        conv::operands<T> data = node::operands_of(frame, all);
        data.y = strides_of(frame);
        data.y.data = Y::address(frame, origin);
        if constexpr (may_be_gemm)
            if (conv::is_pointwise(all))
                return product::run(conv::shape_of_gemm(all, data.y), for_engine, conv::start_gemm(all, data), scratch,
                                    threads);
        typename node::convolver(all, circumstances_of(frame), threads).run(data, scratch);
    }

private:
    using node = convolution_of<plan::library_node<library::conv, Counts, Tasklet, Y, Options, Inputs...>>;
    using T = typename Y::type;

    static constexpr bool may_be_gemm = Options::convolved == convolution::pointwise;
    static constexpr engine::circumstances for_engine = [] {
        engine::circumstances given = engine::circumstances_of<engine::ring<T>>();
        given.converts_a = node::input::converted::template are_needed_for<T>;
        given.converts_b = node::filters::converted::template are_needed_for<T>;
        return given;
    }();
    using product = contraction<engine::ring<T>,
                                std::conditional_t<for_engine.converts_a || for_engine.converts_b, void,
                                                   library_for<engine::ring<T>, Options::expanded>>,
                                Options::expanded != expansion::automatic>;

    template <class Frame> static conv::results<T> strides_of(const Frame& frame) {
        conv::results<T> y;
        std::int64_t point[node::loops::depth] = {};
        for (int axis = 0; axis < 2 + node::dimensions; ++axis)
            y.strides[node::window_for(axis)] = Y::stride(frame, point, axis);
        return y;
    }

    template <class Frame> static conv::circumstances circumstances_of(const Frame& frame) {
        return node::circumstances(strides_of(frame).strides[conv::channel_axis] == 1);
    }
};

template <class Counts, class Tasklet, class Target, class Options, int W, int PerGroup, int Images, int... Windows>
struct node_runner<
    plan::library_node<library::pack_filters, Counts, Tasklet, Target, Options, W, PerGroup, Images, Windows...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }
    template <class Frame> static std::int64_t scratch_bytes(const Frame& /*frame*/, int /*threads*/) { return 0; }

    template <class Frame> static void run(const Frame& frame, std::byte* /*scratch*/, int threads) {
        using T = typename Target::type;
        using filters = library_operand<Tasklet, W>;
        using evaluator = plan::evaluator<Tasklet>;
        constexpr int depth = Counts::size;
        const box<depth> counts = whole_box(Counts{}, frame);
        std::int64_t point[depth] = {};
        conv::problem all;
        all.filters = evaluator::template instruction_at<PerGroup>(frame, point);
        all.w_filter = filters::memlet::stride(frame, point, 0);
        all.axes[conv::channel_axis].outputs = all.filters > 0 ? counts.end[0] / all.filters : 0;
        all.axes[conv::image_axis].outputs = evaluator::template instruction_at<Images>(frame, point);
        const std::int64_t numbers[] = {evaluator::template instruction_at<Windows>(frame, point)...};
        for (int axis = 1; axis < depth; ++axis) {
            conv::window& along = all.axes[axis == 1 ? conv::channel_axis : axis + conv::axis_count - depth];
            along.taps = counts.end[axis], along.w_tap = filters::memlet::stride(frame, point, axis);
            if (axis == 1) continue;
            const std::int64_t* const own = numbers + (3 * (axis - 2));
            along.outputs = own[0], along.stride = own[1], along.dilation = own[2];
        }
        if (!all.has_results() || all.terms() == 0) return;
        if (conv::leaves_choice(Options::convolved) && conv::depthwise<T>::suits(all))
            return conv::depthwise<T>::pack(all, filters::template source_at<T>(frame, point), all.groups(),
                                            Target::address(frame, point), all.groups());
        constexpr bool with_winograd = Options::convolved == convolution::winograd;
        conv::pack_filters<T, with_winograd>(conv::method_for_panels<T, with_winograd>(all, true), all,
                                             filters::template source_at<T>(frame, point),
                                             Target::address(frame, point), threads);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
