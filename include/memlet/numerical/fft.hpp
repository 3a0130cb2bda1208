#pragma once

// The nodes of Fourier transforms, and the way from each function's arguments to them.

#include <memlet/host/fft/routines.hpp>
#include <memlet/numerical/call.hpp>

#include <tuple>

namespace memlet::inline MEMLET_ISA {
namespace detail::numerical {

using host::routines::transform_kind;

/// The usual count: 5 n log2 n for each complex line, and half of that for a real one.
template <any_expr X> constexpr auto transform_flops(const X& x, bit_set axes) {
    program& code = *x.trace();
    int passes = code.integer(0);
    for (; axes != 0; axes &= axes - 1)
        passes = code.apply<ops::add>(passes, binary_logarithm(x.extent(lowest(axes))).record(code));
    return 5 * size_of_array(x) * traced_integer({&code, passes});
}

template <any_expr Axes> constexpr bit_set set_in(const Axes& axes) { return static_cast<bit_set>(literal_in(axes)); }

/// `axes` is a literal with a bit for each. The transform of either sign is the adjoint of the other.
template <transform_kind Kind, name_literal Adjoint> struct complex_transform_node {
    using routine = host::routines::fourier<Kind>;
    static constexpr auto extents(auto x, auto... /*numbers*/) { return extents_of(x); }
    static constexpr auto flops(auto x, auto /*line*/, auto axes, auto /*divides*/) {
        return transform_flops(x, set_in(axes));
    }
    static constexpr auto gradient(auto cotangent, auto /*result*/, auto /*x*/, auto line, auto axes, auto divides) {
        return std::tuple(numerical::routine<Adjoint>(line, std::tuple(cotangent), axes, divides), line, axes, divides);
    }
};

/// How often each frequency of `half` stands in the whole spectrum of a real line of this length. It broadcasts against
/// `half`.
template <any_expr Half, any_expr Length>
constexpr auto multiplicities(const Half& half, int axis, const Length& length) {
    constexpr index<"frequency"> frequency{};
    program& code = *half.trace();
    const int counts =
        map(frequency, where(frequency.in(0, half.extent(axis)) == 0 || 2 * frequency == length, 1, 2)).record(code);
    id_list selectors;
    for (int n = 0; n < rank_of<Half>; ++n)
        selectors.push(n == axis ? code.selector(selection::whole, 0)
                                 : code.selector(selection::stretch, none, {{code.integer(1)}, 1}));
    constexpr dtype type = ops::real_part(type_in<Half>);
    return handle_of<type, rank_of<Half>>({&code, code.cast(code.view(counts, selectors), type)});
}

struct rfft_node {
    using routine = host::routines::fourier<transform_kind::from_reals>;
    static constexpr dtype result_dtype(dtype operand, int /*which*/) { return ops::complex_form(operand); }
    static constexpr auto extents(auto x, auto /*line*/, auto axes, auto /*divides*/) {
        return extents_with(x, lowest(set_in(axes)), (x.extent(lowest(set_in(axes))) / 2) + 1);
    }
    static constexpr auto flops(auto x, auto /*line*/, auto axes, auto /*divides*/) {
        return transform_flops(x, set_in(axes)) / 2;
    }
    static constexpr auto gradient(auto cotangent, auto /*result*/, auto x, auto line, auto axes, auto divides) {
        const auto length = integer(x.extent(lowest(set_in(axes))));
        const auto shared = cotangent * (1 / multiplicities(cotangent, lowest(set_in(axes)), length));
        return std::tuple(numerical::routine<"ml::irfft">(line, std::tuple(shared), axes, divides, length), line, axes,
                          divides);
    }
};

struct irfft_node {
    using routine = host::routines::fourier<transform_kind::to_reals>;
    static constexpr dtype result_dtype(dtype operand, int /*which*/) { return ops::real_part(operand); }
    static constexpr auto extents(auto x, auto /*line*/, auto axes, auto /*divides*/, auto length) {
        return extents_with(x, lowest(set_in(axes)), length);
    }
    static constexpr auto flops(auto x, auto line, auto axes, auto divides, auto length) {
        return 5 * size_of_array(extents(x, line, axes, divides, length)) * binary_logarithm(length) / 2;
    }
    static constexpr auto gradient(auto cotangent, auto /*result*/, auto x, auto line, auto axes, auto divides,
                                   auto length) {
        const auto spectrum = numerical::routine<"ml::rfft">(line, std::tuple(cotangent), axes, divides);
        return std::tuple(spectrum * multiplicities(x, lowest(set_in(axes)), length), line, axes, divides, length);
    }
};

/// Cut short, or filled up with zeros.
template <any_expr X, any_expr Length> constexpr auto resized(const X& x, int axis, const Length& length) {
    program& code = *x.trace();
    const int endless = code.extended(boundary::padded, {{x.record(code), code.integer(0)}, 2});
    const auto zeros_beyond = handle_of<type_in<X>, rank_of<X>>({&code, endless});
    return first_along(zeros_beyond, axis, integer(broadcast(x.constant(0), length).extent(0)));
}
template <any_expr X> constexpr auto resized(const X& x, int /*axis*/) { return x; }

/// As in NumPy, reals lie along the last of the axes named. A length, if there is one, is that of that axis.
template <transform_kind Kind, int... Axes> struct transformed {
    constexpr auto operator()(auto line, auto x, auto... length) const {
        using X = decltype(x);
        constexpr int named[] = {axis_in<Axes, X>...};
        constexpr int last = named[sizeof...(Axes) - 1], all = (0 | ... | (1 << axis_in<Axes, X>)),
                      others = all & ~(1 << last);
        constexpr dtype type = ops::complex_form(fractional_type<X>());
        if constexpr (Kind == transform_kind::forward) {
            return routine<"ml::fft">(line, std::tuple(resized(as<type>(x), last, length...)), all, 0);
        } else if constexpr (Kind == transform_kind::inverse) {
            return routine<"ml::ifft">(line, std::tuple(resized(as<type>(x), last, length...)), all, 1);
        } else if constexpr (Kind == transform_kind::from_reals) {
            const auto half = routine<"ml::rfft">(
                line, std::tuple(resized(as<ops::real_part(type)>(x), last, length...)), 1 << last, 0);
            if constexpr (others == 0)
                return half;
            else
                return routine<"ml::fft">(line, std::tuple(half), others, 0);
        } else {
            const auto half = resized(as<type>(x), last, ((length / 2) + 1)...);
            const auto wanted = std::get<0>(std::tuple(integer(length)..., integer(2 * (x.extent(last) - 1))));
            if constexpr (others == 0)
                return routine<"ml::irfft">(line, std::tuple(half), 1 << last, 1, wanted);
            else
                return routine<"ml::irfft">(line, std::tuple(routine<"ml::ifft">(line, std::tuple(half), others, 1)),
                                            1 << last, 1, wanted);
        }
    }
};

template <transform_kind Kind, int... Axes, class X, class... Length>
constexpr auto transform(source_line line, const X& x, const Length&... length) {
    constexpr type_diagnostic diagnosed =
        first_of(check_axes<X, 6, Axes...>(), check_integers<value_type_of<const Length&>::traits...>(),
                 unless(Kind != transform_kind::from_reals || kind_of(type_in<X>) != number_kind::complex,
                        type_diagnostic::needs_reals));
    return call_function<transformed<Kind, Axes...>, 1, diagnosed>(line, x, length...);
}

} // namespace detail::numerical

template <>
struct user_node<"ml::fft">
    : detail::numerical::complex_transform_node<detail::numerical::transform_kind::forward, "ml::ifft"> {};
template <>
struct user_node<"ml::ifft">
    : detail::numerical::complex_transform_node<detail::numerical::transform_kind::inverse, "ml::fft"> {};
template <> struct user_node<"ml::rfft"> : detail::numerical::rfft_node {};
template <> struct user_node<"ml::irfft"> : detail::numerical::irfft_node {};

} // namespace memlet::inline MEMLET_ISA
