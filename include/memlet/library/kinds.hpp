#pragma once

// The kinds of library node. Each is a struct with a `tag`, a `name`, `flaw` and `expand`.

#include <memlet/graph/validate.hpp>
#include <memlet/library/conv.hpp>
#include <memlet/library/gemm.hpp>
#include <memlet/library/network.hpp>
#include <memlet/library/pack.hpp>
#include <memlet/library/pack_filters.hpp>
#include <memlet/library/user.hpp>

#include <string_view>
#include <tuple>

namespace memlet::detail::library {

using kinds = std::tuple<gemm, pack, network, conv, pack_filters, user>;

template <int Tag> using kind_with = std::tuple_element_t<Tag, kinds>;

/// Calls `visitor` with the kind that has `tag`.
template <class Visitor> constexpr void visit(int tag, const Visitor& visitor) {
    tag = tag < user::tag ? tag : user::tag;
    std::apply([&](auto... kind) { ((kind.tag == tag ? visitor(kind) : void()), ...); }, kinds{});
}

/// The first broken invariant of the graph or of any library node in it, or an empty string.
constexpr std::string_view validate(graph& g) {
    std::string_view flaw = first_flaw(g);
    for (const node& entry : g.nodes) {
        if (!flaw.empty() || entry.kind != node_kind::library) continue;
        flaw = "a library node is of no known kind";
        visit(entry.library, [&](auto kind) { flaw = kind.flaw(g, entry); });
    }
    return flaw;
}

} // namespace memlet::detail::library
