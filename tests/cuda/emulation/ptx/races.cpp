#include "races.hpp"

#include <algorithm>
#include <span>
#include <string>

namespace memlet::testing::emulation::ptx {
namespace {

void learn(block_history::knowledge& own, const block_history::knowledge& other) {
    for (const auto& [block, time] : other) own[block] = std::max(own[block], time);
}

/// How wide a barrier it takes to order them.
int distance(const access& a, const access& b) {
    return a.block != b.block ? 3 : a.thread / warp_size != b.thread / warp_size ? 2 : a.thread != b.thread ? 1 : 0;
}

} // namespace

shadow_memory::cell* shadow_memory::at(word address) { return &pages_[address / page_bytes][address % page_bytes]; }

block_history::block_history(std::uint32_t block, int threads, moment& clock)
    : block_(block), clock_(clock), last_met_(threads) {}

void block_history::pass_block_barrier() {
    last_barrier_ = ++clock_;
    learn(known_, acquired_);
    acquired_.clear();
}

void block_history::pass_warp_barrier(int first_thread, std::uint32_t lanes) {
    ++clock_;
    for (int own = 0; own < warp_size; ++own)
        for (int other = 0; other < warp_size && (lanes >> own & 1U) != 0; ++other)
            if ((lanes >> other & 1U) != 0) last_met_[first_thread + own][other] = clock_;
}

void block_history::release(knowledge& of_word) const {
    learn(of_word, known_);
    of_word[block_] = last_barrier_;
}

void block_history::acquire(const knowledge& of_word) { acquired_ = of_word; }

bool block_history::precedes(const access& earlier, int thread) const {
    if (earlier.time == 0) return true;
    if (earlier.block != block_) {
        const auto found = known_.find(earlier.block);
        return found != known_.end() && earlier.time < found->second;
    }
    return earlier.thread == thread || earlier.time < last_barrier_ ||
           (earlier.thread / warp_size == thread / warp_size &&
            earlier.time < last_met_[thread][earlier.thread % warp_size]);
}

void block_history::note(shadow_memory& memory, word address, std::size_t bytes, int thread, bool writes,
                         bool is_atomic) const {
    const access now{block_, clock_, static_cast<std::uint16_t>(thread), is_atomic};
    const auto check = [&](const access& earlier, const char* what) {
        if ((is_atomic && earlier.is_atomic) || precedes(earlier, thread)) return;
        throw fault{std::string("a data race with a ") + what + " by thread " + std::to_string(earlier.thread) +
                    " of block " + std::to_string(earlier.block)};
    };
    for (shadow_memory::cell& byte : std::span(memory.at(address), bytes)) {
        auto& [first, second] = byte.reads;
        check(byte.write, "write");
        if (writes) {
            check(first, "read"), check(second, "read");
            byte.write = now;
        } else if (precedes(first, thread)) {
            first = now;
        } else if (precedes(second, thread) || distance(first, now) >= distance(first, second)) {
            second = now;
        }
    }
}

} // namespace memlet::testing::emulation::ptx
