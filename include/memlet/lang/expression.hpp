#pragma once

// The expression template. Its type says what it is; `record` enters it into a program.

#include <memlet/lang/program.hpp>
#include <memlet/lang/scaled_update.hpp>
#include <memlet/lang/tags.hpp>
#include <memlet/support/config.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {

/// Lets argument-dependent lookup find the library's operators and functions.
struct expression_base {
    int written_on_line = 0; // for listings; 0 where it is not known
};

namespace detail {

/// Only a function with a fixed number of parameters can learn the line of its call. An operator, or a function that
/// is given `{}`, takes that of an operand which was made in the same expression.
struct source_line {
    int number = 0;

    static constexpr source_line of_caller(int line = MEMLET_CALLER_LINE) { return {line}; }
};

constexpr int line_of(const expression_base* value) { return value->written_on_line; }
constexpr int line_of(const volatile void* /*other*/) { return 0; }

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

template <class X>
concept subscript = any_expr<X> || operand<X>;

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

/// Only an einsum has more operands than an `id_list` holds.
template <int Count>
using operand_ids = std::conditional_t<(Count > max_rank + 2), small_list<int, max_operands>, id_list>;

/// Past this many nodes a subtree becomes a handle, or reusing values would double the type at every step.
inline constexpr int max_tree_size = 32;

/// Reports a diagnostic, and gives what stands in for the expression that has it.
template <type_diagnostic Diagnostic, expression_traits Traits, class... Where> constexpr auto erroneous() {
    report<Diagnostic, Where...>();
    return expr<tags::erroneous<Traits.value, Traits.rank, Traits.is_traced>>{};
}

template <class Tag, class... Operands>
constexpr auto make_expr(source_line line, const Tag& tag, const Operands&... operands) {
    using result = expr<Tag, Operands...>;
    constexpr expression_traits traits = result::traits;
    if constexpr (traits.diagnosed != type_diagnostic::none) {
        return erroneous<traits.diagnosed, traits, result>();
    } else if constexpr (traits.size > max_tree_size && traits.is_traced && !traits.is_place && !traits.is_selector) {
        const result tree(line, tag, operands...);
        program& code = *tree.trace();
        return expr<tags::handle<traits.value, traits.rank>>({&code, tree.record(code)});
    } else {
        return result(line, tag, operands...);
    }
}

/// `Op` is the operation of a compound assignment, or void for a plain one.
template <class Op> constexpr int code_of_assignment() {
    if constexpr (std::is_void_v<Op>)
        return none;
    else
        return ops::code<Op>;
}

/// The right side of an assignment in a kernel. Operators cannot have default arguments, so the conversion to this
/// type is what learns the user's line.
template <dtype Target, int Rank, class Op = void> class assigned_value {
    struct recorder {
        constexpr virtual int record(program& code) const = 0;
    };

    template <class X> static constexpr type_diagnostic diagnostic_in() {
        if constexpr (operand<X>) {
            constexpr expression_traits value = value_type_of<const X&>::traits;
            return first_of(check_assignment<Target, Rank, Op, value>(),
                            unless(!value.is_foreign, type_diagnostic::foreign_data));
        } else {
            return type_diagnostic::none; // the constraint refuses it
        }
    }

    template <class X> struct recorder_for final : recorder {
        const X* source = nullptr;
        constexpr int record([[maybe_unused]] program& code) const override {
            if constexpr (diagnostic_in<X>() == type_diagnostic::none)
                return to_value(*source).record(code);
            else
                return none;
        }
    };

public:
    /// `storage` lives to the end of the user's statement. A diagnostic is reported from the template's head, because
    /// GCC leaves the body until it has forgotten the user's line.
    template <operand X, class = decltype(report<diagnostic_in<X>(), X, assigned_value>())>
    constexpr assigned_value(const X& source, int line = MEMLET_CALLER_LINE, recorder_for<X>&& storage = {})
        : recorder_(&storage), line_(line) {
        storage.source = &source;
    }

    constexpr void assign_to(program& code, int target) const {
        const int value = recorder_->record(code);
        if (value != none) record_assignment(code, target, value, code_of_assignment<Op>(), line_);
    }

private:
    const recorder* recorder_;
    int line_;
};

template <class Op, class Target, class Source> constexpr type_diagnostic check_immediate_assignment() {
    constexpr expression_traits place = value_type_of<Target>::traits;
    if constexpr (place.diagnosed != type_diagnostic::none || !place.is_place) {
        return first_of(place.diagnosed, type_diagnostic::assigned_value);
    } else if constexpr (!operand<Source>) {
        return type_diagnostic::not_a_source;
    } else {
        constexpr expression_traits value = value_type_of<Source>::traits;
        return first_of(check_assignment<place.value.type, place.rank, Op, value>(),
                        unless(!value.is_traced, type_diagnostic::foreign_data));
    }
}

template <class Op, class Target, class Source>
constexpr auto assign_outside_kernel([[maybe_unused]] Target&& target, [[maybe_unused]] Source&& source) {
    constexpr type_diagnostic diagnosed = check_immediate_assignment<Op, Target, Source>();
    if constexpr (diagnosed != type_diagnostic::none)
        report<diagnosed, Op, Target, Source>();
    else
        immediate_assignment<value_type_of<Target>>::template run<Op>(to_value(std::forward<Target>(target)),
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
    constexpr expr(source_line line, const Tag& tag, const Operands&... operands)
        : expression_base{line.number}, tag_(tag), operands_(operands...) {}
    constexpr expr(const expr&) = default;
    constexpr expr(expr&& other) noexcept
        : expression_base(other), tag_(other.tag_), operands_(std::as_const(other.operands_)) {
        other.moved_from_ = true;
    }

    // Assignment is a statement. The implicit operator would make `y(i) = x(i)` vanish.
    expr& operator=(const expr&)
        requires false;

    constexpr const expr& operator=(const assigned_value<traits.value.type, traits.rank>& value) const
        requires(traits.is_place && traits.is_traced)
    {
        if (moved_from_) std_swap_on_places_is_an_error_copy_one_with_ml_let();
        if (!trace()->is_full()) value.assign_to(*trace(), record(*trace()));
        return *this;
    }

    /// std::swap cannot move from const names, so they are known by its first assignment.
    template <std::same_as<const expr> MovedConstant>
        requires(traits.is_place && traits.is_traced)
    constexpr const expr& operator=(MovedConstant&& /*source*/) const {
        if (trace() != nullptr) std_swap_on_places_is_an_error_copy_one_with_ml_let();
        return *this;
    }

    template <class Source>
        requires(!(traits.is_place && traits.is_traced))
    constexpr const expr& operator=(Source&& source) const {
        assign_outside_kernel<void>(*this, std::forward<Source>(source));
        return *this;
    }

    /// Subscripts: integer expressions, ml::slice or ml::whole, one for each axis.
    template <subscript A> constexpr auto operator()(const A& a, source_line line = source_line::of_caller()) const {
        return make_expr(line, tags::memlet{}, *this, to_value(a));
    }

    template <subscript A, subscript B>
    constexpr auto operator()(const A& a, const B& b, source_line line = source_line::of_caller()) const {
        return make_expr(line, tags::memlet{}, *this, to_value(a), to_value(b));
    }

    template <subscript A, subscript B, subscript C>
    constexpr auto operator()(const A& a, const B& b, const C& c, source_line line = source_line::of_caller()) const {
        return make_expr(line, tags::memlet{}, *this, to_value(a), to_value(b), to_value(c));
    }

    template <class... Subscripts>
        requires(sizeof...(Subscripts) == 0 || sizeof...(Subscripts) > 3 || !(subscript<Subscripts> && ...))
    constexpr auto operator()(const Subscripts&... subscripts) const {
        if constexpr ((subscript<Subscripts> && ...))
            return make_expr({}, tags::memlet{}, *this, to_value(subscripts)...);
        else
            return erroneous<type_diagnostic::not_a_subscript, expression_traits{traits.value}, Subscripts...>();
    }

    /// Only to refuse it with a sentence.
    template <class Subscript> constexpr auto operator[](const Subscript& /*subscript*/) const {
        return erroneous<type_diagnostic::square_brackets, expression_traits{traits.value}, expr, Subscript>();
    }

    /// Only to refuse `if`, `while` and `?:` with a sentence.
    constexpr explicit operator bool() const {
        return report<type_diagnostic::unknown_truth, expr>() == type_diagnostic::none;
    }

    /// The extent of an axis, as a weak integer.
    constexpr auto extent(int axis) const
        requires(traits.is_traced)
    {
        return make_expr({}, tags::extent{axis}, captured());
    }

    /// A number that belongs to this kernel, for where there is no argument beside it.
    template <plain_number T>
    constexpr auto constant(T value) const
        requires(traits.is_traced)
    {
        const auto literal = to_value(value);
        if constexpr (traits.diagnosed != type_diagnostic::none)
            return erroneous<type_diagnostic::reported, decltype(literal)::traits>();
        else
            return expr<tags::handle<decltype(literal)::traits.value, 0>>({trace(), literal.record(*trace())});
    }

    /// This index, running over the half-open range given.
    template <operand Begin, operand End, operand Step = expr<tags::integer<1>>>
    constexpr auto in(const Begin& begin, const End& end, const Step& step = {}) const
        requires(traits.is_index && sizeof...(Operands) == 0)
    {
        return make_expr({}, tags::range{}, *this, to_value(begin), to_value(end), to_value(step));
    }

    // The rest is for the library.

    constexpr const Tag& tag() const { return tag_; }

    template <class Visitor> constexpr auto visit_operands(const Visitor& visitor) const {
        return boost::hana::unpack(operands_, visitor);
    }

    constexpr int record(program& code) const {
        const int id = visit_operands([&](const auto&... operand) {
            return tag_.record(code, operand_ids<sizeof...(operand)>{{operand.record(code)...}, sizeof...(operand)});
        });
        // A subscript only passes its line on: the same element may be read on many.
        if constexpr (!std::same_as<Tag, tags::memlet>)
            if (written_on_line != 0) code.note_line(id, written_on_line);
        return id;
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
            return visit_operands(
                [&](const auto&... operand) { return make_expr({written_on_line}, tag_, operand.captured()...); });
    }

private:
    Tag tag_;
    boost::hana::basic_tuple<Operands...> operands_{};
    bool moved_from_ = false;
};

/// Builds a value from any operands.
template <class Tag, class... Operands>
constexpr auto make_value([[maybe_unused]] source_line line, [[maybe_unused]] const Tag& tag,
                          [[maybe_unused]] Operands&&... operands) {
    // Decided from the types, because a kernel that so much as looks at foreign data is no constant expression.
    using result = expr<Tag, value_type_of<Operands>...>;
    if constexpr (result::traits.diagnosed != type_diagnostic::none) {
        return erroneous<result::traits.diagnosed, result::traits, result>();
    } else {
        if constexpr (result::traits.is_traced)
            ((line.number =
                  line.number != 0 || std::is_lvalue_reference_v<Operands> ? line.number : line_of(&operands)),
             ...);
        return make_expr(line, tag, to_value(std::forward<Operands>(operands))...);
    }
}

/// Declares `name` for two or more operands, which it hands to `target` after the line of the call. The other arguments
/// are template parameters to stand before theirs.
#define MEMLET_FOR_SEVERAL_OPERANDS(name, target, ...)                                                                 \
    template <__VA_OPT__(__VA_ARGS__, ) detail::operand A, detail::operand B>                                          \
    constexpr auto name(A&& a, B&& b, detail::source_line line = detail::source_line::of_caller()) {                   \
        return target(line, std::forward<A>(a), std::forward<B>(b));                                                   \
    }                                                                                                                  \
    template <__VA_OPT__(__VA_ARGS__, ) detail::operand A, detail::operand B, detail::operand C>                       \
    constexpr auto name(A&& a, B&& b, C&& c, detail::source_line line = detail::source_line::of_caller()) {            \
        return target(line, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));                               \
    }                                                                                                                  \
    template <__VA_OPT__(__VA_ARGS__, ) detail::operand... X>                                                          \
        requires(sizeof...(X) > 3)                                                                                     \
    constexpr auto name(X&&... operands) {                                                                             \
        return target({}, std::forward<X>(operands)...);                                                               \
    }

/// Likewise for one or more.
#define MEMLET_FOR_ANY_OPERANDS(name, target, ...)                                                                     \
    template <__VA_OPT__(__VA_ARGS__, ) detail::operand A>                                                             \
    constexpr auto name(A&& a, detail::source_line line = detail::source_line::of_caller()) {                          \
        return target(line, std::forward<A>(a));                                                                       \
    }                                                                                                                  \
    MEMLET_FOR_SEVERAL_OPERANDS(name, target, __VA_ARGS__)

/// Like `to_value`, but a place stays one.
template <class X> constexpr auto to_place_or_value(X&& x) {
    if constexpr (any_expr<X>)
        return std::as_const(x);
    else
        return to_value(std::forward<X>(x));
}

} // namespace detail
} // namespace memlet::inline MEMLET_ISA
