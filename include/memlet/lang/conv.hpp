#pragma once

// ml::conv, ml::conv_transpose and their options.

#include <memlet/lang/expression.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

namespace tags {

/// A literal, unless it has an expression of the kernel at hand.
struct conv_option : literal<std::int64_t> {
    int expression = none;

    constexpr conv_option() : literal(0) {}
    constexpr int record(program& code, const id_list& /*operands*/) const {
        return expression == none ? code.integer(value) : expression;
    }
};

} // namespace tags

template <class X> constexpr type_diagnostic check_conv_option() {
    if constexpr (operand<X>) {
        constexpr expression_traits traits = value_type_of<const X&>::traits;
        return first_of(check_integers<traits>(),
                        unless(plain_number<X> || traits.is_traced, type_diagnostic::bad_conv_option));
    } else {
        return type_diagnostic::none; // the constraint refuses it
    }
}

/// An integer: a plain one, or a value of the kernel at hand. Braces cannot deduce types, so this one hides them.
class conv_number {
public:
    constexpr conv_number() = default;

    template <operand X, class = decltype(report<check_conv_option<X>(), X, conv_number>())>
    constexpr conv_number([[maybe_unused]] const X& given) {
        if constexpr (std::is_integral_v<X>)
            held_.value = ops::convert<std::int64_t>(given);
        else if constexpr (value_type_of<const X&>::traits.is_traced)
            held_.expression = to_value(given).record(*given.trace());
    }

    constexpr auto as_operand() const { return expr<tags::conv_option>(held_); }

private:
    tags::conv_option held_;
};

/// One number for all spatial axes, or one for each.
template <int Dimensions> struct conv_numbers {
    std::array<conv_number, static_cast<std::size_t>(Dimensions)> numbers{};
    bool is_given = false;

    constexpr conv_numbers() = default;

    template <operand... X, class = decltype(report<unless(sizeof...(X) <= 1 || sizeof...(X) == Dimensions,
                                                           type_diagnostic::conv_option_count),
                                                    conv_numbers, X...>())>
        requires(sizeof...(X) > 0)
    constexpr conv_numbers(const X&... given) : is_given(true) {
        const conv_number all[] = {conv_number(given)...};
        for (std::size_t axis = 0; axis < numbers.size(); ++axis) numbers[axis] = all[axis < sizeof...(X) ? axis : 0];
    }

    constexpr conv_number at(int axis, conv_number otherwise) const {
        return is_given ? numbers[static_cast<std::size_t>(axis)] : otherwise;
    }
};

namespace tags {

/// Operands: the stride, the padding before and after, the dilation, and for a transpose the output pad.
struct conv_axis {
    template <expression_traits... Numbers> static constexpr expression_traits describe() {
        return made_of<Numbers...>({dtype::int64, true}, 0);
    }
    static constexpr int record(program& code, const id_list& ids) { return code.conv_axis(ids); }
};

/// Operands: the input, the filters, the bias or else 0, the groups, and a `conv_axis` for each spatial axis.
template <bool HasBias, bool IsTransposed = false> struct conv {
    template <expression_traits X, expression_traits W, expression_traits Bias, expression_traits... Rest>
    static constexpr expression_traits describe() {
        const type_diagnostic diagnosed =
            first_of(unless(X.rank >= 3 && X.rank <= 5 && W.rank == X.rank, type_diagnostic::bad_conv),
                     unless(Bias.rank == int{HasBias}, type_diagnostic::bad_conv_bias));
        return made_of<X, W, Bias, Rest...>(
            {type_of_sums(X.value, W.value, Bias.value), false}, X.rank,
            IsTransposed ? unless(diagnosed == type_diagnostic::none, type_diagnostic::bad_conv_transpose) : diagnosed);
    }

    static constexpr int record(program& code, const id_list& ids) {
        return code.conv(type_of_sums(code[ids[0]].value, code[ids[1]].value, code[ids[2]].value), ids, IsTransposed);
    }

private:
    static constexpr dtype type_of_sums(ops::typed x, ops::typed w, ops::typed bias) {
        return ops::accumulated(ops::common(ops::common(x, w), bias).type);
    }
};

} // namespace tags

template <class X>
inline constexpr int spatial_axes_of = value_type_of<X>::traits.rank < 3 ? 1 : value_type_of<X>::traits.rank - 2;

} // namespace detail

/// The options of `ml::conv` over this many spatial axes. `pad_end` is `pad` unless it is given.
template <int Dimensions> struct conv_options {
    detail::conv_numbers<Dimensions> stride{}, pad{}, pad_end{}, dilation{};
    detail::conv_number groups = 1;
};

/// Those of `ml::conv_transpose`. The pads are cut off its result, and `output_pad` is added at the end of that.
template <int Dimensions> struct conv_transpose_options {
    detail::conv_numbers<Dimensions> stride{}, pad{}, pad_end{}, output_pad{}, dilation{};
    detail::conv_number groups = 1;
};

namespace detail {

template <bool HasBias, class X, class W, class Bias, template <int> class Options, int Dimensions>
constexpr auto convolved(source_line line, const X& x, const W& w, const Bias& bias,
                         const Options<Dimensions>& options) {
    constexpr bool is_transposed = std::is_same_v<Options<Dimensions>, conv_transpose_options<Dimensions>>;
    const auto numbers = [&](int axis, const auto&... more) {
        const conv_number pad = options.pad.at(axis, 0);
        return make_value({}, tags::conv_axis{}, options.stride.at(axis, 1).as_operand(), pad.as_operand(),
                          options.pad_end.at(axis, pad).as_operand(), options.dilation.at(axis, 1).as_operand(),
                          more...);
    };
    const auto along = [&](int axis) {
        if constexpr (is_transposed)
            return numbers(axis, options.output_pad.at(axis, 0).as_operand());
        else
            return numbers(axis);
    };
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        return make_value(line, tags::conv<HasBias, is_transposed>{}, x, w, bias, options.groups.as_operand(),
                          along(Axis)...);
    }(std::make_integer_sequence<int, (Dimensions > 3 ? 0 : Dimensions)>{});
}

} // namespace detail

/// As PyTorch's and ONNX's, with no flip of the filters. The axes of `x` are images, channels and 1 to 3 spatial ones;
/// those of `w` are filters, the channels of a group, and as many of taps.
template <detail::operand X, detail::operand W>
constexpr auto conv(X&& x, W&& w, const conv_options<detail::spatial_axes_of<X>>& options = {},
                    detail::source_line line = detail::source_line::of_caller()) {
    return detail::convolved<false>(line, detail::to_value(std::forward<X>(x)), detail::to_value(std::forward<W>(w)),
                                    detail::expr<detail::tags::integer<0>>{}, options);
}

/// Likewise, and adds one number for each filter.
template <detail::operand X, detail::operand W, detail::operand Bias>
constexpr auto conv(X&& x, W&& w, Bias&& bias, const conv_options<detail::spatial_axes_of<X>>& options = {},
                    detail::source_line line = detail::source_line::of_caller()) {
    return detail::convolved<true>(line, detail::to_value(std::forward<X>(x)), detail::to_value(std::forward<W>(w)),
                                   detail::to_value(std::forward<Bias>(bias)), options);
}

/// The transpose of `ml::conv` with the same filters and options, as PyTorch's and ONNX's. So the axes of `w` are the
/// channels of `x`, those of one group of the result, and the taps.
template <detail::operand X, detail::operand W>
constexpr auto conv_transpose(X&& x, W&& w, const conv_transpose_options<detail::spatial_axes_of<X>>& options = {},
                              detail::source_line line = detail::source_line::of_caller()) {
    return detail::convolved<false>(line, detail::to_value(std::forward<X>(x)), detail::to_value(std::forward<W>(w)),
                                    detail::expr<detail::tags::integer<0>>{}, options);
}

/// Likewise, and adds one number for each channel of the result.
template <detail::operand X, detail::operand W, detail::operand Bias>
constexpr auto conv_transpose(X&& x, W&& w, Bias&& bias,
                              const conv_transpose_options<detail::spatial_axes_of<X>>& options = {},
                              detail::source_line line = detail::source_line::of_caller()) {
    return detail::convolved<true>(line, detail::to_value(std::forward<X>(x)), detail::to_value(std::forward<W>(w)),
                                   detail::to_value(std::forward<Bias>(bias)), options);
}

} // namespace memlet::inline MEMLET_ISA
