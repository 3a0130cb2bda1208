// The order in which blocks and threads run. It changes from launch to launch, since a device promises none.

#include "block.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <random>
#include <string>

namespace memlet::testing::emulation::ptx {
namespace {

std::vector<std::uint32_t> numbers_in(order wanted, std::uint32_t count, std::minstd_rand& random) {
    std::vector<std::uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    if (wanted == order::backwards) std::ranges::reverse(numbers);
    if (wanted == order::shuffled) std::ranges::shuffle(numbers, random);
    return numbers;
}

/// Gives each ready thread a turn. Returns false once all have finished.
bool take_turns(block& running, const std::vector<std::uint32_t>& threads) {
    for (const std::uint32_t number : threads) {
        thread& self = running.threads[number];
        try {
            if (self.is == thread::state::ready) running.run(self);
        } catch (const fault& found) {
            throw fault{found.reason + ", in thread " + std::to_string(number) + " of block " +
                        std::to_string(running.index) + ", at " + std::string(self.calls.back().latest().text)};
        }
    }
    return running.complete_barriers();
}

} // namespace

void run_grid(const launch& shape, const switches& asked, counters& counted) {
    static std::minstd_rand random;
    // Drawn, not taken in turn: a loop of three launches would give each the same order every time.
    constexpr order fixed_orders[] = {order::forwards, order::backwards, order::shuffled};
    const order wanted =
        asked.thread_order == order::varying ? fixed_orders[random() % std::size(fixed_orders)] : asked.thread_order;
    const std::vector<std::uint32_t> threads = numbers_in(wanted, shape.threads, random);
    const std::vector<std::uint32_t> blocks = numbers_in(wanted, shape.blocks, random);

    grid all{shape, counted, asked.counts_sectors};
    const std::size_t most_resident = shape.cooperative ? shape.blocks : 1;
    std::list<block> resident;
    for (auto next = blocks.begin(); next != blocks.end() || !resident.empty();) {
        while (next != blocks.end() && resident.size() < most_resident) resident.emplace_back(all, *next++);
        for (auto each = resident.begin(); each != resident.end();)
            each = take_turns(*each, threads) ? std::next(each) : resident.erase(each);
        // Each block that has left a barrier has released its word once.
        if (shape.cooperative && resident.size() < shape.blocks && all.releases % shape.blocks != 0)
            throw fault{"a deadlock: not all blocks reach a barrier"};
    }
    counted.grid_barriers += all.releases / shape.blocks;
}

} // namespace memlet::testing::emulation::ptx
