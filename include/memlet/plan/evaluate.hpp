#pragma once

// Runs a tasklet. Every back end uses this one evaluator, with a machine that says what a value is and how to fetch
// one.

#include <memlet/ops/registry.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/support/config.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace memlet::detail::plan {

template <std::size_t Position, class Value> struct cell {
    Value value;
};

template <class Positions, class... Values> struct cells;
template <std::size_t... Position, class... Values>
struct cells<std::index_sequence<Position...>, Values...> : cell<Position, Values>... {};

/// One value for each instruction. Flat, so that compilers turn it into registers.
template <class... Values> using registers = cells<std::index_sequence_for<Values...>, Values...>;

template <std::size_t Position, class Value> MEMLET_HOST_DEVICE MEMLET_INLINE Value& get(cell<Position, Value>& entry) {
    return entry.value;
}
template <std::size_t Position, class Value>
MEMLET_HOST_DEVICE MEMLET_INLINE const Value& get(const cell<Position, Value>& entry) {
    return entry.value;
}

// Arrays of `long long` are bound as `long`, and workspace changes type, so memory is only ever copied.

template <class T> MEMLET_INLINE T load_element(const void* address) {
    T value;
    memcpy(static_cast<void*>(&value), address, sizeof(T));
    return value;
}

template <class T> MEMLET_INLINE void store_element(void* address, const T& value) {
    memcpy(address, static_cast<const void*>(&value), sizeof(T));
}

/// Computes one element at a time.
template <class Frame> struct scalar_machine {
    const Frame& frame;
    const std::int64_t* point;

    template <std::size_t, class Memlet> MEMLET_INLINE auto fetch(read<Memlet>) const {
        return load_element<typename Memlet::type>(Memlet::address(frame, point));
    }
    template <std::size_t, int Argument, class T> MEMLET_INLINE T fetch(scalar<Argument, T>) const {
        return load_element<T>(frame.scalars[Argument]);
    }
    template <std::size_t, class T, std::int64_t Bits> MEMLET_INLINE T fetch(constant<T, Bits>) const {
        const std::int64_t bits = Bits;
        if constexpr (std::is_same_v<T, double>)
            return (Bits >> 52 & 0x7ff) == 0x7ff ? ops::opaque(load_element<double>(&bits))
                                                 : load_element<double>(&bits);
        else
            return static_cast<T>(bits);
    }
    template <std::size_t, class Affine> MEMLET_INLINE std::int64_t fetch(symbolic<Affine>) const {
        return Affine::at(frame, point);
    }

    template <std::size_t, class Memlet>
    MEMLET_INLINE void store(Memlet /*target*/, typename Memlet::type value) const {
        store_element(Memlet::address(frame, point), value);
    }

    template <class Op, class T, class... Values> MEMLET_INLINE T apply(Values... operands) const {
        return ops::apply<Op, T>(operands...);
    }
};

MEMLET_EITHER_SIDE
template <std::size_t Position, class Leaf, class Registers, class Machine>
MEMLET_HOST_DEVICE MEMLET_INLINE void run_instruction(Leaf leaf, Registers& values, const Machine& machine) {
    get<Position>(values) = machine.template fetch<Position>(leaf);
}

MEMLET_EITHER_SIDE
template <std::size_t Position, class Op, class T, bit_set Axes, int... Operands, class Registers, class Machine>
MEMLET_HOST_DEVICE MEMLET_INLINE void run_instruction(operation<Op, T, Axes, Operands...>, Registers& values,
                                                      const Machine& machine) {
    get<Position>(values) = machine.template apply<Op, T>(get<static_cast<std::size_t>(Operands)>(values)...);
}

MEMLET_EITHER_SIDE
template <std::size_t Position, class Memlet, int Operand, class Registers, class Machine>
MEMLET_HOST_DEVICE MEMLET_INLINE void run_instruction(write<Memlet, Operand>, Registers& values,
                                                      const Machine& machine) {
    machine.template store<Position>(Memlet{}, get<static_cast<std::size_t>(Operand)>(values));
}

struct skipped_instruction {};

template <std::size_t Position, class Registers, class Machine>
MEMLET_HOST_DEVICE MEMLET_INLINE void run_instruction(skipped_instruction, Registers& /*values*/,
                                                      const Machine& /*machine*/) {}

// Choices of instructions to run.

struct every_instruction {
    template <std::size_t, class> static constexpr bool includes = true;
};

template <int Axis, bool Varying> struct instructions_along {
    template <std::size_t, class Instruction> static constexpr bool includes = has(Instruction::axes, Axis) == Varying;
};

template <class Tasklet, int Root> struct instructions_needed_for;
template <class... Instructions, int Root> struct instructions_needed_for<tasklet<Instructions...>, Root> {
    static constexpr auto needed = [] {
        const small_list<int, 3> operands[] = {Instructions::operands...};
        small_list<bool, sizeof...(Instructions)> found;
        found[Root] = true;
        for (int n = Root; n >= 0; --n)
            for (const int operand : operands[n]) found[operand] = found[operand] || found[n];
        return found;
    }();
    template <std::size_t Position, class> static constexpr bool includes = needed.items[Position];
};

template <class Tasklet, class Positions = std::make_index_sequence<Tasklet::size>> struct evaluator;

template <class... Instructions, std::size_t... Position>
struct evaluator<tasklet<Instructions...>, std::index_sequence<Position...>> {
    using scalars = registers<typename Instructions::type...>;

    template <class Choice, class Registers, class Machine>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(Registers& values, const Machine& machine) {
        // A list rather than a fold, which Clang limits to 256 operands. All skipped instructions share one instance.
        [[maybe_unused]] const bool done[] = {
            (run_instruction<Choice::template includes<Position, Instructions> ? Position : 0>(
                 std::conditional_t<Choice::template includes<Position, Instructions>, Instructions,
                                    skipped_instruction>{},
                 values, machine),
             true)...};
    }

    template <class Frame> MEMLET_INLINE static auto result_at(const Frame& frame, const std::int64_t* point) {
        scalars values;
        run<every_instruction>(values, scalar_machine<Frame>{frame, point});
        return get<sizeof...(Instructions) - 1>(values);
    }

    template <int Root, class Frame>
    MEMLET_INLINE static auto instruction_at(const Frame& frame, const std::int64_t* point) {
        scalars values;
        run<instructions_needed_for<tasklet<Instructions...>, Root>>(values, scalar_machine<Frame>{frame, point});
        return get<static_cast<std::size_t>(Root)>(values);
    }
};

/// Does what a map with a plain write does at one point.
template <class Map, class Frame> MEMLET_INLINE void run_point(const Frame& frame, const std::int64_t* point) {
    auto* const target = Map::target::address(frame, point);
    store_element(target, evaluator<typename Map::body>::result_at(frame, point));
}

} // namespace memlet::detail::plan
