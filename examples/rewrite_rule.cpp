// A rewrite of the user's own: log(1 + x) loses a small x, and log1p(x) does not.

#include <memlet/memlet.hpp>

#include <iostream>
#include <vector>

namespace ml = memlet;

struct use_log1p {
    static constexpr auto name = "use_log1p";

    static constexpr auto match(ml::wildcard<double> one, ml::wildcard<double> x) { return ml::log(one + x); }
    static constexpr bool check(ml::matched one, ml::matched /*x*/) { return one.literal == 1.0; }
    static constexpr auto apply(ml::wildcard<double> /*one*/, ml::wildcard<double> x) { return ml::log1p(x); }
};

constexpr auto growth = ml::kernel([](auto rates) { return ml::sum(ml::log(rates + 1)); });

int main() {
    const std::vector<double> rates{1e-20, 2e-20};
    std::cout << "plain " << growth(rates) << ", rewritten " << growth.with(ml::rewrite<use_log1p>)(rates) << '\n';
}
