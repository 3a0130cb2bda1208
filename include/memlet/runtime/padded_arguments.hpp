#pragma once

// `ml::padded` reads the nearest element before it chooses the padding. An empty array has none, so it gets a row of
// memory to be read instead.

#include <memlet/data/storage.hpp>
#include <memlet/plan/messages.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::runtime {

/// Sets all strides of a padded argument to 0 if it is empty, and returns the bytes that it then needs; else 0.
template <class Argument, class Frame> MEMLET_INLINE std::int64_t bytes_to_stand_in([[maybe_unused]] Frame& frame) {
    if constexpr (Argument::is_padded) {
        auto& bound = frame.arrays[Argument::id];
        if (std::find(bound.extents, bound.extents + Argument::rank, 0) != bound.extents + Argument::rank)
            [[unlikely]] {
            std::fill_n(bound.strides, Argument::rank, 0);
            checked_arithmetic arithmetic;
            std::int64_t bytes = sizeof(typename Argument::type);
            // Plans take the stride of this axis to be 1.
            if constexpr (Argument::unit_axis >= 0)
                bytes = arithmetic.multiply(bytes, std::max<std::int64_t>(bound.extents[Argument::unit_axis], 1));
            if (arithmetic.overflowed) plan::refuse_overflow();
            return bytes;
        }
    }
    return 0;
}

/// Holds that memory on the host, for the length of a call.
template <class Arguments> struct stand_in_rows {
    template <class Frame> MEMLET_INLINE explicit stand_in_rows(Frame& /*frame*/) {}
};

template <class... Arguments>
    requires(Arguments::is_padded || ...)
struct stand_in_rows<plan::types<Arguments...>> {
    template <class Frame> MEMLET_INLINE explicit stand_in_rows(Frame& frame) {
        const std::int64_t needed[] = {bytes_to_stand_in<Arguments>(frame)...};
        const std::int64_t bytes = std::ranges::max(needed);
        if (bytes == 0) [[likely]]
            return;
        memory_ = heap_storage<std::byte>(bytes);
        std::fill_n(memory_.get(), bytes, std::byte{});
        int n = 0;
        ((needed[n++] > 0 ? void(frame.arrays[Arguments::id].data = memory_.get()) : void()), ...);
    }

private:
    heap_storage<std::byte> memory_;
};

} // namespace memlet::detail::runtime
