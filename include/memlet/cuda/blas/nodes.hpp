#pragma once

// The GEMM node, alone or with its epilogue, and the network node.

#include <memlet/cuda/blas/fused.hpp>
#include <memlet/cuda/blas/multiply.hpp>
#include <memlet/cuda/map/group.hpp>
#include <memlet/library/einsum/network.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/plan/operands.hpp>
#include <memlet/runtime/network_steps.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::cuda {

template <class Instruction> inline constexpr bool reads_device = false;
template <class Memlet> inline constexpr bool reads_device<plan::read<Memlet>> = true;
template <class Affine> inline constexpr bool reads_device<plan::symbolic<Affine>> = Affine::needs_data;

/// The alpha and beta of a node, which are steps. Alpha is a literal other than 0. `Beta` may be `none`, for 0.
template <class Node, int Alpha, int Beta> class factors_of {
    using T = typename Node::target::type;

    template <int Root, class... Instructions> static constexpr bool is_from_data(plan::tasklet<Instructions...>) {
        if constexpr (Root == none) {
            return false;
        } else {
            int n = 0;
            bool found = false;
            ((found = (plan::instructions_needed_for<typename Node::body, Root>::needed[n++] &&
                       reads_device<Instructions>) ||
                      found),
             ...);
            return found;
        }
    }

public:
    static constexpr bool beta_is_data = is_from_data<Beta>(typename Node::body{});

    blas::factor_values<T> on_host{1, 1, 1, 0}; // 1 for one from data

    template <class Frame> explicit factors_of(const Frame& frame) {
        using steps = plan::evaluator<typename Node::body>;
        [[maybe_unused]] const std::int64_t origin[Node::depth] = {};
        on_host.alpha = steps::template instruction_at<Alpha>(frame, origin);
        if constexpr (Beta == none)
            on_host.beta = 0;
        else if constexpr (!beta_is_data)
            on_host.beta = steps::template instruction_at<Beta>(frame, origin);
    }

    /// A beta from data stays on the device, where a kernel works it out.
    template <class Frame> blas::factors<T> for_library([[maybe_unused]] const Frame& frame) const {
        if constexpr (beta_is_data) {
            std::byte* const values = frame.call->room(use::factors, sizeof(on_host));
            launch(*frame.call, kernel<typename Frame::for_device>{frame.with_scratch(0), values}, {});
            return {reinterpret_cast<const blas::factor_values<T>*>(values), true, on_host.beta != T{0}};
        } else {
            return {&on_host, false, on_host.beta != T{0}};
        }
    }

    template <class Frame> struct kernel {
        Frame frame;
        std::byte* memory;

        MEMLET_DEVICE void operator()() const {
            if (thread::index() != 0) return;
            const Frame own = frame;
            const std::int64_t origin[Node::depth] = {};
            auto* const values = reinterpret_cast<on_device<T>*>(memory);
            values[2] = convert<on_device<T>>(1);
            values[0] = instruction_at<Node, Alpha>(own, origin);
            values[1] = values[3] = convert<on_device<T>>(0);
            if constexpr (Beta != none) values[1] = instruction_at<Node, Beta>(own, origin);
        }
    };
};

template <class Memlet, int Depth, class Frame> std::int64_t stride_of(const Frame& frame, int axis) {
    std::int64_t origin[Depth] = {};
    return Memlet::stride(frame, origin, axis);
}

template <class Memlet, class Frame> typename Memlet::type* first_element(const Frame& frame) {
    const std::int64_t origin[max_axes] = {};
    return Memlet::address(frame, origin);
}

template <class... Counts, class Frame>
small_list<std::int64_t, max_axes> counts_of(plan::types<Counts...>, const Frame& frame) {
    return {{std::max<std::int64_t>(Counts::at(frame), 0)...}, sizeof...(Counts)};
}

inline blas::role role_of(int axis, bit_set reduced, bit_set of_a, bit_set of_b) {
    if (has(reduced, axis)) return blas::k;
    return has(of_a, axis) == has(of_b, axis) ? blas::batch : has(of_a, axis) ? blas::m : blas::n;
}

template <class Counts, class Tasklet, class C, class Options, int A, int B, int Alpha, int Beta>
struct node_runner<plan::library_node<library::gemm, Counts, Tasklet, C, Options, A, B, Alpha, Beta>> {
    using node = plan::library_node<library::gemm, Counts, Tasklet, C, Options, A, B, Alpha, Beta>;
    using T = typename C::type;
    using left = typename plan::operand<Tasklet, A>::memlet;
    using right = typename plan::operand<Tasklet, B>::memlet;
    using factors = factors_of<node, Alpha, Beta>;

    static blas::role role_of(int axis) { return cuda::role_of(axis, Options::reduced, left::axes, right::axes); }

    template <class Frame, class ResultStride>
    static blas::shape shape_of(const Frame& frame, const ResultStride& result_stride) {
        const auto counts = counts_of(Counts{}, frame);
        blas::shape all;
        for (int axis = 0; axis < node::depth; ++axis)
            all.add(role_of(axis), {counts[axis],
                                    {stride_of<left, node::depth>(frame, axis),
                                     stride_of<right, node::depth>(frame, axis), result_stride(axis)}});
        return all;
    }

    template <class Frame> static void run(const Frame& frame) {
        const blas::shape all = shape_of(frame, [&](int axis) { return stride_of<C, node::depth>(frame, axis); });
        if (!all.has_results()) return;
        const factors scales(frame);
        const bool has_terms = all.count(blas::k) > 0;
        // Unless it changes, C need not exist.
        if (!has_terms && !factors::beta_is_data && scales.on_host.beta == T{1}) return;
        blas::multiplication<typename left::type, T>(*frame.call, all, has_terms ? first_element<left>(frame) : nullptr,
                                                     has_terms ? first_element<right>(frame) : nullptr,
                                                     first_element<C>(frame), scales.for_library(frame))
            .run();
    }
};

/// What the epilogue of a GEMM does with the array `Product`. Its `bias` is a memlet, or `void`.
template <int Product, class... Instructions> struct epilogue_in {
    using bias = void;
    static constexpr bool has_relu = false;
};
template <int Product, class Instruction, class... Instructions>
struct epilogue_in<Product, Instruction, Instructions...> : epilogue_in<Product, Instructions...> {};
template <int Product, class Memlet, class... Instructions>
    requires(Memlet::array_type::id != Product)
struct epilogue_in<Product, plan::read<Memlet>, Instructions...> : epilogue_in<Product, Instructions...> {
    using bias = Memlet;
};
template <int Product, class T, bit_set Axes, int Source, class... Instructions>
struct epilogue_in<Product, plan::operation<ops::relu, T, Axes, Source>, Instructions...>
    : epilogue_in<Product, Instructions...> {
    static constexpr bool has_relu = true;
};

template <class Product, class Map> struct fused_product;

template <class Product, int... OfProduct, class Counts, class... Instructions, class D, class Write, int... OfMap>
struct fused_product<
    plan::member<Product, plan::along<OfProduct, 0, 0>...>,
    plan::member<plan::map<Counts, plan::tasklet<Instructions...>, D, Write>, plan::along<OfMap, 0, 0>...>> {
    using gemm = node_runner<Product>;
    using after = epilogue_in<Product::target::array_type::id, Instructions...>;

    /// Returns false if the two must run apart.
    template <class Frame> static bool run(const Frame& frame) {
        const blas::shape all = gemm::shape_of(frame, [&](int axis) {
            return ((axis == OfProduct ? stride_of<D, Counts::size>(frame, OfMap) : 0) + ...);
        });
        if (!all.has_results() || all.count(blas::k) == 0) return false;
        blas::epilogue<typename D::type> finish{.has_relu = after::has_relu};
        if constexpr (!std::is_void_v<typename after::bias>) {
            constexpr int own = lowest(after::bias::axes);
            const int axis = ((OfMap == own ? OfProduct : 0) + ...);
            finish.bias = first_element<typename after::bias>(frame), finish.bias_along = gemm::role_of(axis);
            const std::int64_t count = counts_of(Counts{}, frame)[own];
            if (finish.bias_along == blas::batch || all.count(finish.bias_along) != count ||
                (count > 1 && stride_of<typename after::bias, Counts::size>(frame, own) != 1))
                return false;
        }
        const auto alpha = typename gemm::factors(frame).on_host.alpha;
        return blas::multiply_fused<typename gemm::left::type>(
            *frame.call, all, alpha, first_element<typename gemm::left>(frame),
            first_element<typename gemm::right>(frame), first_element<D>(frame), finish);
    }
};

template <class Member> inline constexpr bool is_library_member = false;
template <class Node, class... Along>
inline constexpr bool is_library_member<plan::member<Node, Along...>> = requires { Node::attributes; };

template <class Counts, class Sizes, class... Tiles, class Product, class Map>
    requires is_library_member<Product>
struct node_runner<plan::group<Counts, Sizes, plan::types<Tiles...>, Product, Map>> {
    template <class Frame> static void run(Frame& frame) {
        if (!fused_product<Product, Map>::run(frame))
            run_whole_members(plan::types<Tiles...>{}, plan::types<Product, Map>{}, frame);
    }
};

template <class Counts, class Tasklet, class C, class Options, int Product, int Alpha>
struct node_runner<plan::library_node<library::network, Counts, Tasklet, C, Options, Product, Alpha>> {
    using node = plan::library_node<library::network, Counts, Tasklet, C, Options, Product, Alpha>;
    using network = runtime::network_of<Counts, Tasklet, C, Product>;
    using T = typename C::type;

    template <class Frame> static void run(const Frame& frame) {
        context& call = *frame.call;
        const auto counts = counts_of(Counts{}, frame);
        // Seen as one product, which is all that it takes to clear the result.
        const blas::shape whole = shape_of({0, 0, node::all_axes, node::all_axes & ~Options::reduced}, {}, {},
                                           network::template term_of<C>(frame), counts);
        if (!whole.has_results()) return;
        const factors_of<node, Alpha, none> scales(frame);
        if (whole.count(blas::k) == 0)
            return blas::multiplication<T, T>(call, whole, nullptr, nullptr, first_element<C>(frame),
                                              scales.for_library(frame))
                .run();

        auto steps = network::instructions_for(frame, counts.items);
        network::find_data(frame, steps.terms);
        const int count = steps.order.steps.size;
        std::byte* const memory = call.room(use::tiles, steps.starts[count]);
        const blas::factor_values<T> plain{1, 0, 1, 0};
        for (int n = 0; n < count; ++n) {
            const library::pairwise_step& step = steps.order.steps[n];
            const runtime::network_term& left = steps.terms[step.left];
            const runtime::network_term& right = steps.terms[step.right];
            T* const result = n + 1 < count ? reinterpret_cast<T*>(memory + steps.starts[n]) : first_element<C>(frame);
            steps.terms[count + 1 + n].data = reinterpret_cast<const std::byte*>(result);
            blas::multiplication<T, T>(
                call, shape_of(step, left, right, steps.terms[count + 1 + n], counts),
                reinterpret_cast<const T*>(left.data), reinterpret_cast<const T*>(right.data), result,
                n + 1 < count ? blas::factors<T>{&plain, false, false} : scales.for_library(frame))
                .run();
        }
    }

private:
    static blas::shape shape_of(const library::pairwise_step& step, const runtime::network_term& left,
                                const runtime::network_term& right, const runtime::network_term& result,
                                const small_list<std::int64_t, max_axes>& counts) {
        blas::shape all;
        for (bit_set rest = step.labels; rest != 0; rest &= rest - 1) {
            const int axis = lowest(rest);
            all.add(role_of(axis, ~step.kept, left.axes, right.axes),
                    {counts[axis], {left.strides[axis], right.strides[axis], result.strides[axis]}});
        }
        return all;
    }
};

} // namespace memlet::detail::cuda
