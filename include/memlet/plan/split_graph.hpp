#pragma once

// A frozen graph whose tables are constants of their own, with no spare room. nvcc copies the whole of a constant for
// each evaluation that reads it, and never frees the copy; reading a plan off a graph takes hundreds of evaluations.

#include <memlet/graph/frozen.hpp>

namespace memlet::detail::plan {

template <int Size, class T, int Capacity>
constexpr small_list<T, Size + 1> trimmed(const small_list<T, Capacity>& table) {
    small_list<T, Size + 1> fitted;
    for (; fitted.size < Size; ++fitted.size) fitted.items[fitted.size] = table.items[fitted.size];
    return fitted;
}

/// `value` has those members of `G::value` that a plan needs.
template <class G> struct split_graph {
    struct tables {
        static constexpr auto terms = trimmed<G::value.terms.size>(G::value.terms);
        static constexpr auto atoms = trimmed<G::value.atoms.size>(G::value.atoms);
        static constexpr auto arrays = trimmed<G::value.arrays.size>(G::value.arrays);
        static constexpr auto memlets = trimmed<G::value.memlets.size>(G::value.memlets);
        static constexpr auto nodes = trimmed<G::value.nodes.size>(G::value.nodes);
        static constexpr auto body_sizes = trimmed<G::value.body_sizes.size>(G::value.body_sizes);
        static constexpr auto instructions = trimmed<G::value.instructions.size>(G::value.instructions);
        static constexpr auto checks = trimmed<G::value.checks.size>(G::value.checks);
        static constexpr auto hazards = trimmed<G::value.hazards.size>(G::value.hazards);
        static constexpr auto sites = trimmed<G::value.sites.size>(G::value.sites);
        static constexpr auto constants = trimmed<G::value.constants.size>(G::value.constants);
        static constexpr auto extensions = trimmed<G::value.extensions.size>(G::value.extensions);
        static constexpr pass_options asked = G::value.asked;
    };
    static constexpr tables value{};
};

} // namespace memlet::detail::plan
