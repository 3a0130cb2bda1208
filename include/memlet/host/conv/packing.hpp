#pragma once

// Copies filters into panels, for `multiply_panel`.

#include <memlet/host/conv/panel.hpp>
#include <memlet/host/conv/problem.hpp>
#include <memlet/host/gemm/engine/copy.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// A panel is cut into chunks of this many channels, which are multiplied one after another.
inline std::int64_t channels_in_a_chunk(const problem& all) {
    const std::int64_t most = std::max<std::int64_t>(max_panel_depth / all.taps(), 1);
    const std::int64_t unit = most >= 16 ? 16 : 1;
    const std::int64_t chunks = pieces_of(all.channels(), all.channels() <= most ? most : most / unit * unit);
    return std::min(all.channels(), rounded_up(pieces_of(all.channels(), chunks), unit));
}

/// Some channels of some filters.
struct chunk {
    std::int64_t first_filter, width, first_channel, channels;
};

/// By tap, then by channel, then by filter.
template <class T> void pack_chunk(const problem& all, const engine::source& w, const chunk& some, T* to) {
    const auto copy_channels = [&](std::int64_t first, std::int64_t count, std::int64_t per_channel,
                                   std::int64_t per_tap, T* target) {
        engine::copy_of<T> copy(true);
        copy.add(some.width, all.w_filter, 1);
        copy.add(count, all.axes[channel_axis].w_tap, per_channel);
        for (const int axis : {column_axis, row_axis, 2})
            copy.add(all.axes[axis].taps, all.axes[axis].w_tap, std::exchange(per_tap, per_tap * all.axes[axis].taps));
        const std::int64_t start =
            (some.first_filter * all.w_filter) + ((some.first_channel + first) * all.axes[0].w_tap);
        copy.run(w.starting_at(start), target);
    };
    constexpr std::int64_t buffered_terms = 144;
    const std::int64_t taps = all.taps();
    if (taps == 1 || taps > buffered_terms / 2 || all.axes[channel_axis].w_tap != taps)
        return copy_channels(0, some.channels, some.width, some.channels * some.width, to);

    // The taps of one channel are too few to transpose, so those of several are taken together, and sorted afterwards.
    alignas(64) T buffer[buffered_terms * panel_size<T>::width];
    for (std::int64_t first = 0; first < some.channels; first += buffered_terms / taps) {
        const std::int64_t count = std::min(buffered_terms / taps, some.channels - first);
        copy_channels(first, count, taps * some.width, some.width, buffer);
        engine::copy_of<T> sort(false);
        sort.add(some.width, 1, 1);
        sort.add(count, some.width, taps * some.width);
        sort.add(taps, some.channels * some.width, some.width);
        sort.run({reinterpret_cast<const std::byte*>(buffer), sizeof(T)}, to + (first * some.width));
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
