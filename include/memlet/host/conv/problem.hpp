#pragma once

// Blocks of the results of a convolution.

#include <memlet/host/gemm/engine/copy.hpp>
#include <memlet/host/gemm/engine/shape.hpp>
#include <memlet/runtime/convolution.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

using engine::pieces_of;
using engine::rounded_up;

using namespace runtime::conv;

struct block {
    std::int64_t begin[axis_count], count[axis_count];
    std::int64_t first_filter, filters; // in each of its groups; all of them if it has several

    std::int64_t pixels() const { return count[1] * count[2] * count[3] * count[4]; }
};

/// Results in memory. The first axis is that of all filters.
template <class T> struct results {
    T* data = nullptr;
    std::int64_t strides[axis_count]{};
};

/// Lists the sum of position times stride at each point of the axes after the first, the last fastest.
inline void list_points(const std::int64_t* counts, const std::int64_t* strides, std::int64_t* offsets) {
    for (std::int64_t image = 0; image < counts[1]; ++image)
        for (std::int64_t plane = 0; plane < counts[2]; ++plane)
            for (std::int64_t row = 0; row < counts[3]; ++row) {
                const std::int64_t start = (image * strides[1]) + (plane * strides[2]) + (row * strides[3]);
                MEMLET_ROLLED
                for (std::int64_t column = 0; column < counts[4]; ++column) *offsets++ = start + (column * strides[4]);
            }
}

/// Hands out parts of a buffer, in whole cache lines; or, with no buffer, only measures them.
struct arena {
    std::byte* memory = nullptr;
    std::int64_t bytes = 0;

    template <class T> T* take(std::int64_t count) {
        T* const start = memory == nullptr ? nullptr : reinterpret_cast<T*>(memory + bytes);
        bytes += rounded_up(count * std::int64_t{sizeof(T)}, 64);
        return start;
    }
};

/// The offset of each pixel of a block. Most blocks find it made by the one before.
class pixel_list {
public:
    /// Kernels may read this many more, which repeat the last.
    static constexpr std::int64_t slack = 8;

    pixel_list(std::int64_t most, arena& memory) : offsets_(memory.take<std::int64_t>(most + slack)) {}

    const std::int64_t* of(const block& part, const std::int64_t* strides) {
        if (std::equal(part.count + 1, part.count + axis_count, counts_) &&
            std::equal(strides + 1, strides + axis_count, strides_))
            return offsets_;
        std::copy(part.count + 1, part.count + axis_count, counts_);
        std::copy(strides + 1, strides + axis_count, strides_);
        list_points(part.count, strides, offsets_);
        std::fill_n(offsets_ + part.pixels(), slack, offsets_[part.pixels() - 1]);
        return offsets_;
    }

private:
    std::int64_t* offsets_;
    std::int64_t counts_[axis_count - 1]{}, strides_[axis_count - 1]{};
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
