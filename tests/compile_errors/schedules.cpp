// Schedules that are malformed, or that do not fit their kernel.

#include "mistakes.hpp"

constexpr auto twice = ml::kernel([](auto y, auto x) { y(i) = 2 * x(i); });

void options() {
    // error: ml::tile takes 1 to 4 sizes
    MISTAKE(twice.with(ml::tile<0>(i))(u, v));
    // error: ml::tile takes 1 to 4 sizes
    MISTAKE(twice.with(ml::tile<4, 4>(i))(u, v));
    // error: ml::order takes 2 to 8 different indices
    MISTAKE(twice.with(ml::order(i, i))(u, v));
    // error: ml::unroll takes a number from 1 to 16
    MISTAKE(twice.with(ml::unroll<0>)(u, v));
    // error: ml::vector_width takes a power of two
    MISTAKE(twice.with(ml::vector_width<6>)(u, v));
    // error: no pass that can be turned off has this name
    MISTAKE(twice.with(ml::without<"fuse">)(u, v));
    // error: no pass that can be turned off has this name
    MISTAKE(twice.with(ml::without<"find_alias_hazards">)(u, v));
}

void kernels() {
    // error: the schedule names an index that the kernel does not use
    MISTAKE(twice.with(ml::tile<4>(j))(u, v));
    // error: the schedule names a value that the kernel does not use
    MISTAKE(twice.with(ml::stored<"row">)(u, v));
    // error: this value cannot be inlined
    MISTAKE(ml::kernel([](auto x) { x -= ml::named<"total">(ml::sum(x)); }).with(ml::inlined<"total">)(u));
    // error: this index cannot be tiled
    MISTAKE(ml::kernel([](auto x, auto bin) { x(bin(i)) += 1; }).with(ml::tile<4>(i))(u, integers));
    // error: these loops cannot be reordered
    MISTAKE(ml::kernel([](auto a) { a(i, j.in(0, i)) = 1; }).with(ml::order(j, i))(matrix));
    constexpr auto outward = ml::order(k, i, j);
    // error: at most one index that is not reduced can stand inside a reduced one
    MISTAKE(ml::kernel([](auto a) { a(i, j) = ml::sum(k, a(i, k) * a(k, j)); }).with(outward)(matrix));
}
