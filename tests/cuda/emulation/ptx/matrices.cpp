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

/// The 16 x 16 of a warp, from four operands.
void read_fragments(std::span<const thread> warp, int first, double (&a)[16][16]) {
    const data_type type = warp[0].calls.back().latest().source_type;
    for (int lane = 0; lane < warp_size; ++lane)
        for (int n = 0; n < 8; ++n)
            a[(lane / 4) + (n / 2 % 2 * 8)][(lane % 4 * 2) + (n % 2) + (n / 4 * 8)] =
                real_in(source_of(warp[lane], first + (n / 2)) >> (n % 2 * 16), type, false);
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
    read_fragments(warp, 4, a);
    for (int lane = 0; lane < warp_size; ++lane)
        for (int n = 0; n < 4; ++n)
            b[lane / 4][(lane % 4 * 2) + (n % 2) + (n / 2 * 8)] =
                real_in(source_of(warp[lane], 8 + (n / 2)) >> (n % 2 * 16), step.source_type, false);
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

template <int Rows, int Columns>
void block::read_described(thread& self, word descriptor, int first_row, double (&elements)[Rows][Columns]) {
    if (descriptor >> 62 != 1) throw fault{"the interpreter knows only the swizzle of 128 bytes"};
    const auto bytes_at = [&](int bit) { return (descriptor >> bit & 0x3FFFU) * 16; };
    const data_type type = self.calls.back().latest().source_type;
    instruction load;
    load.code = opcode::ld_, load.modifiers = word{1} << static_cast<int>(modifier::shared_);
    for (int n = 0; n < Rows * Columns; n += 8) {
        const word row = first_row + (n / Columns);
        const word plain = bytes_at(0) + (row / 8 * bytes_at(32)) + (row % 8 * 128) + (word{2} * (n % Columns));
        std::uint16_t run[8];
        std::memcpy(run, reach(self, load, plain ^ (plain / 128 % 8 * 16), sizeof(run)), sizeof(run));
        for (int at = 0; at < 8; ++at) elements[n / Columns][(n % Columns) + at] = real_in(run[at], type, false);
    }
}

/// A warp's 16 rows of 64 x 16 times 16 x 64. Its operands are 32 words of D, four words of A or a descriptor, B's
/// descriptor, whether D is added, two signs, and last whether B lies by rows.
void block::multiply_in_warpgroup(std::span<thread> warp) {
    const instruction& step = warp[0].calls.back().latest();
    const bool has_fragments = step.sources == 4;
    const int of_b = has_fragments ? 36 : 33;
    const bool adds = source_of(warp[0], of_b + 1) != 0, is_by_rows = source_of(warp[0], has_fragments ? 40 : 38) != 0;
    double a[16][16];
    double rows[16][64];
    double columns[64][16];
    if (has_fragments)
        read_fragments(warp, 32, a);
    else
        read_described(warp[0], source_of(warp[0], 32), warp[0].index / warp_size % 4 * 16, a);
    if (is_by_rows)
        read_described(warp[0], source_of(warp[0], of_b), 0, rows);
    else
        read_described(warp[0], source_of(warp[0], of_b), 0, columns);
    for (int lane = 0; lane < warp_size; ++lane) {
        for (int n = 0; n < 32; ++n) {
            const int row = (lane / 4) + (n % 4 / 2 * 8), column = (n / 4 * 8) + (lane % 4 * 2) + (n % 2);
            double sum = adds ? real_in(source_of(warp[lane], n), step.type, false) : 0;
            for (int term = 0; term < 16; ++term)
                sum += a[row][term] * (is_by_rows ? rows[term][column] : columns[column][term]);
            operand_of(warp[lane], n) = bits_of(sum, step.type, false);
        }
    }
}

} // namespace memlet::testing::emulation::ptx
