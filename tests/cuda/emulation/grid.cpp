#include "grid.hpp"

#include "scheduler.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <utility>

namespace memlet::testing::emulation {
namespace {

/// To the race detector, blocks that reuse the same fibers are ordered. Successive blocks take turns among this many
/// sets of fibers.
constexpr std::size_t fiber_sets = 3;

[[noreturn]] void thread_main() {
    for (;;) {
        running->launch_begins.acquire();
        running->current->doing = activity::running;
        running->shape.kernel->call(running->shape.body);
        running->current->doing = activity::finished;
        running->launch_ends.release();
        running->suspend();
    }
}

resident_block& pooled_block(std::size_t slot) {
    static auto& pool = *new std::vector<std::unique_ptr<resident_block>>;
    while (pool.size() <= slot) pool.push_back(std::make_unique<resident_block>());
    return *pool[slot];
}

void arrange(std::span<int> numbers, order wanted, std::minstd_rand& random) {
    std::iota(numbers.begin(), numbers.end(), 0);
    if (wanted == order::backwards) std::ranges::reverse(numbers);
    if (wanted == order::shuffled) std::ranges::shuffle(numbers, random);
}

/// A permutation that needs no table: a grid may have billions of blocks.
class block_order {
public:
    block_order(std::int64_t count, order wanted, std::minstd_rand& random) : count_(count) {
        if (wanted == order::backwards) step_ = next_ = count - 1;
        if (wanted != order::shuffled) return;
        std::uniform_int_distribution<std::int64_t> any(0, count - 1);
        next_ = any(random);
        do step_ = any(random);
        while (std::gcd(step_, count) != 1);
    }
    std::int64_t next() { return std::exchange(next_, (next_ + step_) % count_); }

private:
    std::int64_t count_;
    std::int64_t next_ = 0;
    std::int64_t step_ = 1;
};

void admit(resident_block& block, std::int64_t number) {
    const launch& shape = running->shape;
    block.index = static_cast<int>(number % shape.blocks_x);
    block.meeting.arrived = 0;
    block.scan_storage_in_use = false;
    std::fill_n(block.lane_groups.begin(), (shape.threads + warp_size - 1) / warp_size,
                decltype(block.lane_groups)::value_type{});
    block.shared = nullptr;
    if (shape.shared_bytes != 0) {
        block.shared = new std::byte[shape.shared_bytes];
        std::memset(block.shared, 0xFF, shape.shared_bytes);
    }
    for (int rank = 0; rank < shape.threads; ++rank) {
        kernel_thread& thread = block.threads[rank];
        if (!thread.context) thread.context = std::make_unique<fiber>(&thread_main);
        thread.block = &block;
        thread.rank = rank;
        thread.doing = activity::unstarted;
    }
    running->resident.push_back(&block);
}

void resume(kernel_thread& thread) {
    running->current = &thread;
    running->host->switch_to(*thread.context);
}

std::string name_of(const kernel_thread& thread) {
    return "thread " + std::to_string(thread.rank) + " of block " + std::to_string(thread.block->index);
}

const char* name_of(activity doing) {
    switch (doing) {
    case activity::sync_warp: return "sync_warp";
    case activity::shuffle_xor: return "shuffle_xor";
    case activity::sync_block: return "sync_block";
    case activity::scan_block: return "scan_block";
    default: return "sync_grid";
    }
}

/// Runs the resident blocks to their end, or to a fault, which it returns.
std::string run_resident_blocks() {
    for (resident_block* block : running->resident) running->wake(*block);
    while (kernel_thread* thread = running->ready.pop()) {
        resume(*thread);
        if (running->fault != nullptr) return name_of(*thread) + ": " + running->fault;
    }
    for (resident_block* block : running->resident)
        for (const kernel_thread& thread : std::span(block->threads).first(running->shape.threads))
            if (thread.doing != activity::finished)
                return "deadlock: " + name_of(thread) + " waits in a " + name_of(thread.doing) +
                       " that not all its threads reach";
    return {};
}

/// Threads stopped inside the body cannot be reused. They run once more, to hand their writes over to the host.
void abandon_unfinished_threads() {
    running->fault = "abandoned";
    for (resident_block* block : running->resident)
        for (kernel_thread& thread : std::span(block->threads).first(running->shape.threads)) {
            if (thread.doing == activity::unstarted || thread.doing == activity::finished) continue;
            resume(thread);
            thread.context.reset();
        }
}

std::string run_blocks(block_order numbers) {
    const unobserved_scope unobserved;
    const launch& shape = running->shape;
    std::string fault;
    for (std::int64_t started = 0; started < shape.blocks && fault.empty();) {
        do {
            admit(pooled_block(shape.cooperative ? started : started % fiber_sets), numbers.next());
            ++started;
        } while (shape.cooperative && started < shape.blocks);
        std::ranges::reverse(running->resident);
        fault = run_resident_blocks();
        if (!fault.empty()) abandon_unfinished_threads();
        for (resident_block* block : running->resident) delete[] block->shared;
        running->resident.clear();
    }
    return fault;
}

} // namespace

launch_outcome run_grid(const launch& shape, order thread_order) {
    static std::minstd_rand random;
    // Drawn, not taken in turn: a loop of three launches would give each the same order every time.
    constexpr order fixed_orders[] = {order::forwards, order::backwards, order::shuffled};
    if (thread_order == order::varying) thread_order = fixed_orders[random() % std::size(fixed_orders)];

    fiber host;
    // On the heap, so that the race detector forgets its ordering points afterwards.
    const auto state = std::make_unique<scheduler>();
    state->shape = shape;
    state->host = &host;
    arrange(std::span(state->rank_order).first(shape.threads), thread_order, random);
    arrange(state->lane_order, thread_order, random);

    running = state.get();
    state->launch_begins.release();
    std::string fault = run_blocks(block_order(shape.blocks, thread_order, random));
    state->launch_ends.acquire();
    running = nullptr;
    return {state->grid_meeting.round, std::move(fault)};
}

} // namespace memlet::testing::emulation
