#pragma once

// What a node computes at each point of its axes.

#include <memlet/ops/combiners.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/symbolic/affine.hpp>

#include <cstdint>

namespace memlet::detail {

/// Only a map with several outputs has instructions that write. There the `value` of a read or a write tells accesses
/// at different times apart.
enum class instruction_kind : std::uint8_t { read, constant, symbolic, apply, write };

/// One operation of a tasklet. Its operands are earlier instructions, already in the type that it computes in.
struct instruction {
    instruction_kind kind = instruction_kind::constant;
    dtype type = dtype::int64;
    int code = 0; // apply: the operation; read or write: the memlet
    int operands[3] = {none, none, none};
    affine value;     // symbolic: the affine expression; constant: the bits of an int64 or double, in `value.constant`
    bit_set axes = 0; // those that its value depends on
    bool is_rounded = false; // it has several readers, so none may fuse it into an addition
    int combiner = none;     // write: combines its operand along the map's reduced axes, perhaps in a wider type

    constexpr bool is(int operation) const { return kind == instruction_kind::apply && code == operation; }

    constexpr bool is_result_of_call() const { return kind == instruction_kind::apply && ops::result_with(code) >= 0; }
    constexpr bool is_operand_list() const { return kind == instruction_kind::apply && ops::is_operand_list(code); }

    /// Whether a compiler could fuse its last rounding into an addition that reads it.
    constexpr bool may_be_fused() const {
        return kind == instruction_kind::apply && (type == dtype::float32 || type == dtype::float64) &&
               (code == ops::code<ops::multiply> || ops::is_user_function(code));
    }

    constexpr std::uint64_t hash() const {
        return hash_step(hash_step(hash_step(hash_step(0, value.constant), code), operands[0]), operands[1]);
    }
    constexpr bool operator==(const instruction& other) const {
        return code == other.code && operands[0] == other.operands[0] && operands[1] == other.operands[1] &&
               operands[2] == other.operands[2] && kind == other.kind && type == other.type && value == other.value;
    }
};

/// A flat list of instructions; the last one is the result.
using tasklet = list<instruction>;

using operand_list = small_list<int, ops::max_function_operands>;

/// The instructions that the one at `id` lists; or just that, if it is no list.
constexpr operand_list listed_by(const instruction* body, int id) {
    if (!body[id].is_operand_list()) return {{id}, 1};
    operand_list all = listed_by(body, body[id].operands[0]);
    all.push(body[id].operands[1]);
    return all;
}

/// Has all readers of an instruction see the same bits.
constexpr void round_once(tasklet& body, int id) {
    while (body[id].is(ops::code<ops::negate>) ||
           (body[id].is(ops::code<ops::cast>) && body[body[id].operands[0]].type == body[id].type))
        id = body[id].operands[0];
    body[id].is_rounded = body[id].may_be_fused();
}

/// Has a tasklet give the same bits wherever it is computed.
constexpr void round_all(tasklet& body) {
    for (instruction& entry : body) entry.is_rounded = entry.may_be_fused();
}

} // namespace memlet::detail
