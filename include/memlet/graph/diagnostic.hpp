#pragma once

// Mistakes in a kernel are values in its graph. The first one is reported, and later stages are skipped.

#include <memlet/support/isa.hpp>

#include <cstdint>

/// Each kind of mistake, with the sentence that the compiler prints for it.
#define MEMLET_FOR_EACH_DIAGNOSTIC(X)                                                                                  \
    X(index_on_right_only, "this index is on the right only; subscript the left side with it, or reduce over it")      \
    X(free_index, "this value still has a free index; make it an array with ml::map, or reduce over the index")        \
    X(reduction_without_index, "a reduction of a subscripted value must name its index, as in ml::mean(j, x(i, j))")   \
    X(element_wise_extreme,                                                                                            \
      "ml::min and ml::max are element-wise; reduce over an index with ml::min_of or ml::max_of")                      \
    X(mixed_notations, "index notation and whole arrays are mixed; subscript every array in this expression")          \
    X(where_narrows, "ml::where tests an index that its branches narrow, so the tested edge would never be reached; "  \
                     "if it tests no edge, give the index a range with .in")                                           \
    X(unbounded_index, "no access bounds this index; give it a range with .in(begin, end)")                            \
    X(two_ranges, "this index is given two different ranges")                                                          \
    X(circular_range, "the range of this index depends on itself, or on an index that is reduced inside it")           \
    X(repeated_index, "this index is named twice in one ml::map or reduction")                                         \
    X(irregular_range, "this index needs a range that depends on no other index, and in ml::map a step of 1")          \
    X(running_value_as_subscript, "the operands of a combining operation cannot be subscripts; use ml::loop")          \
    X(operation_reads_target, "the operation of ml::combine cannot read the array that it writes; use an ml::let")     \
    X(extent_from_data, "the extents of a result cannot be read from an array; return its length beside it")           \
    X(escaped_value, "this value or local belongs to a loop or branch that has ended")                                 \
    X(not_a_single_truth,                                                                                              \
      "the condition of this ml::loop_while gains an index only in the loop; make its locals with "                    \
      "that index, as in ml::let(i, value)")                                                                           \
    X(local_without_index, "this local is one number; reduce over this index, or make the local with it, as in "       \
                           "ml::let(i, value)")                                                                        \
    X(local_of_chosen,                                                                                                 \
      "a local that is made and changed under a condition for each element has only the chosen ones; "                 \
      "make it before the condition to reduce over them all")                                                          \
    X(local_in_fold, "the operation of ml::reduce cannot reduce over an index of a local; rename that index")          \
    X(sizes_differ, "ml::reshape must keep the number of elements")                                                    \
    X(stream_full, "a stream is full")                                                                                 \
    X(too_deep, "loops may be nested at most 12 deep")                                                                 \
    X(misplaced_end, "ml::end has a meaning only inside a subscript or slice")                                         \
    X(accumulator_in_reduction,                                                                                        \
      "an operation must not reduce over its running value, nor in ml::scan or ml::combine over its term")             \
    X(no_such_axis, "the array has no such axis")                                                                      \
    X(read_only_argument, "this statement writes to an argument that is const, fixed or a temporary")                  \
    X(extents_differ, "extents that must agree are different in the types of the arguments")                           \
    X(partly_written, "the written array would be covered only in part, and is not an interior")                       \
    X(partly_read, "an array that is subscripted by a bare index would be read only in part, and not as an interior")  \
    X(out_of_bounds, "a subscript or slice is outside its array")                                                      \
    X(zero_step, "the step of a range or slice is 0")                                                                  \
    X(negative_extent, "an extent is negative")                                                                        \
    X(size_overflow, "a size or subscript overflows 64 bits")                                                          \
    X(does_not_fit, "an integer does not fit the type that it must take; say what is meant with ml::cast<T>")          \
    X(too_many_axes, "a statement may run over at most 12 indices, and so may each step of an einsum")                 \
    X(unknown_index, "the schedule names an index that the kernel does not use")                                       \
    X(unknown_value, "the schedule names a value that the kernel does not use under ml::named")                        \
    X(illegal_tile, "this index cannot be tiled: it runs in order, or ranges here depend on other indices")            \
    X(illegal_order, "these loops cannot be reordered: they run in order, or ranges here depend on other indices")     \
    X(reduction_too_far_out, "at most one index that is not reduced can stand inside a reduced one")                   \
    X(cannot_inline, "this value cannot be inlined: it is a reduction or a scan")                                      \
    X(conv_groups, "the groups of ml::conv must be at least 1")                                                        \
    X(conv_channels, "the input of ml::conv must have as many channels as its filters have, times its groups")         \
    X(conv_filters, "the groups of ml::conv must divide its number of filters")                                        \
    X(conv_bias, "the bias of ml::conv must have one element for each filter")                                         \
    X(conv_stride, "a stride of ml::conv must be at least 1")                                                          \
    X(conv_dilation, "a dilation of ml::conv must be at least 1")                                                      \
    X(conv_pad, "a pad of ml::conv must not be negative")                                                              \
    X(conv_empty, "no spatial axis of the input or the kernel of ml::conv may be empty")                               \
    X(conv_kernel, "the kernel of ml::conv is larger than its padded input")                                           \
    X(transposed_option, "the groups, strides and dilations of ml::conv_transpose must be at least 1")                 \
    X(transposed_channels,                                                                                             \
      "the input of ml::conv_transpose must have as many channels as the first axis of its filters")                   \
    X(transposed_groups, "the groups of ml::conv_transpose must divide the channels of its input")                     \
    X(transposed_bias, "the bias of ml::conv_transpose must have one element for each channel of its result")          \
    X(transposed_pad, "a pad of ml::conv_transpose must not be negative")                                              \
    X(transposed_output_pad, "an output_pad of ml::conv_transpose must be less than its stride or its dilation")       \
    X(transposed_empty, "no spatial axis of the input or the kernel of ml::conv_transpose may be empty")               \
    X(transposed_result, "the pads of ml::conv_transpose leave nothing of its result")                                 \
    X(host_code_on_device,                                                                                             \
      "a device runs only an ml::user_node with an expand, and an ml::user_function with on_device = true")            \
    X(routine_on_device, "this function has no implementation on a device; call it between kernels that run there")    \
    X(bad_matrix, "a matrix is singular, not positive definite or not finite")                                         \
    X(bad_count, "the count of ml::top_k must lie between 0 and the extent of its axis")                               \
    X(callable_on_device, "a device cannot run a callable argument; call it between kernels that run there")           \
    X(callable_per_element, "a callable argument cannot be called under a condition for each element; reduce that "    \
                            "with ml::any or ml::all")                                                                 \
    X(no_derivative, "this has no derivative; give the ml::user_function or ml::user_node a gradient, or put the "     \
                     "call in ml::stop_gradient")                                                                      \
    X(derivative_per_element,                                                                                          \
      "a derivative takes and gives whole arrays and numbers; make a value with free indices an array with ml::map")   \
    X(too_many_names, "one kernel may use at most 36 index names")                                                     \
    X(too_many_statements,                                                                                             \
      "one kernel may have at most 500 statements; split it, or use ml::loop where a for unrolls")                     \
    X(untraceable, "mend any error above; the body of a kernel must be constexpr, and within the compiler's limits")   \
    X(too_much_work, "this kernel takes the compiler too many steps; split it, or raise -fconstexpr-ops-limit "        \
                     "(Clang: -fconstexpr-steps)")

namespace memlet::detail {

enum class diagnostic_kind : std::uint8_t {
    none,
#define MEMLET_DIAGNOSTIC_NAME(name, sentence) name,
    MEMLET_FOR_EACH_DIAGNOSTIC(MEMLET_DIAGNOSTIC_NAME)
#undef MEMLET_DIAGNOSTIC_NAME
};

inline constexpr int max_name_length = 31;

struct index_name {
    char letters[max_name_length]{};
    int length = 0;
    int call = 0; // how many kernels deep it is inlined

    constexpr bool is_spelled_like(const index_name& other) const {
        for (int n = 0; n < length; ++n)
            if (letters[n] != other.letters[n]) return false;
        return length == other.length;
    }
    constexpr bool operator==(const index_name& other) const { return call == other.call && is_spelled_like(other); }
};

struct diagnostic {
    diagnostic_kind kind = diagnostic_kind::none;
    int line = 0;
    index_name index;
};

} // namespace memlet::detail
