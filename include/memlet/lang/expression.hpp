#pragma once

// The expression template. Its type says what it is; `record` enters it into a program.

#include <memlet/lang/program.hpp>
#include <memlet/lang/tags.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace memlet {

/// Lets argument-dependent lookup find the library's operators and functions.
struct expression_base {};

namespace detail {

template <class Tag, class... Operands> class expr;

template <class X> inline constexpr bool is_expr = false;
template <class Tag, class... Operands> inline constexpr bool is_expr<expr<Tag, Operands...>> = true;

template <class X>
concept any_expr = is_expr<std::remove_cvref_t<X>>;

/// Makes a leaf of the caller's own data, outside a kernel. Specialised where the data types are known.
template <class X> struct foreign_operand {};

template <class X>
concept plain_number = number<std::remove_cvref_t<X>>;

/// Anything that can stand in an expression.
template <class X>
concept operand = (any_expr<X> && !std::remove_cvref_t<X>::traits.is_selector) || plain_number<X> ||
                  requires { foreign_operand<std::remove_cvref_t<X>>::exists; };

/// Runs a statement outside a kernel.
template <class Target> struct immediate_assignment;

/// An expression that is not a place, taking it now: a later assignment to a place in it changes nothing.
template <class X> constexpr auto to_value(X&& x) {
    using plain = std::remove_cvref_t<X>;
    if constexpr (any_expr<X>)
        return x.captured();
    else if constexpr (plain_number<X>)
        return expr<tags::literal<weak_type<plain>>>(tags::literal(ops::convert<weak_type<plain>>(x)));
    else
        return foreign_operand<plain>::make(std::forward<X>(x));
}

template <class X> using value_type_of = decltype(to_value(std::declval<X>()));

/// Past this many nodes a subtree becomes a handle, or reusing values would double the type at every step.
inline constexpr int max_tree_size = 32;

template <class Tag, class... Operands> constexpr auto make_expr(const Tag& tag, const Operands&... operands) {
    using result = expr<Tag, Operands...>;
    static_assert(!(result::traits.is_traced && result::traits.is_foreign),
                  "a kernel can use only the data that it is given; pass this array as an argument");
    const result tree(tag, operands...);
    if constexpr (result::traits.size > max_tree_size && result::traits.is_traced && !result::traits.is_place &&
                  !result::traits.is_selector) {
        program& code = *tree.trace();
        return expr<tags::handle<result::traits.value, result::traits.rank>>({&code, tree.record(code)});
    } else {
        return tree;
    }
}

/// `Op` is the operation of a compound assignment, or void for a plain one.
template <class Op> constexpr int code_of_assignment() {
    if constexpr (std::is_void_v<Op>)
        return none;
    else
        return ops::code<Op>;
}

template <dtype Target, int Rank, class Op, class Value> constexpr void check_assignment() {
    constexpr number_kind from = kind_of(Value::traits.value.type);
    static_assert(from <= number_kind::integer || from <= kind_of(Target),
                  "storing a real in an integer, or a complex number in a real, needs ml::cast");
    static_assert(Value::traits.rank <= Rank || Rank > 0,
                  "index notation and whole arrays are mixed; subscript every array in this statement");
    static_assert(Value::traits.rank <= Rank || Rank == 0,
                  "the value has more axes than the array that it is assigned to");
    if constexpr (!std::is_void_v<Op>) tags::check_operation<Op, ops::typed{Target, false}, Value::traits.value>();
}

/// The right side of an assignment in a kernel. Operators cannot have default arguments, so the conversion to this
/// type is what learns the user's line.
template <dtype Target, int Rank, class Op = void> class assigned_value {
    struct recorder {
        constexpr virtual int record(program& code) const = 0;
    };

    template <class X> struct recorder_for final : recorder {
        const X* source = nullptr;
        constexpr int record(program& code) const override { return to_value(*source).record(code); }
    };

public:
    /// `storage` lives to the end of the user's statement.
    template <operand X>
    constexpr assigned_value(const X& source, int line = __builtin_LINE(), recorder_for<X>&& storage = {})
        : recorder_(&storage), line_(line) {
        check_assignment<Target, Rank, Op, value_type_of<const X&>>();
        static_assert(!value_type_of<const X&>::traits.is_foreign,
                      "a kernel can use only the data that it is given; pass this array as an argument");
        storage.source = &source;
    }

    constexpr void assign_to(program& code, int target) const {
        code.assign(target, recorder_->record(code), code_of_assignment<Op>(), line_);
    }

private:
    const recorder* recorder_;
    int line_;
};

template <class...> inline constexpr bool never = false;

template <class Op, class Target, class Source> constexpr void assign_outside_kernel(Target&& target, Source&& source) {
    using place = value_type_of<Target>;
    static_assert(place::traits.is_place, "a value cannot be assigned to; in a kernel, ml::let makes a local that can");
    if constexpr (place::traits.is_place)
        immediate_assignment<place>::template run<Op>(to_value(std::forward<Target>(target)),
                                                      to_value(std::forward<Source>(source)));
}

// Not constexpr, so that the compiler names it and the line that led to it.
inline void std_swap_on_places_is_an_error_copy_one_with_ml_let() {}

template <class Tag, class... Operands> class expr : public expression_base {
public:
    using tag_type = Tag;
    static constexpr expression_traits traits = Tag::template describe<Operands::traits...>();

    constexpr expr()
        requires(std::default_initializable<Tag> && sizeof...(Operands) == 0)
        : tag_() {}
    constexpr explicit expr(const Tag& tag, const Operands&... operands) : tag_(tag), operands_(operands...) {}
    constexpr expr(const expr&) = default;
    constexpr expr(expr&& other) noexcept : tag_(other.tag_), operands_(std::as_const(other.operands_)) {
        other.moved_from_ = true;
    }

    // Assignment is a statement. The implicit operator would make `y(i) = x(i)` vanish.
    expr& operator=(const expr&)
        requires false;

    constexpr const expr& operator=(const assigned_value<traits.value.type, traits.rank>& value) const
        requires(traits.is_place && traits.is_traced)
    {
        if (moved_from_) std_swap_on_places_is_an_error_copy_one_with_ml_let();
        value.assign_to(*trace(), record(*trace()));
        return *this;
    }

    template <class Source>
        requires(!(traits.is_place && traits.is_traced))
    constexpr const expr& operator=(Source&& source) const {
        assign_outside_kernel<void>(*this, std::forward<Source>(source));
        return *this;
    }

    /// Subscripts: integer expressions, ml::slice or ml::whole, one for each axis.
    template <class... Subscripts> constexpr auto operator()(const Subscripts&... subscripts) const {
        static_assert(sizeof...(Subscripts) >= traits.rank, "too few subscripts; ml::whole stands for a full axis");
        static_assert(sizeof...(Subscripts) <= traits.rank, "too many subscripts");
        return make_expr(tags::memlet{}, *this, to_value(subscripts)...);
    }

    /// The extent of an axis, as a weak integer.
    constexpr auto extent(int axis) const
        requires(traits.is_traced)
    {
        return make_expr(tags::extent{axis}, captured());
    }

    /// A number that belongs to this kernel, for where there is no argument beside it.
    template <plain_number T>
    constexpr auto constant(T value) const
        requires(traits.is_traced)
    {
        const auto literal = to_value(value);
        return expr<tags::handle<decltype(literal)::traits.value, 0>>({trace(), literal.record(*trace())});
    }

    /// This index, running over the half-open range given.
    template <operand Begin, operand End, operand Step = expr<tags::integer<1>>>
    constexpr auto in(const Begin& begin, const End& end, const Step& step = {}) const
        requires(traits.is_index && sizeof...(Operands) == 0)
    {
        return make_expr(tags::range{}, *this, to_value(begin), to_value(end), to_value(step));
    }

    // The rest is for the library.

    constexpr const Tag& tag() const { return tag_; }

    template <class Visitor> constexpr auto visit_operands(const Visitor& visitor) const {
        return boost::hana::unpack(operands_, visitor);
    }

    constexpr int record(program& code) const {
        return visit_operands([&](const auto&... operand) {
            return tag_.record(code, id_list{{operand.record(code)...}, sizeof...(operand)});
        });
    }

    /// The program that the leaves belong to, if any does.
    constexpr program* trace() const {
        program* found = nullptr;
        if constexpr (requires { tag_.code; })
            found = tag_.code;
        else if constexpr (traits.is_traced)
            visit_operands(
                [&](const auto&... operand) { ((found = found != nullptr ? found : operand.trace()), ...); });
        return found;
    }

    /// A place as the value that it has now.
    constexpr auto captured() const {
        if constexpr (!traits.is_place || !traits.is_traced)
            return *this;
        else if constexpr (sizeof...(Operands) == 0)
            return expr<tags::handle<traits.value, traits.rank>>({trace(), record(*trace())});
        else
            return visit_operands([&](const auto&... operand) { return make_expr(tag_, operand.captured()...); });
    }

private:
    Tag tag_;
    boost::hana::basic_tuple<Operands...> operands_{};
    bool moved_from_ = false;
};

/// Builds a value from any operands.
template <class Tag, class... Operands> constexpr auto make_value(const Tag& tag, Operands&&... operands) {
    return make_expr(tag, to_value(std::forward<Operands>(operands))...);
}

/// Like `to_value`, but a place stays one.
template <class X> constexpr auto to_place_or_value(X&& x) {
    if constexpr (any_expr<X>)
        return std::as_const(x);
    else
        return to_value(std::forward<X>(x));
}

} // namespace detail
} // namespace memlet
