#pragma once

// The one list of the kinds of library node that have a rule for their derivatives.

#include <memlet/library/conv/gradient.hpp>
#include <memlet/library/kinds.hpp>

#include <tuple>

namespace memlet::detail::library {

/// Calls `visitor` with the `gradient` of a node's kind, if it has one.
template <class Visitor> constexpr void visit_gradient(const node& entry, const Visitor& visitor) {
    visit(entry.library_tag(), [&]<class Kind>(Kind /*kind*/) {
        if constexpr (has_gradient<Kind>) visitor(gradient<Kind>{});
    });
}

constexpr bool has_own_rule(graph& g, const node& entry) {
    bool applies = false;
    visit_gradient(entry, [&](auto rule) { applies = rule.applies(g, entry); });
    return applies;
}

/// Makes a map a node that has a rule, if it is one.
constexpr bool lift_for_rule(graph& g, node& map) {
    const auto lifts = [&]<class Kind>(Kind /*kind*/) {
        if constexpr (lifts_maps<Kind>)
            return gradient<Kind>::lift(g, map);
        else
            return false;
    };
    return std::apply([&](auto... kind) { return (lifts(kind) || ...); }, kinds{});
}

} // namespace memlet::detail::library
