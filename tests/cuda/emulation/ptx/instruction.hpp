#pragma once

// PTX, as the interpreter holds it. It has the instructions that nvcc makes of memlet, CUB and the functions of
// <cmath>.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memlet::testing::emulation::ptx {

using word = std::uint64_t;

// clang-format off
#define MEMLET_PTX_OPCODES(X)                                                                                          \
    X(mov) X(cvt) X(selp) X(set) X(setp) X(testp)                                                                      \
    X(add) X(addc) X(sub) X(subc) X(mul) X(mad) X(madc) X(fma) X(div) X(rem) X(abs) X(neg) X(min) X(max)               \
    X(dp2a) X(dp4a) X(copysign) X(sqrt) X(rsqrt) X(rcp) X(ex2) X(lg2) X(sin) X(cos)                                    \
    X(and) X(or) X(xor) X(not) X(shl) X(shr) X(shf) X(prmt) X(bfe) X(bfi) X(bfind) X(clz) X(popc) X(brev)              \
    X(cvta) X(ld) X(st) X(atom) X(red) X(membar) X(fence)                                                              \
    X(bra) X(brx) X(call) X(ret) X(exit) X(trap) X(bar) X(barrier) X(shfl) X(cp) X(ldmatrix) X(mma) X(wgmma)

#define MEMLET_PTX_MODIFIERS(X)                                                                                        \
    X(lo) X(hi) X(wide) X(cc) X(sat) X(ftz) X(NaN) X(rz) X(rm) X(rp) X(rni) X(rzi) X(rmi) X(rpi)                       \
    X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(ls) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) X(num) X(nan)            \
    X(finite) X(infinite) X(notanumber) X(and) X(or) X(xor) X(add) X(min) X(max) X(cas) X(exch)                        \
    X(l) X(wrap) X(shiftamt) X(warp) X(up) X(down) X(bfly)                                                             \
    X(to) X(global) X(shared) X(local) X(param) X(volatile) X(relaxed) X(acquire) X(release) X(v2) X(v4)                  \
    X(wait_all) X(mma_async) X(trans) X(f16x2) X(bf16x2)
// clang-format on

// Some of the names are C++'s own, so all have a suffix.
#define MEMLET_PTX_ENUMERATOR(name) name##_,
enum class opcode : std::uint8_t { MEMLET_PTX_OPCODES(MEMLET_PTX_ENUMERATOR) unknown };
enum class modifier : std::uint8_t { MEMLET_PTX_MODIFIERS(MEMLET_PTX_ENUMERATOR) };
#undef MEMLET_PTX_ENUMERATOR

struct data_type {
    enum class kind : std::uint8_t { unsigned_integer, signed_integer, real, bfloat } is = kind::unsigned_integer;
    int bits = 0; // 1 for a predicate

    bool is_signed() const { return is == kind::signed_integer; }
    bool is_real() const { return is >= kind::real; }
    int bytes() const { return bits / 8; }

    /// A register may hold anything above the bits of its type. This extends those to 64.
    word extended(word value) const {
        const int spare = 64 - bits;
        return is_signed() ? static_cast<word>(static_cast<std::int64_t>(value << spare) >> spare)
                           : value << spare >> spare;
    }
};

/// The registers that every function starts with. The rest are its own.
enum special_register : std::uint8_t {
    zero,
    discarded,
    thread_index,
    block_threads,
    block_index,
    grid_blocks,
    lane_index,
    grid_workspace_high, // where cooperative groups keep their barrier
    grid_workspace_low,
    frame_start, // of the function's parameters and local memory
    special_registers
};

/// Its value is the sum of both. So it serves for registers, literals and addresses.
struct operand {
    int reg = zero;
    word offset = 0;
    bool is_negated = false;
};

/// A parameter or an array in a function's frame.
struct variable {
    std::size_t start, bytes;
};

struct function;

struct instruction {
    opcode code = opcode::unknown;
    data_type type, source_type;
    std::uint64_t modifiers = 0;
    operand guard{zero, 1};
    std::vector<operand> operands = std::vector<operand>(14); // the members of a list in braces stand one by one
    int results = 1, sources = 0;                             // how many are in the first, and in a later list
    int second_result = discarded;                            // after a `|`
    std::vector<std::size_t> targets;                         // of a branch
    std::string_view callee;
    std::vector<variable> passed; // what a call returns, and then its arguments
    std::string_view text;

    bool has(modifier wanted) const { return (modifiers >> static_cast<int>(wanted) & 1U) != 0; }
    int elements() const { return has(modifier::v4_) ? 4 : has(modifier::v2_) ? 2 : 1; }
};

struct function {
    std::vector<instruction> code;
    int registers = special_registers;
    std::size_t frame_bytes = 0;
    std::size_t returned = 0; // how many of its parameters are results
    std::vector<variable> parameters;
};

/// Dynamic shared memory starts at 0, and the static arrays here.
inline constexpr word static_shared_start = 1 << 20;

/// Stops a kernel.
struct fault {
    std::string reason;
};

} // namespace memlet::testing::emulation::ptx
