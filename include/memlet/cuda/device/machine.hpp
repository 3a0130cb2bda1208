#pragma once

// Evaluates a tasklet in one thread, at one point or at a few neighbours along the innermost axis.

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

/// With several `Lanes`, what varies along the last of `Depth` axes must be contiguous and aligned.
template <class Frame, int Depth, int Lanes = 1> struct machine {
    template <class T> using value = packet<on_device<T>, Lanes>;

    const Frame& frame;
    const std::int64_t* point;

    template <std::size_t, class Memlet> MEMLET_DEVICE auto fetch(plan::read<Memlet> /*instruction*/) const {
        using T = on_device<typename Memlet::type>;
        packet<T, Lanes> found{};
        with_element<Memlet>(frame, point, [&](const T* address) MEMLET_INLINE_LAMBDA {
            if constexpr (varies(Memlet::axes))
                found = *reinterpret_cast<const packet<T, Lanes>*>(address);
            else
                found = repeated(load(address));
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
        value<std::int64_t> found = repeated(value_of<Affine>(frame, point));
        if constexpr (varies(Affine::axes)) {
            std::int64_t neighbour[Depth];
            MEMLET_UNROLLED
            for (int axis = 0; axis < Depth; ++axis) neighbour[axis] = point[axis];
            MEMLET_UNROLLED
            for (int lane = 1; lane < Lanes; ++lane) {
                ++neighbour[Depth - 1];
                found.lanes[lane] = value_of<Affine>(frame, neighbour);
            }
        }
        return found;
    }

    template <std::size_t = 0, class Memlet>
    MEMLET_DEVICE void store(Memlet /*target*/, const value<typename Memlet::type>& stored) const {
        using T = on_device<typename Memlet::type>;
        with_element<Memlet>(frame, point, [&](T* address) MEMLET_INLINE_LAMBDA {
            if constexpr (varies(Memlet::axes))
                *reinterpret_cast<packet<T, Lanes>*>(address) = stored;
            else
                cuda::store(address, stored.lanes[0]);
        });
    }

    template <class Op, class T, class... Values> MEMLET_DEVICE value<T> apply(const Values&... operands) const {
        value<T> result;
        MEMLET_UNROLLED
        for (int lane = 0; lane < Lanes; ++lane)
            result.lanes[lane] = cuda::apply<Op, on_device<T>>(operands.lanes[lane]...);
        return result;
    }

private:
    MEMLET_HOST_DEVICE static constexpr bool varies(bit_set axes) { return Lanes > 1 && has(axes, Depth - 1); }

    template <class T> MEMLET_DEVICE static packet<T, Lanes> repeated(T element) {
        packet<T, Lanes> all;
        MEMLET_UNROLLED
        for (int lane = 0; lane < Lanes; ++lane) all.lanes[lane] = element;
        return all;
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
