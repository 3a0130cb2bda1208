#pragma once

// Cuts a convolution into blocks for a method, and runs them on threads.

#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/problem.hpp>
#include <memlet/host/threads/parallel.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

struct blocking {
    block largest{};
    std::int64_t blocks = 0;
    int parts = 1;
    double cycles = std::numeric_limits<double>::max(); // of the busiest thread
};

/// Has at most `pixels` pixels, in whole rows where it can, and leaves no sliver at the end of any axis.
template <class Method> block block_of(const problem& all, std::int64_t pixels, std::int64_t strategies) {
    block part{};
    part.count[channel_axis] = Method::groups_in_a_block(all);
    part.filters = std::min(all.filters, rounded_up(pieces_of(all.filters, strategies), Method::filter_unit));
    constexpr std::int64_t side = Method::pixel_unit;
    std::int64_t room = pixels / (side * side);
    for (int axis = column_axis; axis > channel_axis; --axis) {
        const std::int64_t unit = axis >= row_axis ? side : 1;
        const std::int64_t units = pieces_of(all.axes[axis].outputs, unit);
        // One row alone would have all the rows that it overlaps with copied again.
        const std::int64_t spared = axis == column_axis && units > room && all.axes[row_axis].taps > 1
                                        ? std::min<std::int64_t>(all.axes[row_axis].outputs, 4 / side)
                                        : 1;
        const std::int64_t taken = pieces_of(units, pieces_of(units, std::max<std::int64_t>(room / spared, 1)));
        part.count[axis] = std::min(taken * unit, all.axes[axis].outputs);
        room /= taken;
    }
    return part;
}

template <class Method> bool takes_any_block([[maybe_unused]] const problem& all) {
    if constexpr (requires { Method::takes_any_block(all); })
        return Method::takes_any_block(all);
    else
        return false;
}

/// Tries a few sizes of block, and a few ways to share out the filters.
template <class Method> blocking blocking_for(const problem& all, int threads) {
    constexpr double cycles_per_block = 1500;
    constexpr double cycles_to_wake = 5000;
    // Threads differ in speed, and the last block is the wait of all but one.
    constexpr double unevenness = 0.15;
    blocking best;
    const std::int64_t most = Method::pixels_in_a_block(all);
    for (std::int64_t strategies = 1;
         strategies <= (threads == 1 ? 1 : 4 * threads) && (strategies - 1) * Method::filter_unit < all.filters;
         strategies *= 2) {
        for (std::int64_t pixels = std::min(most, 2 * all.pixels()); pixels > 0; pixels = pixels * 3 / 4) {
            blocking tried{block_of<Method>(all, pixels, strategies)};
            tried.blocks = pieces_of(all.filters, tried.largest.filters);
            for (int axis = 0; axis < axis_count; ++axis)
                tried.blocks *= pieces_of(all.axes[axis].outputs, tried.largest.count[axis]);
            const double each = Method::cycles(all, tried.largest) + cycles_per_block;
            const double parts = std::min(static_cast<double>(tried.blocks) * each / cycles_to_wake, 1.0 * threads);
            tried.parts = static_cast<int>(std::clamp<std::int64_t>(static_cast<int>(parts), 1, tried.blocks));
            tried.cycles = (static_cast<double>(pieces_of(tried.blocks, tried.parts)) * each) +
                           (tried.parts > 1 ? cycles_to_wake + (unevenness * each) : 0);
            if (tried.cycles < best.cycles) best = tried;
            if (takes_any_block<Method>(all) &&
                (parts < 2 || tried.blocks % threads == 0 || tried.blocks >= std::int64_t{4} * threads))
                break;
            if (tried.blocks >= std::int64_t{4} * threads && 2 * pixels < most) break;
        }
    }
    return best;
}

/// The blocks that one thread starts with.
struct block_queue {
    std::atomic<std::int64_t> next;
    std::int64_t end;
};

template <class Method> std::int64_t bytes_per_part(const problem& all, const blocking& cut) {
    arena measured;
    measured.take<block_queue>(1);
    [[maybe_unused]] const Method unused(all, cut.largest, measured);
    return measured.bytes;
}

/// Neighbouring numbers have neighbouring pixels, and the same filters for as long as they can.
inline block block_numbered(std::int64_t number, const problem& all, const block& largest) {
    block part{};
    for (int axis = column_axis; axis >= channel_axis; --axis) {
        const std::int64_t pieces = pieces_of(all.axes[axis].outputs, largest.count[axis]);
        part.begin[axis] = number % pieces * largest.count[axis];
        part.count[axis] = std::min(largest.count[axis], all.axes[axis].outputs - part.begin[axis]);
        number /= pieces;
    }
    part.first_filter = number * largest.filters;
    part.filters = std::min(largest.filters, all.filters - part.first_filter);
    return part;
}

/// A thread that has done its own blocks helps the others. No result depends on which one takes it.
template <class Method, class T>
void run_blocks(const problem& all, const blocking& cut, const operands<T>& data, const T* bias, std::byte* scratch) {
    const std::int64_t bytes = bytes_per_part<Method>(all, cut);
    // A few such blocks cost less to finish than to move to another core's cache.
    const bool has_queues =
        cut.blocks > cut.parts * (takes_any_block<Method>(all) && cut.blocks % cut.parts == 0 ? 4 : 1);
    for (int part = 0; part < cut.parts && has_queues; ++part)
        new (scratch + (part * bytes)) block_queue{cut.blocks * part / cut.parts, cut.blocks * (part + 1) / cut.parts};
    for_each_part(cut.parts, [=](int part) {
        // These come from the caller's cache, which is quicker all at once than line by line as they are needed.
        const problem own = all;
        const block largest = cut.largest;
        const operands<T> arrays = data;
        arena memory{scratch + (part * bytes)};
        memory.take<block_queue>(1);
        Method method(own, largest, memory);
        const auto run = [&](std::int64_t number) { method.run(arrays, bias, block_numbered(number, own, largest)); };
        const std::int64_t share = has_queues ? 0 : cut.blocks / cut.parts;
        for (std::int64_t number = part * share; number < (part + 1) * share; ++number) run(number);
        for (int turn = 0; turn < cut.parts && has_queues; ++turn) {
            auto& queue = *std::launder(reinterpret_cast<block_queue*>(scratch + ((part + turn) % cut.parts * bytes)));
            for (std::int64_t number = queue.next++; number < queue.end; number = queue.next++) run(number);
        }
    });
}

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
