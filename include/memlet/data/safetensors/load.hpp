#pragma once

// Views the tensors of an archive, and fills numbers, arrays and structs of them.

#include <memlet/data/adapt.hpp>
#include <memlet/data/cursor.hpp>
#include <memlet/data/refusal.hpp>
#include <memlet/data/safetensors/archive.hpp>
#include <memlet/data/safetensors/names.hpp>
#include <memlet/data/safetensors/types.hpp>
#include <memlet/data/struct_arrays.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

namespace memlet::detail::safetensors {

/// A target is walked three times, so that whatever is wrong, a lack of memory too, shows before the first write.
enum class phase : std::uint8_t { check, allocate, write };

struct walk {
    phase stage = phase::check;
    std::vector<std::function<void()>> undo; // each empties a container again
};

/// An extent of -1 matches any.
inline void check_shape(const archive& file, const entry& stored, std::span<const std::int64_t> wanted) {
    const auto match = [](std::int64_t found, std::int64_t extent) {
        return extent == dynamic_extent || extent == found;
    };
    if (std::ranges::equal(stored.shape, wanted, match)) return;
    const bool is_rank = std::ranges::all_of(wanted, [](std::int64_t extent) { return extent == dynamic_extent; });
    file.refuse(
        quoted_name(stored.name) + " has shape " + shape_text(stored.shape) + ", but " +
        (is_rank ? "rank " + std::to_string(wanted.size()) : std::string("shape ") + parenthesised(wanted).text()) +
        " was asked for");
}

inline const stored_type& convertible_type(const archive& file, const entry& stored, dtype wanted) {
    const stored_type* type = type_named(stored.type);
    const std::string holds = quoted_name(stored.name) + " holds " + excerpt(stored.type);
    if (type == nullptr || !type->can_become(dtype::complex128)) file.refuse(holds + ", which memlet cannot convert");
    if (!type->can_become(wanted))
        file.refuse(holds + ", which cannot become " + std::string(name_of(wanted)) + " without loss");
    return *type;
}

/// `View` is only a type here: this comes before memory is set aside.
template <class View> const entry& fitting_entry(const archive& file, std::string_view name) {
    const entry& stored = file.at(name);
    check_shape(file, stored, for_each_axis<View::rank>([](std::size_t axis) { return View::static_extent(axis); }));
    convertible_type(file, stored, dtype_of<typename View::element_type>);
    return stored;
}

template <number T>
void read_run(const archive& file, const entry& stored, std::size_t first, T* target, std::size_t count) {
    const stored_type& type = convertible_type(file, stored, dtype_of<T>);
    const char* source = stored.bytes.data() + (first * static_cast<std::size_t>(type.bits / 8));
    if (const std::string misfit = convert_elements(type, source, target, count); !misfit.empty())
        file.refuse(quoted_name(stored.name) + " holds " + misfit + ", which does not fit in " +
                    std::string(name_of(dtype_of<T>)));
}

template <number T> constexpr std::size_t chunk_size = 16384 / sizeof(T);

/// Only integers can fail to fit.
template <number T> void check_elements(const archive& file, const entry& stored) {
    const stored_type& type = convertible_type(file, stored, dtype_of<T>);
    if (!type.own || kind_of(*type.own) != number_kind::integer || *type.own == dtype_of<T>) return;
    const std::size_t size = stored.bytes.size() / static_cast<std::size_t>(type.bits / 8);
    T chunk[chunk_size<T>];
    for (std::size_t done = 0; done < size; done += chunk_size<T>)
        read_run(file, stored, done, chunk, std::min(size - done, chunk_size<T>));
}

template <number T, std::size_t Rank>
void read_elements(const archive& file, phase now, const entry& stored,
                   const array_view<T, Rank, layout::strided>& target) {
    // Scalars are often saved with one axis.
    if (Rank != 0 || stored.shape != std::vector<std::int64_t>{1})
        check_shape(file, stored, for_each_axis<Rank>([&](std::size_t axis) { return target.extent(axis); }));
    if (now == phase::check) check_elements<T>(file, stored);
    if (now != phase::write) return;
    const auto size = static_cast<std::size_t>(target.size());
    if (size == 0 || is_packed_row_major(target)) return read_run(file, stored, 0, target.data(), size);

    T chunk[chunk_size<T>];
    row_major_cursor<T, Rank> cursor(target);
    for (std::size_t done = 0; done < size; done += chunk_size<T>) {
        const std::size_t count = std::min(size - done, chunk_size<T>);
        read_run(file, stored, done, chunk, count);
        for (std::size_t n = 0; n < count; ++n) cursor.next() = chunk[n];
    }
}

template <number T, std::size_t Rank>
array_view<const T, Rank> view_in_place(const archive& file, std::string_view name) {
    const entry& stored = file.at(name);
    if (stored.type != name_in_files(dtype_of<T>))
        file.refuse(quoted_name(name) + " holds " + excerpt(stored.type) + ", not " +
                    std::string(name_of(dtype_of<T>)) + "; load converts, but view does not");
    check_shape(file, stored, for_each_axis<Rank>([](std::size_t /*axis*/) { return dynamic_extent; }));
    if (std::is_same_v<T, bool> && stored.bytes.find_first_not_of({"\0\1", 2}) != std::string_view::npos)
        file.refuse(quoted_name(name) + " holds a BOOL that is neither 0 nor 1; load converts it");
    return packed_view<layout::row_major, dynamic_shape<Rank>>(
        static_cast<const T*>(file.aligned_bytes(stored, alignof(T))),
        for_each_axis<Rank>([&](std::size_t axis) { return stored.shape[axis]; }));
}

template <class X> constexpr std::size_t rank_of_container = decltype(view(std::declval<X&>()))::rank;

template <class X, class Axes = std::make_index_sequence<rank_of_container<X>>> constexpr bool has_resize = false;
template <class X, std::size_t... Axis>
    requires requires(X& x, const std::int64_t* extents) { x.resize(extents[Axis]...); }
constexpr bool has_resize<X, std::index_sequence<Axis...>> = true;

/// Whether a container can change its extents.
template <class X>
concept resizable = owning_array<X> && (is_vector<X> || has_resize<X> ||
                                        std::is_constructible_v<X, uninitialised, per_axis<rank_of_container<X>>>);

/// Gives a container the first of these extents.
template <resizable X> void take_extents(X& x, const std::vector<std::int64_t>& shape) {
    [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        if constexpr (is_vector<X>)
            x.resize(static_cast<std::size_t>(shape[0]));
        else if constexpr (has_resize<X>)
            x.resize(shape[Axis]...);
        else
            x = X(per_axis<sizeof...(Axis)>{shape[Axis]...});
    }(std::make_index_sequence<rank_of_container<X>>{});
}

/// Likewise for an empty one, in a way that can be undone.
template <resizable X> void allocate(walk& now, X& x, const std::vector<std::int64_t>& shape) {
    if (now.stage == phase::allocate) {
        const auto old = for_each_axis<rank_of_container<X>>([&](std::size_t axis) { return view(x).extent(axis); });
        now.undo.emplace_back(
            [&x, extents = std::vector<std::int64_t>(old.begin(), old.end())] { take_extents(x, extents); });
    }
    take_extents(x, shape);
}

/// How many items the file has below a name: one more than the highest number there.
inline std::size_t items_below(const archive& file, std::string_view name) {
    const std::string prefix = joined(name, "");
    const auto below = file.starting_with(prefix);
    std::size_t count = 0;
    for (const entry& each : below) {
        const char* end = each.name.data() + each.name.size();
        std::size_t number = 0;
        const auto [stop, failure] = std::from_chars(each.name.data() + prefix.size(), end, number);
        // Past as many items as there are tensors, one is missing, and will be named.
        if (failure == std::errc{} && (stop == end || *stop == '.'))
            count = std::max(count, std::min(number, below.size()) + 1);
    }
    return count;
}

template <class X> void load_into(const archive& file, walk& now, const std::string& name, X& x);

/// Checks each member against its type, and returns the first.
template <class Views> const entry& first_fitting_member(const archive& file, const std::string& name, Views& views) {
    if constexpr (array_like<Views>) {
        return fitting_entry<Views>(file, name);
    } else {
        const entry* first = nullptr;
        for_each_part(name, views, [&](const std::string& inner, auto& member) {
            const entry& found = first_fitting_member(file, inner, member);
            if (first == nullptr) first = &found;
        });
        return *first;
    }
}

template <class X> void load_members_as_arrays(const archive& file, walk& now, const std::string& name, X& x) {
    auto views = member_views(x);
    if constexpr (resizable<X>) {
        if (view(x).size() == 0) {
            X trial = x;
            X& sized = now.stage == phase::check ? trial : x;
            allocate(now, sized, first_fitting_member(file, name, views).shape);
            auto new_views = member_views(sized);
            return load_into(file, now, name, new_views);
        }
    }
    load_into(file, now, name, views);
}

template <class X> void load_parts(const archive& file, walk& now, const std::string& name, X& x) {
    if constexpr (requires { std::size(x); } && !struct_like<X>) {
        // An empty vector needs an item too, so that the first is reported missing if there are none.
        const std::size_t count = std::max<std::size_t>(items_below(file, name), is_vector<X> ? 1 : 0);
        if constexpr (is_vector<X>) {
            if (x.empty() && now.stage == phase::check) {
                X trial(1, x.get_allocator());
                for (std::size_t n = 0; n < count; ++n) load_into(file, now, joined(name, std::to_string(n)), trial[0]);
                return;
            }
            if (x.empty()) {
                now.undo.emplace_back([&x] { x.clear(); });
                x.resize(count);
            }
        }
        if (count > std::size(x))
            file.refuse("it has more items below " + quoted_name(name) + " than the " + std::to_string(std::size(x)) +
                        " that were asked for");
    }
    for_each_part(name, x, [&](const std::string& inner, auto& part) { load_into(file, now, inner, part); });
}

template <class X> void load_into(const archive& file, walk& now, const std::string& name, X& x) {
    if constexpr (single_tensor<X>) {
        using view_type = decltype(view(x));
        using T = typename view_type::element_type;
        static_assert(!std::is_const_v<T>, "load cannot write to what is const; a read-only view comes from view");
        if constexpr (!std::is_const_v<T>) {
            if constexpr (resizable<X>) {
                if (view(x).size() == 0) {
                    const entry& stored = fitting_entry<view_type>(file, name);
                    if (now.stage == phase::check) return check_elements<T>(file, stored);
                    allocate(now, x, stored.shape);
                }
            }
            read_elements<T, view_type::rank>(file, now.stage, file.at(name), view(x));
        }
    } else if constexpr (struct_array<X>) {
        if constexpr (has_parts<X>)
            if (items_below(file, name) > 0) return load_parts(file, now, name, x);
        load_members_as_arrays(file, now, name, x);
    } else if constexpr (has_parts<X>) {
        load_parts(file, now, name, x);
    } else {
        refuse_type<std::remove_const_t<X>>();
    }
}

/// Leaves `x` as it was if it throws.
template <class X> void load(const archive& file, const std::string& name, X& x) {
    walk now;
    load_into(file, now, name, x);
    try {
        now.stage = phase::allocate;
        load_into(file, now, name, x);
    } catch (...) {
        for (; !now.undo.empty(); now.undo.pop_back()) now.undo.back()();
        throw;
    }
    now.stage = phase::write;
    load_into(file, now, name, x);
}

} // namespace memlet::detail::safetensors
