#pragma once

// The arrays and numbers of a routine's node, as its code on any back end takes them.

#include <memlet/library/routine.hpp>
#include <memlet/library/user.hpp>
#include <memlet/plan/affine_types.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::plan {

template <class Code, class Outputs, class Counts, class Tasklet, class Options, int... Inputs> class routine_call_of;

template <class Code, class First, class... Further, class... Counts, class... Instructions, class Options,
          int... Inputs>
class routine_call_of<Code, types<First, Further...>, types<Counts...>, tasklet<Instructions...>, Options, Inputs...> {
    static constexpr int inputs[sizeof...(Inputs)] = {Inputs...};
    /// Each operand has two: its rank, and an element.
    template <int Operand, int Which>
    static constexpr int input = inputs[library::user::first_operand + (2 * Operand) + Which];
    template <int Operand, int Which> using instruction = type_at<input<Operand, Which>, types<Instructions...>>;

    template <std::int64_t Rank> static constexpr int rank_in(constant<std::int64_t, Rank>) { return Rank; }
    template <class Memlet> static constexpr Memlet memlet_in(read<Memlet>) { return {}; }

    template <bool WithAddresses, class Frame, int... N>
    static void describe(library::routine_call& call, const Frame& frame, ids<N...>) {
        std::int64_t origin[sizeof...(Counts)] = {};
        const std::int64_t counts[] = {Counts::at(frame, origin)...};
        int axis = 0;
        const auto add_array = [&]<class Memlet>(Memlet, int rank, library::strided_array& array) {
            array.rank = rank;
            for (int n = 0; n < rank; ++n) array.extents[n] = counts[axis + n] > 0 ? counts[axis + n] : 0;
            // The subscripts of an empty array need not lie anywhere.
            if (WithAddresses && array.size() != 0) {
                for (int n = 0; n < rank; ++n) array.strides[n] = Memlet::stride(frame, origin, axis + n);
                array.data = const_cast<std::remove_const_t<typename Memlet::type>*>(Memlet::address(frame, origin));
            }
            axis += rank;
        };
        int results = 0, arrays = 0, numbers = 0;
        add_array(First{}, int{sizeof...(Counts)} - count_of(Options::reduced), call.results[results++]);
        (add_array(Further{}, Further::array_type::rank, call.results[results++]), ...);
        const auto add_operand = [&]<int Operand>(ids<Operand>) {
            if constexpr (constexpr int rank = rank_in(instruction<Operand, 0>{}); rank > 0)
                add_array(memlet_in(instruction<Operand, 1>{}), rank, call.operands[arrays++]);
            else
                call.numbers[numbers++] = static_cast<double>(
                    evaluator<tasklet<Instructions...>>::template instruction_at<input<Operand, 1>>(frame, origin));
        };
        (add_operand(ids<N>{}), ...);
    }

public:
    /// Of the first operand.
    template <int Operand = 0> using type = typename instruction<Operand, 1>::type;

    template <class Frame> static library::routine_call without_addresses(const Frame& frame, int threads) {
        library::routine_call call{.name = Code::name, .threads = threads};
        describe<false>(call, frame, ids_below<sizeof...(Inputs) / 2>{});
        return call;
    }

    template <class Frame>
    static library::routine_call at(const Frame& frame, int threads = 1, std::byte* scratch = nullptr) {
        library::routine_call call{.name = Code::name, .threads = threads, .scratch = scratch};
        describe<true>(call, frame, ids_below<sizeof...(Inputs) / 2>{});
        return call;
    }
};

} // namespace memlet::detail::plan
