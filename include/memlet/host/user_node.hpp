#pragma once

// Hands the operands and the result of a user's node to its code, as views.

#include <memlet/data/cursor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/host/loops.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/user.hpp>
#include <memlet/plan/evaluate.hpp>
#include <memlet/plan/form_types.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Code, class Counts, class... Steps, class Target, class Options, int... Inputs>
struct node_runner<
    plan::library_node<library::user_kind<Code>, Counts, plan::tasklet<Steps...>, Target, Options, Inputs...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return false; }
    template <class Frame> static constexpr std::int64_t scratch_bytes(const Frame& /*frame*/, int /*threads*/) {
        return 0;
    }

    template <class Frame> static void run(const Frame& frame, std::byte* /*scratch*/, int /*threads*/) {
        const auto result = view_of<Target, typename Target::type, result_rank>(frame, 0);
        if (result.size() == 0) return;
        row_major_cursor<typename Target::type, result_rank> element(result);
        for (std::int64_t left = result.size(); left > 0; --left) element.next() = typename Target::type(0);
        [&]<int... N>(plan::ids<N...>) {
            Code::node::run(result, operand<N>(frame)...);
        }(plan::ids_below<sizeof...(Inputs) / 2>{});
    }

private:
    using loops = plan::loops<Counts>;
    static constexpr int result_rank = loops::depth - count_of(Options::reduced);
    static constexpr int inputs[sizeof...(Inputs)] = {Inputs...};

    template <int Input> using step = plan::type_at<inputs[Input], plan::types<Steps...>>;
    template <std::int64_t Rank> static constexpr int rank_in(plan::constant<std::int64_t, Rank>) { return Rank; }
    template <class Memlet> static Memlet memlet_in(plan::read<Memlet>);
    template <int N> static constexpr int rank_of = rank_in(step<library::user::first_operand + (2 * N)>{});

    template <class Memlet, class T, std::size_t Rank, class Frame>
    static array_view<T, Rank, layout::strided> view_of(const Frame& frame, int first_axis) {
        box<loops::depth> all = whole_box<loops>(frame);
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

    template <int N, class Frame> static auto operand(const Frame& frame) {
        constexpr int input = library::user::first_operand + (2 * N) + 1;
        if constexpr (rank_of<N> == 0) {
            return plan::evaluator<plan::tasklet<Steps...>>::template step_at<inputs[input]>(
                frame, whole_box<loops>(frame).begin);
        } else {
            constexpr int first_axis = []<int... Earlier>(plan::ids<Earlier...>) {
                return (result_rank + ... + rank_of<Earlier>);
            }(plan::ids_below<N>{});
            using memlet = decltype(memlet_in(step<input>{}));
            return view_of<memlet, const typename memlet::type, rank_of<N>>(frame, first_axis);
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
