#pragma once

// Which types a file can hold, and the names that their parts have there. They are PyTorch's: "layers.0.weight".

#include <memlet/data/adapt.hpp>
#include <memlet/data/struct_arrays.hpp>
#include <memlet/support/members.hpp>

#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace memlet::detail::safetensors {

template <class X>
concept single_tensor = element<X> || array_like<X>;

template <class X> inline constexpr bool is_vector = false;
template <class Item, class Allocator>
inline constexpr bool is_vector<std::vector<Item, Allocator>> = !std::is_same_v<Item, bool>;

inline std::string joined(std::string_view prefix, std::string_view name) {
    std::string whole(prefix);
    if (!whole.empty() && !whole.ends_with('.')) whole += '.';
    return whole += name;
}

/// Calls `visitor` with the name and the value of each member, or of each item of a std::vector.
template <class X, class Visitor> void for_each_part(std::string_view prefix, X& x, const Visitor& visitor) {
    [[maybe_unused]] std::size_t position = 0;
    if constexpr (struct_like<X>)
        visit_members(x,
                      [&](auto&... member) { (visitor(joined(prefix, form_of<X>::names[position++]), member), ...); });
    else if constexpr (requires { std::begin(x); })
        for (auto& item : x) visitor(joined(prefix, std::to_string(position++)), item);
    else
        visit_members(x, [&](auto&... member) { (visitor(joined(prefix, std::to_string(position++)), member), ...); });
}

template <class X>
concept has_parts = is_vector<std::remove_const_t<X>> || has_members<X>;

} // namespace memlet::detail::safetensors
