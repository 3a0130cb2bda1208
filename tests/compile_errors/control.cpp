#include "mistakes.hpp"

#include <optional>
#include <tuple>

void scopes() {
    ml::kernel([](auto y) {
        // error: a loop or branch works in kernels, and needs a value that belongs to one
        MISTAKE(ml::loop(0, 3, [&](auto r) { y(r) = 0; }));
    })(u);
    ml::kernel([](auto y) {
        // error: a loop or branch works in kernels, and needs a value that belongs to one
        MISTAKE(ml::when(i > 0, [&] { y(i) = 0; }));
    })(u);
    ml::kernel([](auto y) {
        // error: subscripts, bounds and extents must be integers
        MISTAKE(ml::loop(0, y(0), [&](auto) { y += 1; }));
    })(u);
    ml::kernel([](auto y) {
        // error: this value still has a free index
        MISTAKE(ml::loop(0, y.extent(0) - i, [&](auto) { y += 1; }));
    })(u);
    ml::kernel([](auto y) {
        // error: the body of a loop takes its variable as one auto parameter
        MISTAKE(ml::loop(0, y.extent(0), [&](int) { y += 1; }));
    })(u);
    ml::kernel([](auto y) {
        // error: write ml::when for if
        MISTAKE(if (y(0) > 0) y = 0);
    })(u);
    ml::kernel([](auto y) {
        [[maybe_unused]] float total = 0;
        // error: a plain number cannot take a value of the kernel
        MISTAKE(ml::loop(0, y.extent(0), [&](auto r) { total += y(r); }));
    })(u);
    ml::kernel([](auto y) {
        // error: subscripts go in parentheses
        MISTAKE(y(0) = y[1]);
    })(u);
    ml::kernel([](auto y) {
        // error: ml::loop_while takes its condition as a lambda
        MISTAKE(ml::loop_while(y(0) > 0, [&] { y -= 1; }));
    })(u);
    ml::kernel([](auto y) {
        [[maybe_unused]] auto steps = ml::let(y.constant(0));
        // error: this local is one number
        MISTAKE(ml::loop_while([&] { return y(i) > 0; }, [&] { y(i) -= 1, steps += 1; }));
    })(u);
    ml::kernel([](auto y) {
        // error: this index is on the right only
        MISTAKE(ml::when(y(i) > 0, [&] { y(0) += 1; }));
    })(u);
    ml::kernel([](auto y) {
        // error: index notation and whole arrays are mixed
        MISTAKE(ml::when(y > 0, [&] { y(i) = 1; }));
    })(u);
    ml::kernel([](auto y) {
        std::optional<decltype(y.extent(0) * y.constant(1))> kept;
        ml::loop(0, y.extent(0), [&](auto r) { kept.emplace(y.extent(0) * r); });
        // error: this value or local belongs to a loop or branch that has ended
        MISTAKE(y = *kept);
    })(u);
}

void callables() {
    ml::kernel([](auto y, [[maybe_unused]] auto look) {
        // error: a callable argument cannot be called under a condition for each element
        MISTAKE(ml::when(y > 0, [&] { look(y); }));
    })(u, [](auto) {});
    ml::kernel([](auto y, [[maybe_unused]] auto look) {
        // error: this value still has a free index
        MISTAKE(look(y(i)));
    })(u, [](auto) {});
    ml::kernel([](auto y, [[maybe_unused]] auto look) {
        // error: this callable cannot take these operands
        MISTAKE(look(y));
    })(u, [](float) {});
    ml::kernel([](auto y, [[maybe_unused]] auto look) {
        // error: a callable argument takes at most 6 arrays and numbers
        MISTAKE(look(std::tuple(y, y)));
    })(u, [](auto...) {});
}

void data_in_affines() {
    constexpr auto cut = ml::kernel([](auto x, auto length) { return x(ml::slice(0, length(0))); });
    // error: the extents of a result cannot be read from an array
    MISTAKE(cut(u, integers));
    ml::kernel([](auto x) {
        // error: the operands of a combining operation cannot be subscripts
        MISTAKE(x(0) = ml::reduce(k, [&](auto held, auto next) { return x(held) + next; }, 0, x(k)));
    })(integers);
    ml::kernel([](auto y) {
        // error: the operation of ml::combine cannot read the array that it writes
        MISTAKE(ml::combine(y(i), [&](auto a, auto b) { return a + b + y(0); }, 1));
    })(u);
    ml::kernel([](auto y) {
        // error: a value cannot be assigned to
        MISTAKE(ml::combine(y(i) + 1, [](auto a, auto b) { return a + b; }, y(i)));
    })(u);
}

void prepared() {
    constexpr auto copy = ml::kernel([](auto y, auto x) { y = x; });
    auto run = copy.prepare(u, v);
    // error: a prepared kernel takes no arguments, or one of the same type
    MISTAKE(run(u, integers));
    // error: a prepared kernel takes no arguments, or one of the same type
    MISTAKE(run(u));
    ml::kernel([](auto y) {
        // error: this statement writes to an argument that is const, fixed or a temporary
        MISTAKE(y = 0);
    }).prepare(ml::fixed(u));
}

void streams_and_shapes() {
    ml::kernel([](auto y) {
        // error: ml::stream needs an array that the kernel can write to
        MISTAKE(ml::stream(y + 1).push(1));
    })(u);
    ml::kernel([](auto a) {
        // error: this is an array of streams
        MISTAKE(ml::stream(a).push(1));
    })(matrix);
    ml::kernel([](auto y) {
        // error: needs ml::cast
        MISTAKE(ml::stream(y).push(0.5));
    })(integers);
    ml::kernel([](auto y, auto a) {
        // error: ml::concat needs arrays of one rank
        MISTAKE(y = ml::concat(y, a));
    })(u, matrix);
    ml::kernel([](auto y) {
        // error: ml::reshape must keep the number of elements
        MISTAKE(y(0) = ml::sum(ml::reshape(y, 2, 2)));
    })(three);
}
