#pragma once

// Single statements on the caller's own data. The expression is replayed from its type as a kernel whose arguments are
// its leaves, numbers included.

#include <memlet/kernel/call.hpp>
#include <memlet/lang/expression.hpp>
#include <memlet/lang/table.hpp>
#include <memlet/lang/trace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

namespace tags {

/// The caller's array. `Owner` keeps a temporary alive for as long as the expression lives.
template <class View, class Owner = std::nullptr_t>
struct data : leaf<expression_traits{{dtype_of<typename View::element_type>, false}, View::rank, true, false, true}> {
    using parameter = typename parameter_for_view<View, true>::type;
    View view;
    Owner owner;

    explicit data(const View& viewed, Owner kept = {}) : view(viewed), owner(std::move(kept)) {}

    const View& elements() const { return view; }
};

/// A named container, whose elements may move before the expression is used.
template <class Container, class View = view_of<Container>>
struct container
    : leaf<expression_traits{{dtype_of<typename View::element_type>, false}, View::rank, true, false, true}> {
    using parameter = typename parameter_for_view<View, true>::type;
    Container* address;

    explicit container(Container& named) : address(std::addressof(named)) {}

    MEMLET_INLINE View elements() const { return as_view(*address); }
};

} // namespace tags

inline constexpr naming statement_arrays{"the statement's array"};

template <class X> inline constexpr bool is_own_array = false;
template <class T, std::size_t Rank> inline constexpr bool is_own_array<tensor<T, Rank>> = true;
template <class T, std::size_t Rank, layout Layout, class Shape>
inline constexpr bool is_own_array<array_view<T, Rank, Layout, Shape>> = true;

template <class Array>
    requires array_like<Array> || lazy_eigen_expression<Array>
struct foreign_operand<Array> {
    static constexpr bool exists = true;
    static constexpr bool has_operators = is_own_array<Array>;

    template <class X> static auto make(X&& x) {
        if constexpr (!array_like<Array>) {
            return keep(x.eval());
        } else if constexpr (owns_elements<Array> && !std::is_lvalue_reference_v<X>) {
            return keep(std::forward<X>(x));
        } else if constexpr (owns_elements<Array>) {
            return make_expr({}, tags::container<std::remove_reference_t<X>>(x));
        } else {
            return make_expr({}, tags::data<decltype(as_view(x))>(as_view(x)));
        }
    }

private:
    template <class X> static auto keep(X&& temporary) {
        const auto kept = std::make_shared<const std::remove_cvref_t<X>>(std::forward<X>(temporary));
        return make_expr({}, tags::data<decltype(as_view(*kept)), std::shared_ptr<const void>>(as_view(*kept), kept));
    }
};

template <class Tag>
concept literal_tag = std::derived_from<Tag, tags::literal<decltype(Tag::value)>>;

/// Outside a kernel, a table is one more array.
template <class Tag> struct table_data {};
template <class T, std::int64_t... Extents> struct table_data<tags::table<T, Extents...>> {
    using parameter = array_parameter<dtype_of<T>, sizeof...(Extents) - 1, false, Extents...>;
    static auto view_of(const tags::table<T, Extents...>& tag) { return view(tag.elements.data(), {Extents...}); }
};

/// Enters an expression type into a program, with its leaves as the next arguments.
template <class Tag, class... Operands>
constexpr int replay(std::type_identity<expr<Tag, Operands...>> /*type*/, program& code, int& arrays) {
    if constexpr (requires { typename Tag::parameter; })
        return Tag::parameter::declare(code, ++arrays).record(code);
    else if constexpr (requires { typename table_data<Tag>::parameter; })
        return table_data<Tag>::parameter::declare(code, ++arrays).record(code);
    else if constexpr (literal_tag<Tag>)
        return scalar_parameter<dtype_of<decltype(Tag::value)>, true>::declare(code, 0).record(code);
    else
        return Tag{}.record(code, operand_ids<sizeof...(Operands)>{
                                      {replay(std::type_identity<Operands>{}, code, arrays)...}, sizeof...(Operands)});
}

/// Binds the leaves in the order in which `replay` meets them.
template <class Frame, class Tag, class... Operands>
MEMLET_INLINE void bind_leaves(Frame& frame, int& next, const expr<Tag, Operands...>& tree) {
    if constexpr (requires { typename Tag::parameter; })
        runtime::bind(frame, next++, tree.tag().elements());
    else if constexpr (requires { typename table_data<Tag>::parameter; })
        runtime::bind(frame, next++, table_data<Tag>::view_of(tree.tag()));
    else if constexpr (literal_tag<Tag>)
        runtime::bind(frame, next++, tree.tag().value);
    else
        tree.visit_operands([&](const auto&... operand)
                                MEMLET_INLINE_LAMBDA { (bind_leaves(frame, next, operand), ...); });
}

template <class Tree> inline constexpr std::size_t leaves_in = 0;
template <class Tag, class... Operands>
inline constexpr std::size_t leaves_in<expr<Tag, Operands...>> = requires { typename Tag::parameter; } || requires {
    typename table_data<Tag>::parameter;
} || literal_tag<Tag> ? 1 : (0 + ... + leaves_in<Operands>);

/// A bit for each argument that is the very same array as the first, as `scaled_update` asks for.
template <class Target, class... Others, class Frame>
std::int64_t aliases_of_target(plan::types<Target, Others...> /*arguments*/, const Frame& frame) {
    const auto& target = frame.arrays[Target::id];
    const auto is_same = [&target](const auto& other) {
        return other.data == target.data && std::equal(target.strides, target.strides + Target::rank, other.strides);
    };
    return (0 | ... |
            (Others::id < 63 && Others::rank == Target::rank && is_same(frame.arrays[Others::id])
                 ? std::int64_t{1} << (Others::id % 63)
                 : 0));
}

template <class Target, class Value, class Op> struct assignment_source {
    static constexpr void trace(program& code) {
        int arrays = 0;
        const int target = replay(std::type_identity<Target>{}, code, arrays);
        record_assignment(code, target, replay(std::type_identity<Value>{}, code, arrays), code_of_assignment<Op>(), 0,
                          true);
    }
};

template <class Value> struct evaluation_source {
    static constexpr void trace(program& code) {
        int arrays = 0;
        code.define(storage::result, replay(std::type_identity<Value>{}, code, arrays), 0);
    }
};

template <class Source, class Executor, class... Trees> MEMLET_INLINE auto run_statement(const Trees&... trees) {
    using plan = typename compiled<Source>::type;
    typename plan::frame frame;
    frame.threads = 0;
    int next = 0;
    (bind_leaves(frame, next, trees), ...);
    if constexpr (std::extent_v<decltype(frame.scalars)> > (leaves_in<Trees> + ...) && (leaves_in<Trees> + ...) > 0)
        runtime::bind(frame, next, aliases_of_target(typename plan::arguments{}, frame));
    return run_plan<plan, Executor>(frame, &statement_arrays, typename plan::results{}, nullptr);
}

template <class Target> struct immediate_assignment {
    template <class Op, class Value>
    MEMLET_INLINE static auto run([[maybe_unused]] const Target& target, [[maybe_unused]] const Value& value) {
        using source = assignment_source<Target, Value, Op>;
        if constexpr (compiled<source>::is_valid)
            run_statement<source, host::executor>(target, value);
        else
            report_diagnostic<compiled<source>>();
    }
};

template <class View> struct statement_hooks {
    template <class Source> MEMLET_INLINE static auto assign(const View& target, Source&& source) {
        assign_outside_kernel<void>(target, std::forward<Source>(source));
    }

    template <class... Subscripts> static auto subscript(const View& array, const Subscripts&... subscripts) {
        return to_value(array)(subscripts...);
    }
};

} // namespace detail

/// The value of an expression: an `ml::tensor`, or a number for rank 0.
template <detail::operand X, class Executor = detail::host::executor>
constexpr auto eval([[maybe_unused]] X&& expression) {
    using value = detail::value_type_of<X>;
    using source = detail::evaluation_source<value>;
    constexpr detail::type_diagnostic diagnosed =
        first_of(value::traits.diagnosed, unless(!value::traits.is_traced, detail::type_diagnostic::eval_in_kernel));
    if constexpr (value::traits.diagnosed != detail::type_diagnostic::none && !value::traits.is_traced) {
        return detail::as_if_returned<value>();
    } else if constexpr (diagnosed != detail::type_diagnostic::none) {
        return detail::erroneous<diagnosed, value::traits, value>();
    } else if constexpr (!detail::compiled<source>::is_valid) {
        detail::report_diagnostic<detail::compiled<source>>();
        return detail::as_if_returned<value>();
    } else {
        auto results = detail::run_statement<source, Executor>(detail::to_value(std::forward<X>(expression)));
        return detail::as_returned(std::get<0>(results));
    }
}

} // namespace memlet::inline MEMLET_ISA
