#pragma once

// NumPy's spellings of element types: the `descr` entry of a .npy header.

#include <memlet/support/dtype.hpp>

#include <bit>
#include <optional>
#include <string>
#include <string_view>

namespace memlet::detail {

struct npy_element {
    dtype type = dtype::boolean;
    bool swapped = false; ///< stored in the byte order that this machine does not use
};

struct npy_spelling {
    dtype type;
    std::string_view code;   ///< a kind and a size in bytes, as NumPy writes it
    std::string_view letter; ///< which NumPy reads too
};

// The letter 'l' is left out: its size is that of the writer's `long`, which the file does not record.
inline constexpr npy_spelling npy_spellings[] = {
    {dtype::boolean, "b1", "?"},   {dtype::int8, "i1", "b"},        {dtype::uint8, "u1", "B"},
    {dtype::int16, "i2", "h"},     {dtype::uint16, "u2", "H"},      {dtype::int32, "i4", "i"},
    {dtype::uint32, "u4", "I"},    {dtype::int64, "i8", "q"},       {dtype::uint64, "u8", "Q"},
    {dtype::float16, "f2", "e"},   {dtype::float32, "f4", "f"},     {dtype::float64, "f8", "d"},
    {dtype::complex64, "c8", "F"}, {dtype::complex128, "c16", "D"},
};

inline constexpr char native_order_mark = std::endian::native == std::endian::little ? '<' : '>';

inline std::string_view without_order_mark(std::string_view descr) {
    return descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
}

inline std::optional<npy_element> parse_descr(std::string_view descr) {
    const bool swapped = descr.starts_with(native_order_mark == '<' ? '>' : '<');
    const std::string_view bare = without_order_mark(descr);
    for (const auto& [type, code, letter] : npy_spellings)
        if (bare == code || bare == letter || bare == name_of(type))
            return npy_element{.type = type, .swapped = swapped};
    return std::nullopt;
}

/// What a file holds whose `descr` was not understood, for the error message.
inline std::string_view describe_unsupported(std::string_view descr) {
    const std::string_view bare = without_order_mark(descr);
    switch (bare.empty() ? ' ' : bare.front()) {
    case 'O': return "Python objects";
    case 'S':
    case 'U':
    case 'a': return "strings";
    case 'M':
    case 'm': return "dates or durations";
    case 'V': return "raw records";
    default: return "an unsupported element type";
    }
}

/// The type that stands for `type` in a file. NumPy has no bfloat16.
constexpr dtype npy_stored_type(dtype type) { return type == dtype::bfloat16 ? dtype::float32 : type; }

inline std::string format_descr(dtype type) {
    std::string descr(1, size_of(type) == 1 ? '|' : native_order_mark);
    for (const npy_spelling& spelling : npy_spellings)
        if (spelling.type == npy_stored_type(type)) descr += spelling.code;
    return descr;
}

} // namespace memlet::detail
