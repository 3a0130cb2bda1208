// Mistakes that are found in the traced program.

#include "mistakes.hpp"

#include <utility>

template <char Letter> constexpr char name_of[] = {Letter, 0};

template <char... N> constexpr auto sum_of_names(auto x, std::integer_sequence<char, N...> /*names*/) {
    return (ml::sum(ml::index<name_of<'0' + N>>{}, x(ml::index<name_of<'0' + N>>{})) + ...);
}

void indices() {
    ml::kernel([](auto y, auto a) {
        // error: this index is on the right only
        MISTAKE(y(i) = a(i, j));
    })(u, matrix);
    ml::kernel([](auto x) {
        // error: no access bounds this index
        MISTAKE(auto n = ml::let(i, x.constant(1)); ml::loop(0, x.extent(0), [&](auto) { n *= 2; }));
    })(u);
    ml::kernel([](auto y, auto a) {
        // error: a reduction of a subscripted value must name its index
        MISTAKE(y(i) = ml::mean(a(i, j)));
    })(u, matrix);
    ml::kernel([](auto y, auto a) {
        // error: ml::min and ml::max are element-wise
        MISTAKE(y(i) = ml::max(j, a(i, j)));
    })(u, matrix);
    ml::kernel([](auto y, auto x) {
        // error: index notation and whole arrays are mixed
        MISTAKE(y = x + x(i));
    })(u, v);
    ml::kernel([](auto y, auto x) {
        // error: ml::where tests an index that its branches narrow
        MISTAKE(y(i) = ml::where(i > 0, x(i - 1), 0));
    })(u, v);
    ml::kernel([](auto y, auto x) {
        // error: this index is named twice
        MISTAKE(y(0) = ml::sum(i, i, x(i)));
    })(u, v);
    ml::kernel([](auto y) {
        // error: ml::end has a meaning only inside a subscript or slice
        MISTAKE(y = ml::end);
    })(u);
    ml::kernel([](auto y, auto x) {
        const auto nested = [&](auto running, auto value) { return ml::sum(j, running * x(j)) + value; };
        // error: must not reduce over its running value
        MISTAKE(y(0) = ml::reduce(i, nested, 0, x(i)));
    })(u, v);
    ml::kernel([](auto y, auto x) {
        const auto nested = [&](auto outer, auto value) {
            return value + ml::reduce(i, [&](auto inner, auto term) { return inner + (outer * term); }, 1, x(i));
        };
        // error: must not reduce over its running value
        MISTAKE(y(0) = ml::reduce(i, nested, 0, x(i)));
    })(u, v);
    ml::kernel([](auto y) {
        // error: the array has no such axis
        MISTAKE(y = y.extent(1));
    })(u);
    ml::kernel([](auto y, auto x) {
        const auto all = x(i) * x(j) * x(k) * x(l) * x(m) * x(n) * x(p) * x(q);
        const auto a = ml::index<"a">{}.in(0, 2);
        const auto b = ml::index<"b">{}.in(0, 2);
        const auto c = ml::index<"c">{}.in(0, 2);
        const auto d = ml::index<"d">{}.in(0, 2);
        const auto e = ml::index<"e">{}.in(0, 2);
        // error: a statement may run over at most 12 indices
        MISTAKE(y = ml::sum(i, j, k, l, m, n, p, q, ml::sum(a, b, c, d, e, all * a * b * c * d * e)));
    })(u, v);
    ml::kernel([](auto y) {
        // error: one kernel may use at most 36 index names
        MISTAKE(y = sum_of_names(y, std::make_integer_sequence<char, 37>{}));
    })(u);
}

void ranges() {
    ml::kernel([](auto y) {
        // error: no access bounds this index
        MISTAKE(y = ml::sum(k, k));
    })(u);
    ml::kernel([](auto y, auto x) {
        // error: this index is given two different ranges
        MISTAKE(y(i.in(0, 2)) = x(i.in(0, 3)));
    })(u, v);
    ml::kernel([](auto a) {
        // error: the range of this index depends on itself
        MISTAKE(a(i.in(0, j), j.in(0, i)) = 0);
    })(matrix);
    ml::kernel([](auto y, auto x) {
        // error: this index needs a range that depends on no other index
        MISTAKE(y = ml::map(i.in(0, 4, 2), x(i)));
    })(u, v);
    ml::kernel([](auto y) {
        // error: the step of a range or slice is 0
        MISTAKE(y(ml::slice(0, 2, 0)) = 1);
    })(u);
    ml::kernel([](auto y) {
        // error: a size or subscript overflows 64 bits
        MISTAKE(y(i * (1LL << 62) * 4) = 1);
    })(u);
}

void arguments() {
    ml::kernel([](auto y) {
        // error: this statement writes to an argument that is const, fixed or a temporary
        MISTAKE(y = 1);
    })(std::as_const(u));
    ml::kernel([](auto y) {
        // error: this statement writes to an argument that is const, fixed or a temporary
        MISTAKE(y += 1);
    })(std::vector<float>(3));
    ml::kernel([](auto y, auto x) {
        // error: extents that must agree are different
        MISTAKE(y = x);
    })(three, four);
    ml::kernel([](auto y, auto x) {
        // error: the written array would be covered only in part
        MISTAKE(y(i) = x(i + 2));
    })(three, four);
    ml::kernel([](auto y) {
        // error: a subscript or slice is outside its array
        MISTAKE(y(3) = 0);
    })(three);
    ml::kernel([](auto y, auto x) {
        // error: an extent is negative
        MISTAKE(y = ml::sum(ml::broadcast(x(0), -1)));
    })(u, v);
    // error: extents that must agree are different
    MISTAKE(ml::view(three) = four);
    // error: this statement writes to an argument that is const, fixed or a temporary
    MISTAKE(ml::view(std::as_const(u)) = 1);
}

void results() {
    // A mistake must not spoil the type that the caller goes on to use.
    constexpr auto open = ml::kernel([](auto x) { return std::tuple{x(i), x + 1}; });
    // error: this value still has a free index
    MISTAKE(const auto [number, array] = open(u); u(0) = number + array(0));
    // error: a reduction of a subscripted value must name its index
    MISTAKE(u(0) = ml::eval(ml::sum(v(i))));
    // error: this value still has a free index
    MISTAKE(ml::kernel([](auto x) { return x(j); }).explain(u).size());
}
