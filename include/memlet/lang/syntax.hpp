#pragma once

// The expressions and statements of a traced program.

#include <memlet/graph/graph.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/containers.hpp>

#include <cstdint>

namespace memlet::detail {

enum class expression_kind : std::uint8_t {
    constant,     // payload: its bits
    scalar,       // code: the argument
    index,        // code: its name
    ranged_index, // likewise; operands: begin, end, step
    axis_end,
    accumulator, // the running value of the fold around it; code and payload tell folds apart
    parameter,   // of a combining operation; code: 0 for what is there, 1 for what arrives
    counter,     // code: the statement that opens its loop
    table,       // code: which; payload: its time
    extent,      // code: the axis; operands: the array; payload: 1 to count only the part that is defined
    array,       // code: the array; payload: the time from which it held these elements
    apply,       // code: the operation
    element,     // operands: an array, then a subscript for each axis
    view,        // operands: an array, then selectors in the order of the axes that they make
    selector,    // code: a `selection`; payload: the axis of the viewed array, or `none` for a new one
    reduce,      // code: a `reduction`; operands: the body, then the indices, then for a fold its identity
    map,         // operands: the body, then the indices
    scan,        // operands: the term, the index, then the operation on `parameter`s
    extended,    // code: a `boundary`; operands: an array, and what pads it
    reshape,     // operands: an array, then the extents; code: 1 if it has none, and keeps its own
    concat,      // code: the axis; operands: two arrays
    conv,        // operands: the input, the filters, the bias or else 0, the groups, then each `conv_axis`; code: 1
                 // if it is transposed
    conv_axis,   // operands: the stride, the padding before and after, the dilation, and if transposed the output pad
    node_shape,  // of one result of a user's node; operands: the extents
    user_node,   // its first result; code: the extension; payload: how many it has; operands: their shapes, the flops,
                 // then its own
    node_result, // a further one; code: which; operands: the `user_node`
    handed,      // what a `call` hands to a callable; code: the extension; operands: its address, then those
    wildcard,    // in a user's rule; code: which; payload: its rank
};

enum class boundary : std::uint8_t { periodic, clamped, padded };

/// Integers take a type that holds their padding too, and the half types `float`.
constexpr ops::typed padded_type(ops::typed array, ops::typed padding) {
    const ops::typed both[] = {{dtype::boolean, false}, array, padding};
    return kind_of(array.type) <= number_kind::integer && kind_of(padding.type) <= number_kind::integer
               ? ops::signature_of(ops::where::about, both).result
               : ops::typed{ops::promoted(array.type), array.weak};
}

enum class selection : std::uint8_t {
    whole,
    slice,          // operands: begin, end, step
    fixed,          // operands: the position; makes no axis
    stretch,        // operands: the new extent, which the old one must equal unless it is 1
    stretch_static, // likewise, but only an extent known to be 1 is stretched; others stay as they are
    agreeing,       // the whole axis; operands: the extent that it must have
    checked,        // the whole axis; operands: the first matrix with a flaw or -1, and the two numbers that word that
    counted,        // the start of the axis; operands: the count of ml::top_k
};

enum class reduction : std::uint8_t { sum, prod, mean, min, max, argmin, argmax, any, all, fold };

constexpr dtype reduced_type(reduction kind, dtype value) {
    const bool is_integer = kind_of(value) <= number_kind::integer;
    switch (kind) {
    case reduction::sum:
    case reduction::prod: return ops::accumulated(value);
    case reduction::mean: return is_integer ? dtype::float64 : ops::promoted(value);
    case reduction::min:
    case reduction::max: return is_integer ? value : ops::promoted(value);
    case reduction::argmin:
    case reduction::argmax: return dtype::int64;
    case reduction::fold: return value;
    default: return dtype::boolean;
    }
}

using id_list = small_list<int, max_rank + 2>;

/// Operands have lower ids than their users. Either its rank is 0, or it has no free index. A time is the number of
/// statements so far.
struct expression {
    expression_kind kind = expression_kind::constant;
    ops::typed value{dtype::int64, true};
    int rank = 0;
    int code = 0;
    std::int64_t payload = 0;
    id_list operands{};
    int born = 0;     // the earliest time at which it could be computed
    bit_set free = 0; // the names of its free indices

    /// The payload of a cast that converts as an assignment does, so that a weak integer must fit.
    static constexpr int as_stored = -1;

    constexpr bool is_index() const { return kind == expression_kind::index || kind == expression_kind::ranged_index; }
    constexpr bool is_fold() const {
        return kind == expression_kind::reduce && code == static_cast<int>(reduction::fold);
    }

    constexpr bool only_completes() const { return kind == expression_kind::reshape && code == 1; }

    constexpr std::uint64_t hash() const {
        std::uint64_t hash = hash_step(hash_step(static_cast<std::uint64_t>(kind), code), payload);
        for (int n = 0; n < operands.size; ++n) hash = hash_step(hash, operands.items[n]);
        return hash;
    }
    constexpr bool operator==(const expression& other) const {
        return kind == other.kind && code == other.code && payload == other.payload && value == other.value &&
               operands == other.operands;
    }
};

enum class statement_kind : std::uint8_t {
    assign, // operands: a combining operation, if it has one
    define, // the target is a new array, which takes the shape of the value; operands: perhaps an extent of an array
            // whose interior it takes too
    push,   // the target is the size of a stream; operands: the array that holds its elements
    call,   // of a callable argument; it has no target
    // These open a scope.
    loop,   // operands: begin, end, step
    branch, // the value is its condition
    repeat, // ends with a branch, and runs again for as long as that is taken
    end,
};

struct statement {
    statement_kind kind = statement_kind::assign;
    int line = 0;
    int target = none; // an array, element or view
    int value = none;
    int operation = none; // of a compound assignment
    small_list<int, 3> operands{};
    int scope = none;            // the statement that opens the innermost scope around it, or the one that it ends
    int end = none;              // of a scope: the statement that ends it
    int counter = none;          // of a loop: its variable
    bool is_per_element = false; // of a repeat: its branch asks whether any element is active, and holds one for those

    constexpr bool is_marker() const { return kind >= statement_kind::loop; }
    constexpr bool has_target() const { return kind < statement_kind::call; }
};

} // namespace memlet::detail
