// Integers, bits, comparisons and moves.

#include "arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>

namespace memlet::testing::emulation::ptx {
namespace {

using enum modifier;

/// Holds any integer of PTX by its value.
using wide = __int128_t;

wide integer_in(word bits, data_type type) {
    const word extended = type.extended(bits);
    return type.is_signed() ? wide{static_cast<std::int64_t>(extended)} : wide{extended};
}

word low_bits(word value, int count) { return count >= 64 ? value : value & ((word{1} << count) - 1); }

bool compare(const instruction& step, data_type type, word a, word b) {
    const bool flushes = step.has(ftz_);
    const std::partial_ordering order = type.is_real() ? real_in(a, type, flushes) <=> real_in(b, type, flushes)
                                                       : integer_in(a, type) <=> integer_in(b, type);
    const auto any = [&](auto... wanted) { return (step.has(wanted) || ...); };
    if (std::is_lt(order)) return any(ne_, lt_, le_, lo_, ls_, neu_, ltu_, leu_, num_);
    if (std::is_gt(order)) return any(ne_, gt_, ge_, hi_, hs_, neu_, gtu_, geu_, num_);
    if (std::is_eq(order)) return any(eq_, le_, ge_, ls_, hs_, equ_, leu_, geu_, num_);
    return any(equ_, neu_, ltu_, leu_, gtu_, geu_, nan_);
}

bool joined(const instruction& step, bool a, bool b) {
    return step.has(and_) ? a && b : step.has(or_) ? a || b : step.has(xor_) ? a != b : a;
}

word product(const instruction& step, word a, word b) {
    if (!step.has(hi_)) return step.type.extended(a) * step.type.extended(b);
    const auto whole =
        static_cast<__uint128_t>(integer_in(a, step.type)) * static_cast<__uint128_t>(integer_in(b, step.type));
    return static_cast<word>(whole >> step.type.bits);
}

/// `sign` is -1 for a difference, whose flag is a borrow.
word sum(const instruction& step, word a, word b, int sign, bool takes_carry, bool& carry) {
    if (!takes_carry && !step.has(cc_)) return sign > 0 ? a + b : a - b;
    const int bits = step.type.bits;
    const wide total = wide{low_bits(a, bits)} + (sign * (wide{low_bits(b, bits)} + (takes_carry && carry ? 1 : 0)));
    if (step.has(cc_)) carry = (total >> bits) != 0;
    return static_cast<word>(total);
}

/// The parts of `a` times the bytes of `b`: all four, or else the low or the high two.
word dot_product(const instruction& step, word a, word b) {
    const int count = step.code == opcode::dp4a_ ? 4 : 2;
    const data_type part{step.type.is, 32 / count}, byte{step.source_type.is, 8};
    if (step.has(hi_)) b >>= 16;
    word total = 0;
    for (int n = 0; n < count; ++n) total += part.extended(a >> (n * part.bits)) * byte.extended(b >> (n * 8));
    return total;
}

word permuted(word bytes, word selectors) {
    word result = 0;
    for (int n = 0; n < 4; ++n, selectors >>= 4) {
        const word byte = bytes >> (8 * (selectors & 7U)) & 0xFFU;
        result |= ((selectors & 8U) == 0 ? byte : byte / 0x80U * 0xFFU) << (8 * n);
    }
    return result;
}

word bit_result(const instruction& step, word a, word b, word c, word d) {
    const data_type type = step.type;
    const auto shifted_right = [&](word count) {
        return static_cast<word>(integer_in(a, type) >> std::min<word>(count, 64));
    };
    const word pair = (b << 32) | low_bits(a, 32);
    switch (step.code) {
    case opcode::and_: return a & b;
    case opcode::or_: return a | b;
    case opcode::xor_: return a ^ b;
    case opcode::not_: return ~a;
    case opcode::shl_: return low_bits(b, 32) >= 64 ? 0 : a << low_bits(b, 32);
    case opcode::shr_: return shifted_right(low_bits(b, 32));
    case opcode::shf_: {
        const word count = step.has(wrap_) ? c % 32 : std::min<word>(low_bits(c, 32), 32);
        return step.has(l_) ? pair << count >> 32 : pair >> count;
    }
    case opcode::prmt_: return permuted(pair, c);
    case opcode::bfe_: {
        const int length = std::min(static_cast<int>(c & 0xFFU), 64);
        return length == 0 ? 0 : data_type{type.is, length}.extended(shifted_right(b & 0xFFU));
    }
    case opcode::bfi_: {
        const word start = c & 0xFFU;
        if (start >= 64) return b;
        const word mask = low_bits(~word{0}, static_cast<int>(d & 0xFFU)) << start;
        return (b & ~mask) | (a << start & mask);
    }
    case opcode::bfind_: {
        const int top = static_cast<int>(std::bit_width(low_bits(integer_in(a, type) < 0 ? ~a : a, type.bits))) - 1;
        return top >= 0 && step.has(shiftamt_) ? type.bits - 1 - top : top;
    }
    case opcode::clz_: return type.bits - std::bit_width(low_bits(a, type.bits));
    case opcode::popc_: return std::popcount(low_bits(a, type.bits));
    case opcode::brev_: {
        word reversed = 0;
        for (int n = 0; n < type.bits; ++n) reversed = reversed << 1 | (a >> n & 1U);
        return reversed;
    }
    default: throw fault{"the interpreter lacks this instruction"};
    }
}

word integer_result(const instruction& step, word a, word b, word c, word d, bool& carry) {
    const auto value = [&](word bits) { return integer_in(bits, step.type); };
    if (step.has(sat_) && step.code != opcode::cvt_) throw fault{"the interpreter lacks this instruction"};
    switch (step.code) {
    case opcode::add_:
    case opcode::addc_: return sum(step, a, b, 1, step.code == opcode::addc_, carry);
    case opcode::sub_:
    case opcode::subc_: return sum(step, a, b, -1, step.code == opcode::subc_, carry);
    case opcode::mul_: return product(step, a, b);
    case opcode::mad_:
    case opcode::madc_: return sum(step, product(step, a, b), c, 1, step.code == opcode::madc_, carry);
    case opcode::dp2a_:
    case opcode::dp4a_: return dot_product(step, a, b) + c;
    // PTX leaves a division by 0 open.
    case opcode::div_: return value(b) == 0 ? ~word{0} : static_cast<word>(value(a) / value(b));
    case opcode::rem_: return value(b) == 0 ? ~word{0} : static_cast<word>(value(a) % value(b));
    case opcode::abs_: return value(a) < 0 ? -a : a;
    case opcode::neg_: return -a;
    case opcode::min_: return value(a) < value(b) ? a : b;
    case opcode::max_: return value(a) < value(b) ? b : a;
    case opcode::cvt_: {
        const wide source = integer_in(a, step.source_type);
        const wide end = wide{1} << (step.type.is_signed() ? step.type.bits - 1 : step.type.bits);
        return step.type.extended(
            static_cast<word>(step.has(sat_) ? std::clamp(source, step.type.is_signed() ? -end : 0, end - 1) : source));
    }
    default: return bit_result(step, a, b, c, d);
    }
}

/// It may split a register into several, or join several.
void move(const instruction& step, word* registers) {
    word value = value_of(step.operands[step.results], registers);
    for (int n = 1; n < step.sources; ++n) {
        const int start = n * step.type.bits / step.sources;
        value = low_bits(value, start) | value_of(step.operands[1 + n], registers) << start;
    }
    registers[step.operands[0].reg] = value;
    for (int n = 1; n < step.results; ++n)
        registers[step.operands[n].reg] = value >> (n * step.type.bits / step.results);
}

} // namespace

void compute(const instruction& step, word* registers, bool& carry) {
    if (step.code == opcode::mov_) return move(step, registers);
    const auto source = [&](int n) { return value_of(step.operands[n], registers); };
    const word a = source(1), b = source(2), c = source(3);
    word& result = registers[step.operands[0].reg];
    if (step.code == opcode::selp_) {
        result = holds(step.operands[3], registers) ? a : b;
    } else if (step.code == opcode::setp_) {
        const bool found = compare(step, step.type, a, b), other = holds(step.operands[3], registers);
        registers[step.second_result] = joined(step, !found, other) ? 1 : 0;
        result = joined(step, found, other) ? 1 : 0;
    } else if (step.code == opcode::set_) {
        const bool found = joined(step, compare(step, step.source_type, a, b), holds(step.operands[3], registers));
        result = !found ? 0 : step.type.is_real() ? bits_of(1, step.type, false) : ~word{0};
    } else if (step.code == opcode::testp_) {
        const double tested = real_in(a, step.type, false);
        result = step.has(std::isnan(tested) ? notanumber_ : std::isinf(tested) ? infinite_ : finite_) ? 1 : 0;
    } else if (step.type.is_real() || step.source_type.is_real()) {
        result = real_result(step, a, b, c);
    } else {
        result = integer_result(step, a, b, c, source(4), carry);
    }
}

} // namespace memlet::testing::emulation::ptx
