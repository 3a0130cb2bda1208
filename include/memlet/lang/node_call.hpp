#pragma once

// A call of an ml::user_node. It is recorded at once: as the node, or else as its expansion.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/gradient_rules.hpp>
#include <memlet/lang/inlined_call.hpp>
#include <memlet/library/user.hpp>
#include <memlet/ops/user.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// What `extents` returns: a tuple of integers for one result, and a tuple of those for several.
template <class Extents>
concept several_shapes = std::tuple_size_v<Extents> > 0 && tuple_like<std::tuple_element_t<0, Extents>>;

template <class Node, class... Operands>
concept counts_flops = requires(const Operands&... operands) { Node::flops(operands...); };

template <class Node>
concept has_result_types = tuple_like<typename Node::result_type>;

template <class Node, class... Operands>
concept has_expand = requires(const Operands&... operands) { Node::expand(operands...); };

template <class Node>
concept routine_for_devices = requires {
    typename Node::routine;
    Node::on_device;
};

template <class Node> struct expansion_of {
    template <class... Operands> constexpr auto operator()(const Operands&... operands) const {
        return Node::expand(operands...);
    }
};

template <class Shape, std::size_t... Axis>
constexpr type_diagnostic check_shape(std::index_sequence<Axis...> /*axes*/) {
    return first_of(
        value_type_of<const std::tuple_element_t<Axis, Shape>&>::traits.diagnosed...,
        check_integers<value_type_of<const std::tuple_element_t<Axis, Shape>&>::traits...>(),
        unless(sizeof...(Axis) >= 1 && sizeof...(Axis) <= library::user::max_operands, type_diagnostic::bad_user_node));
}

template <name_literal Name, class... Operands> class node_call {
    using node = user_node<Name>;
    using extents = decltype(node::extents(std::declval<const Operands&>()...));
    static constexpr bool has_several = several_shapes<extents>;
    using shapes = std::conditional_t<has_several, extents, std::tuple<extents>>;
    static constexpr std::size_t count = std::tuple_size_v<shapes>;

    template <std::size_t N> static constexpr int rank_of = std::tuple_size_v<std::tuple_element_t<N, shapes>>;

    template <std::size_t N> static constexpr ops::typed type_of_result() {
        constexpr dtype of_operand = std::tuple_element_t<0, std::tuple<Operands...>>::traits.value.type;
        if constexpr (requires { node::result_dtype(of_operand, 0); }) // a routine's follow from its operand's
            return {node::result_dtype(of_operand, N), false};
        else if constexpr (has_result_types<node>)
            return {dtype_of<std::tuple_element_t<N % std::tuple_size_v<typename node::result_type>,
                                                  typename node::result_type>>,
                    false};
        else if constexpr (requires { typename node::result_type; })
            return {dtype_of<typename node::result_type>, false};
        else
            return {of_operand, false};
    }

    template <std::size_t... N> static constexpr type_diagnostic check_results(std::index_sequence<N...> /*results*/) {
        constexpr int axes = (0 + ... + rank_of<N>)+(0 + ... + Operands::traits.rank);
        bool has_types = true;
        if constexpr (has_result_types<node>) has_types = std::tuple_size_v<typename node::result_type> == count;
        type_diagnostic in_flops = type_diagnostic::none;
        if constexpr (counts_flops<node, Operands...>)
            in_flops =
                check_integers<value_type_of<decltype(node::flops(std::declval<const Operands&>()...))>::traits>();
        return first_of(
            made_of<Operands::traits...>({}, 0).diagnosed, in_flops,
            check_shape<std::tuple_element_t<N, shapes>>(std::make_index_sequence<rank_of<N>>{})...,
            unless(count <= max_outputs && sizeof...(Operands) <= library::user::max_operands && axes <= max_axes,
                   type_diagnostic::bad_user_node),
            unless(has_types, type_diagnostic::bad_node_result_types));
    }

    template <class Made, std::size_t... N> static constexpr bool fits_results(std::index_sequence<N...> /*results*/) {
        using all = decltype(as_tuple<tuple_like<Made>>(std::declval<Made>()));
        if constexpr (std::tuple_size_v<all> != count ||
                      !requires { (std::tuple_element_t<N % std::tuple_size_v<all>, all>::traits, ...); })
            return false;
        else
            return ((std::tuple_element_t<N, all>::traits.rank == rank_of<N>) && ...);
    }

    template <class Operand> using whole = expr<tags::handle<Operand::traits.value, Operand::traits.rank>>;

    /// Operands and results are whole arrays with the shapes that `run` sees, so both give the same.
    template <std::size_t... N>
    static constexpr id_list expanded(program& code, const id_list& all_shapes, std::index_sequence<N...> results,
                                      const Operands&... operands) {
        using made_type = decltype(inline_call<expansion_of<node>>(std::declval<whole<Operands>>()...));
        if constexpr (!fits_results<std::conditional_t<std::is_void_v<made_type>, int, made_type>>(
                          decltype(results){})) {
            report<type_diagnostic::bad_node_expansion, node>();
            return all_shapes;
        } else {
            const auto made = as_tuple<tuple_like<made_type>>(
                inline_call<expansion_of<node>>(whole<Operands>({&code, code.completed(operands.record(code))})...));
            id_list ids{{std::get<N>(made).record(code)...}, count};
            for (int n = 0; n < ids.size; ++n) {
                const expression shape = code[all_shapes[n]];
                ids[n] = broadcast_to(code, code.completed(code.cast(ids[n], shape.value.type)), shape.operands);
            }
            return ids;
        }
    }

    template <std::size_t... N>
    static constexpr id_list record(program& code, std::index_sequence<N...> results, const Operands&... operands) {
        const auto shape_of = [&code](dtype type, const auto& shape) {
            return visit_members(shape, [&](const auto&... extent) {
                return code.node_shape(type, {{to_value(extent).record(code)...}, sizeof...(extent)});
            });
        };
        const shapes given = as_tuple<has_several>(node::extents(operands...));
        id_list parts{{shape_of(type_of_result<N>().type, std::get<N>(given))...}, count};
        if constexpr (has_expand<node, whole<Operands>...>)
            if (code.asked.expands_user_nodes() || code.derivative_order > 0)
                return expanded(code, parts, results, operands...);

        int flops = code.integer(1);
        if constexpr (counts_flops<node, Operands...>)
            flops = to_value(node::flops(operands...)).record(code);
        else
            for (const int extent : id_list(code[parts[0]].operands)) flops = code.apply<ops::multiply>(flops, extent);
        parts.push(flops);
        (parts.push(operands.record(code)), ...);
        const int extension = code.extension_named(spelled<Name>(), true);
        code.asked.extensions[extension].has_expansion = has_expand<node, whole<Operands>...>;
        code.asked.extensions[extension].has_device_code = routine_for_devices<node>;
        return {{code.user_node(extension, count, parts, N)...}, count};
    }

    template <std::size_t... N>
    static constexpr id_list record_with_rule(program& code, [[maybe_unused]] int line,
                                              std::index_sequence<N...> results, const Operands&... operands) {
        if constexpr (has_gradient<node>) {
            using rule =
                gradient_rule<node, has_several, member_list<handle_of<type_of_result<N>().type, rank_of<N>>...>,
                              whole<Operands>...>;
            if (code.derivative_order > 0) {
                const id_list given{{operands.record(code)...}, sizeof...(Operands)};
                const int order = std::exchange(code.derivative_order, 0);
                const id_list plain = record(code, results, operands...);
                code.derivative_order = order;
                return rule::beside(code, plain, given, line);
            }
        }
        return record(code, results, operands...);
    }

    template <std::size_t... N>
    static std::tuple<handle_of<type_of_result<N>().type, rank_of<N>>...> handles(std::index_sequence<N...>);
    using all_results = decltype(handles(std::make_index_sequence<count>{}));

public:
    using result = std::conditional_t<has_several, all_results, std::tuple_element_t<0, all_results>>;

    static constexpr type_diagnostic diagnosed = check_results(std::make_index_sequence<count>{});

    /// One value, or a tuple of several. Its type is not deduced, since the node's gradient may call it.
    static constexpr result make(source_line line, const Operands&... operands) {
        program* code = nullptr;
        (find_trace(operands, code), ...);
        const id_list ids = record_with_rule(*code, line.number, std::make_index_sequence<count>{}, operands...);
        if (line.number != 0) code->note_line(ids[0], line.number);
        return [&]<std::size_t... N>(std::index_sequence<N...>) {
            return result(std::tuple_element_t<N, all_results>({code, ids[N]})...);
        }(std::make_index_sequence<count>{});
    }

    /// Reports what is `diagnosed`, and gives what stands in for the results.
    static constexpr auto refuse() {
        report<diagnosed, node_call>();
        return []<std::size_t... N>(std::index_sequence<N...>) {
            if constexpr (has_several)
                return std::tuple(expr<tags::erroneous<type_of_result<N>(), rank_of<N>, true>>{}...);
            else
                return expr<tags::erroneous<type_of_result<0>(), rank_of<0>, true>>{};
        }(std::make_index_sequence<count>{});
    }
};

} // namespace memlet::detail
