#pragma once

// Divides a map among threads. This is ordinary code that all maps share: each brings only a `map_code`.

#include <memlet/host/map/loops.hpp>
#include <memlet/host/simd/stream.hpp>
#include <memlet/host/threads/partition.hpp>
#include <memlet/runtime/workspace.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

struct part_options {
    void* results = nullptr;  // where a reduction puts them, if not in its target
    bool streams = false;     // stores may pass the caches; the caller then calls `simd::finish_streaming`
    bool is_followed = false; // see `box`
};

/// Runs some points of a node on this thread.
using part_kernel = void(const void* frame, const std::int64_t* begin, const std::int64_t* end, part_options);
/// Sets where the axes of a node end, as `whole_box` does.
using count_reader = void(const void* frame, std::int64_t* ends);
/// Combines, in order, results that lie `spacing` elements apart, and writes them to the target.
using result_combiner = void(const void* frame, const void* results, int parts, std::int64_t spacing);

template <class Counts, class Frame> void read_counts(const void* frame, [[maybe_unused]] std::int64_t* ends) {
    const box<Counts::size> all = whole_box(Counts{}, *static_cast<const Frame*>(frame));
    for (int axis = 0; axis < Counts::size; ++axis) ends[axis] = all.end[axis];
}

/// The product of some counts, as a real so that it cannot overflow.
inline double points_on(const std::int64_t* counts, bit_set axes) {
    double points = 1;
    for (; axes != 0; axes &= axes - 1) points *= static_cast<double>(counts[lowest(axes)]);
    return points;
}

struct map_code {
    int depth;
    bit_set parallel, reduced, ragged;
    std::int64_t result_bytes;
    double point_cost;      // in additions of floats
    double streamed_points; // from this many on, keeping the output in the caches would only evict what is useful
    count_reader* count;
    part_kernel* run;
    result_combiner* combine;
    void (*balance)(const void* frame, any_box& all, const partition& cut, int part); // null for equal parts
};

/// How the threads share a map.
class map_division {
public:
    MEMLET_PLANNING map_division(const map_code& code, const void* frame, bool has_team, int available)
        : code_(code), frame_(frame), has_team_(has_team), available_(available) {
        code.count(frame, all_.end);
        const double points = points_on(all_.end, first_bits(code.depth));
        streams_ = points >= code.streamed_points;
        const int threads = threads_for(points * code.point_cost, has_team, available);
        if (threads > 1) cut_ = partition_among(threads);
        if (cut_.parts == 1 || !has(code.reduced, cut_.axis)) return;
        const auto results = static_cast<std::int64_t>(points_on(all_.end, code.parallel));
        spacing_ = ((results / runtime::cache_line) + 1) * runtime::cache_line;
    }

    std::int64_t scratch_bytes() const { return cut_.parts * spacing_ * code_.result_bytes; }

    MEMLET_PLANNING void run(std::byte* scratch) const {
        // Another thread divides the map anew, which is quicker than fetching the result from this one's cache.
        for_each_part(cut_.parts, [this, &code = code_, frame = frame_, scratch, has_team = has_team_,
                                   available = available_](int part) {
            part == 0 ? run_share(scratch, 0) : map_division(code, frame, has_team, available).run_share(scratch, part);
        });
        if (spacing_ != 0) code_.combine(frame_, scratch, cut_.parts, spacing_);
    }

private:
    MEMLET_PLANNING void run_share(std::byte* scratch, int part) const {
        any_box share = all_;
        if (code_.balance != nullptr && cut_.parts > 1 && cut_.granule == 1)
            code_.balance(frame_, share, cut_, part);
        else
            cut_.narrow(share, part);
        std::byte* const results = spacing_ == 0 ? nullptr : scratch + (part * spacing_ * code_.result_bytes);
        code_.run(frame_, share.begin, share.end, {results, streams_});
        if (streams_) simd::finish_streaming();
    }

    partition partition_among(int threads) const {
        const int inner = code_.depth - 1;
        const std::int64_t* const counts = all_.end;
        // Cutting rows short costs their prefetching, and threads must not share cache lines.
        std::int64_t granules[max_axes];
        for (int axis = 0; axis <= inner; ++axis) granules[axis] = axis < inner ? 1 : inner == 0 ? 64 : 1024;
        // Combining the threads' results for one element takes as long as about a thousand terms on vectors.
        const bool few_terms = code_.reduced != 0 && points_on(counts, code_.reduced) < 1024.0 * threads;
        if (few_terms && code_.parallel == bit(inner)) granules[inner] = 64;
        const partition by_results = divide(counts, code_.parallel & ~code_.ragged, granules, threads);
        if (code_.reduced == 0 || (code_.parallel & code_.ragged) != 0) return by_results;
        // With few results, each thread takes some of the terms of all of them.
        const bool few_results =
            points_on(counts, code_.parallel) <= 16384 && points_on(counts, code_.reduced) >= 64.0 * threads;
        const std::int64_t count = counts[by_results.axis];
        const bool uneven = by_results.parts < threads || (count % threads != 0 && count < std::int64_t{8} * threads);
        if (!few_results || !(by_results.axis == inner || uneven) || (few_terms && !uneven)) return by_results;
        const partition by_terms = divide(counts, code_.reduced & ~code_.ragged, granules, threads);
        return by_terms.parts >= by_results.parts ? by_terms : by_results;
    }

    const map_code& code_;
    const void* frame_;
    bool has_team_;
    int available_;
    partition cut_;
    bool streams_ = false;
    std::int64_t spacing_ = 0; // in elements, from one part's results to the next one's; 0 unless terms are divided
    any_box all_{};
};

} // namespace memlet::detail::host::inline MEMLET_ISA
