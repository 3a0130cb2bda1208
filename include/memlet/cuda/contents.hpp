#pragma once

// What a list of resident nodes holds, at any depth.

#include <memlet/cuda/map/nest.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::cuda {

struct contents {
    bool late_arrays = false, shared_work = false;
    std::int64_t instructions = 0; // with all loops unrolled; up to `unknown_points`

    constexpr contents operator+(const contents& other) const {
        return {late_arrays || other.late_arrays, shared_work || other.shared_work,
                std::min<std::int64_t>(instructions + other.instructions, unknown_points)};
    }

    constexpr contents repeated(std::int64_t times) const {
        return {late_arrays, shared_work, std::min<std::int64_t>(instructions * times, unknown_points)};
    }
};

template <class Node> inline constexpr contents contents_of{};
template <class... Nodes>
inline constexpr contents contents_of<plan::types<Nodes...>> = [] {
    contents all;
    for (const contents& each : {contents{}, contents_of<Nodes>...}) all = all + each;
    return all;
}();
template <class Node, bool IsSolo>
inline constexpr contents contents_of<plan::resident<Node, IsSolo>>{
    contents_of<Node>.late_arrays, !IsSolo && contents_of<Node>.shared_work, contents_of<Node>.instructions};
template <class Counts, class Tasklet, class Target, class Write>
inline constexpr contents contents_of<plan::map<Counts, Tasklet, Target, Write>> =
    contents{false, true, Tasklet::size}.repeated(nest<Counts>::template static_points<first_bits(Counts::size)>());
template <class Node, class Allocations>
inline constexpr contents contents_of<plan::late<Node, Allocations>> =
    contents_of<Node> + contents{Allocations::size > 0};
template <class Condition, class Nodes>
inline constexpr contents contents_of<plan::branch<Condition, Nodes>> = contents_of<Nodes>;
template <class Condition, class Nodes>
inline constexpr contents contents_of<plan::repeat<Condition, Nodes>> = contents_of<Nodes>.repeated(unknown_points);
template <int Slot, class Count, class Nodes>
inline constexpr contents contents_of<plan::loop<Slot, Count, Nodes>> =
    contents_of<Nodes>.repeated(nest<plan::types<Count>>::template static_points<1>());
template <int Slot, class Count, class Nodes, class Locals>
inline constexpr contents contents_of<plan::parallel_loop<Slot, Count, Nodes, Locals>> =
    contents_of<Nodes>.repeated(unknown_points);

} // namespace memlet::detail::cuda
