#pragma once

// The element types of the safetensors format, and how their bytes become the caller's numbers.

#include <memlet/data/stored_elements.hpp>
#include <memlet/support/dtype.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace memlet::detail::safetensors {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

struct stored_type {
    std::string_view name;
    int bits;
    std::optional<dtype> own = {}; // the same type in memlet
    int exponent_bits = 0;         // of a float of 8 bits that can be converted

    constexpr bool can_become(dtype wanted) const {
        return own ? kind_of(*own) <= kind_of(wanted) : exponent_bits != 0 && kind_of(wanted) >= number_kind::real;
    }
};

inline constexpr stored_type stored_types[] = {
    {"BOOL", 8, dtype::boolean},
    {"I8", 8, dtype::int8},
    {"U8", 8, dtype::uint8},
    {"I16", 16, dtype::int16},
    {"U16", 16, dtype::uint16},
    {"I32", 32, dtype::int32},
    {"U32", 32, dtype::uint32},
    {"I64", 64, dtype::int64},
    {"U64", 64, dtype::uint64},
    {"F16", 16, dtype::float16},
    {"BF16", 16, dtype::bfloat16},
    {"F32", 32, dtype::float32},
    {"F64", 64, dtype::float64},
    {"C64", 64, dtype::complex64},
    {"F8_E4M3", 8, {}, 4},
    {"F8_E5M2", 8, {}, 5},
    {"F8_E4M3FNUZ", 8},
    {"F8_E5M2FNUZ", 8},
    {"F8_E8M0", 8},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"F4", 4},
};

/// Null for a type that the format has gained since.
constexpr const stored_type* type_named(std::string_view name) {
    for (const stored_type& type : stored_types)
        if (type.name == name) return &type;
    return nullptr;
}

/// Empty where the format has no such type.
constexpr std::string_view name_in_files(dtype own) {
    for (const stored_type& type : stored_types)
        if (type.own == own) return type.name;
    return {};
}

/// E5M2 follows IEEE 754. E4M3 has no infinities, and only all ones are its NaN.
inline float small_float(int byte, int exponent_bits) {
    const int fraction_bits = 7 - exponent_bits;
    const int fraction = byte & ((1 << fraction_bits) - 1);
    const int exponent = (byte & 0x7f) >> fraction_bits;
    const int bias = (1 << (exponent_bits - 1)) - 1;
    float size = exponent == 0
                     ? std::ldexp(static_cast<float>(fraction), 1 - bias - fraction_bits)
                     : std::ldexp(static_cast<float>(fraction + (1 << fraction_bits)), exponent - bias - fraction_bits);
    if (exponent_bits == 5 ? exponent == 31 : (byte & 0x7f) == 0x7f)
        size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
    return (byte & 0x80) != 0 ? -size : size;
}

/// For a type that can become `T`. Returns the text of the first integer that does not fit, or none.
template <number T>
std::string convert_elements(const stored_type& type, const char* source, T* target, std::size_t count) {
    std::string misfit;
    if (type.own) {
        visit_dtype(*type.own, [&]<class Stored>(std::type_identity<Stored>) {
            if constexpr (kind_of(dtype_of<Stored>) <= kind_of(dtype_of<T>)) {
                for (std::size_t n = 0; n < count; ++n) {
                    const auto value = decode_element<Stored>(source + (n * sizeof(Stored)), false);
                    if constexpr (kind_of(dtype_of<Stored>) == number_kind::integer)
                        if (!integer_fits<T>(value)) return static_cast<void>(misfit = std::to_string(value));
                    target[n] = convert_element<T>(value);
                }
            }
        });
    } else if constexpr (kind_of(dtype_of<T>) >= number_kind::real) {
        std::array<T, 256> table{};
        for (int byte = 0; byte < 256; ++byte) table[byte] = convert_element<T>(small_float(byte, type.exponent_bits));
        for (std::size_t n = 0; n < count; ++n) target[n] = table[static_cast<unsigned char>(source[n])];
    }
    return misfit;
}

} // namespace memlet::detail::safetensors
