#pragma once

// The shape of a convolution's result, and what its operands and options must keep to.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/shapes.hpp>

namespace memlet::detail {

struct conv_axis_options {
    affine stride, pad, pad_end, dilation;
};

/// `bias` is empty if there is none.
constexpr array_shape convolved_shape(lowering_context& context, const array_shape& x, const array_shape& w,
                                      const array_shape& bias, affine groups, const list<conv_axis_options>& options) {
    algebra& symbols = context.result.symbols;
    const auto require = [&](diagnostic_kind failure, affine value, affine least, const axis_shape& first = {},
                             const axis_shape& second = {}) {
        // The message shows a value that is too small as it is, and no other can be too large.
        const affine capped = symbols.min(value, least);
        context.require_first({failure,
                               0,
                               {},
                               capped,
                               least,
                               symbols.add(least, {1}),
                               {first.origin, second.origin},
                               {first.extent, second.extent}});
    };
    const auto require_zero = [&](diagnostic_kind failure, affine value, const axis_shape& first,
                                  const axis_shape& second) {
        context.require_first({failure,
                               0,
                               {},
                               symbols.add(value, groups),
                               groups,
                               symbols.add(groups, {1}),
                               {first.origin, second.origin},
                               {first.extent, second.extent}});
    };
    require(diagnostic_kind::conv_groups, groups, {1});
    require_zero(diagnostic_kind::conv_channels, symbols.differs(x[1].extent, symbols.multiply(groups, w[1].extent)),
                 x[1], w[1]);
    if (!groups.is(1))
        require_zero(diagnostic_kind::conv_filters, symbols.apply(atom_kind::mod, w[0].extent, groups), w[0], {});
    if (!bias.empty())
        require_zero(diagnostic_kind::conv_bias, symbols.differs(bias[0].extent, w[0].extent), bias[0], w[0]);

    array_shape result;
    result.push(full_axis(x[0].extent, {result_of_conv, 0}));
    result.push(full_axis(w[0].extent, {result_of_conv, 1}));
    for (int axis = 2; axis < x.size(); ++axis) {
        const conv_axis_options& along = options[axis - 2];
        require(diagnostic_kind::conv_stride, along.stride, {1});
        require(diagnostic_kind::conv_dilation, along.dilation, {1});
        require(diagnostic_kind::conv_pad, symbols.min(along.pad, along.pad_end), {});
        require(diagnostic_kind::conv_empty, symbols.min(x[axis].extent, w[axis].extent), {1}, x[axis], w[axis]);
        const affine padded = symbols.add(x[axis].extent, symbols.add(along.pad, along.pad_end));
        const affine span = symbols.add(symbols.multiply(along.dilation, symbols.add(w[axis].extent, {-1})), {1});
        require(diagnostic_kind::conv_kernel, padded, span, x[axis], w[axis]);
        const affine outputs = symbols.add(symbols.floor_div(symbols.subtract(padded, span), along.stride), {1});
        result.push(full_axis(symbols.max({}, outputs), {result_of_conv, axis}));
    }
    return result;
}

} // namespace memlet::detail
