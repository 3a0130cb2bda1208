#pragma once

// Hands the operands and the results of a user's node to its code, as views; or the operands to a callable argument.
// A routine of the numerical library gets them as a `routine_call`, with threads and scratch memory.

#include <memlet/data/cursor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/user.hpp>
#include <memlet/plan/affine_types.hpp>
#include <memlet/plan/evaluate.hpp>
#include <memlet/plan/routine_call.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Code>
concept names_a_routine = requires { typename Code::node::routine; };

template <class Code, class... MoreWrites, class Counts, class... Instructions, class Target, class Options,
          int... Inputs>
struct node_runner<plan::library_node<library::user_kind<Code, MoreWrites...>, Counts, plan::tasklet<Instructions...>,
                                      Target, Options, Inputs...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return names_a_routine<Code>; }
    template <class Frame>
    static constexpr std::int64_t scratch_bytes([[maybe_unused]] const Frame& frame, [[maybe_unused]] int threads) {
        if constexpr (names_a_routine<Code>) {
            const library::routine_call call = described::without_addresses(frame, threads);
            return call.has_results()
                       ? Code::node::routine::template scratch_bytes<typename described::template type<>>(call)
                       : 0;
        } else {
            return 0;
        }
    }

    template <class Frame>
    static void run(const Frame& frame, [[maybe_unused]] std::byte* scratch, [[maybe_unused]] int threads) {
        if constexpr (names_a_routine<Code>) {
            const library::routine_call call = described::at(frame, threads, scratch);
            if (call.has_results()) Code::node::routine::template run<typename described::template type<>>(call);
        } else {
            run_code(frame, Code{}, operand_ids{});
        }
    }

private:
    using operand_ids = plan::ids_below<sizeof...(Inputs) / 2>;

    using described = plan::routine_call_of<Code, plan::types<Target, MoreWrites...>, Counts,
                                            plan::tasklet<Instructions...>, Options, Inputs...>;

    template <class Frame, callback Invoke, std::uint64_t Signature, int... N>
    static void run_code(const Frame& frame, library::callback_code<Invoke, Signature> /*code*/,
                         plan::ids<N...> /*operands*/) {
        // The callback takes them to be what tracing saw.
        static_assert(Signature == [] {
            std::uint64_t found = 0;
            ((found = with_operand(found, dtype_of<typename instruction<input_of(N)>::type>, rank_of<N>)), ...);
            return found;
        }());
        [&](const auto&... operands) {
            const void* const addresses[] = {&operands..., nullptr};
            Invoke(number<library::user::flops>(frame), addresses);
        }(operand<N>(frame)...);
    }

    template <class Frame, char... Letters, class Operands>
    static void run_code(const Frame& frame, ops::user_code<Letters...> /*code*/, Operands operands) {
        int first_axis = 0;
        // Braces, because they fix the order of evaluation.
        const std::tuple results{result<Target, result_rank>(frame, first_axis),
                                 result<MoreWrites, MoreWrites::array_type::rank>(frame, first_axis)...};
        std::apply(
            [&](const auto&... each) {
                if (((each.size() == 0) && ...)) return;
                call(frame, operands, each...);
            },
            results);
    }

    using loops = plan::loops<Counts>;
    static constexpr int result_rank = loops::depth - count_of(Options::reduced);
    static constexpr int axes_of_results = (result_rank + ... + MoreWrites::array_type::rank);
    static constexpr int inputs[sizeof...(Inputs)] = {Inputs...};

    template <int Input> using instruction = plan::type_at<inputs[Input], plan::types<Instructions...>>;
    template <std::int64_t Rank> static constexpr int rank_in(plan::constant<std::int64_t, Rank>) { return Rank; }
    template <class Memlet> static Memlet memlet_in(plan::read<Memlet>);
    template <int N> static constexpr int rank_of = rank_in(instruction<library::user::first_operand + (2 * N)>{});

    template <class Memlet, class T, std::size_t Rank, class Frame>
    static array_view<T, Rank, layout::strided> view_of(const Frame& frame, int first_axis) {
        box<loops::depth> all = whole_box(typename loops::counts{}, frame);
        per_axis<Rank> extents{};
        per_axis<Rank> strides{};
        bool is_empty = false;
        for (std::size_t n = 0; n != Rank; ++n) {
            extents[n] = all.end[first_axis + static_cast<int>(n)];
            is_empty = is_empty || extents[n] == 0;
        }
        // The subscripts of an empty array need not lie anywhere.
        if (is_empty) return {trusted{}, nullptr, extents, strides};
        for (std::size_t n = 0; n != Rank; ++n)
            strides[n] = Memlet::stride(frame, all.begin, first_axis + static_cast<int>(n));
        return {trusted{}, Memlet::address(frame, all.begin), extents, strides};
    }

    /// Filled with zeros.
    template <class Memlet, std::size_t Rank, class Frame> static auto result(const Frame& frame, int& first_axis) {
        using T = typename Memlet::type;
        const auto all = view_of<Memlet, T, Rank>(frame, std::exchange(first_axis, first_axis + int{Rank}));
        row_major_cursor<T, Rank> element(all);
        for (std::int64_t left = all.size(); left > 0; --left) element.next() = T(0);
        return all;
    }

    template <class Frame, int... N, class... Views>
    static void call(const Frame& frame, plan::ids<N...> /*operands*/, const Views&... results) {
        Code::node::run(results..., operand<N>(frame)...);
    }

    static constexpr int input_of(int operand) { return library::user::first_operand + (2 * operand) + 1; }

    template <int Input, class Frame> static auto number(const Frame& frame) {
        return plan::evaluator<plan::tasklet<Instructions...>>::template instruction_at<inputs[Input]>(
            frame, whole_box(typename loops::counts{}, frame).begin);
    }

    template <int N, class Frame> static auto operand(const Frame& frame) {
        constexpr int input = input_of(N);
        if constexpr (rank_of<N> == 0) {
            return number<input>(frame);
        } else {
            constexpr int first_axis = []<int... Earlier>(plan::ids<Earlier...>) {
                return (axes_of_results + ... + rank_of<Earlier>);
            }(plan::ids_below<N>{});
            using memlet = decltype(memlet_in(instruction<input>{}));
            return view_of<memlet, const typename memlet::type, rank_of<N>>(frame, first_axis);
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
