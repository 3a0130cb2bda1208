#pragma once

// Times a random program against its plain loops, in the search for cliffs.

#include "programs/plain.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

namespace timed {

using extents = std::array<plain::extent, 3>;

/// Thin, flat and square, with extents of 1 and powers of two, each in all rotations. Those that are `fixed` stay.
inline std::vector<extents> sizes_for(extents fixed) {
    std::vector<extents> sizes;
    for (extents size : {extents{20000, 1, 1},
                         {20000, 2, 3},
                         {20000, 3, 2},
                         {8000, 9, 5},
                         {1, 400, 500},
                         {3, 256, 512},
                         {17, 100, 130},
                         {128, 256, 64}}) {
        for (int turn = 0; turn < 3; ++turn) {
            std::rotate(size.begin(), size.begin() + 1, size.end());
            extents own = size;
            for (std::size_t axis = 0; axis < 3; ++axis) own[axis] = fixed[axis] < 0 ? own[axis] : fixed[axis];
            if (std::ranges::count(sizes, own) == 0) sizes.push_back(own);
        }
    }
    return sizes;
}

template <class Work> double microseconds(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    [[maybe_unused]] const volatile double result = work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// Prints the ratio of the loops' time to ours, the seed, the extents, and both times.
template <class Ours, class Loops> void report(int seed, extents size, const Ours& ours, const Loops& loops) {
    constexpr std::size_t turns = 5;
    std::array<double, turns> our_times{}, their_times{};
    for (std::size_t turn = 0; turn < turns; ++turn)
        our_times[turn] = microseconds(ours), their_times[turn] = microseconds(loops);
    std::ranges::sort(our_times), std::ranges::sort(their_times);
    const double own = our_times[turns / 2], theirs = their_times[turns / 2];
    // The fixed cost of a call is no cliff.
    if (own < 5) return;
    std::printf("%.3f %d %lld %lld %lld %.0f %.0f\n", theirs / own, seed, static_cast<long long>(size[0]),
                static_cast<long long>(size[1]), static_cast<long long>(size[2]), own, theirs);
}

} // namespace timed
