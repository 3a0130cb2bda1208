#pragma once

// What the files for the instruction sets have in common. Each overloads `native(tag, operands...)` for the packs on
// which it has an instruction; the tag is an operation of ops/ or one of those below. Callers have a generic fallback.

#include <memlet/host/simd/pack.hpp>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// `a < b ? a : b`, and so `b` if either is NaN.
struct lesser_or_second {};
/// `a > b ? a : b`.
struct greater_or_second {};
/// Those two, but `a` if that is NaN.
struct lesser_or_nan {};
struct greater_or_nan {};
/// Lanes `First`, `First + 2` and so on of two packs.
template <int First> struct every_other_lane {};
/// `signbit(a) ? b : c`.
struct select_by_sign {};
/// `a * 2^b`, for a whole number b.
struct scale_by_power_of_two {};
/// `a + b.low * c.low + b.high * c.high`, for the signed halves of lanes of 32 bits.
struct add_products_of_halves {};
/// Likewise for their four bytes, which are signed in b and unsigned in c.
struct add_products_of_bytes {};
/// The products of the low halves of lanes of 64 bits, unsigned.
struct multiply_low_halves {};
/// Operands: an address and a count of lanes. The other lanes are zero, and their memory is not touched.
template <class T, int Lanes> struct masked_load {};
/// Operands: the address of lane 0, which may lie outside the array, and the lanes from which and up to which to load.
template <class T, int Lanes> struct masked_load_between {};
/// Operands: an address, a pack and a count of lanes.
struct masked_store {};
/// Operands: a pack, and for each lane of the result which of its lanes to take, modulo their number.
struct permute {};
/// Whether any lane is NaN.
struct holds_nan {};
/// From a pack of bool, an integer with a bit for each lane.
struct signs_of_lanes {};

template <class Tag, class... Operands>
concept has_native = requires(Operands... operands) { native(Tag{}, operands...); };

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
