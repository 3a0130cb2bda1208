#pragma once

// A node that the user's own code runs on the host.

#include <memlet/library/operands.hpp>

#include <cstdint>
#include <string_view>

namespace memlet::detail::library {

/// Its axes are those of its first result and then, as if reduced, those of its other results and of each operand in
/// turn. So to the passes it reads all of every operand for each element. Its `library` is `tag` plus its place among
/// the graph's extensions.
///
/// One with effects calls a callable argument, whose address stands in the place of the flops. Nothing reads its
/// result.
struct user : descriptor_defaults {
    static constexpr int tag = 6;
    static constexpr std::string_view word = "user", name = "user node";
    static constexpr int max_operands = 6;

    /// Positions in `node::inputs`; the rank and an element follow for each operand.
    enum input : std::uint8_t { flops, first_operand };
    static constexpr std::string_view input_names[] = {"flops", "", "A", "", "B", "", "C", "", "D", "", "E", "", "F"};
    static constexpr std::string_view output_name = "result";

    static constexpr bool is(const node& entry) {
        return entry.kind == node_kind::library && entry.library_tag() >= tag;
    }

    static constexpr std::string_view violation(const graph& g, const node& entry) {
        if (entry.library_tag() - tag >= g.extensions.size() || entry.as_library().inputs.size % 2 != first_operand ||
            entry.as_library().inputs.size > first_operand + (2 * max_operands) || !is_rectangular(g, entry) ||
            entry.accumulates)
            return "a user's node is malformed";
        if (entry.has_effects && entry.body[entry.input(flops)].kind != instruction_kind::read)
            return "a node with effects has no callable";
        for (int n = first_operand; n < entry.as_library().inputs.size; n += 2) {
            const instruction& element = entry.body[entry.input(n + 1)];
            const bool is_array = element.kind == instruction_kind::read && has_strides(g, element.code);
            if (entry.body[entry.input(n)].value.is(0) ? element.axes != 0 : !is_array)
                return "an operand of a user's node is no array";
        }
        return has_strides(g, entry.write) ? "" : "the result of a user's node is no array";
    }

    static constexpr bool can_expand(const graph& g, const node& entry) {
        return g.extensions[entry.library_tag() - tag].expand != nullptr;
    }

    static constexpr list<node> expand(graph& g, const node& entry) {
        return g.extensions[entry.library_tag() - tag].expand(g, entry);
    }
};

/// In a plan. `Code` is an `ops::user_code`, and `MoreWrites` are memlets.
template <class Code, class... MoreWrites> struct user_kind : user {};

/// The `Code` of one with effects.
template <callback Invoke, std::uint64_t Signature> struct callback_code {};

} // namespace memlet::detail::library
