// The control flow of one thread.

#include "arithmetic.hpp"
#include "block.hpp"

#include <algorithm>

namespace memlet::testing::emulation::ptx {
namespace {

/// What is read before it is written then shows.
constexpr word unset_register = 0xCDCD'CDCD'CDCD'CDCDU;
constexpr std::byte unset_byte{0xFF};

/// The assembler drops these, or makes them operands of others.
bool only_names_a_value(const instruction& step) {
    return step.code == opcode::mov_ || step.code == opcode::cvta_ ||
           (step.code == opcode::ld_ && step.has(modifier::param_));
}

void copy(const frame& from, const variable& source, frame& to, const variable& target) {
    std::copy_n(&from.memory[source.start], target.bytes, &to.memory[target.start]);
}

} // namespace

block::block(grid& owner, std::uint32_t number)
    : all(owner), index(number), threads(owner.shape.threads), dynamic_shared(owner.shape.shared_bytes, unset_byte),
      history(number, owner.shape.threads, owner.clock) {
    for (int n = 0; thread & each : threads) each.index = n++;
}

void block::enter(thread& self, const function& callee) {
    frame& own = self.calls.emplace_back(
        frame{&callee, 0, std::vector(callee.registers, unset_register), std::vector(callee.frame_bytes, unset_byte)});
    const word workspace = all.shape.cooperative ? reinterpret_cast<word>(all.workspace.data()) : 0;
    own.registers[zero] = 0;
    own.registers[thread_index] = self.index;
    own.registers[block_threads] = threads.size();
    own.registers[block_index] = index;
    own.registers[grid_blocks] = all.shape.blocks;
    own.registers[lane_index] = self.index % warp_size;
    own.registers[grid_workspace_high] = workspace >> 32;
    own.registers[grid_workspace_low] = workspace;
    own.registers[frame_start] = reinterpret_cast<word>(own.memory.data());
    // Parsing the function may have found more arrays.
    static_shared.resize(all.shape.code.owner->static_shared_bytes(), unset_byte);
}

void block::call(thread& self, const instruction& step) {
    const function& callee = all.shape.code.owner->function_named(step.callee);
    enter(self, callee);
    for (std::size_t n = callee.returned; n < callee.parameters.size(); ++n)
        copy(self.calls.end()[-2], step.passed.at(n), self.calls.back(), callee.parameters[n]);
}

void block::leave(thread& self) {
    const frame& own = self.calls.back();
    frame& caller = self.calls.end()[-2];
    for (std::size_t n = 0; n < own.running->returned; ++n)
        copy(own, own.running->parameters[n], caller, caller.latest().passed.at(n));
    self.calls.pop_back();
}

void block::run(thread& self) {
    using enum opcode;
    if (self.calls.empty()) {
        enter(self, *all.shape.code.entry);
        std::ranges::copy(all.shape.parameters, self.calls[0].memory.begin());
    }
    for (int polls = 0;;) {
        frame& own = self.calls.back();
        const instruction& step = own.running->code.at(own.next++);
        word* const registers = own.registers.data();
        all.counted.instructions += only_names_a_value(step) ? 0 : 1;
        if (!holds(step.guard, registers)) continue;
        switch (step.code) {
        case bra_:
        case brx_: own.next = step.targets.at(static_cast<std::uint32_t>(value_of(step.operands[0], registers))); break;
        case call_: call(self, step); break;
        case ret_:
        case exit_:
            if (step.code == ret_ && self.calls.size() > 1) {
                leave(self);
                break;
            }
            self.is = thread::state::finished;
            self.calls.clear();
            return;
        case bar_:
        case barrier_:
        case shfl_:
            self.is = step.code == shfl_ || step.has(modifier::warp_) ? thread::state::waits_for_warp
                                                                      : thread::state::waits_for_block;
            self.awaited_lanes =
                static_cast<std::uint32_t>(value_of(step.operands[step.code == shfl_ ? 4 : 0], registers));
            return;
        case wgmma_:
            if (!step.has(modifier::mma_async_)) break;
            [[fallthrough]];
        case ldmatrix_:
        case mma_:
            self.is = thread::state::waits_for_warp;
            self.awaited_lanes = ~0U;
            return;
        case cp_: copy_asynchronously(self, step, registers); break;
        case ld_:
            access_memory(self, step, registers);
            // Others then get their turn, so that a compare-and-swap does have to try again.
            if (step.has(modifier::acquire_) || (step.has(modifier::volatile_) && ++polls % 4 == 1)) return;
            break;
        case cvta_:
        case st_:
        case atom_:
        case red_: access_memory(self, step, registers); break;
        case membar_:
        case fence_: break;
        case trap_: throw fault{"a trap"};
        default: compute(step, registers, self.carry);
        }
    }
}

} // namespace memlet::testing::emulation::ptx
