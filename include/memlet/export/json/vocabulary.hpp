#pragma once

// The words of the saved format. Stored files hold them, so none may change or go without a new version.

#include <memlet/graph/graph.hpp>
#include <memlet/library/kinds.hpp>

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace memlet::detail::json {

inline constexpr std::string_view format_name = "memlet-graph";
inline constexpr int format_version = 2;

/// Larger integers are saved as strings, since many tools read every number as a double.
inline constexpr std::int64_t largest_plain_integer = std::int64_t{1} << 53;

// Each in the order of its enumeration.
inline constexpr std::string_view storage_words[] = {"argument", "result", "transient", "tile", "table"};
inline constexpr std::string_view wish_words[] = {"none", "kept", "inlined"};
inline constexpr std::string_view instruction_words[] = {"read", "constant", "form", "apply", "write"};
inline constexpr std::string_view node_words[] = {"",        "map",  "library", "group", "check",
                                                  "barrier", "loop", "branch",  "repeat"};
inline constexpr std::string_view ordering_words[] = {"in_order", "atomic", "last_wins", "scan"};
inline constexpr std::string_view expansion_words[] = {"automatic", "openblas", "eigen", "engine", "maps"};
inline constexpr std::string_view convolution_words[] = {"automatic", "im2row",   "implicit_gemm", "pointwise",
                                                         "direct",    "winograd", "maps"};
inline constexpr std::string_view placement_words[] = {"call", "setup", "resident", "solo"};
inline constexpr std::string_view role_words[] = {"plain",     "cached_tiles", "time_blocks",
                                                  "expansion", "alternative",  "per_element"};
inline constexpr auto library_words =
    std::apply([](auto... kind) { return std::array{kind.word...}; }, library::kinds{});
inline constexpr std::string_view atom_words[] = {
    "extent",  "scalar", "product", "floor_div",  "truncated_div", "mod",     "min",  "max",  "differs",
    "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right",   "exceeds", "span", "log2", "threads",
    "counter", "load",   "",        "inside"};
inline constexpr std::string_view failure_words[] = {"",
#define MEMLET_DIAGNOSTIC_WORD(name, sentence) #name,
                                                     MEMLET_FOR_EACH_DIAGNOSTIC(MEMLET_DIAGNOSTIC_WORD)
#undef MEMLET_DIAGNOSTIC_WORD
};

/// One word stands for the mapping of a map's axes and for its role.
struct mapping_hint {
    std::string_view word;
    loop_mapping mapping;
    map_role role;
};

inline constexpr mapping_hint mapping_hints[] = {{"as_ordered", in_vectors, map_role::plain},
                                                 {"border", in_vectors, map_role::border},
                                                 {"serial", serially, map_role::plain},
                                                 {"prefetching", {}, map_role::prefetching},
                                                 {"in_cache", {}, map_role::in_cache},
                                                 {"strip", in_vectors, map_role::strip},
                                                 {"staging_in", in_vectors, map_role::staging_in},
                                                 {"staging_out", in_vectors, map_role::staging_out}};

/// A member that is saved only where it is true.
template <class Owner> struct flag {
    std::string_view word;
    using pointer = bool Owner::*; // or nvcc writes it with parentheses, of which GCC warns
    pointer member;
};

inline constexpr flag<array> array_flags[] = {{"written", &array::written},  {"by_value", &array::by_value},
                                              {"pinned", &array::pinned},    {"fixed", &array::is_fixed},
                                              {"loaded", &array::is_loaded}, {"keeps_layout", &array::keeps_its_layout},
                                              {"padded", &array::is_padded}};

/// How many of the graph's constants an element of a table takes.
constexpr int words_in(dtype type) { return kind_of(type) == number_kind::complex ? 2 : 1; }

} // namespace memlet::detail::json
