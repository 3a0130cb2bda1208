#pragma once

// Describes one map of a group.

#include <memlet/host/map/group_code.hpp>
#include <memlet/host/map/node.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Member> struct group_member;

template <class... Parts, int... TiledAxes, int... First, int... Last>
struct group_member<plan::member<plan::map<Parts...>, plan::along<TiledAxes, First, Last>...>> {
    using Map = plan::map<Parts...>;
    using target = typename Map::target::array_type;
    template <class Array> static constexpr bool reads = reads_array<Array>(typename Map::body{});

    template <int Array>
    static constexpr bool writes = []<class... Instructions>(plan::tasklet<Instructions...>) {
        return std::max({target::id == Array, (array_written_by<Instructions> == Array)...});
    }(typename Map::body{});

    template <class Array>
    static constexpr bool reads_rows_of = []<class... Instructions>(plan::tasklet<Instructions...>) {
        return std::max({(streams_from_memory<Map>(Instructions{}) && array_read_by<Instructions> == Array::id)...});
    }(typename Map::body{});

    /// `Leader` is the first member of the group.
    template <class Frame, class Leader> static constexpr member_code code(bool is_read) {
        constexpr bool looks_ahead = !std::is_same_v<Leader, group_member> && looks_ahead_after<Leader>();
        using variant = std::conditional_t<looks_ahead, looking_ahead<Map, advancing_axis>, Map>;
        member_code own{axes,
                        Map::depth,
                        own_axes,
                        point_cost<Map>,
                        {{own_axes, streamed_bytes(typename Map::body{})}},
                        read_counts<typename Map::counts, Frame>,
                        run_part<variant, Frame, is_privatised>,
                        &code_of<variant, Frame>,
                        is_privatised,
                        has_total_rows,
                        is_read,
                        looks_ahead};
        if constexpr (is_privatised)
            own.own_bytes = bytes_of_totals<Frame>, own.start = clear_totals<Frame>, own.finish = combine_totals<Frame>;
        return own;
    }

private:
    static constexpr bit_set own_axes = Map::all_axes & ~(bit(TiledAxes) | ...);
    static constexpr bool is_privatised = (Map::reduced & ~own_axes) != 0;
    static constexpr bool has_total_rows = is_privatised && Map::reduced != Map::all_axes;

    static constexpr auto along = [](int axis, int first, int last) {
        constexpr int source_axis = transposition<Map>::source_axis;
        const bool is_row = axis == Map::depth - 1;
        const bool is_blocked = has_total_rows || (reduces_in_blocks<Map> && axis == Map::depth - 2);
        const std::int64_t granule = is_row && own_axes != 0 ? narrowest_strip : is_blocked ? rows_in_a_block : 1;
        const std::int64_t bytes = axis == source_axis ? staged_source_run : is_row ? transposed_target_run : 0;
        const std::int64_t least = source_axis == none ? 0 : bytes / std::int64_t{sizeof(typename Map::body::result)};
        return member_axis{axis, first, last, is_row, granule, least, least};
    };
    static constexpr member_axis axes[sizeof...(TiledAxes)] = {along(TiledAxes, First, Last)...};

    template <class Frame> static std::int64_t totals_in(const void* frame) {
        const box<Map::depth> all = whole_box(typename Map::counts{}, *static_cast<const Frame*>(frame));
        return static_cast<std::int64_t>(points_on(all, Map::all_axes & ~Map::reduced));
    }

    template <class Frame> static std::int64_t bytes_of_totals(const void* frame, tile_shape /*tile*/) {
        const std::int64_t bytes = totals_in<Frame>(frame) * std::int64_t{sizeof(typename terms_of<Map>::wide)};
        return ((bytes / runtime::cache_line) + 1) * runtime::cache_line;
    }

    template <class Frame> static void clear_totals(const void* frame, tile_shape /*tile*/, std::byte* totals) {
        using wide = typename terms_of<Map>::wide;
        constexpr auto identity = ops::identity_of<wide>(ops::code<typename Map::combiner>);
        for (std::int64_t n = totals_in<Frame>(frame); n-- > 0;)
            plan::store_element(reinterpret_cast<wide*>(totals) + n, identity);
    }

    /// Each thread's totals lie `spacing` bytes after the last one's.
    template <class Frame>
    static void combine_totals(const void* frame, const std::byte* totals, int parts, std::int64_t spacing) {
        using wide = typename terms_of<Map>::wide;
        combine_results<Map, Frame, wide>(frame, totals, parts, spacing / std::int64_t{sizeof(wide)});
    }

    /// The axis along which one tile follows another, strips of rows aside.
    static constexpr int advancing_axis = std::max({(TiledAxes == Map::depth - 1 ? none : TiledAxes)...});

    /// Whether it reads from a full-size array that `Earlier` has brought into the cache before it. Memory would then
    /// stand idle, so it fetches the next tile's input. Of reductions, only products with a vector last long enough.
    template <class Earlier> static constexpr bool looks_ahead_after() {
        return (Map::reduced == 0 || has_total_rows || (reduces_in_blocks<Map> && !writes_in_tasklet<Map>)) &&
               advancing_axis != none && rereads<Earlier>(typename Map::body{});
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
