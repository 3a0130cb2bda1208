#pragma once

// A map that reads across the rows which it writes goes in square tiles, and turns those reads in shared memory.

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/nest.hpp>
#include <memlet/cuda/map/row_axes.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

/// The array that an instruction reads, or writes; or `none`.
template <class Instruction> inline constexpr int array_read_by = none;
template <class Memlet> inline constexpr int array_read_by<plan::read<Memlet>> = Memlet::array_type::id;
template <class Instruction> inline constexpr int array_written_by = none;
template <class Memlet, int Operand>
inline constexpr int array_written_by<plan::write<Memlet, Operand>> = Memlet::array_type::id;

template <class Map, class Body = typename Map::body, class = std::make_index_sequence<Body::size>>
class transposing_map;

template <class Map, class... Instructions, std::size_t... Position>
class transposing_map<Map, plan::tasklet<Instructions...>, std::index_sequence<Position...>> {
    static constexpr int side = warp_size;
    /// The spare column puts the elements of a column in different banks.
    static constexpr int pitch = side + 1;

    struct staging {
        int across = none; // the axis of the rows that are read
        int bytes = meeting_bytes;
        int starts[sizeof...(Instructions)] = {}; // in shared memory; 0 for an instruction that is not staged
    };

public:
    static constexpr int along = row_axis_of<typename Map::target>;

private:
    static constexpr staging staged = [] {
        const int row_axes[] = {row_axis_of<Instructions>...};
        const bit_set axes[] = {Instructions::axes...};
        const int sizes[] = {static_cast<int>(sizeof(typename Instructions::type)) * side * pitch...};
        const int sources[] = {array_read_by<Instructions>...}, targets[] = {array_written_by<Instructions>...};
        staging made;
        for (std::size_t n = 0; n < sizeof...(Instructions); ++n) {
            if (row_axes[n] == none || row_axes[n] == along || !has(axes[n], greater(along, 0)) ||
                (made.across != none && row_axes[n] != made.across) || made.bytes + sizes[n] > max_shared_bytes)
                continue;
            if (std::find(targets, targets + n, sources[n]) != targets + n) continue;
            made.across = row_axes[n];
            made.starts[n] = made.bytes;
            made.bytes += sizes[n];
        }
        return made;
    }();
    template <std::size_t At> static constexpr int start_of = staged.starts[At];

public:
    static constexpr int across = staged.across, shared_bytes = staged.bytes;
    static constexpr bool suits = across != none && along != none && Map::is_rectangular && Map::ordered == 0 &&
                                  !requires { typename Map::combiner; };

    /// 0 if most of each tile would be empty.
    template <class Frame> static std::int64_t tiles(const Frame& frame) {
        using loops = nest_of<Map>;
        const std::int64_t rows = loops::template typical_points<bit(across)>(frame);
        const std::int64_t columns = loops::template typical_points<bit(along)>(frame);
        if (rows < side / 4 || columns < side / 4) return 0;
        return parts_of(rows, side) * parts_of(columns, side) * loops::template typical_points < Map::all_axes &
               ~bit(across) & ~bit(along) > (frame);
    }

    template <class Frame> MEMLET_DEVICE static void run(const Frame& frame) {
        auto tile = nest_of<Map>::of(frame);
        if (!tile.template count<Map::all_axes>(frame)) return;
        const nest_of<Map> whole = tile;
        tile.counts[along] = parts_of(whole.counts[along], side);
        tile.counts[across] = parts_of(whole.counts[across], side);
        tile.template for_each<Map::all_axes>(thread::block(), thread::blocks(), [&]() MEMLET_INLINE_LAMBDA {
            for_each_in_tile<across, along>(
                tile, whole, [&](const std::int64_t* point, int row, int column) MEMLET_INLINE_LAMBDA {
                    [[maybe_unused]] const bool done[] = {
                        (stage<Position, Instructions>(frame, point, (column * pitch) + row), true)...};
                });
            for_each_in_tile<along, across>(
                tile, whole, [&](const std::int64_t* point, int row, int column) MEMLET_INLINE_LAMBDA {
                    write_result<Map>(staged_machine<Frame>{{frame, point}, (row * pitch) + column});
                });
        });
    }

private:
    template <std::size_t At, class T> MEMLET_DEVICE static lanes_of<on_device<T>, 1>* cells() {
        return reinterpret_cast<lanes_of<on_device<T>, 1>*>(thread::shared() + start_of<At>);
    }

    template <class Frame> struct staged_machine : machine<Frame, Map::depth> {
        int cell;

        template <std::size_t At, class Leaf> MEMLET_DEVICE auto fetch([[maybe_unused]] Leaf leaf) const {
            if constexpr (start_of<At> != 0)
                return cells<At, typename Leaf::type>()[cell];
            else
                return machine<Frame, Map::depth>::template fetch<At>(leaf);
        }
    };

    template <std::size_t At, class Instruction, class Frame>
    MEMLET_DEVICE static void stage([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* point,
                                    [[maybe_unused]] int cell) {
        if constexpr (start_of<At> != 0)
            cells<At, typename Instruction::type>()[cell] =
                machine<Frame, Map::depth>{frame, point}.template fetch<At>(Instruction{});
    }

    /// The lanes of a warp run along `Columns`. It ends with a barrier.
    template <int Columns, int Rows, class Body>
    MEMLET_DEVICE static void for_each_in_tile(const nest_of<Map>& tile, const nest_of<Map>& whole, const Body& body) {
        nest_of<Map> at = tile;
        const int column = thread::index() % side;
        at.point[Columns] = (tile.point[Columns] * side) + column;
        MEMLET_UNROLLED
        for (int first = 0; first < side; first += block_size / side) {
            const int row = first + (thread::index() / side);
            at.point[Rows] = (tile.point[Rows] * side) + row;
            if (at.point[Columns] < whole.counts[Columns] && at.point[Rows] < whole.counts[Rows])
                body(at.point, row, column);
        }
        thread::sync_block();
    }
};

} // namespace memlet::detail::cuda
