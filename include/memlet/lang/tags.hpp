#pragma once

// What an expression can be. A tag `describe`s the expression given its operands, and `record`s it given their ids.

#include <memlet/lang/program.hpp>
#include <memlet/lang/whole_arrays.hpp>
#include <memlet/ops/registry.hpp>

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace memlet::detail {

struct expression_traits {
    ops::typed value{dtype::int64, true};
    int rank = 0;
    bool is_place = false;
    bool is_traced = false;  // a leaf belongs to a kernel
    bool is_foreign = false; // a leaf is the caller's own data
    bool is_index = false;
    bool is_selector = false;
    int size = 1;
};

template <number T> using weak_type = type_of<ops::weak_form(kind_of(dtype_of<T>)).type>;

/// An index name as a template argument.
template <std::size_t Size> struct name_literal {
    char letters[Size]{};

    constexpr name_literal(const char (&text)[Size]) {
        static_assert(Size >= 2 && Size <= max_name_length + 1, "an index name has 1 to 31 bytes");
        for (std::size_t n = 0; n < Size; ++n) letters[n] = text[n];
    }
};

namespace tags {

template <expression_traits... Operands> constexpr expression_traits made_of(ops::typed value, int rank) {
    return {value,
            rank,
            false,
            (Operands.is_traced || ...),
            (Operands.is_foreign || ...),
            false,
            false,
            (1 + ... + Operands.size)};
}

/// A subscript, slice or transpose of a place is a place.
template <expression_traits Array, expression_traits... Others> constexpr expression_traits part_of(int rank) {
    expression_traits traits = made_of<Array, Others...>(Array.value, rank);
    traits.is_place = Array.is_place;
    return traits;
}

template <expression_traits... Operands> constexpr void check_integers() {
    static_assert(((kind_of(Operands.value.type) <= number_kind::integer) && ...),
                  "subscripts, bounds and extents must be integers");
    static_assert(((Operands.rank == 0) && ...), "a subscript, bound or extent must be a single number, not an array");
}

template <expression_traits Body, expression_traits... Indices> constexpr void check_binder() {
    static_assert((Indices.is_index && ...), "all but the last argument must be indices");
    static_assert(sizeof...(Indices) <= max_rank, "at most 8 indices can be named at once");
    static_assert(Body.rank == 0,
                  "index notation and whole arrays are mixed; subscript every array in this expression");
}

template <class Op, ops::typed... Operands> constexpr ops::signature check_operation() {
    constexpr ops::typed operands[] = {Operands...};
    constexpr ops::signature signature = ops::signature_of(Op::about.typing, operands, sizeof...(Operands));
    constexpr bool defined = ops::covers(Op::about.defined, signature.computed);
    static_assert(defined || Op::about.defined != ops::domain::integers,
                  "this operation needs integers; for the remainder of reals use ml::mod");
    static_assert(defined || Op::about.defined != ops::domain::ordered,
                  "this operation is not defined for complex numbers");
    static_assert(!std::same_as<Op, ops::bit_not> || operands[0].type != dtype::boolean,
                  "~ of a bool is always true; use ! instead");
    return signature;
}

template <expression_traits Traits> struct leaf {
    template <expression_traits...> static constexpr expression_traits describe() { return Traits; }
};

/// An argument or local of a kernel.
template <dtype Type, int Rank> struct array : leaf<expression_traits{{Type, false}, Rank, true, true}> {
    program* code;
    int id;

    constexpr array(program* owner, int array_id) : code(owner), id(array_id) {}
    constexpr int record(program& into, const id_list& /*operands*/) const { return into.read(id); }
};

/// A value that is already in the program.
template <ops::typed Value, int Rank> struct handle : leaf<expression_traits{Value, Rank, false, true}> {
    program* code;
    int id;

    constexpr handle(program* owner, int expression_id) : code(owner), id(expression_id) {}
    constexpr int record(program& /*into*/, const id_list& /*operands*/) const { return id; }
};

/// A number: a constant in a kernel, a scalar argument outside one.
template <number T> struct literal : leaf<expression_traits{{dtype_of<T>, true}}> {
    T value;

    constexpr explicit literal(T given) : value(given) {}
    constexpr int record(program& code, const id_list& /*operands*/) const {
        if constexpr (std::same_as<T, bool>)
            return code.boolean(value);
        else if constexpr (std::integral<T>)
            return code.integer(value);
        else if constexpr (complex_number<T>)
            return code.apply<ops::complex>(code.real(value.real()), code.real(value.imag()));
        else
            return code.real(value);
    }
};

template <std::int64_t Value> struct integer : leaf<expression_traits{}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.integer(Value); }
};

template <name_literal Name> struct index : leaf<expression_traits{.is_index = true}> {
    static constexpr int record(program& code, const id_list& /*operands*/) {
        index_name name;
        for (; name.length + 1 < int{sizeof(Name.letters)}; ++name.length)
            name.letters[name.length] = Name.letters[name.length];
        return code.index(name);
    }
};

struct axis_end : leaf<expression_traits{}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.axis_end(); }
};

template <dtype Type> struct accumulator : leaf<expression_traits{{Type, false}}> {
    static constexpr int record(program& code, const id_list& /*operands*/) { return code.accumulator(Type); }
};

struct range {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        check_integers<Operands...>();
        expression_traits traits = made_of<Operands...>({dtype::int64, true}, 0);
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
        check_integers<Bounds...>();
        expression_traits traits = made_of<Bounds...>({dtype::int64, true}, 0);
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
        check_integers<Subscripts...>();
        return part_of<Array, Subscripts...>((0 + ... + int{Subscripts.is_selector}));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return subscripted(code, ids[0], without_first(ids));
    }
};

template <int... Order> struct transpose {
    template <expression_traits Array> static constexpr expression_traits describe() {
        static_assert(sizeof...(Order) == Array.rank &&
                          ((Order >= 0 && Order < Array.rank ? bit(Order) : 0) | ... | 0) == first_bits(Array.rank),
                      "the order of a transpose must name each axis once");
        return part_of<Array>(Array.rank);
    }
    static constexpr int record(program& code, const id_list& ids) {
        return permuted(code, ids[0], {{Order...}, sizeof...(Order)});
    }
};

struct broadcast {
    template <expression_traits Array, expression_traits... Extents> static constexpr expression_traits describe() {
        check_integers<Extents...>();
        static_assert(Array.rank <= sizeof...(Extents) && sizeof...(Extents) <= max_rank,
                      "ml::broadcast needs an extent for each axis of its result, which has at most 8");
        return made_of<Array, Extents...>(Array.value, sizeof...(Extents));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return broadcast_to(code, ids[0], without_first(ids));
    }
};

/// One scalar operation, applied element by element.
template <class Op> struct tasklet {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        int rank = 0;
        ((rank = Operands.rank > rank ? Operands.rank : rank), ...);
        return made_of<Operands...>(check_operation<Op, Operands.value...>().result, rank);
    }
    static constexpr int record(program& code, const id_list& ids) { return code.apply(ops::code<Op>, ids); }
};

template <dtype Type> struct cast {
    template <expression_traits Operand> static constexpr expression_traits describe() {
        return made_of<Operand>({Type, false}, Operand.rank);
    }
    static constexpr int record(program& code, const id_list& ids) { return code.cast(ids[0], Type); }
};

/// Operands: the body, then the indices.
struct map {
    template <expression_traits Body, expression_traits... Indices> static constexpr expression_traits describe() {
        check_binder<Body, Indices...>();
        return made_of<Body, Indices...>(Body.value, sizeof...(Indices));
    }
    static constexpr int record(program& code, const id_list& ids) { return code.map(ids[0], without_first(ids)); }
};

template <detail::reduction Kind, dtype Type> constexpr ops::typed check_reduction() {
    static_assert(Kind < detail::reduction::min || Kind > detail::reduction::argmax ||
                      kind_of(Type) != number_kind::complex,
                  "complex numbers have no minimum or maximum");
    return {reduced_type(Kind, Type), false};
}

/// Operands: the body, then the indices.
template <detail::reduction Kind> struct reduction {
    template <expression_traits Body, expression_traits... Indices> static constexpr expression_traits describe() {
        check_binder<Body, Indices...>();
        return made_of<Body, Indices...>(check_reduction<Kind, Body.value.type>(), 0);
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.reduce(Kind, ids[0], without_first(ids));
    }
};

template <detail::reduction Kind, bit_set Axes, bool Keep> struct axis_reduction {
    template <expression_traits Array> static constexpr expression_traits describe() {
        static_assert((Axes & ~first_bits(Array.rank)) == 0, "the array has no such axis");
        return made_of<Array>(check_reduction<Kind, Array.value.type>(),
                              Keep ? Array.rank : Array.rank - count_of(Axes));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return reduced_over(code, Kind, ids[0], Axes, Keep);
    }
};

/// Operands: the identity, the next running value, then the indices.
template <dtype Type> struct fold {
    template <expression_traits Identity, expression_traits Next, expression_traits... Indices>
    static constexpr expression_traits describe() {
        check_binder<Next, Indices...>();
        check_binder<Identity>();
        static_assert(
            kind_of(Next.value.type) <= number_kind::integer || kind_of(Next.value.type) <= kind_of(Type),
            "the operation given to ml::reduce returns a higher kind of number than its identity and values have");
        return made_of<Identity, Next, Indices...>({Type, false}, 0);
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.fold(Type, ids[1], without_first(without_first(ids)), ids[0]);
    }
};

/// A library node.
struct matmul {
    template <expression_traits A, expression_traits B> static constexpr expression_traits describe() {
        static_assert(A.rank > 0 && B.rank > 0,
                      "ml::matmul takes whole arrays; in index notation write ml::sum(k, a(i, k) * b(k, j))");
        const int widest = A.rank > B.rank ? A.rank : B.rank;
        const int rank = (widest > 2 ? widest : 2) - int{A.rank == 1} - int{B.rank == 1};
        return made_of<A, B>({ops::accumulated(ops::common(A.value, B.value).type), false}, rank);
    }
    static constexpr int record(program& code, const id_list& ids) { return matrix_product(code, ids[0], ids[1]); }
};

} // namespace tags
} // namespace memlet::detail
