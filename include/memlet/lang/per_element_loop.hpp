#pragma once

// A while loop that each element leaves on its own. One that has left stays out, even if its condition holds again.
//
//     loop_while(c(i), body)          active(i) = c(i)
//                                     repeat while any(active):
//                                         when active(i): body, and then active(i) = c(i)

#include <memlet/lang/program.hpp>
#include <memlet/lang/whole_arrays.hpp>

namespace memlet::detail {

/// Returns the local `active`. `first` is the condition before the loop.
constexpr int open_per_element(program& code, int first, int line) {
    const int rank = code[first].rank;
    // An element that a condition around the loop has not chosen could never leave it.
    const bool is_masked = rank > 0 && code.is_masked();
    const int active =
        code.define(storage::transient, is_masked ? filled_like(code, first, code.boolean(false)) : first, line);
    if (is_masked) code.assign(code.read(active), first, none, line);
    code.open_repeat(line, true);
    // Which free indices there are to reduce over is known only once the body is traced.
    const int all = code.read(active);
    code.open_branch(rank == 0 ? all : reduced_over(code, reduction::any, all, first_bits(rank), false), line);
    code.open_branch(code.read(active), line);
    return active;
}

/// `next` is the condition after the body.
constexpr void close_per_element(program& code, int active, int next, int line) {
    code.assign(code.read(active), next, none, line);
    for (int scopes = 3; scopes > 0; --scopes) code.close_scope();
}

} // namespace memlet::detail
