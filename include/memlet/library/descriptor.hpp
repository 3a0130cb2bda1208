#pragma once

// What a kind of library node says of itself. Validation, listings, saved graphs, the interpreter and the exports know
// a node only through this.

#include <memlet/graph/graph.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

namespace memlet::detail::library {

/// One entry of `library_attributes::constants`.
struct attribute {
    enum class type : std::uint8_t { flag, operation };

    std::string_view word; // in a saved graph
    type held = type::flag;
};

/// The members that a descriptor may leave out.
struct descriptor_defaults {
    static constexpr std::span<const attribute> attributes{};

    /// The operation that makes a term of two operands, if the node combines such terms.
    static constexpr int pairing_of(const node_header& /*entry*/) { return none; }
};

template <class Kind>
concept descriptor = std::derived_from<Kind, descriptor_defaults> && requires(graph& g, const node& entry) {
    { Kind::tag } -> std::convertible_to<int>;                         // its place in `kinds`
    { Kind::word } -> std::convertible_to<std::string_view>;           // in a saved graph
    { Kind::name } -> std::convertible_to<std::string_view>;           // in a listing, as are the next two
    { Kind::input_names[0] } -> std::convertible_to<std::string_view>; // an empty one leaves its input out
    { Kind::output_name } -> std::convertible_to<std::string_view>;
    requires std::size(Kind::attributes) <= max_attributes;
    { Kind::violation(g, entry) } -> std::same_as<std::string_view>; // the first broken invariant, or nothing
    { Kind::expand(g, entry) } -> std::same_as<list<node>>;          // plain maps with the same effect
};

} // namespace memlet::detail::library
