#pragma once

// Maps with a plain write, on one thread.

#include <memlet/host/loops.hpp>
#include <memlet/host/row.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map, class Frame> MEMLET_INLINE void write_box(const Frame& frame, const box<Map::depth>& part) {
    constexpr int inner = Map::depth - 1;
    std::int64_t point[Map::depth + 1] = {};
    if constexpr (inner < 0 || has(Map::ordered, inner < 0 ? 0 : inner)) {
        for_each_point<Map, 0, Map::depth>(frame, part, point,
                                           [&]() MEMLET_INLINE_LAMBDA { plan::run_point<Map>(frame, point); });
    } else {
        for_each_point<Map, 0, inner>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length <= 0) return;
            row<Map, Frame> values(frame, point);
            const cursor<typename Map::target, inner, lanes_of<Map>> target(frame, point);
            for_each_vector<lanes_of<Map>>(
                0, length, [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
                    target.template store<full>(frame, point, along, count, values.template result<full>(along, count));
                });
        });
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
