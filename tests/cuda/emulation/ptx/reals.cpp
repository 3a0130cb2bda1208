// Floating point. An approximate instruction gets the correctly rounded result, which is one that a device may give.

#include "arithmetic.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

namespace memlet::testing::emulation::ptx {
namespace {

using enum modifier;

float flushed(float value, bool flushes) {
    return flushes && std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.F, value) : value;
}

/// They pass over NaN unless they are told not to, and take -0 to be less than 0.
double extreme(const instruction& step, double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return step.has(NaN_) ? NAN : std::isnan(a) ? b : a;
    const bool a_is_less = a < b || (a == b && std::signbit(a));
    return a_is_less == (step.code == opcode::min_) ? a : b;
}

/// A double has so many more bits than a float that rounding to one and then to the other loses nothing, but in `fma`.
double operation(const instruction& step, double a, double b, double c) {
    switch (step.code) {
    case opcode::add_: return a + b;
    case opcode::sub_: return a - b;
    case opcode::mul_: return a * b;
    case opcode::div_: return a / b;
    case opcode::mad_:
    case opcode::fma_:
        return step.type.bits == 32 ? std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c))
                                    : std::fma(a, b, c);
    case opcode::abs_: return std::abs(a);
    case opcode::neg_: return -a;
    case opcode::min_:
    case opcode::max_: return extreme(step, a, b);
    case opcode::copysign_: return std::copysign(b, a);
    case opcode::sqrt_: return std::sqrt(a);
    case opcode::rsqrt_: return 1 / std::sqrt(a);
    case opcode::rcp_: return 1 / a;
    case opcode::ex2_: return std::exp2(a);
    case opcode::lg2_: return std::log2(a);
    case opcode::sin_: return std::sin(a);
    case opcode::cos_: return std::cos(a);
    default: throw fault{"the interpreter lacks this instruction"};
    }
}

template <class Integer> double from_integer(Integer value, data_type to) {
    return to.bits == 32 ? static_cast<float>(value) : static_cast<double>(value);
}

double converted(const instruction& step, word source) {
    const data_type from = step.source_type;
    if (!from.is_real()) {
        const word value = from.extended(source);
        return from.is_signed() ? from_integer(static_cast<std::int64_t>(value), step.type)
                                : from_integer(value, step.type);
    }
    const double value = real_in(source, from, step.has(ftz_));
    return step.has(rni_)   ? std::nearbyint(value)
           : step.has(rzi_) ? std::trunc(value)
           : step.has(rmi_) ? std::floor(value)
           : step.has(rpi_) ? std::ceil(value)
                            : value;
}

/// It saturates. NaN is 0, unless either type has 64 bits.
word to_integer(double value, data_type to, data_type from) {
    if (std::isnan(value)) return to.bits == 64 || from.bits == 64 ? word{1} << (to.bits - 1) : 0;
    const int digits = to.is_signed() ? to.bits - 1 : to.bits;
    const double end = std::ldexp(1.0, digits);
    if (value >= end) return ~word{0} >> (64 - digits);
    return to.is_signed() ? static_cast<word>(static_cast<std::int64_t>(std::max(value, -end)))
                          : static_cast<word>(std::max(value, 0.0));
}

/// Not inlined, so that none of it moves across a change of the rounding mode.
[[gnu::noinline]] word rounded_result(const instruction& step, word a, word b, word c) {
    if (step.has(f16x2_) || step.has(bf16x2_)) {
        if (step.code != opcode::cvt_) throw fault{"the interpreter lacks this instruction"};
        const data_type half{step.has(f16x2_) ? data_type::kind::real : data_type::kind::bfloat, 16};
        const auto narrowed = [&](word bits) { return bits_of(real_in(bits, step.type, false), half, false); };
        return narrowed(a) << 16 | narrowed(b);
    }
    const bool flushes = step.has(ftz_);
    const auto real = [&](word bits) { return real_in(bits, step.type, flushes); };
    double value = step.code == opcode::cvt_ ? converted(step, a) : operation(step, real(a), real(b), real(c));
    if (!step.type.is_real()) return to_integer(value, step.type, step.source_type);
    if (step.has(sat_)) value = value > 0 ? std::min(value, 1.0) : 0;
    return bits_of(value, step.type, flushes);
}

} // namespace

double real_in(word bits, data_type type, bool flushes) {
    if (type.bits == 64) return std::bit_cast<double>(bits);
    if (type.bits == 32) return flushed(std::bit_cast<float>(static_cast<std::uint32_t>(bits)), flushes);
    const auto half = static_cast<unsigned short>(bits);
    return type.is == data_type::kind::bfloat ? __bfloat162float(__nv_bfloat16_raw{half})
                                              : __half2float(__half_raw{half});
}

word bits_of(double value, data_type type, bool flushes) {
    if (type.bits == 64) return std::bit_cast<word>(value);
    if (type.bits == 32) return std::bit_cast<std::uint32_t>(flushed(static_cast<float>(value), flushes));
    return type.is == data_type::kind::bfloat ? __nv_bfloat16_raw(__double2bfloat16(value)).x
                                              : __half_raw(__double2half(value)).x;
}

word real_result(const instruction& step, word a, word b, word c) {
    const int mode = step.has(rz_)   ? FE_TOWARDZERO
                     : step.has(rm_) ? FE_DOWNWARD
                     : step.has(rp_) ? FE_UPWARD
                                     : FE_TONEAREST;
    if (mode == FE_TONEAREST) return rounded_result(step, a, b, c);
    std::fesetround(mode);
    const word result = rounded_result(step, a, b, c);
    std::fesetround(FE_TONEAREST);
    return result;
}

} // namespace memlet::testing::emulation::ptx
