#pragma once

// Evaluates a tasklet in one thread: at one point, or at a bundle of them, whose loads are then all under way at once.

#include <memlet/cuda/device/elements.hpp>
#include <memlet/cuda/frame.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

/// Aligned as a whole, so that one instruction moves it.
template <class T, int Lanes> struct alignas(sizeof(T) * Lanes) packet {
    T lanes[Lanes];
};

template <class T, int Lanes> MEMLET_DEVICE void store_packet(T* address, const packet<T, Lanes>& stored) {
    if constexpr (sizeof(stored) == 16)
        thread::store_16_bytes(address, from_bits<packet<unsigned, 4>>(stored).lanes);
    else
        *reinterpret_cast<packet<T, Lanes>*>(address) = stored;
}

template <class T, int Lanes> struct lanes_of {
    T lanes[Lanes];
};

/// Each of its `Points` stands for `Lanes` neighbours along the last of `Depth` axes. If those are several, what varies
/// along that axis must be contiguous and aligned.
template <class Frame, int Depth, int Lanes = 1, int Points = 1> struct machine {
    static constexpr int lanes = Lanes, points = Points;
    template <class T> using value = lanes_of<on_device<T>, Lanes * Points>;

    const Frame& frame;
    const std::int64_t* point; // one after another
    int count = Points;        // the others repeat the first point

    /// Calls `use(n, address)` for each point.
    template <class Memlet, class Use>
        requires(!Frame::has_short_indices && !Memlet::array_type::is_tile && !Memlet::needs_data)
    MEMLET_DEVICE void with_elements(const Use& use) const {
        MEMLET_UNROLLED
        for (int n = 0; n < Points; ++n) use(n, address_by_bytes(Memlet{}, frame, point + (n * Depth)));
    }

    /// The same by offsets, and for no point at which a subscript is bad.
    template <class Memlet, class Use> MEMLET_DEVICE void with_elements(const Use& use) const {
        constexpr bool may_stray = Memlet::needs_data && Frame::may_fail;
        std::int64_t offsets[Points];
        bool strays[Points] = {};
        // A branch after each subscript would make the next one wait for its load.
        MEMLET_UNROLLED
        for (int n = 0; n < Points; ++n) {
            if constexpr (may_stray) frame.strayed = false, frame.is_quiet = Points > 1;
            offsets[n] = offset_of(Memlet{}, frame, point + (n * Depth));
            if constexpr (may_stray) strays[n] = frame.strayed, frame.is_quiet = false;
        }
        if constexpr (may_stray && Points > 1) report<Memlet>(strays);
        auto* const data = static_cast<on_device<typename Memlet::type>*>(frame.arrays[Memlet::array_type::id].data);
        MEMLET_UNROLLED
        for (int n = 0; n < Points; ++n)
            if (!strays[n]) use(n, data + offsets[n]);
    }

    template <std::size_t, class Memlet> MEMLET_DEVICE auto fetch(plan::read<Memlet> /*instruction*/) const {
        using T = on_device<typename Memlet::type>;
        value<typename Memlet::type> found{};
        with_elements<Memlet>([&](int n, const T* address) MEMLET_INLINE_LAMBDA {
            packet<T, Lanes> loaded;
            if constexpr (varies(Memlet::axes))
                loaded = *reinterpret_cast<const packet<T, Lanes>*>(address);
            else if constexpr (is_read_only<Memlet>)
                loaded.lanes[0] = thread::load_read_only(address);
            else
                loaded.lanes[0] = load(address);
            MEMLET_UNROLLED
            for (int lane = 0; lane < Lanes; ++lane)
                found.lanes[(n * Lanes) + lane] = loaded.lanes[varies(Memlet::axes) ? lane : 0];
        });
        return found;
    }

    template <std::size_t, int Argument, class T> MEMLET_DEVICE value<T> fetch(plan::scalar<Argument, T>) const {
        return repeated(from_bits<on_device<T>>(frame.scalars[Argument]));
    }

    template <std::size_t, class T, std::int64_t Bits> MEMLET_DEVICE value<T> fetch(plan::constant<T, Bits>) const {
        if constexpr (std::is_same_v<T, double>)
            return repeated(from_bits<double>(Bits));
        else
            return repeated(convert<on_device<T>>(Bits));
    }

    template <std::size_t, class Affine> MEMLET_DEVICE value<std::int64_t> fetch(plan::symbolic<Affine>) const {
        value<std::int64_t> found;
        MEMLET_UNROLLED
        for (int at = 0; at < Lanes * Points; ++at) {
            std::int64_t own[Depth + 1] = {};
            MEMLET_UNROLLED
            for (int axis = 0; axis < Depth; ++axis)
                own[axis] = point[(at / Lanes * Depth) + axis] + (axis == Depth - 1 ? at % Lanes : 0);
            found.lanes[at] = Affine::needs_data ? value_of<Affine>(frame, own) : index_of<Affine>(frame, own);
        }
        return found;
    }

    template <std::size_t = 0, class Memlet>
    MEMLET_DEVICE void store(Memlet /*target*/, const value<typename Memlet::type>& stored) const {
        using T = on_device<typename Memlet::type>;
        with_elements<Memlet>([&](int n, T* address) MEMLET_INLINE_LAMBDA {
            packet<T, Lanes> own;
            MEMLET_UNROLLED
            for (int lane = 0; lane < Lanes; ++lane) own.lanes[lane] = stored.lanes[(n * Lanes) + lane];
            if (n > 0 && n >= count) return;
            if constexpr (varies(Memlet::axes))
                store_packet(address, own);
            else
                cuda::store(address, own.lanes[0]);
        });
    }

    using arithmetic = machine;

    template <class First, class Registers, class... Op, std::size_t... At, class... Values>
    MEMLET_DEVICE static void call(Registers& values, plan::types<plan::result_slot<Op, At>...> /*results*/,
                                   const Values&... operands) {
        MEMLET_UNROLLED
        for (int lane = 0; lane < Lanes * Points; ++lane) {
            const auto all = First::apply(operands.lanes[lane]...);
            ((plan::get<At>(values).lanes[lane] = Op::among(all)), ...);
        }
    }

    template <class Op, class T, class... Values> MEMLET_DEVICE static value<T> apply(const Values&... operands) {
        value<T> result;
        MEMLET_UNROLLED
        for (int lane = 0; lane < Lanes * Points; ++lane)
            result.lanes[lane] = cuda::apply<Op, on_device<T>>(operands.lanes[lane]...);
        return result;
    }

private:
    template <class Memlet>
    static constexpr bool is_read_only =
        Memlet::array_type::id < 64 && has(Frame::read_only, Memlet::array_type::id % 64) &&
        !complex_number<typename Memlet::type> && !std::is_same_v<typename Memlet::type, bool>;

    MEMLET_HOST_DEVICE static constexpr bool varies(bit_set axes) { return Lanes > 1 && has(axes, Depth - 1); }

    template <class T> MEMLET_DEVICE static lanes_of<T, Lanes * Points> repeated(T element) {
        lanes_of<T, Lanes * Points> all;
        MEMLET_UNROLLED
        for (T& lane : all.lanes) lane = element;
        return all;
    }

    /// Goes through the subscripts of the first point that strays once more, to note the failure.
    template <class Memlet> MEMLET_DEVICE void report(const bool (&strays)[Points]) const {
        bool has_strayed = false;
        MEMLET_UNROLLED
        for (const bool each : strays) has_strayed |= each;
        if (!has_strayed) [[likely]]
            return;
        std::int64_t bad[Depth + 1] = {};
        MEMLET_UNROLLED
        for (int n = Points - 1; n >= 0; --n) {
            MEMLET_UNROLLED
            for (int axis = 0; axis < Depth; ++axis) bad[axis] = strays[n] ? point[(n * Depth) + axis] : bad[axis];
        }
        frame.strayed = false;
        static_cast<void>(Memlet::offset(frame, bad));
    }
};

/// The value of one instruction. The last instruction runs them all, and so also those that write.
template <int Root, class Machine, class... Instructions>
MEMLET_DEVICE auto evaluate(plan::tasklet<Instructions...> /*body*/, const Machine& runner) {
    using body = plan::tasklet<Instructions...>;
    plan::registers<typename Machine::template value<typename Instructions::type>...> values;
    using instructions =
        std::conditional_t<Root == body::size - 1, plan::every_instruction, plan::instructions_needed_for<body, Root>>;
    plan::evaluator<body>::template run<instructions>(values, runner);
    return plan::get<static_cast<std::size_t>(Root)>(values);
}

template <class Map, class Machine> MEMLET_DEVICE auto result_of(const Machine& runner) {
    return evaluate<Map::body::size - 1>(typename Map::body{}, runner);
}

template <class Map, int Root, class Frame>
MEMLET_DEVICE auto instruction_at(const Frame& frame, const std::int64_t* point) {
    return evaluate<Root>(typename Map::body{}, machine<Frame, Map::depth>{frame, point}).lanes[0];
}

/// Does what a map with a plain write does at the machine's points.
template <class Map, class Machine> MEMLET_DEVICE void write_result(const Machine& runner) {
    runner.store(typename Map::target{}, result_of<Map>(runner));
}

} // namespace memlet::detail::cuda
