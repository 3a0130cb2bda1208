#pragma once

// Sorting, selection and searching along an axis, which is the first option of each.

#include <memlet/host/routines/lines.hpp>
#include <memlet/host/sort/sorters.hpp>
#include <memlet/library/sort/keys.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

using library::ordering_use;
using library::sort_keys;

template <ordering_use Use> struct ordered_lines : run_by_workers<ordered_lines<Use>> {
    template <class T, class Then> static void with(const routine_call& call, const Then& use) {
        using key = typename sort_keys<T>::key;
        const job<T> all{call};
        const std::int64_t lines = count_lines(call.operands[0], all.axis);
        const double elements = static_cast<double>(lines) * static_cast<double>(all.length);
        if (Use == ordering_use::largest && all.length >= 16 * (all.wanted + 8)) {
            use(workers(lines, elements * 2, call.threads, [&](arena& memory) {
                return [&, best = memory.take<placed_key<key>>(all.room())](std::int64_t begin, std::int64_t end) {
                    all.select(begin, end, best);
                };
            }));
        } else if (all.length <= 1024 * lanes_of<key> / (Use == ordering_use::values ? 2 : 8) &&
                   2 * lines >= lanes_of<key> && lanes_of<key> > 2) {
            use(workers((lines + lanes_of<key> - 1) / lanes_of<key>, elements * 40, call.threads, [&](arena& memory) {
                return [&, keys = memory.take<lanes<key>>(all.length, Use == ordering_use::values ? 1 : 2)](
                           std::int64_t begin, std::int64_t end) {
                    all.sort_in_lanes(begin * lanes_of<key>, std::min(end * lanes_of<key>, lines), keys);
                };
            }));
        } else {
            use(workers(lines, elements * 100, call.threads, [&](arena& memory) {
                return [&, items = memory.take<typename job<T>::item>(all.length, 2)](
                           std::int64_t begin, std::int64_t end) { all.sort_each(begin, end, items); };
            }));
        }
    }

private:
    template <class T> struct job {
        using keys = sort_keys<T>;
        using key = typename keys::key;
        using item = std::conditional_t<Use == ordering_use::values, key, placed_key<key>>;
        static constexpr int width = lanes_of<key>;

        const routine_call& call;
        int axis = call.option(0);
        std::int64_t length = call.operands[0].extents[axis], wanted = call.results[0].extents[axis],
                     stride = call.operands[0].strides[axis];

        MEMLET_INLINE static key key_of(T value) {
            return Use == ordering_use::values      ? keys::exact(value)
                   : Use == ordering_use::positions ? keys::tied(value)
                                                    : ~keys::tied(value);
        }

        /// Goes through the lines of the results.
        struct writer {
            const job& own;
            line_cursor<T> values;
            line_cursor<std::int64_t> positions;

            writer(const job& all, std::int64_t line)
                : own(all), values(all.call.results[0], all.axis, line),
                  positions(all.call.results[Use == ordering_use::largest ? 1 : 0], all.axis, line) {}

            /// `sorted(n)` is a key or a position.
            template <class Sorted> MEMLET_INLINE void write(const T* line, const Sorted& sorted) {
                const std::int64_t count = own.wanted, step = own.stride;
                if constexpr (Use != ordering_use::positions) {
                    T* const to = values.next();
                    const std::int64_t apart = own.call.results[0].strides[own.axis];
                    for (std::int64_t n = 0; n < count; ++n)
                        to[n * apart] = Use == ordering_use::values ? keys::value_of(static_cast<key>(sorted(n)))
                                                                    : line[sorted(n) * step];
                }
                if constexpr (Use != ordering_use::values) {
                    std::int64_t* const to = positions.next();
                    const std::int64_t apart = own.call.results[Use == ordering_use::largest ? 1 : 0].strides[own.axis];
                    for (std::int64_t n = 0; n < count; ++n) to[n * apart] = sorted(n);
                }
            }
        };

        void sort_in_lanes(std::int64_t begin, std::int64_t end, lanes<key>* all_keys) const {
            line_cursor<const T> source(call.operands[0], axis, begin);
            writer out(*this, begin);
            lanes<key>* const places = Use == ordering_use::values ? nullptr : all_keys + length;
            for (std::int64_t line = begin; line < end; line += width) {
                const line_group<const T, width> group(source, stride,
                                                       static_cast<int>(std::min<std::int64_t>(end - line, width)));
                for (std::int64_t n = 0; n < length; ++n) {
                    all_keys[n] = simd::generate<key, width>(
                        [&](int lane) MEMLET_INLINE_LAMBDA { return key_of(group.first[lane][n * stride]); });
                    if constexpr (Use != ordering_use::values) places[n] = all(static_cast<key>(n));
                }
                sort_across_lines<key>(all_keys, places, length);
                for (int lane = 0; lane < group.count; ++lane)
                    out.write(group.first[lane], [&](std::int64_t n) MEMLET_INLINE_LAMBDA {
                        return (Use == ordering_use::values ? all_keys : places)[n].lanes[lane];
                    });
            }
        }

        void sort_each(std::int64_t begin, std::int64_t end, item* items) const {
            line_cursor<const T> source(call.operands[0], axis, begin);
            writer out(*this, begin);
            for (std::int64_t line = begin; line < end; ++line) {
                const T* const first = source.next();
                for (std::int64_t n = 0; n < length; ++n) {
                    if constexpr (Use == ordering_use::values)
                        items[n] = key_of(first[n * stride]);
                    else
                        items[n] = {key_of(first[n * stride]), n};
                }
                const item* const sorted = sort_line(items, items + length, length);
                out.write(first, [sorted](std::int64_t n) MEMLET_INLINE_LAMBDA {
                    if constexpr (Use == ordering_use::values)
                        return sorted[n];
                    else
                        return sorted[n].position;
                });
            }
        }

        std::int64_t room() const { return (2 * wanted) + 16; }

        void select(std::int64_t begin, std::int64_t end, placed_key<key>* best) const {
            line_cursor<const T> source(call.operands[0], axis, begin);
            writer out(*this, begin);
            for (std::int64_t line = begin; line < end; ++line) {
                const T* const first = source.next();
                wanted <= 32 ? select_few(first, best) : select_many(first, best);
                out.write(first, [best](std::int64_t n) MEMLET_INLINE_LAMBDA { return best[n].position; });
            }
        }

        /// Keeps the best so far in order.
        void select_few(const T* first, placed_key<key>* best) const {
            const auto insert = [&](std::int64_t place, placed_key<key> item) MEMLET_INLINE_LAMBDA {
                for (; place > 0 && best[place - 1].key > item.key; --place) best[place] = best[place - 1];
                best[place] = item;
            };
            for (std::int64_t n = 0; n < wanted; ++n) insert(n, {key_of(first[n * stride]), n});
            for (std::int64_t n = wanted; (n = skip(first, n, first[best[wanted - 1].position * stride])) < length; ++n)
                // Where values ascend, one follows another.
                for (; n < length && key_of(first[n * stride]) < best[wanted - 1].key; ++n)
                    insert(wanted - 1, {key_of(first[n * stride]), n});
        }

        /// Collects what beats the worst of the best so far, and thins that out whenever it fills its room.
        void select_many(const T* first, placed_key<key>* best) const {
            std::int64_t count = 0;
            for (; count < room(); ++count) best[count] = {key_of(first[count * stride]), count};
            for (std::int64_t n = count; n < length;) {
                std::nth_element(best, best + wanted - 1, best + count);
                const placed_key<key> worst = best[wanted - 1];
                for (count = wanted; count < room() && (n = skip(first, n, first[worst.position * stride])) < length;
                     ++n)
                    if (const key own = key_of(first[n * stride]); own < worst.key) best[count++] = {own, n};
            }
            std::nth_element(best, best + wanted - 1, best + count);
            std::sort(best, best + wanted);
        }

        /// Passes over elements that are certainly no larger than `bound`.
        MEMLET_INLINE std::int64_t skip([[maybe_unused]] const T* first, std::int64_t n,
                                        [[maybe_unused]] T bound) const {
            if constexpr (sizeof(T) >= 4 && !ops::under_fast_math<T>) {
                for (; stride == 1 && n + width <= length; n += width)
                    if (const std::uint64_t larger = simd::lane_bits(!(simd::load<width>(first + n) <= all(bound)));
                        larger != 0)
                        return n + std::countr_zero(larger);
            }
            if constexpr (std::is_arithmetic_v<T> && !ops::under_fast_math<T>)
                while (n < length && first[n * stride] <= bound) ++n;
            return n;
        }
    };
};

/// The operands are the sorted lines, of which a vector serves all, and the values. The second option is the side.
struct searched_lines {
    template <class T> static std::int64_t scratch_bytes(const routine_call& /*call*/) { return 0; }

    template <class T> static void run(const routine_call& call) {
        const strided_array &sorted = call.operands[0], &sought = call.operands[1], &found = call.results[0];
        const int axis = call.option(0), own_axis = sorted.rank == 1 ? 0 : axis;
        const std::int64_t each = sought.extents[axis];
        for_each_range(found.size(), static_cast<double>(found.size()) * 100, call.threads,
                       [&](std::int64_t begin, std::int64_t end) {
                           line_cursor<const T> lines(sorted, own_axis, sorted.rank == 1 ? 0 : begin / each),
                               values(sought, axis, begin / each);
                           line_cursor<std::int64_t> places(found, axis, begin / each);
                           for (std::int64_t start = begin / each * each; start < end; start += each) {
                               const T *const line = lines.next(), *const from = values.next();
                               std::int64_t* const to = places.next();
                               for (std::int64_t n = std::max<std::int64_t>(begin - start, 0);
                                    n < std::min(each, end - start); n += together)
                                   search(
                                       line, sorted.extents[own_axis], sorted.strides[own_axis],
                                       from + (n * sought.strides[axis]), sought.strides[axis],
                                       to + (n * found.strides[axis]), found.strides[axis],
                                       static_cast<int>(std::min({std::int64_t{together}, each - n, end - start - n})),
                                       call.option(1) != 0);
                           }
                       });
    }

private:
    /// So many searches go in step, so that their loads overlap.
    static constexpr int together = 16;

    template <class T>
    static void search(const T* line, std::int64_t length, std::int64_t stride, const T* from, std::int64_t from_stride,
                       std::int64_t* to, std::int64_t to_stride, int count, bool is_right) {
        using keys = sort_keys<T>;
        typename keys::key sought[together];
        std::int64_t low[together]{};
        for (int n = 0; n < count; ++n) sought[n] = keys::tied(from[n * from_stride]);
        for (std::int64_t left = length + 1; left > 1; left -= left / 2) {
            for (int n = 0; n < count; ++n) {
                const auto middle = keys::tied(line[(low[n] + (left / 2) - 1) * stride]);
                low[n] += left / 2 * ((middle < sought[n]) | (is_right & (middle == sought[n])));
            }
        }
        for (int n = 0; n < count; ++n) to[n * to_stride] = low[n];
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
