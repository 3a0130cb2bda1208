#pragma once

// What the functions of the numerical library share. Each is a small kernel around a routine: inlined where it is
// called in a kernel, and otherwise run at once.

#include <memlet/kernel/kernel.hpp>
#include <memlet/kernel/statement.hpp>
#include <memlet/lang/array_functions.hpp>
#include <memlet/lang/call.hpp>
#include <memlet/lang/control.hpp>
#include <memlet/lang/reductions.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

namespace memlet::inline MEMLET_ISA::detail::numerical {

template <class X> inline constexpr int rank_of = value_type_of<const X&>::traits.rank;
template <class X> inline constexpr dtype type_in = value_type_of<const X&>::traits.value.type;

/// The type that several operands have in common. Integers count as doubles, as in NumPy, and half types as floats.
template <class First, class... Rest> constexpr dtype fractional_type() {
    const auto own = [](dtype type) {
        return ops::typed{kind_of(type) <= number_kind::integer ? dtype::float64 : type, false};
    };
    ops::typed all = ops::common(own(type_in<First>), own(type_in<First>));
    ((all = ops::common(all, own(type_in<Rest>))), ...);
    return all.type;
}

/// `x` as a value of that type, with nothing but its rank in its own.
template <dtype Type, any_expr X> constexpr auto as(const X& x) {
    program& code = *x.trace();
    return handle_of<Type, rank_of<X>>({&code, code.retyped(x.record(code), {Type, false})});
}

/// The value of a literal, or else 0.
template <any_expr X> constexpr int literal_in(const X& x) {
    program& code = *x.trace();
    const expression known = code[x.record(code)];
    return known.kind == expression_kind::constant ? static_cast<int>(known.payload) : 0;
}

template <any_expr X> constexpr traced_integer integer(const X& x) {
    return traced_integer({x.trace(), x.record(*x.trace())});
}

/// Traces `Body` as if all of it stood on the line of its call.
template <class Body> struct on_callers_line {
    template <any_expr Line, class... X> constexpr auto operator()(const Line& line, const X&... operands) const {
        program& code = *line.trace();
        const int outer = std::exchange(code.borrowed_line, literal_in(line));
        const auto results = inline_call<Body>(line, to_value(operands)...);
        code.borrowed_line = outer;
        return results;
    }
};

/// With the line last, errors count the arguments as the caller does.
template <class Body> struct as_own_kernel {
    template <any_expr... X> constexpr auto operator()(const X&... given) const {
        const std::tuple<const X&...> all(given...);
        return [&]<std::size_t... N>(std::index_sequence<N...>) {
            return on_callers_line<Body>{}(std::get<sizeof...(N)>(all), std::get<N>(all)...);
        }(std::make_index_sequence<sizeof...(X) - 1>{});
    }
};

template <class X> constexpr decltype(auto) as_argument(const X& x) {
    if constexpr (!any_expr<X>)
        return (x);
    else if constexpr (X::traits.is_traced)
        return to_value(x);
    else
        return eval(x);
}

/// `Count` is that of the results, for where there is a mistake.
template <class Body, std::size_t Count, type_diagnostic Diagnosed, class... X>
constexpr auto call_function([[maybe_unused]] source_line line, [[maybe_unused]] const X&... operands) {
    if constexpr (constexpr type_diagnostic diagnosed =
                      first_of(value_type_of<const X&>::traits.diagnosed..., Diagnosed);
                  diagnosed != type_diagnostic::none) {
        constexpr expression_traits first[] = {value_type_of<const X&>::traits...};
        const auto stand_in = erroneous<diagnosed, first[0], Body, X...>();
        if constexpr (Count == 1)
            return stand_in;
        else
            return [&]<std::size_t... N>(std::index_sequence<N...>) {
                return std::tuple((static_cast<void>(N), stand_in)...);
            }(std::make_index_sequence<Count>{});
    } else if constexpr ((belongs_to_a_kernel<X>() || ...)) {
        return inline_call<on_callers_line<Body>>(line.number, as_argument(operands)...);
    } else {
        return memlet::kernel(as_own_kernel<Body>{})(as_argument(operands)..., line.number);
    }
}

template <class X> using whole_array = handle_of<type_in<X>, rank_of<X>>;
template <class X>
using option = std::conditional_t<kind_of(type_in<X>) == number_kind::real,
                                  expr<tags::handle<ops::weak_number(dtype::float64), 0>>, traced_integer>;
template <name_literal Name, class... Operands> using result_of = typename node_call<Name, Operands...>::result;

/// A routine's operands are its arrays, the line, and its options. The rule for its gradient may call it, so the types
/// are spelled out, and there are few of them.
template <name_literal Name, any_expr Line, class... Arrays, class... Options>
constexpr result_of<Name, whole_array<Arrays>..., traced_integer, option<Options>...>
routine(const Line& line, const std::tuple<Arrays...>& arrays, const Options&... options) {
    program& code = *line.trace();
    const auto call = [&](const Arrays&... array) {
        return node_call<Name, whole_array<Arrays>..., traced_integer, option<Options>...>::make(
            {literal_in(line)}, as<type_in<Arrays>>(array)..., integer(line),
            option<Options>({&code, to_value(options).record(code)})...);
    };
    return std::apply(call, arrays);
}

/// The extents of `x`, but for one axis, which may be `none`.
template <any_expr X, any_expr Extent> constexpr auto extents_with(const X& x, int axis, const Extent& extent) {
    return [&]<int... N>(std::integer_sequence<int, N...>) {
        return std::tuple((N == axis ? integer(extent) : integer(x.extent(N)))...);
    }(std::make_integer_sequence<int, rank_of<X>>{});
}
template <any_expr X> constexpr auto extents_of(const X& x) { return extents_with(x, none, x.extent(0)); }

/// `x`, with a selector for one axis.
template <any_expr X, any_expr... Operands>
constexpr auto selected(const X& x, int axis, selection kind, const Operands&... operands) {
    program& code = *x.trace();
    const int array = x.record(code);
    id_list given;
    (given.push(operands.record(code)), ...);
    id_list selectors;
    for (int n = 0; n < rank_of<X>; ++n) selectors.push(code.selector(selection::whole, n));
    selectors[axis] = code.selector(kind, axis, given);
    return handle_of<type_in<X>, rank_of<X>>({&code, code.view(array, selectors)});
}

/// `x`, once it has been checked that an axis has this extent.
template <any_expr X, any_expr Extent> constexpr auto expecting(const X& x, int axis, const Extent& extent) {
    return selected(x, axis, selection::agreeing, extent);
}

template <any_expr X, any_expr Count> constexpr auto first_along(const X& x, int axis, const Count& count) {
    return selected(x, axis, selection::slice, x.constant(0), count, x.constant(1));
}

template <class... Extents> constexpr auto size_of_array(const std::tuple<Extents...>& extents) {
    return std::apply([](const auto&... extent) { return integer((extent * ...)); }, extents);
}
template <any_expr X> constexpr auto size_of_array(const X& x) { return size_of_array(extents_of(x)); }

/// Rounded up.
template <any_expr N> constexpr traced_integer binary_logarithm(const N& n) {
    program& code = *n.trace();
    return traced_integer({&code, code.log2_of_extent(broadcast(n.constant(0), n).record(code), 0)});
}

template <int Axis, class X> inline constexpr int axis_in = axis_within(Axis, rank_of<X>);

template <class X, int MostAxes, int... Axes> constexpr type_diagnostic check_axes() {
    return first_of(unless(rank_of<X> >= 1 && rank_of<X> <= MostAxes, type_diagnostic::too_many_routine_axes),
                    axis_choice<false, Axes...>::template diagnosed<rank_of<X>>);
}

} // namespace memlet::inline MEMLET_ISA::detail::numerical
