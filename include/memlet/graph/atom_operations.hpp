#pragma once

// The atoms of affine expressions that are operations of the language too.

#include <memlet/graph/schedule.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/symbolic/atom.hpp>

namespace memlet::detail {

/// The operation on int64 that gives the value of an atom of two affine expressions. That of `span` is `none`.
constexpr int operation_behind(atom_kind kind) {
    switch (kind) {
    case atom_kind::product: return ops::code<ops::multiply>;
    case atom_kind::floor_div: return ops::code<ops::floor_div>;
    case atom_kind::truncated_div: return ops::code<ops::divide>;
    case atom_kind::mod: return ops::code<ops::mod>;
    case atom_kind::min: return ops::code<ops::min>;
    case atom_kind::max: return ops::code<ops::max>;
    case atom_kind::differs: return ops::code<ops::not_equal>;
    case atom_kind::exceeds: return ops::code<ops::greater>;
    case atom_kind::bit_and: return ops::code<ops::bit_and>;
    case atom_kind::bit_or: return ops::code<ops::bit_or>;
    case atom_kind::bit_xor: return ops::code<ops::bit_xor>;
    case atom_kind::shift_left: return ops::code<ops::shift_left>;
    case atom_kind::shift_right: return ops::code<ops::shift_right>;
    default: return none;
    }
}

} // namespace memlet::detail
