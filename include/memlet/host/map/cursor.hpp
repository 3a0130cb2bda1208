#pragma once

// A memlet along a row, a vector at a time.

#include <memlet/host/isa.hpp>
#include <memlet/host/map/blocks.hpp>
#include <memlet/host/map/gather.hpp>
#include <memlet/host/map/lookup.hpp>
#include <memlet/host/map/runs.hpp>
#include <memlet/host/map/upsampled.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Like `simd::generate`, but with a loop, for the few vectors at the edges of a row. Lanes from `count` on repeat the
/// first.
template <class T, int Lanes, class Element>
MEMLET_INLINE simd::pack<T, Lanes> generate_in_loop(int count, const Element& element_at) {
    T elements[Lanes];
    MEMLET_ROLLED for (int lane = 0; lane < Lanes; ++lane)
        plan::store_element(elements + lane, element_at(lane < count ? lane : 0));
    return simd::load<Lanes>(elements);
}

/// Where a memlet is at the start of a row, and how it moves along it. `Full` says that `count` is all the lanes.
/// Those past the end repeat the first point, and so raise no floating-point exception of their own. Quiet NaNs are
/// cheaper, where they will do. `Channels` is a likely stride, or 0.
template <class Memlet, int Axis, int Lanes, int Channels = 0> class cursor {
    using T = typename Memlet::type;
    using values = simd::pack<T, Lanes>;
    static constexpr bool is_irregular = has(Memlet::nonlinear, Axis);
    static constexpr std::int64_t step = run_of<Axis, Memlet>::step;

public:
    static constexpr bool has_run = is_irregular && Lanes > 1 && step != 0;
    cursor() = default;

    template <class Frame> MEMLET_INLINE cursor(const Frame& frame, std::int64_t* start) { aim(frame, start); }

    template <class Frame>
    MEMLET_INLINE void aim([[maybe_unused]] const Frame& frame, [[maybe_unused]] std::int64_t* start) {
        if constexpr (!is_irregular) first_ = Memlet::address(frame, start);
        if constexpr (!Memlet::is_contiguous(Axis) && !is_irregular) stride_ = Memlet::stride(frame, start, Axis);
    }

    /// Of a memlet that is regular.
    MEMLET_INLINE T* first() const { return first_; }
    MEMLET_INLINE std::int64_t stride() const { return stride_; }

    /// Looks for the run of an irregular memlet around the middle of the row.
    template <class Frame>
    MEMLET_INLINE bool find_run([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                                [[maybe_unused]] std::int64_t length) {
        if constexpr (has_run) {
            const std::int64_t middle = length / 2;
            stretch run{-middle, length - middle};
            const std::int64_t offset = run_of<Axis, Memlet>::extend(frame, moving_point<Axis>(start, middle).at, run);
            origin_ = reinterpret_cast<std::uintptr_t>(frame.arrays[Memlet::array_type::id].data) +
                      (static_cast<std::uintptr_t>(wrapping_add(offset, -middle * step)) * sizeof(T));
            run_begin_ = middle + run.begin, run_end_ = middle + run.end;
        }
        return has_run;
    }

    template <bool IsPrefetched, class Frame>
    MEMLET_INLINE bool look_ahead([[maybe_unused]] const Frame& frame, [[maybe_unused]] std::int64_t* start,
                                  [[maybe_unused]] int axis, [[maybe_unused]] std::int64_t steps) {
        if constexpr (IsPrefetched)
            origin_ =
                reinterpret_cast<std::uintptr_t>(first_) +
                (static_cast<std::uintptr_t>(wrapping_multiply(Memlet::stride(frame, start, axis), steps)) * sizeof(T));
        return IsPrefetched;
    }

    MEMLET_INLINE void prefetch(std::int64_t along) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(origin_ + (static_cast<std::uintptr_t>(along) * sizeof(T))), 0,
                           2);
    }

    /// Rows shorter than a vector have only masked loads, from which a processor may not learn to fetch ahead.
    MEMLET_INLINE void fetch_next_rows() const {
        constexpr std::uintptr_t bytes_ahead = 1024;
        if constexpr (!is_irregular && !Memlet::array_type::is_tile && Memlet::axes != bit(Axis))
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(first_) + bytes_ahead));
    }

    /// Narrows a stretch of the row to the part that is in the run.
    MEMLET_INLINE void narrow_to_run(std::int64_t& begin, std::int64_t& end) const {
        begin = std::max(begin, run_begin_);
        end = std::min(end, run_end_);
    }

    template <bool Full, bool InRun = false, bool EndsInNans = false, class Frame>
    MEMLET_INLINE values load([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                              std::int64_t along, int count) const {
        if constexpr (has_run) {
            if (Full && (InRun || (along >= run_begin_ && along + Lanes <= run_end_))) [[likely]]
                return simd::load_every<step, Lanes>(in_run(along));
            using period = typename period_of<Axis, Memlet>::type;
            if constexpr (Full && step == 1 && !std::is_void_v<period>) {
                const std::int64_t length = period::at(frame, start),
                                   same = along < run_begin_ ? along + length : along - length;
                if (same >= run_begin_ && same + Lanes <= run_end_) return simd::load<Lanes>(in_run(same));
            }
            return load_at_edge(frame, start, along, count);
        } else if constexpr (is_irregular && in_blocks<Axis, Lanes, Memlet>::exists) {
            using blocks = in_blocks<Axis, Lanes, Memlet>;
            const moving_point<Axis> here(start, along);
            if (Full && blocks::is_in_one_block(frame, here.at)) [[likely]] {
                const T* const from = Memlet::address(frame, here.at);
                return blocks::moving == 0 ? simd::broadcast<Lanes>(plan::load_element<T>(from))
                                           : simd::load<Lanes>(from);
            }
            return generate_in_loop<T, Lanes>(
                count, [&](int lane) MEMLET_INLINE_LAMBDA { return element_at(frame, start, along + lane); });
        } else if constexpr (is_irregular) {
            const auto element = [&](int lane) MEMLET_INLINE_LAMBDA { return element_at(frame, start, along + lane); };
            using table = std::conditional_t<upsampled<Axis, Lanes, Memlet>::exists, upsampled<Axis, Lanes, Memlet>,
                                             lookup<Axis, Lanes, Memlet>>;
            if constexpr (Full && table::exists)
                if (values found; table::find(frame, moving_point<Axis>(start, along).at, found)) return found;
            if constexpr (Full && (gathered_lanes<Axis, Lanes, Memlet>::is_vectorised || complex_number<T>))
                return simd::gather<Lanes>(
                    gathered_lanes<Axis, Lanes, Memlet>(frame, moving_point<Axis>(start, along).at));
            else if constexpr (Lanes == 1 || Full)
                return simd::generate<T, Lanes>(element);
            else
                return generate_in_loop<T, Lanes>(count, element);
        } else if constexpr (Full && simd::shuffles_steps<T, Lanes, step>) {
            return simd::load_every<step, Lanes>(first_ + (along * step));
        } else {
            if constexpr (Full && simd::shuffles_steps<T, Lanes, Channels>)
                if (stride_ == Channels) [[likely]]
                    return simd::load_every<Channels, Lanes>(first_ + (along * Channels));
            if constexpr (!Full && EndsInNans)
                if (is_contiguous()) return simd::with_nans_from(simd::load_first<Lanes>(first_ + along, count), count);
            if (is_contiguous())
                return Full ? simd::load<Lanes>(first_ + along)
                            : simd::load_first_repeating<Lanes>(first_ + along, count);
            if (Memlet::may_be_contiguous(Axis) && stride_ == 0)
                return simd::broadcast<Lanes>(plan::load_element<T>(first_));
            const T* const from = lane_zero(along);
            if constexpr (Full && (!simd::shuffles_steps<T, Lanes, Channels> || Lanes <= 8))
                return simd::load_strided<Lanes>(from, stride_, Lanes);
            else
                return generate_in_loop<T, Lanes>(count, [&](int lane) MEMLET_INLINE_LAMBDA {
                    return plan::load_element<T>(from + (lane * stride_));
                });
        }
    }

    /// A full vector of this memlet, and of each after it in memory up to `Last`.
    template <int Width, class Last, class Frame>
    MEMLET_INLINE void load_pieces([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                                   std::int64_t along, values* places) const {
        if constexpr (is_irregular)
            simd::load_pieces<Width>(
                gathered_lanes<Axis, Lanes, Memlet, Last>(frame, moving_point<Axis>(start, along).at), places);
        else
            simd::load_pieces<Width>([from = lane_zero(along), stride = stride_](int lane)
                                         MEMLET_INLINE_LAMBDA -> const T* { return from + (lane * stride); },
                                     places);
    }

    template <bool Full, class Frame>
    MEMLET_INLINE void store([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                             std::int64_t along, int count, const values& result) const {
        if constexpr (is_irregular) {
            for (int lane = 0; lane < count; ++lane)
                plan::store_element(Memlet::address(frame, moving_point<Axis>(start, along + lane).at),
                                    simd::lane(result, lane));
        } else if (!is_contiguous()) {
            if constexpr (Lanes <= 2 || Full)
                simd::store_strided(lane_zero(along), stride_, result, count);
            else
                scatter(0, along, count, result);
        } else if constexpr (Full) {
            simd::store(first_ + along, result);
        } else {
            simd::store_first(first_ + along, result, count);
        }
    }

    /// Stores lane by lane, `offset` elements after those of a regular memlet.
    MEMLET_INLINE void scatter(int offset, std::int64_t along, int count, const values& result) const {
        const simd::spilled<T, Lanes> lanes(result);
        MEMLET_ROLLED for (int lane = 0; lane < count; ++lane)
            plan::store_element(first_ + offset + ((along + lane) * stride_), lanes.elements[lane]);
    }

private:
    template <class Frame>
    MEMLET_INLINE static T element_at(const Frame& frame, const std::int64_t* start, std::int64_t along) {
        return plan::load_element<T>(Memlet::address(frame, moving_point<Axis>(start, along).at));
    }

    MEMLET_INLINE const T* in_run(std::int64_t along) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return reinterpret_cast<const T*>(origin_ + (static_cast<std::uintptr_t>(along * step) * sizeof(T)));
    }

    /// A vector that is not all in the run.
    template <class Frame>
    MEMLET_INLINE values load_at_edge(const Frame& frame, const std::int64_t* start, std::int64_t along,
                                      int count) const {
        const auto begin = static_cast<int>(std::clamp<std::int64_t>(run_begin_ - along, 0, count));
        const auto end = static_cast<int>(std::clamp<std::int64_t>(run_end_ - along, begin, count));
        using masked = simd::masked_load_between<T, Lanes>;
        if constexpr (step == 1 && !std::same_as<T, bool> && simd::has_native<masked, const void*, int, int>) {
            const auto lanes_at = [this](std::int64_t place, int from, int to) MEMLET_INLINE_LAMBDA {
                return from < to ? simd::native(masked{}, static_cast<const void*>(in_run(place)), from, to) : values{};
            };
            values found = lanes_at(along, begin, end);
            int first_missing = begin > 0 ? 0 : end;
            using period = typename period_of<Axis, Memlet>::type;
            if constexpr (!std::is_void_v<period>) {
                const std::int64_t length = period::at(frame, start);
                if (run_begin_ - along <= length && along + count - run_end_ <= length && run_begin_ < run_end_) {
                    found = simd::keep_first(lanes_at(along + length, 0, begin), found, begin);
                    found = simd::keep_first(found, lanes_at(along - length, end, count), end);
                    first_missing = count;
                }
            }
            MEMLET_ROLLED for (int lane = first_missing; lane < count; lane = lane + 1 == begin ? end : lane + 1)
                found = simd::with_lane(found, lane, element_at(frame, start, along + lane));
            return count == Lanes ? found
                                  : simd::keep_first(found, simd::broadcast<Lanes>(simd::lane(found, 0)), count);
        } else {
            return generate_in_loop<T, Lanes>(count, [&](int lane) MEMLET_INLINE_LAMBDA {
                return lane >= begin && lane < end ? plan::load_element<T>(in_run(along + lane))
                                                   : element_at(frame, start, along + lane);
            });
        }
    }

    MEMLET_INLINE bool is_contiguous() const {
        constexpr bool always = Memlet::is_contiguous(Axis);
        constexpr bool perhaps = Lanes > 1 && Memlet::may_be_contiguous(Axis);
        return always || (perhaps && stride_ == 1);
    }

    MEMLET_INLINE T* lane_zero(std::int64_t along) const {
        return Lanes > 2 ? simd::opaque(first_ + (along * stride_)) : first_ + (along * stride_);
    }

    T* first_ = nullptr;
    std::int64_t stride_ = 1;
    // An address that may lie outside the array: the one to fetch ahead from, or where the run would start the row.
    std::uintptr_t origin_ = 0;
    std::int64_t run_begin_ = 0, run_end_ = 0;
};

/// For an instruction that touches no memory along the row.
struct no_cursor {
    MEMLET_INLINE void aim(const auto& /*frame*/, std::int64_t* /*start*/) {}
    MEMLET_INLINE bool find_run(const auto& /*frame*/, const std::int64_t* /*start*/, std::int64_t /*length*/) {
        return false;
    }
    template <bool>
    MEMLET_INLINE bool look_ahead(const auto& /*frame*/, std::int64_t* /*start*/, int /*axis*/,
                                  std::int64_t /*steps*/) {
        return false;
    }
};

template <class Instruction, int Axis, int Lanes, int Channels> struct cursor_for {
    using type = no_cursor;
};

template <class Memlet, int Axis, int Lanes, int Channels>
    requires(has(Memlet::axes, Axis))
struct cursor_for<plan::read<Memlet>, Axis, Lanes, Channels> {
    using type = cursor<Memlet, Axis, Lanes, Channels>;
};

template <class Memlet, int Operand, int Axis, int Lanes, int Channels>
struct cursor_for<plan::write<Memlet, Operand>, Axis, Lanes, Channels> {
    using type = cursor<Memlet, Axis, Lanes, Channels>;
};

} // namespace memlet::detail::host::inline MEMLET_ISA
