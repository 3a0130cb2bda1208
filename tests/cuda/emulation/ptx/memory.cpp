// Loads, stores and atomics. The addresses of global memory and of frames are the host's own.

#include "allocations.hpp"
#include "arithmetic.hpp"
#include "block.hpp"

#include <algorithm>
#include <cstring>

namespace memlet::testing::emulation::ptx {
namespace {

using enum modifier;

/// Where shared memory appears among generic addresses. The host has nothing there.
constexpr word shared_window = word{1} << 62;
constexpr word sector_bytes = 32;

/// Null unless all the bytes are inside.
std::byte* part_of(std::vector<std::byte>& memory, word offset, std::size_t bytes) {
    return offset < memory.size() && offset + bytes <= memory.size() ? &memory[offset] : nullptr;
}

word load(const std::byte* address, data_type type) {
    word bits = 0;
    std::memcpy(&bits, address, type.bytes());
    return type.extended(bits);
}

word atomic_result(const instruction& step, word held, word given, word replacement) {
    const data_type type = step.type;
    given = type.extended(given);
    if (step.has(cas_)) return held == given ? replacement : held;
    if (step.has(exch_)) return given;
    if (!step.has(add_)) throw fault{"the interpreter lacks this instruction"};
    if (!type.is_real()) return held + given;
    // As in global memory, whatever the flags.
    return bits_of(real_in(held, type, true) + real_in(given, type, true), type, true);
}

} // namespace

void block::require_global(word address, std::size_t bytes) {
    auto& recent = all.recent_allocations;
    const auto holds_it = [&](const std::pair<word, word>& range) {
        return address >= range.first && address + bytes <= range.second;
    };
    if (std::ranges::any_of(recent, holds_it) || all.shape.code.owner->owns(address, bytes) ||
        address == reinterpret_cast<word>(&all.workspace[1]))
        return;
    const allocation* const found = existing_allocation_at(address);
    if (found == nullptr || found->kind == memory_kind::pinned || found->device != all.shape.device)
        throw fault{"an access outside the device's memory"};
    std::shift_right(recent.begin(), recent.end(), 1);
    recent[0] = {reinterpret_cast<word>(found->data), reinterpret_cast<word>(found->data + found->size)};
    if (!holds_it(recent[0])) throw fault{"an access outside the device's memory"};
}

std::byte* block::reach(thread& self, const instruction& step, word address, std::size_t bytes) {
    if (address % bytes != 0) throw fault{"a misaligned access"};
    const bool writes = step.code != opcode::ld_;
    const bool is_atomic = (step.code != opcode::ld_ && step.code != opcode::st_) || step.has(volatile_) ||
                           step.has(relaxed_) || step.has(acquire_) || step.has(release_);
    if (step.has(shared_) || (!step.has(global_) && address >> 32 == shared_window >> 32)) {
        const word offset = static_cast<std::uint32_t>(address);
        std::byte* const found = offset < static_shared_start
                                     ? part_of(dynamic_shared, offset, bytes)
                                     : part_of(static_shared, offset - static_shared_start, bytes);
        if (found == nullptr) throw fault{"an access outside shared memory"};
        history.note(shadow, offset, bytes, self.index, writes, is_atomic);
        return found;
    }
    if (!step.has(global_)) {
        for (frame& each : self.calls)
            if (std::byte* const found = part_of(each.memory, address - each.registers[frame_start], bytes))
                return found;
        if (step.has(local_) || step.has(param_)) throw fault{"an access outside local memory"};
    }
    require_global(address, bytes);
    history.note(all.shadow, address, bytes, self.index, writes, is_atomic);
    if (step.has(release_)) history.release(all.released[address]), ++all.releases;
    if (step.has(acquire_)) history.acquire(all.released[address]);
    all.counted.bytes_moved += static_cast<std::int64_t>(bytes);
    if (all.counts_sectors &&
        sectors.emplace(self.index / warp_size, &step, self.accesses[&step]++, address / sector_bytes).second)
        ++all.counted.sectors;
    return reinterpret_cast<std::byte*>(address); // NOLINT(performance-no-int-to-ptr)
}

/// The bytes arrive as late as they may, and the place counts as written at both times.
void block::copy_asynchronously(thread& self, const instruction& step, const word* registers) {
    const auto access = [&](opcode code, modifier space, word address) {
        instruction plain;
        plain.code = code, plain.modifiers = word{1} << static_cast<int>(space);
        return reach(self, plain, address, sizeof(self.copies[0].second));
    };
    if (step.has(wait_all_)) {
        for (const auto& [to, bytes] : self.copies) std::ranges::copy(bytes, access(opcode::st_, shared_, to));
        return self.copies.clear();
    }
    auto& [to, bytes] = self.copies.emplace_back();
    access(opcode::st_, shared_, to = value_of(step.operands[0], registers));
    if (const auto count = static_cast<std::uint32_t>(value_of(step.operands[3], registers)); count > 0)
        std::copy_n(access(opcode::ld_, global_, value_of(step.operands[1], registers)), count, bytes.begin());
}

void block::access_memory(thread& self, const instruction& step, word* registers) {
    const auto source = [&](int n) { return value_of(step.operands[n], registers); };
    const auto result = [&](int n) -> word& { return registers[step.operands[n].reg]; };
    const int count = step.elements();
    const std::size_t bytes = step.type.bytes();
    if (step.code == opcode::cvta_) {
        const word offset = static_cast<std::uint32_t>(source(1));
        result(0) = !step.has(shared_) ? source(1) : step.has(to_) ? offset : shared_window + offset;
    } else if (step.code == opcode::ld_) {
        const std::byte* const address = reach(self, step, source(count), count * bytes);
        for (int n = 0; n < count; ++n) result(n) = load(address + (n * bytes), step.type);
    } else if (step.code == opcode::st_) {
        std::byte* const address = reach(self, step, source(0), count * bytes);
        for (int n = 0; n < count; ++n) {
            const word value = source(1 + n);
            std::memcpy(address + (n * bytes), &value, bytes);
        }
    } else {
        const int first = step.code == opcode::atom_ ? 1 : 0;
        std::byte* const address = reach(self, step, source(first), bytes);
        const word held = load(address, step.type);
        const word value = atomic_result(step, held, source(first + 1), source(first + 2));
        std::memcpy(address, &value, bytes);
        if (step.code == opcode::atom_) result(0) = held;
    }
}

} // namespace memlet::testing::emulation::ptx
