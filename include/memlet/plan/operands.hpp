#pragma once

// An operand of a library node: an instruction that reads a memlet, and at most converts and scales what it finds.

#include <memlet/plan/types.hpp>

namespace memlet::detail::plan {

template <class Instructions, class Instruction, class... Later> struct operand_behind;

template <class Instructions, class Memlet, class... Later>
struct operand_behind<Instructions, read<Memlet>, Later...> {
    using memlet = Memlet;
    static constexpr int scale = none; // the instruction that it is multiplied by
    /// `Conversions` takes the stored type, and then each `operation` in order.
    template <template <class...> class Conversions> using converted_by = Conversions<typename Memlet::type, Later...>;
};

template <class Instructions, class Op, class T, bit_set Axes, int Source, class... Later>
struct operand_behind<Instructions, operation<Op, T, Axes, Source>, Later...>
    : operand_behind<Instructions, type_at<Source, Instructions>, operation<Op, T, 0>, Later...> {};

template <class Instructions, class T, bit_set Axes, int Scale, int Source>
struct operand_behind<Instructions, operation<ops::multiply, T, Axes, Scale, Source>>
    : operand_behind<Instructions, type_at<Source, Instructions>> {
    static constexpr int scale = Scale;
};

template <class Tasklet, int Instruction> struct operand;

template <class... Instructions, int Instruction>
struct operand<tasklet<Instructions...>, Instruction>
    : operand_behind<types<Instructions...>, type_at<Instruction, types<Instructions...>>> {};

} // namespace memlet::detail::plan
