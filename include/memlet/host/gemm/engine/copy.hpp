#pragma once

// Copies of a box between an array of any strides and one of the engine's buffers.

#include <memlet/host/gemm/engine/shape.hpp>
#include <memlet/host/map/transpose.hpp>
#include <memlet/host/simd/simd.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// Makes `run.count` adjacent elements of those at `from`, for each of `lines`. Strides `a` are the source's, and `b`
/// the target's.
using converter = void (*)(const std::byte* from, std::byte* to, const axis& run, const axis& lines, double scale);

/// Where the engine finds the elements of an operand.
struct source {
    const std::byte* data = nullptr;
    std::int64_t size = 0;       // of an element
    converter convert = nullptr; // null if they are taken as they are
    double scale = 1;            // for a converter that multiplies
    bool is_unsigned = false;    // of bytes that are packed in groups

    source starting_at(const std::byte* start) const { return {start, size, convert, scale, is_unsigned}; }
    source starting_at(std::int64_t element) const { return starting_at(data + (element * size)); }
};

/// `Word` is as large as an element. Of its axes' strides, `a` is the source's and `b` the target's.
template <class Word> class box_copy {
public:
    /// The array is the source if the copy `packs`, and else the target.
    explicit box_copy(bool packs) : far_(packs ? &offsets::a : &offsets::b) {}

    void add(std::int64_t count, std::int64_t in_array, std::int64_t in_buffer) {
        // nvcc 13 crashes on this choice inside the braces.
        const offsets strides = far_ == &offsets::a ? offsets{in_array, in_buffer} : offsets{in_buffer, in_array};
        add_axis(axes_, axis{count, strides});
    }

    /// Adds the axes of a box from `first` on, one after another in the buffer. Returns the stride that would be next.
    std::int64_t add(const box_cursor& box, operand array, std::int64_t in_buffer, int first = 0) {
        for (int n = first; n < box.group().size; ++n) {
            add(box.count(n), box.group()[n].strides.*array, in_buffer);
            in_buffer *= box.count(n);
        }
        return in_buffer;
    }

    MEMLET_NOINLINE void run(const source& from, void* target) {
        Word* const to = static_cast<Word*>(target);
        const axis run = take(&offsets::b);
        const bool transposes = sizeof(Word) <= 8 && run.strides.a != 1 && run.count > 1;
        const axis across = transposes ? take(&offsets::a) : axis{};
        // The array is gone through in the order of its memory.
        sort_axes(axes_, far_);
        if (axes_.size == 0) axes_.push({});
        const axis lines = axes_[0];
        const auto count_of_axis = [this](int n) { return axes_[n].count; };
        for_each_offset(axes_, 1, count_of_axis, [&](offsets at) {
            const std::byte* const start = from.data + (at.a * from.size);
            if (from.convert != nullptr && across.count == 1)
                return from.convert(start, reinterpret_cast<std::byte*>(to + at.b), run, lines, from.scale);
            if (from.convert == nullptr && run.strides.a == 1)
                return copy_runs(reinterpret_cast<const Word*>(start), to + at.b, run.count, lines);
            for (std::int64_t line = 0; line < lines.count; ++line, at.add(lines.strides, 1)) {
                if (from.convert != nullptr)
                    convert_across(from.starting_at(at.a), to + at.b, run, across);
                else
                    copy_across(reinterpret_cast<const Word*>(from.starting_at(at.a).data), to + at.b, run, across);
            }
        });
    }

private:
    /// Removes an axis along which one side is contiguous, or makes up one of a single point.
    axis take(operand side) {
        for (axis& along : axes_)
            if (along.strides.*side == 1) return std::exchange(along, axes_[--axes_.size]);
        return {1, {1, 1}};
    }

    static void copy_runs(const Word* from, Word* to, std::int64_t count, const axis& lines) {
        constexpr int unit = std::max(vector_bytes, 16);
        constexpr std::int64_t lines_ahead = 8;
        const std::int64_t bytes = count * std::int64_t{sizeof(Word)};
        const std::int64_t from_stride = lines.strides.a;
        const std::int64_t to_stride = lines.strides.b;
        for (std::int64_t left = lines.count; left > 0; --left, from += from_stride, to += to_stride) {
            if (bytes < unit) {
                MEMLET_ROLLED
                for (std::int64_t n = 0; n < count; ++n) std::memcpy(to + n, from + n, sizeof(Word));
                continue;
            }
            const auto* const next =
                reinterpret_cast<const char*>(from + (left > lines_ahead ? lines_ahead * from_stride : 0));
            for (std::int64_t done = 0; done < bytes; done += unit) {
                const std::int64_t at = std::min(done, bytes - unit);
                __builtin_prefetch(next + at, 0, 2);
                std::memcpy(reinterpret_cast<char*>(to) + at, reinterpret_cast<const char*>(from) + at, unit);
            }
        }
    }

    static void copy_across(const Word* from, Word* to, const axis& run, const axis& across) {
        if constexpr (sizeof(Word) <= 8)
            if (across.count > 1)
                return transposer<Word>::copy(from, run.strides.a, to, across.strides.b, across.count, run.count);
        for (std::int64_t n = 0; n < run.count; ++n) std::memcpy(to + n, from + (n * run.strides.a), sizeof(Word));
    }

    /// Converts along the source's rows, a block at a time, and then transposes that.
    static void convert_across(const source& from, Word* to, const axis& run, const axis& across) {
        constexpr std::int64_t rows = 16;
        constexpr std::int64_t columns = 1024 / sizeof(Word);
        alignas(64) Word block[rows * columns];
        for (std::int64_t row = 0; row < run.count; row += rows) {
            for (std::int64_t column = 0; column < across.count; column += columns) {
                const axis along{std::min(columns, across.count - column), across.strides};
                const axis down{std::min(rows, run.count - row), {run.strides.a, columns}};
                from.convert(from.starting_at((row * run.strides.a) + column).data, reinterpret_cast<std::byte*>(block),
                             along, down, from.scale);
                copy_across(block, to + row + (column * across.strides.b), {down.count, {columns, 1}}, along);
            }
        }
    }

    operand far_;
    axes axes_;
};

struct double_word {
    std::int64_t halves[2];
};

template <class T> using copy_of = box_copy<std::conditional_t<(sizeof(T) > 8), double_word, simd::signed_like<T>>>;

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
