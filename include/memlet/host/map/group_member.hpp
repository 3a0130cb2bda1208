#pragma once

// One map of a group, on one tile.

#include <memlet/host/map/node.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Strips narrower than this defeat the hardware's prefetching.
inline constexpr std::int64_t narrowest_strip = 512;

template <class Member> struct group_member;

template <class... Parts, int... TiledAxes, int... First, int... Last>
struct group_member<plan::member<plan::map<Parts...>, plan::along<TiledAxes, First, Last>...>> {
    using Map = plan::map<Parts...>;
    using runner = node_runner<Map>;
    using target = typename Map::target::array_type;
    template <class Array> static constexpr bool reads = reads_array<Array>(typename Map::body{});
    static constexpr int tiled[sizeof...(TiledAxes)] = {TiledAxes...};
    static constexpr int first[sizeof...(TiledAxes)] = {First...};
    static constexpr int last[sizeof...(TiledAxes)] = {Last...};
    static constexpr bit_set own_axes = Map::all_axes & ~(bit(TiledAxes) | ...);

    /// Whether tiles cut an axis that it reduces. Each thread then has totals of its own.
    static constexpr bool is_privatised = (Map::reduced & ~own_axes) != 0;
    /// Whether those totals are rows, which each tile has to go through.
    static constexpr bool has_total_rows = is_privatised && Map::reduced != Map::all_axes;

    static constexpr bool may_stream = can_stream<Map>();

    /// The memory that each thread keeps for it from tile to tile.
    template <class Frame>
    static std::int64_t own_bytes([[maybe_unused]] const Frame& frame, const std::int64_t* /*sizes*/) {
        if constexpr (is_privatised)
            return ((totals_in(frame) * std::int64_t{sizeof(typename terms_of<Map>::wide)} / runtime::cache_line) + 1) *
                   runtime::cache_line;
        else
            return 0;
    }

    template <class Frame>
    static void start([[maybe_unused]] const Frame& frame, const std::int64_t* /*sizes*/,
                      [[maybe_unused]] std::byte* totals) {
        if constexpr (is_privatised) {
            using wide = typename terms_of<Map>::wide;
            constexpr auto identity = ops::identity_of<wide>(ops::code<typename Map::combiner>);
            for (std::int64_t n = totals_in(frame); n-- > 0;)
                plan::store_element(reinterpret_cast<wide*>(totals) + n, identity);
        }
    }

    /// Each thread's totals lie `spacing` bytes after the last one's.
    template <class Frame>
    static void combine_totals([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::byte* totals,
                               [[maybe_unused]] int parts, [[maybe_unused]] std::int64_t spacing) {
        if constexpr (is_privatised) {
            using wide = typename terms_of<Map>::wide;
            if (Map::accumulates && points_on(whole_box<Map>(frame), Map::reduced) == 0) return;
            combine_partials<Map>(frame, whole_box<Map>(frame), reinterpret_cast<const wide*>(totals), parts,
                                  spacing / std::int64_t{sizeof(wide)});
        }
    }

    // What it asks of tiles along an axis of the group.

    static constexpr bool is_row_axis(int axis) { return tiled[axis] == Map::depth - 1; }
    static constexpr std::int64_t granule(int axis) {
        if (is_row_axis(axis) && own_axes != 0) return narrowest_strip;
        return has_total_rows || (reduces_in_blocks<Map> && tiled[axis] == Map::depth - 2) ? rows_in_a_block : 1;
    }
    static constexpr std::int64_t halo(int axis) { return last[axis] - first[axis]; }

    template <class Frame> static constexpr bool is_better_whole(const Frame& /*frame*/) { return false; }

    template <class Frame> static constexpr std::int64_t least_size(const Frame& /*frame*/, int axis) {
        constexpr int source_axis = transposition<Map>::source_axis;
        const std::int64_t bytes = tiled[axis] == source_axis ? staged_source_run
                                   : is_row_axis(axis)        ? transposed_target_run
                                                              : 0;
        return source_axis == none ? 0 : bytes / std::int64_t{sizeof(typename Map::body::result)};
    }

    /// The bytes that it streams through for one point of the group.
    template <class Frame> MEMLET_INLINE static double bytes_per_point(const Frame& frame) {
        return points_on(whole_box<Map>(frame), own_axes) * streamed_bytes(typename Map::body{});
    }

    template <class Frame> MEMLET_INLINE static double work_per_point(const Frame& frame) {
        return points_on(whole_box<Map>(frame), own_axes) * runner::point_cost;
    }

    /// The axis along which one tile follows another, strips of rows aside.
    static constexpr int advancing_axis = std::max({(TiledAxes == Map::depth - 1 ? none : TiledAxes)...});

    template <class Array>
    static constexpr bool reads_rows_of = []<class... Instructions>(plan::tasklet<Instructions...>) {
        return std::max({(streams_from_memory<Map>(Instructions{}) && array_read_by<Instructions> == Array::id)...});
    }(typename Map::body{});

    /// Whether it reads from a full-size array that `Earlier` has brought into the cache before it. Memory would then
    /// stand idle, so it fetches the next tile's input. Of reductions, only products with a vector last long enough.
    template <class Earlier> static constexpr bool looks_ahead_after() {
        return (Map::reduced == 0 || has_total_rows || reduces_in_blocks<Map>) && advancing_axis != none &&
               rereads<Earlier>(typename Map::body{});
    }

    template <bool LooksAhead, class Frame>
    MEMLET_INLINE static void run_tile(const Frame& frame, const box<sizeof...(TiledAxes)>& tile, bool is_unread,
                                       [[maybe_unused]] std::byte* totals) {
        box<Map::depth> part = whole_box<Map>(frame);
        [[maybe_unused]] const bool streams = is_unread && runner::is_huge(part);
        int axis = 0;
        ((part.begin[TiledAxes] = tile.begin[axis] + First,
          part.end[TiledAxes] = std::min(part.end[TiledAxes], tile.end[axis] + Last), ++axis),
         ...);
        if (((part.count(TiledAxes) <= 0) || ...)) return;
        using variant = std::conditional_t<LooksAhead, looking_ahead<Map, advancing_axis>, Map>;
        if constexpr (is_privatised)
            add_to_totals<variant>(frame, part, totals);
        else
            runner::template run_part<variant>(frame, part, nullptr, streams);
    }

private:
    template <class Frame> static std::int64_t totals_in(const Frame& frame) {
        return static_cast<std::int64_t>(points_on(whole_box<Map>(frame), Map::all_axes & ~Map::reduced));
    }

    template <class Variant, class Frame>
    MEMLET_NOINLINE static void add_to_totals(const Frame& frame, const box<Map::depth>& part, std::byte* totals) {
        auto* const held = reinterpret_cast<typename terms_of<Map>::wide*>(totals);
        if constexpr (may_have_short_rows<Map>())
            if (short_rows<Map>::suit(part, true))
                return short_rows<Map>::reduce_box(frame, part, destination<Map, true>{held});
        Frame copy = frame;
        const auto& own = settled_for<Map>(copy);
        reduce_box(own, with_merged_axes<Map>(own, part), destination<Variant, true>{held});
    }
    template <class Earlier, class Instruction> static constexpr bool rereads(Instruction /*instruction*/) {
        return false;
    }
    template <class Earlier, class Memlet> static constexpr bool rereads(plan::read<Memlet> instruction) {
        return streams_from_memory<Map>(instruction) && Earlier::template reads_rows_of<typename Memlet::array_type>;
    }
    template <class Earlier, class... Instructions> static constexpr bool rereads(plan::tasklet<Instructions...>) {
        return std::max({rereads<Earlier>(Instructions{})...});
    }

    template <class... Instructions> static constexpr double streamed_bytes(plan::tasklet<Instructions...>) {
        double bytes = Map::reduced == 0 ? sizeof(typename Map::body::result) : 0;
        for (const int size : {(Instructions::operands.size == 0 && Instructions::axes == Map::all_axes
                                    ? int{sizeof(typename Instructions::type)}
                                    : 0)...})
            bytes += size;
        return bytes;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
