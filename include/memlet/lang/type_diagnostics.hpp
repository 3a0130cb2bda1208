#pragma once

// Mistakes that show in types alone. Each stops the build with one sentence, and what depends on it is left out, so
// that no other error follows. Those that need the traced program are diagnostics of the graph.

#include <memlet/support/isa.hpp>

#include <cstdint>

#define MEMLET_FOR_EACH_TYPE_DIAGNOSTIC(X)                                                                             \
    X(captures, "a kernel cannot capture; pass what it needs as arguments")                                            \
    X(not_an_argument, "an argument must be an array, a number, or a tuple or struct of them, or else a callable")     \
    X(device_array_on_host,                                                                                            \
      "an argument is in device memory; run the kernel with .on(ml::cuda::executor{}), or copy it with to_host()")     \
    X(not_callable, "the kernel cannot be called with these arguments; it needs one auto parameter for each")          \
    X(other_arguments, "a prepared kernel takes no arguments, or one of the same type for each that is not fixed")     \
    X(not_a_result, "a kernel returns nothing, a value, or a tuple or struct of values")                               \
    X(foreign_data, "a kernel can use only the data that it is given; pass this array as an argument")                 \
    X(let_without_kernel,                                                                                              \
      "ml::let and ml::zeros work in kernels, and need a value that belongs to one; for a number write x.constant(4)") \
    X(scope_without_kernel,                                                                                            \
      "a loop or branch works in kernels, and needs a value that belongs to one; for a number write x.constant(3)")    \
    X(not_a_loop_body, "the body of a loop takes its variable as one auto parameter, as in [&](auto r) { ... }")       \
    X(unknown_truth,                                                                                                   \
      "this value is known only at run time; write ml::when for if, ml::where for ?:, ml::loop for a loop, and "       \
      "ml::min or ml::max for those of std")                                                                           \
    X(square_brackets, "subscripts go in parentheses, as in x(i, j)")                                                  \
    X(assigned_number,                                                                                                 \
      "a plain number cannot take a value of the kernel; make it a local with ml::let(x.constant(0.0))")               \
    X(not_a_condition, "ml::loop_while takes its condition as a lambda that returns it")                               \
    X(not_a_stream, "ml::stream needs an array that the kernel can write to")                                          \
    X(several_streams, "this is an array of streams; choose one with subscripts, as in s(k).push(v)")                  \
    X(bad_concat, "ml::concat needs arrays of one rank, and one axis of theirs")                                       \
    X(bad_reshape, "ml::reshape takes at most 12 extents")                                                             \
    X(eval_in_kernel, "ml::eval works outside kernels; inside one, use the value as it is, or copy it with ml::let")   \
    X(not_a_source, "only an array, a number or an expression of them can be assigned to an array")                    \
    X(assigned_value, "a value cannot be assigned to; in a kernel, ml::let makes a local that can")                    \
    X(swapped_places, "places cannot be swapped; copy one with ml::let, then assign both")                             \
    X(needs_cast, "storing a real in an integer, or a complex number in a real, needs ml::cast")                       \
    X(too_many_axes, "the value has more axes than the array that it is assigned to")                                  \
    X(mixed_notations, "index notation and whole arrays are mixed; subscript every array in this expression")          \
    X(too_few_subscripts, "too few subscripts; ml::whole stands for a full axis")                                      \
    X(too_many_subscripts, "too many subscripts")                                                                      \
    X(not_a_subscript, "a subscript must be an integer expression, ml::slice or ml::whole")                            \
    X(not_an_integer, "subscripts, bounds and extents must be integers")                                               \
    X(not_a_single_number, "a subscript, bound or extent must be a single number, not an array")                       \
    X(bad_name, "a name has 1 to 31 bytes")                                                                            \
    X(bad_tile, "ml::tile takes 1 to 4 sizes, each from 1 to 2^30, and as many different indices")                     \
    X(bad_order, "ml::order takes 2 to 8 different indices")                                                           \
    X(bad_unrolling, "ml::unroll takes a number from 1 to 16")                                                         \
    X(bad_vector_width, "ml::vector_width takes a power of two from 1 to 64")                                          \
    X(unknown_pass, "no pass that can be turned off has this name")                                                    \
    X(not_an_index, "all but the last argument must be indices")                                                       \
    X(too_many_indices, "at most 12 indices can be named at once")                                                     \
    X(needs_integers, "this operation needs integers; for the remainder of reals use ml::mod")                         \
    X(needs_reals, "this operation is not defined for complex numbers")                                                \
    X(inverted_bool, "~ of a bool is always true; use ! instead")                                                      \
    X(complex_extreme, "complex numbers have no minimum or maximum")                                                   \
    X(no_such_axis, "the array has no such axis")                                                                      \
    X(repeated_axis, "an axis is named twice")                                                                         \
    X(bad_transpose, "the order of a transpose must name each axis once")                                              \
    X(bad_broadcast, "ml::broadcast needs an extent for each axis of its result, which has at most 12")                \
    X(bad_fold, "the operation given to ml::reduce returns a higher kind of number than its identity and values have") \
    X(einsum_operand_count, "ml::einsum needs one operand for each term of its subscripts")                            \
    X(einsum_too_many_letters, "a term of this einsum has more letters than its operand has axes")                     \
    X(einsum_too_few_letters, "a term of this einsum has fewer letters than its operand has axes, and no ellipsis")    \
    X(einsum_dots, "the dots in a term of an einsum must make one ellipsis of three")                                  \
    X(einsum_not_a_letter, "the labels of an einsum must be letters")                                                  \
    X(einsum_arrow, "an einsum has at most one arrow, written -> with nothing between")                                \
    X(einsum_comma_in_output, "an einsum has one output, so no comma may follow its arrow")                            \
    X(einsum_unknown_output, "a letter of this einsum's output is in none of its inputs")                              \
    X(einsum_repeated_output, "a letter stands twice in this einsum's output")                                         \
    X(einsum_lost_ellipsis, "the ellipsis of this einsum stands for some axes, so its output needs one too")           \
    X(einsum_too_large, "an einsum has at most 32 operands, and its output at most 12 axes")                           \
    X(unknown_expansion,                                                                                               \
      "ml::expansion takes openblas, eigen, engine, maps, im2row, implicit_gemm, pointwise, direct or winograd")       \
    X(missing_eigen_header, "ml::expansion<\"eigen\"> needs #include <memlet/eigen.hpp>")                              \
    X(bad_conv, "ml::conv needs an input of 3 to 5 axes, and filters with as many")                                    \
    X(bad_conv_bias, "the bias of ml::conv must be an array with one axis")                                            \
    X(bad_conv_transpose,                                                                                              \
      "ml::conv_transpose needs an input of 3 to 5 axes, filters with as many, and a bias with one")                   \
    X(bad_conv_option, "an option of a convolution must be a plain integer, or one that belongs to the kernel")        \
    X(conv_option_count, "an option of a convolution takes one number, or one for each spatial axis")                  \
    X(unknown_call, "ml::call needs one ml::user_function or ml::user_node of this name, specialised before it")       \
    X(bad_user_function,                                                                                               \
      "the apply of an ml::user_function must take these operands, at most 14, and return 1 to 14 numbers")            \
    X(bad_callable, "this callable cannot take these operands: an array comes as a read-only, strided ml::array_view") \
    X(bad_callable_operands,                                                                                           \
      "a callable argument takes at most 6 arrays and numbers of the kernel, with 12 axes in all")                     \
    X(bad_user_node,                                                                                                   \
      "an ml::user_node has at most 6 operands, 1 to 4 results of 1 to 6 axes, and at most 12 axes in all")            \
    X(bad_node_result_types, "the result_type of an ml::user_node is one type, or a tuple with one for each result")   \
    X(bad_node_expansion, "the expand of an ml::user_node must return one array for each result, of its rank")         \
    X(user_node_outside_kernel, "an ml::user_node works in kernels, and needs a value that belongs to one")            \
    X(bad_rule, "a rule matches operations on all its 1 to 8 wildcards, and applies ones of the same type and rank; "  \
                "it holds no table or statement, and over numbers it is element-wise")                                 \
    X(place_for_whole_array_rule, "a rule over arrays runs before all passes, so ml::rewrite takes no pass for it")    \
    X(bad_place_for_rewrite, "ml::rewrite needs the name of a pass that comes before apply_schedule")                  \
    X(bad_derivative_argument,                                                                                         \
      "a derivative is for arguments that the kernel has, each named once, and each with a real number in it")         \
    X(gradient_of_array,                                                                                               \
      "ml::grad needs a kernel that returns one real number; for other results use ml::vjp or ml::jvp")                \
    X(nothing_to_differentiate, "a differentiated kernel returns its results, and assigns only to locals")             \
    X(bad_seed,                                                                                                        \
      "the last arguments of ml::vjp must be shaped like the result, and those of ml::jvp like the arguments named")   \
    X(bad_gradient_rule, "the gradient of an ml::user_function or ml::user_node returns one value for each operand")   \
    X(not_a_matrix, "linear algebra takes whole matrices: arrays of two axes, or more for a batch")                    \
    X(not_a_right_side, "the right side is a vector, a matrix, or a batch of those with the matrices' batch axes")     \
    X(too_many_routine_axes,                                                                                           \
      "transforms and sorting take arrays of 1 to 6 axes, and ml::top_k and ml::searchsorted of up to 4")              \
    X(not_searchable, "ml::searchsorted takes a sorted vector, or a sorted array with as many axes as the values")     \
    X(subscripted_matmul, "ml::matmul takes whole arrays; in index notation write ml::sum(k, a(i, k) * b(k, j))")

namespace memlet::detail {

enum class type_diagnostic : std::uint8_t {
    none,
    reported, // in an operand
#define MEMLET_TYPE_DIAGNOSTIC_NAME(name, sentence) name,
    MEMLET_FOR_EACH_TYPE_DIAGNOSTIC(MEMLET_TYPE_DIAGNOSTIC_NAME)
#undef MEMLET_TYPE_DIAGNOSTIC_NAME
};

constexpr type_diagnostic unless(bool holds, type_diagnostic otherwise) {
    return holds ? type_diagnostic::none : otherwise;
}

template <class... Diagnostics> constexpr type_diagnostic first_of(Diagnostics... diagnostics) {
    type_diagnostic first = type_diagnostic::none;
    ((first = first == type_diagnostic::none ? diagnostics : first), ...);
    return first;
}

template <type_diagnostic Diagnostic, class... Where> constexpr void stop_the_build() {
#define MEMLET_TYPE_DIAGNOSTIC_REPORT(name, sentence) static_assert(Diagnostic != type_diagnostic::name, sentence);
    MEMLET_FOR_EACH_TYPE_DIAGNOSTIC(MEMLET_TYPE_DIAGNOSTIC_REPORT)
#undef MEMLET_TYPE_DIAGNOSTIC_REPORT
}

/// `Where` tells one case from another, since a compiler reports each instantiation once. The deduced return type
/// makes GCC name the user's line; the call that never runs keeps Clang from giving up on the callers.
template <type_diagnostic Diagnostic, class... Where> constexpr auto report() {
    if constexpr (Diagnostic != type_diagnostic::none)
        if (Diagnostic == type_diagnostic::none) stop_the_build<Diagnostic, Where...>();
    return Diagnostic;
}

} // namespace memlet::detail
