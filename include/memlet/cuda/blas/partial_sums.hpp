#pragma once

// Adds the products of the pieces of a long sum to its result, in double.

#include <memlet/cuda/map/node.hpp>

#include <cstdint>

namespace memlet::detail::cuda::blas {

/// `parts` are column-major matrices with no gaps, one after another.
template <class T>
void add_partial_sums(context& call, const T* parts, std::int64_t pieces, std::int64_t rows, std::int64_t columns,
                      T* result, std::int64_t leading) {
    // With the reduced axis outside, neighbouring threads take neighbouring results.
    using piece = plan::affine<0, plan::term<1, plan::axis<0>>>;
    using column = plan::affine<0, plan::term<1, plan::axis<1>>>;
    using row = plan::affine<0, plan::term<1, plan::axis<2>>>;
    using counts =
        plan::types<plan::affine<0, plan::term<1, plan::symbol<0>>>, plan::affine<0, plan::term<1, plan::symbol<1>>>,
                    plan::affine<0, plan::term<1, plan::symbol<2>>>>;
    using map = plan::map<counts, plan::tasklet<plan::read<plan::memlet<plan::array<0, T, 3, 2>, piece, column, row>>>,
                          plan::memlet<plan::array<1, T, 2, 1>, column, row>, plan::combine<ops::add, bit(0), true>>;
    driving_frame<plan::frame<2, 3, 1, 3, 1>, false> frame{{}, &call};
    frame.symbols[0] = pieces, frame.symbols[1] = columns, frame.symbols[2] = rows;
    frame.arrays[0] = {const_cast<T*>(parts), 0, {pieces, columns, rows}, {rows * columns, rows, 1}};
    frame.arrays[1] = {result, 0, {columns, rows}, {leading, 1}};
    node_runner<map>::run_by_points(frame);
}

} // namespace memlet::detail::cuda::blas
