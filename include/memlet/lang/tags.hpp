#pragma once

// What an expression can be. A tag `describe`s the expression given its operands, and `record`s it given their ids.

#include <memlet/lang/fold_term.hpp>
#include <memlet/lang/program.hpp>
#include <memlet/lang/traits.hpp>
#include <memlet/lang/whole_arrays.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/name_literal.hpp>

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace memlet::detail {

template <name_literal Name>
inline constexpr bool is_valid_name = sizeof(Name.letters) >= 2 && sizeof(Name.letters) <= max_name_length + 1;

template <name_literal Name> constexpr index_name spelled() {
    index_name name;
    for (; name.length + 1 < int{sizeof(Name.letters)} && name.length < max_name_length; ++name.length)
        name.letters[name.length] = Name.letters[name.length];
    return name;
}

namespace tags {

template <expression_traits Traits> struct leaf {
    template <expression_traits...> static constexpr expression_traits describe() { return Traits; }
};

/// Stands in for an expression whose diagnostic has been reported. Statements that hold one are left out.
template <ops::typed Value, int Rank, bool Traced>
struct erroneous : leaf<expression_traits{
                       .value = Value, .rank = Rank, .is_traced = Traced, .diagnosed = type_diagnostic::reported}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.integer(0); }
};

/// An argument or local of a kernel.
template <dtype Type, int Rank> struct array : leaf<expression_traits{{Type, false}, Rank, true, true}> {
    program* code;
    int id;
    int frozen = none; // what it held when it was passed to an inlined kernel that only reads it

    constexpr array(program* owner, int array_id) : code(owner), id(array_id) {}
    constexpr int record(program& into, const id_list& /*operands*/) const {
        return frozen == none ? into.read(id) : frozen;
    }
};

/// A value that is already in the program.
template <ops::typed Value, int Rank> struct handle : leaf<expression_traits{Value, Rank, false, true}> {
    program* code;
    int id;

    constexpr handle(program* owner, int expression_id) : code(owner), id(expression_id) {}
    constexpr int record(program& /*into*/, const id_list& /*operands*/) const { return id; }
};

/// An index that was passed to an inlined kernel.
struct outer_index : handle<ops::typed{dtype::int64, true}, 0> {
    using handle::handle;
    template <expression_traits...> static constexpr expression_traits describe() {
        return {.is_traced = true, .is_index = true};
    }
};

/// An operand of a combining operation.
template <dtype Type, int Which> struct parameter : leaf<expression_traits{{Type, false}}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.parameter(Type, Which); }
};

/// A number: a constant in a kernel, a scalar argument outside one.
template <number T> struct literal : leaf<expression_traits{ops::weak_number(dtype_of<T>)}> {
    T value;

    constexpr explicit literal(T given) : value(given) {}
    constexpr int record(program& code, const id_list& /*operands*/) const {
        if constexpr (std::same_as<T, bool>)
            return code.boolean(value);
        else if constexpr (std::integral<T>)
            return code.integer(static_cast<std::int64_t>(value), dtype_of<T>);
        else if constexpr (complex_number<T>)
            return code.apply<ops::complex>(code.real(value.real()), code.real(value.imag()));
        else
            return code.real(value);
    }
};

template <std::int64_t Value> struct integer : leaf<expression_traits{}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.integer(Value); }
};

template <name_literal Name>
struct index
    : leaf<expression_traits{.is_index = true, .diagnosed = unless(is_valid_name<Name>, type_diagnostic::bad_name)}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.index(spelled<Name>()); }
};

struct axis_end : leaf<expression_traits{}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.axis_end(); }
};

/// Operands: the index and the term of its fold. They and `serial` tell it from the running value of a fold further
/// out.
template <dtype Type> struct accumulator : leaf<expression_traits{{Type, false}}> {
    int serial = 0; // of its fold, where the term belongs to a kernel

    constexpr int record(program& code, const id_list& ids) const {
        return code.accumulator(Type, ids[0], ids[1], serial);
    }
};

/// What the operation of a fold is given as the term.
struct fold_term {
    int serial = 0;

    template <expression_traits Term> static constexpr expression_traits describe() {
        return made_of<Term>(Term.value, Term.rank);
    }
    constexpr int record(program& code, const id_list& ids) const { return code.fold_term(ids[0], serial); }
};

struct range {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        expression_traits traits = made_of<Operands...>({dtype::int64, true}, 0, check_integers<Operands...>());
        traits.is_index = true;
        return traits;
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.ranged(ids[0], ids[1], ids[2], ids[3]);
    }
};

struct extent {
    int axis = 0;

    template <expression_traits Array> static constexpr expression_traits describe() {
        return made_of<Array>({dtype::int64, true}, 0);
    }
    constexpr int record(program& code, const id_list& ids) const { return code.extent(ids[0], axis); }
};

template <selection Kind> struct selector {
    template <expression_traits... Bounds> static constexpr expression_traits describe() {
        expression_traits traits = made_of<Bounds...>({dtype::int64, true}, 0, check_integers<Bounds...>());
        traits.is_selector = true;
        return traits;
    }
    static constexpr int record(program& code, const id_list& ids) { return code.selector(Kind, none, ids); }
};

constexpr id_list without_first(const id_list& ids) {
    id_list rest;
    for (int n = 1; n < ids.size; ++n) rest.push(ids[n]);
    return rest;
}

/// An array with a subscript or slice for each axis.
struct memlet {
    template <expression_traits Array, expression_traits... Subscripts> static constexpr expression_traits describe() {
        constexpr int given = sizeof...(Subscripts);
        constexpr type_diagnostic count =
            unless(given == Array.rank,
                   given < Array.rank ? type_diagnostic::too_few_subscripts : type_diagnostic::too_many_subscripts);
        return part_of<Array, Subscripts...>((0 + ... + int{Subscripts.is_selector}),
                                             first_of(count, check_integers<Subscripts...>()));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return subscripted(code, ids[0], without_first(ids));
    }
};

template <int... Order> struct transpose {
    template <expression_traits Array> static constexpr expression_traits describe() {
        constexpr bit_set named = ((Order >= 0 && Order < Array.rank ? bit(Order) : 0) | ... | 0);
        return part_of<Array>(Array.rank, unless(sizeof...(Order) == Array.rank && named == first_bits(Array.rank),
                                                 type_diagnostic::bad_transpose));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return permuted(code, ids[0], {{Order...}, sizeof...(Order)});
    }
};

struct broadcast {
    template <expression_traits Array, expression_traits... Extents> static constexpr expression_traits describe() {
        constexpr int rank = sizeof...(Extents);
        return made_of<Array, Extents...>(
            Array.value, rank,
            first_of(check_integers<Extents...>(),
                     unless(Array.rank <= rank && rank <= max_rank, type_diagnostic::bad_broadcast)));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return broadcast_to(code, ids[0], without_first(ids));
    }
};

/// Operands: an array, and what pads it.
template <boundary Kind> struct extended {
    template <expression_traits Array, expression_traits... Padding> static constexpr expression_traits describe() {
        ops::typed value = Array.value;
        ((value = padded_type(value, Padding.value)), ...);
        return made_of<Array, Padding...>(value, Array.rank,
                                          first_of(check_assignment<Array.value.type, 0, void, Padding>()...));
    }
    static constexpr int record(program& code, const id_list& ids) { return code.extended(Kind, ids); }
};

struct reshape {
    template <expression_traits Array, expression_traits... Extents> static constexpr expression_traits describe() {
        return part_of<Array, Extents...>(
            sizeof...(Extents), first_of(check_integers<Extents...>(),
                                         unless(sizeof...(Extents) <= max_rank, type_diagnostic::bad_reshape)));
    }
    static constexpr int record(program& code, const id_list& ids) { return code.reshape(ids[0], without_first(ids)); }
};

template <int Axis> struct concat {
    static constexpr dtype type_of_both(ops::typed a, ops::typed b) {
        return a.type == b.type ? a.type : ops::common(a, b).type;
    }

    template <expression_traits A, expression_traits B> static constexpr expression_traits describe() {
        return made_of<A, B>({type_of_both(A.value, B.value), false}, A.rank,
                             unless(A.rank == B.rank && Axis >= 0 && Axis < A.rank, type_diagnostic::bad_concat));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.concat(type_of_both(code[ids[0]].value, code[ids[1]].value), Axis, ids[0], ids[1]);
    }
};

/// One scalar operation, applied element by element.
template <class Op> struct tasklet {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        int rank = 0;
        ((rank = Operands.rank > rank ? Operands.rank : rank), ...);
        return made_of<Operands...>(signature_for<Op, Operands.value...>().result, rank,
                                    check_operation<Op, Operands.value...>());
    }
    static constexpr int record(program& code, const id_list& ids) { return code.apply(ops::code<Op>, ids); }
};

template <dtype Type> struct cast {
    template <expression_traits Operand> static constexpr expression_traits describe() {
        return made_of<Operand>({Type, false}, Operand.rank);
    }
    static constexpr int record(program& code, const id_list& ids) { return code.cast(ids[0], Type); }
};

template <name_literal Name> struct named {
    template <expression_traits Operand> static constexpr expression_traits describe() {
        return made_of<Operand>(Operand.value, Operand.rank, unless(is_valid_name<Name>, type_diagnostic::bad_name));
    }
    static constexpr int record(program& code, const id_list& ids) { return code.name_value(spelled<Name>(), ids[0]); }
};

struct spread {
    template <expression_traits Value, expression_traits Index> static constexpr expression_traits describe() {
        return made_of<Value, Index>({Value.value.type, false}, 0, check_binder<Value, Index>());
    }
    static constexpr int record(program& code, const id_list& ids) { return code.spread(ids[0], ids[1]); }
};

/// Operands: the body, then the indices.
struct map {
    template <expression_traits Body, expression_traits... Indices> static constexpr expression_traits describe() {
        return made_of<Body, Indices...>(Body.value, sizeof...(Indices), check_binder<Body, Indices...>());
    }
    static constexpr int record(program& code, const id_list& ids) { return code.map(ids[0], without_first(ids)); }
};

/// Operands: the body, then the indices.
template <detail::reduction Kind> struct reduction {
    template <expression_traits Body, expression_traits... Indices> static constexpr expression_traits describe() {
        return made_of<Body, Indices...>(
            {reduced_type(Kind, Body.value.type), false}, 0,
            first_of(check_binder<Body, Indices...>(), check_reduction(Kind, Body.value.type)));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.reduce(Kind, ids[0], without_first(ids));
    }
};

template <detail::reduction Kind, bit_set Axes, bool Keep, type_diagnostic InAxes = type_diagnostic::none>
struct axis_reduction {
    template <expression_traits Array> static constexpr expression_traits describe() {
        constexpr bit_set present = Axes & first_bits(Array.rank);
        return made_of<Array>({reduced_type(Kind, Array.value.type), false},
                              Keep ? Array.rank : Array.rank - count_of(present),
                              first_of(InAxes, unless(present == Axes, type_diagnostic::no_such_axis),
                                       check_reduction(Kind, Array.value.type)));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return reduced_over(code, Kind, ids[0], Axes, Keep);
    }
};

/// Operands: the identity, the term, the next running value, then the index.
template <dtype Type> struct fold {
    template <expression_traits Identity, expression_traits Term, expression_traits Next, expression_traits... Indices>
    static constexpr expression_traits describe() {
        constexpr number_kind next = kind_of(Next.value.type);
        return made_of<Identity, Term, Next, Indices...>(
            {Type, false}, 0,
            first_of(check_binder<Next, Indices...>(), check_binder<Identity>(),
                     unless(next <= number_kind::integer || next <= kind_of(Type), type_diagnostic::bad_fold)));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.fold(Type, capture_avoider(code, ids[1]).without_captures(ids[2]), {{ids[3]}, 1}, ids[0]);
    }
};

template <dtype Type> struct scan {
    template <expression_traits Term, expression_traits Index, expression_traits Operation>
    static constexpr expression_traits describe() {
        return made_of<Term, Index, Operation>({Type, false}, 0,
                                               first_of(check_binder<Term, Index>(), check_binder<Operation>()));
    }
    static constexpr int record(program& code, const id_list& ids) { return code.scan(Type, ids[0], ids[1], ids[2]); }
};

/// A library node.
struct matmul {
    template <expression_traits A, expression_traits B> static constexpr expression_traits describe() {
        const int widest = A.rank > B.rank ? A.rank : B.rank;
        const int rank = (widest > 2 ? widest : 2) - int{A.rank == 1} - int{B.rank == 1};
        return made_of<A, B>({ops::accumulated(ops::common(A.value, B.value).type), false}, rank,
                             unless(A.rank > 0 && B.rank > 0, type_diagnostic::subscripted_matmul));
    }
    static constexpr int record(program& code, const id_list& ids) { return matrix_product(code, ids[0], ids[1]); }
};

} // namespace tags
} // namespace memlet::detail
