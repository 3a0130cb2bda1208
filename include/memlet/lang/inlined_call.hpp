#pragma once

// A kernel that is called in a kernel is traced in place, with indices of its own.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/trace.hpp>

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

template <class X> constexpr bool belongs_to_a_kernel() {
    if constexpr (any_expr<X>)
        return std::remove_cvref_t<X>::traits.is_traced;
    else if constexpr (is_traced_callable<std::remove_cvref_t<X>>)
        return true;
    else if constexpr (operand<X> || !has_members<X>)
        return false;
    else
        return []<class... Members>(member_list<Members...>) {
            return (belongs_to_a_kernel<Members>() || ...);
        }(members_of<X>{});
}

template <class X> constexpr void find_trace(const X& x, program*& found) {
    if constexpr (!belongs_to_a_kernel<X>())
        return;
    else if constexpr (any_expr<X>)
        found = x.trace();
    else if constexpr (is_traced_callable<X>)
        found = x.code;
    else
        visit_members(x, [&](const auto&... member) { (find_trace(member, found), ...); });
}

/// Records all of `x` that names an index, which fixes whose index that is. With `KeepsPlaces` a place stays one, of
/// the array that `rebind` makes of its own.
template <bool KeepsPlaces, class X, class Rebind>
constexpr auto recorded(program& code, const X& x, const Rebind& rebind) {
    if constexpr (operand<X> || any_expr<X>) {
        constexpr expression_traits traits = std::conditional_t<any_expr<X>, X, value_type_of<const X&>>::traits;
        if constexpr (traits.diagnosed != type_diagnostic::none || traits.is_foreign) {
            return erroneous<first_of(traits.diagnosed, type_diagnostic::foreign_data), traits, X>();
        } else if constexpr (traits.is_index) {
            return expr<tags::outer_index>({&code, x.record(code)});
        } else if constexpr (!traits.is_selector && !(KeepsPlaces && traits.is_place)) {
            return expr<tags::handle<traits.value, traits.rank>>({&code, to_value(x).record(code)});
        } else if constexpr (requires { x.tag().frozen; }) {
            return X(rebind(x.tag()));
        } else {
            return x.visit_operands([&](const auto&... part) {
                return expr<typename X::tag_type, decltype(recorded<true>(code, part, rebind))...>{
                    x.tag(), recorded<true>(code, part, rebind)...};
            });
        }
    } else if constexpr (has_members<X>) {
        return map_members(x, [&](const auto& member) { return recorded<KeepsPlaces>(code, member, rebind); });
    } else if constexpr (is_traced_callable<X>) {
        return x;
    } else if constexpr (is_integral_constant<X>) {
        return recorded<KeepsPlaces>(code, X::value, rebind);
    } else {
        return erroneous<type_diagnostic::not_an_argument, expression_traits{}, X>();
    }
}

template <class Body, class Arguments, class Rebind>
constexpr auto trace_call(program& code, const Arguments& arguments, const Rebind& rebind) {
    auto stand_ins = recorded<true>(code, arguments, rebind);
    ++code.call_depth;
    if constexpr (std::is_void_v<decltype(std::apply(Body{}, stand_ins))>) {
        std::apply(Body{}, stand_ins);
        --code.call_depth;
    } else {
        auto results = recorded<false>(code, std::apply(Body{}, stand_ins), rebind);
        --code.call_depth;
        return results;
    }
}

template <class Body, class... Arguments> constexpr auto inline_call(const Arguments&... given) {
    program* found = nullptr;
    (find_trace(given, found), ...);
    program& code = *found;
    const std::tuple<const Arguments&...> arguments(given...);

    list<int> arrays; // of the places among the arguments, in order
    bool any_twice = false;
    recorded<true>(code, arguments, [&](auto place) {
        any_twice = any_twice || arrays.contains(place.id);
        arrays.push(place.id);
        return place;
    });
    // An argument that is only read behaves as if copied at the call. A trial on separate arrays shows which those are.
    list<bool> is_copied(arrays.size());
    if (any_twice) {
        program before = code;
        const int first = code.arrays.size();
        for (const int id : arrays) code.arrays[code.arrays.push(code.arrays[id])].traits.written = false;
        int next = first;
        trace_call<Body>(code, arguments, [&](auto place) { return place.id = next++, place.frozen = none, place; });
        for (int n = 0; n < arrays.size(); ++n) is_copied[n] = !code.arrays[first + n].traits.written;
        // nvcc 13 cannot evaluate the assignment of a program.
        std::destroy_at(&code);
        std::construct_at(&code, std::move(before));
    }
    int next = 0;
    return trace_call<Body>(code, arguments, [&](auto place) {
        if (is_copied[next++]) place.frozen = place.record(code, {});
        return place;
    });
}

} // namespace memlet::detail
