#pragma once

// memlet's side of one row. compare.py leaves the arguments in a folder, and asks for one timing at a time.
//
// With MEMLET_ONLY_VALUE or MEMLET_ONLY_GRADIENT the other is not compiled, which is how builds are timed.

#include "protocol.hpp"

#include <memlet/grad.hpp>

#include <iostream>
#include <string>
#include <tuple>

namespace gradients {

using namespace ml::indices;

template <int... Chosen, class Kernel, class... Arguments>
int serve(const folder& files, const Kernel& objective, const Arguments&... arguments) {
    [[maybe_unused]] const auto both = ml::value_and_grad<Chosen...>(objective);
    for (std::string request; std::cin >> request;) {
#if !defined(MEMLET_ONLY_GRADIENT)
        if (request == "value") answer_with_time([&] { return objective(arguments...); });
#endif
#if !defined(MEMLET_ONLY_VALUE)
        if (request == "gradient") answer_with_time([&] { return both(arguments...); });
        if (request == "save") std::apply([&](const auto&... result) { files.save(result...); }, both(arguments...));
#endif
#if defined(MEMLET_EXPLAIN)
        if (request == "explain") std::cout << both.explain(arguments...) << both.profile(arguments...);
#endif
    }
    return 0;
}

/// The mean cross-entropy of rows of scores.
constexpr auto cross_entropy(auto score, auto label) {
    auto top = ml::stop_gradient(ml::max_of(j, score(i, j)));
    return ml::mean(i, top + ml::log(ml::sum(j, ml::exp(score(i, j) - top))) - score(i, label(i)));
}

} // namespace gradients
