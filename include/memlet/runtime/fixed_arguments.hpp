#pragma once

// Holds the runs of a prepared kernel to the promise of `ml::fixed`, as far as that can be seen without reading data.

#include <memlet/plan/messages.hpp>
#include <memlet/runtime/aliasing.hpp>

namespace memlet::detail::runtime {

/// `Graph::value` is the frozen graph, and `Arguments` those of its plan.
template <class Graph, class Arguments> class fixed_arguments;

template <class Graph, class... Arguments> class fixed_arguments<Graph, plan::types<Arguments...>> {
    template <class Argument> static constexpr bool is_fixed = Graph::value.arrays[Argument::id].is_fixed;

public:
    /// Throws if the run would write to one.
    template <class Frame> static void refuse_writes([[maybe_unused]] const Frame& frame) {
        [[maybe_unused]] const bool done[] = {true, (refuse_writes_by<Arguments>(frame), true)...};
    }

    /// Whether one has other elements than when this was last asked.
    template <class Frame> bool have_moved([[maybe_unused]] const Frame& frame) {
        bool moved = false;
        [[maybe_unused]] footprint* next = seen_;
        [[maybe_unused]] const bool done[] = {true, (moved = has_moved<Arguments>(frame, next) || moved)...};
        return moved;
    }

private:
    template <class Written, class Frame> static void refuse_writes_by([[maybe_unused]] const Frame& frame) {
        if constexpr (Written::written) {
            [[maybe_unused]] const bool done[] = {
                (is_fixed<Arguments> && ranges_meet<Written, Arguments>(frame) &&
                 refuse_overlap(footprint_of<Written>(frame), Written::label, footprint_of<Arguments>(frame),
                                Arguments::label, frame.names))...};
        }
    }

    MEMLET_COLD static bool refuse_overlap(const footprint& written, plan::axis_label writer, const footprint& fixed,
                                           plan::axis_label promised, const naming* names) {
        const overlap found = overlap_between(written, fixed);
        if (found == overlap::none) return false;
        throw error(plan::name_of_array(writer, names)
                    << " is written, but "
                    << (found == overlap::some ? "" : "has strides too tangled to rule out that it ") << "overlaps "
                    << plan::name_of_array(promised, names) << ", which is fixed");
    }

    template <class Argument, class Frame>
    static bool has_moved([[maybe_unused]] const Frame& frame, [[maybe_unused]] footprint*& next) {
        if constexpr (is_fixed<Argument>) {
            footprint& seen = *next++;
            const auto& bound = frame.arrays[Argument::id];
            bool is_same = seen.data == bound.data;
            for (int axis = 0; axis < Argument::rank; ++axis)
                is_same =
                    is_same && seen.extents[axis] == bound.extents[axis] && seen.strides[axis] == bound.strides[axis];
            if (!is_same) seen = footprint_of<Argument>(frame);
            return !is_same;
        } else {
            return false;
        }
    }

    footprint seen_[(1 + ... + int{is_fixed<Arguments>})] = {};
};

} // namespace memlet::detail::runtime
