// The instructions in which a warp holds matrices. Lane `4 r + c` has the elements 2c and 2c + 1 of row r of each 8
// x 8.

#include "arithmetic.hpp"
#include "block.hpp"

#include <cstring>

namespace memlet::testing::emulation::ptx {
namespace {

word& operand_of(thread& self, int n) {
    frame& own = self.calls.back();
    return own.registers[own.latest().operands[n].reg];
}

word source_of(const thread& self, int n) {
    const frame& own = self.calls.back();
    return value_of(own.latest().operands[n], own.registers.data());
}

} // namespace

void block::load_matrices(std::span<thread> warp) {
    instruction load;
    load.code = opcode::ld_, load.modifiers = word{1} << static_cast<int>(modifier::shared_);
    std::uint16_t rows[warp_size][8];
    for (int lane = 0; lane < warp_size; ++lane)
        std::memcpy(rows[lane], reach(warp[lane], load, source_of(warp[lane], 4), sizeof(rows[0])), sizeof(rows[0]));
    const bool transposes = warp[0].calls.back().latest().has(modifier::trans_);
    for (int lane = 0; lane < warp_size; ++lane) {
        for (int matrix = 0; matrix < 4; ++matrix) {
            const auto at = [&](int column) -> word {
                return transposes ? rows[(8 * matrix) + column][lane / 4] : rows[(8 * matrix) + (lane / 4)][column];
            };
            operand_of(warp[lane], matrix) = at(lane % 4 * 2) | at((lane % 4 * 2) + 1) << 16;
        }
    }
}

/// Its operands are four words of D, four of A, two of B and four of C.
void block::multiply_matrices(std::span<thread> warp) {
    const instruction& step = warp[0].calls.back().latest();
    double a[16][16];
    double b[8][16];
    for (int lane = 0; lane < warp_size; ++lane) {
        for (int n = 0; n < 12; ++n) {
            const int part = n / 2 % 4;
            const double value = real_in(source_of(warp[lane], 4 + (n / 2)) >> (n % 2 * 16), step.source_type, false);
            const int column = (lane % 4 * 2) + (n % 2);
            (n < 8 ? a[(lane / 4) + (part % 2 * 8)][column + (part / 2 * 8)] : b[lane / 4][column + (part * 8)]) =
                value;
        }
    }
    for (int lane = 0; lane < warp_size; ++lane) {
        word results[4];
        for (int n = 0; n < 4; ++n) {
            double sum = real_in(source_of(warp[lane], 10 + n), step.type, false);
            for (int term = 0; term < 16; ++term)
                sum += a[(lane / 4) + (n / 2 * 8)][term] * b[(lane % 4 * 2) + (n % 2)][term];
            results[n] = bits_of(sum, step.type, false);
        }
        for (int n = 0; n < 4; ++n) operand_of(warp[lane], n) = results[n];
    }
}

} // namespace memlet::testing::emulation::ptx
