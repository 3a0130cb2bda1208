#pragma once

// The part of a scope's body that some of its locals need.

#include <memlet/autodiff/nodes.hpp>

namespace memlet::detail::autodiff {

/// For each array, whether the body makes it of any that is `changing`, or under a scope that one of those controls.
constexpr list<bool> dependents_of(const graph& g, const list<node>& body, list<bool> changing) {
    for (bool grew = true; grew;) {
        grew = false;
        int controlled_until = 0;
        for (int n = 0; n < body.size(); ++n) {
            bool depends = n < controlled_until;
            for_each_input(g, body[n], [&](int array) { depends = depends || changing[array]; });
            if (depends && n >= controlled_until) controlled_until = end_in(body, n);
            for (const int memlet : body[n].outputs())
                if (depends && !changing[g.array_of(memlet)]) grew = changing[g.array_of(memlet)] = true;
        }
    }
    return changing;
}

/// The nodes that compute the `wanted` arrays. It keeps the checks that guard them, which are those that need none of
/// the arrays `out_of_reach`, and with `keeps_rules` the rules of its users' nodes.
constexpr list<node> slice_of(const graph& g, const list<node>& body, const list<int>& wanted,
                              const list<bool>& out_of_reach, bool keeps_rules) {
    list<bool> needed(g.arrays.size());
    list<bool> kept(body.size());
    for (const int id : wanted) needed[id] = true;
    list<bool> is_reachable(body.size());
    for (int n = 0, hidden_until = 0; n < body.size(); ++n) {
        bool is_hidden = n < hidden_until;
        if (!out_of_reach.empty())
            for_each_input(g, body[n], [&](int array) { is_hidden = is_hidden || out_of_reach[array]; });
        if (n >= hidden_until && (is_hidden || opens_rule(body, n))) hidden_until = end_in(body, n);
        is_reachable[n] = !is_hidden;
    }
    for (bool grew = true; grew;) {
        grew = false;
        const auto keep = [&](int n) {
            if (kept[n]) return;
            grew = kept[n] = true;
            for_each_input(g, body[n], [&](int array) { needed[array] = true; });
        };
        for (int n = body.size() - 1; n >= 0; --n) {
            if (kept[n]) continue;
            const int end = end_in(body, n);
            bool is_needed = body[n].kind == node_kind::check && is_reachable[n];
            for (const int memlet : body[n].outputs()) is_needed = is_needed || needed[g.array_of(memlet)];
            for (int inner = n + 1; inner < end; ++inner) is_needed = is_needed || kept[inner];
            bool has_result = false;
            for (int inner = n + 1; inner < end && keeps_rules && opens_rule(body, n); ++inner)
                if (const int result = marked_memlet(body[inner], ops::marks::cotangent_of); result != none)
                    has_result = has_result || needed[g.array_of(result)];
            for (int inner = n; inner < end && has_result; ++inner) keep(inner);
            if (is_needed) keep(n);
        }
    }
    list<node> slice;
    for (int n = 0; n < body.size(); ++n)
        if (kept[n]) slice.push(body[n]);
    return slice;
}

} // namespace memlet::detail::autodiff
