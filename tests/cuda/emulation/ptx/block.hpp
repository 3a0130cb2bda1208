#pragma once

// The state of a running grid. Each thread runs by itself until it must wait, so nothing may count on a warp moving in
// step.

#include "launch.hpp"
#include "races.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace memlet::testing::emulation::ptx {

struct frame {
    const function* running = nullptr;
    std::size_t next = 0; // instruction
    std::vector<word> registers;
    std::vector<std::byte> memory;

    const instruction& latest() const { return running->code[next - 1]; }
};

struct thread {
    enum class state : std::uint8_t { ready, waits_for_warp, waits_for_block, finished };

    int index = 0;
    state is = state::ready;
    bool carry = false;
    std::uint32_t awaited_lanes = 0;
    std::vector<frame> calls;
    std::vector<std::pair<word, std::array<std::byte, 16>>> copies; // to shared memory, that have only started
    std::map<const instruction*, int> accesses;                     // how often it has run each, if sectors are counted
};

struct grid {
    const launch& shape;
    counters& counted;
    bool counts_sectors;

    moment clock = 1;
    shadow_memory shadow = {};
    std::map<word, block_history::knowledge> released = {};
    std::int64_t releases = 0;
    std::array<std::uint32_t, 2> workspace = {};
    std::array<std::pair<word, word>, 8> recent_allocations = {}; // their starts and ends
};

struct block {
    grid& all;
    std::uint32_t index;
    std::vector<thread> threads;
    std::vector<std::byte> dynamic_shared, static_shared;
    shadow_memory shadow; // of both
    block_history history;
    /// A warp, an instruction, a round of it, and a sector.
    std::set<std::tuple<int, const instruction*, int, word>> sectors;

    block(grid& owner, std::uint32_t number);

    /// Runs a ready thread until it waits or ends, or for a while if it polls a word.
    void run(thread& self);
    /// Lets go the threads whose barrier is complete. Returns whether any is ready.
    bool complete_barriers();

private:
    void enter(thread& self, const function& callee);
    void call(thread& self, const instruction& step);
    void leave(thread& self);

    void complete_warp_barrier(const thread& first);
    void complete_block_barrier();

    // Each of a whole warp.
    void load_matrices(std::span<thread> warp);
    static void multiply_matrices(std::span<thread> warp);
    void multiply_in_warpgroup(std::span<thread> warp);
    /// `Rows` rows of `Columns` elements, from where a descriptor of `wgmma` points.
    template <int Rows, int Columns>
    void read_described(thread& self, word descriptor, int first_row, double (&elements)[Rows][Columns]);

    void copy_asynchronously(thread& self, const instruction& step, const word* registers);
    /// For `cvta`, loads, stores and atomics.
    void access_memory(thread& self, const instruction& step, word* registers);
    std::byte* reach(thread& self, const instruction& step, word address, std::size_t bytes);
    void require_global(word address, std::size_t bytes);
};

} // namespace memlet::testing::emulation::ptx
