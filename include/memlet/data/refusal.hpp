#pragma once

// Stops the build for a type that is no array, and says what to use instead.

#include <memlet/data/adapters_eigen.hpp>
#include <memlet/data/adapters_std.hpp>
#include <memlet/data/struct_arrays.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/members.hpp>

#include <concepts>
#include <cstdint>
#include <iterator>
#include <type_traits>

#define MEMLET_FOR_EACH_REFUSAL(X)                                                                                     \
    X(unknown, "see the table of arguments in docs/data.md")                                                           \
    X(undeclared, "declare the members of this struct with MEMLET_STRUCT, before its first use as an argument")        \
    X(structs_apart, "only structs of numbers and fixed-size arrays make an array; put others in a std::array")        \
    X(broken_strides, "the size of a struct in an array must be a multiple of that of each of its numbers, so pad it") \
    X(pointer, "a pointer has no extents, so pass ml::view(pointer, {rows, cols})")                                    \
    X(enumeration, "cast this enum to an integer")                                                                     \
    X(bits, "std::vector<bool> packs bits, so use std::vector<std::uint8_t> or ml::tensor<bool, 1>")                   \
    X(rows_apart, "these rows lie apart in memory, so use one ml::tensor or Eigen matrix, or rows of a fixed size")    \
    X(element_type, "numbers are bool, integers of up to 64 bits, float, double, Eigen's half types, and "             \
                    "std::complex of float or double")                                                                 \
    X(other_container, "memlet does not know this container, so pass ml::view(x.data(), {x.size()})")                  \
    X(not_contiguous, "these elements do not lie at fixed strides, so copy them to a std::vector")                     \
    X(mdspan, "an mdspan needs a strided layout, the default accessor and at most 12 axes")                            \
    X(sparse, "pass a sparse matrix as views of its outerIndexPtr(), innerIndexPtr() and valuePtr()")                  \
    X(unevaluated, "assign this expression to an Eigen matrix or tensor first")

namespace memlet::detail {

enum class refusal : std::uint8_t {
#define MEMLET_REFUSAL_NAME(name, advice) name,
    MEMLET_FOR_EACH_REFUSAL(MEMLET_REFUSAL_NAME)
#undef MEMLET_REFUSAL_NAME
};

template <class X>
concept has_items = requires(X& x) { *std::begin(x); };

template <class X>
concept undeclared_struct = std::is_class_v<X> && std::is_aggregate_v<X> && !has_members<X> && !has_items<X>;

template <class X> constexpr refusal refusal_of_container() {
    using item = typename nesting<std::iter_value_t<decltype(std::begin(std::declval<X&>()))>>::leaf;
    if constexpr (declared_struct<item> && !is_flat_struct<item>())
        return refusal::structs_apart;
    else if constexpr (undeclared_struct<item>)
        return refusal::undeclared;
    else if constexpr (!element<item> && !declared_struct<item>)
        return has_items<item> || eigen_dense<item> ? refusal::rows_apart : refusal::element_type;
    else if constexpr (requires(X& x) { *x.data(); })
        return refusal::other_container;
    else
        return requires(X& x) { x.flip(); } ? refusal::bits : refusal::not_contiguous;
}

template <class X> constexpr refusal refusal_of() {
    if constexpr (std::is_pointer_v<X>)
        return refusal::pointer;
    else if constexpr (std::is_enum_v<X>)
        return refusal::enumeration;
    else if constexpr (struct_array<X>)
        return refusal::broken_strides;
    else if constexpr (requires(X& x) { x.outerIndexPtr(); })
        return refusal::sparse;
    else if constexpr (requires { typename X::Scalar; })
        return !element<typename X::Scalar>   ? refusal::element_type
               : requires(X& x) { x.eval(); } ? refusal::unevaluated
                                              : refusal::unknown;
    else if constexpr (requires {
                           typename X::element_type;
                           X::static_extent(0);
                       })
        return element<typename X::element_type>             ? refusal::mdspan
               : undeclared_struct<typename X::element_type> ? refusal::undeclared
                                                             : refusal::element_type;
    else if constexpr (has_items<X>)
        return refusal_of_container<X>();
    else
        return std::is_arithmetic_v<X> ? refusal::element_type
               : undeclared_struct<X>  ? refusal::undeclared
                                       : refusal::unknown;
}

// For `Where`, counted from 1.
template <int Number> struct in_argument {};

template <class RefusedType, class... Where> constexpr void stop_the_build_at_type() {
#define MEMLET_REFUSAL_REPORT(name, advice)                                                                            \
    static_assert(refusal_of<RefusedType>() != refusal::name,                                                          \
                  "an argument must be an array, a number, or a tuple or struct of them; " advice);
    MEMLET_FOR_EACH_REFUSAL(MEMLET_REFUSAL_REPORT)
#undef MEMLET_REFUSAL_REPORT
}

/// The compiler prints the template arguments above the sentence. The deduced return type makes GCC name the user's
/// line; the call that never runs keeps Clang from giving up on the callers.
template <class RefusedType, class... Where> constexpr auto refuse_type() {
    if (std::is_void_v<RefusedType>) stop_the_build_at_type<RefusedType, Where...>();
}

} // namespace memlet::detail
