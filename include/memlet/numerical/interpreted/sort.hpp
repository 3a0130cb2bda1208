#pragma once

// Hands sorting and searching to the interpreter, with the extents that each routine relies on.

#include <memlet/numerical/interpreted/routine.hpp>
#include <memlet/numerical/sort.hpp>

namespace memlet::inline MEMLET_ISA::detail::numerical {

inline bool names_an_axis(const routine_operands& given, std::size_t arrays, std::size_t options) {
    return given.arrays.size() == arrays && given.options.size() == options && given.options[0] >= 0 &&
           given.options[0] < static_cast<double>(given.arrays.back().size());
}

inline std::vector<shape> sorted_shapes(const routine_operands& given) {
    return names_an_axis(given, 1, 1) ? given.arrays : std::vector<shape>{};
}

inline std::vector<shape> top_k_shapes(const routine_operands& given) {
    if (!names_an_axis(given, 1, 2)) return {};
    shape result = given.arrays[0];
    const auto count = ops::convert<std::int64_t>(given.options[1]);
    if (count > std::exchange(result[static_cast<std::size_t>(given.options[0])], count)) return {};
    return {result, result};
}

inline std::vector<shape> searched_shapes(const routine_operands& given) {
    if (!names_an_axis(given, 2, 2)) return {};
    shape sorted = given.arrays[0];
    const auto axis = static_cast<std::size_t>(given.options[0]);
    if (axis < sorted.size()) sorted[axis] = given.arrays[1][axis];
    if (sorted.size() > 1 && sorted != given.arrays[1]) return {};
    return {given.arrays[1]};
}

template <name_literal Name, shape_rule Rule> bool add_ordering() {
    return interpreted<Name, Rule, std::int64_t, std::uint64_t, double>::add();
}

inline const bool interprets_sorting =
    add_ordering<"ml::sort", sorted_shapes>() && add_ordering<"ml::argsort", sorted_shapes>() &&
    add_ordering<"ml::top_k", top_k_shapes>() && add_ordering<"ml::searchsorted", searched_shapes>();

} // namespace memlet::inline MEMLET_ISA::detail::numerical
