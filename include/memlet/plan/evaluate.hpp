#pragma once

// Runs a tasklet. Every back end uses this one evaluator, with a machine that says what a value is and how to fetch
// one.

#include <memlet/ops/registry.hpp>
#include <memlet/ops/rounded.hpp>
#include <memlet/ops/user.hpp>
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

// `get` without the call, which the compiler would inline several times for each instruction. The cast names the
// register's type, and nvcc takes no vector in code for either side.
#if defined(__CUDACC__)
#define MEMLET_CELL(registers, ...) plan::get<__VA_ARGS__>(registers)
#else
template <std::size_t Position, class Value> cell<Position, Value>& cell_in(cell<Position, Value>& entry);
#define MEMLET_CELL(registers, ...) static_cast<decltype(plan::cell_in<__VA_ARGS__>(registers))>(registers).value
#endif

// Arrays of `long long` are bound as `long`, and workspace changes type, so memory is only ever copied.

template <class T> MEMLET_INLINE T load_element(const void* address) {
    T value;
    memcpy(static_cast<void*>(&value), address, sizeof(T));
    return value;
}

template <class T> MEMLET_INLINE void store_element(void* address, const T& value) {
    memcpy(address, static_cast<const void*>(&value), sizeof(T));
}

/// The register for one result of a user's function, whose `ops::user_result` is `Op`. It does not name the register's
/// type, as nvcc takes no vector in code for either side.
template <class Op, std::size_t At> struct result_slot {};

struct scalar_arithmetic {
    template <class First, class Registers, class... Op, std::size_t... At, class... Values>
    MEMLET_INLINE static void call(Registers& values, types<result_slot<Op, At>...> /*results*/, Values... operands) {
        const auto all = First::apply(operands...);
        ((get<At>(values) = Op::among(all)), ...);
    }

    template <class Op, class T, class... Values> MEMLET_INLINE static T apply(Values... operands) {
        return ops::apply<Op, T>(operands...);
    }
};

/// Computes one element at a time.
template <class Frame> struct scalar_machine {
    using arithmetic = scalar_arithmetic;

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
};

// How an instruction runs. All take the same arguments, so that one pack expansion can call them. An operation names
// neither its position nor its machine, so all its uses share one instance.

template <std::size_t Position, class Leaf, class Arithmetic> struct runner_of {
    using type = runner_of;

    MEMLET_EITHER_SIDE
    template <class Value, class Machine>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(const Machine* machine, Value& result, const Value& /*a*/,
                                                     const Value& /*b*/, const Value& /*c*/) {
        result = machine->template fetch<Position>(Leaf{});
    }
};

template <std::size_t Position, class Memlet, int Operand, class Arithmetic>
struct runner_of<Position, write<Memlet, Operand>, Arithmetic> {
    using type = runner_of;

    MEMLET_EITHER_SIDE
    template <class Value, class Machine, class A>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(const Machine* machine, Value& result, const A& a,
                                                     const Value& /*b*/, const Value& /*c*/) {
        result = a;
        machine->template store<Position>(Memlet{}, a);
    }
};

/// The loops around the tasklet take the term from there.
template <std::size_t Position, class Memlet, int Operand, class Op, class T, class Arithmetic>
struct runner_of<Position, combining_write<Memlet, Operand, Op, T>, Arithmetic> {
    using type = runner_of;

    template <class Value>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(const void* /*machine*/, Value& result, const Value& a,
                                                     const Value& /*b*/, const Value& /*c*/) {
        result = a;
    }
};

template <class Arithmetic, class Op, class T, int Arity> struct operation_runner {
    MEMLET_EITHER_SIDE
    template <class Value, class A, class B, class C>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(const void* /*machine*/, Value& result, const A& a,
                                                     [[maybe_unused]] const B& b, [[maybe_unused]] const C& c) {
        if constexpr (Arity == 1)
            result = Arithmetic::template apply<Op, T>(a);
        else if constexpr (Arity == 2)
            result = Arithmetic::template apply<Op, T>(a, b);
        else
            result = Arithmetic::template apply<Op, T>(a, b, c);
    }
};

template <std::size_t Position, class Op, class T, bit_set Axes, int... Operands, class Arithmetic>
struct runner_of<Position, operation<Op, T, Axes, Operands...>, Arithmetic> {
    using type = operation_runner<Arithmetic, Op, T, sizeof...(Operands)>;
};

struct skipping_runner {
    using type = skipping_runner;

    template <class Value, class A, class B, class C>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(const void* /*machine*/, Value& /*result*/, const A& /*a*/,
                                                     const B& /*b*/, const C& /*c*/) {}
};

/// The position of an operand, or the instruction's own if it has no such.
template <std::size_t Position, class Instruction, int Which>
inline constexpr std::size_t operand_at =
    Which < Instruction::operands.size ? static_cast<std::size_t>(Instruction::operands.items[Which]) : Position;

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
        const operand_list operands[] = {Instructions::operands...};
        small_list<bool, sizeof...(Instructions)> found;
        found[Root] = true;
        for (int n = Root; n >= 0; --n)
            for (const int operand : operands[n]) found[operand] = found[operand] || found[n];
        return found;
    }();
    template <std::size_t Position, class> static constexpr bool includes = needed.items[Position];
};

template <std::size_t... At> struct instructions_at {
    template <std::size_t Position, class> static constexpr bool includes = ((Position == At) || ...);
};

/// Of an instruction that gives a result of a user's function: what tells that call from others. Else void.
template <class Instruction> struct call_in : std::type_identity<void> {};
template <class Op, class T, bit_set Axes, int... Operands>
    requires(Op::about.typing == ops::rule::declared)
struct call_in<operation<Op, T, Axes, Operands...>>
    : std::type_identity<types<typename Op::code, std::integer_sequence<int, Operands...>>> {
    using result = Op;
    using operands = std::index_sequence<static_cast<std::size_t>(Operands)...>;
};

/// Runs the instructions of a tasklet that has such calls. The first result that is chosen computes the others too.
template <class Choice, class Positions, class... Instructions> class calling_runner;
template <class Choice, std::size_t... Position, class... Instructions>
class calling_runner<Choice, std::index_sequence<Position...>, Instructions...> {
public:
    template <class Registers, class Machine>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(Registers& values, const Machine& machine) {
        [[maybe_unused]] const bool done[] = {(run_one<Position, Instructions>(values, machine), true)...};
    }

private:
    template <std::size_t At> using instruction = type_at<static_cast<int>(At), types<Instructions...>>;
    template <std::size_t At> using result = typename call_in<instruction<At>>::result;

    template <class Call>
    static constexpr auto results_of = [] {
        const bool is_wanted[] = {(Choice::template includes<Position, Instructions> &&
                                   std::is_same_v<typename call_in<Instructions>::type, Call>)...};
        small_list<std::size_t, sizeof...(Instructions)> found;
        for (std::size_t n = 0; n < sizeof...(Instructions); ++n)
            if (is_wanted[n]) found.push(n);
        return found;
    }();
    template <class Call, int N> static constexpr std::size_t position_of = results_of<Call>.items[N];
    template <class Call> static constexpr int count_of = results_of<Call>.size;

    MEMLET_EITHER_SIDE
    template <std::size_t At, class Instruction, class Registers, class Machine>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run_one([[maybe_unused]] Registers& values,
                                                         [[maybe_unused]] const Machine& machine) {
        using arithmetic = typename Machine::arithmetic;
        using call = typename call_in<Instruction>::type;
        if constexpr (!Choice::template includes<At, Instruction>) {
            return;
        } else if constexpr (std::is_void_v<call>) {
            runner_of<At, Instruction, arithmetic>::type::run(
                &machine, get<At>(values), get<operand_at<At, Instruction, 0>>(values),
                get<operand_at<At, Instruction, 1>>(values), get<operand_at<At, Instruction, 2>>(values));
        } else {
            if constexpr (position_of<call, 0> == At)
                run_call<arithmetic, call>(values, std::make_integer_sequence<int, count_of<call>>{},
                                           typename call_in<Instruction>::operands{});
            if constexpr (result<At>::is_rounded)
                get<At>(values) = arithmetic::template apply<ops::rounded<ops::unchanged>, typename Instruction::type>(
                    get<At>(values));
        }
    }

    MEMLET_EITHER_SIDE
    template <class Arithmetic, class Call, class Registers, int... N, std::size_t... Operands>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run_call(Registers& values,
                                                          std::integer_sequence<int, N...> /*results*/,
                                                          std::index_sequence<Operands...> /*operands*/) {
        constexpr std::size_t first = position_of<Call, 0>;
        if constexpr (result<first>::is_one_of_several)
            Arithmetic::template call<result<first>>(
                values, types<result_slot<result<position_of<Call, N>>, position_of<Call, N>>...>{},
                get<Operands>(values)...);
        else
            get<first>(values) =
                Arithmetic::template apply<result<first>, typename instruction<first>::type>(get<Operands>(values)...);
    }
};

template <class Tasklet, class Positions = std::make_index_sequence<Tasklet::size>> struct evaluator;

template <class... Instructions, std::size_t... Position>
struct evaluator<tasklet<Instructions...>, std::index_sequence<Position...>> {
    using scalars = registers<typename Instructions::type...>;
    template <std::size_t At> using instruction = type_at<static_cast<int>(At), types<Instructions...>>;

    template <class Choice, class Registers, class Machine>
        requires(tasklet<Instructions...>::has_calls)
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(Registers& values, const Machine& machine) {
        calling_runner<Choice, std::index_sequence<Position...>, Instructions...>::run(values, machine);
    }

    template <class Choice, class Registers, class Machine>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void run(Registers& values, const Machine& machine) {
        using arithmetic = typename Machine::arithmetic;
        // The test in front leaves no trace of a skipped instruction for the optimiser.
        MEMLET_FOR_EACH(
            Choice::template includes<Position, Instructions> &&
            (std::conditional_t<Choice::template includes<Position, Instructions>,
                                runner_of<Position, Instructions, arithmetic>,
                                skipping_runner>::type::run(&machine, MEMLET_CELL(values, Position),
                                                            MEMLET_CELL(values, operand_at<Position, Instructions, 0>),
                                                            MEMLET_CELL(values, operand_at<Position, Instructions, 1>),
                                                            MEMLET_CELL(values, operand_at<Position, Instructions, 2>)),
             true));
    }

    template <class Registers, class Machine, std::size_t... At>
        requires(tasklet<Instructions...>::has_calls)
    MEMLET_INLINE static void run_only(Registers& values, const Machine& machine, std::index_sequence<At...>) {
        run<instructions_at<At...>>(values, machine);
    }

    /// Only the instructions `At`. For a small part of a tasklet, that compiles faster than `run`.
    template <class Registers, class Machine, std::size_t... At>
    MEMLET_INLINE static void run_only(Registers& values, const Machine& machine, std::index_sequence<At...>) {
        MEMLET_FOR_EACH(runner_of<At, instruction<At>, typename Machine::arithmetic>::type::run(
            &machine, MEMLET_CELL(values, At), MEMLET_CELL(values, operand_at<At, instruction<At>, 0>),
            MEMLET_CELL(values, operand_at<At, instruction<At>, 1>),
            MEMLET_CELL(values, operand_at<At, instruction<At>, 2>)));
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

} // namespace memlet::detail::plan
