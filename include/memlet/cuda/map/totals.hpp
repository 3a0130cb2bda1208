#pragma once

// The running totals of a reduction: one for each of its outputs.

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/team.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::cuda {

/// The instruction at `Position` gives the terms. If they `AreFew`, their own type adds them well enough.
template <std::size_t Position, class Target, class Op, bool AreFew> struct running_total {
    using T = on_device<typename Target::type>;
    using combiner = totals_of<Op, typename Target::type>;
    using wide = typename combiner::type;
    using type = std::conditional_t<AreFew, T, wide>;

    type value;

    MEMLET_DEVICE void clear() { value = convert<type>(combiner::identity()); }
    MEMLET_DEVICE void add(const running_total& other) { value = combiner{}(value, other.value); }
    MEMLET_DEVICE void share_among(team thread_group) { value = thread_group.combined(value, combiner{}); }

    template <class Machine, class Registers> MEMLET_DEVICE void add(const Machine& runner, const Registers& values) {
        const auto& terms = plan::get<Position>(values).lanes;
        T all{};
        MEMLET_UNROLLED
        for (int n = 0; n < Machine::points; ++n) {
            T own = convert<T>(terms[n * Machine::lanes]);
            MEMLET_UNROLLED
            for (int lane = 1; lane < Machine::lanes; ++lane)
                own = combiner{}(own, convert<T>(terms[(n * Machine::lanes) + lane]));
            all = n == 0 ? own : n < runner.count ? combiner{}(all, own) : all;
        }
        value = combiner{}(value, convert<type>(all));
    }

    template <class Registers> MEMLET_DEVICE void add_point(int n, const Registers& values) {
        value = combiner{}(value, convert<type>(convert<T>(plan::get<Position>(values).lanes[n])));
    }

    template <bool Accumulates, class Frame>
    MEMLET_DEVICE void write(const Frame& frame, const std::int64_t* point) const {
        with_element<Target>(frame, point, [&](T* address) MEMLET_INLINE_LAMBDA {
            store(address, convert<T>(Accumulates ? combiner{}(convert<type>(load(address)), value) : value));
        });
    }
};

template <class... Totals> struct running_totals : Totals... {
    MEMLET_DEVICE static running_totals of_nothing() {
        running_totals all;
        (all.Totals::clear(), ...);
        return all;
    }

    MEMLET_DEVICE void add(const running_totals& other) { (Totals::add(static_cast<const Totals&>(other)), ...); }
    MEMLET_DEVICE void share_among(team thread_group) { (Totals::share_among(thread_group), ...); }

    /// Runs the tasklet at the machine's points.
    template <class Machine, class... Instructions>
    MEMLET_DEVICE void add(plan::tasklet<Instructions...> /*body*/, const Machine& runner) {
        plan::registers<typename Machine::template value<typename Instructions::type>...> values;
        plan::evaluator<plan::tasklet<Instructions...>>::template run<plan::every_instruction>(values, runner);
        (Totals::add(runner, values), ...);
    }

    /// The same, where each point has a result of its own.
    template <class Machine, class... Instructions>
    MEMLET_DEVICE static void add_to_each(running_totals* sums, plan::tasklet<Instructions...> /*body*/,
                                          const Machine& runner) {
        plan::registers<typename Machine::template value<typename Instructions::type>...> values;
        plan::evaluator<plan::tasklet<Instructions...>>::template run<plan::every_instruction>(values, runner);
        MEMLET_UNROLLED
        for (int n = 0; n < Machine::points; ++n) (sums[n].Totals::add_point(n, values), ...);
    }

    template <bool Accumulates, class Frame>
    MEMLET_DEVICE void write(const Frame& frame, const std::int64_t* point) const {
        (Totals::template write<Accumulates>(frame, point), ...);
    }

    template <class... Others>
    friend running_totals<Totals..., Others...> operator+(running_totals /*first*/,
                                                          running_totals<Others...> /*second*/) {
        return {};
    }
};

template <std::size_t Position, class Instruction, bool AreFew>
struct total_at : std::type_identity<running_totals<>> {};
template <std::size_t Position, class Target, int Operand, class Op, class T, bool AreFew>
struct total_at<Position, plan::combining_write<Target, Operand, Op, T>, AreFew>
    : std::type_identity<running_totals<running_total<Position, Target, Op, AreFew>>> {};

template <class Map, bool AreFew, class Body = typename Map::body, class = std::make_index_sequence<Body::size>>
struct totals_of_map
    : std::type_identity<
          running_totals<running_total<Body::size - 1, typename Map::target, typename Map::combiner, AreFew>>> {};

template <class Map, bool AreFew, class... Instructions, std::size_t... Position>
    requires requires { typename Map::body::last::combiner; }
struct totals_of_map<Map, AreFew, plan::tasklet<Instructions...>, std::index_sequence<Position...>>
    : std::type_identity<decltype((running_totals<>{} + ... +
                                   typename total_at<Position, Instructions, AreFew>::type{}))> {};

} // namespace memlet::detail::cuda
