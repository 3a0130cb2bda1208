#pragma once

// Map fusion: element-wise readers compute for themselves what they would have read from a transient.

#include <memlet/passes/simplify/inlining.hpp>

namespace memlet::detail::passes {

constexpr int fuse_maps(graph& g) { return inline_producers(g, reader_kinds::element_wise); }

} // namespace memlet::detail::passes
