#pragma once

// The one list of the kinds of library node.

#include <memlet/analysis/verify.hpp>
#include <memlet/library/attention/node.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/conv/pack_filters.hpp>
#include <memlet/library/einsum/network.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/library/gemm/pack.hpp>
#include <memlet/library/user.hpp>

#include <string_view>
#include <tuple>

namespace memlet::detail::library {

using kinds = std::tuple<gemm, pack, network, conv, pack_filters, attention, user>;

static_assert(std::apply(
    [](descriptor auto... kind) {
        int place = 0;
        return ((kind.tag == place++) && ...);
    },
    kinds{}));

template <int Tag> using kind_with = std::tuple_element_t<Tag, kinds>;

/// Calls `visitor` with the kind that has `tag`.
template <class Visitor> constexpr void visit(int tag, const Visitor& visitor) {
    tag = tag < user::tag ? tag : user::tag;
    std::apply([&](auto... kind) { ((kind.tag == tag ? visitor(kind) : void()), ...); }, kinds{});
}

/// `none` unless the node is one that combines terms of two operands.
constexpr int pairing_of(const node_header& entry) {
    int operation = none;
    visit(entry.library_tag(), [&](auto kind) { operation = kind.pairing_of(entry); });
    return operation;
}

/// The first broken invariant of the graph or of any library node in it, or an empty string. `culprit` is as for
/// `verify_graph`. Unless the graph comes from a file, a violation is a bug in memlet.
constexpr std::string_view verify(graph& g, int& culprit) {
    std::string_view violation = verify_graph(g, culprit);
    for (int n = 0; n < g.nodes.size() && violation.empty(); ++n) {
        if (g.nodes[n].kind != node_kind::library) continue;
        culprit = n;
        if (g.nodes[n].has_effects && !user::is(g.nodes[n])) return "a built-in node has effects";
        violation = "a library node is of no known kind";
        visit(g.nodes[n].library_tag(), [&](auto kind) { violation = kind.violation(g, g.nodes[n]); });
    }
    return violation;
}

constexpr std::string_view verify(graph& g) {
    int culprit = none;
    return verify(g, culprit);
}

} // namespace memlet::detail::library
