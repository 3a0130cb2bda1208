#pragma once

// The arguments of a prepared kernel, in the form in which it keeps them from one run to the next.

#include <memlet/kernel/arguments.hpp>

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// A named container or struct is kept by its address, since its elements may move. A temporary is taken over. Of a
/// view or a number there is a copy, and of an Eigen expression that `IsFixed`, the value.
template <bool IsFixed = false, class X> auto kept(X&& x) {
    using plain = std::remove_cvref_t<X>;
    constexpr bool is_lvalue = std::is_lvalue_reference_v<X>;
    if constexpr (is_named<plain>) {
        return x;
    } else if constexpr (is_fixed<plain>) {
        return fixed_argument<decltype(kept<true>(std::forward<X>(x).held))>{kept<true>(std::forward<X>(x).held)};
    } else if constexpr (compound_argument<X> && !struct_like<X>) {
        return map_members(std::forward<X>(x),
                           []<class Member>(Member&& member) { return kept<IsFixed>(std::forward<Member>(member)); });
    } else if constexpr (!is_argument<X>()) {
        return named_argument<std::remove_reference_t<X>>{}; // for `prepare` to refuse, which knows its place
    } else if constexpr (is_lvalue && (owning_array<plain> || owns_device_elements<plain> || struct_like<plain> ||
                                       (!IsFixed && lazy_eigen_expression<plain>))) {
        return named_argument<std::remove_reference_t<X>>{std::addressof(x)};
    } else if constexpr (is_lvalue || lazy_eigen_expression<plain>) {
        return normalised(std::forward<X>(x));
    } else {
        return plain(std::forward<X>(x));
    }
}

} // namespace memlet::detail
