#pragma once

// A parallel loop on a device. Each iteration gets a thread, a thread group or all the threads, and locals of its own.

#include <memlet/cuda/map/thread_locals.hpp>
#include <memlet/cuda/resident.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

/// The locals that need memory, for `copies` thread groups. Those of single threads are interleaved where they can be.
template <class Locals, bool IsByThreads> struct private_copies;

template <class... Locals, bool IsByThreads> struct private_copies<plan::types<Locals...>, IsByThreads> {
    /// Of one copy.
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t bytes([[maybe_unused]] const Frame& frame) {
        std::int64_t sum = 0;
        [[maybe_unused]] const bool done[] = {true, (sum += bytes_of<Locals>(frame), true)...};
        return sum;
    }

    template <class Frame>
    MEMLET_DEVICE static void place([[maybe_unused]] Frame& frame, [[maybe_unused]] std::byte* memory,
                                    [[maybe_unused]] int copy, [[maybe_unused]] int copies) {
        [[maybe_unused]] const bool done[] = {true, (place_one(Locals{}, frame, memory, copy, copies), true)...};
    }

private:
    template <class Local, class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t bytes_of(const Frame& frame) {
        std::int64_t size = IsByThreads && thread_local_array<Local>::suits ? 0 : sizeof(typename Local::type);
        MEMLET_UNROLLED
        for (int axis = 0; axis < Local::rank; ++axis) size *= frame.arrays[Local::id].extents[axis];
        return parts_of(size, max_element_bytes) * max_element_bytes;
    }

    template <class Array, class Extents, int Slot, class Frame>
    MEMLET_DEVICE static void place_one(plan::allocation<Array, Extents, Slot> local, Frame& frame, std::byte*& memory,
                                        int copy, int copies) {
        constexpr bool interleaves = IsByThreads && Array::rank > 0 &&
                                     nest<Extents>::template static_points<bit(greater(Array::unit_axis, 0))>() == 1;
        auto& bound = frame.arrays[Array::id];
        const std::int64_t size = bytes_of<decltype(local)>(frame);
        bound.data = memory + (copy * (interleaves ? int{sizeof(typename Array::type)} : size));
        MEMLET_UNROLLED
        for (int axis = 0; axis < Array::rank; ++axis) bound.strides[axis] *= interleaves ? copies : 1;
        memory += copies * size;
    }
};

template <class Frame> struct frame_of_a_thread : Frame {
    static constexpr bool has_own_locals = true;
};

/// Whether a count is the same in all iterations of the loops around it.
template <class Count> inline constexpr bool is_known_at_the_call = false;
template <int Slot> inline constexpr bool is_known_at_the_call<plan::symbol<Slot>> = true;
template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol, class... Defined>
inline constexpr bool
    is_known_at_the_call<plan::iterations<plan::affine<Constant, plan::term<Coefficient, Symbol>...>, Defined...>> =
        (is_known_at_the_call<Symbol> && ...);

/// Parallel loops that hold nothing but each other are one, if their iterations make a box.
template <class Slots, class Counts, class Nodes, class Locals> struct parallel_nest;

template <int... Slots, class... Counts, class Nodes, class Locals>
struct parallel_nest<std::integer_sequence<int, Slots...>, plan::types<Counts...>, Nodes, Locals> {
    using loops = nest<plan::types<Counts...>>;
    static constexpr bit_set axes = first_bits(sizeof...(Counts));
    static constexpr bool is_by_threads = !contents_of<Nodes>.shared_work && !contents_of<Nodes>.late_arrays;
    using locals = private_copies<Locals, is_by_threads>;
    using nodes = Nodes;

    /// Runs every `step`th iteration from the `first`. The frame has this thread group's locals.
    template <class Frame> MEMLET_DEVICE static void run(Frame& frame, team thread_group, int first, int step) {
        if constexpr (is_by_threads) {
            frame_of_a_thread<Frame> own{frame};
            with_thread_locals(Locals{}, own, [&]() MEMLET_INLINE_LAMBDA { run_iterations(own, {}, first, step); });
        } else {
            run_iterations(frame, thread_group, first, step);
        }
    }

private:
    template <class Frame> MEMLET_DEVICE static void run_iterations(Frame& frame, team threads, int first, int step) {
        auto at = loops::of(frame);
        if (!at.template count<axes>(frame)) return;
        const auto by = at.template distance_of<axes>(static_cast<unsigned>(step));
        std::int64_t made = 0;
        MEMLET_ROLLED_ON_DEVICE
        for (bool is_inside = at.template start_at<axes>(first); is_inside; is_inside = at.template advance<axes>(by)) {
            int axis = 0;
            ((frame.counters[Slots] = at.point[axis++]), ...);
            if (!run_resident<is_by_threads>(Nodes{}, frame, threads)) return;
            if (!loops::is_box && gives_up(frame, threads, made++)) return;
        }
    }
};

template <int... Slots, class... Counts, int Slot, class Count, class Nodes, class Inner, class Locals>
    requires is_known_at_the_call<Count>
struct parallel_nest<std::integer_sequence<int, Slots...>, plan::types<Counts...>,
                     plan::types<plan::resident<plan::parallel_loop<Slot, Count, Nodes, Inner>, false>>, Locals>
    : parallel_nest<std::integer_sequence<int, Slots..., Slot>, plan::types<Counts..., Count>, Nodes, Locals> {};

/// The inner loop has a barrier of its own between its iterations, if they need one.
template <int... Slots, class... Counts, class Count, class... Parts, int Slot, class Locals>
    requires is_known_at_the_call<Count>
struct parallel_nest<std::integer_sequence<int, Slots...>, plan::types<Counts...>,
                     plan::types<plan::resident<plan::barrier, false>,
                                 plan::resident<plan::parallel_loop<Slot, Count, Parts...>, false>>,
                     Locals>
    : parallel_nest<std::integer_sequence<int, Slots...>, plan::types<Counts...>,
                    plan::types<plan::resident<plan::parallel_loop<Slot, Count, Parts...>, false>>, Locals> {};

template <class Loop> struct nest_from;
template <int Slot, class Count, class Nodes, class Locals>
struct nest_from<plan::parallel_loop<Slot, Count, Nodes, Locals>>
    : parallel_nest<std::integer_sequence<int, Slot>, plan::types<Count>, Nodes, Locals> {};

/// Inside a persistent kernel.
template <int Slot, class Count, class Nodes, class Locals, bool IsAlone>
struct resident_runner<plan::parallel_loop<Slot, Count, Nodes, Locals>, IsAlone> {
    using all = nest_from<plan::parallel_loop<Slot, Count, Nodes, Locals>>;

    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        const std::int64_t bytes = all::locals::bytes(frame);
        const int size = thread_group_size(all::loops::template typical_points<all::axes>(frame), threads.size);
        int thread_groups = threads.size / size;
        if (bytes > 0)
            thread_groups = static_cast<int>(lesser<std::int64_t>(thread_groups, frame.scratch_bytes / bytes));
        Frame own = frame;
        const bool is_shared_out = thread_groups > 1;
        const int first = is_shared_out || all::is_by_threads ? threads.member / size : 0;
        if (is_shared_out) {
            if (bytes > 0 && frame.scratch_is_busy) threads.sync();
            all::locals::place(own, frame.scratch, first, thread_groups);
            own.scratch_bytes = 0;
        }
        if (first < greater(thread_groups, 1))
            all::run(own, is_shared_out ? threads.thread_group(size) : threads, first, greater(thread_groups, 1));
        frame.scratch_is_busy = true;
        return true;
    }

private:
    MEMLET_DEVICE static int thread_group_size(std::int64_t iterations, int threads) {
        if (contents_of<Nodes>.late_arrays) return threads;
        if (all::is_by_threads || iterations >= threads) return 1;
        if (iterations >= threads / warp_size) return lesser(threads, int{warp_size});
        return iterations >= threads / (4 * block_size) ? lesser(threads, int{block_size}) : threads;
    }
};

} // namespace memlet::detail::cuda
