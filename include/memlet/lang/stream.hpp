#pragma once

// Streams: arrays that are filled by appending.

#include <memlet/lang/array_functions.hpp>
#include <memlet/lang/expression.hpp>
#include <memlet/support/config.hpp>

#include <cstdint>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

/// The last axis of `Elements` holds each stream. `Size` is the place that counts what has been pushed.
template <class Elements, class Size> class stream_of {
public:
    constexpr stream_of(const Elements& elements, const Size& size) : elements_(elements), size_(size) {}

    /// Appends a number; or one for each value of its free indices; or all the elements of an array.
    template <operand X>
    constexpr auto push([[maybe_unused]] const X& value, [[maybe_unused]] int line = MEMLET_CALLER_LINE) const {
        constexpr expression_traits pushed = value_type_of<const X&>::traits;
        constexpr type_diagnostic diagnosed =
            first_of(Size::traits.diagnosed, check_assignment<Elements::traits.value.type, max_rank, void, pushed>(),
                     unless(!pushed.is_foreign, type_diagnostic::foreign_data),
                     unless(Size::traits.rank == 0, type_diagnostic::several_streams));
        if constexpr (diagnosed != type_diagnostic::none) {
            report<diagnosed, stream_of, X>();
        } else {
            program& code = *elements_.trace();
            const id_list ids{{elements_.record(code), size_.record(code), to_value(value).record(code)}, 3};
            code.push(ids[0], ids[1], ids[2], line);
        }
    }

    /// How many elements have been pushed so far; for an array of streams, an array.
    constexpr auto size() const { return size_.captured(); }

    /// One of an array of streams.
    template <class... Subscripts> constexpr auto operator()(const Subscripts&... subscripts) const {
        return stream_of<Elements, decltype(size_(subscripts...))>(elements_, size_(subscripts...));
    }

private:
    Elements elements_;
    Size size_;
};

} // namespace detail

/// An empty stream that fills the vector `elements`. A place of higher rank gives an array of streams, each along its
/// last axis.
template <detail::any_expr Elements> constexpr auto stream(const Elements& elements) {
    constexpr detail::expression_traits traits = Elements::traits;
    constexpr detail::type_diagnostic diagnosed =
        first_of(traits.diagnosed,
                 unless(traits.is_place && traits.is_traced && traits.rank > 0, detail::type_diagnostic::not_a_stream));
    if constexpr (diagnosed != detail::type_diagnostic::none) {
        const auto size = detail::erroneous<diagnosed, detail::expression_traits{.is_traced = true}, Elements>();
        return detail::stream_of<Elements, decltype(size)>(elements, size);
    } else {
        const auto size =
            detail::zeros_over<std::int64_t>(elements, std::make_integer_sequence<int, traits.rank - 1>{});
        return detail::stream_of<Elements, std::remove_const_t<decltype(size)>>(elements, size);
    }
}

} // namespace memlet::inline MEMLET_ISA
