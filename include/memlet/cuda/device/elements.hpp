#pragma once

// Elements as device code holds them, and the scalar operations on them. The members of std::complex are host code.

#include <memlet/cuda/map/complex_math.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/eigen.hpp>

#include <cuda/std/complex>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::cuda {

template <class T> struct device_form : std::type_identity<T> {};
template <class T> struct device_form<std::complex<T>> : std::type_identity<::cuda::std::complex<T>> {};
template <> struct device_form<Eigen::half> : std::type_identity<__half> {};
template <> struct device_form<Eigen::bfloat16> : std::type_identity<__nv_bfloat16> {};

template <class T> using on_device = typename device_form<T>::type;

template <class T> inline constexpr bool is_complex = false;
template <class T> inline constexpr bool is_complex<::cuda::std::complex<T>> = true;

/// Complex numbers go by parts, since the caller's need not be aligned as a whole.
template <class T> MEMLET_DEVICE T load(const T* address) {
    if constexpr (is_complex<T>) {
        const auto* const parts = reinterpret_cast<const typename T::value_type*>(address);
        return {parts[0], parts[1]};
    } else {
        return *address;
    }
}

template <class T> MEMLET_DEVICE void store(T* address, T value) {
    if constexpr (is_complex<T>) {
        auto* const parts = reinterpret_cast<typename T::value_type*>(address);
        parts[0] = value.real(), parts[1] = value.imag();
    } else {
        *address = value;
    }
}

template <class To, class From> MEMLET_DEVICE To from_bits(const From& bits) {
    To value;
    memcpy(static_cast<void*>(&value), static_cast<const void*>(&bits), sizeof(To));
    return value;
}

/// As `ops::convert`.
template <class To, class From> MEMLET_DEVICE To convert(From value) {
    if constexpr (std::same_as<To, From>)
        return value;
    else if constexpr (std::same_as<From, __half>)
        return convert<To>(__half2float(value));
    else if constexpr (std::same_as<From, __nv_bfloat16>)
        return convert<To>(__bfloat162float(value));
    else if constexpr (is_complex<From> && std::same_as<To, bool>)
        return value != From{};
    else if constexpr (is_complex<From> && is_complex<To>)
        return {convert<typename To::value_type>(value.real()), convert<typename To::value_type>(value.imag())};
    else if constexpr (is_complex<From>)
        return convert<To>(value.real());
    else if constexpr (is_complex<To>)
        return {convert<typename To::value_type>(value), 0};
    else if constexpr (std::same_as<To, __half>)
        return __float2half(static_cast<float>(value));
    else if constexpr (std::same_as<To, __nv_bfloat16>)
        return __float2bfloat16(static_cast<float>(value));
    else
        return ops::convert<To>(value);
}

/// For the operations that `ops` does not leave to an operator of the type, and for division.
namespace of_complex {

#define MEMLET_COMPLEX_FUNCTION_FROM(home, name)                                                                       \
    template <class... T> MEMLET_DEVICE auto apply(ops::name /*operation*/, T... operands) {                           \
        return home::name(operands...);                                                                                \
    }
#define MEMLET_COMPLEX_FUNCTION_all(name) MEMLET_COMPLEX_FUNCTION_FROM(complex_math, name)
#define MEMLET_COMPLEX_FUNCTION_ordered(name)
#define MEMLET_COMPLEX_FUNCTION(name, arity, typing, defined, cost) MEMLET_COMPLEX_FUNCTION_##defined(name)

MEMLET_FOR_EACH_MATH_FUNCTION(MEMLET_COMPLEX_FUNCTION)
MEMLET_COMPLEX_FUNCTION_FROM(complex_math, divide)
MEMLET_COMPLEX_FUNCTION_FROM(::cuda::std, abs)
MEMLET_COMPLEX_FUNCTION_FROM(::cuda::std, real)
MEMLET_COMPLEX_FUNCTION_FROM(::cuda::std, imag)
MEMLET_COMPLEX_FUNCTION_FROM(::cuda::std, conj)

#undef MEMLET_COMPLEX_FUNCTION
#undef MEMLET_COMPLEX_FUNCTION_ordered
#undef MEMLET_COMPLEX_FUNCTION_all
#undef MEMLET_COMPLEX_FUNCTION_FROM

} // namespace of_complex

template <class Op, class... Operands>
concept function_of_complex =
    (is_complex<Operands> && ...) && requires(Operands... operands) { of_complex::apply(Op{}, operands...); };

/// As `ops::apply`.
template <class Op, class Result, class... Operands> MEMLET_DEVICE Result apply(Operands... operands) {
    if constexpr (std::same_as<Op, ops::cast>)
        return convert<Result>(operands...);
    else if constexpr (std::same_as<Op, ops::complex>)
        return {operands...};
    else if constexpr (function_of_complex<Op, Operands...>)
        return of_complex::apply(Op{}, operands...);
    else
        return Op::apply(operands...);
}

/// How a combiner's results of the type `Stored` add up. Floats are summed in double, so that a large total still
/// counts small terms.
template <class Op, class Stored> class totals_of {
    using summed = std::conditional_t<std::same_as<Stored, float>, double,
                                      std::conditional_t<complex_number<Stored>, std::complex<double>, Stored>>;
    using plain = std::conditional_t<complex_number<Stored>, double, Stored>;
    static constexpr plain start = ops::identity_of<plain>(ops::code<Op>);

public:
    using type = on_device<std::conditional_t<std::same_as<Op, ops::add>, summed, Stored>>;

    MEMLET_DEVICE static type identity() { return convert<type>(start); }
    template <class T> MEMLET_DEVICE T operator()(T a, T b) const { return apply<Op, T>(a, b); }
};

/// The most bytes in an element or a total.
inline constexpr int max_element_bytes = 16;

} // namespace memlet::detail::cuda
