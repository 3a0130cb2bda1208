#pragma once

// The instructions that touch only a thread's registers.

#include "instruction.hpp"

namespace memlet::testing::emulation::ptx {

inline word value_of(const operand& source, const word* registers) { return registers[source.reg] + source.offset; }
inline bool holds(const operand& predicate, const word* registers) {
    return ((value_of(predicate, registers) & 1U) != 0) != predicate.is_negated;
}

/// `carry` is the thread's flag for sums of several words.
void compute(const instruction& step, word* registers, bool& carry);

/// Every real type fits in a double. With `flushes`, a subnormal `float` is 0.
double real_in(word bits, data_type type, bool flushes);
word bits_of(double value, data_type type, bool flushes);

/// For an instruction whose result is real, or a conversion from one.
word real_result(const instruction& step, word a, word b, word c);

} // namespace memlet::testing::emulation::ptx
