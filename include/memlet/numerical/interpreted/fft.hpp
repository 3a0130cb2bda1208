#pragma once

// Hands the transforms to the interpreter, with the extents that each routine relies on.

#include <memlet/numerical/fft.hpp>
#include <memlet/numerical/interpreted/routine.hpp>

namespace memlet::inline MEMLET_ISA::detail::numerical {

template <transform_kind Kind> std::vector<shape> transform_shapes(const routine_operands& given) {
    if (given.arrays.size() != 1 || given.options.size() != (Kind == transform_kind::to_reals ? 3 : 2)) return {};
    shape result = given.arrays[0];
    const auto axes = ops::convert<bit_set>(given.options[0]);
    if (axes == 0 || axes >> result.size() != 0 || (Kind >= transform_kind::from_reals && count_of(axes) != 1))
        return {};
    std::int64_t& length = result.begin()[lowest(axes)];
    if (Kind == transform_kind::from_reals) length = (length / 2) + 1;
    if (Kind != transform_kind::to_reals) return {result};
    const std::int64_t frequencies = std::exchange(length, ops::convert<std::int64_t>(given.options.back()));
    return frequencies == (length / 2) + 1 ? std::vector<shape>{result} : std::vector<shape>{};
}

template <name_literal Name, transform_kind Kind, class T = std::complex<double>> bool add_transform() {
    return interpreted<Name, transform_shapes<Kind>, T>::add();
}

inline const bool interprets_transforms = add_transform<"ml::fft", transform_kind::forward>() &&
                                          add_transform<"ml::ifft", transform_kind::inverse>() &&
                                          add_transform<"ml::rfft", transform_kind::from_reals, double>() &&
                                          add_transform<"ml::irfft", transform_kind::to_reals>();

} // namespace memlet::inline MEMLET_ISA::detail::numerical
