#pragma once

// Sorting on a device. CUB sorts tiles, each of which holds several short lines or a part of a long one. The parts of
// long lines are then merged in pairs: each item finds its place by a binary search in the other part.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/sort/block.hpp>
#include <memlet/library/sort/keys.hpp>
#include <memlet/plan/routine_call.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {
namespace sorting {

using library::ordering_use;
using library::strided_array;

inline constexpr int items_of_a_thread = 4, tile = block_size * items_of_a_thread;

template <class T, ordering_use Use> struct problem {
    struct item {
        typename library::sort_keys<T>::key key;
        int line, position; // the line counts from the first of its tile
    };

    struct precedes {
        MEMLET_DEVICE bool operator()(const item& a, const item& b) const {
            return a.line != b.line ? a.line < b.line : a.key != b.key ? a.key < b.key : a.position < b.position;
        }
    };

    strided_array source, values, positions;
    int axis;
    std::int64_t lines, length, wanted;

    template <class Element>
    MEMLET_DEVICE Element& at(const strided_array& array, std::int64_t line, std::int64_t position) const {
        std::int64_t offset = 0;
        MEMLET_UNROLLED
        for (int n = 5; n >= 0; --n) {
            if (n >= array.rank) continue;
            const std::int64_t rest = n == axis || n == 0 ? 0 : line / array.extents[n];
            offset += (n == axis ? position : line - (rest * array.extents[n])) * array.strides[n];
            line = n == axis ? line : rest;
        }
        return static_cast<Element*>(array.data)[offset];
    }

    MEMLET_DEVICE void write(std::int64_t line, std::int64_t place, int position) const {
        if (place >= wanted) return;
        if constexpr (Use != ordering_use::positions) at<T>(values, line, place) = at<T>(source, line, position);
        if constexpr (Use != ordering_use::values) at<std::int64_t>(positions, line, place) = position;
    }

    /// Without `sorted` the lines fit in a tile, and it writes the results.
    struct sort_tiles {
        problem all;
        item* sorted;
        int width; // of a line in a tile
        std::int64_t tiles_of_a_line, tiles;

        MEMLET_DEVICE void operator()() const {
            for (std::int64_t n = thread::block(); n < tiles; n += thread::blocks()) {
                const std::int64_t first_line = n / tiles_of_a_line * (tile / width),
                                   start = n % tiles_of_a_line * tile;
                item own[items_of_a_thread];
                MEMLET_UNROLLED
                for (int k = 0; k < items_of_a_thread; ++k) {
                    const int place = (k * block_size) + thread::index(), line = place / width;
                    const std::int64_t position = start + (place % width);
                    own[k] = {0, tile, place};
                    if (line >= tile / width || first_line + line >= all.lines || position >= all.length) continue;
                    const auto key =
                        library::sort_keys<T>::tied(all.template at<T>(all.source, first_line + line, position));
                    own[k] = {Use == ordering_use::largest ? ~key : key, line, static_cast<int>(position)};
                }
                thread::sort_block(own, precedes{});
                MEMLET_UNROLLED
                for (int k = 0; k < items_of_a_thread; ++k) {
                    const std::int64_t place = start + (((thread::index() * items_of_a_thread) + k) % width);
                    if (own[k].line == tile) continue;
                    if (sorted == nullptr)
                        all.write(first_line + own[k].line, place, own[k].position);
                    else
                        sorted[(first_line * all.length) + place] = own[k];
                }
                thread::sync_block();
            }
        }
    };

    /// Without `merged` this is the last round, and writes the results.
    struct merge_runs {
        problem all;
        const item* runs;
        item* merged;
        std::int64_t run;

        MEMLET_DEVICE void operator()() const {
            const std::int64_t threads = std::int64_t{thread::blocks()} * block_size;
            for (std::int64_t n = (std::int64_t{thread::block()} * block_size) + thread::index();
                 n < all.lines * all.length; n += threads) {
                const std::int64_t line = n / all.length, place = n - (line * all.length), start = place & -run,
                                   other = start ^ run;
                const item own = runs[n];
                std::int64_t low = 0, high = other + run < all.length ? run : all.length - other;
                while (low < high) {
                    const std::int64_t middle = (low + high) / 2;
                    if (precedes{}(runs[n - place + other + middle], own))
                        low = middle + 1;
                    else
                        high = middle;
                }
                const std::int64_t target = (start & ~run) + (place - start) + low;
                if (merged == nullptr)
                    all.write(line, target, own.position);
                else
                    merged[n - place + target] = own;
            }
        }
    };

    static void run(context& call, const library::routine_call& asked) {
        const int axis = asked.option(0);
        const std::int64_t length = asked.operands[0].extents[axis], count = asked.operands[0].size();
        if (length > INT32_MAX)
            throw error(sentence() << "on a device, " << asked.name << " takes lines of fewer than 2^31 elements");
        const problem all{asked.operands[0],
                          asked.results[0],
                          asked.results[Use == ordering_use::largest ? 1 : 0],
                          axis,
                          count / length,
                          length,
                          asked.results[0].extents[axis]};
        const auto width = static_cast<int>(std::min<std::int64_t>(length, tile));
        const std::int64_t tiles_of_a_line = parts_of(length, tile),
                           tiles = parts_of(all.lines, tile / width) * tiles_of_a_line;
        item* runs = length <= tile
                         ? nullptr
                         : reinterpret_cast<item*>(call.room(use::scratch, 2 * count * std::int64_t{sizeof(item)}));
        item* spare = length <= tile ? nullptr : runs + count;
        launch(call, sort_tiles{all, runs, width, tiles_of_a_line, tiles},
               {blocks_for(tiles * block_size, most_threads_in_waves(call))});
        for (std::int64_t run = tile; run < length; run *= 2, std::swap(runs, spare))
            launch(call, merge_runs{all, runs, 2 * run < length ? spare : nullptr, run},
                   {blocks_for(count, most_threads_in_waves(call))});
    }
};

} // namespace sorting

/// Lowering lets no other routine or user's node through.
template <class Code, class... MoreWrites, class Counts, class Tasklet, class Target, class Options, int... Inputs>
struct node_runner<
    plan::library_node<library::user_kind<Code, MoreWrites...>, Counts, Tasklet, Target, Options, Inputs...>> {
    template <class Frame> static void run(const Frame& frame) {
        using described =
            plan::routine_call_of<Code, plan::types<Target, MoreWrites...>, Counts, Tasklet, Options, Inputs...>;
        const library::routine_call asked = described::at(frame);
        if (asked.has_results())
            sorting::problem<typename described::template type<>, Code::node::on_device>::run(*frame.call, asked);
    }
};

} // namespace memlet::detail::cuda
