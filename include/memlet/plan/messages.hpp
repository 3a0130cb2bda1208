#pragma once

// The errors that a call throws.

#include <memlet/plan/labels.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/error.hpp>

#include <cstdint>
#include <string>

namespace memlet::detail::plan {

/// `noun` is what the caller would call one of its arrays.
inline std::string name_of_array(const axis_label& label, const char* noun) {
    if (label.argument == axis_label::of_conv) return "the result of ml::conv";
    const std::string whole = std::string(noun) + " " + std::to_string(label.argument);
    return label.member == 0 ? whole : "member " + std::to_string(label.member) + " of " + whole;
}

inline std::string describe_axis(const axis_label& label, std::int64_t extent, const char* noun) {
    const std::string name = label.argument == 0 ? "an axis of a computed array"
                                                 : std::string(label.whole ? "" : "a slice of ") + "axis " +
                                                       std::to_string(label.axis) + " of " + name_of_array(label, noun);
    return name + " (extent " + std::to_string(extent) + ")";
}

struct failed_check {
    std::int64_t value, low, high, first_extent, second_extent;
};

inline std::string cause_in_conv(fault_kind failure, const failed_check& found, const std::string& first,
                                 const std::string& second) {
    const std::string value = std::to_string(found.value);
    const std::string low = std::to_string(found.low);
    switch (failure) {
    case fault_kind::conv_groups: return "the groups of ml::conv must be at least 1, not " + value;
    case fault_kind::conv_stride: return "a stride of ml::conv must be at least 1, not " + value;
    case fault_kind::conv_dilation: return "a dilation of ml::conv must be at least 1, not " + value;
    case fault_kind::conv_pad: return "a pad of ml::conv is negative: " + value;
    case fault_kind::conv_channels:
        return "the channels of ml::conv do not match: " + first + " must be " + second + " times groups = " + low;
    case fault_kind::conv_filters: return "groups = " + low + " does not divide the filters of ml::conv, " + first;
    case fault_kind::conv_bias: return "the bias of ml::conv, " + first + ", must agree with its filters, " + second;
    case fault_kind::conv_empty: return "ml::conv cannot take an empty spatial axis: " + first + " and " + second;
    default:
        return "the kernel of ml::conv is larger than its padded input: " + second + " spans " + low + ", and " +
               first + " only " + value;
    }
}

[[noreturn]] MEMLET_COLD inline void refuse(const check_label label, const failed_check found, const char* noun) {
    const std::string first = describe_axis(label.first, found.first_extent, noun);
    const std::string second = describe_axis(label.second, found.second_extent, noun);
    std::string cause;
    switch (label.failure) {
    case fault_kind::extents_differ:
        cause = first + " must agree with " + second;
        if (label.may_broadcast && (found.first_extent == 1 || found.second_extent == 1))
            cause += "; an extent that is 1 only at run time is repeated only by ml::broadcast";
        break;
    case fault_kind::partly_written:
        cause = first + " would be written only in part, because " + second +
                " narrows its index; use .in(begin, end) if that is meant";
        break;
    case fault_kind::out_of_bounds:
        cause = "subscript " + std::to_string(found.value) + " is outside " + first;
        if (found.low != 0 || found.high != found.first_extent)
            cause += ", which is defined from " + std::to_string(found.low) + " up to " + std::to_string(found.high);
        break;
    case fault_kind::sizes_differ:
        cause = "ml::reshape cannot make " + std::to_string(found.second_extent) + " elements of the " +
                std::to_string(found.first_extent) + " of " +
                (label.first.argument == 0 ? "a computed array" : name_of_array(label.first, noun));
        break;
    case fault_kind::stream_full: cause = "a stream is full: it fills " + first; break;
    case fault_kind::zero_step: cause = "the step of a range or slice is 0"; break;
    case fault_kind::negative_extent: cause = "an extent is negative: " + std::to_string(found.value); break;
    default: cause = cause_in_conv(label.failure, found, first, second); break;
    }
    throw error(label.line == 0 ? cause : cause + ", on line " + std::to_string(label.line));
}

[[noreturn]] MEMLET_COLD inline void refuse_overflow() { throw error("a size or subscript overflows 64 bits"); }

} // namespace memlet::detail::plan
