// Must compile without a warning at -O3 for AVX-512, where GCC 12 inlines this report and misjudges the size of a list.

#include <memlet/memlet.hpp>

#include <iostream>

namespace ml = memlet;
using namespace ml::indices;

constexpr auto shortest_paths = ml::kernel(
    [](auto x) { ml::loop(0, x.extent(0), [&](auto via) { x(i, j) = ml::min(x(i, j), x(i, via) + x(via, j)); }); });

int main(int count, char** /*arguments*/) {
    ml::tensor<int, 2> x(count, count);
    if (count > 2) std::cout << shortest_paths.explain(x);
    for (int n = 0; n < count; ++n) shortest_paths(x);
}
