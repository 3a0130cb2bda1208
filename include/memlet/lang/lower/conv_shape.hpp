#pragma once

// The shape of a convolution's result, and what its operands and options must keep to.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/shapes.hpp>

namespace memlet::detail {

struct conv_axis_options {
    affine stride, pad, pad_end, dilation, output_pad;
};

class conv_checks {
public:
    constexpr conv_checks(lowering_context& context, affine groups)
        : context_(context), symbols_(context.result.symbols), groups_(groups) {}

    constexpr void at_least(diagnostic_kind failure, affine value, affine least, const axis_shape& first = {},
                            const axis_shape& second = {}) const {
        // The message shows a value that is too small as it is, and no other can be too large.
        equal(failure, symbols_.min(value, least), least, first, second);
    }

    /// The message can name the groups.
    constexpr void is_zero(diagnostic_kind failure, affine value, const axis_shape& first,
                           const axis_shape& second) const {
        equal(failure, symbols_.add(value, groups_), groups_, first, second);
    }

private:
    constexpr void equal(diagnostic_kind failure, affine value, affine wanted, const axis_shape& first,
                         const axis_shape& second) const {
        context_.require_first({failure,
                                0,
                                {},
                                value,
                                wanted,
                                symbols_.add(wanted, {1}),
                                {first.origin, second.origin},
                                {first.extent, second.extent}});
    }

    lowering_context& context_;
    algebra& symbols_;
    affine groups_;
};

/// `bias` is empty if there is none.
constexpr array_shape convolved_shape(lowering_context& context, const array_shape& x, const array_shape& w,
                                      const array_shape& bias, affine groups, const list<conv_axis_options>& options) {
    algebra& symbols = context.result.symbols;
    const conv_checks require(context, groups);
    require.at_least(diagnostic_kind::conv_groups, groups, {1});
    require.is_zero(diagnostic_kind::conv_channels, symbols.differs(x[1].extent, symbols.multiply(groups, w[1].extent)),
                    x[1], w[1]);
    if (!groups.is(1))
        require.is_zero(diagnostic_kind::conv_filters, symbols.apply(atom_kind::mod, w[0].extent, groups), w[0], {});
    if (!bias.empty())
        require.is_zero(diagnostic_kind::conv_bias, symbols.differs(bias[0].extent, w[0].extent), bias[0], w[0]);

    array_shape result;
    result.push(full_axis(x[0].extent, {result_of_conv, 0}));
    result.push(full_axis(w[0].extent, {result_of_conv, 1}));
    for (int axis = 2; axis < x.size(); ++axis) {
        const conv_axis_options& along = options[axis - 2];
        require.at_least(diagnostic_kind::conv_stride, along.stride, {1});
        require.at_least(diagnostic_kind::conv_dilation, along.dilation, {1});
        require.at_least(diagnostic_kind::conv_pad, symbols.min(along.pad, along.pad_end), {});
        require.at_least(diagnostic_kind::conv_empty, symbols.min(x[axis].extent, w[axis].extent), {1}, x[axis],
                         w[axis]);
        const affine padded = symbols.add(x[axis].extent, symbols.add(along.pad, along.pad_end));
        const affine span = symbols.add(symbols.multiply(along.dilation, symbols.add(w[axis].extent, {-1})), {1});
        require.at_least(diagnostic_kind::conv_kernel, padded, span, x[axis], w[axis]);
        const affine outputs = symbols.add(symbols.floor_div(symbols.subtract(padded, span), along.stride), {1});
        result.push(full_axis(symbols.max({}, outputs), {result_of_conv, axis}));
    }
    return result;
}

constexpr array_shape transposed_conv_shape(lowering_context& context, const array_shape& x, const array_shape& w,
                                            const array_shape& bias, affine groups,
                                            const list<conv_axis_options>& options) {
    algebra& symbols = context.result.symbols;
    const conv_checks require(context, groups);
    require.at_least(diagnostic_kind::transposed_option, groups, {1});
    require.is_zero(diagnostic_kind::transposed_channels, symbols.differs(x[1].extent, w[0].extent), x[1], w[0]);
    if (!groups.is(1))
        require.is_zero(diagnostic_kind::transposed_groups, symbols.apply(atom_kind::mod, w[0].extent, groups), w[0],
                        {});
    const affine channels = symbols.multiply(groups, w[1].extent);
    if (!bias.empty())
        require.is_zero(diagnostic_kind::transposed_bias, symbols.differs(bias[0].extent, channels), bias[0], w[1]);

    array_shape result;
    result.push(full_axis(x[0].extent, {}));
    result.push(full_axis(symbols.max({}, channels), {}));
    for (int axis = 2; axis < x.size(); ++axis) {
        const conv_axis_options& along = options[axis - 2];
        require.at_least(diagnostic_kind::transposed_option, symbols.min(along.stride, along.dilation), {1});
        require.at_least(diagnostic_kind::transposed_pad,
                         symbols.min(symbols.min(along.pad, along.pad_end), along.output_pad), {});
        require.at_least(diagnostic_kind::transposed_output_pad, symbols.max(along.stride, along.dilation),
                         symbols.add(along.output_pad, {1}));
        require.at_least(diagnostic_kind::transposed_empty, symbols.min(x[axis].extent, w[axis].extent), {1}, x[axis],
                         w[axis]);
        const affine by_inputs = symbols.multiply(along.stride, symbols.add(x[axis].extent, {-1}));
        const affine last = symbols.add(by_inputs, symbols.multiply(along.dilation, symbols.add(w[axis].extent, {-1})));
        const affine whole = symbols.add(last, symbols.add(along.output_pad, {1}));
        const affine extent = symbols.subtract(whole, symbols.add(along.pad, along.pad_end));
        require.at_least(diagnostic_kind::transposed_result, extent, {1});
        result.push(full_axis(symbols.max({}, extent), {}));
    }
    return result;
}

} // namespace memlet::detail
