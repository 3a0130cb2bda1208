#pragma once

// The two C++ sides of a contraction.

#define EIGEN_USE_THREADS

#include "contractions/table.hpp"

#include <memlet/memlet.hpp>

#include <unsupported/Eigen/CXX11/Tensor>

#include <algorithm>
#include <string_view>

namespace bench::contractions {

template <int Rank> auto mapped(const array& given) {
    Eigen::array<Eigen::Index, Rank> extents;
    std::ranges::copy(given.extents, extents.begin());
    return Eigen::TensorMap<Eigen::Tensor<float, Rank, Eigen::RowMajor>, Eigen::Aligned>(given.data, extents);
}

inline const Eigen::ThreadPoolDevice& two_threads() {
    static Eigen::ThreadPool pool(2);
    static const Eigen::ThreadPoolDevice device(&pool, 2);
    return device;
}

/// It takes the operands in the order that needs no shuffle, if there is one.
template <int A, int B, int C> void contract_on_eigen(const array& a, const array& b, const array& c, bool may_swap) {
    Eigen::array<Eigen::IndexPair<int>, (A + B - C) / 2> pairs;
    auto pair = pairs.begin();
    std::string left;
    std::string right = b.letters;
    for (int axis = 0; axis < A; ++axis) {
        const std::size_t other = b.letters.find(a.letters[axis]);
        if (other == std::string::npos)
            left += a.letters[axis];
        else
            *pair++ = {axis, static_cast<int>(other)}, std::erase(right, a.letters[axis]);
    }
    if (may_swap && right + left == c.letters) return contract_on_eigen<B, A, C>(b, a, c, false);
    Eigen::array<int, C> order;
    for (int axis = 0; axis < C; ++axis) order[axis] = static_cast<int>((left + right).find(c.letters[axis]));
    auto result = mapped<C>(c);
    if (left + right == c.letters)
        result.device(two_threads()) = mapped<A>(a).contract(mapped<B>(b), pairs);
    else
        result.device(two_threads()) = mapped<A>(a).contract(mapped<B>(b), pairs).shuffle(order);
}

template <memlet::detail::name_literal Subscripts> contraction listed(const char* sizes) {
    static constexpr std::string_view text = Subscripts.letters;
    static constexpr int a_rank = text.find(',');
    static constexpr int b_rank = text.find('-') - a_rank - 1;
    static constexpr int c_rank = text.size() - a_rank - b_rank - 3;
    static constexpr auto kernel = memlet::kernel([](auto c, auto a, auto b) { c = memlet::einsum<Subscripts>(a, b); });
    return {
        std::string(text), sizes,
        [](const arrays& all) { kernel(mapped<c_rank>(all[2]), mapped<a_rank>(all[0]), mapped<b_rank>(all[1])); },
        [](const arrays& all) { contract_on_eigen<a_rank, b_rank, c_rank>(all[0], all[1], all[2], true); },
        [](const arrays& all) {
            return kernel.cost(mapped<c_rank>(all[2]), mapped<a_rank>(all[0]), mapped<b_rank>(all[1])).workspace_bytes;
        }};
}

} // namespace bench::contractions
