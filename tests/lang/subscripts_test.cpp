// Subscripts and ranges that depend on scalar arguments, and views of partial maps.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

/// Leaves the stack full of bytes that are not 0, for whatever reads too much of it.
[[gnu::noinline]] void soil_the_stack() {
    volatile char bytes[32768];
    for (volatile char& byte : bytes) byte = 1;
}

[[gnu::noinline]] floats flipped(const floats& x, bool flip) {
    constexpr auto kernel =
        ml::kernel([](auto y, auto in, auto backwards) { y(i) = in(ml::where(backwards, ml::end - 1 - i, i)); });
    floats y(x.size());
    kernel(y, x, flip);
    return y;
}

[[gnu::noinline]] float sum_from(const floats& x, bool skips_first) {
    return ml::kernel([](auto in, auto skip) { return ml::sum(i.in(skip, in.extent(0)), in(i)); })(x, skips_first);
}

} // namespace

TEST_CASE("a bool argument is 0 or 1 in subscripts and ranges") {
    const floats x = vector_of({1, 2, 4});
    for (const bool flag : {false, true}) {
        soil_the_stack();
        const floats y = flipped(x, flag);
        soil_the_stack();
        const float sum = sum_from(x, flag);
        CHECK(elements(y) == (flag ? values{4, 2, 1} : values{1, 2, 4}));
        CHECK(sum == (flag ? 6 : 7));
    }
}

TEST_CASE("a partial map stays partial when it is broadcast") {
    constexpr auto repeated =
        ml::kernel([](auto x, auto cols) { return ml::broadcast(ml::map(i, x(i) - x(i - 1)), 2, cols); });
    CHECK(elements(repeated(vector_of({1, 3, 7}), 3)) == values{0, 2, 4, 0, 2, 4});
    CHECK(elements(repeated(vector_of({1}), 2)) == values{0, 0, 0, 0});
    CHECK_ERROR(repeated(vector_of({1, 2}), 3), "extent");
}

TEST_CASE("a partial map stays partial in a slice whose step comes from the call") {
    constexpr auto sliced = ml::kernel([](auto x, auto begin, auto end, auto step) {
        return ml::map(i, x(i - 2) + x(i + 1))(ml::slice(begin, end, step));
    });
    for (const int size : {1, 3, 4, 9}) {
        const floats x = sample(1, size);
        for (const int step : {-3, -2, -1, 1, 2, 5}) {
            for (int first = 0; first < size; ++first) {
                const int end = step > 0 ? size : -1;
                values expected;
                for (int at = first; step > 0 ? at < end : at > end; at += step)
                    expected.all.push_back(at >= 2 && at + 1 < size ? x(at - 2) + x(at + 1) : 0);
                CHECK(elements(sliced(x, first, end, step)) == expected);
            }
        }
    }
}

TEST_CASE("a where may test an index that runs backwards, or over a whole map of a length from the call") {
    const floats x = vector_of({1, 2, 4});
    floats y(3);
    ml::kernel([](auto out, auto in) { out(i) = ml::where(i > 0, in(ml::end - 1 - i), 9); })(y, x);
    CHECK(elements(y) == values{9, 2, 1});
    ml::kernel([](auto out, auto in, auto size) {
        out(i) = ml::where(i > 0, ml::map(j.in(0, size), in(j) * 2)(i), 9);
    })(y, x, 3);
    CHECK(elements(y) == values{9, 4, 8});
}

TEST_CASE("a subscript may shift by a count from the call, or by an index") {
    constexpr auto partners = ml::kernel([](auto y, auto x, auto stage) { y(i) = x(i ^ (1 << stage)); });
    constexpr auto enlarged = ml::kernel([](auto y, auto x, auto level) { y(i) = x(i >> level); });
    const floats x = vector_of({1, 2, 4, 8});
    floats y(4);
    partners(y, x, 1);
    CHECK(elements(y) == values{4, 8, 1, 2});
    CHECK_ERROR(partners(y, x, 2), "is outside");
    enlarged(y, x, 1);
    CHECK(elements(y) == values{1, 1, 2, 2});
    enlarged(y, x, 64);
    CHECK(elements(y) == values{1, 1, 1, 1});
    CHECK(ml::kernel([](auto in) { return ml::sum(k.in(0, 2), in(1 << k)); })(x) == 6);
}
