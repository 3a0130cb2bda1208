#pragma once

// The errors that a call throws.

#include <memlet/library/linalg/flaws.hpp>
#include <memlet/plan/labels.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/error.hpp>
#include <memlet/support/naming.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::plan {

MEMLET_COLD inline sentence name_of_array(const axis_label& label, const naming* names) {
    sentence name;
    if (label.argument == axis_label::of_conv) return name << "the result of ml::conv";
    if (label.argument == 0) return name << "a computed array";
    return names->name_of(label.argument, label.member);
}

MEMLET_COLD inline sentence describe_axis(const axis_label& label, std::int64_t extent, const naming* names) {
    sentence name;
    if (label.argument == 0)
        name << "an axis";
    else
        name << (label.whole ? "axis " : "a slice of axis ") << label.axis;
    return name << " of " << name_of_array(label, names) << " (extent " << extent << ")";
}

struct failed_check {
    std::int64_t value, low, high, first_extent, second_extent;
};

MEMLET_COLD inline sentence& add_cause_in_conv(sentence& cause, diagnostic_kind failure, const failed_check& found,
                                               const sentence& first, const sentence& second) {
    switch (failure) {
    case diagnostic_kind::conv_groups: return cause << "the groups of ml::conv must be at least 1, not " << found.value;
    case diagnostic_kind::conv_stride: return cause << "a stride of ml::conv must be at least 1, not " << found.value;
    case diagnostic_kind::conv_dilation:
        return cause << "a dilation of ml::conv must be at least 1, not " << found.value;
    case diagnostic_kind::conv_pad: return cause << "a pad of ml::conv is negative: " << found.value;
    case diagnostic_kind::conv_channels:
        return cause << "the channels of ml::conv do not match: " << first << " must be " << second
                     << " times groups = " << found.low;
    case diagnostic_kind::conv_filters:
        return cause << "groups = " << found.low << " does not divide the filters of ml::conv, " << first;
    case diagnostic_kind::conv_bias:
        return cause << "the bias of ml::conv, " << first << ", must agree with its filters, " << second;
    case diagnostic_kind::conv_empty:
        return cause << "ml::conv cannot take an empty spatial axis: " << first << " and " << second;
    case diagnostic_kind::transposed_option:
        return cause << "the groups, strides and dilations of ml::conv_transpose must be at least 1, not "
                     << found.value;
    case diagnostic_kind::transposed_channels:
        return cause << "the channels of ml::conv_transpose do not match: " << first << " must agree with " << second;
    case diagnostic_kind::transposed_groups:
        return cause << "groups = " << found.low << " does not divide the channels of ml::conv_transpose, " << first;
    case diagnostic_kind::transposed_bias:
        return cause << "the bias of ml::conv_transpose, " << first << ", must be " << second
                     << " times groups = " << found.low;
    case diagnostic_kind::transposed_pad: return cause << "a pad of ml::conv_transpose is negative: " << found.value;
    case diagnostic_kind::transposed_output_pad:
        return cause << "an output_pad of ml::conv_transpose must be less than its stride or its dilation, not "
                     << (found.low - 1);
    case diagnostic_kind::transposed_empty:
        return cause << "ml::conv_transpose cannot take an empty spatial axis: " << first << " and " << second;
    case diagnostic_kind::transposed_result:
        return cause << "the pads of ml::conv_transpose leave its result an extent of " << found.value;
    default:
        return cause << "the kernel of ml::conv is larger than its padded input: " << second << " spans " << found.low
                     << ", and " << first << " only " << found.value;
    }
}

/// The two extents of such a check are the type that the integer must take, and its own: both int64 for a sum.
MEMLET_COLD inline void add_misfit(sentence& cause, const failed_check& found) {
    if (found.first_extent == found.second_extent && found.first_extent == static_cast<std::int64_t>(dtype::int64)) {
        cause << "a sum of indices and scalars overflows 64 bits; for \"no limit\", pass an extent and not INT64_MAX";
        return;
    }
    if (found.second_extent == static_cast<std::int64_t>(dtype::uint64))
        cause << "an unsigned integer of 2^63 or more";
    else
        cause << "the integer " << found.value;
    const auto type =
        static_cast<dtype>(std::clamp<std::int64_t>(found.first_extent, 0, static_cast<int>(dtype::uint64)));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
    cause << " does not fit " << name_of(type).data() << "; say what is meant with ml::cast<T>";
}

[[noreturn]] MEMLET_COLD inline void refuse(const check_label label, const failed_check found, const naming* names) {
    const sentence first = describe_axis(label.first, found.first_extent, names);
    const sentence second = describe_axis(label.second, found.second_extent, names);
    sentence cause;
    switch (label.failure) {
    case diagnostic_kind::extents_differ:
        cause << first << " must agree with " << second;
        if (label.may_broadcast && (found.first_extent == 1 || found.second_extent == 1))
            cause << "; an extent that is 1 only at run time is repeated only by ml::broadcast";
        break;
    case diagnostic_kind::partly_written:
    case diagnostic_kind::partly_read:
        cause << first << (label.failure == diagnostic_kind::partly_read ? " would be read" : " would be written")
              << " only in part, because " << second << " narrows its index; use .in(begin, end) if that is meant";
        break;
    case diagnostic_kind::out_of_bounds:
        cause << "subscript " << found.value << " is outside " << first;
        if (found.low != 0 || found.high != found.first_extent)
            cause << ", which is defined from " << found.low << " up to " << found.high;
        break;
    case diagnostic_kind::sizes_differ:
        cause << "ml::reshape cannot make " << found.second_extent << " elements of the " << found.first_extent
              << " of " << name_of_array(label.first, names);
        break;
    case diagnostic_kind::stream_full: cause << "a stream is full: it fills " << first; break;
    case diagnostic_kind::does_not_fit: add_misfit(cause, found); break;
    case diagnostic_kind::bad_matrix:
        cause << library::flaw_text(found.first_extent, found.value, found.second_extent);
        break;
    case diagnostic_kind::bad_count:
        cause << "ml::top_k cannot take " << found.value << " values from " << first;
        break;
    case diagnostic_kind::zero_step: cause << "the step of a range or slice is 0"; break;
    case diagnostic_kind::negative_extent: cause << "an extent is negative: " << found.value; break;
    default: add_cause_in_conv(cause, label.failure, found, first, second); break;
    }
    if (label.line != 0) cause << ", on line " << label.line;
    throw error(cause);
}

[[noreturn]] MEMLET_COLD inline void refuse_overflow() {
    throw error(sentence() << "a size or subscript overflows 64 bits");
}

} // namespace memlet::detail::plan
