#pragma once

// The optimised graph as types, for back ends to specialise on. None of them names the kernel that it came from, so
// equal maps share their code, and they can be arguments of a __global__ template.

#include <memlet/graph/graph.hpp>
#include <memlet/plan/affine.hpp>
#include <memlet/plan/frame.hpp>

#include <cstdint>
#include <initializer_list>

namespace memlet::detail::plan {

// The instructions of a tasklet. Each has a `type`, the `axes` that it depends on, and a `cost` in additions.

struct leaf_instruction {
    static constexpr operand_list operands{};
    static constexpr int cost = 0;
};

template <class Memlet> struct read : leaf_instruction {
    using type = typename Memlet::type;
    static constexpr bit_set axes = Memlet::axes;
    static constexpr int cost = 1;
};

/// Stores an earlier instruction, for a map that has several targets.
template <class Memlet, int Operand> struct write {
    using type = typename Memlet::type;
    static constexpr bit_set axes = Memlet::axes;
    static constexpr operand_list operands{{Operand}, 1};
    static constexpr int cost = 1;
};

/// Combines an earlier instruction of the type `T` along the map's reduced axes, into a target that may be wider.
template <class Memlet, int Operand, class Op, class T> struct combining_write {
    using type = T;
    using target = Memlet;
    using combiner = Op;
    static constexpr bit_set axes = ~bit_set{0};
    static constexpr operand_list operands{{Operand}, 1};
    static constexpr int cost = 1;
};

template <int Argument, class T> struct scalar : leaf_instruction {
    using type = T;
    static constexpr bit_set axes = 0;
};

template <class T, std::int64_t Bits> struct constant : leaf_instruction {
    using type = T;
    static constexpr bit_set axes = 0;
};

template <class Affine> struct symbolic : leaf_instruction {
    using type = std::int64_t;
    static constexpr bit_set axes = Affine::axes;
};

template <class Op, class T, bit_set Axes, int... Operands> struct operation {
    using type = T;
    static constexpr bit_set axes = Axes;
    static constexpr operand_list operands{{Operands...}, sizeof...(Operands)};
    static constexpr int cost = Op::about.cost;
};

/// Whether an instruction gives a result of a user's function that has a signature of its own.
template <class Instruction> inline constexpr bool is_call = false;
template <class Code, int Which, bool IsRounded, class... Types, class T, bit_set Axes, int... Operands>
inline constexpr bool is_call<operation<ops::user_result<Code, Which, IsRounded, Types...>, T, Axes, Operands...>> =
    true;

template <class... Instructions> struct tasklet {
    static constexpr bool has_calls = [] {
        bool found = false;
        for (const bool each : {is_call<Instructions>...}) found = found || each;
        return found;
    }();
    static constexpr int size = sizeof...(Instructions);
    using instructions = types<Instructions...>;
    using last = type_at<size - 1, instructions>;
    using result = typename last::type;

    static constexpr int cost = [] {
        int sum = 1;
        for (const int part : {(Instructions::axes != 0 ? Instructions::cost : 0)...}) sum += part;
        return sum;
    }();
};

/// What the schedule and the passes say of a map. A 0 leaves the choice to the back end.
template <int Lanes = 0, int Unrolling = 0, mapping_kind Outer = mapping_kind::automatic,
          mapping_kind Innermost = mapping_kind::automatic, map_role Role = map_role::plain>
struct tuning {
    static constexpr int most_lanes = Lanes;
    static constexpr int unrolling = Unrolling;
    static constexpr mapping_kind outer = Outer, innermost = Innermost;
    static constexpr map_role role = Role;
    static constexpr bool keeps_its_loops = Innermost == mapping_kind::vector && Role <= map_role::border;
};

/// A combining write: results are combined over the axes `Reduced`.
template <class Op, bit_set Reduced, bool Accumulates, class Tuning = tuning<>> struct combine : Tuning {
    using combiner = Op;
    static constexpr bit_set reduced = Reduced;
    static constexpr bit_set ordered = 0;
    static constexpr bool accumulates = Accumulates;
};

/// A plain write; the axes `Ordered` run in order.
template <bit_set Ordered, class Tuning = tuning<>> struct overwrite : Tuning {
    static constexpr bit_set reduced = 0;
    static constexpr bit_set ordered = Ordered;
};

/// A plain write that adds the instruction `Term` to its target, or subtracts it, and whose totals may need a wider
/// type.
template <bit_set Ordered, int Term, bool Negated, class Tuning> struct add_up : overwrite<Ordered, Tuning> {
    static constexpr int added_term = Term;
    static constexpr bool is_negated = Negated;
};

/// A write whose axes `Ordered` the threads of a device share all the same. `Term` is an instruction, or `none`.
template <bit_set Ordered, ordering How, int Term> struct reordered : tuning<> {
    static constexpr bit_set reduced = 0;
    static constexpr bit_set ordered = Ordered;
    static constexpr ordering how = How;
    static constexpr int term = Term;
};

template <class Counts> struct loops;

/// Axes are in loop order, so the last one is innermost.
template <class... Counts> struct loops<types<Counts...>> {
    using counts = types<Counts...>;
    static constexpr int depth = sizeof...(Counts);
    static constexpr bit_set all_axes = first_bits(depth);
    static constexpr bool is_rectangular = ((Counts::axes == 0) && ...);

    /// The number of points if that is known while compiling and below 2^31, else -1.
    static constexpr std::int64_t static_points = [] {
        checked_arithmetic arithmetic;
        std::int64_t points = 1;
        ((points = arithmetic.multiply(points, Counts::constant)), ...);
        return (Counts::is_constant && ...) && !arithmetic.overflowed && points <= INT32_MAX ? points : -1;
    }();
};

template <class Counts, class Tasklet, class Target, class Write> struct map : loops<Counts>, Write {
    using plain = map; // without what a back end derives from it
    using body = Tasklet;
    using target = Target;
};

/// `Combiner` is the code of an operation, or `none`.
template <bit_set Reduced, int Combiner, expansion Expanded, convolution Convolved, int... Attributes>
struct library_options {
    static constexpr bit_set reduced = Reduced;
    static constexpr int combiner = Combiner;
    static constexpr expansion expanded = Expanded;
    static constexpr convolution convolved = Convolved;
    static constexpr int attributes[sizeof...(Attributes)] = {Attributes...};
};

/// `Inputs` are the instructions of the tasklet that are its operands, in the order that `Kind` gives them.
template <class Kind, class Counts, class Tasklet, class Target, class Options, int... Inputs>
struct library_node : loops<Counts>, Options {
    using body = Tasklet;
    using target = Target;
};

/// An array that the call must make. For a transient, `Place` is its slot; for a tile, the axes that are tiled.
template <class Array, class Extents, int... Place> struct allocation : Array {};

/// A member's axis for one of its group's, and how far it reaches from the ends of a tile.
template <int Axis, int First, int Last> struct along {};

template <class Map, class... Along> struct member {};

/// `Sizes` is an integer sequence, empty unless the schedule sets the tiles.
template <class Counts, class Sizes, class Tiles, class... Members> struct group : loops<Counts> {};

// Scopes. `Nodes` is a `types` list.

/// The count of a loop, with the `loop_symbol`s that each iteration defines.
template <class Affine, class... Symbols> struct iterations : Affine {};

template <int Slot, class Count, class Nodes> struct loop {};
/// Each thread needs its own `Locals`, which are allocations.
template <int Slot, class Count, class Nodes, class Locals> struct parallel_loop {};
template <class Condition, class Nodes> struct branch {};
template <class Condition, class Nodes> struct repeat {};

/// A node that a prepared kernel runs only once.
template <class Node> struct setup {};

/// A node that can be sized only once the plan has run up to it, with the transients that start there.
template <class Node, class Allocations> struct late {};

/// A node inside a persistent kernel. One thread runs it if it `IsSolo`.
template <class Node, bool IsSolo> struct resident {};

struct barrier {};

// The rest is about the call as a whole.

template <int Slot, int Array, int Axis> struct symbol_is_extent {};
template <int Slot, int Argument> struct symbol_is_scalar {};
template <int Slot> struct symbol_is_threads {};
template <int Slot, class Atom> struct symbol_is_atom {};

/// `Words` are its elements, as in graph::constants.
template <class Array, class Extents, std::int64_t... Words> struct table {};

/// `Affines` are the value, its low and high bounds, the two extents that a message shows, and the margin.
template <class Label, class Counts, class Affines> struct check {};

template <class Array, bool Written, int Number, int Member, bool IsPadded> struct argument : Array {
    static constexpr bool written = Written, is_padded = IsPadded;
    static constexpr axis_label label{Number, Member};
};

template <class Written, class Read, bool SafeInPlace> struct hazard {};

/// Each parameter but the first and last is a `types` list. `Arguments` are the arrays among them. It `MayFail` if some
/// check is made only while it runs.
template <class Frame, class Arguments, class Symbols, class Checks, class Hazards, class Results, class Transients,
          class Tables, class Nodes, bool MayFail>
struct program {
    using frame = Frame;
    using arguments = Arguments;
    using symbols = Symbols;
    using checks = Checks;
    using hazards = Hazards;
    using results = Results;
    using transients = Transients;
    using tables = Tables;
    using nodes = Nodes;
    static constexpr bool may_fail = MayFail;
};

} // namespace memlet::detail::plan
