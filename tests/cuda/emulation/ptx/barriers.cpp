// Where the threads of a warp or a block meet.

#include "arithmetic.hpp"
#include "block.hpp"

#include <algorithm>
#include <optional>
#include <span>

namespace memlet::testing::emulation::ptx {
namespace {

bool has_lane(std::uint32_t lanes, int lane) { return (lanes >> lane & 1U) != 0; }

word operand_of(const thread& self, int n) {
    const frame& own = self.calls.back();
    return value_of(own.latest().operands[n], own.registers.data());
}

/// The lane whose value a shuffle gives to this thread; nothing if it lies outside the thread's segment.
std::optional<int> source_lane(const thread& self) {
    const instruction& step = self.calls.back().latest();
    const int lane = self.index % warp_size;
    const auto given = static_cast<int>(operand_of(self, 2) % warp_size);
    const auto clamp = static_cast<int>(operand_of(self, 3) % warp_size);
    const auto segment = static_cast<int>((operand_of(self, 3) >> 8) % warp_size);
    const int bound = (lane & segment) | (clamp & ~segment);
    if (step.has(modifier::up_)) return lane - given >= bound ? std::optional(lane - given) : std::nullopt;
    const int source = step.has(modifier::down_)   ? lane + given
                       : step.has(modifier::bfly_) ? lane ^ given
                                                   : (lane & segment) | (given & ~segment);
    return source <= bound ? std::optional(source) : std::nullopt;
}

void shuffle(std::span<thread> warp, std::uint32_t lanes) {
    std::array<word, warp_size> offered{};
    for (int lane = 0; lane < warp_size; ++lane)
        if (has_lane(lanes, lane)) offered[lane] = operand_of(warp[lane], 1);
    for (int lane = 0; lane < warp_size; ++lane) {
        if (!has_lane(lanes, lane)) continue;
        const std::optional<int> source = source_lane(warp[lane]);
        if (source && !has_lane(lanes, *source)) throw fault{"a shuffle from a lane outside the mask"};
        frame& own = warp[lane].calls.back();
        own.registers[own.latest().operands[0].reg] = offered[source.value_or(lane)];
        own.registers[own.latest().second_result] = source ? 1 : 0;
    }
}

} // namespace

void block::complete_warp_barrier(const thread& first) {
    const int start = first.index / warp_size * warp_size;
    const std::span warp = std::span(threads).subspan(start);
    const std::uint32_t lanes = first.awaited_lanes;
    const opcode code = first.calls.back().latest().code;
    if (!has_lane(lanes, first.index - start)) throw fault{"a mask lacks the calling lane"};
    for (int lane = 0; lane < warp_size; ++lane) {
        if (!has_lane(lanes, lane)) continue;
        if (lane >= std::ssize(warp) || warp[lane].is != thread::state::waits_for_warp ||
            warp[lane].awaited_lanes != lanes || warp[lane].calls.back().latest().code != code)
            return;
    }
    switch (code) {
    case opcode::shfl_: shuffle(warp, lanes); break;
    case opcode::ldmatrix_: load_matrices(warp.first(warp_size)); break;
    case opcode::mma_: multiply_matrices(warp.first(warp_size)); break;
    case opcode::wgmma_: multiply_in_warpgroup(warp.first(warp_size)); break;
    default: history.pass_warp_barrier(start, lanes);
    }
    for (int lane = 0; lane < warp_size; ++lane)
        if (has_lane(lanes, lane)) warp[lane].is = thread::state::ready;
}

void block::complete_block_barrier() {
    const instruction& first = threads[0].calls.back().latest();
    for (thread& each : threads) {
        // Only `barrier` lets threads meet from different places.
        if (const instruction& own = each.calls.back().latest();
            &own != &first && (own.code == opcode::bar_ || first.code == opcode::bar_))
            throw fault{"the threads of a block wait at different barriers"};
        each.is = thread::state::ready;
    }
    history.pass_block_barrier();
}

bool block::complete_barriers() {
    using enum thread::state;
    for (const thread& each : threads)
        if (each.is == waits_for_warp) complete_warp_barrier(each);
    const auto count = [&](thread::state wanted) { return std::ranges::count(threads, wanted, &thread::is); };
    if (count(waits_for_block) == std::ssize(threads)) complete_block_barrier();
    if (count(ready) > 0) return true;
    if (count(finished) < std::ssize(threads)) throw fault{"a deadlock: not all threads reach a barrier"};
    return false;
}

} // namespace memlet::testing::emulation::ptx
