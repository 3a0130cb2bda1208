#pragma once

// The axes of a contraction, and boxes of points on them.

#include <memlet/host/isa.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// One number of elements for each of A, B and C.
struct offsets {
    std::int64_t a = 0, b = 0, c = 0;

    void add(const offsets& step, std::int64_t times) { a += step.a * times, b += step.b * times, c += step.c * times; }
    bool operator==(const offsets&) const = default;
};

using operand = std::int64_t offsets::*;

struct axis {
    std::int64_t count = 1;
    offsets strides;
    int name = -1;          // of an axis whose count may shrink from run to run
    std::int64_t share = 1; // of one thread
    std::int64_t block = 1; // of one box
};

using axes = small_list<axis, max_axes>;

inline std::int64_t pieces_of(std::int64_t count, std::int64_t piece) { return (count + piece - 1) / piece; }
inline std::int64_t rounded_up(std::int64_t count, std::int64_t unit) { return pieces_of(count, unit) * unit; }

/// The product of the counts, shares or blocks, as a real so that it cannot overflow.
inline double points_of(const axes& group, std::int64_t axis::* length = &axis::count) {
    double points = 1;
    for (const axis& along : group) points *= static_cast<double>(along.*length);
    return points;
}

/// Sorts the axes from `first` on, the shortest stride first.
inline void sort_axes(axes& group, operand array, int first = 0) {
    for (int n = first + 1; n < group.size; ++n)
        for (int m = n; m > first && std::abs(group[m].strides.*array) < std::abs(group[m - 1].strides.*array); --m)
            std::swap(group[m], group[m - 1]);
}

/// Leaves out an axis of one point, and joins axes that continue each other in all three arrays.
inline void add_axis(axes& group, axis added) {
    if (added.count == 1) return;
    const auto continues = [](const axis& inner, const axis& outer) {
        offsets end;
        end.add(inner.strides, inner.count);
        return inner.name < 0 && outer.name < 0 && end == outer.strides;
    };
    for (int n = 0; n < group.size; ++n) {
        if (continues(group[n], added))
            added.strides = group[n].strides;
        else if (!continues(added, group[n]))
            continue;
        added.count *= group[n].count;
        group[n] = group[--group.size];
        n = -1;
    }
    group.push(added);
}

/// For each point of `batch`, C(m, n) combines A(m, k) and B(k, n) over k. C overlaps neither itself nor them.
struct shape {
    axes batch, m, n, k;
    bool has_no_results = false, has_no_terms = false; // the axes mean nothing with the first, nor k with the second

    void add(axes& group, const axis& added) {
        if (added.count > 0)
            add_axis(group, added);
        else
            (&group == &k ? has_no_terms : has_no_results) = true;
    }
};

/// The same contraction, with A and B in each other's place.
inline void swap_operands(shape& all) {
    std::swap(all.m, all.n);
    for (axes* group : {&all.batch, &all.m, &all.n, &all.k})
        for (axis& along : *group) std::swap(along.strides.a, along.strides.b);
}

/// Steps through the boxes of a group of axes, along the first of them fastest.
class box_cursor {
public:
    offsets start;
    std::int64_t points = 1;
    bit_set edges = 0; // the axes on which it is shorter than a block

    explicit box_cursor(const axes& group) : group_(group) {
        for (int n = 0; n < group.size; ++n) begin_[n] = 0;
        measure();
    }

    const axes& group() const { return group_; }
    std::int64_t count(int n) const { return std::min(group_[n].block, group_[n].count - begin_[n]); }

    /// After the last box it returns false, and is at the first again.
    bool advance() {
        int n = 0;
        for (; n < group_.size; ++n) {
            const axis& along = group_[n];
            const std::int64_t next = begin_[n] + along.block < along.count ? begin_[n] + along.block : 0;
            start.add(along.strides, next - begin_[n]);
            begin_[n] = next;
            if (next != 0) break;
        }
        measure();
        return n < group_.size;
    }

private:
    void measure() {
        points = 1, edges = 0;
        for (int n = 0; n < group_.size; ++n) {
            points *= count(n);
            edges |= count(n) < group_[n].block ? bit(n) : 0;
        }
    }

    const axes& group_;
    std::int64_t begin_[max_axes];
};

/// Calls `body(offsets)` at each point of the axes from `first` on, along that one fastest. Their counts are above 0.
template <class Count, class Body>
void for_each_offset(const axes& group, int first, const Count& count_of_axis, const Body& body) {
    std::int64_t position[max_axes];
    for (int n = first; n < group.size; ++n) position[n] = 0;
    for (offsets at;;) {
        body(at);
        int n = first;
        MEMLET_ROLLED for (; n < group.size; ++n) {
            if (++position[n] != count_of_axis(n)) break;
            at.add(group[n].strides, 1 - position[n]);
            position[n] = 0;
        }
        if (n >= group.size) return;
        at.add(group[n].strides, 1);
    }
}

template <class Body> void for_each_offset(const axes& group, const Body& body) {
    for_each_offset(group, 0, [&group](int n) { return group[n].count; }, body);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
