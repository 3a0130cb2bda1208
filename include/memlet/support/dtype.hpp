#pragma once

// The element types, as run-time values and as C++ types.

#include <memlet/support/eigen_names.hpp>

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

enum class dtype : std::uint8_t {
    boolean,
    int8,
    uint8,
    int16,
    uint16,
    int32,
    uint32,
    int64,
    uint64,
    float16,
    bfloat16,
    float32,
    float64,
    complex64,
    complex128,
};

using element_types =
    std::tuple<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
               std::uint64_t, Eigen::half, Eigen::bfloat16, float, double, std::complex<float>, std::complex<double>>;

template <dtype Type> using type_of = std::tuple_element_t<static_cast<std::size_t>(Type), element_types>;

// GCC 12 defines the macro for C on Arm, where its C++ lacks the type.
#if defined(__FLT16_MAX__) && (defined(__clang__) || __GNUC__ >= 13 || defined(__x86_64__))
#define MEMLET_HAS_FLOAT16 1
__extension__ using native_half = _Float16;
#else
using native_half = Eigen::half;
#endif

/// Kernels take the compiler's own half type for Eigen's, which has the same bits.
template <class T>
concept half_number = std::same_as<T, Eigen::half> || std::same_as<T, Eigen::bfloat16> || std::same_as<T, native_half>;

template <class T>
concept complex_number = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// A type that an array may hold, without cv-qualifiers.
template <class T>
concept number =
    std::same_as<T, std::remove_cv_t<T>> && ((std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> ||
                                             std::same_as<T, double> || half_number<T> || complex_number<T>);

/// A type that an array may hold, const or not.
template <class T>
concept element = number<std::remove_const_t<T>>;

/// A type that a view or a tensor may hold: a number, or a struct that owns nothing. Its members need not be known yet.
template <class T>
concept storable = element<T> || (std::is_class_v<T> && std::is_trivially_destructible_v<T>);

/// `long long`, `char` and the like map to the fixed-width type of the same size and sign.
template <element Qualified>
inline constexpr dtype dtype_of = [] {
    using T = std::remove_const_t<Qualified>;
    if constexpr (std::same_as<T, bool>) {
        return dtype::boolean;
    } else if constexpr (std::integral<T>) {
        const int pairs_before = int{sizeof(T) >= 2} + int{sizeof(T) >= 4} + int{sizeof(T) >= 8};
        return static_cast<dtype>(1 + (2 * pairs_before) + int{std::is_unsigned_v<T>});
    } else if constexpr (half_number<T>) {
        constexpr dtype type = std::same_as<T, Eigen::bfloat16> ? dtype::bfloat16 : dtype::float16;
        static_assert(requires { sizeof(type_of<type>); }, "half types need #include <Eigen/Core>");
        return type;
    } else if constexpr (complex_number<T>) {
        return sizeof(T) == 8 ? dtype::complex64 : dtype::complex128;
    } else {
        return sizeof(T) == 4 ? dtype::float32 : dtype::float64;
    }
}();

/// Ordered so that a conversion to a later kind loses no kind of information.
enum class number_kind : std::uint8_t { boolean, integer, real, complex };

constexpr number_kind kind_of(dtype type) {
    if (type == dtype::boolean) return number_kind::boolean;
    if (type <= dtype::uint64) return number_kind::integer;
    return type <= dtype::float64 ? number_kind::real : number_kind::complex;
}

constexpr bool is_unsigned(dtype type) {
    return type == dtype::uint8 || type == dtype::uint16 || type == dtype::uint32 || type == dtype::uint64;
}

constexpr int size_of(dtype type) {
    constexpr int sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
    return sizes[static_cast<int>(type)];
}

constexpr std::string_view name_of(dtype type) {
    constexpr std::string_view names[] = {"bool",     "int8",    "uint8",   "int16",     "uint16",
                                          "int32",    "uint32",  "int64",   "uint64",    "float16",
                                          "bfloat16", "float32", "float64", "complex64", "complex128"};
    return names[static_cast<int>(type)];
}

/// Calls `visitor(std::type_identity<T>{})` with the C++ type that `type` stands for.
template <class Visitor> constexpr void visit_dtype(dtype type, const Visitor& visitor) {
    [&]<std::size_t... Code>(std::index_sequence<Code...>) {
        ((static_cast<std::size_t>(type) == Code
              ? static_cast<void>(visitor(std::type_identity<std::tuple_element_t<Code, element_types>>{}))
              : void()),
         ...);
    }(std::make_index_sequence<std::tuple_size_v<element_types>>{});
}

} // namespace memlet::detail
