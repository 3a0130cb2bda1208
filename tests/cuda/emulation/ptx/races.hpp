#pragma once

// Finds data races in one launch: two threads touch a byte, one writes it, not both atomically, and no barrier lies
// between them. A shuffle is no barrier.

#include "instruction.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

namespace memlet::testing::emulation::ptx {

inline constexpr int warp_size = 32;

/// Moves on at each barrier of the launch.
using moment = std::uint32_t;

struct access {
    std::uint32_t block = 0;
    moment time = 0; // 0 if there was none
    std::uint16_t thread = 0;
    bool is_atomic = false;
};

/// What has touched each byte of an address space.
class shadow_memory {
public:
    /// Of all that have read it since the write, two that are far apart stand for the rest.
    struct cell {
        access write, reads[2];
    };

    /// An aligned access has its cells side by side.
    cell* at(word address);

private:
    static constexpr word page_bytes = 256;

    std::unordered_map<word, std::array<cell, page_bytes>> pages_;
};

/// The barriers that one block has passed. Blocks meet as cooperative groups have them do it: between two barriers of
/// its own, each releases and acquires one word.
class block_history {
public:
    block_history(std::uint32_t block, int threads, moment& clock);

    void pass_block_barrier();
    void pass_warp_barrier(int first_thread, std::uint32_t lanes);

    /// For each block, the moment before which its accesses are known to be done.
    using knowledge = std::map<std::uint32_t, moment>;
    void release(knowledge& of_word) const;
    void acquire(const knowledge& of_word);

    /// Throws a fault if it races.
    void note(shadow_memory& memory, word address, std::size_t bytes, int thread, bool writes, bool is_atomic) const;

private:
    bool precedes(const access& earlier, int thread) const;

    std::uint32_t block_;
    moment& clock_;
    moment last_barrier_ = 0;
    std::vector<std::array<moment, warp_size>> last_met_; // for each thread, each lane of its warp
    knowledge known_, acquired_;                          // the second holds from the next barrier on
};

} // namespace memlet::testing::emulation::ptx
