#include "support.hpp"

#include <array>
#include <complex>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

using namespace support;
using namespace ml::indices;

namespace {

struct atom {
    double position[3], velocity[3], mass;
};

struct dense {
    matrix w;
    floats b;
    float slope = 0;
};

// Its name is also one of the library's own, and one of Hana's.
struct pair {
    std::array<dense, 2> layers;
    std::tuple<int, floats> type;
};

struct block {
    Eigen::half scale;
    std::int8_t q[32];
};

struct corner {
    float x, y;
    std::uint8_t unlisted;
};

struct cell {
    std::int16_t id;
    std::array<corner, 2> corners;
    Eigen::Matrix<float, 2, 3> map;
};

#pragma pack(push, 1)
struct packed {
    std::int8_t before;
    float value;
    std::int8_t after[3];
};
#pragma pack(pop)

} // namespace

MEMLET_STRUCT(atom, position, velocity, mass);
MEMLET_STRUCT(dense, w, b, slope);
MEMLET_STRUCT(pair, layers, type);
MEMLET_STRUCT(block, scale, q);
MEMLET_STRUCT(corner, x, y);
MEMLET_STRUCT(cell, id, corners, map);
MEMLET_STRUCT(packed, value);

namespace {

constexpr auto drift = ml::kernel([](auto atoms, auto dt) { atoms.position(i, k) += dt * atoms.velocity(i, k); });
constexpr auto layer = ml::kernel([](auto y, auto x, auto d) { y = d.slope * ml::matmul(x, d.w) + d.b; });

std::vector<atom> some_atoms(int count) {
    std::vector<atom> atoms(count);
    for (int n = 0; n < count; ++n) atoms[n] = {{1.0 * n, 2.0 * n, 3.0 * n}, {1, -2, 4.0 * n}, 7.0 + n};
    return atoms;
}

/// All seven numbers of each, with the positions moved on by `time`.
values moved(std::span<const atom> atoms, double time) {
    return tabulate(std::ssize(atoms), 7, [&](int n, int c) {
        const atom& a = atoms[n];
        return c < 3 ? a.position[c] + (time * a.velocity[c]) : c < 6 ? a.velocity[c - 3] : a.mass;
    });
}

values through(const matrix& x, const dense& d) {
    return tabulate(x.extent(0), d.b.size(), [&](int r, int c) {
        return (d.slope * total(x.extent(1), [&](int t) { return x(r, t) * d.w(t, c); })) + d.b(c);
    });
}

} // namespace

TEST_CASE("an array of structs is changed in place, and its other members are left alone") {
    for (const int count : {0, 1, 2, 7, 33, 40001}) {
        CAPTURE(count);
        auto atoms = some_atoms(count);
        drift(atoms, 0.5);
        drift(std::span(atoms), 0.25);
        CHECK(moved(atoms, 0) == moved(some_atoms(count), 0.75));
    }

    auto atoms = some_atoms(5);
    drift(ml::view(&atoms[4], {3}, {-2}), 1.0);
    for (int n = 0; n < 5; ++n) CHECK(atoms[n].position[0] == n + (n % 2 == 0 ? 1 : 0));
    CHECK_ERROR(drift(ml::view(atoms.data(), {3}, {0}), 1.0),
                "member position of argument 1 is written, but overlaps itself");
}

TEST_CASE("a member that is read behaves as if copied where another argument writes it") {
    constexpr auto reverse = ml::kernel([](auto to, auto from) { to.mass(i) = from.mass(ml::end - 1 - i); });
    auto atoms = some_atoms(100);
    reverse(atoms, std::as_const(atoms));
    CHECK(tabulate(100, [&](int n) { return atoms[n].mass; }) == tabulate(100, [](int n) { return 106 - n; }));
}

TEST_CASE("a matrix of quantised blocks") {
    constexpr auto times = ml::kernel([](auto y, auto w, auto x) {
        y(i) = ml::sum(j, k, ml::cast<float>(w.scale(i, j)) * ml::cast<float>(w.q(i, j, k)) * x(32 * j + k));
    });
    ml::tensor<block, 2> w(5, 3);
    CHECK(w(4, 2).q[31] == 0);
    const auto quants = sample<std::int8_t>(1, 5, 96);
    for (int r = 0; r < 5; ++r)
        for (int c = 0; c < 96; ++c)
            w(r, c / 32).scale = Eigen::half(r - (c / 32)), w(r, c / 32).q[c % 32] = quants(r, c);
    const floats x = sample(2, 96);
    floats y(5);
    times(y, std::as_const(w), x);
    const auto row = [&](int r) {
        return total(96, [&](int c) { return (r - (c / 32)) * quants(r, c) * static_cast<int>(x(c)); });
    };
    CHECK(elements(y) == tabulate(5, row));

    floats last(2);
    times(last, ml::view(&std::as_const(w)(3, 0), {2, 3}), x);
    CHECK(elements(last) == values{row(3), row(4)});
}

TEST_CASE("structs, arrays and Eigen matrices inside an array's struct add their axes") {
    constexpr auto sum = ml::kernel([](auto cells) {
        cells.corners.y(i, j) = cells.corners.x(i, j) + cells.map(i, j, 2) + ml::cast<float>(cells.id(i));
    });
    std::array<cell, 3> cells{};
    for (int n = 0; n < 3; ++n) {
        cells[n].id = static_cast<std::int16_t>(100 * n);
        cells[n].corners = {{{1, 0, 9}, {2, 0, 9}}};
        cells[n].map << 0, 0, 10, 0, 0, 20;
    }
    sum(cells);
    CHECK(tabulate(3, 2, [&](int n, int c) { return cells[n].corners[c].y; }) == values{11, 22, 111, 122, 211, 222});
    CHECK(tabulate(3, 2, [&](int n, int c) { return cells[n].corners[c].unlisted; }) == values{9, 9, 9, 9, 9, 9});
}

TEST_CASE("a misaligned member is refused") {
    std::vector<packed> all(2);
    CHECK_ERROR(ml::for_each([](auto /*view*/) {}, all),
                "the member value of these packed structs is not aligned to 4");
}

TEST_CASE("a struct of arrays and numbers, called and prepared") {
    const matrix x = sample(1, 4, 3);
    dense d{sample(2, 3, 5), sample(3, 5), 2};
    matrix y(4, 5);
    layer(y, x, d);
    CHECK(elements(y) == through(x, d));

    auto run = layer.prepare(y, x, d);
    d = {sample(4, 3, 5), sample(5, 5), -3};
    run();
    CHECK(elements(y) == through(x, d));

    d.b = floats(4);
    CHECK_ERROR(run(), "axis 0 of member b of argument 3 (extent 4)");
}

TEST_CASE("a prepared kernel follows a named array of structs, and keeps a span's elements") {
    auto atoms = some_atoms(2);
    auto run = drift.prepare(atoms, 0.5);
    atoms = some_atoms(50);
    run();
    CHECK(moved(atoms, 0) == moved(some_atoms(50), 0.5));

    std::span<atom> part(atoms);
    auto on_span = drift.prepare(part, 0.5);
    part = {};
    on_span();
    CHECK(moved(atoms, 0) == moved(some_atoms(50), 1));
}

TEST_CASE("nested structs, fixed, through inlined kernels, and named in messages") {
    static constexpr auto scaled = ml::kernel([](auto x, auto d) { return d.slope * x + d.b; });
    constexpr auto chain = ml::kernel([](auto y, auto net) {
        y = std::get<0>(net.type) * std::get<1>(net.type);
        for (auto d : net.layers) y = scaled(y, d);
    });
    constexpr auto named = chain.with(ml::argument_names<"y", "net">);
    pair net{{dense{{}, vector_of({1, 2}), 2}, dense{{}, vector_of({3, 4}), 10}}, {5, vector_of({1, -1})}};
    floats y(2);
    auto run = named.prepare(y, ml::fixed(net));
    run();
    CHECK(elements(y) == values{113, -76});
    CHECK_ERROR(run(net.layers[1].b), "y is written, but overlaps net.layers[1].b, which is fixed");

    const std::string listing = named.explain(y, ml::fixed(net));
    CHECK(listing.find("net.layers[0].slope") != std::string::npos);
    CHECK(listing.find("net.type.2") != std::string::npos);

    std::get<1>(net.type) = floats(3);
    CHECK_ERROR(run(), "axis 0 of net.type.2 (extent 3)");
}

TEST_CASE("for_each in a kernel, and a struct as its result") {
    constexpr auto step = ml::kernel([](auto to, auto by) {
        ml::for_each([](auto a, auto b) { a -= 2 * b; }, to, by);
        return to;
    });
    std::vector<corner> points{{1, 2, 0}, {3, 4, 0}};
    const auto copy = step(points, std::tuple{vector_of({1, 10}), 100});
    CHECK(values{points[0].x, points[1].x, points[0].y, points[1].y} == values{-1, -17, -198, -196});
    CHECK(elements(copy.x) == values{-1, -17});
    CHECK(elements(copy.y) == values{-198, -196});
}

TEST_CASE("for_each outside a kernel reaches the leaves in order") {
    const pair from{{dense{sample(1, 2, 2), floats(1), 2}, dense{{}, floats(2), 3}}, {5, floats(4)}};
    pair to;
    std::vector<std::size_t> sizes;
    ml::for_each([&](auto& a, const auto& b) { a = b, sizes.push_back(sizeof(b)); }, to, from);
    CHECK(elements(sizes) ==
          values{sizeof(matrix), sizeof(floats), 4, sizeof(matrix), sizeof(floats), 4, 4, sizeof(floats)});
    CHECK(elements(to.layers[0].w) == elements(from.layers[0].w));
    CHECK(to.layers[1].slope == 3);
    CHECK(std::get<1>(to.type).size() == 4);
}

#if defined(MEMLET_HAS_FLOAT16)
TEST_CASE("_Float16 is a half") {
    constexpr auto scale = ml::kernel([](auto y, auto x, auto by) { y = x * by; });
    const auto x = sample<_Float16>(1, 37);
    std::vector<_Float16> y(37);
    scale(y, x, static_cast<_Float16>(0.25F));
    CHECK(elements(y) == tabulate(37, [&](int n) { return static_cast<float>(x(n)) / 4; }));
}
#endif

TEST_CASE("statements on different members of an array of structs share one sweep") {
    constexpr auto step = ml::kernel([](auto corners, auto shift) {
        corners.x += shift;
        corners.y *= 2;
    });
    for (const int count : {0, 1, 37, 70001}) {
        std::vector<corner> corners(count);
        for (int n = 0; n < count; ++n) corners[n] = {static_cast<float>(n), static_cast<float>(-n), 7};
        CHECK(step.cost(corners, 3).nodes.size() == 1);
        step(corners, 3);
        CHECK(tabulate(count, [&](int n) { return corners[n].x; }) == tabulate(count, [](int n) { return n + 3; }));
        CHECK(tabulate(count, [&](int n) { return corners[n].y + static_cast<float>(corners[n].unlisted); }) ==
              tabulate(count, [](int n) { return 7 - (2 * n); }));
    }
}
